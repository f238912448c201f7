// SPDX-License-Identifier: GPL-2.0
/* Whole machines of the kinds that are easy to read wrongly. Most are read through a capture too.
 */
#include "support/command.h"
#include "support/devices.h"
#include "support/harness.h"

#define ADDRESS "0000:c4:00.0"
#define MIB	(1024.0 * 1024)

static const char *root;

static const char *new_machine(const char *address, const char *driver, const char *pci_id)
{
	root = scratch_dir();
	return add_card(root, 0, address, driver, pci_id);
}

/* Adds a device with no DRM node, to which sys/@link leads. @link may be NULL. */
static const char *add_device(const char *path, const char *uevent, const char *link)
{
	const char *device = formatted("%s/sys/devices/%s", root, path);

	put_file(device, "uevent", uevent);
	if (link)
		put_link(root, formatted("sys/%s", link), device);
	return device;
}

static const char *add_npu(const char *path, const char *uevent)
{
	const char *device = add_device(path, uevent, NULL);

	put_link(device, "accel/accel0/device", "../..");
	put_link(root, "sys/class/accel/accel0", formatted("%s/accel/accel0", device));
	return device;
}

static void add_clock(const char *device, const char *hertz)
{
	put_file(device, "devfreq/clock/cur_freq", hertz);
	put_link(root, formatted("sys/class/devfreq/%s", basename(device)),
		 formatted("%s/devfreq/clock", device));
}

static void add_zones(void)
{
	put_files(formatted("%s/sys/class/thermal", root),
		  "thermal_zone0/type=usb-input-therm;thermal_zone0/temp=30000;"
		  "thermal_zone1/type=GPU-therm;thermal_zone1/temp=52000;"
		  "thermal_zone2/type=npu_thermal;thermal_zone2/temp=66000;");
}

static void add_client(int pid, const char *cgroup, const char *fdinfo)
{
	put_files(formatted("%s/proc/%d", root, pid), "comm=client;");
	put_file(root, formatted("proc/%d/cgroup", pid), cgroup);
	put_file(root, formatted("proc/%d/fdinfo/4", pid), fdinfo);
}

static json_object *captured_devices(void)
{
	return at(inquire("stat -n 1 -i 10ms", recapture(root)), "/devices");
}

TEST(an_npu_comes_after_every_gpu_and_has_its_clients)
{
	json_object *devices;

	new_machine(ADDRESS, "amdgpu", "1002:150E");
	add_npu("pci0000:00/0000:02:00.1", "DRIVER=amdxdna\nPCI_ID=1022:17F0\n");
	add_client(77, "0::/a\n",
		   "drm-driver:\tamdxdna_accel_driver\ndrm-client-id:\t3\ndrm-pdev:\t0000:02:00.1\n"
		   "drm-engine-npu-amdxdna:\t5000 ns\ndrm-total-memory:\t3 MiB\n");
	devices = captured_devices();
	EXPECT_STREQ(ADDRESS, text_at(devices, "/0/id"));
	EXPECT_STREQ("accel0", text_at(devices, "/1/card"));
	EXPECT_NUMBER(3 * MIB, number_at(devices, "/1/processes/0/memory_used_bytes"));
	EXPECT_NUMBER(5000, number_at(devices, "/1/processes/0/engines_ns/compute"));
	EXPECT_STREQ(
		"0000:02:00.1",
		text_at(inquire("stat -n 1 -i 10ms -d /dev/accel/accel0", root), "/devices/0/id"));
}

TEST(a_gpu_with_no_drm_node_has_its_load_clock_and_temperature)
{
	static const char *const cases[][3] = {
		{ "gk20a", "devices/gpu.0", "load=125;" },
		{ "mali", "class/misc/mali0/device", "utilisation=12;" },
		{ "mali", "bus/platform/drivers/mali/gpu", "devfreq/clock/load=12@400000000Hz;" },
		{ "kgsl-3d", NULL, "kgsl/kgsl-3d0/gpu_busy_percentage=12 %;" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *gpu;
		json_object *devices;

		new_machine("display-subsystem", "rockchip-drm", NULL);
		gpu = add_device("platform/57000000.gpu", formatted("DRIVER=%s\n", cases[i][0]),
				 cases[i][1]);
		put_files(gpu, cases[i][2]);
		add_clock(gpu, "400000000");
		add_clock(add_device("platform/dmc", "DRIVER=rockchip-dmc\n", NULL), "1");
		add_zones();
		devices = captured_devices();
		ASSERT_EQ(2, length_at(devices, ""));
		EXPECT_TRUE(is_null(devices, "/0/temperature_celsius"));
		EXPECT_STREQ("57000000.gpu", text_at(devices, "/1/id"));
		EXPECT_NUMBER(i ? 12 : 12.5, number_at(devices, "/1/busy_percent"));
		EXPECT_NUMBER(400e6, number_at(devices, "/1/clocks_hertz/graphics"));
		EXPECT_NUMBER(52, number_at(devices, "/1/temperature_celsius"));
	}
}

TEST(an_soc_s_gpu_and_npu_each_have_their_own_heat_and_clock_even_asleep)
{
	const char *gpu = new_machine("fde60000.gpu", "panfrost", NULL);
	json_object *devices;

	put_files(gpu, "power/runtime_status=suspended;");
	add_clock(gpu, "200000000");
	add_clock(add_card(root, 1, "fde40000.npu", "RKNPU", NULL), "600000000");
	add_zones();
	devices = captured_devices();
	EXPECT_NUMBER(66, number_at(devices, "/0/temperature_celsius"));
	EXPECT_STREQ("{ \"npu\": 600000000 }",
		     json_object_to_json_string(at(devices, "/0/clocks_hertz")));
	EXPECT_STREQ("suspended", text_at(devices, "/1/state"));
	EXPECT_NUMBER(52, number_at(devices, "/1/temperature_celsius"));
	EXPECT_NUMBER(200e6, number_at(devices, "/1/clocks_hertz/graphics"));
}

TEST(adreno_s_clock_and_state_are_the_gpu_s_and_not_the_display_s)
{
	const char *gpu;
	json_object *devices;

	put_files(new_machine("5e01000.display-controller", "msm_dpu", NULL),
		  "power/runtime_status=suspended;");
	gpu = add_device("platform/5900000.gpu", "DRIVER=adreno\n", NULL);
	put_files(gpu, "power/runtime_status=active;");
	add_clock(gpu, "320000000");
	devices = captured_devices();
	ASSERT_EQ(1, length_at(devices, ""));
	EXPECT_STREQ("5e01000.display-controller", text_at(devices, "/0/id"));
	EXPECT_STREQ("active", text_at(devices, "/0/state"));
	EXPECT_NUMBER(320e6, number_at(devices, "/0/clocks_hertz/graphics"));
}

static const char *support(const char *sysroot)
{
	return property_value(at(inquire("info", sysroot), "/devices/0"), "support");
}

TEST(any_driver_that_uses_the_scheduler_is_supported)
{
	const char *device;

	new_machine("206400000.gpu", "asahi", NULL);
	EXPECT_STREQ("supported", support(root));

	device = new_machine(ADDRESS, "novel", "1ED5:0201");
	put_link(device, "driver/module", "../module/novel_drm");
	put_link(root, "sys/module/gpu_sched/holders/other", "../../other");
	EXPECT_STREQ("unsupported", support(root));
	put_link(root, "sys/module/gpu_sched/holders/novel_drm", "../../novel_drm");
	EXPECT_STREQ("supported", support(recapture(root)));
}

TEST(with_cgroup_v1_a_process_belongs_to_its_job_and_not_to_the_daemon)
{
	static const char *const cases[][2] = {
		{ "/slurm/uid_5/job_88/step_0",
		  "7:freezer:%s\n4:memory:/system.slice/slurmd.service\n"
		  "1:name=systemd:/system.slice/slurmd.service\n0::/system.slice/slurmd.service\n" },
		{ "/docker/abc",
		  "9:name=systemd:/system.slice/containerd.service\n3:cpu,cpuacct:%s\n"
		  "0::/system.slice/containerd.service\n" },
		{ "/user.slice/session-2.scope",
		  "4:memory:/user.slice\n3:cpuset:/\n1:name=systemd:%s\n" },
		{ "/a:b/c", "4:memory:/\n0::%s\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *mark = strstr(cases[i][1], "%s");

		new_machine(ADDRESS, "amdgpu", "1002:744C");
		add_client(50,
			   formatted("%.*s%s%s", (int)(mark - cases[i][1]), cases[i][1],
				     cases[i][0], mark + 2),
			   "drm-driver:\tamdgpu\ndrm-client-id:\t1\ndrm-pdev:\t" ADDRESS "\n");
		EXPECT_STREQ(cases[i][0], text_at(stat_device(root), "/cgroups/0/path"));
	}
}

TEST(an_apu_s_power_is_in_watts_whatever_unit_the_kernel_took)
{
	const char *device = new_machine(ADDRESS, "amdgpu", "1002:164C");
	json_object *card;

	put_files(device, "hwmon/hwmon1/power1_input=17000;");
	card = stat_device(root);
	EXPECT_NUMBER(17, number_at(card, "/power_watts"));
	EXPECT_STREQ("true", text_at(card, "/power_includes_cpu"));
	put_files(device, "hwmon/hwmon1/power1_input=3100000;");
	EXPECT_NUMBER(3.1, number_at(stat_device(root), "/power_watts"));
	put_files(device, "hwmon/hwmon1/power1_input=3100000000;");
	EXPECT_STREQ("query_failed", reason_of(stat_device(root), "power_watts"));

	put_files(new_machine(ADDRESS, "amdgpu", "1002:744C"), "hwmon/hwmon1/power1_input=17000;");
	card = stat_device(root);
	EXPECT_NUMBER(0.017, number_at(card, "/power_watts"));
	EXPECT_TRUE(is_null(card, "/power_includes_cpu"));
}

TEST(memory_in_use_above_its_total_is_refused)
{
	static const char *const kinds[][2] = { { "vram", "memory" },
						{ "vis_vram", "visible_memory" },
						{ "gtt", "gtt" } };
	const char *device = new_machine(ADDRESS, "amdgpu", "1002:699F");

	for (int used = 4096; used <= 4097; used++) {
		json_object *card;

		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			put_files(device, formatted("mem_info_%s_total=4096;mem_info_%s_used=%d;",
						    kinds[i][0], kinds[i][0], used));
		card = stat_device(root);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			EXPECT_STREQ(used > 4096 ? "query_failed" : "",
				     reason_of(card, formatted("%s_used_bytes", kinds[i][1])));
			EXPECT_NUMBER(4096,
				      number_at(card, formatted("/%s_total_bytes", kinds[i][1])));
		}
	}
}

TEST(intel_s_vram_comes_from_debugfs)
{
	static const char *const cases[][2] = {
		{ "xe", ADDRESS "/tile0/vram_mm=  size: 4194304\n  usage: 1048576;" ADDRESS
				"/tile1/vram_mm=  size: 4194304\n  usage: 2097152;" },
		{ "xe",
		  "0/vram0_mm=  use_type: 1\n  size: 8388608\n  usage: 3145728\nvisible_size: 1MiB;" },
		{ "i915",
		  "0/i915_gem_objects=2 shrinkable [0 free] objects, 8192 bytes\nsystem: total:0x0000000400000000 bytes\n"
		  "local0:   use_type: 1\n  size: 2048\nchunk_size: 4KiB, total: 8MiB, free: 5MiB\nstolen-local: total:0x10 bytes;" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *devices;

		new_machine(ADDRESS, cases[i][0], "8086:56A5");
		put_files(formatted("%s/sys/kernel/debug/dri", root), cases[i][1]);
		devices = captured_devices();
		EXPECT_NUMBER(3 * MIB, number_at(devices, "/0/memory_used_bytes"));
		EXPECT_NUMBER(8 * MIB, number_at(devices, "/0/memory_total_bytes"));
	}
}

TEST(xe_s_power_limit_is_the_sustained_one)
{
	put_files(new_machine(ADDRESS, "xe", "8086:E20B"),
		  "hwmon/hwmon0/power1_max=150000000;hwmon/hwmon0/power1_cap=300000000;");
	EXPECT_NUMBER(150, number_at(stat_device(root), "/power_cap_watts"));
}

TEST(amdgpu_s_fdinfo_of_linux_5_15_gives_memory_once_and_no_false_time)
{
	static const char fdinfo[] =
		"pos:\t0\npdev:\t" ADDRESS "\npasid:\t32770\nvram mem:\t2048 kB\n"
		"gtt mem:\t1024 kB\ncpu mem:\t0 kB\ngfx0:\t12.50%\n";
	json_object *devices;

	new_machine(ADDRESS, "amdgpu", "1002:731F");
	add_client(60, "0::/a\n", fdinfo);
	put_file(root, "proc/60/fdinfo/9", fdinfo);
	devices = captured_devices();
	EXPECT_NUMBER(2 * MIB, number_at(devices, "/0/processes/0/memory_used_bytes"));
	EXPECT_NUMBER(MIB, number_at(devices, "/0/processes/0/gtt_used_bytes"));
	EXPECT_TRUE(is_null(devices, "/0/processes/0/busy_ns"));
}

TEST(a_card_that_no_list_knows_gives_its_own_name)
{
	put_files(new_machine(ADDRESS, "amdgpu", "1002:FFF0"),
		  "product_name=AMD Instinct MI999 OAM;");
	EXPECT_STREQ("AMD Instinct MI999 OAM", text_at(captured_devices(), "/0/name"));
	new_machine(ADDRESS, "amdgpu", "1002:74B5");
	EXPECT_CONTAINS(text_at(stat_device(root), "/name"), "MI300X");
}

/* Partition N has (N + 1) MiB in use. */
static void add_partitions(int count, int target)
{
	for (int i = 0; i < count; i++)
		put_files(
			formatted("%s/sys/class/kfd/kfd/topology/nodes/%d", root, 9 + i),
			formatted(
				"gpu_id=%d;properties=simd_count 152\ngfx_target_version %d\nlocation_id %d\ndomain 0;"
				"mem_banks/0/properties=size_in_bytes 8388608;mem_banks/0/used_memory=%d;",
				700 + i, target, 0xc400 + i, (i + 1) << 20));
}

TEST(the_partitions_of_the_newest_chips_belong_to_their_card)
{
	new_machine(ADDRESS, "amdgpu", "1002:FFF0");
	add_partitions(4, 120500);
	EXPECT_STREQ("4",
		     property_value(at(inquire("info", root), "/devices/0"), "partition_count"));
}

TEST(each_partition_has_its_memory_in_the_report_and_the_metrics)
{
	const char *page = formatted("%s/gpu.prom", scratch_dir());
	json_object *card;

	put_files(new_machine(ADDRESS, "amdgpu", "1002:74A1"), "unique_id=00c0ffee00c0ffee;");
	add_partitions(1, 90402);
	card = stat_device(root);
	EXPECT_STREQ("GPU-00c0ffee00c0ffee", text_at(card, "/uuid"));
	EXPECT_EQ(0, length_at(card, "/partitions"));

	add_partitions(3, 90402);
	card = at(captured_devices(), "/0");
	EXPECT_EQ(3, length_at(card, "/partitions"));
	EXPECT_NUMBER(2, number_at(card, "/partitions/2/partition"));
	EXPECT_NUMBER(3 * MIB, number_at(card, "/partitions/2/memory_used_bytes"));
	EXPECT_NUMBER(8 * MIB, number_at(card, "/partitions/2/memory_total_bytes"));

	must("drmscope serve --sysroot %s --textfile %s", root, page);
	EXPECT_CONTAINS(must("grep partition_memory_used %s", page), "partition=\"1\"} 2097152\n");
}

TEST_HARNESS_MAIN
