// SPDX-License-Identifier: MIT
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/subtree.h"
#include "common/cli.h"
#include "common/loop.h"
#include "common/values.h"
#include "format/output.h"

#define SORT_KEYS    "busy, memory, time, jobs, wait, others, idle, energy, pid, user or name"
#define OUTPUT_BYTES 65536 /* so that most reports take one write */

struct stat_command {
	struct cli cli;
	struct loop loop;
	uint64_t interval_ns;
	uint64_t count; /* 0 for no end */
	bool json;
	bool csv;
	VEC(int) pids;
	word_list cgroups;
	struct table table;
};

static void add_pid(void *context, const char *value)
{
	struct stat_command *stat = context;

	if (!vec_append(&stat->pids, option_number("pid", value, 1, INT_MAX)))
		cli_usage_error("%s", strerror(ENOMEM));
}

static void check_options(struct stat_command *stat, const char *sort)
{
	struct table *table = &stat->table;

	if (stat->json && stat->csv)
		cli_usage_error("choose one of --json and --csv");
	if (stat->csv && table->rings + table->partitions + table->processes + table->cgroups > 1)
		cli_usage_error(
			"CSV has one kind of row: choose one of --rings, --partitions, --processes and --cgroups");
	if (sort && (stat->json || stat->csv))
		cli_usage_error("--sort is for the table, not for JSON or CSV");
	if (sort && !table_set_sort(table, sort))
		cli_usage_error("--sort takes " SORT_KEYS ", not '%s'", sort);
	/* --pid and --cgroup imply the section that they filter. */
	if (!table->rings && !table->partitions && !table->processes && !table->cgroups) {
		table->processes = stat->pids.count;
		table->cgroups = !table->processes && stat->cgroups.count;
	}
}

static void parse_options(struct stat_command *stat, int argc, char **argv)
{
	struct table *table = &stat->table;
	const char *sort = NULL;
	const struct cli_option options[] = {
		OPT_DURATION('i', "interval", &stat->interval_ns, NS_PER_MS,
			     "Time between reports (1s)"),
		OPT_NUMBER('n', "count", "COUNT", &stat->count, 1, UINT32_MAX,
			   "Stop after this many reports"),
		OPT_TEXT(0, "sort", "KEY", &sort, "Sort by " SORT_KEYS),
		OPT_HEADING("What to show:"),
		OPT_FLAG(0, "processes", &table->processes, "Every process, with all its columns"),
		OPT_FLAG(0, "cgroups", &table->cgroups, "Cgroups, containers and pods"),
		OPT_FLAG(0, "rings", &table->rings, "Each ring, with its jobs' times and waits"),
		OPT_FLAG(0, "partitions", &table->partitions,
			 "Partitions such as MIG's, with all their columns"),
		OPT_FLAG(0, "blocks", &table->blocks, "The load of each block of the chip"),
		OPT_FLAG(0, "sensors", &table->sensors, "Clocks, fans, the power cap and more"),
		OPT_CALL(0, "pid", "PID", add_pid, stat, "Only this process; repeatable"),
		OPT_LIST(0, "cgroup", "PATH", &stat->cgroups,
			 "Only this cgroup's subtree; repeatable"),
		OPT_HEADING("For programs:"),
		OPT_FLAG(0, "json", &stat->json, "One JSON object a report, with everything"),
		OPT_FLAG(0, "csv", &stat->csv, "One CSV row a card, or a ring, process or cgroup"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.usage = "[INTERVAL [COUNT]]",
		.doc = "Print the cards and who uses them, at each interval.\v"
		       "Examples:\n"
		       "  drmscope stat -n 1 --sort memory    who holds the most memory\n"
		       "  drmscope stat --rings 5             each ring's waits, every 5 s\n"
		       "  drmscope stat --json >night.json    for a script, or `top --replay`",
		.options = options,
		.max_arguments = 2,
	};
	char **arguments = cli_parse(&stat->cli, CLI_SAMPLING, &syntax, argc, argv);

	if (arguments[0])
		stat->interval_ns = option_duration_ns("interval", arguments[0], NS_PER_MS);
	if (arguments[0] && arguments[1])
		stat->count = option_number("count", arguments[1], 1, UINT32_MAX);
	check_options(stat, sort);
}

static int select_tenants(const struct stat_command *stat, struct drmscope *monitor)
{
	int err = 0;

	for (size_t i = 0; i < stat->pids.count && !err; i++)
		err = drmscope_select_pid(monitor, stat->pids.items[i]);
	for (size_t i = 0; i < stat->cgroups.count && !err; i++)
		err = drmscope_select_cgroup(monitor, stat->cgroups.items[i]);
	return err;
}

/* Whether the report has a cgroup in the subtree @path or, with no @path, the process @pid. */
static bool is_listed(const struct drmscope_record *report, int pid, const char *path)
{
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_record(tenant, device,
				path ? DRMSCOPE_SCOPE_CGROUP : DRMSCOPE_SCOPE_PROCESS)
			if (path ? subtree_has(path, text_or(tenant, DRMSCOPE_PATH, "")) :
				   u64_or(tenant, DRMSCOPE_PID, 0) == (uint64_t)pid)
				return true;
	return false;
}

/*
 * What of other users' processes cannot be seen, or NULL. Unless the driver lists them, their open
 * files are looked for in /proc. The scheduler's counts show only their jobs.
 */
static const char *what_is_hidden(const struct drmscope_record *report)
{
	const char *hidden = NULL;

	if (!access("/proc/1/fd", R_OK))
		return NULL;
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);

		if (!jobs || jobs->reason == DRMSCOPE_NO_CARD ||
		    valid_value(device, DRMSCOPE_DRIVER_PROCESS_COUNT))
			continue;
		if (jobs->reason != DRMSCOPE_VALID)
			return "other users' processes";
		hidden = "other users' memory and idle processes";
	}
	return hidden;
}

static void explain_missing_rows(const struct stat_command *stat,
				 const struct drmscope_record *report)
{
	bool is_live = !stat->cli.options.sysroot;
	const char *hidden = is_live && !stat->json && !stat->csv ? what_is_hidden(report) : NULL;

	if (hidden)
		cli_say("%s are hidden; run it as root to see them", hidden);
	vec_for_each(pid, &stat->pids) {
		if (is_listed(report, *pid, NULL))
			continue;
		if (is_live && kill(*pid, 0) && errno == ESRCH)
			cli_say("there is no process %d; without --pid, stat lists those that use a GPU",
				*pid);
		else
			cli_say("process %d has not used a GPU so far; --pid leaves out its children",
				*pid);
	}
	vec_for_each(path, &stat->cgroups)
		if (!is_listed(report, 0, *path))
			cli_say("no cgroup in %s has used a GPU so far; `drmscope stat --cgroups` lists those that have",
				*path);
}

static int write_report(struct stat_command *stat, const struct drmscope_record *report, bool first)
{
	enum drmscope_scope rows = stat->table.rings	  ? DRMSCOPE_SCOPE_RING :
				   stat->table.partitions ? DRMSCOPE_SCOPE_PARTITION :
				   stat->table.processes  ? DRMSCOPE_SCOPE_PROCESS :
				   stat->table.cgroups	  ? DRMSCOPE_SCOPE_CGROUP :
							    DRMSCOPE_SCOPE_DEVICE;

	if (first)
		explain_missing_rows(stat, report);
	if (first && stat->csv)
		csv_write_header(stdout, rows);
	if (stat->json)
		drmscope_report_write_json(report, stdout); /* cli_flush() reports an error */
	else if (stat->csv)
		csv_write_report(stdout, report, rows);
	else
		return table_write_report(stdout, &stat->table, report);
	return 0;
}

/* False after a stop signal, or once the reader of stdout has gone. */
static bool wait_for_timer(struct loop *loop, struct timer *timer)
{
	struct pollfd output = { .fd = STDOUT_FILENO }; /* asks only for errors */

	do {
		if (loop_wait(loop, &output, 1, timer->due_ns) || output.revents)
			return false;
	} while (!timer_expired(timer, monotonic_ns()));
	return true;
}

static int report_until_stopped(struct stat_command *stat, struct drmscope *monitor)
{
	const struct drmscope_record *report;
	struct timer timer;
	int err = select_tenants(stat, monitor);

	/* The first report's rates are measured from this snapshot. */
	if (!err)
		err = drmscope_snapshot(monitor, &report);
	cli_trim_heap();
	timer_init(&timer, stat->interval_ns, monotonic_ns());
	for (uint64_t done = 0; !err && (!stat->count || done < stat->count); done++) {
		if (!wait_for_timer(&stat->loop, &timer))
			break;
		loop_unblock_signals(&stat->loop);
		err = drmscope_snapshot(monitor, &report);
		cli_trim_heap();
		if (!err)
			err = write_report(stat, report, !done);
		if (!err && (err = cli_flush()))
			return err == -EPIPE ? EXIT_SUCCESS : EXIT_FAILURE;
		loop_block_signals(&stat->loop);
	}
	return err ? cli_failed(&stat->cli, "taking a snapshot", err) : EXIT_SUCCESS;
}

int stat_main(int argc, char **argv)
{
	struct stat_command stat = { .interval_ns = NS_PER_SEC };
	static char output[OUTPUT_BYTES];
	struct winsize terminal = { 0 };
	struct drmscope *monitor;
	int status, err;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	table_init(&stat.table, max_u64(terminal.ws_col, TABLE_WIDTH));
	parse_options(&stat, argc, argv);
	cli_refuse_huge_pages();
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	err = loop_init(&stat.loop);
	if (err)
		return cli_failed(&stat.cli, "catching signals", err);
	loop_catch_stop_signals(&stat.loop);
	status = cli_open_monitor(&stat.cli, &monitor);
	if (!status) {
		status = report_until_stopped(&stat, monitor);
		drmscope_close(monitor);
	}
	loop_close(&stat.loop);
	vec_free(&stat.pids);
	vec_free(&stat.cgroups);
	table_free(&stat.table);
	return status;
}
