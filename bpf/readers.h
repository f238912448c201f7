/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/*
 * What the iterators print. One call may print at most 32 KB, so each iterator walks an array only
 * for its keys, and prints a row or a few for each.
 */
#ifndef BPF_READERS_H
#define BPF_READERS_H

#include "cgroup_path.h"
#include "sweep.h"

#include <bpf/bpf_tracing.h>

/* As many as one call of an iterator can write. Any more are counted when they end. */
#define MAX_EXECUTING	 1000
#define MAX_CURSOR_STEPS (MAX_RINGS + JOB_SLOTS)

static const char engine_names[ENGINE_COUNT][12] = ENGINE_NAMES;
static const char kind_names[TENANT_NAMED + 1][8] = { "kernel", "other", "unknown" };

/* A walk over the executing jobs of one device: each ring's oldest, or each queue's on a per-queue
 * ring. */
struct cursor {
	__u32 device_slot;
	__u32 next_ring;
	__u32 job_slot;
	__u32 found;
};

enum {
	CURSOR_END,
	CURSOR_NOTHING,
	CURSOR_JOB
};

static __always_inline int cursor_found(struct cursor *cursor, bool executing)
{
	cursor->found += executing;
	return executing ? CURSOR_JOB : CURSOR_NOTHING;
}

/* Moves on by one ring or one job. The lists may change meanwhile, and then lead anywhere. */
GLOBAL int cursor_step(struct cursor *cursor)
{
	const struct state *shared = table_at(state, 0);
	const struct ring_counts *ring;
	struct subject s;

	if (!cursor || !shared || cursor->found >= MAX_EXECUTING)
		return CURSOR_END;
	if (subject_of(&s, cursor->job_slot) && (s.ring->flags & RING_PER_QUEUE) &&
	    s.job->state == JOB_RUNNING && s.job->ring_slot + 1U == cursor->next_ring) {
		cursor->job_slot = READ_ONCE(s.job->newer);
		return cursor_found(cursor,
				    cursor->job_slot && !walk_queue(cursor->job_slot, TO_OLDER));
	}
	ring = table_at(rings, cursor->next_ring);
	if (!ring || cursor->next_ring++ >= shared->rings_used)
		return CURSOR_END;
	cursor->job_slot =
		ring->device_slot == cursor->device_slot ? READ_ONCE(ring->oldest) : NO_JOB;
	return cursor_found(cursor, cursor->job_slot);
}

/* False if the job has ended meanwhile. */
GLOBAL int describe_executing(struct executing_job *executing, __u32 job_slot)
{
	struct subject s;
	__u64 key, engine;

	if (!executing || !subject_of(&s, job_slot))
		return false;
	key = READ_ONCE(s.job->key);
	engine = engine_of(s.ring);
	executing->ring_slot = s.job->ring_slot;
	executing->started_ns = s.job->started_ns;
	for (int table = 0; table < TABLE_COUNT; table++) {
		const struct tenant_counts *tenant = tenant_at(table, s.job->tenant_slots[table]);

		executing->tenant_slots[table] = s.job->tenant_slots[table];
		executing->earlier_ns[table] = tenant ? READ_ONCE(tenant->engines_ns[engine]) : 0;
	}
	return READ_ONCE(s.job->state) == JOB_RUNNING && READ_ONCE(s.job->key) == key;
}

struct tenant_sum {
	struct cursor cursor;
	__u32 table;
	__u32 slot;
	__u64 now_ns;
	__u64 busy_ns;
};

static long tenant_sum_step(__u32 index, struct tenant_sum *sum)
{
	int step = cursor_step(&sum->cursor);
	const struct job *job = job_at(sum->cursor.job_slot);

	if (step == CURSOR_JOB && job && job->tenant_slots[sum->table & 1] == sum->slot)
		sum->busy_ns += elapsed(job->started_ns, sum->now_ns);
	return loop_while(step != CURSOR_END);
}

/* With the jobs that are executing. */
GLOBAL __u64 tenant_busy_ns(__u32 table, __u32 slot, __u64 now_ns)
{
	struct tenant_sum sum = { .table = table, .slot = slot, .now_ns = now_ns };
	const struct tenant_counts *tenant = tenant_at(table, slot);

	if (!tenant)
		return 0;
	sum.cursor.device_slot = tenant->device_slot;
	sum.busy_ns = READ_ONCE(tenant->busy_ns);
	if (tenant->outstanding)
		bpf_loop(MAX_CURSOR_STEPS, tenant_sum_step, &sum, 0);
	return sum.busy_ns;
}

static __always_inline __u64 ring_busy_ns(const struct ring_counts *ring, __u64 now_ns)
{
	__u64 busy_ns = READ_ONCE(ring->busy_ns), started_ns = READ_ONCE(ring->started_ns);

	return busy_ns + (started_ns ? elapsed(started_ns, now_ns) : 0);
}

static __always_inline __u64 device_busy_ns(const struct device_counts *device, __u64 now_ns)
{
	__u64 busy_ns = READ_ONCE(device->busy_ns);

	return busy_ns +
	       (READ_ONCE(device->busy.active) ? elapsed(device->busy.started_ns, now_ns) : 0);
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

/* Returns the length. Each byte beyond printable ASCII is spelled as JSON's \u00NN. */
GLOBAL int escape_byte(struct escaped *out, __u32 byte)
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
	opaque(length);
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
_Static_assert(JOB_SLOTS <= JOBS_PER_KEY * PROCESS_SLOTS, "too few keys");

/* The name of a tenant's device, or NULL if the tenant has nothing to show. */
static __always_inline const char *shown_device(const struct tenant_counts *tenant)
{
	const struct device_counts *device;

	if (!tenant || !tenant->key || !(tenant->jobs || tenant->outstanding))
		return NULL;
	device = table_at(devices, tenant->device_slot);
	return device ? device->name : NULL;
}

#endif
