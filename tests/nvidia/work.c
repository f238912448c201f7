// SPDX-License-Identifier: GPL-2.0
/* What the stand-in's cards are made to do, as the environment says. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "nvidia/stand_in.h"

struct kernel {
	int pid;
	uint64_t start_ns, end_ns;
};

bool trap(const char *word)
{
	return strstr(getenv("STAND_IN_TRAPS") ?: "", word);
}

uint64_t now_ns(void)
{
	const char *given = getenv("STAND_IN_NOW_NS");

	return given ? strtoull(given, NULL, 10) : monotonic_ns();
}

void note(const char *function, unsigned int cost_us)
{
	const char *path = getenv("STAND_IN_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (log) {
		fprintf(log, "%s %u\n", function, cost_us);
		fclose(log);
	}
}

static size_t read_loads(int pids[MAX_PROCESSES], double percents[MAX_PROCESSES])
{
	char *text = getenv("STAND_IN_LOADS");
	size_t count = 0;

	if (!text) {
		pids[0] = getppid();
		percents[0] = 24;
		return 1;
	}
	for (; count < MAX_PROCESSES && strchr(text, ':'); count++) {
		pids[count] = (int)strtol(text, &text, 10);
		percents[count] = strtod(text + 1, &text);
	}
	return count;
}

static int earliest_first(const void *left, const void *right)
{
	const struct kernel *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The caller frees the result. */
static struct kernel *read_kernels(int card, size_t *count)
{
	struct kernel *kernels = malloc(sizeof(*kernels));
	FILE *file = fopen(getenv("STAND_IN_KERNELS") ?: "", "re");
	char line[128], *at;

	*count = 0;
	while (kernels && file && fgets(line, sizeof(line), file) && strchr(line, '\n')) {
		if (strtol(line, &at, 10) != card)
			continue;
		kernels[*count].pid = (int)strtol(at, &at, 10);
		kernels[*count].start_ns = strtoull(at, &at, 10);
		kernels[(*count)++].end_ns = strtoull(at, &at, 10);
		if (is_power_of_two(*count))
			kernels = realloc(kernels, 2 * *count * sizeof(*kernels));
	}
	if (!kernels)
		abort();
	if (file)
		fclose(file);
	qsort(kernels, *count, sizeof(*kernels), earliest_first);
	return kernels;
}

/* A zombie has closed the card too. */
static bool has_exited(int pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return access(path, F_OK) && errno == ENOENT;
}

size_t list_users(int card, int pids[MAX_PROCESSES])
{
	double percents[MAX_PROCESSES];
	struct kernel *kernels;
	size_t count, users = 0;

	if (!getenv("STAND_IN_KERNELS"))
		return read_loads(pids, percents);
	kernels = read_kernels(card, &count);
	for (size_t i = 0; i < count && users < MAX_PROCESSES; i++) {
		size_t known = 0;

		while (known < users && abs(pids[known]) != kernels[i].pid)
			known++;
		if (known == users)
			pids[users++] =
				has_exited(kernels[i].pid) ? -kernels[i].pid : kernels[i].pid;
	}
	free(kernels);
	return users;
}

double busy_ns(int card, int pid, uint64_t from_ns, uint64_t to_ns)
{
	double percents[MAX_PROCESSES], busy = 0;
	struct kernel *kernels;
	int pids[MAX_PROCESSES];
	size_t count;

	if (!getenv("STAND_IN_KERNELS")) {
		for (size_t i = read_loads(pids, percents); i--;)
			busy += !pid || abs(pids[i]) == abs(pid) ?
					percents[i] / 100 * (to_ns - from_ns) :
					0;
		return busy;
	}
	kernels = read_kernels(card, &count);
	for (size_t i = 0; i < count; i++) {
		if (pid && kernels[i].pid != abs(pid))
			continue;
		from_ns = max_u64(from_ns, kernels[i].start_ns);
		busy += raise_u64(&from_ns, min_u64(kernels[i].end_ns, to_ns));
	}
	free(kernels);
	return busy;
}

bool runs_on(nvmlDevice_t device, size_t index)
{
	return !device->gpu_instance || device->gpu_instance == (index ? 5 : 1);
}
