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

/* Safe at any time. A card with no runtime power management counts as always awake. */
struct power_state power_read(struct dir *device);
bool power_is_suspended(const char *device_path);

/* Whether to read a card that is awake, and has had no work and no read of ours for @quiet_ns. */
bool power_allows_reading(const struct power_state *state, uint64_t quiet_ns, uint64_t now_ns);

#endif
