// SPDX-License-Identifier: GPL-2.0
/* A real Prometheus scrapes the exporter. It is slow to start, so one test asks it everything. */
#include "support/harness.h"
#include "support/lab.h"
#include "support/pods.h"
#include "support/scrape.h"

#define ON_CARD0 "{device=\"" CARD0 "\"}"
#define PODS	 6

/* Each job is shorter than the 10 s between scrapes, and its cgroup is removed as it ends. */
static const struct {
	const char *id;
	const char *user; /* Debian has both */
	int seconds;
} slurm_jobs[] = { { "101", "daemon", 2 }, { "102", "nobody", 5 } };

/* Returns the job's true busy time in seconds. */
static double run_slurm_job(size_t job)
{
	const char *path = cgroup_create(formatted(
		"/system.slice/slurmstepd.scope/job_%s/step_0/user/task_0", slurm_jobs[job].id));
	const char *figures;

	cgroup_enter(path);
	figures = must("exec setpriv --reuid %s gpuload --vram 1G --job 100ms --count %d",
		       slurm_jobs[job].user, 10 * slurm_jobs[job].seconds);
	cgroup_enter("/");
	cgroup_delete(path);
	return number_at(parse_json(figures), "/busy_ns") / 1e9;
}

/* One row of the result of a query in the manual. */
static double billed(int port, int query, const char *label, const char *value, time_t when)
{
	return promql_sum(port,
			  formatted("%s and on (%s) label_replace(vector(1), '%s', '%s', '', '')",
				    documented_query(query), label, label, value),
			  when);
}

static double run_tenants(void)
{
	struct child hog;
	double pods = 0;

	for (int pod = 0; pod < PODS; pod++) {
		pods += load_in(pod_create("team-a", pod), "--job 10ms --period 60ms --count 50");
		pod_delete("team-a", pod);
	}
	load_in(cgroup_create("/a \"quote\" and \\x2d"), "--count 3");
	load_in(cgroup_create("/bytes \xff\xc3\x1b"), "--count 3 --fail");
	load_in(cgroup_create("/bytes \\xff\\xc3\\x1b"), "--count 3");
	load_in(cgroup_create("/rocm"), "--card 1 --bypass --job 100ms --count 30");

	cgroup_enter(cgroup_create("/hog.service"));
	hog = start("exec gpuload --job 400ms --count 0");
	load_in(cgroup_create("/victim.service"), "--job 1ms --count 200");
	finish(&hog, SIGTERM);
	return pods;
}

static const char *replaced(const char *text, const char *old, const char *new)
{
	for (const char *found; (found = strstr(text, old));)
		text = formatted("%.*s%s%s", (int)(found - text), text, new, found + strlen(old));
	return text;
}

static void expect_series(struct __test_metadata *_metadata, int port, const char *query,
			  time_t when)
{
	EXPECT_NE(0, json_object_array_length(promql(port, query, when)))
	TH_LOG("nothing from %s", query);
}

static void check_dashboard(struct __test_metadata *_metadata, int port, time_t end)
{
	json_object *panels = at(json_object_from_file("scripts/deploy/dashboard.json"), "/panels");

	ASSERT_LT(0, length_at(panels, ""));
	for (int i = 0; i < length_at(panels, ""); i++) {
		for (int j = 0; j < length_at(panels, formatted("/%d/targets", i)); j++) {
			const char *query = text_at(panels, formatted("/%d/targets/%d/expr", i, j));

			query = replaced(replaced(query, "$instance", ".*"), "$__rate_interval",
					 "5m");
			expect_series(_metadata, port, query, end);
		}
	}
}

TEST(promql_agrees_with_the_true_counts)
{
	struct server server;
	struct result lint;
	json_object *truth;
	double pods, jobs, busy[ARRAY_SIZE(slurm_jobs)];
	int port, queries;
	time_t end;

	lab_reset("");
	pods_init();
	must("drmscope attach");
	server = serve("drmscope serve --processes");
	port = start_prometheus(server.port, "10s");
	pods = run_tenants();
	for (size_t job = 0; job < ARRAY_SIZE(slurm_jobs); job++)
		busy[job] = run_slurm_job(job);
	sleep_ms(75000);  /* for a scrape, and then an evaluation of the rules */
	end = time(NULL); /* the guest's clock leaps while Prometheus is paged in */

	truth = lab_truth(CARD0);
	jobs = number_at(truth, "/rings/" GFX "/jobs");
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns") / 1e9,
			      promql_sum(port, "drmscope_device_busy_seconds_total" ON_CARD0, end),
			      1);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns") / 1e9,
			      promql_sum(port, "drmscope_cgroup_busy_seconds_total" ON_CARD0, end),
			      1);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns") / 1e9,
			      promql_sum(port, "drmscope_job_duration_seconds_sum" ON_CARD0, end),
			      1);
	EXPECT_NUMBER(jobs, promql_sum(port, "drmscope_ring_jobs_total{ring=\"" GFX "\"}", end));
	EXPECT_NUMBER(jobs, promql_sum(port, "drmscope_job_wait_seconds_count" ON_CARD0, end));
	EXPECT_NUMBER(3, promql_sum(port, "drmscope_device_errors_total", end));
	/* Only the pods' jobs are between these limits. */
	EXPECT_NUMBER(
		PODS * 50,
		promql_sum(
			port,
			"drmscope_job_duration_seconds_bucket{le=\"0.016777216\"} - ignoring(le) "
			"drmscope_job_duration_seconds_bucket{le=\"0.008388608\"}",
			end));
	EXPECT_WITHIN_PERCENT(pods, promql_sum(port, documented_query(0), end), 1);
	for (size_t job = 0; job < ARRAY_SIZE(slurm_jobs); job++) {
		const char *user = slurm_jobs[job].user;

		EXPECT_WITHIN_PERCENT(busy[job], billed(port, 1, "user", user, end), 1);
		EXPECT_WITHIN_PERCENT(busy[job],
				      billed(port, 2, "slurm_job", slurm_jobs[job].id, end), 1);
		/* Memory is read once a second, and a scrape can take a reading early. */
		EXPECT_NEAR(busy[job], billed(port, 3, "user", user, end) * 3600, 2);
	}
	EXPECT_STREQ("/victim.service",
		     text_at(promql(port, documented_query(6), end), "/0/metric/cgroup"));

	for (queries = 0; documented_query(queries); queries++)
		expect_series(_metadata, port, documented_query(queries), end);
	EXPECT_LE(9, queries);
	check_dashboard(_metadata, port, end);

	/* Two names that read the same once they are escaped share a series. */
	EXPECT_NUMBER(6, promql_sum(port,
				    "drmscope_cgroup_jobs_total{cgroup=`/bytes \\xff\\xc3\\x1b`}",
				    end));
	EXPECT_NUMBER(3, promql_sum(port,
				    "drmscope_cgroup_jobs_total{cgroup=`/a \"quote\" and \\x2d`}",
				    end));
	put_file("/tmp", "page", scrape(&server));
	lint = run("promtool check metrics </tmp/page");
	EXPECT_EQ(0, lint.status) TH_LOG("%s%s", lint.out, lint.err);
}

TEST_HARNESS_MAIN
