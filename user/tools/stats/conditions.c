// SPDX-License-Identifier: MIT
/* The conditions of a measurement: those that void it, and those that its reader should know. */
#include <inttypes.h>

#include "stats/verdict.h"

/* Of the wall time. A desktop's compositor stays below it. */
#define BUSY_NEIGHBOUR_SHARE 0.05

#define USE_DEVICE_SCOPE "--scope device estimates such work from the card's own counters"

void outcome_note(struct outcome *outcome, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	series_add_new_word(&outcome->series, &outcome->notes,
			    arena_vprintf(&outcome->series.arena, format, args));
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

static void note_interference(struct outcome *outcome, const struct series *series,
			      const char *when)
{
	double others_ns = 0, wall_ns = 0;
	word_list causes = { 0 };

	vec_for_each(run, &series->runs) {
		others_ns += run->figures[OTHERS_GPU_TIME].value;
		wall_ns += run->figures[WALL_TIME].value;
		vec_for_each(cause, &run->throttling)
			series_add_new_word(&outcome->series, &causes, *cause);
	}
	if (causes.count)
		outcome_note(outcome, "the card was throttled %s: %s", when,
			     series_join(&outcome->series, &causes, ", "));
	if (wall_ns > 0 && others_ns > BUSY_NEIGHBOUR_SHARE * wall_ns)
		outcome_note(outcome,
			     "a busy neighbour used the same card for %.0f%% of the time %s",
			     100 * others_ns / wall_ns, when);
	vec_free(&causes);
}

static void note_changes(struct outcome *outcome)
{
	const struct series *old = &outcome->baseline, *new = &outcome->series;

	if (old->runs.count && old->scope != new->scope)
		outcome_note(outcome, "the scope is %s, and the baseline's was %s",
			     scope_names[new->scope], scope_names[old->scope]);
	if (differs(old->kernel, new->kernel))
		outcome_note(outcome, "the kernel is %s, and the baseline's was %s", new->kernel,
			     old->kernel);
	vec_for_each(run, &new->runs) {
		vec_for_each(card, &run->cards) {
			const struct run_card *before = series_card(old, card->id);

			if (before && differs(before->performance_level, card->performance_level))
				outcome_note(
					outcome,
					"the performance level is %s, and the baseline's was %s",
					card->performance_level, before->performance_level);
		}
	}
}

void outcome_note_conditions(struct outcome *outcome)
{
	const char *survivor = NULL;

	if (outcome->series.scope == SCOPE_DEVICE)
		outcome_note(outcome,
			     "GPU time is an estimate for the whole device, whoever used it");
	note_interference(outcome, &outcome->series, "while the command ran");
	note_interference(outcome, &outcome->baseline, "while the baseline ran");
	note_changes(outcome);
	vec_for_each(run, &outcome->series.runs) {
		survivor = survivor ? survivor : run->survivor;
		if (run->bypass)
			outcome_note(outcome,
				     "work on %s bypasses the scheduler and is not counted; %s",
				     run->bypass, USE_DEVICE_SCOPE);
	}
	if (survivor)
		outcome_note(
			outcome,
			"%s outlived the command and was still using the GPU; its later jobs are not counted",
			survivor);
}

const char *outcome_fault_of(struct outcome *outcome, const struct series *series,
			     const struct run *run)
{
	const struct figure *time = &run->figures[GPU_TIME];
	struct series *texts = &outcome->series;

	if (run->lost_events)
		return series_printf(texts, "%" PRIu64 " events of the card were lost during a run",
				     run->lost_events);
	if (!figure_is_valid(time))
		return series_printf(texts, "gpu_time cannot be read: %s", figure_detail(time));
	if (series->scope == SCOPE_DEVICE)
		return time->value > 0 ? NULL : "the card's counters showed no work";
	if (!run->figures[JOBS].value && !time->value)
		return "no GPU job was seen; if the work bypasses the scheduler, as that of ROCm and "
		       "NVIDIA does, " USE_DEVICE_SCOPE;
	return NULL;
}

bool cards_are_alike(const struct run_card *a, const struct run_card *b)
{
	return streq(a->id, b->id) && !differs(a->name, b->name) && !differs(a->driver, b->driver);
}

const char *outcome_other_card(struct outcome *outcome)
{
	const struct run_card *expected = NULL;

	vec_for_each(run, &outcome->baseline.runs)
		expected = expected ? expected : run->cards.items;
	if (!expected)
		return NULL;
	vec_for_each(run, &outcome->series.runs) {
		vec_for_each(card, &run->cards) {
			const struct run_card *old = series_card(&outcome->baseline, card->id);

			if (old && cards_are_alike(old, card))
				continue;
			old = old ? old : expected;
			return series_printf(
				&outcome->series,
				"the command used another card, %s (%s, %s), than the baseline's %s (%s, %s)",
				card->id, or_unknown(card->name), or_unknown(card->driver), old->id,
				or_unknown(old->name), or_unknown(old->driver));
		}
	}
	return NULL;
}
