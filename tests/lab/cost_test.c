// SPDX-License-Identifier: GPL-2.0
/* What a monitor takes once it has settled: no allocation, little memory, and few wake-ups. */
#include "support/harness.h"

#include <bpf/bpf.h>
#include <signal.h>

#include "base/clock.h"
#include "base/dir.h"
#include "layout.h"
#include "support/lab.h"

#define COUNT_FILE "/tmp/allocations"
#define FRAMES	   "exec " AS_USER "gpuload --job 4ms --period 50ms --count 0 --quiet"

static void skip_reports(struct child *stat, int count)
{
	while (count--)
		if (!next_line(stat))
			give_up("stat ended: %s", finish(stat, 0).err);
}

static uint64_t allocations(void)
{
	uint64_t count = 0;

	read_file_bytes(&count, sizeof(count), COUNT_FILE);
	return count;
}

/* A report may have any number of lines, and the guest's clock may leap. */
static void read_for(struct child *stat, unsigned int seconds)
{
	uint64_t end_ns = monotonic_ns() + seconds * NS_PER_SEC;

	skip_reports(stat, seconds);
	while (monotonic_ns() < end_ns)
		skip_reports(stat, 1);
}

/*
 * Over 24 s, which is long enough for all that is done at a fixed period. Missing files are looked
 * for again at the 2nd, 4th, 8th reading and so on, which allocates, so this starts after the 64th.
 */
static uint64_t allocations_when_settled(const char *user, const char *arguments)
{
	struct child stat;
	uint64_t before, after;

	/* The checkout may be where only root can reach it. */
	must("cp build/drmscope build/lab/allocations.so /tmp && head -c 8 /dev/zero >" COUNT_FILE
	     " && chmod 666 " COUNT_FILE);
	stat = start("exec %s env ALLOCATIONS=" COUNT_FILE
		     " LD_PRELOAD=/tmp/allocations.so /tmp/drmscope stat %s",
		     user, arguments);
	skip_reports(&stat, 1);
	read_for(&stat, 68);
	before = allocations();
	if (!before)
		give_up("not even the start's allocations were counted");
	read_for(&stat, 24);
	after = allocations();
	finish(&stat, SIGTERM);
	return after - before;
}

static void attach_once(void)
{
	if (access("/tmp/cost", F_OK) || access(PINS, F_OK)) {
		lab_reset("");
		must("drmscope attach --group " LAB_GROUP " && touch /tmp/cost");
	}
}

TEST(a_report_of_the_counts_allocates_nothing)
{
	struct child load;

	attach_once();
	EXPECT_EQ(0, allocations_when_settled("", "--json"));
	load = start(FRAMES);
	EXPECT_EQ(0, allocations_when_settled("", "--json --block-rate 20"));
	EXPECT_EQ(0, allocations_when_settled(AS_USER, "--csv --processes --block-rate 0"));
	EXPECT_EQ(0, allocations_when_settled("", "--processes --cgroups --block-rate 0"));
	finish(&load, SIGTERM);
}

/* Starts no program, since the guest's clock could leap. */
static double wake_ups_of_sampler(const struct child *stat)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";
	double count = 0;
	char status[4096];

	for_each_match(task, "*", "/proc/%d/task", stat->pid)
		if (!read_text_file(status, sizeof(status), "%s/status", task.path) &&
		    strstr(status, "grbm") && strstr(status, key))
			count += strtod(strstr(status, key) + strlen(key), NULL);
	return count;
}

TEST(the_sampler_of_an_idle_card_dozes_and_still_catches_work)
{
	uint64_t began_ns;
	struct child stat, load;
	double wake_ups;

	attach_once();
	stat = lab_watch("-d 0 -i 2s");
	skip_reports(&stat, 6);
	began_ns = monotonic_ns();
	wake_ups = wake_ups_of_sampler(&stat);
	skip_reports(&stat, 20);
	wake_ups = wake_ups_of_sampler(&stat) - wake_ups;
	EXPECT_BETWEEN(1, 3, wake_ups * NS_PER_SEC / (monotonic_ns() - began_ns));

	load = start(FRAMES);
	for (json_object *device = NULL; !device || !number_at(device, "/busy_percent");)
		device = device_in(parse_json(next_line(&stat)), CARD0);
	EXPECT_NEAR(8,
		    number_at(device_in(parse_json(next_line(&stat)), CARD0),
			      "/blocks_percent/graphics_pipe"),
		    1);
	finish(&load, SIGTERM);
	finish(&stat, SIGTERM);
}

static void put_entry(int map, __u32 slot, const void *entry)
{
	if (bpf_map_update_elem(map, &slot, entry, BPF_ANY))
		give_up("writing slot %u: %s", slot, strerror(errno));
}

/* Real processes would take minutes to fill the tables. These have pids that none can have. */
static void fill_tables_with_the_dead(void)
{
	int processes = bpf_obj_get(PINS "/processes"), cgroups = bpf_obj_get(PINS "/cgroups");
	int states = bpf_obj_get(PINS "/state");
	struct state state;

	if (bpf_map_lookup_elem(states, &(__u32){ 0 }, &state))
		give_up("reading the state: %s", strerror(errno));
	for (__u32 i = state.tenants_used[TABLE_PROCESSES]; i < MAX_PROCESSES; i++)
		put_entry(processes, FIXED_SLOTS + i,
			  &(struct process_counts){ .key = i + 1,
						    .jobs = 1,
						    .kind = TENANT_NAMED,
						    .pid = 5000000 + i,
						    .cgroup_slot = FIXED_SLOTS + i / 2 });
	for (__u32 i = state.tenants_used[TABLE_CGROUPS]; i < MAX_CGROUPS; i++)
		put_entry(cgroups, FIXED_SLOTS + i,
			  &(struct cgroup_counts){
				  .key = i + 1, .jobs = 1, .kind = TENANT_NAMED, .path = "/gone" });
	state.tenants_used[TABLE_PROCESSES] = MAX_PROCESSES;
	state.tenants_used[TABLE_CGROUPS] = MAX_CGROUPS;
	put_entry(states, 0, &state);
}

TEST(full_tables_of_dead_tenants_cost_no_lasting_memory)
{
	struct child stat;
	json_object *device;
	double kib;

	attach_once();
	must("gpuload");
	fill_tables_with_the_dead();
	sleep_ms(61000);
	/* Left to its usual pace, this would fill a trimmed heap in again only now and then. */
	must("echo 100 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs");
	stat = start("exec " AS_USER "drmscope stat --json -d 0 --cgroup /late --block-rate 0");
	/* The dead are listed in the first reports, and forgotten over the next few. */
	for (int i = 0; i < 3; i++)
		lab_fresh_report(&stat);
	kib = strtod(must("awk '/^RssAnon/ { print $2 }' /proc/%d/status", stat.pid), NULL);
	EXPECT_BETWEEN(100, 3e6 / 1024, kib);

	/* A newcomer takes the slot of one that has been forgotten. */
	must("mkdir /sys/fs/cgroup/late && echo $$ >/sys/fs/cgroup/late/cgroup.procs && "
	     "gpuload --name late --count 3");
	device = device_in(lab_fresh_report(&stat), CARD0);
	EXPECT_STREQ("late", text_at(device, "/processes/0/name"));
	EXPECT_NUMBER(3, number_at(device, "/cgroups/0/jobs"));
	finish(&stat, SIGTERM);
}

TEST(a_report_from_fdinfo_and_kfd_allocates_nothing)
{
	struct child load;

	lab_reset("");
	load = start(FRAMES " --bypass");
	EXPECT_EQ(0, allocations_when_settled(AS_USER, "--json --block-rate 20"));
	finish(&load, SIGTERM);

	lab_reset("driver=i915");
	load = start(FRAMES);
	EXPECT_EQ(0, allocations_when_settled(AS_USER, "--json"));
	finish(&load, SIGTERM);
}

TEST_HARNESS_MAIN
