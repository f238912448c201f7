// SPDX-License-Identifier: MIT
/* The conditions that invalidate a measurement, and those that only get a note. */
#include <inttypes.h>

#include "common/format.h"
#include "stats/verdict.h"

/* Of the wall time. A desktop's compositor stays below it. */
#define BUSY_NEIGHBOUR_SHARE 0.05

#define USE_DEVICE_SCOPE "--scope device estimates such work from the card's own counters"

void result_note(struct measure_result *result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	series_add_new_word(&result->series, &result->notes,
			    arena_vprintf(&result->series.arena, format, args));
	va_end(args);
}

static bool differs(const char *a, const char *b)
{
	return a && b && !streq(a, b);
}

static const char *or_unknown(const char *text)
{
	return text ? text : "unknown";
}

bool run_includes_neighbours(const struct run *run)
{
	const struct figure *others = &run->figures[OTHERS_GPU_TIME];

	return run->accuracy == RUN_UPPER_BOUND &&
	       (!figure_is_valid(others) ||
		others->value > BUSY_NEIGHBOUR_SHARE * run->figures[WALL_TIME].value);
}

static void note_interference(struct measure_result *result, const struct series *series,
			      const char *when)
{
	double others_ns = 0, wall_ns = 0;
	word_list causes = { 0 };

	vec_for_each(run, &series->runs) {
		others_ns += run->figures[OTHERS_GPU_TIME].value;
		wall_ns += run->figures[WALL_TIME].value;
		vec_for_each(cause, &run->throttling)
			if (causes.count < MAX_THROTTLING)
				series_add_new_word(&result->series, &causes, *cause);
	}
	if (causes.count)
		result_note(result, "the card was throttled %s: %s", when,
			    series_join(&result->series, &causes, ", "));
	if (wall_ns > 0 && others_ns > BUSY_NEIGHBOUR_SHARE * wall_ns)
		result_note(result, "a busy neighbour used the same card for %.0f%% of the time %s",
			    100 * others_ns / wall_ns, when);
	vec_free(&causes);
}

static void note_changes(struct measure_result *result)
{
	const struct series *old = &result->baseline, *new = &result->series;

	if (old->runs.count && old->scope != new->scope)
		result_note(result, "the scope is %s, and the baseline's was %s",
			    scope_names[new->scope], scope_names[old->scope]);
	if (old->runs.count && new->runs.count && series_accuracy(old) != series_accuracy(new))
		result_note(result, "GPU time is %s, and the baseline's was %s",
			    run_accuracy_names[series_accuracy(new)],
			    run_accuracy_names[series_accuracy(old)]);
	if (differs(old->kernel, new->kernel))
		result_note(result, "the kernel is %s, and the baseline's was %s", new->kernel,
			    old->kernel);
	vec_for_each(run, &new->runs) {
		vec_for_each(card, &run->cards) {
			const struct run_card *before = series_card(old, card->id);

			if (before && differs(before->performance_level, card->performance_level))
				result_note(
					result,
					"the performance level is %s, and the baseline's was %s",
					card->performance_level, before->performance_level);
		}
	}
}

static void note_block_sampling(struct measure_result *result)
{
	static const char *const how[] = {
		[BLOCKS_UNKNOWN] = "may or may not have been",
		[BLOCKS_NOT_SAMPLED] = "were not",
		[BLOCKS_SAMPLED] = "were",
	};
	enum block_sampling old = result->baseline.blocks, new = result->series.blocks;

	vec_for_each(check, &result->checks)
		if (check->kind == CHECK_BASELINE &&
		    quantities[check->quantity].flags & FOLLOWS_POWER &&
		    old != new &&new != BLOCKS_UNKNOWN)
			result_note(
				result,
				"blocks %s sampled for the baseline, and %s for the command; "
				"sampling raises power and energy, so save a new baseline or set --block-rate to match",
				how[old], how[new]);
}

static void note_missing_phases(struct measure_result *result)
{
	word_list missing = { 0 };

	if (!result->baseline.runs.count || !result->series.runs.count)
		return;
	vec_for_each(phase, &result->baseline.runs.items->phases)
		if (!series_has_phase(&result->series, phase->phase))
			*vec_add(&missing) = phase->phase;
	if (missing.count)
		result_note(result, "phases of the baseline were not seen, and so not compared: %s",
			    series_join(&result->series, &missing, ", "));
	vec_free(&missing);
}

void result_note_conditions(struct measure_result *result)
{
	if (result->series.scope == SCOPE_DEVICE)
		result_note(result,
			    "GPU time is an estimate for the whole device, whoever used it");
	note_interference(result, &result->series, "while the command ran");
	note_interference(result, &result->baseline, "while the baseline ran");
	note_changes(result);
	note_block_sampling(result);
	note_missing_phases(result);
	vec_for_each(run, &result->baseline.runs)
		if (run->figures[ERRORS].value)
			result_note(result,
				    "jobs of the baseline failed, so its figures may be wrong");
	if (result->series.skipped.count)
		result_note(result, "left out of every figure: %s",
			    series_join(&result->series, &result->series.skipped, ", "));
}

static const char *PRINTF_LIKE(2, 3) say(struct arena *texts, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = arena_vprintf(texts, format, args);
	va_end(args);
	return text;
}

const char *run_why_incomplete(struct arena *texts, const struct series *series,
			       const struct run *run)
{
	const struct figure *time = &run->figures[GPU_TIME];

	if (run->uncounted)
		return run->uncounted;
	if (run->lost_events)
		return say(texts, "%" PRIu64 " event%s of the card %s lost during a run",
			   run->lost_events, plural(run->lost_events),
			   run->lost_events == 1 ? "was" : "were");
	if (run->others_resets)
		return "the card was reset because another process's job hung, and a reset drops other jobs too";
	if (run->xid_errors)
		return "NVIDIA's driver reported an Xid error on the card, so kernels may have been cut short";
	if (run->survivor)
		return say(
			texts,
			"%s outlived the command and still has a card open, so its later work is not counted; --wait-survivors waits longer",
			run->survivor);
	if (run->missing_cgroup)
		return say(texts, "the cgroup %s had no job, and did not exist in cgroup v2",
			   run->missing_cgroup);
	vec_for_each(name, &series->skipped)
		if (!run_phase(run, *name))
			return say(texts, "the phase '%s', which is to be skipped, was never seen",
				   *name);
	/* A file need only have the figures that are compared. The others have no detail. */
	if (!figure_is_valid(time))
		return time->detail ? say(texts, "gpu_time cannot be read: %s", time->detail) :
				      NULL;
	if (series->scope == SCOPE_DEVICE)
		return time->value > 0 ? NULL : "the card's counters showed no work";
	if (run->figures[JOBS].value || time->value)
		return NULL;
	return series->skipped.count ?
		       "no GPU job was seen outside the skipped phases" :
		       "no GPU job was seen; if the work bypasses the scheduler, " USE_DEVICE_SCOPE;
}

bool cards_are_alike(const struct run_card *a, const struct run_card *b)
{
	return streq(a->id, b->id) && !differs(a->name, b->name) && !differs(a->driver, b->driver);
}

const char *result_other_card(struct measure_result *result)
{
	const struct run_card *expected = NULL;

	vec_for_each(run, &result->baseline.runs)
		expected = expected ? expected : run->cards.items;
	if (!expected)
		return NULL;
	vec_for_each(run, &result->series.runs) {
		vec_for_each(card, &run->cards) {
			const struct run_card *old = series_card(&result->baseline, card->id);

			if (old && cards_are_alike(old, card))
				continue;
			old = old ? old : expected;
			return series_printf(
				&result->series,
				"the command used another card, %s (%s, %s), than the baseline's %s (%s, %s)",
				card->id, or_unknown(card->name), or_unknown(card->driver), old->id,
				or_unknown(old->name), or_unknown(old->driver));
		}
	}
	return NULL;
}
