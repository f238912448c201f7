// SPDX-License-Identifier: MIT
/* The busy time of a card with no GPM, from the samples that the driver takes about every 200 ms.
 */
#include <math.h>

#include "jobs/nvml/source.h"

#define MAX_SAMPLES 1024 /* the driver keeps about a hundred */
/* If there has been no new sample for this long, the driver has stopped taking them. */
#define STALE_NS (2 * NS_PER_SEC)

void nvml_samples_read(struct nvml_samples *samples, const struct nvml *nvml, uint64_t now_ns,
		       struct nvml_load *load)
{
	const unsigned long long since_us = samples->newest_us;
	const uint64_t previous_ns = samples->seen_ns;
	unsigned int count = MAX_SAMPLES, fresh = 0;
	struct nv_sample buffer[MAX_SAMPLES];
	int type = NV_VALUE_TYPE_UNSIGNED_INT;
	int code = NVML_CALL(nvml, samples, nvml->device, NV_GPU_UTILIZATION_SAMPLES, since_us,
			     &type, &count, buffer);
	double sum = 0;

	for (size_t i = 0; !code && i < min_u64(count, MAX_SAMPLES); i++) {
		if (buffer[i].time_us <= since_us)
			continue;
		samples->newest_us = max_u64(samples->newest_us, buffer[i].time_us);
		sum += min_u64(nv_value_u64(type, buffer[i].value), 100);
		fresh++;
	}
	if (fresh)
		samples->seen_ns = now_ns;
	if ((code && code != NV_ERROR_NOT_FOUND) || now_ns - samples->seen_ns > STALE_NS) {
		*samples = (struct nvml_samples){ 0 };
		return;
	}

	*load = (struct nvml_load){ .source = NVML_SOURCE, .accuracy = ACCURACY_SAMPLED };
	/*
	 * If the buffer has overflowed, the samples that are left stand for the lost ones. Their
	 * times are by the wall clock, which may have been set forward.
	 */
	if (fresh && since_us) {
		samples->has_percent = true;
		samples->percent = sum / fresh;
		load->gained_ns = llround(samples->percent / 100 *
					  fmin((samples->newest_us - since_us) * 1e3,
					       now_ns - previous_ns + STALE_NS));
	}
	load->has_percent = samples->has_percent;
	load->percent = samples->percent;
}
