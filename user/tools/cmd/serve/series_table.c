// SPDX-License-Identifier: MIT
#include "cmd/serve/series_table.h"

#include <search.h>

#include "common/message.h"

/* There are a few dozen labels, such as the names of engines, so each is stored only once. */
static const char *intern(const char *label)
{
	static struct series_table labels;
	const struct series *entry = series_get(&labels, label, sizeof(*entry));

	return entry->labels;
}

static struct total *total_find(const total_list *totals, enum drmscope_metric metric,
				const char *label)
{
	vec_for_each(total, totals)
		if (total->metric == metric &&
		    (total->label == label ||
		     (total->label && label && streq(total->label, label))))
			return total;
	return NULL;
}

double total_value(const total_list *totals, enum drmscope_metric metric, const char *label)
{
	const struct total *total = total_find(totals, metric, label);

	return total ? total->value : 0;
}

struct total *total_get(total_list *totals, enum drmscope_metric metric, const char *label)
{
	struct total *total = total_find(totals, metric, label);

	if (!total) {
		total = vec_add(totals);
		*total = (struct total){ .metric = metric, .label = label ? intern(label) : NULL };
	}
	return total;
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void *series_find(const struct series_table *table, const char *labels)
{
	void *const *node = tfind(&labels, &table->index, compare_labels);

	return node ? *node : NULL;
}

void *series_get(struct series_table *table, const char *labels, size_t size)
{
	struct series *series = series_find(table, labels);

	if (!series) {
		series = calloc(1, size + strlen(labels) + 1);
		need_memory(series && vec_append(&table->all, series));
		series->labels = memcpy((char *)series + size, labels, strlen(labels));
		need_memory(tsearch(series, &table->index, compare_labels));
	}
	return series;
}

void series_remove(struct series_table *table, size_t position)
{
	struct series *series = table->all.items[position];

	tdelete(series, &table->index, compare_labels);
	vec_remove(&table->all, position);
	vec_free(&series->totals);
	free(series->info);
	free(series);
}

void series_table_free(struct series_table *table)
{
	while (table->all.count)
		series_remove(table, table->all.count - 1);
	vec_free(&table->all);
}
