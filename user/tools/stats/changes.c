// SPDX-License-Identifier: MIT
/* Which phases, processes, engines and CUDA kernels grew between the baseline and the new runs. */
#include "stats/verdict.h"

#define MAX_CHANGES 1000
#define MAX_SHOWN   12
/* Less growth than this share of its own time is not worth showing. */
#define LEAST_SHOWN_GROWTH 0.001

/* The time of one part in one run. */
struct entry {
	const char *kind;
	const char *name;
	bool is_new;
	size_t run;
	double ns;
};

typedef VEC(struct entry) entry_list;

static void add(entry_list *entries, struct entry entry, const char *kind, const char *name,
		double ns)
{
	entry.kind = kind;
	entry.name = name;
	entry.ns = ns;
	*vec_add(entries) = entry;
}

static void add_run(entry_list *entries, struct arena *texts, const struct run *run,
		    struct entry of_run, bool has_names)
{
	vec_for_each(phase, &run->phases)
		if (!phase->skipped && figure_is_valid(&phase->figures[GPU_TIME]))
			add(entries, of_run, "phase", phase->phase, phase->figures[GPU_TIME].value);
	if (has_names)
		vec_for_each(name, &run->names_ns)
			add(entries, of_run, "process", name_as_saved(texts, name->name),
			    name->value);
	else
		vec_for_each(process, &run->processes)
			add(entries, of_run, "process", name_as_saved(texts, process->name),
			    process->gpu_time_ns);
	vec_for_each(engine, &run->engines_ns)
		add(entries, of_run, "engine", engine->name, engine->value);
	vec_for_each(kernel, &run->kernels)
		add(entries, of_run, "kernel", name_as_saved(texts, kernel->name),
		    kernel->gpu_time_ns);
}

static int by_kind_and_name(const void *a, const void *b)
{
	const struct entry *first = a, *second = b;

	return strcmp(first->kind, second->kind) ?: strcmp(first->name, second->name);
}

/* Of two that grew alike, the phase comes first: it says more than the process that ran it. */
static int largest_growth_first(const void *a, const void *b)
{
	const struct change *first = a, *second = b;
	double more =
		(first->value_ns - first->baseline_ns) - (second->value_ns - second->baseline_ns);
	bool first_is_phase = streq(first->kind, "phase");

	if (more)
		return more < 0 ? 1 : -1;
	if (first_is_phase != streq(second->kind, "phase"))
		return first_is_phase ? -1 : 1;
	return strcmp(second->kind, first->kind) ?: strcmp(first->name, second->name);
}

/* A run without an entry counts as 0. */
static double median_of(const struct entry *first, const struct entry *end, bool is_new,
			size_t runs)
{
	double values[MAX_RUNS];

	if (2 * (size_t)(end - first) < runs)
		return 0;
	memset(values, 0, runs * sizeof(*values));
	for (; first < end; first++)
		if (first->is_new == is_new)
			values[first->run] += first->ns;
	return spread_of(values, runs).middle;
}

/* A side that has no entry of a kind did not record that kind, and nothing can be said of it. */
static bool both_sides_have(const struct entry *first, const struct entry *end)
{
	bool has[2] = { false, false };

	for (const struct entry *entry = first; entry < end && streq(entry->kind, first->kind);
	     entry++)
		has[entry->is_new] = true;
	return has[false] && has[true];
}

static void add_changes(struct measure_result *result, const struct entry *entries,
			const struct entry *end)
{
	bool is_known = false;

	for (const struct entry *first = entries, *next = entries; first < end; first = next) {
		if (first == entries || !streq(first->kind, first[-1].kind))
			is_known = both_sides_have(first, end);
		while (next < end && !by_kind_and_name(first, next))
			next++;
		if (is_known)
			*vec_add(&result->changes) = (struct change){
				.kind = first->kind,
				.name = first->name,
				.baseline_ns =
					median_of(first, next, false, result->baseline.runs.count),
				.value_ns = median_of(first, next, true, result->series.runs.count),
			};
	}
}

void result_find_changes(struct measure_result *result)
{
	const struct series *sides[] = { &result->baseline, &result->series };
	entry_list entries = { 0 };
	bool has_names = true;

	if (!result->baseline.runs.count || !result->series.runs.count)
		return;
	/* Release 0.1.0 saved only the busiest processes, so then only those are compared. */
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
		has_names &= sides[side]->runs.items->names_ns.count > 0;
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++)
		for (size_t i = 0; i < sides[side]->runs.count; i++)
			add_run(&entries, &result->series.arena, &sides[side]->runs.items[i],
				(struct entry){ .is_new = side, .run = i }, has_names);
	if (entries.count) {
		qsort(entries.items, entries.count, sizeof(struct entry), by_kind_and_name);
		add_changes(result, entries.items, entries.items + entries.count);
	}
	if (result->changes.count)
		qsort(result->changes.items, result->changes.count, sizeof(struct change),
		      largest_growth_first);
	result->changes.count = min_u64(result->changes.count, MAX_CHANGES);
	vec_free(&entries);
}

size_t result_shown_changes(const struct measure_result *result)
{
	size_t shown = 0;

	for (size_t i = 0; i < min_u64(result->changes.count, MAX_SHOWN); i++) {
		const struct change *change = &result->changes.items[i];

		if (change->value_ns > change->baseline_ns * (1 + LEAST_SHOWN_GROWTH))
			shown = i + 1;
	}
	return shown;
}
