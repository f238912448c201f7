/* SPDX-License-Identifier: MIT */
/* The result of `why`, as text and as JSON. `top` and `record` use some of its sentences. */
#ifndef FORMAT_WHY_H
#define FORMAT_WHY_H

#include "drmscope.h"
#include "stats/time_split.h"

#define WHY_TEXT_BYTES 512
#define WHY_MAX_NOTES  8

struct why_figure {
	uint64_t ns;
	enum drmscope_reason reason;
	const char *detail; /* why it is absent */
};

static inline struct why_figure why_known(uint64_t ns)
{
	return (struct why_figure){ ns, DRMSCOPE_VALID, NULL };
}

static inline struct why_figure why_unknown(const char *detail)
{
	return (struct why_figure){ 0, DRMSCOPE_NO_SUCH_READING, detail };
}

/* What the submitting threads did while the program was starved. */
enum activity {
	ACTIVITY_ON_CPU,
	ACTIVITY_CPU_WAIT,
	ACTIVITY_IO,
	ACTIVITY_ASLEEP,
	ACTIVITY_COUNT
};

struct why_kernel {
	const char *name;
	uint64_t gpu_time_ns, jobs;
};

struct why_report {
	struct owner subject;
	uint64_t wall_ns;
	struct why_figure parts[PART_COUNT];
	struct why_figure throttled;
	const char *accuracy; /* of the running time */
	enum finding finding;
	uint64_t jobs;
	bool has_gaps; /* those in `totals` are true, since every job was seen */
	const struct split_totals *totals;
	const struct wait_log *waits;
	uint64_t evicted_ns; /* the part of the blocked time in which ROCm's queues were evicted */
	struct {
		const char *card; /* the one that was throttled for longest, or NULL */
		const char *causes;
		double clock_hz, max_clock_hz; /* NAN if not known */
	} throttling;
	struct {
		uint64_t samples; /* with none, the shares mean nothing */
		bool are_submitters;
		double shares[ACTIVITY_COUNT];
	} threads;
	struct why_kernel kernels[LONGEST_KEPT]; /* up to the first with no name */
	const char *notes[WHY_MAX_NOTES];	 /* up to the first that is NULL */
	bool names_users;			 /* that asks the name service, which may block */
};

static inline void why_report_set_unknown(struct why_report *report, const char *detail)
{
	for (enum part part = 0; part < PART_COUNT; part++)
		report->parts[part] = why_unknown(detail);
	report->throttled = why_unknown(detail);
	report->finding = FINDING_UNKNOWN;
	report->has_gaps = false;
}

/* How a part is named and drawn. */
extern const struct part_style {
	const char *key;
	const char *name;
	char symbol;
} part_styles[PART_COUNT];

void why_write_text(FILE *out, const struct why_report *report);
void why_write_json(FILE *out, const struct why_report *report);

/* These return @text, which is not escaped. */
const char *why_finding_text(char text[WHY_TEXT_BYTES], const struct why_report *report);
/* One of those who caused PART_BEHIND or PART_BLOCKED, with its share. NULL past the last. */
const char *why_culprit_text(char text[WHY_TEXT_BYTES], const struct why_report *report,
			     enum part part, size_t index);
/* Such as "game (pid 4242)". */
const char *why_owner_text(char text[WHY_TEXT_BYTES], const struct owner *owner);
/* Such as "46.0 ms at 21:04:07.310 on gfx_0.0.0, behind thumbnailer (pid 4243)". */
const char *why_wait_text(char text[WHY_TEXT_BYTES], const struct wait_log *log,
			  const struct wait *wait);

/* How many of @width cells each part gets in a bar. */
void why_bar_widths(const struct why_report *report, int width, int widths[PART_COUNT]);
/* The name of a user, or NULL. It lasts until the next call. */
const char *user_name(uint32_t uid);
/* A time of a job, in nanoseconds since 1970. */
uint64_t job_time_to_realtime_ns(uint64_t time_ns);

#endif
