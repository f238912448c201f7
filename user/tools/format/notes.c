// SPDX-License-Identifier: MIT
#include "format/notes.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "common/format.h"

#define LINE_WIDTH  100
#define LONG_JOB_NS (NS_PER_SEC / 2)

/* A list of words that is wrapped under its first. */
struct note {
	FILE *out;
	const char *device;
	const char *topic;
	size_t column; /* 0 until the first item */
	size_t indent;
};

/* The columns of the table of devices, whose absence deserves a word. */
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

static const struct drmscope_value *valid(const struct drmscope_record *record,
					  enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason == DRMSCOPE_VALID ? value : NULL;
}

static void add_blocks(struct note *note, const struct drmscope_record *device)
{
	const struct drmscope_value *block = valid(device, DRMSCOPE_BLOCKS_PERCENT);
	char buffer[FORMAT_BYTES];

	for (; block && block->metric == DRMSCOPE_BLOCKS_PERCENT; block = block->next)
		if (block->real >= 0.05)
			note_add(note, "%s %s", block->label, format_short(buffer, block));
}

/* What only some cards have. A family's members go by their labels. */
static void add_sensors(struct note *note, const struct drmscope_record *device)
{
	static const struct {
		enum drmscope_metric metric;
		const char *name;
	} shown[] = {
		{ DRMSCOPE_MEMORY_BUSY_PERCENT, "memory busy" },
		{ DRMSCOPE_MEDIA_BUSY_PERCENT, "media busy" },
		{ DRMSCOPE_CLOCKS_HERTZ, NULL },
		{ DRMSCOPE_FANS_RPM, NULL },
		{ DRMSCOPE_PCIE_GENERATION, "PCIe generation" },
		{ DRMSCOPE_PCIE_LANES, "lanes" },
		{ DRMSCOPE_THROTTLE_REASONS, "throttled by" },
	};
	char buffer[FORMAT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		const struct drmscope_value *value = drmscope_record_get(device, shown[i].metric);

		for (; value && value->metric == shown[i].metric; value = value->next) {
			if (value->reason != DRMSCOPE_VALID)
				continue;
			if (value->metric == DRMSCOPE_THROTTLE_REASONS) {
				if (value->label && value->u64)
					note_add(note, "%s %s", shown[i].name, value->label);
			} else {
				note_add(note, "%s %s", value->label ? value->label : shown[i].name,
					 format_short(buffer, value));
			}
		}
	}
}

static void add_long_jobs(struct note *note, const struct drmscope_record *device)
{
	const struct drmscope_record *ring = drmscope_record_first(device, DRMSCOPE_SCOPE_RING);

	for (; ring; ring = drmscope_record_next(ring)) {
		const struct drmscope_value *age = valid(ring, DRMSCOPE_RUNNING_FOR_NS);
		const struct drmscope_value *owner = valid(ring, DRMSCOPE_OWNER_NAME);
		const struct drmscope_value *pid = valid(ring, DRMSCOPE_OWNER_PID);
		char time[FORMAT_BYTES], number[FORMAT_BYTES];

		if (age && age->u64 >= LONG_JOB_NS)
			note_add(note, "%s held for %s by %s (pid %s)",
				 valid(ring, DRMSCOPE_NAME)->text, format_short(time, age),
				 owner ? owner->text : "unknown",
				 pid ? format_exact(number, pid) : "-");
	}
}

static void add_caveats(struct note *note, const struct drmscope_record *device)
{
	const struct drmscope_value *accuracy = valid(device, DRMSCOPE_BUSY_ACCURACY);
	const struct drmscope_value *lost = valid(device, DRMSCOPE_LOST_EVENTS);
	const struct drmscope_value *bypass = valid(device, DRMSCOPE_BYPASSES_SCHEDULER);
	const struct drmscope_value *age = valid(device, DRMSCOPE_SENSOR_AGE_NS);
	char buffer[FORMAT_BYTES];

	if (accuracy && streq(accuracy->text, "upper_bound"))
		note_add(note, "busy times are upper bounds");
	if (accuracy && streq(accuracy->text, "lower_bound"))
		note_add(note, "busy times are lower bounds");
	if (bypass && bypass->u64)
		note_add(note, "some work bypasses the scheduler");
	if (lost && lost->u64)
		note_add(note, "%" PRIu64 " events lost", lost->u64);
	if (age && age->u64)
		note_add(note, "sensors read %s ago", format_short(buffer, age));
}

static void add_absences(struct note *note, const struct drmscope_record *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(explained); i++) {
		const struct drmscope_value *value = drmscope_record_get(device, explained[i]);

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
		{ "sensors", add_sensors },    { "blocks", add_blocks },
		{ "long job", add_long_jobs }, { "note", add_caveats },
		{ "absent", add_absences },
	};
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	const struct drmscope_value *lost;

	for (; device; device = drmscope_record_next(device)) {
		struct note note = { .out = out, .device = valid(device, DRMSCOPE_ID)->text };

		for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
			note_next(&note, topics[i].name);
			topics[i].add(&note, device);
		}
		note_next(&note, NULL);
	}
	lost = valid(report, DRMSCOPE_LOST_EVENTS);
	if (lost && lost->u64)
		fprintf(out, "%" PRIu64 " events lost in all\n", lost->u64);
}
