// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/thread.h"
#include "cmd/top/model.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define STAT_START_FIELD      22

struct request {
	int pid;
	uint64_t seen_ns;
};

struct process_reader {
	struct thread thread;
	char sysroot[PATH_MAX]; /* empty for this machine */
	bool sees_our_pids;
	bool sees_hosts_pids;
	int wake_fd;
	VEC(struct request) requests;
	VEC(struct process) results;
};

/* The descriptor keeps referring to this process, even if the pid is reused. */
static int open_process(const char *sysroot, int pid)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/proc/%d", sysroot, pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Reads as much of a file as fits, and ends it with a NUL. An error gives an empty text. */
static size_t read_start(int dir, const char *name, char *buffer, size_t size)
{
	int fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, buffer, size - 1);

	close_fd(&fd);
	if (length < 0)
		length = 0;
	buffer[length] = '\0';
	return length;
}

static bool read_start_ticks(int dir, uint64_t *ticks)
{
	char stat[1024];
	const char *field;

	read_start(dir, "stat", stat, sizeof(stat));
	/* The second field is the name, which may hold spaces and brackets. */
	field = strrchr(stat, ')');
	for (int number = 2; field && number < STAT_START_FIELD; number++)
		if ((field = strchr(field, ' ')))
			field++;
	return field && !scan_u64(&field, 10, ticks);
}

static void read_command(int dir, struct process *process)
{
	char line[sizeof(process->command)];
	size_t length = read_start(dir, "cmdline", line, sizeof(line));
	const char *slash = memrchr(line, '/', strcspn(line, " "));

	while (length && !line[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';
	/* The program's directory would fill a narrow column. */
	copy_text(process->command, sizeof(process->command), slash ? slash + 1 : line);
}

static bool read_process(const char *sysroot, const struct request *request,
			 struct process *process)
{
	uint64_t seen_ticks = request->seen_ns / (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	int dir = open_process(sysroot, request->pid);
	bool found;

	if (dir < 0)
		return false;
	*process = (struct process){ .pid = request->pid };
	found = *sysroot || (read_start_ticks(dir, &process->start_ticks) &&
			     process->start_ticks <= seen_ticks);
	if (found)
		read_command(dir, process);
	close(dir);
	return found;
}

static void serve_requests(void *context)
{
	struct process_reader *reader = context;

	while (!reader->thread.stopping) {
		struct request request;
		struct process process;
		bool found;

		if (!reader->requests.count) {
			thread_wait(&reader->thread, THREAD_NO_DEADLINE);
			continue;
		}
		request = reader->requests.items[--reader->requests.count];
		pthread_mutex_unlock(&reader->thread.lock);
		found = read_process(reader->sysroot, &request, &process);
		pthread_mutex_lock(&reader->thread.lock);
		if (found && !vec_append(&reader->results, process))
			continue;
		if (reader->results.count && !reader->requests.count && !reader->thread.stopping)
			eventfd_write(reader->wake_fd, 1);
	}
}

static void release(void *context)
{
	struct process_reader *reader = context;

	vec_free(&reader->requests);
	vec_free(&reader->results);
	free(reader);
}

/* After `unshare --pid` with no new mount, /proc has the pids of another namespace. */
static bool proc_is_ours(void)
{
	char link[32] = "";
	uint64_t pid;

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && !parse_u64(link, &pid) &&
	       pid == (uint64_t)getpid();
}

int process_reader_start(const char *sysroot, int wake_fd, struct process_reader **started)
{
	struct process_reader *reader = calloc(1, sizeof(*reader));
	struct stat namespace;
	int err;

	if (!reader)
		return -ENOMEM;
	if (sysroot)
		copy_text(reader->sysroot, sizeof(reader->sysroot), sysroot);
	reader->sees_our_pids = sysroot || proc_is_ours();
	reader->sees_hosts_pids = sysroot || (!stat("/proc/self/ns/pid", &namespace) &&
					      namespace.st_ino == INITIAL_PID_NAMESPACE);
	reader->wake_fd = wake_fd;
	err = thread_start(&reader->thread, "top-processes", serve_requests, release, reader);
	if (err)
		free(reader);
	else
		*started = reader;
	return err;
}

void process_reader_stop(struct process_reader *reader)
{
	if (reader)
		thread_stop(&reader->thread);
}

void process_reader_request(struct process_reader *reader, int pid, bool may_be_hosts,
			    uint64_t seen_ns)
{
	struct request request = { .pid = pid, .seen_ns = seen_ns };

	if (!reader->sees_our_pids || (may_be_hosts && !reader->sees_hosts_pids))
		return;
	pthread_mutex_lock(&reader->thread.lock);
	if (vec_append(&reader->requests, request))
		pthread_cond_broadcast(&reader->thread.changed);
	pthread_mutex_unlock(&reader->thread.lock);
}

bool process_reader_take(struct process_reader *reader, struct process *process)
{
	bool any;

	pthread_mutex_lock(&reader->thread.lock);
	any = reader->results.count;
	if (any)
		*process = reader->results.items[--reader->results.count];
	pthread_mutex_unlock(&reader->thread.lock);
	return any;
}

int process_signal(const struct process *process, int signal)
{
	int err = -ESRCH, dir = open_process("", process->pid);
	uint64_t ticks;

	if (dir < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	if (read_start_ticks(dir, &ticks) && ticks == process->start_ticks)
		err = syscall(SYS_pidfd_send_signal, dir, signal, NULL, 0) ? -errno : 0;
	close(dir);
	return err;
}
