// SPDX-License-Identifier: MIT
/* The sensors of a card under NVIDIA's own driver, which shows them only through NVML. */
#include <stdio.h>

#include "device/nvidia.h"
#include "device/power.h"
#include "sensor/energy.h"

#define SOURCE "nvml"

struct reader {
	struct nvml nvml;
	struct unavailable
		closed; /* why the library could not be opened; valid after a good reading */
	struct energy_meter meter;
};

/* What is absent when the library is. */
static const enum drmscope_metric offered[] = {
	DRMSCOPE_BUSY_PERCENT,
	DRMSCOPE_BUSY_NS,
	DRMSCOPE_DRIVER_BUSY_PERCENT,
	DRMSCOPE_MEMORY_BUSY_PERCENT,
	DRMSCOPE_MEDIA_BUSY_PERCENT,
	DRMSCOPE_MEMORY_USED_BYTES,
	DRMSCOPE_MEMORY_TOTAL_BYTES,
	DRMSCOPE_ECC_CORRECTED_ERRORS,
	DRMSCOPE_ECC_UNCORRECTED_ERRORS,
	DRMSCOPE_TEMPERATURES_CELSIUS,
	DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS,
	DRMSCOPE_FAN_PERCENT,
	DRMSCOPE_POWER_WATTS,
	DRMSCOPE_POWER_CAP_WATTS,
	DRMSCOPE_ENERGY_JOULES,
	DRMSCOPE_CLOCKS_HERTZ,
	DRMSCOPE_PERFORMANCE_LEVEL,
	DRMSCOPE_THROTTLED,
	DRMSCOPE_THROTTLE_REASONS,
};

/* Whether the call succeeded. If not, @metric gets the reason. */
static bool got(const struct nvml *nvml, int code, enum drmscope_metric metric,
		struct drmscope_record *record)
{
	struct unavailable why;

	if (!code)
		return true;
	nvml_explain(nvml, code, &why);
	record_absent(record, metric, why.reason, "%s", why.detail);
	return false;
}

static void read_load(const struct nvml *nvml, struct drmscope_record *record)
{
	unsigned int encoder = 0, decoder = 0, period_us;
	struct nv_utilization load = { 0 };
	int code = NVML_GET(nvml, utilization, &load), encoder_code;

	if (got(nvml, code, DRMSCOPE_DRIVER_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_DRIVER_BUSY_PERCENT, SOURCE, load.gpu);
	if (got(nvml, code, DRMSCOPE_MEMORY_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_MEMORY_BUSY_PERCENT, SOURCE, load.memory);
	got(nvml, code, DRMSCOPE_BUSY_PERCENT, record);

	encoder_code = NVML_GET(nvml, encoder, &encoder, &period_us);
	code = NVML_GET(nvml, decoder, &decoder, &period_us);
	if (got(nvml, encoder_code ? code : NV_SUCCESS, DRMSCOPE_MEDIA_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_MEDIA_BUSY_PERCENT, SOURCE,
			    max_u64(encoder_code ? 0 : encoder, code ? 0 : decoder));
}

static void read_memory(const struct nvml *nvml, struct drmscope_record *record)
{
	static const enum drmscope_metric errors[] = {
		[NV_MEMORY_ERROR_TYPE_CORRECTED] = DRMSCOPE_ECC_CORRECTED_ERRORS,
		[NV_MEMORY_ERROR_TYPE_UNCORRECTED] = DRMSCOPE_ECC_UNCORRECTED_ERRORS,
	};
	struct nv_memory_v2 newer = { .version = NV_MEMORY_V2 };
	int code = NVML_GET(nvml, memory_v2, &newer);
	struct nv_memory memory = { .total = newer.total, .used = newer.used };
	unsigned long long count = 0;

	/* The older call counts what the driver reserves as used. */
	if (code)
		code = NVML_GET(nvml, memory, &memory);
	if (got(nvml, code, DRMSCOPE_MEMORY_USED_BYTES, record))
		record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, SOURCE, memory.used);
	if (got(nvml, code, DRMSCOPE_MEMORY_TOTAL_BYTES, record))
		record_u64(record, DRMSCOPE_MEMORY_TOTAL_BYTES, SOURCE, memory.total);
	for (size_t type = 0; type < ARRAY_SIZE(errors); type++)
		if (got(nvml, NVML_GET(nvml, ecc, type, NV_VOLATILE_ECC, &count), errors[type],
			record))
			record_u64(record, errors[type], SOURCE, count);
}

static void read_temperatures(const struct nvml *nvml, struct drmscope_record *record)
{
	static const enum drmscope_metric limits[] = {
		[NV_TEMPERATURE_THRESHOLD_SHUTDOWN] = DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS,
		[NV_TEMPERATURE_THRESHOLD_SLOWDOWN] = DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	};
	struct nv_temperature newer = { NV_TEMPERATURE_V1, NV_TEMPERATURE_GPU, 0 };
	int code = NVML_GET(nvml, temperature_v, &newer);
	unsigned int celsius = newer.celsius;

	if (code)
		code = NVML_GET(nvml, temperature, NV_TEMPERATURE_GPU, &celsius);
	if (got(nvml, code, DRMSCOPE_TEMPERATURES_CELSIUS, record))
		record_member_real(record, DRMSCOPE_TEMPERATURES_CELSIUS, "gpu", SOURCE,
				   (int)celsius);
	for (size_t type = 0; type < ARRAY_SIZE(limits); type++)
		if (got(nvml, NVML_GET(nvml, threshold, type, &celsius), limits[type], record))
			record_member_real(record, limits[type], "gpu", SOURCE, celsius);
}

static void read_simple(const struct nvml *nvml, struct drmscope_record *record)
{
	const struct {
		int (*get)(nv_device device, unsigned int *value);
		enum drmscope_metric metric;
		double per_unit;
	} figures[] = {
		{ nvml->fan, DRMSCOPE_FAN_PERCENT, 1 },
		{ nvml->power, DRMSCOPE_POWER_WATTS, 1000 },
		{ nvml->power_limit, DRMSCOPE_POWER_CAP_WATTS, 1000 },
		{ nvml->link_generation, DRMSCOPE_PCIE_GENERATION, 1 },
		{ nvml->link_width, DRMSCOPE_PCIE_LANES, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		enum drmscope_metric metric = figures[i].metric;
		unsigned int value;

		if (!figures[i].get ||
		    !got(nvml, figures[i].get(nvml->device, &value), metric, record))
			continue;
		if (drmscope_metric_info(metric)->type == DRMSCOPE_TYPE_REAL)
			record_real(record, metric, SOURCE, value / figures[i].per_unit);
		else
			record_u64(record, metric, SOURCE, value);
	}
}

static void read_clocks(const struct nvml *nvml, struct drmscope_record *record)
{
	static const char *const domains[] = {
		[NV_CLOCK_GRAPHICS] = "graphics",
		[NV_CLOCK_SM] = "sm",
		[NV_CLOCK_MEM] = "memory",
		[NV_CLOCK_VIDEO] = "video",
	};
	unsigned int value = 0;
	char level[16];

	for (size_t type = 0; type < ARRAY_SIZE(domains); type++)
		if (got(nvml, NVML_GET(nvml, clock, type, &value), DRMSCOPE_CLOCKS_HERTZ, record))
			record_member_u64(record, DRMSCOPE_CLOCKS_HERTZ, domains[type], SOURCE,
					  value * UINT64_C(1000000));
	if (got(nvml, NVML_GET(nvml, state, &value), DRMSCOPE_PERFORMANCE_LEVEL, record) &&
	    value != NV_PSTATE_UNKNOWN) {
		snprintf(level, sizeof(level), "P%u", value);
		record_text(record, DRMSCOPE_PERFORMANCE_LEVEL, SOURCE, level);
	}
}

/* Being idle, and clocks that the user or the display chose, are no throttling. */
static void read_throttling(const struct nvml *nvml, struct drmscope_record *record)
{
	static const struct {
		unsigned int bit;
		const char *name;
	} reasons[] = {
		{ NV_REASON_POWER_CAP, "power_cap" },	{ NV_REASON_HW_SLOWDOWN, "hw_slowdown" },
		{ NV_REASON_SYNC_BOOST, "sync_boost" }, { NV_REASON_SW_THERMAL, "sw_thermal" },
		{ NV_REASON_HW_THERMAL, "hw_thermal" }, { NV_REASON_POWER_BRAKE, "power_brake" },
	};
	unsigned long long bits = 0;
	int code =
		nvml->reasons ? NVML_GET(nvml, reasons, &bits) : NVML_GET(nvml, old_reasons, &bits);
	bool throttled = false;

	got(nvml, code, DRMSCOPE_THROTTLE_REASONS, record);
	if (!got(nvml, code, DRMSCOPE_THROTTLED, record))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (!(bits & reasons[i].bit))
			continue;
		record_member_u64(record, DRMSCOPE_THROTTLE_REASONS, reasons[i].name, SOURCE, true);
		throttled = true;
	}
	record_u64(record, DRMSCOPE_THROTTLED, SOURCE, throttled);
	record_empty_family(record, DRMSCOPE_THROTTLE_REASONS, SOURCE);
}

static bool open_library(struct reader *reader, const struct sensor_context *context)
{
	if (reader->nvml.library)
		return true;
	if ((!context->rescan && reader->closed.reason == DRMSCOPE_LIBRARY_NOT_FOUND) ||
	    !nvml_open(&reader->nvml, context->card, &reader->closed))
		return false;
	reader->closed.reason = DRMSCOPE_VALID;
	return true;
}

/* An open library holds the card's node. But starting it is slow, so on a card that cannot sleep
 * anyway it stays open. */
static void let_sleep(struct reader *reader, const struct sensor_context *context)
{
	if (power_read(context->device).may_sleep)
		nvml_close(&reader->nvml);
}

static void read_card(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = { .source = SOURCE, .per_joule = 1000 };
	struct reader *reader = context->state;
	struct nvml *nvml = &reader->nvml;
	unsigned long long millijoules = 0;

	if (open_library(reader, context)) {
		read_load(nvml, record);
		read_memory(nvml, record);
		read_temperatures(nvml, record);
		read_simple(nvml, record);
		read_clocks(nvml, record);
		read_throttling(nvml, record);
		if (got(nvml, NVML_GET(nvml, energy, &millijoules), DRMSCOPE_ENERGY_JOULES, record))
			energy.counter = "NVML's counter";
		energy.count = millijoules;
		let_sleep(reader, context);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(offered); i++)
			record_absent(record, offered[i], reader->closed.reason, "%s",
				      reader->closed.detail);
	}
	energy_update(&reader->meter, context, &energy, record);
}

/* Each call measures for 20 ms. NVML's KB is taken as 1,024 bytes, as nvtop takes it. */
static void read_traffic(const struct sensor_context *context, struct drmscope_record *record)
{
	static const char *const directions[] = {
		[NV_PCIE_UTIL_TX_BYTES] = "sent",
		[NV_PCIE_UTIL_RX_BYTES] = "received",
	};
	const enum drmscope_metric metric = DRMSCOPE_PCIE_BYTES_PER_SECOND;
	struct reader *reader = context->state;
	const struct nvml *nvml = &reader->nvml;
	unsigned int kib = 0;

	if (!open_library(reader, context)) {
		record_absent(record, metric, reader->closed.reason, "%s", reader->closed.detail);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
		if (got(nvml, NVML_GET(nvml, throughput, i, &kib), metric, record))
			record_member_u64(record, metric, directions[i], SOURCE,
					  kib * UINT64_C(1024));
	let_sleep(reader, context);
}

static void release(void *state)
{
	struct reader *reader = state;

	nvml_close(&reader->nvml);
}

const struct sensor nvml_sensor = {
	.name = SOURCE,
	.remedy = "install the driver's " NVML_LIBRARY
		  " (Debian: libnvidia-ml1) and allow /dev/nvidia*; "
		  "in a container, set NVIDIA_DRIVER_CAPABILITIES=utility",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct reader),
	.apis = API_NVML,
	.read = read_card,
	.release = release,
};

/* It has no name, since whatever doctor could say of it has been said of the source above. */
const struct sensor nvml_traffic_sensor = {
	.class = SENSOR_SLOW,
	.state_size = sizeof(struct reader),
	.apis = API_NVML,
	.read = read_traffic,
	.release = release,
};
