// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "device/card.h"

#define MAX_DELAY_MS INT32_MAX
/* NVIDIA's driver has its own idle timer and does not show its delay, so assume a long one. */
#define NVIDIA_DELAY_MS 20000

#define SLOTS_PER_CYCLE 4

struct power_state power_read(struct dir *device)
{
	struct power_state state = { 0 };
	char word[32];
	int64_t delay_ms;
	uint64_t vendor;

	if (dir_read_text(device, "power/runtime_status", word, sizeof(word)) ||
	    streq(word, "unsupported"))
		return state;
	state.suspended = after_prefix(word, "suspend") || streq(word, "resuming");

	if (dir_read_text(device, "power/control", word, sizeof(word)) || !streq(word, "auto"))
		return state;
	/* A driver without the kernel's timer gives EIO. A negative delay forbids sleep. */
	if (dir_read_i64(device, "power/autosuspend_delay_ms", &delay_ms))
		delay_ms = !dir_read_u64(device, "vendor", &vendor) && vendor == PCI_VENDOR_NVIDIA ?
				   NVIDIA_DELAY_MS :
				   0;
	state.may_sleep = delay_ms >= 0;
	state.delay_ns = state.may_sleep ? min_u64(delay_ms, MAX_DELAY_MS) * NS_PER_MS : 0;
	/* A read of this file restarts the timer when it ends, a second after it began. */
	if (state.may_sleep && dir_has(device, "pcie_bw"))
		state.delay_ns += NS_PER_SEC;
	return state;
}

bool power_is_suspended(const char *device_path)
{
	struct dir *device = dir_open("%s", device_path);
	bool suspended = power_read(device).suspended;

	dir_close(device);
	return suspended;
}

/*
 * Each reading restarts the autosuspend timer. So an idle card is read again only after it has
 * stayed awake for longer than its delay, which shows that something else keeps it awake. That
 * could be another drmscope. So time is divided into slots long enough for the card to suspend,
 * and no monitor reads in the first slot of each cycle.
 */
bool power_allows_reading(const struct power_state *state, uint64_t quiet_ns, uint64_t now_ns)
{
	/* The kernel lets the timer run up to a quarter late, to batch it with others. */
	uint64_t slot_ns = state->delay_ns * 5 / 4 + 500 * NS_PER_MS;

	/* A monitor whose reports always fall in the reserved slot must read at some point. */
	if (!state->may_sleep || quiet_ns > 2 * SLOTS_PER_CYCLE * slot_ns)
		return true;
	return quiet_ns > slot_ns && now_ns / slot_ns % SLOTS_PER_CYCLE;
}
