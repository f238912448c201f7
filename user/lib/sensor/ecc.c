// SPDX-License-Identifier: MIT
/* amdgpu's counts of errors, summed over the blocks that have ECC. */
#include <errno.h>

#include "base/number.h"
#include "sensor/sensor.h"

static void find_blocks(struct sensor_context *context)
{
	static const struct sensor_file counts = { .name = "" };

	for_each_match(file, "*_err_count", "%s/ras", context->card->path)
		sensor_add_file(context, &file, &counts, "");
}

static int add_count(const char *text, const char *key, uint64_t *total)
{
	const char *at = strstr(text, key);
	uint64_t count;

	if (!at)
		return -EBADMSG;
	at += strlen(key);
	if (scan_u64(&at, 10, &count))
		return -EBADMSG;
	return __builtin_add_overflow(*total, count, total) ? -ERANGE : 0;
}

static void read_counts(const struct sensor_context *context, struct drmscope_record *record)
{
	uint64_t corrected = 0, uncorrected = 0;

	if (!context->files.count)
		return;
	vec_for_each(block, &context->files) {
		char text[128];
		int err = dir_read_text(context->dir, block->name, text, sizeof(text));

		if (!err)
			err = add_count(text, "ce: ", &corrected);
		if (!err)
			err = add_count(text, "ue: ", &uncorrected);
		if (!err)
			continue;
		/* A sum without one block would look like a counter that fell. */
		sensor_note_error(record, DRMSCOPE_ECC_CORRECTED_ERRORS, NULL, block->name, err);
		sensor_note_error(record, DRMSCOPE_ECC_UNCORRECTED_ERRORS, NULL, block->name, err);
		return;
	}
	record_u64(record, DRMSCOPE_ECC_CORRECTED_ERRORS, "sysfs", corrected);
	record_u64(record, DRMSCOPE_ECC_UNCORRECTED_ERRORS, "sysfs", uncorrected);
}

/* Each read asks the hardware. */
const struct sensor ecc_sensor = {
	.name = "ecc",
	.class = SENSOR_SLOW,
	.apis = API_AMDGPU,
	.find = find_blocks,
	.read = read_counts,
};
