// SPDX-License-Identifier: MIT
/* The figures that come from nvmlDeviceGetFieldValues(). */
#include "base/number.h"
#include "sensor/nvml.h"

/* A field takes from 0.1 to 2 ms, so each is read only as often as it can change. */
enum pace {
	ALWAYS,
	WHILE_THROTTLED,
	SELDOM,
};

static const struct field_row {
	unsigned int id;
	enum pace pace;
	enum drmscope_metric metric;
	const char *label;
} rows[NVML_FIELD_ROWS] = {
	{ NV_FI_DEV_MEMORY_TEMP, ALWAYS, DRMSCOPE_TEMPERATURES_CELSIUS, "memory" },
	{ NV_FI_DEV_PERF_POLICY_POWER, WHILE_THROTTLED, DRMSCOPE_THROTTLED_NS, "power_cap" },
	{ NV_FI_DEV_PERF_POLICY_SYNC_BOOST, WHILE_THROTTLED, DRMSCOPE_THROTTLED_NS, "sync_boost" },
	{ NV_FI_SLOWDOWN, WHILE_THROTTLED, DRMSCOPE_THROTTLED_NS, "sw_thermal" },
	{ NV_FI_SLOWDOWN + 1, WHILE_THROTTLED, DRMSCOPE_THROTTLED_NS, "hw_thermal" },
	{ NV_FI_SLOWDOWN + 2, WHILE_THROTTLED, DRMSCOPE_THROTTLED_NS, "power_brake" },
	{ NV_FI_DEV_REMAPPED_COR, SELDOM, DRMSCOPE_REMAPPED_ROWS, "corrected" },
	{ NV_FI_DEV_REMAPPED_UNC, SELDOM, DRMSCOPE_REMAPPED_ROWS, "uncorrected" },
	{ NV_FI_DEV_REMAPPED_PENDING, SELDOM, DRMSCOPE_ROW_REMAPPING_PENDING, NULL },
	{ NV_FI_DEV_REMAPPED_FAILURE, SELDOM, DRMSCOPE_ROW_REMAPPING_FAILED, NULL },
};

void nvml_get_fields(const struct nvml *nvml, struct nv_field *fields, size_t count)
{
	int code = NVML_CALL(nvml, fields, nvml->device, count, fields);

	for (size_t i = 0; i < count; i++)
		fields[i].code =
			nvidia_answer(nvml->card, NVML_QUESTION(nvml, fields, fields[i].id),
				      &fields[i], sizeof(fields[i]), code ?: fields[i].code);
}

/*
 * NVML 12.9, of driver 575, added the three fields of slowdowns. NVML 13 moved them, and gave their
 * ids to other fields. Its version reads like "13.580.178.04". Returns 0 for one that lacks them.
 */
static unsigned int find_first_slowdown(const struct nvml *nvml)
{
	struct nv_text version = { 0 };
	const char *at = version.bytes;
	uint64_t major, minor;

	if (NVML_ASK(nvml, version, 0, &version.bytes, version.bytes, NV_TEXT_BYTES) ||
	    scan_u64(&at, 10, &major) || *at++ != '.' || scan_u64(&at, 10, &minor))
		return 0;
	if (major >= 13)
		return NV_FI_SLOWDOWN;
	return major == 12 && (minor == 9 || minor >= 575) ? NV_FI_SLOWDOWN_IN_12_9 : 0;
}

/* 0 if this NVML has no such field. An older one has a single field for time lost to heat. */
static unsigned int id_of(const struct nvml_fields *fields, const struct field_row *row)
{
	if (row->id < NV_FI_SLOWDOWN)
		return row->id;
	if (fields->first_slowdown)
		return row->id - NV_FI_SLOWDOWN + fields->first_slowdown;
	return row->id == NV_FI_SLOWDOWN ? NV_FI_DEV_PERF_POLICY_THERMAL : 0;
}

static void refresh(struct nvml_fields *fields, const struct nvml *nvml, enum pace slowest)
{
	struct nv_field asked[NVML_FIELD_ROWS];
	size_t row_of[NVML_FIELD_ROWS], count = 0;

	for (size_t i = 0; i < NVML_FIELD_ROWS; i++) {
		if (!id_of(fields, &rows[i])) {
			fields->last[i].code = NV_ERROR_NOT_SUPPORTED;
		} else if (slowest == SELDOM || (rows[i].pace <= slowest &&
						 fields->last[i].code != NV_ERROR_NOT_SUPPORTED)) {
			asked[count] = (struct nv_field){ .id = id_of(fields, &rows[i]) };
			row_of[count++] = i;
		}
	}
	if (count)
		nvml_get_fields(nvml, asked, count);
	for (size_t i = 0; i < count; i++)
		fields->last[row_of[i]] = asked[i];
}

void nvml_fields_read(struct nvml_fields *fields, const struct nvml *nvml, bool all,
		      struct drmscope_record *record)
{
	bool throttled = record_u64_or_zero(record, DRMSCOPE_THROTTLED);

	if (all)
		fields->first_slowdown = find_first_slowdown(nvml);
	refresh(fields, nvml,
		all				   ? SELDOM :
		throttled || fields->was_throttled ? WHILE_THROTTLED :
						     ALWAYS);
	fields->was_throttled = throttled;

	for (size_t i = 0; i < NVML_FIELD_ROWS; i++) {
		const struct field_row *row = &rows[i];
		uint64_t value = nv_value_u64(fields->last[i].type, fields->last[i].value);

		if (!nvml_got(nvml, fields->last[i].code, row->metric, record))
			continue;
		if (row->metric != DRMSCOPE_TEMPERATURES_CELSIUS)
			record_member_u64(record, row->metric, row->label, NVML_SOURCE,
					  row->label ? value : value != 0);
		else if (value) /* a card with no such sensor may answer 0 */
			record_member_real(record, row->metric, row->label, NVML_SOURCE, value);
	}
}
