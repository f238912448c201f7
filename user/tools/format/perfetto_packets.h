/* SPDX-License-Identifier: MIT */
/* What the files of the Perfetto encoder share: packets, slices and lanes. */
#ifndef FORMAT_PERFETTO_PACKETS_H
#define FORMAT_PERFETTO_PACKETS_H

#include <perfetto.pb-c.h>

#include "base/arena.h"
#include "base/vec.h"
#include "common/message.h"
#include "format/perfetto.h"

/* A text that is longer than this after escaping is truncated. */
#define PACKET_TEXT_BYTES 512
/* Any number will do, but Perfetto silently skips events that have none. */
#define SEQUENCE_ID  100
#define CLEARS_STATE PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_INCREMENTAL_STATE_CLEARED
#define NEEDS_STATE  PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_NEEDS_INCREMENTAL_STATE

/* Begins the designated initializer of a protobuf-c message. */
#define MESSAGE(type) .base = PROTOBUF_C_MESSAGE_INIT(&perfetto__##type##__descriptor)

/* The ids of the names of a job's arguments, which are written once at the start of the trace. */
enum argument {
	ARGUMENT_PID = 1,
	ARGUMENT_CONTEXT,
	ARGUMENT_SEQNO,
	ARGUMENT_ERROR,
	ARGUMENT_CAUSE,
	ARGUMENT_BEHIND,
	ARGUMENT_BEHIND_PID,
};

/* A zeroed one is ready for packets_begin(). */
struct packets {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	uint64_t last_uuid;
	uint64_t last_name;
	/* Of the next event: */
	VEC(Perfetto__DebugAnnotation *) arguments;
	struct arena arena;
};

void packets_begin(struct packets *packets, const struct trace_clocks *clocks);
void packets_add_clocks(struct packets *packets, const struct trace_clocks *clocks);

/* These take any bytes for a name, and return the number by which events refer to it. */
uint64_t packets_add_name(struct packets *packets, const char *name);
/* @parent_uuid is 0 for none, and @unit is NULL unless the track is a counter. */
uint64_t packets_add_track(struct packets *packets, uint64_t parent_uuid, const char *name,
			   const char *unit);
uint64_t packets_add_process(struct packets *packets, uint32_t pid, const char *name);

/* Escapes any bytes into UTF-8. The copy lasts until the next packet has been added. */
char *packets_text(struct packets *packets, const char *text);
/* These give the next event an argument. An empty or NULL @text gives none. */
Perfetto__DebugAnnotation *packets_argument(struct packets *packets, const char *name);
void packets_number_argument(struct packets *packets, const char *name, uint64_t number);
void packets_text_argument(struct packets *packets, const char *name, const char *text);
void packets_add_event(struct packets *packets, uint64_t time_ns, Perfetto__TrackEvent *event);
/* For a caller that encodes a packet itself, at `bytes + size`. */
void packets_make_room(struct packets *packets, size_t size);

/* One that does not end after its start becomes an instant. */
struct slice {
	uint64_t track_uuid;
	uint64_t name;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t flow;			  /* from a wait to its job; 0 for none */
	const struct trace_event *waiter; /* of a wait whose cause is known: its job */
};

/* Adds the slice of @job, or with a NULL @job that of a wait or a range. */
void packets_add_slice(struct packets *packets, const struct slice *slice,
		       const struct trace_event *job);

/*
 * The slices of one Perfetto track must nest, but jobs and waits can overlap in any way. So they
 * are spread over lanes: sibling tracks of one name, which the viewer draws as one.
 */
struct lane {
	uint64_t end_ns; /* of its last slice */
	uint64_t uuid;	 /* 0 in a new lane, for the caller to set */
};

/* Sorted by `end_ns`. */
typedef VEC(struct lane) lane_list;

/* The lane that fits a slice most tightly, valid until the next call. */
struct lane *lanes_take(lane_list *lanes, uint64_t start_ns, uint64_t end_ns);

#endif
