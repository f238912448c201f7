// SPDX-License-Identifier: GPL-2.0
/* The sources of a card's sensors, over trees that the tests build. */
#include <sys/stat.h>

#include "sensor/sensor.h"
#include "support/devices.h"
#include "support/harness.h"

#define ADDRESS "0000:03:00.0"

static const char *root, *device;

static void make_card(const char *address, const char *driver, const char *pci_id)
{
	root = scratch_dir();
	device = add_card(root, 0, address, driver, pci_id);
}

static void make_amdgpu(void)
{
	make_card(ADDRESS, "amdgpu", "1002:73BF");
	put_files(device, "gpu_busy_percent=12;mem_info_vram_used=1024;mem_info_vram_total=4096;");
	put_files(formatted("%s/hwmon/hwmon3", device),
		  "temp1_input=41000;temp1_label=edge;temp1_crit=100000;power1_average=30000000;"
		  "fan1_input=900;pwm1=51;in0_input=850;in0_label=vddgfx;freq1_input=800000000;"
		  "freq1_label=sclk;");
}

/* Reads one source as if the card were live, at a time of the test's choosing. */
static const struct drmscope_record *read_at(const struct sensor *source, uint64_t ms)
{
	static struct sensor_context context;
	static struct arena arena;
	static struct card card;
	struct drmscope_record *record = record_new(&arena);

	if (!context.card) {
		card_list cards = { 0 };

		if (card_scan(root, &cards) || !cards.count)
			give_up("the card was not found");
		card = cards.items[0];
		card.root[0] = '\0';
		vec_free(&cards);
		sensor_open(&context, source, &card, card_open_dir(&card, device));
	}
	sensor_read(&context, ms * NS_PER_MS, true, record);
	return record;
}

static double real_of(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = record_valid(record, metric);

	return value ? value->real : NAN;
}

TEST(amdgpu_s_files_come_in_the_report_s_units)
{
	json_object *card;

	make_amdgpu();
	put_files(
		device,
		"mem_info_vis_vram_used=512;pcie_bw=1000 200 256;pp_dpm_fclk=0: 400Mhz\n1: 1600Mhz *;"
		"ras/umc_err_count=ue: 1\nce: 20;ras/gfx_err_count=ue: 2\nce: 3;"
		"power_dpm_force_performance_level=auto;");
	card = stat_device(root);
	EXPECT_NUMBER(512, number_at(card, "/visible_memory_used_bytes"));
	EXPECT_NUMBER(100, number_at(card, "/critical_temperatures_celsius/edge"));
	EXPECT_NUMBER(900, number_at(card, "/fans_rpm/fan1"));
	EXPECT_NUMBER(20, number_at(card, "/fan_percent"));
	EXPECT_NUMBER(0.85, number_at(card, "/voltages_volts/vddgfx"));
	EXPECT_NUMBER(800e6, number_at(card, "/clocks_hertz/graphics"));
	EXPECT_NUMBER(1600e6, number_at(card, "/clocks_hertz/fabric"));
	EXPECT_NUMBER(256000, number_at(card, "/pcie_bytes_per_second/received"));
	EXPECT_NUMBER(51200, number_at(card, "/pcie_bytes_per_second/sent"));
	EXPECT_NUMBER(23, number_at(card, "/ecc_corrected_errors"));
	EXPECT_NUMBER(3, number_at(card, "/ecc_uncorrected_errors"));
	EXPECT_STREQ("auto", text_at(card, "/performance_level"));
}

TEST(a_bad_file_costs_one_value_and_gives_its_reason)
{
	static const char *const files[][2] = {
		{ "hwmon/hwmon3/power1_average", "power_watts" },
		{ "hwmon/hwmon3/fan1_input", "fans_rpm.fan1" },
		{ "mem_info_vram_used", "memory_used_bytes" },
		{ "current_link_speed", "pcie_generation" },
		{ "pcie_bw", "pcie_bytes_per_second" },
		{ "ras/umc_err_count", "ecc_corrected_errors" },
		{ "gpu_metrics", "throttled" },
	};
	static char long_text[1 << 16], zeros[4096];
	const struct {
		const char *bytes;
		size_t size;
	} contents[] = {
		{ "", 0 },
		{ zeros, sizeof(zeros) },
		{ "-", 1 },
		{ "1x\n", 3 },
		{ memset(long_text, '9', sizeof(long_text)), sizeof(long_text) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		json_object *card;

		make_amdgpu();
		for (size_t n = 0; n < ARRAY_SIZE(files); n++)
			put_bytes(device, files[n][0], contents[i].bytes, contents[i].size);
		card = stat_device(root);
		for (size_t n = 0; n < ARRAY_SIZE(files); n++) {
			EXPECT_STRNE("", reason_of(card, files[n][1]))
			TH_LOG("%s, %zu", files[n][0], i);
		}
		EXPECT_STREQ("query_failed", reason_of(card, "power_watts"));
		EXPECT_CONTAINS(text_at(card, "/unavailable/power_watts/detail"), "power1_average");
		EXPECT_NUMBER(41, number_at(card, "/temperature_celsius"));
		EXPECT_NUMBER(12, number_at(card, "/driver_busy_percent"));
		EXPECT_NUMBER(4096, number_at(card, "/memory_total_bytes"));
	}
}

TEST(padding_is_ignored_and_a_fifo_does_not_hang)
{
	static const char padded[4096] = "55000\n";
	json_object *card;

	make_amdgpu();
	put_bytes(device, "hwmon/hwmon3/temp1_input", padded, sizeof(padded));
	ASSERT_EQ(0, mkfifo(formatted("%s/gpu_metrics", device), 0644));
	card = stat_device(root);
	EXPECT_NUMBER(55, number_at(card, "/temperature_celsius"));
	EXPECT_STREQ("query_failed", reason_of(card, "throttled"));
}

TEST(all_ones_and_impossible_readings_are_absent)
{
	static const char *const keys[] = { "temperature_celsius",   "power_watts",
					    "fans_rpm.fan1",	     "voltages_volts.vddgfx",
					    "clocks_hertz.graphics", "driver_busy_percent" };
	json_object *card;

	make_amdgpu();
	put_files(device, "gpu_busy_percent=65535;");
	put_files(formatted("%s/hwmon/hwmon3", device),
		  "temp1_input=2112000;power1_average=65535000000;fan1_input=65535;in0_input=65535;"
		  "freq1_input=65535000000;");
	card = stat_device(root);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		EXPECT_STREQ("query_failed", reason_of(card, keys[i])) TH_LOG("%s", keys[i]);
	}
}

TEST(power_comes_from_whichever_file_exists_and_is_never_a_false_zero)
{
	json_object *card;

	make_card(ADDRESS, "amdgpu", "1002:67DF");
	put_files(device, "gpu_busy_percent=5;");
	card = stat_device(root); /* with no hwmon at all */
	EXPECT_STREQ("no_such_reading", reason_of(card, "power_watts"));
	EXPECT_NUMBER(5, number_at(card, "/driver_busy_percent"));
	put_files(device, "hwmon/hwmon0/power1_input=7000000;");
	EXPECT_NUMBER(7, number_at(stat_device(root), "/power_watts"));
	put_files(device, "hwmon/hwmon0/power1_average=9000000;");
	EXPECT_NUMBER(9, number_at(stat_device(root), "/power_watts"));
}

TEST(a_suspended_card_shows_only_what_is_safe_to_read)
{
	json_object *card;

	make_amdgpu();
	put_files(device, "power/runtime_status=suspended;");
	card = stat_device(root);
	EXPECT_STREQ("suspended", text_at(card, "/state"));
	EXPECT_STREQ("suspended", reason_of(card, "clocks_hertz"));
	EXPECT_NUMBER(1024, number_at(card, "/memory_used_bytes"));
}

TEST(memory_totals_are_read_again)
{
	make_amdgpu();
	for (uint64_t i = 1; i < 8; i++) {
		put_file(device, "mem_info_vram_total", formatted("%d\n", (int)i));
		EXPECT_EQ(i, record_valid(read_at(&amdgpu_memory_sensor, i),
					  DRMSCOPE_MEMORY_TOTAL_BYTES)
				     ->u64);
	}
}

TEST(a_missing_file_is_looked_for_ever_more_rarely)
{
	int reading = 0;

	make_amdgpu();
	while (reading < 40)
		read_at(&amdgpu_load_sensor, reading++);
	put_files(device, "vcn_busy_percent=3;");
	while (!record_valid(read_at(&amdgpu_load_sensor, reading), DRMSCOPE_MEDIA_BUSY_PERCENT))
		ASSERT_GT(100, ++reading);
	EXPECT_EQ(64, reading + 1);
}

/* Moves the card below bridges, each given by its files, the outermost first. */
static void put_behind(const char *const *bridges)
{
	const char *path = "devices/pci0000:00";

	for (int i = 0; bridges[i]; i++) {
		path = formatted("%s/0000:%02x:01.0", path, i);
		put_files(formatted("%s/sys/%s", root, path),
			  formatted("class=0x060400;%s", bridges[i]));
	}
	must("cd %s/sys && mv %s %s && ln -sfn ../../%s/" ADDRESS "/drm/card0 class/drm/card0",
	     root, device, path, path);
}

#define LINK(speed, lanes)                                                   \
	"current_link_speed=" #speed " GT/s PCIe;current_link_width=" #lanes \
	";max_link_speed=" #speed " GT/s PCIe;max_link_width=" #lanes ";"

TEST(the_link_is_read_at_the_outer_port_of_an_amd_card)
{
	json_object *card, *info;

	make_amdgpu();
	put_files(device, LINK(32.0, 16));
	put_behind((const char *[]){ "vendor=0x1022;" LINK(8.0, 16), "vendor=0x1002;" LINK(16.0, 4),
				     "vendor=0x1002;" LINK(32.0, 16), NULL });
	card = stat_device(root);
	EXPECT_NUMBER(4, number_at(card, "/pcie_generation"));
	EXPECT_NUMBER(4, number_at(card, "/pcie_lanes"));
	info = at(inquire("info", recapture(root)), "/devices/0");
	EXPECT_STREQ("4", property_value(info, "pcie_max_generation"));
	EXPECT_STREQ("3", property_value(info, "pcie_usable_generation"));
	EXPECT_STREQ("4", property_value(info, "pcie_usable_lanes"));
}

TEST(the_link_of_an_arc_card_is_two_levels_up_or_unknown)
{
	make_card(ADDRESS, "i915", "8086:56A0");
	put_files(device, LINK(2.5, 1));
	EXPECT_STREQ("no_such_reading", reason_of(stat_device(root), "pcie_lanes"));
	put_behind((const char *[]){ "vendor=0x8086;" LINK(32.0, 16),
				     "vendor=0x8086;" LINK(16.0, 8), "vendor=0x8086;" LINK(2.5, 1),
				     NULL });
	EXPECT_NUMBER(8, number_at(stat_device(root), "/pcie_lanes"));
}

TEST(an_apu_shows_its_cores_and_its_gfxoff_state)
{
	json_object *card;

	make_amdgpu();
	put_files(device, "hwmon/hwmon3/in1_label=vddnb;");
	for (int cpu = 0; cpu < 4; cpu++)
		put_files(formatted("%s/sys/devices/system/cpu/cpu%d", root, cpu),
			  formatted("topology/core_id=%d;cpufreq/scaling_cur_freq=%d00000;",
				    cpu / 2, 20 + cpu));
	put_bytes(root, "sys/kernel/debug/dri/0/amdgpu_gfxoff_status", &(uint32_t){ 2 }, 4);
	card = stat_device(recapture(root));
	EXPECT_EQ(2, json_object_object_length(at(card, "/cpu_clocks_hertz")));
	EXPECT_NUMBER(2.2e9, number_at(card, "/cpu_clocks_hertz/core1"));
	EXPECT_STREQ("on", text_at(card, "/gfxoff_state"));
}

static void put_table(int revision, const uint64_t (*fields)[3], size_t count)
{
	uint8_t table[400];

	memset(table, 0xff, sizeof(table));
	memcpy(table, (uint8_t[]){ 0x90, 1, 1, revision }, 4);
	for (size_t i = 0; i < count; i++)
		memcpy(table + fields[i][0], &fields[i][2], fields[i][1]);
	put_bytes(device, "gpu_metrics", table, sizeof(table));
}

TEST(a_hot_card_names_what_throttles_it)
{
	make_amdgpu();
	put_table(3, (const uint64_t[][3]){ { 6, 2, 105 }, { 112, 8, 1ULL << 36 | 1 << 16 } }, 2);
	EXPECT_STREQ("{ \"tdc_gfx\": true, \"temp_hotspot\": true }",
		     json_object_to_json_string(at(stat_device(root), "/throttle_reasons")));
}

TEST(an_mi300_s_energy_and_throttling_come_from_its_counters)
{
	const struct drmscope_record *record;

	make_card(ADDRESS, "amdgpu", "1002:74A1");
	put_table(7, (const uint64_t[][3]){ { 24, 8, 1ULL << 40 }, { 44, 4, 9 }, { 48, 4, 9 } }, 3);
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING,
		  drmscope_record_get(read_at(&gpu_metrics_sensor, 1000), DRMSCOPE_THROTTLED)
			  ->reason);
	put_table(7,
		  (const uint64_t[][3]){
			  { 24, 8, (1ULL << 40) + (600 << 16) }, { 44, 4, 9 }, { 48, 4, 10 } },
		  3);
	record = read_at(&gpu_metrics_sensor, 3000);
	EXPECT_NUMBER(600, real_of(record, DRMSCOPE_ENERGY_JOULES));
	EXPECT_NUMBER(300, real_of(record, DRMSCOPE_POWER_WATTS));
	EXPECT_NE(NULL, record_valid_member(record, DRMSCOPE_THROTTLE_REASONS, "ppt"));
	EXPECT_EQ(NULL, record_valid_member(record, DRMSCOPE_THROTTLE_REASONS, "prochot"));
}

TEST(intel_s_power_takes_two_readings_and_its_total_never_falls)
{
	static const struct {
		const char *uj;
		uint64_t ms;
		double watts, joules;
	} steps[] = {
		{ "5000000000", 1000, -1, 0 },
		{ "5020000000", 1500, 40, 20 },
		{ "0", 2000, -1, 20 }, /* a failed read */
		{ "5050000000", 2500, 30, 50 },
		{ "1000000", 3000, -1, 50 }, /* a restart */
		{ "2000000", 4000, 1, 51 },
		{ "9000000", 904000, -1, 51 }, /* the register may have wrapped unseen */
	};

	make_card(ADDRESS, "xe", "8086:E20B");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const struct drmscope_record *record;

		put_file(device, "hwmon/hwmon2/energy1_input", steps[i].uj);
		record = read_at(&hwmon_sensor, steps[i].ms);
		EXPECT_NUMBER(steps[i].watts, fmax(real_of(record, DRMSCOPE_POWER_WATTS), -1));
		EXPECT_NUMBER(steps[i].joules, real_of(record, DRMSCOPE_ENERGY_JOULES));
	}
}

TEST(a_wrapping_counter_is_followed_on_top_of_an_earlier_total)
{
	struct energy_reading reading = { "rapl", "energy_uj", 995000000, 1e6, 1000000000, 0 };
	struct sensor_context context = { .card = &(struct card){ .earlier_joules = 100 } };
	struct energy_meter meter = { 0 };
	static struct arena arena;
	struct drmscope_record *record = record_new(&arena);

	energy_update(&meter, &context, &reading, record_new(&arena));
	reading.count = 3000000;
	context.now_ns = NS_PER_SEC;
	energy_update(&meter, &context, &reading, record);
	EXPECT_NUMBER(8, real_of(record, DRMSCOPE_POWER_WATTS));
	EXPECT_NUMBER(108, real_of(record, DRMSCOPE_ENERGY_JOULES));
}

TEST(only_an_integrated_intel_gpu_takes_rapl_s_uncore_zone)
{
	static const char zones[] = "intel-rapl:0:0/name=core;intel-rapl:0:0/energy_uj=x;"
				    "intel-rapl:0:1/name=uncore;intel-rapl:0:1/energy_uj=5;";

	make_card("0000:00:02.0", "i915", "8086:9A49");
	put_files(formatted("%s/sys/class/powercap", root), zones);
	put_files(device, "drm/card0/gt_act_freq_mhz=350;");
	EXPECT_STREQ("no_previous_reading", reason_of(stat_device(recapture(root)), "power_watts"));
	EXPECT_NUMBER(350e6, number_at(stat_device(root), "/clocks_hertz/graphics"));
	make_card(ADDRESS, "i915", "8086:56A0");
	put_files(formatted("%s/sys/class/powercap", root), zones);
	EXPECT_STREQ("no_such_reading", reason_of(stat_device(root), "power_watts"));
}

TEST(a_gt_gives_its_clock_idle_share_and_throttling)
{
	const struct drmscope_record *record;
	const char *gt;

	make_card(ADDRESS, "xe", "8086:E20B");
	gt = formatted("%s/tile0/gt0", device);
	put_files(gt, "freq0/act_freq=1200;gtidle/idle_residency_ms=7000;freq0/throttle/status=1;"
		      "freq0/throttle/reason_pl1=0;freq0/throttle/reason_thermal=1;");
	read_at(&intel_gt_sensor, 1000);
	put_files(gt, "gtidle/idle_residency_ms=7500;");
	record = read_at(&intel_gt_sensor, 3000);
	EXPECT_NUMBER(25, real_of(record, DRMSCOPE_IDLE_RESIDENCY_PERCENT));
	EXPECT_EQ(1200000000, record_valid(record, DRMSCOPE_CLOCKS_HERTZ)->u64);
	EXPECT_EQ(1, record_valid(record, DRMSCOPE_THROTTLED)->u64);
	EXPECT_STREQ("thermal", record_valid(record, DRMSCOPE_THROTTLE_REASONS)->label);
}

TEST(an_soc_s_gpu_has_a_clock_and_its_own_thermal_zone)
{
	json_object *card;

	make_card("fb000000.gpu", "panthor", NULL);
	put_files(device, "devfreq/fb000000.gpu/cur_freq=300000000;");
	put_files(formatted("%s/sys/class/thermal", root),
		  "thermal_zone0/type=cpu-thermal;thermal_zone0/temp=70000;"
		  "thermal_zone1/type=gpu-thermal;thermal_zone1/temp=45500;");
	card = stat_device(recapture(root));
	EXPECT_STREQ("fb000000.gpu", text_at(card, "/id"));
	EXPECT_NUMBER(300e6, number_at(card, "/clocks_hertz/graphics"));
	EXPECT_NUMBER(45.5, number_at(card, "/temperature_celsius"));
}

TEST(an_intel_npu_s_load_is_its_share_of_busy_time)
{
	make_card("0000:00:0b.0", "intel_vpu", "8086:7D1D");
	put_files(device, "npu_busy_time_us=1000000;npu_memory_utilization=4096;");
	EXPECT_EQ(NULL,
		  record_valid(read_at(&intel_npu_sensor, 1000), DRMSCOPE_DRIVER_BUSY_PERCENT));
	put_files(device, "npu_busy_time_us=1600000;");
	EXPECT_NUMBER(30, real_of(read_at(&intel_npu_sensor, 3000), DRMSCOPE_DRIVER_BUSY_PERCENT));
	EXPECT_NUMBER(4096, number_at(stat_device(recapture(root)), "/memory_used_bytes"));
}

TEST(an_mi300_s_pcie_traffic_is_withheld)
{
	make_amdgpu();
	put_table(5, (const uint64_t[][3]){ { 136, 8, 26 } }, 1);
	EXPECT_CONTAINS(text_at(stat_device(root), "/unavailable/pcie_bytes_per_second/detail"),
			"unit");
}

TEST(a_card_with_nothing_to_read_says_why)
{
	static const char *const cases[][6] = {
		{ "vgem", "", NULL, "no_card", "no_card", "vgem" },
		{ "simple-framebuffer.0", "simple-framebuffer", NULL, "no_card", "no_card",
		  "virtual" },
		{ ADDRESS, "ast", "1A03:2000", "no_counter_for_card", "no_counter_for_card",
		  "ASPEED" },
		{ "display-subsystem", "rockchip-drm", NULL, "driver_has_no_counter",
		  "driver_has_no_counter", "rockchip" },
		{ ADDRESS, "nouveau", "10DE:1C82", "driver_has_no_counter", "no_such_reading",
		  "nouveau" },
		{ "17000000.gpu", "nv_platform", NULL, "address_not_reported",
		  "address_not_reported", "PCI" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		json_object *card;

		make_card(cases[i][0], cases[i][1], cases[i][2]);
		card = stat_device(root);
		EXPECT_STREQ(cases[i][3], reason_of(card, "busy_percent"));
		EXPECT_STREQ(cases[i][4], reason_of(card, "power_watts"));
		EXPECT_CONTAINS(text_at(card, "/unavailable/busy_percent/detail"), cases[i][5]);
	}
}

TEST_HARNESS_MAIN
