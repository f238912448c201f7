// SPDX-License-Identifier: MIT
/* Everything is read on the caller's thread, since each answer goes to the caller's callback. */
#include "monitor/capture_nvidia.h"

#include <errno.h>

#include "device/describe.h"
#include "jobs/job_source.h"
#include "sensor/sensor.h"

static int ask_for_processes(const struct card *card, struct arena *arena,
			     void (*visit)(void *context, uint32_t pid), void *context)
{
	const struct proc_view view = { .root = "" };
	const struct job_env env = { .arena = arena, .view = &view };
	struct job_source source;
	int err = job_source_init(&source, &nvml_source, &env);
	struct job_card *jobs = err ? NULL : job_card_new(&source, card, NULL);

	if (jobs) {
		nvml_source.fetch(jobs);
		err = nvml_source.read(jobs);
		for (struct usage_row *row = jobs->usage.rows[TABLE_PROCESSES]; row;
		     row = row->next)
			visit(context, row->owner.id);
	}
	job_card_free(jobs);
	job_source_release(&source);
	return jobs ? err : -ENOMEM;
}

int capture_ask_nvidia(const struct card *card, void (*visit)(void *context, uint32_t pid),
		       void *context)
{
	struct drmscope_device *device = NULL;
	struct arena arena = { 0 };
	int err = describe_card(card, 0, &device);

	err = err ?: sensor_read_once(&nvml_sensor, card, record_new(&arena));
	err = err ?: sensor_read_once(&nvml_traffic_sensor, card, record_new(&arena));
	err = err ?: ask_for_processes(card, &arena, visit, context);
	drmscope_device_close(device);
	arena_free(&arena);
	return err;
}
