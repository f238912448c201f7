/* SPDX-License-Identifier: MIT */
/* The processes and cgroups of one card: who each is, and what every source has said of it. */
#ifndef MONITOR_TENANTS_H
#define MONITOR_TENANTS_H

#include "base/clock.h"
#include "model/usage.h"
#include "proc/process.h"

/* A tenant that has gone is listed this long after its last work, and in at least two reports. */
#define LINGER_NS      (60 * NS_PER_SEC)
#define LINGER_REPORTS 2

#define TENANT_BUCKETS 512

enum presence {
	PRESENT,
	HIDDEN,	 /* a namespace or /proc hides it, so we cannot tell whether it still exists */
	MISSING, /* it seems to have ended, but may only be out of this user's reach */
	ENDED,
	NOT_FOLLOWED, /* a watch says this of a process that is not of its tree */
};

/* What a tenant has been given of its card's own counter. */
struct share {
	const char *source; /* NULL if it has never asked for a share */
	bool has_total;	    /* the card's time was known at some point since */
	uint64_t engines_ns[ENGINE_COUNT];
	uint64_t last_work_ns;
	uint64_t gained_ns; /* in the interval */
	double fraction;    /* of what there was to share in the interval */
};

struct tenant {
	struct tenant *next_in_bucket;
	enum tenant_kind kind;
	uint64_t id; /* as in `struct owner` */
	char instance[48];
	enum presence presence;
	struct usage *usage[MAX_SOURCES]; /* by source; NULL if that has given no row */
	bool counted; /* a source keeps totals for it, and may send them again */
	unsigned int reports_since_gone;
	double joules;
	struct share share;
	struct watched *watched; /* in a watch's table, what it has gained while watched */

	/* Of a process. */
	bool outside;			/* of our pid namespace */
	uint64_t start_ns, start_ticks; /* each is 0 if it is not known */
	char name[COMM_BYTES];
	bool has_name;
	uint32_t uid;
	struct tenant *cgroup;		      /* NULL if it is not known */
	const struct unavailable *unreadable; /* why its fdinfo cannot be read, or NULL */

	/* Of a cgroup. */
	struct cgroup_name *path;
	bool referenced, has_members; /* by any process in the table; by one that lives */

	/* Of the current snapshot. */
	bool listed;
	bool selected;
	struct usage *merged;
};

/* A zeroed one is empty. */
struct tenants {
	VEC(struct tenant *) tables[TABLE_COUNT]; /* in the order in which they were found */
	struct tenant *buckets[TABLE_COUNT][TENANT_BUCKETS];
	bool has_cgroup_without_id;
	/* If set, it is shown each row of totals, and the totals that the row replaces. */
	int (*observe)(struct tenants *tenants, enum tenant_table table, struct tenant *tenant,
		       const struct usage *before, const struct usage_row *row);
};

void tenants_release(struct tenants *tenants);

/* Starts a snapshot: clears the last interval's gains, and notes which processes have ended. */
void tenants_begin(struct tenants *tenants, const struct proc_view *view);

/* Notes whether this one process has ended. */
void tenants_check_process(struct tenants *tenants, const struct proc_view *view,
			   struct tenant *process);

/* Takes in the rows of the source with the index @source. Returns 0 or -ENOMEM. */
int tenants_add_rows(struct tenants *tenants, const struct proc_view *view, size_t source,
		     const struct card_usage *rows, uint64_t interval_ns);

struct tenant *tenants_find_cgroup(struct tenants *tenants, uint64_t id);

/* Drops all that a source has given, because its totals have gone or have started again. */
void tenants_forget_source(struct tenants *tenants, size_t source);

/* Clears the figures that a source's last list gave, because the card has gone. */
void tenants_clear_list(struct tenants *tenants, size_t source);

/* Sets each tenant's `listed`, and frees those that will not be listed again. */
void tenants_choose(struct tenants *tenants, const struct proc_view *view, bool traced,
		    uint64_t now_ns);

#endif
