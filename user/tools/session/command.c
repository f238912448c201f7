// SPDX-License-Identifier: MIT
#include "session/command.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/number.h"
#include "base/util.h"

int credentials_init(struct credentials *credentials, const char *user)
{
	const struct passwd *entry = getpwnam(user);
	uint64_t uid;

	if (!entry && !parse_u64(user, &uid) && uid < UINT32_MAX)
		entry = getpwuid(uid);
	if (!entry)
		return -ENOENT;
	credentials->uid = entry->pw_uid;
	credentials->gid = entry->pw_gid;
	credentials->group_count = NGROUPS_MAX;
	credentials->groups = calloc(NGROUPS_MAX, sizeof(gid_t));
	if (!credentials->groups || setenv("HOME", entry->pw_dir, 1) ||
	    setenv("USER", entry->pw_name, 1) || setenv("LOGNAME", entry->pw_name, 1))
		return -ENOMEM;
	if (getgrouplist(entry->pw_name, credentials->gid, credentials->groups,
			 &credentials->group_count) < 0)
		return -E2BIG;
	return 0;
}

static void fail(struct command *command, int error)
{
	command->exit.setup_error = error;
	command->exit.ended = true;
	command->exit.status = STATUS_OWN_FAILURE;
}

void command_start(struct command *command, const struct launch *launch)
{
	int sockets[2];
	pid_t reaper;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)) {
		fail(command, errno);
		return;
	}
	reaper = fork();
	if (!reaper) {
		close(sockets[0]);
		reaper_main(launch, sockets[1]);
	}
	if (reaper < 0)
		fail(command, errno);
	close(sockets[1]);
	if (reaper < 0) {
		close(sockets[0]);
		return;
	}
	*command = (struct command){ .reaper = reaper, .fd = sockets[0] };
	command_receive(command);
}

void command_receive(struct command *command)
{
	if (TEMP_FAILURE_RETRY(read(command->fd, &command->exit, sizeof(command->exit))) <= 0)
		fail(command, ECHILD);
}

void command_find_survivors(struct command *command, bool kill)
{
	const char request = kill ? KILL_SURVIVORS : WATCH_SURVIVORS;

	send(command->fd, &request, 1, MSG_NOSIGNAL);
	command_receive_survivors(command);
}

void command_receive_survivors(struct command *command)
{
	char answer = NONE_SURVIVES;

	if (TEMP_FAILURE_RETRY(read(command->fd, &answer, 1)) <= 0)
		fail(command, ECHILD);
	command->has_survivors = answer == SOME_SURVIVE;
}

void command_release(struct command *command)
{
	if (!command->reaper)
		return;
	close_fd(&command->fd);
	waitpid(command->reaper, NULL, 0);
	command->reaper = 0;
}
