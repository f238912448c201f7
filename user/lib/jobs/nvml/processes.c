// SPDX-License-Identifier: MIT
/* The processes that NVML lists on a card, and the weights by which they share its time. */
#include "jobs/nvml/source.h"

#include <errno.h>
#include <signal.h>

#define SPARE_ENTRIES 16 /* for processes that start between two calls */
#define MAX_ENTRIES   65536
#define ATTEMPTS      3

/* Early R535 drivers write entries of this size, with one more member at the end. */
#define LONG_ENTRY_BYTES 32
#define UNWRITTEN	 0x5a
#define PID_LIMIT	 (1 << 22)

/* The card's counter lags by up to this much, so a process that has gone shares it for as long. */
#define COUNTER_LAG_NS (450 * NS_PER_MS)
/* Asking for the processes' samples takes 1.4 ms, and the driver takes few of them. */
#define WEIGHING_PERIOD_NS   (250 * NS_PER_MS)
#define WEIGHTS_LAST_NS	     (1500 * NS_PER_MS)
#define LEAST_SAMPLE_SPAN_NS NS_PER_SEC

typedef int (*list_fn)(nv_device device, unsigned int *count, struct nv_process *processes);

static int ask_for_list(struct nvml_processes *processes, const struct nvml *nvml,
			struct nvidia_question question, list_fn list, unsigned int *count)
{
	int code = NV_ERROR_INSUFFICIENT_SIZE;

	*count = processes->list.count / LONG_ENTRY_BYTES;
	for (int i = 0; i < ATTEMPTS && code == NV_ERROR_INSUFFICIENT_SIZE; i++) {
		size_t room = min_u64(*count, MAX_ENTRIES) + (i || !*count ? SPARE_ENTRIES : 0);

		if (!vec_extend(&processes->list, room * LONG_ENTRY_BYTES))
			return NV_ERROR_MEMORY;
		memset(processes->list.items, UNWRITTEN, room * LONG_ENTRY_BYTES);
		*count = room;
		code = list ? list(nvml->device, count, (void *)processes->list.items) :
			      NV_ERROR_FUNCTION_NOT_FOUND;
		if (code != NV_ERROR_INSUFFICIENT_SIZE)
			code = nvidia_answer(nvml->card, question, count, sizeof(*count), code);
		if (!code && *count > room)
			code = NV_ERROR_INSUFFICIENT_SIZE;
	}
	question.selector++;
	return code  ?:
		       nvidia_answer(nvml->card, question, processes->list.items,
				     (size_t)*count * LONG_ENTRY_BYTES, code);
}

/* Long entries reach past the end of short ones, and have no pid where the second's would be. */
static size_t entry_bytes(const char *list, size_t count)
{
	const struct nv_process *second = (const struct nv_process *)list + 1;

	if (count < 2 || (second->pid && second->pid < PID_LIMIT && second->pid % 4096))
		return sizeof(*second);
	for (size_t at = count * sizeof(*second); at < count * LONG_ENTRY_BYTES; at++)
		if (list[at] != UNWRITTEN)
			return LONG_ENTRY_BYTES;
	return sizeof(*second);
}

static struct nvml_process *find_process(struct nvml_processes *processes, uint32_t pid)
{
	vec_for_each(process, &processes->all)
		if (process->pid == pid)
			return process;
	return NULL;
}

static int add_entry(struct nvml_processes *processes, const struct nvml *nvml,
		     const struct nv_process *entry, bool computes)
{
	uint64_t partition = nvml->part ? UINT64_C(1) << (nvml->part - 1) : 0;
	struct nvml_process *process =
		find_process(processes, entry->pid) ?: vec_push(&processes->all);

	if (!process)
		return NV_ERROR_MEMORY;
	if (!process->pid) {
		/* The weights do not have a new process yet. */
		processes->asked_ns = 0;
		process->is_foreign =
			card_is_live(nvml->card) && kill(entry->pid, 0) && errno == ESRCH;
	}
	if (!process->listed) {
		*process = (struct nvml_process){ .pid = entry->pid,
						  .memory_bytes = entry->memory,
						  .listed = true,
						  .is_foreign = process->is_foreign,
						  .weight = process->weight };
	} else if ((partition & ~process->partitions) &&
		   __builtin_add_overflow(process->memory_bytes, entry->memory,
					  &process->memory_bytes)) {
		process->memory_bytes = UINT64_MAX;
	}
	process->partitions |= partition;
	process->computes |= computes;
	return NV_SUCCESS;
}

/* A process that both computes and draws is in both lists, with the same memory. */
static int add_list(struct nvml_processes *processes, const struct nvml *nvml, bool computes)
{
	list_fn list = computes ? nvml->compute_processes ?: nvml->old_compute_processes :
		       nvml->graphics_processes ?:
						  nvml->old_graphics_processes;
	unsigned int count;
	int code = ask_for_list(processes, nvml,
				computes ? NVML_QUESTION(nvml, compute_processes, 0) :
					   NVML_QUESTION(nvml, graphics_processes, 0),
				list, &count);
	size_t stride = code ? 0 : entry_bytes(processes->list.items, count);

	for (size_t i = 0; !code && i < count; i++) {
		const struct nv_process *entry = (void *)(processes->list.items + i * stride);

		if (entry->pid)
			code = add_entry(processes, nvml, entry, computes);
	}
	return code;
}

void nvml_processes_begin(struct nvml_processes *processes)
{
	vec_for_each(process, &processes->all)
		process->listed = false;
}

int nvml_processes_add(struct nvml_processes *processes, const struct nvml *nvml)
{
	int compute = add_list(processes, nvml, true), graphics = add_list(processes, nvml, false);

	/* A MIG instance cannot draw, and need not have that list. */
	if (graphics == NV_ERROR_NOT_SUPPORTED || graphics == NV_ERROR_FUNCTION_NOT_FOUND)
		graphics = NV_SUCCESS;
	return compute ?: graphics;
}

size_t nvml_processes_end(struct nvml_processes *processes, uint64_t now_ns, bool is_whole)
{
	size_t listed = 0, kept = 0;

	vec_for_each(process, &processes->all) {
		listed += process->listed;
		if (!process->listed)
			process->gone_ns = process->gone_ns ?: now_ns;
		if (process->listed || (is_whole && now_ns - process->gone_ns < COUNTER_LAG_NS))
			processes->all.items[kept++] = *process;
	}
	processes->all.count = kept;
	return listed;
}

/* The first call only asks for the size. The buffer is kept, so that one call is usually enough. */
static int ask_for_samples(struct nvml_processes *processes, const struct nvml *nvml,
			   unsigned int *count)
{
	struct nvidia_question question = NVML_QUESTION(nvml, process_samples, 0);
	int code = NV_ERROR_INSUFFICIENT_SIZE;

	for (int i = 0; i < ATTEMPTS && code == NV_ERROR_INSUFFICIENT_SIZE; i++) {
		size_t room = processes->samples.count;

		*count = room;
		code = NVML_CALL(nvml, process_samples, nvml->device, processes->samples.items,
				 count, processes->newest_us);
		if (code != NV_ERROR_INSUFFICIENT_SIZE && (code || *count <= room))
			code = nvidia_answer(nvml->card, question, count, sizeof(*count), code);
		if (!code && *count > room)
			code = NV_ERROR_INSUFFICIENT_SIZE;
		if (code == NV_ERROR_INSUFFICIENT_SIZE &&
		    !vec_extend(&processes->samples, min_u64(*count, MAX_ENTRIES) + SPARE_ENTRIES))
			return NV_ERROR_MEMORY;
	}
	if (code || !*count)
		return code ?: NV_ERROR_NOT_FOUND;
	question.selector++;
	return nvidia_answer(nvml->card, question, processes->samples.items,
			     *count * sizeof(*processes->samples.items), code);
}

static void clear_weights(struct nvml_processes *processes)
{
	processes->others_weight = 0;
	vec_for_each(process, &processes->all)
		process->weight = 0;
}

/* The driver's buffer may reach back further than the @span_ns that is being shared. */
static double add_samples(struct nvml_processes *processes, size_t count, uint64_t span_ns)
{
	const struct nv_process_sample *samples = processes->samples.items;
	double total = 0;

	for (size_t i = 0; i < count; i++)
		processes->newest_us = max_u64(processes->newest_us, samples[i].time_us);
	for (size_t i = 0; i < count; i++) {
		struct nvml_process *process = find_process(processes, samples[i].pid);

		if (processes->newest_us - samples[i].time_us > span_ns / NS_PER_US ||
		    samples[i].sm > 100)
			continue;
		*(process ? &process->weight : &processes->others_weight) += samples[i].sm;
		total += samples[i].sm;
	}
	return total;
}

void nvml_processes_weigh(struct nvml_processes *processes, const struct nvml *nvml,
			  uint64_t now_ns, uint64_t interval_ns)
{
	unsigned int count;
	int code;

	if (processes->all.count < 2) {
		clear_weights(processes);
		return;
	}
	if (processes->asked_ns && now_ns - processes->asked_ns < WEIGHING_PERIOD_NS)
		return;
	processes->asked_ns = now_ns;
	code = ask_for_samples(processes, nvml, &count);
	if (code == NV_ERROR_NOT_FOUND && processes->weighed_ns &&
	    now_ns - processes->weighed_ns < WEIGHTS_LAST_NS)
		return;

	clear_weights(processes);
	if (!code && add_samples(processes, count, max_u64(interval_ns, LEAST_SAMPLE_SPAN_NS)))
		processes->weighed_ns = now_ns;
	else if (!code || code == NV_ERROR_NOT_FOUND) /* which says that none of them has worked */
		processes->others_weight = 1;
}

void nvml_processes_free(struct nvml_processes *processes)
{
	vec_free(&processes->all);
	vec_free(&processes->list);
	vec_free(&processes->samples);
}
