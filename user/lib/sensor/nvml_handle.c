// SPDX-License-Identifier: MIT
/* When a sensor opens and closes NVML. */
#include "sensor/nvml.h"

bool nvml_handle_open(struct nvml_handle *handle, const struct sensor_context *context,
		      const enum drmscope_metric *metrics, size_t count,
		      struct drmscope_record *record)
{
	bool is_missing = !context->rescan && handle->closed.reason == DRMSCOPE_LIBRARY_NOT_FOUND;

	if (handle->nvml.card ||
	    (!is_missing && nvml_open(&handle->nvml, context->card, &handle->closed))) {
		handle->closed.reason = DRMSCOPE_VALID;
		return true;
	}
	for (size_t i = 0; i < count; i++)
		record_absent(record, metrics[i], handle->closed.reason, "%s",
			      handle->closed.detail);
	return false;
}

/* Starting the library takes 16 ms, so on a card that cannot sleep anyway it stays open. */
void nvml_handle_rest(struct nvml_handle *handle, const struct sensor_context *context)
{
	if (power_read(context->device).may_sleep)
		nvml_close(&handle->nvml);
}
