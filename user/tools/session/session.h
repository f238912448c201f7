/* SPDX-License-Identifier: MIT */
/* Measuring one run of a command. */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "session/command.h"
#include "session/tally.h"
#include "stats/timeline.h"

struct meter {
	struct drmscope *monitor;
	struct tally *tally;	   /* NULL to go by the cards' own counters */
	struct timeline *timeline; /* NULL to keep none */
	struct launcher launcher;
	uint64_t timeout_ns; /* 0 for none */
};

/* How a run ended, apart from its figures. */
struct exit_info {
	int status;	   /* the command's, as a shell gives it */
	int exec_error;	   /* an errno if it could not be executed */
	int setup_error;   /* an errno if we failed before that */
	int measure_error; /* an errno if it ran, but the measuring broke down */
	bool timed_out;
};

/* Runs the command to its end, and appends a run to @series unless @ending has an error. */
void meter_run(struct meter *meter, char *const *argv, struct series *series,
	       struct exit_info *ending);

#endif
