// SPDX-License-Identifier: MIT
/*
 * The driver refreshes the counters every 100 ms. For two samples it gives each figure's mean
 * between the last refreshes before them, but not how far apart those were. So a busy percent
 * becomes the right time only if the samples are a whole number of periods apart, and is otherwise
 * off by up to one period's work. That is small beside an interval of seconds, and such readings
 * take their own samples. For closer readings, a thread takes one every 100 ms.
 *
 * A sample of the thread's that came late enough to fall after the next refresh would be off too.
 * So the thread first finds when the refreshes happen, and then samples soon after each.
 */
#include "jobs/nvml/gpm.h"

#include <math.h>

#include "base/thread.h"

#define PERIOD_NS	   (100 * NS_PER_MS)
#define SEARCH_STEP_NS	   (10 * NS_PER_MS)
#define AFTER_REFRESH_NS   (20 * NS_PER_MS)
#define CLOSE_READINGS_NS  (900 * NS_PER_MS)
#define THREAD_LINGERS_NS  (2 * NS_PER_SEC)
#define BYTES_PER_MIB	   (1 << 20)
#define MAX_MIB_PER_SECOND 1e9

static const struct {
	unsigned int id;
	enum drmscope_metric metric;
	const char *label;
} figures[GPM_FIGURES] = {
	[GPM_BUSY] = { NV_GPM_METRIC_GRAPHICS_UTIL, DRMSCOPE_BUSY_PERCENT, NULL },
	{ NV_GPM_METRIC_SM_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "sm" },
	{ NV_GPM_METRIC_SM_OCCUPANCY, DRMSCOPE_ACTIVITIES_PERCENT, "sm_occupancy" },
	{ NV_GPM_METRIC_ANY_TENSOR_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "tensor" },
	{ NV_GPM_METRIC_DRAM_BW_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "dram" },
	{ NV_GPM_METRIC_FP16_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "fp16" },
	{ NV_GPM_METRIC_FP32_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "fp32" },
	{ NV_GPM_METRIC_FP64_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "fp64" },
	{ NV_GPM_METRIC_INTEGER_UTIL, DRMSCOPE_ACTIVITIES_PERCENT, "integer" },
	{ NV_GPM_METRIC_PCIE_TX_PER_SEC, DRMSCOPE_PCIE_BYTES_PER_SECOND, "sent" },
	{ NV_GPM_METRIC_PCIE_RX_PER_SEC, DRMSCOPE_PCIE_BYTES_PER_SECOND, "received" },
	{ NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, DRMSCOPE_NVLINK_BYTES_PER_SECOND, "sent" },
	{ NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, DRMSCOPE_NVLINK_BYTES_PER_SECOND, "received" },
};

struct gpm {
	struct thread thread; /* its lock is used even before it has started */
	bool started;
	struct nvml nvml; /* a copy, since a thread that is blocked outlives its owner */
	unsigned int gpu_instance;
	uint64_t read_ns;

	/* These are the thread's while `sampling`, and otherwise the reader's. */
	nv_gpm_sample earlier, later;
	uint64_t earlier_ns; /* 0 if there is no such sample */

	bool sampling;
	uint64_t sample_until_ns;
	int code;		  /* of the last sample */
	double sums[GPM_FIGURES]; /* of each figure times its span, since the last reading */
	uint64_t span_ns;
	struct gpm_reading latest;
};

static int compare_samples(struct gpm *gpm, struct nv_gpm_request *request)
{
	const struct nvml *nvml = &gpm->nvml;
	int code = gpm->gpu_instance == GPM_WHOLE_CARD ?
			   NVML_CALL(nvml, gpm_sample, nvml->device, gpm->later) :
			   NVML_CALL(nvml, gpm_mig_sample, nvml->device, gpm->gpu_instance,
				     gpm->later);

	if (code || !gpm->earlier_ns)
		return code;
	for (size_t i = 0; i < GPM_FIGURES; i++)
		request->metrics[i].id = figures[i].id;
	code = NVML_CALL(nvml, gpm_metrics, request);
	for (size_t i = 0; i < GPM_FIGURES; i++) {
		struct nv_gpm_metric *metric = &request->metrics[i];

		if (!metric->code && !(metric->value >= 0 && metric->value < MAX_MIB_PER_SECOND))
			metric->code = NV_ERROR_NO_DATA;
	}
	return code ?: request->metrics[GPM_BUSY].code;
}

/* Called with the lock held, which it drops while it is in the driver. */
static void take_sample(struct gpm *gpm, uint64_t now_ns)
{
	struct nv_gpm_request request = { .version = NV_GPM_METRICS_GET_VERSION,
					  .count = GPM_FIGURES,
					  .earlier = gpm->earlier,
					  .later = gpm->later };
	uint64_t span_ns = gpm->earlier_ns ? now_ns - gpm->earlier_ns : 0;
	int code;

	pthread_mutex_unlock(&gpm->thread.lock);
	code = compare_samples(gpm, &request);
	pthread_mutex_lock(&gpm->thread.lock);

	gpm->code = code;
	if (code) {
		gpm->earlier_ns = 0;
		return;
	}
	/* With no refresh between the samples every figure is 0. The next sample covers this time.
	 */
	if (span_ns && span_ns < PERIOD_NS * 3 / 2 && !request.metrics[GPM_BUSY].value)
		return;
	for (size_t i = 0; span_ns && i < GPM_FIGURES; i++) {
		gpm->latest.codes[i] = request.metrics[i].code;
		if (!request.metrics[i].code)
			gpm->sums[i] += request.metrics[i].value * span_ns;
	}
	gpm->span_ns += span_ns;
	gpm->earlier = request.later;
	gpm->later = request.earlier;
	gpm->earlier_ns = now_ns;
}

/*
 * Takes a sample, and returns whether the search for a refresh is over: there was one since the
 * sample at @previous_ns, a moment ago, or GPM fails. Later samples are due whole periods after
 * this one's time, which is put a little ahead to keep them clear of the refreshes.
 */
static bool find_refresh(struct gpm *gpm, uint64_t previous_ns, uint64_t now_ns)
{
	take_sample(gpm, now_ns + AFTER_REFRESH_NS);
	return gpm->code || (gpm->earlier_ns > now_ns &&
			     monotonic_ns() - previous_ns < SEARCH_STEP_NS + AFTER_REFRESH_NS);
}

static void sample_each_period(void *context)
{
	struct gpm *gpm = context;
	uint64_t sampled_ns = 0;
	bool found_refresh = false;

	while (!gpm->thread.stopping) {
		uint64_t step_ns = found_refresh ? PERIOD_NS : SEARCH_STEP_NS;
		uint64_t now_ns = monotonic_ns();

		sampled_ns = max_u64(sampled_ns, gpm->earlier_ns);
		gpm->sampling = now_ns < gpm->sample_until_ns;
		if (!gpm->sampling) {
			found_refresh = false;
			thread_wait(&gpm->thread, THREAD_NO_DEADLINE);
		} else if (now_ns < sampled_ns + step_ns) {
			thread_wait(&gpm->thread, sampled_ns + step_ns);
		} else if (!found_refresh) {
			found_refresh = find_refresh(gpm, sampled_ns, now_ns);
			sampled_ns = now_ns;
		} else {
			sampled_ns = now_ns - (now_ns - sampled_ns) % PERIOD_NS;
			take_sample(gpm, sampled_ns);
		}
	}
}

static void release(void *context)
{
	struct gpm *gpm = context;

	if (gpm->earlier)
		NVML_CALL(&gpm->nvml, gpm_free, gpm->earlier);
	if (gpm->later)
		NVML_CALL(&gpm->nvml, gpm_free, gpm->later);
	free(gpm);
}

int gpm_new(const struct nvml *nvml, unsigned int gpu_instance, struct gpm **gpm)
{
	struct gpm *new = malloc(sizeof(*new));
	int code;

	if (!new)
		return NV_ERROR_MEMORY;
	*new = (struct gpm){ .thread.lock = PTHREAD_MUTEX_INITIALIZER,
			     .nvml = *nvml,
			     .gpu_instance = gpu_instance };
	code = NVML_CALL(nvml, gpm_allocate, &new->earlier) ?:
		       NVML_CALL(nvml, gpm_allocate, &new->later);
	if (code)
		release(new);
	else
		*gpm = new;
	return code;
}

void gpm_free(struct gpm *gpm)
{
	if (gpm && gpm->started)
		thread_stop(&gpm->thread);
	else if (gpm)
		release(gpm);
}

static void take_sums(struct gpm *gpm, struct gpm_reading *reading)
{
	gpm->latest.gained_ns = min_u64(llround(gpm->sums[GPM_BUSY] / 100), gpm->span_ns);
	for (size_t i = 0; gpm->span_ns && i < GPM_FIGURES; i++) {
		gpm->latest.values[i] = gpm->sums[i] / gpm->span_ns;
		gpm->sums[i] = 0;
	}
	gpm->latest.has_figures = !gpm->code && (gpm->span_ns || gpm->latest.has_figures);
	gpm->span_ns = 0;
	*reading = gpm->latest;
}

int gpm_read(struct gpm *gpm, struct gpm_reading *reading)
{
	uint64_t now_ns = monotonic_ns();
	bool is_close = gpm->read_ns && now_ns - gpm->read_ns < CLOSE_READINGS_NS;
	int code;

	gpm->read_ns = now_ns;
	if (is_close && !gpm->started)
		gpm->started = !thread_start(&gpm->thread, "drmscope-gpm", sample_each_period,
					     release, gpm);

	pthread_mutex_lock(&gpm->thread.lock);
	if (!gpm->sampling && now_ns >= gpm->earlier_ns + PERIOD_NS)
		take_sample(gpm, now_ns);
	if (is_close && gpm->started && !gpm->code) {
		gpm->sample_until_ns = now_ns + THREAD_LINGERS_NS;
		if (!gpm->sampling)
			pthread_cond_broadcast(&gpm->thread.changed);
		gpm->sampling = true;
	}
	take_sums(gpm, reading);
	code = gpm->code;
	pthread_mutex_unlock(&gpm->thread.lock);
	return code;
}

void gpm_add_part(struct gpm_reading *card, const struct gpm_reading *part, double fraction)
{
	card->has_figures |= part->has_figures;
	card->gained_ns += llround(part->gained_ns * fraction);
	for (size_t i = 0; i < GPM_FIGURES; i++) {
		card->values[i] += part->values[i] * fraction;
		card->codes[i] = card->codes[i] ?: part->codes[i];
	}
}

void gpm_record(const struct nvml *nvml, const struct gpm_reading *reading, int code,
		bool whole_card, struct drmscope_record *record)
{
	for (size_t i = GPM_BUSY + 1; i < GPM_FIGURES; i++) {
		enum drmscope_metric metric = figures[i].metric;
		bool is_traffic = metric != DRMSCOPE_ACTIVITIES_PERCENT;

		if ((is_traffic && !whole_card) ||
		    !nvml_got(nvml, code ?: reading->codes[i], metric, record))
			continue;
		if (!reading->has_figures)
			record_absent(record, metric, DRMSCOPE_NO_PREVIOUS_READING,
				      "this takes two samples of GPM, 100 ms apart");
		else if (is_traffic)
			record_member_u64(record, metric, figures[i].label, GPM_SOURCE,
					  llround(reading->values[i] * BYTES_PER_MIB));
		else
			record_member_real(record, metric, figures[i].label, GPM_SOURCE,
					   reading->values[i]);
	}
}
