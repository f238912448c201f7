// SPDX-License-Identifier: GPL-2.0
/* The life of a region in C, on the stand-in for NVML. tests/python checks the figures. */
#include "support/nvidia.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/wait.h>

#include "drmscope.h"

/* The loader reads LD_LIBRARY_PATH only when a program starts. */
static struct drmscope *open_with_own_load(void)
{
	struct drmscope *monitor;

	setenv("STAND_IN_LOADS", formatted("%d:100", getpid()), 1);
	if (!dlopen(formatted("%s/libnvidia-ml.so.1", stand_in_dir()), RTLD_NOW) ||
	    drmscope_open(NULL, &monitor) || drmscope_select_device(monitor, H200))
		give_up("opening a monitor on the stand-in");
	return monitor;
}

TEST(phases_come_in_order_and_add_up_to_no_more_than_the_region)
{
	uint64_t wall_ns = 0, busy_ns = 0, phases_ns = 0, phase_ns;
	const char *const names[] = { "a", "not UTF-8: \xef\xbf\xbd" };
	const struct drmscope_record *cost, *phase;
	struct drmscope_region *region;
	struct drmscope *monitor;

	NVML_OR_SKIP("");
	monitor = open_with_own_load();
	ASSERT_EQ(0, drmscope_region_begin(monitor, &region));
	EXPECT_EQ(0, drmscope_region_mark(region, "a"));
	sleep_ms(150);
	EXPECT_EQ(0, drmscope_region_mark(region, "not UTF-8: \xff"));
	EXPECT_EQ(-ENAMETOOLONG, drmscope_region_mark(region, formatted("%256s", "")));
	EXPECT_EQ(0, drmscope_region_mark(region, NULL));
	sleep_ms(50);
	EXPECT_EQ(0, drmscope_region_mark(region, "a"));
	sleep_ms(100);
	EXPECT_EQ(NULL, drmscope_region_phase(region, 0));
	ASSERT_EQ(0, drmscope_region_end(region, &cost));
	EXPECT_EQ(-EINVAL, drmscope_region_mark(region, "late"));
	EXPECT_EQ(-EINVAL, drmscope_region_end(region, &cost));
	drmscope_close(monitor);

	EXPECT_EQ(0, drmscope_record_u64(cost, DRMSCOPE_INTERVAL_NS, NULL, &wall_ns));
	EXPECT_EQ(0, drmscope_record_u64(cost, DRMSCOPE_BUSY_NS, NULL, &busy_ns));
	EXPECT_BETWEEN(1, wall_ns, busy_ns);
	EXPECT_STREQ("estimated", drmscope_record_get(cost, DRMSCOPE_BUSY_ACCURACY)->text);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		phase = drmscope_region_phase(region, i);
		ASSERT_EQ(0, drmscope_record_u64(phase, DRMSCOPE_INTERVAL_NS, NULL, &phase_ns));
		EXPECT_STREQ(names[i], drmscope_record_get(phase, DRMSCOPE_NAME)->text);
		phases_ns += phase_ns;
	}
	EXPECT_EQ(NULL, drmscope_region_phase(region, ARRAY_SIZE(names)));
	EXPECT_BETWEEN(250e6, wall_ns - 50e6, phases_ns);
	drmscope_region_close(region);
}

TEST(a_child_cannot_use_a_region_and_closing_it_early_gives_the_monitor_back)
{
	const struct drmscope_record *record;
	struct drmscope_region *region;
	struct drmscope *monitor;
	int status;

	NVML_OR_SKIP("");
	monitor = open_with_own_load();
	ASSERT_EQ(0, drmscope_region_begin(monitor, &region));
	if (!fork()) {
		bool refused = drmscope_region_mark(region, "child") == -EINVAL &&
			       drmscope_region_end(region, &record) == -EINVAL;

		drmscope_region_close(region);
		_exit(!refused);
	}
	wait(&status);
	EXPECT_EQ(0, status);
	drmscope_region_close(region);
	drmscope_region_close(NULL);
	EXPECT_EQ(0, drmscope_snapshot(monitor, &record));
	drmscope_close(monitor);
}

TEST_HARNESS_MAIN
