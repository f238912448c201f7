// SPDX-License-Identifier: MIT
/* The names and labels that our metrics have in Prometheus. */
#include "common/format.h"
#include "common/values.h"
#include "format/prometheus.h"

#define DEVICE	  (1U << DRMSCOPE_SCOPE_DEVICE)
#define RING	  (1U << DRMSCOPE_SCOPE_RING)
#define PROCESS	  (1U << DRMSCOPE_SCOPE_PROCESS)
#define CGROUP	  (1U << DRMSCOPE_SCOPE_CGROUP)
#define PARTITION (1U << DRMSCOPE_SCOPE_PARTITION)
#define TENANT	  (PROCESS | CGROUP)

/* A key ends in its unit. Those that are not here are base units already. */
static const struct unit {
	const char *suffix;
	const char *base;
	double scale;
} units[] = {
	{ "_ns", "_seconds", 1e-9 },
	{ "_percent", "_ratio", 0.01 },
	{ "", "", 1 },
};

/* Metrics that have another name in some scopes, or no series. */
static const struct {
	enum drmscope_metric metric;
	unsigned int scopes;
	const char *key;
} aliases[] = {
	{ DRMSCOPE_TEMPERATURES_CELSIUS, DEVICE, "temperature_celsius" },
	{ DRMSCOPE_TEMPERATURE_CELSIUS, DEVICE, "main_temperature_celsius" },
	{ DRMSCOPE_BLOCKS_PERCENT, DEVICE, "block_busy_percent" },
	{ DRMSCOPE_ACTIVITIES_PERCENT, DEVICE | PARTITION, "activity_percent" },
	{ DRMSCOPE_BYPASSES_SCHEDULER, DEVICE, "device_bypasses_scheduler" },
	/* If a total were exported beside its parts, sum() would count it twice. */
	{ DRMSCOPE_ENGINES_NS, TENANT, "busy_ns" },
	{ DRMSCOPE_BUSY_NS, TENANT, NULL },
};

static const char *const prefixes[] = {
	[DRMSCOPE_SCOPE_REPORT] = "reading_", [DRMSCOPE_SCOPE_DEVICE] = "device_",
	[DRMSCOPE_SCOPE_RING] = "ring_",      [DRMSCOPE_SCOPE_PROCESS] = "process_",
	[DRMSCOPE_SCOPE_CGROUP] = "cgroup_",  [DRMSCOPE_SCOPE_PARTITION] = "partition_",
};

const struct drmscope_metric_info *prom_metric_info(enum drmscope_metric metric)
{
	static const struct drmscope_metric_info byte_seconds = {
		.key = "memory_byte_seconds",
		.scopes = TENANT,
		.type = DRMSCOPE_TYPE_REAL,
		.kind = DRMSCOPE_COUNTER,
		.help = "Video memory in use at each reading, multiplied by the time since the last.",
	};

	return metric == PROM_BYTE_SECONDS ? &byte_seconds : drmscope_metric_info(metric);
}

static const char *key_of(enum drmscope_metric metric, enum drmscope_scope scope)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (aliases[i].metric == metric && (aliases[i].scopes & 1U << scope))
			return aliases[i].key;
	return prom_metric_info(metric)->key;
}

/* A card's own figures need no prefix, unless its rings have the same. */
static const char *prefix_of(const struct drmscope_metric_info *info, enum drmscope_scope scope)
{
	return scope == DRMSCOPE_SCOPE_DEVICE && !(info->scopes & RING) ? "" : prefixes[scope];
}

static enum prom_type type_of(const struct drmscope_metric_info *info)
{
	if (info->type == DRMSCOPE_TYPE_TEXT || info->kind == DRMSCOPE_IDENTITY)
		return PROM_INFO;
	return info->kind == DRMSCOPE_COUNTER ? PROM_COUNTER : PROM_GAUGE;
}

bool prom_family_of(enum drmscope_metric metric, enum drmscope_scope scope, const char *prefix,
		    struct prom_family *family)
{
	static const char *const endings[] = {
		[PROM_GAUGE] = "", [PROM_COUNTER] = "_total", [PROM_INFO] = "_info"
	};
	const struct drmscope_metric_info *info = prom_metric_info(metric);
	const struct unit *unit = units;
	const char *key;
	char *end;

	if (!(info->scopes & 1U << scope) || !(key = key_of(metric, scope)))
		return false;
	if (info->kind == DRMSCOPE_IDENTITY && metric != DRMSCOPE_BYPASSES_SCHEDULER)
		return false;
	while (!has_suffix(key, unit->suffix))
		unit++;
	family->type = type_of(info);
	family->help = info->help;
	family->member = info->type == DRMSCOPE_TYPE_TEXT ? "value" : info->family;
	family->scale = unit->scale;
	family->often_absent = metric >= DRMSCOPE_JOB_P50_NS && metric <= DRMSCOPE_WAIT_MAX_NS;

	/* A scrape needs hundreds of names, so avoid snprintf(). A test checks that all fit. */
	end = stpcpy(stpcpy(family->name, "drmscope_"), prefix ? prefix : prefix_of(info, scope));
	end = stpcpy(end, key) - strlen(unit->suffix);
	stpcpy(stpcpy(end, unit->base), endings[family->type]);
	return true;
}

const struct prom_family *prom_integral_of(enum drmscope_metric metric)
{
	static const struct prom_family unattributed = {
		.name = "drmscope_device_unattributed_seconds_total",
		.type = PROM_COUNTER,
		.help = "Busy time by the driver's figure that no job explains.",
		.scale = 1e-9,
	}, blocks = {
		.name = "drmscope_block_busy_seconds_total",
		.type = PROM_COUNTER,
		.help = "Each hardware block's busy time, from register samples.",
		.member = "block",
		.scale = 1e-9,
	}, activities = {
		.name = "drmscope_activity_seconds_total",
		.type = PROM_COUNTER,
		.help = "Each activity, as the time that it would take at full capacity.",
		.member = "activity",
		.scale = 1e-9,
	};

	if (metric == DRMSCOPE_UNATTRIBUTED_PERCENT)
		return &unattributed;
	if (metric == DRMSCOPE_ACTIVITIES_PERCENT)
		return &activities;
	return metric == DRMSCOPE_BLOCKS_PERCENT ? &blocks : NULL;
}

/* The identities that label all of a record's series. Those with no name are not labels at all. */
static const struct {
	unsigned int scopes;
	enum drmscope_metric metric;
	const char *name;
} keys[] = {
	{ DEVICE, DRMSCOPE_ID, "device" },
	{ RING, DRMSCOPE_NAME, "ring" },
	{ RING, DRMSCOPE_ENGINE, "engine" },
	{ PROCESS, DRMSCOPE_PID, "pid" },
	{ PROCESS, DRMSCOPE_NAME, "name" },
	{ CGROUP, DRMSCOPE_PATH, "cgroup" },
	{ CGROUP, DRMSCOPE_UNIT, "unit" },
	{ CGROUP, DRMSCOPE_CONTAINER, "container" },
	{ CGROUP, DRMSCOPE_POD, "pod" },
	{ CGROUP, DRMSCOPE_NAMESPACE, "namespace" },
	{ CGROUP, DRMSCOPE_SLURM_JOB, "slurm_job" },
	{ PARTITION, DRMSCOPE_PARTITION, "partition" },
	/* It changes, and each change of a label would start a new series. */
	{ DEVICE, DRMSCOPE_STATE, NULL },
	/* Prometheus gives every series a label of this name. */
	{ TENANT, DRMSCOPE_INSTANCE, NULL },
};

static void add_identity(struct prom_text *labels, const char *name,
			 const struct drmscope_value *value)
{
	char buffer[FORMAT_BYTES];

	if (value && value->reason == DRMSCOPE_VALID)
		prom_label(labels, name, format_exact(buffer, value));
}

const char *prom_device_labels(struct prom_text *labels, const struct drmscope_record *device,
			       const char *name, const char *value)
{
	prom_set(labels, "");
	prom_label(labels, "device", text_or_null(device, DRMSCOPE_ID));
	prom_label(labels, name, value);
	return labels->bytes;
}

const char *prom_record_labels(struct prom_text *labels, const struct drmscope_record *device,
			       const struct drmscope_record *record, enum drmscope_scope scope)
{
	prom_device_labels(labels, device, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].scopes & 1U << scope && keys[i].name)
			add_identity(labels, keys[i].name,
				     drmscope_record_get(record, keys[i].metric));
	return labels->bytes;
}

const char *prom_add_info(struct prom_text *labels, const struct drmscope_record *record,
			  enum drmscope_scope scope)
{
	for_each_value(value, record) {
		const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);
		bool is_info = info->kind == DRMSCOPE_IDENTITY && info->type != DRMSCOPE_TYPE_BOOL;

		for (size_t i = 0; is_info && i < ARRAY_SIZE(keys); i++)
			is_info =
				keys[i].metric != value->metric || !(keys[i].scopes & 1U << scope);
		if (is_info)
			add_identity(labels, info->key, value);
	}
	return labels->bytes;
}
