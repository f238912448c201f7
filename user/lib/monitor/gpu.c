// SPDX-License-Identifier: MIT
#include "monitor/gpu.h"

#include <errno.h>

#include "monitor/emit.h"

static void start_sampler(struct gpu *gpu, const struct drmscope_options *options)
{
	if (!gpu->card.traits.has_grbm)
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"only amdgpu shows its blocks");
	else if (!card_is_live(&gpu->card))
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"a capture has no registers");
	else if (!options->block_rate_hz)
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"register sampling is turned off");
	else if (!(gpu->grbm = grbm_new(&gpu->card, options->block_rate_hz,
					options->flags & DRMSCOPE_SPARSE_BLOCKS)))
		unavailable_set(&gpu->no_blocks, DRMSCOPE_QUERY_FAILED, "starting the sampler: %s",
				strerror(errno));
}

struct gpu *gpu_new(const struct card *card, struct gpu_history *history,
		    struct job_source *sources, const struct drmscope_options *options)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu));

	if (!gpu)
		return NULL;
	gpu->card = *card;
	gpu->card.earlier_joules = history->totals.counter_joules = history->totals.joules.real;
	gpu->card.measures_command = options->flags & DRMSCOPE_MEASURES_COMMAND;
	/* The lists of ids are slow to read, and NVML's name is better. */
	if (!card_has_api(card, API_NVML))
		card_find_name(&gpu->card);
	gpu->history = history;
	gpu->device = dir_open("%s", card->path);
	gpu->inputs =
		(struct card_inputs){ .traits = &gpu->card.traits, .live = card_is_live(card) };
	for (size_t i = 0; i < MAX_SOURCES && sources[i].ops; i++) {
		if (sources[i].ops->serves && !sources[i].ops->serves(card))
			continue;
		gpu->jobs[i] = job_card_new(&sources[i], &gpu->card, &gpu->status);
		if (!gpu->jobs[i])
			goto err_free;
		gpu->inputs.sources[i] = &gpu->jobs[i]->usage;
	}
	for (enum sensor_class class = 0; class < SENSOR_CLASS_COUNT; class ++) {
		gpu->sensors[class] = sensors_new(&gpu->card, class);
		if (!gpu->sensors[class])
			goto err_free;
	}
	start_sampler(gpu, options);
	return gpu;

err_free:
	gpu_free(gpu);
	return NULL;
}

void gpu_free(struct gpu *gpu)
{
	if (!gpu)
		return;
	/* The sampler's thread may outlive this call, and its probe must not. */
	if (gpu->grbm)
		grbm_set_mode(gpu->grbm, GRBM_OFF, NULL, NULL);
	grbm_free(gpu->grbm);
	for (enum sensor_class class = 0; class < SENSOR_CLASS_COUNT; class ++)
		sensors_free(gpu->sensors[class]);
	for (size_t i = 0; i < MAX_SOURCES; i++) {
		job_card_free(gpu->jobs[i]);
		tenants_clear_list(&gpu->history->tenants, i);
	}
	dir_close(gpu->device);
	free(gpu);
}

/* The sources that must be fetched, and the driver's load, are still those of the last snapshot. */
static bool is_active(const struct gpu *gpu)
{
	struct figure driver = gpu->inputs.driver_percent;
	bool active =
		driver.source && driver.real > 0 && !gpu->card.traits.busy_percent_is_unreliable;

	if (gpu->status.traced)
		return gpu->status.traced->active || gpu->history->totals.excess_intervals;
	for (size_t i = 0; i < MAX_SOURCES; i++)
		active |= gpu->jobs[i] &&
			  (gpu->jobs[i]->usage.active || gpu->jobs[i]->usage.needs_reading);
	return active;
}

bool gpu_was_idle(const struct gpu *gpu)
{
	const struct card_figures *card = &gpu->figures;

	if (!gpu->inputs.interval_ns || card->bypassed || is_active(gpu))
		return false;
	/* Nothing shows when work begins on a card that is not traced, unless none is measured. */
	return card->traced ? card->busy_percent.source != NULL : !card->busy_ns.source;
}

static bool may_wake(struct gpu *gpu, uint64_t now_ns)
{
	if (gpu->status.power.suspended)
		return false;
	if (!card_is_live(&gpu->card) || gpu->readings < 2 || is_active(gpu))
		return true;
	for (enum sensor_class class = SENSOR_WAKING; class <= SENSOR_SLOW; class ++)
		gpu->woken_ns =
			max_u64(gpu->woken_ns, sensors_quiet_since(gpu->sensors[class], now_ns));
	return power_allows_reading(&gpu->status.power, sub_u64(now_ns, gpu->woken_ns), now_ns);
}

void gpu_request_jobs(struct gpu *gpu, uint64_t now_ns)
{
	gpu->status.power = power_read(gpu->device);
	/* Only a reading shows when work begins on NVIDIA's cards. */
	if (gpu->is_measured ||
	    (gpu->card.measures_command && gpu->card.traits.nvml_lists_processes))
		gpu->status.power.may_sleep = false;
	gpu->status.may_wake = may_wake(gpu, now_ns);
	for (size_t i = 0; i < MAX_SOURCES; i++)
		if (gpu->jobs[i])
			job_card_request(gpu->jobs[i]);
}

void gpu_request_sensors(struct gpu *gpu, uint64_t now_ns)
{
	bool wanted = gpu->status.may_wake;

	/* Only the sensors show what queues do, and the driver keeps their card awake anyway. */
	for (size_t i = 0; i < MAX_SOURCES; i++)
		wanted |= gpu->jobs[i] && (gpu->jobs[i]->usage.has_queues ||
					   (!gpu->status.traced && gpu->jobs[i]->usage.active));
	sensors_request(gpu->sensors[SENSOR_PASSIVE]);
	if (gpu->status.power.suspended || !wanted)
		return;
	gpu->woken_ns = now_ns;
	gpu->readings += gpu->readings < 2;
	sensors_request(gpu->sensors[SENSOR_WAKING]);
	sensors_request(gpu->sensors[SENSOR_SLOW]);
}

/* Of two sensors that give one figure, the first in this order is used. */
static const enum sensor_class sensor_order[] = { SENSOR_WAKING, SENSOR_SLOW, SENSOR_PASSIVE };

/* If no sensor gives @metric, sets @why to the first reason that any has given. */
static struct figure sensor_figure(const struct gpu *gpu, enum drmscope_metric metric,
				   struct unavailable *why)
{
	const struct drmscope_value *absent = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sensor_order); i++) {
		const struct drmscope_value *value =
			drmscope_record_get(gpu->sensor_values[sensor_order[i]], metric);

		if (value && value->reason == DRMSCOPE_VALID)
			return figure_real(value->source, value->real);
		absent = absent ?: value;
	}
	if (why && absent)
		unavailable_set(why, absent->reason, "%s", absent->detail);
	return figure_absent(NULL);
}

void gpu_collect_sensors(struct gpu *gpu, uint64_t deadline_ns)
{
	static const struct unavailable late = { DRMSCOPE_QUERY_FAILED,
						 "the card's sensors have not answered yet" };
	struct card_inputs *in = &gpu->inputs;
	uint64_t read_ns[SENSOR_CLASS_COUNT] = { 0 };

	in->suspended = gpu->status.power.suspended;
	for (enum sensor_class class = 0; class < SENSOR_CLASS_COUNT; class ++)
		gpu->sensor_values[class] =
			in->suspended && class != SENSOR_PASSIVE ?
				NULL :
				sensors_collect(gpu->sensors[class],
						class == SENSOR_WAKING ? deadline_ns : 0,
						&read_ns[class]);
	gpu->sensors_read_ns = read_ns[SENSOR_WAKING];
	if (gpu->sensors_read_ns)
		card_explain_unavailable(&gpu->card, &gpu->no_value);
	else
		gpu->no_value = in->suspended ? card_sleeps : late;

	gpu->no_energy = gpu->no_value;
	in->sensors_fresh = gpu->sensors_read_ns >= in->now_ns;
	in->sensors_skipped = !gpu->status.may_wake;
	in->driver_percent = sensor_figure(gpu, DRMSCOPE_DRIVER_BUSY_PERCENT, NULL);
	in->watts = sensor_figure(gpu, DRMSCOPE_POWER_WATTS, NULL);
	in->joules = sensor_figure(gpu, DRMSCOPE_ENERGY_JOULES, &gpu->no_energy);
	if (!in->joules.source)
		in->joules.why = &gpu->no_energy;
}

static enum grbm_mode sampling_mode(const struct card_figures *card)
{
	bool queues_work = card->has_queues && card->driver_percent.real > 0;

	if (!card->traced)
		return queues_work || (card->clients && card->clients->active) ? GRBM_FREE :
										 GRBM_OFF;
	return queues_work || card->traced->shaders.untracked_job ? GRBM_FREE : GRBM_DURING_JOBS;
}

static void emit_blocks(struct gpu *gpu, struct drmscope_record *record)
{
	static const struct shader_usage untraced;
	const struct shader_usage *shaders =
		gpu->figures.traced ? &gpu->figures.traced->shaders : &untraced;
	enum grbm_mode mode = sampling_mode(&gpu->figures);
	const struct unavailable *why = gpu->grbm ? NULL : &gpu->no_blocks;

	/* Samples that were taken only during jobs would show other work as idle. */
	if (!why && (!gpu->inputs.interval_ns || (gpu->sampling_during_jobs && mode == GRBM_FREE)))
		why = &needs_two_readings;
	emit_figure(record, DRMSCOPE_BLOCK_SAMPLES, figure_absent(why));
	emit_figure(record, DRMSCOPE_BLOCKS_PERCENT, figure_absent(why));
	if (!why && (!gpu->inputs.suspended || shaders->gained_ns))
		grbm_report(gpu->grbm, 100.0 * shaders->gained_ns / gpu->inputs.interval_ns,
			    shaders->copied, record);

	if (gpu->grbm && !(gpu->sampling_during_jobs && mode == GRBM_DURING_JOBS))
		grbm_set_mode(gpu->grbm, mode,
			      mode == GRBM_DURING_JOBS ? gpu->tracer->ops->probe : NULL,
			      gpu->tracer);
	gpu->sampling_during_jobs = gpu->grbm && mode == GRBM_DURING_JOBS;
}

/* A card keeps its identity while it sleeps and its sensors are not read. */
static void keep_text(struct drmscope_record *record, enum drmscope_metric metric, char *kept,
		      size_t size)
{
	const struct drmscope_value *value = record_valid(record, metric);

	if (value)
		copy_text(kept, size, value->text);
	else if (kept[0])
		record_text(record, metric, NULL, kept);
}

void gpu_emit(struct gpu *gpu, struct drmscope_record *record)
{
	gpu->record = record;
	record_text(record, DRMSCOPE_ID, NULL, gpu->card.id);
	if (gpu->card.node[0])
		record_text(record, DRMSCOPE_CARD, NULL, gpu->card.node);
	else
		record_absent(record, DRMSCOPE_CARD, DRMSCOPE_NO_SUCH_READING,
			      "it has no DRM node");
	record_text(record, DRMSCOPE_DRIVER, NULL, gpu->card.driver);
	record_text(record, DRMSCOPE_STATE, NULL, gpu->inputs.suspended ? "suspended" : "active");
	for (size_t i = 0; i < MAX_SOURCES; i++)
		if (gpu->jobs[i])
			record_merge(record, gpu->jobs[i]->usage.readings);
	for (size_t i = 0; i < ARRAY_SIZE(sensor_order); i++)
		record_merge(record, gpu->sensor_values[sensor_order[i]]);
	keep_text(record, DRMSCOPE_UUID, gpu->uuid, sizeof(gpu->uuid));
	record_absent(record, DRMSCOPE_UUID, gpu->no_value.reason, "%s", gpu->no_value.detail);
	if (!gpu->card.name[0] && !record_valid(record, DRMSCOPE_NAME))
		card_find_name(&gpu->card);
	keep_text(record, DRMSCOPE_NAME, gpu->card.name, sizeof(gpu->card.name));
	if (gpu->sensors_read_ns)
		record_u64(record, DRMSCOPE_SENSOR_AGE_NS, "clock",
			   sub_u64(gpu->inputs.now_ns, gpu->sensors_read_ns));
	emit_card(record, &gpu->figures, gpu->inputs.interval_ns);
	emit_blocks(gpu, record);
	record_fill(record, DRMSCOPE_SCOPE_DEVICE, gpu->no_value.reason, gpu->no_value.detail);
	for (struct drmscope_record *partition = record_children(record, DRMSCOPE_SCOPE_PARTITION);
	     partition; partition = partition->next)
		record_fill(partition, DRMSCOPE_SCOPE_PARTITION, DRMSCOPE_NO_SUCH_READING,
			    "the driver has no such figure for a partition");
}
