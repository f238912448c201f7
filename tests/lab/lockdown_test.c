// SPDX-License-Identifier: GPL-2.0
/* The kernel's lockdown, as under Secure Boot. It cannot be lifted, so it has a guest of its own.
 */
#include "support/harness.h"

#include "support/devices.h"
#include "support/lab.h"
#include "support/tree.h"

static void lock_down(void)
{
	must("cd /sys/kernel/security && { grep -qF '[integrity]' lockdown || "
	     "echo integrity >lockdown; }");
}

TEST(jobs_are_counted_and_kfd_is_probed)
{
	lock_down();
	must("drmscope attach && gpuload --count 3 && gpuload --bypass");
	EXPECT_NUMBER(3, number_at(device_in(lab_report(""), CARD0), "/jobs"));
	EXPECT_CONTAINS(must("bpftool -j map lookup pinned " PINS "/kfd_users key 0 0 0 0"),
			"gpuload");
}

/* debugfs refuses every file whose mode is not 0444, so another of those stands in for an APU's. */
TEST(the_gfxoff_state_is_absent_because_of_the_lockdown)
{
	const char *root = scratch_dir();
	json_object *card;

	lock_down();
	put_file(add_card(root, 0, "0000:05:00.0", "amdgpu", "1002:1638"), "hwmon/hwmon0/in1_label",
		 "vddnb\n");
	must("cd %s && mkdir -p sys/kernel/debug/dri/0 && ln -s /sys/kernel/security sys/kernel && "
	     "ln -s /sys/kernel/debug/sched/features sys/kernel/debug/dri/0/amdgpu_gfxoff_status",
	     root);
	card = at(lab_report(formatted("--sysroot %s", root)), "/devices/0");
	EXPECT_CONTAINS(text_at(card, "/unavailable/gfxoff_state/detail"), "lockdown");
}

TEST_HARNESS_MAIN
