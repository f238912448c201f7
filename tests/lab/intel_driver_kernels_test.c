// SPDX-License-Identifier: GPL-2.0
/* The programs for i915 and xe, against Debian's own modules. With no card, no hook ever fires. */
#include "support/harness.h"

#include "support/lab.h"
#include "support/tree.h"

#define I915_LINKS "link_i915_end link_i915_request link_i915_total link_i915_update"
#define XE_LINKS   "link_xe_end link_xe_queue link_xe_update link_xe_updated"

static const char *intel_links(void)
{
	return must("ls " PINS " | grep -E '^link_(i915|xe)' | paste -sd ' '");
}

static void show_card(int minor, const char *address, const char *driver, const char *pci_id)
{
	const char *device = add_card(scratch_dir(), minor, address, driver, pci_id);

	must("ln -s %s/drm/card%d /sys/class/drm", device, minor);
}

TEST(every_program_attaches_but_only_for_a_driver_that_has_a_card)
{
	bool has_xe = !run("test -d $LAB_DRIVERS/xe").status;

	must("real-driver i915 && mount -t tmpfs none /sys/class/drm");
	EXPECT_CONTAINS(run("drmscope attach").err, "gpu_sched");
	show_card(0, "0000:00:02.0", "i915", "8086:9A49");
	must("drmscope attach");
	EXPECT_STREQ(I915_LINKS "\n", intel_links());
	/* i915 alone does not load the scheduler's module. */
	EXPECT_NE(0, access(PINS "/link_queue", F_OK));
	EXPECT_STREQ("intel", text_at(parse_json(must("drmscope stat --json -n 1 -i 20ms")),
				      "/devices/0/sources/lost_events"));
	EXPECT_CONTAINS(run("drmscope doctor").out, "counting is pinned");
	EXPECT_NE(0, run("busybox rmmod i915").status);
	if (has_xe) {
		show_card(1, "0000:03:00.0", "xe", "8086:E20B");
		must("real-driver xe && drmscope attach --replace");
		EXPECT_STREQ(I915_LINKS " " XE_LINKS "\n", intel_links());
	}
	must("drmscope detach");
	must("for try in $(seq 100); do busybox rmmod i915 && exit; sleep 0.2; done; false");
}

TEST_HARNESS_MAIN
