// SPDX-License-Identifier: MIT
#include "sensor/sensor.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

bool sensor_lacks(int err)
{
	return err == -ENOENT || err == -EOPNOTSUPP;
}

void sensor_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err)
{
	char detail[160];
	struct drmscope_value value = {
		.metric = metric,
		.reason = DRMSCOPE_QUERY_FAILED,
		.label = label,
		.detail = detail,
	};

	if (sensor_lacks(err))
		value.reason = DRMSCOPE_NO_SUCH_READING;
	else if (err == -EACCES)
		value.reason = DRMSCOPE_PERMISSION_DENIED;

	if (err == -EACCES)
		snprintf(detail, sizeof(detail), "only root may read %s", name);
	else if (err == -EPERM || err == -EBUSY) /* from amdgpu, EPERM is not about privilege */
		snprintf(detail, sizeof(detail), "%s is refused while the card resets or suspends",
			 name);
	else if (dir_strerror(err))
		snprintf(detail, sizeof(detail), "%s %s", name, dir_strerror(err));
	else
		snprintf(detail, sizeof(detail), "reading %s: %s", name, strerror(-err));
	record_put(record, &value);
}

void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err)
{
	if (!sensor_lacks(err))
		sensor_failed(record, metric, label, name, err);
}

int sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		     const struct sensor_file *file, const char *label)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(file->metric);
	bool is_real = info->type == DRMSCOPE_TYPE_REAL;
	int64_t number;
	int err;

	if (record_valid_member(record, file->metric, label))
		return 0;
	err = dir_read_i64(dir, file->name, &number);
	/* Firmware marks what it lacks with all ones, which must not be clamped to 100 %. */
	if (!err && (number == UINT32_MAX || (number < 0 && !is_real) ||
		     (file->per_unit < 1 && number > UINT32_MAX) ||
		     (number == UINT16_MAX && info->unit == DRMSCOPE_UNIT_PERCENT)))
		err = -ERANGE;

	if (err)
		sensor_note_error(record, file->metric, label, file->name, err);
	else if (is_real)
		record_member_real(record, file->metric, label, source, number / file->per_unit);
	else
		record_member_u64(record, file->metric, label, source,
				  file->per_unit == 1 ? number : llround(number / file->per_unit));
	return err;
}

void sensor_read_files(struct drmscope_record *record, const char *source, struct dir *dir,
		       const struct sensor_file *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sensor_read_file(record, source, dir, &files[i], NULL);
}

struct file_set *file_set_find(const struct sensor_context *context, const char *base,
			       const char *subdir, int (*add)(const char *entry, void *set))
{
	struct file_set *set = context->state;

	if (context->rescan && !set->files.count) {
		snprintf(set->path, sizeof(set->path), "%s/%s", base, subdir);
		dir_close(set->dir);
		set->dir = sensor_dir(context->card, set->path);
		dir_each(set->dir, ".", "", add, set);
	}
	return set;
}

int file_set_add(struct file_set *set, const char *entry, const char *suffix, const char *label)
{
	struct labelled_file file;

	if (snprintf(file.name, sizeof(file.name), "%s%s", entry, suffix) >=
		    (int)sizeof(file.name) ||
	    !dir_has(set->dir, file.name))
		return 0;
	copy_text(file.label, sizeof(file.label), label);
	return vec_append(&set->files, file) ? 0 : -ENOMEM;
}

void file_set_read(struct file_set *set, struct drmscope_record *record, const char *source,
		   enum drmscope_metric metric, double per_unit)
{
	vec_for_each(file, &set->files)
		sensor_read_file(record, source, set->dir,
				 &(struct sensor_file){ file->name, metric, per_unit },
				 file->label);
}

void file_set_release(void *state)
{
	struct file_set *set = state;

	vec_free(&set->files);
	dir_close(set->dir);
}
