// SPDX-License-Identifier: GPL-2.0
/* Every long-lived command at once, through $SOAK_ROUNDS rounds of faults. scripts/soak runs more.
 */
#include "support/harness.h"

#include <signal.h>
#include <stdlib.h>

#include "soak/soak.h"

/* Each wait has its own limit, and the lab has one for the whole. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 0

/* A storm's tenants stay listed for a minute, so the first rounds still add to memory. */
#define SLACK_KB 1536

#define PROGRAMS_LOADED "bpftool prog show | grep -q drmscope_"

struct totals {
	double jobs, busy_ns;
};

static double ring_sum(json_object *truth, const char *key)
{
	double total = 0;

	json_object_object_foreach(at(truth, "/rings"), name, ring) {
		(void)name;
		total += number_at(ring, key);
	}
	return total;
}

static struct totals true_totals(void)
{
	json_object *first = lab_truth(CARD0), *second = lab_truth(CARD1);

	return (struct totals){
		.jobs = ring_sum(first, "/jobs") + ring_sum(second, "/jobs") +
			strtod(must("cat /sys/kernel/debug/simgpu/retired_jobs"), NULL),
		.busy_ns = ring_sum(first, "/busy_ns") + ring_sum(second, "/busy_ns") +
			   strtod(must("cat /sys/kernel/debug/simgpu/retired_busy_ns"), NULL),
	};
}

static double sum_of_cards(json_object *report, const char *list, const char *key)
{
	return sum(device_in(report, CARD0), list, key) + sum(device_in(report, CARD1), list, key);
}

static void expect_no_growth(struct __test_metadata *_metadata, const struct footprint *before,
			     const struct daemons *daemons)
{
	for (enum daemon_name name = 0; name < DAEMON_COUNT; name++) {
		struct footprint now = daemon_footprint(daemons, name), then = before[name];

		printf("# %-20s files %3ld to %3ld, threads %2ld to %2ld, anonymous kB %5ld to %5ld\n",
		       daemon_title(name), then.files, now.files, then.threads, now.threads,
		       then.anonymous_kb, now.anonymous_kb);
		EXPECT_LE(now.files, then.files);
		EXPECT_LE(now.threads, then.threads);
		/* ASan holds on to what is freed, and finds leaks by itself. */
		if (!getenv("SOAK_SANITIZED")) {
			EXPECT_LE(now.anonymous_kb, then.anonymous_kb + SLACK_KB);
		}
	}
}

static void expect_true_totals(struct __test_metadata *_metadata)
{
	json_object *report = lab_report("");
	double lost = number_at(report, "/lost_events"),
	       jobs = sum_of_cards(report, "/rings", "jobs");
	double busy_ns = sum_of_cards(report, "/rings", "busy_ns");
	struct totals truth = true_totals();

	printf("# %.0f jobs of %.0f, %.3f s of %.3f s, %.0f events lost\n", jobs, truth.jobs,
	       busy_ns / NS_PER_SEC, truth.busy_ns / NS_PER_SEC, lost);
	EXPECT_NUMBER(truth.jobs, jobs);
	/* Emulation takes time between the scheduler's event and the card's start. */
	EXPECT_WITHIN_PERCENT(truth.busy_ns, busy_ns, 5);
	EXPECT_NUMBER(0, sum_of_cards(report, "/rings", "queued"));
	EXPECT_NUMBER(0, sum_of_cards(report, "/rings", "running"));
	must("jq -se '[(\"ring\", \"process\", \"cgroup\") as $type | map(select(.type == $type)) | "
	     "[(map(.jobs) | add), (map(.busy_ns) | add)]] | unique | length == 1' " PINS
	     "/totals");
}

static void stop_and_check(struct daemons *daemons, int signal, json_object *pinned)
{
	daemons_stop(daemons, signal);
	check_reports(pinned, daemon_file(daemons, STAT));
	check_reports(json_object_new_object(), daemon_file(daemons, STAT_OWN));
}

TEST(nothing_crashes_leaks_or_goes_missing)
{
	const char *asked = getenv("SOAK_ROUNDS");
	long rounds = asked ? strtol(asked, NULL, 10) : 2;
	json_object *pinned = json_object_new_object();
	struct footprint midway[DAEMON_COUNT] = { 0 };
	struct daemons daemons = { 0 };
	struct child load;

	setbuf(stdout, NULL);
	lab_reset("timeout_ms=1500");
	must("mkdir -p " DISK " && mount -t tmpfs -o size=2M none " DISK " && drmscope attach");
	load = start("exec gpuload --quiet --count 0 --job 20ms --batch 2 --period 60ms");
	daemons_start(&daemons);
	for (long round = 1; round <= rounds; round++) {
		faults_round(&daemons);
		for (enum daemon_name name = 0; round == rounds / 2 && name < DAEMON_COUNT; name++)
			midway[name] = daemon_footprint(&daemons, name);
	}
	expect_no_growth(_metadata, midway, &daemons);
	/* A kill leaves no chance to look for leaks. */
	stop_and_check(&daemons, getenv("SOAK_SANITIZED") ? SIGTERM : SIGKILL, pinned);

	/* What the killed ones held, such as the streams of jobs, must be free for the next. */
	daemons_start(&daemons);
	must("gpuload --quiet --fail");
	await("an incident", "test -s %s", daemon_file(&daemons, RECORD_LAST));
	daemons_check(&daemons);
	stop_and_check(&daemons, SIGTERM, pinned);

	finish(&load, SIGTERM);
	expect_true_totals(_metadata);
	must(PROGRAMS_LOADED " && drmscope detach");
	await("the programs to be unloaded", "! " PROGRAMS_LOADED);
}

TEST_HARNESS_MAIN
