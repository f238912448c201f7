/* SPDX-License-Identifier: MIT */
#ifndef REGION_COST_H
#define REGION_COST_H

#include "region/card.h"

/* Writes the cost of one @phase, or of WHOLE_REGION, from the results of the cards. */
void cost_emit(struct drmscope_record *record, const region_card_list *cards, size_t phase,
	       uint64_t wall_ns);

#endif
