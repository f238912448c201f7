/* SPDX-License-Identifier: MIT */
/* The output of `drmscope usage`. */
#ifndef CMD_USAGE_USAGE_H
#define CMD_USAGE_USAGE_H

#include "history/query.h"

/* Below this share of the time held, a card counts as hardly used. */
#define IDLE_PERCENT 5

#define CHART_STEPS 60
#define CHART_SUMS  6

/* Busy time in equal steps of time. */
struct usage_chart {
	uint64_t since_ns, step_ns;
	size_t steps;
	const struct usage_sum *sums[CHART_SUMS];
	size_t sum_count;
	double busy_ns[CHART_SUMS + 1][CHART_STEPS]; /* after those sums, all the rest */
};

struct usage_result {
	const struct query *query;
	uint64_t since_ns, until_ns; /* the query's, or wider if a row lay across either end */
	uint64_t recent_write_ns;    /* of a recorder that is probably running, or 0 */
	bool is_idle_list;
	struct usage_sum **rows; /* in the order in which they are shown */
	size_t row_count;
	struct usage_chart chart;
};

/* Returned by value, so that one printf() can take several. */
struct cell {
	char text[64];
};

/* columns.c: the columns that the table and the web page share. */
enum usage_column {
	COLUMN_BUSY,
	COLUMN_HELD,
	COLUMN_USED,
	COLUMN_MEMORY,
	COLUMN_ENERGY,
	COLUMN_WAIT,
	COLUMN_WAIT_OTHERS,
	COLUMN_JOBS,
	COLUMN_COUNT
};

extern const char *const column_headings[COLUMN_COUNT];
extern const struct attribute_name {
	const char *key, *heading; /* NULL if the attribute is not shown there */
} attribute_names[ATTRIBUTE_COUNT];

#define for_each_attribute(each, result, name)                        \
	for (enum attribute each = 0; each < ATTRIBUTE_COUNT; each++) \
		if ((result)->query->attributes & 1U << each && attribute_names[each].name)

/* The share of the time held that was busy, up to 100; NAN if that is not known. */
double used_percent(const struct usage_sum *sum);
struct cell duration_cell(double ns);
struct cell time_cell(uint64_t ns);
struct cell figure_cell(const struct usage_sum *sum, enum usage_column column);
/* Untrusted bytes. A user with no name is shown by uid. */
const char *attribute_text(const struct usage_sum *sum, enum attribute attribute);
/* Calls @write with each sentence that the reader of the figures has to know. */
void usage_each_note(FILE *out, const struct usage_result *result,
		     void (*write)(FILE *out, const char *note));

/* text.c. For the report of a job, @users is the same query by user. */
void usage_write_table(FILE *out, const struct usage_result *result);
void usage_write_job(FILE *out, const struct usage_result *result, const struct query *users);

/* data.c */
void usage_write_json(FILE *out, const struct usage_result *result);
void usage_write_csv(FILE *out, const struct usage_result *result);

/* html.c, for output_file_save(). @context is a struct usage_result. */
int usage_write_html(FILE *out, const void *context);

#endif
