// SPDX-License-Identifier: MIT
#include "proc/proc_scan.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/util.h"

#define YOUTH_NS      (5 * NS_PER_SEC)
#define LEAST_WAIT_NS (100 * NS_PER_MS)

/* System calls a second for the old processes, and how many a look takes besides its files'. */
#define SWEEP_CALLS 250
#define LOOK_CALLS  4
/* One file may have been closed and another opened, so an unchanged count is trusted only so often.
 */
#define LOOK_EVERY 16

/* Listing /proc is cheaper than trying more pids than this. */
#define MAX_PROBES 2048
/* Without the newest pid, listing is the only way. With it, listing catches a fork under way. */
#define BLIND_LIST_NS (2 * NS_PER_SEC)
#define LIST_NS	      (60 * NS_PER_SEC)

struct watched {
	uint32_t pid;
	int files; /* at the last look */
	unsigned int visits;
	uint64_t found_ns;
	uint64_t visited_ns;
};

struct pass {
	struct newcomers *newcomers;
	uint64_t now_ns;
	look_fn look;
	void *context;
};

void newcomers_free(struct newcomers *newcomers)
{
	vec_free(&newcomers->young);
	vec_free(&newcomers->old);
	vec_free(&newcomers->listed);
	vec_free(&newcomers->spare);
	*newcomers = (struct newcomers){ 0 };
}

/* Returns the system calls that it took. */
static int visit(const struct pass *pass, struct watched *process, bool thorough)
{
	bool recent = process->visited_ns >= pass->newcomers->passed_ns;

	process->visited_ns = pass->now_ns;
	process->visits++;
	if (!thorough && process->files > 0 && procfs_count_files(process->pid) == process->files)
		return 1;
	process->files = pass->look(pass->context, process->pid, recent);
	return process->files < 0 ? 1 : LOOK_CALLS + process->files;
}

/* @since_ns is when the process was last known not to exist. */
static int welcome(const struct pass *pass, uint32_t pid, uint64_t since_ns)
{
	struct watched process = { .pid = pid, .found_ns = pass->now_ns, .visited_ns = since_ns };

	return vec_append(&pass->newcomers->young, process) ? 0 : -ENOMEM;
}

/* Threads take their ids from the same series. Signal 0 is no signal, and only tests the pair. */
static bool is_process(uint32_t id)
{
	return !tgkill(id, id, 0) || errno != ESRCH;
}

static void mark_watched(pid_list *watched, const struct watched *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		watched->items[watched->count++] = items[i].pid;
}

/* Welcomes what is neither watched nor was there, and passed over, when /proc was last listed. */
static int list_all(const struct pass *pass)
{
	struct newcomers *newcomers = pass->newcomers;
	pid_list known = newcomers->listed;
	size_t count = known.count, at = 0;
	int err = 0;

	if (!vec_extend(&known, count + newcomers->young.count + newcomers->old.count))
		return -ENOMEM;
	known.count = count;
	mark_watched(&known, newcomers->young.items, newcomers->young.count);
	mark_watched(&known, newcomers->old.items, newcomers->old.count);
	pid_list_sort(&known);

	newcomers->listed = newcomers->spare;
	newcomers->spare = known;
	pid_list_read(&newcomers->listed, "", "/proc");
	vec_for_each(pid, &newcomers->listed) {
		while (at < known.count && known.items[at] < *pid)
			at++;
		if (!err && (at == known.count || known.items[at] != *pid))
			err = welcome(pass, *pid, newcomers->listed_ns);
	}
	newcomers->listed_ns = pass->now_ns;
	return err;
}

static int find_new(const struct pass *pass)
{
	struct newcomers *newcomers = pass->newcomers;
	uint32_t previous = newcomers->newest_pid, newest = procfs_newest_pid();
	uint64_t unlisted_ns = pass->now_ns - newcomers->listed_ns;
	int err = 0;

	newcomers->newest_pid = newest;
	if (!newcomers->listed_ns || newest - previous > MAX_PROBES)
		return list_all(pass);
	for (uint32_t id = previous + 1; id <= newest && !err; id++)
		if (is_process(id))
			err = welcome(pass, id, newcomers->passed_ns);
	if (!err && unlisted_ns > (newest ? LIST_NS : BLIND_LIST_NS))
		err = list_all(pass);
	return err;
}

/* Another user's process is not ours to read, and stays so once it has settled. */
static bool is_out_of_reach(const struct watched *process)
{
	return process->files < 0;
}

static int visit_young(const struct pass *pass)
{
	struct newcomers *newcomers = pass->newcomers;
	size_t kept = 0;
	int err = 0;

	vec_for_each(process, &newcomers->young) {
		uint64_t age_ns = pass->now_ns - process->found_ns;
		uint64_t wait_ns = max_u64(age_ns / 4, LEAST_WAIT_NS);

		/* While a program starts its files come and go, and their count says little. */
		if (!process->visits || pass->now_ns - process->visited_ns >= wait_ns)
			visit(pass, process, process->visits < 2);
		if (process->files == -ENOENT)
			continue;
		if (age_ns < YOUTH_NS && newcomers->passed_ns)
			newcomers->young.items[kept++] = *process;
		else if (!is_out_of_reach(process) && !vec_append(&newcomers->old, *process))
			err = -ENOMEM;
	}
	newcomers->young.count = kept;
	return err;
}

static void visit_old(const struct pass *pass)
{
	struct newcomers *newcomers = pass->newcomers;
	uint64_t elapsed_ns = min_u64(pass->now_ns - newcomers->passed_ns, YOUTH_NS);

	/* What a large process overdraws is paid back, but nothing is saved up. */
	if (newcomers->budget > 0)
		newcomers->budget = 0;
	newcomers->budget += elapsed_ns;
	for (size_t left = newcomers->old.count; left && newcomers->budget > 0; left--) {
		struct watched *process;

		newcomers->turn %= newcomers->old.count;
		process = &newcomers->old.items[newcomers->turn];
		newcomers->budget -=
			NS_PER_SEC / SWEEP_CALLS *
			visit(pass, process, (process->visits + process->pid) % LOOK_EVERY == 0);
		if (is_out_of_reach(process))
			vec_remove(&newcomers->old, newcomers->turn);
		else
			newcomers->turn++;
	}
}

int newcomers_pass(struct newcomers *newcomers, uint64_t now_ns, look_fn look, void *context)
{
	struct pass pass = {
		.newcomers = newcomers, .now_ns = now_ns, .look = look, .context = context
	};
	int err = find_new(&pass);

	visit_old(&pass);
	if (!err)
		err = visit_young(&pass);
	newcomers->passed_ns = now_ns;
	return err;
}
