// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "model/gpu_metrics.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gpu_metrics whole, cut;
	size_t declared;

	if (gpu_metrics_parse(data, size, &whole)) {
		for (int field = 0; field < GM_FIELD_COUNT; field++)
			if (whole.fields[field] != GPU_METRICS_ABSENT)
				abort();
		return 0;
	}
	/* What follows the size in the header is padding, and changes nothing. */
	declared = data[0] | data[1] << 8;
	if (declared < size && (gpu_metrics_parse(data, declared, &cut) ||
				memcmp(whole.fields, cut.fields, sizeof(cut.fields)) != 0))
		abort();
	return 0;
}
