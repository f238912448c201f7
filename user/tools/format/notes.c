// SPDX-License-Identifier: MIT
#include <stdarg.h>

#include "base/text.h"
#include "base/util.h"
#include "common/values.h"
#include "format/card.h"
#include "format/output.h"

#define LINE_WIDTH 100

/* One line of comma-separated items about a device. It wraps with a hanging indent. */
struct note {
	FILE *out;
	const char *device;
	const char *topic;
	size_t column; /* 0 until the first item */
	size_t indent;
};

/* If one of these is absent, a note gives the reason. */
static const enum drmscope_metric explained[] = {
	DRMSCOPE_BUSY_PERCENT,	      DRMSCOPE_MEMORY_USED_BYTES, DRMSCOPE_MEMORY_TOTAL_BYTES,
	DRMSCOPE_TEMPERATURE_CELSIUS, DRMSCOPE_POWER_WATTS,	  DRMSCOPE_POWER_CAP_WATTS,
	DRMSCOPE_BLOCKS_PERCENT,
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
	} else if (note->column + text_width(safe) + 2 >= LINE_WIDTH) {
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

	for_each_member(block, device, DRMSCOPE_BLOCKS_PERCENT)
		if (block->real >= 0.05)
			note_add(note, "%s %s", block->label, format_short(buffer, block));
}

static void add_activities(struct note *note, const struct drmscope_record *device)
{
	char buffer[FORMAT_BYTES];

	for_each_member(activity, device, DRMSCOPE_ACTIVITIES_PERCENT)
		note_add(note, "%s %s", activity->label, format_short(buffer, activity));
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
		if (card_alert(device, alert, text))
			note_add(note, "%s", text);
}

static void add_reasons(struct note *note, const struct drmscope_record *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(explained); i++) {
		const struct drmscope_value *value = drmscope_record_get(device, explained[i]);

		if (explained[i] == DRMSCOPE_BLOCKS_PERCENT &&
		    valid_value(device, DRMSCOPE_ACTIVITIES_PERCENT))
			continue;
		if (value && value->reason != DRMSCOPE_VALID)
			note_add(note, "%s (%s)", drmscope_metric_info(value->metric)->key,
				 drmscope_reason_name(value->reason));
	}
}

void notes_write(FILE *out, const struct drmscope_record *report)
{
	static const struct {
		const char *name;
		void (*add)(struct note *note, const struct drmscope_record *device);
	} topics[] = {
		{ "sensors", add_sensors },	  { "blocks", add_blocks },
		{ "activities", add_activities }, { "note", add_alerts },
		{ "absent", add_reasons },
	};
	char buffer[FORMAT_BYTES];

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct note note = { .out = out, .device = text_or(device, DRMSCOPE_ID, "") };

		for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
			note_next(&note, topics[i].name);
			topics[i].add(&note, device);
		}
		note_next(&note, NULL);
	}
	if (u64_or(report, DRMSCOPE_UNPLACED_LOST_EVENTS, 0))
		fprintf(out, "%s lost events of no known card\n",
			format_metric(buffer, report, DRMSCOPE_UNPLACED_LOST_EVENTS));
}
