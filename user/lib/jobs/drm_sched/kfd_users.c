// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/kfd_users.h"

#include <errno.h>

#include "jobs/drm_sched/bpf_array.h"

static int copy_entries(struct kfd_users *users, const struct counter *counter,
			const struct state *state)
{
	size_t count = min_u64(state->kfd_users_used, state->kfd_user_slots);
	int err, fd = counter_open_map(counter, MAP_KFD_USERS);
	struct table table = { 0 };

	err = fd < 0 ? fd : table_open(&table, fd, sizeof(struct kfd_user), state->kfd_user_slots);
	if (!err && !vec_extend(&users->entries, count))
		err = -ENOMEM;
	err = err ?: table_copy(&table, 0, count, users->entries.items);
	table_close(&table);
	close_fd(&fd);
	return err;
}

int kfd_users_read(struct kfd_users *users, const struct drm_sched *sched)
{
	static const struct state none;
	const struct state *state = sched->counter ? &sched->counts.state : &none;
	uint64_t offset_ns = sched->counts.read_ns - sched->counts.now_ns;
	int err;

	users->overflowed =
		state->kfd_users_used - users->state.kfd_users_used >= state->kfd_user_slots;
	if (users->state.attached_ns == state->attached_ns &&
	    users->state.kfd_changes == state->kfd_changes)
		return 0;
	users->entries.count = 0;
	err = state->kfd_users_used ? copy_entries(users, sched->counter, state) : 0;
	if (err) {
		users->entries.count = 0;
		return err;
	}
	users->state = *state;
	for (size_t i = users->entries.count; i--;) {
		struct kfd_user *user = &users->entries.items[i];

		if (!user->since_ns) {
			vec_remove(&users->entries, i);
			continue;
		}
		user->since_ns += offset_ns;
		user->evicted_since_ns += offset_ns;
		user->queues_ended_ns += user->queues_ended_ns ? offset_ns : 0;
		user->ended_ns += user->ended_ns ? offset_ns : 0;
	}
	return 0;
}

static bool is_preferred(const struct kfd_user *user, const struct kfd_user *other)
{
	if (user->queues_ended_ns == other->queues_ended_ns)
		return user->since_ns < other->since_ns;
	return (user->queues_ended_ns ?: UINT64_MAX) > (other->queues_ended_ns ?: UINT64_MAX);
}

const struct kfd_user *kfd_users_find(const struct kfd_users *users, uint32_t pid,
				      const struct topology *topology, uint64_t since_ns)
{
	const struct kfd_user *found = NULL;

	vec_for_each(user, &users->entries)
		if (user->process.pid == pid && (!user->ended_ns || user->ended_ns > since_ns) &&
		    topology_place(topology, user->gpu_id) && (!found || is_preferred(user, found)))
			found = user;
	return found;
}

struct usage_row *kfd_user_add_row(const struct kfd_user *user, enum row_type type,
				   const struct job_source *sched, struct card_usage *card)
{
	struct arena *arena = sched->env->arena;
	struct usage_row *cgroup = usage_add_row(card, arena, TABLE_CGROUPS);
	struct usage_row *process = usage_add_row(card, arena, TABLE_PROCESSES);
	char path[PATH_BYTES];

	if (!cgroup || !process)
		return NULL;
	copy_text(path, sizeof(path), user->cgroup_path.text);
	cgroup->type = process->type = type;
	cgroup->owner = (struct owner){ .kind = TENANT_NAMED,
					.id = user->cgroup_id,
					.name = arena_strdup(arena, path) };
	process->owner = process_owner(sched->state, sched->env, &user->process);
	process->owner.cgroup_id = user->cgroup_id;
	process->usage.bypasses = true;
	return process;
}

void kfd_user_evictions(const struct kfd_user *user, uint64_t now_ns, struct usage *usage)
{
	uint64_t count = 0, evicted_ns = user->evicted_ns;

	for (int cause = 0; cause < EVICTION_CAUSES; cause++)
		count += usage->evictions[cause] = user->evictions[cause];
	if (user->eviction_depth)
		evicted_ns += sub_u64(now_ns, user->evicted_since_ns);
	usage->figures[FIGURE_EVICTIONS] = figure_u64(KFD_SOURCE, count);
	usage->figures[FIGURE_EVICTED_NS] = figure_u64(KFD_SOURCE, evicted_ns);
}
