/* SPDX-License-Identifier: MIT */
/* Feeds a watch's jobs and a monitor's snapshots to the split of a program's time. */
#ifndef SESSION_EXPLAINER_H
#define SESSION_EXPLAINER_H

#include "format/why.h"

struct explained_card {
	char id[RING_ID_BYTES];
	bool reports_throttling;
	enum drmscope_reason reason; /* why it does not, */
	char detail[256];	     /* in words */
	/* Of the snapshots in which it was throttled: */
	char causes[128];
	double clock_sum_hz;
	unsigned int clock_readings;
};

struct explainer {
	struct time_split split;
	struct wait_log waits;
	uint64_t begin_ns;
	pid_t root;		   /* of a program that was running before that, or 0 */
	uint64_t snapshot_ns;	   /* the split can advance up to here */
	uint64_t own_jobs;	   /* that have ended */
	uint64_t unowned_until_ns; /* the latest time at which a job with no known owner ran */
	bool has_parallel_jobs;
	bool is_ending; /* the waits of outstanding jobs will not be seen again */
	int err;
	/* The caller may clear these two: */
	uint64_t longest_wait_ns, longest_job_ns;
	size_t card_count;
	struct explained_card cards[SPLIT_MAX_CARDS];
};

void explainer_init(struct explainer *explainer, uint64_t begin_ns, pid_t root);
void explainer_free(struct explainer *explainer);

/* A job of a watch, ended or outstanding. @own says that it is known to be the program's. */
void explainer_add_job(struct explainer *explainer, const struct drmscope_job *job, bool own);
void explainer_add_snapshot(struct explainer *explainer, const struct drmscope_record *report,
			    uint64_t time_ns);
/* Fills in what follows from the jobs. @report then points into @explainer. */
void explainer_report(const struct explainer *explainer, struct why_report *report);

/* Adds to @report what is known about the throttling of the card @id. */
void explainer_describe_throttling(const struct explainer *explainer, const char *id,
				   struct why_report *report);

/* @job in the terms of stats/waits.h, but for its `card` and `own`. Returns 0 or -ENOMEM. */
int timed_job_from(struct timed_job *timed, const struct drmscope_job *job, struct wait_log *log);

#endif
