// SPDX-License-Identifier: MIT
#include <limits.h>

#include "base/clock.h"
#include "common/cli.h"
#include "common/loop.h"
#include "format/output.h"

#define OUTPUT_BYTES 65536 /* so that most reports take one write */

enum {
	OPTION_JSON = 0x100,
	OPTION_CSV,
	OPTION_RINGS,
	OPTION_PROCESSES,
	OPTION_CGROUPS,
	OPTION_PID,
	OPTION_CGROUP,
};

struct stat_command {
	struct cli cli;
	struct loop loop;
	uint64_t interval_ns;
	uint64_t count; /* 0 for no end */
	bool json;
	bool csv;
	unsigned int scopes; /* a bit for each kind of row that was asked for */
	VEC(int) pids;
	VEC(const char *) cgroups;
	table_rows rows;
};

static const struct argp_option options[] = {
	{ "interval", 'i', "DURATION", 0, "Time between reports (1s)", 0 },
	{ "count", 'n', "COUNT", 0, "Stop after this many reports", 0 },
	{ "json", OPTION_JSON, NULL, 0, "One JSON object a report, with every list", 0 },
	{ "csv", OPTION_CSV, NULL, 0, "One CSV row a device, or a ring, process or cgroup", 0 },
	{ "rings", OPTION_RINGS, NULL, 0, "With --csv, a row for each ring", 0 },
	{ "processes", OPTION_PROCESSES, NULL, 0, "Show processes", 0 },
	{ "cgroups", OPTION_CGROUPS, NULL, 0, "Show cgroups", 0 },
	{ "pid", OPTION_PID, "PID", 0, "List only this process; repeatable", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "List only this cgroup's subtree; repeatable", 0 },
	{ 0 },
};

static void check_options(struct stat_command *stat)
{
	if (stat->json && stat->csv)
		cli_usage_error("choose one of --json and --csv");
	if (stat->csv && __builtin_popcount(stat->scopes) > 1)
		cli_usage_error(
			"CSV has one kind of row: choose one of --rings, --processes and --cgroups");
	/* --pid and --cgroup imply the section that they filter. */
	if (!stat->scopes && stat->pids.count)
		stat->scopes = 1U << DRMSCOPE_SCOPE_PROCESS;
	else if (!stat->scopes && stat->cgroups.count)
		stat->scopes = 1U << DRMSCOPE_SCOPE_CGROUP;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct stat_command *stat = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &stat->cli;
		return 0;
	case 'i':
		stat->interval_ns = cli_duration_ns("--interval", argument, NS_PER_MS);
		return 0;
	case 'n':
		stat->count = cli_number("--count", argument, 1, UINT32_MAX);
		return 0;
	case OPTION_JSON:
		stat->json = true;
		return 0;
	case OPTION_CSV:
		stat->csv = true;
		return 0;
	case OPTION_RINGS:
		stat->scopes |= 1U << DRMSCOPE_SCOPE_RING;
		return 0;
	case OPTION_PROCESSES:
		stat->scopes |= 1U << DRMSCOPE_SCOPE_PROCESS;
		return 0;
	case OPTION_CGROUPS:
		stat->scopes |= 1U << DRMSCOPE_SCOPE_CGROUP;
		return 0;
	case OPTION_PID:
		return vec_append(&stat->pids, cli_number("--pid", argument, 1, INT_MAX)) ? 0 :
											    ENOMEM;
	case OPTION_CGROUP:
		return vec_append(&stat->cgroups, argument) ? 0 : ENOMEM;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.doc = "Print a report at each interval: busy time, rings, sensors and blocks.",
	.children = (const struct argp_child[]){ { .argp = &cli_sampling_argp }, { 0 } },
};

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

	cli_parse(&argp, argc, argv, &stat);
	cli_refuse_huge_pages();
	check_options(&stat);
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
