/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What the iterators print. One call may print at most 32 KB, so each iterator walks an array only
 * for its keys, and prints a row or a few for each.
 */
#ifndef BPF_ITER_H
#define BPF_ITER_H

#include "cgroup_path.bpf.h"
#include "core.bpf.h"

#include <bpf/bpf_tracing.h>

static const char engine_names[ENGINE_COUNT][12] = ENGINE_NAMES;
static const char kind_names[TENANT_NAMED + 1][8] = { "kernel", "other", "unknown" };

/* The oldest job of a timeline. Returns its slot, or NO_SLOT if there is none or it just ended. */
__noinline int describe_executing(struct executing_job *executing, __u32 timeline_slot)
{
	const struct timeline *timeline = timeline_at(timeline_slot);
	__u64 head = READ_ONCE(timeline->head);
	__u32 slot = oldest_job(timeline_slot, head);
	const struct job *job = job_at(slot);
	const struct ring_counts *ring;

	if (!executing || !job)
		return NO_SLOT;
	executing->ring_slot = job->owner.ring_slot;
	executing->started_ns = max(job->run_ns, stamp_past_ns(head));
	executing->has_run_times = has_run_times(job);
	ring = table_at(rings, executing->ring_slot);
	for (int table = 0; table < TABLE_COUNT; table++) {
		const struct tenant_counts *tenant =
			tenant_at(table, job->owner.tenant_slots[table]);

		executing->tenant_slots[table] = job->owner.tenant_slots[table];
		executing->earlier_ns[table] =
			tenant && ring ? READ_ONCE(tenant->engines_ns[engine_of(ring)]) : 0;
	}
	order_memory();
	return READ_ONCE(timeline->head) == head ? slot : NO_SLOT;
}

static __always_inline __u32 rings_in_use(void)
{
	const struct state *shared = table_at(state, 0);

	return shared ? min(shared->rings_used, MAX_RINGS) : 0;
}

/* How many timelines may have jobs. timeline_by_index() gives their slots. */
static __always_inline __u32 timelines_in_use(void)
{
	return rings_in_use() + (has_per_queue_ring ? QUEUE_SLOTS : 0);
}

static __always_inline __u32 timeline_by_index(__u32 index)
{
	if (!has_per_queue_ring)
		return index;
	return index < QUEUE_SLOTS ? MAX_RINGS + index : index - QUEUE_SLOTS;
}

/* Describes the job in @slot, if there is one and it has not ended. */
__noinline int describe_outstanding(struct job_event *event, __u32 slot)
{
	const struct job *entry = job_at(slot);
	const struct timeline *timeline;
	const struct ring_counts *ring;
	struct job job;
	__u64 head;

	if (!event || !entry || READ_ONCE(entry->key) <= KEY_FILLING || !job_copy(&job, entry))
		return false;
	ring = table_at(rings, job.owner.ring_slot);
	if (!ring || job.run_ns == RUN_ENDED || job.owner.skipped || !describe_job(event, &job))
		return false;
	event->started_ns = 0;
	if (job.run_ns == RUN_NOT_SEEN)
		return true;
	timeline = timeline_at(timeline_of(&job, ring));
	head = READ_ONCE(timeline->head);
	if (stamp_number(head) == job.ticket)
		event->started_ns = max(job.run_ns, stamp_past_ns(head));
	return ticket_is_open(timeline, head, job.ticket);
}

struct oldest_search {
	struct executing_job *oldest;
	__u32 ring_slot;
	__u32 found;
};

static long oldest_step(__u32 index, struct oldest_search *search)
{
	struct executing_job job = {};

	if (timeline_has_jobs(MAX_RINGS + index) &&
	    describe_executing(&job, MAX_RINGS + index) != NO_SLOT &&
	    job.ring_slot == search->ring_slot &&
	    (!search->found || job.started_ns < search->oldest->started_ns)) {
		*search->oldest = job;
		search->found = true;
	}
	return LOOP_ON;
}

/* The job that has been executing on a ring for longest. Returns whether there is one. */
__noinline int describe_oldest(struct executing_job *oldest, __u32 ring_slot)
{
	struct oldest_search search = { .oldest = oldest, .ring_slot = ring_slot };
	const struct ring_counts *ring = table_at(rings, ring_slot);

	if (!oldest || !ring)
		return false;
	if (!(ring->flags & RING_PER_QUEUE))
		return describe_executing(oldest, ring_slot) != NO_SLOT;
	bpf_loop(QUEUE_SLOTS, oldest_step, &search, 0);
	return search.found;
}

/* The caller names the tenant by the first two members. */
struct tenant_time {
	__u32 table;
	__u32 slot;
	__u64 now_ns;
	__u64 engines_ns[ENGINE_COUNT];
};

__noinline int add_executing(struct tenant_time *time, __u32 timeline_slot)
{
	struct executing_job job = {};
	const struct ring_counts *ring;

	if (!time || describe_executing(&job, timeline_slot) == NO_SLOT || job.has_run_times ||
	    (time->table == TABLE_PROCESSES ? job.tenant_slots[TABLE_PROCESSES] :
					      job.tenant_slots[TABLE_CGROUPS]) != time->slot)
		return 0;
	ring = table_at(rings, job.ring_slot);
	if (ring)
		time->engines_ns[engine_of(ring)] += elapsed(job.started_ns, time->now_ns);
	return 0;
}

static long add_executing_step(__u32 index, struct tenant_time *const *time)
{
	__u32 slot = timeline_by_index(index);

	if (timeline_has_jobs(slot))
		add_executing(*time, slot);
	return LOOP_ON;
}

/* The next four include the jobs that are executing. Each reads a total before the start times. */

/* Fills in the tenant's time on each engine, and returns their sum. */
__noinline __u64 tenant_busy_ns(struct tenant_time *time)
{
	const struct tenant_counts *tenant = time ? tenant_at(time->table, time->slot) : NULL;
	__u64 busy_ns = 0;

	if (!time || !tenant)
		return 0;
	time->now_ns = bpf_ktime_get_ns();
	order_memory();
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		time->engines_ns[engine] = READ_ONCE(tenant->engines_ns[engine]);
	order_memory();
	if (tenant->outstanding)
		bpf_loop(timelines_in_use(), add_executing_step, &time, 0);
	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		busy_ns += time->engines_ns[engine];
	return busy_ns;
}

static __always_inline __u64 ring_busy_ns(const struct ring_counts *ring, __u64 now_ns)
{
	__u64 busy_ns = READ_ONCE(ring->busy_ns), started_ns;

	order_memory();
	started_ns = READ_ONCE(ring->started_ns);
	return busy_ns + (started_ns ? elapsed(started_ns, now_ns) : 0);
}

static __always_inline __u64 device_busy_ns(const struct device_counts *device, __u64 now_ns)
{
	__u64 busy_ns = READ_ONCE(device->busy_ns), stamp;

	order_memory();
	stamp = READ_ONCE(device->busy_rings);
	return busy_ns + (any_ring_is_busy(stamp) ? elapsed(stamp_past_ns(stamp), now_ns) : 0);
}

static __always_inline __u64 device_shader_busy_ns(const struct device_counts *device, __u64 now_ns)
{
	__u64 busy_ns = READ_ONCE(device->shader_busy_ns), stamp;

	order_memory();
	stamp = READ_ONCE(device->busy_rings);
	return busy_ns + (shaders_are_busy(stamp) ? elapsed(stamp_past_ns(stamp), now_ns) : 0);
}

/* On such a card the figures of jobs, or of time, are unknown and not 0. */
static __always_inline bool lacks_jobs(const struct device_counts *device)
{
	return device->flags & DEVICE_NO_JOBS;
}

static __always_inline bool lacks_time(const struct device_counts *device)
{
	return device->flags == DEVICE_NO_JOBS;
}

struct device_jobs {
	__u32 device_slot;
	__u32 queued;
	__u32 running;
};

static long device_jobs_step(__u32 slot, struct device_jobs *sum)
{
	const struct ring_counts *ring = table_at(rings, slot);

	if (ring && ring->device_slot == sum->device_slot) {
		sum->queued += ring->queued;
		sum->running += ring->running;
	}
	return LOOP_ON;
}

/* The sums over a device's rings. */
static __always_inline struct device_jobs device_jobs(__u32 device_slot)
{
	struct device_jobs sum = { .device_slot = device_slot };

	bpf_loop(rings_in_use(), device_jobs_step, &sum, 0);
	return sum;
}

static __always_inline const char *engine_name(const struct ring_counts *ring)
{
	return engine_names[engine_of(ring)];
}

static __always_inline const char *kind_name(const struct tenant_counts *tenant, const char *named)
{
	return tenant->kind < TENANT_NAMED ? kind_names[tenant->kind & TENANT_NAMED] : named;
}

struct escaped {
	char text[8];
};

static __always_inline char hex_digit(__u32 digit)
{
	return digit + (digit < 10 ? '0' : 'a' - 10);
}

/* Returns the length. Each byte beyond printable ASCII is written as JSON's \u00NN. */
__noinline int escape_byte(struct escaped *out, __u32 byte)
{
	if (!out)
		return 0;
	if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
		out->text[0] = byte;
		return 1;
	}
	*out = (struct escaped){ { '\\', 'u', '0', '0', hex_digit(byte >> 4 & 15),
				   hex_digit(byte & 15) } };
	return 6;
}

struct printing {
	struct seq_file *seq;
	const char *name;
};

static long print_name_step(__u64 index, const struct printing *printing)
{
	struct escaped escaped = {};
	__u64 length;
	__u8 byte;

	bpf_probe_read_kernel(&byte, 1, printing->name + (index & 0xff));
	if (!byte)
		return LOOP_STOP;
	length = escape_byte(&escaped, byte);
	barrier_var(length);
	bpf_seq_write(printing->seq, escaped.text, length & 7);
	return LOOP_ON;
}

/* Prints an untrusted name so that it is harmless on a terminal and within a JSON string. */
static __always_inline void print_name(struct seq_file *seq, const char *name, int size)
{
	struct printing printing = { .seq = seq, .name = name };

	bpf_loop(size, print_name_step, &printing, 0);
}

static __always_inline void print_owner(struct seq_file *seq, const struct process_counts *process)
{
	if (process->kind == TENANT_NAMED)
		print_name(seq, process->name, COMM_BYTES);
	else
		BPF_SEQ_PRINTF(seq, "[%s]", kind_names[process->kind & TENANT_NAMED]);
	BPF_SEQ_PRINTF(seq, "\n");
}

/* The rows of `summary` and `totals`: a header, and then each table's slots in turn. */
#define FIRST_DEVICE_ROW  1
#define FIRST_RING_ROW	  (FIRST_DEVICE_ROW + MAX_DEVICES)
#define FIRST_PROCESS_ROW (FIRST_RING_ROW + MAX_RINGS)
#define FIRST_CGROUP_ROW  (FIRST_PROCESS_ROW + PROCESS_SLOTS)

/* The text iterators walk `processes`, which has fewer keys than there are rows or jobs. */
#define ROWS_PER_KEY 2
#define JOBS_PER_KEY 5

_Static_assert(FIRST_CGROUP_ROW + CGROUP_SLOTS <= ROWS_PER_KEY * PROCESS_SLOTS, "too few keys");
_Static_assert(TIMELINE_SLOTS + JOB_SLOTS <= JOBS_PER_KEY * PROCESS_SLOTS, "too few keys");

/* A tenant's device, or NULL if the tenant has nothing to show. */
static __always_inline const struct device_counts *shown_device(const struct tenant_counts *tenant)
{
	const struct device_counts *device = tenant ? table_at(devices, tenant->device_slot) : NULL;

	if (!tenant || !tenant->key || !device)
		return NULL;
	return tenant->jobs || tenant->outstanding || tenant->busy_ns ||
			       (device->flags && tenant->kind == TENANT_NAMED) ?
		       device :
		       NULL;
}

#endif
