/* SPDX-License-Identifier: MIT */
/* The options of `gate`. */
#ifndef CMD_GATE_OPTIONS_H
#define CMD_GATE_OPTIONS_H

#include "session/measure.h"

/* The checks, the tolerance and a baseline from a file go straight into the result. */
struct gate {
	struct measure measure;
	uint64_t runs;
	uint64_t warmup;
	const char *save_path;
	const char *baseline_path;
	const char *baseline_command;
	unsigned int compared; /* a bit for each quantity */
	bool allow_other_card;
};

/* Parses the options and loads the baseline, or exits with EXIT_USAGE. */
void gate_init(struct gate *gate, int argc, char **argv);

#endif
