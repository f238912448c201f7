// SPDX-License-Identifier: GPL-2.0
#include "fleet.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "layout.h"
#include "support/pods.h"
#include "support/tree.h"

#define JOBS	 1000
#define TOTAL_NS 1234567891

static void *mapped(const char *name, size_t size)
{
	void *entries = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			     bpf_obj_get(formatted(FLEET_PINS "/%s", name)), 0);

	if (entries == MAP_FAILED)
		give_up("the map %s cannot be written", name);
	return entries;
}

void fleet_create(int cards, int rings_each)
{
	const char *root = scratch_dir();
	struct ring_histograms *histograms;
	struct device_counts *devices;
	struct ring_counts *rings;
	struct state *state;

	pods_init();
	must("mkdir -p /tmp/bpf && mount -t bpf bpf /tmp/bpf && drmscope attach --pin-dir " FLEET_PINS);
	state = mapped("state", sizeof(*state));
	devices = mapped("devices", MAX_DEVICES * sizeof(*devices));
	rings = mapped("rings", MAX_RINGS * sizeof(*rings));
	histograms = mapped("histograms", MAX_RINGS * sizeof(*histograms));
	for (int card = 0; card < cards; card++) {
		snprintf(devices[card].name, NAME_BYTES, "0000:%02x:00.0", (card + 1) & 0xff);
		add_card(root, card, devices[card].name, "amdgpu", "1002:73BF");
	}
	for (int slot = 0; slot < cards * rings_each; slot++) {
		rings[slot] = (struct ring_counts){
			.busy_ns = TOTAL_NS,
			.wait_ns = TOTAL_NS,
			.jobs = JOBS,
			.engine = ENGINE_COMPUTE,
			.device_slot = slot % cards,
		};
		snprintf(rings[slot].name, NAME_BYTES, "comp_%d", slot / cards);
		histograms[slot].job[HISTOGRAM_BUCKETS / 2] = JOBS;
		histograms[slot].wait[HISTOGRAM_BUCKETS / 2] = JOBS;
	}
	state->devices_used = cards;
	state->rings_used = cards * rings_each;

	must("mkdir -p %s/sys/fs/cgroup && mount --bind " CGROUPS " %s/sys/fs/cgroup", root, root);
	if (mount(formatted("%s/sys", root), "/sys", NULL, MS_BIND | MS_REC, NULL))
		give_up("/sys cannot be replaced");
}

void fleet_set_cgroups(int count)
{
	struct cgroup_counts *cgroups = mapped("cgroups", CGROUP_SLOTS * sizeof(*cgroups));
	struct device_counts *devices = mapped("devices", MAX_DEVICES * sizeof(*devices));
	struct state *state = mapped("state", sizeof(*state));
	int first = state->tenants_used[TABLE_CGROUPS];

	for (int i = first; i < count; i++) {
		struct cgroup_counts *cgroup = &cgroups[FIXED_SLOTS + i];
		const char *path = pod_create("team", i);

		*cgroup = (struct cgroup_counts){
			.id = cgroup_id(path),
			.key = cgroup_id(path) * MAX_DEVICES,
			.kind = TENANT_NAMED,
			.device_slot = i % state->devices_used,
			.jobs = JOBS,
			.busy_ns = TOTAL_NS,
			.engines_ns[ENGINE_COMPUTE] = TOTAL_NS,
			.wait_ns = TOTAL_NS,
		};
		copy_text(cgroup->path, sizeof(cgroup->path), path);
	}
	state->tenants_used[TABLE_CGROUPS] = count;
	/* A reader does not look at the tenants again until some card has had a job. */
	for (int i = first; i < count; i++)
		devices[i % state->devices_used].jobs += JOBS;
}
