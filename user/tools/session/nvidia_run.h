/* SPDX-License-Identifier: MIT */
/*
 * A run's GPU time on NVIDIA's cards comes from the traced jobs if those are complete, else from
 * the counter of a card that the command had to itself, and else there is none.
 */
#ifndef SESSION_NVIDIA_RUN_H
#define SESSION_NVIDIA_RUN_H

#include "session/nvidia_cards.h"
#include "stats/verdict.h"

/*
 * Corrects @run, which has its wall time and the figures of the watch's report @traced, and adds
 * notes to @result. @counts_others says that processes outside the command's tree were to be
 * counted too.
 */
void nvidia_check_run(struct nvidia_cards *cards, const struct drmscope_record *traced,
		      bool counts_others, struct series *series, struct run *run,
		      struct measure_result *result);

/* For --scope device: replaces @run's estimate for each card that has a hardware counter. */
void nvidia_count_devices(const struct nvidia_cards *cards, struct series *series, struct run *run);

#endif
