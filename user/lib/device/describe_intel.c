// SPDX-License-Identifier: MIT
#include "device/describe.h"

/* By PCI id; the first row that matches. A ratio of 0 is a chip with no FP64. */
static const struct {
	uint16_t id, mask;
	unsigned int ratio;
	const char *generation;
} chips[] = {
	{ 0x1600, 0xff00, 4, "Gen8" },	  { 0x1900, 0xff00, 4, "Gen9" },
	{ 0x5900, 0xff00, 4, "Gen9" },	  { 0x3e00, 0xff00, 4, "Gen9" },
	{ 0x9b00, 0xff00, 4, "Gen9" },	  { 0x87c0, 0xfff0, 4, "Gen9" },
	{ 0x5a80, 0xfff0, 8, "Gen9" },	  { 0x3180, 0xfff0, 8, "Gen9" },
	{ 0x8a00, 0xff00, 0, "Gen11" },	  { 0x4500, 0xff00, 0, "Gen11" },
	{ 0x4e00, 0xff00, 0, "Gen11" },	  { 0x9a00, 0xff00, 0, "Xe-LP" },
	{ 0x4c00, 0xff00, 0, "Xe-LP" },	  { 0x4900, 0xfff0, 0, "Xe-LP" },
	{ 0x4600, 0xff00, 0, "Xe-LP" },	  { 0xa700, 0xff00, 0, "Xe-LP" },
	{ 0x5600, 0xff00, 0, "Xe-HPG" },  { 0x7d00, 0xff00, 32, "Xe-LPG" },
	{ 0xb640, 0xffff, 32, "Xe-LPG" }, { 0x0bd0, 0xfff0, 1, "Xe-HPC" },
	{ 0x0b60, 0xfff0, 1, "Xe-HPC" },  { 0xe200, 0xff00, 16, "Xe2" },
	{ 0x6400, 0xff00, 16, "Xe2" },
};

static void describe_chip(struct drmscope_device *device, uint16_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		if ((id & chips[i].mask) != chips[i].id)
			continue;
		property_text(device, PROP_GENERATION, "%s", chips[i].generation);
		property_text(device, PROP_COMPUTE_CAPABILITY, "%s", chips[i].generation);
		if (chips[i].ratio)
			property_real(device, PROP_FP32_FP64_RATIO, chips[i].ratio);
		property_absent(device, PROP_FP32_FP64_RATIO, DRMSCOPE_NO_SUCH_READING,
				"the chip has no FP64");
		return;
	}
}

/* i915 resets only work that cannot be preempted, and checks for it at each heartbeat. */
static void describe_i915_watchdog(const struct card_query *query)
{
	struct dir *engine =
		dir_open("%s/drm/%s/engine/rcs0", query->card->path, query->card->node);
	uint64_t heartbeat_ms;
	char hangcheck[8];

	/* Only root may read the parameter, so for others assume the default, which is on. */
	if (!card_read_parameter(query->card, "enable_hangcheck", hangcheck, sizeof(hangcheck)) &&
	    streq(hangcheck, "N")) {
		property_timeout(query->device, 0);
	} else if (!dir_read_u64(engine, "heartbeat_interval_ms", &heartbeat_ms)) {
		property_number(query->device, PROP_WATCHDOG, heartbeat_ms != 0);
		if (heartbeat_ms)
			property_from_file(query->device, PROP_WATCHDOG_TIMEOUT_MS, engine,
					   "preempt_timeout_ms");
	}
	dir_close(engine);
}

static void describe_xe_watchdog(const struct card_query *query)
{
	int64_t ms;

	if (!dir_read_i64(query->dir, "tile0/gt0/engines/rcs/job_timeout_ms", &ms))
		property_timeout(query->device, ms);
	if (!dir_read_i64(query->dir, "tile0/gt0/engines/ccs/job_timeout_ms", &ms)) {
		property_timeout(query->device, ms);
		property_number(query->device, PROP_WATCHDOG_COMPUTE_TIMEOUT_MS, ms);
	}
}

void describe_intel(const struct card_query *query)
{
	struct gt gts[MAX_GTS];
	size_t count = query->awake ? gts_open(query->card, gts) : 0;
	uint64_t least, most;

	describe_chip(query->device, query->card->device_id);
	if (card_has_api(query->card, API_I915))
		describe_i915_watchdog(query);
	else if (query->awake) /* xe wakes the card even for its timeouts */
		describe_xe_watchdog(query);
	if (count && !dir_read_u64(gts[0].dir, gts[0].files->least_mhz, &least) &&
	    !dir_read_u64(gts[0].dir, gts[0].files->most_mhz, &most))
		property_range(query->device, PROP_GRAPHICS_CLOCK_MHZ, least, most);
	gts_close(gts, count);
}
