// SPDX-License-Identifier: MIT
/* Preparing a baseline for a comparison, and reporting a verdict. */
#include "cmd/gate/gate.h"

static void note_other_command(struct measure_result *result)
{
	const char *old = series_join(&result->series, &result->baseline.command, " ");

	if (*old && !streq(old, series_join(&result->series, &result->series.command, " ")))
		result_note(result, "the baseline's command was: %s",
			    series_title(&result->baseline).text);
}

void gate_match_baseline(struct gate *gate)
{
	struct measure_result *result = &gate->measure.result;
	struct series *baseline = &result->baseline;
	const char *path = gate->baseline_path;
	struct sample sample;

	if ((baseline->scope == SCOPE_DEVICE) != (result->series.scope == SCOPE_DEVICE))
		cli_usage_error("baseline %s: it was measured with --scope %s", path,
				scope_names[baseline->scope]);
	/* A phase that one side has left out is left out of both. */
	vec_for_each(name, &baseline->skipped)
		series_skip_phase(&result->series, *name);
	vec_for_each(name, &result->series.skipped)
		series_skip_phase(baseline, *name);
	vec_for_each(check, &result->checks) {
		if (check->part.phase && words_have(&baseline->skipped, check->part.phase))
			cli_usage_error("%s: that phase is skipped", check->metric);
		series_sample(baseline, check->quantity, &sample);
		if (check->kind == CHECK_BASELINE && !check->part.phase && sample.why_absent)
			cli_usage_error("baseline %s: not all of its runs have %s: %s", path,
					quantities[check->quantity].key, sample.why_absent);
	}
	note_other_command(result);
}

bool gate_accepts_cards(struct gate *gate, const char *difference)
{
	if (difference && gate->allow_other_card)
		result_note(&gate->measure.result, "%s", difference);
	else if (difference)
		cli_say("%s; --allow-other-card compares them anyway", difference);
	return !difference || gate->allow_other_card;
}

static bool save(const struct gate *gate)
{
	/* Leave the baseline that was compared with out of the file that is saved. */
	struct measure_result saved = gate->measure.result;
	const char *why;

	if (!gate->save_path)
		return true;
	if (saved.verdict != VERDICT_PASS) {
		bool could_accept = saved.baseline.runs.count && saved.verdict <= VERDICT_FAIL &&
				    !saved.accepts;

		cli_say("%s is not saved, since the gate did not pass%s", gate->save_path,
			could_accept ? "; --accept saves a regression that is intended" : "");
		return true;
	}
	saved.baseline = (struct series){ 0 };
	why = baseline_why_too_large(&saved);
	if (why) {
		cli_say("%s is not saved, since it could not be read again: %s; use fewer runs",
			gate->save_path, why);
		return false;
	}
	if (!result_save(gate->save_path, FORMAT_JSON, &saved))
		return false;
	cli_say("saved %zu runs to %s as the baseline", saved.series.runs.count, gate->save_path);
	return true;
}

int gate_report(struct gate *gate)
{
	struct measure_result *result = &gate->measure.result;
	int status = verdict_statuses[result->verdict];
	bool written;

	result_note_conditions(result);
	summary_write_verdict(stderr, result);
	written = save(gate);
	written &= measure_export(&gate->measure);

	if (result->verdict == VERDICT_INCONCLUSIVE && result->inconclusive_passes)
		status = verdict_statuses[VERDICT_PASS];
	if (result->verdict == VERDICT_INCONCLUSIVE && result->inconclusive_fails)
		status = verdict_statuses[VERDICT_FAIL];
	return status || written ? status : EXIT_USAGE;
}
