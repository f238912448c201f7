// SPDX-License-Identifier: MIT
#include "session/explainer.h"

#include <errno.h>

#include "common/format.h"
#include "common/values.h"
#include "session/members.h"

void explainer_init(struct explainer *explainer, uint64_t begin_ns, pid_t root)
{
	*explainer =
		(struct explainer){ .begin_ns = begin_ns, .root = root, .snapshot_ns = begin_ns };
	time_split_init(&explainer->split, begin_ns);
}

void explainer_free(struct explainer *explainer)
{
	time_split_free(&explainer->split);
	wait_log_free(&explainer->waits);
}

static void name_owner(struct owner *owner, const char *name)
{
	if (owner->pid || !streq(name, "unknown"))
		copy_text(owner->name, sizeof(owner->name), name);
}

int timed_job_from(struct timed_job *timed, const struct drmscope_job *job, struct wait_log *log)
{
	/* Each CUDA stream is a ring, and there may be no end of those. */
	int ring = wait_log_ring(log, job->device, job->label ? "CUDA" : job->ring);
	uint64_t queued_ns = job->queued_ns ? job->queued_ns : job->started_ns;

	*timed = (struct timed_job){
		.queued_ns = queued_ns,
		.ready_ns = max_u64(job->ready_ns, queued_ns),
		.started_ns = job->started_ns ? job->started_ns : TIME_NEVER,
		.done_ns = job->done_ns ? job->done_ns : TIME_NEVER,
		.context = job->label ? 0 : job->context,
		.seqno = job->seqno,
		.dependency = job->dependency,
		.ring = ring,
		.is_parallel = job->overlaps,
		.owner = { .pid = job->local_pid, .uid = job->uid },
	};
	name_owner(&timed->owner, job->name);
	return ring < 0 ? ring : 0;
}

/* Beyond the limit, cards share the last entry. */
static size_t card_index(struct explainer *explainer, const char *id)
{
	size_t index = 0;

	while (index < explainer->card_count &&
	       strncmp(explainer->cards[index].id, id, RING_ID_BYTES - 1))
		index++;
	if (index == explainer->card_count && index < SPLIT_MAX_CARDS)
		copy_text(explainer->cards[explainer->card_count++].id, RING_ID_BYTES, id);
	return min_u64(index, SPLIT_MAX_CARDS - 1);
}

/* The wait so far of an outstanding job shows in the plots, but is ranked only at the end. */
static void add_wait(struct explainer *explainer, const struct timed_job *job)
{
	uint64_t now_ns = job->done_ns == TIME_NEVER ? explainer->snapshot_ns : job->done_ns;
	uint64_t wait_ns = sub_u64(min_u64(job->started_ns, now_ns), job->queued_ns);
	struct wait wait;

	explainer->longest_wait_ns = max_u64(explainer->longest_wait_ns, wait_ns);
	explainer->longest_job_ns =
		max_u64(explainer->longest_job_ns, sub_u64(now_ns, job->started_ns));
	if ((job->done_ns == TIME_NEVER && !explainer->is_ending) ||
	    wait_ns <= explainer->waits.longest[LONGEST_KEPT - 1].wait_ns)
		return;
	wait = wait_log_explain(&explainer->waits, job, now_ns);
	wait_log_rank(&explainer->waits, &wait);
}

/* Corrects the times of @job for what the watch has missed of jobs that are older than itself. */
static void allow_for_older_jobs(struct explainer *explainer, struct timed_job *job)
{
	const struct ring_history *ring = explainer->waits.rings.items[job->ring];

	/* Such a job has no owner, and is first seen when it runs. */
	if (!*job->owner.name) {
		raise_u64(&explainer->unowned_until_ns,
			  job->done_ns == TIME_NEVER ? explainer->snapshot_ns : job->done_ns);
		if (!explainer->own_jobs)
			job->queued_ns = job->ready_ns =
				min_u64(job->queued_ns, explainer->begin_ns);
	}
	/* Until it ends, the next job of its ring seems to be the one that executes. */
	if (job->done_ns == TIME_NEVER && job->queued_ns > explainer->begin_ns &&
	    ring->old_job_until_ns == explainer->snapshot_ns && !job->is_parallel)
		job->started_ns = TIME_NEVER;
}

void explainer_add_job(struct explainer *explainer, const struct drmscope_job *job, bool own)
{
	struct timed_job timed;

	if (timed_job_from(&timed, job, &explainer->waits)) {
		explainer->err = -ENOMEM;
		return;
	}
	timed.card = card_index(explainer, job->device);
	/* A watch does not know the tree of a job that is older than itself. */
	timed.own = own = own || (job->queued_ns < explainer->begin_ns &&
				  side_of_pid(job->local_pid, explainer->root) == SIDE_COMMAND);
	allow_for_older_jobs(explainer, &timed);
	if (!vec_append(&explainer->split.jobs, timed))
		explainer->err = -ENOMEM;
	if (own)
		add_wait(explainer, &timed);
	explainer->has_parallel_jobs |= own && timed.is_parallel;
	explainer->own_jobs += own && job->done_ns;
	if (job->done_ns) {
		wait_log_add(&explainer->waits, &timed);
	} else if (explainer->is_ending && timed.started_ns != TIME_NEVER) {
		timed.done_ns = explainer->snapshot_ns;
		wait_log_add(&explainer->waits, &timed);
	}
}

static void note_throttling(struct explained_card *card, const struct drmscope_record *device)
{
	uint64_t clock_hz;

	for_each_member(cause, device, DRMSCOPE_THROTTLE_REASONS) {
		size_t used = strlen(card->causes);

		if (cause->u64 && !strstr(card->causes, cause->label))
			snprintf(card->causes + used, sizeof(card->causes) - used, "%s%s",
				 used ? ", " : "", cause->label);
	}
	if (!drmscope_record_u64(device, DRMSCOPE_CLOCKS_HERTZ, "graphics", &clock_hz)) {
		card->clock_sum_hz += clock_hz;
		card->clock_readings++;
	}
}

/*
 * A watch that has its own counts knows nothing of a job that began before it, until that job ends.
 * A snapshot may know, from the pins or from debugfs. This adds the time since the last snapshot.
 */
static void add_old_job(struct explainer *explainer, const struct drmscope_record *ring,
			uint8_t card, uint64_t time_ns)
{
	uint64_t running_ns = u64_or(ring, DRMSCOPE_RUNNING_FOR_NS, 0);
	struct timed_job job = {
		.done_ns = time_ns,
		.card = card,
		.is_parallel = *format_accuracy_mark(ring),
		.owner = { .pid = u64_or(ring, DRMSCOPE_OWNER_PID, 0), .uid = UID_UNKNOWN },
	};
	int index;

	if (sub_u64(time_ns, running_ns) >= explainer->begin_ns)
		return;
	index = wait_log_ring(&explainer->waits, explainer->cards[card].id,
			      text_or(ring, DRMSCOPE_NAME, ""));
	job.ring = index;
	job.queued_ns = job.ready_ns = job.started_ns = explainer->snapshot_ns;
	job.own = side_of_pid(job.owner.pid, explainer->root) == SIDE_COMMAND;
	name_owner(&job.owner, text_or(ring, DRMSCOPE_OWNER_NAME, ""));
	if (!*job.owner.name)
		explainer->unowned_until_ns = time_ns;
	if (index < 0 || !vec_append(&explainer->split.jobs, job))
		explainer->err = -ENOMEM;
	else
		explainer->waits.rings.items[index]->old_job_until_ns = time_ns;
}

void explainer_add_snapshot(struct explainer *explainer, const struct drmscope_record *report,
			    uint64_t time_ns)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const struct drmscope_value *throttled =
			drmscope_record_get(device, DRMSCOPE_THROTTLED);
		const struct throttling throttling = {
			{ explainer->snapshot_ns, time_ns },
			card_index(explainer, text_or(device, DRMSCOPE_ID, ""))
		};
		struct explained_card *card = &explainer->cards[throttling.card];

		for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
			add_old_job(explainer, ring, throttling.card, time_ns);
		if (throttled && throttled->reason == DRMSCOPE_VALID) {
			card->reports_throttling = true;
		} else if (throttled) {
			card->reason = throttled->reason;
			copy_text(card->detail, sizeof(card->detail), throttled->detail);
		}
		if (!is_true(device, DRMSCOPE_THROTTLED))
			continue;
		note_throttling(card, device);
		if (!vec_append(&explainer->split.throttlings, throttling))
			explainer->err = -ENOMEM;
	}
	explainer->snapshot_ns = time_ns;
}

void explainer_describe_throttling(const struct explainer *explainer, const char *id,
				   struct why_report *report)
{
	for (const struct explained_card *card = explainer->cards;
	     card < explainer->cards + explainer->card_count; card++) {
		if (!streq(card->id, id))
			continue;
		report->throttling.card = card->id;
		report->throttling.causes = card->causes;
		report->throttling.clock_hz =
			card->clock_readings ? card->clock_sum_hz / card->clock_readings : NAN;
	}
}

static void report_throttling(const struct explainer *explainer, struct why_report *report)
{
	const struct split_totals *totals = &explainer->split.totals;
	struct why_figure *figure = &report->throttled;
	uint64_t most_ns = 0;

	*figure = why_known(totals->throttled_ns);
	for (size_t i = 0; i < explainer->card_count; i++) {
		const struct explained_card *card = &explainer->cards[i];

		if (!totals->throttled_ns && totals->used_cards >> i & 1 &&
		    !card->reports_throttling)
			*figure = (struct why_figure){
				0, card->reason,
				card->reason ? card->detail : "the card does not report throttling"
			};
		if (totals->card_throttled_ns[i] <= most_ns)
			continue;
		most_ns = totals->card_throttled_ns[i];
		explainer_describe_throttling(explainer, card->id, report);
	}
}

void explainer_report(const struct explainer *explainer, struct why_report *report)
{
	const struct split_totals *totals = &explainer->split.totals;

	*report = (struct why_report){
		.wall_ns = explainer->split.counted_ns - explainer->begin_ns,
		.accuracy = "exact",
		.finding = split_finding(totals->parts_ns, totals->throttled_ns),
		.jobs = explainer->own_jobs,
		.has_gaps = true,
		.totals = totals,
		.waits = &explainer->waits,
		.throttling = { .clock_hz = NAN, .max_clock_hz = NAN },
	};
	for (enum part part = 0; part < PART_COUNT; part++)
		report->parts[part] = why_known(totals->parts_ns[part]);
	if (explainer->has_parallel_jobs && !totals->parts_ns[PART_BEHIND]) {
		report->accuracy = "upper_bound";
		report->parts[PART_BEHIND] = why_unknown(
			"the card does not show whose turn it is, so this counts as running or blocked");
	}
	report_throttling(explainer, report);
}
