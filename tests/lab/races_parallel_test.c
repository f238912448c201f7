// SPDX-License-Identifier: GPL-2.0
/* CPUs that run at the same time, and that the host stops at any instruction, on shared rings. */
#include "support/harness.h"

#include <signal.h>

#include "support/lab.h"

TEST(every_job_is_counted_and_totals_never_fall)
{
	double true_jobs, previous_ns = 0;
	json_object *device;
	struct child stat;
	const char *reports;

	lab_reset("");
	must("drmscope attach");
	stat = start("exec drmscope stat --json -i 200ms --pid 1 >/tmp/reports");
	must("gpuload --quiet --processes 40 --parallel 8 --ring gfx --ring copy --job 5us --batch 100 --count 500 --skip-every 7");
	finish(&stat, SIGINT);

	device = device_in(lab_report(""), CARD0);
	true_jobs = number_at(lab_truth(CARD0), "/rings/" GFX "/jobs") +
		    number_at(lab_truth(CARD0), "/rings/sdma0/jobs");
	EXPECT_NUMBER(40000, true_jobs);
	EXPECT_NUMBER(true_jobs, sum(device, "/rings", "jobs"));
	EXPECT_NUMBER(sum(device, "/rings", "jobs"), sum(device, "/processes", "jobs"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/processes", "busy_ns"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/cgroups", "busy_ns"));
	/* The kernel skips an event that interrupts another: some tens of these 120,000. */
	EXPECT_BETWEEN(0, 400, number_at(device, "/lost_events"));
	EXPECT_NUMBER(0, number_at(device, "/queued") + number_at(device, "/running"));

	for (reports = must("cat /tmp/reports"); *reports; reports = strchr(reports, '\n') + 1) {
		double busy_ns = number_at(device_in(parse_json(reports), CARD0), "/busy_ns");

		EXPECT_GE(busy_ns, previous_ns);
		previous_ns = busy_ns;
	}
	EXPECT_GT(previous_ns, 0);
}

TEST(list_of_jobs_has_one_running_on_a_ring_and_no_empty_rows)
{
	struct child load;
	const char *lists;

	must("drmscope attach");
	load = start("exec gpuload --quiet --job 100us --batch 50 --count 0");
	must("until grep -q ' running ' " PINS "/jobs; do :; done");
	lists = must("for i in $(seq 20); do cat " PINS "/jobs; done | tee /tmp/lists");
	finish(&load, SIGINT);
	EXPECT_CONTAINS(lists, " queued ");
	EXPECT_STREQ("", must("awk '$1 == \"DEVICE\" { running = 0 } "
			      "$3 == \"running\" && ++running > 1 || $5 ~ /^0:/' /tmp/lists"));
}

TEST_HARNESS_MAIN
