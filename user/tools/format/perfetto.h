/* SPDX-License-Identifier: MIT */
/* Events, and their encoding as a Perfetto trace. Times are by the kernel's CLOCK_MONOTONIC. */
#ifndef FORMAT_PERFETTO_H
#define FORMAT_PERFETTO_H

#include "drmscope.h"

#define TRACE_NAME_BYTES 16

enum trace_track_kind {
	TRACK_CARD,
	TRACK_RING,
	TRACK_COUNTER,
	TRACK_RANGES,
	TRACK_NOTES, /* for what concerns the recording as a whole */
};

/* It must stay unchanged while any event refers to it. Its texts may be any bytes. */
struct trace_track {
	size_t index; /* small and unique */
	enum trace_track_kind kind;
	const struct trace_track *card; /* of a ring or a counter */
	const char *name;
	const char *unit;			  /* of a counter */
	const struct drmscope_device *properties; /* of a card; may be NULL */
};

enum trace_event_kind {
	EVENT_TRACK, /* only shows the track */
	EVENT_JOB,
	EVENT_RUNNING, /* a job that had not ended by the end of the trace */
	EVENT_RANGE,   /* of NVTX; it has the start, the end and the label of a job */
	EVENT_SAMPLE,
	EVENT_MARK,
};

struct trace_owner {
	uint32_t pid; /* 0 if it is no process */
	char name[TRACE_NAME_BYTES];
};

/* The texts that it points to must last as long as its track. */
struct trace_event {
	enum trace_event_kind kind;
	struct trace_owner owner; /* of a job, or of the one that a mark is about */
	const struct trace_track *track;
	uint64_t time_ns; /* of a job, its end; of one that is running, its start */
	union {
		struct {
			uint64_t queued_ns; /* 0 if a job with a label has no known wait */
			uint64_t started_ns;
			uint32_t context;
			uint32_t seqno;
			const char *error;	/* NULL unless it failed */
			const char *label;	/* what it ran; NULL to name it after its owner */
			const char *wait_cause; /* NULL if the ring was idle */
			/* Who held the ring, or whose job it depended on. */
			struct trace_owner behind;
		} job;
		struct {
			uint32_t running; /* on its ring, itself included */
			uint32_t queued;
			bool hung;
		} running;
		double sample;
		struct {
			const char *name;
			const char *detail; /* may be NULL */
			uint64_t count;	    /* 0 for none */
		} mark;
	};
};

/* One instant by each clock. */
struct trace_clocks {
	uint64_t monotonic_ns;
	uint64_t boottime_ns;
	uint64_t raw_ns;
	uint64_t realtime_ns;
};

/* Its memory is bounded, however many jobs and processes it is given. */
struct perfetto;

/* Starts a trace that covers the time from @start_ns on. */
struct perfetto *perfetto_new(const struct trace_clocks *clocks, uint64_t start_ns);
void perfetto_free(struct perfetto *trace);

/* Needed again only when the clocks have moved apart, as they do while the machine sleeps. */
void perfetto_add_clocks(struct perfetto *trace, const struct trace_clocks *clocks);
/* Events may come in any order. */
void perfetto_add(struct perfetto *trace, const struct trace_event *event);

/* How many bytes are encoded and not yet taken. Each call above ends on a packet boundary. */
size_t perfetto_size(const struct perfetto *trace);
/* Takes those bytes, which last until the next call. */
const uint8_t *perfetto_take(struct perfetto *trace, size_t *size);

#endif
