// SPDX-License-Identifier: MIT
/* amdgpu's gpu_metrics file, for the figures that hwmon and sysfs have not given. */
#include "model/gpu_metrics.h"

#include <errno.h>
#include <stdio.h>

#include "sensor/sensor.h"

#define SOURCE "gpu_metrics"

#define HOTSPOT_BIT	       36
#define HOTSPOT_MARGIN_CELSIUS 10
#define USUAL_CRITICAL_CELSIUS 100

struct table_state {
	struct energy_meter meter;
	bool has_previous;
	struct gpu_metrics previous;
};

static const struct figure {
	enum gpu_metrics_field field;
	enum drmscope_metric metric;
	const char *label;
	double scale;
} figures[] = {
	{ GM_GFX_ACTIVITY, DRMSCOPE_DRIVER_BUSY_PERCENT, NULL, 0.01 },
	{ GM_UMC_ACTIVITY, DRMSCOPE_MEMORY_BUSY_PERCENT, NULL, 0.01 },
	{ GM_MM_ACTIVITY, DRMSCOPE_MEDIA_BUSY_PERCENT, NULL, 0.01 },
	{ GM_DRAM_READS, DRMSCOPE_MEMORY_BYTES_PER_SECOND, "read", 1e6 },
	{ GM_DRAM_WRITES, DRMSCOPE_MEMORY_BYTES_PER_SECOND, "written", 1e6 },
	{ GM_TEMP_EDGE, DRMSCOPE_TEMPERATURES_CELSIUS, "edge", 0.01 },
	{ GM_TEMP_HOTSPOT, DRMSCOPE_TEMPERATURES_CELSIUS, "junction", 0.01 },
	{ GM_TEMP_MEM, DRMSCOPE_TEMPERATURES_CELSIUS, "mem", 0.01 },
	{ GM_TEMP_VR_GFX, DRMSCOPE_TEMPERATURES_CELSIUS, "vrgfx", 0.01 },
	{ GM_TEMP_VR_SOC, DRMSCOPE_TEMPERATURES_CELSIUS, "vrsoc", 0.01 },
	{ GM_TEMP_VR_MEM, DRMSCOPE_TEMPERATURES_CELSIUS, "vrmem", 0.01 },
	{ GM_TEMP_SOC, DRMSCOPE_TEMPERATURES_CELSIUS, "soc", 0.01 },
	{ GM_TEMP_SKIN, DRMSCOPE_TEMPERATURES_CELSIUS, "skin", 0.01 },
	{ GM_FAN_RPM, DRMSCOPE_FANS_RPM, "fan1", 1 },
	{ GM_SOCKET_POWER, DRMSCOPE_POWER_WATTS, NULL, 0.001 },
	{ GM_GFX_POWER, DRMSCOPE_RAIL_POWERS_WATTS, "gfx", 0.001 },
	{ GM_SOC_POWER, DRMSCOPE_RAIL_POWERS_WATTS, "soc", 0.001 },
	{ GM_CPU_POWER, DRMSCOPE_RAIL_POWERS_WATTS, "cpu", 0.001 },
	{ GM_APU_POWER, DRMSCOPE_RAIL_POWERS_WATTS, "apu", 0.001 },
	{ GM_VOLTAGE_GFX, DRMSCOPE_VOLTAGES_VOLTS, "vddgfx", 0.001 },
	{ GM_VOLTAGE_SOC, DRMSCOPE_VOLTAGES_VOLTS, "vddsoc", 0.001 },
	{ GM_VOLTAGE_MEM, DRMSCOPE_VOLTAGES_VOLTS, "vddmem", 0.001 },
	{ GM_GFXCLK, DRMSCOPE_CLOCKS_HERTZ, "graphics", 1e6 },
	{ GM_UCLK, DRMSCOPE_CLOCKS_HERTZ, "memory", 1e6 },
	{ GM_SOCCLK, DRMSCOPE_CLOCKS_HERTZ, "soc", 1e6 },
	{ GM_FCLK, DRMSCOPE_CLOCKS_HERTZ, "fabric", 1e6 },
	{ GM_VCLK, DRMSCOPE_CLOCKS_HERTZ, "video", 1e6 },
	{ GM_DCLK, DRMSCOPE_CLOCKS_HERTZ, "decode", 1e6 },
	{ GM_PCIE_LANES, DRMSCOPE_PCIE_LANES, NULL, 1 },
};

/* The bits of GM_THROTTLE_REASONS, in groups of 16: power, current, temperature and other. */
static const char *const reasons[4][16] = {
	{ "ppt0", "ppt1", "ppt2", "ppt3", "spl", "fppt", "sppt", "sppt_apu" },
	{ "tdc_gfx", "tdc_soc", "tdc_mem", "tdc_vdd", "tdc_cvip", "edc_cpu", "edc_gfx", "apcc" },
	{ "temp_gpu", "temp_core", "temp_mem", "temp_edge", "temp_hotspot", "temp_soc",
	  "temp_vr_gfx", "temp_vr_soc", "temp_vr_mem0", "temp_vr_mem1", "temp_liquid0",
	  "temp_liquid1", "vrhot0", "vrhot1", "prochot_cpu", "prochot_gfx" },
	{ [8] = "ppm", "fit" },
};

/* The counters from GM_HIT_PROCHOT on. */
static const char *const limits[16] = {
	"prochot", "ppt",      "spl",	    "fppt",	"sppt",	    "temp_socket",
	"temp_vr", "temp_mem", "temp_core", "temp_gpu", "temp_soc",
};

static void add_figure(struct drmscope_record *record, const struct gpu_metrics *metrics,
		       const struct figure *figure)
{
	uint64_t raw = metrics->fields[figure->field], whole;

	if (raw == GPU_METRICS_ABSENT)
		return;
	if (drmscope_metric_info(figure->metric)->type == DRMSCOPE_TYPE_REAL)
		record_member_real(record, figure->metric, figure->label, SOURCE,
				   raw * figure->scale);
	else if (!__builtin_mul_overflow(raw, (uint64_t)figure->scale, &whole))
		record_member_u64(record, figure->metric, figure->label, SOURCE, whole);
}

static void add_cores(struct drmscope_record *record, const struct gpu_metrics *metrics,
		      struct figure figure)
{
	char label[16];

	figure.label = label;
	for (int core = 0; core < GPU_METRICS_CORES; core++, figure.field++) {
		if (metrics->fields[figure.field] == GPU_METRICS_ABSENT)
			continue;
		snprintf(label, sizeof(label), "core%d", core);
		add_figure(record, metrics, &figure);
	}
}

/* RDNA3 and RDNA4 report hotspot throttling nearly all the time, even when they are cold. */
static bool hotspot_is_hot(const struct drmscope_record *record)
{
	const struct drmscope_value *now =
		record_valid_member(record, DRMSCOPE_TEMPERATURES_CELSIUS, "junction");
	const struct drmscope_value *limit =
		record_valid_member(record, DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS, "junction");

	return now &&
	       now->real >= (limit ? limit->real : USUAL_CRITICAL_CELSIUS) - HOTSPOT_MARGIN_CELSIUS;
}

static void add_reasons(struct drmscope_record *record, uint64_t bits,
			const char *const names[][16])
{
	record_u64(record, DRMSCOPE_THROTTLED, SOURCE, bits != 0);
	if (!bits)
		record_empty_family(record, DRMSCOPE_THROTTLE_REASONS, SOURCE);
	for (; bits; bits &= bits - 1) {
		int bit = __builtin_ctzll(bits);
		const char *name = names[bit / 16][bit % 16];

		record_member_u64(record, DRMSCOPE_THROTTLE_REASONS, name ? name : "other", SOURCE,
				  true);
	}
}

static void add_throttling(const struct table_state *state, const struct gpu_metrics *metrics,
			   struct drmscope_record *record)
{
	static const char why[] = "throttling takes two readings of the firmware's counters";
	uint64_t bits = metrics->fields[GM_THROTTLE_REASONS], grown = 0;
	bool has_counters = false;

	for (size_t i = 0; i < GM_FIELD_COUNT - GM_HIT_PROCHOT; i++) {
		uint64_t count = metrics->fields[GM_HIT_PROCHOT + i];

		if (count == GPU_METRICS_ABSENT)
			continue;
		has_counters = true;
		grown |= (uint64_t)(count > state->previous.fields[GM_HIT_PROCHOT + i]) << i;
	}

	if (bits != GPU_METRICS_ABSENT) {
		if (!hotspot_is_hot(record))
			bits &= ~(UINT64_C(1) << HOTSPOT_BIT);
		add_reasons(record, bits, reasons);
	} else if (has_counters && state->has_previous) {
		add_reasons(record, grown, &limits);
	} else if (has_counters) {
		record_absent(record, DRMSCOPE_THROTTLED, DRMSCOPE_NO_PREVIOUS_READING, why);
		record_absent(record, DRMSCOPE_THROTTLE_REASONS, DRMSCOPE_NO_PREVIOUS_READING, why);
	} else if (metrics->fields[GM_THROTTLE_STATUS] != GPU_METRICS_ABSENT) {
		record_u64(record, DRMSCOPE_THROTTLED, SOURCE,
			   metrics->fields[GM_THROTTLE_STATUS] != 0);
	}
}

static void add_all(const struct table_state *state, const struct gpu_metrics *metrics,
		    struct drmscope_record *record)
{
	unsigned int generation = link_generation_of(metrics->fields[GM_PCIE_SPEED]);

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		add_figure(record, metrics, &figures[i]);
	add_cores(record, metrics,
		  (struct figure){ GM_TEMP_CORE, DRMSCOPE_TEMPERATURES_CELSIUS, NULL, 0.01 });
	/* cpufreq numbers the cores in its own way, so the two must not be mixed. */
	if (!record_valid(record, DRMSCOPE_CPU_CLOCKS_HERTZ))
		add_cores(record, metrics,
			  (struct figure){ GM_CORE_CLOCK, DRMSCOPE_CPU_CLOCKS_HERTZ, NULL, 1e6 });
	if (generation)
		record_u64(record, DRMSCOPE_PCIE_GENERATION, SOURCE, generation);
	/* The kernel's header says GB/s, and AMD SMI shows the same number as Mb/s. */
	if (metrics->fields[GM_PCIE_BANDWIDTH] != GPU_METRICS_ABSENT)
		record_absent(record, DRMSCOPE_PCIE_BYTES_PER_SECOND, DRMSCOPE_NO_SUCH_READING,
			      "the firmware gives a figure, but its unit is not known");
	record_absent(record, DRMSCOPE_MEDIA_BUSY_PERCENT, DRMSCOPE_NO_SUCH_READING,
		      "the firmware reports no media activity");
	add_throttling(state, metrics, record);
}

/* Records the error for the figures that no other sensor gives. */
static void add_failure(const struct gpu_metrics *metrics, int err, struct drmscope_record *record)
{
	static const enum drmscope_metric own[] = { DRMSCOPE_MEDIA_BUSY_PERCENT, DRMSCOPE_THROTTLED,
						    DRMSCOPE_THROTTLE_REASONS };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (err == -EPROTONOSUPPORT)
			record_absent(record, own[i], DRMSCOPE_NOT_BUILT_IN,
				      "this build cannot read version %u.%u of gpu_metrics",
				      metrics->format, metrics->revision);
		else
			sensor_note_error(record, own[i], NULL, SOURCE, err);
	}
}

static void read_table(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = { .source = SOURCE, .per_joule = 1 << 16 };
	struct table_state *state = context->state;
	uint8_t bytes[GPU_METRICS_BYTES];
	struct gpu_metrics metrics;
	ssize_t size = dir_read_bytes(context->device, SOURCE, bytes, sizeof(bytes));
	int err;

	if (size == -ENOENT || size == -EOPNOTSUPP)
		return;
	err = gpu_metrics_parse(bytes, size < 0 ? 0 : size, &metrics);
	if (size < 0)
		err = size;
	if (err)
		add_failure(&metrics, err, record);
	else
		add_all(state, &metrics, record);
	state->previous = metrics;
	state->has_previous = !err && card_is_live(context->card);

	energy.count = metrics.fields[GM_ENERGY];
	energy.counter = energy.count == GPU_METRICS_ABSENT ? NULL : SOURCE;
	energy_update(&state->meter, context, &energy, record);
}

const struct sensor gpu_metrics_sensor = {
	.name = SOURCE,
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct table_state),
	.apis = API_AMDGPU,
	.read = read_table,
};
