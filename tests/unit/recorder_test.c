// SPDX-License-Identifier: GPL-2.0
/* `drmscope record` over a sysroot: its options, its files and how it ends. */
#include "support/harness.h"

#include <signal.h>

#include "cmd/record/event_buffer.h"

FIXTURE(machine)
{
	const char *record;
	const char *dir;
	const char *file;
};

FIXTURE_SETUP(machine)
{
	const char *root = scratch_dir();
	const char *device = add_card(root, 0, "0000:0a:00.0", "amdgpu", "1002:73BF");

	put_file(device, "gpu_busy_percent", "37\n");
	put_file(device, "mem_info_vram_used", "1500000000\n");
	put_file(device, "hwmon/hwmon4/temp1_input", "61500\n");
	self->dir = scratch_dir();
	self->file = formatted("%s/t.pftrace", self->dir);
	self->record = formatted("drmscope record --sysroot %s -o %s", root, self->file);
}

FIXTURE_TEARDOWN(machine)
{
}

static const char *rows(const char *file)
{
	return must(
		"protoc -Iuser/tools/format --decode perfetto.Trace perfetto.proto <%s >%s.txt && "
		"awk -f tests/record/slices.awk %s.txt | cut -f1,3,5 && rm %s.txt",
		file, file, file, file);
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		sleep_ms(10);
}

TEST_F(machine, a_figure_is_a_sample_and_an_absent_one_is_none)
{
	struct result result = run("%s -t 20ms -i 5ms", self->record);
	const char *trace = rows(self->file);

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "has counters but no jobs");
	EXPECT_CONTAINS(trace, "GPU [0] GFX Busy (S)\t\t37\n");
	EXPECT_CONTAINS(trace, "GPU [0] Temperature (S)\t\t61.5\n");
	EXPECT_CONTAINS(trace, "GPU [0] Memory Usage (S)\t\t1500\n");
	EXPECT_CONTAINS(trace, "\tproperties\t");
	EXPECT_EQ(NULL, strstr(trace, "Power"));
}

TEST_F(machine, bad_usage_gets_one_line)
{
	static const char *const arguments[] = {
		"-t soon",
		"-t 0",
		"true",
		"--",
		"--overwrite",
		"--last 1s -o -",
		"-o - -- true",
		"--buffer 0",
		"--max-incidents 1",
		"-o ''",
		"-o - --export-html -",
	};

	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
		struct result result = run("%s %s", self->record, arguments[i]);

		EXPECT_EQ(2, result.status) TH_LOG("%s", arguments[i]);
		EXPECT_EQ(1, count_lines(result.err));
	}
	EXPECT_EQ(2, run("%s --export-html %s", self->record, self->file).status);
}

TEST_F(machine, the_status_is_the_commands)
{
	EXPECT_EQ(0, run("%s -- true", self->record).status);
	EXPECT_EQ(7, run("%s -- sh -c 'exit 7'", self->record).status);
	EXPECT_EQ(128 + SIGKILL, run("%s -- sh -c 'kill -KILL $$'", self->record).status);
	EXPECT_CONTAINS(rows(self->file), "Temperature");
}

TEST_F(machine, a_start_that_fails_leaves_the_earlier_file)
{
	put_file(self->dir, "t.pftrace", "earlier");
	EXPECT_EQ(127, run("%s -- no-such-program", self->record).status);
	EXPECT_EQ(126, run("%s -- %s", self->record, self->file).status);
	EXPECT_EQ(125, run("%s -d 9 -- true", self->record).status);
	EXPECT_EQ(1, run("%s -d 9", self->record).status);
	EXPECT_EQ(1, run("%s --export-html %s/no/page", self->record, self->dir).status);
	EXPECT_EQ(1, run("ulimit -f 0; %s 2>/dev/null", self->record).status);
	EXPECT_STREQ("earlier", must("cat %s", self->file));
	EXPECT_STREQ("t.pftrace\n", must("ls -A %s", self->dir));
}

TEST_F(machine, a_file_that_cannot_be_written_keeps_the_command_from_running)
{
	struct result result = run("%s -o /dev/full -- echo ran", self->record);

	EXPECT_EQ(125, result.status);
	EXPECT_STREQ("", result.out);
	EXPECT_STREQ("drmscope: cannot write /dev/full: No space left on device\n", result.err);
}

TEST_F(machine, a_limit_on_the_size_ends_the_file_with_a_whole_packet)
{
	struct result result = run("ulimit -f 16; %s -i 1ms", self->record);

	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "File too large");
	EXPECT_CONTAINS(rows(self->file), "Temperature");
}

TEST_F(machine, a_signal_ends_it_well_even_in_a_background_job)
{
	static const int signals[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct child recorder = start("trap '' INT; exec %s", self->record);

		await_file(self->file);
		EXPECT_EQ(0, finish(&recorder, signals[i]).status);
		EXPECT_CONTAINS(rows(self->file), "Temperature");
		unlink(self->file);
	}
}

TEST_F(machine, a_signal_goes_to_the_command_which_outlives_the_duration)
{
	struct child recorder = start("exec %s -t 1ms -- sleep 1000 2>&1", self->record);

	while (!strstr(next_line(&recorder), "wrote"))
		;
	EXPECT_EQ(128 + SIGTERM, finish(&recorder, SIGTERM).status);
}

TEST_F(machine, a_pipe_that_nobody_opens_can_be_given_up)
{
	struct result result;

	must("mkfifo %s", self->file);
	result = run("%s & until grep -q writer /proc/$!/task/*/comm; do sleep 0.05; done; "
		     "kill $!; wait $!",
		     formatted("ASAN_OPTIONS=detect_leaks=0 %s", self->record));
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "interrupted");
}

TEST_F(machine, the_signal_that_ends_it_does_not_give_up_on_a_slow_disk)
{
	const char *slow = formatted("%s/slow.so", scratch_dir());
	struct child recorder;

	must("echo 'unsigned sleep(unsigned); int fsync(int fd) { return sleep(3); }' | "
	     "cc -shared -fPIC -xc - -o %s",
	     slow);
	recorder = start("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=%s exec %s", slow,
			 self->record);
	await_file(self->file);
	EXPECT_EQ(0, finish(&recorder, SIGINT).status);
}

TEST_F(machine, no_message_gets_into_the_trace_when_stderr_is_closed)
{
	EXPECT_EQ(0, run("%s -t 1ms <&- 2>&-", self->record).status);
	EXPECT_CONTAINS(rows(self->file), "Temperature");
}

TEST_F(machine, the_trace_can_go_to_stdout)
{
	must("%s -t 1ms -o - | cat >%s", self->record, self->file);
	EXPECT_CONTAINS(rows(self->file), "Temperature");
}

TEST_F(machine, only_a_terminal_gets_a_progress_line)
{
	const char *screen = must("script -qec '%s -t 2s' /dev/null </dev/null", self->record);

	EXPECT_CONTAINS(screen, "\rrecording: ");
	EXPECT_CONTAINS(screen, "\r\033[Kdrmscope: wrote");
	EXPECT_EQ(NULL, strchr(run("%s -t 300ms", self->record).err, '\r'));
}

static void ask_for_incident(struct child *recorder)
{
	kill(recorder->pid, SIGUSR1);
	while (!strstr(next_line(recorder), "SIGUSR1: wrote"))
		;
}

static struct child start_flight(const char *record, const char *more)
{
	struct child recorder = start("exec %s --last 1h %s 2>&1", record, more);

	while (!strstr(next_line(&recorder), "keeping"))
		;
	return recorder;
}

TEST_F(machine, incidents_are_numbered_and_the_command_is_spared_the_signal)
{
	struct child recorder = start_flight(self->record, "-- sleep 1000");

	EXPECT_STREQ("", must("ls -A %s", self->dir));
	ask_for_incident(&recorder);
	ask_for_incident(&recorder);
	EXPECT_EQ(128 + SIGTERM, finish(&recorder, SIGTERM).status);
	EXPECT_STREQ("t.1.pftrace\nt.pftrace\n", must("LC_ALL=C ls -A %s", self->dir));
	EXPECT_CONTAINS(rows(self->file), "drmscope\tincident");
	EXPECT_CONTAINS(rows(self->file), "no jobs are recorded");
}

TEST_F(machine, an_incident_replaces_a_file_only_when_asked_to)
{
	struct child recorder = start_flight(self->record, "--overwrite");

	put_file(self->dir, "t.pftrace", "earlier");
	ask_for_incident(&recorder);
	EXPECT_EQ(0, finish(&recorder, SIGINT).status);
	EXPECT_STREQ("t.pftrace\n", must("ls -A %s", self->dir));
	EXPECT_CONTAINS(rows(self->file), "Temperature");
}

TEST(the_past_is_bounded_and_keeps_the_latest)
{
	struct event_buffer past, copy;
	uint64_t end_ns = 100 * BATCH_EVENTS;

	event_buffer_init(&past, NULL, 4);
	event_buffer_init(&copy, NULL, 100);
	for (uint64_t ns = 0; ns < end_ns + 5; ns++)
		*event_buffer_add(&past) = (struct trace_event){ .kind = EVENT_JOB, .time_ns = ns };
	EXPECT_EQ(3, past.history.count);
	EXPECT_EQ(97 * BATCH_EVENTS - 1, past.overwritten_ns);
	event_buffer_forget_before(&past, end_ns - 10);
	EXPECT_EQ(1, past.history.count);
	event_buffer_copy_since(&past, end_ns - 10, &copy);
	EXPECT_EQ(15, copy.open->count);
	event_buffer_free(&past);
	event_buffer_free(&copy);
}

TEST_HARNESS_MAIN
