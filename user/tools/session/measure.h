/* SPDX-License-Identifier: MIT */
/* What `run` and `gate` share: their common options, and turning a run into figures. */
#ifndef SESSION_MEASURE_H
#define SESSION_MEASURE_H

#include "format/result.h"
#include "session/figures.h"

struct measure {
	/* From the options: */
	struct cli cli;
	struct session_options options;
	char **argv; /* the command */
	bool scope_given;
	word_list cgroups;
	const char *export_paths[FORMAT_COUNT];

	struct session session;
	const char *why_only_nvidia; /* the other cards' jobs cannot be counted; or NULL */
	struct job_totals jobs;
	struct sensor_stats sensors;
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

/* Runs @argv and appends the run to @series. NULL if the session failed or was interrupted. */
struct run *measure_run(struct measure *measure, char *const *argv, struct series *series);

/* If an --export file cannot be written, these two print why and return false. */
bool measure_can_export(const struct measure *measure);
bool measure_export(const struct measure *measure);

#endif
