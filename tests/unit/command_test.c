// SPDX-License-Identifier: GPL-2.0
/* How `run` and `gate` treat their command and their arguments. A sysroot's card is enough. */
#include "support/harness.h"

FIXTURE(card)
{
	const char *dir;
	const char *run;
	const char *gate;
};

FIXTURE_SETUP(card)
{
	self->dir = scratch_dir();
	add_card(self->dir, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	self->run = formatted("drmscope run --sysroot %s --scope device", self->dir);
	self->gate = formatted("drmscope gate --sysroot %s --scope device", self->dir);
}

FIXTURE_TEARDOWN(card)
{
}

TEST_F(card, streams_and_the_status_pass_through)
{
	struct result result = run("echo in | %s -- sh -c 'cat; echo err >&2; exit 7'", self->run);

	EXPECT_EQ(7, result.status);
	EXPECT_STREQ("in\n", result.out);
	EXPECT_CONTAINS(result.err, "err\n\nGPU cost of");
	EXPECT_CONTAINS(result.err, "-  gpu_time: ");
	EXPECT_EQ(128 + SIGKILL, run("%s -- sh -c 'kill -9 $$'", self->run).status);
	EXPECT_EQ(127, run("%s -- /no/such/program", self->run).status);
	EXPECT_EQ(126, run("%s -- /dev/null", self->run).status);
	EXPECT_EQ(3, run("%s -- sh -c 'exit 3' <&- >&- 2>&-", self->run).status);
}

TEST_F(card, the_command_starts_with_the_callers_signals_and_descriptors)
{
	const char *caller = "exec 7</dev/null; env --ignore-signal=HUP,CHLD --block-signal=USR2";
	const char *signals = "grep -E '^Sig(Blk|Ign)' /proc/self/status";

	EXPECT_STREQ(must("%s %s", caller, signals),
		     must("%s %s -- %s", caller, self->run, signals));
	EXPECT_STREQ(must("%s ls /proc/self/fd", caller),
		     must("%s %s -- ls /proc/self/fd", caller, self->run));
}

TEST_F(card, a_signal_is_passed_on)
{
	const char *script = "sh -c 'trap \"exit 9\" TERM; echo; while :; do sleep .05; done'";
	struct child child = start("exec %s -- %s", self->run, script);
	struct result result;

	next_line(&child);
	EXPECT_EQ(9, finish(&child, SIGTERM).status);
	child = start("exec %s --max gpu_time=1s --runs 5 -- %s", self->gate, script);
	next_line(&child);
	result = finish(&child, SIGTERM);
	EXPECT_EQ(5, result.status);
	EXPECT_CONTAINS(result.err, "interrupted");
}

/* It says which signals it gets, and SIGALRM is the last. */
static _Noreturn void report_signals(void)
{
	sigset_t signals;
	siginfo_t info;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setlinebuf(stdout);
	printf("%d\n", getppid());
	do {
		if (sigwaitinfo(&signals, &info) > 0)
			printf("%s\n", sigabbrev_np(info.si_signo));
	} while (info.si_signo != SIGALRM);
	_exit(0);
}

/* This program is also the command: a shell would merge two signals that come close together. */
__attribute__((constructor)) static void serve_as_command(void)
{
	if (getenv("REPORT_SIGNALS"))
		report_signals();
}

TEST_F(card, a_signal_reaches_the_command_once_wherever_it_was_sent)
{
	static const char *const wrappers[] = { "", "setsid" };

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		struct child child = start("REPORT_SIGNALS=1 exec %s -- %s /proc/%d/exe", self->run,
					   wrappers[i], getpid());
		const char *reaper = next_line(&child) ?: "";
		bool in_group = !*wrappers[i];

		/* drmscope is stopped, so that a copy from it cannot merge with the original. */
		kill(child.pid, SIGSTOP);
		kill(-child.pid, SIGUSR1);
		if (in_group)
			ASSERT_STREQ("USR1", next_line(&child) ?: "");
		kill(child.pid, SIGCONT);
		kill(child.pid, SIGUSR2);
		if (!in_group)
			ASSERT_STREQ("USR1", next_line(&child) ?: "");
		ASSERT_STREQ("USR2", next_line(&child) ?: "");
		/* The group's signal has been answered for, and does not swallow this one. */
		kill(child.pid, SIGUSR1);
		ASSERT_STREQ("USR1", next_line(&child) ?: "");
		/* A signal that is sent by name must find drmscope alone. */
		EXPECT_EQ(NULL, strstr(must("cd /proc/%s && cat comm && head -zn1 cmdline", reaper),
				       "drmscope"));
		EXPECT_STREQ("ALRM\n", finish(&child, SIGALRM).out);
	}
}

TEST_F(card, a_signal_for_each_process_of_our_executable_reaches_the_command_once)
{
	static const char *const wrappers[] = { "", "setsid" };

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
		struct child child = start("REPORT_SIGNALS=1 exec %s -- %s /proc/%d/exe", self->run,
					   wrappers[i], getpid());
		const char *reaper = next_line(&child) ?: "";

		/* As pidof finds them, the youngest first, but only those of this test. */
		must("for pid in $(cat /proc/%s/task/*/children) %s %d; do "
		     "if [ /proc/$pid/exe -ef /proc/%d/exe ]; then pids=\"$pids $pid\"; fi; done; "
		     "kill -TERM $pids",
		     reaper, reaper, child.pid, child.pid);
		ASSERT_STREQ("TERM", next_line(&child) ?: "");
		kill(child.pid, SIGUSR2);
		ASSERT_STREQ("USR2", next_line(&child) ?: "");
		EXPECT_STREQ("ALRM\n", finish(&child, SIGALRM).out);
	}
}

TEST_F(card, the_command_has_the_terminal_and_its_interrupt)
{
	struct child terminal;

	put_file(self->dir, "job",
		 "trap 'exit 8' INT; [ -t 0 ] && [ -t 1 ] && echo ready || exit\n"
		 "while :; do sleep .05; done\n");
	must("mkfifo %s/keys", self->dir);
	terminal = start("cd %s; exec env --default-signal script -qec 'exec %s -- sh job' "
			 "/dev/null <>keys",
			 self->dir, self->run);
	ASSERT_STREQ("ready\r", next_line(&terminal) ?: "");
	must("printf '\\003' >%s/keys", self->dir);
	EXPECT_EQ(8, finish(&terminal, 0).status);
}

TEST_F(card, the_interrupt_key_ends_a_gate_whose_command_shrugs_it_off)
{
	struct child terminal;
	struct result result;

	put_file(self->dir, "job", "trap 'exit 0' INT; echo ready; while :; do sleep .05; done\n");
	must("mkfifo %s/keys", self->dir);
	terminal = start("cd %s; exec env --default-signal script -qec 'exec %s --save base "
			 "--warmup 5 --export-json report -- sh job' /dev/null <>keys",
			 self->dir, self->gate);
	ASSERT_STREQ("ready\r", next_line(&terminal) ?: "");
	must("printf '\\003' >%s/keys", self->dir);
	result = finish(&terminal, 0);
	EXPECT_EQ(5, result.status);
	EXPECT_EQ(NULL, strstr(result.out, "ready"));
	EXPECT_CONTAINS(must("cd %s && test ! -e base && cat report", self->dir),
			"interrupted by signal 2");
}

TEST_F(card, each_run_of_a_gate_reads_a_file_afresh_and_only_the_first_a_pipe)
{
	const char *gate = formatted("%s --max wall_time=1h --warmup 2 -- cat", self->gate);

	put_file(self->dir, "input", "skipped\nline\n");
	EXPECT_STREQ("line\nline\nline\n",
		     run("{ read -r x; %s; } <%s/input", gate, self->dir).out);
	EXPECT_STREQ("line\n", run("echo line | %s", gate).out);
}

TEST_F(card, a_run_that_timed_out_never_has_status_0)
{
	/* The signal is ignored before drmscope starts, so no machine is too slow for it. */
	const char *deaf = "env --ignore-signal=TERM";

	EXPECT_EQ(128 + SIGTERM, run("%s --timeout 100ms -- sleep 999", self->run).status);
	EXPECT_EQ(128 + SIGKILL, run("%s %s --timeout 100ms -- sleep 999", deaf, self->run).status);
	EXPECT_EQ(128 + SIGTERM,
		  run("%s --timeout 500ms -- sh -c 'trap \"exit 0\" TERM; sleep 999 & wait'",
		      self->run)
			  .status);
	EXPECT_EQ(5, run("%s --max wall_time=1h --timeout 100ms -- sleep 999", self->gate).status);
	EXPECT_EQ(0, run("%s --timeout 1h -- true", self->run).status);
}

TEST_F(card, a_timeout_kills_the_whole_tree)
{
	/* The pipe stays open, and this test hangs, for as long as any of them lives. */
	struct result result =
		run("%s --max gpu_time=1s --timeout 300ms -- sh -c "
		    "'trap \"\" TERM; setsid sh -c \"sleep 999; :\" & sleep 999' 2>&1 | cat",
		    self->gate);

	EXPECT_CONTAINS(result.out, "command_failed: the command outlived --timeout");
}

TEST_F(card, a_gate_that_does_not_pass_keeps_the_baseline_and_writes_reports)
{
	static const struct {
		const char *command;
		int status;
	} cases[] = { { "true", 4 }, { "false", 5 }, { "/no/such/program", 5 } };

	put_file(self->dir, "base", "old");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = run("%s --save %s/base --export-junit /dev/stdout -- %s",
					   self->gate, self->dir, cases[i].command);

		EXPECT_EQ(cases[i].status, result.status);
		EXPECT_CONTAINS(result.out, "errors=\"1\"");
	}
	EXPECT_STREQ("old", must("cat %s/base", self->dir));
}

TEST_F(card, without_tracing_the_other_scope_is_named)
{
	struct result result = run("drmscope run --sysroot %s -- echo ran", self->dir);

	EXPECT_EQ(125, result.status);
	EXPECT_STREQ("", result.out);
	EXPECT_CONTAINS(result.err, "--scope device");
	EXPECT_EQ(4, run("drmscope gate --max jobs=1 --sysroot %s -- true", scratch_dir()).status);
}

static json_object *result_of(const char *dir)
{
	return parse_json(must("tr -d '\\n' <%s/out", dir));
}

TEST_F(card, marks_divide_the_wall_time_and_do_nothing_outside)
{
	json_object *seen;

	must("cd %s && %s --export-json out -- sh -c 'drmscope mark a; sleep .2; drmscope mark \"b\377\"; drmscope mark \"\"; echo $DRMSCOPE_MARK_FILES >file'",
	     self->dir, self->run);
	seen = at(result_of(self->dir), "/runs/0");
	ASSERT_EQ(2, length_at(seen, "/phases"));
	EXPECT_STREQ("a", text_at(seen, "/phases/0/name"));
	EXPECT_STREQ("b\xef\xbf\xbd", text_at(seen, "/phases/1/name"));
	EXPECT_BETWEEN(200e6, number_at(seen, "/wall_time_ns"),
		       number_at(seen, "/phases/0/wall_time_ns"));
	EXPECT_TRUE(is_null(seen, "/phases/0/gpu_time_ns"));

	EXPECT_STREQ("", must("drmscope mark a 2>&1"));
	must("f=$(cat %s/file) && test ! -e ${f%%/*} && DRMSCOPE_MARK_FILES=$f drmscope mark late",
	     self->dir);
	EXPECT_EQ(2, run("drmscope mark").status);
	EXPECT_EQ(2, run("%s -- drmscope mark %0256d", self->run, 0).status);
}

TEST_F(card, a_mark_reaches_each_measurement_that_it_is_inside)
{
	must("cd %s && %s --export-json out -- %s -- drmscope mark inner", self->dir, self->run,
	     self->run);
	EXPECT_STREQ("inner", text_at(result_of(self->dir), "/runs/0/phases/0/name"));
}

TEST_F(card, survivors_are_awaited_and_those_that_stay_are_named)
{
	struct result result =
		run("cd %s && %s --wait-survivors 1h -- sh -c '(sleep .3; : >late) &'", self->dir,
		    self->run);

	EXPECT_EQ(0, access(formatted("%s/late", self->dir), F_OK));
	EXPECT_EQ(NULL, strstr(result.err, "outlived"));
	result = run(
		"cd %s && %s --wait-survivors 0 -- sh -c 'sleep 999 >/dev/null 2>&1 & echo $! >pid'; kill $(cat pid)",
		self->dir, self->run);
	EXPECT_CONTAINS(result.err, "outlived the command; any GPU work");
}

TEST_F(card, several_runs_give_a_mean_and_stop_at_a_failure)
{
	const char *spin = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done";
	struct result result =
		run("cd %s && %s --runs 3 --warmup 1 --export-json out -- sh -c 'echo; %s'",
		    self->dir, self->run, spin);
	json_object *seen = result_of(self->dir);
	double sum = 0;

	EXPECT_EQ(4, count_lines(result.out));
	EXPECT_CONTAINS(result.err, "of 3 runs");
	ASSERT_EQ(3, length_at(seen, "/runs"));
	for (int i = 0; i < 3; i++) {
		double wall_ns = number_at(seen, formatted("/runs/%d/wall_time_ns", i));

		sum += wall_ns;
		EXPECT_BETWEEN(1e6, 1.1 * wall_ns,
			       number_at(seen, formatted("/runs/%d/cpu_time_ns", i)));
	}
	EXPECT_NEAR(sum / 3, number_at(seen, "/summary/wall_time_ns/mean"), 2);
	result = run("%s --runs 3 -- sh -c 'echo; exit 7'", self->run);
	EXPECT_EQ(7, result.status);
	EXPECT_EQ(1, count_lines(result.out));
}

TEST_F(card, a_running_process_is_followed_until_the_time_is_up)
{
	struct child sleeper = start("exec sleep 999");

	EXPECT_CONTAINS(must("%s --pid %d -t '50 ms' 2>&1", self->run, sleeper.pid),
			"GPU cost of pid");
	EXPECT_EQ(2, run("%s --pid %d -- true", self->run, sleeper.pid).status);
	finish(&sleeper, SIGKILL);
	EXPECT_CONTAINS(run("%s --pid %d", self->run, sleeper.pid).err, "no such process");
}

TEST_F(card, bad_arguments_get_one_line_before_anything_runs)
{
	static const char *const cases[][2] = {
		{ "", "nothing to check" },
		{ "--max speed=3", "the metrics are gpu_time, wall_time," },
		{ "--max gpu_time=250", "ns, us," },
		{ "--min busy", "(%)" },
		{ "--min busy=180%", "never above 100%" },
		{ "--max gpu_time.warp=1s", "the engines are graphics," },
		{ "--max jobs.copy=1", "only gpu_time" },
		{ "--max jobs@=1", "the name of a phase" },
		{ "--max jobs@a=1 --skip a", "that phase is skipped" },
		{ "--max jobs=1 --accept", "needs --baseline or --save" },
		{ "--max jobs=1 --tolerance speed=3", "no metric 'speed'" },
		{ "--max jobs=1 --export-json out --export-junit ./out", "two reports" },
		{ "--max jobs=1 echo", "put -- before" },
		{ "--max jobs=1 --tolerance -1", "percentage" },
		{ "--max jobs=1 --compare jobs", "needs --baseline" },
		{ "--baseline-command true --runs 2", "--runs 3 or more" },
		{ "--save new --runs 1", "--runs 3 or more" },
		{ "--baseline base --runs 10", "--runs 19 or more" },
		{ "--baseline base --runs 19 --compare energy", "energy_joules" },
		{ "--baseline base --runs 19", "another card" },
		{ "--baseline base --runs 19 --export-json ./base", "would overwrite" },
		{ "--baseline missing", "No such file" },
		{ "--save no/such/directory", "cannot write" },
	};

	put_file(self->dir, "base",
		 "{\"schema\": 1, \"scope\": \"device\", \"runs\": [{\"gpu_time_ns\": 5,"
		 "\"devices\": [{\"id\": \"0000:03:00.0\", \"driver\": \"xe\"}]}]}");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result =
			run("cd %s && %s %s -- echo ran", self->dir, self->gate, cases[i][0]);

		EXPECT_EQ(2, result.status);
		EXPECT_STREQ("", result.out);
		EXPECT_EQ(1, count_lines(result.err));
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST_HARNESS_MAIN
