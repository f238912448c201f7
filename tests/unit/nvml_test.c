// SPDX-License-Identifier: GPL-2.0
/* The sensor of NVIDIA's cards over minutes, with the stand-in for NVML and a made-up clock. */
#include <dlfcn.h>
#include <inttypes.h>

#include "common/values.h"
#include "monitor/gpu.h"
#include "sensor/sensor.h"
#include "support/nvidia.h"

#define WATTS 120.653

static struct card card = { .id = H200, .is_pci = true };
static struct sensor_context context = { .card = &card, .now_ns = 1000 * NS_PER_SEC };
static struct arena arena;

static const struct drmscope_record *read_after(uint64_t ms)
{
	struct drmscope_record *record = record_new(&arena);

	if (!context.state) {
		context.state = calloc(1, nvml_sensor.state_size);
		if (!dlopen(formatted("%s/libnvidia-ml.so.1", stand_in_dir()), RTLD_NOW))
			give_up("%s", dlerror());
	}
	context.now_ns += ms * NS_PER_MS;
	setenv("STAND_IN_NOW_NS", formatted("%" PRIu64, context.now_ns), 1);
	nvml_sensor.read(&context, record);
	return record;
}

static double member(const struct drmscope_record *record, enum drmscope_metric metric,
		     const char *label)
{
	return number_in(record_valid_member(record, metric, label));
}

static double joules_after(uint64_t ms)
{
	return member(read_after(ms), DRMSCOPE_ENERGY_JOULES, NULL);
}

TEST(energy_is_true_over_a_minute_with_few_slow_calls)
{
	double joules;

	NVML_OR_SKIP("power_reads_low");
	joules = joules_after(0);
	for (int second = 1; second <= 60; second++) {
		joules = joules_after(1000);
		EXPECT_WITHIN_PERCENT(WATTS * second, joules, 10.1);
	}
	EXPECT_WITHIN_PERCENT(WATTS * 60, joules, 0.01);
	EXPECT_EQ(5, calls_of("nvmlDeviceGetTotalEnergyConsumption"));
	EXPECT_EQ(2 * 5, calls_of("nvmlDeviceGetTemperatureThreshold"));
}

TEST(energy_that_ran_ahead_never_falls_and_is_not_counted_twice)
{
	double joules;

	NVML_OR_SKIP("power_reads_high");
	joules = joules_after(0);
	for (int second = 1; second <= 25; second++) {
		double previous = joules;

		joules = joules_after(1000);
		EXPECT_TRUE(joules >= previous);
	}
	EXPECT_WITHIN_PERCENT(WATTS * 30, joules_after(5000), 0.01);
}

TEST(no_run_of_a_command_gets_the_correction_of_earlier_ones)
{
	double joules;

	NVML_OR_SKIP("power_reads_low");
	card.measures_command = true;
	joules = joules_after(0);
	for (int second = 1; second <= 20; second++) {
		double previous = joules;

		joules = joules_after(1000);
		EXPECT_WITHIN_PERCENT(0.9 * WATTS, joules - previous, 0.1);
	}
}

TEST(close_and_distant_readings_do_not_use_the_mean_power_of_a_second)
{
	NVML_OR_SKIP("power_reads_low");
	joules_after(0);
	EXPECT_WITHIN_PERCENT(WATTS * 0.1, joules_after(100), 0.1);
	EXPECT_EQ(1, calls_of("nvmlDeviceGetTotalEnergyConsumption"));
	EXPECT_WITHIN_PERCENT(WATTS * 3.1, joules_after(3000), 0.1);
}

TEST(time_throttled_is_found_under_the_ids_of_each_version)
{
	static const struct {
		const char *traps;
		double sw_thermal_ns, power_brake_ns;
	} versions[] = { { "", 1e9, 3e9 }, { "r575", 1e9, 3e9 }, { "r535", 7e9, -1 } };

	NVML_OR_SKIP("");
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		const struct drmscope_record *record;

		setenv("STAND_IN_TRAPS", versions[i].traps, 1);
		record = read_after(15000);
		EXPECT_NUMBER(versions[i].sw_thermal_ns,
			      member(record, DRMSCOPE_THROTTLED_NS, "sw_thermal"));
		EXPECT_NUMBER(versions[i].power_brake_ns,
			      fmax(member(record, DRMSCOPE_THROTTLED_NS, "power_brake"), -1));
	}
}

TEST(time_throttled_is_current_while_the_card_is_throttled)
{
	double before;

	NVML_OR_SKIP("throttled");
	before = member(read_after(0), DRMSCOPE_THROTTLED_NS, "power_cap");
	EXPECT_NUMBER(before + 0.5e9, member(read_after(1000), DRMSCOPE_THROTTLED_NS, "power_cap"));
}

TEST(nvlink_s_traffic_comes_from_its_counters_without_gpm)
{
	const struct drmscope_record *record;

	NVML_OR_SKIP("");
	card = (struct card){ .id = A100, .is_pci = true };
	EXPECT_EQ(DRMSCOPE_NO_PREVIOUS_READING,
		  drmscope_record_get(read_after(0), DRMSCOPE_NVLINK_BYTES_PER_SECOND)->reason);
	record = read_after(2000);
	EXPECT_NUMBER(1024e6, member(record, DRMSCOPE_NVLINK_BYTES_PER_SECOND, "sent"));
	EXPECT_NUMBER(2048e6, member(record, DRMSCOPE_NVLINK_BYTES_PER_SECOND, "received"));
}

/* Whether a card that may suspend is read again right after a reading that showed no work. */
static bool reads_idle_card(unsigned int flags, const char *runtime_status)
{
	static struct job_source no_sources[MAX_SOURCES];
	static struct gpu_history history;
	const struct drmscope_options options = { .flags = flags };
	struct gpu *gpu;
	bool reads;

	copy_text(card.path, sizeof(card.path), scratch_dir());
	must("cd %s && mkdir -p power && echo 0x10de >vendor && echo auto >power/control && "
	     "echo %s >power/runtime_status",
	     card.path, runtime_status);
	card.traits.nvml_lists_processes = true;
	gpu = gpu_new(&card, &history, no_sources, &options);
	if (!gpu)
		give_up("out of memory");
	gpu->readings = 2;
	gpu->woken_ns = monotonic_ns();
	gpu_request_jobs(gpu, gpu->woken_ns);
	reads = gpu->status.may_wake;
	gpu_free(gpu);
	return reads;
}

TEST(a_card_that_is_awake_is_read_throughout_a_measured_command)
{
	EXPECT_FALSE(reads_idle_card(0, "active"));
	EXPECT_TRUE(reads_idle_card(DRMSCOPE_MEASURES_COMMAND, "active"));
	EXPECT_FALSE(reads_idle_card(DRMSCOPE_MEASURES_COMMAND, "suspended"));
}

TEST_HARNESS_MAIN
