// SPDX-License-Identifier: MIT
/* `compare`: the gate's comparison, of two saved results. */
#include "cmd/gate/gate.h"

/* Sets the verdict, unless the two cannot be compared. */
static void judge(struct gate *gate)
{
	struct measure_result *result = &gate->measure.result;
	size_t old_runs = result->baseline.runs.count, new_runs = result->series.runs.count;

	gate_match_baseline(gate);
	if (!gate_accepts_cards(gate, result_other_card(result)))
		return;
	if (new_runs >= fewest_runs(old_runs)) {
		result_judge(result);
		return;
	}
	result_find_changes(result);
	summary_write_changes(stderr, result);
	cli_say("too few runs to decide: the files have %zu and %zu; measure each with --runs %zu or more",
		old_runs, new_runs, fewest_runs(0));
}

int compare_main(int argc, char **argv)
{
	struct gate gate;
	struct measure_result *result = &gate.measure.result;
	enum verdict verdict;
	const char *path, *error;
	word_list to_skip;
	int status;

	out_of_memory_status = EXIT_USAGE;
	path = gate_init_compare(&gate, argc, argv);
	/* The file says which phases are left out of it already. */
	to_skip = result->series.skipped;
	result->series.skipped = (word_list){ 0 };
	error = result_read(path, &result->series, &verdict);
	if (error && !verdict)
		cli_usage_error("%s: %s", path, error);
	vec_for_each(name, &to_skip)
		series_skip_phase(&result->series, *name);
	vec_free(&to_skip);
	if (error)
		result_abort(result, verdict,
			     series_printf(&result->series, "%s: %s", path, error));
	else
		judge(&gate);
	status = result->verdict ? gate_report(&gate) : EXIT_USAGE;
	result_free(result);
	return status;
}
