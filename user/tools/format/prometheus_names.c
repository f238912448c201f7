// SPDX-License-Identifier: MIT
/* From the table of metrics to Prometheus's names: base units, and the usual suffixes. */
#include "format/prometheus.h"

#define DEVICE (1U << DRMSCOPE_SCOPE_DEVICE)
#define RING   (1U << DRMSCOPE_SCOPE_RING)
#define TENANT (1U << DRMSCOPE_SCOPE_PROCESS | 1U << DRMSCOPE_SCOPE_CGROUP)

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

/* Metrics that go by another key in some scopes, or by none. */
static const struct {
	enum drmscope_metric metric;
	unsigned int scopes;
	const char *key;
} aliases[] = {
	{ DRMSCOPE_TEMPERATURES_CELSIUS, DEVICE, "temperature_celsius" },
	{ DRMSCOPE_TEMPERATURE_CELSIUS, DEVICE, "main_temperature_celsius" },
	{ DRMSCOPE_BLOCKS_PERCENT, DEVICE, "block_busy_percent" },
	{ DRMSCOPE_BYPASSES_SCHEDULER, DEVICE, "device_bypasses_scheduler" },
	/* A total beside its parts would be counted twice by sum(). */
	{ DRMSCOPE_ENGINES_NS, TENANT, "busy_ns" },
	{ DRMSCOPE_BUSY_NS, TENANT, NULL },
};

static const char *const subjects[] = {
	[DRMSCOPE_SCOPE_REPORT] = "reading_", [DRMSCOPE_SCOPE_DEVICE] = "device_",
	[DRMSCOPE_SCOPE_RING] = "ring_",      [DRMSCOPE_SCOPE_PROCESS] = "process_",
	[DRMSCOPE_SCOPE_CGROUP] = "cgroup_",
};

static const char *key_of(enum drmscope_metric metric, enum drmscope_scope scope)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (aliases[i].metric == metric && (aliases[i].scopes & 1U << scope))
			return aliases[i].key;
	return drmscope_metric_info(metric)->key;
}

/* A card's own figures need no subject, unless its rings have the same. */
static const char *subject_of(const struct drmscope_metric_info *info, enum drmscope_scope scope)
{
	return scope == DRMSCOPE_SCOPE_DEVICE && !(info->scopes & RING) ? "" : subjects[scope];
}

static enum prom_type type_of(const struct drmscope_metric_info *info)
{
	if (info->type == DRMSCOPE_TYPE_TEXT || info->kind == DRMSCOPE_IDENTITY)
		return PROM_INFO;
	return info->kind == DRMSCOPE_COUNTER ? PROM_COUNTER : PROM_GAUGE;
}

bool prom_family_of(enum drmscope_metric metric, enum drmscope_scope scope, const char *subject,
		    struct prom_family *family)
{
	static const char *const endings[] = {
		[PROM_GAUGE] = "", [PROM_COUNTER] = "_total", [PROM_INFO] = "_info"
	};
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);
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

	/* Not snprintf(), since a page asks for some hundreds of names. They are all our own. */
	end = stpcpy(stpcpy(family->name, "drmscope_"),
		     subject ? subject : subject_of(info, scope));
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
	};

	if (metric == DRMSCOPE_UNATTRIBUTED_PERCENT)
		return &unattributed;
	return metric == DRMSCOPE_BLOCKS_PERCENT ? &blocks : NULL;
}
