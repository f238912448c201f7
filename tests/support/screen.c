// SPDX-License-Identifier: GPL-2.0
#include "support/screen.h"

#include <dirent.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>

#include "support/tree.h"

/* Patience is counted in looks and not by the clock, which leaps in the lab. */
#define MAX_LOOKS 1000
#define LOOK_MS	  20

static void kill_session(pid_t session)
{
	DIR *proc = opendir("/proc");

	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		/* The whole group, for a child that is started meanwhile. */
		if (pid > 0 && getsid(pid) == session && (pid = getpgid(pid)) > 1)
			kill(-pid, SIGKILL);
	}
}

/*
 * The end of tmux only hangs the terminal up. That sends SIGCONT, which can cancel the stop that
 * LeakSanitizer waits for as a program exits, and the program then spins for good. So a guard kills
 * all that is on the terminal when the test's end closes its pipe.
 */
static void guard_session(pid_t session)
{
	int ends[2];
	char byte;

	if (session <= 1 || pipe2(ends, O_CLOEXEC))
		give_up("the terminal's session cannot be guarded");
	if (fork()) {
		close(ends[0]);
		return;
	}
	setsid(); /* the harness kills the group of a test that takes too long */
	dup2(ends[0], STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	if (read(STDIN_FILENO, &byte, 1) <= 0)
		kill_session(session);
	_exit(0);
}

struct screen screen_open(int width, int height, const char *command)
{
	struct screen screen = { .dir = scratch_dir() };

	screen.tmux =
		formatted("TMUX= LC_ALL=C.UTF-8 SHELL=/bin/sh exec tmux -S %s/socket", screen.dir);
	put_file(screen.dir, "command",
		 formatted("echo $$ >%s/pid\nexec %s\n", screen.dir, command));
	put_file(screen.dir, "session",
		 formatted("trap : INT QUIT; ulimit -c 0; unset NO_COLOR; modes=$(stty -g)\n"
			   "sh %s/command; status=$?\n"
			   "[ \"$(stty -g)\" = \"$modes\" ] && modes=kept || modes=changed\n"
			   "echo \"status $status, modes $modes\"; exec cat\n",
			   screen.dir));
	put_file(screen.dir, "settings", "set -g status off\nset -g escape-time 0\n");
	start("%s -f %s/settings -D >/dev/null", screen.tmux, screen.dir);
	for (int looks = 0; run("%s -N new-session -d -x %d -y %d sh %s/session", screen.tmux,
				width, height, screen.dir)
				    .status;
	     looks++) {
		if (looks == MAX_LOOKS)
			give_up("tmux did not start");
		sleep_ms(LOOK_MS);
	}
	guard_session(strtol(screen_query(&screen, "#{pane_pid}"), NULL, 10));
	return screen;
}

pid_t screen_pid(const struct screen *screen)
{
	return strtol(must("cat %s/pid", screen->dir), NULL, 10);
}

void screen_press(const struct screen *screen, const char *keys)
{
	must("%s send-keys %s", screen->tmux, keys);
}

void screen_resize(const struct screen *screen, int width, int height)
{
	must("%s resize-window -x %d -y %d", screen->tmux, width, height);
}

const char *screen_query(const struct screen *screen, const char *format)
{
	return must("%s display-message -p '%s' | tr -d '\\n'", screen->tmux, format);
}

const char *screen_styled(const struct screen *screen)
{
	return must("%s capture-pane -p -e", screen->tmux);
}

bool text_matches(const char *text, const char *pattern)
{
	regex_t regex;
	bool found;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB))
		give_up("bad pattern: %s", pattern);
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

static bool await(struct screen *screen, const char *pattern, bool wanted)
{
	for (int looks = 0; looks < MAX_LOOKS; looks++) {
		screen->text = must("%s capture-pane -p", screen->tmux);
		if (text_matches(screen->text, pattern) == wanted)
			return true;
		sleep_ms(LOOK_MS);
	}
	fprintf(stderr, "# %s '%s' on:\n%s", wanted ? "no" : "still", pattern, screen->text);
	return false;
}

bool screen_shows(struct screen *screen, const char *pattern)
{
	return await(screen, pattern, true);
}

bool screen_lacks(struct screen *screen, const char *pattern)
{
	return await(screen, pattern, false);
}
