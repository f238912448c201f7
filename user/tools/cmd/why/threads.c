// SPDX-License-Identifier: MIT
#include "cmd/why/threads.h"

#include "base/dir.h"
#include "base/number.h"
#include "common/message.h"

#define MAX_PROCESSES 4096

struct scan {
	struct threads *threads;
	struct drmscope_watch *watch;
	pid_t pid;
	struct thread_list submitters, main_threads;
};

void threads_free(struct threads *threads)
{
	vec_free(&threads->pids);
}

static void add_thread(struct thread_list *list, pid_t pid, pid_t tid)
{
	if (list->count < MAX_SAMPLED_THREADS)
		list->items[list->count++] = (struct sampled_thread){ .pid = pid, .tid = tid };
}

static int scan_thread(int dir_fd, const struct dirent64 *entry, void *context)
{
	struct scan *scan = context;
	struct threads *threads = scan->threads;
	char children[8 * MAX_PROCESSES];
	const char *at = children;
	uint64_t tid, child;

	(void)dir_fd;
	if (parse_u64(entry->d_name, &tid))
		return 0;
	if (scan->watch && drmscope_watch_is_submitter(scan->watch, tid))
		add_thread(&scan->submitters, scan->pid, tid);
	if (read_text_file(children, sizeof(children), "/proc/%d/task/%s/children", scan->pid,
			   entry->d_name))
		return 0;
	for (; threads->pids.count < MAX_PROCESSES && !scan_u64(&at, 10, &child); at += *at == ' ')
		*vec_add(&threads->pids) = child;
	return 0;
}

static void read_totals(struct threads *threads, struct sampled_thread *thread)
{
	char text[96];
	const char *at = text;

	if (read_text_file(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid,
			   thread->tid) ||
	    scan_u64(&at, 10, &thread->on_cpu_ns) || *at++ != ' ' ||
	    scan_u64(&at, 10, &thread->cpu_wait_ns))
		return;
	for (size_t i = 0; i < threads->sampled.count; i++) {
		const struct sampled_thread *before = &threads->sampled.items[i];

		if (before->tid != thread->tid)
			continue;
		threads->on_cpu_ns += sub_u64(thread->on_cpu_ns, before->on_cpu_ns);
		threads->cpu_wait_ns += sub_u64(thread->cpu_wait_ns, before->cpu_wait_ns);
	}
}

static void sample_from_now(struct threads *threads, struct thread_list list)
{
	for (size_t i = 0; i < list.count; i++)
		read_totals(threads, &list.items[i]);
	threads->sampled = list;
}

void threads_scan(struct threads *threads, pid_t root, bool with_root, struct drmscope_watch *watch)
{
	struct scan scan = { .threads = threads, .watch = watch };

	threads->pids.count = 0;
	*vec_add(&threads->pids) = root;
	/* The list grows as it is walked. */
	for (size_t i = 0; i < threads->pids.count; i++) {
		scan.pid = threads->pids.items[i];
		each_entry(scan_thread, &scan, "/proc/%d/task", scan.pid);
		if (i || with_root)
			add_thread(&scan.main_threads, scan.pid, scan.pid);
	}
	threads->are_submitters |= scan.submitters.count != 0;
	sample_from_now(threads, scan.submitters.count ? scan.submitters : scan.main_threads);
}

void threads_read_totals(struct threads *threads)
{
	sample_from_now(threads, threads->sampled);
}

enum thread_state threads_sample(const struct threads *threads)
{
	enum thread_state most_active = THREAD_STATES;

	for (size_t i = 0; i < threads->sampled.count; i++) {
		const struct sampled_thread *thread = &threads->sampled.items[i];
		const char *end;
		char stat[1024];

		/* The state follows the name, which may itself hold brackets. */
		if (read_text_file(stat, sizeof(stat), "/proc/%d/task/%d/stat", thread->pid,
				   thread->tid) ||
		    !(end = strrchr(stat, ')')) || !end[1])
			continue;
		most_active = min_u64(most_active, end[2] == 'R' ? THREAD_RUNNABLE :
						   end[2] == 'D' ? THREAD_IN_IO :
								   THREAD_ASLEEP);
	}
	return most_active;
}
