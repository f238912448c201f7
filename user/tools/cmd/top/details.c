// SPDX-License-Identifier: MIT
/* Follows the jobs of the process whose page is open. This runs on the thread of the snapshots. */
#include <errno.h>

#include "base/clock.h"
#include "base/dir.h"
#include "cmd/top/model.h"

#define STAT_USER_TIME_FIELD 14
#define STAT_RSS_FIELD	     24

static void stop_watching(struct inspector *inspector)
{
	drmscope_watch_close(inspector->watch);
	inspector->watch = NULL;
	explainer_free(&inspector->explainer);
}

static uint64_t job_clock_ns(void)
{
	return monotonic_ns() - time_namespace_offset_ns("monotonic");
}

static int begin(struct inspector *inspector)
{
	int err = drmscope_watch_begin(inspector->watch);

	explainer_free(&inspector->explainer);
	explainer_init(&inspector->explainer, job_clock_ns(), inspector->target.pid);
	return err;
}

/* Returns NULL, or why the process's jobs cannot be followed. */
static const char *start_watching(struct inspector *inspector, struct drmscope *monitor,
				  const struct drmscope_record *report)
{
	const struct drmscope_value *absent = NULL;

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS) {
			if (u64_or(process, DRMSCOPE_PID, 0) != inspector->target.pid)
				continue;
			if (is_true(process, DRMSCOPE_BYPASSES_SCHEDULER))
				return "its work bypasses the scheduler";
			if (!valid_value(device, DRMSCOPE_JOBS))
				absent = drmscope_record_get(device, DRMSCOPE_JOBS);
		}
	}
	if (absent)
		return absent->detail;
	if (drmscope_watch_open(monitor, &inspector->watch))
		return "no watch could be opened; page 5 has the message";
	inspector->has_dependencies = !drmscope_watch_follow_dependencies(inspector->watch);
	return begin(inspector) ? "the watch could not be started" : NULL;
}

static void take_job(void *context, const struct drmscope_job *job)
{
	struct inspector *inspector = context;

	explainer_add_job(&inspector->explainer, job, job->local_pid == inspector->target.pid);
}

static int count_interval(struct inspector *inspector, const struct drmscope_record *report)
{
	struct explainer *explainer = &inspector->explainer;
	int err;

	explainer->longest_wait_ns = explainer->longest_job_ns = 0;
	explainer_add_snapshot(explainer, report, job_clock_ns());
	if ((err = drmscope_watch_outstanding(inspector->watch, take_job, inspector)) ||
	    (err = drmscope_watch_poll(inspector->watch, take_job, inspector)) ||
	    (err = explainer->err))
		return err;
	return time_split_advance(&explainer->split, explainer->snapshot_ns);
}

static void add_point(struct point *points, size_t count, uint64_t ns)
{
	points[count % TIMELINE_REPORTS] = (struct point){ .mean = ns };
}

static void describe(const struct inspector *inspector, struct process_details *details)
{
	const struct explainer *explainer = &inspector->explainer;
	const struct split_totals *totals = &explainer->split.totals;
	const struct why_report before = details->report;
	struct why_report *report = &details->report;

	explainer_report(explainer, report);
	report->subject = inspector->target;
	why_finding_text(details->finding, report);
	details->latest = *report;
	details->latest.wall_ns = sub_u64(report->wall_ns, before.wall_ns);
	for (enum part part = 0; part < PART_COUNT; part++)
		details->latest.parts[part].ns =
			sub_u64(report->parts[part].ns, before.parts[part].ns);
	add_point(details->waits, details->point_count, explainer->longest_wait_ns);
	add_point(details->jobs, details->point_count++, explainer->longest_job_ns);

	details->culprit_count = details->wait_count = 0;
	for (enum part part = PART_BEHIND; part <= PART_BLOCKED; part++)
		for (size_t i = 0;
		     details->culprit_count < LONGEST_KEPT &&
		     why_culprit_text(details->culprits[details->culprit_count], report, part, i);
		     i++)
			details->culprit_count++;
	for (const struct wait *wait = explainer->waits.longest;
	     details->wait_count < LONGEST_KEPT && wait->wait_ns; wait++)
		why_wait_text(details->longest_waits[details->wait_count++], &explainer->waits,
			      wait);
	details->warning = drmscope_watch_dropped(inspector->watch) ?
				   "jobs were dropped; try a shorter interval" :
			   !inspector->has_dependencies && totals->holders.count ?
				   "dependencies are not seen" :
				   NULL;
}

static void read_host_use(struct inspector *inspector, struct process_details *details)
{
	uint64_t now_ns = monotonic_ns(), user, system, pages;
	char stat[1024];

	details->cpu_percent = details->host_bytes = NAN;
	if (read_text_file(stat, sizeof(stat), "/proc/%u/stat", inspector->target.pid) ||
	    !stat_field(stat, STAT_USER_TIME_FIELD, &user) ||
	    !stat_field(stat, STAT_USER_TIME_FIELD + 1, &system) ||
	    !stat_field(stat, STAT_RSS_FIELD, &pages))
		return;
	details->host_bytes = pages * sysconf(_SC_PAGESIZE);
	if (inspector->cpu_read_ns)
		details->cpu_percent = 100.0 * sub_u64(user + system, inspector->cpu_ticks) *
				       NS_PER_SEC / sysconf(_SC_CLK_TCK) /
				       (now_ns - inspector->cpu_read_ns);
	inspector->cpu_ticks = user + system;
	inspector->cpu_read_ns = now_ns;
}

void inspector_update(struct inspector *inspector, const struct inspection *wanted,
		      struct drmscope *monitor, const struct drmscope_record *report)
{
	struct process_details *details = &inspector->details;

	if (wanted->target.pid != inspector->target.pid) {
		stop_watching(inspector);
		inspector->target = wanted->target;
		inspector->cpu_read_ns = 0;
		*details = (struct process_details){ .pid = wanted->target.pid,
						     .cpu_percent = NAN,
						     .host_bytes = NAN };
		if (details->pid) {
			const char *problem = start_watching(inspector, monitor, report);

			copy_text(details->problem, sizeof(details->problem),
				  problem ? problem : "");
		}
	} else if (inspector->watch) {
		int err = count_interval(inspector, report);

		/* A watch expires during a long pause. */
		if (err == -ETIME && !(err = begin(inspector)))
			details->report = (struct why_report){ 0 };
		else if (!err)
			describe(inspector, details);
		if (err) {
			copy_text(details->problem, sizeof(details->problem), strerror(-err));
			stop_watching(inspector);
		}
	}
	if (details->pid && wanted->is_in_proc)
		read_host_use(inspector, details);
}

void inspector_free(struct inspector *inspector)
{
	stop_watching(inspector);
}
