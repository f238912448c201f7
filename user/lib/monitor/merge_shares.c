// SPDX-License-Identifier: MIT
/* Sharing a card's own counter among the processes whose time no source can measure. */
#include <math.h>

#include "monitor/merge.h"

/* The row by which @process asks for a share, or NULL. Sets *@source to the row's. */
static const struct usage *sharing_row(const struct card_inputs *in, const struct tenant *process,
				       const struct card_usage **source)
{
	for (size_t i = 0; i < MAX_SOURCES; i++) {
		if (in->sources[i] && process->usage[i] && process->usage[i]->shares) {
			*source = in->sources[i];
			return process->usage[i];
		}
	}
	return NULL;
}

static void add_share(struct share *share, const struct share *part)
{
	share->source = part->source;
	share->has_total |= part->has_total;
	share->fraction += part->fraction;
	share->gained_ns += part->gained_ns;
	share->last_work_ns = max_u64(share->last_work_ns, part->last_work_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		share->engines_ns[engine] += part->engines_ns[engine];
}

/* Returns the fraction of the card's unexplained time that was given to some process. */
static double divide(const struct card_inputs *in, const struct card_figures *card,
		     struct tenants *tenants)
{
	double total_weight = 0, weight_so_far = 0;
	const struct card_usage *source;
	uint64_t given_ns = 0;
	size_t sharers = 0;
	bool evenly;

	for (size_t i = 0; i < MAX_SOURCES; i++)
		total_weight += in->sources[i] ? in->sources[i]->unlisted.weight : 0;
	vec_for_each(process, &tenants->tables[TABLE_PROCESSES]) {
		const struct usage *row = sharing_row(in, *process, &source);

		sharers += row != NULL;
		total_weight += row ? row->weight : 0;
	}
	evenly = !total_weight;
	total_weight = evenly ? (double)sharers : total_weight;

	vec_for_each(process, &tenants->tables[TABLE_PROCESSES]) {
		const struct usage *row = sharing_row(in, *process, &source);
		struct share part = { 0 };

		if (!row)
			continue;
		part.source = source->source;
		part.has_total = card->busy_ns.source && card->unexplained_percent.source;
		part.fraction = (evenly ? 1 : row->weight) / total_weight;
		/* Rounding the running sum, and not each part, loses no nanosecond. */
		weight_so_far += evenly ? 1 : row->weight;
		part.gained_ns = raise_u64(
			&given_ns, llround(weight_so_far / total_weight * card->unexplained_ns));
		part.engines_ns[row->shared_engine] = part.gained_ns;
		if (part.fraction * card->unexplained_percent.real >= LEAST_WORK_PERCENT)
			part.last_work_ns = in->now_ns;
		add_share(&(*process)->share, &part);
		if ((*process)->cgroup)
			add_share(&(*process)->cgroup->share, &part);
	}
	return sharers ? weight_so_far / total_weight : 0;
}

void merge_shares(const struct card_inputs *in, struct card_figures *card, struct tenants *tenants)
{
	uint64_t measured_ns = card->traced ? card->traced->gained_ns : 0;
	bool any_source_shares = false;
	double given;

	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(tenant, &tenants->tables[table]) {
			(*tenant)->share.gained_ns = 0;
			(*tenant)->share.fraction = 0;
		}
	}
	for (size_t i = 0; i < MAX_SOURCES; i++)
		any_source_shares |= in->sources[i] && in->sources[i]->unlisted.shares;
	given = divide(in, card, tenants);

	/* On a card that has a scheduler, it stays the load that no job explains. */
	if (any_source_shares) {
		card->unattributed_percent = card->unexplained_percent;
		card->unattributed_percent.real *= 1 - given;
	}
	if (!card->traced && card->clients)
		measured_ns = card->clients->gained_ns;
	/* The energy of work that is nobody's is not for the tenants to share. */
	if (card->unexplained_ns && (card->traced || given))
		card->tenants_joules *= (measured_ns + given * card->unexplained_ns) /
					(measured_ns + card->unexplained_ns);
}

void merge_add_share(const struct card_figures *card, const struct share *share,
		     struct usage *merged)
{
	struct figure *percent = &merged->figures[FIGURE_BUSY_PERCENT];

	if (!share->source)
		return;
	merged->accuracy = ACCURACY_ESTIMATED;
	merged->gained_ns += share->gained_ns;
	merged->last_work_ns = max_u64(merged->last_work_ns, share->last_work_ns);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		merged->engines_ns[engine] += share->engines_ns[engine];
	if (share->has_total)
		merged->figures[FIGURE_BUSY_NS] = figure_u64(share->source, usage_busy_ns(merged));
	else
		usage_fill(merged, 1U << FIGURE_BUSY_NS,
			   figure_absent(card->unexplained_percent.why ?: card->busy_ns.why));
	merged->figures[FIGURE_ENERGY] = (struct figure){ 0 };

	if (card->unexplained_percent.source)
		*percent = figure_real(share->source,
				       fmax(percent->source ? percent->real : 0,
					    share->fraction * card->unexplained_percent.real));
	else if (share->fraction)
		*percent = card->unexplained_percent;
	else if (!percent->source)
		*percent = figure_real(share->source, 0);
}
