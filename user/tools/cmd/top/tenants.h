/* SPDX-License-Identifier: MIT */
/* Processes and cgroups, followed from report to report for their rates and so that they linger. */
#ifndef CMD_TOP_TENANTS_H
#define CMD_TOP_TENANTS_H

#include "cmd/top/frame.h"
#include "cmd/top/owners.h"

#define LINGER_REPORTS 10
#define ENGINE_COUNT   7

/* What a row can show, from left to right. */
enum field {
	FIELD_PID,
	FIELD_USER,
	FIELD_CARD,
	FIELD_BUSY,
	FIELD_GAUGE,
	FIELD_ENGINE,
	FIELD_MEMORY = FIELD_ENGINE + ENGINE_COUNT,
	FIELD_GTT,
	FIELD_WAIT,
	FIELD_WAIT_OTHERS,
	FIELD_JOB_RATE,
	FIELD_ERRORS,
	FIELD_TIME,
	FIELD_ENERGY,
	FIELD_NAME,
	FIELD_COUNT
};

enum presence {
	TENANT_PRESENT,
	TENANT_ENDED, /* exited, or removed */
	TENANT_LEFT,  /* no longer in the reports */
};

struct tenant_totals {
	double engines_ns[ENGINE_COUNT];
	double wait_ns;
	double wait_others_ns;
	double jobs;
};

/* One process's or cgroup's use of one card. */
struct tenant {
	uint64_t key;
	enum drmscope_scope scope;
	enum presence presence;
	unsigned int quiet_reports; /* since it ended or left, and last did anything */
	bool listed;		    /* in the report that is being taken in */
	bool stuck;
	bool bypasses;
	bool foreign;	   /* outside our namespace */
	bool pid_is_hosts; /* whatever our namespace is */
	bool owner_asked;
	int pid; /* 0 if it has none */
	char card[8];
	char *name;
	struct owner *owner;	     /* NULL until it is known */
	double figures[FIELD_COUNT]; /* NAN for those that are absent, or are text */
	struct tenant_totals totals;
};

/* A zeroed one is empty. */
struct tenants {
	VEC(struct tenant) all; /* in order of key */
	uint64_t time_ns;	/* of the latest report; 0 before the first */
	uint64_t since_ns;	/* its counting_since */
};

/* Takes in the next report, which moves the tenants. Returns 0 or -ENOMEM. */
int tenants_update(struct tenants *tenants, const struct frame *frame);
void tenants_clear(struct tenants *tenants);

/* Asks who owns a process unless that has been done, and takes the answer. */
void tenants_ask_owner(struct tenants *tenants, const struct tenant *tenant, struct owners *owners,
		       uint64_t seen_ns);
void tenants_set_owner(struct tenants *tenants, const struct owner *owner);

static inline bool tenant_is_shown(const struct tenant *tenant)
{
	return tenant->quiet_reports <= LINGER_REPORTS;
}

#endif
