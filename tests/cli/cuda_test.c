// SPDX-License-Identifier: GPL-2.0
/* `run`, `gate` and `record` on CUDA programs, with stand-ins for libcuda, libcupti and NVML. */
#include "support/cuda.h"

#include <signal.h>

#define MIB  (1 << 20)
#define WORK "program device 0 kernels k 100 5000 sync"

static struct result last;

/* Each command gets a card that has had no work. */
static void use_idle_card(void)
{
	setenv("STAND_IN_KERNELS", formatted("%s/kernels", scratch_dir()), 1);
	must(": >\"$STAND_IN_KERNELS\"");
}

#define CARD_OR_SKIP()            \
	do {                      \
		CUDA_OR_SKIP(13); \
		use_idle_card();  \
	} while (0)

static json_object *measure(const char *command, const char *options, const char *program)
{
	const char *path = formatted("%s/result.json", scratch_dir());

	last = run("drmscope %s %s --export-json %s -- %s", command, options, path, program);
	return parse_json(must("jq -c . %s", path));
}

static json_object *measure_run(const char *options, const char *program)
{
	return at(measure("run", options, program), "/runs/0");
}

static struct child start_neighbour(void)
{
	struct child neighbour = start("exec program device 0 say ready sleep 600000");

	next_line(&neighbour);
	return neighbour;
}

TEST(a_run_has_each_kernel_by_name_and_the_peak_of_its_allocations)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "program device 0 alloc 30 free alloc 20 copies 1000 "
			      "kernels _Z3addPfi 200 1000 kernels f 1 250000 sync");
	EXPECT_EQ(0, last.status);
	EXPECT_STREQ("exact", text_at(run, "/busy_accuracy"));
	EXPECT_NUMBER(453e6, number_at(run, "/gpu_time_ns"));
	EXPECT_NUMBER(3e6, number_at(run, "/engines_ns/copy"));
	EXPECT_NUMBER(204, number_at(run, "/jobs"));
	EXPECT_NUMBER(250e6, number_at(run, "/job_max_ns"));
	EXPECT_NUMBER(30 * MIB, number_at(run, "/process_memory_peak_bytes"));
	EXPECT_NUMBER(30 * MIB, number_at(run, "/processes/0/memory_peak_bytes"));
	EXPECT_EQ(2, length_at(run, "/kernels"));
	EXPECT_STREQ("f", text_at(run, "/kernels/0/name"));
	EXPECT_STREQ("add(float*, int)", text_at(run, "/kernels/1/name"));
	EXPECT_NUMBER(200e6, number_at(run, "/kernels/1/gpu_time_ns"));
	EXPECT_NUMBER(200, number_at(run, "/kernels/1/jobs"));
	EXPECT_CONTAINS(last.err, "kernel add(float*, int), 200 jobs");
	EXPECT_TRUE(is_null(run, "/errors"));
	EXPECT_TRUE(is_null(run, "/wait_time_ns"));
	EXPECT_TRUE(is_null(run, "/wait_p50_ns"));
	EXPECT_EQ(NULL, strstr(last.err, "note: GPU time"));
}

TEST(why_splits_a_cuda_programs_time_and_names_its_costliest_kernels)
{
	json_object *why;

	CARD_OR_SKIP();
	why = measure(
		"why", "",
		"program device 0 kernels _Z3addPfi 100 1000 kernels f 1 50000 sync sleep 1000");
	EXPECT_EQ(0, last.status);
	EXPECT_STREQ("starved", text_at(why, "/finding"));
	EXPECT_NUMBER(150e6, number_at(why, "/running_ns"));
	EXPECT_NUMBER(number_at(why, "/wall_ns") - 150e6,
		      number_at(why, "/blocked_ns") + number_at(why, "/starved_ns"));
	EXPECT_STREQ("no_such_reading", text_at(why, "/unavailable/behind_others_ns/reason"));
	EXPECT_STREQ("add(float*, int)", text_at(why, "/kernels/0/name"));
	EXPECT_CONTAINS(last.err, "100 x  add(float*, int)");
}

TEST(processes_that_share_the_card_count_once)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "sh -c 'program device 0 kernels long 1 1500000 say go sync | "
			      "{ read -r go; program device 0 kernels short 10 10000 sync; }'");
	EXPECT_NUMBER(1500e6, number_at(run, "/gpu_time_ns"));
	EXPECT_NUMBER(1600e6, sum(run, "/processes", "gpu_time_ns"));
	EXPECT_STREQ("exact", text_at(run, "/busy_accuracy"));
}

TEST(the_benchmarks_load_reads_as_it_counts_itself)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", formatted("%s/../bench/spin 20 5000 10000 4", stand_in_dir()));
	EXPECT_NUMBER(number_at(parse_json(last.out), "/busy_ns"), number_at(run, "/gpu_time_ns"));
	EXPECT_NUMBER(400e6, number_at(run, "/kernels/0/gpu_time_ns"));
}

/* The second name would take gigabytes. */
TEST(a_kernels_name_stays_text)
{
	char bomb[1024] = "_Z1f1pIiiE", *end = bomb + strlen(bomb);
	json_object *run;

	CARD_OR_SKIP();
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		end += sprintf(end, "S_IS%c_S%c_E", *digit, *digit);
	run = measure_run("",
			  formatted("program device 0 kernels \"$(printf 'a\\033[2J\\377')\" 1 900 "
				    "kernels %s 1 90 kernels _Z1gv 1 9 sync",
				    bomb));
	EXPECT_EQ(NULL, strchr(last.err, '\033'));
	EXPECT_STREQ(bomb, text_at(run, "/kernels/1/name"));
	EXPECT_STREQ("g()", text_at(run, "/kernels/2/name"));
}

FIXTURE(untraced){};
FIXTURE_SETUP(untraced)
{
}
FIXTURE_TEARDOWN(untraced)
{
}
FIXTURE_VARIANT(untraced)
{
	const char *options, *program, *cause;
};
FIXTURE_VARIANT_ADD(untraced, by_choice){ "--no-inject", WORK, "--no-inject was given" };
FIXTURE_VARIANT_ADD(untraced, exits_at_once){ "", WORK " _exit", "its last records" };
FIXTURE_VARIANT_ADD(untraced, like_vulkan){ "", "env -u CUDA_INJECTION64_PATH " WORK, "untraced" };
FIXTURE_VARIANT_ADD(untraced, profiles_itself){
	"",
	"program load libcupti.so.13 device 0 profiler torch kernels k 100 5000 sync stop-profiler",
	"may have been disturbed"
};

TEST_F(untraced, work_is_taken_from_the_counter_only_if_the_card_was_not_shared)
{
	struct child neighbour;
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run(variant->options, variant->program);
	EXPECT_WITHIN_PERCENT(500e6, number_at(run, "/gpu_time_ns"), 25);
	EXPECT_STREQ("estimated", text_at(run, "/busy_accuracy"));
	EXPECT_TRUE(is_null(run, "/jobs"));
	EXPECT_EQ(0, length_at(run, "/kernels"));
	EXPECT_CONTAINS(last.err, variant->cause);

	neighbour = start_neighbour();
	measure("gate", formatted("--max gpu_time=1m %s", variant->options), variant->program);
	EXPECT_EQ(4, last.status);
	EXPECT_CONTAINS(last.err, formatted("(pid %d) also had " H200 " open", neighbour.pid));
	finish(&neighbour, SIGKILL);
}

/* This profiler leaves no sign in the process: none of our buffers is out when it starts. */
TEST(the_counter_shows_work_that_the_records_lack)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "program load libcupti.so.13 device 0 kernels k 1 9 sync sleep 1000 "
			      "profiler quiet kernels k 100 5000 sync stop-profiler");
	EXPECT_STREQ("estimated", text_at(run, "/busy_accuracy"));
	EXPECT_WITHIN_PERCENT(500e6, number_at(run, "/gpu_time_ns"), 25);
}

TEST(another_tools_injection_reaches_the_command)
{
	CARD_OR_SKIP();
	last = run(
		"CUDA_INJECTION64_PATH=/opt/tool.so drmscope run -- sh -c 'printenv CUDA_INJECTION64_PATH; " WORK
		"'");
	EXPECT_STREQ("/opt/tool.so\n", last.out);
	EXPECT_CONTAINS(last.err, "gpu_time (estimate)");
	EXPECT_CONTAINS(last.err, "already set");
}

TEST(beside_a_neighbour_the_time_is_an_upper_bound)
{
	struct child neighbour;
	json_object *result;

	CARD_OR_SKIP();
	neighbour = start_neighbour();
	result = measure("gate", "--max gpu_time=501ms", WORK);
	EXPECT_EQ(0, last.status);
	EXPECT_STREQ("upper_bound", text_at(result, "/runs/0/busy_accuracy"));
	EXPECT_NUMBER(500e6, number_at(result, "/runs/0/gpu_time_ns"));
	EXPECT_TRUE(is_null(result, "/runs/0/others_gpu_time_ns"));
	measure("gate", "--min gpu_time=400ms", WORK);
	EXPECT_EQ(4, last.status);
	finish(&neighbour, SIGKILL);
}

/* The counter does not see copies, and NVML never lists the process. */
TEST(lost_records_are_not_an_exact_zero)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "env -u STAND_IN_KERNELS program device 0 copies 1000 sync _exit");
	EXPECT_STREQ("estimated", text_at(run, "/busy_accuracy"));
	EXPECT_TRUE(is_null(run, "/jobs"));
	EXPECT_CONTAINS(last.err, "its last records");
}

TEST(with_the_hosts_pids_an_earlier_run_is_no_neighbour)
{
	json_object *result;

	CARD_OR_SKIP();
	setenv("STAND_IN_TRAPS", "host_pids slow_contexts", 1);
	result = measure("gate", "--runs 2 --warmup 0 --max gpu_time=2s",
			 "program sleep 500 device 0 kernels k 1 1500000 sync");
	EXPECT_STREQ("exact", text_at(result, "/runs/0/busy_accuracy"));
	EXPECT_STREQ("exact", text_at(result, "/runs/1/busy_accuracy"));
}

TEST(with_the_hosts_pids_an_untraced_process_is_not_passed_as_a_neighbour)
{
	CARD_OR_SKIP();
	setenv("STAND_IN_TRAPS", "host_pids", 1);
	measure("gate", "--max gpu_time=700ms",
		"sh -c '" WORK "; env -u CUDA_INJECTION64_PATH " WORK "'");
	EXPECT_EQ(4, last.status);
	EXPECT_CONTAINS(last.err, "but the traced jobs only");
}

TEST(a_counter_that_missed_part_of_the_run_is_not_used)
{
	CARD_OR_SKIP();
	setenv("STAND_IN_TRAPS", "gpm_stops", 1);
	measure("gate", "--no-inject --max gpu_time=1m", WORK);
	EXPECT_EQ(4, last.status);
	EXPECT_CONTAINS(last.err, "for part of the run");
}

TEST(the_first_run_waits_for_nvml_to_start)
{
	CARD_OR_SKIP();
	setenv("STAND_IN_TRAPS", "slow_start", 1);
	EXPECT_WITHIN_PERCENT(500e6, number_at(measure_run("--no-inject", WORK), "/gpu_time_ns"),
			      25);
}

TEST(an_older_card_is_exact_too)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "program device 1 kernels k 1 50000 sync");
	EXPECT_STREQ(A100, text_at(run, "/devices/0/id"));
	EXPECT_NUMBER(50e6, number_at(run, "/gpu_time_ns"));
	EXPECT_STREQ("exact", text_at(run, "/busy_accuracy"));
}

TEST(a_gate_tells_five_percent_from_none)
{
	const char *program = "program device 0 kernels k 10 %d sync";
	const char *baseline = formatted("%s/baseline.json", scratch_dir());
	const char *options = formatted("-d " H200 " --runs 6 --warmup 0 --baseline %s", baseline);

	CARD_OR_SKIP();
	must("drmscope gate -d " H200 " --runs 6 --warmup 0 --save %s -- %s 2>&1", baseline,
	     formatted(program, 2400));
	EXPECT_STREQ("pass",
		     text_at(measure("gate", options, formatted(program, 2400)), "/verdict"));
	EXPECT_STREQ("fail",
		     text_at(measure("gate", options, formatted(program, 2520)), "/verdict"));
	must("jq '.runs[] += {busy_accuracy: \"upper_bound\", others_gpu_time_ns: null}' %s >%s.shared",
	     baseline, baseline);
	EXPECT_STREQ("inconclusive", text_at(measure("gate", formatted("%s.shared", options),
						     formatted(program, 2400)),
					     "/verdict"));
	measure("gate", formatted("%s --no-inject --compare wall_time", options),
		formatted(program, 2400));
	EXPECT_EQ(4, last.status);
	EXPECT_CONTAINS(last.err, "only some of the runs were traced");
}

TEST(a_limit_on_waits_turns_queue_times_on)
{
	CARD_OR_SKIP();
	measure("gate", "--max wait_p99=1ms", "program device 0 kernels k 3 200000 sync");
	EXPECT_EQ(1, last.status);
}

/* The launches return at once, so most kernels start after their range has ended. */
#define RANGES "push a kernels k 4 50000 pop push b push inner kernels g 1 20000 pop pop sync"

TEST(a_kernel_belongs_to_the_outermost_range_in_which_it_was_launched)
{
	json_object *run;

	CARD_OR_SKIP();
	run = measure_run("", "program push setup device 0 pop " RANGES);
	ASSERT_EQ(3, length_at(run, "/phases"));
	EXPECT_NUMBER(200e6, number_at(find(run, "/phases", "name", "a"), "/gpu_time_ns"));
	EXPECT_NUMBER(1, number_at(find(run, "/phases", "name", "b"), "/jobs"));
	measure("gate", "--skip a --max gpu_time=21ms --max gpu_time@b=19ms",
		"program device 0 " RANGES);
	EXPECT_CONTAINS(last.err, "pass  gpu_time is 20ms");
	EXPECT_CONTAINS(last.err, "fail  gpu_time@b is 20ms");
	measure_run("", "program device 0 " RANGES);
	EXPECT_CONTAINS(last.err, "in the phase in which it started");
}

TEST(a_running_process_gets_an_estimate)
{
	struct child process;
	json_object *run;
	const char *path = formatted("%s/result.json", scratch_dir());

	CARD_OR_SKIP();
	process = start("exec program device 0 kernels k 600 100000 say ready sync");
	next_line(&process);
	must("drmscope run --pid %d -t 2s --export-json %s", process.pid, path);
	finish(&process, SIGKILL);
	run = at(parse_json(must("jq -c . %s", path)), "/runs/0");
	EXPECT_STREQ("estimated", text_at(run, "/busy_accuracy"));
	EXPECT_BETWEEN(50, 100, number_at(run, "/busy_percent"));
	EXPECT_TRUE(is_null(run, "/jobs"));
}

TEST(a_command_with_no_gpu_work_never_passes)
{
	CARD_OR_SKIP();
	measure("gate", "--max gpu_time=1s", "true");
	EXPECT_EQ(4, last.status);
}

/* Returns "TRACK|NAME|DURATION" for each slice. */
static const char *record(const char *options, const char *program)
{
	const char *path = formatted("%s/trace", scratch_dir());

	last = run("drmscope record -o %s %s -- %s", path, options, program);
	return must("protoc --decode perfetto.Trace -I user/tools/format perfetto.proto <%s | "
		    "awk -f tests/record/slices.awk | cut -f 1,3,5 --output-delimiter '|' | "
		    "sed 's/(program [0-9]*)/(P)/'",
		    path);
}

TEST(a_trace_has_a_track_for_each_stream_and_the_ranges)
{
	const char *page = formatted("%s/page.html", scratch_dir()), *slices;

	CARD_OR_SKIP();
	slices = record(formatted("--export-html %s", page),
			"program device 0 push step kernels _Z1fv 1 700000 stream kernels g 1 2000 "
			"sync pop");
	EXPECT_EQ(0, last.status);
	EXPECT_CONTAINS(slices, "stream 7 (P)|f()|700000000\n");
	EXPECT_CONTAINS(slices, "stream 8 (P)|g|2000000\n");
	EXPECT_CONTAINS(slices, "NVTX ranges|step|");
	EXPECT_EQ(NULL, strstr(slices, "wait for"));
	EXPECT_EQ(NULL, strstr(slices, "jobs"));
	EXPECT_CONTAINS(must("cat %s", page), "<bdi>f()</bdi>");
	EXPECT_EQ(NULL, strstr(must("cat %s", page), "702ms"));
	EXPECT_CONTAINS(record("--queue-times", "program device 0 kernels k 2 9000 sync"),
			"wait for stream 7");
	EXPECT_CONTAINS(record("", "sh -c 'drmscope mark shadows; program device 0 kernels k 1 9'"),
			"Phases|shadows|");
}

TEST(a_trace_says_when_it_lacks_jobs)
{
	CARD_OR_SKIP();
	EXPECT_CONTAINS(record("", WORK " _exit"), "drmscope|jobs may be missing|");
	EXPECT_CONTAINS(last.err, "its last records");
	EXPECT_CONTAINS(record("--no-inject", WORK), "no jobs are recorded");
}

TEST_HARNESS_MAIN
