// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "cmd/why/why.h"
#include "common/format.h"
#include "common/values.h"

static void PRINTF_LIKE(3, 4)
	add_note(struct why *why, struct why_report *report, const char *format, ...)
{
	size_t count = 0;
	va_list args;

	while (count < WHY_MAX_NOTES - 1 && report->notes[count])
		count++;
	va_start(args, format);
	report->notes[count] = arena_vprintf(&why->notes, format, args);
	va_end(args);
}

static void report_threads(const struct why *why, struct why_report *report)
{
	const uint64_t *counts = report->totals->starved_samples;
	double samples = counts[THREAD_RUNNABLE] + counts[THREAD_IN_IO] + counts[THREAD_ASLEEP];
	double waiting = why->threads.cpu_wait_ns /
			 fmax(why->threads.cpu_wait_ns + why->threads.on_cpu_ns, 1);
	double *shares = report->threads.shares;

	report->threads.are_submitters = why->threads.are_submitters;
	if (!samples || !report->has_gaps)
		return;
	report->threads.samples = samples;
	/* /proc has one state for a thread that is on a CPU and one that waits for it. */
	shares[ACTIVITY_ON_CPU] = counts[THREAD_RUNNABLE] * (1 - waiting) / samples;
	shares[ACTIVITY_CPU_WAIT] = counts[THREAD_RUNNABLE] * waiting / samples;
	shares[ACTIVITY_IO] = counts[THREAD_IN_IO] / samples;
	shares[ACTIVITY_ASLEEP] = counts[THREAD_ASLEEP] / samples;
}

static int costliest_first(const void *left, const void *right)
{
	const struct why_kernel *a = left, *b = right;

	return a->gpu_time_ns != b->gpu_time_ns ? (a->gpu_time_ns < b->gpu_time_ns) * 2 - 1 :
						  !a->name - !b->name;
}

static void report_cuda(struct why *why, const struct drmscope_record *totals,
			struct why_report *report)
{
	const struct drmscope_value *jobs = drmscope_record_get(totals, DRMSCOPE_JOBS);

	if (jobs && jobs->reason != DRMSCOPE_VALID)
		add_note(why, report, "CUDA jobs may be missing: %s", jobs->detail);
	if (!why->kernels.count)
		return;
	qsort(why->kernels.items, why->kernels.count, sizeof(struct why_kernel), costliest_first);
	memcpy(report->kernels, why->kernels.items,
	       min_u64(why->kernels.count, LONGEST_KEPT) * sizeof(struct why_kernel));
}

static double max_clock_hz(const struct drmscope *monitor, const char *card)
{
	const struct drmscope_property *clock;
	struct drmscope_device *device;
	double hz;

	if (!card || drmscope_device_open(monitor, card, &device))
		return NAN;
	clock = drmscope_device_find_property(device, "graphics_clock_mhz");
	hz = clock && clock->reason == DRMSCOPE_VALID ? clock->most * 1e6 : NAN;
	drmscope_device_close(device);
	return hz;
}

/* Without pins, a job that was queued before we began is counted for nobody. */
static void report_unowned_jobs(struct why *why, struct why_report *report)
{
	if (sub_u64(why->explainer.unowned_until_ns, why->explainer.begin_ns) <
	    report->wall_ns / 10)
		return;
	if (!why->argv && !report->jobs && report->parts[PART_STARVED].ns == report->wall_ns)
		why_report_set_unknown(report,
				       "the card ran older jobs, which may have been its own");
	add_note(
		why, report,
		"jobs from before the measurement have no known owner, unless `drmscope attach` was run before them");
}

static void report_dependencies(struct why *why, struct why_report *report)
{
	int err = why->dependencies_err;

	if (!err)
		err = drmscope_watch_follow_dependencies(why->session.watch);
	if (err && err != -ENOTSUP &&
	    report->parts[PART_BEHIND].ns + report->parts[PART_BLOCKED].ns >= report->wall_ns / 100)
		add_note(
			why, report,
			"dependencies were not seen (%s), so a wait for one counts as behind others while the ring is busy",
			err == -EPERM	? "that needs root" :
			err == -ENOBUFS ? "some came too fast" :
					  strerror(-err));
}

static void report_traced(struct why *why, struct why_report *report)
{
	uint64_t dropped = session_dropped_jobs(&why->session);

	report_unowned_jobs(why, report);
	if (why->session.watch)
		report_dependencies(why, report);
	if (!report->jobs && report->parts[PART_STARVED].ns == report->wall_ns)
		add_note(
			why, report,
			"it submitted no job at all; a server such as Xorg may be doing that for it");
	if (dropped) {
		report->accuracy = "lower_bound";
		add_note(why, report,
			 "the running time is too low, since %" PRIu64
			 " job%s came too fast to be read",
			 dropped, plural(dropped));
	}
}

void why_make_report(struct why *why, struct why_report *report)
{
	struct session *session = &why->session;
	const struct drmscope_record *totals = session_totals(session);

	explainer_report(&why->explainer, report);
	report->subject = why->subject;
	report->names_users = true;
	if (session->is_injected)
		report_cuda(why, totals, report);
	if (why->has_cuda_jobs || !untraced_report(&why->untraced, totals, report))
		report_traced(why, report);
	else if (report->throttled.ns)
		explainer_describe_throttling(&why->explainer, why->untraced.throttled_card,
					      report);
	report_threads(why, report);
	report->throttling.max_clock_hz = max_clock_hz(session->monitor, report->throttling.card);
}
