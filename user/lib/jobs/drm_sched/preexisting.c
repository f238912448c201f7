// SPDX-License-Identifier: MIT
/*
 * Jobs that were already on a ring when counting began. They raise no event until they end, and a
 * hung one never does, so they are found through amdgpu's fence counters in debugfs. When such a
 * job ends the BPF side charges it from the start of counting, which replaces the time added here.
 */
#include "jobs/drm_sched/rules.h"
#include "jobs/drm_sched/source.h"

void preexisting_free(struct preexisting *old)
{
	vec_free(&old->rings);
	vec_free(&old->fences);
	*old = (struct preexisting){ 0 };
}

static enum engine engine_of(const char *name)
{
	for (size_t i = 0; i < sched_rule_count; i++)
		if (!sched_rules[i].driver[0] && after_prefix(name, sched_rules[i].prefix))
			return sched_rules[i].engine;
	return ENGINE_OTHER;
}

/* Sequence numbers wrap. */
static bool is_before(uint32_t seqno, uint32_t later)
{
	return (int32_t)(later - seqno) > 0;
}

static void add_ring(struct preexisting *old, const struct ring_fences *fences)
{
	struct preexisting_ring *ring = vec_push(&old->rings);

	if (!ring)
		return;
	copy_text(ring->name, sizeof(ring->name), fences->name);
	ring->engine = engine_of(ring->name);
	ring->last_seqno = fences->emitted;
}

void preexisting_read_fences(struct preexisting *old, const struct card *card)
{
	if (!card->traits.has_fence_info || (old->searched && !old->device.running))
		return;
	debugfs_read_fences(card, &old->fences);
	vec_for_each(fences, &old->fences)
		if (!old->searched && is_before(fences->signaled, fences->emitted))
			add_ring(old, fences);
	old->searched = true;

	vec_for_each(ring, &old->rings) {
		ring->running = false;
		vec_for_each(fences, &old->fences)
			if (streq(fences->name, ring->name))
				ring->running = is_before(fences->signaled, ring->last_seqno);
	}
}

bool preexisting_holds_ring(const struct preexisting *old, const char *name)
{
	vec_for_each(ring, &old->rings)
		if (ring->running && !strncmp(ring->name, name, NAME_BYTES))
			return true;
	return false;
}

/* A ring on which the BPF side has seen no job has counts of zero. */
static const struct ring_counts *counts_of_ring(const struct counts *counts, int slot,
						const char *name)
{
	static const struct ring_counts none;

	for (size_t i = 0; i < counts->ring_count; i++)
		if (counts->rings[i].device_slot == slot &&
		    !strncmp(counts->rings[i].name, name, NAME_BYTES))
			return &counts->rings[i];
	return &none;
}

/* Whether the ring may still be running a job that was submitted before counting began. */
static bool may_run_older_job(const struct counts *counts, const struct ring_counts *ring)
{
	/* Migrated totals go back further than the programs do, and have such a job's start. */
	return counts->state.attached_ns <= counts->state.since_ns && !ring->running &&
	       ring->busy_ns >= sub_u64(ring->last_done_ns, counts->state.since_ns);
}

/*
 * While older jobs run, the total is all the time since counting began. If the BPF side then
 * charges them less than that, the difference stays added, so that the total does not fall. Returns
 * the gain.
 */
static uint64_t correct(struct corrected_total *total, bool running, uint64_t *busy_ns,
			uint64_t elapsed_ns)
{
	uint64_t gained_ns;

	if (running || total->running)
		total->added_ns = sub_u64(running ? elapsed_ns : total->ns, *busy_ns);
	total->running = running;
	gained_ns = raise_u64(&total->ns, *busy_ns + total->added_ns);
	*busy_ns = total->ns;
	return gained_ns;
}

static struct ring_row *get_row(struct job_card *card, const struct preexisting_ring *ring)
{
	struct ring_row **link = &card->usage.rings;

	while (*link && !streq((*link)->name, ring->name))
		link = &(*link)->next;
	if (!*link && (*link = arena_alloc(card->source->env->arena, sizeof(**link)))) {
		copy_text((*link)->name, sizeof((*link)->name), ring->name);
		(*link)->engine = ring->engine;
		(*link)->accuracy = ACCURACY_EXACT;
	}
	return *link;
}

void preexisting_correct(struct drm_sched *sched, struct job_card *card)
{
	const struct counts *counts = &sched->counts;
	uint64_t elapsed_ns = sub_u64(counts->now_ns, counts->state.since_ns);
	struct drm_sched_card *state = card->state;
	struct preexisting *old = &state->preexisting;
	struct card_usage *usage = &card->usage;
	bool running = false;

	for (size_t i = old->rings.count; !old->filtered && i--;)
		if (!may_run_older_job(
			    counts, counts_of_ring(counts, state->slot, old->rings.items[i].name)))
			vec_remove(&old->rings, i);
	old->filtered = true;
	if (!old->rings.count)
		return;

	vec_for_each(ring, &old->rings) {
		uint64_t done_ns = counts_of_ring(counts, state->slot, ring->name)->last_done_ns;
		struct ring_row *row = get_row(card, ring);

		if (!row)
			return;
		row->gained_ns = correct(&ring->total, ring->running, &row->busy_ns, elapsed_ns);
		if (!ring->running)
			continue;
		/* A job may emit several fences, so they prove only that there is one job. */
		running = true;
		row->running++;
		usage->running++;
		row->running_for_ns = min_u64(sub_u64(counts->now_ns, done_ns), elapsed_ns);
		row->owner_pid = 0;
		row->owner_name = tenant_kind_name(TABLE_PROCESSES, TENANT_UNKNOWN);
		usage->shaders.untracked_job |=
			ring->engine == ENGINE_GRAPHICS || ring->engine == ENGINE_COMPUTE;
	}
	usage->gained_ns = correct(&old->device, running, &usage->busy_ns, elapsed_ns);
	usage->shaders.gained_ns = min_u64(usage->shaders.gained_ns, usage->gained_ns);
	usage->active |= running;
}
