// SPDX-License-Identifier: MIT
#include "proc/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/util.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* /proc may belong to another pid namespace than ours, and then speaks of other processes. */
static bool proc_is_ours(void)
{
	char link[16] = "";
	uint64_t pid;

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && !parse_u64(link, &pid) &&
	       pid == (uint64_t)getpid();
}

void pid_view_init(struct pid_view *view)
{
	struct stat status;

	view->namespace_inode =
		stat("/proc/self/ns/pid", &status) ? INITIAL_PID_NAMESPACE : status.st_ino;
	view->boottime_offset_ns = time_namespace_offset_ns("boottime");
	view->proc_is_ours = proc_is_ours();
}

uint32_t pid_view_translate(const struct pid_view *view, const struct process_counts *process)
{
	if (view->namespace_inode == INITIAL_PID_NAMESPACE)
		return process->pid;
	for (int i = 0; i < PID_NAMESPACES; i++)
		if (process->namespaces[i].inode == view->namespace_inode)
			return process->namespaces[i].pid;
	return 0;
}

bool pid_view_is_host(const struct pid_view *view)
{
	return view->namespace_inode == INITIAL_PID_NAMESPACE;
}

bool pid_view_is_same(const struct pid_view *view, const struct process_identity *identity,
		      uint64_t start_boottime_ns)
{
	uint64_t tick_ns = NS_PER_SEC / sysconf(_SC_CLK_TCK);

	return identity->start_ticks == (start_boottime_ns + view->boottime_offset_ns) / tick_ns;
}

bool pid_view_has_exited(const struct pid_view *view, uint32_t pid, uint64_t start_boottime_ns)
{
	struct process_identity identity;

	if (!view->proc_is_ours || procfs_identify("", pid, &identity))
		return kill(pid, 0) && errno == ESRCH; /* /proc may hide other users' processes */
	return identity.ended || !pid_view_is_same(view, &identity, start_boottime_ns);
}
