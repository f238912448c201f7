/* SPDX-License-Identifier: MIT */
/* What the files of the Perfetto encoder share: packets, slices and lanes. */
#ifndef FORMAT_PERFETTO_PACKETS_H
#define FORMAT_PERFETTO_PACKETS_H

#include <perfetto.pb-c.h>

#include "base/vec.h"
#include "format/perfetto.h"

/* Room for a text after escaping, which makes it UTF-8. A longer one is truncated. */
#define PACKET_TEXT_BYTES 512
#define MAX_ARGUMENTS	  4
/* Any number will do, but Perfetto silently skips events that have none. */
#define SEQUENCE_ID 100
#define NEEDS_STATE PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_NEEDS_INCREMENTAL_STATE

/* The ids of the arguments' names, which are written once at the start of the trace. */
enum argument {
	ARGUMENT_PID = 1,
	ARGUMENT_CONTEXT,
	ARGUMENT_SEQNO,
	ARGUMENT_ERROR,
	ARGUMENT_RUNNING,
	ARGUMENT_QUEUED,
	ARGUMENT_COUNT,
	ARGUMENT_DETAIL,
	ARGUMENT_PROCESS,
	ARGUMENT_END
};

/* A zeroed one is ready for packets_begin(). */
struct packets {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	uint64_t last_uuid;
	uint64_t last_name;
	bool failed; /* memory ran out */
};

/* A few arguments of one event. Set `count` to 0 to begin. */
struct arguments {
	size_t count;
	Perfetto__DebugAnnotation items[MAX_ARGUMENTS];
	Perfetto__DebugAnnotation *list[MAX_ARGUMENTS];
};

void arguments_add_number(struct arguments *arguments, enum argument name, uint64_t number);
/* @text must be UTF-8, and is not copied. */
void arguments_add_text(struct arguments *arguments, enum argument name, const char *text);

void packets_begin(struct packets *packets, const struct trace_clocks *clocks);
void packets_add_clocks(struct packets *packets, const struct trace_clocks *clocks);

/* These take any bytes for a name, and return the number by which events refer to it. */
uint64_t packets_add_name(struct packets *packets, const char *name);
/* @parent_uuid is 0 for none, and @unit is NULL unless the track is a counter. */
uint64_t packets_add_track(struct packets *packets, uint64_t parent_uuid, const char *name,
			   const char *unit);
uint64_t packets_add_process(struct packets *packets, uint32_t pid, const char *name);

void packets_add_event(struct packets *packets, uint64_t time_ns, Perfetto__TrackEvent *event);
/* For a caller that encodes a packet itself, at `bytes + size`. */
bool packets_make_room(struct packets *packets, size_t size);

/* An instant whose arguments are the known properties of a card. */
void packets_add_properties(struct packets *packets, uint64_t time_ns, uint64_t track_uuid,
			    const struct drmscope_device *device);

/* One that does not end after its start becomes an instant. */
struct slice {
	uint64_t track_uuid;
	uint64_t name;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t flow; /* from a wait to its job */
};

/* Adds the slice of @job, or with a NULL @job the slice of a wait. */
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

/* The lane that fits a slice most tightly, valid until the next call. NULL if memory ran out. */
struct lane *lanes_take(lane_list *lanes, uint64_t start_ns, uint64_t end_ns);

#endif
