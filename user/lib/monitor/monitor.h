/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_MONITOR_H
#define MONITOR_MONITOR_H

#include "monitor/gpu.h"
#include "monitor/selection.h"
#include "proc/users.h"

typedef VEC(struct gpu *) gpu_list;

struct drmscope {
	struct log log;
	struct drmscope_options options; /* with the defaults filled in */
	struct arena settings;		 /* holds their strings */
	const char *root;		 /* the sysroot; empty on the live system */
	struct selection selection;

	card_list cards; /* all that there are */
	struct card_fingerprint fingerprint;
	bool new_cards; /* since the sources were last started */
	gpu_list gpus;	/* the selected cards, from the first snapshot on */
	bool gpus_stale;
	VEC(struct gpu_history *) histories;

	struct proc_view view;
	unsigned int view_generation;
	struct users *users;
	struct job_env env;
	struct job_source sources[MAX_SOURCES + 1]; /* the unused ones are zeroed */

	struct arena snapshot;
	uint64_t previous_ns;	    /* 0 before the first snapshot */
	unsigned int generation;    /* of the source that was counting then */
	uint64_t since_realtime_ns; /* of the first snapshot */
};

#define for_each_source(source, monitor) \
	for (struct job_source *source = (monitor)->sources; source->ops; source++)

/* Brings `cards` and `gpus` up to date with cards that have come, gone or been bound again. */
int monitor_follow_cards(struct drmscope *monitor);

/* Brings `view` up to date once counting has started or restarted. */
void monitor_follow_cgroup_root(struct drmscope *monitor);

/* The shared state of one of the monitor's sources. */
void *monitor_source_state(const struct drmscope *monitor, const struct job_source_ops *ops);

/* As drmscope_snapshot(), with the monotonic clock @now_ns. */
int monitor_snapshot(struct drmscope *monitor, uint64_t (*now_ns)(void),
		     const struct drmscope_record **report);

#endif
