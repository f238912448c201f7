// SPDX-License-Identifier: MIT
#include "cmd/top/model.h"

#include <errno.h>

static int list_cards(struct model *model)
{
	model->cards.count = 0;
	for_each_record(device, model->report, DRMSCOPE_SCOPE_DEVICE) {
		const char *number = after_prefix(text_or(device, DRMSCOPE_CARD, ""), "card");
		unsigned short index = model->cards.count;
		struct card card = { .record = device };

		if (number)
			copy_text(card.number, sizeof(card.number), number);
		else
			snprintf(card.number, sizeof(card.number), "#%hu", index);
		if (!vec_append(&model->cards, card))
			return -ENOMEM;
	}
	return 0;
}

int model_advance(struct model *model, size_t number, struct drmscope_record *report)
{
	struct drmscope_record *previous;
	int err;

	/* If the counts have restarted from zero, the earlier totals give no rates. */
	if (u64_or(report, DRMSCOPE_COUNTING_SINCE, 0) !=
	    u64_or(model->report, DRMSCOPE_COUNTING_SINCE, 0))
		model_restart(model);
	previous = model->report;
	if (u64_or(report, DRMSCOPE_LOST_EVENTS, 0) > u64_or(previous, DRMSCOPE_LOST_EVENTS, 0))
		model->loss_number = number;
	model->report = report;
	model->number = number;
	err = list_cards(model);
	if (!err)
		err = tenants_update(model, previous);
	drmscope_record_free(previous);
	return err ? err : timeline_put(&model->timeline, number, report);
}

void model_restart(struct model *model)
{
	tenants_clear(model);
	vec_free(&model->cards);
	drmscope_record_free(model->report);
	model->report = NULL;
}

void model_free(struct model *model)
{
	model_restart(model);
	timeline_free(&model->timeline);
}

struct plot model_plot(const struct model *model, const struct drmscope_record *device,
		       enum drmscope_metric metric, double ceiling)
{
	const char *id = text_or(device, DRMSCOPE_ID, "");

	return (struct plot){ model, timeline_series(&model->timeline, id, metric),
			      .ceiling = ceiling };
}
