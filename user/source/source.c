// SPDX-License-Identifier: MIT
#include "source/source.h"

#include <errno.h>
#include <stdio.h>

const struct source *const sources[] = {
	&hwmon_source,
	&amdgpu_load_source,
	&amdgpu_memory_source,
	NULL,
};

bool source_is_amdgpu(const struct card *card)
{
	return streq(card->driver, "amdgpu");
}

void source_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err)
{
	char detail[160];
	struct drmscope_value value = {
		.metric = metric,
		.reason = DRMSCOPE_QUERY_FAILED,
		.label = label,
		.detail = detail,
	};

	if (err == -ENOENT || err == -EOPNOTSUPP)
		value.reason = DRMSCOPE_NO_SUCH_READING;
	else if (err == -EACCES)
		value.reason = DRMSCOPE_PERMISSION_DENIED;

	if (err == -EACCES)
		snprintf(detail, sizeof(detail), "only root may read %s", name);
	else if (err == -EPERM || err == -EBUSY) /* amdgpu's "not now"; no lack of privilege */
		snprintf(detail, sizeof(detail), "%s is refused while the card resets or suspends",
			 name);
	else if (dir_strerror(err))
		snprintf(detail, sizeof(detail), "%s %s", name, dir_strerror(err));
	else
		snprintf(detail, sizeof(detail), "reading %s: %s", name, strerror(-err));
	record_put(record, &value);
}

void source_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		      const struct source_file *file, const char *label)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(file->metric);
	bool is_real = info->type == DRMSCOPE_TYPE_REAL;
	int64_t number;
	int err;

	if (!label && record_valid(record, file->metric))
		return;
	err = dir_read_i64(dir, file->name, &number);
	/* Firmware marks what it lacks with all ones, which must not be held to 100 %. */
	if (!err && (number == UINT32_MAX || (number < 0 && !is_real) ||
		     (number == UINT16_MAX && info->unit == DRMSCOPE_UNIT_PERCENT)))
		err = -ERANGE;

	if (err)
		source_failed(record, file->metric, label, file->name, err);
	else if (is_real)
		record_member_real(record, file->metric, label, source, number / file->per_unit);
	else
		record_member_u64(record, file->metric, label, source, number);
}
