// SPDX-License-Identifier: MIT
#include "format/perfetto_packets.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/util.h"

/* Other tracks count up from 1, because their uuids are in every event and should be short. */
#define PROCESS_UUIDS (UINT64_C(1) << 62)

static const char *const argument_names[ARGUMENT_END] = {
	[ARGUMENT_PID] = "pid",	    [ARGUMENT_CONTEXT] = "context", [ARGUMENT_SEQNO] = "seqno",
	[ARGUMENT_ERROR] = "error", [ARGUMENT_RUNNING] = "running", [ARGUMENT_QUEUED] = "queued",
	[ARGUMENT_COUNT] = "count", [ARGUMENT_DETAIL] = "detail",   [ARGUMENT_PROCESS] = "process",
};

static Perfetto__DebugAnnotation *add_argument(struct arguments *arguments, enum argument name)
{
	Perfetto__DebugAnnotation *argument = &arguments->items[arguments->count];

	perfetto__debug_annotation__init(argument);
	argument->has_name_iid = true;
	argument->name_iid = name;
	arguments->list[arguments->count++] = argument;
	return argument;
}

void arguments_add_number(struct arguments *arguments, enum argument name, uint64_t number)
{
	Perfetto__DebugAnnotation *argument = add_argument(arguments, name);

	argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_UINT_VALUE;
	argument->uint_value = number;
}

void arguments_add_text(struct arguments *arguments, enum argument name, const char *text)
{
	Perfetto__DebugAnnotation *argument = add_argument(arguments, name);

	argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_STRING_VALUE;
	argument->string_value = (char *)text;
}

bool packets_make_room(struct packets *packets, size_t size)
{
	size_t capacity = 2 * (packets->size + size);
	uint8_t *bytes;

	if (packets->size + size <= packets->capacity)
		return true;
	bytes = realloc(packets->bytes, capacity);
	if (!bytes) {
		packets->failed = true;
		return false;
	}
	packets->bytes = bytes;
	packets->capacity = capacity;
	return true;
}

static void pack(struct packets *packets, Perfetto__TracePacket *packet)
{
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;

	packet->trusted_packet_sequence_id = SEQUENCE_ID;
	if (!packet->sequence_flags)
		packet->sequence_flags = NEEDS_STATE;
	trace.n_packet = 1;
	trace.packet = &packet;
	if (packets_make_room(packets, perfetto__trace__get_packed_size(&trace)))
		packets->size += perfetto__trace__pack(&trace, packets->bytes + packets->size);
}

static void pack_clocks(struct packets *packets, Perfetto__TracePacket *packet,
			const struct trace_clocks *clocks)
{
	const struct {
		Perfetto__BuiltinClock id;
		uint64_t ns;
	} readings[] = {
		{ PERFETTO__BUILTIN_CLOCK__MONOTONIC, clocks->monotonic_ns },
		{ PERFETTO__BUILTIN_CLOCK__BOOTTIME, clocks->boottime_ns },
		{ PERFETTO__BUILTIN_CLOCK__MONOTONIC_RAW, clocks->raw_ns },
		{ PERFETTO__BUILTIN_CLOCK__REALTIME, clocks->realtime_ns },
	};
	Perfetto__ClockSnapshot__Clock items[ARRAY_SIZE(readings)], *list[ARRAY_SIZE(readings)];
	Perfetto__ClockSnapshot snapshot = PERFETTO__CLOCK_SNAPSHOT__INIT;

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		perfetto__clock_snapshot__clock__init(&items[i]);
		items[i].clock_id = readings[i].id;
		items[i].timestamp = readings[i].ns;
		list[i] = &items[i];
	}
	snapshot.n_clocks = ARRAY_SIZE(list);
	snapshot.clocks = list;
	/* Converting to another clock would move the ends of jobs by the error of this reading. */
	snapshot.primary_trace_clock = PERFETTO__BUILTIN_CLOCK__MONOTONIC;
	packet->clock_snapshot = &snapshot;
	pack(packets, packet);
	packet->clock_snapshot = NULL;
}

void packets_add_clocks(struct packets *packets, const struct trace_clocks *clocks)
{
	pack_clocks(packets, &(Perfetto__TracePacket)PERFETTO__TRACE_PACKET__INIT, clocks);
}

void packets_begin(struct packets *packets, const struct trace_clocks *clocks)
{
	Perfetto__TracePacketDefaults defaults = PERFETTO__TRACE_PACKET_DEFAULTS__INIT;
	Perfetto__InternedName names[ARGUMENT_END], *list[ARGUMENT_END];
	Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	for (enum argument name = ARGUMENT_PID; name < ARGUMENT_END; name++) {
		perfetto__interned_name__init(&names[name]);
		names[name].iid = name;
		names[name].name = (char *)argument_names[name];
		list[interned.n_debug_annotation_names++] = &names[name];
	}
	interned.debug_annotation_names = list;
	defaults.timestamp_clock_id = PERFETTO__BUILTIN_CLOCK__MONOTONIC;
	packet.sequence_flags =
		PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_INCREMENTAL_STATE_CLEARED;
	packet.trace_packet_defaults = &defaults;
	packet.interned_data = &interned;
	pack_clocks(packets, &packet, clocks);
}

uint64_t packets_add_name(struct packets *packets, const char *name)
{
	Perfetto__InternedName entry = PERFETTO__INTERNED_NAME__INIT, *list = &entry;
	Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	char safe[PACKET_TEXT_BYTES];

	entry.iid = ++packets->last_name;
	entry.name = text_escape(safe, sizeof(safe), name);
	interned.n_event_names = 1;
	interned.event_names = &list;
	packet.interned_data = &interned;
	pack(packets, &packet);
	return entry.iid;
}

static uint64_t describe(struct packets *packets, Perfetto__TrackDescriptor *track)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	packet.track_descriptor = track;
	pack(packets, &packet);
	return track->uuid;
}

uint64_t packets_add_track(struct packets *packets, uint64_t parent_uuid, const char *name,
			   const char *unit)
{
	Perfetto__CounterDescriptor counter = PERFETTO__COUNTER_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
	char safe[PACKET_TEXT_BYTES];

	track.uuid = ++packets->last_uuid;
	track.name = text_escape(safe, sizeof(safe), name);
	track.has_parent_uuid = parent_uuid != 0;
	track.parent_uuid = parent_uuid;
	counter.unit_name = (char *)unit;
	track.counter = unit ? &counter : NULL;
	return describe(packets, &track);
}

/* A pid keeps its uuid when it is described again, or Perfetto would see a new process. */
uint64_t packets_add_process(struct packets *packets, uint32_t pid, const char *name)
{
	Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
	Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
	char safe[PACKET_TEXT_BYTES];

	process.pid = pid;
	process.process_name = text_escape(safe, sizeof(safe), name);
	track.uuid = PROCESS_UUIDS | pid;
	track.process = &process;
	return describe(packets, &track);
}

void packets_add_event(struct packets *packets, uint64_t time_ns, Perfetto__TrackEvent *event)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	packet.has_timestamp = true;
	packet.timestamp = time_ns;
	packet.track_event = event;
	pack(packets, &packet);
}
