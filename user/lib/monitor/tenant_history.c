// SPDX-License-Identifier: MIT
#include "monitor/tenant_history.h"

#include <errno.h>

_Static_assert(MAX_DEVICES <= 64, "a word has a bit for each device");

union entry {
	struct tenant_counts tenant;
	struct process_counts process;
	struct cgroup_counts cgroup;
};

struct scan {
	struct tenant_slot *slots;
	slot_list *kept;
	size_t entry_size;
	uint64_t devices;
};

static void empty_slot(struct tenant_slot *slot)
{
	if (slot->past)
		free(slot->past->name);
	free(slot->past);
	*slot = (struct tenant_slot){ 0 };
}

void tenant_history_free(struct tenant_history *history)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(slot, &history->tables[table])
			empty_slot(slot);
		vec_free(&history->tables[table]);
		vec_free(&history->kept[table]);
	}
	*history = (struct tenant_history){ 0 };
}

void tenant_history_retire(struct tenant_history *history, struct tenant_slot *slot)
{
	const struct tenant_counts *tenant = &slot->past->tenant;
	struct tenant_slot retired = { .jobs = tenant->jobs,
				       .generation = tenant->generation,
				       .retired = true };

	empty_slot(slot);
	*slot = retired;
	history->rest_mark = 0; /* so that the next reading drops it from `kept` */
}

static bool is_unchanged(const struct tenant_slot *slot, const struct tenant_counts *live)
{
	if (live->outstanding)
		return false;
	if (slot->retired)
		return slot->generation == live->generation && slot->jobs == (uint32_t)live->jobs;
	return slot->past && !memcmp(&slot->past->tenant, live, sizeof(*live));
}

/* False if the slot is free, has nothing to show, or changed hands meanwhile. */
static bool copy_entry(const struct scan *scan, const struct tenant_counts *live,
		       union entry *entry)
{
	const volatile struct tenant_counts *changing = live;
	const struct tenant_counts *tenant = &entry->tenant;
	uint64_t key = changing->key;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	memcpy(entry, live, scan->entry_size);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return key && key == tenant->key && key == changing->key &&
	       (tenant->kind == TENANT_NAMED || tenant->jobs || tenant->outstanding);
}

/* A slot's past starts afresh when the slot has changed hands. */
static struct tenant_past *past_for(const struct scan *scan, struct tenant_slot *slot,
				    const struct tenant_counts *tenant)
{
	bool returns = slot->retired && slot->generation == tenant->generation;
	struct tenant_past *past = slot->past;

	if (past && past->tenant.key == tenant->key &&
	    past->tenant.generation == tenant->generation)
		return past;
	empty_slot(slot);
	past = slot->past = calloc(1, offsetof(struct tenant_past, tenant) + scan->entry_size);
	/* Its earlier time must not all seem to be this interval's. */
	if (past && returns)
		memcpy(past->engines_ns, tenant->engines_ns, sizeof(past->engines_ns));
	return past;
}

static int update_slot(const struct scan *scan, struct tenant_slot *slot,
		       const struct tenant_counts *live)
{
	struct tenant_past *past;
	union entry entry;

	if (!copy_entry(scan, live, &entry) ||
	    !(slot->past || (scan->devices >> entry.tenant.device_slot % MAX_DEVICES & 1))) {
		empty_slot(slot);
		return 0;
	}
	past = past_for(scan, slot, &entry.tenant);
	if (!past)
		return -ENOMEM;
	memcpy((char *)past + offsetof(struct tenant_past, tenant), &entry, scan->entry_size);
	past->changed = true;
	return 0;
}

static int follow_slot(size_t index, const struct tenant_counts *live, void *context)
{
	const struct scan *scan = context;
	struct tenant_slot *slot = &scan->slots[index];

	if (!is_unchanged(slot, live) && update_slot(scan, slot, live))
		return -ENOMEM;
	return !slot->past || vec_append(scan->kept, index) ? 0 : -ENOMEM;
}

int tenant_history_read(struct tenant_history *history, struct counter *counter,
			const struct counts *counts, uint64_t devices)
{
	static const size_t entry_sizes[TABLE_COUNT] = {
		[TABLE_PROCESSES] = sizeof(struct process_counts),
		[TABLE_CGROUPS] = sizeof(struct cgroup_counts),
	};
	uint64_t rest_mark = counts_rest_mark(counts);
	int err = 0;

	if (rest_mark && rest_mark == history->rest_mark && devices == history->devices)
		return 0;
	for (enum tenant_table table = 0; table < TABLE_COUNT && !err; table++) {
		struct scan scan = { .entry_size = entry_sizes[table], .devices = devices };

		if (!vec_extend(&history->tables[table], counts->tenant_count[table]))
			return -ENOMEM;
		scan.slots = history->tables[table].items;
		scan.kept = &history->kept[table];
		scan.kept->count = 0;
		err = counter_each_tenant(counter, counts, table, follow_slot, &scan);
	}
	history->rest_mark = err ? 0 : rest_mark;
	history->devices = devices;
	return err;
}
