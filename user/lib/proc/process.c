// SPDX-License-Identifier: MIT
#include "proc/process.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/dir.h"
#include "base/number.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

const struct unavailable proc_files_denied = {
	DRMSCOPE_PERMISSION_DENIED, "reading another user's fdinfo needs root or CAP_SYS_PTRACE"
};

static bool proc_is_ours(void)
{
	char link[16] = "";
	uint64_t pid;

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && !parse_u64(link, &pid) &&
	       pid == (uint64_t)getpid();
}

static void pid_view_init(struct pid_view *view)
{
	struct stat status;

	view->namespace_inode =
		stat("/proc/self/ns/pid", &status) ? INITIAL_PID_NAMESPACE : status.st_ino;
	view->boottime_offset_ns = time_namespace_offset_ns("boottime");
	view->proc_is_ours = proc_is_ours();
}

bool pid_view_is_host(const struct pid_view *view)
{
	return view->namespace_inode == INITIAL_PID_NAMESPACE;
}

uint64_t pid_view_ticks(const struct pid_view *view, uint64_t start_ns)
{
	return (start_ns + view->boottime_offset_ns) / (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

static bool scan_column(const char **line, uint64_t *value)
{
	*line += strspn(*line, " ");
	return !scan_u64(line, 10, value);
}

static int add_uid_range(const char *line, void *context)
{
	struct proc_view *view = context;
	struct uid_range *range = &view->uid_ranges[view->uid_range_count];

	view->uid_range_count += scan_column(&line, &range->inside) &&
				 scan_column(&line, &range->outside) &&
				 scan_column(&line, &range->count);
	return view->uid_range_count == UID_RANGES;
}

void proc_view_init(struct proc_view *view, const char *root)
{
	view->root = root;
	view->pid = getpid();
	pid_view_init(&view->pids);
	view->sees_all = pid_view_is_host(&view->pids) && !procfs_is_denied(1);
	read_file_bytes(view->boot_id, sizeof(view->boot_id) - 1,
			"%s/proc/sys/kernel/random/boot_id", root);
	/* A kernel without user namespaces has no such file. */
	if (each_line(add_uid_range, view, "/proc/self/uid_map") < 0)
		add_uid_range("0 0 4294967295", view);
}

bool proc_view_map_uid(const struct proc_view *view, uint32_t uid, uint32_t *mapped)
{
	for (size_t i = 0; i < view->uid_range_count; i++) {
		const struct uid_range *range = &view->uid_ranges[i];

		if (uid - range->outside < range->count) {
			*mapped = uid - range->outside + range->inside;
			return true;
		}
	}
	return false;
}
