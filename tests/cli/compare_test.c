// SPDX-License-Identifier: GPL-2.0
/* `drmscope compare`, and so the gate's judgement of phases and its account of what grew. */
#include "support/harness.h"

#define HOSTILE "<b>|@x=*"

/* Writes a result whose phases take these milliseconds. The first has a process of its own. */
static void put_result(const char *dir, const char *name, double warmup, double shadows,
		       double lighting, const char *more)
{
	const char *runs = "";

	for (int i = 0; i < 5; i++)
		runs = formatted(
			"%s%s{\"gpu_time_ns\": %fe6, \"jobs\": 30, \"wall_time_ns\": 9e8, \"job_max_ns\": 1, %s"
			"\"engines_ns\": {\"graphics\": %fe6, \"copy\": %fe6},"
			"\"processes\": [{\"name\": \"render\", \"gpu_time_ns\": %fe6}, {\"name\": \"render\", \"gpu_time_ns\": %fe6}],"
			"\"kernels\": [{\"name\": \"" HOSTILE "\", \"gpu_time_ns\": %fe6}],"
			"\"phases\": [{\"name\": \"warmup\", \"gpu_time_ns\": %fe6, \"jobs\": 10, \"engines_ns\": {\"copy\": %fe6}},"
			"{\"name\": \"shadows\", \"gpu_time_ns\": %fe6, \"jobs\": 10},"
			"{\"name\": \"lighting\", \"gpu_time_ns\": %fe6, \"jobs\": 10}]}",
			runs, i ? "," : "", warmup + shadows + lighting, more, shadows + lighting,
			warmup, shadows, lighting, shadows / 2, warmup, warmup, shadows, lighting);
	put_file(dir, name, formatted("{\"schema\": 1, \"runs\": [%s]}", runs));
}

FIXTURE(files)
{
	const char *dir;
	const char *compare;
};

FIXTURE_SETUP(files)
{
	self->dir = scratch_dir();
	self->compare = formatted("cd %s && drmscope compare", self->dir);
	put_result(self->dir, "old", 200, 20, 210, "");
	put_result(self->dir, "shadows", 200, 30, 210, "");
	put_result(self->dir, "warmup", 300, 20, 210, "");
}

FIXTURE_TEARDOWN(files)
{
}

static json_object *json_in(const char *dir, const char *name)
{
	return parse_json(must("tr -d '\\n' <%s/%s", dir, name));
}

TEST_F(files, a_phase_that_regressed_fails_a_total_that_passes)
{
	struct result result = run("%s old shadows --export-json out", self->compare);
	json_object *seen = json_in(self->dir, "out");

	EXPECT_EQ(1, result.status);
	EXPECT_STREQ("pass", text_at(seen, "/checks/0/verdict"));
	EXPECT_CONTAINS(text_at(seen, "/reason"), "gpu_time@shadows is 30ms against 20ms: +50.00%");
	EXPECT_STREQ("phase", text_at(seen, "/changes/0/kind"));
	EXPECT_STREQ("shadows", text_at(seen, "/changes/0/name"));
	EXPECT_NUMBER(20e6, number_at(seen, "/changes/0/baseline_ns"));
	EXPECT_NUMBER(30e6, number_at(seen, "/changes/0/value_ns"));
	EXPECT_NUMBER(240e6, number_at(find(seen, "/changes", "name", "render"), "/value_ns"));
	EXPECT_STREQ("engine", text_at(find(seen, "/changes", "name", "graphics"), "/kind"));
	EXPECT_STREQ("kernel", text_at(seen, "/changes/3/kind"));
	EXPECT_CONTAINS(result.err, "+10ms (+50.0%)        phase shadows\n");
	EXPECT_EQ(0, run("%s old old", self->compare).status);
	EXPECT_EQ(0, run("%s shadows old", self->compare).status);
}

TEST_F(files, every_report_says_what_grew_and_keeps_names_as_text)
{
	run("%s old shadows --export-markdown md --export-junit xml --export-html html --export-bencher bencher --export-github github",
	    self->compare);
	EXPECT_CONTAINS(must("cat %s/md", self->dir),
			"| phase | shadows | 20ms | 30ms | +10ms (+50.0%) |\n");
	EXPECT_CONTAINS(must("cat %s/xml", self->dir),
			"phase shadows: 20ms to 30ms, +10ms (+50.0%)");
	EXPECT_CONTAINS(
		must("cat %s/html", self->dir),
		"<small>phase</small> <bdi>shadows</bdi></td><td><data value=\"20000000\">");
	EXPECT_CONTAINS(must("cat %s/bencher", self->dir),
			"\"gpu_time@shadows\":{\"value\":30000000");
	EXPECT_CONTAINS(must("cat %s/github", self->dir), ": gpu_time@shadows\"");
	EXPECT_STREQ(
		"md\nxml\nhtml\n",
		must("cd %s && ! grep -F '<b>|' md xml html && grep -l '&#60;b&#62;' md xml html",
		     self->dir));
}

TEST_F(files, limits_and_tolerances_take_phases_and_engines)
{
	static const struct {
		const char *arguments;
		int status;
	} cases[] = {
		{ "old old --max gpu_time@shadows=20ms", 0 },
		{ "old old --max gpu_time@shadows=19ms", 1 },
		{ "old old --max gpu_time.copy=200ms --max gpu_time.decode=0ns", 0 },
		{ "old old --max gpu_time.copy@warmup=199ms", 1 },
		{ "old old --max gpu_time@never=1s", 4 },
		{ "old old --compare gpu_time@never", 4 },
		{ "old old --skip never", 4 },
		{ "old shadows --compare 'gpu_time@lighting, jobs'", 0 },
		{ "old shadows --compare gpu_time.graphics", 1 },
		{ "old shadows --tolerance gpu_time@shadows=60", 0 },
		{ "old shadows --tolerance gpu_time=60%", 0 },
		{ "old shadows --tolerance jobs=60 --tolerance gpu_time@lighting=60", 1 },
		{ "old shadows --tolerance gpu_time@shadows=10 --tolerance gpu_time=60", 1 },
		{ "old warmup", 1 },
		{ "old warmup --skip warmup --max jobs=20 --max gpu_time.copy=0ns", 0 },
		{ "old warmup --skip warmup --max job_max=1s", 4 },
		{ "old", 2 },
		{ "old missing", 2 },
		{ "old shadows --export-json shadows", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = run("%s %s", self->compare, cases[i].arguments);

		EXPECT_EQ(cases[i].status, result.status)
		TH_LOG("%s: %s", cases[i].arguments, result.err);
	}
}

TEST_F(files, a_saved_skip_applies_to_the_other_side_too)
{
	must("%s old old --skip warmup --export-json saved", self->compare);
	EXPECT_STREQ("warmup", text_at(json_in(self->dir, "saved"), "/skip/0"));
	EXPECT_NUMBER(230e6, number_at(json_in(self->dir, "saved"), "/runs/0/gpu_time_ns"));
	EXPECT_CONTAINS(must("%s saved warmup 2>&1", self->compare), "230ms against 230ms");
	EXPECT_CONTAINS(must("%s warmup saved --skip warmup 2>&1", self->compare),
			"230ms against 230ms");
}

TEST_F(files, a_result_that_was_not_measured_in_full_never_passes)
{
	static const struct {
		const char *member;
		int status;
	} cases[] = {
		{ "\"incomplete\": \"a reset\",", 4 },
		{ "\"lost_events\": 2,", 4 },
		{ "\"exit_status\": 1,", 5 },
		{ "\"errors\": 2,", 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		put_result(self->dir, "new", 200, 20, 210, cases[i].member);
		EXPECT_EQ(cases[i].status, run("%s old new", self->compare).status);
		EXPECT_EQ(cases[i].status == 1 ? 3 : 2, run("%s new old", self->compare).status);
	}
	EXPECT_EQ(0, run("%s old new --max errors=2", self->compare).status);
	EXPECT_EQ(0, run("%s new new --max errors=2", self->compare).status);
	EXPECT_EQ(0, run("%s new old --compare jobs", self->compare).status);
}

TEST_F(files, a_saved_peak_that_leaves_out_a_process_does_not_pass)
{
	put_result(self->dir, "new", 200, 20, 210,
		   "\"process_memory_peak_bytes\": 1, \"unread_process\": true,");
	must("%s old new --export-json again", self->compare);
	EXPECT_EQ(3, run("%s old again --max process_memory_peak=1GiB", self->compare).status);
}

TEST_F(files, results_of_the_first_release_are_compared)
{
	must("cp tests/gate/baseline-0.1.0.json %s/a && sed 's/\"gpu_time_ns\": 2/\"gpu_time_ns\": 3/' %s/a >%s/b",
	     self->dir, self->dir, self->dir);
	EXPECT_EQ(0, run("%s a a --tolerance 10", self->compare).status);
	EXPECT_CONTAINS(run("%s a b", self->compare).err, "process render\n");
	EXPECT_EQ(1, run("%s a b", self->compare).status);
}

/* This is the build without ASan, which cannot run under such a limit. */
TEST_F(files, a_large_file_needs_little_memory_and_a_lack_of_it_is_named)
{
	const char *fill =
		"{ printf '{\"schema\":1,\"runs\":[{\"gpu_time_ns\":1}],\"x\":['; yes {}, | head -%d | tr -d '\\n'; echo '0]}'; } >%s/big";
	const char *compare = "ulimit -v %d; build/drmscope compare %s/big %s/old";

	must(fill, 5500000, self->dir);
	EXPECT_CONTAINS(run(compare, 150000, self->dir, self->dir).err, "over 100000 objects");
	must(fill, 99000, self->dir);
	EXPECT_CONTAINS(run(compare, 150000, self->dir, self->dir).err, "too few runs");
	EXPECT_CONTAINS(run(compare, 60000, self->dir, self->dir).err, strerror(ENOMEM));
}

TEST_F(files, a_phase_that_is_gone_gets_a_note)
{
	must("cd %s && sed s/shadows/renamed/g shadows >new", self->dir);
	EXPECT_CONTAINS(must("%s old new 2>&1", self->compare), "and so not compared: shadows\n");
}

TEST_F(files, single_runs_show_what_grew_but_decide_nothing)
{
	struct result result;

	put_file(
		self->dir, "a",
		"{\"schema\": 1, \"runs\": [{\"gpu_time_ns\": 5, \"engines_ns\": {\"copy\": 5}}]}");
	put_file(
		self->dir, "b",
		"{\"schema\": 1, \"runs\": [{\"gpu_time_ns\": 9, \"engines_ns\": {\"copy\": 9}}]}");
	result = run("%s a b", self->compare);
	EXPECT_EQ(2, result.status);
	EXPECT_CONTAINS(result.err, "engine copy");
	EXPECT_CONTAINS(result.err, "too few runs");
}

TEST_HARNESS_MAIN
