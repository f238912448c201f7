/* SPDX-License-Identifier: MIT */
/* The formats of what `run` and `gate` found. A failed write shows in the stream's error flag. */
#ifndef FORMAT_OUTCOME_H
#define FORMAT_OUTCOME_H

#include <stdio.h>

#include "stats/verdict.h"

#define OUTCOME_SCHEMA 1

typedef void (*outcome_writer)(FILE *out, const struct outcome *outcome);

/* For the terminal: the figures of a single run, and a gate's checks. */
void summary_write_run(FILE *out, const struct outcome *outcome);
void summary_write_verdict(FILE *out, const struct outcome *outcome);

/* This is also the form of a baseline. */
void outcome_write_json(FILE *out, const struct outcome *outcome);
void outcome_write_junit(FILE *out, const struct outcome *outcome);
void outcome_write_markdown(FILE *out, const struct outcome *outcome);
void outcome_write_bencher(FILE *out, const struct outcome *outcome);
void outcome_write_github(FILE *out, const struct outcome *outcome);

/* The command on one line, safe to show, and cut if it is long. */
struct spelling outcome_title(const struct outcome *outcome);

#endif
