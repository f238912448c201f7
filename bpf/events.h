/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* What each event means for its job, when events may be missing or out of order. */
#ifndef BPF_EVENTS_H
#define BPF_EVENTS_H

#include "account.h"

/* A job that has held its ring this long may be one whose done was missed, and is asked. */
#define SUSPECT_AFTER_NS (10 * NS_PER_MS)
/* No driver takes this long to skip a job. */
#define HUNG_AFTER_NS (100 * NS_PER_MS)
/* The most older jobs that one done retires; the next event or a sweep takes the rest. */
#define MAX_OVERTAKEN 32

enum event_kind {
	EVENT_QUEUE,
	EVENT_RUN,
	EVENT_LATE_RUN,	     /* made up at done, for a job whose run was not seen */
	EVENT_DONE,	     /* the hardware's fence was signalled */
	EVENT_DONE_UNFENCED, /* the driver skipped the job, or dropped it in a reset */
	EVENT_KILL,	     /* its entity died while it was queued */
	EVENT_REAP,	     /* its fence says that it is over, though no event did */
};

struct event {
	__u64 key;
	__u64 time_ns;
	__u16 job_slot;
	__u8 kind;
	__u8 cause;
	__u32 ticket; /* see serial.h */
};

/* The steps of account.h out of line, for the events that need not be quick. */

GLOBAL int queue_job(__u32 slot)
{
	struct subject s;

	if (subject_of(&s, slot) && s.job->state == JOB_NEW)
		account_queue(&s);
	return 0;
}

GLOBAL int run_job(__u32 slot, __u64 run_ns, bool late)
{
	struct subject s;

	if (!subject_of(&s, slot) || s.job->state != JOB_QUEUED)
		return 0;
	if (late)
		account_late_run(&s, run_ns);
	else
		account_run(&s, run_ns);
	return 0;
}

GLOBAL int end_job(__u32 slot, __u64 done_ns, __u32 cause, bool held_ring)
{
	struct subject s;

	if (subject_of(&s, slot))
		account_end(&s, done_ns, cause,
			    !held_ring	 ? WAS_SKIPPED :
			    s.job->older ? WAS_ABREAST :
					   WAS_OLDEST);
	return 0;
}

/* Frees the entry of a job that is over and not running, for the reason @kind. */
GLOBAL int drop_job(__u32 slot, __u32 kind)
{
	const struct state *shared = table_at(state, 0);
	struct subject s;

	if (!shared || !subject_of(&s, slot))
		return 0;
	if (s.job->state == JOB_QUEUED) {
		account_drop(&s);
		/* Without the hook, a job that has left the queue is taken to have been killed. */
		if (kind != EVENT_KILL && (kind != EVENT_REAP || (shared->flags & STATE_KILL_HOOK)))
			count_loss(s.ring->device_slot);
	}
	job_free(s.job);
	return 0;
}

/*
 * Ends a job whose done has not been seen, and before which none is running. @latest_ns is when a
 * younger job ended, or 0 if only the job's fence can tell that it is over. Returns whether it
 * ended.
 */
GLOBAL int end_unseen(__u32 slot, __u64 latest_ns)
{
	const struct job *next;
	struct subject s;
	__u64 fate, done_ns;

	if (!subject_of(&s, slot) || s.job->state != JOB_RUNNING)
		return false;
	fate = job_fence_fate(s.job, bpf_ktime_get_ns());
	if (fate == FENCE_PENDING && !latest_ns)
		return false;

	if (fate == FENCE_PENDING) {
		done_ns = latest_ns; /* its done is on its way, on another CPU */
	} else if (fate == FENCE_GONE) {
		/* It was still running when the next job was handed over, or shortly before. */
		next = job_at(job_after(&s));
		done_ns = next ? next->started_ns : s.job->started_ns;
	} else {
		done_ns = latest_ns ? earlier(fate, latest_ns) : fate;
	}
	end_job(slot, done_ns, CAUSE_NONE, true);
	if (fate != FENCE_PENDING) {
		count_loss(s.ring->device_slot);
		job_free(s.job);
	}
	return true;
}

/* The oldest running job that must end before this one, or NO_JOB. */
GLOBAL int first_in_line(__u32 slot)
{
	struct subject s;

	if (!subject_of(&s, slot) || !s.job->older)
		return NO_JOB;
	return s.ring->flags & RING_PER_QUEUE ? walk_queue(slot, TO_OLDEST) : s.ring->oldest;
}

static __always_inline bool oldest_is_suspect(const struct ring_counts *ring, __u64 now_ns)
{
	return ring->oldest && now_ns > ring->started_ns + SUSPECT_AFTER_NS;
}

static __always_inline void apply_done(const struct subject *s, const struct event *event)
{
	__u32 cause = event->cause;
	bool held_ring;

	/* The hardware takes jobs in order, so all that were handed over before this one are over.
	 */
	for (int i = 0; event->kind == EVENT_DONE && i < MAX_OVERTAKEN; i++)
		if (!end_unseen(first_in_line(s->slot), event->time_ns))
			break;
	held_ring = !first_in_line(s->slot);
	/* Some resets drop the job that hung with neither a fence nor an error to show for it. */
	if (event->kind == EVENT_DONE_UNFENCED && cause == CAUSE_NONE && held_ring &&
	    event->time_ns > s->job->started_ns + HUNG_AFTER_NS)
		cause = CAUSE_TIMEOUT;
	end_job(s->slot, event->time_ns, cause, held_ring);
	job_free(s->job);
}

/* Applies any event, whatever state its job is in. */
static __always_inline void apply_event(const struct event *event)
{
	struct subject s;

	/* The job may have been reaped, and its slot reused, since the event was made. */
	if (!subject_of(&s, event->job_slot) || s.job->key != event->key)
		return;
	queue_job(s.slot);
	if (event->kind == EVENT_RUN || event->kind == EVENT_LATE_RUN) {
		if (s.job->state == JOB_QUEUED && oldest_is_suspect(s.ring, event->time_ns))
			end_unseen(s.ring->oldest, 0);
		run_job(s.slot, event->time_ns, event->kind == EVENT_LATE_RUN);
	} else if (event->kind == EVENT_QUEUE) {
		/* That was all. */
	} else if (s.job->state != JOB_RUNNING) {
		drop_job(s.slot, event->kind);
	} else if (event->kind == EVENT_DONE || event->kind == EVENT_DONE_UNFENCED) {
		apply_done(&s, event);
	} else if (!first_in_line(s.slot)) {
		end_unseen(s.slot, 0);
	}
}

/*
 * Applies the event and returns true if it is just what its job is waiting for, as nearly all are.
 * It comes to the same as apply_event(), but with a constant kind it inlines to one short branch.
 */
static __always_inline bool apply_if_plain(const struct subject *s, const struct event *event)
{
	struct job *job = s->job;

	if (event->kind == EVENT_QUEUE) {
		account_queue(s); /* nobody else knows of the job yet */
		return true;
	}
	if (unlikely(job->key != event->key))
		return false;

	if (event->kind == EVENT_RUN) {
		__u64 run_ns;

		if (unlikely(job->state != JOB_QUEUED))
			return false;
		/* Behind another job it starts at that one's done, so the clock need not be read.
		 */
		run_ns = s->ring->oldest && !(s->ring->flags & RING_PER_QUEUE) ? job->queued_ns :
										 bpf_ktime_get_ns();
		if (unlikely(oldest_is_suspect(s->ring, run_ns)))
			return false;
		account_run(s, run_ns);
		return true;
	}

	if (unlikely(job->state != JOB_RUNNING || job->older))
		return false;
	account_end(s, event->time_ns, CAUSE_NONE, WAS_OLDEST);
	job_free(job);
	return true;
}

#endif
