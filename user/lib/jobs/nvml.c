// SPDX-License-Identifier: MIT
/* The processes on a card under NVIDIA's own driver, with their memory and sampled load. */
#include <errno.h>

#include "base/clock.h"
#include "device/nvidia.h"
#include "jobs/job_source.h"

#define SOURCE "nvml"

#define SPARE_ENTRIES 16 /* for processes that start between two calls */
#define MAX_ENTRIES   65536
#define ATTEMPTS      3
#define RELOAD_NS     (60 * NS_PER_SEC) /* how often to look for a library that is missing */

typedef int (*list_fn)(nv_device device, unsigned int *count, struct nv_process *processes);

struct nvml_card {
	struct nvml nvml;
	uint64_t reload_ns;
	bool may_sleep;
	VEC(struct nv_process) running;
	VEC(struct nv_sample) samples;
	unsigned long long newest_us;  /* of the samples seen so far */
	struct unavailable no_samples; /* its reason is DRMSCOPE_VALID if `samples` can be used */
	uint64_t read_ns;
};

static bool prepare(struct job_card *card)
{
	struct nvml_card *state = card->state;

	state->may_sleep = card->status->power.may_sleep;
	if (card->status->power.suspended)
		state->running.count = 0;
	return card->status->may_wake && monotonic_ns() >= state->reload_ns;
}

static void append_running(struct nvml_card *state, list_fn list)
{
	size_t used = state->running.count;
	int code = NV_ERROR_INSUFFICIENT_SIZE;
	unsigned int count = 0, room = 0;

	for (int i = 0; list && i < ATTEMPTS && code == NV_ERROR_INSUFFICIENT_SIZE; i++) {
		room = count = min_u64(count, MAX_ENTRIES) + SPARE_ENTRIES;
		if (!vec_extend(&state->running, used + room))
			break;
		code = list(state->nvml.device, &count, state->running.items + used);
	}
	state->running.count = used + (code ? 0 : min_u64(count, room));
}

static void read_samples(struct nvml_card *state)
{
	const struct nvml *nvml = &state->nvml;
	struct nv_utilization load = { 0 };
	unsigned int count = 0;
	int code = NVML_GET(nvml, samples, NULL, &count, state->newest_us);

	state->samples.count = 0;
	if (count && (!code || code == NV_ERROR_INSUFFICIENT_SIZE)) {
		count = min_u64(count, MAX_ENTRIES) + SPARE_ENTRIES;
		code = NV_ERROR_INSUFFICIENT_SIZE;
		if (vec_extend(&state->samples, count))
			code = NVML_GET(nvml, samples, state->samples.items, &count,
					state->newest_us);
		state->samples.count = code ? 0 : min_u64(count, state->samples.count);
	}
	vec_for_each(sample, &state->samples)
		state->newest_us = max_u64(state->newest_us, sample->time_us);

	state->no_samples.reason = DRMSCOPE_VALID;
	if (code && code != NV_ERROR_NOT_FOUND) /* which says that no process has worked since */
		nvml_explain(nvml, code, &state->no_samples);
	else if (!state->samples.count && !NVML_GET(nvml, utilization, &load) && load.gpu)
		unavailable_set(&state->no_samples, DRMSCOPE_NO_PREVIOUS_READING,
				"NVML has taken no sample since the last reading");
}

static void fetch(struct job_card *card)
{
	struct nvml_card *state = card->state;
	struct unavailable why;

	state->read_ns = monotonic_ns();
	state->running.count = 0;
	if (!state->nvml.library && !nvml_open(&state->nvml, &card->card, &why)) {
		if (why.reason == DRMSCOPE_LIBRARY_NOT_FOUND)
			state->reload_ns = state->read_ns + RELOAD_NS;
		return;
	}
	append_running(state, state->nvml.compute_processes);
	append_running(state, state->nvml.graphics_processes);
	if (state->running.count)
		read_samples(state);
	/* The open library holds the card's node, which keeps the card awake. */
	if (state->may_sleep)
		nvml_close(&state->nvml);
}

/* The mean load of its busiest engine. An idle process has no samples. */
static double busy_percent(const struct nvml_card *state, unsigned int pid)
{
	double total = 0;
	size_t count = 0;

	vec_for_each(sample, &state->samples) {
		if (sample->pid != pid)
			continue;
		total += max_u64(sample->sm, max_u64(sample->encoder, sample->decoder));
		count++;
	}
	return count ? total / count : 0;
}

/* A process that both computes and draws is in both lists, with the same memory. */
static bool is_repeated(const struct nv_process *first, const struct nv_process *process)
{
	while (first->pid != process->pid)
		first++;
	return first != process;
}

static void describe(const struct nvml_card *state, const struct nv_process *process,
		     struct usage *usage)
{
	static const struct unavailable no_memory = { DRMSCOPE_NO_SUCH_READING,
						      "NVML does not know this process's memory" };

	usage->accuracy = ACCURACY_SAMPLED;
	usage->percents[0] = busy_percent(state, process->pid);
	usage->last_work_ns = usage->percents[0] ? state->read_ns : 0;
	usage->figures[FIGURE_BUSY_PERCENT] = state->no_samples.reason == DRMSCOPE_VALID ?
						      figure_real(SOURCE, 0) :
						      figure_absent(&state->no_samples);
	usage->figures[FIGURE_VIDEO_MEMORY] = process->memory == UINT64_MAX ?
						      figure_absent(&no_memory) :
						      figure_u64(SOURCE, process->memory);
}

static int read_card(struct job_card *card)
{
	struct nvml_card *state = card->state;

	vec_for_each(process, &state->running) {
		struct usage_row *row;

		if (is_repeated(state->running.items, process))
			continue;
		row = usage_add_process(&card->usage, card->source->env->arena, process->pid);
		if (!row)
			return -ENOMEM;
		describe(state, process, &row->usage);
	}
	return 0;
}

static bool serves(const struct card *card)
{
	return card->traits.nvml_lists_processes;
}

static void release_card(void *card_state)
{
	struct nvml_card *state = card_state;

	nvml_close(&state->nvml);
	vec_free(&state->running);
	vec_free(&state->samples);
}

const struct job_source_ops nvml_source = {
	.name = SOURCE,
	.serves = serves,
	.card_state_size = sizeof(struct nvml_card),
	.release_card = release_card,
	.prepare = prepare,
	.fetch = fetch,
	.read = read_card,
};
