// SPDX-License-Identifier: GPL-2.0
/* A run's sums, from the report of a watch. */
#include "support/harness.h"

#include "model/record.h"
#include "session/figures.h"

TEST(a_report_that_has_only_cgroups_is_counted)
{
	struct series *series = kept(calloc(1, sizeof(*series)));
	struct drmscope_record *report = record_new(&series->arena);
	struct drmscope_record *device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	struct drmscope_record *cgroup = record_add_child(device, DRMSCOPE_SCOPE_CGROUP);
	struct run *measured = vec_push(&series->runs);
	struct job_totals totals;

	if (!measured)
		give_up("out of memory");
	record_text(device, DRMSCOPE_ID, NULL, "0000:03:00.0");
	record_text(cgroup, DRMSCOPE_KIND, NULL, "cgroup");
	record_u64(cgroup, DRMSCOPE_BUSY_NS, "scheduler", 5000);
	record_u64(cgroup, DRMSCOPE_JOBS, "scheduler", 7);

	job_totals_init(&totals, series, measured);
	job_totals_add_report(&totals, report);
	EXPECT_NUMBER(5000, measured->figures[GPU_TIME].value);
	EXPECT_NUMBER(7, measured->figures[JOBS].value);
	EXPECT_EQ(0, measured->processes.count);
	job_totals_free(&totals);
	series_free(series);
}

TEST_HARNESS_MAIN
