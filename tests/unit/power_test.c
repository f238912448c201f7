// SPDX-License-Identifier: GPL-2.0
/* When an idle card that may sleep is read. */
#include "support/harness.h"

#include "device/card.h"

#define DELAY_NS (5 * NS_PER_SEC)
#define STEP_NS	 (100 * NS_PER_MS)

static const struct power_state may_sleep = { .may_sleep = true, .delay_ns = DELAY_NS };

TEST(monitors_that_take_turns_still_let_it_sleep)
{
	uint64_t now_ns = 1000 * NS_PER_SEC, touched_ns = now_ns, end_ns = now_ns + 10 * DELAY_NS;
	uint64_t read_ns[] = { now_ns, now_ns - 2 * NS_PER_SEC, now_ns - 4 * NS_PER_SEC };

	for (; now_ns < end_ns && now_ns - touched_ns <= DELAY_NS * 5 / 4; now_ns += STEP_NS)
		for (size_t i = 0; i < ARRAY_SIZE(read_ns); i++)
			if (power_allows_reading(&may_sleep, now_ns - read_ns[i], now_ns))
				touched_ns = read_ns[i] = now_ns;
	EXPECT_LT(now_ns, end_ns);
}

TEST(a_card_that_stays_awake_is_read_at_any_interval)
{
	for (uint64_t interval_ns = STEP_NS; interval_ns < 60 * NS_PER_SEC;
	     interval_ns += STEP_NS) {
		uint64_t read_ns = 0, oldest_ns = 0;

		for (uint64_t now_ns = 0; now_ns < 1000 * NS_PER_SEC; now_ns += interval_ns) {
			if (power_allows_reading(&may_sleep, now_ns - read_ns, now_ns))
				read_ns = now_ns;
			oldest_ns = max_u64(oldest_ns, now_ns - read_ns);
		}
		ASSERT_LE(oldest_ns, (interval_ns <= NS_PER_SEC ? 3 : 11) * DELAY_NS);
	}
}

TEST_HARNESS_MAIN
