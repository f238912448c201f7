/* SPDX-License-Identifier: MIT */
/* The scheduler as a source: getting hold of its counts, and deciding which cards they describe. */
#ifndef MONITOR_TRACING_H
#define MONITOR_TRACING_H

#include "monitor/rings.h"
#include "monitor/tenants.h"

/* Zero it, then set the first five members. */
struct tracing {
	const char *root; /* the sysroot; empty on the live system */
	const char *pin_dir;
	const char *cgroup_root;
	const struct log *log;
	const struct proc_view *view;

	struct counter *counter;   /* NULL while there are no counts */
	struct unavailable absent; /* why */
	bool tried;		   /* since anything last changed that could give them */
	bool advised;
	bool fresh; /* the counter has not been read before, so there are no rates */
	bool rivals;
	uint64_t pin_identity;
	struct counts counts;
	struct gpu *gpus[MAX_DEVICES];
	struct ring_history rings;
	struct tenant_history tenants;
};

void tracing_close(struct tracing *tracing, const gpu_list *gpus);

/* Opens the counts if they are not open and might now be had, and reads them. */
void tracing_read(struct tracing *tracing, const gpu_list *gpus);

/* Fills in each card's work and rings, and appends to @submitters who has had jobs. */
int tracing_report_rings(struct tracing *tracing, const gpu_list *gpus, const struct moment *moment,
			 pid_list *submitters);
int tracing_report_tenants(struct tracing *tracing, const struct moment *moment);
void tracing_report_losses(const struct tracing *tracing, struct drmscope_record *report);

#endif
