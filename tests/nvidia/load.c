// SPDX-License-Identifier: GPL-2.0
/* The stand-in's figures of load: GPM, the buffers of samples, and the lists of processes. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "nvidia/stand_in.h"

#define REFRESH_NS	 (100 * NS_PER_MS)
#define IDLE_PERCENT	 0.0067
#define LONGEST_REQUEST	 333 /* entries, in the header of CUDA 13.2 */
#define SAMPLE_PERIOD_NS (200 * NS_PER_MS)
#define SAMPLES_KEPT	 71
#define EPOCH_US	 1798278714000000ULL

struct nvmlGpmSample_st {
	struct nvmlDevice_st device;
	uint64_t refreshed_ns;
};

/* In a container the pids may be the host's. These are above any that Linux gives out. */
static unsigned int shown_pid(int pid)
{
	return abs(pid) + (trap("host_pids") ? 1 << 22 : 0);
}

static bool is_split(nvmlDevice_t device)
{
	return is_h200(device) && trap("mig");
}

static bool has_no_samples(nvmlDevice_t device)
{
	return is_split(device) || (!is_h200(device) && trap("bare"));
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
	COSTS(GUESS(10));
	support->isSupportedDevice = is_h200(device);
	return support->version == NVML_GPM_SUPPORT_VERSION ? NVML_SUCCESS :
							      NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
	*sample = calloc(1, sizeof(**sample));
	return *sample ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
	free(sample);
	return NVML_SUCCESS;
}

/*
 * With "late_samples", the refreshes come 10 ms after the second sample and whole periods from
 * then, and every third sample is 15 ms late unless it closely follows another.
 */
static uint64_t last_refresh_ns(void)
{
	static uint64_t samples, previous_ns, phase_ns;

	if (trap("late_samples")) {
		if (++samples == 2)
			phase_ns = (now_ns() + 10 * NS_PER_MS) % REFRESH_NS;
		if (samples % 3 == 0 && now_ns() - previous_ns > REFRESH_NS / 2)
			usleep(15000);
		previous_ns = now_ns();
	}
	return (now_ns() - phase_ns) / REFRESH_NS * REFRESH_NS + phase_ns;
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned int id, nvmlGpmSample_t sample)
{
	note("nvmlGpmSampleGet", 125);
	if (!is_h200(device) || is_split(device) != (id != 0))
		return NVML_ERROR_NOT_SUPPORTED;
	sample->device = (struct nvmlDevice_st){ .card = device->card, .gpu_instance = id };
	sample->refreshed_ns = last_refresh_ns();
	if (trap("gpm_stops") && busy_ns(device->card, 0, now_ns() - REFRESH_NS, now_ns()) > 0)
		return NVML_ERROR_UNKNOWN;
	return trap("gpm_fails") ? NVML_ERROR_UNKNOWN : NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
	return nvmlGpmMigSampleGet(device, 0, sample);
}

static double graphics_percent(nvmlDevice_t device, uint64_t from_ns, uint64_t to_ns)
{
	double busy = device->gpu_instance ? 0 : busy_ns(device->card, 0, from_ns, to_ns);
	int pids[MAX_PROCESSES];

	for (size_t i = device->gpu_instance ? list_users(device->card, pids) : 0; i--;)
		busy += runs_on(device, i) ? busy_ns(device->card, pids[i], from_ns, to_ns) : 0;
	return fmax(100 * busy / (to_ns - from_ns), IDLE_PERCENT);
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request)
{
	/* Those of a PyTorch training step. */
	static const double recorded[NVML_GPM_METRIC_PCIE_RX_PER_SEC + 1] = {
		[NVML_GPM_METRIC_SM_UTIL] = 22.9048,
		[NVML_GPM_METRIC_SM_OCCUPANCY] = 8.6856,
		[NVML_GPM_METRIC_ANY_TENSOR_UTIL] = 12.1104,
		[NVML_GPM_METRIC_DRAM_BW_UTIL] = 7.9049,
		[NVML_GPM_METRIC_FP32_UTIL] = 0.4671,
		[NVML_GPM_METRIC_PCIE_TX_PER_SEC] = 4.5934,
		[NVML_GPM_METRIC_PCIE_RX_PER_SEC] = 42.9331,
	};
	uint64_t from_ns = request->sample1->refreshed_ns, to_ns = request->sample2->refreshed_ns;
	volatile size_t room = LONGEST_REQUEST; /* which this header's array may be shorter than */

	COSTS(GUESS(10));
	if (request->version != NVML_GPM_METRICS_GET_VERSION || !from_ns || to_ns < from_ns)
		return NVML_ERROR_INVALID_ARGUMENT;
	memset(request->metrics + request->numMetrics, 0,
	       (room - request->numMetrics) * sizeof(request->metrics[0]));
	for (nvmlGpmMetric_t *at = request->metrics; at < request->metrics + request->numMetrics;
	     at++) {
		at->nvmlReturn = at->metricId < ARRAY_SIZE(recorded) ? NVML_SUCCESS :
								       NVML_ERROR_NOT_SUPPORTED;
		if (at->nvmlReturn || from_ns == to_ns)
			at->value = 0;
		else if (at->metricId == NVML_GPM_METRIC_GRAPHICS_UTIL)
			at->value = graphics_percent(&request->sample2->device, from_ns, to_ns);
		else
			at->value = recorded[at->metricId];
	}
	return NVML_SUCCESS;
}

static uint64_t last_sample_ns(void)
{
	return now_ns() / SAMPLE_PERIOD_NS * SAMPLE_PERIOD_NS;
}

/* The time after which a caller's samples begin, as far as the buffer reaches back. */
static uint64_t start_after(unsigned long long since_us)
{
	return max_u64(sub_u64(since_us, EPOCH_US) * NS_PER_US,
		       sub_u64(last_sample_ns(), SAMPLES_KEPT * SAMPLE_PERIOD_NS));
}

static unsigned int whole_percent(nvmlDevice_t device, int pid, uint64_t from_ns, uint64_t to_ns)
{
	return lround(100 * busy_ns(device->card, pid, from_ns, to_ns) / (to_ns - from_ns));
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *load)
{
	uint64_t end_ns = last_sample_ns();

	COSTS(7);
	*load = (nvmlUtilization_t){ whole_percent(device, 0, end_ns - SAMPLE_PERIOD_NS, end_ns),
				     21 };
	return has_no_samples(device) ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type,
				  unsigned long long since_us, nvmlValueType_t *value_type,
				  unsigned int *count, nvmlSample_t *samples)
{
	uint64_t at_ns = start_after(since_us), end_ns = last_sample_ns();
	unsigned int room = *count;

	COSTS(GUESS(200));
	if (type != NVML_GPU_UTILIZATION_SAMPLES || has_no_samples(device))
		return NVML_ERROR_NOT_SUPPORTED;
	*value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
	for (*count = 0; at_ns < end_ns && *count < room; at_ns += SAMPLE_PERIOD_NS, ++*count) {
		samples[*count].timeStamp = EPOCH_US + (at_ns + SAMPLE_PERIOD_NS) / NS_PER_US;
		samples[*count].sampleValue.ullVal = ~0ULL;
		samples[*count].sampleValue.uiVal =
			whole_percent(device, 0, at_ns, at_ns + SAMPLE_PERIOD_NS);
	}
	return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
					     nvmlProcessUtilizationSample_t *samples,
					     unsigned int *count, unsigned long long since_us)
{
	uint64_t from_ns = start_after(since_us), to_ns = last_sample_ns();
	unsigned int room = samples ? *count : 0;
	int pids[MAX_PROCESSES];

	COSTS(1418);
	if (has_no_samples(device) || trap("no_process_samples"))
		return NVML_ERROR_NOT_SUPPORTED;
	*count = 0;
	for (size_t i = from_ns < to_ns ? list_users(device->card, pids) : 0; i--;) {
		unsigned int percent = whole_percent(device, pids[i], from_ns, to_ns);

		if (percent && ++*count <= room)
			samples[*count - 1] =
				(nvmlProcessUtilizationSample_t){ .pid = shown_pid(pids[i]),
								  .timeStamp = EPOCH_US +
									       to_ns / NS_PER_US,
								  .smUtil = percent };
	}
	if (*count > room)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

/* Every process computes, the first also draws, and the second's memory is unknown. */
static nvmlReturn_t list_processes(nvmlDevice_t device, bool drawing, unsigned int *count,
				   void *entries)
{
	static uint64_t users_seen;
	size_t entry_bytes = sizeof(nvmlProcessInfo_t) + (trap("r535") ? 8 : 0);
	unsigned int room = *count;
	int pids[MAX_PROCESSES];
	size_t users = list_users(device->card, pids);

	/* The driver does not answer while it sets up a process's context. */
	if (trap("slow_contexts") && is_h200(device) && raise_u64(&users_seen, users))
		usleep(400000);
	if (trap("lists_denied") || (is_split(device) && !device->gpu_instance))
		return NVML_ERROR_NO_PERMISSION;
	*count = 0;
	for (size_t i = 0; i < (drawing ? min_u64(users, 1) : users); i++) {
		struct {
			nvmlProcessInfo_t info;
			unsigned long long protected_memory;
		} entry = { .info = { shown_pid(pids[i]), i == 1 ? ~0ULL : 545259520, ~0U, ~0U } };

		if (pids[i] > 0 && runs_on(device, i) && ++*count <= room)
			memcpy((char *)entries + (*count - 1) * entry_bytes, &entry, entry_bytes);
	}
	return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
						     nvmlProcessInfo_t *entries)
{
	COSTS(44);
	return list_processes(device, false, count, entries);
}

/* It has only the name from before R510. */
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned int *count,
						      nvmlProcessInfo_v2_t *entries)
{
	COSTS(15);
	return list_processes(device, true, count, entries);
}
