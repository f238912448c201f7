// SPDX-License-Identifier: MIT
#include "cmd/top/owners.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/thread.h"
#include "base/util.h"
#include "base/vec.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */
#define STAT_START_FIELD      22

struct question {
	int pid;
	uint64_t seen_ns;
};

struct owners {
	struct thread thread;
	char sysroot[PATH_MAX]; /* empty for this machine */
	bool sees_our_pids;
	bool sees_hosts_pids;
	int wake_fd;
	VEC(struct question) questions;
	VEC(struct owner) answers;
};

/* The directory stays with the process that it was opened on, whoever gets the pid later. */
static int open_process(const char *sysroot, int pid)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/proc/%d", sysroot, pid);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Reads as much of a file as fits, and ends it with a NUL. A file that fails is empty. */
static size_t read_start(int process, const char *name, char *buffer, size_t size)
{
	int fd = openat(process, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, buffer, size - 1);

	close_fd(&fd);
	if (length < 0)
		length = 0;
	buffer[length] = '\0';
	return length;
}

static bool read_start_ticks(int process, uint64_t *ticks)
{
	char stat[1024];
	const char *field;

	read_start(process, "stat", stat, sizeof(stat));
	/* The second field is the name, which may hold spaces and brackets. */
	field = strrchr(stat, ')');
	for (int number = 2; field && number < STAT_START_FIELD; number++)
		if ((field = strchr(field, ' ')))
			field++;
	return field && !scan_u64(&field, 10, ticks);
}

static void read_user(int process, bool local, struct owner *owner)
{
	char status[1024], strings[4096];
	struct passwd entry, *found = NULL;
	const char *field;
	uint64_t uid;

	read_start(process, "status", status, sizeof(status));
	field = strstr(status, "\nUid:\t");
	if (!field)
		return;
	field += strlen("\nUid:\t");
	if (scan_u64(&field, 10, &uid))
		return;
	if (local && !getpwuid_r(uid, &entry, strings, sizeof(strings), &found) && found)
		copy_text(owner->user, sizeof(owner->user), found->pw_name);
	else
		snprintf(owner->user, sizeof(owner->user), "%" PRIu64, uid);
}

static void read_command(int process, struct owner *owner)
{
	char line[sizeof(owner->command)];
	size_t length = read_start(process, "cmdline", line, sizeof(line));
	const char *slash = memrchr(line, '/', strcspn(line, " "));

	while (length && !line[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!line[i])
			line[i] = ' ';
	/* The program's directory would fill a narrow column. */
	copy_text(owner->command, sizeof(owner->command), slash ? slash + 1 : line);
}

static bool find_owner(const char *sysroot, const struct question *question, struct owner *owner)
{
	uint64_t seen_ticks = question->seen_ns / (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	int process = open_process(sysroot, question->pid);
	bool found;

	if (process < 0)
		return false;
	*owner = (struct owner){ .pid = question->pid };
	found = *sysroot || (read_start_ticks(process, &owner->start_ticks) &&
			     owner->start_ticks <= seen_ticks);
	if (found) {
		read_user(process, !*sysroot, owner);
		read_command(process, owner);
	}
	close(process);
	return found;
}

static void answer_questions(void *context)
{
	struct owners *owners = context;

	while (!owners->thread.stopping) {
		struct question question;
		struct owner owner;
		bool found;

		if (!owners->questions.count) {
			thread_wait(&owners->thread, THREAD_NO_DEADLINE);
			continue;
		}
		question = owners->questions.items[--owners->questions.count];
		pthread_mutex_unlock(&owners->thread.lock);
		found = find_owner(owners->sysroot, &question, &owner);
		pthread_mutex_lock(&owners->thread.lock);
		if (found && !vec_append(&owners->answers, owner))
			continue;
		if (owners->answers.count && !owners->questions.count && !owners->thread.stopping)
			eventfd_write(owners->wake_fd, 1);
	}
}

static void release(void *context)
{
	struct owners *owners = context;

	vec_free(&owners->questions);
	vec_free(&owners->answers);
	free(owners);
}

/* After `unshare --pid` with no new mount, /proc numbers processes as another namespace does. */
static bool proc_is_ours(void)
{
	char link[32] = "";
	uint64_t pid;

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && !parse_u64(link, &pid) &&
	       pid == (uint64_t)getpid();
}

int owners_start(const char *sysroot, int wake_fd, struct owners **started)
{
	struct owners *owners = calloc(1, sizeof(*owners));
	struct stat namespace;
	int err;

	if (!owners)
		return -ENOMEM;
	if (sysroot)
		copy_text(owners->sysroot, sizeof(owners->sysroot), sysroot);
	owners->sees_our_pids = sysroot || proc_is_ours();
	owners->sees_hosts_pids = sysroot || (!stat("/proc/self/ns/pid", &namespace) &&
					      namespace.st_ino == INITIAL_PID_NAMESPACE);
	owners->wake_fd = wake_fd;
	err = thread_start(&owners->thread, "top-owners", answer_questions, release, owners);
	if (err)
		free(owners);
	else
		*started = owners;
	return err;
}

void owners_stop(struct owners *owners)
{
	if (owners)
		thread_stop(&owners->thread);
}

void owners_ask(struct owners *owners, int pid, bool pid_is_hosts, uint64_t seen_ns)
{
	struct question question = { .pid = pid, .seen_ns = seen_ns };

	if (!owners->sees_our_pids || (pid_is_hosts && !owners->sees_hosts_pids))
		return;
	pthread_mutex_lock(&owners->thread.lock);
	if (vec_append(&owners->questions, question))
		pthread_cond_broadcast(&owners->thread.changed);
	pthread_mutex_unlock(&owners->thread.lock);
}

bool owners_take_answer(struct owners *owners, struct owner *owner)
{
	bool any;

	pthread_mutex_lock(&owners->thread.lock);
	any = owners->answers.count;
	if (any)
		*owner = owners->answers.items[--owners->answers.count];
	pthread_mutex_unlock(&owners->thread.lock);
	return any;
}

int owner_signal(const struct owner *owner, int signal)
{
	int err = -ESRCH, process = open_process("", owner->pid);
	uint64_t ticks;

	if (process < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	if (read_start_ticks(process, &ticks) && ticks == owner->start_ticks)
		err = syscall(SYS_pidfd_send_signal, process, signal, NULL, 0) ? -errno : 0;
	close(process);
	return err;
}
