/* SPDX-License-Identifier: MIT */
/* The formats of what `run` and `gate` found. A failed write shows in the stream's error flag. */
#ifndef FORMAT_RESULT_H
#define FORMAT_RESULT_H

#include <stdio.h>

#include "stats/verdict.h"

#define RESULT_SCHEMA 1

typedef void (*result_writer)(FILE *out, const struct measure_result *result);

/* For the terminal: the figures of a single run, and a gate's checks. */
void summary_write_run(FILE *out, const struct measure_result *result);
void summary_write_verdict(FILE *out, const struct measure_result *result);

/* This is also the form of a baseline. */
void result_write_json(FILE *out, const struct measure_result *result);
void result_write_junit(FILE *out, const struct measure_result *result);
void result_write_markdown(FILE *out, const struct measure_result *result);
void result_write_bencher(FILE *out, const struct measure_result *result);
void result_write_github(FILE *out, const struct measure_result *result);

/* The command on one line, safe to show, and cut if it is long. */
struct short_text result_title(const struct measure_result *result);

#endif
