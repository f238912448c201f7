// SPDX-License-Identifier: GPL-2.0
/* What release 0.1.0 offered and wrote, as far as that can be checked without a GPU. */
#include "support/harness.h"

#include "support/screen.h"

#define RELEASE "tests/compat/0.1.0/"

TEST(functions_constants_options_and_exit_statuses_remain)
{
	static const char *const lists[] = { "library", "options", "statuses" };
	const char *now = scratch_dir();

	/* The script looks for the shared library next to the program. */
	must("PATH=$PWD/build:$PATH tests/compat/list-host %s", now);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		EXPECT_STREQ("", run("tests/compat/missing %s/%s.tsv " RELEASE "%s.tsv 2>&1", now,
				     lists[i], lists[i])
					 .out);
}

TEST(a_capture_gives_the_values_that_it_gave)
{
	const char *now = formatted("%s/capture.tsv", scratch_dir());

	must("tests/compat/read-capture " RELEASE "capture.tar.gz >%s", now);
	EXPECT_STREQ("", run("tests/compat/missing %s " RELEASE "capture.tsv 2>&1", now).out);
}

TEST(saved_reports_replay_to_their_end)
{
	struct screen screen = screen_open(
		200, 60,
		formatted("env -C %s TZ=UTC NO_COLOR=1 drmscope top --replay reports.jsonl",
			  (char *)kept(realpath(RELEASE, NULL))));

	ASSERT_TRUE(screen_shows(&screen, "06:39:26"));
	screen_press(&screen, "End");
	ASSERT_TRUE(screen_shows(&screen, "06:39:27"));
	EXPECT_CONTAINS(screen.text, "RX 6800 XT");
	EXPECT_CONTAINS(screen.text, "render");
	EXPECT_CONTAINS(screen.text, "solver");
}

/* The other tests rely on this comparison to fail. */
TEST(a_lost_name_or_property_is_reported_and_a_new_one_is_not)
{
	const char *dir = scratch_dir();
	const char *compare = formatted("tests/compat/missing %s/now %s/released", dir, dir);

	put_file(dir, "released", "--device\t-d\n--json\n");
	put_file(dir, "now", "--csv\n--device\tnew\t-d\n--json\n");
	EXPECT_STREQ("", must("%s", compare));
	put_file(dir, "now", "--device\t-d\n");
	EXPECT_CONTAINS(run("%s", compare).out, "'--json' is gone");
	put_file(dir, "now", "--device\n--json\n");
	EXPECT_CONTAINS(run("%s", compare).out, "'--device' has lost '-d'");
	put_file(dir, "now", "");
	EXPECT_EQ(1, run("%s", compare).status);
}

TEST_HARNESS_MAIN
