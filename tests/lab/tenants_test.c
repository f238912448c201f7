// SPDX-License-Identifier: GPL-2.0
/* How processes and cgroups are named, filtered and seen from a namespace; and the register
 * sampler. */
#include "support/harness.h"

#include <signal.h>

#include "support/lab.h"

#define ID  "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "12345678-9abc-def0-1234-56789abcdef0"

/* Begins a command that moves its shell into a new cgroup. */
#define IN_CGROUP(path) \
	"mkdir -p '/sys/fs/cgroup" path "' && echo $$ >'/sys/fs/cgroup" path "/cgroup.procs' && "

static json_object *card0(const char *arguments)
{
	return device_in(lab_report(arguments), CARD0);
}

FIXTURE(attached)
{
	bool unused;
};

FIXTURE_SETUP(attached)
{
	if (access("/tmp/tenants", F_OK) || access(PINS, F_OK)) {
		lab_reset("");
		must("drmscope attach && touch /tmp/tenants");
	}
}

FIXTURE_TEARDOWN(attached)
{
}

TEST_F(attached, reused_pid_is_a_new_process)
{
	json_object *device;

	must("for name in first second; do echo 4999 >/proc/sys/kernel/ns_last_pid; gpuload --name $name; done");
	device = card0("--pid 5000");
	EXPECT_EQ(2, length_at(device, "/processes"));
	EXPECT_NUMBER(1, number_at(find(device, "/processes", "name", "first"), "/jobs"));
	EXPECT_NUMBER(1, number_at(find(device, "/processes", "name", "second"), "/jobs"));
	EXPECT_STRNE(text_at(device, "/processes/0/instance"),
		     text_at(device, "/processes/1/instance"));
}

TEST_F(attached, process_that_lived_5_ms_has_its_user_and_one_instance_for_all_readers)
{
	json_object *process;

	must("echo ana:x:1000:1000::/:/bin/sh >/tmp/passwd && mount --bind /tmp/passwd /etc/passwd");
	must(AS_USER "gpuload --name brief --job 5ms");
	process = find(card0(""), "/processes", "name", "brief");
	EXPECT_STREQ("true", text_at(process, "/exited"));
	EXPECT_NUMBER(1000, number_at(process, "/uid"));
	EXPECT_STREQ("ana", text_at(process, "/user"));
	EXPECT_STREQ("exact", text_at(process, "/busy_accuracy"));
	EXPECT_GT(number_at(process, "/idle_ns"), 0);
	EXPECT_STREQ(text_at(process, "/instance"),
		     text_at(find(card0(""), "/processes", "name", "brief"), "/instance"));
	must("umount /etc/passwd");
}

TEST_F(attached, removed_cgroup_keeps_its_time_and_its_name)
{
	json_object *cgroup;

	must(IN_CGROUP("/system.slice/docker-" ID ".scope") "gpuload --job 5ms --count 4");
	must("rmdir /sys/fs/cgroup/system.slice/docker-" ID ".scope");
	cgroup = at(card0("--cgroup /system.slice"), "/cgroups/0");
	EXPECT_STREQ("/system.slice/docker-" ID ".scope", text_at(cgroup, "/path"));
	EXPECT_STREQ("docker", text_at(cgroup, "/runtime"));
	EXPECT_STREQ("true", text_at(cgroup, "/removed"));
	EXPECT_WITHIN_PERCENT(20e6, number_at(cgroup, "/busy_ns"), 1);
}

TEST_F(attached, pod_with_a_long_path_is_named_from_the_kubelets_logs)
{
	json_object *cgroup;

	must("mount -t tmpfs logs /var/log && mkdir -p /var/log/pods/ml_trainer-0_" UID
	     " /var/log/containers && "
	     "touch /var/log/containers/trainer-0_ml_py-torch-" ID
	     ".log && " IN_CGROUP("/" ID "/" ID "/kubepods/burstable/pod" UID "/" ID) "gpuload");
	cgroup = at(card0("--cgroup /" ID), "/cgroups/0");
	must("umount /var/log");
	EXPECT_STREQ("ml", text_at(cgroup, "/namespace"));
	EXPECT_STREQ("trainer-0", text_at(cgroup, "/pod"));
	EXPECT_STREQ("py-torch", text_at(cgroup, "/container"));
	EXPECT_STREQ("false", text_at(cgroup, "/removed"));
}

TEST_F(attached, filter_takes_a_subtree_and_figures_are_for_own_members)
{
	json_object *device;

	must(IN_CGROUP("/team") "gpuload --count 2 && " IN_CGROUP(
		"/team/sub") "gpuload --count 3 && " IN_CGROUP("/teammate") "gpuload");
	device = card0("--cgroup /sys/fs/cgroup/team/");
	EXPECT_EQ(2, length_at(device, "/cgroups"));
	EXPECT_NUMBER(2, number_at(find(device, "/cgroups", "path", "/team"), "/jobs"));
	EXPECT_NUMBER(5, sum(device, "/processes", "jobs"));
	EXPECT_CONTAINS(must("drmscope stat -n 1 -i 20ms --cgroups"), " /team/sub\n");
}

TEST_F(attached, a_user_is_told_once_what_is_hidden_and_root_nothing)
{
	EXPECT_STREQ("", run("drmscope stat 20ms 2").err);
	must("drmscope attach --replace --group " LAB_GROUP);
	EXPECT_STREQ(
		"drmscope: other users' memory and idle processes are hidden; run it as root to see them\n",
		run(AS_USER "drmscope stat 20ms 2").err);
	must("drmscope detach");
	EXPECT_CONTAINS(run(AS_USER "drmscope stat 20ms 2").err,
			"other users' processes are hidden");
}

TEST_F(attached, hostile_names_stay_text_in_every_output)
{
	static const char *const outputs[] = {
		"drmscope stat -n 1 -i 20ms --processes --cgroups",
		"drmscope stat -n 1 -i 20ms --csv --processes",
		"drmscope stat -n 1 -i 20ms --json",
		"cat " PINS "/summary",
		"cat " PINS "/totals",
	};

	must(IN_CGROUP("/\"\\\033[2J\377") "gpuload --name '=\033[2J\",\n\\\342\202'");
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		const char *out = must("%s", outputs[i]);

		EXPECT_CONTAINS(out, "[2J");
		EXPECT_EQ(NULL, strpbrk(out, "\033\377\342")) TH_LOG("%s", outputs[i]);
	}
	EXPECT_NE(NULL,
		  find(card0(""), "/processes", "name", "=\033[2J\",\n\\\xef\xbf\xbd\xef\xbf\xbd"));
	for (const char *line = must("cat " PINS "/totals"); *line; line = strchr(line, '\n') + 1)
		parse_json(line);
}

TEST_F(attached, namespace_sees_its_own_pids_and_paths)
{
	const char *out;
	json_object *device, *inner, *outer;

	must(IN_CGROUP("/elsewhere") "gpuload --name outer");
	out = must(IN_CGROUP(
		"/box") "unshare --pid --fork --mount-proc --cgroup --time --monotonic 9000 --boottime 9000 sh -c '"
			"gpuload --name inner --quiet --count 0 & sleep 1; drmscope stat --json -n 1 -i 100ms; "
			"drmscope stat --json -n 1 -i 20ms --cgroup-root /sys/fs/cgroup'");
	device = device_in(parse_json(out), CARD0);
	inner = find(device, "/processes", "name", "inner");
	outer = find(device, "/processes", "name", "outer");
	EXPECT_NUMBER(2, number_at(inner, "/pid"));
	EXPECT_STREQ("/", text_at(inner, "/cgroup"));
	EXPECT_STREQ("false", text_at(inner, "/exited"));
	EXPECT_BETWEEN(0, 2e6, number_at(find(device, "/rings", "name", GFX), "/running_for_ns"));
	EXPECT_TRUE(is_null(outer, "/pid"));
	EXPECT_STREQ("true", text_at(outer, "/outside_namespace"));
	EXPECT_STREQ("true", text_at(find(device, "/cgroups", "path", "/../elsewhere"),
				     "/outside_namespace"));

	device = device_in(parse_json(strchr(out, '\n') + 1), CARD0);
	EXPECT_STREQ("/box", text_at(find(device, "/processes", "name", "inner"), "/cgroup"));
	EXPECT_STREQ("false", text_at(find(device, "/cgroups", "path", "/elsewhere"), "/removed"));
}

TEST_F(attached, exited_process_is_reported_and_later_retired)
{
	struct child stat = lab_watch("-i 10s --block-rate 0");

	must("gpuload --name passing --job 100ms");
	EXPECT_GT(number_at(find(device_in(lab_fresh_report(&stat), CARD0), "/processes", "name",
				 "passing"),
			    "/estimated_energy_joules"),
		  0);
	sleep_ms(60000);
	EXPECT_EQ(NULL,
		  find(device_in(lab_fresh_report(&stat), CARD0), "/processes", "name", "passing"));
}

TEST_F(attached, blocks_are_sampled_during_jobs_and_never_while_idle)
{
	struct child stat = lab_watch("-i 3s --block-rate 1000"), load;
	double reads = number_at(lab_truth(CARD0), "/register_reads");
	json_object *device = device_in(lab_fresh_report(&stat), CARD0);

	EXPECT_NUMBER(0, number_at(device, "/blocks_percent/graphics_pipe"));
	must("gpuload --ring copy --job 500ms");
	EXPECT_NUMBER(reads, number_at(lab_truth(CARD0), "/register_reads"));

	load = start("exec gpuload --job 5ms --period 10ms --count 0");
	device = device_in(lab_fresh_report(&stat), CARD0);
	EXPECT_NEAR(50, number_at(device, "/blocks_percent/graphics_pipe"), 1);
	EXPECT_NEAR(20, number_at(device, "/blocks_percent/color_block"), 3);
	EXPECT_NEAR(25, number_at(device, "/blocks_percent/texture_cache_per_pipe"), 3);
	EXPECT_NUMBER(0, number_at(device, "/blocks_percent/command_processor_compute"));
	EXPECT_NEAR(120, number_at(device, "/power_watts"), 5);
	EXPECT_STREQ("no_such_reading",
		     text_at(card0("--block-rate 0"), "/unavailable/blocks_percent/reason"));

	finish(&load, SIGTERM);
	sleep_ms(1000);
	EXPECT_NUMBER(0, number_at(lab_truth(CARD0), "/open_files"));
}

TEST(job_behind_one_from_before_counting_is_charged_only_its_own_time)
{
	struct child old, stat;
	json_object *truth;

	lab_reset("timeout_ms=0");
	lab_steady_clock();
	old = start("exec gpuload --job 100s");
	while (!(number_at(lab_truth(CARD0), "/busy_ns") > 0))
		sleep_ms(10);
	stat = lab_watch("-i 5s --block-rate 0");
	truth = parse_json(must("gpuload --name late"));
	finish(&old, 0);
	EXPECT_GT(number_at(truth, "/wait_ns"), 10e9);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns"),
			      number_at(find(device_in(lab_fresh_report(&stat), CARD0),
					     "/processes", "name", "late"),
					"/busy_ns"),
			      1);
}

TEST_HARNESS_MAIN
