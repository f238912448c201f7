// SPDX-License-Identifier: (MIT OR GPL-2.0)
/*
 * The programs. They are made of these parts:
 *
 *	drm_sched*.bpf.h	the front end, which reads the DRM scheduler's events
 *	kfd.bpf.h		the front end for ROCm's queues
 *	i915.bpf.h, xe.bpf.h	the front ends for Intel's counters of run time
 *	core.bpf.h		the accounting, which knows no driver; start with timelines.bpf.h
 *	run_times.bpf.h		the same for counters of run time
 *	iter.bpf.h		what the iterators print, with summary.bpf.h and totals.h
 *
 * The loader chooses the typed or the untyped programs, and the tracepoints' old or new names.
 */
#include "drm_sched.bpf.h"
#include "i915.bpf.h"
#include "kfd.bpf.h"
#include "summary.bpf.h"
#include "totals.h"
#include "xe.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* From Linux 6.12 the verifier takes the arguments of a module's tracepoint to be possibly NULL. */

SEC("?tp_btf")
int BPF_PROG(drmscope_queue, struct drm_sched_job *job)
{
	struct drm_sched_fence *s_fence = job ? job->s_fence : NULL;

	if (s_fence)
		on_queue((struct fence_ref){ s_fence, .typed = true });
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_run, struct drm_sched_job *job)
{
	struct drm_sched_fence *s_fence = job ? job->s_fence : NULL;

	if (s_fence)
		on_run((struct fence_ref){ s_fence, .typed = true });
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_done, struct drm_sched_fence *s_fence)
{
	if (s_fence)
		on_done((struct fence_ref){ s_fence, .typed = true });
	return 0;
}

/*
 * The scheduler has no tracepoint for a job that dies in the queue, but queues this work for each.
 * A work function is called only through its pointer, so the compiler cannot have inlined a call.
 */
SEC("?fentry/drm_sched_entity_kill_jobs_work")
int BPF_PROG(drmscope_kill, struct work_struct *work)
{
	const struct drm_sched_job *job =
		(const void *)(as_number((__u64)work) -
			       bpf_core_field_offset(struct drm_sched_job, work));

	job_killed(key_of_fence((__u64)finished_at((__u64)BPF_CORE_READ(job, s_fence))));
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_uqueue, __u64 job)
{
	struct drm_sched_fence *s_fence = (void *)untyped_fence_of(job);

	if (s_fence)
		on_queue((struct fence_ref){ s_fence, .typed = false });
	else
		count_loss(NO_SLOT);
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_urun, __u64 job)
{
	struct drm_sched_fence *s_fence = (void *)untyped_fence_of(job);

	if (s_fence)
		on_run((struct fence_ref){ s_fence, .typed = false });
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_udone, struct drm_sched_fence *s_fence)
{
	if (knows_fence((__u64)s_fence))
		on_done((struct fence_ref){ s_fence, .typed = false });
	return 0;
}

/*
 * These are kprobes, which unlike fentry need no BTF, as AMD's own driver often lacks, and do not
 * keep the driver from being unloaded. kfd_probes.c names their functions.
 */

SEC("?kprobe")
int drmscope_kfd_new(const __u64 *registers)
{
	kfd_queue_requested(ARGUMENT(registers, 1), kfd_requested_gpu_id(ARGUMENT(registers, 2)));
	return 0;
}

SEC("?kprobe")
int drmscope_kfd_pqm(const __u64 *registers)
{
	kfd_queue_requested(kfd_process_of(ARGUMENT(registers, 0)),
			    kfd_gpu_id(ARGUMENT(registers, 1)));
	return 0;
}

SEC("?kprobe")
int drmscope_kfd_del(const __u64 *registers)
{
	kfd_apply(kfd_process_of(ARGUMENT(registers, 0)), KFD_DESTROY, 0);
	return 0;
}

SEC("?kprobe")
int drmscope_kfd_end(const __u64 *registers)
{
	kfd_apply(ARGUMENT(registers, 0), KFD_END, 0);
	return 0;
}

SEC("?kprobe")
int drmscope_kfd_off(const __u64 *registers)
{
	kfd_apply(ARGUMENT(registers, 0), KFD_EVICT, ARGUMENT(registers, 1));
	return 0;
}

SEC("?kprobe")
int drmscope_kfd_on(const __u64 *registers)
{
	kfd_apply(ARGUMENT(registers, 0), KFD_RESTORE, 0);
	return 0;
}

/* intel_hooks.c names the functions and tracepoints of these. */

#define UNTYPED(pointer) ((const void *)as_number(pointer))

SEC("?tp_btf")
int BPF_PROG(drmscope_i915_add, __u64 request)
{
	i915_submitted(BPF_CORE_READ((const struct i915_request *)UNTYPED(request), context));
	return 0;
}

SEC("?fexit")
int BPF_PROG(drmscope_i915_run, __u64 ce)
{
	i915_count(UNTYPED(ce), i915_total_ns(UNTYPED(ce)));
	return 0;
}

SEC("?fexit")
int BPF_PROG(drmscope_i915_get, __u64 ce, __u64 total_ns)
{
	i915_total_read(UNTYPED(ce), total_ns);
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_i915_end, __u64 context)
{
	queue_ended(as_number(context));
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_xe_new, __u64 q)
{
	xe_queue_created(UNTYPED(q));
	return 0;
}

SEC("?fentry")
int BPF_PROG(drmscope_xe_get, __u64 q)
{
	xe_before_update(UNTYPED(q));
	return 0;
}

SEC("?fexit")
int BPF_PROG(drmscope_xe_run, __u64 q)
{
	xe_after_update(UNTYPED(q));
	return 0;
}

SEC("?fexit")
int BPF_PROG(drmscope_xe_end, __u64 q)
{
	queue_ended(as_number(q));
	return 0;
}

static __noinline void write_poll_header(struct seq_file *seq)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	struct poll_header header = { .reader_pid = bpf_get_current_pid_tgid() >> 32 };
	__u64 root_set = (__u64)BPF_CORE_READ(task, nsproxy, cgroup_ns, root_cset);

	format_cgroup_path(&header.namespace_root, billed_cgroup(root_set));
	bpf_seq_write(seq, &header, sizeof(header));
}

#define TIMELINES_PER_KEY (TIMELINE_SLOTS / MAX_DEVICES)

struct listing {
	struct seq_file *seq;
	__u32 first;
};

static long list_executing_step(__u32 index, const struct listing *listing)
{
	struct executing_job executing = {};
	__u32 slot = listing->first + index;

	if (timeline_has_jobs(slot) && describe_executing(&executing, slot) != NO_SLOT)
		bpf_seq_write(listing->seq, &executing, sizeof(executing));
	return LOOP_ON;
}

/*
 * Lets a reader that cannot write recover missed events, and lists the executing jobs. It walks
 * `devices` only for its keys, and takes some of the timelines for each.
 */
SEC("iter/bpf_map_elem")
int drmscope_poll(struct bpf_iter__bpf_map_elem *ctx)
{
	struct listing listing = { .seq = ctx->meta->seq };
	const __u32 *key = ctx->key;

	if (!key)
		return 0;
	if (!*key) {
		sweep_all();
		write_poll_header(listing.seq);
	}
	listing.first = *key * TIMELINES_PER_KEY;
	if (listing.first < MAX_RINGS)
		bpf_loop(min(elapsed(listing.first, rings_in_use()), TIMELINES_PER_KEY),
			 list_executing_step, &listing, 0);
	else if (has_per_queue_ring)
		bpf_loop(TIMELINES_PER_KEY, list_executing_step, &listing, 0);
	return 0;
}

#define OUTSTANDING_PER_KEY ((JOB_SLOTS + MAX_RINGS - 1) / MAX_RINGS)

static long list_outstanding_step(__u32 index, const struct listing *listing)
{
	struct job_event event = {};

	if (describe_outstanding(&event, listing->first + index))
		bpf_seq_write(listing->seq, &event, sizeof(event));
	return LOOP_ON;
}

/* Lists the jobs that have not ended. It walks `rings` only for its keys. */
SEC("iter/bpf_map_elem")
int drmscope_pending(struct bpf_iter__bpf_map_elem *ctx)
{
	struct listing listing = { .seq = ctx->meta->seq };
	const __u32 *key = ctx->key;

	if (!key)
		return 0;
	listing.first = *key * OUTSTANDING_PER_KEY;
	bpf_loop(OUTSTANDING_PER_KEY, list_outstanding_step, &listing, 0);
	return 0;
}

static long index_migrated_step(__u32 slot, void *unused)
{
	device_index_migrated(slot);
	ring_index_migrated(slot);
	tenant_index_migrated(TABLE_PROCESSES, FIXED_SLOTS + slot);
	tenant_index_migrated(TABLE_CGROUPS, FIXED_SLOTS + slot);
	return LOOP_ON;
}

/* The loader runs this once, after it has filled the maps from older pins. It is never attached. */
SEC("?raw_tp")
int drmscope_index(void *ctx)
{
	bpf_loop(MAX_PROCESSES, index_migrated_step, NULL, 0);
	return 0;
}

/* Recovers missed events before the first row, and gives the key; NULL after the last. */
static __always_inline const __u32 *begin_rows(const struct bpf_iter__bpf_map_elem *ctx)
{
	const __u32 *key = ctx->key;

	if (key && !*key)
		sweep_all();
	return key;
}

SEC("?iter/bpf_map_elem")
int drmscope_sum(struct bpf_iter__bpf_map_elem *ctx)
{
	const __u32 *key = begin_rows(ctx);

	for (__u32 i = 0; key && i < ROWS_PER_KEY; i++)
		summary_row(ctx->meta->seq, *key * ROWS_PER_KEY + i);
	return 0;
}

SEC("?iter/bpf_map_elem")
int drmscope_totals(struct bpf_iter__bpf_map_elem *ctx)
{
	const __u32 *key = begin_rows(ctx);

	for (__u32 i = 0; key && i < ROWS_PER_KEY; i++)
		totals_row(ctx->meta->seq, *key * ROWS_PER_KEY + i);
	return 0;
}

SEC("?iter/bpf_map_elem")
int drmscope_jobs(struct bpf_iter__bpf_map_elem *ctx)
{
	const __u32 *key = begin_rows(ctx);

	for (__u32 i = 0; key && i < JOBS_PER_KEY; i++)
		job_row(ctx->meta->seq, *key * JOBS_PER_KEY + i);
	return 0;
}
