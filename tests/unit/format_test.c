// SPDX-License-Identifier: GPL-2.0
/* Figures as they are spelt for the eye. */
#include "support/harness.h"

#include "common/format.h"

TEST(figures_are_rounded_and_scaled)
{
	static const struct {
		struct drmscope_value value;
		const char *text;
	} cases[] = {
		{ { .metric = DRMSCOPE_BUSY_PERCENT, .real = 0 }, "0.0%" },
		{ { .metric = DRMSCOPE_BUSY_PERCENT, .real = 99.96 }, "100.0%" },
		{ { .metric = DRMSCOPE_TEMPERATURE_CELSIUS, .real = -5.26 }, "-5.3C" },
		{ { .metric = DRMSCOPE_TEMPERATURE_CELSIUS, .real = -0.01 }, "0.0C" },
		{ { .metric = DRMSCOPE_VOLTAGES_VOLTS, .real = 0.006 }, "0.006V" },
		{ { .metric = DRMSCOPE_POWER_WATTS, .real = 1e300 }, "1e+300W" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 999 }, "999ns" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 4020000 }, "4.02ms" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 9996000 }, "10.0ms" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 999600000 }, "1.00s" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = UINT64_MAX }, "18446744074s" },
		{ { .metric = DRMSCOPE_MEMORY_USED_BYTES, .u64 = 1000 << 20 }, "0.98GiB" },
	};
	char buffer[FORMAT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i].text, format_short(buffer, &cases[i].value));
}

TEST_HARNESS_MAIN
