// SPDX-License-Identifier: MIT
#include "monitor/gpu.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "sensor/grbm.h"

static void start_sampler(struct gpu *gpu, unsigned int rate_hz, bool sparse)
{
	if (!gpu->card.traits.has_grbm)
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"only amdgpu shows its blocks");
	else if (!card_is_live(&gpu->card))
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"a capture has no registers");
	else if (!rate_hz)
		unavailable_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
				"register sampling is turned off");
	else if (!(gpu->grbm = grbm_new(&gpu->card, rate_hz, sparse)))
		unavailable_set(&gpu->no_blocks, DRMSCOPE_QUERY_FAILED, "starting the sampler: %s",
				strerror(errno));
}

struct gpu *gpu_new(const struct card *card, unsigned int block_rate_hz, bool sparse_blocks)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu));

	if (!gpu)
		return NULL;
	gpu->card = *card;
	card_find_name(&gpu->card);
	gpu->device = dir_open("%s", card->path);
	gpu->busy.driver_percent = gpu->busy.unattributed_percent = gpu->watts = UNKNOWN;
	if (!holders_init(&gpu->holders, &gpu->card))
		goto err_free;
	for (enum sensor_class class = 0; class < SENSOR_CLASS_COUNT; class ++) {
		gpu->sensors[class] = sensors_new(&gpu->card, class);
		if (!gpu->sensors[class])
			goto err_free;
	}
	start_sampler(gpu, block_rate_hz, sparse_blocks);
	return gpu;

err_free:
	gpu_free(gpu);
	return NULL;
}

void gpu_free(struct gpu *gpu)
{
	if (!gpu)
		return;
	grbm_free(gpu->grbm);
	for (enum sensor_class class = 0; class < SENSOR_CLASS_COUNT; class ++)
		sensors_free(gpu->sensors[class]);
	holders_free(&gpu->holders);
	unseen_free(&gpu->unseen);
	dir_close(gpu->device);
	free(gpu);
}

void gpu_forget_counter(struct gpu *gpu)
{
	if (gpu->grbm)
		grbm_set_mode(gpu->grbm, GRBM_OFF, NULL, NULL);
	gpu->probed = NULL;
	unseen_free(&gpu->unseen);
	busy_lose_scheduler(&gpu->busy);
}

void gpu_begin(struct gpu *gpu, struct drmscope_record *record)
{
	gpu->record = record;
	gpu->work = (struct gpu_work){ 0 };
	gpu->power = power_read(gpu->device);
	record_text(record, DRMSCOPE_ID, NULL, gpu->card.id);
	if (gpu->card.node[0])
		record_text(record, DRMSCOPE_CARD, NULL, gpu->card.node);
	else
		record_absent(record, DRMSCOPE_CARD, DRMSCOPE_NO_SUCH_READING,
			      "it has no DRM node");
	record_text(record, DRMSCOPE_DRIVER, NULL, gpu->card.driver);
	record_text(record, DRMSCOPE_NAME, NULL, gpu->card.name);
	record_text(record, DRMSCOPE_STATE, NULL, gpu->power.suspended ? "suspended" : "active");
}

static bool shows_work(const struct gpu *gpu)
{
	const struct holders *holders = &gpu->holders;

	if (gpu->work.counter)
		return gpu->work.active || gpu->busy.outrun_intervals;
	/* amdgpu's figure is no evidence: it idles at a few percent, or sticks at 100. */
	return (gpu->busy.driver_percent > 0 && !gpu->card.traits.busy_percent_is_unreliable) ||
	       holders->usage.gained_ns || holders_need_reading(holders);
}

static bool may_disturb(struct gpu *gpu, uint64_t now_ns)
{
	if (gpu->power.suspended)
		return false;
	if (!card_is_live(&gpu->card) || gpu->readings < 2 || shows_work(gpu))
		return true;
	for (enum sensor_class class = SENSOR_WAKING; class <= SENSOR_SLOW; class ++)
		gpu->disturbed_ns = max_u64(gpu->disturbed_ns,
					    sensors_quiet_since(gpu->sensors[class], now_ns));
	return power_allows_reading(&gpu->power, sub_u64(now_ns, gpu->disturbed_ns), now_ns);
}

void gpu_request_census(struct gpu *gpu, const struct proc_view *view, const pid_list *rocm_pids,
			const struct moment *moment)
{
	struct census_order order = {
		.rocm_pids = gpu->card.traits.has_kfd ? rocm_pids : NULL,
		.awake = !gpu->power.suspended,
	};

	gpu->may_disturb = may_disturb(gpu, moment->now_ns);
	order.files =
		gpu->may_disturb || !card_is_live(&gpu->card) || !gpu->card.traits.reads_wake_card;
	holders_request(&gpu->holders, view, &order);
}

void gpu_request_sensors(struct gpu *gpu, const struct moment *moment)
{
	/* Only the sensors show what queues do, and the driver keeps their card awake in any case.
	 */
	bool busy = gpu->holders.has_queues || (!gpu->work.counter && gpu->holders.usage.gained_ns);

	sensors_request(gpu->sensors[SENSOR_PASSIVE]);
	if (gpu->power.suspended || !(gpu->may_disturb || busy))
		return;
	gpu->disturbed_ns = moment->now_ns;
	gpu->readings += gpu->readings < 2;
	sensors_request(gpu->sensors[SENSOR_WAKING]);
	sensors_request(gpu->sensors[SENSOR_SLOW]);
}

/* Returns whether the values were read for this snapshot. */
static bool collect_sensors(struct gpu *gpu, const struct moment *moment, struct unavailable *rest)
{
	uint64_t read_ns = 0;

	if (!gpu->power.suspended) {
		read_ns = sensors_collect(gpu->sensors[SENSOR_WAKING], moment->deadline_ns,
					  gpu->record);
		sensors_collect(gpu->sensors[SENSOR_SLOW], 0, gpu->record);
	}
	sensors_collect(gpu->sensors[SENSOR_PASSIVE], 0, gpu->record);

	if (gpu->power.suspended) {
		unavailable_set(rest, DRMSCOPE_SUSPENDED,
				"the card sleeps, and reading would wake it");
	} else if (!read_ns) {
		unavailable_set(rest, DRMSCOPE_QUERY_FAILED,
				"the card's sensors have not answered yet");
	} else {
		card_explain_unavailable(&gpu->card, rest);
		record_u64(gpu->record, DRMSCOPE_SENSOR_AGE_NS, "clock",
			   sub_u64(moment->now_ns, read_ns));
	}
	return read_ns >= moment->now_ns;
}

void gpu_no_rate_yet(struct gpu *gpu, enum drmscope_metric metric)
{
	record_absent(gpu->record, metric, DRMSCOPE_NO_PREVIOUS_READING, "this takes two readings");
}

/* From the card's own counter if it has one, and otherwise by integrating its power. */
static void add_energy(struct gpu *gpu, const struct moment *moment)
{
	const struct drmscope_value *counter = record_valid(gpu->record, DRMSCOPE_ENERGY_JOULES);
	const struct drmscope_value *power = record_valid(gpu->record, DRMSCOPE_POWER_WATTS);
	double previous_watts = gpu->watts;

	gpu->watts = power ? power->real : UNKNOWN;
	gpu->gained_joules = UNKNOWN;
	if (counter) {
		gpu->gained_joules = fmax(counter->real - gpu->counter_joules, 0);
		gpu->counter_joules = gpu->joules = counter->real;
		gpu->energy_sensor = counter->source;
		return;
	}
	if (power && moment->interval_ns && card_is_live(&gpu->card)) {
		double mean_watts =
			previous_watts < 0 ? power->real : (previous_watts + power->real) / 2;

		gpu->gained_joules = mean_watts * moment->interval_ns / NS_PER_SEC;
		gpu->joules += gpu->gained_joules;
		gpu->energy_sensor = power->source;
	}
	/* The total stands while the card sleeps or a reading fails. */
	if (gpu->energy_sensor)
		record_real(gpu->record, DRMSCOPE_ENERGY_JOULES, gpu->energy_sensor, gpu->joules);
	else if (power)
		gpu_no_rate_yet(gpu, DRMSCOPE_ENERGY_JOULES);
}

static struct grbm_work probe_shaders(void *context)
{
	struct device_counts device;
	struct gpu *gpu = context;

	if (!counter_peek_device(gpu->probed, gpu->card.id, &gpu->probed_slot, &device))
		return (struct grbm_work){ 0 };
	return (struct grbm_work){
		.running = device.shader.active,
		.stamp = device.shader.started_ns + device.shader.idle_ns,
	};
}

static enum grbm_mode sampling_mode(const struct gpu *gpu)
{
	bool driver_is_busy = gpu->busy.driver_percent > 0;

	if (!gpu->work.counter)
		return (gpu->holders.has_queues && driver_is_busy) || gpu->holders.usage.gained_ns ?
			       GRBM_FREE :
			       GRBM_OFF;
	if (gpu->work.unseen_shaders || (gpu->holders.has_queues && driver_is_busy))
		return GRBM_FREE;
	return GRBM_DURING_JOBS;
}

static void add_blocks(struct gpu *gpu, const struct moment *moment)
{
	enum grbm_mode mode = sampling_mode(gpu);

	if (!gpu->grbm) {
		record_absent(gpu->record, DRMSCOPE_BLOCK_SAMPLES, gpu->no_blocks.reason, "%s",
			      gpu->no_blocks.detail);
		record_absent(gpu->record, DRMSCOPE_BLOCKS_PERCENT, gpu->no_blocks.reason, "%s",
			      gpu->no_blocks.detail);
		return;
	}
	/* Samples that were taken only during jobs would show other work as idle. */
	if (!moment->interval_ns || (gpu->probed && mode == GRBM_FREE)) {
		gpu_no_rate_yet(gpu, DRMSCOPE_BLOCK_SAMPLES);
		gpu_no_rate_yet(gpu, DRMSCOPE_BLOCKS_PERCENT);
	} else if (!gpu->power.suspended || gpu->work.shader_gained_ns) {
		grbm_report(gpu->grbm, 100.0 * gpu->work.shader_gained_ns / moment->interval_ns,
			    gpu->work.copied, gpu->record);
	}

	if (mode != GRBM_DURING_JOBS) {
		grbm_set_mode(gpu->grbm, mode, NULL, NULL);
		gpu->probed = NULL;
	} else if (!gpu->probed) {
		gpu->probed = gpu->work.counter;
		grbm_set_mode(gpu->grbm, GRBM_DURING_JOBS, probe_shaders, gpu);
	}
}

void gpu_finish(struct gpu *gpu, const struct moment *moment)
{
	struct unavailable rest;
	bool fresh = collect_sensors(gpu, moment, &rest);

	busy_report(gpu, moment, fresh);
	add_energy(gpu, moment);
	add_blocks(gpu, moment);
	record_fill(gpu->record, DRMSCOPE_SCOPE_DEVICE, rest.reason, rest.detail);
}
