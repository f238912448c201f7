// SPDX-License-Identifier: MIT
#include "sensor/sensor.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err)
{
	char detail[160];
	struct drmscope_value value = {
		.metric = metric,
		.reason = err == -EACCES ? DRMSCOPE_PERMISSION_DENIED : DRMSCOPE_QUERY_FAILED,
		.label = label,
		.detail = detail,
	};

	if (err == -ENOENT || err == -EOPNOTSUPP)
		return;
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

/* A driver's count of memory in use can run away. Each total follows its use among the metrics. */
static bool exceeds_total(const struct drmscope_record *record, enum drmscope_metric metric,
			  uint64_t used)
{
	uint64_t total;

	return (metric == DRMSCOPE_MEMORY_USED_BYTES ||
		metric == DRMSCOPE_VISIBLE_MEMORY_USED_BYTES ||
		metric == DRMSCOPE_GTT_USED_BYTES) &&
	       !drmscope_record_u64(record, metric + 1, NULL, &total) && used > total;
}

void sensor_record_memory(struct drmscope_record *record, const char *source, uint64_t used,
			  uint64_t total)
{
	if (total != UINT64_MAX)
		record_u64(record, DRMSCOPE_MEMORY_TOTAL_BYTES, source, total);
	if (used != UINT64_MAX && used > total)
		sensor_note_error(record, DRMSCOPE_MEMORY_USED_BYTES, NULL, source, -ERANGE);
	else if (used != UINT64_MAX)
		record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, source, used);
}

void sensor_read_share(const struct sensor_context *context, struct dir *dir,
		       const struct sensor_file *file, const char *label,
		       struct time_counter *previous, struct drmscope_record *record)
{
	uint64_t count = 0;
	int err = dir_read_u64(dir, file->name, &count);

	if (err)
		sensor_note_error(record, file->metric, label, file->name, err);
	else if (previous->read_ns && count >= previous->count && card_is_live(context->card))
		record_member_real(record, file->metric, label, "sysfs",
				   100.0 * NS_PER_SEC / file->per_unit * (count - previous->count) /
					   (context->now_ns - previous->read_ns));
	else
		record_absent(record, file->metric, DRMSCOPE_NO_PREVIOUS_READING,
			      "this takes two readings of %s", file->name);
	*previous = (struct time_counter){ count, err ? 0 : context->now_ns };
}

void sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		      const struct sensor_file *file, const char *label)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(file->metric);
	bool is_real = info->type == DRMSCOPE_TYPE_REAL;
	int64_t number;
	int err;

	if (record_valid_member(record, file->metric, label))
		return;
	err = dir_read_i64(dir, file->name, &number);
	/* Firmware marks what it lacks with all ones, which must not be clamped to 100 %. */
	if (!err && (number == UINT32_MAX || (number < 0 && !is_real) ||
		     (file->per_unit < 1 && number > UINT32_MAX) ||
		     exceeds_total(record, file->metric, number) ||
		     (number == UINT16_MAX && info->unit == DRMSCOPE_UNIT_PERCENT)))
		err = -ERANGE;

	if (err)
		sensor_note_error(record, file->metric, label, file->name, err);
	else if (is_real)
		record_member_real(record, file->metric, label, source, number / file->per_unit);
	else
		record_member_u64(record, file->metric, label, source,
				  file->per_unit == 1 ? number : llround(number / file->per_unit));
}

static void read_limit(const struct sensor_context *context, struct found_file *file,
		       struct drmscope_record *record)
{
	int err = file->limit ? 0 : dir_read_i64(context->dir, file->name, &file->limit);

	if (err)
		sensor_note_error(record, file->kind->metric, file->label, file->name, err);
	else if (file->limit) /* a limit that the firmware does not give reads as 0 */
		record_member_real(record, file->kind->metric, file->label, context->sensor->name,
				   file->limit / file->kind->per_unit);
}

void sensor_read_found(const struct sensor_context *context, struct drmscope_record *record)
{
	vec_for_each(found, &context->files) {
		struct sensor_file file = { found->name, found->kind->metric,
					    found->kind->per_unit };

		if (file.metric == DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS ||
		    file.metric == DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS)
			read_limit(context, found, record);
		else
			sensor_read_file(record, context->sensor->name, context->dir, &file,
					 found->label);
	}
}

void sensor_add_file(struct sensor_context *context, const struct match *match,
		     const struct sensor_file *kind, const char *label)
{
	struct found_file file = { .kind = kind };

	if (!context->dir)
		context->dir = dir_cache_misses(
			dir_open("%.*s", (int)(match->name - match->path), match->path),
			card_is_live(context->card));
	copy_text(file.label, sizeof(file.label), label);
	if (snprintf(file.name, sizeof(file.name), "%s%s", match->name, kind->name) <
		    (int)sizeof(file.name) &&
	    dir_has(context->dir, file.name))
		(void)vec_append(&context->files, file);
}

bool sensor_open(struct sensor_context *context, const struct sensor *sensor,
		 const struct card *card, struct dir *device)
{
	*context = (struct sensor_context){ .sensor = sensor, .card = card, .device = device };
	context->state = calloc(1, max_u64(sensor->state_size, 1));
	return context->state;
}

void sensor_read(struct sensor_context *context, uint64_t now_ns, bool rescan,
		 struct drmscope_record *record)
{
	context->now_ns = now_ns;
	context->rescan = rescan;
	if (rescan && context->sensor->find && !context->files.count) {
		dir_close(context->dir);
		context->dir = NULL;
		context->sensor->find(context);
	}
	context->sensor->read(context, record);
}

void sensor_close(struct sensor_context *context)
{
	if (context->state && context->sensor->release)
		context->sensor->release(context->state);
	free(context->state);
	vec_free(&context->files);
	dir_close(context->dir);
}

int sensor_read_once(const struct sensor *sensor, const struct card *card,
		     struct drmscope_record *record)
{
	struct dir *device = dir_open("%s", card->path);
	struct sensor_context context;
	bool opened = sensor_open(&context, sensor, card, device) && record;

	if (opened)
		sensor_read(&context, monotonic_ns(), true, record);
	sensor_close(&context);
	dir_close(device);
	return opened && !record->arena->failed ? 0 : -ENOMEM;
}
