// SPDX-License-Identifier: MIT
#include "monitor/unseen.h"

#include "jobs/drm_sched/rules.h"
#include "monitor/rings.h"
#include "monitor/tenants.h"

#define SOURCE "debugfs"

void unseen_free(struct unseen *unseen)
{
	vec_free(&unseen->rings);
	vec_free(&unseen->fences);
	*unseen = (struct unseen){ 0 };
}

static enum engine engine_of(const char *name)
{
	for (size_t i = 0; i < sched_rule_count; i++)
		if (!sched_rules[i].driver[0] && after_prefix(name, sched_rules[i].prefix))
			return sched_rules[i].engine;
	return ENGINE_OTHER;
}

/* Sequence numbers wrap. */
static uint32_t fences_between(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from) > 0 ? to - from : 0;
}

static void add_ring(struct unseen *unseen, const struct ring_fences *fences)
{
	struct unseen_ring *ring = vec_push(&unseen->rings);

	if (!ring)
		return;
	copy_text(ring->name, sizeof(ring->name), fences->name);
	ring->engine = engine_of(ring->name);
	ring->last = fences->emitted;
}

/* A job that is older than the counts is there at the first look, or never. */
void unseen_read_fences(struct unseen *unseen, const struct card *card)
{
	if (!card->traits.has_fence_info || (unseen->looked && !unseen->device.running))
		return;
	debugfs_read_fences(card, &unseen->fences);
	vec_for_each(fences, &unseen->fences)
		if (!unseen->looked && fences_between(fences->signaled, fences->emitted))
			add_ring(unseen, fences);
	unseen->looked = true;

	vec_for_each(ring, &unseen->rings) {
		ring->left = 0;
		vec_for_each(fences, &unseen->fences)
			if (streq(fences->name, ring->name))
				ring->left = fences_between(fences->signaled, ring->last);
	}
}

/* A ring that the kernel side has not met is one whose counts are all zero. */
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

/* Whether the counts leave room for jobs that have held the ring ever since they began. */
static bool is_unexplained(const struct counts *counts, const struct ring_counts *ring)
{
	return !ring->running &&
	       ring->busy_ns >= sub_u64(ring->last_done_ns, counts->state.since_ns);
}

/* If the kernel side charges the job less than was shown, the rest stays added. */
static void bridge(struct bridged_total *total, bool running, uint64_t counted_ns,
		   uint64_t elapsed_ns)
{
	uint64_t ns = counted_ns + total->added_ns;

	total->just_ended = total->running && !running;
	total->running = running;
	if (running || total->just_ended) {
		ns = max_u64(running ? elapsed_ns : total->ns, counted_ns);
		total->added_ns = ns - counted_ns;
	}
	total->gained_ns = sub_u64(ns, total->ns);
	total->ns += total->gained_ns;
}

static void replace_u64(struct drmscope_record *record, enum drmscope_metric metric, uint64_t value)
{
	record_retract(record, metric);
	record_u64(record, metric, SOURCE, value);
}

static void replace_percent(struct drmscope_record *record, uint64_t gained_ns,
			    const struct moment *moment)
{
	record_retract(record, DRMSCOPE_BUSY_PERCENT);
	if (moment->interval_ns)
		record_real(record, DRMSCOPE_BUSY_PERCENT, SOURCE,
			    100.0 * gained_ns / moment->interval_ns);
	else
		record_absent(record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_PREVIOUS_READING,
			      "this takes two readings");
}

static struct drmscope_record *record_of_ring(struct gpu *gpu, const struct unseen_ring *ring)
{
	static const enum drmscope_metric zeros[] = {
		DRMSCOPE_BUSY_NS, DRMSCOPE_JOBS,	   DRMSCOPE_ERRORS,  DRMSCOPE_QUEUED,
		DRMSCOPE_RUNNING, DRMSCOPE_RUNNING_FOR_NS, DRMSCOPE_WAIT_NS,
	};
	struct drmscope_record *record =
		record_find_child(gpu->record, DRMSCOPE_SCOPE_RING, DRMSCOPE_NAME, ring->name);

	if (record)
		return record;
	record = record_add_child(gpu->record, DRMSCOPE_SCOPE_RING);
	record_text(record, DRMSCOPE_NAME, NULL, ring->name);
	record_text(record, DRMSCOPE_ENGINE, NULL, engine_name(ring->engine));
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL, "exact");
	for (size_t i = 0; i < ARRAY_SIZE(zeros); i++)
		record_u64(record, zeros[i], SCHEDULER, 0);
	record_fill(record, DRMSCOPE_SCOPE_RING, DRMSCOPE_NO_SUCH_READING,
		    "no job of this ring has been seen to end");
	return record;
}

/* A job may emit several fences, so they tell of one job at the least and no more. */
static void count_as_running(struct drmscope_record *record)
{
	replace_u64(record, DRMSCOPE_RUNNING, record_u64_or_zero(record, DRMSCOPE_RUNNING) + 1);
}

static void amend_ring(struct gpu *gpu, struct unseen_ring *ring, uint64_t elapsed_ns,
		       uint64_t held_ns, const struct moment *moment)
{
	struct drmscope_record *record = record_of_ring(gpu, ring);

	bridge(&ring->total, ring->left, record_u64_or_zero(record, DRMSCOPE_BUSY_NS), elapsed_ns);
	replace_u64(record, DRMSCOPE_BUSY_NS, ring->total.ns);
	replace_percent(record, ring->total.gained_ns, moment);
	if (!ring->left)
		return;
	count_as_running(record);
	count_as_running(gpu->record);
	replace_u64(record, DRMSCOPE_RUNNING_FOR_NS, held_ns);
	record_retract(record, DRMSCOPE_OWNER_PID);
	record_retract(record, DRMSCOPE_OWNER_NAME);
	record_text(record, DRMSCOPE_OWNER_NAME, NULL, tenant_kind_name(TENANT_UNKNOWN));
	gpu->work.unseen_shaders |=
		ring->engine == ENGINE_GRAPHICS || ring->engine == ENGINE_COMPUTE;
}

void unseen_amend_rings(struct gpu *gpu, const struct counts *counts, int slot,
			const struct moment *moment)
{
	uint64_t elapsed_ns = sub_u64(counts->now_ns, counts->state.since_ns);
	struct unseen *unseen = &gpu->unseen;
	struct gpu_work *work = &gpu->work;
	bool running = false;

	for (size_t i = unseen->rings.count; !unseen->sifted && i--;)
		if (!is_unexplained(counts,
				    counts_of_ring(counts, slot, unseen->rings.items[i].name)))
			vec_remove(&unseen->rings, i);
	unseen->sifted = true;
	if (!unseen->rings.count)
		return;

	vec_for_each(ring, &unseen->rings) {
		uint64_t done_ns = counts_of_ring(counts, slot, ring->name)->last_done_ns;

		amend_ring(gpu, ring, elapsed_ns,
			   min_u64(sub_u64(counts->now_ns, done_ns), elapsed_ns), moment);
		running |= ring->total.running;
	}
	bridge(&unseen->device, running, work->busy_ns, elapsed_ns);
	work->busy_ns = unseen->device.ns;
	work->gained_ns = unseen->device.gained_ns;
	work->shader_gained_ns = min_u64(work->shader_gained_ns, work->gained_ns);
	work->active |= running;
}

static void add_to_engines(struct drmscope_record *record, uint64_t *engines_ns)
{
	const struct drmscope_value *value = drmscope_record_get(record, DRMSCOPE_ENGINES_NS);
	uint64_t busy_ns = 0;

	for (; value && value->metric == DRMSCOPE_ENGINES_NS; value = value->next)
		for (int engine = 0; engine < ENGINE_COUNT; engine++)
			if (value->label && streq(value->label, engine_name(engine)))
				engines_ns[engine] += value->u64;
	record_retract(record, DRMSCOPE_ENGINES_NS);
	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		busy_ns += engines_ns[engine];
		if (engines_ns[engine])
			record_member_u64(record, DRMSCOPE_ENGINES_NS, engine_name(engine), SOURCE,
					  engines_ns[engine]);
	}
	replace_u64(record, DRMSCOPE_BUSY_NS, busy_ns);
}

/* A ring's time is the sum of its tenants', so the unknown one gets what was added to it. */
static void amend_unknown(struct gpu *gpu, enum tenant_table table, const struct moment *moment)
{
	enum drmscope_scope scope =
		table == TABLE_PROCESSES ? DRMSCOPE_SCOPE_PROCESS : DRMSCOPE_SCOPE_CGROUP;
	uint64_t engines_ns[ENGINE_COUNT] = { 0 }, added_ns = 0, gained_ns = 0;
	struct drmscope_record *record;

	vec_for_each(ring, &gpu->unseen.rings) {
		engines_ns[ring->engine] += ring->total.added_ns;
		added_ns += ring->total.added_ns;
		if (ring->total.running || ring->total.just_ended)
			gained_ns = max_u64(gained_ns, ring->total.gained_ns);
	}
	if (!added_ns && !gpu->unseen.device.just_ended)
		return;
	record = record_find_child(gpu->record, scope, DRMSCOPE_KIND,
				   tenant_kind_name(TENANT_UNKNOWN));
	if (!record) {
		record = record_add_child(gpu->record, scope);
		tenants_identify_fixed(table, TENANT_UNKNOWN, record);
		record_u64(record, DRMSCOPE_JOBS, SCHEDULER, 0);
		record_u64(record, DRMSCOPE_ERRORS, SCHEDULER, 0);
	}
	add_to_engines(record, engines_ns);
	replace_percent(record, gained_ns, moment);
}

void unseen_amend_tenants(struct gpu *gpu, const struct moment *moment)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		amend_unknown(gpu, table, moment);
}

bool unseen_holds_ring(const struct unseen *unseen, const char *name)
{
	vec_for_each(ring, &unseen->rings)
		if (ring->left && !strncmp(ring->name, name, NAME_BYTES))
			return true;
	return false;
}
