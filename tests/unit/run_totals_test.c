// SPDX-License-Identifier: GPL-2.0
/* From jobs, marks and snapshots to a verdict, on a made-up card whose true work is known. */
#include "session/figures.h"
#include "support/harness.h"

#define CARD "0000:03:00.0"
#define MS   NS_PER_MS
#define GIB  0x1p30

/* One run. The command is the cgroup /job. */
struct trial {
	struct measure_result result;
	struct phase_log log;
	struct members members;
	struct run_totals totals;
	uint64_t now_ns;
	/* What the kernel has counted: */
	uint64_t jobs, errors, busy_ns, timeouts, xids, lost_events, others_ns;
	double joules;
	bool has_dropped_events;
	bool had_queues;	 /* of ROCm, as the watch saw */
	const char *time_source; /* of `busy_ns` */
	const char *accuracy;
	const char *more_rows; /* of the watch's report */
};

static struct drmscope_record *report_of(const char *device)
{
	const char *text = formatted(
		"{\"schema\":1,\"time\":\"2026-01-05T09:30:01.000Z\",\"interval_ns\":100000000,\"devices\":[{\"id\":\"" CARD
		"\",%s}]}",
		device);
	struct drmscope_record *report;
	char message[256];

	if (drmscope_report_read_json(text, strlen(text), &report, message, sizeof(message)))
		give_up("%s: %s", message, text);
	return report;
}

static const char *process(const char *cgroup, double bytes, bool bypasses)
{
	return formatted(
		"{\"kind\":\"process\",\"name\":\"%s\",\"instance\":\"%s\",\"cgroup\":\"/%s\",\"exited\":false,\"memory_used_bytes\":%.0f,\"has_card_open\":%s,\"bypasses_scheduler\":%s}",
		cgroup, cgroup, cgroup, bytes, bytes ? "true" : "false",
		bypasses ? "true" : "false");
}

/* Lets 100 ms pass, at 100 W. */
static void snapshot(struct trial *trial, enum run_stage stage, double driver_percent, double bytes,
		     const char *processes)
{
	struct drmscope_record *report = report_of(formatted(
		"\"driver_busy_percent\":%f,\"memory_used_bytes\":%.0f,\"energy_joules\":%f,\"jobs\":0,"
		"\"xid_errors\":{\"13\":%ju},"
		"\"rings\":[{\"name\":\"gfx\",\"errors_by_cause\":{\"timeout\":%ju}}],\"processes\":[%s]",
		driver_percent, bytes, trial->joules += 10, (uintmax_t)trial->xids,
		(uintmax_t)trial->timeouts, processes));

	phase_log_advance(&trial->log, trial->now_ns += 100 * MS);
	sensor_stats_add(&trial->totals.sensors,
			 &(struct session_snapshot){ report, stage, trial->now_ns, NULL });
	drmscope_record_free(report);
}

/* @neighbour is on the card from before the run. */
static struct trial *begin(const char *skipped, const char *neighbour)
{
	struct trial *trial = kept(calloc(1, sizeof(*trial)));
	struct series *series = &trial->result.series;

	if (skipped)
		series_add_word(series, &series->skipped, skipped);
	trial->log.skipped = series->skipped;
	trial->timeouts = trial->xids = 7;
	trial->time_source = "scheduler";
	trial->accuracy = "exact";
	trial->more_rows = "";
	*vec_add(&trial->members.cgroups) = "/job";
	phase_log_begin(&trial->log, 0);
	run_totals_init(&trial->totals, series, vec_add(&series->runs), &trial->log,
			&trial->members);
	snapshot(trial, RUN_BEFORE, 0, 0, neighbour);
	trial->members.root = getpid();
	return trial;
}

static void mark(struct trial *trial, uint64_t after_ms, const char *name)
{
	phase_log_add_mark(&trial->log, trial->now_ns + after_ms * MS, name);
}

static struct drmscope_job job_at(const struct trial *trial, uint64_t queued_ms,
				  uint64_t started_ms, uint64_t done_ms)
{
	return (struct drmscope_job){ .device = CARD,
				      .engine = "graphics",
				      .name = "job",
				      .pid = 7,
				      .watched = true,
				      .queued_ns = trial->now_ns + queued_ms * MS,
				      .started_ns = trial->now_ns + started_ms * MS,
				      .done_ns = trial->now_ns + done_ms * MS };
}

static void count(struct trial *trial, const struct drmscope_job *job)
{
	trial->jobs++;
	trial->errors += job->failed;
	trial->busy_ns += job->done_ns - job->started_ns;
}

static void add(struct trial *trial, struct drmscope_job job)
{
	count(trial, &job);
	run_totals_add_job(&trial->totals, &job);
}

/* As i915 gives it. */
static void add_total(struct trial *trial, uint64_t ms)
{
	trial->more_rows = formatted(
		"%s,{\"kind\":\"process\",\"name\":\"intel\",\"busy_ns\":%ju,\"engines_ns\":{\"graphics\":%ju},\"jobs\":null,"
		"\"unavailable\":{\"jobs\":{\"reason\":\"no_such_reading\",\"detail\":\"no single jobs\"}}}",
		trial->more_rows, (uintmax_t)(ms * MS), (uintmax_t)(ms * MS));
}

static struct run *end(struct trial *trial)
{
	struct run *run = trial->result.series.runs.items;
	struct drmscope_record *report = report_of(formatted(
		"\"lost_events\":%ju,\"processes\":[{\"kind\":\"other\",\"busy_ns\":%ju},{\"kind\":\"process\",\"name\":\"job\",\"pid\":7,\"jobs\":%ju,\"errors\":%ju,\"busy_ns\":%ju,\"engines_ns\":{\"graphics\":%ju},\"bypasses_scheduler\":%s,"
		"\"busy_accuracy\":\"%s\",\"sources\":{\"jobs\":\"scheduler\",\"busy_ns\":\"%s\"}}%s]",
		(uintmax_t)trial->lost_events, (uintmax_t)trial->others_ns, (uintmax_t)trial->jobs,
		(uintmax_t)trial->errors, (uintmax_t)trial->busy_ns, (uintmax_t)trial->busy_ns,
		trial->had_queues ? "true" : "false", trial->accuracy, trial->time_source,
		trial->more_rows));

	run->figures[WALL_TIME] = figure_of(trial->now_ns - 100 * MS);
	run_totals_add_report(&trial->totals, report, true, trial->has_dropped_events);
	run_totals_finish(&trial->totals, &trial->result);
	run_totals_free(&trial->totals);
	drmscope_record_free(report);
	return run;
}

static enum verdict verdict_on(struct trial *trial, enum quantity quantity, const char *phase,
			       double limit)
{
	result_add_check(&trial->result, quantity, &(struct run_part){ .phase = phase }, CHECK_MAX,
			 limit);
	end(trial);
	result_judge(&trial->result);
	return trial->result.verdict;
}

static const char *notes_of(struct trial *trial)
{
	return series_join(&trial->result.series, &trial->result.notes, "\n");
}

TEST(a_job_belongs_to_the_phase_in_which_it_was_queued)
{
	struct trial *trial = begin(NULL, "");
	struct run *run;

	mark(trial, 10, "a");
	mark(trial, 50, "a");
	mark(trial, 30, "b");
	mark(trial, 80, "");
	add(trial, job_at(trial, 9, 11, 12));
	add(trial, job_at(trial, 10, 31, 33));
	add(trial, job_at(trial, 30, 60, 64));
	add(trial, job_at(trial, 79, 81, 89));
	add(trial, job_at(trial, 80, 85, 99));
	snapshot(trial, RUN_END, 0, 0, "");
	run = end(trial);
	ASSERT_EQ(2, run->phases.count);
	EXPECT_NUMBER(10e6, run_phase(run, "a")->figures[GPU_TIME].value);
	EXPECT_NUMBER(2, run_phase(run, "a")->figures[JOBS].value);
	EXPECT_NUMBER(50e6, run_phase(run, "a")->figures[WALL_TIME].value);
	EXPECT_NEAR(5, run_phase(run, "a")->figures[ENERGY].value, 1e-9);
	EXPECT_NUMBER(4e6, run_phase(run, "b")->figures[GPU_TIME].value);
	EXPECT_NUMBER(20, run_phase(run, "b")->figures[BUSY].value);
	EXPECT_NUMBER(29e6, run->figures[GPU_TIME].value);
	EXPECT_NUMBER(25, run->figures[ANY_BUSY].value);
}

TEST(a_range_is_a_phase_of_its_own_process_until_it_ends)
{
	struct trial *trial = begin(NULL, "");
	struct drmscope_range range = { .label = "forward",
					.pid = 7,
					.begin_ns = trial->now_ns + 20 * MS };
	struct drmscope_job kernel = job_at(trial, 25, 50, 60), stranger = kernel,
			    later = job_at(trial, 41, 60, 61);
	struct run *run;

	mark(trial, 10, "step");
	phase_log_add_range(&trial->log, &range);
	range.end_ns = trial->now_ns + 40 * MS;
	phase_log_add_range(&trial->log, &range);
	kernel.label = "k";
	stranger.pid = 8;
	/* Two streams at once. */
	add(trial, kernel);
	add(trial, kernel);
	add(trial, stranger);
	add(trial, later);
	snapshot(trial, RUN_END, 0, 0, "");
	run = end(trial);
	EXPECT_NUMBER(10e6, run_phase(run, "forward")->figures[GPU_TIME].value);
	EXPECT_NUMBER(2, run_phase(run, "forward")->figures[JOBS].value);
	EXPECT_NUMBER(20e6, run_phase(run, "forward")->figures[WALL_TIME].value);
	EXPECT_NUMBER(11e6, run_phase(run, "step")->figures[GPU_TIME].value);
}

TEST(a_skipped_phase_is_in_no_figure)
{
	struct trial *trial = begin("warmup", "");
	struct run *run;

	mark(trial, 0, "warmup");
	add(trial, job_at(trial, 1, 1, 91));
	snapshot(trial, RUN_DURING, 0, 8 * GIB, process("job", 8 * GIB, false));
	mark(trial, 0, "work");
	add(trial, job_at(trial, 1, 1, 11));
	snapshot(trial, RUN_END, 0, GIB, process("job", GIB, false));
	run = end(trial);
	EXPECT_NUMBER(10e6, run->figures[GPU_TIME].value);
	EXPECT_NUMBER(100e6, run->figures[WALL_TIME].value);
	EXPECT_NUMBER(1, run->figures[JOBS].value);
	EXPECT_NUMBER(10e6, run->figures[JOB_MAX].value);
	EXPECT_NUMBER(10, run->figures[BUSY].value);
	EXPECT_NUMBER(10, run->figures[ENERGY].value);
	EXPECT_NUMBER(GIB, run->figures[MEMORY_PEAK].value);
	EXPECT_NUMBER(10e6, run->processes.items->gpu_time_ns);
	EXPECT_NUMBER(10e6, share_named(&run->engines_ns, "graphics"));
}

TEST(a_named_phase_is_followed_beyond_the_limit)
{
	struct trial *trial = begin(NULL, "");

	*vec_add(&trial->log.named) = "last";
	for (int i = 0; i < 2 * MAX_PHASES; i++)
		mark(trial, 1, formatted("step %d", i));
	mark(trial, 2, "last");
	add(trial, job_at(trial, 3, 3, 9));
	snapshot(trial, RUN_END, 0, 0, "");
	EXPECT_EQ(VERDICT_FAIL, verdict_on(trial, GPU_TIME, "last", 5e6));
	EXPECT_EQ(MAX_PHASES + 1, trial->result.series.runs.items->phases.count);
	EXPECT_CONTAINS(notes_of(trial), "only the first 256 phases");
}

TEST(a_memory_peak_needs_a_reading_while_the_card_is_open)
{
	for (enum quantity peak = MEMORY_PEAK; peak <= PROCESS_MEMORY_PEAK; peak++) {
		struct trial *trial = begin(NULL, "");

		add(trial, job_at(trial, 1, 1, 20));
		/* It has closed the card, and then exits. */
		snapshot(trial, RUN_DURING, 0, 0, process("job", 0, false));
		snapshot(trial, RUN_END, 0, 0, "");
		EXPECT_EQ(VERDICT_CANNOT_MEASURE, verdict_on(trial, peak, NULL, 2 * GIB));
	}
}

TEST(a_process_that_no_reading_found_keeps_its_commands_peak_from_passing)
{
	static const struct {
		int read_pid; /* the jobs are those of pid 7 */
		enum quantity peak;
		double limit;
		enum verdict verdict;
	} cases[] = {
		{ 7, PROCESS_MEMORY_PEAK, 2 * GIB, VERDICT_PASS },
		{ 8, PROCESS_MEMORY_PEAK, 2 * GIB, VERDICT_INCONCLUSIVE },
		{ 8, PROCESS_MEMORY_PEAK, GIB / 2, VERDICT_FAIL },
		{ 8, MEMORY_PEAK, 2 * GIB, VERDICT_PASS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trial *trial = begin(NULL, "");
		int pid = cases[i].read_pid;

		add(trial, job_at(trial, 1, 1, 20));
		snapshot(trial, RUN_END, 0, GIB,
			 formatted("{\"pid\":%d,%s", pid, process("job", GIB, false) + 1));
		EXPECT_EQ(cases[i].verdict, verdict_on(trial, cases[i].peak, NULL, cases[i].limit))
		TH_LOG("case %zu", i);
		EXPECT_EQ(pid != 7, !!strstr(notes_of(trial), "only between two readings"));
	}
}

TEST(a_neighbours_memory_is_named_and_is_not_the_commands)
{
	for (enum quantity peak = MEMORY_PEAK; peak <= PROCESS_MEMORY_PEAK; peak++) {
		const char *neighbour = process("jupyter", 10 * GIB, false);
		struct trial *trial = begin(NULL, neighbour);

		add(trial, job_at(trial, 1, 1, 20));
		snapshot(trial, RUN_END, 0, 11 * GIB,
			 formatted("%s,{\"pid\":7,%s", neighbour, process("job", GIB, false) + 1));
		EXPECT_EQ(peak == MEMORY_PEAK ? VERDICT_FAIL : VERDICT_PASS,
			  verdict_on(trial, peak, NULL, 2 * GIB));
		EXPECT_CONTAINS(trial->result.reason, "(sampled)");
		EXPECT_EQ(peak == MEMORY_PEAK, !!strstr(notes_of(trial), "jupyter held 10GiB"));
	}
}

TEST(bypassing_work_is_estimated_only_if_it_is_the_commands_alone)
{
	static const struct {
		const char *other; /* has such work too */
		bool known_before;
		uint32_t others_ms;
		enum verdict verdict;
	} cases[] = {
		{ NULL, false, 0, VERDICT_FAIL },
		{ "rival", true, 0, VERDICT_CANNOT_MEASURE },
		{ "stranger", false, 0, VERDICT_CANNOT_MEASURE },
		{ NULL, false, 500, VERDICT_CANNOT_MEASURE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *other = cases[i].other ? process(cases[i].other, 0, true) : "";
		struct trial *trial = begin(NULL, cases[i].known_before ? other : "");

		add(trial, job_at(trial, 1, 1, 2));
		trial->others_ns = cases[i].others_ms * MS;
		for (int n = 0; n < 20; n++)
			snapshot(trial, RUN_DURING, 100, 0,
				 formatted("%s%s%s", other, *other ? "," : "",
					   process("job", 0, true)));
		EXPECT_EQ(cases[i].verdict, verdict_on(trial, GPU_TIME, NULL, 100e6))
		TH_LOG("case %zu", i);
		if (cases[i].verdict != VERDICT_FAIL)
			continue;
		EXPECT_NUMBER(2e9, trial->result.checks.items->value);
		EXPECT_CONTAINS(notes_of(trial), "GPU time is an estimate");
	}
}

TEST(a_card_whose_work_is_not_counted_voids_the_run_if_the_command_used_it)
{
	static const struct {
		const char *cgroup, *lost_events;
		enum verdict verdict;
	} cases[] = {
		{ "job", "null", VERDICT_CANNOT_MEASURE },
		{ "neighbour", "null", VERDICT_PASS },
		/* The watch counts this card's time, so it would have reported the command's. */
		{ "job", "0", VERDICT_PASS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trial *trial = begin(NULL, "");
		struct drmscope_record *report = report_of(formatted(
			"\"jobs\":0},{\"id\":\"second\",\"busy_ns\":1,\"busy_percent\":50,\"lost_events\":%s,\"processes\":[%s]",
			cases[i].lost_events, process(cases[i].cgroup, GIB, false)));

		add(trial, job_at(trial, 1, 1, 2));
		sensor_stats_add(&trial->totals.sensors,
				 &(struct session_snapshot){ .report = report, .stage = RUN_END });
		drmscope_record_free(report);
		EXPECT_EQ(cases[i].verdict, verdict_on(trial, GPU_TIME, NULL, 1e9))
		TH_LOG("case %zu: %s", i, trial->result.reason);
	}
}

enum fault {
	NONE,
	EVENT_DROPPED, /* the stream had no room, but the totals have the job */
	LOST,	       /* the kernel skipped its events */
	FAILED,
	HUNG,
	RESET_BY_NEIGHBOUR, /* it ends at once, with no error */
	DELAYED,	    /* a daemon queues it after the run */
	HIDDEN,		    /* it bypasses the scheduler */
	HIDDEN_AND_BRIEF,   /* so that no snapshot has its process */
	XID,		    /* its kernel is cut short, with no error of its own */
	TOTAL_ONLY,	    /* its driver counts time, but not jobs */
	FAULT_COUNT
};

/* A job of @ms milliseconds, and the 100 ms in which it falls. */
static void suffer(struct trial *trial, enum fault fault, uint64_t ms, const char *neighbour)
{
	bool ends_early =
		fault == FAILED || fault == HUNG || fault == RESET_BY_NEIGHBOUR || fault == XID;
	struct drmscope_job job = job_at(trial, 1, 1, ends_early ? 1 : 1 + ms);

	job.failed = fault == FAILED || fault == HUNG;
	job.error = fault == HUNG ? "timeout" : job.failed ? "fault" : NULL;
	trial->timeouts += fault == HUNG || fault == RESET_BY_NEIGHBOUR;
	trial->xids += fault == XID;
	trial->had_queues |= fault == HIDDEN_AND_BRIEF;
	trial->lost_events += fault == LOST;
	trial->has_dropped_events |= fault == EVENT_DROPPED;
	if (fault == DELAYED)
		trial->result.series.runs.items->survivor = "daemon";
	else if (fault == EVENT_DROPPED)
		count(trial, &job);
	else if (fault == TOTAL_ONLY)
		add_total(trial, ms);
	else if (fault != LOST && fault != HIDDEN && fault != HIDDEN_AND_BRIEF)
		add(trial, job);
	snapshot(trial, RUN_DURING, ends_early || fault == DELAYED ? 0 : ms, 0,
		 formatted("%s%s%s", neighbour, *neighbour ? "," : "",
			   process("job", 0, fault == HIDDEN)));
}

TEST(no_run_passes_a_limit_that_its_true_cost_is_over)
{
	int verdicts[VERDICT_COUNT] = { 0 };

	srand48(17);
	for (int number = 0; number < 1500; number++) {
		bool skips = lrand48() % 3 == 0, limits_phase = lrand48() % 3 == 0, is_sound = true;
		const char *neighbour = lrand48() % 4 ? "" : process("rival", 0, true);
		struct trial *trial = begin(skips ? "warmup" : NULL, neighbour);
		double true_ns = 0, limit_ns;
		enum verdict verdict;

		for (int i = 0; i < 6; i++) {
			enum fault fault = lrand48() % 8 ? NONE : lrand48() % FAULT_COUNT;
			uint64_t ms = 1 + lrand48() % 90;

			if (i == 0 || i == 2)
				mark(trial, 0, i ? "work" : "warmup");
			suffer(trial, fault, ms, neighbour);
			is_sound &= fault == NONE;
			true_ns += i >= 2 || !(skips || limits_phase) ? ms * MS : 0;
		}
		limit_ns = true_ns + (lrand48() % 2 ? 0.5e6 : -0.5e6);
		verdict = verdict_on(trial, GPU_TIME, limits_phase ? "work" : NULL, limit_ns);
		verdicts[verdict]++;
		if (true_ns > limit_ns)
			ASSERT_NE(VERDICT_PASS, verdict)
		TH_LOG("trial %d: %s", number, trial->result.reason);
		/* A gate that never passes would meet the condition above. */
		if (is_sound)
			ASSERT_EQ(true_ns > limit_ns ? VERDICT_FAIL : VERDICT_PASS, verdict)
		TH_LOG("trial %d: %s", number, trial->result.reason);
	}
	EXPECT_GT(verdicts[VERDICT_CANNOT_MEASURE], 200);
	EXPECT_GT(verdicts[VERDICT_PASS], 200);
}

TEST(a_driver_that_counts_only_time_gives_no_jobs_and_no_phases)
{
	struct trial *trial = begin(NULL, "");
	struct run *run;

	mark(trial, 0, "work");
	suffer(trial, NONE, 10, "");
	suffer(trial, TOTAL_ONLY, 20, "");
	EXPECT_EQ(VERDICT_PASS, verdict_on(trial, GPU_TIME, NULL, 30e6));
	run = trial->result.series.runs.items;
	EXPECT_NUMBER(30e6, run->figures[GPU_TIME].value);
	EXPECT_STREQ("no single jobs", figure_detail(&run->figures[JOBS]));
	EXPECT_FALSE(figure_is_valid(&run->figures[JOB_MAX]));
	EXPECT_FALSE(figure_is_valid(&run_phase(run, "work")->figures[GPU_TIME]));
}

TEST(long_running_compute_on_xe_is_in_no_phase_and_no_percentile)
{
	struct trial *trial = begin(NULL, "");
	struct run *run;

	trial->time_source = "intel";
	mark(trial, 0, "work");
	suffer(trial, NONE, 1, "");
	trial->busy_ns += 50 * MS;
	EXPECT_EQ(VERDICT_CANNOT_MEASURE, verdict_on(trial, GPU_TIME, "work", 10e6));
	run = trial->result.series.runs.items;
	EXPECT_NUMBER(51e6, run->figures[GPU_TIME].value);
	EXPECT_FALSE(figure_is_valid(&run->figures[JOB_MAX]));
}

TEST(waits_in_a_skipped_phase_on_xe_are_not_taken_from_the_rest)
{
	struct trial *trial = begin("warmup", "");
	struct run *run;

	trial->time_source = "intel";
	mark(trial, 0, "warmup");
	/* It ran for 10 ms of these 90. */
	suffer(trial, NONE, 90, "");
	trial->busy_ns -= 80 * MS;
	mark(trial, 0, "work");
	add(trial, job_at(trial, 1, 1, 31));
	suffer(trial, NONE, 30, "");
	EXPECT_EQ(VERDICT_FAIL, verdict_on(trial, GPU_TIME, NULL, 59e6));
	run = trial->result.series.runs.items;
	EXPECT_NUMBER(60e6, run->figures[GPU_TIME].value);
	EXPECT_NUMBER(60e6, share_named(&run->engines_ns, "graphics"));
	EXPECT_EQ(RUN_UPPER_BOUND, run->accuracy);
}

TEST(a_schedulers_upper_bound_says_so_and_shows_a_minimum_only_on_a_quiet_card)
{
	for (int is_shared = false; is_shared <= true; is_shared++) {
		struct trial *trial = begin(NULL, "");

		trial->accuracy = "upper_bound";
		trial->others_ns = is_shared ? 40 * MS : 0;
		suffer(trial, NONE, 90, "");
		result_add_check(&trial->result, BUSY, NULL, CHECK_MIN, 80);
		EXPECT_EQ(is_shared ? VERDICT_CANNOT_MEASURE : VERDICT_PASS,
			  verdict_on(trial, GPU_TIME, NULL, 1e9));
		EXPECT_STREQ(" (upper bound)", trial->result.checks.items[1].remark);
	}
}

TEST(a_job_that_fails_in_a_skipped_phase_counts_against_the_allowance)
{
	for (int allowed = 0; allowed <= 1; allowed++) {
		struct trial *trial = begin("warmup", "");

		mark(trial, 0, "warmup");
		suffer(trial, FAILED, 1, "");
		mark(trial, 0, "work");
		suffer(trial, NONE, 1, "");
		EXPECT_EQ(allowed ? VERDICT_PASS : VERDICT_FAIL,
			  verdict_on(trial, ERRORS, NULL, allowed));
	}
}

TEST(a_hang_of_the_commands_own_fails_and_a_neighbours_voids_the_run)
{
	struct trial *own = begin(NULL, ""), *allowed = begin(NULL, ""), *other = begin(NULL, "");

	suffer(own, HUNG, 1, "");
	EXPECT_EQ(VERDICT_FAIL, verdict_on(own, GPU_TIME, NULL, 1e9));
	EXPECT_CONTAINS(own->result.reason, "--max errors=N");
	suffer(allowed, HUNG, 1, "");
	EXPECT_EQ(VERDICT_PASS, verdict_on(allowed, ERRORS, NULL, 1));
	suffer(other, RESET_BY_NEIGHBOUR, 1, "");
	EXPECT_EQ(VERDICT_CANNOT_MEASURE, verdict_on(other, ERRORS, NULL, 1));
}

TEST_HARNESS_MAIN
