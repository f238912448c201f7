// SPDX-License-Identifier: GPL-2.0
/* `run` and `gate` against the simulated cards' own counts. */
#include "support/harness.h"
#include "support/lab.h"

#define RESULT	"/tmp/out/result.json"
#define RUN	"drmscope run --export-json " RESULT " "
#define GATE	"drmscope gate --export-json " RESULT " "
#define CGROUPS "/sys/fs/cgroup"
#define LOAD	"gpuload --quiet "
/* A quarter of card 0, until the test ends. */
#define NEIGHBOUR "exec " LOAD "--name neighbour --job 1ms --period 4ms --count 0"

static json_object *read_json(const char *path)
{
	return parse_json(must("tr -d '\\n' <%s", path));
}

static json_object *first_run(void)
{
	return at(read_json(RESULT), "/runs/0");
}

/* The sum of a figure over the lines that gpuload printed. */
static double truth(const char *out, const char *pointer)
{
	double total = 0;

	for (; *out; out = strchr(out, '\n') + 1)
		total += number_at(parse_json(out), pointer);
	return total;
}

static const char *in_cgroup(const char *name)
{
	must("mkdir -p " CGROUPS "/%s", name);
	return formatted("echo $$ >" CGROUPS "/%s/cgroup.procs; ", name);
}

static void await_file(const char *path)
{
	while (access(path, F_OK))
		sleep_ms(10);
}

/* The tests share one attachment, since loading the programs takes seconds. */
FIXTURE(lab){};

FIXTURE_SETUP(lab)
{
	if (access("/tmp/run_test.ready", F_OK)) {
		lab_reset("");
		must("drmscope attach --group " LAB_GROUP " && chmod o+x /sys/fs/bpf");
		must("touch /tmp/run_test.ready");
	}
	lab_steady_clock();
	must("busybox killall -q -KILL gpuload; rm -rf /tmp/out; mkdir -m 777 /tmp/out");
	/* The checkout may be where only root can reach it. */
	must("test -d /tmp/bin || install -D -t /tmp/bin build/lab/gpuload");
	setenv("PATH", formatted("%s:/tmp/bin", getenv("PATH")), 1);
}

FIXTURE_TEARDOWN(lab)
{
}

TEST_F(lab, a_tree_is_counted_and_its_neighbour_is_not)
{
	struct result result;
	json_object *seen;

	start(NEIGHBOUR);
	result = run(RUN "-- sh -c 'gpuload --job 2ms --count 100 --name main;"
			 "gpuload --ring copy --processes 20 --parallel 4;"
			 "(gpuload --card 1 --count 7 &) | cat; %s gpuload --count 3'",
		     in_cgroup("elsewhere"));
	ASSERT_EQ(0, result.status) TH_LOG("%s", result.err);
	seen = first_run();
	EXPECT_NUMBER(130, number_at(seen, "/jobs"));
	EXPECT_WITHIN_PERCENT(truth(result.out, "/busy_ns"), number_at(seen, "/gpu_time_ns"), 0.5);
	EXPECT_WITHIN_PERCENT(truth(result.out, "/wait_ns"), number_at(seen, "/wait_time_ns"), 5);
	EXPECT_EQ(23, length_at(seen, "/processes"));
	EXPECT_STREQ("main", text_at(seen, "/processes/0/name"));
	EXPECT_WITHIN_PERCENT(7e6, number_at(find(seen, "/devices", "id", CARD1), "/gpu_time_ns"),
			      1);
	EXPECT_WITHIN_PERCENT(20e6, number_at(seen, "/engines_ns/copy"), 1);
	EXPECT_TRUE(number_at(seen, "/others_gpu_time_ns") > 20e6);
	EXPECT_CONTAINS(result.err, "a busy neighbour");
	EXPECT_STREQ("", text_at(read_json(RESULT), "/verdict"));
}

TEST_F(lab, percentiles_errors_and_sensors_are_reported)
{
	json_object *seen;

	must(RUN "-- sh -c '" LOAD "--job 3ms --count 195 --batch 3 --vram 1G;" LOAD
		 "--job 20ms --count 4 --fail;" LOAD "--job 50ms'");
	seen = first_run();
	EXPECT_WITHIN_PERCENT(3e6, number_at(seen, "/job_p50_ns"), 1);
	EXPECT_WITHIN_PERCENT(20e6, number_at(seen, "/job_p99_ns"), 1);
	EXPECT_WITHIN_PERCENT(50e6, number_at(seen, "/job_max_ns"), 1);
	EXPECT_WITHIN_PERCENT(3e6, number_at(seen, "/wait_p50_ns"), 5);
	EXPECT_WITHIN_PERCENT(6e6, number_at(seen, "/wait_p99_ns"), 5);
	EXPECT_NUMBER(4, number_at(seen, "/errors"));
	EXPECT_NEAR(220, number_at(seen, "/power_peak_watts"), 10);
	EXPECT_NEAR(70, number_at(seen, "/temperature_peak_celsius"), 2);
	EXPECT_NUMBER(1 << 30, number_at(seen, "/memory_peak_bytes"));
	EXPECT_NUMBER(1 << 30, number_at(seen, "/process_memory_peak_bytes"));
	EXPECT_BETWEEN(20, 220,
		       1e9 * number_at(seen, "/energy_joules") / number_at(seen, "/wall_time_ns"));
	EXPECT_TRUE(number_at(seen, "/blocks_percent/graphics_pipe") > 0);
}

TEST_F(lab, a_child_from_before_our_exec_is_a_neighbour)
{
	must(LOAD "--count 300 & exec " RUN "-- " LOAD "--count 50");
	EXPECT_NUMBER(50, number_at(first_run(), "/jobs"));
}

TEST_F(lab, jobs_still_running_at_exit_are_counted)
{
	must(RUN "-- " LOAD "--job 300ms --count 2 --batch 2 --no-wait");
	EXPECT_NUMBER(2, number_at(first_run(), "/jobs"));
	EXPECT_WITHIN_PERCENT(600e6, number_at(first_run(), "/gpu_time_ns"), 0.5);
}

TEST_F(lab, an_idle_orphan_does_not_cut_the_last_job_short)
{
	struct result result = run(GATE "--max jobs=1 -- sh -c 'sleep 999 >/dev/null 2>&1 & " LOAD
					"--job 1800ms --no-wait'");

	EXPECT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_NUMBER(1, number_at(first_run(), "/jobs"));
	EXPECT_WITHIN_PERCENT(1800e6, number_at(first_run(), "/gpu_time_ns"), 0.5);
}

/* The exact value of the first figure that follows @mark in a page. */
static double figure_after(const char *page, const char *mark)
{
	const char *place = strstr(page, mark), *value = place ? strstr(place, "value=\"") : NULL;

	return value ? strtod(value + strlen("value=\""), NULL) : NAN;
}

TEST_F(lab, a_page_has_the_cards_own_counts)
{
	const char *out = must(RUN "--export-html /tmp/out/page -- sh -c 'gpuload --name \"<b>\" "
				   "--job 4ms --count 100; gpuload --ring copy --count 20 --fail'");
	const char *page = must("cat /tmp/out/page");

	EXPECT_NUMBER(120, figure_after(page, "id=\"jobs\""));
	EXPECT_NUMBER(20, figure_after(page, "id=\"errors\""));
	EXPECT_NUMBER(120, figure_after(page, "id=\"job_times\""));
	EXPECT_WITHIN_PERCENT(truth(out, "/busy_ns"), figure_after(page, "id=\"gpu_time_ns\""),
			      0.5);
	EXPECT_WITHIN_PERCENT(number_at(parse_json(out), "/busy_ns"),
			      figure_after(page, "<bdi>&#60;b&#62;</bdi>"), 0.5);
	EXPECT_CONTAINS(page, "<title>100 from 3.");
	EXPECT_WITHIN_PERCENT(100 * truth(out, "/busy_ns") /
				      number_at(first_run(), "/wall_time_ns"),
			      figure_after(page, ">Busy</b>"), 15);
	EXPECT_CONTAINS(page, CARD1 ", not used");

	/* A warm-up is on the timeline, and in no figure. */
	must(GATE "--export-html /tmp/out/page --max jobs=5 --warmup 1 --runs 2 -- " LOAD
		  "--count 5");
	page = must("cat /tmp/out/page");
	EXPECT_NUMBER(10, figure_after(page, "id=\"job_times\""));
	EXPECT_CONTAINS(page, "<title>warm-up 1</title>");
}

TEST_F(lab, a_daemon_that_stays_is_named)
{
	struct result result = run(RUN "-- sh -c 'setsid " LOAD
				       "--name daemon --count 0 >/dev/null 2>&1 & sleep 5'");

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "daemon outlived the command");
	EXPECT_TRUE(number_at(first_run(), "/jobs") > 0);
	/* It is still at work, and is no part of the next run. */
	must(RUN "-- " LOAD "--count 20");
	EXPECT_NUMBER(20, number_at(first_run(), "/jobs"));
	EXPECT_TRUE(number_at(first_run(), "/others_gpu_time_ns") > 0);
}

TEST_F(lab, a_late_daemon_is_counted_or_voids_the_run)
{
	struct result result =
		run(GATE "--max gpu_time=150ms -- sh -c '" LOAD "--job 20ms; (sleep .5; " LOAD
			 "--job 500ms) >/dev/null 2>&1 &'");

	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);
	EXPECT_WITHIN_PERCENT(520e6, number_at(first_run(), "/gpu_time_ns"), 0.5);
	result = run(GATE "--max gpu_time=1h -- sh -c '" LOAD "; " LOAD
			  "--name idler --linger 99s >/dev/null 2>&1 &'");
	EXPECT_EQ(4, result.status);
	EXPECT_CONTAINS(result.err, "idler outlived the command and still has a card open");
}

TEST_F(lab, failed_jobs_fail_and_a_neighbours_reset_voids_the_run)
{
	struct result result;

	EXPECT_EQ(1, run(GATE "--runs 3 --save /tmp/out/base -- " LOAD "--count 5 --fail").status);
	EXPECT_NE(0, access("/tmp/out/base", F_OK));
	must(GATE "--max errors=5 -- " LOAD "--count 5 --fail");
	result = run(GATE "--max gpu_time=1h -- " LOAD "--hang");
	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);

	must("mkfifo /tmp/out/go");
	start("read x </tmp/out/go; exec " LOAD "--hang");
	result = run(GATE "--max gpu_time=1h --max errors=9 -- sh -c 'echo >/tmp/out/go; exec " LOAD
			  "--job 20ms --count 5 --period 300ms'");
	EXPECT_EQ(4, result.status) TH_LOG("%s", result.err);
}

TEST_F(lab, phases_have_the_jobs_that_were_queued_in_them)
{
	const char *script = "-- sh -c 'drmscope mark warmup; " LOAD
			     "--job 100ms --count 2 --batch 2 --no-wait --linger 1ms;"
			     "unshare --time --monotonic 9999 --fork drmscope mark shadows; " LOAD
			     "--job 2ms --count 10;" AS_USER "drmscope mark upload; " LOAD
			     "--ring copy --count 5'";
	json_object *seen;

	must(RUN "%s", script);
	seen = first_run();
	ASSERT_EQ(3, length_at(seen, "/phases"));
	EXPECT_NUMBER(2, number_at(seen, "/phases/0/jobs"));
	EXPECT_WITHIN_PERCENT(20e6, number_at(seen, "/phases/1/gpu_time_ns"), 1);
	EXPECT_WITHIN_PERCENT(5e6, number_at(seen, "/phases/2/engines_ns/copy"), 1);
	must(GATE
	     "--skip warmup --max gpu_time=26ms --max job_max=3ms --min jobs=15 --max jobs@shadows=10 %s",
	     script);
	EXPECT_EQ(1, run(GATE "--max gpu_time@shadows=19ms %s", script).status);
	EXPECT_EQ(4, run(GATE "--max gpu_time@lighting=1s -- " LOAD).status);
}

TEST_F(lab, busy_is_one_engines_and_any_busy_the_union)
{
	must(RUN "-- sh -c '" LOAD "--job 300ms; " LOAD "--job 300ms --ring copy --ring compute'");
	EXPECT_WITHIN_PERCENT(2 * number_at(first_run(), "/busy_percent"),
			      number_at(first_run(), "/any_busy_percent"), 2);
}

TEST_F(lab, a_neighbours_memory_is_not_the_commands)
{
	const char *load = "-- " LOAD "--vram 100M --job 10ms --count 50";
	struct result result;

	start("exec " LOAD "--name hoarder --vram 10G --linger 999s");
	must(GATE "--max process_memory_peak=2GiB %s", load);
	EXPECT_NUMBER(100 << 20, number_at(first_run(), "/process_memory_peak_bytes"));
	result = run(GATE "--max memory_peak=2GiB %s", load);
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "hoarder held 10GiB");
}

TEST_F(lab, a_brief_allocation_never_passes_as_none)
{
	EXPECT_NE(
		0,
		run(GATE "--max memory_peak=2GiB -- " LOAD "--vram 8G --job 5ms --count 4").status);
}

TEST_F(lab, a_running_process_is_measured_without_its_neighbour)
{
	struct child target = start("exec " LOAD "--name target --job 2ms --period 10ms --count 0");

	start(NEIGHBOUR);
	must(RUN "--pid %d -t 1s", target.pid);
	ASSERT_EQ(1, length_at(first_run(), "/processes"));
	EXPECT_STREQ("target", text_at(first_run(), "/processes/0/name"));
	EXPECT_NEAR(20, number_at(first_run(), "/busy_percent"), 2);
	/* With no time, until it exits. */
	must("(sleep 8; " LOAD "--count 7) & " RUN "--pid $!");
	EXPECT_NUMBER(7, number_at(first_run(), "/jobs"));
	/* Where jobs cannot be followed, the snapshots still have the process. */
	deny_bpf();
	must(RUN "--pid %d -t 2s", target.pid);
	EXPECT_STREQ("estimated", text_at(first_run(), "/busy_accuracy"));
	EXPECT_NEAR(20, number_at(first_run(), "/busy_percent"), 3);
}

TEST_F(lab, a_cgroup_is_found_by_any_name_and_must_exist)
{
	struct result result = run(GATE "--cgroup /jbo --max gpu_time=1s -- " LOAD);

	EXPECT_EQ(4, result.status);
	EXPECT_CONTAINS(result.err, "/jbo had no job, and did not exist");
	must("mkfifo /tmp/out/go /tmp/out/done");
	start("%s read x </tmp/out/go; " LOAD "--job 300ms; echo >/tmp/out/done",
	      in_cgroup("wörk"));
	deny_bpf();
	result = run("%s" GATE "--cgroup /wörk --max gpu_time=150ms -- sh -c '" LOAD
		     "; echo >/tmp/out/go; read x </tmp/out/done'",
		     in_cgroup("ci/own"));
	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);
}

TEST_F(lab, runs_at_once_do_not_mix_and_need_no_privilege)
{
	struct child runs[4];
	struct result fifth;

	for (int i = 0; i < 4; i++) {
		runs[i] = start("exec " AS_USER "drmscope run --export-json /tmp/out/%d -- sh -c '"
				"echo; until [ -e /tmp/out/go ]; do sleep .2; done; " LOAD
				"--count %d'",
				i, 10 + i);
		ASSERT_NE(NULL, next_line(&runs[i])) TH_LOG("%s", finish(&runs[i], 0).err);
	}
	fifth = run(AS_USER "drmscope run -- true");
	EXPECT_EQ(125, fifth.status);
	EXPECT_CONTAINS(fifth.err, "watch slots are in use");
	/* Root loads programs of its own instead. */
	must(RUN "-- sh -c 'touch /tmp/out/go; " LOAD "--count 30'");
	EXPECT_NUMBER(30, number_at(first_run(), "/jobs"));
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(0, finish(&runs[i], 0).status);
		EXPECT_NUMBER(10 + i,
			      number_at(read_json(formatted("/tmp/out/%d", i)), "/runs/0/jobs"));
	}
}

TEST_F(lab, a_cgroup_adds_work_from_outside_the_tree_once)
{
	start(NEIGHBOUR);
	start("%s until [ -e /tmp/out/go ]; do sleep .1; done; " LOAD
	      "--count 40; : >/tmp/out/done",
	      in_cgroup("ci/job"));
	must(RUN "--cgroup /ci -- sh -c '" LOAD "--count 2; : >/tmp/out/go; %s" LOAD "--count 5;"
		 "until [ -e /tmp/out/done ]; do sleep .1; done'",
	     in_cgroup("ci/job"));
	EXPECT_NUMBER(47, number_at(first_run(), "/jobs"));
	must("%s" RUN "--scope cgroup -- " LOAD "--count 9", in_cgroup("ci/own"));
	EXPECT_NUMBER(9, number_at(first_run(), "/jobs"));
	EXPECT_WITHIN_PERCENT(1e6, number_at(first_run(), "/job_p50_ns"), 1);
}

TEST_F(lab, totals_stay_exact_when_the_stream_overflows)
{
	struct child measurer = start("exec " RUN "-- sh -c 'echo; until [ -e /tmp/out/go ];"
				      "do sleep .1; done;" LOAD
				      "--job 20us --count 4000 --batch 50; : >/tmp/out/done'");

	ASSERT_NE(NULL, next_line(&measurer));
	kill(measurer.pid, SIGSTOP);
	put_file("/tmp/out", "go", "");
	await_file("/tmp/out/done");
	ASSERT_EQ(0, finish(&measurer, SIGCONT).status);
	EXPECT_NUMBER(4000, number_at(first_run(), "/jobs"));
	EXPECT_STREQ("query_failed", text_at(first_run(), "/unavailable/job_p99_ns/reason"));
}

TEST_F(lab, the_command_gets_no_descriptor_or_capability_of_ours)
{
	const char *status = must(AS_USER "--inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon "
					  "drmscope run -- cat /proc/self/status");

	EXPECT_CONTAINS(status, "CapInh:\t0000000000000000\nCapPrm:\t0000000000000000\n");
	EXPECT_CONTAINS(status, "CapAmb:\t0000000000000000\n");
	EXPECT_STREQ(must("ls /proc/self/fd"), must("drmscope run -- ls /proc/self/fd"));
	EXPECT_STREQ(must("id nobody"), must("drmscope run --user nobody -- id"));
	EXPECT_EQ(125, run(AS_USER "drmscope run --user nobody -- true").status);
}

TEST_F(lab, a_container_without_bpf_is_measured_by_its_cgroup)
{
	const char *container = formatted(
		"%s mkdir -p /tmp/pins; exec unshare --pid --cgroup --fork --mount-proc sh -c '"
		"mount --bind -o ro " PINS " /tmp/pins && mount -t tmpfs none /sys/fs/bpf && "
		"exec " AS_USER "--bounding-set -all --no-new-privs \"$@\"' sh ",
		in_cgroup("docker/abc"));
	struct result result;

	start("%s" NEIGHBOUR, in_cgroup("docker/abcd"));
	deny_bpf();
	must("%s" LOAD "--count 10", container);
	result = run("%s" RUN "--pin-dir /tmp/pins -- gpuload --job 2ms --count 60 --fail",
		     container);
	ASSERT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_CONTAINS(result.err, "--scope cgroup");
	EXPECT_STREQ("cgroup", text_at(read_json(RESULT), "/scope"));
	EXPECT_NUMBER(60, number_at(first_run(), "/jobs"));
	EXPECT_NUMBER(60, number_at(first_run(), "/errors"));
	EXPECT_WITHIN_PERCENT(truth(result.out, "/busy_ns"), number_at(first_run(), "/gpu_time_ns"),
			      0.5);
	EXPECT_WITHIN_PERCENT(truth(result.out, "/wait_ns"),
			      number_at(first_run(), "/wait_time_ns"), 5);
	EXPECT_TRUE(is_null(first_run(), "/job_p99_ns"));
	EXPECT_EQ(1,
		  run("%s" GATE "--pin-dir /tmp/pins --max jobs=1 -- " LOAD "--count 2", container)
			  .status);
	EXPECT_EQ(4,
		  run("%s" GATE "--pin-dir /tmp/pins --max job_p99=1s -- " LOAD, container).status);
	EXPECT_EQ(125, run("%s" RUN "--pin-dir /tmp/pins --scope tree -- true", container).status);
}

TEST_F(lab, without_bpf_busy_is_the_busiest_engines_and_the_last_job_is_awaited)
{
	const char *measure = formatted("%s" RUN "-- ", in_cgroup("docker/alone"));

	deny_bpf();
	must("%s" LOAD "--ring gfx --ring copy --job 2ms --period 8ms --count 50", measure);
	EXPECT_STREQ("cgroup", text_at(read_json(RESULT), "/scope"));
	EXPECT_WITHIN_PERCENT(200e6, number_at(first_run(), "/gpu_time_ns"), 1);
	EXPECT_WITHIN_PERCENT(100 * 100e6 / number_at(first_run(), "/wall_time_ns"),
			      number_at(first_run(), "/busy_percent"), 1);
	must("%s sh -c 'sleep 999 >/dev/null 2>&1 & " LOAD "--job 1800ms --no-wait'", measure);
	EXPECT_NUMBER(1, number_at(first_run(), "/jobs"));
}

TEST_F(lab, rocm_work_between_two_readings_is_no_pass)
{
	struct result result;

	result = run(GATE "--max gpu_time=40ms -- sh -c '" LOAD "--job 10ms; " LOAD
			  "--bypass --job 60ms'");
	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);
	EXPECT_STREQ("estimated", text_at(first_run(), "/busy_accuracy"));
	/* Neither that process nor ROCm's work on another card spoils the next run. */
	start("sleep .2; exec " LOAD "--card 1 --bypass --job 20ms");
	result = run(GATE "--max gpu_time=501ms -- " LOAD "--job 10ms --count 50");
	EXPECT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_STREQ("exact", text_at(first_run(), "/busy_accuracy"));
}

TEST_F(lab, a_running_rocm_process_gets_the_cards_time)
{
	struct child target = start("exec " LOAD "--bypass --job 10ms --period 20ms --count 0");

	sleep_ms(600);
	must(RUN "--pid %d -t 2s", target.pid);
	EXPECT_WITHIN_PERCENT(1e9, number_at(first_run(), "/gpu_time_ns"), 10);
	EXPECT_TRUE(is_null(first_run(), "/jobs"));
	finish(&target, SIGTERM);
	sleep_ms(600);
}

TEST_F(lab, work_that_bypasses_the_scheduler_is_estimated_or_refused)
{
	const char *gate = GATE "--max gpu_time=100ms -- sh -c '" LOAD "--card 1; " LOAD
				"--card 1 --bypass --job 50ms --count 40'";
	struct result result = run("%s", gate);
	struct child rival;

	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);
	EXPECT_CONTAINS(result.err, "GPU time is an estimate");
	EXPECT_WITHIN_PERCENT(2e9, number_at(first_run(), "/gpu_time_ns"), 10);
	EXPECT_WITHIN_PERCENT(2e9, number_at(first_run(), "/processes/0/gpu_time_ns"), 10);
	rival = start("exec " LOAD "--card 1 --bypass --job 1ms --period 100ms --count 0");
	result = run("%s", gate);
	EXPECT_EQ(4, result.status);
	EXPECT_CONTAINS(result.err, "--scope device");
	finish(&rival, SIGTERM);
	sleep_ms(600);
	result = run(RUN "-d 1 --scope device -- " LOAD
			 "--card 1 --bypass --job 10ms --period 20ms --count 200");
	EXPECT_CONTAINS(result.err, "estimate");
	EXPECT_WITHIN_PERCENT(2e9, number_at(first_run(), "/gpu_time_ns"), 10);
	EXPECT_TRUE(is_null(first_run(), "/jobs"));
}

TEST_F(lab, budgets_pass_fail_and_never_pass_on_nothing)
{
	EXPECT_EQ(0, run(GATE "--max gpu_time=21MS --min jobs=20 -- " LOAD "--count 20").status);
	EXPECT_EQ(1, run(GATE "--max gpu_time=19ms --warmup 1 -- " LOAD "--count 20").status);
	EXPECT_STREQ("fail", text_at(read_json(RESULT), "/verdict"));
	EXPECT_EQ(1, length_at(read_json(RESULT), "/runs"));
	EXPECT_EQ(4, run(GATE "--max gpu_time=1s -- true").status);
	EXPECT_EQ(4, run(GATE "--max gpu_time=1s -d 1 -- " LOAD).status);
	EXPECT_EQ(5, run(GATE "--max gpu_time=1s -- sh -c '" LOAD "; exit 3'").status);
	EXPECT_STREQ("command_failed", text_at(read_json(RESULT), "/verdict"));
}

TEST_F(lab, a_gate_samples_no_blocks_where_that_would_distort_power)
{
	static const char *const cases[][2] = {
		{ "--max jobs=99", "true" },
		{ "--max energy=1kJ", "false" },
		{ "--max power_peak=1kW", "false" },
		{ "--max energy=1kJ --block-rate 100", "true" },
		{ "--runs 3 --save /tmp/out/base", "false" },
		{ "--runs 3 --baseline /tmp/out/base --compare energy --tolerance 900 --inconclusive pass",
		  "false" },
	};
	const char *load = "-- " LOAD "--job 10ms --count 30";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		must(GATE "%s %s", cases[i][0], load);
		EXPECT_STREQ(cases[i][1], text_at(read_json(RESULT), "/blocks_sampled"))
		TH_LOG("%s", cases[i][0]);
		EXPECT_EQ(streq(cases[i][1], "true"),
			  json_object_object_length(at(first_run(), "/blocks_percent")) > 0);
	}
	EXPECT_EQ(NULL, strstr(must("cat " RESULT), "sampling raises"));
	EXPECT_CONTAINS(
		run(GATE "--runs 3 --baseline /tmp/out/base --compare energy --block-rate 100 %s",
		    load)
			.err,
		"blocks were not sampled for the baseline, and were for the command");
}

#define CLOCK_FILE "/sys/bus/pci/devices/" CARD0 "/hwmon/hwmon*/freq1_input"

TEST_F(lab, a_baseline_catches_a_regression_and_survives_it)
{
	const char *load = LOAD "--count 10 --job", *saved;
	struct result result;

	/* The simulated clock follows the load, so it is pinned as a user would pin a real one. */
	must("echo 500000000 >/tmp/clock && mount --bind /tmp/clock " CLOCK_FILE);
	must(GATE "--save /tmp/out/base --runs 4 -- %s 100us", load);
	saved = must("cat /tmp/out/base");
	result = run(GATE "--baseline /tmp/out/base --runs 4 -- %s 100us", load);
	EXPECT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_CONTAINS(result.err, "run 4 of 4");
	result = run(GATE "--baseline /tmp/out/base --save /tmp/out/base --runs 4 -- %s 110us",
		     load);
	EXPECT_EQ(1, result.status) TH_LOG("%s", result.err);
	EXPECT_NEAR(10, number_at(read_json(RESULT), "/checks/0/change_percent"), 1);
	EXPECT_STREQ(saved, must("cat /tmp/out/base"));

	must("echo 400000000 >/tmp/clock");
	must(GATE "--baseline /tmp/out/base --runs 4 -- %s 77us", load);
	result = run(GATE "--baseline /tmp/out/base --runs 4 -- %s 110us", load);
	EXPECT_EQ(3, result.status) TH_LOG("%s", result.err);
	must("umount " CLOCK_FILE);

	result = run(GATE "--baseline /tmp/out/base --runs 3 -- %s 100us --card 1", load);
	EXPECT_EQ(2, result.status);
	EXPECT_CONTAINS(result.err, "another card");
	must(GATE "--baseline /tmp/out/base --runs 3 --compare jobs --allow-other-card -- "
		  "%s 100us --card 1",
	     load);
}

TEST_F(lab, the_first_gate_creates_its_baseline_and_accept_replaces_it)
{
	const char *gate =
		GATE "--runs 3 --compare jobs --baseline /tmp/out/base --save /tmp/out/base";
	struct result result = run("%s -- " LOAD, gate);
	const char *saved;

	ASSERT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_CONTAINS(result.err, "saved 3 runs to /tmp/out/base");
	saved = must("cat /tmp/out/base");
	result = run("%s -- " LOAD "--count 2", gate);
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "--accept saves");
	EXPECT_EQ(1, run("%s --accept --max jobs=1 -- " LOAD "--count 2", gate).status);
	EXPECT_STREQ(saved, must("cat /tmp/out/base"));
	EXPECT_CONTAINS(must("%s --accept -- " LOAD "--count 2 2>&1", gate), "; accepted");
	EXPECT_NUMBER(2, number_at(read_json("/tmp/out/base"), "/runs/0/jobs"));
}

TEST_F(lab, a_baseline_command_takes_turns_with_the_new_one)
{
	struct result result =
		run(GATE "--runs 3 --compare jobs --baseline-command 'echo old; " LOAD
			 "--count 10' -- sh -c 'echo new; " LOAD "--count 11'");

	EXPECT_EQ(1, result.status);
	EXPECT_STREQ("old\nnew\nold\nnew\nold\nnew\n", result.out);
	EXPECT_EQ(3, length_at(read_json(RESULT), "/baseline/runs"));
}

TEST_F(lab, scope_cgroup_counts_only_our_cgroup_of_version_1)
{
	struct child neighbour = start(NEIGHBOUR);
	const char *gate = "echo $$ >/tmp/v1/job/cgroup.procs; exec %s" GATE
			   "--scope cgroup --max jobs=20 -- " LOAD "--count 20";

	must("mkdir -p /tmp/v1 && mount -t cgroup -o none,name=job none /tmp/v1 && mkdir /tmp/v1/job");
	must(gate, "");
	EXPECT_NUMBER(20, number_at(first_run(), "/jobs"));
	/* As in a container, where every path reads as "/". */
	deny_bpf();
	must(gate, "unshare --cgroup ");
	EXPECT_NUMBER(20, number_at(first_run(), "/jobs"));
	finish(&neighbour, SIGTERM);
	must("rmdir /tmp/v1/job && umount /tmp/v1");
}

TEST_F(lab, detaching_under_a_gate_is_no_pass)
{
	struct result result;

	/* While the pins have a group, root measures with programs of its own. */
	must("drmscope detach && drmscope attach");
	result = run(GATE "--max jobs=9 -- sh -c '" LOAD "; drmscope detach'");
	unlink("/tmp/run_test.ready");
	EXPECT_EQ(4, result.status);
	EXPECT_CONTAINS(result.err, "detached");
	/* With nothing pinned, it loads programs of its own. */
	must(RUN "-- " LOAD "--count 5");
	EXPECT_NUMBER(5, number_at(first_run(), "/jobs"));
}

TEST_HARNESS_MAIN
