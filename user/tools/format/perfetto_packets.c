// SPDX-License-Identifier: MIT
#include "format/perfetto_packets.h"

#include "base/text.h"

/* Other tracks count up from 1, because their uuids are in every event and should be short. */
#define PROCESS_UUIDS (UINT64_C(1) << 62)

char *packets_text(struct packets *packets, const char *text)
{
	return text_escape(need_memory(arena_alloc(&packets->arena, PACKET_TEXT_BYTES)),
			   PACKET_TEXT_BYTES, text);
}

Perfetto__DebugAnnotation *packets_argument(struct packets *packets, const char *name)
{
	Perfetto__DebugAnnotation *argument =
		need_memory(arena_alloc(&packets->arena, sizeof(*argument)));

	perfetto__debug_annotation__init(argument);
	argument->name = packets_text(packets, name);
	return *vec_add(&packets->arguments) = argument;
}

void packets_number_argument(struct packets *packets, const char *name, uint64_t number)
{
	Perfetto__DebugAnnotation *argument = packets_argument(packets, name);

	argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_UINT_VALUE;
	argument->uint_value = number;
}

void packets_text_argument(struct packets *packets, const char *name, const char *text)
{
	Perfetto__DebugAnnotation *argument;

	if (!text || !*text)
		return;
	argument = packets_argument(packets, name);
	argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_STRING_VALUE;
	argument->string_value = packets_text(packets, text);
}

void packets_make_room(struct packets *packets, size_t size)
{
	if (packets->size + size <= packets->capacity)
		return;
	packets->capacity = 2 * (packets->size + size);
	packets->bytes = need_memory(realloc(packets->bytes, packets->capacity));
}

static void pack(struct packets *packets, Perfetto__TracePacket *packet)
{
	const Perfetto__Trace trace = { MESSAGE(trace), .n_packet = 1, .packet = &packet };

	packet->trusted_packet_sequence_id = SEQUENCE_ID;
	if (!packet->sequence_flags)
		packet->sequence_flags = NEEDS_STATE;
	packets_make_room(packets, perfetto__trace__get_packed_size(&trace));
	packets->size += perfetto__trace__pack(&trace, packets->bytes + packets->size);
	packets->arguments.count = 0;
	arena_reset(&packets->arena);
}

#define PACKET(...) (&(Perfetto__TracePacket){ MESSAGE(trace_packet), __VA_ARGS__ })
#define NAME(id, text) \
	(&(Perfetto__InternedName){ MESSAGE(interned_name), .iid = (id), .name = (text) })
#define CLOCK(id, ns)                                                                  \
	(&(Perfetto__ClockSnapshot__Clock){ MESSAGE(clock_snapshot__clock),            \
					    .clock_id = PERFETTO__BUILTIN_CLOCK__##id, \
					    .timestamp = (ns) })

void packets_add_clocks(struct packets *packets, const struct trace_clocks *clocks)
{
	Perfetto__ClockSnapshot__Clock *list[] = {
		CLOCK(MONOTONIC, clocks->monotonic_ns),
		CLOCK(BOOTTIME, clocks->boottime_ns),
		CLOCK(MONOTONIC_RAW, clocks->raw_ns),
		CLOCK(REALTIME, clocks->realtime_ns),
	};
	Perfetto__ClockSnapshot snapshot = {
		MESSAGE(clock_snapshot),
		.n_clocks = ARRAY_SIZE(list),
		.clocks = list,
		/* Converting to another clock would move the jobs by the error of this reading. */
		.primary_trace_clock = PERFETTO__BUILTIN_CLOCK__MONOTONIC,
	};

	pack(packets, PACKET(.clock_snapshot = &snapshot));
}

void packets_begin(struct packets *packets, const struct trace_clocks *clocks)
{
	Perfetto__InternedName *names[] = {
		NAME(ARGUMENT_PID, "pid"),
		NAME(ARGUMENT_CONTEXT, "context"),
		NAME(ARGUMENT_SEQNO, "seqno"),
		NAME(ARGUMENT_ERROR, "error"),
		NAME(ARGUMENT_CAUSE, "cause"),
		NAME(ARGUMENT_BEHIND, "behind"),
		NAME(ARGUMENT_BEHIND_PID, "behind_pid"),
	};
	Perfetto__InternedData interned = { MESSAGE(interned_data),
					    .n_debug_annotation_names = ARRAY_SIZE(names),
					    .debug_annotation_names = names };
	Perfetto__TracePacketDefaults defaults = { MESSAGE(trace_packet_defaults),
						   .timestamp_clock_id =
							   PERFETTO__BUILTIN_CLOCK__MONOTONIC };

	pack(packets, PACKET(.sequence_flags = CLEARS_STATE, .trace_packet_defaults = &defaults,
			     .interned_data = &interned));
	packets_add_clocks(packets, clocks);
}

uint64_t packets_add_name(struct packets *packets, const char *name)
{
	Perfetto__InternedName *entry = NAME(++packets->last_name, packets_text(packets, name));
	Perfetto__InternedData interned = { MESSAGE(interned_data), .n_event_names = 1,
					    .event_names = &entry };

	pack(packets, PACKET(.interned_data = &interned));
	return entry->iid;
}

uint64_t packets_add_track(struct packets *packets, uint64_t parent_uuid, const char *name,
			   const char *unit)
{
	Perfetto__CounterDescriptor counter = { MESSAGE(counter_descriptor),
						.unit_name = (char *)unit };
	Perfetto__TrackDescriptor track = {
		MESSAGE(track_descriptor),	     .uuid = ++packets->last_uuid,
		.name = packets_text(packets, name), .has_parent_uuid = parent_uuid != 0,
		.parent_uuid = parent_uuid,	     .counter = unit ? &counter : NULL,
	};

	pack(packets, PACKET(.track_descriptor = &track));
	return track.uuid;
}

/* A pid keeps its uuid when it is described again, or Perfetto would see a new process. */
uint64_t packets_add_process(struct packets *packets, uint32_t pid, const char *name)
{
	Perfetto__ProcessDescriptor process = { MESSAGE(process_descriptor), .pid = pid,
						.process_name = packets_text(packets, name) };
	Perfetto__TrackDescriptor track = { MESSAGE(track_descriptor), .uuid = PROCESS_UUIDS | pid,
					    .process = &process };

	pack(packets, PACKET(.track_descriptor = &track));
	return track.uuid;
}

void packets_add_event(struct packets *packets, uint64_t time_ns, Perfetto__TrackEvent *event)
{
	event->n_debug_annotations = packets->arguments.count;
	event->debug_annotations = packets->arguments.items;
	pack(packets, PACKET(.has_timestamp = true, .timestamp = time_ns, .track_event = event));
}
