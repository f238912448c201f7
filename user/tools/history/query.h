/* SPDX-License-Identifier: MIT */
/* Sums the usage of a period, from one history or several. */
#ifndef HISTORY_QUERY_H
#define HISTORY_QUERY_H

#include "history/sums.h"

struct history_gap {
	uint64_t since_ns, until_ns;
	const char *host;
};

struct query_file {
	struct database db;
	char host[256];
};

/* Set the members down to `visit`, and zero the rest. */
struct query {
	uint64_t since_ns, until_ns;
	unsigned int attributes;	      /* a bit for each to group by */
	const char *filters[ATTRIBUTE_COUNT]; /* NULL: any value. That for the user may be a uid. */
	word_list devices;		      /* as -d takes them; none: all */
	bool wants_peak;
	/* If set, query_run() calls this for each row, and adds nothing to the sums. */
	void (*visit)(void *context, const struct usage_sum *sum, const struct usage_span *row);
	void *context;

	VEC(struct query_file) files;
	struct usage_sums sums;
	VEC(struct history_gap) gaps;
	uint64_t first_ns, last_ns; /* from the start of the first row to the end of the last */
	bool has_divided_row;
	double unattributed_ns; /* the cards' busy time beyond the sums'; 0 with any filter */
};

/* The functions that return bool print why they fail. @path must outlive the query. */
bool query_add_file(struct query *query, const char *path);
/* From the first to the last moment that any of the files knows of. */
void query_get_extent(struct query *query, uint64_t *since_ns, uint64_t *until_ns);
/*
 * Takes each row that overlaps the period. A row of one minute is taken whole. Of a longer one it
 * takes the share of the minutes that overlap, which is an estimate.
 */
bool query_run(struct query *query);
/* Reduces the period, and the gaps, to the time from `first_ns` to `last_ns`. */
void query_narrow(struct query *query);
void query_free(struct query *query);

#endif
