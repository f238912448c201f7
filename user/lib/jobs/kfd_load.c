// SPDX-License-Identifier: MIT
#include "jobs/kfd_load.h"

#include <math.h>
#include <stdlib.h>

#include "base/dir.h"
#include "base/thread.h"
#include "model/gpu_metrics.h"

#define SAMPLE_PERIOD_NS (100 * NS_PER_MS)
/* After this many samples of 0 in a row, only snapshots take one, until the card works again. */
#define IDLE_SAMPLES 50

/* What the firmware of MI300 has added up. Both wrap. */
struct activity {
	uint32_t percent_sum, accumulations;
};

struct kfd_load {
	struct thread thread;
	bool has_thread;
	struct card card;
	bool accumulates;
	struct activity activity;

	/* The rest is used only by whoever has set `reading`, which the thread's lock guards. */
	bool reading;
	uint64_t taken_ns, sampled_ns;
	double percent, percent_ns; /* the latest sample, and the integral since `taken_ns` */
	unsigned int idle_samples;
	struct topology topology;
	kfd_files_list sampled; /* their `mean_occupancy` is the sum of the samples */
	unsigned int occupancy_samples;
};

static bool read_activity(const struct card *card, struct activity *activity)
{
	uint8_t bytes[GPU_METRICS_BYTES];
	ssize_t size = read_file_bytes(bytes, sizeof(bytes), "%s/gpu_metrics", card->path);
	struct gpu_metrics table;
	const uint64_t *fields = table.fields;

	if (size <= 0 || gpu_metrics_parse(bytes, size, &table) ||
	    fields[GM_GFX_ACTIVITY_SUM] == GPU_METRICS_ABSENT)
		return false;
	activity->percent_sum = fields[GM_GFX_ACTIVITY_SUM];
	activity->accumulations = fields[GM_ACCUMULATIONS] != GPU_METRICS_ABSENT ?
					  fields[GM_ACCUMULATIONS] :
					  fields[GM_TIME_NS] / NS_PER_MS;
	return true;
}

static struct figure take_accumulated(struct kfd_load *load)
{
	struct activity before = load->activity;
	double percent;

	if (!read_activity(&load->card, &load->activity) ||
	    load->activity.accumulations == before.accumulations)
		return figure_absent(NULL);
	percent = (double)(load->activity.percent_sum - before.percent_sum) /
		  (load->activity.accumulations - before.accumulations);
	/* A reset of the card restarts the sum, which gives a mean that rounding cannot explain. */
	return percent < 110 ? figure_real("gpu_metrics", fmin(percent, 100)) : figure_absent(NULL);
}

/* A sample of the load stands for the time since the previous one. False if it failed. */
static bool take_sample(struct kfd_load *load)
{
	uint64_t percent, now_ns;
	int err = read_u64_file(&percent, "%s/gpu_busy_percent", load->card.path);

	now_ns = monotonic_ns();
	if (!err)
		load->percent = min_u64(percent, 100);
	load->percent_ns += load->percent * (now_ns - load->sampled_ns);
	load->sampled_ns = now_ns;
	load->idle_samples = load->percent && !err ? 0 : load->idle_samples + 1;
	return !err;
}

static void sample_occupancy(struct kfd_load *load)
{
	vec_for_each(process, &load->sampled)
		process->mean_occupancy +=
			kfd_files_occupancy(process, &load->card, &load->topology);
	load->occupancy_samples++;
}

/* With the lock held, which this drops: a read may block, and stopping must not wait for it. */
static void begin_reading(struct kfd_load *load)
{
	while (load->reading)
		thread_wait(&load->thread, THREAD_NO_DEADLINE);
	load->reading = true;
	pthread_mutex_unlock(&load->thread.lock);
}

static void end_reading(struct kfd_load *load)
{
	pthread_mutex_lock(&load->thread.lock);
	load->reading = false;
	pthread_cond_broadcast(&load->thread.changed);
}

static uint64_t next_sample_ns(const struct kfd_load *load)
{
	if (load->reading || load->idle_samples >= IDLE_SAMPLES ||
	    (load->accumulates && !load->sampled.count))
		return THREAD_NO_DEADLINE;
	return load->sampled_ns + SAMPLE_PERIOD_NS;
}

static void run(void *context)
{
	struct kfd_load *load = context;

	while (!load->thread.stopping) {
		if (monotonic_ns() < next_sample_ns(load)) {
			thread_wait(&load->thread, next_sample_ns(load));
			continue;
		}
		begin_reading(load);
		take_sample(load);
		sample_occupancy(load);
		end_reading(load);
	}
}

static void release(void *context)
{
	struct kfd_load *load = context;

	vec_free(&load->sampled);
	free(load);
}

struct kfd_load *kfd_load_start(const struct card *card)
{
	struct kfd_load *load = calloc(1, sizeof(*load));

	if (!load)
		return NULL;
	load->card = *card;
	load->accumulates = read_activity(card, &load->activity);
	load->has_thread = card_is_live(card);
	load->idle_samples = IDLE_SAMPLES; /* until the first kfd_load_take() */
	if (load->has_thread && thread_start(&load->thread, "drmscope-load", run, release, load)) {
		free(load);
		return NULL;
	}
	return load;
}

void kfd_load_stop(struct kfd_load *load)
{
	if (load && load->has_thread)
		thread_stop(&load->thread);
	else if (load)
		release(load);
}

bool kfd_load_accumulates(const struct kfd_load *load)
{
	return load->accumulates;
}

static struct figure take_load(struct kfd_load *load)
{
	bool is_first = !load->taken_ns, sampled = take_sample(load);
	struct figure mean = figure_absent(NULL);

	if (is_first)
		load->idle_samples = 0;
	if (load->accumulates && !is_first)
		mean = take_accumulated(load);
	else if (sampled && (is_first || !load->has_thread))
		mean = figure_real("sysfs", load->percent);
	else if (sampled)
		mean = figure_real("sysfs", load->percent_ns / (load->sampled_ns - load->taken_ns));
	load->percent_ns = 0;
	load->taken_ns = load->sampled_ns;
	return mean;
}

/* Reading occupancy costs the driver many register reads, and a sole process has no use for it. */
static void take_occupancy(struct kfd_load *load, kfd_files_list *processes)
{
	vec_for_each(process, processes)
		vec_for_each(sum, &load->sampled)
			if (sum->pid == process->pid)
				process->mean_occupancy =
					(sum->mean_occupancy + process->values[KFD_OCCUPANCY]) /
					(load->occupancy_samples + 1);

	load->sampled.count = load->occupancy_samples = 0;
	vec_for_each(process, processes) {
		struct kfd_files sum = *process;

		sum.mean_occupancy = 0;
		if (process->queues && !process->errs[KFD_OCCUPANCY] &&
		    !vec_append(&load->sampled, sum))
			break;
	}
	if (load->sampled.count == 1)
		load->sampled.count = 0;
}

struct figure kfd_load_take(struct kfd_load *load, const struct topology *topology,
			    kfd_files_list *processes)
{
	struct figure mean;

	if (!load->has_thread)
		return take_load(load);
	pthread_mutex_lock(&load->thread.lock);
	begin_reading(load);
	mean = take_load(load);
	take_occupancy(load, processes);
	load->topology = *topology;
	end_reading(load);
	pthread_mutex_unlock(&load->thread.lock);
	return mean;
}
