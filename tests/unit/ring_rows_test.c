// SPDX-License-Identifier: GPL-2.0
/* How exact the scheduler's rings and their tenants are said to be. */
#include "support/harness.h"

#include "jobs/drm_sched/source.h"

TEST(priorities_of_one_engine_are_upper_bounds_once_two_are_used)
{
	static const struct ring_counts rings[] = {
		{ .name = "ring0", .engine = ENGINE_GRAPHICS, .flags = RING_SHARES_ENGINE },
		{ .name = "ring1", .engine = ENGINE_GRAPHICS, .flags = RING_SHARES_ENGINE },
	};
	static const struct ring_histograms histograms[ARRAY_SIZE(rings)];
	static const struct device_totals device;
	struct drm_sched sched = {
		.counts = { .devices = &device, .rings = rings, .histograms = histograms },
	};
	struct arena arena = { 0 };
	struct job_env env = { .arena = &arena };
	struct job_source source = { .env = &env };

	for (size_t used = 1; used <= ARRAY_SIZE(rings); used++) {
		struct drm_sched_card state = { 0 };
		struct job_card card = { .source = &source,
					 .state = &state,
					 .usage.accuracy = ACCURACY_EXACT };

		sched.counts.ring_count = used;
		ASSERT_EQ(0, add_ring_rows(&sched, &card));
		EXPECT_EQ(used == 1 ? ACCURACY_EXACT : ACCURACY_UPPER_BOUND,
			  card.usage.rings->accuracy);
		EXPECT_EQ(used == 1 ? 0 : 1U << ENGINE_GRAPHICS, state.inexact_engines);
		EXPECT_EQ(ACCURACY_EXACT, card.usage.accuracy);
	}
	vec_free(&sched.rings);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
