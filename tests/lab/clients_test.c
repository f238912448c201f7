// SPDX-License-Identifier: GPL-2.0
/* What the scheduler's events do not show: memory, fdinfo's times, ROCm, and jobs older than us. */
#include <fcntl.h>
#include <signal.h>

#include "model/record.h"
#include "support/harness.h"
#include "support/watch.h"

#define MIB	(1 << 20)
#define QUARTER "--job 5ms --period 20ms --count 0 --quiet"

static void enter_cgroup(const char *name, pid_t pid)
{
	must("mkdir -p /sys/fs/cgroup/%s && echo %d >/sys/fs/cgroup/%s/cgroup.procs", name, pid,
	     name);
}

static struct child watch_as_user(void)
{
	struct child stat = start("exec " AS_USER "drmscope stat --json -i 500ms");

	next_line(&stat);
	return stat;
}

static double figure_of(json_object *report, const char *name, const char *pointer)
{
	return number_at(process_named(report, CARD0, name), pointer);
}

/* Loading the programs is slow, so the tests of one kind of card share the pins. */
static void reset_and_attach(const char *arguments)
{
	lab_reset(arguments);
	must("drmscope attach --group " LAB_GROUP);
}

static void keep_pins(void)
{
	must("busybox killall -q -KILL gpuload; drmscope attach --group " LAB_GROUP);
}

TEST(memory_is_shown_for_workers_and_for_idle_clients)
{
	struct child stat, worker, idler;
	json_object *report, *process;

	reset_and_attach("");
	stat = lab_watch("-i 500ms");
	worker = start("exec gpuload --name worker --vram 64M " QUARTER);
	idler = start("exec 3</dev/dri/renderD128 4<&3 5</dev/dri/renderD129; exec sleep 1000000");
	enter_cgroup("tenant", worker.pid);
	enter_cgroup("tenant", idler.pid);
	AWAIT(&stat, report,
	      figure_of(report, "worker", "/jobs") > 100 && process_named(report, CARD0, "sleep") &&
		      number_at(device_in(report, CARD0), "/block_samples") > 0);

	EXPECT_NUMBER(64 * MIB, figure_of(report, "worker", "/memory_used_bytes"));
	process = process_named(report, CARD0, "sleep");
	EXPECT_NUMBER(2 * MIB, number_at(process, "/gtt_used_bytes"));
	EXPECT_NUMBER(0, number_at(process, "/jobs"));
	EXPECT_STREQ("/tenant", text_at(process, "/cgroup"));
	process = find(device_in(report, CARD0), "/cgroups", "path", "/tenant");
	EXPECT_NUMBER(64 * MIB, number_at(process, "/memory_used_bytes"));
	EXPECT_NUMBER(4 * MIB, number_at(process, "/gtt_used_bytes"));
	EXPECT_EQ(1, length_at(device_in(report, CARD1), "/cgroups"));
	/* It has the node open for the samples. */
	EXPECT_EQ(NULL, process_named(report, CARD0, "drmscope"));

	finish(&worker, SIGTERM);
	finish(&idler, SIGKILL);
	AWAIT(&stat, report, !process_named(report, CARD0, "sleep"));
	EXPECT_NUMBER(0, figure_of(report, "worker", "/memory_used_bytes"));
}

TEST(a_member_of_the_group_sees_the_memory_of_its_own_processes)
{
	struct child stat;
	json_object *report;

	keep_pins();
	stat = watch_as_user();
	start("exec " AS_USER "gpuload --name mine --vram 8M " QUARTER);
	start("exec gpuload --name roots --vram 8M " QUARTER);
	AWAIT(&stat, report,
	      figure_of(report, "mine", "/jobs") > 50 && figure_of(report, "roots", "/jobs") > 50);

	EXPECT_NUMBER(8 * MIB, figure_of(report, "mine", "/memory_used_bytes"));
	EXPECT_STREQ("permission_denied", text_at(process_named(report, CARD0, "roots"),
						  "/unavailable/memory_used_bytes/reason"));
}

TEST(the_library_sees_the_memory_of_the_program_that_it_is_in)
{
	const struct drmscope_record *report, *process;
	struct drmscope *monitor;
	uint64_t bytes = 0;

	keep_pins();
	ASSERT_LE(0, open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC));
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
	for (process = drmscope_record_first(drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE),
					     DRMSCOPE_SCOPE_PROCESS);
	     process; process = drmscope_record_next(process))
		if (record_u64_or_zero(process, DRMSCOPE_PID) == (uint64_t)getpid())
			bytes = record_u64_or_zero(process, DRMSCOPE_GTT_USED_BYTES);
	EXPECT_EQ(2 * MIB, bytes);
	drmscope_close(monitor);
}

TEST(idle_clients_are_named_as_the_readers_namespaces_show_them)
{
	const char *enter = "echo $$ >/sys/fs/cgroup/box/cgroup.procs; exec unshare";
	const char *stat = "drmscope stat --json -n 1 -i 100ms";
	struct child inside, outside;
	json_object *card;

	keep_pins();
	inside = start("exec 3</dev/dri/renderD129; echo; kill -STOP $$");
	outside = start("exec 3</dev/dri/renderD129; echo; kill -STOP $$");
	next_line(&inside);
	next_line(&outside);
	enter_cgroup("box/app", inside.pid);
	enter_cgroup("far", outside.pid);

	card = device_in(parse_json(must("%s -C %s", enter, stat)), CARD1);
	EXPECT_STREQ("false",
		     text_at(find(card, "/cgroups", "path", "/app"), "/outside_namespace"));
	EXPECT_STREQ("true",
		     text_at(find(card, "/cgroups", "path", "/../far"), "/outside_namespace"));
	card = device_in(parse_json(must("%s -C %s --cgroup-root /sys/fs/cgroup", enter, stat)),
			 CARD1);
	EXPECT_NE(NULL, find(card, "/cgroups", "path", "/box/app"));
	EXPECT_NE(NULL, find(card, "/cgroups", "path", "/far"));

	card = device_in(
		parse_json(must("%s -pf --mount-proc sh -c '%s 3<&-; :' 3</dev/dri/renderD129",
				enter, stat)),
		CARD1);
	EXPECT_EQ(1, length_at(card, "/processes"));
	EXPECT_NUMBER(1, number_at(card, "/processes/0/pid"));
}

/* Reads @count reports, and returns the last. Aborts if the total at @pointer falls. */
static json_object *follow_total(struct child *stat, int count, const char *pointer, double *total)
{
	json_object *report = NULL;

	while (count--) {
		double now;

		report = parse_json(next_line(stat));
		now = number_at(report, pointer);
		if (!(now >= *total))
			give_up("%s fell from %.0f to %.0f", pointer, *total, now);
		*total = now;
	}
	return report;
}

TEST(rocm_work_is_load_from_the_driver_and_keeps_the_sensors_fresh)
{
	json_object *report, *card, *process;
	struct child stat, rocm;
	double total = 0, before;

	keep_pins();
	must("echo auto >/sys/bus/pci/devices/" CARD0 "/power/control");
	stat = lab_watch("-i 500ms");
	start("exec gpuload --name idle --job 1us --linger 100000s");
	rocm = start(
		"exec gpuload --bypass --name train --vram 1G --job 6ms --period 10ms --count 0");
	AWAIT(&stat, report,
	      number_at(report, "/devices/0/blocks_percent/command_processor_compute") > 0);
	before = number_at(follow_total(&stat, 2, "/devices/0/busy_ns", &total),
			   "/devices/0/busy_ns");
	card = device_in(follow_total(&stat, 10, "/devices/0/busy_ns", &total), CARD0);

	EXPECT_WITHIN_PERCENT(3e9, total - before, 10);
	EXPECT_NEAR(60, number_at(card, "/busy_percent"), 3);
	EXPECT_NEAR(60, number_at(card, "/unattributed_percent"), 3);
	EXPECT_STREQ(text_at(card, "/sources/driver_busy_percent"),
		     text_at(card, "/sources/busy_percent"));
	EXPECT_NUMBER(0, number_at(card, "/sensor_age_ns"));
	EXPECT_BETWEEN(25, 95, number_at(card, "/blocks_percent/command_processor_compute"));
	process = find(card, "/processes", "name", "train");
	EXPECT_NUMBER(1024 * MIB, number_at(process, "/memory_used_bytes"));
	EXPECT_NUMBER(0, number_at(process, "/copy_ns"));
	EXPECT_NE(NULL, at(process, "/compute_units_occupied"));
	EXPECT_NEAR(60, number_at(process, "/busy_percent"), 3);

	finish(&rocm, SIGTERM);
	AWAIT(&stat, report, streq("scheduler", text_at(report, "/devices/0/sources/busy_ns")));
	EXPECT_TRUE(number_at(report, "/devices/0/busy_ns") >= total);
}

TEST(a_job_from_before_we_attached_is_busy_time_once)
{
	json_object *report, *ring, *card;
	double total = 0, kernels_ns;
	struct child stat, job;

	/* The guest's clock leaps while programs start, so the job has to be long. */
	lab_reset("timeout_ms=0");
	job = start("exec gpuload --job 200s");
	while (!(number_at(lab_truth(CARD0), "/busy_ns") > 0))
		sleep_ms(10);
	must("drmscope attach");
	stat = lab_watch("-i 10s --block-rate 1");
	report = follow_total(&stat, 2, "/devices/0/busy_ns", &total);
	card = device_in(report, CARD0);
	ring = ring_in(report, CARD0, GFX);

	EXPECT_NEAR(100, number_at(card, "/busy_percent"), 0.1);
	EXPECT_NEAR(100, number_at(ring, "/busy_percent"), 0.1);
	EXPECT_NUMBER(1, number_at(ring, "/running"));
	EXPECT_NUMBER(total, number_at(ring, "/running_for_ns"));
	EXPECT_NUMBER(total, sum(card, "/processes", "busy_ns"));
	EXPECT_NUMBER(100, number_at(card, "/blocks_percent/graphics_pipe"));
	EXPECT_NUMBER(0, number_at(report, "/devices/1/busy_percent"));

	do
		report = follow_total(&stat, 1, "/devices/0/busy_ns", &total);
	while (number_at(report, "/devices/0/busy_percent") > 0);
	finish(&job, 0);
	kernels_ns = number_at(lab_report(""), "/devices/0/busy_ns");
	EXPECT_NUMBER(kernels_ns, total);
	EXPECT_NUMBER(total, number_at(ring_in(report, CARD0, GFX), "/busy_ns"));
	EXPECT_NUMBER(total, sum(device_in(report, CARD0), "/processes", "busy_ns"));
	EXPECT_NUMBER(0, number_at(report, "/devices/0/running"));
}

FIXTURE(unprivileged)
{
	struct child stat;
};

FIXTURE_VARIANT(unprivileged)
{
	const char *driver;
	const char *ring;
	const char *accuracy;
};

FIXTURE_VARIANT_ADD(unprivileged, i915){ "i915", "render", "lower_bound" };
FIXTURE_VARIANT_ADD(unprivileged, xe){ "xe", "rcs", "lower_bound" };
FIXTURE_VARIANT_ADD(unprivileged, amdgpu){ "amdgpu", GFX, "sampled" };

FIXTURE_SETUP(unprivileged)
{
	lab_reset(formatted("driver=%s", variant->driver));
	self->stat = watch_as_user();
}

FIXTURE_TEARDOWN(unprivileged)
{
	finish(&self->stat, SIGKILL);
}

TEST_F(unprivileged, load_and_processes_come_from_fdinfo)
{
	struct child load = start("exec " AS_USER "gpuload --name game --vram 32M --ring gfx "
				  "--ring copy " QUARTER);
	json_object *report, *card;
	double total = 0, before;

	AWAIT(&self->stat, report, figure_of(report, "game", "/busy_ns") > 1e9);
	before = number_at(follow_total(&self->stat, 1, "/devices/0/busy_ns", &total),
			   "/devices/0/busy_ns");
	report = follow_total(&self->stat, 4, "/devices/0/busy_ns", &total);
	card = device_in(report, CARD0);

	EXPECT_NEAR(25, number_at(card, "/busy_percent"), 2);
	EXPECT_WITHIN_PERCENT(5e8, total - before, 10);
	EXPECT_STREQ(variant->accuracy, text_at(card, "/busy_accuracy"));
	EXPECT_NEAR(25, figure_of(report, "game", "/busy_percent"), 2);
	EXPECT_NEAR(25, number_at(card, "/cgroups/0/busy_percent"), 2);
	EXPECT_NUMBER(32 * MIB, figure_of(report, "game", "/memory_used_bytes"));
	EXPECT_TRUE(is_null(process_named(report, CARD0, "game"), "/jobs"));

	/* Only what it did after the last reading is lost. */
	finish(&load, SIGTERM);
	AWAIT(&self->stat, report,
	      streq("true", text_at(process_named(report, CARD0, "game"), "/exited")));
	EXPECT_BETWEEN(-10e6, 140e6,
		       number_at(lab_truth(CARD0), formatted("/rings/%s/busy_ns", variant->ring)) -
			       figure_of(report, "game", "/engines_ns/graphics"));
}

TEST(an_old_process_that_opens_the_card_is_found_and_anothers_work_is_not_idleness)
{
	struct child stat, old;
	json_object *report;
	int reports = 0;

	lab_reset("driver=i915");
	start("exec gpuload " QUARTER);
	must("rm -f /tmp/go; mkfifo -m 666 /tmp/go");
	old = start("exec " AS_USER
		    "sh -c 'echo; read _ </tmp/go; exec 3</dev/dri/renderD128; echo; "
		    "kill -STOP $$'");
	next_line(&old);
	stat = watch_as_user();
	report = lab_fresh_report(&stat);
	EXPECT_STREQ("permission_denied",
		     text_at(report, "/devices/0/unavailable/busy_percent/reason"));

	put_file("/tmp", "go", "\n");
	next_line(&old);
	AWAIT(&stat, report, ++reports && process_named(report, CARD0, "sh"));
	EXPECT_GE(2, reports);

	EXPECT_NEAR(
		25,
		number_at(parse_json(must("drmscope stat --json -n 1")), "/devices/0/busy_percent"),
		2);
}

TEST_HARNESS_MAIN
