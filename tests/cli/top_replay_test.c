// SPDX-License-Identifier: GPL-2.0
/* `drmscope top --replay`: stepping, what is worked out between reports, and bad files. */
#include "support/harness.h"

#include "support/screen.h"

#define SHOWS(pattern) ASSERT_TRUE(screen_shows(&screen, pattern))
#define LACKS(pattern) ASSERT_TRUE(screen_lacks(&screen, pattern))

/* The report of a second, in which the card has @members. It has no newline. */
static const char *report_with(int second, const char *members)
{
	return formatted("{\"schema\":1,\"time\":\"2026-01-05T%02d:%02d:%02d.000Z\","
			 "\"interval_ns\":1000000000,\"devices\":[{\"id\":\"0000:03:00.0\","
			 "\"card\":\"card0\",\"name\":\"Model\",\"busy_percent\":%d,%s}]}",
			 second / 3600, second / 60 % 60, second % 60, second % 100, members);
}

/* In each of its @seconds it has run 100 jobs, which waited 3 ms each, 2 of them for others. */
static const char *process(int pid, const char *name, long long seconds, bool exited)
{
	return formatted("{\"kind\":\"process\",\"pid\":%d,\"name\":\"%s\",\"exited\":%s,"
			 "\"busy_percent\":%d,\"engines_ns\":{\"graphics\":%lld,\"copy\":%lld},"
			 "\"jobs\":%lld,\"wait_ns\":%lld,\"wait_others_ns\":%lld}",
			 pid, name, exited ? "true" : "false", exited ? 0 : 40, seconds * 400000000,
			 seconds * 70000000, seconds * 100, seconds * 300000000,
			 seconds * 200000000);
}

static const char *report(int second)
{
	return report_with(second, formatted("\"processes\":[%s,%s,%s]",
					     process(7, "steady", second, false),
					     process(8, "brief", min_u64(second, 3), second > 3),
					     process(9, "ancient", 5, true)));
}

static const char *reports(int first, int last)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (int second = first; second <= last; second++)
		fprintf(out, "%s\n", report(second));
	fclose(out);
	return kept(text);
}

static const char *file_of(const char *text)
{
	const char *dir = scratch_dir();

	put_file(dir, "night", text);
	return formatted("%s/night", dir);
}

static struct screen replay(const char *text)
{
	return screen_open(
		120, 30,
		formatted(
			"env -C $(dirname %s) TZ=UTC NO_COLOR=1 drmscope top -i 10ms --replay night",
			file_of(text)));
}

TEST(it_goes_to_a_time)
{
	struct screen screen = replay(formatted("%sbad\n%s", reports(1, 44), reports(46, 90)));

	SHOWS("line 1 of 90");
	screen_press(&screen, ": 00:01 Enter");
	SHOWS("00:01:00 UTC.*line 60 of 90");
	screen_press(&screen, ": 00:00:45 Enter");
	SHOWS("00:00:46 UTC");
}

TEST(it_steps_jumps_and_plays)
{
	struct screen screen = replay(reports(1, 90));

	SHOWS("2026-01-05 00:00:01 UTC +REPLAY +line 1 of 90");
	screen_press(&screen, "Right Right Right Left");
	SHOWS("line 3 of 90");
	SHOWS("Busy .* 3.0%");
	screen_press(&screen, "}");
	SHOWS("line 63 of");
	screen_press(&screen, "Home Left");
	SHOWS("line 1 of");
	SHOWS("This is the first report");
	screen_press(&screen, "End");
	SHOWS("Busy .* 90.0%");
	screen_press(&screen, ": 80 Enter");
	SHOWS("line 80 of");
	screen_press(&screen, "Space");
	SHOWS("REPLAY +line 90 of");
	screen_press(&screen, "F9");
	SHOWS("No signal can be sent: this is a replay");
}

TEST(after_a_jump_the_plots_hold_the_lines_that_were_passed_over)
{
	struct screen screen = replay(reports(1, 690));

	SHOWS("line 1 of");
	SHOWS("^(·){20}");
	screen_press(&screen, "End");
	SHOWS("line 690 of");
	SHOWS("^(█){28}");
}

TEST(shares_and_waits_come_from_two_reports_even_across_a_gap)
{
	struct screen screen = replay(formatted("%s%s", reports(1, 2), reports(6, 6)));

	SHOWS("GFX COPY +MEMORY +(GTT +)?WAIT OTHERS JOBS/s");
	SHOWS("^ +7 +40.0% [^ ]+ +- +- .* steady");
	for (int line = 2; line <= 3; line++) {
		screen_press(&screen, "Right");
		SHOWS(formatted("line %d of", line));
		SHOWS("^ +7 +40.0% [^ ]+ +40% +7% [ -]+ 3.00ms 2.00ms +100 .* steady");
	}
}

TEST(an_exited_process_lingers_dimmed_for_ten_reports)
{
	struct screen screen = replay(reports(1, 20));

	SHOWS("[^)] brief");
	LACKS("ancient");
	screen_press(&screen, ": 13 Enter");
	SHOWS("line 13 of");
	SHOWS("\\(exited\\) brief");
	EXPECT_TRUE(text_matches(screen_styled(&screen), "\033\\[(0;)?2m.*\\(exited\\)"));
	screen_press(&screen, "Right");
	LACKS("brief");
	screen_press(&screen, "Left");
	SHOWS("\\(exited\\) brief");
}

TEST(a_reused_pid_gets_a_row_of_its_own)
{
	const char *old = process(7, "old", 50, false), *later = process(7, "later", 1, false);
	struct screen screen =
		replay(formatted("%s\n%s\n", report_with(1, formatted("\"processes\":[%s]", old)),
				 report_with(2, formatted("\"processes\":[%s]", later))));

	SHOWS(" old$");
	screen_press(&screen, "Right");
	SHOWS(" 40% +7% .* later\n.* \\(gone\\) old$");
}

/* A file of two reports, with these processes. */
static struct screen second_of(const char *before, const char *after)
{
	struct screen screen = replay(
		formatted("%s\n%s\n", report_with(1, formatted("\"processes\":[%s]", before)),
			  report_with(2, formatted("\"processes\":[%s]", after))));

	if (screen_shows(&screen, "line 1 of 2"))
		screen_press(&screen, "Right");
	return screen;
}

/* Each of its jobs took 1 ms. */
static const char *tenant(const char *identity, int busy_percent, long long jobs)
{
	return formatted(
		"{%s,\"busy_percent\":%d,\"engines_ns\":{\"graphics\":%lld},\"jobs\":%lld}",
		identity, busy_percent, jobs * 1000000, jobs);
}

TEST(totals_of_other_intervals_give_no_rates)
{
	struct screen screen = second_of(
		formatted("{\"kind\":\"other\",\"jobs\":5},%s", process(7, "held", 5, false)),
		formatted("{\"kind\":\"other\",\"jobs\":905},%s,%s,%s",
			  process(7, "held", 5, false), process(8, "veteran", 50, false),
			  process(9, "ancient", 5, true)));

	SHOWS("line 2 of 2");
	SHOWS("^ +7 +40.0% [^ ]+ +- +- .* held");
	SHOWS("^ +8 +40.0% [^ ]+[ -]+ veteran");
	SHOWS("^[ -]+\\[other\\]");
	LACKS("ancient");
}

TEST(no_engine_is_busier_than_its_process)
{
	struct screen screen =
		second_of(process(7, "late", 1, false), process(7, "late", 3, false));

	SHOWS("^ +7 +40.0% [^ ]+ +40% .* late");
}

TEST(namesakes_with_no_pid_keep_their_own_totals)
{
	const char *python = "\"name\":\"python\",\"outside_namespace\":true";
	struct screen screen =
		second_of(formatted("%s,%s", tenant(python, 30, 100), tenant(python, 0, 350)),
			  formatted("%s,%s", tenant(python, 30, 400), tenant(python, 0, 350)));

	SHOWS(" 30.0% [^ ]+ +30% [ -]+ 300 .* python\n.* 0.0% [^ ]+ +0% [ -]+ 0 .* python");
}

TEST(the_instance_alone_identifies_a_tenant)
{
	const char *a = "\"instance\":\"a\",\"name\":\"python\"";
	const char *b = "\"instance\":\"b\",\"name\":\"python\"";
	const char *before = "\"instance\":\"c\",\"pid\":7,\"name\":\"launcher\"";
	const char *after = "\"instance\":\"c\",\"pid\":7,\"name\":\"game\"";
	struct screen screen = second_of(
		formatted("%s,%s,%s", tenant(a, 30, 100), tenant(b, 0, 350), tenant(before, 9, 50)),
		formatted("%s,%s,%s", tenant(after, 9, 140), tenant(b, 0, 350),
			  tenant(a, 30, 400)));

	SHOWS(" 30.0% [^ ]+ +30% [ -]+ 300 .* python\n.* 9% [ -]+ 90 .* game\n.* 0% [ -]+ 0 .* python");
	SHOWS("Processes 3 ");
}

TEST(the_user_the_idle_time_and_the_accuracy_come_from_the_report)
{
	struct screen screen = replay(report_with(
		1, "\"processes\":[{\"pid\":7,\"name\":\"train\",\"uid\":0,\"user\":\"ana\","
		   "\"busy_percent\":100,\"busy_accuracy\":\"sampled\",\"idle_ns\":0},"
		   "{\"pid\":8,\"name\":\"wait\",\"uid\":4321,\"user\":null,"
		   "\"busy_percent\":0,\"busy_accuracy\":\"exact\",\"idle_ns\":42e9}]"));

	SHOWS("line 1 of");
	screen_resize(&screen, 160, 30);
	SHOWS("^ +7 ana +~100.0% .* train");
	SHOWS("^ +8 4321 +0.0% .* 42.0s .* wait");
}

TEST(a_process_does_not_go_when_the_counts_begin_again)
{
	const char *again =
		report_with(2, formatted("\"processes\":[%s]", process(7, "steady", 1, false)));
	struct screen screen = replay(formatted(
		"%s\n{\"counting_since\":\"2026-01-05T00:00:01.500Z\",%s\n", report(2), again + 1));

	SHOWS("Processes 2 ");
	screen_press(&screen, "Right");
	SHOWS("Processes 1 ");
}

/* Its cards have no DRM node, and each has a process. Both are named after a letter of @ids. */
static const char *report_of_cards(const char *ids)
{
	const char *cards = "";

	for (; *ids; ids++)
		cards = formatted("%s{\"id\":\"%c\",\"name\":\"Model %c\",\"processes\":[%s]}%s",
				  cards, *ids, *ids,
				  process(*ids, formatted("user_%c", *ids), 1, false),
				  ids[1] ? "," : "");
	return formatted("{\"schema\":1,\"time\":\"2026-01-05T00:00:00Z\",\"devices\":[%s]}\n",
			 cards);
}

TEST(cards_with_no_node_are_told_apart)
{
	struct screen screen = replay(report_of_cards("ab"));

	SHOWS("^ +98 +#1 .* user_b");
	screen_press(&screen, "Tab a");
	SHOWS("Processes 1 on card#1 .*\n.*\n.* user_b");
}

TEST(the_choice_stays_with_its_card_as_others_come_and_go)
{
	static const char *const steps[][2] = {
		{ "Tab 3", "b" }, { "Right", "b" }, { "Right", "c" }, { "Right", "b" }
	};
	struct screen screen =
		replay(formatted("%s%s%s%s", report_of_cards("abc"), report_of_cards("bc"),
				 report_of_cards("c"), report_of_cards("abc")));

	SHOWS("line 1 of");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		screen_press(&screen, steps[i][0]);
		SHOWS(formatted("line %zu of .*\n.* Model %s ", i + 1, steps[i][1]));
	}
}

TEST(trouble_is_told_in_words)
{
	struct screen screen = replay(report_with(
		80, formatted("\"unattributed_percent\":30,\"throttled\":true,"
			      "\"throttle_reasons\":{\"power\":true,\"heat\":false},"
			      "\"blocks_percent\":{\"color_block\":19.2},"
			      "\"rings\":[{\"name\":\"gfx\",\"busy_percent\":100,\"queued\":12,"
			      "\"running\":2,\"running_for_ns\":7e9,\"wait_p50_ns\":1500000,"
			      "\"owner_pid\":7,\"owner_name\":\"hog\"}],\"processes\":[%s],"
			      "\"power_watts\":null,\"unavailable\":{\"power_watts\":"
			      "{\"reason\":\"permission_denied\",\"detail\":\"ask root\"}}",
			      process(7, "hog", 1, false))));

	SHOWS("30.0% unattributed +THROTTLED: power +STUCK 7.00s: hog on gfx \\(pid 7\\)");
	SHOWS("Busy (■)+(▒)+(·)+ 80.0%");
	SHOWS("Power - no access");
	SHOWS("^gfx +100% +STUCK +12 +2 ~1.5ms .* color block +19%");
	SHOWS("STUCK hog\n +30.0% (▒)+.*\\[unattributed\\]");
	screen_press(&screen, "5");
	SHOWS("power_watts +permission_denied: ask root");
}

TEST(load_that_a_burst_of_jobs_explains_is_not_called_unattributed)
{
	const char *exact = "\"busy_accuracy\":\"exact\",\"unattributed_percent\"";
	struct screen screen =
		replay(formatted("%s\n%s\n", report_with(125, formatted("%s:11.8", exact)),
				 report_with(203, formatted("%s:90", exact))));

	SHOWS("line 1 of");
	LACKS("unattributed|UNATTR");
	screen_press(&screen, "Right");
	SHOWS("90.0% unattributed");
}

TEST(a_wide_character_is_never_cut_in_half)
{
	const char *name = "漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字";

	for (int odd = 0; odd < 2; odd++) {
		struct screen screen = replay(report_with(
			1, formatted("\"processes\":[%s,%s]",
				     process(1, formatted("%s%s", odd ? "a" : "", name), 1, false),
				     process(2, "e\\u0301\\u202e", 1, false))));

		SHOWS("(漢|字)…\n +2 .* e\xcc\x81\\\\xe2\\\\x80\\\\xae$");
	}
}

TEST(bad_lines_are_named_and_passed_over)
{
	struct screen screen = replay(
		formatted("drmscope: advice\n%s\n\n{\"schema\":1,,\n%s\n%s\n%.90s", report(2),
			  report_with(5, "\"power_watts\":\"9\""), report(6), report(7)));

	SHOWS("line 2 of 7, 4 skipped");
	screen_press(&screen, "Right");
	SHOWS("line 6 of 7");
	screen_press(&screen, "End q");
	SHOWS("status 0, modes kept");
	SHOWS("^drmscope: skipped line 7, the last of .*: it is cut off");
	SHOWS("^drmscope: skipped line 1 of .*: it is not a JSON object");
	SHOWS("^drmscope: skipped line 4 of .*: it is not JSON");
	SHOWS("^drmscope: skipped line 5 of .*: \"power_watts\" is not a number");
	LACKS("line 3");
}

TEST(windows_files_and_later_releases_are_read)
{
	const char *later = formatted("{\"schema\":2,\"new\":[{}]%s",
				      strchr(report_with(2, "\"novel_watts\":{\"a\":1}"), ','));
	struct screen screen = replay(formatted("\xef\xbb\xbf%s\r\n%s\r\n", report(1), later));

	SHOWS("night: schema 2 is newer");
	SHOWS("Busy .* 1.0%");
	screen_press(&screen, "Right");
	SHOWS("Busy .* 2.0%");
	LACKS("skipped");
}

TEST(it_reads_what_stat_writes)
{
	const char *root = scratch_dir();
	struct screen screen;

	put_file(add_card(root, 0, "0000:03:00.0", "amdgpu", "1002:73BF"), "gpu_busy_percent",
		 "37\n");
	screen = replay(must("drmscope stat --json -n 3 -i 1ms --sysroot %s", root));
	SHOWS("line 1 of 3 ");
	screen_press(&screen, "End 5");
	SHOWS("line 3 of 3 ");
	SHOWS("^busy_percent +37.0% +sysfs");
}

TEST(a_file_with_no_report_is_refused_in_one_line)
{
	static const char *const cases[][2] = {
		{ "", "it is empty" },
		{ "time,id\n1,2\n", "line 1: it is not a JSON object" },
		{ "\n{\"schema\":1,\"ti", "line 2: it is cut off" },
		{ "{\"runs\":[]}\n", "line 1: it has no \"schema\"" },
		{ "{\n \"schema\": 1\n}\n", "jq -c" },
		{ "\xff\xfe{", "UTF-16" },
		{ "\x1f\x8b", "gunzip" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = run("drmscope top --replay %s", file_of(cases[i][0]));

		EXPECT_EQ(1, result.status);
		EXPECT_EQ(1, count_lines(result.err));
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_CONTAINS(run("drmscope top --replay %s/none", scratch_dir()).err, "No such file");
	EXPECT_CONTAINS(run("drmscope top --replay %s", scratch_dir()).err, "not a regular file");
	EXPECT_EQ(2, run("drmscope top --replay x --sysroot y").status);
}

TEST_HARNESS_MAIN
