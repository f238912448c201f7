// SPDX-License-Identifier: MIT
/*
 * Each job becomes a few intervals, and each interval two edges. The edges are sorted by time.
 * Between two of them nothing changes, so that whole stretch goes to one part.
 */
#include "stats/time_split.h"

#include <errno.h>

enum interval_kind {
	OUTSTANDING, /* these four are of the program's own jobs */
	DEPENDENT,
	READY,
	EXECUTING,
	HOLDING, /* a job of another process executes */
	THROTTLED,
};

struct edge {
	uint64_t time_ns;
	uint32_t index; /* of the job; for THROTTLED, of the card */
	uint8_t kind;
	int8_t step; /* 1 where the interval begins, and -1 where it ends */
};

struct ring_state {
	int ready;
	const struct timed_job *holder;
};

/* The state between two edges. */
struct sweep {
	struct time_split *split;
	struct period period;
	VEC(struct edge) edges;
	VEC(struct ring_state) rings;
	VEC(const struct timed_job *) dependent;
	int outstanding;
	int executing[SPLIT_MAX_CARDS], throttled[SPLIT_MAX_CARDS];
	uint64_t executing_cards, throttled_cards; /* a bit for each that is not 0 in those */
	size_t next_sample;
	bool out_of_memory;
};

void time_split_init(struct time_split *split, uint64_t begin_ns)
{
	*split = (struct time_split){ .counted_ns = begin_ns };
}

void time_split_free(struct time_split *split)
{
	vec_free(&split->jobs);
	vec_free(&split->throttlings);
	vec_free(&split->samples);
}

static int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_context(const void *left, const void *right)
{
	const struct timed_job *a = left, *b = right;

	return compare_u64(a->context, b->context);
}

static int in_queue_order(const void *left, const void *right)
{
	const struct timed_job *a = left, *b = right;

	if (a->context != b->context)
		return by_context(a, b);
	/* A sequence number can wrap. */
	if (a->context && a->seqno != b->seqno)
		return (int32_t)(a->seqno - b->seqno) < 0 ? -1 : 1;
	return compare_u64(a->done_ns, b->done_ns);
}

static int by_time(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return compare_u64(a->time_ns, b->time_ns);
}

/*
 * Sorts the jobs, and drops the outstanding form of one that has also ended. A job from before the
 * counting began has no owner, so it gets that of the next job in its queue.
 */
static void tidy_jobs(struct time_split *split)
{
	struct timed_job *jobs = split->jobs.items;
	size_t kept = 0;

	if (split->jobs.count)
		qsort(jobs, split->jobs.count, sizeof(*jobs), in_queue_order);
	vec_for_each(job, &split->jobs)
		if (!kept || !job->context || job->context != jobs[kept - 1].context ||
		    job->seqno != jobs[kept - 1].seqno)
			jobs[kept++] = *job;
	split->jobs.count = kept;
	while (kept-- > 1) {
		struct timed_job *job = &jobs[kept - 1];

		if (!*job->owner.name && job->context && job->context == job[1].context) {
			job->owner = job[1].owner;
			job->own = job[1].own;
		}
	}
}

static void add_interval(struct sweep *sweep, enum interval_kind kind, size_t index,
			 uint64_t from_ns, uint64_t until_ns)
{
	struct edge begin = { max_u64(from_ns, sweep->period.from_ns), index, kind, 1 };
	struct edge end = { min_u64(until_ns, sweep->period.until_ns), index, kind, -1 };

	if (begin.time_ns < end.time_ns &&
	    (!vec_append(&sweep->edges, begin) || !vec_append(&sweep->edges, end)))
		sweep->out_of_memory = true;
}

static void add_edges(struct sweep *sweep)
{
	const struct time_split *split = sweep->split;
	uint64_t queue_ready_ns = 0;

	for (size_t i = 0; i < split->jobs.count; i++) {
		const struct timed_job *job = &split->jobs.items[i];

		if (!vec_extend(&sweep->rings, job->ring + 1U))
			sweep->out_of_memory = true;
		if (!i || !job->context || job->context != job[-1].context)
			queue_ready_ns = 0;
		if (job->own) {
			/* A job also waits for the dependencies of the one before it. */
			uint64_t from_ns = max_u64(job->queued_ns, queue_ready_ns);

			queue_ready_ns = max_u64(from_ns, min_u64(job->ready_ns, job->started_ns));
			add_interval(sweep, OUTSTANDING, i, job->queued_ns, job->done_ns);
			add_interval(sweep, DEPENDENT, i, from_ns, queue_ready_ns);
			add_interval(sweep, READY, i, queue_ready_ns, job->started_ns);
		}
		if (job->own || !job->is_parallel)
			add_interval(sweep, job->own ? EXECUTING : HOLDING, i, job->started_ns,
				     job->done_ns);
	}
	vec_for_each(throttling, &split->throttlings)
		add_interval(sweep, THROTTLED, throttling->card, throttling->period.from_ns,
			     throttling->period.until_ns);
}

static void count_card(int *counts, uint64_t *bits, unsigned int card, int step)
{
	counts[card] += step;
	*bits = counts[card] ? *bits | UINT64_C(1) << card : *bits & ~(UINT64_C(1) << card);
}

static void cross_job_edge(struct sweep *sweep, const struct edge *edge)
{
	const struct timed_job *job = &sweep->split->jobs.items[edge->index];
	struct ring_state *ring = &sweep->rings.items[job->ring];

	switch (edge->kind) {
	case OUTSTANDING:
		sweep->outstanding += edge->step;
		break;
	case DEPENDENT:
		if (edge->step > 0)
			sweep->out_of_memory |= !vec_append(&sweep->dependent, job);
		for (size_t i = 0; edge->step < 0 && i < sweep->dependent.count; i++)
			if (sweep->dependent.items[i] == job)
				vec_remove(&sweep->dependent, i);
		break;
	case READY:
		ring->ready += edge->step;
		break;
	case EXECUTING:
		count_card(sweep->executing, &sweep->executing_cards, job->card, edge->step);
		break;
	default:
		/* A job can be listed twice, and one can begin before the other's edge is crossed.
		 */
		if (edge->step > 0 && (!ring->holder || ring->holder->done_ns < job->done_ns))
			ring->holder = job;
		else if (edge->step < 0 && ring->holder == job)
			ring->holder = NULL;
	}
}

/* Adds to an entry, and moves it up to its place. */
static void raise_culprit(struct culprits *list, size_t place, uint64_t ns)
{
	struct culprit culprit = list->items[place];

	for (culprit.ns += ns; place && list->items[place - 1].ns < culprit.ns; place--)
		list->items[place] = list->items[place - 1];
	list->items[place] = culprit;
}

static size_t find_culprit(struct culprits *list, const struct owner *owner)
{
	size_t place = 0;

	while (place < list->count && !same_owner(&list->items[place].owner, owner))
		place++;
	if (place == list->count)
		list->items[list->count++] = (struct culprit){ .owner = *owner };
	return place;
}

static void blame(struct culprits *list, const struct owner *owner, uint16_t ring, uint64_t ns)
{
	static const struct owner other = { .uid = UID_UNKNOWN, .name = "other" };
	size_t place = find_culprit(list, owner);

	if (ns > list->items[place].most_ns) {
		list->items[place].most_ns = ns;
		list->items[place].ring = ring;
	}
	raise_culprit(list, place, ns);
	while (list->count == MAX_CULPRITS) {
		struct culprit *least = &list->items[--list->count];

		if (same_owner(&least->owner, &other)) {
			ns = least[-1].ns;
			least[-1] = *least;
		} else {
			ns = least->ns;
		}
		raise_culprit(list, find_culprit(list, &other), ns);
	}
}

/* A job has two fences. The context of the one for its start is one less than its own. */
static void blame_producer(struct sweep *sweep, const struct timed_job *job, uint64_t ns)
{
	static const struct owner nobody = { .uid = UID_UNKNOWN };
	struct time_split *split = sweep->split;
	struct timed_job key = { .context = job->dependency };
	const struct timed_job *producer = NULL;

	for (int tries = 0; job->dependency && !producer && tries < 2; tries++, key.context++)
		producer = bsearch(&key, split->jobs.items, split->jobs.count, sizeof(key),
				   by_context);
	blame(&split->totals.producers, producer ? &producer->owner : &nobody,
	      (producer ? producer : job)->ring, ns);
}

static uint64_t length_of(const struct period *period)
{
	return period->until_ns - period->from_ns;
}

/* A gap that goes on replaces its own earlier entry. */
static void extend_gap(struct time_split *split, uint64_t from_ns, uint64_t until_ns)
{
	struct period *gaps = split->totals.longest_gaps, *gap = &split->gap;
	size_t place = 0;

	if (gap->until_ns != from_ns)
		gap->from_ns = from_ns;
	gap->until_ns = until_ns;
	while (place < LONGEST_KEPT - 1 && gaps[place].from_ns != gap->from_ns)
		place++;
	if (length_of(gap) <= length_of(&gaps[place]))
		return;
	for (; place && length_of(&gaps[place - 1]) < length_of(gap); place--)
		gaps[place] = gaps[place - 1];
	gaps[place] = *gap;
}

/* Adds what there is to say about the stretch besides its part, and returns the part. */
static enum part describe_stretch(struct sweep *sweep, uint64_t from_ns, uint64_t until_ns)
{
	struct split_totals *totals = &sweep->split->totals;
	uint64_t ns = until_ns - from_ns,
		 throttled = sweep->executing_cards & sweep->throttled_cards;

	if (sweep->executing_cards) {
		totals->used_cards |= sweep->executing_cards;
		if (throttled) {
			totals->throttled_ns += ns;
			totals->card_throttled_ns[__builtin_ctzll(throttled)] += ns;
		}
		return PART_RUNNING;
	}
	if (!sweep->outstanding) {
		extend_gap(sweep->split, from_ns, until_ns);
		return PART_STARVED;
	}
	vec_for_each(ring, &sweep->rings) {
		if (ring->ready && ring->holder) {
			blame(&totals->holders, &ring->holder->owner, ring->holder->ring, ns);
			return PART_BEHIND;
		}
	}
	if (sweep->dependent.count)
		blame_producer(sweep, sweep->dependent.items[0], ns);
	return PART_BLOCKED;
}

static void count_until(struct sweep *sweep, uint64_t until_ns)
{
	struct time_split *split = sweep->split;
	enum part part;

	if (until_ns <= split->counted_ns)
		return;
	part = describe_stretch(sweep, split->counted_ns, until_ns);
	split->totals.parts_ns[part] += until_ns - split->counted_ns;
	for (; sweep->next_sample < split->samples.count; sweep->next_sample++) {
		const struct thread_sample *sample = &split->samples.items[sweep->next_sample];

		if (sample->time_ns >= until_ns)
			break;
		if (part == PART_STARVED && sample->time_ns >= split->counted_ns)
			split->totals.starved_samples[sample->state]++;
	}
	split->counted_ns = until_ns;
}

static void forget_the_past(struct time_split *split)
{
	vec_keep_if(job, &split->jobs,
		    job->done_ns > split->counted_ns && job->done_ns != TIME_NEVER);
	vec_keep_if(throttling, &split->throttlings,
		    throttling->period.until_ns > split->counted_ns);
	vec_keep_if(sample, &split->samples, sample->time_ns >= split->counted_ns);
}

int time_split_advance(struct time_split *split, uint64_t until_ns)
{
	struct sweep sweep = { .split = split, .period = { split->counted_ns, until_ns } };

	tidy_jobs(split);
	add_edges(&sweep);
	if (sweep.edges.count)
		qsort(sweep.edges.items, sweep.edges.count, sizeof(struct edge), by_time);
	for (size_t i = 0; i < sweep.edges.count && !sweep.out_of_memory; i++) {
		const struct edge *edge = &sweep.edges.items[i];

		count_until(&sweep, edge->time_ns);
		if (edge->kind == THROTTLED)
			count_card(sweep.throttled, &sweep.throttled_cards, edge->index,
				   edge->step);
		else
			cross_job_edge(&sweep, edge);
	}
	if (!sweep.out_of_memory)
		count_until(&sweep, until_ns);
	forget_the_past(split);
	vec_free(&sweep.edges);
	vec_free(&sweep.rings);
	vec_free(&sweep.dependent);
	return sweep.out_of_memory ? -ENOMEM : 0;
}

enum finding split_finding(const uint64_t parts_ns[PART_COUNT], uint64_t throttled_ns)
{
	enum part largest = PART_BEHIND;
	uint64_t wall_ns = 0;

	for (enum part part = 0; part < PART_COUNT; part++) {
		wall_ns += parts_ns[part];
		if (part != PART_RUNNING && parts_ns[part] > parts_ns[largest])
			largest = part;
	}
	if (parts_ns[largest] && 10 * parts_ns[largest] >= wall_ns)
		return (enum finding)largest;
	return throttled_ns && 10 * throttled_ns >= parts_ns[PART_RUNNING] ? FINDING_THROTTLED :
									     FINDING_GPU_BOUND;
}
