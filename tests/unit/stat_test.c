// SPDX-License-Identifier: GPL-2.0
/* `drmscope stat` over a sysroot: its options, its formats and how it ends. */
#include "support/harness.h"

#include <signal.h>

FIXTURE(machine)
{
	const char *root;
	const char *stat;
	const char *hwmon;
};

FIXTURE_SETUP(machine)
{
	const char *device;

	self->root = scratch_dir();
	self->stat = formatted("drmscope stat --sysroot %s -i 1ms", self->root);
	add_card(self->root, 0, "0000:c1:00.0", "amdgpu", "1002:150E");
	add_card(self->root, 2, "fb000000.gpu", "panthor", NULL);
	device = add_card(self->root, 1, "0000:0a:00.0", "amdgpu", "1002:73BF");
	put_file(device, "gpu_busy_percent", "37\n");
	self->hwmon = formatted("%s/hwmon/hwmon4", device);
	put_file(self->hwmon, "temp1_input", "61500\n");
	put_file(self->hwmon, "temp1_label", "edge\n");
	put_file(self->hwmon, "power1_input", "187250000\n");
}

FIXTURE_TEARDOWN(machine)
{
}

TEST_F(machine, json_has_a_source_for_each_number_and_a_reason_for_each_null)
{
	json_object *report = parse_json(must("%s -n 1 --json", self->stat)),
		    *device = at(report, "/devices/0");

	EXPECT_NUMBER(1, number_at(report, "/schema"));
	EXPECT_NUMBER(37, number_at(device, "/busy_percent"));
	EXPECT_STREQ("sysfs", text_at(device, "/sources/busy_percent"));
	EXPECT_NUMBER(187.25, number_at(device, "/power_watts"));
	EXPECT_NUMBER(61.5, number_at(device, "/temperatures_celsius/edge"));
	EXPECT_STREQ("no_previous_reading", text_at(device, "/unavailable/energy_joules/reason"));
	json_object_object_foreach(device, key, value) {
		const char *about = value ? formatted("/sources/%s", key) :
					    formatted("/unavailable/%s/detail", key);
		bool explained = *text_at(device, about) || (value && isnan(number_at(value, "")));

		EXPECT_TRUE(explained) TH_LOG("%s", key);
	}
}

TEST_F(machine, devices_are_in_order_of_address_and_have_many_names)
{
	static const char *const names[][2] = {
		{ "0", "0000:0a:00.0" },
		{ "2", "fb000000.gpu" },
		{ "card0", "0000:c1:00.0" },
		{ "renderD129", "0000:0a:00.0" },
		{ "/dev/dri/renderD128", "0000:c1:00.0" },
		{ "C1:00.0", "0000:c1:00.0" },
		{ "00000000:0A:00.0", "0000:0a:00.0" },
		{ "fb000000.gpu", "fb000000.gpu" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		json_object *report =
			parse_json(must("%s -n 1 --json -d %s", self->stat, names[i][0]));

		EXPECT_EQ(1, length_at(report, "/devices"));
		EXPECT_STREQ(names[i][1], text_at(report, "/devices/0/id"));
	}
	EXPECT_EQ(2, length_at(parse_json(must("%s -n 1 --json -d 0 -d card1 -d 1", self->stat)),
			       "/devices"));
}

TEST_F(machine, csv_has_one_header_and_a_row_for_each_device)
{
	const char *csv = must("%s -n 2 --csv", self->stat);

	EXPECT_EQ(7, count_lines(csv));
	EXPECT_CONTAINS(csv, ",edge=61.5,");
	EXPECT_CONTAINS(csv, "power_cap_watts=no_such_reading");
	EXPECT_STREQ(
		"37.0\n",
		must("%s -n 1 -d 0 --csv | awk -F, 'NR == 1 { while ($++c != \"busy_percent\"); } NR == 2 { print $c }'",
		     self->stat));
}

TEST_F(machine, table_lines_its_columns_up_and_explains_gaps)
{
	const char *table = must("%s -n 1", self->stat), *heading = strstr(table, "DEVICE"),
		   *row = strstr(table, "0000:0a");

	ASSERT_TRUE(heading && row && strstr(row, "187.2W"));
	EXPECT_EQ(strstr(heading, "POWER") + 5 - heading, strstr(row, "187.2W") + 6 - row);
	EXPECT_CONTAINS(table, "absent: ");
}

TEST_F(machine, hostile_label_stays_text)
{
	put_file(self->hwmon, "temp1_label", "\033[2J\",\\\xff\n");
	EXPECT_EQ(1, length_at(parse_json(must("%s -n 1 --json", self->stat)),
			       "/devices/0/temperatures_celsius"));
	EXPECT_CONTAINS(must("%s -n 1 --csv", self->stat), ",\"\\x1b[2J\"\",\\\\xff=61.5\",");
}

TEST_F(machine, bad_input_gets_one_line_and_its_status)
{
	static const struct {
		const char *arguments;
		int status;
		const char *word;
	} cases[] = {
		{ "--bogus", 2, "--bogus" },	    { "-i", 2, "argument" },
		{ "-i soon", 2, "soon" },	    { "-i 0", 2, "at least" },
		{ "-n 0", 2, "--count" },	    { "-n -1", 2, "-1" },
		{ "--json --csv", 2, "--csv" },	    { "extra", 2, "extra" },
		{ "--block-rate fast", 2, "fast" }, { "--pid x", 2, "--pid" },
		{ "-d 3", 1, "no device" },	    { "-d card7", 1, "card7" },
		{ "-d ''", 1, "no device" },	    { "--sysroot /no/such", 1, "/no/such" },
		{ "--sysroot /proc", 1, "no GPU" }, { "-n 1 >/dev/full", 1, "No space" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = run("%s %s", self->stat, cases[i].arguments);

		EXPECT_EQ(cases[i].status, result.status) TH_LOG("%s", cases[i].arguments);
		EXPECT_EQ(1, count_lines(result.err)) TH_LOG("%s", result.err);
		EXPECT_CONTAINS(result.err, cases[i].word);
		EXPECT_STREQ("", result.out);
	}
	EXPECT_EQ(2, run("drmscope stats").status);
}

TEST_F(machine, sigint_ends_it_after_a_whole_report)
{
	struct child stat = start("exec %s --json", self->stat);
	struct result result;

	parse_json(next_line(&stat));
	result = finish(&stat, SIGINT);
	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("", result.err);
	EXPECT_TRUE(!*result.out || has_suffix(result.out, "}\n"));
}

TEST_F(machine, closed_pipe_ends_it_without_waiting_for_a_report)
{
	struct child stat = start("exec %s -i 1h", self->stat);
	struct result result;

	fclose(stat.out);
	stat.out = NULL;
	result = finish(&stat, 0);
	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("", result.err);
}

TEST_HARNESS_MAIN
