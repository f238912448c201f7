/* SPDX-License-Identifier: MIT */
/*
 * What the watched processes have gained since a watch began, from a source's rows of totals.
 * Unlike a stream of events, totals drop nothing when their reader falls behind.
 */
#ifndef MONITOR_WATCH_TOTALS_H
#define MONITOR_WATCH_TOTALS_H

#include "jobs/job_source.h"
#include "monitor/selection.h"
#include "monitor/tenants.h"
#include "proc/users.h"

struct watched_card {
	struct tenants tenants; /* first, so that its address is the watched_card's */
	const struct watch_totals *totals;
	char id[sizeof(((struct card *)NULL)->id)];
	const char *source;
	uint64_t others_ns; /* the busy time of the processes that are not watched */
	uint64_t jobs;	    /* of those that are, ended or not */
	uint64_t pending;   /* the part of those that is still waited for */
	uint64_t streamed;  /* their events that the stream has brought; for the caller to raise */
	uint64_t lost_events, lost_before;
	size_t folded_rows;
	bool others_bypass; /* a process that is not watched has had ROCm queues */
};

/* With its first two members set, a zeroed one is ready for use. */
struct watch_totals {
	const struct proc_view *view;
	struct users *users;
	text_list cgroups;	 /* the watched subtrees */
	enum tenant_table table; /* cgroups stand in for processes whose cgroup is not known */
	bool ended;		 /* only jobs that were outstanding then still count */
	bool sees_all_queues;	 /* no process with ROCm queues can have been missed */
	VEC(struct watched_card *) cards;
};

void watch_totals_free(struct watch_totals *totals);

/* Adds the card if need be. NULL if memory has run out. */
struct watched_card *watch_totals_card(struct watch_totals *totals, const char *id);

/* Takes in one reading of a source that counts. Returns 0 or -ENOMEM. */
int watched_card_update(struct watched_card *card, const struct job_card *source);

/* Takes in the rows of processes that have had ROCm queues. Returns 0 or -ENOMEM. */
int watched_card_add_bypassing(struct watched_card *card, const struct card_usage *rows);

/* The watched jobs that are outstanding, and the queues of ended processes that are still open. */
uint64_t watched_card_pending(struct watched_card *card);

/* Makes the last reading the one from which gains are counted. */
void watch_totals_begin(struct watch_totals *totals);

bool watch_totals_has_cgroup(const struct watch_totals *totals, const struct tenant *cgroup);

/* As drmscope_watch_report(). */
void watch_totals_emit(struct watch_totals *totals, struct drmscope_record *report);

#endif
