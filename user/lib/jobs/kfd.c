// SPDX-License-Identifier: MIT
/*
 * ROCm's processes. Their queues bypass the scheduler, and the kernel keeps no time for them, so
 * they share the card's own counter. KFD's files in sysfs list those that live now, and the BPF
 * side adds those that have come and gone. /dev/kfd is never opened, because that would make us one
 * of them.
 */
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "jobs/drm_sched/kfd_users.h"
#include "jobs/kfd_files.h"
#include "jobs/kfd_load.h"

struct kfd {
	pid_list pids;
	struct kfd_users users;
	uint64_t now_ns;
};

/* A process that has had queues on the card during an interval. */
struct sharer {
	uint32_t pid;
	enum placement placement;
	bool has_left;	  /* it had queues at the previous reading, and has none now */
	double occupancy; /* negative if it was never read */
};

typedef VEC(struct sharer) sharer_list;

struct kfd_card {
	/* The fetch's. */
	kfd_files_list processes;
	struct topology topology;
	struct kfd_load *load;
	bool load_is_new;
	struct figure mean_percent;
	bool has_new_user; /* the probes have seen one, which may have ended already */
	bool suspended, out_of_memory;

	sharer_list sharers, previous;
	uint64_t begin_ns, end_ns; /* of the interval */
	uint64_t previous_begin_ns;
	struct unavailable failure;
};

static int list_processes(struct job_source *source)
{
	struct kfd *kfd = source->state;
	int err = pid_list_read(&kfd->pids, source->env->view->root, KFD_PROC_DIR);

	return err == -ENOMEM ? err : 0;
}

static int discover(struct job_source *source, uint64_t now_ns)
{
	struct kfd *kfd = source->state;

	kfd->now_ns = now_ns;
	if (!source->cards.count)
		return 0;
	if (kfd_users_read(&kfd->users, source->env->scheduler->state) == -ENOMEM)
		return -ENOMEM;
	return list_processes(source);
}

/* The scheduler's source tells whether the probes have seen anything. */
static bool is_idle(struct job_source *source, uint64_t now_ns)
{
	(void)now_ns;
	return !list_processes(source) && !((const struct kfd *)source->state)->pids.count;
}

static bool prepare(struct job_card *card)
{
	const struct kfd *kfd = card->source->state;
	struct kfd_card *state = card->state;

	state->suspended = card->status->power.suspended;
	state->mean_percent = figure_absent(NULL);
	state->load_is_new = state->has_new_user = false;
	vec_for_each(user, &kfd->users.entries)
		state->has_new_user |= user->since_ns > (state->end_ns ?: kfd->now_ns) &&
				       topology_place(&state->topology, user->gpu_id);
	state->processes.count = 0;
	state->out_of_memory = !vec_extend(&state->processes, kfd->pids.count);
	for (size_t i = 0; i < state->processes.count; i++)
		state->processes.items[i] = (struct kfd_files){ .pid = kfd->pids.items[i] };
	return state->processes.count || state->load || state->has_new_user;
}

static void fetch(struct job_card *card)
{
	struct kfd_card *state = card->state;
	bool has_queues = false;

	topology_update(&card->card, &state->topology);
	vec_for_each(files, &state->processes) {
		kfd_files_read(files, &card->card, &state->topology, state->suspended);
		has_queues |= files->queues != OFF_CARD;
	}

	/* Queues keep their card awake, so one that sleeps has none, and must not be woken. */
	if ((has_queues || state->has_new_user) && !state->load && !state->suspended) {
		state->load = kfd_load_start(&card->card);
		state->load_is_new = true;
	}
	if (!state->load)
		return;
	if (!state->suspended)
		state->mean_percent =
			kfd_load_take(state->load, &state->topology, &state->processes);
	/* The firmware's sum also has the work of a process that lives between two readings. */
	if (state->suspended || (!has_queues && !kfd_load_accumulates(state->load))) {
		kfd_load_stop(state->load);
		state->load = NULL;
	}
}

static struct sharer *find_sharer(const sharer_list *list, uint32_t pid)
{
	vec_for_each(sharer, list)
		if (sharer->pid == pid)
			return sharer;
	return NULL;
}

static const struct kfd_files *find_files(const struct kfd_card *state, uint32_t pid)
{
	vec_for_each(files, &state->processes)
		if (files->pid == pid && kfd_files_show_use(files))
			return files;
	return NULL;
}

/* A process may have ended just before the previous reading, and still have been listed then. */
static const struct kfd_user *find_user(const struct job_card *card, uint32_t pid)
{
	const struct kfd *kfd = card->source->state;
	const struct kfd_card *state = card->state;

	return kfd_users_find(&kfd->users, pid, &state->topology, state->previous_begin_ns);
}

static void add_sharer(struct kfd_card *state, struct sharer sharer)
{
	if (sharer.placement && !find_sharer(&state->sharers, sharer.pid))
		state->out_of_memory |= !vec_append(&state->sharers, sharer);
}

static void list_sharers(struct job_card *card)
{
	const struct kfd *kfd = card->source->state;
	struct kfd_card *state = card->state;
	sharer_list spare = state->previous;
	bool any_occupancy = false;

	state->previous = state->sharers;
	state->sharers = spare;
	state->sharers.count = 0;

	/* If the card was idle whenever the occupancy was read, the previous one stands. */
	vec_for_each(files, &state->processes)
		any_occupancy |= files->queues && files->mean_occupancy;
	vec_for_each(files, &state->processes) {
		const struct sharer *before = find_sharer(&state->previous, files->pid);
		struct sharer sharer = { files->pid, files->queues, false, files->mean_occupancy };

		if (before && !any_occupancy)
			sharer.occupancy = before->occupancy;
		add_sharer(state, sharer);
	}
	vec_for_each(before, &state->previous) {
		struct sharer sharer = *before;

		sharer.has_left = true;
		if (!before->has_left)
			add_sharer(state, sharer);
	}
	vec_for_each(user, &kfd->users.entries) {
		struct sharer sharer = { .pid = user->process.pid, .occupancy = -1 };

		sharer.placement = topology_place(&state->topology, user->gpu_id);
		if (user->since_ns > state->begin_ns)
			add_sharer(state, sharer);
	}
}

/* When the process's queues may first have run. 0 if that is not known. */
static uint64_t began_ns(const struct job_card *card, uint32_t pid, const struct kfd_user *user)
{
	const struct pid_view *pids = &card->source->env->view->pids;
	const struct kfd_card *state = card->state;
	const struct sharer *before = find_sharer(&state->previous, pid);
	struct process_identity identity;
	uint64_t start_ns;

	if (before && !before->has_left)
		return 0;
	if (user)
		return user->since_ns;
	if (before || !card_is_live(&card->card) || !pid_view_is_host(pids) ||
	    procfs_identify("", pid, &identity))
		return 0;
	start_ns = identity.start_ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	return sub_u64(monotonic_ns(), sub_u64(clock_ns(CLOCK_BOOTTIME), start_ns));
}

/* The part of the interval for which the process has had queues. */
static double presence_of(const struct job_card *card, const struct sharer *sharer)
{
	const struct kfd_user *user = find_user(card, sharer->pid);
	const struct kfd_card *state = card->state;
	uint64_t from_ns = max_u64(began_ns(card, sharer->pid, user), state->begin_ns);
	const struct kfd_files *files = find_files(state, sharer->pid);
	/* The probes do not count the queues that are older than they are. */
	uint64_t to_ns = user && !(files && files->queues) ? user->queues_ended_ns : 0;

	if (state->end_ns == state->begin_ns)
		return 1;
	/* Without the probes, all that is known is that it left at some time in the interval. */
	if (sharer->has_left && !to_ns)
		return 0.5;
	/* The card's counter lags, so a process that has just ended may still be its only cause. */
	return (double)max_u64(sub_u64(to_ns ?: state->end_ns, from_ns), NS_PER_MS) /
	       (state->end_ns - state->begin_ns);
}

/* A process whose occupancy was never read is taken to have had the others' mean. */
static double occupancy_of(const struct kfd_card *state, const struct sharer *sharer)
{
	double sum = 0, count = 0;

	vec_for_each(other, &state->sharers) {
		sum += other->occupancy > 0 ? other->occupancy : 0;
		count += other->occupancy > 0;
	}
	if (!count)
		return 1;
	return sharer->occupancy < 0 ? sum / count : sharer->occupancy;
}

/* /proc has a living process's latest name and cgroup, if it shows the process at all. */
static struct usage_row *add_row(struct job_card *card, uint32_t pid)
{
	static const struct unavailable not_seen = {
		DRMSCOPE_NO_SUCH_READING, "the BPF programs did not see it create queues here"
	};
	const struct job_env *env = card->source->env;
	bool outside = card_is_live(&card->card) && !pid_view_is_host(&env->view->pids);
	struct kfd_card *state = card->state;
	const struct kfd_files *files = find_files(state, pid);
	const struct kfd_user *user = find_user(card, pid);
	struct usage_row *row;

	if (user && (outside || !files))
		row = kfd_user_add_row(user, ROW_GAINS, env->scheduler, &card->usage);
	else if ((row = usage_add_process(&card->usage, env->arena, pid)))
		row->owner.outside = outside;
	if (!row)
		return NULL;
	row->usage.bypasses = true;
	row->usage.figures[FIGURE_EVICTIONS] = figure_absent(&not_seen);
	if (files)
		kfd_files_fill(files, KFD_SOURCE, &row->usage, &state->failure);
	if (user)
		kfd_user_evictions(user, state->end_ns, &row->usage);
	return row;
}

/* Returns by what the time since the last reading exceeds the interval, as a factor. */
static double begin_interval(struct job_card *card)
{
	const struct kfd *kfd = card->source->state;
	struct kfd_card *state = card->state;
	uint64_t read_ns = state->end_ns ?: kfd->now_ns;

	state->previous_begin_ns = state->begin_ns ?: read_ns;
	/* drmscope_skip_idle() sets the source's time, to start the interval later. */
	state->begin_ns = max_u64(read_ns, card->source->read_ns);
	state->end_ns = kfd->now_ns;
	if (state->end_ns <= state->begin_ns)
		return 1;
	return (double)(state->end_ns - read_ns) / (state->end_ns - state->begin_ns);
}

static int read_card(struct job_card *card)
{
	struct kfd_card *state = card->state;
	struct figure mean = state->mean_percent;
	double stretch = begin_interval(card), longest_presence = 0;
	/* A first sample of 0 says nothing of a process that had ended by then. */
	bool is_measured = mean.source && (mean.real || !state->load_is_new);

	list_sharers(card);
	card->usage.has_queues = false;
	vec_for_each(sharer, &state->sharers) {
		struct usage_row *row = add_row(card, sharer->pid);
		double presence = presence_of(card, sharer);

		if (!row)
			return -ENOMEM;
		row->only_if_known = sharer->placement == MAYBE_ON_CARD;
		row->usage.shares = is_measured || find_files(state, sharer->pid);
		row->usage.shared_engine = ENGINE_COMPUTE;
		row->usage.weight = presence * occupancy_of(state, sharer);
		longest_presence = fmax(longest_presence, presence);
		card->usage.has_queues |= !sharer->has_left;
	}
	vec_for_each(files, &state->processes)
		if (kfd_files_show_use(files) && !find_sharer(&state->sharers, files->pid) &&
		    !add_row(card, files->pid))
			return -ENOMEM;

	/* A new measurement has only the load of the moment, which began with the queues. */
	mean.real =
		fmin(mean.real * (state->load_is_new ? fmin(longest_presence, 1) : stretch), 100);
	card->usage.mean_percent = mean;
	return state->out_of_memory ? -ENOMEM : 0;
}

static bool serves(const struct card *card)
{
	return card->traits.has_kfd;
}

static void release(void *state)
{
	vec_free(&((struct kfd *)state)->pids);
	vec_free(&((struct kfd *)state)->users.entries);
}

static void release_card(void *opaque)
{
	struct kfd_card *state = opaque;

	kfd_load_stop(state->load);
	vec_free(&state->processes);
	vec_free(&state->sharers);
	vec_free(&state->previous);
}

const struct job_source_ops kfd_source = {
	.name = KFD_SOURCE,
	.serves = serves,
	.state_size = sizeof(struct kfd),
	.card_state_size = sizeof(struct kfd_card),
	.release = release,
	.release_card = release_card,
	.discover = discover,
	.prepare = prepare,
	.fetch = fetch,
	.read = read_card,
	.is_idle = is_idle,
};
