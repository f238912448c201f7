// SPDX-License-Identifier: MIT
#include "monitor/rings.h"

#include <errno.h>
#include <stdio.h>

#include "model/percentile.h"

/* All that one ring's record is made from. */
struct ring_report {
	const struct counter *counter;
	const struct counts *counts;
	const struct ring_counts *ring;
	size_t slot;
	struct ring_past *past;
	struct drmscope_record *record;
};

const char *engine_name(enum engine engine)
{
	static const char *const names[ENGINE_COUNT] = ENGINE_NAMES;

	return names[engine < ENGINE_COUNT ? engine : ENGINE_OTHER];
}

const char *cause_name(enum cause cause)
{
	static const char *const names[CAUSE_COUNT] = { "timeout", "canceled", "fault", "other" };

	return cause < CAUSE_COUNT ? names[cause] : NULL;
}

const char *tenant_kind_name(enum tenant_kind kind)
{
	return kind == TENANT_KERNEL ? "kernel" : kind == TENANT_OTHER ? "other" : "unknown";
}

void ring_history_free(struct ring_history *history)
{
	vec_free(&history->rings);
	memset(history, 0, sizeof(*history));
}

int device_slot_of(const struct counts *counts, const struct card *card)
{
	for (size_t slot = 0; slot < counts->device_count; slot++)
		if (!strncmp(counts->devices[slot].name, card->id, NAME_BYTES - 1))
			return slot;
	return -1;
}

/* Raises @total_ns to @now_ns and returns the gain. A reading can be a little low, but totals never
 * fall. */
static uint64_t advance(uint64_t *total_ns, uint64_t now_ns)
{
	uint64_t gained_ns = sub_u64(now_ns, *total_ns);

	*total_ns += gained_ns;
	return gained_ns;
}

static uint64_t span_total_ns(const struct span *span, uint64_t busy_ns, uint64_t now_ns)
{
	return busy_ns + (span->active ? sub_u64(now_ns, span->started_ns) : 0);
}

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

static const struct executing_job *oldest_job(const struct ring_report *report)
{
	for (size_t i = 0; i < report->counts->executing_count; i++)
		if (report->counts->executing[i].ring_slot == report->slot)
			return &report->counts->executing[i];
	return NULL;
}

static void record_owner(const struct ring_report *report, const struct pid_view *pids)
{
	const struct executing_job *job = report->ring->running ? oldest_job(report) : NULL;
	const struct counts *counts = report->counts;
	uint64_t started_ns = report->ring->started_ns;
	struct process_counts owner;
	char name[COMM_BYTES];
	uint32_t pid;

	if (job && (report->ring->flags & RING_PER_QUEUE))
		started_ns = job->started_ns;
	record_u64(report->record, DRMSCOPE_RUNNING_FOR_NS, SCHEDULER,
		   started_ns ? sub_u64(counts->now_ns, started_ns) : 0);
	if (!job ||
	    !counter_peek_process(report->counter, job->tenant_slots[TABLE_PROCESSES], &owner))
		return;

	pid = pid_view_translate(pids, &owner);
	if (pid)
		record_u64(report->record, DRMSCOPE_OWNER_PID, NULL, pid);
	copy_text(name, sizeof(name),
		  owner.kind == TENANT_NAMED ? owner.name : tenant_kind_name(owner.kind));
	record_text(report->record, DRMSCOPE_OWNER_NAME, NULL, name);
}

/* @first is the metric of the median, which those of the 99th percentile and the maximum follow. */
static void record_percentiles(struct drmscope_record *record, enum drmscope_metric first,
			       const __u32 *buckets, __u32 *previous, uint64_t longest_ns,
			       bool has_interval)
{
	struct percentiles times;
	bool any = percentiles_since(buckets, previous, longest_ns, &times);

	if (any && has_interval) {
		record_u64(record, first, SCHEDULER, times.p50_ns);
		record_u64(record, first + 1, SCHEDULER, times.p99_ns);
		record_u64(record, first + 2, SCHEDULER, times.max_ns);
		return;
	}
	for (int i = 0; i < 3; i++) {
		if (has_interval)
			record_absent(record, first + i, DRMSCOPE_NO_SUCH_READING,
				      "no job ended in the interval");
		else
			record_absent(record, first + i, DRMSCOPE_NO_PREVIOUS_READING,
				      "this takes two readings");
	}
}

/* Returns whether the ring was busy in the interval. */
static bool record_ring(const struct ring_report *report, const struct pid_view *pids,
			uint64_t interval_ns)
{
	const struct ring_histograms *histograms = &report->counts->histograms[report->slot];
	struct drmscope_record *record = report->record;
	const struct ring_counts *ring = report->ring;
	struct ring_past *past = report->past;
	uint64_t running_ns =
		ring->started_ns ? sub_u64(report->counts->now_ns, ring->started_ns) : 0;
	uint64_t gained_ns = advance(&past->busy_ns, ring->busy_ns + running_ns);
	char name[RING_NAME_BYTES];

	record_text(record, DRMSCOPE_NAME, NULL, ring_name(name, report->counts, report->slot));
	record_text(record, DRMSCOPE_ENGINE, NULL, engine_name(ring->engine));
	if (interval_ns)
		record_real(record, DRMSCOPE_BUSY_PERCENT, SCHEDULER,
			    100.0 * gained_ns / interval_ns);
	else
		record_absent(record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_PREVIOUS_READING,
			      "this takes two readings");
	record_u64(record, DRMSCOPE_BUSY_NS, SCHEDULER, past->busy_ns);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL,
		    ring->flags & RING_PER_QUEUE ? "upper_bound" : "exact");
	record_u64(record, DRMSCOPE_JOBS, SCHEDULER, ring->jobs);
	record_u64(record, DRMSCOPE_ERRORS, SCHEDULER, ring->errors);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		record_member_u64(record, DRMSCOPE_ERRORS_BY_CAUSE, cause_name(cause), SCHEDULER,
				  ring->causes[cause]);
	record_u64(record, DRMSCOPE_QUEUED, SCHEDULER, ring->queued);
	record_u64(record, DRMSCOPE_RUNNING, SCHEDULER, ring->running);
	record_owner(report, pids);
	record_u64(record, DRMSCOPE_WAIT_NS, SCHEDULER, ring->wait_ns);
	record_percentiles(record, DRMSCOPE_JOB_P50_NS, histograms->job, past->histograms.job,
			   ring->longest_job_ns, interval_ns);
	record_percentiles(record, DRMSCOPE_WAIT_P50_NS, histograms->wait, past->histograms.wait,
			   ring->longest_wait_ns, interval_ns);
	return gained_ns;
}

static void record_device(const struct device_counts *device, struct drmscope_record *record)
{
	record_u64(record, DRMSCOPE_LOST_EVENTS, SCHEDULER, device->lost_events);
	record_u64(record, DRMSCOPE_JOBS, SCHEDULER, device->jobs);
	record_u64(record, DRMSCOPE_ERRORS, SCHEDULER, device->errors);
	record_u64(record, DRMSCOPE_QUEUED, SCHEDULER, device->queued);
	record_u64(record, DRMSCOPE_RUNNING, SCHEDULER, device->running);
}

static void note_work(struct device_history *past, const struct device_counts *device,
		      uint64_t now_ns, struct gpu_work *work)
{
	work->gained_ns =
		advance(&past->busy_ns, span_total_ns(&device->busy, device->busy_ns, now_ns));
	work->shader_gained_ns =
		advance(&past->shader_busy_ns,
			span_total_ns(&device->shader, device->shader_busy_ns, now_ns));
	work->busy_ns = past->busy_ns;
	work->active = device->running || device_changes(device) != past->changes;
	past->changes = device_changes(device);
}

int rings_report(struct ring_history *history, const struct counts *counts, int slot,
		 const struct pid_view *pids, const struct moment *moment, struct gpu *gpu)
{
	if (slot < 0) {
		record_device(&(struct device_counts){ 0 }, gpu->record);
		return 0;
	}
	if (!vec_extend(&history->rings, counts->ring_count))
		return -ENOMEM;
	record_device(&counts->devices[slot], gpu->record);
	note_work(&history->devices[slot], &counts->devices[slot], counts->now_ns, &gpu->work);

	for (size_t i = 0; i < counts->ring_count; i++) {
		struct ring_report report = {
			.counter = gpu->work.counter,
			.counts = counts,
			.ring = &counts->rings[i],
			.slot = i,
			.past = &history->rings.items[i],
		};

		if (!report.ring->name[0] || report.ring->device_slot != slot)
			continue;
		report.record = record_add_child(gpu->record, DRMSCOPE_SCOPE_RING);
		if (record_ring(&report, pids, moment->interval_ns) &&
		    report.ring->engine == ENGINE_COPY)
			gpu->work.copied = true;
		gpu->work.upper_bound |= report.ring->flags & RING_PER_QUEUE;
	}
	return 0;
}
