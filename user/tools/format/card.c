// SPDX-License-Identifier: MIT
#include "format/card.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/util.h"
#include "common/values.h"

#define STUCK_NS	     (2 * NS_PER_SEC)
#define OLD_SENSORS_NS	     (2 * NS_PER_SEC)
#define DRIVER_NOISE_PERCENT 5
/* We take the driver's load figure to be an average over about this long. */
#define DRIVER_WINDOW_NS (250 * NS_PER_MS)

/* `first` and `count` select members of a family. */
static const struct sensor {
	const char *name; /* NULL to use the member's label */
	enum drmscope_metric metric;
	int first;
	int count;
} sensors[] = {
	{ NULL, DRMSCOPE_CLOCKS_HERTZ, 0, 2 },
	{ "fan", DRMSCOPE_FANS_RPM, 0, 1 },
	{ "PCIe", DRMSCOPE_PCIE_GENERATION, 0, 1 },
	{ "fan", DRMSCOPE_FAN_PERCENT, 0, 1 },
	{ NULL, DRMSCOPE_PCIE_BYTES_PER_SECOND, 0, 2 },
	{ NULL, DRMSCOPE_NVLINK_BYTES_PER_SECOND, 0, 2 },
	{ "mem busy", DRMSCOPE_MEMORY_BUSY_PERCENT, 0, 1 },
	{ "media", DRMSCOPE_MEDIA_BUSY_PERCENT, 0, 1 },
	{ NULL, DRMSCOPE_TEMPERATURES_CELSIUS, 0, 4 },
	{ "GTT", DRMSCOPE_GTT_USED_BYTES, 0, 1 },
	{ NULL, DRMSCOPE_VOLTAGES_VOLTS, 0, 1 },
	{ "level", DRMSCOPE_PERFORMANCE_LEVEL, 0, 1 },
	{ NULL, DRMSCOPE_CLOCKS_HERTZ, 2, 8 },
};

bool device_is_suspended(const struct drmscope_record *device)
{
	return streq(text_or(device, DRMSCOPE_STATE, ""), "suspended");
}

const char *card_name(const struct drmscope_record *device)
{
	return text_or(device, DRMSCOPE_NAME, text_or(device, DRMSCOPE_DRIVER, ""));
}

/*
 * How far the driver's short average may exceed an exact figure for the whole interval, because of
 * the jobs alone. They may all have run within its window, which may also begin before the
 * interval.
 */
static double burst_excess_percent(const struct drmscope_record *device, double interval_ns)
{
	if (!streq(text_or(device, DRMSCOPE_BUSY_ACCURACY, ""), "exact"))
		return 0;
	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS)
		if (interval_ns < 2 * DRIVER_WINDOW_NS &&
		    number_or(process, DRMSCOPE_IDLE_NS, INFINITY) < NS_PER_SEC)
			return 100;
	return number_or_zero(device, DRMSCOPE_BUSY_PERCENT) *
	       fmax(interval_ns / DRIVER_WINDOW_NS - 1, 0);
}

double card_unattributed_percent(const struct drmscope_record *report,
				 const struct drmscope_record *device)
{
	double percent = number_or_zero(device, DRMSCOPE_UNATTRIBUTED_PERCENT);
	double interval_ns = number_or_zero(report, DRMSCOPE_INTERVAL_NS);
	double least = DRIVER_NOISE_PERCENT + burst_excess_percent(device, interval_ns);

	/* No job explains ROCm's load, but its processes have been given all of it. */
	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS)
		if (valid_value(device, DRMSCOPE_JOBS) &&
		    number_or_zero(process, DRMSCOPE_BUSY_PERCENT) > 0 &&
		    !is_true(process, DRMSCOPE_EXITED) &&
		    streq(text_or(process, DRMSCOPE_BUSY_ACCURACY, ""), "estimated"))
			return 0;
	return percent >= least ? percent : 0;
}

bool busy_is_from_counters(const struct drmscope_record *process)
{
	const struct drmscope_value *busy = valid_value(process, DRMSCOPE_BUSY_PERCENT);
	const struct drmscope_value *jobs = valid_value(process, DRMSCOPE_JOBS);

	return busy && !(jobs && streq(busy->source ?: "", jobs->source ?: ""));
}

bool ring_is_stuck(const struct drmscope_record *ring)
{
	return u64_or(ring, DRMSCOPE_RUNNING_FOR_NS, 0) >= STUCK_NS;
}

enum drmscope_metric card_memory_metric(const struct drmscope_record *device)
{
	if (!valid_value(device, DRMSCOPE_MEMORY_USED_BYTES) &&
	    valid_value(device, DRMSCOPE_GTT_USED_BYTES))
		return DRMSCOPE_GTT_USED_BYTES;
	return DRMSCOPE_MEMORY_USED_BYTES;
}

double card_limit(const struct drmscope_record *device, enum drmscope_metric metric)
{
	static const enum drmscope_metric limits[] = {
		[DRMSCOPE_MEMORY_USED_BYTES] = DRMSCOPE_MEMORY_TOTAL_BYTES,
		[DRMSCOPE_GTT_USED_BYTES] = DRMSCOPE_GTT_TOTAL_BYTES,
		[DRMSCOPE_POWER_WATTS] = DRMSCOPE_POWER_CAP_WATTS,
		[DRMSCOPE_TEMPERATURE_CELSIUS] = DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	};
	double limit =
		metric == DRMSCOPE_BUSY_PERCENT ? 100 : number_or_zero(device, limits[metric]);

	return limit > 0 ? limit : NAN;
}

static bool describe_stuck(const struct drmscope_record *device, char *text)
{
	const struct drmscope_record *longest = NULL;
	char age[FORMAT_BYTES], pid[FORMAT_BYTES];

	for_each_record(ring, device, DRMSCOPE_SCOPE_RING)
		if (u64_or(ring, DRMSCOPE_RUNNING_FOR_NS, 0) >
		    u64_or(longest, DRMSCOPE_RUNNING_FOR_NS, 0))
			longest = ring;
	return ring_is_stuck(longest) &&
	       snprintf(text, ALERT_BYTES, "STUCK %s: %s on %s (pid %s)",
			format_metric(age, longest, DRMSCOPE_RUNNING_FOR_NS),
			text_or(longest, DRMSCOPE_OWNER_NAME, "a job"),
			text_or(longest, DRMSCOPE_NAME, ""),
			format_metric(pid, longest, DRMSCOPE_OWNER_PID));
}

static bool describe_throttled(const struct drmscope_record *device, char *text)
{
	int used = sprintf(text, "THROTTLED"), count = 0;

	for_each_member(reason, device, DRMSCOPE_THROTTLE_REASONS)
		if (reason->u64 && used < ALERT_BYTES)
			used += snprintf(text + used, ALERT_BYTES - used, "%c %s",
					 count++ ? ',' : ':', reason->label);
	return is_true(device, DRMSCOPE_THROTTLED);
}

static bool describe_xids(const struct drmscope_record *device, char *text)
{
	int used = sprintf(text, "XID"), count = 0;

	for_each_member(xid, device, DRMSCOPE_XID_ERRORS)
		if (used < ALERT_BYTES)
			used += snprintf(text + used, ALERT_BYTES - used, "%s %s (%" PRIu64 "x)",
					 count++ ? "," : "", xid->label, xid->u64);
	return count;
}

bool card_alert(const struct drmscope_record *report, const struct drmscope_record *device,
		enum alert alert, char text[ALERT_BYTES])
{
	/* These apply once a figure reaches `least`. */
	static const struct {
		enum drmscope_metric metric;
		double least;
		const char *words;
	} figures[] = {
		[ALERT_ECC] = { DRMSCOPE_ECC_UNCORRECTED_ERRORS, 1, "uncorrected ECC" },
		[ALERT_UNATTRIBUTED] = { DRMSCOPE_UNATTRIBUTED_PERCENT, DRIVER_NOISE_PERCENT,
					 "unattributed" },
		[ALERT_LOST] = { DRMSCOPE_LOST_EVENTS, 1, "lost events" },
		[ALERT_OLD_SENSORS] = { DRMSCOPE_SENSOR_AGE_NS, OLD_SENSORS_NS,
					"since the sensors were read" },
	};
	char buffer[FORMAT_BYTES];
	const char *mark;

	switch (alert) {
	case ALERT_STUCK:
		return describe_stuck(device, text);
	case ALERT_ASLEEP:
		return device_is_suspended(device) && sprintf(text, "ASLEEP");
	case ALERT_XID:
		return describe_xids(device, text);
	case ALERT_ROWS:
		if (is_true(device, DRMSCOPE_ROW_REMAPPING_FAILED))
			return sprintf(text, "row remapping failed");
		return is_true(device, DRMSCOPE_ROW_REMAPPING_PENDING) &&
		       sprintf(text, "row remapping needs a reset");
	case ALERT_THROTTLED:
		return describe_throttled(device, text);
	case ALERT_BOUND:
		mark = format_accuracy_mark(device);
		return (*mark == '<' || *mark == '>') &&
		       sprintf(text, "busy is at %s this", *mark == '<' ? "most" : "least");
	case ALERT_BYPASS:
		return is_true(device, DRMSCOPE_BYPASSES_SCHEDULER) &&
		       sprintf(text, "some work bypasses the scheduler");
	default:
		if (alert == ALERT_UNATTRIBUTED && !card_unattributed_percent(report, device))
			return false;
		return number_or_zero(device, figures[alert].metric) >= figures[alert].least &&
		       sprintf(text, "%s %s", format_metric(buffer, device, figures[alert].metric),
			       figures[alert].words);
	}
}

static const char *sensor_name(const struct sensor *row, const struct drmscope_value *value)
{
	if (!value->label)
		return drmscope_metric_info(row->metric)->family ? NULL : row->name;
	if (row->metric == DRMSCOPE_PCIE_BYTES_PER_SECOND)
		return streq(value->label, "sent")     ? "tx" :
		       streq(value->label, "received") ? "rx" :
							 value->label;
	if (row->metric == DRMSCOPE_NVLINK_BYTES_PER_SECOND)
		return streq(value->label, "sent") ? "NVLink tx" : "NVLink rx";
	return row->name ? row->name : value->label;
}

size_t card_sensors(const struct drmscope_record *device, struct sensor_text list[MAX_SENSORS])
{
	struct sensor_text *next = list;
	char buffer[FORMAT_BYTES];

	for (const struct sensor *row = sensors; row < sensors + ARRAY_SIZE(sensors); row++) {
		const struct drmscope_value *value = drmscope_record_get(device, row->metric);

		for (int i = 0;
		     value && value->metric == row->metric && i < row->first + row->count;
		     value = value->next, i++) {
			next->name = sensor_name(row, value);
			if (i < row->first || !next->name || value->reason != DRMSCOPE_VALID)
				continue;
			if (row->metric == DRMSCOPE_PCIE_GENERATION)
				snprintf(next->value, FORMAT_BYTES, "gen%u x%.8s",
					 (unsigned int)value->u64,
					 format_metric(buffer, device, DRMSCOPE_PCIE_LANES));
			else
				copy_text(next->value, FORMAT_BYTES, format_short(buffer, value));
			next++;
		}
	}
	return next - list;
}

const char *tenant_name(char buffer[TENANT_NAME_BYTES], const struct drmscope_record *record,
			bool with_path)
{
	const char *kind = text_or_null(record, DRMSCOPE_KIND),
		   *path = text_or_null(record, DRMSCOPE_PATH);
	const char *pod = text_or_null(record, DRMSCOPE_POD),
		   *job = text_or_null(record, DRMSCOPE_SLURM_JOB);
	const char *container = text_or_null(record, DRMSCOPE_CONTAINER),
		   *id = text_or(record, DRMSCOPE_CONTAINER_ID, "");
	const char *pod_uid = text_or_null(record, DRMSCOPE_POD_UID);
	const char *gap = with_path ? "  " : "", *tail = with_path ? path : "";

	if (kind && !streq(kind, "process") && !streq(kind, "cgroup"))
		snprintf(buffer, TENANT_NAME_BYTES, "[%s]", kind);
	else if (!path)
		return text_or(record, DRMSCOPE_NAME, "");
	else if (pod)
		snprintf(buffer, TENANT_NAME_BYTES, "%s/%s/%s%s%s",
			 text_or(record, DRMSCOPE_NAMESPACE, ""), pod, container ? container : "",
			 gap, tail);
	else if (pod_uid)
		snprintf(buffer, TENANT_NAME_BYTES, "pod %s %.12s%s%s", pod_uid, id, gap, tail);
	else if (container)
		snprintf(buffer, TENANT_NAME_BYTES, "%s %s%s%s",
			 text_or(record, DRMSCOPE_RUNTIME, ""), container, gap, tail);
	else if (job)
		snprintf(buffer, TENANT_NAME_BYTES, "job %s  %s", job, path);
	else
		return path;
	return buffer;
}
