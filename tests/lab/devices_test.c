// SPDX-License-Identifier: GPL-2.0
/* Sensors, and the commands that describe cards, on a running kernel. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/dir.h"
#include "drmscope.h"
#include "support/devices.h"
#include "support/harness.h"
#include "support/lab.h"

#define DEVICE0 "/sys/bus/pci/devices/" CARD0
#define DRIVER	"/sys/bus/pci/drivers/amdgpu"
#define NVIDIA	"0000:e1:00.0"
/* Without privilege no BPF is loaded, which would take seconds and is not the point here. */
#define NO_BPF "setpriv --bounding-set -bpf,-sys_admin "
#define STAT   "exec " AS_USER "drmscope stat --json "

static json_object *check_of(json_object *doctor, const char *source)
{
	return find(doctor, "/checks", "source", source);
}

static double truth(const char *key)
{
	return number_at(lab_truth(CARD0), key);
}

static bool falls_asleep(void)
{
	char status[32] = "";

	for (int i = 0; i < 300 && !streq(status, "suspended"); i++) {
		sleep_ms(100);
		read_text_file(status, sizeof(status), DEVICE0 "/power/runtime_status");
	}
	return streq(status, "suspended");
}

static void allow_sleep(void)
{
	put_file(DEVICE0, "power/autosuspend_delay_ms", "500");
	put_file(DEVICE0, "power/control", "auto");
}

TEST(the_four_commands_describe_a_live_card)
{
	static const char *const same[] = { "/name",
					    "/temperatures_celsius",
					    "/clocks_hertz",
					    "/power_watts",
					    "/memory_used_bytes",
					    "/processes/0/pid",
					    "/processes/0/name",
					    "/processes/0/memory_used_bytes" };
	static const char *const working[] = { "scheduler", "fdinfo", "debugfs",
					       "kfd",	    "hwmon",  "grbm" };
	json_object *info, *doctor, *live, *captured;

	lab_reset("");
	start("exec gpuload --bypass --vram 64M --name holder --linger 600s");
	EXPECT_CONTAINS(must("drmscope list"), "2/2 devices are supported");
	info = at(inquire("info -d /dev/dri/renderD128", NULL), "/devices/0");
	EXPECT_STREQ("gfx1030", property_value(info, "compute_capability"));
	EXPECT_STREQ("GDDR6", property_value(info, "memory_type"));
	EXPECT_STREQ("256", property_value(info, "memory_bus_bits"));
	EXPECT_STREQ("4", property_value(info, "shader_engines"));

	doctor = inquire("doctor", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(working); i++) {
		EXPECT_STREQ("works", text_at(check_of(doctor, working[i]), "/status"))
		TH_LOG("%s", working[i]);
	}
	EXPECT_STREQ("not_offered", text_at(check_of(doctor, "pins"), "/status"));

	captured = stat_device(recapture(NULL));
	live = at(parse_json(must(NO_BPF "drmscope stat --json -n 1")), "/devices/0");
	EXPECT_STREQ("holder", text_at(captured, "/processes/0/name"));
	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		EXPECT_STREQ(text_at(live, same[i]), text_at(captured, same[i]));
}

TEST(a_device_is_found_by_an_open_node)
{
	struct drmscope_device *device;
	struct drmscope *monitor;

	lab_reset("");
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	ASSERT_EQ(0,
		  drmscope_device_open_fd(monitor, open("/dev/dri/renderD129", O_RDONLY), &device));
	EXPECT_STREQ(CARD1, drmscope_device_find_property(device, "id")->text);
	EXPECT_EQ(-ENODEV, drmscope_device_open_fd(monitor, open("/dev/null", O_RDONLY), &device));
	EXPECT_EQ(-EBADF, drmscope_device_open_fd(monitor, -1, &device));
}

TEST(an_idle_card_falls_asleep_under_watch_and_no_command_wakes_it)
{
	struct child stat;
	double resumes, reads;

	lab_reset("");
	stat = start(STAT "-i 250ms -d " CARD0 " >/dev/null");
	sleep_ms(5000); /* until it reads pcie_bw too */
	allow_sleep();
	ASSERT_TRUE(falls_asleep());
	finish(&stat, SIGTERM);

	resumes = truth("/resumes");
	reads = truth("/sensor_reads");
	EXPECT_STREQ("suspended", text_at(inquire("list", NULL), "/devices/0/state"));
	EXPECT_STREQ("suspended",
		     text_at(property_of(at(inquire("info", NULL), "/devices/0"), "memory_type"),
			     "/reason"));
	EXPECT_STREQ("skipped",
		     text_at(check_of(parse_json(must(AS_USER "drmscope doctor --json")), "hwmon"),
			     "/status"));
	EXPECT_STREQ("suspended", reason_of(stat_device(recapture(NULL)), "power_watts"));
	EXPECT_NUMBER(resumes, truth("/resumes"));
	EXPECT_NUMBER(reads, truth("/sensor_reads"));
}

static void filter_bpf(unsigned int action)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(program), program }))
		give_up("setting a filter: %s", strerror(errno));
}

TEST(doctor_tells_a_lack_of_privilege_from_a_seccomp_filter)
{
	json_object *doctor;

	lab_reset("");
	filter_bpf(SECCOMP_RET_ALLOW);
	doctor = parse_json(must(AS_USER "drmscope doctor --json"));
	EXPECT_CONTAINS(text_at(check_of(doctor, "scheduler"), "/remedy"), "cap_bpf,cap_perfmon");
	EXPECT_CONTAINS(text_at(check_of(doctor, "fdinfo"), "/remedy"), "CAP_SYS_PTRACE");
	EXPECT_STREQ("permission_denied", text_at(check_of(doctor, "debugfs"), "/reason"));

	filter_bpf(SECCOMP_RET_ERRNO | EPERM);
	EXPECT_CONTAINS(text_at(check_of(inquire("doctor", NULL), "scheduler"), "/detail"),
			"seccomp");
	filter_bpf(SECCOMP_RET_KILL_PROCESS);
	EXPECT_CONTAINS(text_at(check_of(inquire("doctor", NULL), "scheduler"), "/detail"),
			"seccomp");
}

static json_object *next_card(struct child *stat, const char *id)
{
	const char *line = next_line(stat);

	if (!line)
		give_up("stat ended: %s", finish(stat, 0).err);
	return device_in(parse_json(line), id);
}

TEST(sensors_follow_the_load_and_totals_outlive_the_card)
{
	struct child stat, load;
	json_object *before, *after;
	int files[2];

	lab_reset("");
	load = start("exec gpuload --job 100ms --batch 10 --count 0");
	stat = start(STAT "--block-rate 0");
	for (int i = 0;
	     !(number_at(before = next_card(&stat, CARD0), "/pcie_bytes_per_second/sent") > 0); i++)
		ASSERT_GT(60, i);
	EXPECT_WITHIN_PERCENT(1e6 * 256, number_at(before, "/pcie_bytes_per_second/sent"), 10);
	EXPECT_WITHIN_PERCENT(2500e6, number_at(before, "/clocks_hertz/graphics"), 10);
	EXPECT_WITHIN_PERCENT(1800, number_at(before, "/fans_rpm/fan1"), 10);
	EXPECT_WITHIN_PERCENT(1.15, number_at(before, "/voltages_volts/vddgfx"), 10);
	EXPECT_NUMBER(256 << 20, number_at(before, "/visible_memory_total_bytes"));
	finish(&load, SIGTERM);

	for (int round = 0; round < 2; round++) {
		put_file(DRIVER, "unbind", CARD0);
		while ((after = next_card(&stat, CARD0)))
			before = after;
		put_file(DRIVER, "bind", CARD0);
		while (!(after = next_card(&stat, CARD0)))
			;
		EXPECT_BETWEEN(0, 1000,
			       number_at(after, "/energy_joules") -
				       number_at(before, "/energy_joules"));
		EXPECT_BETWEEN(0, 1e10,
			       number_at(after, "/busy_ns") - number_at(before, "/busy_ns"));
		for (int i = 0; i < 6; i++) /* until it has opened all that it reads */
			before = next_card(&stat, CARD0);
		files[round] = count_lines(must("ls /proc/%d/fd", stat.pid));
	}
	EXPECT_EQ(files[0], files[1]);
}

/* Hides @dir from this test alone. */
static void cover(const char *dir)
{
	if (unshare(CLONE_NEWNS))
		give_up("unshare: %s", strerror(errno));
	must("mount --make-rprivate / && mount -t tmpfs none %s", dir);
}

/*
 * The simulated card has no PMU, so the kernel's cpu-clock event stands in for an engine that never
 * rests. At Debian's default level of paranoia, CAP_PERFMON is not enough.
 */
static void cover_pmus(void)
{
	cover("/sys/bus/event_source/devices");
	put_file("/proc/sys/kernel", "perf_event_paranoid", "2");
}

TEST(xe_s_load_comes_from_the_ticks_of_its_pmu)
{
	static const char pmu[] = "/sys/bus/event_source/devices/xe_0000_00_10.0";
	json_object *report;

	lab_reset("driver=xe");
	cover_pmus();
	put_file(pmu, "type", "1\n");
	put_file(pmu, "format/event", "config:0-11\n");
	put_file(pmu, "format/engine_instance", "config:12-19\n");
	put_file(pmu, "format/engine_class", "config:20-27\n");
	put_file(pmu, "format/gt", "config:60-63\n");
	put_file(pmu, "events/engine-active-ticks", "event=0x00\n");
	put_file(pmu, "events/engine-total-ticks", "event=0x00\n");
	report = parse_json(must(NO_BPF "drmscope stat --json -n 3 | tail -n 1"));
	EXPECT_NEAR(100, number_at(report, "/devices/0/driver_busy_percent"), 10);
	EXPECT_TRUE(is_null(report, "/devices/1/driver_busy_percent"));
}

TEST(i915_s_load_comes_from_its_pmu_where_that_is_allowed)
{
	static const char pmu[] = "/sys/bus/event_source/devices/i915_0000_00_10.0";
	json_object *card;

	lab_reset("driver=i915");
	cover_pmus();
	put_file(pmu, "type", "1\n");
	put_file(pmu, "cpumask", "0-1\n");
	put_file(pmu, "events/rcs0-busy", "config=0x0\n");
	card = at(parse_json(must(NO_BPF "drmscope stat --json -n 1")), "/devices/0");
	EXPECT_NEAR(100, number_at(card, "/driver_busy_percent"), 10);
	EXPECT_STREQ("pmu", text_at(card, "/sources/busy_percent"));
	card = at(parse_json(must(STAT "-n 1")), "/devices/0");
	EXPECT_STREQ("permission_denied", reason_of(card, "driver_busy_percent"));
}

TEST(nvidia_s_libraries_are_started_only_for_a_card_that_is_awake)
{
	static const char device[] = "/sys/bus/pci/devices/" NVIDIA;
	const char *log = formatted("%s/log", scratch_dir());
	json_object *card;

	lab_reset("");
	cover("/sys/bus/pci");
	put_file(device, "uevent", "DRIVER=nvidia\nPCI_ID=10DE:2330\n");
	put_file("/sys/bus/pci/drivers/nvidia", NVIDIA, "");
	card = at(parse_json(must(STAT "-n 1 -d " NVIDIA)), "/devices/0");
	EXPECT_STREQ("library_not_found", reason_of(card, "busy_percent"));
	EXPECT_CONTAINS(text_at(card, "/unavailable/power_watts/detail"), "libnvidia-ml.so.1");
	EXPECT_CONTAINS(must(AS_USER "drmscope doctor -d " NVIDIA),
			"install the driver's libnvidia-ml");

	setenv("LD_LIBRARY_PATH", stand_in_dir(), 1);
	setenv("STAND_IN_LOG", log, 1);
	put_file(device, "power/runtime_status", "suspended\n");
	must("for c in 'stat -n 1' list info doctor 'capture -o /dev/null'; do " NO_BPF
	     "drmscope $c -d " NVIDIA " || exit; done");
	EXPECT_EQ(-1, access(log, F_OK));

	put_file(device, "power/runtime_status", "active\n");
	EXPECT_STREQ("9.0",
		     text_at(inquire("list -d " NVIDIA, NULL), "/devices/0/compute_capability"));
	EXPECT_EQ(0, access(log, F_OK));
}

TEST_HARNESS_MAIN
