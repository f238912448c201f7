// SPDX-License-Identifier: GPL-2.0
/* Reading the pins through the file `totals`, where bpf() is denied. */
#include "support/harness.h"

#include <errno.h>
#include <signal.h>

#include "drmscope.h"
#include "support/lab.h"

#define IN_CGROUP(path) \
	"mkdir -p /sys/fs/cgroup/" path "; echo $$ >/sys/fs/cgroup/" path "/cgroup.procs; "

/* What does not depend on the moment of the reading. */
static const char *counts_in_report(void)
{
	return must(
		"drmscope stat --json -n 1 -i 20ms | jq -c '[.counting_since, .lost_events, (.devices[]"
		" | .busy_ns, .jobs, .errors, .sources.busy_percent, .rings, .processes, .cgroups)]"
		" | del(.. | .idle_ns?, .first_job_age_ns?, .estimated_energy_joules?)'");
}

static const char *histograms_in_page(void)
{
	return must("drmscope serve --textfile /tmp/page.prom && "
		    "grep '^drmscope_job_.*_seconds_' /tmp/page.prom");
}

TEST(stat_and_serve_give_what_the_maps_give)
{
	const char *counts, *histograms;

	lab_reset("");
	must("drmscope attach; " IN_CGROUP(
		"j\xc3\xb6\xff") "gpuload --name 'w\xc3\xb6\"\\rk' --count 5");
	must("gpuload --job 3ms --count 2 --fail; true");
	counts = counts_in_report();
	histograms = histograms_in_page();
	EXPECT_CONTAINS(counts, "w\xc3\xb6");
	EXPECT_CONTAINS(counts, "\"scheduler\"");

	deny_bpf();
	EXPECT_NE(0, run("bpftool map show").status);
	EXPECT_STREQ(counts, counts_in_report());
	EXPECT_STREQ(histograms, histograms_in_page());
}

TEST(a_running_job_counts_for_its_ring_and_owner)
{
	json_object *report, *owner;
	struct child stat, load;

	lab_reset("timeout_ms=0");
	must("drmscope attach");
	deny_bpf();
	stat = lab_watch("-i 500ms");
	load = start("exec gpuload --name long --job 4s --count 1");
	do
		report = parse_json(next_line(&stat));
	while (!(number_at(ring_in(report, CARD0, GFX), "/running_for_ns") > 1.2e9));
	owner = find(device_in(report, CARD0), "/processes", "name", "long");
	EXPECT_NUMBER(load.pid, number_at(ring_in(report, CARD0, GFX), "/owner_pid"));
	EXPECT_GT(number_at(owner, "/engines_ns/graphics"), 1.2e9);
	EXPECT_GT(number_at(owner, "/busy_percent"), 90);
	EXPECT_STREQ("false", text_at(owner, "/exited"));
	finish(&stat, SIGINT);
	finish(&load, 0);
}

static uint64_t watched_jobs(struct drmscope_watch *watch)
{
	const struct drmscope_record *report, *process;
	uint64_t all = 0, jobs;

	if (drmscope_watch_poll(watch, NULL, NULL) || drmscope_watch_report(watch, &report))
		give_up("the watch failed");
	process = drmscope_record_first(drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE),
					DRMSCOPE_SCOPE_PROCESS);
	for (; process; process = drmscope_record_next(process))
		if (!drmscope_record_u64(process, DRMSCOPE_JOBS, NULL, &jobs))
			all += jobs;
	return all;
}

TEST(a_watch_counts_a_subtree_whose_name_is_not_ascii)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;

	lab_reset("");
	must("drmscope attach; " IN_CGROUP("w\xc3\xb6rk") "gpuload --count 2");
	deny_bpf();
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	ASSERT_EQ(-ENOTSUP, drmscope_watch_open(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_open_totals(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_add_cgroup(watch, "/w\xc3\xb6rk"));
	ASSERT_EQ(0, drmscope_watch_begin(watch));
	EXPECT_EQ(-1, drmscope_watch_fd(watch));

	must(IN_CGROUP("w\xc3\xb6rk") "gpuload --count 3");
	must(IN_CGROUP("w\xc3\xb6rk/child") "gpuload --count 4");
	must(IN_CGROUP("w\xc3\xb6rker") "gpuload --count 20");
	EXPECT_EQ(7, watched_jobs(watch));

	must("rm -r " PINS);
	EXPECT_EQ(-ESTALE, drmscope_watch_poll(watch, NULL, NULL));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
}

TEST_HARNESS_MAIN
