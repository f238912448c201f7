// SPDX-License-Identifier: MIT
/* For a program that gives up its privileges between opening a monitor and using it. */
#include <linux/capability.h>

#include "drmscope.h"
#include "monitor/monitor.h"

void drmscope_start_counting(struct drmscope *monitor)
{
	if (!monitor->previous_ns)
		monitor_read_counts(monitor);
}

uint64_t drmscope_useful_capabilities(const struct drmscope *monitor)
{
	/* For other users' fdinfo, and the kubelet's directories. */
	uint64_t useful = 1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH;

	/* Intel's perf events are opened and closed as work comes and goes. */
	vec_for_each(card, &monitor->cards)
		if (card->traits.has_pmu)
			useful |= 1ULL << CAP_PERFMON;
	return useful;
}
