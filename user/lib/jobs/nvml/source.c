// SPDX-License-Identifier: MIT
/* A card under NVIDIA's own driver: its busy time, and the processes that share it. */
#include "jobs/nvml/source.h"

#include <errno.h>

#include "jobs/job_source.h"

#define RELOAD_NS (60 * NS_PER_SEC) /* how often to look for a library that is missing */

struct nvml_card {
	struct nvml nvml;
	uint64_t reload_ns;
	bool may_sleep;
	bool warned_of_gaps;
	bool has_gpm;
	struct gpm *gpm; /* of the whole card; NULL while it is not in use */
	struct nvml_samples samples;
	struct nvml_processes processes;
	struct nvml_mig mig;
	struct nvml_xids xids;

	/* Of the last fetch. */
	bool fetched; /* and not read yet */
	uint64_t fetched_ns;
	struct nvml_load load;
	bool has_work;
	struct unavailable no_list; /* its reason is DRMSCOPE_VALID if the list is whole */

	/* A fetch fills one of these, while reports that it is too late for show the other. */
	struct {
		struct arena arena;
		struct drmscope_record *record;
	} readings[2];
	unsigned int latest;
	struct unavailable why_unlisted;
};

static bool prepare(struct job_card *card)
{
	struct nvml_card *state = card->state;

	state->may_sleep = card->status->power.may_sleep;
	if (card->status->power.suspended) {
		state->processes.all.count = 0;
		state->readings[state->latest].record = NULL;
	} else if (!card->status->may_wake && !state->warned_of_gaps) {
		state->warned_of_gaps = true;
		log_message(
			card->source->env->log, DRMSCOPE_LOG_ADVICE,
			"%s is seldom read while idle, so that it can suspend, and its busy time "
			"may miss work; to count all of it, write \"on\" to %s/power/control",
			card->card.id, card->card.path);
	}
	return card->status->may_wake && monotonic_ns() >= state->reload_ns;
}

static void close_library(struct nvml_card *state)
{
	gpm_free(state->gpm);
	state->gpm = NULL;
	nvml_mig_close(&state->mig);
	nvml_xids_close(&state->xids, &state->nvml);
	nvml_close(&state->nvml);
}

static bool open_library(struct nvml_card *state, const struct card *card,
			 struct drmscope_record *record)
{
	static const enum drmscope_metric offered[] = { DRMSCOPE_ACTIVITIES_PERCENT,
							DRMSCOPE_XID_ERRORS,
							DRMSCOPE_DRIVER_PROCESS_COUNT };
	struct unavailable *why = &state->no_list;

	if (state->nvml.card)
		return true;
	if (nvml_open(&state->nvml, card, why)) {
		state->has_gpm = nvml_has_gpm(&state->nvml);
		return true;
	}
	if (why->reason == DRMSCOPE_LIBRARY_NOT_FOUND)
		state->reload_ns = monotonic_ns() + RELOAD_NS;
	for (size_t i = 0; i < ARRAY_SIZE(offered); i++)
		record_absent(record, offered[i], why->reason, "%s", why->detail);
	return false;
}

static void read_processes(struct nvml_card *state, uint64_t now_ns, struct drmscope_record *record)
{
	const struct nvml *nvml = &state->nvml;
	size_t count;
	int code;

	nvml_processes_begin(&state->processes);
	nvml_mig_read(&state->mig, nvml, state->has_gpm, &state->processes, record);
	code = state->mig.count ? state->mig.list_code :
				  nvml_processes_add(&state->processes, nvml);
	count = nvml_processes_end(&state->processes, now_ns, !code);

	state->no_list.reason = DRMSCOPE_VALID;
	if (nvml_got(nvml, code, DRMSCOPE_DRIVER_PROCESS_COUNT, record))
		record_u64(record, DRMSCOPE_DRIVER_PROCESS_COUNT, NVML_SOURCE, count);
	else
		nvml_explain(nvml, code, &state->no_list);
}

static int read_whole_card(struct nvml_card *state, struct gpm_reading *reading)
{
	int code;

	if (!state->has_gpm)
		return NV_ERROR_NOT_SUPPORTED;
	if (!card_is_live(state->nvml.card))
		return NV_SUCCESS;
	code = state->gpm ? NV_SUCCESS : gpm_new(&state->nvml, GPM_WHOLE_CARD, &state->gpm);
	return code ?: gpm_read(state->gpm, reading);
}

static void read_load(struct nvml_card *state, uint64_t now_ns, struct drmscope_record *record)
{
	bool by_instance = state->mig.count && !state->mig.gpm_code;
	struct gpm_reading reading = by_instance ? state->mig.total : (struct gpm_reading){ 0 };
	int code = by_instance ? NV_SUCCESS : read_whole_card(state, &reading);
	const struct nvml *nvml = &state->nvml;
	struct nv_utilization moment = { 0 };

	gpm_record(nvml, &reading, code, state->has_gpm && !state->mig.count, record);
	if (by_instance) {
		gpm_free(state->gpm);
		state->gpm = NULL;
	}
	/* GPM needs the library to stay open, which it does not for an idle card that may sleep. */
	if (!code && card_is_live(nvml->card) && (!state->may_sleep || state->has_work)) {
		state->samples = (struct nvml_samples){ 0 };
		state->load = (struct nvml_load){
			.source = GPM_SOURCE,
			.accuracy = by_instance ? ACCURACY_ESTIMATED : ACCURACY_EXACT,
			.has_percent = reading.has_figures,
			.percent = reading.values[GPM_BUSY],
			.gained_ns = reading.gained_ns,
		};
	} else {
		nvml_samples_read(&state->samples, nvml, now_ns, &state->load);
	}
	if (state->load.has_percent)
		state->has_work = state->load.percent >= LEAST_WORK_PERCENT;
	else
		state->has_work = !NVML_GET(nvml, utilization, &moment) && moment.gpu;
}

static void fetch(struct job_card *card)
{
	struct nvml_card *state = card->state;
	struct arena *arena = &state->readings[!state->latest].arena;
	uint64_t now_ns = monotonic_ns(),
		 interval_ns = state->fetched_ns ? now_ns - state->fetched_ns : 0;
	struct drmscope_record *record;

	arena_reset(arena);
	record = state->readings[!state->latest].record = record_new(arena);
	state->fetched = true;
	state->fetched_ns = now_ns;
	state->load = (struct nvml_load){ 0 };
	if (!record || !open_library(state, &card->card, record)) {
		state->processes.all.count = 0;
		state->has_work = false;
		return;
	}
	nvml_xids_read(&state->xids, &state->nvml, record);
	read_processes(state, now_ns, record);
	read_load(state, now_ns, record);
	if (state->mig.count)
		nvml_mig_weigh(&state->mig, &state->processes);
	else if (state->has_work || state->processes.all.count < 2)
		nvml_processes_weigh(&state->processes, &state->nvml, now_ns, interval_ns);

	/* The open library holds the card's node, which keeps the card awake. */
	if (state->may_sleep && !state->has_work)
		close_library(state);
}

static void describe_process(const struct nvml_process *process, struct usage *usage)
{
	static const struct unavailable no_memory = { DRMSCOPE_NO_SUCH_READING,
						      "NVML does not know this process's memory" };

	usage->shares = true;
	usage->weight = process->weight;
	usage->shared_engine = process->computes ? ENGINE_COMPUTE : ENGINE_GRAPHICS;
	usage->partitions = process->listed ? process->partitions : 0;
	if (process->listed && process->memory_bytes == UINT64_MAX)
		usage->figures[FIGURE_VIDEO_MEMORY] = figure_absent(&no_memory);
	else
		usage->figures[FIGURE_VIDEO_MEMORY] =
			figure_u64(NVML_SOURCE, process->listed ? process->memory_bytes : 0);
}

static void describe_card_usage(struct nvml_card *state, struct card_usage *usage)
{
	const struct nvml_load *load = &state->load;

	usage->readings = state->readings[state->latest].record;
	usage->active = state->has_work;
	usage->counter = load->source;
	usage->accuracy = load->accuracy;
	usage->gained_ns = load->gained_ns;
	usage->busy_percent = load->has_percent ? figure_real(load->source, load->percent) :
						  figure_absent(&needs_two_readings);

	state->why_unlisted = state->no_list;
	usage->unlisted.shares = true;
	usage->unlisted.weight = state->processes.others_weight;
	usage->unlisted.figures[FIGURE_VIDEO_MEMORY] = state->no_list.reason == DRMSCOPE_VALID ?
							       figure_u64(NVML_SOURCE, 0) :
							       figure_absent(&state->why_unlisted);
}

static int read_card(struct job_card *card)
{
	struct nvml_card *state = card->state;

	if (state->fetched) {
		state->latest = !state->latest;
	} else {
		state->load = (struct nvml_load){ 0 };
		state->has_work = false;
	}
	state->fetched = false;
	describe_card_usage(state, &card->usage);
	vec_for_each(process, &state->processes.all) {
		struct usage_row *row =
			usage_add_process(&card->usage, card->source->env->arena, process->pid);

		if (!row)
			return -ENOMEM;
		/* In a container, NVML may give the host's pids. */
		row->owner.outside =
			process->is_foreign && !pid_view_is_host(&card->source->env->view->pids);
		describe_process(process, &row->usage);
	}
	return state->readings[state->latest].arena.failed ? -ENOMEM : 0;
}

static bool serves(const struct card *card)
{
	return card->traits.nvml_lists_processes;
}

static void release_card(void *card_state)
{
	struct nvml_card *state = card_state;

	close_library(state);
	nvml_processes_free(&state->processes);
	vec_free(&state->xids.counts);
	for (size_t i = 0; i < ARRAY_SIZE(state->readings); i++)
		arena_free(&state->readings[i].arena);
}

const struct job_source_ops nvml_source = {
	.name = NVML_SOURCE,
	.serves = serves,
	.card_state_size = sizeof(struct nvml_card),
	.release_card = release_card,
	.prepare = prepare,
	.fetch = fetch,
	.read = read_card,
};
