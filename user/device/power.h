/* SPDX-License-Identifier: MIT */
/* Runtime power management, and when a card's sensors may be read without keeping it awake. */
#ifndef DEVICE_POWER_H
#define DEVICE_POWER_H

#include "base/dir.h"

struct power_state {
	bool suspended;
	bool may_sleep;
	uint64_t delay_ns; /* how long it idles before it sleeps */
};

/* Safe at any time. A card with no runtime power management is awake for good. */
struct power_state power_read(struct dir *device);

/* Whether a card that has had no work and no read for @quiet_ns had its chance to fall asleep. */
bool power_had_time_to_sleep(const struct power_state *state, uint64_t quiet_ns);

#endif
