// SPDX-License-Identifier: MIT
/* The totals of the injected processes, and whether they are complete. */
#include <inttypes.h>
#include <stdio.h>

#include "jobs/injected/injected.h"

const char *cuda_process_gap(const struct cuda_process *process, char *buffer, size_t size)
{
	switch (process->state) {
	case WIRE_NO_CUPTI:
		return "was not traced, because no libcupti of CUDA 12 or 13 was found";
	case WIRE_REFUSED:
		snprintf(buffer, size, "was not traced, because CUPTI failed with error %" PRIu32,
			 process->cupti_error);
		return buffer;
	case WIRE_IN_USE:
		return "was not traced, because a profiler or debugger was already using CUPTI";
	case WIRE_TAKEN_OVER:
		return "ran a profiler of its own, which took CUPTI over and may have been disturbed "
		       "(use --no-inject with a profiler)";
	case WIRE_TRACING:
		return process->exited ? "ended without sending its last records, as after _exit, "
					 "exec or a fatal signal" :
					 "was still running";
	case WIRE_NO_CUDA:
	case WIRE_FINISHED:
		if (!process->lost && !process->rejected)
			return NULL;
		snprintf(buffer, size,
			 "had %" PRIu64 " records dropped, and %" PRIu64
			 " with no valid time or card",
			 process->lost, process->rejected);
		return buffer;
	default:
		return "has overwritten its records";
	}
}

static void report_gap(const struct injection *injection, struct drmscope_record *report)
{
	const struct cuda_process *culprit = NULL;
	char buffer[128];

	/* A disturbed profiler is what the user most needs to hear of. */
	vec_for_each(process, &injection->reader.processes)
		if (cuda_process_gap(process, buffer, sizeof(buffer)) &&
		    (!culprit || process->state == WIRE_TAKEN_OVER))
			culprit = process;
	if (culprit)
		record_absent(report, DRMSCOPE_JOBS, DRMSCOPE_QUERY_FAILED,
			      "%s (pid %" PRIu32 ") %s", culprit->name, culprit->pid,
			      cuda_process_gap(culprit, buffer, sizeof(buffer)));
	else if (injection->turned_away)
		record_absent(report, DRMSCOPE_JOBS, DRMSCOPE_QUERY_FAILED,
			      "a process's records could not be received: %s",
			      strerror(injection->turned_away));
}

/* Returns the busy time. */
static uint64_t report_usage(struct cuda_usage *usage, const char *accuracy,
			     struct drmscope_record *record)
{
	uint64_t busy_ns = 0, error_ns = 0, memory_bytes = peak_bytes(&usage->memory);

	for (enum cuda_engine engine = 0; engine < CUDA_ENGINES; engine++) {
		uint64_t ns = coverage_ns(&usage->engines[engine]);

		if (ns)
			record_member_u64(record, DRMSCOPE_ENGINES_NS, cuda_engine_name(engine),
					  CUDA_SOURCE, ns);
		busy_ns += ns;
		error_ns += usage->engines[engine].error_ns;
	}
	record_u64(record, DRMSCOPE_BUSY_NS, CUDA_SOURCE, busy_ns);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, CUDA_SOURCE,
		    error_ns > busy_ns / 10000 ? "estimated" : accuracy);
	record_u64(record, DRMSCOPE_JOBS, CUDA_SOURCE, usage->jobs);
	if (usage->has_waits)
		record_u64(record, DRMSCOPE_WAIT_NS, CUDA_SOURCE, usage->wait_ns);
	else
		record_absent(record, DRMSCOPE_WAIT_NS, DRMSCOPE_NO_SUCH_READING, CUDA_NO_WAITS);
	record_absent(record, DRMSCOPE_ERRORS, DRMSCOPE_NO_SUCH_READING, CUDA_NO_ERRORS);
	if (memory_bytes)
		record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, CUDA_SOURCE, memory_bytes);
	return busy_ns;
}

static struct cuda_usage *usage_of(const struct cuda_process *process, size_t card)
{
	return card < process->usage.count ? &process->usage.items[card] : NULL;
}

static uint64_t sum_over_processes(const struct reader *reader, size_t card)
{
	uint64_t sum_ns = 0;

	vec_for_each(process, &reader->processes)
		for (enum cuda_engine engine = 0; usage_of(process, card) && engine < CUDA_ENGINES;
		     engine++)
			sum_ns += coverage_ns(&usage_of(process, card)->engines[engine]);
	return sum_ns;
}

static void report_card(struct reader *reader, size_t index, struct drmscope_record *device)
{
	struct cuda_card *card = &reader->cards.items[index];
	/* The card gives its processes turns, and a job's record includes the others' turns. */
	bool took_turns =
		report_usage(&card->usage, "exact", device) < sum_over_processes(reader, index);

	record_text(device, DRMSCOPE_ID, NULL, card->id);
	vec_for_each(process, &reader->processes) {
		struct cuda_usage *usage = usage_of(process, index);
		struct drmscope_record *record;

		if (!usage || (!usage->jobs && !usage->memory.arrivals))
			continue;
		record = record_add_child(device, DRMSCOPE_SCOPE_PROCESS);
		record_text(record, DRMSCOPE_KIND, NULL, "process");
		record_u64(record, DRMSCOPE_PID, NULL, process->pid);
		record_text(record, DRMSCOPE_NAME, NULL, process->name);
		record_u64(record, DRMSCOPE_UID, NULL, process->uid);
		record_u64(record, DRMSCOPE_EXITED, NULL, process->exited);
		report_usage(usage, took_turns ? "upper_bound" : "exact", record);
	}
}

static void report_process(const struct cuda_process *process, struct drmscope_record *record)
{
	uint64_t jobs = 0;

	vec_for_each(usage, &process->usage)
		jobs += usage->jobs;
	record_u64(record, DRMSCOPE_PID, NULL, process->pid);
	record_text(record, DRMSCOPE_NAME, NULL, process->name);
	record_u64(record, DRMSCOPE_EXITED, NULL, process->exited);
	if (process->state >= WIRE_TRACING)
		record_u64(record, DRMSCOPE_JOBS, CUDA_SOURCE, jobs);
}

void injection_report(struct injection *injection, struct drmscope_record *record)
{
	struct reader *reader = &injection->reader;

	report_gap(injection, record);
	for (size_t i = 0; i < reader->cards.count; i++)
		if (reader->cards.items[i].usage.jobs)
			report_card(reader, i, record_add_child(record, DRMSCOPE_SCOPE_DEVICE));
	vec_for_each(process, &reader->processes)
		if (process->state != WIRE_NO_CUDA)
			report_process(process, record_add_child(record, DRMSCOPE_SCOPE_PROCESS));
}
