// SPDX-License-Identifier: MIT
#include "sensor/nvml.h"

#define SOURCE "nvml"

#define SPARE_ENTRIES 16 /* for those that start between two calls */
#define MAX_ENTRIES   65536
#define ATTEMPTS      3

typedef int (*list_fn)(nv_device device, unsigned int *count, struct nv_process *processes);

static void append_running(struct nvml_processes *processes, const struct nvml *nvml, list_fn list)
{
	size_t used = processes->running.count;
	int code = NV_ERROR_INSUFFICIENT_SIZE;
	unsigned int count = 0, room = 0;

	for (int i = 0; list && i < ATTEMPTS && code == NV_ERROR_INSUFFICIENT_SIZE; i++) {
		room = count = min_u64(count, MAX_ENTRIES) + SPARE_ENTRIES;
		if (!vec_extend(&processes->running, used + room))
			break;
		code = list(nvml->device, &count, processes->running.items + used);
	}
	processes->running.count = used + (code ? 0 : min_u64(count, room));
}

static int read_samples(struct nvml_processes *processes, const struct nvml *nvml)
{
	unsigned int count = 0;
	int code = NVML_GET(nvml, samples, NULL, &count, processes->newest_us);

	processes->samples.count = 0;
	if (count && (!code || code == NV_ERROR_INSUFFICIENT_SIZE)) {
		count = min_u64(count, MAX_ENTRIES) + SPARE_ENTRIES;
		if (!vec_extend(&processes->samples, count))
			return NV_ERROR_INSUFFICIENT_SIZE;
		code = NVML_GET(nvml, samples, processes->samples.items, &count,
				processes->newest_us);
		processes->samples.count = code ? 0 : min_u64(count, processes->samples.count);
	}
	vec_for_each(sample, &processes->samples)
		processes->newest_us = max_u64(processes->newest_us, sample->time_us);
	return code == NV_ERROR_NOT_FOUND ? NV_SUCCESS : code; /* none has worked since */
}

/* The mean load of its busiest engine. An idle process has no samples. */
static double busy_percent(const struct nvml_processes *processes, unsigned int pid)
{
	double total = 0;
	size_t count = 0;

	vec_for_each(sample, &processes->samples) {
		if (sample->pid != pid)
			continue;
		total += max_u64(sample->sm, max_u64(sample->encoder, sample->decoder));
		count++;
	}
	return count ? total / count : 0;
}

/* One that both computes and draws is in both lists, with the same memory. */
static bool is_repeated(const struct nv_process *first, const struct nv_process *process)
{
	while (first->pid != process->pid)
		first++;
	return first != process;
}

void nvml_processes_read(struct nvml_processes *processes, const struct nvml *nvml,
			 struct drmscope_record *record)
{
	const struct drmscope_value *load = record_valid(record, DRMSCOPE_DRIVER_BUSY_PERCENT);
	struct unavailable why;
	int code;

	processes->running.count = 0;
	append_running(processes, nvml, nvml->compute_processes);
	append_running(processes, nvml, nvml->graphics_processes);
	if (!processes->running.count)
		return;
	code = read_samples(processes, nvml);
	if (code)
		nvml_explain(nvml, code, &why);

	vec_for_each(process, &processes->running) {
		struct drmscope_record *child;

		if (is_repeated(processes->running.items, process))
			continue;
		child = record_add_child(record, DRMSCOPE_SCOPE_PROCESS);
		record_u64(child, DRMSCOPE_PID, NULL, process->pid);
		if (code)
			record_absent(child, DRMSCOPE_BUSY_PERCENT, why.reason, "%s", why.detail);
		else if (!processes->samples.count && load && load->real > 0)
			record_absent(child, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_PREVIOUS_READING,
				      "NVML has taken no sample since the last reading");
		else
			record_real(child, DRMSCOPE_BUSY_PERCENT, SOURCE,
				    busy_percent(processes, process->pid));
		if (process->memory == UINT64_MAX)
			record_absent(child, DRMSCOPE_MEMORY_USED_BYTES, DRMSCOPE_NO_SUCH_READING,
				      "NVML does not know this process's memory");
		else
			record_u64(child, DRMSCOPE_MEMORY_USED_BYTES, SOURCE, process->memory);
	}
}

void nvml_processes_free(struct nvml_processes *processes)
{
	vec_free(&processes->running);
	vec_free(&processes->samples);
}
