// SPDX-License-Identifier: MIT
#include "monitor/watch_kfd.h"

#include <errno.h>

#include "jobs/drm_sched/kfd_probes.h"
#include "jobs/kfd_files.h"

void watch_kfd_free(struct watch_kfd *kfd)
{
	vec_free(&kfd->users.entries);
	vec_free(&kfd->tree);
	vec_free(&kfd->cards);
}

static int list_cards(struct watch_kfd *kfd, const struct drmscope *monitor)
{
	kfd->cards.count = 0;
	vec_for_each(card, &monitor->cards)
		if (card->traits.has_kfd && selection_has_device(&monitor->selection, card->id) &&
		    !vec_append(&kfd->cards, (struct kfd_watched_card){ .card = *card }))
			return -ENOMEM;
	return 0;
}

/* Queues that cannot be placed count for every card that they may be on. */
static int update_card(const struct watch_kfd *kfd, const struct job_source *source,
		       struct kfd_watched_card *card, struct watch_totals *totals)
{
	const struct drm_sched *sched = source->state;
	struct card_usage rows = { .source = KFD_SOURCE };
	struct watched_card *watched;

	topology_update(&card->card, &card->topology);
	vec_for_each(user, &kfd->users.entries) {
		struct usage_row *row;

		if ((user->queues_ended_ns && user->queues_ended_ns <= kfd->since_ns) ||
		    user != kfd_users_find(&kfd->users, user->process.pid, &card->topology,
					   kfd->since_ns))
			continue;
		row = kfd_user_add_row(user, ROW_TOTALS, source, &rows);
		if (!row)
			return -ENOMEM;
		vec_for_each(pid, &kfd->tree)
			row->owner.in_tree |= *pid == user->process.pid;
		kfd_user_evictions(user, sched->counts.read_ns, &row->usage);
	}
	if (!rows.rows[TABLE_PROCESSES])
		return 0;
	watched = watch_totals_card(totals, card->card.id);
	return watched ? watched_card_add_bypassing(watched, &rows) : -ENOMEM;
}

int watch_kfd_update(struct watch_kfd *kfd, const struct job_source *sched,
		     struct watch_totals *totals)
{
	int err = kfd_users_read(&kfd->users, sched->state);

	if (err)
		return err;
	totals->sees_all_queues &= !kfd->users.overflowed;
	if (!kfd->users.entries.count || totals->ended)
		return 0;
	vec_for_each(card, &kfd->cards)
		err = err ?: update_card(kfd, sched, card, totals);
	return err;
}

static bool has_seen_queues(const struct kfd_users *users, uint32_t pid)
{
	vec_for_each(user, &users->entries)
		if (user->process.pid == pid && !user->queues_ended_ns)
			return true;
	return false;
}

/* A process that made its queues before the probes were attached has no entry. */
static bool knows_all_queues(const struct kfd_users *users)
{
	pid_list pids = { 0 };
	bool knows_all = !pid_list_read(&pids, "", KFD_PROC_DIR);

	vec_for_each(pid, &pids)
		knows_all &= has_seen_queues(users, *pid) || !kfd_process_has_queues(*pid);
	vec_free(&pids);
	return knows_all;
}

int watch_kfd_begin(struct watch_kfd *kfd, const struct job_source *sched,
		    const struct drmscope *monitor, struct watch_totals *totals)
{
	const struct counts *counts = &((const struct drm_sched *)sched->state)->counts;
	int err;

	kfd->since_ns = counts->read_ns;
	kfd->tree.count = 0;
	totals->ended = false;
	err = list_cards(kfd, monitor) ?: watch_kfd_update(kfd, sched, totals);
	totals->sees_all_queues = kfd_is_probed(&counts->state) && knows_all_queues(&kfd->users);
	return err;
}

/* The probes work out whom a process descends from only when it makes its first queue. */
int watch_kfd_set_root(struct watch_kfd *kfd, uint32_t root_pid)
{
	vec_for_each(user, &kfd->users.entries)
		if (!user->ended_ns && procfs_descends_from(user->process.pid, root_pid) &&
		    !vec_append(&kfd->tree, user->process.pid))
			return -ENOMEM;
	return 0;
}
