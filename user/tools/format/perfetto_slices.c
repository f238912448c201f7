// SPDX-License-Identifier: MIT
/*
 * The four packets of each job: the begin and end of its wait and of its run. These are encoded by
 * hand, because protobuf-c takes ten times as long and would be half of the cost of recording.
 */
#include <endian.h>

#include "base/text.h"
#include "format/perfetto_packets.h"

/* With texts of at most ARGUMENT_BYTES, every length here fits in one byte. */
#define ARGUMENT_BYTES	 24
#define MAX_PACKET_BYTES 130

enum wire_type {
	VARINT,
	FIXED64,
	LENGTH_DELIMITED
};

/* The field numbers of perfetto.proto. */
enum field {
	TRACE_PACKET = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_SEQUENCE_FLAGS = 13,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_CATEGORY = 22,
	EVENT_FLOW_ID = 47,
	EVENT_TERMINATING_FLOW_ID = 48,
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_UINT = 3,
	ANNOTATION_STRING = 6,
};

/* Each put_*() writes at @at, and returns the end of what it wrote. */
static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

static inline uint8_t *put_number(uint8_t *at, enum field field, uint64_t value)
{
	return put_varint(put_varint(at, field << 3 | VARINT), value);
}

static inline uint8_t *put_fixed64(uint8_t *at, enum field field, uint64_t value)
{
	value = htole64(value);
	return mempcpy(put_varint(at, field << 3 | FIXED64), &value, sizeof(value));
}

/* Returns where the contents go. The byte before that is their length, set by end_nested(). */
static inline uint8_t *begin_nested(uint8_t *at, enum field field)
{
	return put_varint(at, field << 3 | LENGTH_DELIMITED) + 1;
}

static inline uint8_t *end_nested(uint8_t *contents, uint8_t *end)
{
	contents[-1] = end - contents;
	return end;
}

static uint8_t *put_text(uint8_t *at, enum field field, const char *text)
{
	at = begin_nested(at, field);
	return end_nested(at, mempcpy(at, text, strlen(text)));
}

static inline uint8_t *put_argument(uint8_t *at, enum argument name, uint32_t value)
{
	at = begin_nested(at, EVENT_ANNOTATION);
	return end_nested(
		at, put_number(put_number(at, ANNOTATION_NAME_IID, name), ANNOTATION_UINT, value));
}

static uint8_t *put_text_argument(uint8_t *at, enum argument name, const char *text)
{
	uint8_t *argument = begin_nested(at, EVENT_ANNOTATION);
	char safe[ARGUMENT_BYTES];

	at = put_number(argument, ANNOTATION_NAME_IID, name);
	return end_nested(argument,
			  put_text(at, ANNOTATION_STRING, text_escape(safe, sizeof(safe), text)));
}

static uint8_t *put_wait(uint8_t *at, const struct trace_event *job)
{
	at = put_text_argument(at, ARGUMENT_CAUSE, job->job.wait_cause);
	if (job->job.behind.pid)
		at = put_argument(at, ARGUMENT_BEHIND_PID, job->job.behind.pid);
	return *job->job.behind.name ?
		       put_text_argument(at, ARGUMENT_BEHIND, job->job.behind.name) :
		       at;
}

static inline uint8_t *put_job(uint8_t *at, const struct trace_event *job)
{
	if (job->owner.pid)
		at = put_argument(at, ARGUMENT_PID, job->owner.pid);
	at = put_argument(at, ARGUMENT_CONTEXT, job->job.context);
	at = put_argument(at, ARGUMENT_SEQNO, job->job.seqno);
	return job->job.error ? put_text(put_text_argument(at, ARGUMENT_ERROR, job->job.error),
					 EVENT_CATEGORY, "failed") :
				at;
}

static inline uint8_t *put_packet(uint8_t *at, const struct slice *slice,
				  Perfetto__TrackEvent__Type type, const struct trace_event *job)
{
	bool is_end = type == PERFETTO__TRACK_EVENT__TYPE__SLICE_END;
	uint8_t *packet = begin_nested(at, TRACE_PACKET), *event;

	at = put_number(packet, PACKET_TIMESTAMP, is_end ? slice->end_ns : slice->start_ns);
	at = put_number(at, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	at = put_number(at, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
	event = begin_nested(at, PACKET_TRACK_EVENT);
	at = put_number(event, EVENT_TYPE, type);
	at = put_number(at, EVENT_TRACK_UUID, slice->track_uuid);
	if (!is_end) {
		at = put_number(at, EVENT_NAME_IID, slice->name);
		if (slice->flow)
			at = put_fixed64(at, job ? EVENT_TERMINATING_FLOW_ID : EVENT_FLOW_ID,
					 slice->flow);
		if (job)
			at = put_job(at, job);
		else if (slice->waiter)
			at = put_wait(at, slice->waiter);
	}
	return end_nested(packet, end_nested(event, at));
}

void packets_add_slice(struct packets *packets, const struct slice *slice,
		       const struct trace_event *job)
{
	bool has_length = slice->start_ns < slice->end_ns;
	uint8_t *at;

	packets_make_room(packets, 2UL * MAX_PACKET_BYTES);
	at = put_packet(packets->bytes + packets->size, slice,
			has_length ? PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN :
				     PERFETTO__TRACK_EVENT__TYPE__INSTANT,
			job);
	if (has_length)
		at = put_packet(at, slice, PERFETTO__TRACK_EVENT__TYPE__SLICE_END, NULL);
	packets->size = at - packets->bytes;
}
