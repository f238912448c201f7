// SPDX-License-Identifier: MIT
#include "session/command.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/number.h"
#include "base/util.h"

static const int forwarded_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM
};

int launcher_set_user(struct launcher *launcher, const char *user)
{
	struct identity *identity = &launcher->identity;
	const struct passwd *entry = getpwnam(user);
	uint64_t uid;

	if (!entry && !parse_u64(user, &uid) && uid < UINT32_MAX)
		entry = getpwuid(uid);
	if (!entry)
		return -ENOENT;
	identity->uid = entry->pw_uid;
	identity->gid = entry->pw_gid;
	identity->group_count = NGROUPS_MAX;
	identity->groups = calloc(NGROUPS_MAX, sizeof(gid_t));
	if (!identity->groups || setenv("HOME", entry->pw_dir, 1) ||
	    setenv("USER", entry->pw_name, 1) || setenv("LOGNAME", entry->pw_name, 1))
		return -ENOMEM;
	if (getgrouplist(entry->pw_name, identity->gid, identity->groups, &identity->group_count) <
	    0)
		return -E2BIG;
	return 0;
}

int launcher_catch_signals(struct launcher *launcher)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals); i++) {
		struct sigaction action;

		/* One that is ignored, as under nohup, would be queued if it were blocked. */
		if (!sigaction(forwarded_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, forwarded_signals[i]);
	}
	launcher->passed_signals = signals;
	launcher->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (launcher->signal_fd < 0)
		return -errno;
	/* A reader of stderr that has gone must not cost the exit status or the reports. */
	sigaddset(&signals, SIGPIPE);
	return -pthread_sigmask(SIG_BLOCK, &signals, &launcher->original_mask);
}

void launcher_free(struct launcher *launcher)
{
	close_fd(&launcher->signal_fd);
	free(launcher->identity.groups);
}

void launcher_forward_signals(struct launcher *launcher, const struct command *command)
{
	struct signalfd_siginfo info;

	while (read(launcher->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2)
			launcher->interrupted = info.ssi_signo;
		if (command && !command->ended &&
		    !reaper_relay(command->reaper, info.ssi_signo, info.ssi_pid))
			command_signal(command, info.ssi_signo);
	}
}

int command_start(struct command *command, const struct launcher *launcher, char *const *argv,
		  struct drmscope_watch *watch)
{
	const struct launch launch = { argv, &launcher->identity, &launcher->original_mask,
				       &launcher->passed_signals, watch };
	int sockets[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	*command = (struct command){ .reaper = fork(), .fd = sockets[0] };
	if (!command->reaper) {
		close(sockets[0]);
		reaper_main(&launch, sockets[1]);
	}
	err = command->reaper < 0 ? -errno : 0;
	close(sockets[1]);
	if (err) {
		close_fd(&command->fd);
		return err;
	}
	while (!command->pid && !command->ended)
		command_receive(command);
	return 0;
}

void command_receive(struct command *command)
{
	struct reaper_message message;

	if (TEMP_FAILURE_RETRY(read(command->fd, &message, sizeof(message))) != sizeof(message)) {
		/* The reaper has died. */
		message = (struct reaper_message){ REAPER_ENDED, STATUS_OWN_FAILURE, false, 0 };
		if (!command->setup_error)
			command->setup_error = ECHILD;
	}
	switch (message.kind) {
	case REAPER_STARTED:
		command->pid = message.value;
		break;
	case REAPER_SETUP_FAILED:
		command->setup_error = message.value;
		break;
	case REAPER_EXEC_FAILED:
		command->exec_error = message.value;
		break;
	case REAPER_ENDED:
		command->ended = true;
		command->status = message.value;
		command->has_survivors = message.has_survivors;
		command->wall_ns = message.wall_ns;
	}
}

void command_signal(const struct command *command, int signal)
{
	if (command->pid > 0 && !command->ended)
		kill(command->pid, signal);
}

void command_release(struct command *command, bool kill_survivors)
{
	if (kill_survivors)
		send(command->fd, "", 1, MSG_NOSIGNAL);
	close_fd(&command->fd);
	waitpid(command->reaper, NULL, 0);
}
