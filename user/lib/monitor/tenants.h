/* SPDX-License-Identifier: MIT */
/* From the kernel's counts to the records of processes and cgroups. */
#ifndef MONITOR_TENANTS_H
#define MONITOR_TENANTS_H

#include "monitor/gpu.h"
#include "monitor/tenant_history.h"
#include "proc/process.h"

struct tenant_context {
	const struct counts *counts;
	const struct moment *moment;
	const struct pid_view *pids;
	const struct cgroup_view *cgroups;
	struct gpu *const *gpus; /* by device slot; NULL for one that is not reported */
};

/* Appends each process that has had a job since the last report, once for each of its cards. */
int tenants_list_submitters(const struct tenant_history *history,
			    const struct tenant_context *context, pid_list *pids);

/* Names the record of a tenant that is no single process or cgroup. */
void tenants_identify_fixed(enum tenant_table table, enum tenant_kind kind,
			    struct drmscope_record *record);

/* Adds the processes and cgroups to their cards' records, once gpu_finish() has been called. */
int tenants_report(struct tenant_history *history, const struct tenant_context *context);

#endif
