// SPDX-License-Identifier: MIT
#include "format/perfetto_slices.h"

#include <string.h>

#include "base/text.h"

/* Measuring a message costs as much as packing it, so these are bounds. */
#define ERROR_BYTES   64
#define EVENT_BYTES   (128 + ERROR_BYTES)
#define FRAMING_BYTES 32

static Perfetto__NumberArgument argument_of(enum argument name, uint32_t number)
{
	Perfetto__NumberArgument argument = PERFETTO__NUMBER_ARGUMENT__INIT;

	argument.name_iid = name;
	argument.uint_value = number;
	return argument;
}

void job_label_pack(struct job_label *label, uint64_t name, uint32_t pid, uint32_t context)
{
	Perfetto__NumberArgument of_pid = argument_of(ARGUMENT_PID, pid);
	Perfetto__NumberArgument of_context = argument_of(ARGUMENT_CONTEXT, context);
	Perfetto__JobLabel message = PERFETTO__JOB_LABEL__INIT;
	Perfetto__NumberArgument *list[2];

	if (pid)
		list[message.n_debug_annotations++] = &of_pid;
	list[message.n_debug_annotations++] = &of_context;
	message.debug_annotations = list;
	message.name_iid = name;
	label->context = context;
	label->size = perfetto__job_label__pack(&message, label->bytes);
}

static void add_packet(struct packets *packets, uint64_t time_ns, ProtobufCBinaryData event)
{
	Perfetto__SlicePacket packet = PERFETTO__SLICE_PACKET__INIT;
	Perfetto__SliceTrace trace = PERFETTO__SLICE_TRACE__INIT;

	packet.timestamp = time_ns;
	packet.trusted_packet_sequence_id = SEQUENCE_ID;
	packet.sequence_flags = NEEDS_STATE;
	packet.track_event = event;
	trace.packet = &packet;
	if (packets_make_room(packets, FRAMING_BYTES + event.len))
		packets->size +=
			perfetto__slice_trace__pack(&trace, packets->bytes + packets->size);
}

static Perfetto__TrackEvent__Type type_of(const struct slice *slice)
{
	return slice->start_ns < slice->end_ns ? PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN :
						 PERFETTO__TRACK_EVENT__TYPE__INSTANT;
}

static void add_end(struct packets *packets, const struct slice *slice)
{
	Perfetto__EndEvent end = PERFETTO__END_EVENT__INIT;
	uint8_t bytes[EVENT_BYTES];

	if (type_of(slice) == PERFETTO__TRACK_EVENT__TYPE__INSTANT)
		return;
	end.type = PERFETTO__TRACK_EVENT__TYPE__SLICE_END;
	end.track_uuid = slice->track_uuid;
	add_packet(packets, slice->end_ns,
		   (ProtobufCBinaryData){ perfetto__end_event__pack(&end, bytes), bytes });
}

void slices_add_wait(struct packets *packets, const struct slice *slice, uint64_t name)
{
	Perfetto__WaitEvent wait = PERFETTO__WAIT_EVENT__INIT;
	uint8_t bytes[EVENT_BYTES];

	wait.type = type_of(slice);
	wait.name_iid = name;
	wait.track_uuid = slice->track_uuid;
	wait.flow_ids = slice->flow;
	add_packet(packets, slice->start_ns,
		   (ProtobufCBinaryData){ perfetto__wait_event__pack(&wait, bytes), bytes });
	add_end(packets, slice);
}

static size_t pack_failure(const char *error, uint8_t *bytes)
{
	Perfetto__JobFailure failure = PERFETTO__JOB_FAILURE__INIT;
	struct arguments arguments = { 0 };
	char safe[ERROR_BYTES];

	arguments_add_text(&arguments, ARGUMENT_ERROR, text_escape(safe, sizeof(safe), error));
	failure.debug_annotations = arguments.list[0];
	failure.categories = "failed";
	return perfetto__job_failure__pack(&failure, bytes);
}

void slices_add_job(struct packets *packets, const struct slice *slice,
		    const struct job_label *label, uint32_t seqno, const char *error)
{
	Perfetto__NumberArgument of_seqno = argument_of(ARGUMENT_SEQNO, seqno);
	Perfetto__JobEvent job = PERFETTO__JOB_EVENT__INIT;
	uint8_t bytes[EVENT_BYTES];
	size_t size = label->size;

	job.debug_annotations = &of_seqno;
	job.type = type_of(slice);
	job.track_uuid = slice->track_uuid;
	job.terminating_flow_ids = slice->flow;
	memcpy(bytes, label->bytes, sizeof(label->bytes));
	size += perfetto__job_event__pack(&job, bytes + size);
	if (error)
		size += pack_failure(error, bytes + size);
	add_packet(packets, slice->start_ns, (ProtobufCBinaryData){ size, bytes });
	add_end(packets, slice);
}
