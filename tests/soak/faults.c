// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "soak.h"

#define DRIVER	    "/sys/bus/pci/drivers/amdgpu"
#define POWER	    "/sys/bus/pci/devices/" CARD1 "/power"
#define PATIENCE_NS (180 * NS_PER_SEC)
#define DAY_SECONDS 86400

void await(const char *what, const char *format, ...)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	char condition[512];
	va_list args;

	va_start(args, format);
	vsnprintf(condition, sizeof(condition), format, args);
	va_end(args);
	while (run("%s", condition).status) {
		if (monotonic_ns() > deadline_ns)
			give_up("waited in vain for %s: %s", what, condition);
		sleep_ms(1000);
	}
}

/* With no shell, as starting one takes the guest long. */
static void await_reports(const struct daemons *daemons, int count)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	FILE *reports = fopen(daemon_file(daemons, STAT_OWN), "re");

	if (!reports || fseek(reports, 0, SEEK_END))
		give_up("opening the reports: %m");
	while (count) {
		int byte = getc(reports);

		count -= byte == '\n';
		if (byte != EOF)
			continue;
		if (monotonic_ns() > deadline_ns)
			give_up("the reports have stopped");
		clearerr(reports);
		sleep_ms(100);
	}
	fclose(reports);
}

static void reset(struct daemons *daemons)
{
	must("for style in stop signal; do echo $style >/sys/module/simgpu/parameters/reset_style; "
	     "gpuload --quiet --card 1 --ring compute --hang --count 3 --batch 3; done; "
	     "gpuload --quiet --fail --count 3");
}

static void rebind(struct daemons *daemons)
{
	struct child load = start("exec gpuload --quiet --card 1 --count 0 --job 10ms --batch 20");

	await_reports(daemons, 2);
	must("echo " CARD1 " >" DRIVER "/unbind");
	await_reports(daemons, 1);
	daemons_check(daemons);
	finish(&load, SIGKILL);
	must("echo " CARD1 " >" DRIVER "/bind && gpuload --quiet --card 1 --count 20");
}

static void sleep_and_wake(struct daemons *daemons)
{
	must("echo 1000 >" POWER "/autosuspend_delay_ms && echo auto >" POWER "/control");
	await("the card to sleep", "grep -qx suspended " POWER "/runtime_status");
	await_reports(daemons, 1);
	daemons_check(daemons);
	must("gpuload --quiet --card 1 --count 20 && echo on >" POWER "/control");
}

static void storm(struct daemons *daemons)
{
	struct child backlog =
		start("exec gpuload --quiet --card 1 --count 0 --job 20ms --batch 200");

	must("for i in 1 2 3 4; do mkdir /sys/fs/cgroup/storm$$.$i; "
	     "(echo 0 >/sys/fs/cgroup/storm$$.$i/cgroup.procs; exec gpuload --quiet --processes 25 "
	     "--parallel 2 --ring gfx --ring copy --job 20us --batch 5 --count 5 --skip-every 4) & "
	     "done; wait; rmdir /sys/fs/cgroup/storm$$.*");
	finish(&backlog, SIGKILL);
}

static void expect_no_space(const char *what, struct result result)
{
	if (result.status != 1 || !strstr(result.err, "No space left on device"))
		give_up("on a full disk %s gave status %d: %s", what, result.status, result.err);
}

static void fill_disk(struct daemons *daemons)
{
	struct child record = start("exec drmscope record -o " DISK "/trace");

	await("a trace", "test -s " DISK "/trace");
	/* The exporter makes room with each rename, so this may take several tries. */
	run("for i in 1 2 3; do cat /dev/zero >>" DISK "/filler; done");
	expect_no_space("record", finish(&record, 0));
	check_trace(DISK "/trace");
	expect_no_space("stat", run("drmscope stat --json -i 100ms >" DISK "/reports"));
	must("grep -q ^drmscope_device_info " TEXTFILE " && test -z \"$(tail -c 1 " TEXTFILE ")\"");

	must("cd " DISK " && rm filler trace reports gpu.prom");
	await("the textfile", "test \"$(ls " DISK ")\" = gpu.prom");
}

static void step_clock(struct daemons *daemons)
{
	for (int step = -DAY_SECONDS; step <= DAY_SECONDS; step += 2 * DAY_SECONDS) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		now.tv_sec += step;
		if (clock_settime(CLOCK_REALTIME, &now))
			give_up("setting the clock: %m");
		await_reports(daemons, 1);
		daemons_check(daemons);
	}
}

void faults_round(struct daemons *daemons)
{
	static const struct {
		const char *name;
		void (*inflict)(struct daemons *daemons);
	} faults[] = {
		{ "resets", reset }, { "rebinding", rebind },	   { "sleep", sleep_and_wake },
		{ "storm", storm },  { "a full disk", fill_disk }, { "the clock", step_clock },
	};

	printf("#");
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		uint64_t started_ns = monotonic_ns();

		printf(" %s", faults[i].name);
		faults[i].inflict(daemons);
		daemons_check(daemons);
		printf(" (%.0f s)", (double)(monotonic_ns() - started_ns) / NS_PER_SEC);
	}
	printf("\n");
	await_reports(daemons, 2);
}
