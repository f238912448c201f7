// SPDX-License-Identifier: MIT
#include "session/measure.h"

#include "base/subtree.h"
#include "common/file.h"
#include "session/nvidia_run.h"

#define NO_MARKS "marks cannot be received without a file in /dev/shm: %s"

#define SNAPSHOT_INTERVAL_NS (100 * NS_PER_MS)
/* A driver's busy counter is an average over up to this much of the past. */
#define COUNTER_LAG_NS NS_PER_SEC
/* Short work shows in that counter after up to this long. */
#define COUNTER_DELAY_NS (300 * NS_PER_MS)

/* The limit for all runs of the command together. A kernel's name can take kilobytes. */
#define KEPT_KERNELS 1000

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
	*vec_add((word_list *)context) = below ? below : name;
}

void measure_skip(void *context, const char *phase)
{
	struct series *series = context;

	if (!*phase)
		cli_usage_error("--skip takes the name of a phase, not an empty string");
	series_add_new_word(series, &series->skipped, name_as_saved(&series->arena, phase));
}

void measure_parse(struct measure *measure, const struct cli_syntax *syntax, int argc, char **argv)
{
	const char **exports = measure->export_paths;
	const struct cli_option options[] = {
		OPT_TABLE(syntax->options),
		OPT_NUMBER(0, "runs", "N", &measure->runs, 1, MAX_RUNS,
			   "Measure N runs (1; 10 for a gate that saves or compares)"),
		OPT_NUMBER(0, "warmup", "N", &measure->warmup, 0, MAX_RUNS,
			   "Run N times before measuring"),
		OPT_CALL(0, "skip", "PHASE", measure_skip, &measure->result.series,
			 "Leave this phase out of every figure; repeatable"),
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
		OPT_DURATION(0, "wait-survivors", &measure->options.survivors_ns, 0,
			     "How long to go on counting processes that outlive the command (2s)"),
		INJECT_OPTIONS(&measure->options),
		OPT_END
	};
	struct cli_syntax all = *syntax;

	all.options = options;
	all.hidden = "--sysroot ";
	all.usage = all.usage ?: "-- COMMAND [ARG...]";
	all.takes_command = true;
	measure->options.survivors_ns = DEFAULT_SURVIVORS_NS;
	measure->options.interval_ns = SNAPSHOT_INTERVAL_NS;
	measure->argv = cli_parse(&measure->cli, CLI_SAMPLING, &all, argc, argv);
	if (exports[FORMAT_HTML])
		measure->result.timeline = &measure->timeline;
	measure->options.has_command = !measure->options.pid;
	if (measure->options.has_command && (!measure->argv || !measure->argv[0]))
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
	if (!err && measure->result.series.scope == SCOPE_CGROUP) {
		err = drmscope_watch_add_cgroup(session->watch, NULL);
		if (!subtree_of_self(measure->own_cgroup, sizeof(measure->own_cgroup)))
			*vec_add(&session->members.cgroups) = measure->own_cgroup;
	}
	vec_for_each(path, &measure->cgroups)
		err = err ?: drmscope_watch_add_cgroup(session->watch, *path);
	if (err)
		session_fail(session, "%s", session_strerror(session, err));
}

/* Without a watch, the snapshots still have the drivers' figures for a running process. */
static void try_watch_for_pid(struct measure *measure)
{
	struct session *session = &measure->session;
	int err;

	if (!session_has_totals(session))
		return;
	err = session_open_watch(session) ?:
		      drmscope_watch_set_root(session->watch, session->options.pid);
	if (!err)
		return;
	result_note(&measure->result, "jobs cannot be counted: %s", session_strerror(session, err));
	session_close_watch(session);
}

static void follow_jobs(struct measure *measure)
{
	struct session *session = &measure->session;

	vec_for_each(path, &measure->cgroups)
		*vec_add(&session->members.cgroups) = *vec_add(&measure->unseen_cgroups) = *path;
	if (session->options.pid && measure->result.series.scope == SCOPE_TREE &&
	    !measure->cgroups.count)
		try_watch_for_pid(measure);
	else if (!session->nvidia.cards.count || session_has_totals(session))
		open_watch(measure);
	measure->why_only_nvidia = session_inject(session);
	if (measure->why_only_nvidia)
		result_note(&measure->result, "only NVIDIA's cards are measured: %s",
			    measure->why_only_nvidia);
}

static void observe_job(void *context, const struct drmscope_job *job)
{
	run_totals_add_job(&((struct measure *)context)->totals, job);
}

static void observe_snapshot(void *context, const struct session_snapshot *snapshot)
{
	struct measure *measure = context;
	word_list *unseen = &measure->unseen_cgroups;

	sensor_stats_add(&measure->totals.sensors, snapshot);
	for (size_t i = unseen->count; i--;)
		if (cgroup_exists(unseen->items[i], measure->cli.options.cgroup_root,
				  snapshot->report))
			vec_remove(unseen, i);
}

void measure_open(struct measure *measure)
{
	struct session *session = &measure->session;
	bool names_phases;

	vec_for_each(check, &measure->result.checks)
		if (check->part.phase)
			*vec_add(&session->phases.named) = check->part.phase;
	session->phases.skipped = measure->result.series.skipped;
	names_phases = session->phases.named.count || session->phases.skipped.count;
	/* A CUDA kernel belongs to the phase in which it was launched. */
	session->options.queue_times |= names_phases;
	session_open(session);
	if (session->marks_err && names_phases)
		session_fail(session, NO_MARKS, strerror(-session->marks_err));
	else if (session->marks_err)
		result_note(&measure->result, NO_MARKS, strerror(-session->marks_err));
	if (!session_failed(session) && measure->result.series.scope != SCOPE_DEVICE)
		follow_jobs(measure);
	session_observe(session, &(struct session_observer){ .context = measure,
							     .job = observe_job,
							     .snapshot = observe_snapshot });
}

void measure_close(struct measure *measure)
{
	session_close(&measure->session);
	vec_free(&measure->session.phases.named);
	vec_free(&measure->session.members.cgroups);
	vec_free(&measure->unseen_cgroups);
	vec_free(&measure->cgroups);
	timeline_free(&measure->timeline);
	result_free(&measure->result);
}

static void wait_for_counters(struct measure *measure, uint64_t least_ns)
{
	struct session *session = &measure->session;
	uint64_t began_ns = monotonic_ns();

	while (!session_failed(session) &&
	       (monotonic_ns() - began_ns < least_ns ||
		sensor_stats_lags(&measure->totals.sensors)) &&
	       monotonic_ns() - began_ns < COUNTER_LAG_NS - SNAPSHOT_INTERVAL_NS) {
		session_wait(session, monotonic_ns() + SNAPSHOT_INTERVAL_NS);
		session_snapshot(session, RUN_AFTER);
	}
}

static void estimate_from_counters(struct measure *measure, struct series *series, struct run *run)
{
	wait_for_counters(measure, 0);
	sensor_stats_estimate(&measure->totals.sensors, run);
	nvidia_count_devices(&measure->session.nvidia, series, run);
	run->accuracy = RUN_ESTIMATED;
}

/*
 * So far `survivor` is any living process that has used a card. /proc shows who still has one open,
 * which is what counts. Where /proc cannot be read, and for CUDA, the first answer stays.
 */
static void check_survivors(struct measure *measure, struct series *series, struct run *run)
{
	struct session *session = &measure->session;
	const struct survivors *survivors = &session->survivors;
	bool has_hidden_jobs =
		survivors->are_hidden && session->has_only_totals && session->had_jobs_at_exit;

	if (survivors->with_card[0] || has_hidden_jobs)
		run->survivor = arena_strdup(
			&series->arena, has_hidden_jobs ? survivors->any : survivors->with_card);
	else if (!survivors->any[0] || (!survivors->are_hidden && !run->traced))
		run->survivor = NULL;
	if (survivors->any[0] && !run->survivor)
		result_note(
			&measure->result,
			"%s outlived the command; any GPU work that it starts later is not counted",
			survivors->any);
	if (session->has_jobs_left && !run->survivor)
		session_fail(session,
			     "the measurement is incomplete: the command's last jobs did not end");
}

/*
 * Only the pins of release 0.1.0 report cgroups in place of processes. They know only cgroup v2, in
 * which a container of cgroup v1 may be at the root, together with the whole machine.
 */
static bool may_count_whole_machine(const struct measure *measure,
				    const struct drmscope_record *report)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		if (drmscope_record_first(device, DRMSCOPE_SCOPE_CGROUP))
			return streq(measure->own_cgroup, "/") && has_cgroup_v1();
	return false;
}

static void count_from_watch(struct measure *measure, struct series *series, struct run *run)
{
	struct session *session = &measure->session;
	const struct drmscope_record *report = session_totals(session);

	run_totals_add_report(&measure->totals, report, !session->has_only_totals,
			      session->watch && drmscope_watch_dropped(session->watch));
	nvidia_check_run(&session->nvidia, report,
			 series->scope == SCOPE_CGROUP || measure->cgroups.count, series, run,
			 &measure->result);
	if (measure->why_only_nvidia && !run->cards.count &&
	    figure_is_valid(&run->figures[GPU_TIME]))
		run_set_unavailable(
			run, SUM_OF_JOBS, DRMSCOPE_NO_SUCH_READING,
			"the command used none of NVIDIA's cards, and the others are not measured");
	if (may_count_whole_machine(measure, report))
		run->uncounted =
			"the pins of release 0.1.0 do not follow cgroup v1; have root run drmscope attach";
	if (measure->unseen_cgroups.count)
		run->missing_cgroup = measure->unseen_cgroups.items[0];
	if (bypass_needs_counters(&measure->totals.sensors))
		wait_for_counters(measure, COUNTER_DELAY_NS);
}

static void set_figures(struct measure *measure, struct series *series, struct run *run)
{
	const struct exit_info *exit = &measure->session.command.exit;

	run->status = exit->status;
	run->figures[WALL_TIME] = figure_of(exit->wall_ns);
	run->figures[CPU_TIME] = figure_of(exit->cpu_ns);
	if (series->scope != SCOPE_DEVICE)
		count_from_watch(measure, series, run);
	else
		estimate_from_counters(measure, series, run);
	check_survivors(measure, series, run);
	run_totals_finish(&measure->totals, &measure->result);
	run->kernels.count = min_u64(run->kernels.count, KEPT_KERNELS / measure->runs);
}

struct run *measure_run(struct measure *measure, char *const *argv, struct series *series,
			enum run_role role, size_t number)
{
	off_t input_at = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct session *session = &measure->session;
	struct run *run = vec_add(&series->runs);

	run_totals_init(&measure->totals, series, run, &session->phases,
			series->scope == SCOPE_DEVICE ? NULL : &session->members);
	measure->totals.sensors.has_no_watch = !session->watch || measure->why_only_nvidia;
	measure->totals.sensors.follows_pid = session->options.pid;
	measure->totals.sensors.timeline = measure->result.timeline ? &measure->timeline : NULL;
	session_start(session, argv);
	while (session_is_running(session))
		session_step(session, LOOP_NO_DEADLINE);
	session_finish(session);
	if (session->command.exit.ended && !session_failed(session))
		set_figures(measure, series, run);
	command_release(&session->command);
	run_totals_free(&measure->totals);
	timeline_end_run(&measure->timeline, role, number);
	/* Each run gets the same input, if that is a file. */
	if (input_at >= 0 &&
	    (role == ROLE_WARMUP || role == ROLE_BASELINE || number < measure->runs))
		lseek(STDIN_FILENO, input_at, SEEK_SET);

	need_memory(!series->arena.failed);
	if (session->command.exit.ended && !session_failed(session))
		return run;
	series_drop_run(series);
	return NULL;
}

void measure_drop_run(struct series *series)
{
	series_drop_run(series);
	series_clear_job_times(series);
}

bool measure_can_export(const struct measure *measure)
{
	const char *const *paths = measure->export_paths;
	bool can = true;

	for (enum result_format format = 0; format < FORMAT_COUNT && can; format++) {
		for (enum result_format other = 0; paths[format] && other < format; other++)
			if (paths[other] && output_file_is_same(paths[format], paths[other]))
				cli_usage_error("two reports would be written to %s",
						paths[format]);
		can = output_file_can_write(paths[format]);
	}
	return can;
}

bool measure_export(const struct measure *measure)
{
	bool written = true;

	for (enum result_format format = 0; format < FORMAT_COUNT; format++)
		written &= result_save(measure->export_paths[format], format, &measure->result);
	return written;
}
