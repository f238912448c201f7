/* SPDX-License-Identifier: MIT */
/* main.c measures a program, and report.c puts together what was found. */
#ifndef CMD_WHY_WHY_H
#define CMD_WHY_WHY_H

#include "cmd/why/threads.h"
#include "cmd/why/untraced.h"
#include "session/explainer.h"
#include "session/session.h"

struct why {
	struct cli cli;
	struct session_options options;
	uint64_t duration_ns;
	const char *json_path;
	char **argv; /* NULL with --pid */

	struct session session;
	struct explainer explainer;
	struct threads threads;
	struct untraced untraced;
	bool has_cuda_jobs;
	VEC(struct why_kernel) kernels; /* by the index of their labels */
	struct owner subject;
	struct arena notes;
	int dependencies_err;
	size_t items_left; /* in the split, after it last advanced */
};

/* Call it once. @report then points into @why. */
void why_make_report(struct why *why, struct why_report *report);

#endif
