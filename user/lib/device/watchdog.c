// SPDX-License-Identifier: MIT
/* How long a job may run before the driver resets it. */
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "device/describe.h"

#define RELEASE(major, minor) ((major) << 16 | (minor))

static int read_parameter(const struct card *card, const char *name, char *text, size_t size)
{
	return read_text_file(text, size, "%s/sys/module/%s/parameters/%s", card->root,
			      card->driver, name);
}

static void set_timeout(struct drmscope_device *device, int64_t ms)
{
	property_number(device, PROP_WATCHDOG, ms > 0);
	if (ms > 0)
		property_number(device, PROP_WATCHDOG_TIMEOUT_MS, ms);
	property_absent(device, PROP_WATCHDOG_TIMEOUT_MS, DRMSCOPE_NO_SUCH_READING,
			"the watchdog is off");
}

/* 0 if it is not known. */
static uint64_t kernel_release(const struct card *card)
{
	uint64_t major, minor;
	char text[128];
	const char *at = text;

	if (read_text_file(text, sizeof(text), "%s/proc/sys/kernel/osrelease", card->root) ||
	    scan_u64(&at, 10, &major) || *at++ != '.' || scan_u64(&at, 10, &minor))
		return 0;
	return RELEASE(major, minor);
}

/* Some kernels cut the parameter at its first comma, and the command line still has the rest. */
static void restore_list(const struct card *card, char *list, size_t size)
{
	static const char key[] = "amdgpu.lockup_timeout=";
	const char *given, *rest;
	char line[4096];

	read_text_file(line, sizeof(line), "%s/proc/cmdline", card->root);
	given = strstr(line, key);
	if (!given)
		return;
	given += strlen(key);
	rest = after_prefix(given, list);
	if (rest && *rest == ',')
		copy_text(list, min_u64(size, strcspn(given, " ") + 1), given);
}

/* lockup_timeout is one value, or a list: graphics, compute... 0 means default, negative off. */
static void describe_amdgpu(const struct card_query *query)
{
	const struct card *card = query->card;
	uint64_t release = kernel_release(card);
	int64_t graphics = 0, compute = 0;
	char list[128], *rest = list, recovery[16];
	int err = read_parameter(card, "lockup_timeout", list, sizeof(list));

	if (err && err != -ENODATA)
		return;
	restore_list(card, list, sizeof(list));
	if (!err && parse_i64(strsep(&rest, ","), &graphics))
		return;
	if (!rest && release >= RELEASE(6, 19))
		compute = graphics;
	if (!err && rest && parse_i64(strsep(&rest, ","), &compute))
		return;

	/* Without recovery a timeout is logged, and the job goes on. */
	if (!read_parameter(card, "gpu_recovery", recovery, sizeof(recovery)) &&
	    streq(recovery, "0"))
		graphics = compute = -1;
	if (!graphics && release)
		graphics = release >= RELEASE(6, 19) ? 2000 : 10000;
	if (!compute && release)
		compute = release >= RELEASE(6, 19) ? 2000 :
			  release >= RELEASE(6, 17) ? 10000 :
						      60000;

	if (graphics)
		set_timeout(query->device, graphics);
	else
		property_number(query->device, PROP_WATCHDOG, true);
	if (compute > 0)
		property_number(query->device, PROP_WATCHDOG_COMPUTE_TIMEOUT_MS, compute);
}

static void describe_radeon(const struct card_query *query)
{
	char text[32];
	int64_t ms;

	if (!read_parameter(query->card, "lockup_timeout", text, sizeof(text)) &&
	    !parse_i64(text, &ms))
		set_timeout(query->device, ms);
}

/* i915 resets only work that cannot be preempted, and checks for it at each heartbeat. */
static void describe_i915(const struct card_query *query)
{
	struct dir *engine =
		dir_open("%s/drm/%s/engine/rcs0", query->card->path, query->card->node);
	uint64_t heartbeat_ms;
	char hangcheck[8];

	/* Only root may read the parameter, so for others assume the default, which is on. */
	if (!read_parameter(query->card, "enable_hangcheck", hangcheck, sizeof(hangcheck)) &&
	    streq(hangcheck, "N")) {
		set_timeout(query->device, 0);
	} else if (!dir_read_u64(engine, "heartbeat_interval_ms", &heartbeat_ms)) {
		property_number(query->device, PROP_WATCHDOG, heartbeat_ms != 0);
		if (heartbeat_ms)
			property_from_file(query->device, PROP_WATCHDOG_TIMEOUT_MS, engine,
					   "preempt_timeout_ms");
	}
	dir_close(engine);
}

/* xe wakes the card even for these. */
static void describe_xe(const struct card_query *query)
{
	int64_t ms;

	if (!query->awake)
		return;
	if (!dir_read_i64(query->dir, "tile0/gt0/engines/rcs/job_timeout_ms", &ms))
		set_timeout(query->device, ms);
	if (!dir_read_i64(query->dir, "tile0/gt0/engines/ccs/job_timeout_ms", &ms)) {
		set_timeout(query->device, ms);
		property_number(query->device, PROP_WATCHDOG_COMPUTE_TIMEOUT_MS, ms);
	}
}

void describe_watchdog(const struct card_query *query)
{
	const struct card *card = query->card;

	if (card_has_api(card, API_AMDGPU))
		describe_amdgpu(query);
	else if (card_has_api(card, API_RADEON))
		describe_radeon(query);
	else if (card_has_api(card, API_I915))
		describe_i915(query);
	else if (card_has_api(card, API_XE))
		describe_xe(query);
	else if (card->traits.job_timeout_ms)
		set_timeout(query->device, card->traits.job_timeout_ms);
}
