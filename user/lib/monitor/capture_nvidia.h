/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_CAPTURE_NVIDIA_H
#define MONITOR_CAPTURE_NVIDIA_H

#include "device/card.h"

/*
 * Asks NVIDIA's libraries all that a report and `info` would, so that the answers reach the card's
 * `answer_log`. Calls @visit for each process that they list. Returns 0 or -ENOMEM.
 */
int capture_ask_nvidia(const struct card *card, void (*visit)(void *context, uint32_t pid),
		       void *context);

#endif
