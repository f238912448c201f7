// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/util.h"
#include "common/format.h"
#include "common/values.h"
#include "format/output.h"

#define LINE_WIDTH  100
#define LONG_JOB_NS (NS_PER_SEC / 2)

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

/* Sensors that only some cards have. A family's members are named by their labels. */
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
	};
	char buffer[FORMAT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		const struct drmscope_value *value = valid_value(device, shown[i].metric);

		if (value && shown[i].name)
			note_add(note, "%s %s", shown[i].name, format_short(buffer, value));
		for_each_member(member, device, shown[i].metric)
			note_add(note, "%s %s", member->label, format_short(buffer, member));
	}
	for_each_member(reason, device, DRMSCOPE_THROTTLE_REASONS)
		if (reason->u64)
			note_add(note, "throttled by %s", reason->label);
}

static void add_long_jobs(struct note *note, const struct drmscope_record *device)
{
	for_each_record(ring, device, DRMSCOPE_SCOPE_RING) {
		const struct drmscope_value *age = valid_value(ring, DRMSCOPE_RUNNING_FOR_NS);
		const struct drmscope_value *pid = valid_value(ring, DRMSCOPE_OWNER_PID);
		char time[FORMAT_BYTES], number[FORMAT_BYTES];

		if (age && age->u64 >= LONG_JOB_NS)
			note_add(note, "%s held for %s by %s (pid %s)",
				 text_or(ring, DRMSCOPE_NAME, ""), format_short(time, age),
				 text_or(ring, DRMSCOPE_OWNER_NAME, "unknown"),
				 pid ? format_exact(number, pid) : "-");
	}
}

static void add_caveats(struct note *note, const struct drmscope_record *device)
{
	const struct drmscope_value *age = valid_value(device, DRMSCOPE_SENSOR_AGE_NS);
	const char *accuracy = text_or(device, DRMSCOPE_BUSY_ACCURACY, "");
	uint64_t lost = u64_or(device, DRMSCOPE_LOST_EVENTS, 0);
	char buffer[FORMAT_BYTES];

	if (streq(accuracy, "upper_bound"))
		note_add(note, "busy times are upper bounds");
	if (streq(accuracy, "lower_bound"))
		note_add(note, "busy times are lower bounds");
	if (is_true(device, DRMSCOPE_BYPASSES_SCHEDULER))
		note_add(note, "some work bypasses the scheduler");
	if (lost)
		note_add(note, "%" PRIu64 " events lost", lost);
	if (age && age->u64)
		note_add(note, "sensors read %s ago", format_short(buffer, age));
}

static void add_reasons(struct note *note, const struct drmscope_record *device)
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
		{ "absent", add_reasons },
	};
	uint64_t lost = u64_or(report, DRMSCOPE_LOST_EVENTS, 0);

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct note note = { .out = out, .device = text_or(device, DRMSCOPE_ID, "") };

		for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
			note_next(&note, topics[i].name);
			topics[i].add(&note, device);
		}
		note_next(&note, NULL);
	}
	if (lost)
		fprintf(out, "%" PRIu64 " events lost in all\n", lost);
}
