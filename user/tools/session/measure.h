/* SPDX-License-Identifier: MIT */
/* What `run` and `gate` share: their common options, and turning a run into figures. */
#ifndef SESSION_MEASURE_H
#define SESSION_MEASURE_H

#include <limits.h>

#include "format/result.h"
#include "session/figures.h"

struct measure {
	/* From the options: */
	struct cli cli;
	struct session_options options;
	char **argv;   /* the command; NULL with --pid */
	uint64_t runs; /* 0 if it was not given */
	uint64_t warmup;
	bool scope_given;
	word_list cgroups;
	word_list unseen_cgroups; /* those of them that have not existed yet */
	char own_cgroup[PATH_MAX];
	const char *export_paths[FORMAT_COUNT];

	struct session session;
	const char *why_only_nvidia; /* the other cards' jobs cannot be counted; or NULL */
	struct run_totals totals;
	struct timeline timeline;
	struct measure_result result;
};

/*
 * Parses the options of @syntax and those that `run` and `gate` share into a zeroed @measure, or
 * exits with EXIT_USAGE.
 */
void measure_parse(struct measure *measure, const struct cli_syntax *syntax, int argc, char **argv);
/* Opens the session. On failure, that has the error. */
void measure_open(struct measure *measure);
void measure_close(struct measure *measure);

/*
 * Runs @argv and appends the run to @series. NULL if the session failed or was interrupted. @role
 * and @number label it on the timeline.
 */
struct run *measure_run(struct measure *measure, char *const *argv, struct series *series,
			enum run_role role, size_t number);
/* Removes a run that was a warm-up. */
void measure_drop_run(struct series *series);
/* The function of the option --skip. @context is the series. */
void measure_skip(void *context, const char *phase);

/*
 * If an --export file cannot be written, these two print why and return false. The first exits with
 * EXIT_USAGE if two reports have the same file.
 */
bool measure_can_export(const struct measure *measure);
bool measure_export(const struct measure *measure);

#endif
