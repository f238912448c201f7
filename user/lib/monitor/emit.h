/* SPDX-License-Identifier: MIT */
/* Writes the merged figures into records. Nothing else writes those of rings and tenants. */
#ifndef MONITOR_EMIT_H
#define MONITOR_EMIT_H

#include "monitor/merge.h"
#include "monitor/selection.h"
#include "proc/users.h"

/* Writes nothing for a figure that is unset. */
void emit_figure(struct drmscope_record *record, enum drmscope_metric metric, struct figure figure);

/* Writes the accuracy of a tenant's time, and its time on each engine. */
void emit_time(struct drmscope_record *record, const struct usage *usage);

/* A card's load, energy, counts of jobs and rings. */
void emit_card(struct drmscope_record *device, const struct card_figures *card,
	       uint64_t interval_ns);

/* One process or cgroup, with the figures @usage, as a new child of @device. */
void emit_tenant(struct drmscope_record *device, enum tenant_table table,
		 const struct tenant *tenant, const struct usage *usage, const struct users *users);

/* The listed tenants that @selection takes. */
void emit_tenants(struct drmscope_record *device, const struct tenants *tenants,
		  const struct selection *selection, const struct users *users);

#endif
