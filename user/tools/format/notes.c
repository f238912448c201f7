// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/util.h"
#include "common/values.h"
#include "format/card.h"
#include "format/output.h"

/* One line of comma-separated items about a device. It wraps with a hanging indent. */
struct note {
	FILE *out;
	const struct table *table;
	const struct drmscope_record *report;
	const char *device;
	const char *topic;
	size_t column; /* 0 until the first item */
	size_t indent;
};

static void PRINTF_LIKE(2, 3) note_add(struct note *note, const char *format, ...)
{
	char item[256], safe[4 * sizeof(item)];
	va_list args;

	va_start(args, format);
	vsnprintf(item, sizeof(item), format, args);
	va_end(args);
	text_escape(safe, sizeof(safe), item);

	if (!note->column) {
		char device[256];

		note->indent = fprintf(note->out,
				       "%s  %s:", text_escape(device, sizeof(device), note->device),
				       note->topic);
		note->column = note->indent;
	} else if (note->column + text_width(safe) + 2 >= note->table->width) {
		fprintf(note->out, ",\n%*s", (int)note->indent, "");
		note->column = note->indent;
	} else {
		note->column += fprintf(note->out, ",");
	}
	note->column += fprintf(note->out, " %s", safe);
}

static void note_next(struct note *note, const char *topic)
{
	if (note->column)
		putc('\n', note->out);
	note->column = 0;
	note->topic = topic;
}

static void add_blocks(struct note *note, const struct drmscope_record *device)
{
	char buffer[FORMAT_BYTES];
	const struct drmscope_value *first = drmscope_record_get(device, DRMSCOPE_BLOCKS_PERCENT);

	for_each_member(activity, device, DRMSCOPE_ACTIVITIES_PERCENT)
		note_add(note, "%s %s", activity->label, format_short(buffer, activity));
	if (!note->column && first && first->reason != DRMSCOPE_VALID)
		note_add(note, "%s", first->detail);
	for_each_member(block, device, DRMSCOPE_BLOCKS_PERCENT)
		if (block->real >= 0.05)
			note_add(note, "%s %s", block->label, format_short(buffer, block));
	if (!note->column)
		note_add(note, "all idle");
}

static void add_sensors(struct note *note, const struct drmscope_record *device)
{
	struct sensor_text list[MAX_SENSORS];

	for (size_t i = 0, count = card_sensors(device, list); i < count; i++)
		note_add(note, "%s %s", list[i].name, list[i].value);
}

static void add_alerts(struct note *note, const struct drmscope_record *device)
{
	char text[ALERT_BYTES];

	for (enum alert alert = 0; alert < ALERT_COUNT; alert++)
		if (alert != ALERT_LOST && card_alert(note->report, device, alert, text))
			note_add(note, "%s", text);
}

/* A sleeping card lacks them all, and its alert has said so. */
static void add_reasons(struct note *note, const struct drmscope_record *device)
{
	static const enum drmscope_metric explained[] = { DRMSCOPE_BUSY_PERCENT,
							  DRMSCOPE_MEMORY_USED_BYTES,
							  DRMSCOPE_TEMPERATURE_CELSIUS,
							  DRMSCOPE_POWER_WATTS };

	for (size_t i = 0; i < ARRAY_SIZE(explained); i++) {
		const struct drmscope_value *value = drmscope_record_get(device, explained[i]);

		if (value && value->reason != DRMSCOPE_VALID && value->reason != DRMSCOPE_SUSPENDED)
			note_add(note, "%s (%s)", drmscope_metric_info(value->metric)->key,
				 drmscope_reason_name(value->reason));
	}
}

void notes_write(FILE *out, struct table *table, const struct drmscope_record *report)
{
	const struct {
		const char *name;
		void (*add)(struct note *note, const struct drmscope_record *device);
		bool wanted;
	} topics[] = {
		{ "note", add_alerts, true },
		{ "absent", add_reasons, true },
		{ "sensors", add_sensors, table->sensors },
		{ "blocks", add_blocks, table->blocks },
	};
	uint64_t total = u64_or(report, DRMSCOPE_LOST_EVENTS, 0),
		 lost = sub_u64(total, table->lost_events);

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct note note = { .out = out,
				     .table = table,
				     .report = report,
				     .device = text_or(device, DRMSCOPE_ID, "") };

		for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
			note_next(&note, topics[i].name);
			if (topics[i].wanted)
				topics[i].add(&note, device);
		}
		note_next(&note, NULL);
	}
	if (lost)
		fprintf(out, "%" PRIu64 " %slost event%s; the jobs are nearly always recovered.\n",
			lost, table->lost_events ? "more " : "", plural(lost));
	table->lost_events = total;
}
