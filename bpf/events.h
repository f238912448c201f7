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
#define MAX_OVERTAKEN 64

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
	account_end(&s, done_ns, CAUSE_NONE, true);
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

/* The hardware takes jobs in order, so all that were handed over before this one are over. */
GLOBAL int end_older(__u32 slot, __u64 done_ns)
{
	for (int i = 0; i < MAX_OVERTAKEN && end_unseen(first_in_line(slot), done_ns); i++)
		;
	return 0;
}

/* The rare events, kept out of line. */
GLOBAL int apply_unusual(const struct event *event)
{
	const struct state *shared = table_at(state, 0);
	struct subject s;

	if (!event || !shared || !subject_of(&s, event->job_slot))
		return 0;
	if (event->kind == EVENT_QUEUE || event->kind == EVENT_RUN ||
	    event->kind == EVENT_LATE_RUN) {
		if (s.job->state == JOB_NEW)
			account_queue(&s);
		if (event->kind == EVENT_LATE_RUN && s.job->state == JOB_QUEUED)
			account_late_run(&s, event->time_ns);
		return 0;
	}

	if (s.job->state == JOB_RUNNING) {
		if (!first_in_line(s.slot))
			end_unseen(s.slot, 0);
		return 0;
	}
	if (s.job->state == JOB_NEW)
		account_queue(&s);
	if (s.job->state == JOB_QUEUED) {
		account_drop(&s);
		/* Without the hook, a job that vanished from the queue is taken to have been
		 * killed. */
		if (event->kind != EVENT_KILL &&
		    (event->kind != EVENT_REAP || (shared->flags & STATE_KILL_HOOK)))
			count_loss(s.ring->device_slot);
	}
	job_free(s.job);
	return 0;
}

static __always_inline void apply_run(const struct subject *s, const struct event *event)
{
	if (s->job->state == JOB_NEW)
		apply_unusual(event);
	if (s->job->state != JOB_QUEUED)
		return;
	if (s->ring->oldest && event->time_ns > s->ring->started_ns + SUSPECT_AFTER_NS)
		end_unseen(s->ring->oldest, 0);
	account_run(s, event->time_ns);
}

static __always_inline void apply_done(const struct subject *s, const struct event *event)
{
	__u32 cause = event->cause;
	bool held_ring = true;

	if (s->job->older) {
		if (event->kind == EVENT_DONE)
			end_older(s->slot, event->time_ns);
		held_ring = !job_before(s);
	}
	/* Some resets drop the job that hung with neither a fence nor an error to show for it. */
	if (event->kind == EVENT_DONE_UNFENCED && cause == CAUSE_NONE && held_ring &&
	    event->time_ns > s->job->started_ns + HUNG_AFTER_NS)
		cause = CAUSE_TIMEOUT;
	account_end(s, event->time_ns, cause, held_ring);
	job_free(s->job);
}

/* With a constant kind, this inlines to that kind's code alone. */
static __always_inline void apply_event(const struct subject *s, const struct event *event,
					enum event_kind kind)
{
	/* The job may have been reaped, and its slot reused, since the event was made. */
	if (s->job->key != event->key)
		return;
	WRITE_ONCE(s->device->changes, s->device->changes + 1);
	if (kind == EVENT_QUEUE && s->job->state == JOB_NEW)
		account_queue(s);
	else if (kind == EVENT_RUN)
		apply_run(s, event);
	else if ((kind == EVENT_DONE || kind == EVENT_DONE_UNFENCED) &&
		 s->job->state == JOB_RUNNING)
		apply_done(s, event);
	else
		apply_unusual(event);
	WRITE_ONCE(s->device->changes, s->device->changes + 1);
}

#endif
