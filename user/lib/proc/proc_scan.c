// SPDX-License-Identifier: MIT
#include "proc/proc_scan.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/util.h"

#define NEW_FOR_NS    (5 * NS_PER_SEC)
#define LEAST_WAIT_NS (100 * NS_PER_MS)

/* System calls a second for the old processes, and those that a scan takes besides one a file. */
#define CALLS_PER_SECOND 250
#define SCAN_CALLS	 4
/* The count of files is the same after one close and one open, so every so often ignore it. */
#define FULL_SCAN_EVERY 16

/* Listing /proc is cheaper than trying more pids than this. */
#define MAX_PROBES 2048
/* How often to list /proc: often if the newest pid is unknown, else only to catch a slow fork. */
#define FREQUENT_LIST_NS (2 * NS_PER_SEC)
#define LIST_NS		 (60 * NS_PER_SEC)

struct scanned_process {
	uint32_t pid;
	int files; /* at the last scan, or a negative errno */
	unsigned int visits;
	uint64_t found_ns;
	uint64_t visited_ns;
};

struct pass {
	struct proc_scan *scan;
	uint64_t now_ns;
	scan_process_fn scan_process;
	void *context;
};

void proc_scan_free(struct proc_scan *scan)
{
	vec_free(&scan->young);
	vec_free(&scan->old);
	vec_free(&scan->listed);
	vec_free(&scan->spare);
	*scan = (struct proc_scan){ 0 };
}

/* Returns the system calls that it took. */
static int visit(const struct pass *pass, struct scanned_process *process, bool thorough)
{
	bool recent = process->visited_ns >= pass->scan->run_ns;

	process->visited_ns = pass->now_ns;
	process->visits++;
	if (!thorough && process->files > 0 && procfs_count_files(process->pid) == process->files)
		return 1;
	process->files = pass->scan_process(pass->context, process->pid, recent);
	return process->files < 0 ? 1 : SCAN_CALLS + process->files;
}

/* @since_ns is when the process was last known not to exist. */
static int add_new(const struct pass *pass, uint32_t pid, uint64_t since_ns)
{
	struct scanned_process process = { .pid = pid,
					   .found_ns = pass->now_ns,
					   .visited_ns = since_ns };

	return vec_append(&pass->scan->young, process) ? 0 : -ENOMEM;
}

/* Threads take their ids from the same series. Signal 0 is no signal, and only tests the pair. */
static bool is_process(uint32_t id)
{
	return !tgkill(id, id, 0) || errno != ESRCH;
}

static void append_pids(pid_list *pids, const struct scanned_process *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pids->items[pids->count++] = items[i].pid;
}

/* Adds each process in /proc that is not being scanned and was not in the previous listing. */
static int list_all(const struct pass *pass)
{
	struct proc_scan *scan = pass->scan;
	pid_list known = scan->listed;
	size_t count = known.count, at = 0;
	int err = 0;

	if (!vec_extend(&known, count + scan->young.count + scan->old.count))
		return -ENOMEM;
	known.count = count;
	append_pids(&known, scan->young.items, scan->young.count);
	append_pids(&known, scan->old.items, scan->old.count);
	pid_list_sort(&known);

	scan->listed = scan->spare;
	scan->spare = known;
	pid_list_read(&scan->listed, "", "/proc");
	vec_for_each(pid, &scan->listed) {
		while (at < known.count && known.items[at] < *pid)
			at++;
		if (!err && (at == known.count || known.items[at] != *pid))
			err = add_new(pass, *pid, scan->listed_ns);
	}
	scan->listed_ns = pass->now_ns;
	return err;
}

static int find_new(const struct pass *pass)
{
	struct proc_scan *scan = pass->scan;
	uint32_t previous = scan->newest_pid, newest = procfs_newest_pid();
	uint64_t unlisted_ns = pass->now_ns - scan->listed_ns;
	int err = 0;

	scan->newest_pid = newest;
	if (!scan->listed_ns || newest - previous > MAX_PROBES)
		return list_all(pass);
	for (uint32_t id = previous + 1; id <= newest && !err; id++)
		if (is_process(id))
			err = add_new(pass, id, scan->run_ns);
	if (!err && unlisted_ns > (newest ? LIST_NS : FREQUENT_LIST_NS))
		err = list_all(pass);
	return err;
}

/* Such as another user's. After its first seconds that is unlikely to change. */
static bool is_unreadable(const struct scanned_process *process)
{
	return process->files < 0;
}

static int visit_young(const struct pass *pass)
{
	struct proc_scan *scan = pass->scan;
	size_t kept = 0;
	int err = 0;

	vec_for_each(process, &scan->young) {
		uint64_t age_ns = pass->now_ns - process->found_ns;
		uint64_t wait_ns = max_u64(age_ns / 4, LEAST_WAIT_NS);

		/* While a program starts its files come and go, and their count says little. */
		if (!process->visits || pass->now_ns - process->visited_ns >= wait_ns)
			visit(pass, process, process->visits < 2);
		if (process->files == -ENOENT)
			continue;
		if (age_ns < NEW_FOR_NS && scan->run_ns)
			scan->young.items[kept++] = *process;
		else if (!is_unreadable(process) && !vec_append(&scan->old, *process))
			err = -ENOMEM;
	}
	scan->young.count = kept;
	return err;
}

static void visit_old(const struct pass *pass)
{
	struct proc_scan *scan = pass->scan;
	uint64_t elapsed_ns = min_u64(pass->now_ns - scan->run_ns, NEW_FOR_NS);

	/* Calls beyond the budget are taken from the next one, but unused ones are not carried
	 * over. */
	if (scan->budget > 0)
		scan->budget = 0;
	scan->budget += elapsed_ns;
	for (size_t left = scan->old.count; left && scan->budget > 0; left--) {
		struct scanned_process *process;

		scan->next_old %= scan->old.count;
		process = &scan->old.items[scan->next_old];
		scan->budget -= NS_PER_SEC / CALLS_PER_SECOND *
				visit(pass, process,
				      (process->visits + process->pid) % FULL_SCAN_EVERY == 0);
		if (is_unreadable(process))
			vec_remove(&scan->old, scan->next_old);
		else
			scan->next_old++;
	}
}

int proc_scan_run(struct proc_scan *scan, uint64_t now_ns, scan_process_fn scan_process,
		  void *context)
{
	struct pass pass = {
		.scan = scan, .now_ns = now_ns, .scan_process = scan_process, .context = context
	};
	int err = find_new(&pass);

	visit_old(&pass);
	if (!err)
		err = visit_young(&pass);
	scan->run_ns = now_ns;
	return err;
}
