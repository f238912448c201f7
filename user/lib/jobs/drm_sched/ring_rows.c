// SPDX-License-Identifier: MIT
/* The figures of a card and of its rings, from the counts. */
#include <errno.h>
#include <stdio.h>

#include "jobs/drm_sched/source.h"

const struct unavailable needs_new_pins = {
	DRMSCOPE_NO_SUCH_READING,
	"pins of release 0.1.0 do not give this without bpf(); `drmscope attach` upgrades them"
};

char *ring_name(char name[RING_NAME_BYTES], const struct counts *counts, size_t slot)
{
	const struct ring_counts *ring = &counts->rings[slot];
	unsigned int number = 1;

	for (size_t i = 0; (ring->flags & RING_SAME_NAMES) && i < slot; i++)
		number += counts->rings[i].device_slot == ring->device_slot &&
			  !strncmp(counts->rings[i].name, ring->name, NAME_BYTES);
	copy_text(name, NAME_BYTES, ring->name);
	if (number > 1)
		snprintf(name + strlen(name), RING_NAME_BYTES - NAME_BYTES, "#%u", number);
	return name;
}

uint32_t local_pid(const struct pid_view *view, const struct process_counts *process)
{
	if (pid_view_is_host(view))
		return process->pid;
	for (int i = 0; i < PID_NAMESPACES; i++)
		if (process->namespaces[i].inode == view->namespace_inode)
			return process->namespaces[i].pid;
	return 0;
}

static const struct executing_job *oldest_job(const struct counts *counts, size_t slot)
{
	for (size_t i = 0; counts->rings[slot].running && i < counts->executing_count; i++)
		if (counts->executing[i].ring_slot == slot)
			return &counts->executing[i];
	return NULL;
}

static void set_owner(const struct drm_sched *sched, const struct job_env *env,
		      struct ring_row *row)
{
	const struct ring_counts *ring = &sched->counts.rings[row->index];
	const struct executing_job *job = oldest_job(&sched->counts, row->index);
	uint64_t started_ns =
		job && (ring->flags & RING_PER_QUEUE) ? job->started_ns : ring->started_ns;
	struct process_counts owner;
	char name[COMM_BYTES];

	row->running_for_ns = started_ns ? sub_u64(sched->counts.now_ns, started_ns) : 0;
	if (!job ||
	    !counter_peek_process(sched->counter, job->tenant_slots[TABLE_PROCESSES], &owner))
		return;
	copy_text(name, sizeof(name), owner.name);
	row->owner_pid = local_pid(&env->view->pids, &owner);
	row->owner_name = owner.kind == TENANT_NAMED ?
				  arena_strdup(env->arena, name) :
				  tenant_kind_name(TABLE_PROCESSES, owner.kind);
}

static void set_times(struct ring_times *times, const __u32 *buckets, __u32 *previous,
		      uint64_t longest_ns)
{
	times->buckets = buckets;
	times->any = percentiles_since(buckets, previous, longest_ns, &times->interval);
}

/* Whether a job of @ring can seem to execute while another job has the engine. */
static bool counts_waits_as_busy(const struct counts *counts, const struct ring_counts *ring)
{
	if (!(ring->flags & RING_SHARES_ENGINE))
		return ring->flags & RING_PER_QUEUE;
	for (size_t slot = 0; slot < counts->ring_count; slot++) {
		const struct ring_counts *other = &counts->rings[slot];

		if (other != ring && other->name[0] && other->device_slot == ring->device_slot &&
		    (other->flags & RING_SHARES_ENGINE))
			return true;
	}
	return false;
}

static void fill_ring(struct drm_sched *sched, size_t slot, struct ring_row *row)
{
	const struct counts *counts = &sched->counts;
	const struct ring_counts *ring = &counts->rings[slot];
	struct seen_ring *seen = &sched->rings.items[slot];
	uint64_t running_ns = ring->started_ns ? sub_u64(counts->now_ns, ring->started_ns) : 0;

	ring_name(row->name, counts, slot);
	row->index = slot;
	row->engine = ring->engine % ENGINE_COUNT;
	row->accuracy = counts_waits_as_busy(counts, ring) ? ACCURACY_UPPER_BOUND : ACCURACY_EXACT;
	row->gained_ns = raise_u64(&seen->busy_ns, ring->busy_ns + running_ns);
	row->busy_ns = seen->busy_ns;
	row->jobs = ring->jobs;
	row->errors = ring->errors;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		row->causes[cause] = ring->causes[cause];
	row->queued = ring->queued;
	row->running = ring->running;
	row->job.sum_ns = ring->busy_ns;
	row->wait.sum_ns = ring->wait_ns;
	row->no_details = counts->sums_only ? &needs_new_pins : NULL;
	if (!counts->histograms)
		return;
	set_times(&row->job, counts->histograms[slot].job, seen->histograms.job,
		  ring->longest_job_ns);
	set_times(&row->wait, counts->histograms[slot].wait, seen->histograms.wait,
		  ring->longest_wait_ns);
}

static void fill_card(struct drm_sched *sched, int slot, struct card_usage *usage)
{
	const struct device_totals *device = &sched->counts.devices[slot];
	struct seen_device *seen = &sched->devices[slot];

	usage->gained_ns = raise_u64(&seen->busy_ns, device->busy_ns);
	usage->shaders.gained_ns = raise_u64(&seen->shader_busy_ns, device->shader_busy_ns);
	usage->busy_ns = seen->busy_ns;
	usage->active = device->running || device_changes(device) != seen->changes;
	seen->changes = device_changes(device);
	usage->jobs = device->jobs;
	usage->errors = device->errors;
	usage->queued = device->queued;
	usage->running = device->running;
	usage->lost_events = device->lost_events;
}

int add_ring_rows(struct drm_sched *sched, struct job_card *card)
{
	const struct counts *counts = &sched->counts;
	struct drm_sched_card *state = card->state;
	struct card_usage *usage = &card->usage;
	struct ring_row **tail = &usage->rings;

	if (state->slot < 0)
		return 0;
	if (!vec_extend(&sched->rings, counts->ring_count))
		return -ENOMEM;
	fill_card(sched, state->slot, usage);
	for (size_t slot = 0; slot < counts->ring_count; slot++) {
		struct ring_row *row;

		if (!counts->rings[slot].name[0] || counts->rings[slot].device_slot != state->slot)
			continue;
		row = *tail = arena_alloc(card->source->env->arena, sizeof(*row));
		if (!row)
			return -ENOMEM;
		tail = &row->next;
		fill_ring(sched, slot, row);
		set_owner(sched, card->source->env, row);
		usage->shaders.copied |= row->gained_ns && row->engine == ENGINE_COPY;
		if (row->accuracy != ACCURACY_EXACT)
			state->inexact_engines |= 1U << row->engine;
		if (counts->rings[slot].flags & RING_PER_QUEUE)
			usage->accuracy = ACCURACY_UPPER_BOUND;
	}
	return 0;
}
