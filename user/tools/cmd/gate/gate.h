/* SPDX-License-Identifier: MIT */
/* What `gate` and `compare` share. */
#ifndef CMD_GATE_GATE_H
#define CMD_GATE_GATE_H

#include "session/measure.h"

struct compared_metric {
	enum quantity quantity;
	struct run_part part;
};

/* The checks, the tolerances and a baseline from a file go straight into the result. */
struct gate {
	struct measure measure; /* `compare` uses only its result and the paths of its reports */
	const char *save_path;
	const char *baseline_path;
	const char *baseline_command;
	VEC(struct compared_metric) compared; /* until they have become checks */
	bool allow_other_card;
};

/* options.c. These exit with EXIT_USAGE on any fault. */

/* Parses the options of `gate`, and loads the baseline. */
void gate_init(struct gate *gate, int argc, char **argv);
/* The same for `compare`. Returns the path of the new result. */
const char *gate_init_compare(struct gate *gate, int argc, char **argv);

/* judge.c */

/* Makes the baseline and the series comparable, or exits with EXIT_USAGE. */
void gate_match_baseline(struct gate *gate);
/* Whether the gate goes on although the cards differ. @difference may be NULL. */
bool gate_accepts_cards(struct gate *gate, const char *difference);
/* Prints the verdict and writes the files. Returns the exit status. */
int gate_report(struct gate *gate);

#endif
