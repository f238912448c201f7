// SPDX-License-Identifier: MIT
#include "proc/clients.h"

#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "device/topology.h"
#include "proc/drm_debugfs.h"
#include "proc/fdinfo.h"

struct search {
	struct client_scan *scan;
	const char *root;
	uint32_t own_pid; /* 0 in a capture */
	bool (*is_ours)(int fd);
	int err;
};

void client_scan_free(struct client_scan *scan)
{
	proc_scan_free(&scan->processes);
	vec_free(&scan->cards);
	vec_free(&scan->submitters);
	vec_free(&scan->pids);
	vec_free(&scan->files.nodes);
}

void card_clients_free(struct card_clients *card)
{
	vec_free(&card->files);
	vec_free(&card->in_debugfs);
}

/* The index of the first file that does not come before @pid's descriptor @fd. */
static size_t index_of(const struct card_clients *card, uint64_t pid, int fd)
{
	size_t low = 0, high = card->files.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct client_file *file = &card->files.items[middle];

		if (file->pid < pid || (file->pid == pid && file->node.fd < fd))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct client_file *client_file_find(const struct card_clients *card, uint32_t pid, int fd)
{
	size_t index = index_of(card, pid, fd);

	return index < index_of(card, pid, fd + 1) ? &card->files.items[index] : NULL;
}

static bool has_files(const struct card_clients *card, uint32_t pid)
{
	return index_of(card, pid, 0) < index_of(card, pid + 1ULL, 0);
}

static void mark_submitter(struct card_clients *card, uint32_t pid)
{
	for (size_t i = index_of(card, pid, 0); i < index_of(card, pid + 1ULL, 0); i++)
		card->files.items[i].submits = true;
}

static bool insert_file(struct card_clients *card, const struct client_file *file)
{
	size_t index = index_of(card, file->pid, file->node.fd), after = card->files.count - index;

	if (!vec_append(&card->files, *file))
		return false;
	memmove(&card->files.items[index + 1], &card->files.items[index], after * sizeof(*file));
	card->files.items[index] = *file;
	return true;
}

static bool has_minor(const char *node, int minor)
{
	uint64_t number;

	if (after_prefix(node, "accel"))
		minor -= ACCEL_MINORS;
	return !parse_u64(node + strcspn(node, "0123456789"), &number) && number == (uint64_t)minor;
}

static bool is_partition(int minor)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/sys/dev/char/226:%d/device", minor);
	return readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/amdgpu_xcp");
}

/* The bus driver's name may have a suffix or capitals that the DRM driver's lacks. */
static bool is_driver_of(const struct card *card, const char *driver)
{
	return !strncasecmp(card->traits.scheduler_device ?: card->driver, driver, strlen(driver));
}

static struct card_clients *card_of(const struct search *search, uint32_t pid,
				    const struct open_node *node)
{
	struct fdinfo info;

	if (pid == search->own_pid && search->is_ours(node->fd))
		return NULL;
	vec_for_each(item, &search->scan->cards)
		if (has_minor((*item)->card->render, node->minor) ||
		    has_minor((*item)->card->node, node->minor))
			return *item;

	/* Only fdinfo ties a partition to its card. Reading any other node's might wake a card. */
	if ((node->minor != MINOR_UNKNOWN && !is_partition(node->minor)) ||
	    fdinfo_read(search->root, pid, node->fd, &info) || !(info.driver[0] || info.pdev[0]))
		return NULL;
	vec_for_each(item, &search->scan->cards)
		if (info.pdev[0] ? streq((*item)->card->id, info.pdev) :
				   is_driver_of((*item)->card, info.driver))
			return *item;
	return NULL;
}

/* Removes the files of @pid that are not among @open. */
static void remove_closed(struct card_clients *card, uint32_t pid, const struct open_files *open)
{
	for (size_t i = index_of(card, pid + 1ULL, 0); i-- && card->files.items[i].pid == pid;) {
		struct client_file *file = &card->files.items[i];
		bool is_open = false;

		vec_for_each(node, &open->nodes)
			is_open |= node->fd == file->node.fd && node->minor == file->node.minor;
		file->has_kfd = open->has_kfd;
		if (!is_open)
			memmove(file, file + 1, (--card->files.count - i) * sizeof(*file));
	}
}

static int scan_process(void *context, uint32_t pid, bool recent)
{
	struct search *search = context;
	struct open_files *open = &search->scan->files;
	int err = procfs_open_files(search->root, pid, open);

	vec_for_each(card, &search->scan->cards)
		remove_closed(*card, pid, open);
	vec_for_each(node, &open->nodes) {
		struct client_file file = {
			.pid = pid, .node = *node, .recent = recent, .has_kfd = open->has_kfd
		};
		struct card_clients *card = card_of(search, pid, node);

		if (!card || client_file_find(card, pid, node->fd))
			continue;
		card->grew = true;
		if (!insert_file(card, &file))
			search->err = -ENOMEM;
	}
	return err ? err : (int)open->count;
}

/*
 * A descriptor may by now be another card's node, whose fdinfo would wake that card. And a process
 * that has closed one node may have opened another.
 */
static void check_known_files(struct search *search, struct card_clients *card)
{
	for (size_t i = 0; i < card->files.count; i++) {
		struct client_file file = card->files.items[i];

		if (procfs_still_open(search->root, file.pid, &file.node) &&
		    !(file.pid == search->own_pid && search->is_ours(file.node.fd)))
			continue;
		memmove(&card->files.items[i], &card->files.items[i + 1],
			(--card->files.count - i) * sizeof(file));
		scan_process(search, file.pid, true);
		i = index_of(card, file.pid + 1ULL, 0) - 1;
	}
}

/* Counts the entries of the sorted @pids that equal @pid, and moves *@at past them. */
static size_t count_and_skip(const pid_list *pids, size_t *at, uint32_t pid)
{
	size_t count = 0;

	for (; *at < pids->count && pids->items[*at] <= pid; ++*at)
		count += pids->items[*at] == pid;
	return count;
}

/*
 * Scans each process whose number of files in debugfs has changed. Returns whether all those files
 * were found: debugfs lists a file under its opener, which may have passed it to another process.
 */
static bool follow_debugfs(struct search *search, struct card_clients *card)
{
	pid_list *pids = &search->scan->pids, before = card->in_debugfs;
	size_t at = 0, at_before = 0;
	bool complete = card->has_debugfs = !debugfs_read_clients(card->card, pids);

	while (at < pids->count) {
		uint32_t pid = pids->items[at];

		if (count_and_skip(pids, &at, pid) == count_and_skip(&before, &at_before, pid))
			continue;
		/* An opener outside our pid namespace is listed as 0. */
		if (pid) {
			pid = procfs_leader(search->root, pid);
			scan_process(search, pid, true);
			mark_submitter(card, pid);
		}
		complete &= has_files(card, pid);
	}
	card->in_debugfs = *pids;
	*pids = before;
	return complete;
}

static size_t count_cards_of(const struct client_scan *scan, uint32_t pid)
{
	size_t count = 0;

	vec_for_each(card, &scan->cards)
		count += has_files(*card, pid);
	return count;
}

static void follow_submitters(struct search *search)
{
	pid_list *submitters = &search->scan->submitters;

	pid_list_sort(submitters);
	for (size_t at = 0; at < submitters->count;) {
		uint32_t pid = submitters->items[at];

		if (count_cards_of(search->scan, pid) < count_and_skip(submitters, &at, pid))
			scan_process(search, pid, false);
		vec_for_each(card, &search->scan->cards)
			mark_submitter(*card, pid);
	}
}

/* A ROCm process may never give the scheduler a job, but KFD lists it. */
static void follow_kfd(struct search *search)
{
	pid_list_read(&search->scan->pids, search->root, KFD_PROC_DIR);
	vec_for_each(pid, &search->scan->pids)
		if (!count_cards_of(search->scan, *pid))
			scan_process(search, *pid, false);
}

static int find_files(struct search *search, uint64_t now_ns)
{
	struct client_scan *scan = search->scan;
	bool scan_all = false, scan_new = false, scan_kfd = false, live = !search->root[0];

	vec_for_each(item, &scan->cards) {
		struct card_clients *card = *item;

		check_known_files(search, card);
		scan_all |= (!follow_debugfs(search, card) && !card->scanned) || !live;
		scan_new |= live && !card->has_debugfs && !card->traced;
		scan_kfd |= !card->has_debugfs && card->traced && card->card->traits.has_kfd;
		card->scanned = true;
	}
	follow_submitters(search);
	if (scan_kfd)
		follow_kfd(search);

	/* The first run of proc_scan covers every process by itself. */
	if (scan_all && !(scan_new && !scan->processes.run_ns)) {
		pid_list_read(&scan->pids, search->root, "/proc");
		vec_for_each(pid, &scan->pids)
			scan_process(search, *pid, false);
	}
	if (scan_new)
		return proc_scan_run(&scan->processes, now_ns, scan_process, search);
	proc_scan_free(&scan->processes);
	return 0;
}

int client_scan_run(struct client_scan *scan, const struct proc_view *view, bool (*is_ours)(int fd),
		    uint64_t now_ns)
{
	struct search search = {
		.scan = scan,
		.root = view->root,
		.own_pid = view->root[0] ? 0 : view->pid,
		.is_ours = is_ours,
	};
	int err = view->root[0] || view->pids.proc_is_ours ? find_files(&search, now_ns) : 0;

	if (view->follows_self && view->pids.proc_is_ours)
		scan_process(&search, view->pid, true);
	scan->submitters.count = 0;
	return err ? err : search.err;
}
