// SPDX-License-Identifier: MIT
#include "cmd/serve/tally.h"

#include "base/util.h"

static struct cell *find_cell(const struct tally *tally, enum drmscope_metric metric,
			      const char *label)
{
	vec_for_each(cell, &tally->cells)
		if (cell->metric == metric &&
		    (cell->label && label ? streq(cell->label, label) : cell->label == label))
			return cell;
	return NULL;
}

double tally_get(const struct tally *tally, enum drmscope_metric metric, const char *label)
{
	const struct cell *cell = find_cell(tally, metric, label);

	return cell ? cell->value : 0;
}

struct cell *tally_add(struct tally *tally, enum drmscope_metric metric, const char *label,
		       double amount)
{
	struct cell *cell = find_cell(tally, metric, label);

	if (!cell) {
		char *copy = label ? strdup(label) : NULL;

		if ((label && !copy) || !(cell = vec_push(&tally->cells))) {
			free(copy);
			return NULL;
		}
		*cell = (struct cell){ .metric = metric, .label = copy };
	}
	cell->value += amount;
	return cell;
}

void tally_clear(struct tally *tally)
{
	vec_for_each(cell, &tally->cells)
		free(cell->label);
	tally->cells.count = 0;
}

void tally_free(struct tally *tally)
{
	tally_clear(tally);
	vec_free(&tally->cells);
}

bool is_figure(const struct drmscope_value *value)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);

	return value->reason == DRMSCOPE_VALID && info->type != DRMSCOPE_TYPE_TEXT &&
	       (value->label || !info->family);
}

bool is_from(const struct drmscope_value *value, const char *source)
{
	return value && value->source && streq(value->source, source);
}

const struct drmscope_value *sampled_load(const struct drmscope_record *tenant)
{
	const struct drmscope_value *load = drmscope_record_get(tenant, DRMSCOPE_BUSY_PERCENT);

	if (!load || !load->source || is_from(load, "scheduler") || is_from(load, "fdinfo"))
		return NULL;
	return load;
}

double figure_of(const struct drmscope_value *value)
{
	return drmscope_metric_info(value->metric)->type == DRMSCOPE_TYPE_REAL ? value->real :
										 (double)value->u64;
}

double figure_in(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && is_figure(value) ? figure_of(value) : 0;
}

const char *text_in(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID && value->text ? value->text : "";
}
