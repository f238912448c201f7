// SPDX-License-Identifier: MIT
/* Puts a known load on a simulated GPU and prints its true figures. See docs/lab.md. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "simgpu/simgpu_uapi.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NSEC_PER_SEC	  1000000000ULL
#define EXIT_USAGE	  2

/* Where scripts/lab plugs in the first card. Minor numbers can change when a card is rebound. */
#define FIRST_PCI_SLOT 0x10

#define CGROUP_ROOT  "/sys/fs/cgroup"
#define CHURN_CGROUP CGROUP_ROOT "/churn"

struct load {
	uint64_t card;
	char node[32];
	enum simgpu_ring rings[16];
	size_t ring_count;
	uint64_t after_rings;
	uint32_t flags;
	uint64_t job_ns;
	uint64_t count;
	uint64_t batch;
	uint64_t period_ns;
	uint64_t skip_every;
	uint64_t vram_bytes;
	uint64_t linger_ns;
	uint64_t processes;
	uint64_t parallel;
	const char *name;
	bool no_wait;
	bool thread;
	bool quiet;
	bool cgroups;
	bool churn;
};

struct client {
	const struct load *load;
	int fd;
	uint64_t started_ns;
	uint64_t elapsed_ns;
};

struct unit {
	const char *suffix;
	uint64_t factor;
};

static const struct unit no_units[] = { { "", 1 }, { NULL, 0 } };
static const struct unit time_units[] = {
	{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", NSEC_PER_SEC }, { NULL, 0 },
};
static const struct unit byte_units[] = {
	{ "", 1 }, { "K", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 }, { NULL, 0 },
};

static const char *const ring_names[SIMGPU_RING_COUNT] = { "gfx", "compute", "copy", "decode" };

static const char usage[] =
	"Usage: gpuload [OPTION...]\n"
	"Submit jobs to a simulated GPU. A DURATION is a whole number of ns, us, ms or s.\n"
	"\n"
	"  --card N           0 (the default) or 1\n"
	"  --ring NAME        gfx (the default), compute, copy or decode; may be repeated\n"
	"  --after RING       each job depends on the latest job that anyone gave to RING\n"
	"  --job DURATION     length of a job (default 1ms)\n"
	"  --count N          jobs for each ring (default 1; 0: until stopped)\n"
	"  --batch N          jobs for each ring between two waits (default 1)\n"
	"  --period DURATION  time from the start of one batch to the start of the next\n"
	"  --hang, --skip, --fail, --kernel, --bypass\n"
	"                     the kind of job\n"
	"  --skip-every N     make every Nth job a skipped one\n"
	"  --vram BYTES       hold this much VRAM; K, M or G may follow\n"
	"  --name COMM        the name of the process\n"
	"  --no-wait          do not wait for the jobs\n"
	"  --linger DURATION  keep the card open for this long afterwards\n"
	"  --processes N      do all this in each of N children\n"
	"  --parallel N       with N children at a time (default 1)\n"
	"  --cgroups          put each child in a cgroup of its own\n"
	"  --churn            make those children cheap: they share one open card, and each\n"
	"                     tenth runs in a new cgroup, which is removed afterwards\n"
	"  --thread           submit from a second thread, named submit:cs0\n"
	"  --quiet            do not print the true figures at the end\n";

static volatile sig_atomic_t stopping;

static uint64_t parse_quantity(const char *text, const struct unit *units)
{
	uint64_t value;
	char *suffix;

	errno = 0;
	value = strtoull(text, &suffix, 10);
	if (*text >= '0' && *text <= '9' && !errno) {
		for (; units->suffix; units++) {
			if ((!strcmp(suffix, units->suffix) || !strcmp(text, "0")) &&
			    !__builtin_mul_overflow(value, units->factor, &value))
				return value;
		}
	}
	errx(EXIT_USAGE, "'%s' is not a valid value; see gpuload --help", text);
}

static enum simgpu_ring ring_named(const char *name)
{
	for (int ring = 0; ring < SIMGPU_RING_COUNT; ring++) {
		if (!strcmp(name, ring_names[ring]))
			return ring;
	}
	errx(EXIT_USAGE, "no ring is named '%s'; see gpuload --help", name);
}

static void add_ring(struct load *load, const char *name)
{
	if (load->ring_count == ARRAY_SIZE(load->rings))
		errx(EXIT_USAGE, "too many rings");
	load->rings[load->ring_count++] = ring_named(name);
}

static void parse_options(struct load *load, int argc, char **argv)
{
	/* An option sets a number, a switch or a job flag, or else is known by its key. */
	const struct setting {
		const char *name;
		uint64_t *number;
		const struct unit *units;
		bool *on;
		uint32_t job_flag;
		int key;
	} settings[] = {
		{ "card", .number = &load->card, .units = no_units },
		{ "job", .number = &load->job_ns, .units = time_units },
		{ "count", .number = &load->count, .units = no_units },
		{ "batch", .number = &load->batch, .units = no_units },
		{ "period", .number = &load->period_ns, .units = time_units },
		{ "skip-every", .number = &load->skip_every, .units = no_units },
		{ "vram", .number = &load->vram_bytes, .units = byte_units },
		{ "linger", .number = &load->linger_ns, .units = time_units },
		{ "processes", .number = &load->processes, .units = no_units },
		{ "parallel", .number = &load->parallel, .units = no_units },
		{ "no-wait", .on = &load->no_wait },
		{ "thread", .on = &load->thread },
		{ "quiet", .on = &load->quiet },
		{ "cgroups", .on = &load->cgroups },
		{ "churn", .on = &load->churn },
		{ "hang", .job_flag = SIMGPU_JOB_HANG },
		{ "skip", .job_flag = SIMGPU_JOB_SKIP },
		{ "fail", .job_flag = SIMGPU_JOB_FAIL },
		{ "kernel", .job_flag = SIMGPU_JOB_KERNEL },
		{ "bypass", .job_flag = SIMGPU_JOB_BYPASS },
		{ "ring", .key = 'r' },
		{ "after", .key = 'a' },
		{ "name", .key = 'n' },
		{ "help", .key = 'h' },
	};
	struct option options[ARRAY_SIZE(settings) + 1] = { 0 };
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct setting *s = &settings[i];

		options[i].name = s->name;
		options[i].has_arg = s->number || (s->key && s->key != 'h');
		options[i].val = i;
	}

	while ((index = getopt_long(argc, argv, "", options, NULL)) != -1) {
		const struct setting *s;

		if (index == '?')
			exit(EXIT_USAGE);
		s = &settings[index];
		load->flags |= s->job_flag;
		if (s->number) {
			*s->number = parse_quantity(optarg, s->units);
		} else if (s->on) {
			*s->on = true;
		} else if (s->key == 'r') {
			add_ring(load, optarg);
		} else if (s->key == 'a') {
			load->after_rings |= 1U << ring_named(optarg);
		} else if (s->key == 'n') {
			load->name = optarg;
		} else if (s->key == 'h') {
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		}
	}

	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind]);
	if (!load->batch || !load->parallel)
		errx(EXIT_USAGE, "--batch and --parallel must be above 0");
	if (!load->ring_count)
		add_ring(load, "gfx");
}

static void find_node(struct load *load)
{
	unsigned long long card = load->card;
	char pattern[80];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/sys/bus/pci/devices/0000:00:%02llx.0/drm/renderD*",
		 FIRST_PCI_SLOT + card);
	/* The ioctls must never reach a real GPU. */
	if (access("/sys/module/simgpu", F_OK) || glob(pattern, 0, NULL, &found))
		errx(EXIT_FAILURE, "there is no simulated card %llu; try scripts/lab", card);
	snprintf(load->node, sizeof(load->node), "/dev/dri/%s", basename(found.gl_pathv[0]));
	globfree(&found);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void sleep_until(uint64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NSEC_PER_SEC, deadline_ns % NSEC_PER_SEC };

	while (!stopping &&
	       clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
		;
}

static void card_ioctl(int fd, unsigned long request, const void *arg, const char *action)
{
	while (ioctl(fd, request, arg)) {
		if (errno != EINTR)
			err(EXIT_FAILURE, "cannot %s", action);
	}
}

/* Submits job @number, counted from 1, to each ring. */
static void submit_job(const struct client *client, uint64_t number)
{
	const struct load *load = client->load;
	struct simgpu_submit job = { .duration_ns = load->job_ns,
				     .flags = load->flags,
				     .after_rings = load->after_rings };

	if (load->skip_every && number % load->skip_every == 0)
		job.flags |= SIMGPU_JOB_SKIP;
	for (size_t i = 0; i < load->ring_count; i++) {
		job.ring = load->rings[i];
		card_ioctl(client->fd, DRM_IOCTL_SIMGPU_SUBMIT, &job, "submit a job");
	}
}

static void submit_batches(struct client *client)
{
	const struct load *load = client->load;
	uint64_t count = load->count ? load->count : UINT64_MAX;
	uint64_t start_ns = now_ns();
	uint64_t deadline_ns = start_ns;
	uint64_t submitted = 0;

	while (!stopping && submitted < count) {
		for (uint64_t i = 0; i < load->batch && submitted < count; i++)
			submit_job(client, ++submitted);
		if (!load->no_wait)
			card_ioctl(client->fd, DRM_IOCTL_SIMGPU_WAIT, NULL, "wait for the jobs");
		/* Deadlines are absolute, so a late batch does not lower the load. */
		if (load->period_ns && submitted < count) {
			deadline_ns += load->period_ns;
			sleep_until(deadline_ns);
		}
	}
	client->started_ns = start_ns;
	client->elapsed_ns = now_ns() - start_ns;
}

/* Mesa submits from threads like this one, so a thread's name is not that of its process. */
static void *submit_thread(void *client)
{
	prctl(PR_SET_NAME, "submit:cs0");
	submit_batches(client);
	return NULL;
}

static void print_stats(const struct client *client)
{
	struct simgpu_stats stats = { 0 };

	card_ioctl(client->fd, DRM_IOCTL_SIMGPU_STATS, &stats, "read the true figures");
	printf("{\"pid\":%d,\"jobs\":%llu,\"busy_ns\":%llu,\"wait_ns\":%llu,\"started_ns\":%llu,"
	       "\"elapsed_ns\":%llu,\"dependency_ns\":%llu,\"throttled_ns\":%llu}\n",
	       getpid(), stats.jobs, stats.busy_ns, stats.wait_ns,
	       (unsigned long long)client->started_ns, (unsigned long long)client->elapsed_ns,
	       stats.dependency_ns, stats.throttled_ns);
}

static void run_client(const struct load *load)
{
	struct client client = { .load = load, .fd = open(load->node, O_RDWR | O_CLOEXEC) };
	pthread_t thread;

	if (client.fd < 0)
		err(EXIT_FAILURE, "cannot open %s", load->node);
	if (load->vram_bytes)
		card_ioctl(client.fd, DRM_IOCTL_SIMGPU_SET_VRAM, &load->vram_bytes, "claim VRAM");

	if (load->thread) {
		errno = pthread_create(&thread, NULL, submit_thread, &client);
		if (errno)
			err(EXIT_FAILURE, "cannot start a thread");
		pthread_join(thread, NULL);
	} else {
		submit_batches(&client);
	}

	if (load->linger_ns)
		sleep_until(now_ns() + load->linger_ns);
	if (!load->quiet)
		print_stats(&client);
	/* Unlike an exit, which gives a backlog one second, this waits for all of it. */
	close(client.fd);
}

static void enter_cgroup(const char *directory)
{
	char path[80];
	FILE *members;

	mkdir(directory, 0755);
	snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
	members = fopen(path, "we");
	if (!members || fputs("0", members) < 0 || fclose(members))
		err(EXIT_FAILURE, "cannot enter %s", directory);
}

static void start_child(const struct load *load, uint64_t number)
{
	pid_t parent = getpid();
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (pid)
		return;

	if (load->cgroups) {
		char directory[48];

		snprintf(directory, sizeof(directory), CGROUP_ROOT "/gpuload%llu",
			 (unsigned long long)number);
		enter_cgroup(directory);
	}
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() == parent)
		run_client(load);
	exit(EXIT_SUCCESS);
}

static int run_children(const struct load *load)
{
	uint64_t started = 0, running = 0;
	int status = 0;

	while (!stopping && !status && (started < load->processes || running)) {
		if (started < load->processes && running < load->parallel) {
			start_child(load, started++);
			running++;
		} else if (wait(&status) > 0) {
			running--;
		}
	}
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int churning_child(void *client)
{
	submit_batches(client);
	return EXIT_SUCCESS;
}

static int churn(const struct load *load)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	struct client client = { .load = load, .fd = open(load->node, O_RDWR | O_CLOEXEC) };
	int flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS | SIGCHLD, status = 0;

	if (client.fd < 0)
		err(EXIT_FAILURE, "cannot open %s", load->node);
	for (uint64_t i = 0; i < load->processes && !stopping && !status; i++) {
		if (i % 10 == 0)
			enter_cgroup(CHURN_CGROUP);
		if (clone(churning_child, stack + sizeof(stack), flags, &client) < 0)
			err(EXIT_FAILURE, "cannot start a child");
		wait(&status);
		if (i % 10 == 0) {
			enter_cgroup(CGROUP_ROOT);
			rmdir(CHURN_CGROUP);
		}
	}
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void stop(int signal)
{
	(void)signal;
	stopping = 1;
}

int main(int argc, char **argv)
{
	struct load load = { .job_ns = 1000000, .count = 1, .batch = 1, .parallel = 1 };
	const struct sigaction action = { .sa_handler = stop };

	parse_options(&load, argc, argv);
	find_node(&load);
	if (load.name)
		prctl(PR_SET_NAME, load.name);
	/* The default lets each wake-up be 50 microseconds late. */
	prctl(PR_SET_TIMERSLACK, 1UL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);

	if (load.processes)
		return load.churn ? churn(&load) : run_children(&load);
	run_client(&load);
	return EXIT_SUCCESS;
}
