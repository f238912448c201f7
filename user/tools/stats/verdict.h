/* SPDX-License-Identifier: MIT */
/* Judging a series against budgets and a baseline. */
#ifndef STATS_VERDICT_H
#define STATS_VERDICT_H

#include "stats/series.h"

/* A result gets the highest verdict of its checks. */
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
	/* It is `optional` if the gate added the check, for a phase that no option names. */
	struct run_part part;
	const char *metric; /* the name of both, such as "gpu_time@shadows" */
	enum check_kind kind;
	double limit; /* given for a budget, and worked out for a comparison */

	enum verdict verdict;
	const char *reason; /* a sentence with the figures */
	const char *remark; /* from sample_remark() */
	/* For a budget, the range of the runs; for a comparison, what the change's bounds imply. */
	double value, low, high;
	double baseline;
	double tolerance_percent;
	struct interval change_percent;
	double runs_to_settle;
};

/* The tolerance of one metric. With no engine and no phase, it is also that of each part. */
struct tolerance {
	enum quantity quantity;
	struct run_part part;
	double percent;
};

/* The median GPU time of a phase, an engine, a CUDA kernel, or the processes of one name. */
struct change {
	const char *kind;
	const char *name;
	double baseline_ns, value_ns;
};

struct timeline;

/* A zeroed one is empty. `run` and `record` set only the series, the timeline and the notes. */
struct measure_result {
	struct series series;
	struct series baseline;
	bool is_recording;		 /* it covers every process, not a command */
	const struct timeline *timeline; /* borrowed; NULL if none was kept */
	double tolerance_percent;
	VEC(struct tolerance) tolerances;
	bool inconclusive_passes, inconclusive_fails;
	bool accepts; /* a comparison passes whatever it shows */
	VEC(struct check) checks;
	VEC(struct change) changes; /* the largest growth first */
	enum verdict verdict;
	const char *reason;
	word_list notes;
	word_list longest_waits; /* of a recording, as sentences */
};

void result_free(struct measure_result *result);

/* @part may be NULL for the whole run. Its texts are not copied. */
struct check *result_add_check(struct measure_result *result, enum quantity quantity,
			       const struct run_part *part, enum check_kind kind, double limit);
void result_note(struct measure_result *result, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds notes on what affects the figures, such as throttling, neighbours and uncounted work. */
void result_note_conditions(struct measure_result *result);

/*
 * Decides whether a run was counted in full. Returns NULL if so, and otherwise the reason, which
 * makes a gate's verdict cannot_measure. Any new sign of uncounted work belongs here.
 */
const char *run_why_incomplete(struct arena *texts, const struct series *series,
			       const struct run *run);

/* Whether its GPU time is an upper bound that may hold much of the time of other processes. */
bool run_includes_neighbours(const struct run *run);

/* A sentence on how the cards of the series differ from the baseline's, or NULL. */
const char *result_other_card(struct measure_result *result);
bool cards_are_alike(const struct run_card *a, const struct run_card *b);

/* Sets `changes` from the two series. */
void result_find_changes(struct measure_result *result);
/* How many of the first `changes` grew enough to be shown to a reader. */
size_t result_shown_changes(const struct measure_result *result);

/* Adds checks for failed jobs and for the phases, and sets all verdicts from the runs. */
void result_judge(struct measure_result *result);
/* If a run of either side was not counted in full, sets all verdicts and returns false. */
bool result_require_complete_runs(struct measure_result *result);
/* Sets them all to @verdict, when the runs could not be finished. */
void result_abort(struct measure_result *result, enum verdict verdict, const char *reason);

/* Whether the check's limit is a minimum. */
bool check_is_floor(const struct check *check);
/* The verdict's name, or "uncertain" for an inconclusive check that does not decide the gate. */
const char *check_verdict_text(const struct check *check);
/* Such as "gpu_time <= 250ms" or "gpu_time against the baseline". */
struct short_text check_name(const struct check *check);

#endif
