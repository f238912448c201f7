/* SPDX-License-Identifier: MIT */
/* What `stat` and `top` both say about a card: its name, alerts, sensors and users. */
#ifndef FORMAT_CARD_H
#define FORMAT_CARD_H

#include <limits.h>

#include "common/format.h"

#define ALERT_BYTES	  160
#define MAX_SENSORS	  32
#define TENANT_NAME_BYTES (PATH_MAX + 256)

/* The most serious comes first. */
enum alert {
	ALERT_STUCK,
	ALERT_ASLEEP,
	ALERT_XID,
	ALERT_ECC,
	ALERT_ROWS,
	ALERT_THROTTLED,
	ALERT_UNATTRIBUTED,
	ALERT_LOST,
	ALERT_OLD_SENSORS,
	ALERT_BOUND,
	ALERT_BYPASS,
	ALERT_COUNT
};

struct sensor_text {
	const char *name;
	char value[FORMAT_BYTES];
};

bool device_is_suspended(const struct drmscope_record *device);
/* The product's name, or else the driver's. */
const char *card_name(const struct drmscope_record *device);
/* The load that no job explains, or 0 if that is within the noise of the driver's figure. */
double card_unattributed_percent(const struct drmscope_record *report,
				 const struct drmscope_record *device);
/* Whether a process's busy share comes from the driver's counters, and not from its jobs. */
bool busy_is_from_counters(const struct drmscope_record *process);
bool ring_is_stuck(const struct drmscope_record *ring);
/* The metric of the memory in use: GTT for an integrated GPU that has no memory of its own. */
enum drmscope_metric card_memory_metric(const struct drmscope_record *device);
/* The size of the memory, the power cap and so on for @metric; NAN if it is not known. */
double card_limit(const struct drmscope_record *device, enum drmscope_metric metric);

/* Returns whether @alert applies to the card, and if so describes it in @text. */
bool card_alert(const struct drmscope_record *report, const struct drmscope_record *device,
		enum alert alert, char text[ALERT_BYTES]);
/* Lists the clocks, fans and other lesser sensors, the most useful first. Returns their number. */
size_t card_sensors(const struct drmscope_record *device, struct sensor_text list[MAX_SENSORS]);

/* A process's name or a cgroup's path. A container gets its name, and @with_path its path too. */
const char *tenant_name(char buffer[TENANT_NAME_BYTES], const struct drmscope_record *record,
			bool with_path);

#endif
