// SPDX-License-Identifier: MIT
#include "session/measure.h"

#include "base/clock.h"
#include "common/file.h"
#include "session/nvidia_run.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

#define SNAPSHOT_INTERVAL_NS (100 * NS_PER_MS)
/* A driver's busy counter is an average over up to this much of the past. */
#define COUNTER_LAG_NS NS_PER_SEC

static void set_scope(void *context, const char *name)
{
	struct measure *measure = context;
	enum scope scope = 0;

	while (!streq(name, scope_names[scope]))
		if (++scope == SCOPE_KINDS)
			cli_usage_error("--scope takes tree, cgroup or device, not '%s'", name);
	measure->result.series.scope = scope;
	measure->scope_given = true;
}

/* A cgroup may also be given by its directory. */
static void add_cgroup(void *context, const char *name)
{
	const char *below = after_prefix(name, CGROUP_MOUNT "/");

	/* An empty path, as from an unset variable, would count the whole machine. */
	if (!*name)
		cli_usage_error("--cgroup takes a path, not an empty string");
	if (!vec_append((word_list *)context, below ? below : name))
		cli_usage_error("%s", strerror(ENOMEM));
}

void measure_parse(struct measure *measure, const struct cli_syntax *syntax, int argc, char **argv)
{
	const char **exports = measure->export_paths;
	const struct cli_option options[] = {
		OPT_TABLE(syntax->options),
		OPT_HEADING("Reports:"),
		OPT_TEXT(0, "export-json", "FILE", &exports[FORMAT_JSON],
			 "Write the result as JSON"),
		OPT_TEXT(0, "export-html", "FILE", &exports[FORMAT_HTML],
			 "Write a web page with charts"),
		OPT_HEADING("What is measured:"),
		OPT_CALL(
			0, "scope", "SCOPE", set_scope, measure,
			"What to count: the command's tree, our cgroup, or an estimate for the whole device"),
		OPT_CALL(0, "cgroup", "PATH", add_cgroup, &measure->cgroups,
			 "Also count this cgroup's subtree; repeatable"),
		OPT_TEXT(0, "user", "NAME", &measure->options.user, "Run the command as this user"),
		OPT_DURATION(0, "timeout", &measure->options.timeout_ns, NS_PER_MS,
			     "Kill a run that takes longer"),
		INJECT_OPTIONS(&measure->options),
		OPT_END
	};
	struct cli_syntax all = *syntax;

	all.options = options;
	all.hidden = "--sysroot ";
	all.usage = "-- COMMAND [ARG...]";
	all.takes_command = measure->options.has_command = true;
	measure->options.interval_ns = SNAPSHOT_INTERVAL_NS;
	measure->argv = cli_parse(&measure->cli, CLI_SAMPLING, &all, argc, argv);
	if (exports[FORMAT_HTML])
		measure->result.timeline = &measure->timeline;
	if (!measure->argv || !measure->argv[0])
		cli_usage_error("%s needs a command: drmscope %s [OPTION...] -- COMMAND", argv[0],
				argv[0]);
	if (measure->result.series.scope == SCOPE_DEVICE && measure->cgroups.count)
		cli_usage_error("--scope device counts every process, so --cgroup has no effect");
	series_describe(&measure->result.series, measure->argv);
	session_init(&measure->session, &measure->cli, &measure->options);
}

/* Where bpf() is denied, the pinned file `totals` still tells what each cgroup has used. */
static void open_totals(struct measure *measure)
{
	struct measure_result *result = &measure->result;
	struct session *session = &measure->session;
	const char *why = series_printf(&result->series, "%s", session_strerror(session, -ENOTSUP));

	measure->cli.error_shown = false;
	if (session_open_totals(session))
		session_fail(session,
			     "jobs cannot be counted: %s; for work that bypasses the scheduler, "
			     "--scope device gives an estimate",
			     why);
	else if (result->series.scope == SCOPE_TREE && measure->scope_given)
		session_fail(
			session,
			"a process tree cannot be followed where bpf() is denied; --scope cgroup works here");
	else if (result->series.scope == SCOPE_TREE)
		result_note(
			result,
			"bpf() is denied here, so the whole cgroup is measured, as by --scope cgroup");
	if (!session_failed(session))
		result->series.scope = SCOPE_CGROUP;
}

static void open_watch(struct measure *measure)
{
	struct session *session = &measure->session;
	int err = session_open_watch(session);

	if (err == -ENOTSUP) {
		open_totals(measure);
		if (session_failed(session))
			return;
		err = 0;
	}
	if (!err && measure->result.series.scope == SCOPE_CGROUP)
		err = drmscope_watch_add_cgroup(session->watch, NULL);
	for (size_t i = 0; i < measure->cgroups.count && !err; i++)
		err = drmscope_watch_add_cgroup(session->watch, measure->cgroups.items[i]);
	if (err)
		session_fail(session, "%s", session_strerror(session, err));
}

static void follow_jobs(struct measure *measure)
{
	struct session *session = &measure->session;

	if (!session->nvidia.cards.count || session_has_scheduler(session))
		open_watch(measure);
	measure->why_only_nvidia = session_inject(session);
	if (measure->why_only_nvidia)
		result_note(&measure->result, "only NVIDIA's cards are measured: %s",
			    measure->why_only_nvidia);
}

static void observe_job(void *context, const struct drmscope_job *job)
{
	if (job->watched)
		job_totals_add_times(&((struct measure *)context)->jobs, job);
}

static void observe_snapshot(void *context, const struct session_snapshot *snapshot)
{
	sensor_stats_add(&((struct measure *)context)->sensors, snapshot);
}

void measure_open(struct measure *measure)
{
	struct session *session = &measure->session;

	session_open(session);
	if (!session_failed(session) && measure->result.series.scope != SCOPE_DEVICE)
		follow_jobs(measure);
	session_observe(session, &(struct session_observer){ .context = measure,
							     .job = observe_job,
							     .snapshot = observe_snapshot });
}

void measure_close(struct measure *measure)
{
	session_close(&measure->session);
	vec_free(&measure->cgroups);
	timeline_free(&measure->timeline);
	result_free(&measure->result);
}

static void estimate_from_counters(struct measure *measure, struct run *run)
{
	struct session *session = &measure->session;
	uint64_t until_ns = monotonic_ns() + COUNTER_LAG_NS - SNAPSHOT_INTERVAL_NS;

	while (!session_failed(session) && sensor_stats_lags(&measure->sensors) &&
	       monotonic_ns() < until_ns) {
		session_wait(session, monotonic_ns() + SNAPSHOT_INTERVAL_NS);
		session_snapshot(session, RUN_AFTER);
	}
	sensor_stats_estimate(&measure->sensors, run);
	nvidia_count_devices(&session->nvidia, measure->jobs.series, run);
	run->accuracy = RUN_ESTIMATED;
}

static void count_from_watch(struct measure *measure, struct run *run)
{
	struct session *session = &measure->session;
	bool has_survivors = session->command.exit.has_survivors;
	const struct drmscope_record *totals = session_totals(session);

	job_totals_add_report(&measure->jobs, totals);
	job_totals_finish(&measure->jobs, session->watch && drmscope_watch_dropped(session->watch));
	nvidia_check_run(&session->nvidia, totals,
			 measure->result.series.scope == SCOPE_CGROUP || measure->cgroups.count,
			 measure->jobs.series, run, &measure->result);
	if (measure->why_only_nvidia && !run->cards.count &&
	    figure_is_valid(&run->figures[GPU_TIME]))
		run_set_unavailable(
			run, SUM_OF_JOBS, DRMSCOPE_NO_SUCH_READING,
			"the command used none of NVIDIA's cards, and the others are not measured");
	if (session->has_only_totals) {
		run_set_unavailable(run, PERCENTILE, DRMSCOPE_PERMISSION_DENIED,
				    "single jobs cannot be followed without bpf()");
		if (has_survivors && session->had_jobs_at_exit)
			run->survivor = "a process";
	}
	/*
	 * Unfinished jobs are an error unless a process outlived the command. With a process tree,
	 * it must be one that used the GPU.
	 */
	if (session->has_jobs_left &&
	    !(measure->result.series.scope == SCOPE_TREE ? !!run->survivor : has_survivors))
		session_fail(session,
			     "the measurement is incomplete: the command's last jobs did not end");
}

/* ROCm's memory management goes through the scheduler, but its kernels do not. */
static bool has_only_copies(const struct run *run)
{
	return run->engines_ns.count == 1 && streq(run->engines_ns.items[0].name, "copy");
}

/* As for a process in `stat`, this is the share of the busiest engine. */
static void set_busy(struct run *run)
{
	double busy_ns = 0;

	vec_for_each(card, &run->cards)
		busy_ns = fmax(busy_ns, card->gpu_time_ns);
	/* A card's time is summed over engines, and an engine's over cards. */
	if (run->engines_ns.count)
		busy_ns = fmin(busy_ns, run->engines_ns.items[0].value);
	run->figures[BUSY] = run->figures[GPU_TIME];
	run->figures[BUSY].value = fmin(100 * busy_ns / run->figures[WALL_TIME].value, 100);
}

static void set_figures(struct measure *measure, struct run *run)
{
	const struct exit_info *exit = &measure->session.command.exit;

	run->status = exit->status;
	run->figures[WALL_TIME] = figure_of(exit->wall_ns);
	if (measure->result.series.scope != SCOPE_DEVICE)
		count_from_watch(measure, run);
	else
		estimate_from_counters(measure, run);
	sensor_stats_report(&measure->sensors, run);
	if (run->bypass && (!run->cards.count || has_only_copies(run)))
		run->figures[GPU_TIME] = (struct figure){
			.detail = "the work bypasses the scheduler; --scope device estimates it",
		};
	set_busy(run);
}

struct run *measure_run(struct measure *measure, char *const *argv, struct series *series)
{
	struct session *session = &measure->session;
	struct run *run = vec_add(&series->runs);

	job_totals_init(&measure->jobs, series, run);
	sensor_stats_init(&measure->sensors, series,
			  measure->result.timeline ? &measure->timeline : NULL);
	session_start(session, argv);
	while (command_is_running(&session->command))
		session_step(session, LOOP_NO_DEADLINE);
	session_finish(session);
	if (session->command.exit.ended && !session_failed(session))
		set_figures(measure, run);
	command_release(&session->command, session->timed_out);
	job_totals_free(&measure->jobs);
	sensor_stats_free(&measure->sensors);

	need_memory(!series->arena.failed);
	if (session->command.exit.ended && !session_failed(session))
		return run;
	series_drop_run(series);
	return NULL;
}

bool measure_can_export(const struct measure *measure)
{
	bool can = true;

	for (enum result_format format = 0; format < FORMAT_COUNT && can; format++)
		can = output_file_can_write(measure->export_paths[format]);
	return can;
}

bool measure_export(const struct measure *measure)
{
	bool written = true;

	for (enum result_format format = 0; format < FORMAT_COUNT; format++)
		written &= result_save(measure->export_paths[format], format, &measure->result);
	return written;
}
