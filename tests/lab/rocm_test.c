// SPDX-License-Identifier: GPL-2.0
/* ROCm's processes on the simulated card: their shares, their evictions, and hidden topology. */
#include "support/harness.h"

#include <signal.h>
#include <sys/wait.h>

#include "drmscope.h"
#include "support/snapshot.h"
#include "support/tree.h"
#include "support/watch.h"

#define ROCM  "gpuload --bypass "
#define EVICT " >/sys/module/simgpu/parameters/kfd_evict"
#define NODES "/sys/class/kfd/kfd/topology/nodes/"

static json_object *await_exit(struct child *stat, const char *name)
{
	json_object *report;

	AWAIT(stat, report, streq("true", text_at(process_named(report, CARD0, name), "/exited")));
	return lab_fresh_report(stat);
}

TEST(tenants_get_the_cards_time_between_them)
{
	json_object *report, *card, *sole;
	struct child stat, idle, light;
	double truth_ns;

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach");
	stat = lab_watch("-i 1s");
	must(ROCM "--name sole --job 35ms --period 50ms --count 600");
	sole = process_named(await_exit(&stat, "sole"), CARD0, "sole");
	truth_ns = number_at(lab_truth(CARD0), "/bypass/busy_ns");
	TH_LOG("the sole tenant has %.0f ns of %.0f", number_at(sole, "/busy_ns"), truth_ns);
	EXPECT_WITHIN_PERCENT(truth_ns, number_at(sole, "/engines_ns/compute"), 2);
	EXPECT_STREQ("estimated", text_at(sole, "/busy_accuracy"));
	EXPECT_GT(number_at(sole, "/estimated_energy_joules"), 0);
	EXPECT_TRUE(is_null(sole, "/jobs"));

	light = start("exec " ROCM "--name light --job 30ms --period 70ms --count 0");
	AWAIT(&stat, report,
	      number_at(process_named(report, CARD0, "light"), "/compute_units_occupied") > 0);
	idle = start("exec " ROCM "--name idle --job 1us --linger 100000s");
	sleep_ms(5000);
	report = lab_fresh_report(&stat);
	EXPECT_NEAR(43, number_at(process_named(report, CARD0, "light"), "/busy_percent"), 3);
	EXPECT_NEAR(0, number_at(process_named(report, CARD0, "idle"), "/busy_percent"), 1);
	finish(&light, SIGTERM);
	finish(&idle, SIGKILL);
	card = device_in(await_exit(&stat, "light"), CARD0);
	EXPECT_NUMBER(number_at(card, "/busy_ns"), sum(card, "/processes", "busy_ns"));
	EXPECT_NUMBER(number_at(card, "/busy_ns"), sum(card, "/cgroups", "busy_ns"));
	finish(&stat, SIGINT);
}

/* At any instant only one of them occupies the card. */
TEST(tenants_that_take_turns_share_each_interval)
{
	struct child stat, heavy, light;
	json_object *report;

	lab_reset("");
	heavy = start("exec " ROCM "--name heavy --job 42ms --count 0");
	light = start("exec " ROCM "--name light --job 12ms --count 0");
	stat = lab_watch("-i 20s");
	report = parse_json(next_line(&stat));
	EXPECT_NEAR(78, number_at(process_named(report, CARD0, "heavy"), "/busy_percent"), 8);
	EXPECT_NEAR(22, number_at(process_named(report, CARD0, "light"), "/busy_percent"), 8);
	finish(&stat, SIGINT);
	finish(&heavy, SIGTERM);
	finish(&light, SIGTERM);
}

TEST(a_process_between_two_readings_is_seen_with_its_evictions)
{
	json_object *report, *process;
	struct drmscope *monitor;
	struct child load;

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach; mkdir -p /sys/fs/cgroup/brief");
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	snapshot(monitor);
	load = start("echo $$ >/sys/fs/cgroup/brief/cgroup.procs; exec " AS_USER ROCM
		     "--name brief --job 50ms --count 0");
	while (!number_at(lab_truth(CARD0), "/bypass/jobs"))
		sleep_ms(20);
	/* The second lies within the first, and the third ends with the process. */
	must("echo 2" EVICT "; echo 1" EVICT "; echo -1" EVICT "; sleep 2; echo -1" EVICT);
	sleep_ms(20000);
	must("echo 2" EVICT "; sleep 1");
	finish(&load, SIGTERM);
	sleep_ms(5000);

	report = snapshot(monitor);
	process = process_named(report, CARD0, "brief");
	EXPECT_NUMBER(load.pid, number_at(process, "/pid"));
	EXPECT_NUMBER(1000, number_at(process, "/uid"));
	EXPECT_STREQ("/brief", text_at(process, "/cgroup"));
	EXPECT_STREQ("true", text_at(process, "/exited"));
	EXPECT_STREQ("true", text_at(process, "/bypasses_scheduler"));
	EXPECT_STREQ("sampled", text_at(device_in(report, CARD0), "/busy_accuracy"));
	EXPECT_TRUE(is_null(process, "/busy_ns"));
	EXPECT_NUMBER(3, number_at(process, "/evictions"));
	EXPECT_NUMBER(2, number_at(process, "/evictions_by_cause/memory_pressure"));
	EXPECT_NUMBER(1, number_at(process, "/evictions_by_cause/user_pointer"));
	EXPECT_BETWEEN(3e9, 7e9, number_at(process, "/evicted_ns"));
	EXPECT_EQ(NULL, process_named(report, CARD1, "brief"));
	drmscope_close(monitor);
}

/* The one card's processes that have had queues, by name; the rest of the card's are "other". */
static const char *bypassing(struct drmscope_watch *watch)
{
	const struct drmscope_record *report, *process;
	const char *names = "", *name;
	bool bypasses;

	if (drmscope_watch_poll(watch, NULL, NULL) || drmscope_watch_report(watch, &report))
		give_up("the watch failed");
	process = drmscope_record_first(drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE),
					DRMSCOPE_SCOPE_PROCESS);
	for (; process; process = drmscope_record_next(process)) {
		if (drmscope_record_text(process, DRMSCOPE_NAME, NULL, &name))
			name = "other";
		if (drmscope_record_bool(process, DRMSCOPE_BYPASSES_SCHEDULER, NULL, &bypasses))
			names = formatted("%s%s? ", names, name);
		else if (bypasses)
			names = formatted("%s%s ", names, name);
	}
	return names;
}

TEST(a_watch_knows_who_has_had_queues)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;
	struct child neighbour;

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach;" ROCM "--name earlier");
	ASSERT_EQ(0, drmscope_open(NULL, &monitor) || drmscope_watch_open(monitor, &watch));
	neighbour =
		start("until [ -e /tmp/go ]; do sleep 0.1; done; exec " ROCM "--name neighbour");
	/* The neighbour must not descend from the root. */
	ASSERT_EQ(0, drmscope_watch_begin(watch));
	if (!fork()) {
		drmscope_watch_become_root(watch);
		_exit(system(ROCM "--quiet --name ours --job 1us"));
	}
	wait(NULL);
	EXPECT_STREQ("ours ", bypassing(watch));
	must("touch /tmp/go");
	finish(&neighbour, 0);
	EXPECT_STREQ("other ours ", bypassing(watch));

	ASSERT_EQ(0, drmscope_watch_begin(watch) || drmscope_watch_become_root(watch));
	must("gpuload");
	EXPECT_STREQ("", bypassing(watch));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
}

static uint64_t watched_figure(struct drmscope_watch *watch, enum drmscope_metric metric)
{
	const struct drmscope_record *report, *process;
	uint64_t value;

	if (drmscope_watch_poll(watch, NULL, NULL) || drmscope_watch_report(watch, &report))
		give_up("the watch failed");
	process = drmscope_record_first(drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE),
					DRMSCOPE_SCOPE_PROCESS);
	for (; process; process = drmscope_record_next(process))
		if (!drmscope_record_u64(process, metric, NULL, &value))
			return value;
	give_up("no process has %s", drmscope_metric_info(metric)->key);
}

TEST(a_watch_on_a_running_process_has_its_evictions_since_it_began)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;
	struct child load;

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach");
	load = start(ROCM "--name ours --linger 100000s; true");
	while (!number_at(lab_truth(CARD0), "/bypass/jobs"))
		sleep_ms(20);
	must("echo 2" EVICT "; sleep 10; echo -1" EVICT);
	ASSERT_EQ(0, drmscope_open(NULL, &monitor) || drmscope_watch_open(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_begin(watch) || drmscope_watch_set_root(watch, load.pid));
	EXPECT_STREQ("ours ", bypassing(watch));
	EXPECT_EQ(0, watched_figure(watch, DRMSCOPE_EVICTIONS));

	must("echo 1" EVICT);
	sleep_ms(2000);
	EXPECT_EQ(1, watched_figure(watch, DRMSCOPE_EVICTIONS));
	EXPECT_BETWEEN(2e9, 4e9, watched_figure(watch, DRMSCOPE_EVICTED_NS));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
	must("busybox killall -KILL gpuload");
	finish(&load, 0);
}

TEST(a_process_that_has_destroyed_its_queues_is_no_longer_a_tenant)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;
	struct child stat, heavy;
	json_object *report;

	lab_reset("kfd_keeps_processes=1");
	lab_steady_clock();
	must("drmscope attach");
	heavy = start("exec " ROCM "--name heavy --job 50ms --count 0");
	stat = lab_watch("-i 20s");
	next_line(&stat);
	must(ROCM "--name brief --job 1ms");
	AWAIT(&stat, report, process_named(report, CARD0, "brief"));
	EXPECT_GT(number_at(process_named(report, CARD0, "heavy"), "/busy_percent"), 95);
	finish(&stat, SIGINT);
	finish(&heavy, SIGTERM);

	ASSERT_EQ(0, drmscope_open(NULL, &monitor) || drmscope_watch_open(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_begin(watch) || drmscope_watch_become_root(watch));
	must(ROCM "--name ours");
	EXPECT_STREQ("ours ", bypassing(watch));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
}

/* Link-time optimisation renames some functions and inlines others. */
TEST(the_queue_managers_functions_are_enough_to_see_each_process)
{
	json_object *report;
	struct child stat;

	lab_reset("");
	lab_steady_clock();
	must("objcopy --redefine-sym kfd_ioctl_create_queue=renamed1 "
	     "--redefine-sym kfd_process_dequeue_from_all_devices=renamed2 "
	     "${LAB_SIMGPU_KO%%.ko}-btf.ko /tmp/renamed.ko && "
	     "LAB_SIMGPU_KO=/tmp/renamed.ko simgpu load && drmscope attach");
	stat = lab_watch("-i 20s");
	next_line(&stat);
	must(ROCM "--name first; " ROCM "--name second --card 1");
	AWAIT(&stat, report, process_named(report, CARD1, "second"));
	EXPECT_STREQ("true", text_at(process_named(report, CARD0, "first"), "/bypasses_scheduler"));
	EXPECT_EQ(NULL, process_named(report, CARD0, "second"));
	EXPECT_EQ(NULL, process_named(report, CARD1, "first"));
	finish(&stat, SIGINT);
}

TEST(probes_that_ended_with_their_driver_are_not_trusted)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach");
	EXPECT_EQ(NULL, strstr(run("drmscope doctor").out, "KFD is not probed"));
	must("simgpu load");
	EXPECT_CONTAINS(run("drmscope doctor").out, "KFD is not probed");

	ASSERT_EQ(0, drmscope_open(NULL, &monitor) || drmscope_watch_open(monitor, &watch));
	ASSERT_EQ(0, drmscope_watch_begin(watch) || drmscope_watch_become_root(watch));
	must("gpuload");
	EXPECT_STREQ("other? ", bypassing(watch));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
}

/* The events that are lost when 130 processes have queues at once. */
static double lost_in_a_crowd(void)
{
	struct child crowd =
		start("exec " ROCM "--processes 130 --parallel 130 --job 1us --linger 100000s");
	json_object *report;

	while (number_at(lab_truth(CARD0), "/bypass/jobs") < 130)
		sleep_ms(100);
	report = lab_report("");
	finish(&crowd, SIGKILL);
	return number_at(report, "/lost_events");
}

TEST(a_server_has_room_for_more_processes_and_a_full_table_is_a_loss)
{
	const char *third = add_card(scratch_dir(), 7, "0000:83:00.0", "amdgpu", "1002:74A1");

	lab_reset("");
	lab_steady_clock();
	must("drmscope attach");
	EXPECT_NUMBER(2, lost_in_a_crowd());

	lab_reset("");
	must("cards=$(realpath /sys/class/drm/card[01] | xargs) unshare -m sh -c '"
	     "mount -t tmpfs none /sys/class/drm && ln -s $cards %s/drm/card7 /sys/class/drm && "
	     "drmscope attach'",
	     third);
	EXPECT_EQ(0, access(PINS "/link_kfd_queue", F_OK));
	EXPECT_NUMBER(0, lost_in_a_crowd());
}

/* KFD refuses these files under a device cgroup, even to root. */
TEST(queues_on_a_hidden_card_never_read_as_an_exact_zero)
{
	const char *confined =
		"exec setpriv --bounding-set -dac_override,-dac_read_search drmscope";
	json_object *report, *card;
	struct child stat, load;

	lab_reset("");
	must("chmod 0 " NODES "[12]/properties " NODES "[12]/gpu_id");
	load = start("exec " ROCM "--name train --job 10ms --batch 2 --count 0");
	stat = start("%s stat --json -i 500ms", confined);
	AWAIT(&stat, report,
	      number_at(process_named(report, CARD0, "train"), "/busy_percent") > 90);
	card = device_in(report, CARD0);
	EXPECT_GT(number_at(card, "/busy_percent"), 90);
	EXPECT_STREQ("sampled", text_at(card, "/busy_accuracy"));
	EXPECT_STREQ("estimated", text_at(process_named(report, CARD0, "train"), "/busy_accuracy"));
	EXPECT_EQ(NULL, process_named(report, CARD1, "train"));
	EXPECT_CONTAINS(run("%s doctor", confined).out, "device cgroup");

	/* A card whose node can be read is known to have none of those queues. */
	finish(&stat, SIGINT);
	must("chmod 444 " NODES "2/properties " NODES "2/gpu_id");
	report = parse_json(must("%s stat --json -n 1", confined));
	EXPECT_STREQ("exact", text_at(device_in(report, CARD1), "/busy_accuracy"));
	EXPECT_STREQ("sampled", text_at(device_in(report, CARD0), "/busy_accuracy"));
	finish(&load, SIGTERM);
}

/* As in a container, which has neither the topology nor debugfs's list of clients. */
TEST(a_process_that_starts_later_on_a_hidden_card_is_billed)
{
	struct child stat, load;
	json_object *report;

	lab_reset("");
	must("drmscope attach && chmod 0 " NODES "[12]/properties " NODES "[12]/gpu_id");
	stat = start(
		"exec unshare --mount sh -c 'umount -l /sys/kernel/debug && exec setpriv "
		"--bounding-set -dac_override,-dac_read_search drmscope stat --json -i 500ms'");
	next_line(&stat);
	load = start("exec " ROCM "--name train --job 10ms --batch 2 --count 0");
	AWAIT(&stat, report,
	      number_at(process_named(report, CARD0, "train"), "/busy_percent") > 90);
	EXPECT_STREQ("estimated", text_at(process_named(report, CARD0, "train"), "/busy_accuracy"));
	EXPECT_EQ(NULL, process_named(report, CARD1, "train"));
	finish(&stat, SIGINT);
	finish(&load, SIGTERM);
}

TEST_HARNESS_MAIN
