// SPDX-License-Identifier: GPL-2.0
/* What a new user meets first: the table of `stat`, the help, and a capture's file. */
#include "support/harness.h"

#include "base/text.h"
#include "format/output.h"
#include "support/screen.h"

#define MATCHES(text, pattern) EXPECT_TRUE(text_matches(text, pattern)) TH_LOG("%s", text)

static const char *card(const char *id, const char *processes)
{
	return formatted(
		"{\"id\":\"%s\",\"card\":\"card10\",\"busy_percent\":100,\"busy_accuracy\":\"sampled\","
		"\"name\":\"Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]\",\"memory_used_bytes\":6e9,"
		"\"memory_total_bytes\":17e9,\"temperature_celsius\":101,\"power_watts\":255,"
		"\"blocks_percent\":{\"color_block\":19.2},\"rings\":[{\"name\":\"gfx\",\"jobs\":9,"
		"\"job_p50_ns\":3932160,\"job_max_ns\":4000000,\"wait_p99_ns\":1441792}],\"processes\":[%s]}",
		id, processes);
}

static const char *report(int lost_events)
{
	const char *processes =
		"{\"pid\":4194303,\"name\":\"train_with_a_lo\",\"user\":\"a_very_long_user\",\"busy_percent\":100,"
		"\"busy_ns\":70.5e9,\"idle_ns\":0,\"memory_used_bytes\":6e9,\"estimated_energy_joules\":390},"
		"{\"pid\":7,\"name\":\"gone\",\"uid\":5,\"exited\":true,\"busy_percent\":0,\"busy_ns\":9e9},"
		"{\"pid\":8,\"name\":\"jupyter\",\"user\":\"bo\",\"busy_percent\":0,\"idle_ns\":42e9,\"memory_used_bytes\":12e9}";

	return formatted(
		"{\"schema\":1,\"time\":\"2026-01-05T09:30:01Z\",\"interval_ns\":1e9,\"lost_events\":%d,"
		"\"counting_since\":\"2026-01-04T08:00:00Z\",\"devices\":[%s,%s]}",
		lost_events, card("0000:03:00.0", processes), card("0000:04:00.0", ""));
}

static const char *table_of(struct table *table, const char *json)
{
	struct drmscope_record *record;
	char *text, problem[200];
	size_t size;
	FILE *out = open_memstream(&text, &size);

	setenv("TZ", "UTC", 1);
	if (drmscope_report_read_json(json, strlen(json), &record, problem, sizeof(problem)) ||
	    table_write_report(out, table, record))
		give_up("no table: %s", problem);
	drmscope_record_free(record);
	table_free(table);
	fclose(out);
	return kept(text);
}

static size_t widest_line(const char *text)
{
	size_t widest = 0;

	for (; *text; text = strchr(text, '\n') + 1)
		widest = max_u64(widest, strcspn(text, "\n"));
	return widest;
}

TEST(by_default_the_cards_and_their_users_fit_80_columns)
{
	struct table table;
	const char *text;

	table_init(&table, 80);
	text = table_of(&table, report(1));
	EXPECT_GE(80, widest_line(text)) TH_LOG("%s", text);
	MATCHES(text, "^0000:03:00.0 .*~100.0% .* Navi 21 .*\\+$");
	MATCHES(text,
		"4194303 +a_very_\\+ +100.0% .* train_with_a_lo\n.* 8 +bo .* 42.0s +- +jupyter$");
	EXPECT_FALSE(text_matches(text, "gone|color_block|JOB50"));
}

TEST(totals_are_marked_and_percentiles_have_only_the_digits_that_are_known)
{
	struct table table;
	const char *text;

	table_init(&table, 80);
	table.processes = table.rings = table.blocks = true;
	text = table_of(&table, report(0));
	MATCHES(text, " BUSY .* TIME\\* .* ~ENERGY\\+ ");
	MATCHES(text, "^\\* total since 2026-01-04 08:00:00 +\\+ total since this stat began$");
	MATCHES(text, "gfx .* ~4ms +- +~4ms +- +~1.4ms ");
	MATCHES(text, "jupyter\n.* 7 +5 .*\\(exited\\) gone$");
	MATCHES(text, "blocks: color_block 19.2%");
}

TEST(memory_in_gtt_is_shown_where_it_is_the_larger)
{
	static const char *const apu =
		"{\"schema\":1,\"time\":\"2026-01-05T09:30:01Z\",\"devices\":[{\"id\":\"0000:05:00.0\","
		"\"memory_used_bytes\":134217728,\"gtt_used_bytes\":26843545600,\"processes\":[{\"pid\":900,"
		"\"name\":\"model\",\"memory_used_bytes\":5476352,\"gtt_used_bytes\":25864192000}]}]}";
	struct table table;

	table_init(&table, 80);
	MATCHES(table_of(&table, apu),
		"^0000:05:00.0 .* 25.0GiB (.*\n)+.* 900 .* 24.1GiB .*model$");
	EXPECT_EQ(NULL, strstr(table_of(&table, report(0)), "GTT"));
}

TEST(it_sorts_by_any_heading)
{
	struct table table;

	table_init(&table, 80);
	EXPECT_FALSE(table_set_sort(&table, "mem"));
	ASSERT_TRUE(table_set_sort(&table, "energy"));
	ASSERT_TRUE(table_set_sort(&table, "memory"));
	MATCHES(table_of(&table, report(0)), "jupyter\n.*train");
	ASSERT_TRUE(table_set_sort(&table, "user"));
	MATCHES(table_of(&table, report(0)), "train.*\n.*jupyter");
}

TEST(a_loss_is_mentioned_once)
{
	struct table table;
	const char *text;

	table_init(&table, 80);
	EXPECT_CONTAINS(table_of(&table, report(1)), "\n1 lost event;");
	text = table_of(&table, report(1));
	EXPECT_EQ(NULL, strstr(text, "lost"));
	EXPECT_CONTAINS(table_of(&table, report(3)), "\n2 more lost events;");
}

static const char *machine(void)
{
	const char *root = scratch_dir();

	put_file(add_card(root, 0, "0000:03:00.0", "amdgpu", "1002:73BF"), "gpu_busy_percent",
		 "37\n");
	return root;
}

TEST(a_filter_that_matches_nothing_is_said_once)
{
	struct result result =
		run("drmscope stat --sysroot %s --pid 99999 --cgroup /nonesuch 1ms 3", machine());

	EXPECT_EQ(0, result.status);
	EXPECT_EQ(2, count_lines(result.err));
	MATCHES(result.err, "process 99999 has not.*\n.*no cgroup in /nonesuch .*--cgroups");
	MATCHES(result.out, "^(.*the last .*\n(.*\n)+){3}");
}

TEST(each_command_has_help_with_examples_and_accepts_what_that_hides)
{
	const char *commands = must("drmscope --help | sed -nE 's/^  ([a-z]+) .*/\\1/p'");

	ASSERT_LE(12, count_lines(commands));
	for (; *commands; commands = strchr(commands, '\n') + 1) {
		int length = strcspn(commands, "\n");
		const char *help = must("drmscope help %.*s", length, commands);

		MATCHES(help, formatted("^Usage: drmscope %.*s ", length, commands));
		MATCHES(help, "^Examples:\n(  .*\n){2,}$");
		EXPECT_GE(80, widest_line(help));
	}
	MATCHES(must("drmscope stat --help"), "--interval(.*\n)+.*--json(.*\n)+.*--block-rate");
	EXPECT_CONTAINS(must("drmscope gate --help"), "wait_p99");
	EXPECT_EQ(NULL, strstr(must("drmscope list --help"), "--pin-dir"));
	must("drmscope list -v --pin-dir /tmp --sysroot %s", machine());
	EXPECT_EQ(2, run("drmscope help nonesuch").status);
}

TEST(sysroot_takes_a_captures_file_and_leaves_nothing_behind)
{
	const char *dir = scratch_dir(), *temporary = scratch_dir();
	struct result result;

	must("drmscope capture --sysroot %s -o %s/c.tar.gz", machine(), dir);
	EXPECT_CONTAINS(must("TMPDIR=%s drmscope stat 1ms 1 --sysroot %s/c.tar.gz", temporary, dir),
			"37.0%");
	must("head -c 300 %s/c.tar.gz >%s/cut.tar.gz", dir, dir);
	result = run("TMPDIR=%s drmscope list --sysroot %s/cut.tar.gz", temporary, dir);
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "cut.tar.gz as a capture");
	EXPECT_STREQ("", must("ls -A %s", temporary));
}

TEST(no_link_or_path_leads_out_of_a_capture)
{
	const char *root = machine(), *dir = scratch_dir(), *temporary = scratch_dir();

	put_file(dir, "outside", "73\n");
	must("ln -sf %s/outside %s/sys/class/drm/card0/device/gpu_busy_percent", dir, root);
	EXPECT_EQ(NULL, strstr(must("drmscope capture --sysroot %s -o - | tar tz", root),
			       "gpu_busy_percent"));
	must("tar czf %s/linked.tar.gz -C %s .", dir, root);
	EXPECT_EQ(NULL,
		  strstr(must("drmscope stat 1ms 1 --sysroot %s/linked.tar.gz", dir), "73.0%"));
	must("tar czPf %s/up.tar.gz -C %s --transform 's,^,../,' outside", dir, dir);
	EXPECT_EQ(1, run("TMPDIR=%s drmscope list --sysroot %s/up.tar.gz", temporary, dir).status);
	EXPECT_STREQ("", must("ls -A %s", temporary));
}

TEST_HARNESS_MAIN
