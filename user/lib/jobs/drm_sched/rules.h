/* SPDX-License-Identifier: MIT */
/* What each driver's schedulers are. The BPF programs apply the rules, as there may be no reader.
 */
#ifndef JOBS_DRM_SCHED_RULES_H
#define JOBS_DRM_SCHED_RULES_H

#include <stdbool.h>
#include <stddef.h>

#include "layout.h"

extern const struct ring_rule sched_rules[];
extern const size_t sched_rule_count;

#endif
