/* SPDX-License-Identifier: MIT */
/* What the user asks of `gate`. */
#ifndef CMD_GATE_OPTIONS_H
#define CMD_GATE_OPTIONS_H

#include "session/measuring.h"

enum report_format {
	REPORT_JSON,
	REPORT_HTML,
	REPORT_JUNIT,
	REPORT_MARKDOWN,
	REPORT_BENCHER,
	REPORT_GITHUB,
	REPORT_COUNT
};

/* The checks, the tolerance and a baseline from a file go straight into the result. */
struct gate {
	struct measuring measuring;
	size_t runs;
	size_t warmup;
	const char *save_path;
	const char *baseline_path;
	char *baseline_command;
	unsigned int compared; /* a bit for each quantity */
	bool allow_other_card;
	const char *report_paths[REPORT_COUNT];
};

/* Fills a zeroed @gate, or exits with EXIT_USAGE if what is asked could lead to no verdict. */
void gate_parse(struct gate *gate, int argc, char **argv);

#endif
