// SPDX-License-Identifier: MIT
/* The clocks of the CPU cores with which an APU's GPU shares its power. */
#include <errno.h>
#include <stdio.h>

#include "base/number.h"
#include "sensor/sensor.h"

struct core {
	uint64_t id;
	char label[16];
	char file[56];
};

struct cpufreq {
	const struct card *card;
	struct dir *cpus;
	VEC(struct core) cores;
};

/* The threads of a core share its clock, so the first stands for all. */
static int add_core(const char *entry, void *context)
{
	struct cpufreq *cpufreq = context;
	struct core core = { 0 };
	char text[32];
	uint64_t cpu;

	if (parse_u64(entry + strlen("cpu"), &cpu) ||
	    read_text_file(text, sizeof(text), "%s/sys/devices/system/cpu/%s/topology/core_id",
			   cpufreq->card->root, entry) ||
	    parse_u64(text, &core.id))
		return 0;
	vec_for_each(known, &cpufreq->cores)
		if (known->id == core.id)
			return 0;
	snprintf(core.label, sizeof(core.label), "core%u", (unsigned int)core.id);
	snprintf(core.file, sizeof(core.file), "cpu%u/cpufreq/scaling_cur_freq", (unsigned int)cpu);
	if (!dir_has(cpufreq->cpus, core.file))
		return 0;
	return vec_append(&cpufreq->cores, core) ? 0 : -ENOMEM;
}

static void read_clocks(const struct sensor_context *context, struct drmscope_record *record)
{
	struct cpufreq *cpufreq = context->state;

	if (!cpufreq->card) {
		cpufreq->card = context->card;
		cpufreq->cpus = dir_open("%s/sys/devices/system/cpu", context->card->root);
		dir_each(cpufreq->cpus, ".", "cpu", add_core, cpufreq);
	}
	vec_for_each(core, &cpufreq->cores)
		sensor_read_file(
			record, "cpufreq", cpufreq->cpus,
			&(struct sensor_file){ core->file, DRMSCOPE_CPU_CLOCKS_HERTZ, 1e-3 },
			core->label);
}

static void release(void *state)
{
	struct cpufreq *cpufreq = state;

	vec_free(&cpufreq->cores);
	dir_close(cpufreq->cpus);
}

const struct sensor cpufreq_sensor = {
	.name = "cpufreq",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct cpufreq),
	.apis = API_AMDGPU,
	.serves = card_is_integrated,
	.read = read_clocks,
	.release = release,
};
