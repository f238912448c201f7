// SPDX-License-Identifier: MIT
/* Keeps the file small: merges old rows into hours and days, and removes the oldest. */
#include "history/store.h"

#define MERGE_TO_HOURS_AFTER_NS (7 * NS_PER_DAY)
#define MERGE_TO_DAYS_AFTER_NS	(62 * NS_PER_DAY)
/* A file that is too large loses this part of its period at a time. */
#define REMOVAL_STEPS 32

#define AS_SUM(name)  ", sum(" #name ")"
#define AS_PEAK(name) ", max(peak_" #name ")"
#define AS_MEAN(name) \
	", round(sum(1.0 * " #name " * covered_ms) / sum(iif(" #name " IS NULL, 0, covered_ms)))"
#define WITHIN " WHERE since_ns >= ?1 AND since_ns < ?2 AND until_ns <= ?2"

struct resolution {
	uint64_t (*end_of)(uint64_t ns);
	const char *get_progress, *set_progress;
};

static const struct resolution hours = { calendar_next_hour, "SELECT hours_until_ns FROM recorder",
					 "UPDATE recorder SET hours_until_ns = ?" };
static const struct resolution days = { calendar_next_day, "SELECT days_until_ns FROM recorder",
					"UPDATE recorder SET days_until_ns = ?" };

/* Each merged row replaces the first of its parts. Then the other parts are removed. */
static void merge_period(struct database *db, uint64_t since_ns, uint64_t until_ns)
{
	/* clang-format off */
	static const char *const statements[] = {
		"REPLACE INTO usage SELECT min(since_ns), tenant, max(until_ns)"
		SUMMED_COLUMNS(AS_SUM) ", max(memory_peak_bytes) FROM usage" WITHIN
		" GROUP BY tenant HAVING count(*) > 1",

		"DELETE FROM usage" WITHIN " AND since_ns || ' ' || tenant NOT IN"
		" (SELECT min(since_ns) || ' ' || tenant FROM usage" WITHIN " GROUP BY tenant)",

		"REPLACE INTO samples SELECT min(id), (max(until_ns) - min(since_ns)) / 1000000,"
		" sum(covered_ms)" SAMPLE_COLUMNS(AS_MEAN) SAMPLE_COLUMNS(AS_PEAK)
		" FROM samples" SAMPLES_WITHIN " GROUP BY card HAVING count(*) > 1",

		"DELETE FROM samples" SAMPLES_WITHIN " AND id NOT IN"
		" (SELECT min(id) FROM samples" SAMPLES_WITHIN " GROUP BY card)",
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		db_run(db, statements[i], "ii", since_ns, until_ns);
}

/* When the first row from @ns on begins; INT64_MAX if there is none. */
static uint64_t next_row_ns(struct database *db, uint64_t ns)
{
	static const char usage[] = "SELECT min(since_ns) FROM usage WHERE since_ns >= ?";
	static const char samples[] =
		"SELECT since_ns FROM samples WHERE id >= " SAMPLE_ID_AT("?") " ORDER BY id";

	return min_u64(db_u64(db, INT64_MAX, usage, "i", ns),
		       db_u64(db, INT64_MAX, samples, "i", ns));
}

static void merge_before(struct database *db, const struct resolution *resolution,
			 uint64_t limit_ns)
{
	uint64_t done_ns = db_u64(db, 0, resolution->get_progress, ""), next_ns;

	while ((next_ns = next_row_ns(db, done_ns)) < limit_ns &&
	       resolution->end_of(next_ns) <= limit_ns) {
		done_ns = resolution->end_of(next_ns);
		merge_period(db, next_ns, done_ns);
	}
	db_run(db, resolution->set_progress, "i", done_ns);
}

/* The recordings are cut too, so that the time before @ns shows as a gap. */
static void remove_before(struct database *db, uint64_t ns)
{
	db_run(db, "DELETE FROM usage WHERE since_ns < ?1 AND until_ns <= ?1", "i", ns);
	db_run(db, "DELETE FROM samples" SAMPLES_WITHIN, "ii", UINT64_C(0), ns);
	db_run(db, "DELETE FROM recordings WHERE until_ns <= ?", "i", ns);
	db_run(db, "UPDATE recordings SET since_ns = ?1 WHERE since_ns < ?1", "i", ns);
	db_run(db, "DELETE FROM tenants WHERE day_ns < ?", "i", sub_u64(ns, LONGEST_DAY_NS));
	db_run(db, "DELETE FROM cgroups WHERE day_ns < ?", "i", sub_u64(ns, LONGEST_DAY_NS));
}

uint64_t store_used_bytes(struct database *db)
{
	return db_u64(db, 0,
		      "SELECT (page_count - freelist_count) * page_size"
		      " FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
		      "");
}

uint64_t store_compact(struct database *db, const struct store_limits *limits, uint64_t now_ns)
{
	/* The recorder may still add to rows of the current minute. */
	uint64_t closed_ns = now_ns - now_ns % NS_PER_MINUTE, removed_ns = 0;

	store_begin(db);
	if (limits->keep_ns)
		remove_before(db, min_u64(closed_ns, sub_u64(now_ns, limits->keep_ns)));
	merge_before(db, &hours, sub_u64(now_ns, MERGE_TO_HOURS_AFTER_NS));
	merge_before(db, &days, sub_u64(now_ns, MERGE_TO_DAYS_AFTER_NS));

	/* Lose detail before losing sums. */
	if (store_used_bytes(db) > limits->max_bytes)
		merge_before(db, &hours, closed_ns);
	if (store_used_bytes(db) > limits->max_bytes)
		merge_before(db, &days, closed_ns);
	while (store_used_bytes(db) > limits->max_bytes &&
	       next_row_ns(db, removed_ns) < closed_ns) {
		uint64_t oldest_ns = next_row_ns(db, removed_ns);

		removed_ns = min_u64(oldest_ns + NS_PER_HOUR + (now_ns - oldest_ns) / REMOVAL_STEPS,
				     closed_ns);
		remove_before(db, removed_ns);
	}
	return db_end_transaction(db) ? removed_ns : 0;
}
