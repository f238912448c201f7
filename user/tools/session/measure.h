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
	struct job_totals jobs;
	struct sensor_stats sensors;
	struct timeline timeline;
	struct measure_result result;
};

/* A child for the command's parser. Its input is the struct measure. */
extern const struct argp measure_argp;

/* Parses the arguments with @argp and @input, or exits with EXIT_USAGE. */
void measure_init(struct measure *measure, const struct argp *argp, int argc, char **argv,
		  void *input);
/* Opens the session. On failure, that has the error. */
void measure_open(struct measure *measure);
void measure_close(struct measure *measure);

/* Runs @argv and appends the run to @series. NULL if the session failed or was interrupted. */
struct run *measure_run(struct measure *measure, char *const *argv, struct series *series);

/* If an --export file cannot be written, these two print why and return false. */
bool measure_can_export(const struct measure *measure);
bool measure_export(const struct measure *measure);

#endif
