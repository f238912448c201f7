// SPDX-License-Identifier: MIT
/* amdgpu's counts of errors, summed over the blocks that have ECC. */
#include <errno.h>

#include "base/number.h"
#include "sensor/sensor.h"

static int add_block(const char *entry, void *context)
{
	return has_suffix(entry, "_err_count") ? file_set_add(context, entry, "", "") : 0;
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
	struct file_set *set = file_set_find(context, context->card->path, "ras", add_block);

	if (!set->files.count)
		return;
	vec_for_each(block, &set->files) {
		char text[128];
		int err = dir_read_text(set->dir, block->name, text, sizeof(text));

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
	.state_size = sizeof(struct file_set),
	.apis = API_AMDGPU,
	.read = read_counts,
	.release = file_set_release,
};
