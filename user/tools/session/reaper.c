// SPDX-License-Identifier: MIT
/* This is a fork of a program with threads, so it allocates nothing and takes no lock. */
#include "session/reaper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/util.h"

#define NAME "reaper"
/* Each carries the number of another signal. */
#define RELAY_SIGNAL SIGRTMIN
#define DECOY_SIGNAL (SIGRTMIN + 1)

static void tell(int socket, struct reaper_message message)
{
	send(socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static _Noreturn void fail_setup(int socket, int error)
{
	tell(socket, (struct reaper_message){ .kind = REAPER_SETUP_FAILED, .value = error });
	_exit(STATUS_OWN_FAILURE);
}

static bool take_identity(const struct identity *identity)
{
	return !identity->groups || (!setgroups(identity->group_count, identity->groups) &&
				     !setgid(identity->gid) && !setuid(identity->uid));
}

/* Ambient capabilities go with the inheritable ones; the rest do not survive an exec. */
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

static _Noreturn void become_command(const struct launch *launch, int socket, sighandler_t on_child)
{
	int error;

	if (!take_identity(launch->identity) || !drop_capabilities())
		fail_setup(socket, errno);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, launch->signal_mask, NULL);
	execvp(launch->argv[0], launch->argv);
	error = errno;
	tell(socket, (struct reaper_message){ .kind = REAPER_EXEC_FAILED, .value = error });
	_exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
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
 * Nothing in a signal says that it went to a whole process group, as from a terminal or killpg().
 * But we are in that group too and block every signal, so such a one is then pending here.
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

/* So that `pkill drmscope` finds drmscope alone. */
static void change_name(void)
{
	strncpy(program_invocation_name, NAME, strlen(program_invocation_name));
	prctl(PR_SET_NAME, NAME);
}

static _Noreturn void be_decoy(const sigset_t *signals, pid_t reaper)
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
 * `kill $(pidof drmscope)` finds us by our executable, and relay() takes that for the whole group's
 * signal. So a twin stands outside the group, and what reaches it was sent by name and is passed
 * on. Returns 0 if there can be none, which is no reason to refuse the command.
 */
static pid_t start_decoy(const sigset_t *signals)
{
	pid_t reaper = getpid(), decoy = fork();

	if (!decoy)
		be_decoy(signals, reaper);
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

static void take_news(pid_t command)
{
	siginfo_t info;
	sigset_t news;

	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	sigaddset(&news, RELAY_SIGNAL);
	sigaddset(&news, DECOY_SIGNAL);
	if (sigwaitinfo(&news, &info) < 0 || info.si_code != SI_QUEUE)
		return;
	if (info.si_signo == RELAY_SIGNAL)
		relay(command, info.si_int % NSIG, info.si_int / NSIG);
	/* A command that has left the group gets the signal from relay(). */
	else if (info.si_signo == DECOY_SIGNAL && getpgid(command) == getpgrp())
		kill(command, info.si_int);
}

/* Reaps orphans and relays signals until the command has ended, and leaves that a zombie. */
static int await(pid_t command, pid_t *decoy)
{
	siginfo_t info;

	while (!waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | WNOHANG)) {
		if (info.si_pid == command)
			return info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL);
		if (!info.si_pid)
			take_news(command);
		else if (waitpid(info.si_pid, NULL, 0) == *decoy)
			*decoy = 0;
	}
	return STATUS_OWN_FAILURE;
}

/* Sends @signal, which may be 0, to the children that are alive, and returns how many there were.
 */
static int signal_children(int signal)
{
	int fd = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC), count = 0;
	char list[4096] = "";
	uint64_t pid;

	if (fd < 0 || read(fd, list, sizeof(list) - 1) < 0)
		list[0] = '\0';
	close_fd(&fd);
	for (const char *at = list; !scan_u64(&at, 10, &pid) && *at++ == ' ';) {
		siginfo_t info = { 0 };

		/* This also rules out the numbers of a /proc that is another namespace's. */
		if (!waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid)
			count += !kill(pid, signal);
	}
	return count;
}

/* The children of each one that dies become ours. */
static void kill_tree(void)
{
	do {
		while (waitpid(-1, NULL, WNOHANG) > 0)
			;
	} while (signal_children(SIGKILL) && wait(NULL) > 0);
}

void reaper_main(const struct launch *launch, int socket)
{
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	struct reaper_message ended = { .kind = REAPER_ENDED };
	pid_t command, decoy;
	uint64_t started_ns;
	sigset_t all;
	char order;
	int err;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	err = launch->watch ? drmscope_watch_become_root(launch->watch) : 0;
	if (err || prctl(PR_SET_CHILD_SUBREAPER, 1))
		fail_setup(socket, err ? -err : errno);
	decoy = start_decoy(launch->passed_signals);
	started_ns = monotonic_ns();
	command = fork();
	if (command < 0)
		fail_setup(socket, errno);
	if (!command)
		become_command(launch, socket, on_child);

	change_name();
	/* These may be from before the command was there to get them. */
	while (take_pending(&all, NULL))
		;
	/* Copies of drmscope's descriptors would hold its watch slot, and perhaps a card. */
	socket = dup2(socket, STDIN_FILENO);
	close_range(socket + 1, ~0U, 0);
	tell(socket, (struct reaper_message){ .kind = REAPER_STARTED, .value = command });
	ended.value = await(command, &decoy);
	ended.wall_ns = monotonic_ns() - started_ns;
	stop_decoy(decoy);
	ended.has_survivors = signal_children(0);
	tell(socket, ended);

	if (read(socket, &order, 1) == 1)
		kill_tree();
	waitpid(command, NULL, WNOHANG);
	_exit(0);
}
