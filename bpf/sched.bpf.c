// SPDX-License-Identifier: (MIT OR GPL-2.0)
/*
 * The programs. A job's way through them:
 *
 *	arguments.h		reads a tracepoint's argument, with BTF or without (untyped.h)
 *	hooks.h			finds its ring (rings.h), entry (jobs.h) and owners (tenants.h)
 *	serial.h		lets one event of a device through at a time
 *	events.h		copes with events that are missing or out of order
 *	account.h		does the arithmetic
 *
 * The loader chooses the typed or the untyped programs, and the tracepoints' old or new names.
 */
#include "hooks.h"
#include "summary.h"
#include "totals.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* From Linux 6.12 the verifier takes the arguments of a module's tracepoint to be possibly NULL. */

SEC("?tp_btf")
int BPF_PROG(drmscope_queue, struct drm_sched_job *job)
{
	struct drm_sched_fence *s_fence = job ? job->s_fence : NULL;

	if (s_fence)
		on_queue((struct argument){ s_fence, .typed = true });
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_run, struct drm_sched_job *job)
{
	struct drm_sched_fence *s_fence = job ? job->s_fence : NULL;

	if (s_fence)
		on_run((struct argument){ s_fence, .typed = true });
	return 0;
}

SEC("?tp_btf")
int BPF_PROG(drmscope_done, struct drm_sched_fence *s_fence)
{
	if (s_fence)
		on_done((struct argument){ s_fence, .typed = true });
	return 0;
}

/* The scheduler has no tracepoint for a job that dies in the queue, but calls this for each. */
SEC("?fentry/drm_sched_entity_kill_jobs_cb")
int BPF_PROG(drmscope_kill, struct dma_fence *fence, struct dma_fence_cb *callback)
{
	const struct drm_sched_job *job =
		(const void *)((const char *)callback -
			       bpf_core_field_offset(struct drm_sched_job, finish_cb));
	const struct drm_sched_fence *s_fence = BPF_CORE_READ(job, s_fence);

	on_kill(job_key(BPF_CORE_READ(s_fence, finished.context),
			BPF_CORE_READ(s_fence, finished.seqno)));
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_uqueue, __u64 job)
{
	struct drm_sched_fence *s_fence = (void *)untyped_fence_of(job);

	if (s_fence)
		on_queue((struct argument){ s_fence, .typed = false });
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_urun, __u64 job)
{
	struct drm_sched_fence *s_fence = (void *)untyped_fence_of(job);

	if (s_fence)
		on_run((struct argument){ s_fence, .typed = false });
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(drmscope_udone, struct drm_sched_fence *s_fence)
{
	if (knows_fence((__u64)s_fence))
		on_done((struct argument){ s_fence, .typed = false });
	return 0;
}

static __noinline void write_poll_header(struct seq_file *seq)
{
	const struct task_struct *task = (const struct task_struct *)bpf_get_current_task();
	struct poll_header header = { .reader_pid = bpf_get_current_pid_tgid() >> 32 };

	spell_cgroup_path(&header.namespace_root,
			  (__u64)BPF_CORE_READ(task, nsproxy, cgroup_ns, root_cset, dfl_cgrp));
	bpf_seq_write(seq, &header, sizeof(header));
}

struct listing {
	struct seq_file *seq;
	struct cursor cursor;
};

static long list_executing_step(__u32 index, struct listing *listing)
{
	struct executing_job executing = {};
	int step = cursor_step(&listing->cursor);

	if (step == CURSOR_JOB && describe_executing(&executing, listing->cursor.job_slot))
		bpf_seq_write(listing->seq, &executing, sizeof(executing));
	return loop_while(step != CURSOR_END);
}

/* Walks `devices`. It lets a reader that cannot write heal the counts, and lists executing jobs. */
SEC("iter/bpf_map_elem")
int drmscope_poll(struct bpf_iter__bpf_map_elem *ctx)
{
	struct listing listing = { .seq = ctx->meta->seq };
	const struct state *shared = table_at(state, 0);
	const __u32 *key = ctx->key;

	if (!key || !shared)
		return 0;
	if (!*key) {
		sweep_all();
		write_poll_header(listing.seq);
	}
	listing.cursor.device_slot = *key;
	if (*key < shared->devices_used)
		bpf_loop(MAX_CURSOR_STEPS, list_executing_step, &listing, 0);
	return 0;
}

/* Heals the counts before the first row, and gives the key; NULL after the last. */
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
