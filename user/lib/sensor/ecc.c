// SPDX-License-Identifier: MIT
/* amdgpu's counts of errors, summed over the blocks that have ECC. */
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "sensor/sensor.h"

struct block {
	char file[56];
};

struct ecc {
	uint64_t readings;
	VEC(struct block) blocks;
};

static int add_block(const char *entry, void *context)
{
	struct ecc *ecc = context;
	struct block block;

	if (!has_suffix(entry, "_err_count") ||
	    snprintf(block.file, sizeof(block.file), "ras/%s", entry) >= (int)sizeof(block.file))
		return 0;
	return vec_append(&ecc->blocks, block) ? 0 : -ENOMEM;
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
	struct ecc *ecc = context->state;

	if (sensor_should_look(context, &ecc->readings) && !ecc->blocks.count)
		dir_each(context->device, "ras", "", add_block, ecc);
	if (!ecc->blocks.count)
		return;
	vec_for_each(block, &ecc->blocks) {
		char text[128];
		int err = dir_read_text(context->device, block->file, text, sizeof(text));

		if (!err)
			err = add_count(text, "ce: ", &corrected);
		if (!err)
			err = add_count(text, "ue: ", &uncorrected);
		if (!err)
			continue;
		/* A sum without one block would look like a counter that fell. */
		sensor_note_error(record, DRMSCOPE_ECC_CORRECTED_ERRORS, NULL, block->file, err);
		sensor_note_error(record, DRMSCOPE_ECC_UNCORRECTED_ERRORS, NULL, block->file, err);
		return;
	}
	record_u64(record, DRMSCOPE_ECC_CORRECTED_ERRORS, "sysfs", corrected);
	record_u64(record, DRMSCOPE_ECC_UNCORRECTED_ERRORS, "sysfs", uncorrected);
}

static void release(void *state)
{
	vec_free(&((struct ecc *)state)->blocks);
}

/* Each read asks the hardware. */
const struct sensor ecc_sensor = {
	.name = "ecc",
	.class = SENSOR_SLOW,
	.state_size = sizeof(struct ecc),
	.apis = API_AMDGPU,
	.read = read_counts,
	.release = release,
};
