// SPDX-License-Identifier: GPL-2.0
/* NVIDIA's cards, through the stand-in in tests/nvidia. Neither card is in sysfs. */
#include <signal.h>

#include "base/clock.h"
#include "support/nvidia.h"
#include "support/scrape.h"

#define UUID "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadaeaf"

static const char *stand_in_log(void)
{
	const char *path = getenv("STAND_IN_LOG");

	if (!path)
		give_up("the stand-in for NVML has no log");
	return path;
}

static json_object *report_of(const char *card)
{
	return at(
		parse_json(must("exec drmscope stat --json -n 3 -i 250ms -d %s | tail -n 1", card)),
		"/devices/0");
}

static json_object *next_report(struct child *stat)
{
	return at(parse_json(next_line(stat)), "/devices/0");
}

/* The first report in which the value at @pointer is a number. */
static json_object *report_with(const char *card, const char *pointer)
{
	struct child stat = start("exec drmscope stat --json -i 100ms -d %s", card);
	json_object *report = next_report(&stat);

	for (int i = 0; i < 200 && isnan(number_at(report, pointer)); i++)
		report = next_report(&stat);
	finish(&stat, SIGTERM);
	return report;
}

static const char *json_at(json_object *object, const char *pointer)
{
	return json_object_to_json_string_ext(at(object, pointer), JSON_C_TO_STRING_PLAIN);
}

/* If the tests run in a pid namespace, a made-up pid shows only in the process's instance. */
static json_object *process_of(json_object *parent, int pid)
{
	json_object *process;

	for (int i = 0; (process = at(parent, formatted("/processes/%d", i))); i++)
		if (strtol(text_at(process, "/instance") + 1, NULL, 10) == pid)
			break;
	return process;
}

static double of_process(json_object *card, int pid, const char *pointer)
{
	return number_at(process_of(card, pid), pointer);
}

TEST(an_h200_gives_its_recorded_answers)
{
	json_object *card;

	NVML_OR_SKIP("");
	card = report_of(H200);
	EXPECT_STREQ("NVIDIA H200", text_at(card, "/name"));
	EXPECT_STREQ(UUID, text_at(card, "/uuid"));
	EXPECT_NEAR(24, number_at(card, "/busy_percent"), 0.001);
	EXPECT_STREQ("gpm", text_at(card, "/sources/busy_percent"));
	EXPECT_STREQ("exact", text_at(card, "/busy_accuracy"));
	EXPECT_NEAR(22.9048, number_at(card, "/activities_percent/sm"), 0.001);
	EXPECT_NEAR(8.6856, number_at(card, "/activities_percent/sm_occupancy"), 0.001);
	EXPECT_NEAR(12.1104, number_at(card, "/activities_percent/tensor"), 0.001);
	EXPECT_NEAR(7.9049, number_at(card, "/activities_percent/dram"), 0.001);
	EXPECT_NEAR(0.4671, number_at(card, "/activities_percent/fp32"), 0.001);
	EXPECT_NEAR(42.9331 * (1 << 20), number_at(card, "/pcie_bytes_per_second/received"), 1);
	EXPECT_STREQ("no_such_reading", reason_of(card, "nvlink_bytes_per_second"));
	EXPECT_STREQ("no_such_reading", reason_of(card, "fan_percent"));
	EXPECT_NUMBER(21, number_at(card, "/memory_busy_percent"));
	EXPECT_NUMBER(9, number_at(card, "/media_busy_percent"));
	EXPECT_NUMBER(554500096, number_at(card, "/memory_used_bytes"));
	EXPECT_NUMBER(41, number_at(card, "/temperature_celsius"));
	EXPECT_NUMBER(40, number_at(card, "/temperatures_celsius/memory"));
	EXPECT_NUMBER(89, number_at(card, "/critical_temperatures_celsius/gpu"));
	EXPECT_NUMBER(120.653, number_at(card, "/power_watts"));
	EXPECT_NUMBER(3201e6, number_at(card, "/clocks_hertz/memory"));
	EXPECT_STREQ("{}", json_at(card, "/xid_errors"));
	EXPECT_STREQ("[]", json_at(card, "/partitions"));
	EXPECT_EQ(calls_of("nvmlInit"), calls_of("nvmlShutdown"));
	EXPECT_EQ(0, calls_of("nvmlDeviceGetPcieThroughput"));
	EXPECT_EQ(0, calls_of("nvmlDeviceGetProcessUtilization"));
}

TEST(reports_between_two_refreshes_show_no_false_zero)
{
	struct child stat;

	NVML_OR_SKIP("");
	stat = start("exec drmscope stat --json -i 20ms -n 30 -d " H200);
	for (int i = 0; i < 30; i++) {
		json_object *card = next_report(&stat);

		if (!is_null(card, "/busy_percent"))
			EXPECT_NEAR(24, number_at(card, "/busy_percent"), 0.001);
	}
	EXPECT_STREQ("", finish(&stat, 0).err);
}

/* Runs 50 ms of work in a process that then exits, and returns a report from well after that. */
static json_object *after_a_short_kernel(const char *card, int *pid)
{
	const char *kernels = formatted("%s/kernels", scratch_dir());
	struct child stat, user = start("exec sleep 600");
	int number = streq(card, A100);
	json_object *report;
	uint64_t start_ns;

	must("echo %d %d 0 0 >%s", number, user.pid, kernels);
	setenv("STAND_IN_KERNELS", kernels, 1);
	stat = start("exec drmscope stat --json -i 130ms -d %s", card);
	while (is_null(next_report(&stat), "/driver_process_count"))
		;
	start_ns = monotonic_ns() + 500 * NS_PER_MS;
	must("echo %d %d %.0f %.0f >>%s", number, user.pid, (double)start_ns, start_ns + 50e6,
	     kernels);
	sleep_ms(560);
	finish(&user, SIGKILL);
	for (int i = 0; i < 100 && !(number_at(next_report(&stat), "/busy_ns") > 25e6); i++)
		;
	for (int i = 0; i < 4; i++)
		report = next_report(&stat);
	finish(&stat, SIGTERM);
	*pid = user.pid;
	return report;
}

TEST(a_short_kernel_is_counted_whole_and_given_to_its_process)
{
	json_object *card;
	int pid;

	NVML_OR_SKIP("late_samples");
	card = after_a_short_kernel(H200, &pid);
	EXPECT_WITHIN_PERCENT(50e6, number_at(card, "/busy_ns"), 2);
	EXPECT_WITHIN_PERCENT(50e6, of_process(card, pid, "/engines_ns/compute"), 2);
	EXPECT_STREQ("true", text_at(card, "/processes/0/exited"));
	EXPECT_STREQ("estimated", text_at(card, "/processes/0/busy_accuracy"));
	EXPECT_STREQ("true", text_at(card, "/cgroups/0/bypasses_scheduler"));
}

TEST(an_older_card_adds_up_its_samples)
{
	json_object *card;
	int pid;

	NVML_OR_SKIP("");
	card = after_a_short_kernel(A100, &pid);
	/* Each of two samples is a whole percent of 200 ms. */
	EXPECT_NEAR(50e6, number_at(card, "/busy_ns"), 2e6);
	EXPECT_STREQ("sampled", text_at(card, "/busy_accuracy"));
	EXPECT_STREQ("no_such_reading", reason_of(card, "activities_percent"));
}

TEST(samples_stand_in_for_a_gpm_that_fails)
{
	json_object *card;

	NVML_OR_SKIP("gpm_fails");
	card = report_of(H200);
	EXPECT_NUMBER(24, number_at(card, "/busy_percent"));
	EXPECT_STREQ("sampled", text_at(card, "/busy_accuracy"));
	EXPECT_STREQ("query_failed", reason_of(card, "activities_percent"));
}

TEST(several_processes_share_by_their_samples_and_the_rest_is_unattributed)
{
	json_object *card;

	NVML_OR_SKIP("");
	setenv("STAND_IN_LOADS", "4100001:30 4100002:10 4100003:0 -4100004:20", 1);
	card = report_of(H200);
	EXPECT_EQ(3, length_at(card, "/processes"));
	EXPECT_NUMBER(3, number_at(card, "/driver_process_count"));
	EXPECT_NEAR(30, of_process(card, 4100001, "/busy_percent"), 0.001);
	EXPECT_NEAR(10, of_process(card, 4100002, "/busy_percent"), 0.001);
	EXPECT_NUMBER(0, of_process(card, 4100003, "/busy_ns"));
	EXPECT_NEAR(20, number_at(card, "/unattributed_percent"), 0.001);
	EXPECT_NEAR(number_at(card, "/busy_ns") * 2 / 3, sum(card, "/processes", "busy_ns"), 10);
	EXPECT_NUMBER(545259520, of_process(card, 4100001, "/memory_used_bytes"));
	EXPECT_TRUE(isnan(of_process(card, 4100002, "/memory_used_bytes")));
}

TEST(without_samples_processes_share_evenly)
{
	json_object *card;

	NVML_OR_SKIP("no_process_samples");
	setenv("STAND_IN_LOADS", "4100001:30 4100002:10", 1);
	card = report_of(H200);
	EXPECT_NEAR(20, of_process(card, 4100002, "/busy_percent"), 0.001);
	EXPECT_NUMBER(number_at(card, "/busy_ns"), sum(card, "/processes", "busy_ns"));
}

TEST(a_pid_that_the_namespace_lacks_is_outside_it)
{
	const char *unshare = "unshare --map-root-user --pid --fork --mount-proc";
	json_object *card;

	NVML_OR_SKIP("");
	if (run("%s true", unshare).status)
		SKIP(return, "this user cannot make a pid namespace");
	setenv("STAND_IN_LOADS", "1:30 4100002:10", 1);
	card = at(parse_json(must("%s drmscope stat --json -n 3 -i 250ms -d " H200 " | tail -n 1",
				  unshare)),
		  "/devices/0");
	EXPECT_NUMBER(1, of_process(card, 1, "/pid"));
	EXPECT_STREQ("false", text_at(process_of(card, 1), "/outside_namespace"));
	EXPECT_TRUE(is_null(process_of(card, 4100002), "/pid"));
	EXPECT_STREQ("true", text_at(process_of(card, 4100002), "/outside_namespace"));
	EXPECT_NEAR(10, of_process(card, 4100002, "/busy_percent"), 0.001);
}

TEST(a_list_that_fails_is_not_an_empty_list)
{
	json_object *card;

	NVML_OR_SKIP("lists_denied");
	card = report_of(H200);
	EXPECT_STREQ("permission_denied", reason_of(card, "driver_process_count"));
	EXPECT_NEAR(24, number_at(card, "/unattributed_percent"), 0.001);
}

TEST(lists_of_any_length_are_read_whatever_the_size_of_an_entry)
{
	static const int lengths[] = { 2, 16, 40 };

	NVML_OR_SKIP("");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
		const char *loads = "";
		json_object *card;

		for (int n = 0; n < lengths[i / 2]; n++)
			loads = formatted("%s %d:1", loads, 4096 * (1000 - n));
		setenv("STAND_IN_LOADS", loads, 1);
		setenv("STAND_IN_TRAPS", i % 2 ? "r535" : "", 1);
		card = report_with(H200, "/driver_process_count");
		EXPECT_EQ(lengths[i / 2], length_at(card, "/processes"));
		for (int n = 0; n < lengths[i / 2]; n++)
			EXPECT_NE(NULL, process_of(card, 4096 * (1000 - n)));
	}
}

TEST(traffic_comes_from_counters_that_wrap)
{
	json_object *card;

	NVML_OR_SKIP("");
	card = report_with(A100, "/pcie_bytes_per_second/received");
	EXPECT_WITHIN_PERCENT(20e9, number_at(card, "/pcie_bytes_per_second/received"), 50);
	EXPECT_WITHIN_PERCENT(1e9, number_at(card, "/pcie_bytes_per_second/sent"), 50);
	EXPECT_EQ(0, calls_of("nvmlDeviceGetPcieThroughput"));

	setenv("STAND_IN_TRAPS", "r535", 1);
	card = report_with(A100, "/pcie_bytes_per_second/received");
	EXPECT_NUMBER(5000000 * 1024.0, number_at(card, "/pcie_bytes_per_second/received"));
}

TEST(faults_are_counted_by_their_kind)
{
	json_object *card;

	NVML_OR_SKIP("faulty throttled");
	card = report_of(H200);
	EXPECT_STREQ("{\"13\":2,\"79\":1}", json_at(card, "/xid_errors"));
	EXPECT_STREQ("{\"corrected\":3,\"uncorrected\":2}", json_at(card, "/remapped_rows"));
	EXPECT_STREQ("true", text_at(card, "/row_remapping_pending"));
	EXPECT_STREQ("false", text_at(card, "/row_remapping_failed"));
	EXPECT_STREQ("{\"power_cap\":true,\"sw_thermal\":true}",
		     json_at(card, "/throttle_reasons"));
}

TEST(mig_instances_are_partitions_with_their_processes)
{
	json_object *card;

	NVML_OR_SKIP("mig");
	setenv("STAND_IN_LOADS", "4100001:70 4100002:21 4100003:14", 1);
	card = report_of(H200);
	ASSERT_EQ(2, length_at(card, "/partitions"));
	EXPECT_STREQ("NVIDIA H200 MIG 3g", text_at(card, "/partitions/0/name"));
	EXPECT_CONTAINS(text_at(card, "/partitions/0/uuid"), "MIG-01010101-");
	EXPECT_NUMBER(3 << 20, number_at(card, "/partitions/0/memory_used_bytes"));
	EXPECT_NEAR(70, number_at(card, "/partitions/0/busy_percent"), 0.001);
	EXPECT_EQ(1, length_at(card, "/partitions/0/processes"));
	EXPECT_NUMBER(0, of_process(card, 4100001, "/partition"));
	EXPECT_NUMBER(2, number_at(card, "/partitions/1/partition"));
	EXPECT_NUMBER(5, number_at(card, "/partitions/1/gpu_instance"));
	EXPECT_NUMBER(2 * 16896.0 * (1 << 20), number_at(card, "/partitions/1/memory_total_bytes"));
	EXPECT_EQ(2, length_at(card, "/partitions/1/processes"));
	EXPECT_NUMBER(2, of_process(card, 4100002, "/partition"));
	EXPECT_NUMBER(2, of_process(card, 4100003, "/partition"));

	/* Three of seven slices are 70 % busy, and two are 35 % busy. */
	EXPECT_NEAR(40, number_at(card, "/busy_percent"), 0.001);
	EXPECT_STREQ("estimated", text_at(card, "/busy_accuracy"));
	EXPECT_NEAR(30, of_process(card, 4100001, "/busy_percent"), 0.001);
	EXPECT_NEAR(5, of_process(card, 4100002, "/busy_percent"), 0.001);
	EXPECT_STREQ("permission_denied", reason_of(card, "memory_used_bytes"));
	EXPECT_STREQ("2", property_value(at(inquire("info -d " H200, NULL), "/devices/0"),
					 "partition_count"));
}

TEST(the_table_and_csv_show_activities_faults_and_partitions)
{
	const char *table;

	NVML_OR_SKIP("mig faulty");
	table = must("drmscope stat -n 2 -i 250ms --blocks -d " H200);
	EXPECT_CONTAINS(table, "blocks: sm 16.4%");
	EXPECT_CONTAINS(table, "XID 13 (2x), 79 (1x)");
	EXPECT_CONTAINS(table, "row remapping needs a reset");
	EXPECT_CONTAINS(table, "NVIDIA H200 MIG 2g");
	EXPECT_CONTAINS(must("drmscope stat -n 2 -i 250ms --csv --partitions -d " H200),
			",MIG-05050505-");
	EXPECT_CONTAINS(must("drmscope list -d " H200),
			"Partition 2: NVIDIA H200 MIG 2g, 32 compute units");
}

TEST(the_metrics_have_activities_faults_and_partitions)
{
	const char *page = "";
	struct server server;

	NVML_OR_SKIP("mig faulty");
	server = serve("drmscope serve --processes -d " H200);
	for (int poll = 0;
	     !(sample(page, "drmscope_process_busy_seconds_total", "") > 0) && poll < 200; poll++) {
		sleep_ms(100);
		page = scrape(&server);
	}
	EXPECT_NUMBER(1, sample(page, "drmscope_device_info", "uuid=\"" UUID));
	EXPECT_NUMBER(1, sample(page, "drmscope_partition_info", "gpu_instance=\"5\""));
	EXPECT_NUMBER(3 << 20,
		      sample(page, "drmscope_partition_memory_used_bytes", "partition=\"0\""));
	EXPECT_NEAR(0.229048 * 5 / 7, sample(page, "drmscope_activity_ratio", "activity=\"sm\""),
		    1e-6);
	EXPECT_NUMBER(2, sample(page, "drmscope_xid_errors_total", "code=\"13\""));
	EXPECT_NUMBER(2, sample(page, "drmscope_throttled_seconds_total", "reason=\"hw_thermal\""));
	EXPECT_NUMBER(3, sample(page, "drmscope_remapped_rows_total", "cause=\"corrected\""));
	EXPECT_WITHIN_PERCENT(
		sample(page, "drmscope_device_busy_seconds_total", ""),
		sample(page, "drmscope_process_busy_seconds_total", "engine=\"compute\""), 1);
}

TEST(each_of_nvml_s_errors_has_its_reason)
{
	json_object *card;

	NVML_OR_SKIP("bare");
	card = report_of(A100);
	EXPECT_STREQ("no_such_reading", reason_of(card, "busy_percent"));
	EXPECT_STREQ("no_such_reading", reason_of(card, "xid_errors"));
	EXPECT_STREQ("permission_denied", reason_of(card, "power_cap_watts"));
	EXPECT_STREQ("query_failed", reason_of(card, "temperature_celsius"));
	EXPECT_CONTAINS(text_at(card, "/unavailable/temperature_celsius/detail"), "GPU is lost");
	EXPECT_NUMBER(1199439872, number_at(card, "/memory_used_bytes"));
	EXPECT_STREQ("false", text_at(card, "/throttled"));
	EXPECT_TRUE(is_null(card, "/processes/0/busy_ns"));
}

TEST(list_and_info_join_nvml_and_cuda_by_address)
{
	json_object *list, *card;

	NVML_OR_SKIP("");
	list = inquire("list -d " A100 " -d " H200, NULL);
	card = at(list, "/devices/0");
	EXPECT_NUMBER(2, number_at(list, "/supported"));
	EXPECT_STREQ(H200, text_at(card, "/id"));
	EXPECT_STREQ("9.0", text_at(card, "/compute_capability"));
	EXPECT_STREQ("false", text_at(card, "/watchdog"));
	EXPECT_NUMBER(2, number_at(card, "/fp32_fp64_ratio"));
	EXPECT_NUMBER(0x2335, number_at(card, "/product_id"));
	EXPECT_STREQ("query_failed", reason_of(at(list, "/devices/1"), "watchdog"));
	card = at(inquire("info -d " H200, NULL), "/devices/0");
	EXPECT_STREQ("132", property_value(card, "compute_units"));
	EXPECT_STREQ(UUID, property_value(card, "uuid"));
	EXPECT_NUMBER(200e6, number_at(property_of(card, "power_cap_microwatts"), "/value/min"));
}

TEST(doctor_finds_no_fault_with_what_the_card_does_not_use)
{
	const char *report;

	NVML_OR_SKIP("");
	if (!access("/sys/class/drm/card0", F_OK))
		SKIP(return, "this machine has a card of its own");
	report = must("drmscope doctor -d " H200);
	EXPECT_EQ(NULL, strstr(report, "fails"));
	EXPECT_CONTAINS(report, "gives exact busy time");
}

TEST(a_capture_holds_nvml_s_answers_but_no_uuid)
{
	static const char *const same[] = {
		"/name",
		"/driver_busy_percent",
		"/memory_used_bytes",
		"/temperatures_celsius",
		"/clocks_hertz",
		"/power_watts",
		"/remapped_rows",
		"/throttled_ns",
		"/driver_process_count",
		"/processes/0/memory_used_bytes",
		"/processes/0/name",
	};
	json_object *live, *stored, *info;
	const char *root;

	NVML_OR_SKIP("faulty");
	setenv("STAND_IN_LOADS", formatted("%d:30 4100002:10", getpid()), 1);
	live = report_of(H200);
	root = recapture(recapture(NULL));
	EXPECT_EQ(1, run("grep -r a0a1a2a3 %s", root).status);

	unlink(stand_in_log());
	stored = at(inquire("stat -n 1 -i 10ms -d " H200, root), "/devices/0");
	info = at(inquire("info -d " H200, root), "/devices/0");
	inquire("doctor", root);
	EXPECT_EQ(-1, access(stand_in_log(), F_OK));
	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		EXPECT_NE(NULL, at(live, same[i]));
		EXPECT_STREQ(json_at(live, same[i]), json_at(stored, same[i]));
	}
	EXPECT_NUMBER(40, number_at(stored, "/busy_percent"));
	EXPECT_NEAR(10, of_process(stored, 4100002, "/busy_percent"), 0.001);
	EXPECT_STREQ("no_previous_reading", reason_of(stored, "busy_ns"));
	EXPECT_STREQ("no_previous_reading", reason_of(stored, "activities_percent"));
	EXPECT_STREQ("132", property_value(info, "compute_units"));
}

TEST(a_capture_holds_mig_instances)
{
	json_object *card;

	NVML_OR_SKIP("mig");
	setenv("STAND_IN_LOADS", "4100001:70 4100002:21", 1);
	card = at(inquire("stat -n 1 -i 10ms -d " H200, recapture(NULL)), "/devices/0");
	EXPECT_NUMBER(2 << 20, number_at(card, "/partitions/1/memory_used_bytes"));
	EXPECT_NUMBER(4100002, number_at(card, "/partitions/1/processes/0/pid"));
}

TEST(damaged_answers_in_a_capture_cost_only_their_figures)
{
	static const char *const damage[] = {
		": >$f", "truncate -s 5 $f",
		"{ head -c 4 /dev/zero; yes | tr 'y\\n' '\\377' | head -c 4000; } >$f"
	};
	const char *root;

	NVML_OR_SKIP("mig");
	for (size_t i = 0; i < ARRAY_SIZE(damage); i++) {
		root = recapture(NULL);
		must("for f in %s/nvml/*/nvml[DGS]*; do %s; done", root, damage[i]);
		EXPECT_STREQ(H200,
			     text_at(inquire("stat -n 1 -i 10ms -d " H200, root), "/devices/0/id"));
		EXPECT_STREQ(H200, text_at(inquire("list -d " H200, root), "/devices/0/id"));
	}
}

TEST(a_capture_with_no_answers_never_starts_the_libraries)
{
	const char *root = scratch_dir();

	NVML_OR_SKIP("");
	put_file(add_card(root, 0, H200, "nvidia", "10DE:2335"), "numa_node", "-1\n");
	EXPECT_TRUE(is_null(stat_device(root), "/busy_percent"));
	EXPECT_STREQ("no_such_reading",
		     text_at(property_of(at(inquire("info", root), "/devices/0"), "numa_node"),
			     "/reason"));
	inquire("doctor", root);
	EXPECT_EQ(-1, access(stand_in_log(), F_OK));
}

TEST_HARNESS_MAIN
