// SPDX-License-Identifier: MIT
/* Sharing out a census among a card's holders. */
#include <errno.h>

#include "monitor/holders.h"

/* Several processes may have one client's file, and the strongest claim gets all of its figures. */
enum {
	CLAIM_HOLDS = 1 << 0,
	CLAIM_OWNED = 1 << 1,
	CLAIM_SUBMITS = 1 << 2,
};

static void stake_claim(struct holders *holders, size_t index)
{
	const struct census_file *file = &holders->census->files.items[index];
	struct holder *holder = holders_find(holders, file->pid, false);
	struct client *client;
	unsigned int claim;

	if (!holder)
		return;
	if (holder->err)
		holder->err = file->err;
	if (file->err)
		return;
	if (!file->info.has_client_id) {
		holder->owns_client = true;
		usage_add(&holder->usage, &(struct usage){ .knowledge = KNOWN_NO_COUNTER });
		usage_add(&holders->usage, &(struct usage){ .knowledge = KNOWN_NO_COUNTER });
		return;
	}
	client = ledger_client(&holders->ledger, file->info.client_id);
	if (!client) {
		holders->failed = true;
		return;
	}
	claim = CLAIM_HOLDS | (client->owner == holder->pid ? CLAIM_OWNED : 0) |
		(holder->submits ? CLAIM_SUBMITS : 0);
	if (claim > client->claim) {
		client->claim = claim;
		client->file = index;
	}
}

static enum arrival arrival_of(const struct holders *holders, const struct holder *holder)
{
	/* A capture has no start, so its totals are the clients' own. */
	if (!card_is_live(&holders->census->card))
		return ARRIVED_SOMETIME;
	if (!holders->read_ns)
		return ARRIVED_BEFORE_START;
	return holder->nodes_are_recent ? ARRIVED_IN_INTERVAL : ARRIVED_SOMETIME;
}

static void charge_owner(struct holders *holders, struct client *client)
{
	const struct census_file *file = &holders->census->files.items[client->file];
	struct holder *owner = holders_find(holders, file->pid, false);
	struct usage gain;

	client->claim = 0;
	client->owner = owner->pid;
	owner->owns_client = true;
	owner->has_user_queues |= file->has_user_queues;
	for (enum region region = 0; region < REGION_COUNT; region++) {
		owner->memory.bytes[region] += file->info.memory.bytes[region];
		owner->memory.known[region] |= file->info.memory.known[region];
	}

	ledger_read(&holders->ledger, client, &file->info, holders->census->read_ns,
		    arrival_of(holders, owner), &gain);
	usage_add(&owner->usage, &gain);
	if (owner->cgroup)
		usage_add(&owner->cgroup->usage, &gain);
	/* One client without a rate does not spoil the others' lower bound. */
	if (holders->usage.knowledge == KNOWN_RATE || gain.knowledge == KNOWN_RATE)
		holders->usage.knowledge = gain.knowledge = KNOWN_RATE;
	usage_add(&holders->usage, &gain);
}

static void take_files(struct holders *holders)
{
	const struct census *census = holders->census;

	usage_begin_interval(&holders->usage);
	vec_for_each(cgroup, &holders->cgroups)
		usage_begin_interval(&(*cgroup)->usage);
	vec_for_each(holder, &holders->processes) {
		usage_begin_interval(&holder->usage);
		holder->memory = (struct footprint){ 0 };
		holder->owns_client = holder->has_user_queues = false;
		holder->err = -EAGAIN;
	}
	for (size_t i = 0; i < census->files.count; i++)
		stake_claim(holders, i);
	vec_for_each(client, &holders->ledger.clients)
		if (client->claim)
			charge_owner(holders, client);
	ledger_forget_closed(&holders->ledger, census->read_ns);

	if (holders->read_ns && card_is_live(&census->card))
		holders->interval_ns = census->read_ns - holders->read_ns;
	holders->read_ns = census->read_ns;
	holders->busy_ns += min_u64(usage_busiest_ns(&holders->usage), holders->interval_ns);
	holders->fresh = true;
}

static void take_rocm(struct holders *holders, const struct proc_view *view)
{
	bool outside = !view->root[0] && !pid_view_is_host(&view->pids);

	vec_for_each(holder, &holders->processes)
		holder->rocm = (struct rocm_usage){ 0 };
	vec_for_each(process, &holders->census->rocm) {
		struct holder *holder;

		if (!process->usage.uses_card)
			continue;
		holders->has_queues |= process->usage.has_queues;
		holder = holders_get(holders, view, process->pid, outside);
		/* /proc may hide it, or be missing from a capture. */
		if (!holder)
			holder = holders_get(holders, view, process->pid, true);
		if (holder)
			holder->rocm = process->usage;
	}
}

void holders_collect(struct holders *holders, const struct proc_view *view, uint64_t deadline_ns)
{
	if (!holders->requested || !worker_wait(&holders->census->worker, deadline_ns))
		return;
	holders->requested = false;
	if (holders->files_requested)
		take_files(holders);
	holders->has_queues = false;
	take_rocm(holders, view);
	vec_for_each(holder, &holders->processes)
		holders->has_queues |= holder->has_user_queues;
}

void holders_request(struct holders *holders, const struct proc_view *view,
		     const struct census_order *order)
{
	struct census *census = holders->census;
	bool listed = true;

	holders_collect(holders, view, 0);
	if (holders->requested)
		return;
	census->files.count = census->rocm.count = 0;
	census->awake = order->awake;
	census->has_debugfs = holders->has_debugfs;
	vec_for_each(holder, &holders->processes) {
		for (size_t i = 0; order->files && i < holder->nodes.count; i++) {
			struct census_file file = { .pid = holder->pid,
						    .fd = holder->nodes.items[i].fd };

			listed = listed && vec_append(&census->files, file);
		}
	}
	for (size_t i = 0; order->rocm_pids && i < order->rocm_pids->count; i++) {
		struct census_rocm process = { .pid = order->rocm_pids->items[i] };

		listed = listed && vec_append(&census->rocm, process);
	}
	holders->failed |= !listed;
	holders->requested = true;
	holders->files_requested = order->files;
	census_request(census);
}

bool holders_need_reading(const struct holders *holders)
{
	vec_for_each(holder, &holders->processes)
		if (holder->nodes.count &&
		    (holder->err == -EAGAIN || holder->usage.knowledge == KNOWN_TOTAL ||
		     (holder->usage.knowledge == KNOWN_CYCLES && !holder->usage.counted)))
			return true;
	return false;
}
