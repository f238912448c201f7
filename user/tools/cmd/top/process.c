// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/worker.h"
#include "cmd/top/model.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define STAT_START_FIELD      22

typedef VEC(struct process) process_list;

struct process_reader {
	struct worker worker;	/* first, so that the callbacks can cast */
	char sysroot[PATH_MAX]; /* empty for this machine */
	bool sees_our_pids;
	bool sees_hosts_pids;
	int done_fd;
	process_list waiting;
	process_list batch; /* being read, or read and not yet taken */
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

bool stat_field(const char *stat, int number, uint64_t *value)
{
	/* The second field is the name, which may hold spaces and brackets. */
	const char *field = strrchr(stat, ')');

	for (; field && number > 2; number--)
		if ((field = strchr(field, ' ')))
			field++;
	return field && !scan_u64(&field, 10, value);
}

static bool read_start_ticks(int dir, uint64_t *ticks)
{
	char stat[1024];

	read_start(dir, "stat", stat, sizeof(stat));
	return stat_field(stat, STAT_START_FIELD, ticks);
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

/* Clears the pid of each process that has exited, or that started after the report. */
static void read_batch(struct worker *worker)
{
	struct process_reader *reader = (struct process_reader *)worker;
	uint64_t tick_ns = NS_PER_SEC / sysconf(_SC_CLK_TCK);

	vec_for_each(process, &reader->batch) {
		int dir = open_process(reader->sysroot, process->pid);

		if (dir >= 0 &&
		    (*reader->sysroot || (read_start_ticks(dir, &process->start_ticks) &&
					  process->start_ticks <= process->seen_ns / tick_ns)))
			read_command(dir, process);
		else
			process->pid = 0;
		close_fd(&dir);
	}
	eventfd_write(reader->done_fd, 1);
}

static void release(struct worker *worker)
{
	struct process_reader *reader = (struct process_reader *)worker;

	vec_free(&reader->waiting);
	vec_free(&reader->batch);
	close_fd(&reader->done_fd);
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

int process_reader_open(const char *sysroot, struct process_reader **opened)
{
	struct process_reader *reader = calloc(1, sizeof(*reader));
	struct stat namespace;

	if (!reader)
		return -ENOMEM;
	worker_init(&reader->worker, "top-processes", read_batch, release);
	if (sysroot)
		copy_text(reader->sysroot, sizeof(reader->sysroot), sysroot);
	reader->sees_our_pids = sysroot || proc_is_ours();
	reader->sees_hosts_pids = sysroot || (!stat("/proc/self/ns/pid", &namespace) &&
					      namespace.st_ino == INITIAL_PID_NAMESPACE);
	reader->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	*opened = reader;
	return reader->done_fd < 0 ? -errno : 0;
}

void process_reader_close(struct process_reader *reader)
{
	if (reader)
		worker_stop(&reader->worker);
}

void process_reader_request(struct process_reader *reader, int pid, bool may_be_hosts,
			    uint64_t seen_ns)
{
	struct process process = { .pid = pid, .seen_ns = seen_ns };

	if (reader->sees_our_pids && (!may_be_hosts || reader->sees_hosts_pids))
		(void)vec_append(&reader->waiting, process);
}

int process_reader_submit(struct process_reader *reader)
{
	process_list empty = reader->batch;

	if (!reader->batch.count && reader->waiting.count) {
		reader->batch = reader->waiting;
		reader->waiting = empty;
		worker_request(&reader->worker);
	}
	return reader->done_fd;
}

bool process_reader_take(struct process_reader *reader, struct process *process)
{
	eventfd_t count;

	worker_wait(&reader->worker, THREAD_NO_DEADLINE);
	while (reader->batch.count) {
		*process = reader->batch.items[--reader->batch.count];
		if (process->pid)
			return true;
	}
	eventfd_read(reader->done_fd, &count);
	return false;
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
