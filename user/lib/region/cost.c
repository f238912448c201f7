// SPDX-License-Identifier: MIT
/* Adding up the cards' parts of a region. */
#include "region/cost.h"

#include "monitor/emit.h"

static void emit_usage(struct drmscope_record *record, const struct usage *cost, uint64_t wall_ns)
{
	record_u64(record, DRMSCOPE_INTERVAL_NS, "clock", wall_ns);
	emit_figure(record, DRMSCOPE_BUSY_NS, cost->figures[FIGURE_BUSY_NS]);
	emit_time(record, cost);
	emit_figure(record, DRMSCOPE_JOBS, cost->figures[FIGURE_JOBS]);
	emit_figure(record, DRMSCOPE_ERRORS, cost->figures[FIGURE_ERRORS]);
	emit_figure(record, DRMSCOPE_WAIT_NS, cost->figures[FIGURE_WAIT_NS]);
}

/* The sum of an upper and a lower bound is neither. */
static enum accuracy accuracy_of_sum(enum accuracy a, enum accuracy b)
{
	if (min_u64(a, b) == ACCURACY_UPPER_BOUND && max_u64(a, b) == ACCURACY_LOWER_BOUND)
		return ACCURACY_ESTIMATED;
	return max_u64(a, b);
}

static void add_cost(struct usage *sum, const struct usage *part)
{
	sum->accuracy = accuracy_of_sum(sum->accuracy, part->accuracy);
	sum->no_engines = sum->no_engines ?: part->no_engines;
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		sum->engines_ns[engine] += part->engines_ns[engine];
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
		if (COST_FIGURES & 1U << id)
			figure_add(&sum->figures[id], part->figures[id]);
}

void cost_emit(struct drmscope_record *record, const region_card_list *cards, size_t phase,
	       uint64_t wall_ns)
{
	static const struct unavailable no_card = { DRMSCOPE_NO_CARD,
						    "there is no GPU whose work can be counted" };
	struct usage sum = { 0 };
	bool used_any = false;

	vec_for_each(card, cards)
		used_any |= card->is_used;
	vec_for_each(card, cards) {
		const struct usage cost = region_card_cost(card, phase);

		if (card->is_used) {
			struct drmscope_record *device =
				record_add_child(record, DRMSCOPE_SCOPE_DEVICE);

			record_text(device, DRMSCOPE_ID, NULL, card->id);
			emit_usage(device, &cost, wall_ns);
		}
		/* A cost of zero is only as certain as the cards that could have shown work. */
		if (used_any ? card->is_used : card->cost.figures[FIGURE_BUSY_NS].source != NULL)
			add_cost(&sum, &cost);
	}
	usage_fill(&sum, COST_FIGURES, figure_absent(&no_card));
	emit_usage(record, &sum, wall_ns);
}
