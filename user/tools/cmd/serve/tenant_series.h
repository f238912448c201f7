/* SPDX-License-Identifier: MIT */
/*
 * The exporter's account of cgroups or of processes. Each gain that a reading shows goes to the
 * tenant's own series, or to `other` if there is no room for those; a pod's goes to its namespace
 * as well. What was counted before the first reading may have been exported by an earlier exporter,
 * so it goes to the tenant's own series alone.
 */
#ifndef CMD_SERVE_TENANT_SERIES_H
#define CMD_SERVE_TENANT_SERIES_H

#include "cmd/serve/series_table.h"
#include "format/prometheus.h"

/* Zero it, then set the first three members. */
struct billing {
	enum drmscope_scope scope;
	size_t max_shown;      /* tenants with series of their own, and likewise namespaces */
	uint64_t retention_ns; /* how long those stay after a tenant's end */

	struct book tenants;
	struct book others; /* one for each device */
	struct book namespaces;
	size_t shown;
	size_t hidden; /* tenants of the last reading for which there was no room */

	/* private: */
	struct prom_text labels;
	uint64_t now_ns;
	uint64_t interval_ns;
	bool started;
	bool restarted; /* since the previous reading */
	bool failed;
};

/* Returns 0 or -ENOMEM. */
int billing_update(struct billing *billing, const struct drmscope_record *report, uint64_t now_ns);

/* For when the library's totals have started again. Those of `other` and of namespaces go on. */
void billing_restart(struct billing *billing);
void billing_free(struct billing *billing);

#endif
