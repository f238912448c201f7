// SPDX-License-Identifier: GPL-2.0
/* What release 0.1.0 offered and wrote, as far as that takes a GPU to check. */
#include "support/harness.h"

#include <drmscope.h>
#include <inttypes.h>

#include "support/lab.h"
#include "support/scrape.h"

#define RELEASE	   "tests/compat/0.1.0/"
#define STATE_FILE "serve--tmp-gpu.prom.state"

TEST(json_keys_csv_columns_metrics_routes_pins_and_exit_statuses_remain)
{
	static const char *const lists[] = { "json", "csv", "serve", "pins", "lab_statuses" };
	const char *now = scratch_dir();

	lab_reset("");
	must("unshare --mount tests/compat/list-lab %s", now);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		EXPECT_STREQ("", run("tests/compat/missing %s/%s.tsv " RELEASE "%s.tsv 2>&1", now,
				     lists[i], lists[i])
					 .out);
}

/* gate copies the baseline into its result, which shows what it has read. */
TEST(a_baseline_and_the_result_of_run_are_read_with_every_figure)
{
	static const char *const files[] = { RELEASE "baseline.json", RELEASE "run.json" };

	lab_reset("");
	must("drmscope attach");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		json_object *saved = kept(json_object_from_file(files[i])), *result;

		must("drmscope gate --baseline %s --runs 19 --inconclusive pass --export-json /tmp/gate.json"
		     " -- gpuload --quiet --ring decode --job 2ms --count 25",
		     files[i]);
		result = kept(json_object_from_file("/tmp/gate.json"));
		ASSERT_EQ(length_at(saved, "/runs"), length_at(result, "/baseline/runs"));
		for (int run = 0; run < length_at(saved, "/runs"); run++) {
			json_object *read = at(result, formatted("/baseline/runs/%d", run));

			json_object_object_foreach(at(saved, formatted("/runs/%d", run)), key,
						   value)
				if (!isnan(number_at(value, "")))
					EXPECT_NUMBER(number_at(value, ""),
						      number_at(read, formatted("/%s", key)));
		}
	}
}

static uint64_t counting_since(void)
{
	const struct drmscope_record *report;
	struct drmscope *monitor;
	uint64_t since;

	if (drmscope_open(NULL, &monitor) || drmscope_snapshot(monitor, &report))
		give_up("the library gives no report");
	since = drmscope_record_get(report, DRMSCOPE_COUNTING_SINCE)->u64;
	drmscope_close(monitor);
	return since;
}

TEST(serve_continues_from_the_busy_time_in_its_state_file)
{
	const char *dir = scratch_dir();

	lab_reset("");
	must("drmscope attach");
	/* The first field ties the file to the pins of one boot, so it has to be this boot's. */
	must("sed 's/^[0-9]*/%" PRIu64 "/' " RELEASE STATE_FILE " >%s/" STATE_FILE,
	     counting_since(), dir);
	must("drmscope serve --textfile /tmp/gpu.prom --state-dir %s", dir);
	EXPECT_NEAR(2.516990934,
		    sample(must("cat /tmp/gpu.prom"), "drmscope_device_busy_seconds_total", CARD1),
		    1e-6);
}

TEST_HARNESS_MAIN
