// SPDX-License-Identifier: GPL-2.0
/* Reading one card's figures through the API. */
#include "drmscope.h"
#include "support/command.h"
#include "support/harness.h"
#include "support/tree.h"

FIXTURE(cards)
{
	const char *root;
	struct drmscope *monitor;
	struct drmscope_device *second;
	const struct drmscope_record *report;
};

FIXTURE_SETUP(cards)
{
	struct drmscope_options options = { .size = sizeof(options), .sysroot = scratch_dir() };
	const char *first = add_card(options.sysroot, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	const char *second = add_card(options.sysroot, 1, "0000:04:00.0", "amdgpu", "1002:73BF");

	put_file(first, "gpu_busy_percent", "5\n");
	put_file(second, "gpu_busy_percent", "37\n");
	put_file(second, "hwmon/hwmon0/temp1_input", "61500\n");
	put_file(second, "hwmon/hwmon0/power1_average", "187000000\n");
	self->root = options.sysroot;
	ASSERT_EQ(0, drmscope_open(&options, &self->monitor));
	ASSERT_EQ(0, drmscope_device_open(self->monitor, "04:00.0", &self->second));
	ASSERT_EQ(0, drmscope_snapshot(self->monitor, &self->report));
}

FIXTURE_TEARDOWN(cards)
{
	drmscope_close(self->monitor);
	drmscope_device_close(self->second);
}

#define READ(metric) drmscope_device_read(self->second, self->report, metric)

TEST_F(cards, a_handle_reads_its_own_card)
{
	EXPECT_NUMBER(37, READ(DRMSCOPE_BUSY_PERCENT)->real);
	EXPECT_NUMBER(61.5, READ(DRMSCOPE_TEMPERATURE_CELSIUS)->real);
	EXPECT_NUMBER(187, READ(DRMSCOPE_POWER_WATTS)->real);
	EXPECT_STREQ("hwmon", READ(DRMSCOPE_POWER_WATTS)->source);
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING, READ(DRMSCOPE_ENERGY_JOULES)->reason);
}

TEST_F(cards, every_metric_is_a_figure_or_a_reason_with_a_message)
{
	enum drmscope_metric metric;

	for (metric = 0; drmscope_metric_info(metric); metric++) {
		const struct drmscope_value *value = READ(metric);

		EXPECT_EQ(metric, value->metric);
		EXPECT_EQ(value->reason == DRMSCOPE_VALID, !value->detail);
		EXPECT_FALSE(value->detail && strstr(value->detail, "has gone"));
	}
	EXPECT_EQ(DRMSCOPE_NO_SUCH_READING, READ(DRMSCOPE_PID)->reason);
	/* As a program built with a later header may ask. */
	EXPECT_EQ(DRMSCOPE_NOT_BUILT_IN, READ(metric)->reason);
}

TEST_F(cards, a_card_that_has_gone_says_so)
{
	must("rm %s/sys/class/drm/card1 %s/sys/class/drm/renderD129", self->root, self->root);
	ASSERT_EQ(0, drmscope_snapshot(self->monitor, &self->report));

	EXPECT_EQ(NULL, drmscope_device_record(self->second, self->report));
	EXPECT_EQ(DRMSCOPE_NO_SUCH_READING, READ(DRMSCOPE_BUSY_PERCENT)->reason);
	EXPECT_CONTAINS(READ(DRMSCOPE_BUSY_PERCENT)->detail, "has gone");
}

TEST(the_version_is_the_headers)
{
	EXPECT_STREQ(DRMSCOPE_VERSION, drmscope_version());
}

TEST_HARNESS_MAIN
