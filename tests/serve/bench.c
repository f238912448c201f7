// SPDX-License-Identifier: GPL-2.0
/* The exporter's targets. It runs in the guest under --icount, where CPU time is instructions. */
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/dir.h"
#include "fleet.h"
#include "lab/simgpu/simgpu_uapi.h"
#include "support/lab.h"
#include "support/pods.h"
#include "support/scrape.h"

#define PODS		   200
#define NODE_EXPORTER_PORT 9100
#define SCRAPE_PERIOD_MS   15000
#define CHURN		   10000
#define WAVE		   100
#define WAVE_PERIOD_S	   10
#define MAX_ANONYMOUS	   8e6

static const char *verdict(bool met)
{
	return met ? "met" : "MISSED";
}

static void attach_afresh(void)
{
	lab_reset("");
	pods_init();
	must("drmscope attach");
}

static void measure_rate(void)
{
	struct server server;
	struct child load;
	double rate;
	int port;

	attach_afresh();
	server = serve("drmscope serve");
	port = start_prometheus(server.port, "10s");
	load = start("exec gpuload --job 10ms --batch 100 --period 2s --count 0");
	sleep_ms(90000);
	rate = promql_sum(port,
			  "rate(drmscope_device_busy_seconds_total{device=\"" CARD0 "\"}[1m])",
			  time(NULL));
	finish(&load, SIGTERM);
	printf("serve: 1 s busy, 1 s idle, scraped every 10 s: rate() is %.4f (0.5 within 1 %%): %s\n",
	       rate, verdict(fabs(rate / 0.5 - 1) <= 0.01));
}

static void measure_chargeback(void)
{
	static const char *const teams[] = { "team-a", "team-b" };
	double truth[ARRAY_SIZE(teams)] = { 0 }, worst = 0, naive;
	struct server server;
	int port;

	attach_afresh();
	server = serve("drmscope serve");
	port = start_prometheus(server.port, "30s");
	for (int pod = 0; pod < PODS; pod++) {
		size_t team = pod % ARRAY_SIZE(teams);

		truth[team] += load_in(pod_create(teams[team], pod),
				       "--job 100ms --period 200ms --count 25 --linger 100ms");
		pod_delete(teams[team], pod);
	}
	sleep_ms(95000); /* for a scrape, and then an evaluation of the rules */
	for (size_t team = 0; team < ARRAY_SIZE(teams); team++) {
		const char *query = formatted(
			"%s and on (namespace) label_replace(vector(1), 'namespace', '%s', '', '')",
			documented_query(0), teams[team]);
		double error = fabs(promql_sum(port, query, time(NULL)) / truth[team] - 1);

		worst = error <= worst ? worst : error; /* which keeps a NaN */
		if (isnan(worst))
			break;
	}
	naive = promql_sum(port, "increase(drmscope_cgroup_busy_seconds_total[1d])", time(NULL));
	printf("serve: %d pods of 5 s, scraped every 30 s: chargeback is off by %.3f %%, where "
	       "increase() by cgroup finds %.0f %% of the time (within 1 %%): %s\n",
	       PODS, 100 * worst, 100 * naive / (truth[0] + truth[1]), verdict(worst <= 0.01));
}

static double instructions_of(pid_t pid)
{
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock))
		give_up("process %d has no clock", pid);
	return clock_ns(clock);
}

/* All that the server does for each scrape and between two, in millions of instructions. */
static double cost_of(const struct server *server, int scrapes, unsigned int period_ms)
{
	double before;

	scrape(server);
	before = instructions_of(server->child.pid);
	for (int i = 0; i < scrapes; i++) {
		sleep_ms(period_ms);
		scrape(server);
	}
	return (instructions_of(server->child.pid) - before) / scrapes / 1e6;
}

static void measure_cost(void)
{
	static const char *const thrifty[] = { "--block-rate 0", "--read-interval 5s",
					       "--block-rate 0 --read-interval 15s" };
	struct server ours, node = { .port = NODE_EXPORTER_PORT };
	double our_cost[2], node_cost[2];
	int fd = -1;

	attach_afresh();
	load_in(pod_create("team", 0), "--ring gfx --ring compute --ring copy --ring decode");
	load_in(pod_create("team", 1),
		"--card 1 --ring gfx --ring compute --ring copy --ring decode");
	ours = serve("drmscope serve");
	node.child = start("exec prometheus-node-exporter --collector.disable-defaults "
			   "--collector.drm --collector.hwmon --web.disable-exporter-metrics "
			   "--web.listen-address 127.0.0.1:%d",
			   node.port);
	for (int poll = 0; poll < 1000 && (fd = dial(node.port)) < 0; poll++)
		sleep_ms(1000);
	close_fd(&fd);
	if (!strstr(scrape(&node), "node_drm_gpu_busy_percent"))
		give_up("node_exporter does not see the cards");

	for (int spaced = 0; spaced < 2; spaced++) {
		our_cost[spaced] = cost_of(&ours, 20, spaced ? SCRAPE_PERIOD_MS : 1000);
		node_cost[spaced] = cost_of(&node, 20, spaced ? SCRAPE_PERIOD_MS : 1000);
	}
	printf("serve: a scrape with its reading takes %.2f M instructions for %d series, "
	       "node_exporter's %.2f M for %d (at most half): %s\n",
	       our_cost[0], count_series(scrape(&ours)), node_cost[0], count_series(scrape(&node)),
	       verdict(our_cost[0] <= node_cost[0] / 2));
	printf("serve: with all the readings between scrapes 15 s apart, %.2f M, node_exporter's "
	       "%.2f M (at most half): %s\n",
	       our_cost[1], node_cost[1], verdict(our_cost[1] <= node_cost[1] / 2));

	for (size_t i = 0; i < ARRAY_SIZE(thrifty); i++) {
		finish(&ours.child, SIGTERM);
		ours = serve("drmscope serve %s", thrifty[i]);
		printf("serve: the same with %s: %.2f M\n", thrifty[i],
		       cost_of(&ours, 20, SCRAPE_PERIOD_MS));
	}
}

static void measure_growth(void)
{
	static const int cgroups[] = { 100, 400, 1000 };
	double cost[3], series[3], megabytes[3], meeting[3];
	struct server server;

	fleet_create(8, 100);
	server = serve("drmscope serve --block-rate 0 --pin-dir " FLEET_PINS);
	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++) {
		const char *page;

		/* New pods are named once, by the next reading. That is no part of a scrape. */
		kill(server.child.pid, SIGSTOP);
		fleet_set_cgroups(cgroups[i]);
		sleep_ms(5000);
		meeting[i] = instructions_of(server.child.pid);
		kill(server.child.pid, SIGCONT);
		scrape(&server);
		meeting[i] = (instructions_of(server.child.pid) - meeting[i]) / 1e6;

		cost[i] = cost_of(&server, 2, 900);
		page = scrape(&server);
		if (sample(page, "drmscope_cgroup_info", "pod=\"pod-") != cgroups[i])
			give_up("the page lacks some cgroups");
		series[i] = count_series(page);
		megabytes[i] = strlen(page) / 1e6;
	}
	printf("serve: 800 rings with 100 and 1,000 cgroups: %.0f and %.0f series (x%.2f), %.1f and "
	       "%.1f M instructions (x%.2f) (no faster than the series): %s\n",
	       series[0], series[2], series[2] / series[0], cost[0], cost[2], cost[2] / cost[0],
	       verdict(cost[2] / cost[0] <= series[2] / series[0]));
	printf("serve: each cgroup adds %.0f k instructions up to 400, and %.0f k from there on\n",
	       1000 * (cost[1] - cost[0]) / (cgroups[1] - cgroups[0]),
	       1000 * (cost[2] - cost[1]) / (cgroups[2] - cgroups[1]));
	printf("serve: the page grows from %.2f to %.2f MB (x%.2f)\n", megabytes[0], megabytes[2],
	       megabytes[2] / megabytes[0]);
	printf("serve: meeting %d new pods takes %.0f k each, once, and %d more %.0f k each\n",
	       cgroups[1] - cgroups[0], 1000 * (meeting[1] - cost[1]) / (cgroups[1] - cgroups[0]),
	       cgroups[2] - cgroups[1], 1000 * (meeting[2] - cost[2]) / (cgroups[2] - cgroups[1]));
}

struct footprint {
	double bytes;
	int files;
	int series;
};

static void scrape_and_weigh(const struct server *server, struct footprint *peak)
{
	int series = count_series(scrape(server)), files = 0;
	struct dir *process = dir_open("/proc/%d", server->child.pid);
	const char *anonymous;
	char status[4096];

	if (dir_read_text(process, "status", status, sizeof(status)) ||
	    !(anonymous = strstr(status, "RssAnon:")))
		give_up("the exporter has gone");
	for_each_match(fd, "*", "/proc/%d/fd", server->child.pid)
		files++;
	dir_close(process);
	peak->bytes = fmax(peak->bytes, 1024 * strtod(anonymous + strlen("RssAnon:"), NULL));
	peak->files = max_u64(peak->files, files);
	peak->series = max_u64(peak->series, series);
}

struct visit {
	struct server server;
	struct footprint *peak; /* NULL unless this visit weighs the server */
	int node;
	int members; /* the cgroup's list of them */
};

/* The tenant itself scrapes, so that a reading finds it alive and with the card open. */
static int work_and_scrape(void *context)
{
	struct simgpu_submit job = { .duration_ns = NS_PER_MS / 10 };
	const struct visit *visit = context;

	if (write(visit->members, "0", 1) != 1 ||
	    ioctl(visit->node, DRM_IOCTL_SIMGPU_SUBMIT, &job) ||
	    ioctl(visit->node, DRM_IOCTL_SIMGPU_WAIT))
		return 1;
	/* HEAD is the same work, but spares the emulator from sending a megabyte. */
	if (!visit->peak)
		return exchange(visit->server.port, "HEAD /metrics HTTP/1.0\r\n\r\n").status != 200;
	scrape_and_weigh(&visit->server, visit->peak);
	return 0;
}

/* A process and a cgroup that come and go. The emulator is slow to copy page tables. */
static void visit_as_tenant(struct visit *visit, int number)
{
	static alignas(max_align_t) char stack[1 << 20];
	const char *cgroup = formatted(CGROUPS "/system.slice/job-%d.scope", number);
	pid_t child;
	int status;

	if (mkdir(cgroup, 0755))
		give_up("%s cannot be made", cgroup);
	visit->members = open(formatted("%s/cgroup.procs", cgroup), O_WRONLY | O_CLOEXEC);
	child = clone(work_and_scrape, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		      visit);
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		give_up("a tenant's job or scrape failed");
	close_fd(&visit->members);
	if (rmdir(cgroup))
		give_up("%s cannot be removed", cgroup);
}

/* Tenants come in waves, since a guest that never rests spends its time on timer ticks. */
static void measure_churn(void)
{
	struct footprint peaks[4] = { 0 }, *third = &peaks[2], *last = &peaks[3];
	struct visit visit;
	uint64_t next_ns;

	attach_afresh();
	/* One for each wave. More would find nothing new, and none would be smaller. */
	visit.server = serve("drmscope serve --read-interval %ds", WAVE_PERIOD_S);
	visit.node = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
	cgroup_create("/system.slice");
	next_ns = monotonic_ns();
	for (int tenant = 0; tenant < CHURN; tenant++) {
		bool ends_wave = tenant % WAVE == WAVE - 1;

		visit.peak = ends_wave ? &peaks[tenant * ARRAY_SIZE(peaks) / CHURN] : NULL;
		visit_as_tenant(&visit, tenant);
		if (!ends_wave)
			continue;
		next_ns = max_u64(next_ns + WAVE_PERIOD_S * NS_PER_SEC, monotonic_ns());
		sleep_ms(sub_u64(next_ns, monotonic_ns()) / NS_PER_MS);
	}
	printf("serve: %d scrapes and tenants, peaks of each quarter:", CHURN);
	for (size_t i = 0; i < ARRAY_SIZE(peaks); i++)
		printf(" %.2f MB, %d files, %d series;", peaks[i].bytes / 1e6, peaks[i].files,
		       peaks[i].series);
	printf(" (level, and at most 8 MB): %s\n",
	       verdict(fmax(third->bytes, last->bytes) <= MAX_ANONYMOUS &&
		       last->bytes <= third->bytes * 1.02 && last->files <= third->files + 1 &&
		       last->series <= third->series * 1.02));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*measure)(void);
	} targets[] = {
		{ "rate", measure_rate },   { "chargeback", measure_chargeback },
		{ "cost", measure_cost },   { "growth", measure_growth },
		{ "churn", measure_churn },
	};

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(targets); i++) {
		if (streq(argv[1], targets[i].name)) {
			targets[i].measure();
			return 0;
		}
	}
	give_up("usage: serve_bench rate|chargeback|cost|growth|churn");
}
