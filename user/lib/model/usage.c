// SPDX-License-Identifier: MIT
#include "model/usage.h"

#include <math.h>

#include "base/clock.h"

/*
 * A total that includes a running job can be read slightly too high, so a fall of up to this much
 * is ignored. A larger one is a correction: the job turned out to have been waiting.
 */
#define READ_ERROR_NS NS_PER_MS

const struct unavailable needs_two_readings = { DRMSCOPE_NO_PREVIOUS_READING,
						"this takes two readings" };
const struct unavailable card_sleeps = { DRMSCOPE_SUSPENDED,
					 "the card sleeps, and reading would wake it" };

const char *accuracy_name(enum accuracy accuracy)
{
	static const char *const names[] = {
		[ACCURACY_EXACT] = "exact",
		[ACCURACY_UPPER_BOUND] = "upper_bound",
		[ACCURACY_LOWER_BOUND] = "lower_bound",
		[ACCURACY_SAMPLED] = "sampled",
		[ACCURACY_ESTIMATED] = "estimated",
	};

	return names[accuracy];
}

const char *cause_name(enum cause cause)
{
	static const char *const names[CAUSE_COUNT] = { "timeout", "canceled", "fault", "other" };

	return cause < CAUSE_COUNT ? names[cause] : NULL;
}

const char *engine_name(enum engine engine)
{
	static const char *const names[ENGINE_COUNT] = ENGINE_NAMES;

	return names[engine < ENGINE_COUNT ? engine : ENGINE_OTHER];
}

const char *tenant_kind_name(enum tenant_table table, enum tenant_kind kind)
{
	static const char *const names[TENANT_NAMED] = { "kernel", "other", "unknown" };

	if (kind < TENANT_NAMED)
		return names[kind];
	return table == TABLE_PROCESSES ? "process" : "cgroup";
}

struct figure figure_percent(const char *source, uint64_t gained_ns, uint64_t interval_ns)
{
	if (!interval_ns)
		return figure_absent(&needs_two_readings);
	return figure_real(source, 100.0 * gained_ns / interval_ns);
}

void usage_fill(struct usage *usage, unsigned int mask, struct figure figure)
{
	for (; mask; mask &= mask - 1)
		if (!figure_is_set(usage->figures[__builtin_ctz(mask)]))
			usage->figures[__builtin_ctz(mask)] = figure;
}

void figure_add(struct figure *sum, struct figure part)
{
	if (figure_is_set(part) && !sum->why)
		*sum = part.why ? part : figure_u64(part.source, sum->u64 + part.u64);
}

void usage_add(struct usage *sum, const struct usage *part)
{
	if (part->accuracy > sum->accuracy)
		sum->accuracy = part->accuracy;
	sum->listed = true;
	sum->bypasses |= part->bypasses;
	sum->may_bypass |= part->may_bypass;
	sum->partitions |= part->partitions;
	/* Time that has been counted stays in the total, even if another client has no counter. */
	if (!sum->figures[FIGURE_BUSY_NS].source && figure_is_set(part->figures[FIGURE_BUSY_NS]))
		sum->figures[FIGURE_BUSY_NS] = part->figures[FIGURE_BUSY_NS];
	for (enum figure_id id = FIGURE_BUSY_PERCENT; id < FIGURE_COUNT; id++)
		figure_add(&sum->figures[id], part->figures[id]);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		sum->engines_ns[engine] += part->engines_ns[engine];
	for (int engine = 0; engine < SOURCE_ENGINES; engine++)
		sum->percents[engine] += part->percents[engine];
	for (int cause = 0; cause < EVICTION_CAUSES; cause++)
		sum->evictions[cause] += part->evictions[cause];
	sum->gained_ns += part->gained_ns;
	if (part->shares) {
		sum->shares = true;
		sum->weight += part->weight;
		sum->shared_engine = part->shared_engine;
	}
	sum->last_work_ns = max_u64(sum->last_work_ns, part->last_work_ns);
}

void usage_begin_interval(struct usage *usage)
{
	usage->gained_ns = 0;
	if (!usage->listed)
		memset(usage->percents, 0, sizeof(usage->percents));
}

void usage_clear_list(struct usage *usage)
{
	struct usage kept = { .accuracy = usage->accuracy, .last_work_ns = usage->last_work_ns };

	if (usage->figures[FIGURE_BUSY_NS].source)
		kept.figures[FIGURE_BUSY_NS] = usage->figures[FIGURE_BUSY_NS];
	memcpy(kept.engines_ns, usage->engines_ns, sizeof(kept.engines_ns));
	*usage = kept;
}

void usage_update(struct usage *usage, const struct usage *totals, uint64_t interval_ns)
{
	struct usage next = *totals;

	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		uint64_t before_ns = usage->engines_ns[engine];
		uint64_t gained_ns = sub_u64(next.engines_ns[engine], before_ns);

		if (interval_ns && !gained_ns &&
		    before_ns - next.engines_ns[engine] <= READ_ERROR_NS)
			next.engines_ns[engine] = before_ns;
		next.gained_ns += gained_ns;
		next.percents[engine] = interval_ns ? 100.0 * gained_ns / interval_ns : 0;
	}
	*usage = next;
}

static void add_changes(struct usage *sum, const struct usage *before, const struct usage *after,
			enum figure_id first, enum figure_id last)
{
	for (enum figure_id id = first; id <= last; id++) {
		struct figure change = after->figures[id];

		change.u64 = sub_u64(change.u64, before->figures[id].u64);
		figure_add(&sum->figures[id], change);
	}
}

void usage_add_change(struct usage *sum, const struct usage *before, const struct usage *after)
{
	/* A time may fall, if a job that seemed to be running turns out to have been waiting. */
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		sum->engines_ns[engine] =
			sub_u64(sum->engines_ns[engine] + after->engines_ns[engine],
				before->engines_ns[engine]);
	sum->figures[FIGURE_BUSY_NS] = after->figures[FIGURE_BUSY_NS];
	sum->figures[FIGURE_BUSY_NS].u64 = usage_busy_ns(sum);
	add_changes(sum, before, after, FIGURE_JOBS, FIGURE_WAIT_OTHERS_NS);
	sum->accuracy = max_u64(sum->accuracy, after->accuracy);
	sum->no_engines = after->no_engines;
	sum->outstanding = after->outstanding;
	sum->has_run_times = after->has_run_times;
	sum->needs_fdinfo = after->needs_fdinfo;
	sum->open_queues = after->open_queues;
}

void usage_add_evictions(struct usage *sum, const struct usage *before, const struct usage *after)
{
	add_changes(sum, before, after, FIGURE_EVICTIONS, FIGURE_EVICTED_NS);
	for (int cause = 0; cause < EVICTION_CAUSES; cause++)
		sum->evictions[cause] += sub_u64(after->evictions[cause], before->evictions[cause]);
}

uint64_t usage_busy_ns(const struct usage *usage)
{
	uint64_t busy_ns = 0;

	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		busy_ns += usage->engines_ns[engine];
	return busy_ns;
}

double usage_busy_percent(const struct usage *usage)
{
	double percent = 0;

	for (int engine = 0; engine < SOURCE_ENGINES; engine++)
		if (usage->percents[engine] > percent)
			percent = usage->percents[engine];
	return fmin(percent, 100);
}

struct usage_row *usage_add_row(struct card_usage *card, struct arena *arena,
				enum tenant_table table)
{
	struct usage_row *row = arena_alloc(arena, sizeof(*row));

	if (!row)
		return NULL;
	if (card->rows[table])
		card->last_row[table]->next = row;
	else
		card->rows[table] = row;
	card->last_row[table] = row;
	return row;
}

struct usage_row *usage_add_process(struct card_usage *card, struct arena *arena, uint32_t pid)
{
	struct usage_row *row = usage_add_row(card, arena, TABLE_PROCESSES);

	if (row)
		row->owner = (struct owner){ .kind = TENANT_NAMED, .id = pid };
	return row;
}
