// SPDX-License-Identifier: MIT
/* The phases and engines of runs, and taking one figure from each run. */
#include <math.h>

#include "stats/series.h"

struct run *run_phase(const struct run *run, const char *name)
{
	vec_for_each(phase, &run->phases)
		if (streq(phase->phase, name))
			return phase;
	return NULL;
}

bool series_has_phase(const struct series *series, const char *name)
{
	vec_for_each(run, &series->runs)
		if (run_phase(run, name))
			return true;
	return false;
}

static void subtract(struct figure *total, const struct figure *part)
{
	if (figure_is_valid(total) && !figure_is_valid(part))
		*total = *part;
	else
		total->value = fmax(total->value - part->value, 0);
}

static int largest_first(const void *a, const void *b)
{
	const struct share *first = a, *second = b;

	return (first->value < second->value) - (first->value > second->value);
}

void run_subtract_phase(struct run *run, struct run *phase)
{
	share_list *engines = &run->engines_ns;

	phase->skipped = true;
	for_each_quantity(quantity, SUM_OF_JOBS)
		subtract(&run->figures[quantity], &phase->figures[quantity]);
	subtract(&run->figures[WALL_TIME], &phase->figures[WALL_TIME]);
	run->figures[CPU_TIME] = (struct figure){ .detail = "a phase cannot be left out of it" };
	vec_for_each(card, &run->cards)
		vec_for_each(part, &phase->cards)
			if (streq(card->id, part->id))
				card->gpu_time_ns = fmax(card->gpu_time_ns - part->gpu_time_ns, 0);
	vec_for_each(engine, engines)
		engine->value -= share_named(&phase->engines_ns, engine->name);
	if (engines->count)
		qsort(engines->items, engines->count, sizeof(struct share), largest_first);
	while (engines->count && engines->items[engines->count - 1].value <= 0)
		engines->count--;
}

void series_skip_phase(struct series *series, const char *name)
{
	if (words_have(&series->skipped, name))
		return;
	series_add_word(series, &series->skipped, name);
	vec_for_each(run, &series->runs) {
		struct run *phase = run_phase(run, name);
		struct figure energy = run->figures[ENERGY];

		if (!phase)
			continue;
		run_subtract_phase(run, phase);
		run_set_unavailable(run, PERCENTILE | SUM_OF_PEAKS | HIGHEST_PEAK,
				    DRMSCOPE_NO_SUCH_READING,
				    "it was measured with the skipped phase in it");
		subtract(&energy, &phase->figures[ENERGY]);
		run->figures[ENERGY] = energy;
		run->processes.count = run->kernels.count = run->names_ns.count = 0;
		run_set_busy(run);
	}
}

static double percent_of_wall(const struct run *run, double ns)
{
	return ns > 0 ? fmin(100 * ns / run->figures[WALL_TIME].value, 100) : 0;
}

void run_set_busy(struct run *run)
{
	double busy_ns = run->figures[GPU_TIME].value, card_ns = 0;

	vec_for_each(card, &run->cards)
		card_ns = fmax(card_ns, card->gpu_time_ns);
	/* A card's time is summed over engines, and an engine's over cards. */
	if (run->cards.count)
		busy_ns = fmin(busy_ns, card_ns);
	if (run->engines_ns.count)
		busy_ns = fmin(busy_ns, run->engines_ns.items[0].value);
	run->figures[BUSY] = run->figures[GPU_TIME];
	run->figures[BUSY].value = percent_of_wall(run, busy_ns);
	run->figures[ANY_BUSY].value = percent_of_wall(run, run->any_busy_ns);
}

static struct figure figure_in(const struct run *run, enum quantity quantity,
			       const struct run_part *part)
{
	const struct run *source = part->phase ? run_phase(run, part->phase) : run;
	struct figure figure;

	if (!source && part->optional &&
	    (quantities[quantity].flags & SUM_OF_JOBS || quantity == WALL_TIME))
		return figure_of(0);
	if (!source)
		return (struct figure){ .detail = "the phase was never seen in a run" };
	figure = source->figures[quantity];
	if (!part->engine || !figure_is_valid(&figure))
		return figure;
	if (figure.value > 0 && !source->engines_ns.count)
		return (struct figure){
			.detail = "a card's own counter does not tell engines apart"
		};
	return figure_of(share_named(&source->engines_ns, part->engine));
}

void series_sample_part(const struct series *series, enum quantity quantity,
			const struct run_part *part, struct sample *sample)
{
	double sorted[MAX_RUNS];

	sample->why_absent = series->runs.count ? NULL : "there is no run";
	sample->sampled = false;
	for (size_t i = 0; i < series->runs.count && !sample->why_absent; i++) {
		const struct figure figure = figure_in(&series->runs.items[i], quantity, part);

		sample->why_absent = figure_is_valid(&figure) ? NULL : figure_detail(&figure);
		sample->sampled |= figure.sampled;
		sorted[i] = sample->values[i] = figure.value;
	}
	sample->count = sample->why_absent ? 0 : series->runs.count;
	sample->spread = sample->count ? spread_of(sorted, sample->count) :
					 (struct interval){ NAN, NAN, NAN };
	sample->moments = moments_of(sample->values, sample->count);
}

void series_sample(const struct series *series, enum quantity quantity, struct sample *sample)
{
	series_sample_part(series, quantity, &(struct run_part){ 0 }, sample);
}

const char *sample_remark(const struct series *series, enum quantity quantity,
			  const struct sample *sample)
{
	static const char *const accuracies[RUN_ACCURACIES] = { "", " (upper bound)",
								" (estimate)" };

	if (quantity == GPU_TIME)
		return accuracies[series_accuracy(series)];
	if (quantity == BUSY)
		return " (of the busiest engine)";
	return sample->sampled ? " (sampled)" : "";
}
