// SPDX-License-Identifier: MIT
/* The instances of a card that MIG has split up. Anyone may ask an instance, but only root the
 * card. */
#include "jobs/nvml/source.h"

static void forget_instance(struct nvml_instance *instance)
{
	gpm_free(instance->gpm);
	*instance = (struct nvml_instance){ 0 };
}

static void identify(struct nvml_instance *instance, const struct nvml *part,
		     struct drmscope_record *record)
{
	struct nv_text name = { 0 }, uuid = { 0 };

	/* Indexes and handles are given out again, so only the UUID tells a new instance. */
	nvml_get_uuid(part, &uuid);
	if (!streq(uuid.bytes, instance->uuid.bytes))
		forget_instance(instance);
	instance->uuid = uuid;

	record_u64(record, DRMSCOPE_PARTITION, NULL, part->part - 1);
	if (!NVML_GET_TEXT(part, name, &name))
		record_text(record, DRMSCOPE_NAME, NULL, name.bytes);
	if (uuid.bytes[0])
		record_text(record, DRMSCOPE_UUID, NULL, uuid.bytes);
}

static int read_counters(struct nvml_instance *instance, const struct nvml *nvml,
			 const struct nvml *part, bool with_gpm, struct gpm_reading *reading,
			 struct drmscope_record *record)
{
	unsigned int id = 0;
	int code = NVML_GET(part, gpu_instance, &id);

	if (!code)
		record_u64(record, DRMSCOPE_GPU_INSTANCE, NULL, id);
	if (!with_gpm)
		code = NV_ERROR_NOT_SUPPORTED;
	if (!code && card_is_live(nvml->card)) {
		code = instance->gpm ? NV_SUCCESS : gpm_new(nvml, id, &instance->gpm);
		code = code ?: gpm_read(instance->gpm, reading);
	}
	gpm_record(nvml, reading, code, false, record);
	if (reading->has_figures)
		record_real(record, DRMSCOPE_BUSY_PERCENT, GPM_SOURCE, reading->values[GPM_BUSY]);
	else if (nvml_got(nvml, code, DRMSCOPE_BUSY_PERCENT, record))
		record_absent(record, DRMSCOPE_BUSY_PERCENT, needs_two_readings.reason, "%s",
			      needs_two_readings.detail);
	return code;
}

/* A card has as many slices as it can have instances. */
static double fraction_of_card(const struct nvml *part, unsigned int limit)
{
	struct nv_attributes attributes = { 0 };

	NVML_GET(part, attributes, &attributes);
	return (double)min_u64(attributes.compute_slices ?: 1, limit) / limit;
}

void nvml_mig_read(struct nvml_mig *mig, const struct nvml *nvml, bool with_gpm,
		   struct nvml_processes *processes, struct drmscope_record *record)
{
	unsigned int limit = nvml_instance_limit(nvml);

	mig->count = 0;
	mig->list_code = mig->gpm_code = NV_SUCCESS;
	mig->total = (struct gpm_reading){ 0 };
	record->arena->failed |= !vec_extend(&mig->instances, limit);

	for (unsigned int index = 0; index < mig->instances.count; index++) {
		struct nvml_instance *instance = &mig->instances.items[index];
		struct gpm_reading reading = { 0 };
		struct drmscope_record *partition;
		struct nvml part;
		double fraction;
		int code;

		if (index >= limit || !nvml_get_instance(nvml, index, &part)) {
			forget_instance(instance);
			continue;
		}
		mig->count++;
		partition = record_add_child(record, DRMSCOPE_SCOPE_PARTITION);
		identify(instance, &part, partition);
		nvml_record_memory(&part, partition);
		code = nvml_processes_add(processes, &part);
		mig->list_code = mig->list_code ?: code;

		code = read_counters(instance, nvml, &part, with_gpm, &reading, partition);
		mig->gpm_code = mig->gpm_code ?: code;
		fraction = fraction_of_card(&part, limit);
		gpm_add_part(&mig->total, &reading, fraction);
		instance->weight = reading.values[GPM_BUSY] * fraction;
	}
}

void nvml_mig_weigh(const struct nvml_mig *mig, struct nvml_processes *processes)
{
	processes->others_weight = 0;
	vec_for_each(process, &processes->all)
		process->weight = 0;
	for (size_t index = 0; index < mig->instances.count; index++) {
		double weight = mig->instances.items[index].weight;
		size_t users = 0;

		vec_for_each(process, &processes->all)
			users += process->partitions >> index & 1;
		vec_for_each(process, &processes->all)
			if (process->partitions >> index & 1)
				process->weight += weight / users;
		processes->others_weight += users ? 0 : weight;
	}
}

void nvml_mig_close(struct nvml_mig *mig)
{
	vec_for_each(instance, &mig->instances)
		forget_instance(instance);
	vec_free(&mig->instances);
}
