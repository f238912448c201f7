// SPDX-License-Identifier: MIT
/* The clock, idle residency and throttling of each GT of an i915 or xe card. */
#include <errno.h>
#include <stdio.h>

#include "sensor/sensor.h"

#define SOURCE "sysfs"

static const char *const labels[MAX_GTS] = { "graphics", "gt1", "gt2", "gt3" };

static const char *const reasons[] = { "pl1",	  "pl2",  "pl4",	   "thermal",
				       "prochot", "ratl", "vr_thermalert", "vr_tdc" };

struct intel {
	size_t count;
	struct gt gts[MAX_GTS];
	struct time_counter idle[MAX_GTS];
};

/* Returns 1 if the GT is throttled, 0 if not, or an error. */
static int read_throttling(const struct gt *gt, struct drmscope_record *record)
{
	uint64_t set;
	int err = dir_read_u64(gt->dir, gt->files->throttled, &set);

	if (err) {
		sensor_note_error(record, DRMSCOPE_THROTTLED, NULL, gt->files->throttled, err);
		return err;
	}
	if (!set)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		char file[56];

		snprintf(file, sizeof(file), "%s%s", gt->files->reason_prefix, reasons[i]);
		if (!dir_read_u64(gt->dir, file, &set) && set)
			record_member_u64(record, DRMSCOPE_THROTTLE_REASONS, reasons[i], SOURCE,
					  true);
	}
	return 1;
}

static void read_gts(const struct sensor_context *context, struct drmscope_record *record)
{
	struct intel *intel = context->state;
	bool known = false, throttled = false;

	if (context->rescan && !intel->count)
		intel->count = gts_open(context->card, intel->gts);
	for (size_t i = 0; i < intel->count; i++) {
		const struct gt *gt = &intel->gts[i];
		const struct sensor_file clock = { gt->files->actual_mhz, DRMSCOPE_CLOCKS_HERTZ,
						   1e-6 };
		const struct sensor_file idle = { gt->files->idle_ms,
						  DRMSCOPE_IDLE_RESIDENCY_PERCENT, 1000 };
		int result;

		sensor_read_file(record, SOURCE, gt->dir, &clock, labels[i]);
		sensor_read_share(context, gt->dir, &idle, labels[i], &intel->idle[i], record);
		result = gt->files->throttled ? read_throttling(gt, record) : -ENOENT;
		known |= result >= 0;
		throttled |= result > 0;
	}
	if (known) {
		record_u64(record, DRMSCOPE_THROTTLED, SOURCE, throttled);
		record_empty_family(record, DRMSCOPE_THROTTLE_REASONS, SOURCE);
	}
}

static void release(void *state)
{
	struct intel *intel = state;

	gts_close(intel->gts, intel->count);
}

const struct sensor intel_gt_sensor = {
	.name = "intel_gt",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct intel),
	.apis = API_INTEL,
	.read = read_gts,
	.release = release,
};
