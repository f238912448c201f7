/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_MONITOR_H
#define MONITOR_MONITOR_H

#include "monitor/discovery.h"
#include "monitor/selection.h"
#include "monitor/tracing.h"

struct drmscope {
	struct log log;
	struct arena settings; /* holds the options' strings */
	const char *root;      /* the sysroot; empty on the live system */
	unsigned int block_rate_hz;
	uint32_t flags;
	struct selection selection;

	card_list cards; /* all that there are */
	uint64_t fingerprint;
	gpu_list gpus; /* the selected ones, from the first snapshot on */
	bool gpus_stale;
	VEC(struct legacy) legacies;
	struct proc_view view; /* from the first reading of the counts on */
	struct tracing tracing;
	struct discovery discovery;

	struct arena snapshot;
	uint64_t previous_ns;	    /* 0 before the first snapshot */
	uint64_t since_realtime_ns; /* of the first snapshot */
};

/* Brings `cards` and `gpus` up to date with cards that have come, gone or been bound anew. */
int monitor_follow_cards(struct drmscope *monitor);

/* Opens the counts if they might now be had, and reads them. */
void monitor_read_counts(struct drmscope *monitor);

#endif
