/* SPDX-License-Identifier: MIT */
/*
 * A region on the cards that run CUDA. Its figures come from the traced jobs if those are complete,
 * and otherwise from the counter of each card that no other process has open.
 */
#ifndef REGION_CUDA_H
#define REGION_CUDA_H

#include "jobs/injected/own_trace.h"
#include "region/card.h"

/* Waits for the work of the calling thread's CUDA context, if it has one. */
void cuda_synchronize(void);

/* As region_card_read(), which must come first. */
void cuda_card_read(struct region_card *card, bool has_begun);

/* Whether to wait longer, for work that was launched before the monotonic time @since_ns. */
bool cuda_lags_at_begin(const region_card_list *cards, const struct own_trace *trace,
			uint64_t since_ns);
bool cuda_lags_at_end(const region_card_list *cards, const struct own_trace *trace,
		      uint64_t since_ns);

/* Sets the result of each card that runs CUDA. */
void cuda_conclude(const region_card_list *cards, const struct own_trace *trace, uint64_t begin_ns,
		   uint64_t end_ns);

#endif
