// SPDX-License-Identifier: MIT
/* The traffic on the links of an NVIDIA card for which GPM does not give it. */
#include <math.h>

#include "sensor/nvml.h"

#define BYTES_PER_KIB 1024

/* PCIe's counters have 32 bits. At generation 5 they can wrap in 67 ms. */
#define PCIE_WINDOW_NS	   (30 * NS_PER_MS)
#define PCIE_MAX_WINDOW_NS (65 * NS_PER_MS)
#define PCIE_ATTEMPTS	   5

static const char *const directions[] = {
	[NV_PCIE_UTIL_TX_BYTES] = "sent",
	[NV_PCIE_UTIL_RX_BYTES] = "received",
};

bool nvml_gpm_gives_traffic(const struct nvml *nvml)
{
	struct nvml instance;

	for (unsigned int index = nvml_instance_limit(nvml); index--;)
		if (nvml_get_instance(nvml, index, &instance))
			return false;
	return nvml_has_gpm(nvml);
}

/* Reads the fields for what was sent and what was received. The second has the next id. */
static int get_pair(const struct nvml *nvml, unsigned int sent_id, unsigned int scope,
		    uint64_t values[2])
{
	struct nv_field fields[] = { { .id = sent_id, .scope = scope },
				     { .id = sent_id + 1, .scope = scope } };

	nvml_get_fields(nvml, fields, ARRAY_SIZE(fields));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		values[i] = nv_value_u64(fields[i].type, fields[i].value);
	return fields[0].code ?: fields[1].code;
}

static void record_rate(struct drmscope_record *record, enum drmscope_metric metric,
			size_t direction, double bytes, uint64_t span_ns)
{
	record_member_u64(record, metric, directions[direction], NVML_SOURCE,
			  llround(bytes * NS_PER_SEC / span_ns));
}

void nvlink_read(struct nvlink_counts *counts, const struct nvml *nvml, uint64_t now_ns,
		 struct drmscope_record *record)
{
	const enum drmscope_metric metric = DRMSCOPE_NVLINK_BYTES_PER_SECOND;
	const struct nvlink_counts before = *counts;
	int code = get_pair(nvml, NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, NV_ALL_LINKS, counts->kib);

	counts->read_ns = !code && card_is_live(nvml->card) ? now_ns : 0;
	if (!nvml_got(nvml, code, metric, record))
		return;
	if (!before.read_ns || counts->kib[0] < before.kib[0] || counts->kib[1] < before.kib[1]) {
		record_absent(record, metric, DRMSCOPE_NO_PREVIOUS_READING,
			      "this takes two readings of NVLink's counters");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(directions); i++)
		record_rate(record, metric, i,
			    (double)(counts->kib[i] - before.kib[i]) * BYTES_PER_KIB,
			    now_ns - before.read_ns);
}

/* Reads the byte counters twice, too close together for them to wrap more than once. */
static int sample_pcie(const struct nvml *nvml, struct drmscope_record *record)
{
	const struct timespec window = to_timespec(PCIE_WINDOW_NS);

	for (int attempt = 0; attempt < PCIE_ATTEMPTS; attempt++) {
		uint64_t before[2], after[2], began_ns, span_ns;
		int code = get_pair(nvml, NV_FI_DEV_PCIE_COUNT_TX_BYTES, 0, before);

		began_ns = monotonic_ns();
		if (code || !card_is_live(nvml->card))
			return code;
		nanosleep(&window, NULL);
		code = get_pair(nvml, NV_FI_DEV_PCIE_COUNT_TX_BYTES, 0, after);
		span_ns = monotonic_ns() - began_ns;
		if (!code && span_ns > PCIE_MAX_WINDOW_NS)
			continue;
		for (size_t i = 0; !code && i < ARRAY_SIZE(directions); i++)
			record_rate(record, DRMSCOPE_PCIE_BYTES_PER_SECOND, i,
				    (uint32_t)(after[i] - before[i]), span_ns);
		return code;
	}
	return NV_ERROR_TIMEOUT;
}

/* For a driver without the counters. Each call measures for 20 ms, in KiB as nvtop takes it. */
static void ask_for_throughput(const struct nvml *nvml, struct drmscope_record *record)
{
	const enum drmscope_metric metric = DRMSCOPE_PCIE_BYTES_PER_SECOND;
	unsigned int kib = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(directions); i++)
		if (nvml_got(nvml, NVML_GET_OF(nvml, throughput, i, &kib), metric, record))
			record_rate(record, metric, i, (double)kib * BYTES_PER_KIB, NS_PER_SEC);
}

static void read_pcie(const struct sensor_context *context, struct drmscope_record *record)
{
	const enum drmscope_metric metric = DRMSCOPE_PCIE_BYTES_PER_SECOND;
	struct nvml_handle *handle = context->state;

	if (!nvml_handle_open(handle, context, &metric, 1, record))
		return;
	if (!nvml_gpm_gives_traffic(&handle->nvml)) {
		int code = sample_pcie(&handle->nvml, record);

		if (code && code != NV_ERROR_TIMEOUT)
			ask_for_throughput(&handle->nvml, record);
		else if (nvml_got(&handle->nvml, code, metric, record))
			record_absent(record, metric, DRMSCOPE_NO_PREVIOUS_READING,
				      "this takes two readings of the link's counters");
	}
	nvml_handle_rest(handle, context);
}

static void release(void *handle)
{
	nvml_close(&((struct nvml_handle *)handle)->nvml);
}

/* It has no name, since whatever doctor could say of it has been said of nvml_sensor. */
const struct sensor nvml_traffic_sensor = {
	.class = SENSOR_SLOW,
	.state_size = sizeof(struct nvml_handle),
	.apis = API_NVML,
	.read = read_pcie,
	.release = release,
};
