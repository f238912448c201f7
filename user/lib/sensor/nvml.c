// SPDX-License-Identifier: MIT
/* The sensors of a card under NVIDIA's own driver, which shows them only through NVML. */
#include "sensor/nvml.h"

#include <math.h>
#include <stdio.h>

/*
 * How often the slow calls are made, such as that for the energy counter, which takes 4.3 ms. It is
 * just under 15 s, so that readings a second apart make them every fifteenth time.
 */
#define SLOW_PERIOD_NS (14900 * NS_PER_MS)
/* NVML's power is the mean of the last second. It says too little of a longer interval... */
#define MAX_POWER_SPAN_NS (1500 * NS_PER_MS)
/* ...and lags behind a shorter one. */
#define LEAST_POWER_SPAN_NS (900 * NS_PER_MS)

struct reader {
	struct nvml_handle handle;
	uint64_t read_ns, slow_read_ns;

	/* From the slow calls. */
	struct nv_text name, uuid;
	struct {
		int code;
		unsigned int celsius;
	} limits[2];
	bool reads_nvlink;

	struct nvml_fields fields;
	struct nvlink_counts nvlink;

	struct energy_meter meter;
	int energy_code;
	unsigned long long counter_mj; /* its last value */
	double since_counter_mj;       /* the sum of power times time since then */
	uint64_t given_mj;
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
	DRMSCOPE_THROTTLED_NS,
	DRMSCOPE_REMAPPED_ROWS,
	DRMSCOPE_ROW_REMAPPING_PENDING,
	DRMSCOPE_ROW_REMAPPING_FAILED,
	DRMSCOPE_NVLINK_BYTES_PER_SECOND,
};

static void read_load(const struct nvml *nvml, struct drmscope_record *record)
{
	unsigned int encoder[2] = { 0 }, decoder[2] = { 0 }; /* a percent, and its period */
	struct nv_utilization load = { 0 };
	int code = NVML_GET(nvml, utilization, &load), encoder_code;

	if (nvml_got(nvml, code, DRMSCOPE_DRIVER_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_DRIVER_BUSY_PERCENT, NVML_SOURCE, load.gpu);
	if (nvml_got(nvml, code, DRMSCOPE_MEMORY_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_MEMORY_BUSY_PERCENT, NVML_SOURCE, load.memory);
	nvml_got(nvml, code, DRMSCOPE_BUSY_PERCENT, record);

	encoder_code = NVML_ASK(nvml, encoder, 0, &encoder, nvml->device, &encoder[0], &encoder[1]);
	code = NVML_ASK(nvml, decoder, 0, &decoder, nvml->device, &decoder[0], &decoder[1]);
	if (nvml_got(nvml, encoder_code ? code : NV_SUCCESS, DRMSCOPE_MEDIA_BUSY_PERCENT, record))
		record_real(record, DRMSCOPE_MEDIA_BUSY_PERCENT, NVML_SOURCE,
			    max_u64(encoder_code ? 0 : encoder[0], code ? 0 : decoder[0]));
}

static void read_ecc(const struct nvml *nvml, struct drmscope_record *record)
{
	static const enum drmscope_metric errors[] = {
		[NV_MEMORY_ERROR_TYPE_CORRECTED] = DRMSCOPE_ECC_CORRECTED_ERRORS,
		[NV_MEMORY_ERROR_TYPE_UNCORRECTED] = DRMSCOPE_ECC_UNCORRECTED_ERRORS,
	};
	unsigned long long count = 0;

	for (unsigned int type = 0; type < ARRAY_SIZE(errors); type++)
		if (nvml_got(nvml,
			     NVML_ASK(nvml, ecc, type, &count, nvml->device, type, NV_VOLATILE_ECC,
				      &count),
			     errors[type], record))
			record_u64(record, errors[type], NVML_SOURCE, count);
}

static void read_temperatures(const struct reader *reader, struct drmscope_record *record)
{
	static const enum drmscope_metric limits[] = {
		[NV_TEMPERATURE_THRESHOLD_SHUTDOWN] = DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS,
		[NV_TEMPERATURE_THRESHOLD_SLOWDOWN] = DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	};
	const struct nvml *nvml = &reader->handle.nvml;
	struct nv_temperature newer = { NV_TEMPERATURE_V1, NV_TEMPERATURE_GPU, 0 };
	int code = NVML_GET(nvml, temperature_v, &newer);
	unsigned int celsius = newer.celsius;

	if (code)
		code = NVML_GET_OF(nvml, temperature, NV_TEMPERATURE_GPU, &celsius);
	if (nvml_got(nvml, code, DRMSCOPE_TEMPERATURES_CELSIUS, record))
		record_member_real(record, DRMSCOPE_TEMPERATURES_CELSIUS, "gpu", NVML_SOURCE,
				   (int)celsius);
	for (size_t type = 0; type < ARRAY_SIZE(limits); type++)
		if (nvml_got(nvml, reader->limits[type].code, limits[type], record))
			record_member_real(record, limits[type], "gpu", NVML_SOURCE,
					   reader->limits[type].celsius);
}

static void read_simple(const struct nvml *nvml, struct drmscope_record *record)
{
	unsigned int values[5] = { 0 };
	const struct {
		int code;
		enum drmscope_metric metric;
		double per_unit;
	} figures[ARRAY_SIZE(values)] = {
		{ NVML_GET(nvml, fan, &values[0]), DRMSCOPE_FAN_PERCENT, 1 },
		{ NVML_GET(nvml, power, &values[1]), DRMSCOPE_POWER_WATTS, 1000 },
		{ NVML_GET(nvml, power_limit, &values[2]), DRMSCOPE_POWER_CAP_WATTS, 1000 },
		{ NVML_GET(nvml, link_generation, &values[3]), DRMSCOPE_PCIE_GENERATION, 1 },
		{ NVML_GET(nvml, link_width, &values[4]), DRMSCOPE_PCIE_LANES, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		enum drmscope_metric metric = figures[i].metric;

		if (!nvml_got(nvml, figures[i].code, metric, record))
			continue;
		if (drmscope_metric_info(metric)->type == DRMSCOPE_TYPE_REAL)
			record_real(record, metric, NVML_SOURCE, values[i] / figures[i].per_unit);
		else
			record_u64(record, metric, NVML_SOURCE, values[i]);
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

	for (unsigned int type = 0; type < ARRAY_SIZE(domains); type++)
		if (nvml_got(nvml, NVML_GET_OF(nvml, clock, type, &value), DRMSCOPE_CLOCKS_HERTZ,
			     record))
			record_member_u64(record, DRMSCOPE_CLOCKS_HERTZ, domains[type], NVML_SOURCE,
					  value * UINT64_C(1000000));
	if (nvml_got(nvml, NVML_GET(nvml, state, &value), DRMSCOPE_PERFORMANCE_LEVEL, record) &&
	    value != NV_PSTATE_UNKNOWN) {
		snprintf(level, sizeof(level), "P%u", value);
		record_text(record, DRMSCOPE_PERFORMANCE_LEVEL, NVML_SOURCE, level);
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
	int code = NVML_GET(nvml, reasons, &bits);
	bool throttled = false;

	if (code == NV_ERROR_FUNCTION_NOT_FOUND)
		code = NVML_GET(nvml, old_reasons, &bits);
	nvml_got(nvml, code, DRMSCOPE_THROTTLE_REASONS, record);
	if (!nvml_got(nvml, code, DRMSCOPE_THROTTLED, record))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (!(bits & reasons[i].bit))
			continue;
		record_member_u64(record, DRMSCOPE_THROTTLE_REASONS, reasons[i].name, NVML_SOURCE,
				  true);
		throttled = true;
	}
	record_u64(record, DRMSCOPE_THROTTLED, NVML_SOURCE, throttled);
	record_empty_family(record, DRMSCOPE_THROTTLE_REASONS, NVML_SOURCE);
}

/* The power over the last @span_ns, or a negative number if NVML cannot tell that. */
static double mean_milliwatts(const struct nvml *nvml, uint64_t span_ns,
			      const struct drmscope_record *record)
{
	const struct drmscope_value *power = record_valid(record, DRMSCOPE_POWER_WATTS);
	struct nv_field instant = { .id = NV_FI_DEV_POWER_INSTANT };

	if (!power || span_ns > MAX_POWER_SPAN_NS)
		return -1;
	if (span_ns >= LEAST_POWER_SPAN_NS)
		return power->real * 1000;
	nvml_get_fields(nvml, &instant, 1);
	return instant.code ? power->real * 1000 :
			      (double)nv_value_u64(instant.type, instant.value);
}

/* Between two readings of the slow counter, its value is worked out from the power. */
static void read_energy(struct reader *reader, uint64_t span_ns, bool slow_too,
			struct energy_reading *energy, struct drmscope_record *record)
{
	const struct nvml *nvml = &reader->handle.nvml;
	/* The counter's correction of the last 15 s would all go to one run of a command. */
	bool corrects = slow_too && !(nvml->card->measures_command && card_is_live(nvml->card));
	double milliwatts =
		corrects || reader->energy_code ? -1 : mean_milliwatts(nvml, span_ns, record);

	if (milliwatts >= 0) {
		reader->since_counter_mj += milliwatts * span_ns / NS_PER_SEC;
	} else {
		unsigned long long previous_mj = reader->counter_mj;

		reader->energy_code = NVML_GET(nvml, energy, &reader->counter_mj);
		reader->since_counter_mj = 0;
		if (reader->counter_mj < previous_mj) /* the driver was loaded again */
			reader->given_mj = 0;
	}
	if (!nvml_got(nvml, reader->energy_code, DRMSCOPE_ENERGY_JOULES, record))
		return;
	/* If the sum ran ahead of the counter, the total waits for the counter. */
	raise_u64(&reader->given_mj, reader->counter_mj + llround(reader->since_counter_mj));
	energy->counter = "NVML's counter";
	energy->count = reader->given_mj;
}

static void make_slow_calls(struct reader *reader)
{
	const struct nvml *nvml = &reader->handle.nvml;

	if (!reader->name.bytes[0] && NVML_GET_TEXT(nvml, name, &reader->name))
		reader->name.bytes[0] = '\0';
	if (!reader->uuid.bytes[0])
		nvml_get_uuid(nvml, &reader->uuid);
	for (unsigned int type = 0; type < ARRAY_SIZE(reader->limits); type++)
		reader->limits[type].code =
			NVML_GET_OF(nvml, threshold, type, &reader->limits[type].celsius);
	reader->reads_nvlink = !nvml_gpm_gives_traffic(nvml);
}

static void read_open_card(struct reader *reader, const struct sensor_context *context,
			   struct energy_reading *energy, struct drmscope_record *record)
{
	bool slow_too = !reader->slow_read_ns || !card_is_live(context->card) ||
			context->now_ns - reader->slow_read_ns >= SLOW_PERIOD_NS;
	const struct nvml *nvml = &reader->handle.nvml;

	if (slow_too) {
		make_slow_calls(reader);
		reader->slow_read_ns = context->now_ns;
	}
	if (reader->name.bytes[0])
		record_text(record, DRMSCOPE_NAME, NULL, reader->name.bytes);
	if (reader->uuid.bytes[0])
		record_text(record, DRMSCOPE_UUID, NULL, reader->uuid.bytes);
	read_load(nvml, record);
	nvml_record_memory(nvml, record);
	read_ecc(nvml, record);
	read_temperatures(reader, record);
	read_simple(nvml, record);
	read_clocks(nvml, record);
	read_throttling(nvml, record);
	nvml_fields_read(&reader->fields, nvml, slow_too, record);
	if (reader->reads_nvlink)
		nvlink_read(&reader->nvlink, nvml, context->now_ns, record);
	read_energy(reader, context->now_ns - reader->read_ns, slow_too, energy, record);
	reader->read_ns = context->now_ns;
}

static void read_card(const struct sensor_context *context, struct drmscope_record *record)
{
	struct energy_reading energy = { .source = NVML_SOURCE, .per_joule = 1000 };
	struct reader *reader = context->state;

	if (nvml_handle_open(&reader->handle, context, offered, ARRAY_SIZE(offered), record)) {
		read_open_card(reader, context, &energy, record);
		nvml_handle_rest(&reader->handle, context);
	}
	energy_update(&reader->meter, context, &energy, record);
}

static void release(void *state)
{
	struct reader *reader = state;

	nvml_close(&reader->handle.nvml);
}

const struct sensor nvml_sensor = {
	.name = NVML_SOURCE,
	.remedy = "install the driver's " NVML_LIBRARY
		  " (Debian: libnvidia-ml1) and allow /dev/nvidia*; "
		  "in a container, set NVIDIA_DRIVER_CAPABILITIES=utility",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct reader),
	.apis = API_NVML,
	.read = read_card,
	.release = release,
};
