/* SPDX-License-Identifier: MIT */
/* The formats of a result of `run` or `gate`. A failed write sets the stream's error flag. */
#ifndef FORMAT_RESULT_H
#define FORMAT_RESULT_H

#include "base/json_writer.h"
#include "stats/verdict.h"

#define RESULT_SCHEMA 1

enum result_format {
	FORMAT_JSON, /* also the format of a baseline */
	FORMAT_HTML,
	FORMAT_JUNIT,
	FORMAT_MARKDOWN,
	FORMAT_BENCHER,
	FORMAT_GITHUB,
	FORMAT_COUNT
};

/* Replaces @path, or leaves it as it was, prints why and returns false. A NULL @path succeeds. */
bool result_save(const char *path, enum result_format format, const struct measure_result *result);

/* Reads a saved JSON result into the empty @series. Returns NULL, or what is wrong with it. */
const char *baseline_read(const char *path, struct series *series);
/*
 * The same, but if the file is sound and its measurement failed, that failure is in @verdict.
 * Otherwise @verdict is VERDICT_NONE.
 */
const char *result_read(const char *path, struct series *series, enum verdict *verdict);
/* Returns why the JSON of @result would be past the limits of those two, or NULL. */
const char *baseline_why_too_large(const struct measure_result *result);

/* For the terminal: the figures of the runs, the checks of a gate, and what grew. */
void summary_write_run(FILE *out, const struct measure_result *result);
void summary_write_verdict(FILE *out, const struct measure_result *result);
void summary_write_changes(FILE *out, const struct measure_result *result);

typedef void (*result_writer)(FILE *out, const struct measure_result *result);

void result_write_json(FILE *out, const struct measure_result *result);
void result_write_html(FILE *out, const struct measure_result *result);
void result_write_junit(FILE *out, const struct measure_result *result);
void result_write_markdown(FILE *out, const struct measure_result *result);
void result_write_bencher(FILE *out, const struct measure_result *result);
void result_write_github(FILE *out, const struct measure_result *result);

/* Writes null for a number that is not finite. */
void json_put_number(struct json_writer *json, const char *key, double value);
/* The command on one line, escaped, quoted as for a shell, and truncated if it is long. */
struct short_text series_title(const struct series *series);
/* The same without quotes. Other tools file a gate's history under it, so it must not change. */
struct short_text result_name(const struct measure_result *result);
/* Such as "+10ms (+50%)", or "+10ms (new)". */
struct short_text change_growth(const struct change *change);

#endif
