// SPDX-License-Identifier: MIT
#include <limits.h>

#include "base/clock.h"
#include "common/cli.h"
#include "common/loop.h"
#include "format/output.h"

#define OUTPUT_BYTES 65536 /* so that most reports take one write */

struct stat_command {
	struct cli cli;
	struct loop loop;
	uint64_t interval_ns;
	uint64_t count; /* 0 for no end */
	bool json;
	bool csv;
	unsigned int scopes; /* a bit for each kind of row that was asked for */
	VEC(int) pids;
	word_list cgroups;
	table_rows rows;
};

static void add_pid(void *context, const char *value)
{
	struct stat_command *stat = context;

	if (!vec_append(&stat->pids, option_number("pid", value, 1, INT_MAX)))
		cli_usage_error("%s", strerror(ENOMEM));
}

static void parse_options(struct stat_command *stat, int argc, char **argv)
{
	bool rings = false, partitions = false, processes = false, cgroups = false;
	const struct cli_option options[] = {
		OPT_DURATION('i', "interval", &stat->interval_ns, NS_PER_MS,
			     "Time between reports (1s)"),
		OPT_NUMBER('n', "count", "COUNT", &stat->count, 1, UINT32_MAX,
			   "Stop after this many reports"),
		OPT_FLAG(0, "json", &stat->json, "One JSON object a report, with every list"),
		OPT_FLAG(0, "csv", &stat->csv,
			 "One CSV row a device, or a ring, partition, process or cgroup"),
		OPT_FLAG(0, "rings", &rings, "With --csv, a row for each ring"),
		OPT_FLAG(0, "partitions", &partitions, "With --csv, a row for each partition"),
		OPT_FLAG(0, "processes", &processes, "Show processes"),
		OPT_FLAG(0, "cgroups", &cgroups, "Show cgroups"),
		OPT_CALL(0, "pid", "PID", add_pid, stat, "List only this process; repeatable"),
		OPT_LIST(0, "cgroup", "PATH", &stat->cgroups,
			 "List only this cgroup's subtree; repeatable"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Print a report at each interval: busy time, rings, sensors and blocks.",
		.options = options,
	};

	cli_parse(&stat->cli, CLI_SAMPLING, &syntax, argc, argv);
	if (stat->json && stat->csv)
		cli_usage_error("choose one of --json and --csv");
	if (stat->csv && rings + partitions + processes + cgroups > 1)
		cli_usage_error(
			"CSV has one kind of row: choose one of --rings, --partitions, --processes and --cgroups");
	/* --pid and --cgroup imply the section that they filter. */
	if (!rings && !partitions && !processes && !cgroups) {
		processes = stat->pids.count;
		cgroups = !processes && stat->cgroups.count;
	}
	stat->scopes = (rings ? 1U << DRMSCOPE_SCOPE_RING : 0) |
		       (partitions ? 1U << DRMSCOPE_SCOPE_PARTITION : 0) |
		       (processes ? 1U << DRMSCOPE_SCOPE_PROCESS : 0) |
		       (cgroups ? 1U << DRMSCOPE_SCOPE_CGROUP : 0);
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

static int write_report(struct stat_command *stat, const struct drmscope_record *report, bool first)
{
	enum drmscope_scope rows =
		stat->scopes ? __builtin_ctz(stat->scopes) : DRMSCOPE_SCOPE_DEVICE;

	if (stat->json) {
		drmscope_report_write_json(report, stdout); /* cli_flush() reports an error */
	} else if (stat->csv) {
		if (first)
			csv_write_header(stdout, rows);
		csv_write_report(stdout, report, rows);
	} else {
		return table_write_report(stdout, report, stat->scopes, &stat->rows);
	}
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
	struct drmscope *monitor;
	int status, err;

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
	vec_free(&stat.rows);
	return status;
}
