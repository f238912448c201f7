// SPDX-License-Identifier: GPL-2.0
/* NVIDIA's cards, through a stand-in for its libraries. Neither card is in sysfs. */
#include "support/devices.h"
#include "support/harness.h"

#include <signal.h>

#define FULL "0000:e1:00.0"
#define BARE "0000:e2:00.0"

static const char *log_path;

static bool use_stand_in(void)
{
	log_path = formatted("%s/log", scratch_dir());
	setenv("STAND_IN_LOG", log_path, 1);
	setenv("LD_LIBRARY_PATH", stand_in_dir(), 1);
	return access("/sys/bus/pci/drivers/nvidia", F_OK);
}

#define STAND_IN_OR_SKIP()   \
	if (!use_stand_in()) \
	SKIP(return, "this machine has NVIDIA's own driver")

static json_object *third_report(const char *card)
{
	return at(
		parse_json(must("exec drmscope stat --json -n 3 -i 100ms -d %s | tail -n 1", card)),
		"/devices/0");
}

TEST(a_card_with_no_drm_node_gives_all_of_nvml_s_figures)
{
	json_object *card;

	STAND_IN_OR_SKIP();
	card = third_report(FULL);
	EXPECT_STREQ("Stand-in 0", text_at(card, "/name"));
	EXPECT_NUMBER(63, number_at(card, "/busy_percent"));
	EXPECT_STREQ("nvml", text_at(card, "/sources/busy_percent"));
	EXPECT_NUMBER(21, number_at(card, "/memory_busy_percent"));
	EXPECT_NUMBER(9, number_at(card, "/media_busy_percent"));
	EXPECT_NUMBER(1000 << 20, number_at(card, "/memory_used_bytes"));
	EXPECT_NUMBER(58, number_at(card, "/temperature_celsius"));
	EXPECT_NUMBER(123.456, number_at(card, "/power_watts"));
	EXPECT_NUMBER(700, number_at(card, "/power_cap_watts"));
	EXPECT_BETWEEN(0, 15, number_at(card, "/energy_joules"));
	EXPECT_NUMBER(0, fmod(number_at(card, "/energy_joules"), 5));
	EXPECT_NUMBER(2619e6, number_at(card, "/clocks_hertz/memory"));
	EXPECT_STREQ("{ \"power_cap\": true, \"sw_thermal\": true }",
		     json_object_to_json_string(at(card, "/throttle_reasons")));
	EXPECT_STREQ("no_such_reading", reason_of(card, "fan_percent"));
	EXPECT_STREQ(must("grep -c ^init %s", log_path), must("grep -c ^shutdown %s", log_path));
}

TEST(pcie_traffic_is_read_without_being_waited_for)
{
	struct child stat;
	json_object *card;
	int reports = 0;

	STAND_IN_OR_SKIP();
	stat = start("exec drmscope stat --json -i 50ms -d " FULL);
	do
		card = at(parse_json(next_line(&stat)), "/devices/0");
	while (is_null(card, "/pcie_bytes_per_second") && ++reports < 200);
	finish(&stat, SIGTERM);
	EXPECT_NUMBER(5000000 * 1024.0, number_at(card, "/pcie_bytes_per_second/received"));
	EXPECT_NUMBER(300 * 1024, number_at(card, "/pcie_bytes_per_second/sent"));
}

TEST(each_process_is_listed_once_with_its_load_and_memory)
{
	json_object *card, *process;

	STAND_IN_OR_SKIP();
	card = third_report(FULL);
	EXPECT_EQ(40, length_at(card, "/processes"));
	process = find(card, "/processes", "name", "sh");
	EXPECT_NUMBER(60, number_at(process, "/busy_percent"));
	EXPECT_NUMBER(300 << 20, number_at(process, "/memory_used_bytes"));
	process = find(card, "/processes", "pid", "4100001");
	EXPECT_NUMBER(0, number_at(process, "/busy_percent"));
	EXPECT_TRUE(is_null(process, "/memory_used_bytes"));
}

TEST(each_of_nvml_s_errors_has_its_reason)
{
	json_object *card;

	STAND_IN_OR_SKIP();
	card = third_report(BARE);
	EXPECT_STREQ("no_such_reading", reason_of(card, "busy_percent"));
	EXPECT_STREQ("permission_denied", reason_of(card, "power_cap_watts"));
	EXPECT_STREQ("query_failed", reason_of(card, "temperature_celsius"));
	EXPECT_CONTAINS(text_at(card, "/unavailable/temperature_celsius/detail"), "GPU is lost");
	EXPECT_NUMBER(1500 << 20, number_at(card, "/memory_used_bytes"));
	EXPECT_STREQ("false", text_at(card, "/throttled"));
}

TEST(list_and_info_join_nvml_and_cuda_by_address)
{
	json_object *list, *card;

	STAND_IN_OR_SKIP();
	list = inquire("list -d " BARE " -d " FULL, NULL);
	card = at(list, "/devices/0");
	EXPECT_STREQ(FULL, text_at(card, "/id"));
	EXPECT_STREQ("partial", text_at(card, "/support"));
	EXPECT_STREQ("9.0", text_at(card, "/compute_capability"));
	EXPECT_STREQ("false", text_at(card, "/watchdog"));
	EXPECT_NUMBER(2, number_at(card, "/fp32_fp64_ratio"));
	EXPECT_NUMBER(0x2330, number_at(card, "/product_id"));
	EXPECT_STREQ("query_failed", reason_of(at(list, "/devices/1"), "watchdog"));
	card = at(inquire("info -d " FULL, NULL), "/devices/0");
	EXPECT_STREQ("132", property_value(card, "compute_units"));
	EXPECT_NUMBER(200e6, number_at(property_of(card, "power_cap_microwatts"), "/value/min"));
}

TEST(a_sysroot_never_starts_the_libraries)
{
	const char *root = scratch_dir();

	use_stand_in();
	add_card(root, 0, FULL, "nvidia", "10DE:2330");
	EXPECT_TRUE(is_null(stat_device(root), "/busy_percent"));
	inquire("info", root);
	inquire("doctor", root);
	EXPECT_EQ(-1, access(log_path, F_OK));
}

TEST_HARNESS_MAIN
