// SPDX-License-Identifier: GPL-2.0
/* list, info, doctor and capture, and the API beneath them. */
#include "drmscope.h"
#include "support/devices.h"
#include "support/harness.h"

#define NODES "sys/class/kfd/kfd/topology/nodes"

static const char *root, *radeon;

static void make_machine(void)
{
	root = scratch_dir();
	radeon = add_card(root, 1, "0000:c3:1f.0", "amdgpu", "1002:73BF");
	add_card(root, 2, "0000:00:02.0", "i915", "8086:9A49");
	add_card(root, 0, "vkms", "vkms", NULL);
	put_file(root, "proc/sys/kernel/osrelease", "6.12.5\n");
	put_file(root, "sys/module/amdgpu/parameters/lockup_timeout", "\n");
}

TEST(list_says_what_each_card_is_and_whether_it_is_supported)
{
	static const char *const parts[] = {
		"Found 3 devices\n",
		"[PARTIAL]\n    Reason: i915 has no DRM scheduler",
		"[SUPPORTED]",
		"Device 2: vkms [UNSUPPORTED]",
		"Compute Capability: gfx1030\n",
		"PCI Bus ID: 195\n",
		"PCI Device ID: 31\n",
		"Product ID: 0x73bf\n",
		"Watchdog: Enabled (10000 ms)\n",
		"FP32/FP64 Performance Ratio: 16\n",
		"Ratio: unknown (the chip has no FP64)",
		"\n1/3 devices are supported\n",
	};
	const char *text;
	json_object *list;

	make_machine();
	text = must("drmscope list --sysroot %s", root);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		EXPECT_CONTAINS(text, parts[i]);
	list = inquire("list -d vkms", root);
	EXPECT_EQ(1, length_at(list, "/devices"));
	EXPECT_NUMBER(2, number_at(list, "/devices/0/index"));
	EXPECT_STREQ("address_not_reported", reason_of(at(list, "/devices/0"), "pci_bus_id"));
}

TEST(with_no_card_each_command_fails_in_one_line)
{
	static const char *const commands[] = { "list", "info", "doctor", "capture -o /dev/null" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		struct result result = run("drmscope %s --sysroot %s", commands[i], scratch_dir());

		EXPECT_EQ(1, result.status);
		EXPECT_EQ(1, count_lines(result.err));
		EXPECT_CONTAINS(result.err, "no GPU");
	}
	EXPECT_EQ(2, run("drmscope capture").status);
	EXPECT_EQ(2, run("drmscope list extra").status);
}

static struct drmscope_device *open_device(const char *name)
{
	struct drmscope_options options = { .size = sizeof(options), .sysroot = root };
	struct drmscope_device *device = NULL;
	struct drmscope *monitor;

	if (drmscope_open(&options, &monitor))
		give_up("opening %s", root);
	drmscope_device_open(monitor, name, &device);
	drmscope_close(monitor);
	return kept(device);
}

/* The value, or -1 if it is unknown. */
static int64_t number_of(const struct drmscope_device *device, const char *name)
{
	const struct drmscope_property *property = drmscope_device_find_property(device, name);

	return property->reason == DRMSCOPE_VALID ? (int64_t)property->u64 : -1;
}

TEST(properties_are_typed_and_found_by_index_or_name)
{
	static const char *const names[] = { "1", "card1", "/dev/dri/renderD129", "C3:1F.0" };
	const struct drmscope_property *property;
	struct drmscope_device *device;

	make_machine();
	put_file(radeon, "pp_dpm_sclk", "0: 500Mhz *\n1: 2660Mhz\n");
	put_file(radeon, "fw_version/smc_fw_version", "0x003a5600\n");
	put_file(radeon, "numa_node", "-1\n");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(0x73bf, number_of(open_device(names[i]), "product_id"));
	EXPECT_EQ(NULL, open_device("3"));

	device = open_device("1");
	for (size_t i = 0; (property = drmscope_device_property(device, i)); i++) {
		EXPECT_EQ(property, drmscope_device_find_property(device, property->name));
		EXPECT_EQ(property->reason == DRMSCOPE_VALID, !property->detail);
	}
	property = drmscope_device_find_property(device, "graphics_clock_mhz");
	EXPECT_EQ(DRMSCOPE_PROPERTY_U32_RANGE, property->type);
	EXPECT_EQ(500, property->u64);
	EXPECT_EQ(2660, property->most);
	EXPECT_EQ(0x3a5600, number_of(device, "firmware.smc"));
	EXPECT_EQ(-1, number_of(device, "numa_node"));
	EXPECT_EQ(NULL, drmscope_device_find_property(device, "colour"));
}

TEST(amdgpu_s_watchdog_follows_its_parameters_and_the_kernel)
{
	static const struct {
		const char *release, *timeout, *recovery, *command_line;
		int64_t enabled, graphics, compute;
	} cases[] = {
		{ "6.12.1", "", "-1", "", 1, 10000, 60000 },
		{ "6.17.0", "0", "-1", "", 1, 10000, 10000 },
		{ "7.0.2", "", "-1", "", 1, 2000, 2000 },
		{ "6.12.1", "500", "-1", "", 1, 500, 60000 },
		{ "6.19.0", "500", "-1", "", 1, 500, 500 },
		{ "6.12.1", "500", "-1", "ro amdgpu.lockup_timeout=500,900,1,1 quiet", 1, 500,
		  900 },
		{ "6.19.0", "-1", "-1", "", 0, -1, -1 },
		{ "6.12.1", "", "0", "", 0, -1, -1 },
		{ "", "", "-1", "", 1, -1, -1 },
		{ "6.12.1", "soon", "-1", "", -1, -1, -1 },
	};

	make_machine();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct drmscope_device *device;

		put_file(root, "proc/sys/kernel/osrelease", cases[i].release);
		put_file(root, "proc/cmdline", cases[i].command_line);
		put_file(root, "sys/module/amdgpu/parameters/lockup_timeout", cases[i].timeout);
		put_file(root, "sys/module/amdgpu/parameters/gpu_recovery", cases[i].recovery);
		device = open_device("card1");
		EXPECT_EQ(cases[i].enabled, number_of(device, "watchdog")) TH_LOG("case %zu", i);
		EXPECT_EQ(cases[i].graphics, number_of(device, "watchdog_timeout_ms"));
		EXPECT_EQ(cases[i].compute, number_of(device, "watchdog_compute_timeout_ms"));
	}
}

TEST(an_mi300_s_partitions_are_listed_under_one_card_with_one_set_of_sensors)
{
	root = scratch_dir();
	put_file(add_card(root, 0, "0000:05:00.0", "amdgpu", "1002:74A1"),
		 "hwmon/hwmon0/power1_input", "400000000\n");
	add_card(root, 1, "amdgpu_xcp_0", "", NULL);
	for (int i = 0; i < 2; i++)
		put_file(root, formatted(NODES "/%d/properties", i + 1),
			 formatted("simd_count 608\nsimd_per_cu 4\ngfx_target_version 90402\n"
				   "location_id %d\ndrm_render_minor %d\n",
				   0x500 + i, 128 + i));
	EXPECT_CONTAINS(must("drmscope list --sysroot %s", root),
			"Partition 1: renderD129, 152 compute units\n\n1/1 devices");
	EXPECT_EQ(304, number_of(open_device("renderD129"), "compute_units"));
	EXPECT_NUMBER(400, sum(inquire("stat -n 1 -i 10ms", root), "/devices", "power_watts"));
}

TEST(doctor_names_a_source_that_fails_and_what_to_do)
{
	json_object *doctor, *check;

	make_machine();
	put_file(radeon, "gpu_busy_percent", "7\n");
	put_bytes(radeon, "gpu_metrics", "\x08\x00\x09\x00\0\0\0\0", 8);
	doctor = inquire("doctor -d card1", root);
	EXPECT_STREQ("works", text_at(find(doctor, "/checks", "source", "sysfs_load"), "/status"));
	EXPECT_STREQ("not_offered", text_at(find(doctor, "/checks", "source", "ecc"), "/status"));
	EXPECT_STREQ("skipped", text_at(find(doctor, "/checks", "source", "scheduler"), "/status"));
	check = find(doctor, "/checks", "source", "gpu_metrics");
	EXPECT_STREQ("fails", text_at(check, "/status"));
	EXPECT_CONTAINS(text_at(check, "/detail"), "version 9.0");
	EXPECT_CONTAINS(text_at(check, "/remedy"), "drmscope capture");
}

TEST(a_capture_has_no_serial_number_and_keeps_the_processes)
{
	static const char *const secret[] = { "unique_id", "serial_number",
					      "drm/card1/card1-DP-1/edid" };
	const char *copy;

	make_machine();
	for (size_t i = 0; i < ARRAY_SIZE(secret); i++)
		put_file(radeon, secret[i], "8675309\n");
	put_file(root, "proc/cmdline", "root=UUID=8675309 amdgpu.lockup_timeout=7,8\n");
	put_file(
		root, NODES "/1/properties",
		"simd_count 160\nhive_id 8675309\nlocation_id 50168\nunique_id 8675309\nsimd_per_cu 2\n");
	put_file(root, NODES "/1/gpu_id", "77\n");
	put_file(root, "sys/class/kfd/kfd/proc/42/vram_77", "4096\n");
	put_file(root, "proc/42/comm", "train\n");
	put_file(root, "proc/43/comm", "game\n");
	put_file(root, "proc/43/fdinfo/5",
		 "drm-driver:\tamdgpu\ndrm-pdev:\t0000:c3:1f.0\n"
		 "drm-client-id:\t9\ndrm-memory-vram:\t8 KiB\n");
	put_file(root, "proc/44/comm", "8675309\n");
	put_file(root, "proc/44/fdinfo/0", "pos:\t0\n");

	copy = recapture(root);
	EXPECT_EQ(1, run("grep -r 8675309 %s", copy).status);
	must("rm %s/unique_id", radeon); /* or only the original would have a uuid */
	EXPECT_STREQ(text_at(inquire("info", root), ""), text_at(inquire("info", copy), ""));
	EXPECT_STREQ(text_at(inquire("stat -n 1 -i 10ms", root), "/devices"),
		     text_at(inquire("stat -n 1 -i 10ms", copy), "/devices"));
	EXPECT_EQ(2,
		  length_at(inquire("stat -n 1 -i 10ms -d card1", copy), "/devices/0/processes"));
}

TEST(wildcards_in_the_sysroot_s_name_do_not_change_a_capture)
{
	static const char list[] = "drmscope capture -o - --sysroot '%s' | tar -tz";
	const char *moved = formatted("%s/a[b]{c,d}*", scratch_dir()), *files;

	make_machine();
	files = must(list, root);
	EXPECT_CONTAINS(files, "/uevent");
	ASSERT_EQ(0, rename(root, moved));
	EXPECT_STREQ(files, must(list, moved));
	rename(moved, root);
}

TEST(a_capture_keeps_the_evidence_of_user_queues)
{
	json_object *report;
	const char *copy;

	make_machine();
	put_file(root, "proc/43/comm", "game\n");
	put_file(root, "proc/43/fdinfo/5",
		 "drm-driver:\tamdgpu\ndrm-pdev:\t0000:c3:1f.0\ndrm-client-id:\t9\n");
	put_file(root, "sys/kernel/debug/dri/1/clients", "");
	put_file(root, "sys/kernel/debug/dri/client-9/queue-1/mqd_info", "8675309\n");

	copy = recapture(root);
	report = inquire("stat -n 1 -i 10ms -d card1", copy);
	EXPECT_STREQ("true", text_at(report, "/devices/0/bypasses_scheduler"));
	EXPECT_EQ(1, run("grep -r 8675309 %s", copy).status);
}

TEST(a_capture_that_cannot_be_written_leaves_the_old_file)
{
	const char *dir = scratch_dir();
	struct result result;

	make_machine();
	put_file(dir, "out", "old");
	EXPECT_EQ(1, run("ulimit -f 0; drmscope capture --sysroot %s -o %s/out", root, dir).status);
	EXPECT_STREQ("out\nold", must("cd %s && ls && cat out", dir));
	result = run("drmscope capture --sysroot %s -o %s/missing/out", root, dir);
	EXPECT_EQ(1, result.status);
	EXPECT_EQ(1, count_lines(result.err));
	EXPECT_CONTAINS(run("drmscope capture --sysroot %s -o /dev/full", root).err, "No space");
}

TEST_HARNESS_MAIN
