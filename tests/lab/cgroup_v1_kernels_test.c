// SPDX-License-Identifier: GPL-2.0
/* A hybrid host: cgroup v2 in /tmp/cg/unified, beside a v1 controller and a named hierarchy. */
#include "support/harness.h"

#include <signal.h>

#include "support/watch.h"

#define ROOT	"/tmp/cg"
#define OPTIONS "--cgroup-root " ROOT
#define DAEMON	"/system.slice/slurmd.service"
#define JOB	"/slurm/uid_7/job_31/step_0"

static void move(pid_t pid, const char *hierarchy, const char *path)
{
	must("mkdir -p " ROOT "/%1$s%2$s && echo %3$d >" ROOT "/%1$s%2$s/cgroup.procs", hierarchy,
	     path, pid);
}

/* The path of the cgroup whose jobs rise from now on. */
static const char *billed(struct child *stat)
{
	json_object *before = device_in(lab_fresh_report(stat), CARD0);
	json_object *after = device_in(lab_fresh_report(stat), CARD0), *cgroup;
	const char *paths = "";

	for (int i = 0; (cgroup = at(after, formatted("/cgroups/%d", i))); i++) {
		json_object *same =
			find(before, "/cgroups", "instance", text_at(cgroup, "/instance"));

		if (text_at(cgroup, "/path") &&
		    number_at(cgroup, "/jobs") > number_at(same, "/jobs"))
			paths = formatted("%s%s", paths, text_at(cgroup, "/path"));
	}
	return paths;
}

TEST(a_running_process_is_billed_to_its_deepest_cgroup)
{
	json_object *report, *device, *job;
	struct child load, stat;

	must("mkdir -p " ROOT "/freezer " ROOT "/systemd " ROOT "/unified && cd " ROOT " && "
	     "mount -t cgroup -o freezer none freezer && mount --bind /sys/fs/cgroup unified && "
	     "mount -t cgroup -o none,name=systemd none systemd && drmscope attach");
	load = start("exec gpuload --job 1ms --period 20ms --count 0");
	stat = lab_watch("-i 200ms " OPTIONS);
	AWAIT(&stat, report, process_named(report, CARD0, "gpuload"));

	/* On a host with only v1, systemd's own hierarchy may be all that tells services apart. */
	move(load.pid, "systemd", "/system.slice/render.service");
	EXPECT_STREQ("/system.slice/render.service", billed(&stat));

	/* The same path in several hierarchies is one cgroup. */
	move(load.pid, "unified", DAEMON);
	move(load.pid, "systemd", DAEMON);
	move(load.pid, "freezer", DAEMON);
	EXPECT_STREQ(DAEMON, billed(&stat));
	EXPECT_STREQ("1\n", must("grep -c slurmd.service " PINS "/summary"));

	move(load.pid, "freezer", "/docker/c0ffee");
	EXPECT_STREQ("/docker/c0ffee", billed(&stat));
	move(load.pid, "freezer", JOB);
	EXPECT_STREQ(JOB, billed(&stat));

	device = device_in(lab_fresh_report(&stat), CARD0);
	job = find(device, "/cgroups", "path", JOB);
	EXPECT_STREQ("31", text_at(job, "/slurm_job"));
	EXPECT_STREQ("false", text_at(job, "/removed"));
	EXPECT_STREQ(JOB, text_at(find(device, "/processes", "name", "gpuload"), "/cgroup"));
	finish(&stat, SIGINT);
	finish(&load, SIGTERM);

	must("rmdir " ROOT "/freezer" JOB);
	job = find(device_in(lab_report(OPTIONS), CARD0), "/cgroups", "path", JOB);
	EXPECT_STREQ("true", text_at(job, "/removed"));
}

TEST_HARNESS_MAIN
