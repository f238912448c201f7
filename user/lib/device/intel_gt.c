// SPDX-License-Identifier: MIT
#include "device/card.h"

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

size_t gts_open(const struct card *card, struct gt gts[MAX_GTS])
{
	static const struct {
		const char *pattern;
		const struct gt_files *files;
	} layouts[] = {
		{ "tile*/gt[0-9]", &xe_files },
		{ "drm/card*/gt/gt[0-9]", &i915_files },
		{ "drm/card*", &old_i915_files },
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(layouts) && !count; i++)
		for_each_match(gt, layouts[i].pattern, "%s", card->path)
			if (count < MAX_GTS)
				gts[count++] = (struct gt){ card_open_dir(card, gt.path),
							    layouts[i].files };
	return count;
}

void gts_close(struct gt *gts, size_t count)
{
	while (count--)
		dir_close(gts[count].dir);
}
