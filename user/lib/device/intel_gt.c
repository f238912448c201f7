// SPDX-License-Identifier: MIT
#include "device/intel_gt.h"

#include <stdio.h>

#define MAX_TILES 2

static const struct gt_files xe_files = {
	.actual_mhz = "freq0/act_freq",
	.least_mhz = "freq0/rpn_freq",
	.most_mhz = "freq0/rp0_freq",
	.idle_ms = "gtidle/idle_residency_ms",
	.throttled = "freq0/throttle/status",
	.reason_prefix = "freq0/throttle/reason_",
};

static const struct gt_files i915_files = {
	.actual_mhz = "rps_act_freq_mhz",
	.least_mhz = "rps_RPn_freq_mhz",
	.most_mhz = "rps_RP0_freq_mhz",
	.idle_ms = "rc6_residency_ms",
	.throttled = "throttle_reason_status",
	.reason_prefix = "throttle_reason_",
};

/* From before i915 had a directory for each GT. */
static const struct gt_files old_i915_files = {
	.actual_mhz = "gt_act_freq_mhz",
	.least_mhz = "gt_RPn_freq_mhz",
	.most_mhz = "gt_RP0_freq_mhz",
	.idle_ms = "power/rc6_residency_ms",
};

static struct gt open_gt(const struct card *card, unsigned int number)
{
	struct dir *dir = NULL;

	if (card_has_api(card, API_I915))
		return (struct gt){ dir_open("%s/drm/%s/gt/gt%u", card->path, card->node, number),
				    &i915_files };
	for (unsigned int tile = 0; tile < MAX_TILES && !dir; tile++)
		dir = dir_open("%s/tile%u/gt%u", card->path, tile, number);
	return (struct gt){ dir, &xe_files };
}

size_t gts_open(const struct card *card, struct gt gts[MAX_GTS])
{
	char path[PATH_MAX];
	size_t count = 0;

	for (unsigned int number = 0; number < MAX_GTS; number++) {
		gts[count] = open_gt(card, number);
		count += dir_cache_misses(gts[count].dir, card_is_live(card)) != NULL;
	}
	if (count || !card_has_api(card, API_I915))
		return count;
	snprintf(path, sizeof(path), "%s/drm/%s/%s", card->path, card->node,
		 old_i915_files.actual_mhz);
	if (access(path, F_OK))
		return 0;
	gts[0] = (struct gt){ dir_open("%s/drm/%s", card->path, card->node), &old_i915_files };
	return gts[0].dir != NULL;
}

void gts_close(struct gt *gts, size_t count)
{
	while (count--)
		dir_close(gts[count].dir);
}
