// SPDX-License-Identifier: MIT
/* The sizes of the maps that hold the counts. */
#include "jobs/drm_sched/maps.h"

const struct map_shape map_shapes[COUNT_MAPS] = {
	[MAP_DEVICES] = { sizeof(struct device_counts), MAX_DEVICES },
	[MAP_RINGS] = { sizeof(struct ring_counts), MAX_RINGS },
	[MAP_HISTOGRAMS] = { sizeof(struct ring_histograms), MAX_RINGS },
	[MAP_PROCESSES] = { sizeof(struct process_counts), PROCESS_SLOTS },
	[MAP_CGROUPS] = { sizeof(struct cgroup_counts), CGROUP_SLOTS },
	[MAP_STATE] = { sizeof(struct state), 1 },
};

const enum object tenant_maps[TABLE_COUNT] = {
	[TABLE_PROCESSES] = MAP_PROCESSES,
	[TABLE_CGROUPS] = MAP_CGROUPS,
};

size_t slots_used(const struct state *state, enum object map)
{
	const uint64_t used[COUNT_MAPS] = {
		[MAP_DEVICES] = state->devices_used,
		[MAP_RINGS] = state->rings_used,
		[MAP_HISTOGRAMS] = state->rings_used,
		[MAP_PROCESSES] = (uint64_t)FIXED_SLOTS + state->tenants_used[TABLE_PROCESSES],
		[MAP_CGROUPS] = (uint64_t)FIXED_SLOTS + state->tenants_used[TABLE_CGROUPS],
		[MAP_STATE] = 1,
	};

	return min_u64(used[map], map_shapes[map].entries);
}
