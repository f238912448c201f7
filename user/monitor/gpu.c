// SPDX-License-Identifier: MIT
#include "monitor/gpu.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "source/grbm.h"

#define UNKNOWN (-1.0)

/* What the scheduler gives of a device besides its busy time. */
static const enum drmscope_metric scheduler_metrics[] = {
	DRMSCOPE_LOST_EVENTS, DRMSCOPE_JOBS,	DRMSCOPE_ERRORS,
	DRMSCOPE_QUEUED,      DRMSCOPE_RUNNING, DRMSCOPE_UNATTRIBUTED_PERCENT,
};

static void start_sampler(struct gpu *gpu, unsigned int rate_hz)
{
	if (!source_is_amdgpu(&gpu->card))
		absence_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
			    "only amdgpu shows its blocks");
	else if (!card_is_live(&gpu->card))
		absence_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
			    "a capture has no registers");
	else if (!rate_hz)
		absence_set(&gpu->no_blocks, DRMSCOPE_NO_SUCH_READING,
			    "register sampling is turned off");
	else if (!(gpu->grbm = grbm_new(&gpu->card, rate_hz)))
		absence_set(&gpu->no_blocks, DRMSCOPE_QUERY_FAILED, "starting the sampler: %s",
			    strerror(errno));
}

struct gpu *gpu_new(const struct card *card, unsigned int block_rate_hz)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu));

	if (!gpu)
		return NULL;
	gpu->card = *card;
	card_find_name(&gpu->card);
	gpu->device = dir_open("%s", card->path);
	gpu->driver_percent = gpu->unattributed_percent = gpu->watts = UNKNOWN;
	for (enum source_class class = 0; class < SOURCE_CLASS_COUNT; class ++) {
		gpu->sensors[class] = sensors_new(&gpu->card, class);
		if (!gpu->sensors[class]) {
			gpu_free(gpu);
			return NULL;
		}
	}
	start_sampler(gpu, block_rate_hz);
	return gpu;
}

void gpu_free(struct gpu *gpu)
{
	if (!gpu)
		return;
	grbm_free(gpu->grbm);
	for (enum source_class class = 0; class < SOURCE_CLASS_COUNT; class ++)
		sensors_free(gpu->sensors[class]);
	dir_close(gpu->device);
	free(gpu);
}

void gpu_forget_counter(struct gpu *gpu)
{
	if (gpu->grbm)
		grbm_set_mode(gpu->grbm, GRBM_OFF, NULL, NULL);
	gpu->probed = NULL;
	gpu->sampled_busy_ns = 0;
}

void gpu_begin(struct gpu *gpu, struct drmscope_record *record)
{
	gpu->record = record;
	gpu->work = (struct gpu_work){ 0 };
	gpu->power = power_read(gpu->device);
	record_text(record, DRMSCOPE_ID, NULL, gpu->card.id);
	record_text(record, DRMSCOPE_CARD, NULL, gpu->card.node);
	record_text(record, DRMSCOPE_DRIVER, NULL, gpu->card.driver);
	record_text(record, DRMSCOPE_NAME, NULL, gpu->card.name);
	record_text(record, DRMSCOPE_STATE, NULL, gpu->power.suspended ? "suspended" : "active");
}

static bool shows_work(const struct gpu *gpu)
{
	return gpu->work.counter ? gpu->work.active : gpu->driver_percent > 0;
}

/*
 * Each reading restarts the autosuspend timer. So an idle card is read again only when it has
 * stayed awake for longer than its delay, which shows that something else keeps it so.
 */
void gpu_request_sensors(struct gpu *gpu, const struct moment *moment)
{
	sensors_request(gpu->sensors[SOURCE_PASSIVE]);
	if (gpu->power.suspended)
		return;
	if (card_is_live(&gpu->card) && gpu->disturbed_ns && !shows_work(gpu) &&
	    !power_had_time_to_sleep(&gpu->power, moment->now_ns - gpu->disturbed_ns))
		return;
	gpu->disturbed_ns = moment->now_ns;
	sensors_request(gpu->sensors[SOURCE_SENSOR]);
	sensors_request(gpu->sensors[SOURCE_SLOW]);
}

/* Returns whether the values were read for this snapshot. */
static bool collect_sensors(struct gpu *gpu, const struct moment *moment, struct absence *rest)
{
	uint64_t read_ns = 0;

	if (!gpu->power.suspended) {
		read_ns = sensors_collect(gpu->sensors[SOURCE_SENSOR], moment->sensor_deadline_ns,
					  gpu->record);
		sensors_collect(gpu->sensors[SOURCE_SLOW], 0, gpu->record);
	}
	sensors_collect(gpu->sensors[SOURCE_PASSIVE], 0, gpu->record);

	if (gpu->power.suspended) {
		absence_set(rest, DRMSCOPE_SUSPENDED, "the card sleeps, and reading would wake it");
	} else if (!read_ns) {
		absence_set(rest, DRMSCOPE_QUERY_FAILED,
			    "the card's sensors have not answered yet");
	} else {
		card_explain_absence(&gpu->card, rest);
		record_u64(gpu->record, DRMSCOPE_SENSOR_AGE_NS, "clock",
			   sub_u64(moment->now_ns, read_ns));
	}
	return read_ns >= moment->now_ns;
}

static void no_rate_yet(struct gpu *gpu, enum drmscope_metric metric)
{
	record_absent(gpu->record, metric, DRMSCOPE_NO_PREVIOUS_READING, "this takes two readings");
}

static void busy_from_scheduler(struct gpu *gpu, const struct moment *moment, bool fresh)
{
	struct drmscope_record *record = gpu->record;
	double percent;

	record_u64(record, DRMSCOPE_BUSY_NS, SCHEDULER, gpu->work.busy_ns + gpu->sampled_busy_ns);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL,
		    gpu->work.upper_bound ? "upper_bound" : "exact");
	if (!moment->interval_ns) {
		no_rate_yet(gpu, DRMSCOPE_BUSY_PERCENT);
		no_rate_yet(gpu, DRMSCOPE_UNATTRIBUTED_PERCENT);
		return;
	}
	percent = 100.0 * gpu->work.gained_ns / moment->interval_ns;
	record_real(record, DRMSCOPE_BUSY_PERCENT, SCHEDULER, percent);

	/* An old figure of the driver's says nothing of this interval. */
	if (gpu->driver_percent < 0)
		gpu->unattributed_percent = UNKNOWN;
	else if (fresh || gpu->unattributed_percent < 0)
		gpu->unattributed_percent = fmax(gpu->driver_percent - percent, 0);
	if (gpu->unattributed_percent >= 0)
		record_real(record, DRMSCOPE_UNATTRIBUTED_PERCENT, SCHEDULER,
			    gpu->unattributed_percent);
}

static void busy_from_driver(struct gpu *gpu, const struct moment *moment)
{
	const struct drmscope_value *driver =
		record_valid(gpu->record, DRMSCOPE_DRIVER_BUSY_PERCENT);
	const struct absence *why = &gpu->work.untraced;
	struct drmscope_record *record = gpu->record;

	for (size_t i = 0; i < ARRAY_SIZE(scheduler_metrics); i++)
		record_absent(record, scheduler_metrics[i], why->reason, "%s", why->detail);
	if (!driver) {
		if (gpu->power.suspended)
			return;
		record_absent(record, DRMSCOPE_BUSY_PERCENT, why->reason, "%s", why->detail);
		record_absent(record, DRMSCOPE_BUSY_NS, why->reason, "%s", why->detail);
		return;
	}
	record_real(record, DRMSCOPE_BUSY_PERCENT, driver->source, driver->real);
	record_text(record, DRMSCOPE_BUSY_ACCURACY, NULL, "sampled");
	if (!moment->interval_ns || !card_is_live(&gpu->card)) {
		no_rate_yet(gpu, DRMSCOPE_BUSY_NS);
		return;
	}
	gpu->sampled_busy_ns += (uint64_t)(driver->real / 100 * moment->interval_ns);
	record_u64(record, DRMSCOPE_BUSY_NS, driver->source, gpu->sampled_busy_ns);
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
		gpu->energy_source = counter->source;
		return;
	}
	if (power && moment->interval_ns && card_is_live(&gpu->card)) {
		double mean_watts =
			previous_watts < 0 ? power->real : (previous_watts + power->real) / 2;

		gpu->gained_joules = mean_watts * moment->interval_ns / NS_PER_SEC;
		gpu->joules += gpu->gained_joules;
		gpu->energy_source = power->source;
	}
	/* The total stands while the card sleeps or a reading fails. */
	if (gpu->energy_source)
		record_real(gpu->record, DRMSCOPE_ENERGY_JOULES, gpu->energy_source, gpu->joules);
	else if (power)
		no_rate_yet(gpu, DRMSCOPE_ENERGY_JOULES);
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

static void add_blocks(struct gpu *gpu, const struct moment *moment)
{
	if (!gpu->grbm) {
		record_absent(gpu->record, DRMSCOPE_BLOCK_SAMPLES, gpu->no_blocks.reason, "%s",
			      gpu->no_blocks.detail);
		record_absent(gpu->record, DRMSCOPE_BLOCKS_PERCENT, gpu->no_blocks.reason, "%s",
			      gpu->no_blocks.detail);
		return;
	}
	if (!moment->interval_ns) {
		no_rate_yet(gpu, DRMSCOPE_BLOCK_SAMPLES);
		no_rate_yet(gpu, DRMSCOPE_BLOCKS_PERCENT);
	} else if (!gpu->power.suspended || gpu->work.shader_gained_ns) {
		grbm_report(gpu->grbm, 100.0 * gpu->work.shader_gained_ns / moment->interval_ns,
			    gpu->record);
	}

	if (!gpu->work.counter) {
		grbm_set_mode(gpu->grbm, shows_work(gpu) ? GRBM_FREE : GRBM_OFF, NULL, NULL);
		gpu->probed = NULL;
	} else if (!gpu->probed) {
		gpu->probed = gpu->work.counter;
		grbm_set_mode(gpu->grbm, GRBM_DURING_JOBS, probe_shaders, gpu);
	}
}

void gpu_finish(struct gpu *gpu, const struct moment *moment)
{
	const struct drmscope_value *driver;
	struct absence rest;
	bool fresh = collect_sensors(gpu, moment, &rest);

	driver = record_valid(gpu->record, DRMSCOPE_DRIVER_BUSY_PERCENT);
	gpu->driver_percent = driver ? driver->real : UNKNOWN;
	if (gpu->work.counter)
		busy_from_scheduler(gpu, moment, fresh);
	else
		busy_from_driver(gpu, moment);
	add_energy(gpu, moment);
	add_blocks(gpu, moment);
	record_fill(gpu->record, DRMSCOPE_SCOPE_DEVICE, rest.reason, rest.detail);
}
