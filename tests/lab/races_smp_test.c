// SPDX-License-Identifier: GPL-2.0
/* Several CPUs on shared rings, with a reader all the while. */
#include "support/harness.h"

#include <signal.h>

#include "support/lab.h"

TEST(totals_agree_once_idle_and_never_fall_meanwhile)
{
	double true_jobs, previous_ns = 0;
	json_object *device;
	struct child stat;
	const char *reports;

	lab_reset("");
	must("drmscope attach");
	stat = start("exec drmscope stat --json -i 200ms --pid 1 >/tmp/reports");
	must("gpuload --quiet --processes 200 --parallel 8 --ring gfx --ring copy --job 5us --batch 10 --count 30 --skip-every 7");
	finish(&stat, SIGINT);

	device = device_in(lab_report(""), CARD0);
	true_jobs = number_at(lab_truth(CARD0), "/rings/" GFX "/jobs") +
		    number_at(lab_truth(CARD0), "/rings/sdma0/jobs");
	EXPECT_NUMBER(12000, true_jobs);
	EXPECT_BETWEEN(true_jobs - number_at(device, "/lost_events"), true_jobs,
		       sum(device, "/rings", "jobs"));
	EXPECT_NUMBER(sum(device, "/rings", "jobs"), sum(device, "/processes", "jobs"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/processes", "busy_ns"));
	EXPECT_NUMBER(sum(device, "/rings", "busy_ns"), sum(device, "/cgroups", "busy_ns"));
	EXPECT_NUMBER(0, number_at(device, "/queued") + number_at(device, "/running"));

	for (reports = must("cat /tmp/reports"); *reports; reports = strchr(reports, '\n') + 1) {
		double busy_ns = number_at(device_in(parse_json(reports), CARD0), "/busy_ns");

		EXPECT_GE(busy_ns, previous_ns);
		previous_ns = busy_ns;
	}
	EXPECT_GT(previous_ns, 0);
}

TEST_HARNESS_MAIN
