// SPDX-License-Identifier: MIT
/* Measures a command or a running process, and says where its time went. */
#include <limits.h>
#include <sys/stat.h>

#include "base/dir.h"
#include "cmd/why/why.h"
#include "common/file.h"

#define DEFAULT_TIME_NS	     (10 * NS_PER_SEC)
#define SNAPSHOT_INTERVAL_NS (50 * NS_PER_MS)
#define SCAN_INTERVAL_NS     (200 * NS_PER_MS)
#define MEAN_SAMPLE_GAP_NS   (10 * NS_PER_MS)
/* CUDA's jobs arrive in batches, up to about this long after they end. */
#define INJECTED_LAG_NS NS_PER_SEC
/* The split advances once it holds this many more jobs and samples, which bounds its memory. */
#define BATCH_ITEMS 16384

static void parse_options(struct why *why, int argc, char **argv)
{
	const struct cli_option options[] = {
		OPT_NUMBER('p', "pid", "PID", &why->options.pid, 1, INT_MAX,
			   "A running process, with its descendants"),
		OPT_DURATION('t', "time", &why->duration_ns, NS_PER_MS,
			     "Measure for this long (10s with --pid)"),
		OPT_PATH(0, "export-json", "FILE", &why->json_path,
			 "Also write the result as JSON"),
		OPT_FLAG(0, "no-inject", &why->options.no_inject,
			 "Load nothing into CUDA processes"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "--pid PID\n-- COMMAND [ARG...]",
		.doc = "Say where a program's time went, and who was in its way.\v"
		       "Examples:\n"
		       "  sudo drmscope why --pid 4242 -t 30s\n"
		       "  sudo drmscope why -- python train.py",
		.options = options,
		.hidden = "--sysroot --cgroup-root ",
		.takes_command = true,
	};

	why->argv = cli_parse(&why->cli, CLI_MONITOR, &syntax, argc, argv);
	if (!why->options.pid == !why->argv || (why->argv && !why->argv[0]))
		cli_usage_error("why needs either --pid PID or -- COMMAND");
	if (!why->duration_ns)
		why->duration_ns = why->argv ? INT64_MAX : DEFAULT_TIME_NS;
	why->cli.options.flags = DRMSCOPE_NO_BLOCKS;
	why->options.interval_ns = SNAPSHOT_INTERVAL_NS;
	why->options.has_command = why->argv;
	why->options.queue_times = true;
}

/* The end of the measurement by the jobs' clock, as far as that is known yet. */
static uint64_t end_ns(const struct why *why)
{
	const struct exit_info *exit = &why->session.command.exit;

	return why->explainer.begin_ns +
	       min_u64(why->duration_ns, exit->ended ? exit->wall_ns : INT64_MAX);
}

static void observe_job(void *context, const struct drmscope_job *job)
{
	struct why *why = context;

	if ((job->queued_ns ? job->queued_ns : job->started_ns) >= end_ns(why))
		return;
	explainer_add_job(&why->explainer, job, job->watched);
	why->has_cuda_jobs |= !!job->label;
	if (job->label && streq(job->engine, "compute")) {
		struct why_kernel *kernel;

		need_memory(vec_extend(&why->kernels, job->label_index + 1UL));
		kernel = &why->kernels.items[job->label_index];
		kernel->name = job->label;
		kernel->gpu_time_ns += sub_u64(job->done_ns, job->started_ns);
		kernel->jobs++;
	}
}

static void observe_snapshot(void *context, const struct session_snapshot *snapshot)
{
	struct why *why = context;

	if (why->explainer.snapshot_ns < end_ns(why))
		untraced_add(&why->untraced, &why->session.members, snapshot->report);
	explainer_add_snapshot(&why->explainer, snapshot->report, snapshot->time_ns);
}

static void name_subject(struct why *why)
{
	struct owner *subject = &why->subject;
	char name[64] = "?", path[32];
	struct stat status;

	subject->pid = why->session.command.exit.pid;
	read_text_file(name, sizeof(name), "/proc/%u/comm", subject->pid);
	copy_text(subject->name, sizeof(subject->name), why->argv ? basename(why->argv[0]) : name);
	snprintf(path, sizeof(path), "/proc/%u", subject->pid);
	subject->uid = why->argv ? getuid() : stat(path, &status) ? UID_UNKNOWN : status.st_uid;
}

/* Returns whether there is something to measure. */
static bool start(struct why *why)
{
	struct session *session = &why->session;
	const struct exit_info *exit = &session->command.exit;
	int err;

	session_open(session);
	if (!session_failed(session) && session_has_scheduler(session)) {
		err = session_open_watch(session);
		if (err)
			session_fail(session, "%s", session_strerror(session, err));
		else
			why->dependencies_err = drmscope_watch_follow_dependencies(session->watch);
	}
	if (session->monitor)
		session_inject(session);
	if (!session_failed(session))
		session_start(session, why->argv);
	if (session_failed(session) || !exit->started_ns)
		return false;
	explainer_init(&why->explainer, exit->started_ns - time_namespace_offset_ns("monotonic"),
		       why->options.pid);
	session_observe(session, &(struct session_observer){ .context = why,
							     .job = observe_job,
							     .snapshot = observe_snapshot });
	name_subject(why);
	if (!why->argv && isatty(STDERR_FILENO))
		cli_say("watching %s for %g s; Ctrl-C ends it sooner", why->subject.name,
			why->duration_ns / 1e9);
	return true;
}

static size_t items_in(const struct time_split *split)
{
	return split->jobs.count + split->samples.count + split->throttlings.count;
}

/* The outstanding jobs are listed first, so that one which ends meanwhile comes with the poll. */
static void advance(struct why *why, uint64_t until_ns)
{
	struct session *session = &why->session;
	int err = session->watch ? drmscope_watch_outstanding(session->watch, observe_job, why) : 0;

	session_step(session, 0);
	if (!err && !(err = why->explainer.err))
		err = time_split_advance(&why->explainer.split, min_u64(until_ns, end_ns(why)));
	if (err)
		session_fail(session, "the measurement is incomplete: %s",
			     session_strerror(session, err));
	why->items_left = items_in(&why->explainer.split);
}

static void sample_threads(struct why *why)
{
	struct thread_sample sample = { session_now_ns(&why->session),
					threads_sample(&why->threads) };

	if (sample.state != THREAD_STATES)
		*vec_add(&why->explainer.split.samples) = sample;
}

static void measure(struct why *why)
{
	struct session *session = &why->session;
	struct explainer *explainer = &why->explainer;
	uint64_t lag_ns = session->is_injected ? INJECTED_LAG_NS : 0;
	struct timer scans = { .interval_ns = SCAN_INTERVAL_NS };
	struct timer polls = { .interval_ns = SNAPSHOT_INTERVAL_NS / 2 };
	unsigned int seed = getpid();

	while (session_is_running(session) && !session_failed(session) &&
	       session_now_ns(session) < end_ns(why) + lag_ns) {
		if (timer_expired(&scans, monotonic_ns()))
			threads_scan(&why->threads, session->members.root, !why->argv,
				     session->watch);
		if (timer_expired(&polls, monotonic_ns()))
			session_step(session, 0);
		if (items_in(&explainer->split) >= why->items_left + BATCH_ITEMS)
			advance(why, sub_u64(explainer->snapshot_ns, lag_ns));
		/* A fixed period would lock on to a frame rate. */
		session_wait(session, monotonic_ns() + rand_r(&seed) % (2 * MEAN_SAMPLE_GAP_NS));
		sample_threads(why);
	}
	if (session->is_injected && session->command.exit.ended)
		session_finish(session);
	else
		session_snapshot(session, RUN_END);
	threads_read_totals(&why->threads);
	explainer->is_ending = true;
	if (!session_failed(session))
		advance(why, TIME_NEVER);
}

static int write_json(FILE *out, const void *report)
{
	why_write_json(out, report);
	return 0;
}

/* A command has stdout to itself, and so has JSON that goes there. */
static bool write_report(struct why *why)
{
	bool to_stderr = why->argv || (why->json_path && output_file_is_stream(why->json_path));
	struct why_report report;

	why_make_report(why, &report);
	if (session_failed(&why->session))
		return false;
	why_write_text(to_stderr ? stderr : stdout, &report);
	return (!why->json_path ||
		output_file_succeeded(why->json_path,
				      output_file_save(why->json_path, write_json, &report))) &&
	       (to_stderr || !cli_flush());
}

int why_main(int argc, char **argv)
{
	struct why *why = need_memory(calloc(1, sizeof(*why)));
	struct session *session = &why->session;
	bool failed;
	int status;

	out_of_memory_status = STATUS_OWN_FAILURE;
	parse_options(why, argc, argv);
	session_init(session, &why->cli, &why->options);
	failed = !output_file_can_write(why->json_path);
	if (!failed && start(why)) {
		measure(why);
		failed = !session_failed(session) && !write_report(why);
	}
	if (session_failed(session))
		cli_say("%s", session->error);
	failed |= session_failed(session) && !session->command.exit.exec_error;
	session_close(session);
	status = failed ? STATUS_OWN_FAILURE : session->command.exit.status;
	explainer_free(&why->explainer);
	threads_free(&why->threads);
	vec_free(&why->kernels);
	arena_free(&why->notes);
	free(why);
	return status;
}
