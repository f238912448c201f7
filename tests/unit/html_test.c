// SPDX-License-Identifier: GPL-2.0
/* The web page, as Chromium sees it, and the gathering behind it. */
#include "cmd/record/record.h"
#include "format/result.h"
#include "model/record.h"
#include "stats/timeline.h"
#include "support/harness.h"

#define CARD "0000:03:00.0"
/* It ends each place that a name can be in, and then tries to fetch and to run. */
#define HOSTILE "\"'></title></svg><img src=a.png><script>alert(1)</script>&lt;\033\xff\xe2\x80\xae"
#define SHOWN \
	"\"'></title></svg><img src=a.png><script>alert(1)</script>&lt;\\x1b\\xff\\xe2\\x80\\xae"

#define PHONE_IN_THE_DARK "width:360px;color-scheme:dark"
#define DESK		  "width:1200px;color-scheme:light"

/* The page may run no script, so another page holds it in a frame and asks the questions. */
#define PROBE                                                                                    \
	"<!DOCTYPE html><meta charset=utf-8><iframe src=page.html style='%s'></iframe>"          \
	"<script>onload = () => {"                                                               \
	"const page = frames[0].document, all = s => [...page.querySelectorAll(s)];"             \
	"const text = s => all(s).map(e => e.textContent).join('|');"                            \
	"const exact = s => all(s + ' data').map(e => e.value).join('|');"                       \
	"const paper = frames[0].getComputedStyle(page.body).backgroundColor;"                   \
	"document.body.textContent = '@' + encodeURIComponent(JSON.stringify({ %s,"              \
	"dark: paper.match(/\\d+/)[0] < 128,"                                                    \
	"fits: page.documentElement.scrollWidth <= frames[0].innerWidth,"                        \
	"foreign: all('script,img,iframe,[src],[href]:not([href=\"data:,\"])').length })) + '@'" \
	"}</script>"

#define NEED_CHROMIUM()                        \
	if (run("command -v chromium").status) \
	SKIP(return, "chromium is not installed")

static json_object *decode_answers(const char *dom)
{
	const char *from = strstr(dom, "<body>@");
	char *text = kept(calloc(1, strlen(dom) + 1)), *to = text;

	if (!from)
		give_up("the browser did not answer: %s", dom);
	for (from += strlen("<body>@"); *from != '@'; from += *from == '%' ? 3 : 1)
		*to++ = *from == '%' ? strtol((char[]){ from[1], from[2], 0 }, NULL, 16) : *from;
	return parse_json(text);
}

/* Opens @dir/page.html. @questions are the members of a JavaScript object. */
static json_object *browse(const char *dir, const char *frame, const char *questions)
{
	struct result result;
	json_object *answers;

	put_file(dir, "probe.html", formatted(PROBE, frame, questions));
	result = run("HOME=%s chromium --headless --disable-gpu --disable-quic --no-first-run "
		     "--disable-background-networking --disable-component-update --disable-sync %s "
		     "--user-data-dir=%s --allow-file-access-from-files --enable-logging=stderr "
		     "--dump-dom file://%s/probe.html",
		     scratch_dir(), geteuid() ? "" : "--no-sandbox", scratch_dir(), dir);
	answers = decode_answers(result.status ? result.err : result.out);
	/* The policy forbids every fetch, so any attempt is logged; so is a bad number in a chart.
	 */
	json_object_object_add(answers, "complained",
			       json_object_new_boolean(strstr(result.err, ":CONSOLE") != NULL));
	return answers;
}

static const char *page_in(const char *dir)
{
	return formatted("%s/page.html", dir);
}

/* A report of one card, valid until the next call. It is asleep if @watts is NaN. */
static const struct drmscope_record *report_of(uint64_t interval_ns, double busy, double watts)
{
	static struct arena arena;
	struct drmscope_record *report, *device;

	arena_reset(&arena);
	report = record_new(&arena);
	record_u64(report, DRMSCOPE_INTERVAL_NS, NULL, interval_ns);
	device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	record_text(device, DRMSCOPE_ID, NULL, CARD);
	record_text(device, DRMSCOPE_NAME, NULL, HOSTILE);
	record_real(device, DRMSCOPE_BUSY_PERCENT, "test", busy);
	record_absent(device, DRMSCOPE_JOBS, DRMSCOPE_PERMISSION_DENIED, "no right to trace");
	record_absent(device, DRMSCOPE_TEMPERATURE_CELSIUS, DRMSCOPE_QUERY_FAILED, "%s", HOSTILE);
	if (isnan(watts))
		record_absent(device, DRMSCOPE_POWER_WATTS, DRMSCOPE_SUSPENDED, "it sleeps");
	else
		record_real(device, DRMSCOPE_POWER_WATTS, "test", watts);
	return report;
}

static void add_runs(struct measure_result *result)
{
	for (int i = 0; i < 3; i++) {
		struct run *old = vec_push(&result->baseline.runs);
		struct run *new = vec_push(&result->series.runs);
		const struct run_card card = { .id = CARD, .gpu_time_ns = 110e6 + i * 1e6 };
		const struct run_process process = {
			HOSTILE, CARD, 77, NAN, NULL, 30, .gpu_time_ns = 100e6
		};

		if (!old || !new || !vec_append(&new->cards, card) ||
		    !vec_append(&new->processes, process))
			give_up("out of memory");
		old->figures[GPU_TIME] = figure_of(100e6);
		new->figures[GPU_TIME] = figure_of(card.gpu_time_ns);
		new->figures[JOBS] = figure_of(34);
		new->figures[ENERGY].detail = HOSTILE;
	}
}

/* A gate that failed by 11 %, on a card that slept for the third of its four seconds. */
static const char *failed_gate(void)
{
	static const double watts[] = { 100, 200, NAN, 60 };
	struct measure_result *result = kept(calloc(1, sizeof(*result)));
	struct timeline *timeline = kept(calloc(1, sizeof(*timeline)));
	const char *dir = scratch_dir();

	for (size_t i = 0; i < ARRAY_SIZE(watts); i++)
		timeline_add(timeline, report_of(NS_PER_SEC, 50, watts[i]));
	result->timeline = timeline;
	result->tolerance_percent = 3;
	series_add_word(&result->series, &result->series.command, HOSTILE);
	series_add_word(&result->baseline, &result->baseline.command, HOSTILE);
	result_note(result, "%s", HOSTILE);
	add_runs(result);
	result_add_check(result, JOBS, NULL, CHECK_MIN, 30);
	result_add_check(result, GPU_TIME, NULL, CHECK_BASELINE, NAN);
	result_judge(result);
	if (!result_save(page_in(dir), FORMAT_HTML, result))
		give_up("cannot write the page");
	return dir;
}

TEST(a_gates_page_has_its_figures_and_reasons_and_names_stay_text)
{
	json_object *seen;

	NEED_CHROMIUM();
	seen = browse(failed_gate(), PHONE_IN_THE_DARK,
		      "verdict: text('#verdict h2'), badges: text('.badge'),"
		      "checks: exact('#checks'), time: exact('#gpu_time_ns'),"
		      "dots: text('#checks figure:first-child circle'),"
		      "heights: all('#checks figure:first-child :is(.command circle, .limit)')"
		      ".map(e => e.getBoundingClientRect()).map(box => box.top + box.bottom),"
		      "processes: exact('#processes'), power: text('.power + small'),"
		      "lines: all('.power .line').length, gaps: all('.gap').length,"
		      "names: [text('h1'), text('header code'), text('#notes li'), text('bdi'),"
		      "page.title, text('#timeline summary'), text('#timeline .void'),"
		      "text('#energy_joules .absent'), all('#runs [title*=script]')[0].title]");
	EXPECT_STREQ("fail", text_at(seen, "/verdict"));
	EXPECT_STREQ("pass|fail", text_at(seen, "/badges"));
	EXPECT_STREQ("34|30|111000000|103000000|100000000", text_at(seen, "/checks"));
	EXPECT_STREQ("111000000|110000000|112000000|100000000", text_at(seen, "/time"));
	EXPECT_CONTAINS(text_at(seen, "/dots"), "baseline, run 3: 100ms|command, run 1: 110ms|");
	/* The first run is 7 ms above the limit, and the second 8. */
	EXPECT_NEAR(7.0 / 8,
		    (number_at(seen, "/heights/0") - number_at(seen, "/heights/1")) /
			    (number_at(seen, "/heights/0") - number_at(seen, "/heights/2")),
		    0.01);
	EXPECT_STREQ("100000000|30|77|12000000|4", text_at(seen, "/processes"));
	EXPECT_STREQ("mean 120W, peak 200W; absent for 1s: it sleeps", text_at(seen, "/power"));
	EXPECT_NUMBER(2, number_at(seen, "/lines"));
	EXPECT_NUMBER(1, number_at(seen, "/gaps"));
	for (int i = 0; i < 9; i++)
		EXPECT_CONTAINS(text_at(seen, formatted("/names/%d", i)), SHOWN);
	EXPECT_NUMBER(0, number_at(seen, "/foreign"));
	EXPECT_STREQ("false", text_at(seen, "/complained"));
	EXPECT_STREQ("true", text_at(seen, "/dark"));
	EXPECT_STREQ("true", text_at(seen, "/fits"));
}

TEST(the_policy_stops_markup_that_got_through)
{
	const char *dir = failed_gate();
	json_object *seen;

	NEED_CHROMIUM();
	put_file(dir, "a.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>");
	must("echo '<img src=a.svg><script>document.title = 1</script>' >>%s", page_in(dir));
	seen = browse(dir, DESK, "width: all('img')[0].naturalWidth, title: page.title");
	EXPECT_NUMBER(0, number_at(seen, "/width"));
	EXPECT_CONTAINS(text_at(seen, "/title"), "fail: drmscope gate");
	EXPECT_NUMBER(2, number_at(seen, "/foreign"));
	EXPECT_STREQ("true", text_at(seen, "/complained"));
}

/* Each test is a process of its own. */
static struct session session;
static const struct builder builder = { .session = &session };

static void add_report(struct page *page, enum run_stage stage, double busy)
{
	const struct session_snapshot snapshot = { report_of(NS_PER_SEC, busy, 50), stage, 0,
						   NULL };

	session.observers->snapshot(page, &snapshot);
}

static void add_job(struct page *page, uint32_t pid, uint64_t ns)
{
	const struct drmscope_job job = {
		.device = CARD,
		.name = "job",
		.pid = pid,
		.started_ns = 5000,
		.done_ns = 5000 + ns,
	};

	session.observers->job(page, &job);
}

TEST(a_long_recording_keeps_a_late_heavy_user_and_every_job)
{
	const char *dir = scratch_dir();
	struct page page;
	json_object *seen;

	NEED_CHROMIUM();
	page_init(&page, &session, NULL);
	for (uint32_t second = 0; second <= 5 * 3600; second++) {
		add_report(&page, second ? RUN_DURING : RUN_BEFORE, second % 2 * 100);
		add_job(&page, 1000 + second, 10 * NS_PER_US);
		if (second > 4 * 3600)
			add_job(&page, 7, NS_PER_MS);
	}
	session.dropped_jobs = 9;
	ASSERT_TRUE(page_save(&page, page_in(dir), &builder));
	page_free(&page);
	EXPECT_EQ(0, run("test $(wc -c <%s) -lt 100000", page_in(dir)).status);
	seen = browse(
		dir, DESK,
		"jobs: exact('#jobs'), wall: exact('#wall_time_ns'), notes: text('#notes li'),"
		"first: exact('#processes tbody tr:first-child'),"
		"other: exact('#processes tbody tr:last-child'),"
		"bars: text('#job_times .bar'), busy: text('.busy + small'),"
		"hours: text('#timeline .x'), verdicts: all('#verdict').length");
	EXPECT_STREQ("21601", text_at(seen, "/jobs"));
	EXPECT_STREQ("18000000000000", text_at(seen, "/wall"));
	EXPECT_STREQ("3600000000|3600|7", text_at(seen, "/first"));
	EXPECT_STREQ("179520000|17952", text_at(seen, "/other"));
	EXPECT_STREQ("18001 from 9.53us to 11.5us|3600 from 953us to 1.15ms",
		     text_at(seen, "/bars"));
	EXPECT_STREQ("mean 50%, peak 100%", text_at(seen, "/busy"));
	EXPECT_CONTAINS(text_at(seen, "/hours"), "0h|1h|2h|3h|4h|5h");
	EXPECT_NE(NULL, after_prefix(text_at(seen, "/notes"), "9 jobs were dropped"));
	EXPECT_NUMBER(0, number_at(seen, "/verdicts"));
	EXPECT_STREQ("false", text_at(seen, "/complained"));
	EXPECT_STREQ("false", text_at(seen, "/dark"));
}

TEST(jobs_that_could_not_be_traced_are_not_zero_jobs)
{
	struct page page;
	const char *path = page_in(scratch_dir());

	page_init(&page, &session, NULL);
	add_report(&page, RUN_BEFORE, 50);
	ASSERT_TRUE(page_save(&page, path, &builder));
	page_free(&page);
	EXPECT_CONTAINS(must("grep 'id=\"jobs\"' %s", path), "no right to trace");
}

TEST(merging_keeps_a_spike_and_its_place)
{
	struct timeline *timeline = kept(calloc(1, sizeof(*timeline)));
	const struct time_series *power;
	size_t spike;

	for (int i = 0; i < 100000; i++)
		timeline_add(timeline, report_of(100 * NS_PER_MS, 0, i == 777 ? 300 : 20));
	power = timeline_series(timeline, CARD, DRMSCOPE_POWER_WATTS);
	spike = 77750 * NS_PER_MS / timeline_step_ns(timeline);
	EXPECT_BETWEEN(TIMELINE_POINTS / 2.0, TIMELINE_POINTS,
		       (double)timeline->length_ns / timeline_step_ns(timeline));
	EXPECT_NUMBER(300, power->points[spike].high);
	EXPECT_NUMBER(20, power->points[spike].low);
	EXPECT_NUMBER(20, power->points[spike + 1].high);
	EXPECT_NEAR(20 + 280.0 / 100000, time_series_summary(power).mean, 1e-9);
	EXPECT_NUMBER(1e13, time_series_summary(power).weight_ns);
}

TEST(numbered_reports_come_in_any_order_and_replace_older_ones)
{
	struct timeline *timeline = kept(calloc(1, sizeof(*timeline)));
	const struct time_series *power;

	ASSERT_EQ(0, timeline_put(timeline, 3, report_of(NS_PER_SEC, 0, 30)));
	ASSERT_EQ(0, timeline_put(timeline, 1, report_of(NS_PER_SEC, 0, NAN)));
	power = timeline_series(timeline, CARD, DRMSCOPE_POWER_WATTS);
	EXPECT_NUMBER(30, timeline_point(timeline, power, 3)->mean);
	EXPECT_TRUE(isnan(timeline_point(timeline, power, 1)->mean));
	EXPECT_EQ(NULL, timeline_point(timeline, power, 2));

	ASSERT_EQ(0, timeline_put(timeline, 3 + TIMELINE_REPORTS, report_of(NS_PER_SEC, 0, 40)));
	EXPECT_EQ(NULL, timeline_point(timeline, power, 3));
	EXPECT_NUMBER(40, timeline_point(timeline, power, 3 + TIMELINE_REPORTS)->mean);
}

TEST(run_and_gate_write_a_page_whatever_happens)
{
	const char *dir = scratch_dir();
	const char *options = formatted("--sysroot %s --scope device --export-html", dir);

	/* There is no card yet. */
	EXPECT_CONTAINS(run("drmscope gate --max jobs=1 %s /dev/stdout -- true", options).out,
			"<h2>cannot measure</h2>\n<p>no GPU found");
	add_card(dir, 0, CARD, "amdgpu", "1002:73BF");
	EXPECT_CONTAINS(run("drmscope gate --max jobs=1 %s /dev/stdout -- false", options).out,
			"<h2>command failed</h2>");
	EXPECT_CONTAINS(run("drmscope run %s /dev/stdout -- sh -c 'exit 3'", options).out,
			"Exit status</dt><dd>3<");
	EXPECT_EQ(125, run("drmscope run %s /dev/full -- true", options).status);
	EXPECT_STREQ("", run("drmscope run %s /no/such/page -- echo ran", options).out);
}

TEST_HARNESS_MAIN
