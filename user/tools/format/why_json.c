// SPDX-License-Identifier: MIT
#include <math.h>

#include "base/decimal.h"
#include "base/json_writer.h"
#include "format/why.h"

static const char *const finding_names[] = {
	[FINDING_GPU_BOUND] = "gpu_bound", [FINDING_NEIGHBOUR] = "neighbour",
	[FINDING_BLOCKED] = "blocked",	   [FINDING_STARVED] = "starved",
	[FINDING_THROTTLED] = "throttled", [FINDING_UNKNOWN] = NULL,
};

static void put_u64_if(struct json_writer *json, const char *key, uint64_t number, bool is_known)
{
	if (is_known)
		json_put_u64(json, key, number);
	else
		json_put_text(json, key, NULL);
}

static void put_time(struct json_writer *json, uint64_t time_ns)
{
	char buffer[DECIMAL_BYTES];

	json_put_text(json, "time", decimal_time(buffer, job_time_to_realtime_ns(time_ns)));
}

static void put_owner(struct json_writer *json, const struct owner *owner)
{
	put_u64_if(json, "pid", owner->pid, owner->pid);
	json_put_text(json, "name", *owner->name ? owner->name : NULL);
	put_u64_if(json, "uid", owner->uid, owner->uid != UID_UNKNOWN);
	json_put_text(json, "user", user_name(owner->uid));
}

static void put_ring(struct json_writer *json, const struct wait_log *log, uint16_t ring)
{
	json_put_text(json, "device", log->rings.items[ring]->device);
	json_put_text(json, "ring", log->rings.items[ring]->name);
}

static void put_culprits(struct json_writer *json, const struct why_report *report,
			 const struct culprits *list, const char *key, const char *time_key)
{
	json_put_open(json, key, '[');
	for (const struct culprit *culprit = list->items; culprit < list->items + list->count;
	     culprit++) {
		json_open(json, '{');
		put_owner(json, &culprit->owner);
		json_put_u64(json, time_key, culprit->ns);
		put_ring(json, report->waits, culprit->ring);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_waits(struct json_writer *json, const struct wait_log *log)
{
	json_put_open(json, "longest_waits", '[');
	for (const struct wait *wait = log->longest;
	     wait < log->longest + LONGEST_KEPT && wait->wait_ns; wait++) {
		json_open(json, '{');
		json_put_u64(json, "wait_ns", wait->wait_ns);
		put_time(json, wait->queued_ns);
		put_ring(json, log, wait->ring);
		json_put_text(json, "cause", wait_cause_names[wait->cause]);
		put_u64_if(json, "behind_pid", wait->holder.pid, wait->holder.pid);
		put_u64_if(json, "dependency_pid", wait->producer.pid, wait->producer.pid);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_starved(struct json_writer *json, const struct why_report *report)
{
	static const char *const keys[ACTIVITY_COUNT] = { "on_cpu_ns", "cpu_wait_ns", "io_ns",
							  "asleep_ns" };
	const struct period *gaps = report->totals->longest_gaps;

	json_put_open(json, "longest_gaps", '[');
	for (const struct period *gap = gaps;
	     report->has_gaps && gap < gaps + LONGEST_KEPT && gap->until_ns; gap++) {
		json_open(json, '{');
		json_put_u64(json, "gap_ns", gap->until_ns - gap->from_ns);
		put_time(json, gap->from_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_put_open(json, "starved_threads", '{');
	json_put_text(json, "kind", report->threads.are_submitters ? "submitting" : "main");
	json_put_u64(json, "samples", report->threads.samples);
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		put_u64_if(json, keys[activity],
			   report->threads.shares[activity] * report->parts[PART_STARVED].ns,
			   report->threads.samples);
	json_close(json, '}');
}

static void put_hertz(struct json_writer *json, const char *key, double hertz)
{
	put_u64_if(json, key, isnan(hertz) ? 0 : hertz, !isnan(hertz));
}

static void put_throttling(struct json_writer *json, const struct why_report *report)
{
	if (!report->throttling.card) {
		json_put_text(json, "throttling", NULL);
		return;
	}
	json_put_open(json, "throttling", '{');
	json_put_text(json, "device", report->throttling.card);
	json_put_text(json, "reasons", report->throttling.causes);
	put_hertz(json, "clock_hertz", report->throttling.clock_hz);
	put_hertz(json, "max_clock_hertz", report->throttling.max_clock_hz);
	json_close(json, '}');
}

static void put_kernels(struct json_writer *json, const struct why_kernel *kernels)
{
	json_put_open(json, "kernels", '[');
	for (int i = 0; i < LONGEST_KEPT && kernels[i].name; i++) {
		json_open(json, '{');
		json_put_text(json, "name", kernels[i].name);
		json_put_u64(json, "gpu_time_ns", kernels[i].gpu_time_ns);
		json_put_u64(json, "jobs", kernels[i].jobs);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_reason(struct json_writer *json, const char *key, const struct why_figure *figure)
{
	if (figure->reason == DRMSCOPE_VALID)
		return;
	json_put_open(json, key, '{');
	json_put_text(json, "reason", drmscope_reason_name(figure->reason));
	json_put_text(json, "detail", figure->detail);
	json_close(json, '}');
}

void why_write_json(FILE *out, const struct why_report *report)
{
	struct json_writer writer = { .out = out }, *json = &writer;

	json_open(json, '{');
	json_put_u64(json, "schema", 1);
	put_owner(json, &report->subject);
	json_put_u64(json, "wall_ns", report->wall_ns);
	for (enum part part = 0; part < PART_COUNT; part++)
		put_u64_if(json, part_styles[part].key, report->parts[part].ns,
			   report->parts[part].reason == DRMSCOPE_VALID);
	put_u64_if(json, "throttled_ns", report->throttled.ns,
		   report->throttled.reason == DRMSCOPE_VALID);
	json_put_text(json, "accuracy", report->accuracy);
	json_put_text(json, "finding", finding_names[report->finding]);
	json_put_u64(json, "jobs", report->jobs);
	put_culprits(json, report, &report->totals->holders, "culprits", "behind_ns");
	put_culprits(json, report, &report->totals->producers, "dependencies", "blocked_ns");
	put_waits(json, report->waits);
	put_starved(json, report);
	put_throttling(json, report);
	put_kernels(json, report->kernels);
	json_put_open(json, "notes", '[');
	for (int i = 0; i < WHY_MAX_NOTES && report->notes[i]; i++)
		json_put_text(json, NULL, report->notes[i]);
	json_close(json, ']');
	json_put_open(json, "unavailable", '{');
	for (enum part part = 0; part < PART_COUNT; part++)
		put_reason(json, part_styles[part].key, &report->parts[part]);
	put_reason(json, "throttled_ns", &report->throttled);
	if (report->finding == FINDING_UNKNOWN)
		put_reason(json, "finding", &report->parts[PART_BEHIND]);
	json_close(json, '}');
	json_close(json, '}');
	putc('\n', out);
}
