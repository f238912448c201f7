/* SPDX-License-Identifier: MIT */
/* Chooses each figure of a card and of its tenants from what the sources gave. No I/O. */
#ifndef MONITOR_MERGE_H
#define MONITOR_MERGE_H

#include "device/drivers.h"
#include "monitor/tenants.h"

/* All that is known of a card in one snapshot. */
struct card_inputs {
	const struct driver_traits *traits;
	const struct card_usage *sources[MAX_SOURCES]; /* NULL for one that does not serve it */
	uint64_t now_ns;
	uint64_t interval_ns; /* 0 if there has been no interval */
	bool live;	      /* it is no capture */
	bool suspended;
	bool restarted; /* the counts are not those of the previous snapshot */

	/* From the sensors. */
	bool sensors_fresh;   /* they were read for this snapshot */
	bool sensors_skipped; /* to let the card fall asleep */
	struct figure driver_percent, watts, joules;
};

/* What a card's figures carry from one snapshot to the next. A zeroed one is ready for use. */
struct card_totals {
	/* The busy time is the sum of these two, so it does not fall when its source changes. */
	uint64_t scheduled_ns, unscheduled_ns;
	const char *busy_source; /* NULL until there is a total */
	bool traced, had_queues;
	unsigned int
		excess_intervals; /* in a row, in which clients had more time than their jobs */
	struct figure unattributed_percent;

	struct figure watts, joules;
	double counter_joules; /* the energy counter's latest value */
};

struct card_figures {
	const struct card_usage *traced; /* the source that counts its jobs, or NULL */
	const struct card_usage
		*clients; /* the one that gives a lower bound of its load, or NULL */
	const struct card_usage *run_times; /* the one that has its queues' counters, or NULL */
	const struct unavailable *untraced;
	struct figure busy_percent, busy_ns, unattributed_percent, joules, driver_percent;
	enum accuracy accuracy;
	/* The part of the interval's load that neither jobs nor the clients' counters explain. */
	struct figure unexplained_percent;
	uint64_t unexplained_ns;
	bool has_queues;
	bool bypassed;	       /* it had work that the scheduler does not see */
	bool clients_exceed;   /* such work shows in its clients' counters */
	double tenants_joules; /* the energy of the interval that its tenants share */
};

void merge_card(const struct card_inputs *in, struct card_totals *totals,
		struct card_figures *card);
/* Adds the energy of a time with no snapshot, so that the next interval's tenants do not get it. */
void merge_idle_time(struct card_totals *totals, uint64_t ns);

/* Sets `merged` of each listed tenant, in memory from @arena. Returns 0 or -ENOMEM. */
int merge_tenants(const struct card_inputs *in, struct card_figures *card, struct tenants *tenants,
		  struct arena *arena);

/* Parts of merge_tenants(). The first updates each tenant's `share`, and what is left of the
 * card's. */
void merge_shares(const struct card_inputs *in, struct card_figures *card, struct tenants *tenants);
void merge_add_share(const struct card_figures *card, const struct share *share,
		     struct usage *merged);

/* Whether a client's own @percent is so far above its jobs' that work must bypass the scheduler. */
static inline bool exceeds_jobs(double percent, double jobs_percent)
{
	/* The two are not read at one instant, and a driver may count a job only when it ends. */
	return percent > jobs_percent + 10;
}

#endif
