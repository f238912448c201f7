// SPDX-License-Identifier: GPL-2.0
/* Figures as text, and a process's row in the table and in CSV. */
#include "support/harness.h"

#include "common/format.h"
#include "format/output.h"

TEST(figures_are_rounded_and_scaled)
{
	static const struct {
		struct drmscope_value value;
		const char *text;
	} cases[] = {
		{ { .metric = DRMSCOPE_BUSY_PERCENT, .real = 0 }, "0.0%" },
		{ { .metric = DRMSCOPE_BUSY_PERCENT, .real = 99.96 }, "100.0%" },
		{ { .metric = DRMSCOPE_TEMPERATURE_CELSIUS, .real = -5.26 }, "-5.3C" },
		{ { .metric = DRMSCOPE_TEMPERATURE_CELSIUS, .real = -0.01 }, "0.0C" },
		{ { .metric = DRMSCOPE_VOLTAGES_VOLTS, .real = 0.006 }, "0.006V" },
		{ { .metric = DRMSCOPE_POWER_WATTS, .real = 1e300 }, "1e+300W" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 999 }, "999ns" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 4020000 }, "4.02ms" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 9996000 }, "10.0ms" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = 999600000 }, "1.00s" },
		{ { .metric = DRMSCOPE_BUSY_NS, .u64 = UINT64_MAX }, "18446744074s" },
		{ { .metric = DRMSCOPE_MEMORY_USED_BYTES, .u64 = 1000 << 20 }, "0.98GiB" },
	};
	char buffer[FORMAT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i].text, format_short(buffer, &cases[i].value));
}

/* Writes the processes of a fixed report as CSV or as a table. */
static const char *processes_as_text(bool csv)
{
	static const char json[] =
		"{\"schema\":1,\"time\":\"2026-01-05T00:00:00Z\",\"devices\":[{\"id\":\"a\","
		"\"processes\":[{\"pid\":7,\"instance\":\"p7\",\"uid\":1000,\"user\":\"ana\","
		"\"busy_percent\":40,\"busy_ns\":2e9,\"busy_accuracy\":\"sampled\",\"idle_ns\":5e6},"
		"{\"pid\":8,\"uid\":4321,\"busy_percent\":30,\"busy_accuracy\":\"upper_bound\"},"
		"{\"pid\":9,\"busy_percent\":20,\"busy_accuracy\":\"exact\"}]}]}";
	struct drmscope_record *report;
	struct table table;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (drmscope_report_read_json(json, strlen(json), &report, NULL, 0))
		give_up("the report is refused");
	if (csv) {
		csv_write_header(out, DRMSCOPE_SCOPE_PROCESS);
		csv_write_report(out, report, DRMSCOPE_SCOPE_PROCESS);
	} else {
		table_init(&table, 80);
		table.processes = true;
		table_write_report(out, &table, report);
		table_free(&table);
	}
	fclose(out);
	drmscope_record_free(report);
	return kept(text);
}

TEST(the_table_names_the_user_and_marks_figures_that_are_not_exact)
{
	const char *table = processes_as_text(false);

	EXPECT_CONTAINS(table, " 7  ana   ~40.0% ");
	EXPECT_CONTAINS(table, " 5.00ms  ~2.00s ");
	EXPECT_CONTAINS(table, " 8  4321  <30.0% ");
	EXPECT_CONTAINS(table, " 9  -      20.0% ");
}

TEST(new_csv_columns_come_after_the_released_ones)
{
	const char *csv = processes_as_text(true);

	EXPECT_CONTAINS(csv,
			"time,interval_ns,device,kind,pid,name,cgroup,exited,outside_namespace,"
			"bypasses_scheduler,busy_percent,busy_ns,engines_ns,copy_ns,"
			"compute_units_occupied,jobs,errors,wait_ns,wait_others_ns,"
			"memory_used_bytes,gtt_used_bytes,estimated_energy_joules,busy_source"
			",busy_accuracy,instance,uid,user,idle_ns,");
	EXPECT_CONTAINS(csv, ",unavailable\n");
	EXPECT_CONTAINS(csv, ",sampled,p7,1000,ana,5000000,");
}

TEST_HARNESS_MAIN
