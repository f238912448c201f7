/* SPDX-License-Identifier: MIT */
/* Judging a series against budgets and a baseline. */
#ifndef STATS_VERDICT_H
#define STATS_VERDICT_H

#include "stats/series.h"
#include "stats/statistics.h"

/* Of several, the greatest prevails. */
enum verdict {
	VERDICT_NONE,
	VERDICT_PASS,
	VERDICT_INCONCLUSIVE,
	VERDICT_FAIL,
	VERDICT_CANNOT_MEASURE,
	VERDICT_COMMAND_FAILED,
	VERDICT_COUNT
};

enum check_kind {
	CHECK_MAX,
	CHECK_MIN,
	CHECK_BASELINE,
	CHECK_NONE, /* the quantity is only reported */
	CHECK_KINDS
};

extern const char *const verdict_names[VERDICT_COUNT];
extern const int verdict_statuses[VERDICT_COUNT]; /* the exit status of each */
extern const char *const check_kind_names[CHECK_KINDS];

/* A number that is not known is NaN. */
struct check {
	enum quantity quantity;
	enum check_kind kind;
	double limit; /* given for a budget, and worked out for a comparison */

	enum verdict verdict;
	const char *reason; /* a sentence with the figures */
	/* For a budget, the range of the runs; for a comparison, what the change's bounds imply. */
	double value, low, high;
	double baseline;
	struct interval change_percent;
	double runs_to_settle;
};

struct timeline;

/* A zeroed one is empty. `run` leaves all but the series, the timeline and the notes so. */
struct measure_result {
	struct series series;
	struct series baseline;
	const struct timeline *timeline; /* borrowed; NULL if none was kept */
	double tolerance_percent;
	bool inconclusive_passes, inconclusive_fails;
	VEC(struct check) checks;
	enum verdict verdict;
	const char *reason;
	word_list notes;
};

void result_free(struct measure_result *result);

/* False if memory ran out. */
bool result_add_check(struct measure_result *result, enum quantity quantity, enum check_kind kind,
		      double limit);
void result_note(struct measure_result *result, const char *format, ...) PRINTF_LIKE(2, 3);
/* Notes what bears on the figures: throttling, neighbours, survivors, unseen work. */
void result_note_conditions(struct measure_result *result);

/* Why nothing may be concluded from this run of @series, or NULL. */
const char *result_fault_of(struct measure_result *result, const struct series *series,
			    const struct run *run);

/* Why the series is not of the baseline's cards, or NULL. */
const char *result_other_card(struct measure_result *result);
bool cards_are_alike(const struct run_card *a, const struct run_card *b);

/* These give the result and each check its verdict: one from the runs, or one in their stead. */
void result_judge(struct measure_result *result);
void result_abort(struct measure_result *result, enum verdict verdict, const char *reason);

/* Whether the check's limit is a least value. */
bool check_is_floor(const struct check *check);
/* Such as "gpu_time <= 250ms" or "gpu_time against the baseline". */
struct short_text check_name(const struct check *check);

#endif
