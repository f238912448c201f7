// SPDX-License-Identifier: GPL-2.0
/* `drmscope top` over a sysroot: what it shows, and how it treats the terminal. */
#include "support/harness.h"

#include <signal.h>
#include <sys/wait.h>

#include "cmd/top/model.h"
#include "support/screen.h"

#define SHOWS(pattern) ASSERT_TRUE(screen_shows(&screen, pattern))
#define LACKS(pattern) ASSERT_TRUE(screen_lacks(&screen, pattern))
#define COLOUR	       "\033\\[([0-9]+;)*[34][1-6]m"
/* A SIGCONT, as from a hangup or a shell's `kill`, can make the leak check spin for good. */
#define NO_LEAK_CHECK "ASAN_OPTIONS=detect_leaks=0"

FIXTURE(machine)
{
	const char *root;
	const char *device;
	const char *top;
};

static void add_process(const char *root, int pid, const char *name, int mebibytes)
{
	const char *dir = formatted("%s/proc/%d", root, pid);
	static const char command[] = "/opt/bin/render\0--scene\0a b\0";

	put_file(dir, "comm", formatted("%s\n", name));
	put_file(dir, "cgroup", formatted("0::/job%d\n", pid));
	put_file(dir, "status", "Name:\tx\nUid:\t4321\t4321\t4321\t4321\n");
	if (streq(name, "render"))
		put_bytes(dir, "cmdline", command, sizeof(command) - 1);
	put_file(dir, "fdinfo/3",
		 formatted("drm-driver:\tamdgpu\ndrm-pdev:\t0000:03:00.0\ndrm-client-id:\t%d\n"
			   "drm-memory-vram:\t%d KiB\n",
			   pid, mebibytes << 10));
	must("mkdir -p %s/fd && ln -s /dev/dri/renderD128 %s/fd/3", dir, dir);
}

FIXTURE_SETUP(machine)
{
	self->root = scratch_dir();
	self->top = formatted("drmscope top --sysroot %s -i 100ms", self->root);
	self->device = add_card(self->root, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	put_file(self->device, "gpu_busy_percent", "37\n");
	put_file(self->device, "hwmon/hwmon0/temp1_input", "61000\n");
	put_file(self->device, "hwmon/hwmon0/temp1_label", "edge\n");
	put_file(self->device, "hwmon/hwmon0/fan1_input", "1450\n");
	put_file(self->device, "current_link_speed", "16.0 GT/s PCIe\n");
	put_file(self->device, "current_link_width", "16\n");
	add_process(self->root, 100, "render", 300);
	add_process(self->root, 200, "\033[2J\xff\xe6\xbc\xa2", 700);
}

FIXTURE_TEARDOWN(machine)
{
}

TEST_F(machine, figures_are_shown_and_an_absent_one_is_not_zero)
{
	struct screen screen = screen_open(100, 24, self->top);

	SHOWS("Busy (■)+(·)+ 37.0%");
	SHOWS("Temp .* 61(.0)?C");
	SHOWS("Power - no sensor");
	SHOWS("fan 1450rpm  PCIe gen4 x16");
	SHOWS("^ +100 4321 +- .*300MiB .* render --scene a b$");
	put_file(self->device, "gpu_busy_percent", "100\n");
	SHOWS("Busy (■)+ 100.0%");
	SHOWS("^100%.* (█)+");
	screen_press(&screen, "5");
	SHOWS("^busy_percent +100.0% +sysfs");
	screen_press(&screen, "End");
	SHOWS("^pid +200");
	screen_resize(&screen, 100, 200);
	SHOWS("^blocks_percent +no_such_reading: ");
}

TEST_F(machine, names_cannot_control_the_terminal)
{
	struct screen screen = screen_open(100, 24, self->top);

	SHOWS(" \\\\x1b\\[2J\\\\xff漢$");
}

TEST_F(machine, outside_utf8_all_is_ascii)
{
	struct screen screen = screen_open(100, 24, formatted("env LC_ALL=C %s", self->top));

	SHOWS("Busy \\|+\\.+ 37.0%");
	SHOWS("\\\\xff\\\\xe6\\\\xbc\\\\xa2$");
	EXPECT_FALSE(text_matches(screen.text, "[\x80-\xff]"));
}

TEST_F(machine, no_color_is_honoured)
{
	for (int refused = 0; refused < 2; refused++) {
		struct screen screen = screen_open(
			80, 24, formatted("env NO_COLOR=%s %s", refused ? "1" : "", self->top));

		SHOWS("37.0%");
		EXPECT_EQ(!refused, text_matches(screen_styled(&screen), COLOUR));
	}
}

TEST_F(machine, the_table_is_sorted_filtered_and_turned_to_cgroups)
{
	struct screen screen = screen_open(100, 24, self->top);

	SHOWS("^ +200 .*\n +100 ");
	screen_press(&screen, "N");
	SHOWS("PID▲.*\n +100 .*\n +200 ");
	screen_press(&screen, "I");
	SHOWS("PID▼.*\n +200 .*\n +100 ");
	screen_press(&screen, "F6");
	SHOWS("USER▲");
	screen_press(&screen, "/ SCENEx BSpace Enter");
	SHOWS("Processes 1 matching 'SCENE'.*\n.*\n +100 ");
	screen_press(&screen, "Escape");
	SHOWS("Processes 2 ");
	screen_press(&screen, "c");
	SHOWS("CGROUP\n.*700MiB .* /job200\n.*300MiB .* /job100");
	screen_press(&screen, "F1");
	SHOWS("Keys");
	screen_press(&screen, "q");
	SHOWS("Cgroups 2");
}

TEST_F(machine, it_can_be_paused_and_the_interval_can_be_set)
{
	struct screen screen = screen_open(80, 24, self->top);

	SHOWS("37.0%");
	screen_press(&screen, "p");
	SHOWS("PAUSED");
	put_file(self->device, "gpu_busy_percent", "64\n");
	screen_press(&screen, "d soon Enter");
	SHOWS("An interval is .* not 'soon'");
	screen_press(&screen, "d 50ms Enter p");
	SHOWS("every 50.0ms");
	SHOWS("64.0%");
}

TEST_F(machine, no_signal_goes_to_the_pids_of_a_sysroot)
{
	struct screen screen = screen_open(80, 24, self->top);

	SHOWS("render --scene");
	screen_press(&screen, "F9");
	SHOWS("No signal can be sent: this is a sysroot");
}

TEST_F(machine, each_of_64_cards_can_be_reached_and_a_sleeping_one_says_so)
{
	struct screen screen;

	for (int i = 1; i < 64; i++)
		put_file(add_card(self->root, i, formatted("0000:%02x:00.0", 16 + i), "amdgpu",
				  "1002:73BF"),
			 "power/runtime_status", i == 63 ? "suspended\n" : "active\n");
	screen = screen_open(80, 24, self->top);
	SHOWS("^CARD BUSY .* \\+48$");
	screen_press(&screen, "BTab");
	SHOWS("> 63 .* ASLEEP");
	SHOWS("card63 .* ASLEEP");
	SHOWS("Power - asleep");
	SHOWS("zz$");
	screen_resize(&screen, 200, 60);
	SHOWS("^ +0 .*37%");
	SHOWS("> 63 .* ASLEEP");
}

TEST_F(machine, every_page_follows_the_size_down_to_nothing_and_back)
{
	static const int sizes[][2] = { { 40, 8 }, { 200, 9 }, { 41, 70 }, { 200, 60 } };
	struct screen screen =
		screen_open(80, 24, formatted("env LINES=24 COLUMNS=80 %s", self->top));

	SHOWS("37.0%");
	screen_resize(&screen, 30, 5);
	SHOWS("Too small");
	screen_resize(&screen, 1, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		screen_resize(&screen, sizes[i][0], sizes[i][1]);
		screen_press(&screen, "2");
		SHOWS("^CARD ");
		screen_press(&screen, "3");
		SHOWS("^Busy ");
		screen_press(&screen, "5");
		SHOWS("^driver ");
		screen_press(&screen, "1");
		SHOWS(formatted("COMMAND(.*\n){2,}q Quit"));
	}
	SHOWS("Processes 2 (─){139} \\* since .{19}  \\+ since top began$");
}

TEST_F(machine, a_processs_page_says_why_its_jobs_cannot_be_followed)
{
	struct screen screen = screen_open(80, 24, self->top);

	SHOWS("render --scene");
	screen_press(&screen, "Enter");
	SHOWS("GPU memory 700MiB(.*\n)+.*cannot be followed:\na capture has no scheduler events");
	screen_press(&screen, "q");
	SHOWS("Processes 2");
}

TEST_F(machine, the_terminal_is_restored_however_it_ends)
{
	static const struct {
		const char *keys;
		int signal;
		int status;
	} endings[] = {
		{ "q", 0, 0 },
		{ "F10", 0, 0 },
		{ "Escape", 0, 0 },
		{ "C-c", 0, 0 },
		{ NULL, SIGTERM, 0 },
		{ NULL, SIGHUP, 0 },
		{ NULL, SIGQUIT, 128 + SIGQUIT },
		{ NULL, SIGABRT, 128 + SIGABRT },
		{ NULL, SIGUSR1, 128 + SIGUSR1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct screen screen =
			screen_open(80, 24, formatted("env --default-signal %s", self->top));

		SHOWS("37.0%");
		EXPECT_STREQ("1 0", screen_query(&screen, "#{alternate_on} #{cursor_flag}"));
		if (endings[i].keys)
			screen_press(&screen, endings[i].keys);
		else
			kill(screen_pid(&screen), endings[i].signal);
		SHOWS(formatted("status %d, modes kept", endings[i].status));
		EXPECT_STREQ("0 1 0", screen_query(&screen, "#{alternate_on} #{cursor_flag} "
							    "#{keypad_cursor_flag}"));
	}
}

TEST_F(machine, control_z_gives_the_terminal_back_until_fg)
{
	struct screen screen = screen_open(80, 24, "env --default-signal sh -i");

	screen_press(&screen, formatted("'%s' Enter", self->top));
	for (int round = 0; round < 2; round++) {
		SHOWS("37.0%");
		screen_press(&screen, "C-z");
		LACKS("37.0%");
		screen_press(&screen, formatted("'echo typed $((%d + 40))' Enter", round));
		SHOWS(formatted("^typed 4%d", round));
		screen_press(&screen, "fg Enter");
	}
	SHOWS("37.0%");
	screen_press(&screen, "F1");
	SHOWS("Keys");
}

TEST_F(machine, it_ends_with_its_terminal_even_if_it_ignores_hangups)
{
	const char *fifo = formatted("%s/errors", self->root);
	struct screen screen;
	struct child reader;

	must("mkfifo %s", fifo);
	reader = start("exec timeout 120 cat %s", fifo);
	screen = screen_open(
		80, 24,
		formatted("env --ignore-signal=HUP " NO_LEAK_CHECK " %s 2>%s", self->top, fifo));
	SHOWS("37.0%");
	must("%s kill-server", screen.tmux);
	EXPECT_EQ(0, finish(&reader, 0).status);
}

TEST_F(machine, it_can_be_killed_in_the_background)
{
	static const char *const scripts[] = { "$top & wait $!", "$top; bg; wait %1" };

	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		struct screen screen;

		/* With job control, `wait` returns when the job stops. */
		put_file(self->root, "script",
			 formatted(
				 "set -m; top='env " NO_LEAK_CHECK " %s'; %s\n"
				 "pid=$(jobs -p); kill %%1; kill -CONT $pid\n"
				 "while kill -0 $pid; do sleep 0.1; done 2>/dev/null; echo ended\n",
				 self->top, scripts[i]));
		screen = screen_open(80, 24,
				     formatted("env --default-signal bash %s/script", self->root));
		if (i) {
			SHOWS("37.0%");
			screen_press(&screen, "C-z");
		}
		SHOWS("^ended\nstatus 0, modes kept");
	}
}

/* A reader in the background that ignores SIGTTIN gets EIO, as an orphan does. */
TEST_F(machine, it_ends_when_keys_cannot_be_read)
{
	struct screen screen;

	put_file(self->root, "script",
		 formatted("set -m; env --ignore-signal=TTIN,TTOU %s & wait $!\n", self->top));
	screen = screen_open(80, 24, formatted("bash %s/script", self->root));
	SHOWS("37.0%");
	screen_press(&screen, "a");
	SHOWS("status 0, modes kept");
}

TEST_F(machine, keys_come_from_the_terminal_when_stdin_is_at_its_end)
{
	struct screen screen = screen_open(80, 24, formatted("%s </dev/null", self->top));

	SHOWS("37.0%");
	screen_press(&screen, "q");
	SHOWS("status 0, modes kept");
}

TEST_F(machine, a_key_that_terminfo_lacks_is_not_taken_for_escape)
{
	struct screen screen = screen_open(80, 24, formatted("env TERM=screen %s", self->top));

	SHOWS("37.0%");
	screen_press(&screen, "C-Right S-F3 c");
	SHOWS("Cgroups 2");
}

TEST_F(machine, with_no_command_it_is_top_on_a_terminal_and_one_report_elsewhere)
{
	static const char *const elsewhere[] = { "env TERM=dumb", "env -u TERM", "</dev/null" };
	const char *bare = formatted("drmscope --sysroot %s -i 10ms", self->root);
	struct screen screen = screen_open(80, 24, bare);
	struct result piped = run("%s --json", bare);

	SHOWS("Busy .* 37.0%");
	screen_press(&screen, "q");
	SHOWS("status 0, modes kept");
	EXPECT_EQ(0, piped.status);
	EXPECT_EQ(1, count_lines(piped.out));
	EXPECT_CONTAINS(piped.out, "\"busy_percent\":37");
	for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++) {
		screen = screen_open(160, 40, formatted("%s %s", elsewhere[i], bare));
		SHOWS("37.0%(.*\n)+status 0, modes kept");
	}
}

TEST(nothing_on_a_terminal_outlives_its_test)
{
	const char *dir = scratch_dir();
	struct child reader;
	pid_t test;

	must("mkfifo %s/held", dir);
	put_file(dir, "script",
		 "set -m; trap '' HUP; { echo started >&2; exec sleep 300; } >held & wait\n");
	reader = start("exec timeout 120 cat %s/held", dir);
	test = fork();
	if (!test) {
		struct screen screen = screen_open(80, 24, formatted("env -C %s bash script", dir));

		_exit(!screen_shows(&screen, "started"));
	}
	ASSERT_EQ(test, waitpid(test, NULL, 0));
	EXPECT_EQ(0, finish(&reader, 0).status);
}

TEST_F(machine, a_terminal_that_will_not_do_is_named)
{
	static const char *const cases[][2] = {
		{ "TERM=nonesuch", "the terminal type 'nonesuch' is unknown" },
		{ "TERM=dumb", "a terminal of type 'dumb' cannot move its cursor" },
		{ "-u TERM", "TERM is not set" },
	};
	struct result piped = run("%s", self->top);

	EXPECT_EQ(1, piped.status);
	EXPECT_STREQ("", piped.out);
	EXPECT_CONTAINS(piped.err, "top needs a terminal");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct screen screen =
			screen_open(120, 24, formatted("env %s %s", cases[i][0], self->top));

		SHOWS(formatted("^drmscope: %s.*\nstatus 1, modes kept", cases[i][1]));
	}
}

TEST(a_process_that_began_after_the_report_is_not_taken_for_the_one_in_it)
{
	uint64_t before_ns = clock_ns(CLOCK_BOOTTIME) - NS_PER_SEC;
	struct child later = start("exec sleep 600"), known = start("exec sleep 600");
	struct process_reader *reader;
	struct process process;

	ASSERT_EQ(0, process_reader_open(NULL, &reader));
	process_reader_request(reader, later.pid, false, before_ns);
	process_reader_request(reader, known.pid, false, clock_ns(CLOCK_BOOTTIME));
	process_reader_submit(reader);
	ASSERT_TRUE(process_reader_take(reader, &process));
	EXPECT_EQ(known.pid, process.pid);
	EXPECT_FALSE(process_reader_take(reader, &(struct process){ 0 }));
	process_reader_close(reader);

	/* This is how an earlier process with the same pid would have been remembered. */
	process.start_ticks--;
	EXPECT_EQ(-ESRCH, process_signal(&process, SIGKILL));
	EXPECT_EQ(128 + SIGTERM, finish(&known, SIGTERM).status);
}

TEST_HARNESS_MAIN
