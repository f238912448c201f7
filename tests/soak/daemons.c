// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "soak.h"

#define LOOKS 8

static const struct {
	const char *title;
	const char *arguments; /* $F is its file */
	int status;	       /* after SIGTERM */
} table[DAEMON_COUNT] = {
	[STAT] = { "stat", "stat --json >$F", 0 },
	[STAT_OWN] = { "stat, own programs", "stat --json --pin-dir /sys/fs/bpf/none >$F", 0 },
	[TOP] = { "top", "top <$F.terminal >$F.terminal", 0 },
	[SERVE] = { "serve", "serve --retain 5s", 0 },
	[SERVE_TEXTFILE] = { "serve --textfile", "serve -i 1s --retain 5s --textfile " TEXTFILE,
			     0 },
	[RECORD] = { "record", "record -i 1s -o $F", 0 },
	[RECORD_LAST] = { "record --last", "record -i 1s --last 2s --overwrite -o $F", 0 },
	[RUN] = { "run", "run -- sh -c \"echo >$F; exec sleep infinity\"", 128 + SIGTERM },
};

const char *daemon_title(enum daemon_name name)
{
	return table[name].title;
}

const char *daemon_file(const struct daemons *daemons, enum daemon_name name)
{
	return formatted(SOAK_DIR "/%d.%d", name, daemons->generation);
}

/* Makes @file.terminal a terminal whose output goes to @file. */
static void open_terminal(const char *file)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	if (master < 0 || unlockpt(master) ||
	    symlink(ptsname(master), formatted("%s.terminal", file)))
		give_up("opening a terminal: %m");
	start("exec bash -c 'exec cat <&%d' >%s", master, file);
	close(master);
}

void daemons_start(struct daemons *daemons)
{
	daemons->generation++;
	daemons->scraped = json_object_new_object();
	open_terminal(daemon_file(daemons, TOP));
	for (enum daemon_name name = 0; name < DAEMON_COUNT; name++) {
		if (name == SERVE)
			daemons->all[name] = serve("drmscope %s", table[name].arguments);
		else
			daemons->all[name].child =
				start("F=%s; export TERM=xterm; exec drmscope %s",
				      daemon_file(daemons, name), table[name].arguments);
	}
	for (enum daemon_name name = 0; name < DAEMON_COUNT; name++)
		if (name != SERVE && name != RECORD_LAST)
			await(table[name].title, "test -s %s",
			      name == SERVE_TEXTFILE ? TEXTFILE : daemon_file(daemons, name));
	await("jobs in the trace", "grep -q gpuload %s", daemon_file(daemons, RECORD));
}

void daemons_check(struct daemons *daemons)
{
	for (enum daemon_name name = 0; name < DAEMON_COUNT; name++) {
		struct child *child = &daemons->all[name].child;
		siginfo_t ended = { 0 };

		if (waitid(P_PID, child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) || ended.si_pid)
			give_up("%s has ended with %d: %s", table[name].title, ended.si_status,
				finish(child, 0).err);
	}
	check_scrape(daemons->scraped, scrape(&daemons->all[SERVE]));
}

void daemons_stop(struct daemons *daemons, int signal)
{
	for (enum daemon_name name = 0; name < DAEMON_COUNT; name++) {
		struct child *child = &daemons->all[name].child;
		struct result result;

		/* A killed `run` leaves its command behind. */
		kill(signal == SIGKILL ? -child->pid : child->pid, signal);
		result = finish(child, 0);
		if ((signal != SIGKILL && result.status != table[name].status) ||
		    strstr(result.err, "Sanitizer"))
			give_up("%s gave status %d: %s", table[name].title, result.status,
				result.err);
	}
	check_trace(daemon_file(daemons, RECORD));
	check_trace(daemon_file(daemons, RECORD_LAST));
}

static long status_field(const char *status, const char *name)
{
	const char *field = strstr(status, name);

	if (!field)
		give_up("no %s in: %s", name, status);
	return strtol(field + strlen(name), NULL, 10);
}

struct footprint daemon_footprint(const struct daemons *daemons, enum daemon_name name)
{
	struct footprint least = { LONG_MAX, LONG_MAX, LONG_MAX };
	pid_t pid = daemons->all[name].child.pid;

	for (int i = 0; i < LOOKS; i++, sleep_ms(40)) {
		char status[4096];
		long files = 0;

		for_each_match(fd, "*", "/proc/%d/fd", pid)
			files++;
		if (!files || read_text_file(status, sizeof(status), "/proc/%d/status", pid))
			give_up("cannot look at %s", table[name].title);
		least.files = min_u64(least.files, files);
		least.threads = min_u64(least.threads, status_field(status, "Threads:"));
		least.anonymous_kb = min_u64(least.anonymous_kb, status_field(status, "RssAnon:"));
	}
	return least;
}
