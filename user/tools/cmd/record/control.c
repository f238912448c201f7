// SPDX-License-Identifier: MIT
#include "cmd/record/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/util.h"

/* The launcher passes on every signal that is not ignored when it starts, so SIGUSR1 briefly is. */
static int catch_for_command(struct control *control, bool keep_usr1, sigset_t *own)
{
	struct sigaction saved;
	int err;

	if (!keep_usr1)
		return launcher_catch_signals(&control->launcher);
	sigaddset(own, SIGUSR1);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = SIG_IGN }, &saved);
	err = launcher_catch_signals(&control->launcher);
	pthread_sigmask(SIG_BLOCK, own, NULL);
	sigaction(SIGUSR1, &saved, NULL);
	return err;
}

/* A script's shell has its background jobs ignore SIGINT, yet that is how a script stops us. */
static void choose_own_signals(sigset_t *own)
{
	struct sigaction hangup;

	sigaddset(own, SIGINT);
	sigaddset(own, SIGTERM);
	sigaddset(own, SIGUSR1);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(own, SIGHUP);
}

/* Were the trace to get a closed stderr's number, messages would go into it. */
static void hold_standard_numbers(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

int control_open(struct control *control, const struct record_settings *settings)
{
	sigset_t own;
	int err = 0;

	*control = (struct control){ .launcher.signal_fd = -1, .signal_fd = -1, .exec_fd = -1 };
	hold_standard_numbers();
	sigemptyset(&own);
	if (settings->argv)
		err = catch_for_command(control, settings->last_ns, &own);
	else
		choose_own_signals(&own);
	if (err)
		return err;
	control->signal_fd = signalfd(-1, &own, SFD_CLOEXEC | SFD_NONBLOCK);
	if (control->signal_fd < 0)
		return -errno;
	sigaddset(&own, SIGPIPE);
	sigaddset(&own, SIGXFSZ);
	return -pthread_sigmask(SIG_BLOCK, &own, NULL);
}

void control_close(struct control *control)
{
	if (control->has_command)
		command_release(&control->command, false);
	launcher_free(&control->launcher);
	close_fd(&control->signal_fd);
	close_fd(&control->exec_fd);
}

/* The command has the pipe's last writing end, until its exec succeeds or it has said why not. */
int control_start_command(struct control *control, char *const *argv)
{
	int ends[2], err;

	/* A command that did not exist yet has not had the terminal's signal. */
	control_wait(control, 0);
	if (control->interrupted) {
		control->command.ended = true;
		control->command.status = STATUS_SIGNAL + control->interrupted;
		return 0;
	}
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	err = command_start(&control->command, &control->launcher, argv, NULL);
	close(ends[1]);
	control->exec_fd = ends[0];
	control->has_command = !err;
	return err;
}

bool control_command_began(const struct control *control)
{
	return control->has_command && control->exec_fd < 0 && !control->command.exec_error &&
	       !control->command.setup_error;
}

static void take_signals(struct control *control)
{
	struct signalfd_siginfo info;

	while (read(control->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			control->asked_to_write = true;
		else
			control->interrupted = info.ssi_signo;
	}
}

static void pass_on_signals(struct control *control)
{
	launcher_forward_signals(&control->launcher,
				 control->has_command ? &control->command : NULL);
	if (control->launcher.interrupted)
		control->interrupted = control->launcher.interrupted;
	control->launcher.interrupted = 0;
}

static void take_news(struct control *control)
{
	struct pollfd news = { .fd = control->command.fd, .events = POLLIN };

	while (!control->command.ended && poll(&news, 1, 0) > 0)
		command_receive(&control->command);
	if (control->command.ended)
		close_fd(&control->exec_fd);
}

void control_wait(struct control *control, uint64_t until_ns)
{
	struct timespec timeout = to_timespec(sub_u64(until_ns, monotonic_ns()));
	bool running = control->has_command && !control->command.ended;
	struct pollfd fds[] = {
		{ .fd = control->signal_fd, .events = POLLIN },
		{ .fd = control->launcher.signal_fd, .events = POLLIN },
		{ .fd = control->exec_fd, .events = POLLIN },
		{ .fd = running ? control->command.fd : -1, .events = POLLIN },
	};

	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	if (fds[0].revents)
		take_signals(control);
	if (fds[1].revents)
		pass_on_signals(control);
	if (fds[2].revents)
		close_fd(&control->exec_fd);
	if (running && (fds[2].revents || fds[3].revents))
		take_news(control);
}
