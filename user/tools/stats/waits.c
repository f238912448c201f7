// SPDX-License-Identifier: MIT
#include "stats/waits.h"

#include <errno.h>

#include "base/clock.h"

#define MAX_HOLDERS 16
/* A ring that was idle for longer than this was not held in between. */
#define SPAN_GAP_NS (100 * NS_PER_US)

const char *const wait_cause_names[WAIT_CAUSES] = {
	[WAIT_IDLE_RING] = "idle_ring",
	[WAIT_OWN_JOBS] = "own_jobs",
	[WAIT_OTHERS] = "others",
	[WAIT_DEPENDENCY] = "dependency",
};

void wait_log_free(struct wait_log *log)
{
	vec_for_each(ring, &log->rings)
		free(*ring);
	vec_free(&log->rings);
}

int wait_log_ring(struct wait_log *log, const char *device, const char *name)
{
	struct ring_history *ring;

	vec_for_each(known, &log->rings)
		if (!strncmp((*known)->name, name, RING_ID_BYTES - 1) &&
		    !strncmp((*known)->device, device, RING_ID_BYTES - 1))
			return known - log->rings.items;
	ring = log->rings.count < UINT16_MAX ? calloc(1, sizeof(*ring)) : NULL;
	if (!ring || !vec_append(&log->rings, ring)) {
		free(ring);
		return -ENOMEM;
	}
	copy_text(ring->device, sizeof(ring->device), device);
	copy_text(ring->name, sizeof(ring->name), name);
	return log->rings.count - 1;
}

void wait_log_add(struct wait_log *log, const struct timed_job *job)
{
	struct ring_history *ring = log->rings.items[job->ring];
	struct ring_span *last = &ring->spans[(ring->count - 1) % HISTORY_SPANS];

	log->contexts[job->context % KNOWN_CONTEXTS].context = job->context;
	log->contexts[job->context % KNOWN_CONTEXTS].owner = job->owner;
	if (job->is_parallel || job->done_ns <= job->started_ns)
		return;
	if (ring->count && same_owner(&last->owner, &job->owner) &&
	    job->started_ns <= last->until_ns + SPAN_GAP_NS)
		last->until_ns = job->done_ns;
	else
		ring->spans[ring->count++ % HISTORY_SPANS] =
			(struct ring_span){ job->started_ns, job->done_ns, job->owner, job->own };
}

/* A job has two fences. The context of the one for its start is one less than its own. */
static struct owner owner_of_fence(const struct wait_log *log, uint32_t context)
{
	for (uint32_t step = 0; context && step < 2; step++)
		if (log->contexts[(context + step) % KNOWN_CONTEXTS].context == context + step)
			return log->contexts[(context + step) % KNOWN_CONTEXTS].owner;
	return (struct owner){ .uid = UID_UNKNOWN };
}

/* Adds up in @causes_ns what the ring did in a period, and returns who else had it for longest. */
static struct owner find_holder(const struct ring_history *ring, const struct timed_job *job,
				uint64_t from_ns, uint64_t until_ns, uint64_t *causes_ns)
{
	const struct owner *owners[MAX_HOLDERS];
	uint64_t held_ns[MAX_HOLDERS];
	size_t count = 0, longest = 0;

	for (size_t age = 1; age <= min_u64(ring->count, HISTORY_SPANS); age++) {
		const struct ring_span *span = &ring->spans[(ring->count - age) % HISTORY_SPANS];
		uint64_t ns =
			sub_u64(min_u64(span->until_ns, until_ns), max_u64(span->from_ns, from_ns));
		bool own = (span->own && job->own) || same_owner(&span->owner, &job->owner);
		size_t i = 0;

		if (span->until_ns <= from_ns)
			break;
		causes_ns[own ? WAIT_OWN_JOBS : WAIT_OTHERS] += ns;
		while (i < count && !same_owner(owners[i], &span->owner))
			i++;
		if (own || !ns || i == MAX_HOLDERS)
			continue;
		if (i == count) {
			owners[count] = &span->owner;
			held_ns[count++] = 0;
		}
		held_ns[i] += ns;
		if (held_ns[i] > held_ns[longest])
			longest = i;
	}
	return count ? *owners[longest] : (struct owner){ .uid = UID_UNKNOWN };
}

struct wait wait_log_explain(const struct wait_log *log, const struct timed_job *job,
			     uint64_t now_ns)
{
	uint64_t until_ns = min_u64(job->started_ns, now_ns),
		 ready_ns = min_u64(job->ready_ns, until_ns);
	uint64_t causes_ns[WAIT_CAUSES] = { [WAIT_DEPENDENCY] = sub_u64(ready_ns, job->queued_ns) };
	struct wait wait = {
		.queued_ns = job->queued_ns,
		.wait_ns = sub_u64(until_ns, job->queued_ns),
		.ring = job->ring,
		.owner = job->owner,
		.holder = find_holder(log->rings.items[job->ring], job, ready_ns, until_ns,
				      causes_ns),
		.producer = owner_of_fence(log, job->dependency),
	};

	causes_ns[WAIT_IDLE_RING] =
		sub_u64(until_ns - ready_ns, causes_ns[WAIT_OWN_JOBS] + causes_ns[WAIT_OTHERS]);
	for (enum wait_cause cause = 0; cause < WAIT_CAUSES; cause++)
		if (causes_ns[cause] > causes_ns[wait.cause])
			wait.cause = cause;
	return wait;
}

void wait_log_rank(struct wait_log *log, const struct wait *wait)
{
	size_t place = LONGEST_KEPT;

	for (; place && wait->wait_ns > log->longest[place - 1].wait_ns; place--)
		if (place < LONGEST_KEPT)
			log->longest[place] = log->longest[place - 1];
	if (place < LONGEST_KEPT)
		log->longest[place] = *wait;
}
