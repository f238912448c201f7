// SPDX-License-Identifier: GPL-2.0
/* The gate's files: each report, and reading a baseline back. */
#include "format/result.h"
#include "support/harness.h"

#define HOSTILE "a<b>&\"|`*\n\033[2J\xff\xef\xbf\xbf"
#define RUNS	"\"runs\": [{\"gpu_time_ns\": 5}, {\"gpu_time_ns\": 6e0}, {\"gpu_time_ns\": 7.0}]"

/* A failed comparison, a budget that holds, and one that cannot be read if @with_error. */
static struct measure_result *sample(bool with_error)
{
	struct measure_result *result = kept(calloc(1, sizeof(*result)));

	result->tolerance_percent = 3;
	series_add_word(&result->series, &result->series.command, HOSTILE);
	result_note(result, "%s outlived it", HOSTILE);
	for (int i = 0; i < 3; i++) {
		struct run *old = vec_push(&result->baseline.runs);
		struct run *new = vec_push(&result->series.runs);
		const struct run_card card = { "0000:03:00.0", "Radeon", "amdgpu", "auto",
					       .gpu_time_ns = 1 };

		if (!old || !new || !vec_append(&new->cards, card))
			give_up("out of memory");
		old->figures[GPU_TIME] = figure_of(100e6);
		new->figures[GPU_TIME] = figure_of(110e6 + i * 1e6);
		new->figures[BUSY] = figure_of(90);
	}
	result_add_check(result, GPU_TIME, NULL, CHECK_BASELINE, NAN);
	result_add_check(result, BUSY, NULL, CHECK_MIN, 80);
	if (with_error)
		result_add_check(result, ENERGY, NULL, CHECK_MAX, 1);
	result_judge(result);
	return result;
}

static const char *exported(enum result_format format, const struct measure_result *result)
{
	const char *path = formatted("%s/report", scratch_dir());

	if (!result_save(path, format, result))
		give_up("cannot write %s", path);
	return path;
}

static json_object *exported_json(enum result_format format)
{
	return parse_json(must("tr -d '\\n' <%s", exported(format, sample(true))));
}

static struct series *new_series(void)
{
	return kept(calloc(1, sizeof(struct series)));
}

/* What is wrong with a baseline, or "". */
static const char *fault_in(const char *text, struct series *series)
{
	const char *dir = scratch_dir(), *fault;

	put_file(dir, "base", text);
	fault = baseline_read(formatted("%s/base", dir), series);
	return fault ? fault : "";
}

TEST(json_has_value_limit_interval_and_verdict)
{
	json_object *report = exported_json(FORMAT_JSON);

	EXPECT_STREQ("cannot_measure", text_at(report, "/verdict"));
	EXPECT_STREQ("fail", text_at(report, "/checks/0/verdict"));
	EXPECT_NUMBER(111e6, number_at(report, "/checks/0/value"));
	EXPECT_NUMBER(103e6, number_at(report, "/checks/0/limit"));
	EXPECT_NUMBER(110e6, number_at(report, "/checks/0/low"));
	EXPECT_NUMBER(112e6, number_at(report, "/checks/0/high"));
	EXPECT_TRUE(is_null(report, "/runs/0/energy_joules"));
	EXPECT_STREQ("no_such_reading",
		     text_at(report, "/runs/0/unavailable/energy_joules/reason"));
}

TEST(junit_is_well_formed_whatever_the_command)
{
	const char *path = exported(FORMAT_JUNIT, sample(true));

	if (run("command -v xmllint").status)
		SKIP(return, "xmllint is not installed");
	EXPECT_CONTAINS(must("xmllint --xpath 'concat(//testsuite/@tests, //testsuite/@failures,"
			     "//testsuite/@errors, \" \", //testcase[1]/failure/@type, \" \","
			     "//testcase[1]//property[@name=\"limit\"]/@value, \" \","
			     "//testcase[3]/error/@type, \" \", //testcase[2]/@classname)' %s",
			     path),
			"311 fail 103000000 cannot_measure a<b>&\"");
}

TEST(markdown_has_a_row_for_each_check_and_no_foreign_markup)
{
	const char *text = must("cat %s", exported(FORMAT_MARKDOWN, sample(false)));

	EXPECT_CONTAINS(text, "| `gpu_time` | 111ms | at most 103ms | 110ms to 112ms | 100ms | "
			      "+11.00% (+10.00% to +12.00%) | **fail** |\n");
	EXPECT_CONTAINS(
		text,
		"| `busy` | 90% (of the busiest engine) | at least 80% | 90% | - | - | **pass** |\n");
	EXPECT_EQ(NULL, strpbrk(strstr(text, "- Command"), "<>|`*\033\xff"));
}

TEST(bencher_gets_measures_with_bounds)
{
	json_object *report = exported_json(FORMAT_BENCHER);

	ASSERT_EQ(1, json_object_object_length(report));
	json_object_object_foreach(report, name, measures) {
		EXPECT_CONTAINS(name, "a<b>");
		EXPECT_NUMBER(111e6, number_at(measures, "/gpu_time/value"));
		EXPECT_NUMBER(110e6, number_at(measures, "/gpu_time/lower_value"));
		EXPECT_NUMBER(103e6, number_at(measures, "/gpu_time_baseline_limit/value"));
		EXPECT_NUMBER(4, number_at(measures, "/verdict/value"));
		EXPECT_STREQ("", text_at(measures, "/energy"));
	}
}

TEST(github_gets_only_figures_of_which_less_is_better)
{
	json_object *report = exported_json(FORMAT_GITHUB);

	EXPECT_EQ(3, length_at(report, ""));
	EXPECT_CONTAINS(text_at(report, "/2/extra"), "cannot_measure: ");
	EXPECT_NUMBER(111e6, number_at(report, "/0/value"));
	EXPECT_STREQ("110000000 to 112000000", text_at(report, "/0/range"));
	EXPECT_CONTAINS(text_at(report, "/1/name"), ": idle");
	EXPECT_NUMBER(10, number_at(report, "/1/value"));
}

TEST(a_report_reads_back_as_a_baseline)
{
	struct series *series = new_series();

	ASSERT_EQ(NULL, baseline_read(exported(FORMAT_JSON, sample(false)), series));
	ASSERT_EQ(3, series->runs.count);
	EXPECT_NUMBER(112e6, series->runs.items[2].figures[GPU_TIME].value);
	EXPECT_FALSE(figure_is_valid(&series->runs.items[2].figures[ENERGY]));
	EXPECT_STREQ("auto", series_card(series, "0000:03:00.0")->performance_level);
}

/* What a release saved is never edited, and must open in every later one. */
TEST(a_baseline_of_the_first_release_loads_whole)
{
	const char *path = "tests/gate/baseline-0.1.0.json";
	json_object *saved = parse_json(must("tr -d '\\n' <%s", path));
	struct series *series = new_series();

	ASSERT_EQ(NULL, baseline_read(path, series));
	ASSERT_EQ(3, series->runs.count);
	EXPECT_EQ(SCOPE_TREE, series->scope);
	EXPECT_EQ(BLOCKS_SAMPLED, series->blocks);
	EXPECT_STREQ("6.12.122+deb12-amd64", series->kernel);
	EXPECT_STREQ("gpuload --quiet --name render --job 2ms --count 100",
		     series_join(series, &series->command, " "));
	for (size_t i = 0; i < series->runs.count; i++) {
		const struct run *run = &series->runs.items[i];
		json_object *object = at(saved, formatted("/runs/%zu", i));
		int figures = 0;

		for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
			if (!figure_is_valid(&run->figures[quantity]))
				continue;
			EXPECT_NUMBER(number_at(object, formatted("/%s", quantities[quantity].key)),
				      run->figures[quantity].value);
			figures++;
		}
		EXPECT_EQ(17, figures);
		ASSERT_EQ(1, run->cards.count);
		EXPECT_STREQ("0000:00:10.0", run->cards.items->id);
		EXPECT_STREQ("AMD Radeon RX 6800 XT", run->cards.items->name);
		EXPECT_STREQ("amdgpu", run->cards.items->driver);
		EXPECT_NUMBER(run->figures[GPU_TIME].value, run->cards.items->gpu_time_ns);
	}
}

TEST(an_edited_baseline_reads_the_same)
{
	static const char *const texts[] = {
		"\xef\xbb\xbf{\"schema\": 1, " RUNS "}",
		"\r\n{\r\n\t" RUNS ",\r\n\t\"schema\": 1.0\r\n}\r\n",
		"{\"why\": {\"runs\": [null]}, \"schema\": 1, " RUNS "}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct series *series = new_series();

		ASSERT_STREQ("", fault_in(texts[i], series));
		ASSERT_EQ(3, series->runs.count);
		EXPECT_NUMBER(6, series->runs.items[1].figures[GPU_TIME].value);
	}
}

TEST(comparing_energy_across_block_sampling_gets_a_note)
{
	static const struct {
		const char *baseline;
		enum quantity compared;
		const char *note;
	} cases[] = {
		{ "\"blocks_sampled\": true, " RUNS, ENERGY,
		  "blocks were sampled for the baseline" },
		{ "\"blocks_sampled\": true, " RUNS, POWER_PEAK, "and were not for the command" },
		{ "\"blocks_sampled\": true, " RUNS, GPU_TIME, NULL },
		{ "\"blocks_sampled\": false, " RUNS, ENERGY, NULL },
		{ "\"runs\": [{\"blocks_percent\": {\"a\": 1}}, {\"blocks_percent\": {}}]", ENERGY,
		  "blocks were sampled" },
		{ "\"runs\": [{\"blocks_percent\": {}}]", ENERGY, NULL },
		{ RUNS, ENERGY, "may or may not" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct measure_result *result = kept(calloc(1, sizeof(*result)));

		ASSERT_STREQ("", fault_in(formatted("{\"schema\": 1, %s}", cases[i].baseline),
					  &result->baseline));
		result->series.blocks = BLOCKS_NOT_SAMPLED;
		result_add_check(result, cases[i].compared, NULL, CHECK_BASELINE, NAN);
		result_note_conditions(result);
		ASSERT_EQ(cases[i].note != NULL, result->notes.count) TH_LOG("case %zu", i);
		if (cases[i].note)
			EXPECT_CONTAINS(result->notes.items[0], cases[i].note);
	}
}

TEST(a_bad_baseline_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{ " \n", "empty" },
		{ "[1]", "not a JSON object" },
		{ "{}", "\"schema\" is missing" },
		{ "{\"schema\": 2, " RUNS "}", "newer" },
		{ "{\"schema\": 1,\n<<<<<<< HEAD\n" RUNS "}", "line 2" },
		{ "{\"schema\": 1, " RUNS "} {}", "there is more" },
		{ "{\"schema\": 1, \"runs\": []}", "1 to 1000 runs" },
		{ "{\"schema\": 1, \"runs\": [3]}", "run 1 is not an object" },
		{ "{\"schema\": 1, \"runs\": [{\"jobs\": \"3\"}]}", "jobs of run 1" },
		{ "{\"schema\": 1, \"runs\": [{\"jobs\": -3}]}", "jobs of run 1" },
		{ "{\"schema\": 1, \"runs\": [{\"jobs\": NaN}]}", "jobs of run 1" },
		{ "{\"schema\": 1, \"runs\": [{\"exit_status\": 1}]}", "failed in run 1" },
		{ "{\"schema\": 1, \"verdict\": \"cannot_measure\", " RUNS "}", "cannot_measure" },
		{ "{\"a\": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "too deep" },
	};
	const char *whole = "{\"schema\": 1, " RUNS "}";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_CONTAINS(fault_in(cases[i][0], new_series()), cases[i][1]);
	for (int length = 1; whole[length]; length++)
		EXPECT_CONTAINS(fault_in(formatted("%.*s", length, whole), new_series()),
				"cut off");
	EXPECT_CONTAINS(baseline_read("/dev/zero", new_series()), "larger than 16 MiB");
}

TEST(a_small_file_of_many_values_is_refused_before_it_is_parsed)
{
	const char *dir = scratch_dir();
	const char *fill =
		"{ printf '{\"schema\":1,\"runs\":[{\"gpu_time_ns\":1}],\"x\":['; yes %s | head -%d | tr -d '\\n'; echo '0]}'; } >%s/base";

	must(fill, "{},", 5000000, dir);
	EXPECT_CONTAINS(baseline_read(formatted("%s/base", dir), new_series()),
			"over 100000 objects");
	must(fill, "0,", 5000000, dir);
	EXPECT_CONTAINS(baseline_read(formatted("%s/base", dir), new_series()),
			"over 1000000 values");
}

TEST(markdown_makes_no_link_of_an_argument)
{
	struct measure_result *result = sample(false);
	const char *text;

	result_note(result, "https://example.org/x WWW.example.org");
	text = must("cat %s", exported(FORMAT_MARKDOWN, result));
	EXPECT_CONTAINS(text, "https&#58;//example.org/x WWW&#46;example.org");
}

TEST(a_file_is_replaced_through_its_link_and_keeps_its_mode)
{
	const char *dir = scratch_dir();

	must("cd %s && echo old >file && chmod 640 file && ln -s file link", dir);
	ASSERT_TRUE(result_save(formatted("%s/link", dir), FORMAT_JSON, sample(false)));
	EXPECT_STREQ("file\nlink\n640\n{\n",
		     must("cd %s && ls && test -L link && stat -c %%a file && head -1 file", dir));
}

TEST_HARNESS_MAIN
