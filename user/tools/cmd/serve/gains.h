/* SPDX-License-Identifier: MIT */
/*
 * What each process or cgroup has gained since the previous report. Comparing two reports is not
 * enough for that: an idle tenant can drop out of the reports and return, and a figure can be
 * absent for a while. So the last totals of each `instance` are remembered here.
 */
#ifndef CMD_SERVE_GAINS_H
#define CMD_SERVE_GAINS_H

#include "base/clock.h"
#include "cmd/serve/series_table.h"

/* For how long a tenant that may return is remembered. The recording rules look back longer. */
#define REMEMBER_NS (25 * 3600 * NS_PER_SEC)
/* How many such tenants are remembered. */
#define MAX_REMEMBERED 2048

struct gain {
	const struct drmscope_record *device;
	const struct drmscope_record *tenant;
	enum drmscope_scope scope;
	uint64_t now_ns;
	total_list counters; /* the growth of each counter that the tenant has; never negative */
	bool is_new;	     /* this instance was not known before */
	bool has_ended;	     /* the process has exited, or the cgroup has been removed */
	bool is_other;	     /* the sum of the tenants that the kernel's table has evicted */
	bool is_in_maps;     /* its totals are the BPF programs', and not those of this process */
	bool is_baseline;    /* `counting_since` is new, so @counters are whole totals so far */
	/* What has been passed on for all of the card's tenants, including their baselines. */
	const total_list *card_sums;
};

/* The state for one scope. A zeroed one has seen no report. */
struct gains {
	struct series_table instances;
	struct series_table devices; /* the time and jobs that have been passed on, by device */
	uint64_t counting_since;
	double interval_seconds;
	struct gain gain;
};

/*
 * Call it with every report. It calls @visit for each tenant of @scope: first the live ones, then
 * those that have ended, then the `other` rows.
 */
void gains_update(struct gains *gains, const struct drmscope_record *report,
		  enum drmscope_scope scope, uint64_t now_ns,
		  void (*visit)(void *context, const struct gain *gain), void *context);
void gains_free(struct gains *gains);

/* For a gain that `is_in_maps`: what all of the card's tenants have counted of @counter. */
double gains_card_total(const struct gain *gain, const struct total *counter);

/* Whether some of the tenant's time is a share of the card's, which the library adds up. */
static inline bool is_estimated(const struct drmscope_record *tenant)
{
	return streq(text_or(tenant, DRMSCOPE_BUSY_ACCURACY, ""), "estimated");
}

/* Whether the tenant's time comes from the counters of an Intel card, and not from its jobs. */
bool has_run_times(const struct drmscope_record *tenant);

#endif
