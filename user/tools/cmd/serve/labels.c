// SPDX-License-Identifier: MIT
#include "cmd/serve/labels.h"

#include "cmd/serve/tally.h"

static const struct {
	enum drmscope_scope scope;
	enum drmscope_metric metric;
	const char *name; /* NULL for one that has a series of its own */
} keys[] = {
	{ DRMSCOPE_SCOPE_DEVICE, DRMSCOPE_ID, NULL },
	{ DRMSCOPE_SCOPE_DEVICE, DRMSCOPE_STATE, NULL },
	{ DRMSCOPE_SCOPE_RING, DRMSCOPE_NAME, "ring" },
	{ DRMSCOPE_SCOPE_RING, DRMSCOPE_ENGINE, "engine" },
	{ DRMSCOPE_SCOPE_PROCESS, DRMSCOPE_PID, "pid" },
	{ DRMSCOPE_SCOPE_PROCESS, DRMSCOPE_NAME, "name" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_PATH, "cgroup" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_UNIT, "unit" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_CONTAINER, "container" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_POD, "pod" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_NAMESPACE, "namespace" },
	{ DRMSCOPE_SCOPE_CGROUP, DRMSCOPE_SLURM_JOB, "slurm_job" },
};

const char *labels_with(struct prom_text *labels, const struct drmscope_record *device,
			const char *name, const char *value)
{
	prom_truncate(labels, 0);
	prom_identity(labels, "device", device, DRMSCOPE_ID);
	prom_label(labels, name, value);
	return prom_string(labels);
}

const char *labels_of(struct prom_text *labels, const struct drmscope_record *device,
		      const struct drmscope_record *record, enum drmscope_scope scope)
{
	labels_with(labels, device, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].scope == scope && keys[i].name)
			prom_identity(labels, keys[i].name, record, keys[i].metric);
	return prom_string(labels);
}

/* A label that changes starts a new series, so those that say how things stand are left out. */
static bool is_info(enum drmscope_metric metric, enum drmscope_scope scope)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].scope == scope && keys[i].metric == metric)
			return false;
	return drmscope_metric_info(metric)->kind == DRMSCOPE_IDENTITY &&
	       drmscope_metric_info(metric)->type != DRMSCOPE_TYPE_BOOL;
}

const char *labels_add_info(struct prom_text *labels, const struct drmscope_record *record,
			    enum drmscope_scope scope)
{
	for_each_value(value, record)
		if (is_info(value->metric, scope))
			prom_identity(labels, NULL, record, value->metric);
	return prom_string(labels);
}
