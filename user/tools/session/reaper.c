// SPDX-License-Identifier: MIT
/* The reaper is a fork of a program with threads, so it must not allocate or take a lock. */
#include "session/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/util.h"

#define NAME "reaper"
/* The value queued with each of these is the number of the signal to forward. */
#define RELAY_SIGNAL SIGRTMIN
#define DECOY_SIGNAL (SIGRTMIN + 1)

static void send_info(int fd, const struct exit_info *info)
{
	(void)!write(fd, info, sizeof(*info));
}

static _Noreturn void fail(int fd, int setup_error, int exec_error)
{
	struct exit_info info = { .setup_error = setup_error, .exec_error = exec_error };

	info.ended = true;
	info.status = exec_error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	if (setup_error)
		info.status = STATUS_OWN_FAILURE;
	send_info(fd, &info);
	_exit(info.status);
}

static bool set_credentials(const struct credentials *user)
{
	return !user->groups || (!setgroups(user->group_count, user->groups) &&
				 !setgid(user->gid) && !setuid(user->uid));
}

/* Clearing the inheritable set also clears the ambient set. The others do not survive an exec. */
static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets))
		return false;
	if (!sets[0].inheritable && !sets[1].inheritable)
		return true;
	sets[0].inheritable = sets[1].inheritable = 0;
	return !syscall(SYS_capset, &header, sets);
}

static _Noreturn void exec_command(const struct launch *launch, int error_fd, sighandler_t on_child)
{
	if (!set_credentials(launch->credentials) || !drop_capabilities())
		fail(error_fd, errno, 0);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, launch->signal_mask, NULL);
	execvpe(launch->argv[0], launch->argv, launch->envp);
	fail(error_fd, 0, errno);
}

bool reaper_relay(pid_t reaper, int signal, pid_t sender)
{
	return !sigqueue(reaper, RELAY_SIGNAL,
			 (union sigval){ .sival_int = sender * NSIG + signal });
}

static bool take_pending(const sigset_t *signals, siginfo_t *info)
{
	return sigtimedwait(signals, info, &(struct timespec){ 0 }) > 0;
}

/*
 * A signal that was sent to the whole process group, as by Ctrl-C, has reached the command already.
 * siginfo does not tell, but the reaper is in that group and blocks all signals, so it is pending.
 */
static void relay(pid_t command, int signal, pid_t sender)
{
	siginfo_t ours;
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	if (!take_pending(&only, &ours) || ours.si_pid != sender || getpgid(command) != getpgrp())
		kill(command, signal);
}

/* Keeps `pkill drmscope` from matching the reaper. */
static void change_name(void)
{
	strncpy(program_invocation_name, NAME, strlen(program_invocation_name));
	prctl(PR_SET_NAME, NAME);
}

static _Noreturn void decoy_main(const sigset_t *signals, pid_t reaper)
{
	change_name();
	close_range(0, ~0U, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == reaper) {
		int signal = sigwaitinfo(signals, NULL);

		if (signal > 0)
			sigqueue(reaper, DECOY_SIGNAL, (union sigval){ .sival_int = signal });
	}
	_exit(0);
}

/*
 * `kill $(pidof drmscope)` matches the reaper by its executable, and relay() would mistake that for
 * a signal to the group. The decoy has the same executable but is outside the group, so a signal
 * that it gets must be forwarded. Returns 0 if fork() fails; the command runs anyway.
 */
static pid_t start_decoy(const sigset_t *signals)
{
	pid_t reaper = getpid(), decoy = fork();

	if (!decoy)
		decoy_main(signals, reaper);
	if (decoy < 0)
		return 0;
	setpgid(decoy, decoy);
	return decoy;
}

static void stop_decoy(pid_t decoy)
{
	if (decoy && !kill(decoy, SIGKILL))
		waitpid(decoy, NULL, 0);
}

static void handle_signal(pid_t command)
{
	siginfo_t info;
	sigset_t handled;

	sigemptyset(&handled);
	sigaddset(&handled, SIGCHLD);
	sigaddset(&handled, RELAY_SIGNAL);
	sigaddset(&handled, DECOY_SIGNAL);
	if (sigwaitinfo(&handled, &info) < 0 || info.si_code != SI_QUEUE)
		return;
	if (info.si_signo == RELAY_SIGNAL)
		relay(command, info.si_int % NSIG, info.si_int / NSIG);
	/* A command that has left the group gets the signal from relay(). */
	else if (info.si_signo == DECOY_SIGNAL && getpgid(command) == getpgrp())
		kill(command, info.si_int);
}

/* Reaps orphans and forwards signals until the command exits. The command is left a zombie. */
static int wait_for_exit(pid_t command, pid_t *decoy)
{
	siginfo_t info;

	while (!waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | WNOHANG)) {
		if (info.si_pid == command)
			return info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL);
		if (!info.si_pid)
			handle_signal(command);
		else if (waitpid(info.si_pid, NULL, 0) == *decoy)
			*decoy = 0;
	}
	return STATUS_OWN_FAILURE;
}

/* Returns the number of living children. */
static int kill_children(void)
{
	int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC), count = 0;
	char list[4096] = "";
	uint64_t pid;

	if (fd < 0 || read(fd, list, sizeof(list) - 1) < 0)
		list[0] = '\0';
	close_fd(&fd);
	for (const char *at = list; !scan_u64(&at, 10, &pid) && *at++ == ' ';) {
		siginfo_t info = { 0 };

		/* This also skips the pids of a /proc that belongs to another namespace. */
		if (!waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid)
			count += !kill(pid, SIGKILL);
	}
	return count;
}

/* Returns whether any child is left. */
static bool reap(void)
{
	pid_t pid;

	while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
		;
	return !pid;
}

/* The reaper inherits the children of each process that it kills, so this reaches them all. */
static void kill_tree(void)
{
	while (reap() && kill_children())
		wait(NULL);
}

/* Any living descendant has an ancestor among our children. Returns when @socket is closed. */
static void report_survivors(int socket)
{
	struct pollfd fds[] = { { .fd = socket, .events = POLLIN }, { .events = POLLIN } };
	char message = SOME_SURVIVE;
	sigset_t child_exits;

	sigemptyset(&child_exits);
	sigaddset(&child_exits, SIGCHLD);
	fds[1].fd = signalfd(-1, &child_exits, 0);
	if (reap())
		(void)!write(socket, &message, 1);
	while (reap() && !fds[0].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		take_pending(&child_exits, NULL);
	}
	message = NONE_SURVIVES;
	(void)!write(socket, &message, 1);
	(void)!read(socket, &message, 1);
}

static uint64_t cpu_ns_in(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * NS_PER_SEC +
	       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * NS_PER_US;
}

/* The command is a zombie, and only the system call gives the usage of one without reaping it. */
static uint64_t cpu_ns_of_tree(pid_t command)
{
	struct rusage of_command = { 0 }, of_orphans = { 0 };

	syscall(SYS_waitid, P_PID, command, NULL, WEXITED | WNOWAIT | WNOHANG, &of_command);
	getrusage(RUSAGE_CHILDREN, &of_orphans);
	return cpu_ns_in(&of_command) + cpu_ns_in(&of_orphans);
}

void reaper_main(const struct launch *launch, int socket)
{
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	struct exit_info info = { 0 };
	int err, errors[2];
	sigset_t all;
	pid_t decoy;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	err = launch->watch ? drmscope_watch_become_root(launch->watch) : 0;
	if (err || prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail(socket, err ? -err : errno, 0);
	decoy = start_decoy(launch->forwarded_signals);
	info.started_ns = monotonic_ns();
	info.pid = pipe2(errors, O_CLOEXEC) ? -1 : fork();
	if (info.pid < 0)
		fail(socket, errno, 0);
	if (!info.pid)
		exec_command(launch, errors[1], on_child);

	change_name();
	/* These may have come before the command existed, so relay() must not count them. */
	while (take_pending(&all, NULL))
		;
	/* A successful exec closes the pipe with nothing written. */
	close(errors[1]);
	(void)!read(errors[0], &info, sizeof(info));
	/*
	 * Close our copies of drmscope's descriptors. They would keep its watch slot claimed, and
	 * perhaps a card open.
	 */
	socket = dup2(socket, STDIN_FILENO);
	close_range(socket + 1, ~0U, 0);
	if (!info.ended) {
		send_info(socket, &info);
		info.status = wait_for_exit(info.pid, &decoy);
		info.ended = true;
	}
	info.wall_ns = monotonic_ns() - info.started_ns;
	info.cpu_ns = cpu_ns_of_tree(info.pid);
	stop_decoy(decoy);
	send_info(socket, &info);

	if (read(socket, &byte, 1) == 1) {
		if (byte == KILL_SURVIVORS)
			kill_tree();
		report_survivors(socket);
	}
	reap();
	_exit(0);
}
