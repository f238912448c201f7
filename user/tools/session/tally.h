/* SPDX-License-Identifier: MIT */
/* The ways to count a command's jobs. */
#ifndef SESSION_TALLY_H
#define SESSION_TALLY_H

#include "drmscope.h"
#include "stats/series.h"

struct tally;

struct tally_ops {
	int (*begin)(struct tally *tally);
	int (*poll)(struct tally *tally);
	/* The command has ended: from now on only the jobs that were outstanding count. */
	void (*end)(struct tally *tally, bool has_survivors);
	bool (*has_pending)(const struct tally *tally);
	/* Whether a process of the tree that has used the GPU is known to be alive. */
	bool (*has_living_user)(struct tally *tally);
	/* Gives @run its cards, its processes, and the figures that come from jobs. */
	int (*report)(struct tally *tally, struct series *series, struct run *run);
	void (*close)(struct tally *tally);
};

struct tally {
	const struct tally_ops *ops;
	struct drmscope_watch *watch; /* NULL if it has none */
};

/* What to count besides the command's tree. */
struct tally_cgroups {
	bool own;
	const word_list *paths;
	bool paths_are_hosts; /* rather than those of our namespace */
};

/* By a watch, which gives every figure. */
int tally_open_watch(struct drmscope *monitor, const struct tally_cgroups *cgroups,
		     struct tally **opened);

/*
 * By the pinned iterator `totals`, which needs no bpf() and knows only cgroups. Both lists are
 * borrowed; an empty @cards means all.
 */
int tally_open_totals(const char *pin_dir, const struct tally_cgroups *cgroups,
		      const word_list *cards, struct tally **opened);

#endif
