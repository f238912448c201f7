/* SPDX-License-Identifier: MIT */
/* All that is drawn: a report, and what is remembered of those before it. Live or replayed. */
#ifndef CMD_TOP_MODEL_H
#define CMD_TOP_MODEL_H

#include "cmd/top/history.h"
#include "cmd/top/tenants.h"

/* A zeroed model is empty. */
struct model {
	struct frame frame;
	size_t report; /* the frame's number, which in a replay is its line; 0 before the first */
	struct history history;
	struct tenants tenants;
};

/* Takes in the frame, which has just been replaced. Returns 0 or -ENOMEM. */
static inline int model_advance(struct model *model, size_t report)
{
	int err = history_add(&model->history, report, &model->frame);

	model->report = report;
	return err ? err : tenants_update(&model->tenants, &model->frame);
}

static inline void model_free(struct model *model)
{
	tenants_clear(&model->tenants);
	history_free(&model->history);
	frame_free(&model->frame);
}

#endif
