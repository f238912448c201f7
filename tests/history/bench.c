// SPDX-License-Identifier: GPL-2.0
/* The history's targets. `kill` and `cost` run in the guest, and the others on the host. */
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "cmd/serve/recorder.h"
#include "support/lab.h"
#include "support/machine.h"
#include "support/scrape.h"
#include "support/tree.h"
#include "users.h"

#define CARDS	      8
#define MONTH_DAYS    30
#define MONTH_STEP_NS (26 * NS_PER_SEC) /* so that a month has 100,000 readings */
#define START_NS      (1767571200 * NS_PER_SEC)

static struct history_recorder recorder;

static const char *verdict(bool met)
{
	return met ? "met" : "MISSED";
}

static const char *new_file(void)
{
	return formatted("%s/history.db", scratch_dir());
}

static void measure_kill(void)
{
	double error;

	lab_reset("");
	must("drmscope attach");
	error = error_across_kill(new_file(), 10, (const int[]){ 40, 30, 30 });
	printf("history: 1,000 processes of 50 ms, of 10 users, across kill -9: the worst user is off by "
	       "%.3f %% (within 0.1 %%): %s\n",
	       error, verdict(error <= 0.1));
}

/* In millions, for each minute of five, with a scrape every 15 s. */
static double instructions_of(const char *options)
{
	struct server server = serve("drmscope serve %s", options);
	uint64_t before;
	clockid_t clock;

	clock_getcpuclockid(server.child.pid, &clock);
	scrape(&server);
	sleep_ms(60000);
	before = clock_ns(clock);
	for (int i = 0; i < 20; i++) {
		sleep_ms(15000);
		scrape(&server);
	}
	before = clock_ns(clock) - before;
	finish(&server.child, SIGTERM);
	return before / 5e6;
}

static void compare_cost(const char *cards)
{
	double plain = instructions_of("");
	double recording = instructions_of(formatted("--history %s", new_file()));

	printf("history: two %s cards: %.1f M instructions a minute, %.1f M without recording, "
	       "%+.1f %% (at most +20 %%): %s\n",
	       cards, recording, plain, 100 * (recording / plain - 1),
	       verdict(recording <= 1.2 * plain));
}

static void measure_cost(void)
{
	lab_reset("");
	must("drmscope attach");
	compare_cost("idle");
	for (int card = 0; card < 2; card++)
		start("exec gpuload --card %d --vram 1G --job 200ms --period 250ms --count 0",
		      card);
	compare_cost("busy");
}

/* Eight cards, each with two processes that run all the time. */
static void begin_machine(const char *path)
{
	machine_boot(START_NS, CARDS);
	for (unsigned int i = 0; i < 2 * CARDS; i++)
		machine_start((struct made_process){
			.uid = i,
			.card = i % CARDS,
			.percent = 40,
			.memory_bytes = UINT64_C(5) << 30,
			.cgroup = formatted("/system.slice/train-%u.service", i) });
	if (!history_recorder_open(&recorder, path,
				   &(struct store_limits){ .max_bytes = INT64_MAX }))
		give_up("the history cannot be opened");
}

static void read_after(uint64_t ns)
{
	machine_run(ns);
	history_recorder_update(&recorder, machine_report(), machine.clock_offset_ns);
}

static double io_megabytes(const char *key)
{
	char text[512];

	if (read_text_file(text, sizeof(text), "/proc/self/io"))
		give_up("/proc/self/io cannot be read");
	return strtod(strstr(text, key) + strlen(key), NULL) / 1e6;
}

/* The measured day also merges a day of minutes into hours, as each does after the first week. */
static void measure_writes(void)
{
	double passed = 0, stored = 0;

	begin_machine(new_file());
	/* Readings do not fall on the minutes, so each write also has the start of the next one. */
	read_after(NS_PER_SEC / 2);
	for (int day = 0; day < 2; day++) {
		passed = io_megabytes("wchar:");
		stored = io_megabytes("\nwrite_bytes:");
		for (uint64_t ns = 0; ns < NS_PER_DAY; ns += 10 * NS_PER_SEC)
			read_after(10 * NS_PER_SEC);
		machine.clock_offset_ns += 6 * NS_PER_DAY;
	}
	passed = io_megabytes("wchar:") - passed;
	stored = io_megabytes("\nwrite_bytes:") - stored;
	printf("history: eight busy cards: %.1f MB written a day (at most 50): %s; in the file "
	       "system's blocks %.1f MB\n",
	       passed, verdict(passed <= 50), stored);
	history_recorder_close(&recorder);
}

/* Each short process is a Slurm job of its own, and is seen by one reading. */
static void record_month(const char *path)
{
	begin_machine(path);
	db_script(&recorder.db, "PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 10000");
	for (uint64_t ns = MONTH_STEP_NS; ns <= MONTH_DAYS * NS_PER_DAY; ns += MONTH_STEP_NS) {
		const char *job = formatted("%u", machine.last_pid);
		struct made_process *process = machine_start((struct made_process){
			.uid = machine.last_pid % 50,
			.card = machine.last_pid % CARDS,
			.percent = 1,
			.slurm_job = job,
			.cgroup = formatted(
				"/system.slice/slurmstepd.scope/job_%s/step_0/user/task_0", job) });

		machine_run(NS_PER_SEC);
		process->exited = true;
		read_after(MONTH_STEP_NS - NS_PER_SEC);
		machine.processes.count--;
	}
	history_recorder_close(&recorder);
}

struct query_cost {
	double seconds, megabytes, rows;
};

/* The least of five runs. */
static struct query_cost cost_of_sum(const char *path, const char *key)
{
	struct query_cost cost = { .seconds = INFINITY };
	struct database db;

	for (int run = 0; run < 5; run++) {
		struct child child = start(
			"exec drmscope usage --history %s --by %s --until 2030-01-01 --csv >/dev/null",
			path, key);
		struct rusage usage;
		int status;

		if (wait4(child.pid, &status, 0, &usage) < 0 || status)
			give_up("usage has failed");
		cost.seconds =
			fmin(cost.seconds,
			     usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
				     (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
		cost.megabytes = usage.ru_maxrss * 1024 / 1e6;
	}
	store_open(&db, path, false);
	cost.rows = db_u64(&db, 0, "SELECT count(*) FROM usage WHERE ?1 OR held_ns IS NOT NULL",
			   "i", (uint64_t)streq(key, "job"));
	db_close(&db);
	return cost;
}

/* Without the pages that merging frees, which a recorder would have used again. */
static double megabytes_once_merged(const char *path, uint64_t now_ns)
{
	struct database db;
	double bytes;

	store_open(&db, path, true);
	store_compact(&db, &(struct store_limits){ .max_bytes = INT64_MAX }, now_ns);
	bytes = store_used_bytes(&db);
	if (!db_ok(&db))
		give_up("merging: %s", db.error);
	db_close(&db);
	return bytes / 1e6;
}

static void copy_months(const char *path, int first, int last)
{
	for (int month = first; month <= last; month++) {
		uint64_t ns = month * MONTH_DAYS * NS_PER_DAY;

		must("sqlite3 -cmd '.parameter set :ns %" PRIu64
		     "' -cmd '.parameter set :id %d' %s <tests/history/copy_month.sql",
		     ns, month * 1000000, path);
	}
}

static void measure_month(void)
{
	static const char *const keys[] = { "user", "process", "job" };
	struct query_cost costs[ARRAY_SIZE(keys)], more;
	const char *path = new_file();
	double megabytes;
	int status;

	/* In a child, because a program's peak memory includes that of its parent. */
	if (!fork()) {
		record_month(path);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		give_up("the month was not recorded");
	printf("history: a month with 100,000 processes takes %.0f MB\n",
	       megabytes_once_merged(path, START_NS));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		costs[i] = cost_of_sum(path, keys[i]);
		printf("history: its %.0f rows by %s: %.2f s and %.1f MB (under 1 s and 50 MB): %s\n",
		       costs[i].rows, keys[i], costs[i].seconds, costs[i].megabytes,
		       verdict(costs[i].seconds < 1 && costs[i].megabytes < 50));
	}
	copy_months(path, 1, 9);
	more = cost_of_sum(path, keys[0]);
	printf("history: ten months, %.0f rows (x%.1f) by user: %.2f s (x%.1f) and %.1f MB (no faster "
	       "than the rows): %s\n",
	       more.rows, more.rows / costs[0].rows, more.seconds, more.seconds / costs[0].seconds,
	       more.megabytes,
	       verdict(more.seconds / costs[0].seconds <= more.rows / costs[0].rows));
	copy_months(path, 10, 11);
	megabytes = megabytes_once_merged(path, START_NS + 12 * MONTH_DAYS * NS_PER_DAY);
	printf("history: twelve months take %.0f MB (at most 1000): %s\n", megabytes,
	       verdict(megabytes <= 1000));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*measure)(void);
	} targets[] = {
		{ "kill", measure_kill },
		{ "cost", measure_cost },
		{ "writes", measure_writes },
		{ "month", measure_month },
	};

	setlinebuf(stdout);
	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(targets); i++) {
		if (streq(argv[1], targets[i].name)) {
			targets[i].measure();
			return 0;
		}
	}
	give_up("usage: history_bench kill|cost|writes|month");
}
