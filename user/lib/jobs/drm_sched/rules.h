/* SPDX-License-Identifier: MIT */
/* What each driver's schedulers are. The BPF side applies the rules, since no reader may be near.
 */
#ifndef JOBS_DRM_SCHED_RULES_H
#define JOBS_DRM_SCHED_RULES_H

#include <stdbool.h>
#include <stddef.h>

#include "layout.h"

extern const struct ring_rule sched_rules[];
extern const size_t sched_rule_count;

/* Whether this driver's ordinary work goes through the scheduler, so that no event means no work.
 */
bool sched_serves_driver(const char *driver);

#endif
