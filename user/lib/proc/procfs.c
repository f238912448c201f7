// SPDX-License-Identifier: MIT
#include "proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/decimal.h"
#include "base/number.h"
#include "base/subtree.h"
#include "device/card.h"

/* Fields of /proc/PID/stat, counted from the state. */
#define STAT_THREADS	17
#define STAT_START_TIME 19

/* The number that names @entry, or -1. */
static int number_of(const struct dirent64 *entry)
{
	uint64_t number;

	return !parse_u64(entry->d_name, &number) && number <= INT_MAX ? (int)number : -1;
}

static void sift_down(uint32_t *heap, size_t count, size_t parent)
{
	uint32_t sinking = heap[parent];

	for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
		child += child + 1 < count && heap[child + 1] > heap[child];
		if (heap[child] <= sinking)
			break;
		heap[parent] = heap[child];
	}
	heap[parent] = sinking;
}

/* A heapsort, because glibc's qsort() allocates for any list longer than 256. */
void pid_list_sort(pid_list *pids)
{
	for (size_t parent = pids->count / 2; parent--;)
		sift_down(pids->items, pids->count, parent);
	for (size_t count = pids->count; count-- > 1;) {
		uint32_t largest = pids->items[0];

		pids->items[0] = pids->items[count];
		pids->items[count] = largest;
		sift_down(pids->items, count, 0);
	}
}

static int add_pid(int dir_fd, const struct dirent64 *entry, void *context)
{
	pid_list *pids = context;
	int pid = number_of(entry);

	(void)dir_fd;
	return pid < 0 || vec_append(pids, pid) ? 0 : -ENOMEM;
}

int pid_list_read(pid_list *pids, const char *root, const char *path)
{
	int err;

	pids->count = 0;
	err = each_entry(add_pid, pids, "%s%s", root, path);
	pid_list_sort(pids);
	return err;
}

static bool stat_field(const char *fields, int index, uint64_t *value)
{
	while (index-- && fields)
		fields = strchr(fields + 1, ' ');
	if (!fields)
		return false;
	fields++;
	return !scan_u64(&fields, 10, value);
}

static bool parse_stat(const char *text, struct process_identity *identity)
{
	/* The name may hold anything, so the fields start at its last parenthesis. */
	const char *name = strchr(text, '('), *end = strrchr(text, ')');
	uint64_t threads;

	if (!name || !end || end < name || strlen(end) < 3 ||
	    !stat_field(end + 1, STAT_THREADS, &threads) ||
	    !stat_field(end + 1, STAT_START_TIME, &identity->start_ticks))
		return false;
	copy_text(identity->name, min_u64(end - name, sizeof(identity->name)), name + 1);
	/* A leader that has left before its threads is a zombie too. */
	identity->ended = (end[2] == 'Z' || end[2] == 'X') && threads <= 1;
	return true;
}

int procfs_identify(const char *root, uint32_t pid, struct process_identity *identity)
{
	char text[1024];
	int err = read_text_file(text, sizeof(text), "%s/proc/%u/stat", root, pid);

	*identity = (struct process_identity){ 0 };
	if (!err && parse_stat(text, identity))
		return 0;
	if (!root[0])
		return err ? err : -EBADMSG;

	/* A capture may have kept no more than the name, or not even that. */
	read_text_file(text, sizeof(text), "%s/proc/%u/comm", root, pid);
	copy_text(identity->name, sizeof(identity->name), text);
	snprintf(text, sizeof(text), "%s/proc/%u", root, pid);
	return access(text, F_OK) ? -errno : 0;
}

/* What follows @key in the line of @text that starts with it, or NULL. */
static const char *find_line(const char *text, const char *key)
{
	const char *rest;

	while (!(rest = after_prefix(text, key)) && (text = strchr(text, '\n')))
		text++;
	return rest;
}

static int read_status(const char *root, uint32_t pid, const char *key, uint32_t *value)
{
	char text[1024] = ""; /* the keys that we need are near the start */
	const char *found;
	uint64_t number;

	read_file_bytes(text, sizeof(text) - 1, "%s/proc/%u/status", root, pid);
	found = find_line(text, key);
	if (!found || scan_u64(&found, 10, &number) || number > UINT32_MAX)
		return -ENODATA;
	*value = number;
	return 0;
}

int procfs_uid(const char *root, uint32_t pid, uint32_t *uid)
{
	return read_status(root, pid, "Uid:\t", uid);
}

uint32_t procfs_leader(const char *root, uint32_t id)
{
	read_status(root, id, "Tgid:\t", &id);
	return id;
}

bool procfs_descends_from(uint32_t pid, uint32_t ancestor)
{
	while (pid && pid != ancestor)
		if (read_status("", pid, "PPid:\t", &pid))
			return false;
	return pid;
}

int procfs_cgroup(const char *root, uint32_t pid, char *path, size_t size)
{
	char name[DECIMAL_BYTES];

	return subtree_of_process(root, decimal_u64(name, pid), path, size);
}

/* The link is read first, because stat() may block on a file of a network file system. */
static int minor_behind(int dir_fd, const char *link, bool *has_kfd)
{
	char target[128] = "";
	struct stat status;

	if (readlinkat(dir_fd, link, target, sizeof(target) - 1) < 0)
		return -1;
	*has_kfd |= streq(target, "/dev/kfd");
	if (!strstr(target, "/dri/") && !strstr(target, "/renderD") && !strstr(target, "/accel"))
		return -1;
	if (fstatat(dir_fd, link, &status, 0) || !S_ISCHR(status.st_mode))
		return -1;
	if (major(status.st_rdev) == ACCEL_MAJOR)
		return ACCEL_MINORS + minor(status.st_rdev);
	return major(status.st_rdev) == DRM_MAJOR ? (int)minor(status.st_rdev) : -1;
}

static const char *files_path(char path[PATH_MAX], const char *root, uint32_t pid)
{
	snprintf(path, PATH_MAX, "%s/proc/%u/%s", root, pid, root[0] ? "fdinfo" : "fd");
	return path;
}

struct file_search {
	struct open_files *files;
	bool live;
};

static int add_file(int dir_fd, const struct dirent64 *entry, void *context)
{
	struct open_node node = { .fd = number_of(entry), .minor = MINOR_UNKNOWN };
	const struct file_search *search = context;
	struct open_files *files = search->files;

	if (node.fd < 0)
		return 0;
	if (search->live)
		node.minor = minor_behind(dir_fd, entry->d_name, &files->has_kfd);
	files->count++;
	return node.minor < 0 || vec_append(&files->nodes, node) ? 0 : -ENOMEM;
}

int procfs_open_files(const char *root, uint32_t pid, struct open_files *files)
{
	struct file_search search = { .files = files, .live = !root[0] };
	char path[PATH_MAX];

	files->nodes.count = files->count = 0;
	files->has_kfd = false;
	return each_entry(add_file, &search, "%s", files_path(path, root, pid));
}

int procfs_count_files(uint32_t pid)
{
	char path[PATH_MAX];
	struct stat status;

	return stat(files_path(path, "", pid), &status) ? -errno : (int)status.st_size;
}

bool procfs_still_open(const char *root, uint32_t pid, const struct open_node *node)
{
	char path[PATH_MAX], link[PATH_MAX + 16];
	bool unused = false;

	snprintf(link, sizeof(link), "%s/%d", files_path(path, root, pid), node->fd);
	return root[0] ? !access(link, F_OK) : minor_behind(AT_FDCWD, link, &unused) == node->minor;
}

bool procfs_is_denied(uint32_t pid)
{
	char path[PATH_MAX], target;

	/* The kernel checks the same permission for this link. A /proc that hides the process has
	 * no link. */
	snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return readlink(path, &target, 1) < 0;
}

uint32_t procfs_newest_pid(void)
{
	const char *last;
	char text[128];
	uint64_t pid;

	read_text_file(text, sizeof(text), "/proc/loadavg");
	last = strrchr(text, ' ');
	return last && !parse_u64(last + 1, &pid) ? pid : 0;
}
