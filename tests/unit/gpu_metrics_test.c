// SPDX-License-Identifier: GPL-2.0
/* The versions of gpu_metrics of which there is no capture, and amdgpu's clock tables. */
#include "model/gpu_metrics.h"

#include "model/clock_table.h"
#include "support/harness.h"

static uint8_t table[GPU_METRICS_BYTES];
static struct gpu_metrics metrics;

static void put(size_t offset, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		table[offset + i] = value >> 8 * i;
}

static void begin(int format, int revision, size_t size)
{
	memset(table, 0xff, sizeof(table));
	put(0, 4, size | format << 16 | revision << 24);
}

static uint64_t field(enum gpu_metrics_field which)
{
	if (gpu_metrics_parse(table, sizeof(table), &metrics))
		give_up("the table was refused");
	return metrics.fields[which];
}

/* Where each version has a sample of its fields; 0 where it has none. */
static const struct {
	int format, revision, size;
	int temperature, activity, power, gfxclk, uclk, energy, status, ppt, lanes;
} versions[] = {
	{ 1, 0, 80, 18, 28, 34, 54, 58, 0, 68, 0, 0 },
	{ 1, 1, 96, 6, 16, 22, 54, 58, 0, 68, 0, 74 },
	{ 1, 2, 104, 6, 16, 22, 54, 58, 0, 68, 0, 74 },
	{ 1, 3, 120, 6, 16, 22, 54, 58, 0, 68, 0, 74 },
	{ 1, 4, 288, 4, 12, 10, 240, 280, 24, 0, 0, 48 },
	{ 1, 5, 360, 4, 12, 10, 312, 352, 88, 0, 0, 112 },
	{ 1, 6, 1664, 4, 12, 10, 264, 304, 16, 0, 40, 60 },
	{ 1, 7, 2208, 4, 12, 10, 296, 336, 24, 0, 48, 68 },
	{ 1, 8, 3872, 4, 12, 10, 296, 336, 24, 0, 48, 68 },
	{ 2, 0, 120, 18, 40, 44, 80, 84, 0, 112, 0, 0 },
	{ 2, 1, 120, 6, 28, 40, 76, 80, 0, 108, 0, 0 },
	{ 2, 2, 128, 6, 28, 40, 76, 80, 0, 108, 0, 0 },
	{ 2, 3, 152, 6, 28, 40, 76, 80, 0, 108, 0, 0 },
	{ 2, 4, 168, 6, 28, 40, 76, 80, 0, 108, 0, 0 },
	{ 3, 0, 264, 6, 42, 112, 174, 186, 0, 0, 0, 0 },
};

TEST(each_version_has_its_own_offsets_and_units)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		const __typeof__(versions[0]) *v = &versions[i];
		bool apu = v->format > 1;
		const struct {
			enum gpu_metrics_field field;
			int offset, width;
			uint64_t raw, expected;
		} samples[] = {
			{ apu ? GM_TEMP_SOC : GM_TEMP_HOTSPOT, v->temperature, 2, apu ? 6100 : 61,
			  6100 },
			{ GM_GFX_ACTIVITY, v->activity, 2, apu ? 4200 : 42, 4200 },
			{ GM_SOCKET_POWER, v->power, v->format == 3 ? 4 : 2, apu ? 25000 : 25,
			  25000 },
			{ GM_GFXCLK, v->gfxclk, 2, 1700, 1700 },
			{ GM_UCLK, v->uclk, 2, 900, 900 },
			{ GM_ENERGY, v->energy, 8, 1ULL << 40, 1ULL << 40 },
			{ GM_THROTTLE_STATUS, v->status, 4, 6, 6 },
			{ GM_HIT_PPT, v->ppt, 4, 77, 77 },
			{ GM_PCIE_LANES, v->lanes, 2, 16, 16 },
		};
		int present = 0;

		begin(v->format, v->revision, v->size);
		for (size_t n = 0; n < ARRAY_SIZE(samples); n++)
			if (samples[n].offset)
				put(samples[n].offset, samples[n].width, samples[n].raw);
		for (size_t n = 0; n < ARRAY_SIZE(samples); n++) {
			present += samples[n].offset != 0;
			EXPECT_EQ(samples[n].offset ? samples[n].expected : GPU_METRICS_ABSENT,
				  field(samples[n].field))
			TH_LOG("sample %zu of %d.%d", n, v->format, v->revision);
		}
		/* All the rest was left as ones. */
		for (int n = 0; n < GM_FIELD_COUNT; n++)
			present -= metrics.fields[n] != GPU_METRICS_ABSENT;
		EXPECT_EQ(0, present) TH_LOG("%d.%d", v->format, v->revision);
	}
}

static size_t put_tag(size_t offset, uint64_t id, uint64_t type, uint64_t count)
{
	put(offset, 8, count | id << 10 | type << 20);
	return offset + 8;
}

TEST(version_1_9_is_read_by_its_tags)
{
	size_t at;

	begin(1, 9, 200);
	put(4, 4, 5);
	at = put_tag(8, 900, 0, 3) + 3; /* unknown, and leaves the rest unaligned */
	put(put_tag(at, 0, 2, 1), 2, 71);
	at = put_tag(at + 10, 33, 2, 8);
	put(at, 4, 2100 << 16 | 1900);
	put(put_tag(at + 16, 7, 6, 1), 8, 123456789012);
	put(put_tag(at + 32, 3, 4, 1), 4, 550);
	put(put_tag(at + 44, 4, 2, 1), 2, 99); /* beyond the count */

	EXPECT_EQ(7100, field(GM_TEMP_HOTSPOT));
	EXPECT_EQ(2100, field(GM_GFXCLK));
	EXPECT_EQ(123456789012, field(GM_ENERGY));
	EXPECT_EQ(550000, field(GM_SOCKET_POWER));
	EXPECT_EQ(GPU_METRICS_ABSENT, field(GM_GFX_ACTIVITY));
}

TEST(an_apu_s_units_follow_its_family)
{
	begin(2, 2, 128);
	put(28, 2, 79);
	put(40, 2, 15);
	EXPECT_EQ(79, field(GM_GFX_ACTIVITY)); /* Renoir: hundredths, and watts */
	EXPECT_EQ(15000, field(GM_SOCKET_POWER));
	put(46, 2, 6000);
	EXPECT_EQ(7900, field(GM_GFX_ACTIVITY)); /* Van Gogh: whole percent */
}

TEST(a_field_beyond_either_size_is_absent)
{
	begin(1, 3, 23);
	put(16, 2, 42);
	put(22, 2, 25);
	EXPECT_EQ(4200, field(GM_GFX_ACTIVITY));
	EXPECT_EQ(GPU_METRICS_ABSENT, field(GM_SOCKET_POWER));
	put(0, 2, 120);
	ASSERT_EQ(0, gpu_metrics_parse(table, 23, &metrics));
	EXPECT_EQ(GPU_METRICS_ABSENT, metrics.fields[GM_SOCKET_POWER]);
}

TEST(an_unknown_version_is_not_guessed_at)
{
	static const int unknown[][2] = { { 1, 10 }, { 2, 5 }, { 3, 1 }, { 4, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		begin(unknown[i][0], unknown[i][1], 120);
		EXPECT_EQ(-EPROTONOSUPPORT, gpu_metrics_parse(table, 120, &metrics));
	}
}

TEST(a_clock_table_gives_its_range_and_current_level)
{
	struct clock_table clocks;

	ASSERT_TRUE(clock_table_parse("0: 500Mhz\n1: 77Mhz *\n2: 2254Mhz", &clocks));
	EXPECT_EQ(500, clocks.least_mhz);
	EXPECT_EQ(77, clocks.current_mhz);
	EXPECT_EQ(2254, clocks.most_mhz);
	ASSERT_TRUE(clock_table_parse("S: 19Mhz *\n0: 615Mhz\n1: 1000Mhz", &clocks));
	EXPECT_EQ(615, clocks.least_mhz);
	EXPECT_EQ(19, clocks.current_mhz);
	ASSERT_TRUE(clock_table_parse("0: 615Mhz\n1: 10", &clocks));
	EXPECT_FALSE(clocks.has_current);
	EXPECT_EQ(615, clocks.most_mhz);
	EXPECT_FALSE(clock_table_parse("0: fast *", &clocks));
}

TEST_HARNESS_MAIN
