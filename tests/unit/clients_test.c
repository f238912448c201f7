// SPDX-License-Identifier: GPL-2.0
/* Processes and cgroups from the /proc, KFD and debugfs files of a sysroot. */
#include "format/output.h"
#include "proc/drm_debugfs.h"
#include "support/harness.h"
#include "support/snapshot.h"

#define FIRST  "0000:03:00.0"
#define SECOND "0000:04:00.0"
#define KFD    "sys/class/kfd/kfd"
#define MIB    (1 << 20)

FIXTURE(machine)
{
	const char *root;
	struct drmscope *monitor;
};

FIXTURE_SETUP(machine)
{
	self->root = scratch_dir();
	put_file(add_card(self->root, 0, FIRST, "amdgpu", "1002:73BF"), "gpu_busy_percent", "80\n");
	add_card(self->root, 1, SECOND, "amdgpu", "1002:73BF");
	ASSERT_EQ(0,
		  drmscope_open(&(struct drmscope_options){ .size = sizeof(struct drmscope_options),
							    .sysroot = self->root },
				&self->monitor));
}

FIXTURE_TEARDOWN(machine)
{
	drmscope_close(self->monitor);
}

static json_object *process_in(json_object *report, int card, int pid)
{
	return find(report, formatted("/devices/%d/processes", card), "pid", formatted("%d", pid));
}

static void add_process(const char *root, int pid, const char *name, const char *cgroup,
			int started)
{
	const char *dir = formatted("%s/proc/%d", root, pid);

	put_file(dir, "stat",
		 formatted("%d (%s) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n", pid, name,
			   started));
	put_file(dir, "cgroup", formatted("1:name=systemd:/old\n0::%s\n", cgroup));
	put_file(dir, "fdinfo/0", "pos:\t0\nflags:\t02\n");
}

static void put_client(const char *root, int pid, int fd, const char *card, int id, int vram_mib,
		       int busy_ns)
{
	put_file(root, formatted("proc/%d/fdinfo/%d", pid, fd),
		 formatted("pos:\t0\ndrm-driver:\tamdgpu\ndrm-client-id:\t%d\ndrm-pdev:\t%s\n"
			   "drm-memory-vram:\t%d KiB\ndrm-memory-gtt: \t1024 KiB\n"
			   "drm-engine-gfx:\t%d ns\n",
			   id, card, vram_mib * 1024, busy_ns));
}

TEST_F(machine, a_client_counts_once_however_many_files_and_processes_share_it)
{
	json_object *report;

	add_process(self->root, 10, "parent", "/a", 1);
	add_process(self->root, 11, "child", "/a", 2);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);
	put_client(self->root, 10, 4, FIRST, 7, 64, 1000);
	put_client(self->root, 11, 3, FIRST, 7, 64, 1000);
	put_client(self->root, 11, 5, FIRST, 8, 16, 50);
	report = snapshot(self->monitor);

	EXPECT_NUMBER(64 * MIB, number_at(process_in(report, 0, 10), "/memory_used_bytes"));
	EXPECT_NUMBER(16 * MIB, number_at(process_in(report, 0, 11), "/memory_used_bytes"));
	EXPECT_NUMBER(80 * MIB, number_at(report, "/devices/0/cgroups/0/memory_used_bytes"));
	EXPECT_NUMBER(2 * MIB, number_at(report, "/devices/0/cgroups/0/gtt_used_bytes"));
	EXPECT_NUMBER(1050, number_at(report, "/devices/0/cgroups/0/busy_ns"));
}

TEST_F(machine, a_client_that_outlives_its_opener_is_not_counted_again)
{
	json_object *report;

	add_process(self->root, 10, "parent", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);
	snapshot(self->monitor);
	must("rm -r %s/proc/10", self->root);
	snapshot(self->monitor);
	add_process(self->root, 11, "child", "/a", 2);
	put_client(self->root, 11, 3, FIRST, 7, 64, 1300);
	report = snapshot(self->monitor);

	EXPECT_STREQ("true", text_at(process_in(report, 0, 10), "/exited"));
	EXPECT_NUMBER(1000, number_at(process_in(report, 0, 10), "/busy_ns"));
	EXPECT_NUMBER(0, number_at(process_in(report, 0, 10), "/memory_used_bytes"));
	EXPECT_NUMBER(300, number_at(process_in(report, 0, 11), "/busy_ns"));
	EXPECT_NUMBER(1300, number_at(report, "/devices/0/cgroups/0/busy_ns"));
}

TEST_F(machine, one_process_on_two_cards_has_two_sets_of_figures)
{
	json_object *report;

	add_process(self->root, 10, "both", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);
	put_client(self->root, 10, 4, SECOND, 7, 32, 2000);
	report = snapshot(self->monitor);

	EXPECT_NUMBER(64 * MIB, number_at(process_in(report, 0, 10), "/memory_used_bytes"));
	EXPECT_NUMBER(32 * MIB, number_at(process_in(report, 1, 10), "/memory_used_bytes"));
	EXPECT_NUMBER(2000, number_at(process_in(report, 1, 10), "/engines_ns/graphics"));
}

TEST_F(machine, a_reused_pid_is_a_new_process)
{
	json_object *report;

	add_process(self->root, 10, "old", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);
	snapshot(self->monitor);
	add_process(self->root, 10, "new", "/a", 900);
	put_client(self->root, 10, 3, FIRST, 8, 64, 20);
	report = snapshot(self->monitor);

	EXPECT_STREQ("true",
		     text_at(find(report, "/devices/0/processes", "name", "old"), "/exited"));
	EXPECT_NUMBER(20,
		      number_at(find(report, "/devices/0/processes", "name", "new"), "/busy_ns"));
}

TEST_F(machine, any_name_stays_text)
{
	add_process(self->root, 10, "a) Z\n\"\x1b[2J caf\xc3", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);

	EXPECT_CONTAINS(text_at(process_in(snapshot(self->monitor), 0, 10), "/name"), "a) Z");
	EXPECT_EQ(NULL,
		  strchr(must("drmscope stat -n 1 -i 1ms --processes --sysroot %s", self->root),
			 '\x1b'));
}

TEST_F(machine, each_key_is_a_value_or_a_reason)
{
	static const char *const keys[] = {
		"busy_percent", "busy_ns",	  "engines_ns",	       "jobs",		 "errors",
		"wait_ns",	"wait_others_ns", "memory_used_bytes", "gtt_used_bytes",
	};
	json_object *report;

	add_process(self->root, 10, "counted", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 1000);
	add_process(self->root, 11, "uncounted", "/b", 1);
	put_file(self->root, "proc/11/fdinfo/3", "drm-driver:\tamdgpu\ndrm-pdev:\t" FIRST "\n");
	report = snapshot(self->monitor);

	for (size_t i = 0; i < 4 * ARRAY_SIZE(keys); i++) {
		json_object *tenant =
			at(report, formatted("/devices/0/%s/%zu", i & 1 ? "processes" : "cgroups",
					     i / 2 % 2));
		const char *key = keys[i / 4];

		EXPECT_TRUE(at(tenant, formatted("/%s", key)) ||
			    (is_null(tenant, formatted("/%s", key)) &&
			     at(tenant, formatted("/unavailable/%s/reason", key))))
		TH_LOG("%s of %s", key, json_object_to_json_string(tenant));
	}
	EXPECT_STREQ("no_previous_reading",
		     text_at(process_in(report, 0, 10), "/unavailable/busy_percent/reason"));
	EXPECT_STREQ("driver_has_no_counter",
		     text_at(process_in(report, 0, 11), "/unavailable/memory_used_bytes/reason"));
}

TEST_F(machine, each_pod_on_a_shared_card_has_its_own_figure)
{
	json_object *report;

	for (int i = 1; i <= 2; i++) {
		add_process(
			self->root, i, "train",
			formatted("/kubepods/burstable/pod%08d-0000-0000-0000-000000000000/%064d",
				  i, i),
			1);
		put_client(self->root, i, 3, FIRST, i, 10 * i, 0);
		put_file(self->root,
			 formatted("var/log/pods/ml_job%d_%08d-0000-0000-0000-000000000000/log", i,
				   i),
			 "");
	}
	report = snapshot(self->monitor);

	EXPECT_NUMBER(10 * MIB, number_at(find(report, "/devices/0/cgroups", "pod", "job1"),
					  "/memory_used_bytes"));
	EXPECT_NUMBER(20 * MIB, number_at(find(report, "/devices/0/cgroups", "pod", "job2"),
					  "/memory_used_bytes"));
}

static void add_kfd_node(const char *root, int node, int gpu_id, int location)
{
	const char *dir = formatted("%s/" KFD "/topology/nodes/%d", root, node);

	put_file(dir, "gpu_id", formatted("%d\n", gpu_id));
	put_file(dir, "properties",
		 formatted("simd_count 4\ngfx_target_version 90402\nlocation_id %d\ndomain 0\n",
			   location));
}

static void put_kfd_usage(const char *root, int pid, int gpu_id, int vram_bytes, int units)
{
	const char *dir = formatted("%s/" KFD "/proc/%d", root, pid);

	put_file(dir, formatted("vram_%d", gpu_id), formatted("%d\n", vram_bytes));
	put_file(dir, formatted("sdma_%d", gpu_id), "1500\n");
	if (units >= 0)
		put_file(dir, formatted("stats_%d/cu_occupancy", gpu_id), formatted("%d\n", units));
}

TEST_F(machine, a_rocm_process_has_its_partitions_figures_and_the_cards_load)
{
	json_object *report, *process;

	add_kfd_node(self->root, 1, 111, 0x300);
	add_kfd_node(self->root, 2, 112, 0x301);
	add_kfd_node(self->root, 3, 222, 0x400);
	add_process(self->root, 10, "train", "/ml", 1);
	put_client(self->root, 10, 3, FIRST, 7, 90, 0);
	put_kfd_usage(self->root, 10, 111, 64 * MIB, 30);
	put_kfd_usage(self->root, 10, 112, 32 * MIB, 8);
	put_kfd_usage(self->root, 10, 222, 0, 0);
	put_file(self->root, KFD "/proc/10/queues/0/gpuid", "111");
	report = snapshot(self->monitor);
	process = process_in(report, 0, 10);

	EXPECT_STREQ("/ml", text_at(process, "/cgroup"));
	EXPECT_NUMBER(96 * MIB, number_at(process, "/memory_used_bytes"));
	EXPECT_NUMBER(3 * NS_PER_MS, number_at(process, "/copy_ns"));
	EXPECT_NUMBER(38, number_at(process, "/compute_units_occupied"));
	EXPECT_TRUE(is_null(process, "/busy_ns"));
	EXPECT_NUMBER(80, number_at(process, "/busy_percent"));
	EXPECT_STREQ("estimated", text_at(process, "/busy_accuracy"));
	EXPECT_TRUE(is_null(report, "/devices/0/cgroups/0/busy_ns"));
	EXPECT_STREQ("true", text_at(report, "/devices/0/bypasses_scheduler"));
	EXPECT_NUMBER(80, number_at(report, "/devices/0/busy_percent"));
	EXPECT_EQ(0, length_at(report, "/devices/1/processes"));
	EXPECT_STREQ("false", text_at(report, "/devices/1/bypasses_scheduler"));
}

static double rocm_percent(json_object *report, int pid)
{
	return number_at(process_in(report, 0, pid), "/busy_percent");
}

TEST_F(machine, rocm_processes_share_by_occupancy_or_else_evenly)
{
	json_object *report;

	add_kfd_node(self->root, 1, 111, 0x300);
	add_process(self->root, 10, "one", "/ml", 1);
	add_process(self->root, 11, "two", "/ml", 1);
	put_file(self->root, KFD "/proc/10/queues/0/gpuid", "111");
	put_file(self->root, KFD "/proc/11/context_1/queues/0/gpuid", "111");
	report = snapshot(self->monitor);
	EXPECT_NUMBER(40, rocm_percent(report, 10));
	EXPECT_NUMBER(40, rocm_percent(report, 11));

	put_kfd_usage(self->root, 10, 111, MIB, 30);
	put_kfd_usage(self->root, 11, 111, MIB, 10);
	report = snapshot(self->monitor);
	EXPECT_NUMBER(60, rocm_percent(report, 10));
	EXPECT_NUMBER(20, rocm_percent(report, 11));

	/* The card happens to be idle at the instant of this reading. */
	put_kfd_usage(self->root, 10, 111, MIB, 0);
	put_kfd_usage(self->root, 11, 111, MIB, 0);
	EXPECT_NUMBER(60, rocm_percent(snapshot(self->monitor), 10));
}

/* Where each version of gpu_metrics has the sum of the activity, and what it is divided by. */
static const struct activity_layout {
	size_t revision, size, activity_at, count_at;
	bool counts_ns;
} activity_layouts[] = {
	{ 4, 288, 56, 32, true },
	{ 5, 360, 120, 96, true },
	{ 6, 1664, 68, 32, false },
	{ 8, 3872, 76, 40, false },
};

static void put_activity(const char *root, const struct activity_layout *layout, uint64_t ms,
			 uint32_t activity)
{
	uint64_t count = layout->counts_ns ? ms * NS_PER_MS : ms;
	uint8_t table[4096];

	memset(table, 0xff, sizeof(table));
	memcpy(table, (uint8_t[]){ layout->size & 0xff, layout->size >> 8, 1, layout->revision },
	       4);
	memcpy(table + layout->count_at, &count, layout->counts_ns ? 8 : 4);
	memcpy(table + layout->activity_at, &activity, sizeof(activity));
	put_bytes(root, "sys/class/drm/card0/device/gpu_metrics", table, layout->size);
}

TEST_F(machine, the_load_of_an_mi300_with_queues_is_its_accumulated_activity)
{
	add_kfd_node(self->root, 1, 111, 0x300);
	add_process(self->root, 10, "train", "/ml", 1);
	put_file(self->root, KFD "/proc/10/queues/0/gpuid", "111");
	for (size_t i = 0; i < ARRAY_SIZE(activity_layouts); i++) {
		json_object *report;

		/* The sum wraps between these two. */
		put_activity(self->root, &activity_layouts[i], 5000, UINT32_MAX - 999);
		snapshot(self->monitor);
		put_activity(self->root, &activity_layouts[i], 6000, 36000);
		report = snapshot(self->monitor);

		EXPECT_NUMBER(37, number_at(report, "/devices/0/busy_percent"));
		EXPECT_STREQ("gpu_metrics", text_at(report, "/devices/0/sources/busy_percent"));
		EXPECT_NUMBER(37, rocm_percent(report, 10));
	}
}

TEST_F(machine, a_queue_on_a_node_that_cannot_be_read_may_be_on_any_card)
{
	put_file(self->root, KFD "/topology/nodes/1/gpu_id", "111\n");
	add_process(self->root, 10, "train", "/ml", 1);
	put_file(self->root, KFD "/proc/10/queues/0/gpuid", "111");
	EXPECT_STREQ("true", text_at(snapshot(self->monitor), "/devices/0/bypasses_scheduler"));
}

TEST_F(machine, a_rocm_process_that_proc_hides_is_listed_all_the_same)
{
	json_object *process;

	add_kfd_node(self->root, 1, 111, 0x300);
	put_kfd_usage(self->root, 10, 111, MIB, -1);
	process = process_in(snapshot(self->monitor), 0, 10);

	EXPECT_NUMBER(MIB, number_at(process, "/memory_used_bytes"));
	EXPECT_TRUE(is_null(process, "/name"));
	EXPECT_STREQ("no_such_reading",
		     text_at(process, "/unavailable/compute_units_occupied/reason"));
}

TEST_F(machine, user_queues_are_evidence_of_work_that_bypasses_the_scheduler)
{
	json_object *report;

	add_process(self->root, 10, "game", "/a", 1);
	put_client(self->root, 10, 3, FIRST, 7, 64, 0);
	put_file(self->root, "sys/kernel/debug/dri/0/clients", "");
	put_file(self->root, "sys/kernel/debug/dri/client-7/queue-1/mqd_info", "");
	report = snapshot(self->monitor);

	EXPECT_STREQ("true", text_at(report, "/devices/0/bypasses_scheduler"));
	EXPECT_TRUE(is_null(process_in(report, 0, 10), "/busy_ns"));
}

static struct card card_in(const char *root)
{
	struct card card = { .node = "card0" };

	copy_text(card.root, sizeof(card.root), root);
	return card;
}

TEST_F(machine, no_command_name_hides_or_forges_a_pid_in_debugfs)
{
	struct card card = card_in(self->root);
	pid_list pids = { 0 };

	put_file(self->root, "sys/kernel/debug/dri/0/clients",
		 "             command  tgid dev master a   uid      magic\n"
		 "          web 99 tab 4194303 128   n    n  1000          0\n"
		 "           two\nlines    77 128   n    n  1000          0\n");
	ASSERT_EQ(0, debugfs_read_clients(&card, &pids));
	ASSERT_EQ(2, pids.count);
	EXPECT_EQ(77, pids.items[0]);
	EXPECT_EQ(4194303, pids.items[1]);
	vec_free(&pids);
}

TEST_F(machine, trailing_fences_and_firmware_rings_are_no_jobs)
{
	struct card card = card_in(self->root);
	fence_list rings = { 0 };

	put_file(
		self->root, "sys/kernel/debug/dri/0/amdgpu_fence_info",
		"--- ring 0 (gfx_0.0.0) ---\n"
		"Last signaled fence          0xffffffff\nLast emitted                 0x00000001\n"
		"Last signaled trailing fence 0x00000000\nLast emitted                 0x00000009\n"
		"--- ring 1 (kiq_0.2.1.0) ---\n"
		"Last signaled fence          0x00000001\nLast emitted                 0x00000002\n"
		"--- ring 2 (sdma0) ---\n"
		"Last signaled fence          0x00000011\nLast emitted                 0x0000");
	ASSERT_EQ(0, debugfs_read_fences(&card, &rings));
	ASSERT_EQ(1, rings.count);
	EXPECT_STREQ("gfx_0.0.0", rings.items[0].name);
	EXPECT_EQ(0xffffffff, rings.items[0].signaled);
	EXPECT_EQ(1, rings.items[0].emitted);
	vec_free(&rings);
}

TEST_HARNESS_MAIN
