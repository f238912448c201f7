// SPDX-License-Identifier: GPL-2.0
/* Parsing fdinfo, and turning its counters into time. */
#include "base/util.h"
#include "jobs/fdinfo_delta.h"
#include "support/harness.h"

#define MIB (1 << 20)

static struct fdinfo parsed(const char *text)
{
	struct fdinfo info;

	fdinfo_parse(kept(strdup(text)), &info);
	return info;
}

TEST(two_names_for_resident_memory_are_not_added)
{
	struct fdinfo info = parsed("drm-total-vram:\t9 MiB\ndrm-resident-vram:\t2 MiB\n"
				    "drm-memory-vram:\t2048 KiB\ndrm-memory-gtt: \t4 KiB\n"
				    "drm-memory-cpu: \t64 KiB\namd-requested-vram:\t7 KiB\n");

	EXPECT_EQ(2 * MIB, info.memory.bytes[REGION_VIDEO]);
	EXPECT_EQ(4096, info.memory.bytes[REGION_SYSTEM]);
}

TEST(tiles_are_added_and_regions_match_whole)
{
	struct fdinfo info = parsed("drm-resident-vram0:\t1 MiB\ndrm-resident-vram1:\t512\n"
				    "drm-resident-vramx:\t1 MiB\ndrm-total-cycles-gtt:\t5\n");

	EXPECT_EQ(MIB + 512, info.memory.bytes[REGION_VIDEO]);
	EXPECT_FALSE(info.memory.known[REGION_SYSTEM]);
}

TEST(a_bad_line_costs_only_its_own_value)
{
	struct fdinfo info = parsed("drm-client-id:\t7\nno colon\ndrm-engine-gfx:\tmuch ns\n"
				    "drm-engine-dma:\t99999999999999999999 ns\n"
				    "drm-resident-vram:\t9007199254740992 MiB\n"
				    "drm-engine-dec:\t5 ns\ndrm-resident-gtt:\t12");

	EXPECT_EQ(7, info.client_id);
	ASSERT_EQ(1, info.engine_count);
	EXPECT_STREQ("dec", info.engines[0].name);
	EXPECT_FALSE(info.memory.known[REGION_VIDEO]);
	EXPECT_FALSE(info.memory.known[REGION_SYSTEM]); /* it was cut off */
}

FIXTURE(client)
{
	struct fdinfo_clock clock;
	struct fdinfo_counters counters;
	struct usage gain;
};

FIXTURE_SETUP(client)
{
}

FIXTURE_TEARDOWN(client)
{
}

/* Reads the client a second after its last reading, and returns its busiest engine's time. */
static uint64_t next(FIXTURE_DATA(client) * self, enum client_age age, const char *text)
{
	struct fdinfo info = parsed(text);

	self->clock.interval_ns = NS_PER_SEC;
	self->clock.read_ns += NS_PER_SEC;
	self->gain = (struct usage){ 0 };
	fdinfo_delta(&self->clock, &self->counters, &info, age, &self->gain);
	return llround(usage_busy_percent(&self->gain) / 100 * NS_PER_SEC);
}

/* DRMSCOPE_VALID if the last reading gave the figure. */
static enum drmscope_reason reason(FIXTURE_DATA(client) * self, enum figure_id id)
{
	return self->gain.figures[id].source ? DRMSCOPE_VALID : self->gain.figures[id].why->reason;
}

TEST_F(client, a_counter_that_steps_back_counts_nothing_until_it_catches_up)
{
	EXPECT_EQ(0, next(self, OPENED_BEFORE_START, "drm-engine-render:\t500 ns\n"));
	EXPECT_EQ(0, self->gain.engines_ns[ENGINE_GRAPHICS]);
	EXPECT_EQ(0, next(self, OPENED_SOMETIME, "drm-engine-render:\t300 ns\n"));
	EXPECT_EQ(0, next(self, OPENED_SOMETIME, "drm-engine-render:\t450 ns\n"));
	EXPECT_EQ(100, next(self, OPENED_SOMETIME, "drm-engine-render:\t600 ns\n"));
}

TEST_F(client, load_is_a_share_of_the_engines_capacity)
{
	EXPECT_EQ(400, next(self, OPENED_IN_INTERVAL,
			    "drm-engine-capacity-video:\t2\ndrm-engine-video:\t800 ns\n"));
	EXPECT_EQ(800, self->gain.engines_ns[ENGINE_VIDEO]);
}

TEST_F(client, time_from_before_it_was_found_is_in_the_total_but_in_no_rate)
{
	EXPECT_EQ(0, next(self, OPENED_SOMETIME, "drm-engine-copy:\t800 ns\n"));
	EXPECT_EQ(800, self->gain.engines_ns[ENGINE_COPY]);
	EXPECT_EQ(DRMSCOPE_VALID, reason(self, FIGURE_BUSY_NS));
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING, reason(self, FIGURE_BUSY_PERCENT));
}

TEST_F(client, cycles_become_time_at_the_second_reading)
{
	next(self, OPENED_SOMETIME, "drm-cycles-rcs:\t100\ndrm-total-cycles-rcs:\t5000\n");
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING, reason(self, FIGURE_BUSY_NS));
	EXPECT_EQ(250 * NS_PER_MS, next(self, OPENED_SOMETIME,
					"drm-cycles-rcs:\t350\ndrm-total-cycles-rcs:\t6000\n"));
	EXPECT_EQ(350 * NS_PER_MS, self->gain.engines_ns[ENGINE_GRAPHICS]);
}

TEST_F(client, a_cycle_clock_that_restarts_costs_one_rate_and_no_time)
{
	next(self, OPENED_BEFORE_START, "drm-cycles-rcs:\t100\ndrm-total-cycles-rcs:\t5000\n");
	next(self, OPENED_SOMETIME, "drm-cycles-rcs:\t200\ndrm-total-cycles-rcs:\t400\n");
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING, reason(self, FIGURE_BUSY_NS));
	next(self, OPENED_SOMETIME, "drm-cycles-rcs:\t200\ndrm-total-cycles-rcs:\t1400\n");
	EXPECT_EQ(100 * NS_PER_MS, self->gain.engines_ns[ENGINE_GRAPHICS]);
}

TEST_F(client, no_engine_means_idle_on_amdgpu_and_unknown_elsewhere)
{
	next(self, OPENED_IN_INTERVAL, "drm-driver:\tamdgpu\ndrm-client-id:\t7\n");
	EXPECT_EQ(DRMSCOPE_VALID, reason(self, FIGURE_BUSY_PERCENT));
	next(self, OPENED_IN_INTERVAL, "drm-driver:\tpanfrost\ndrm-client-id:\t7\n");
	EXPECT_EQ(DRMSCOPE_DRIVER_HAS_NO_COUNTER, reason(self, FIGURE_BUSY_NS));
}

TEST_HARNESS_MAIN
