// SPDX-License-Identifier: MIT
/* The load of an Intel card's busiest engine, from the perf PMU of i915 or xe. */
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/number.h"
#include "sensor/sensor.h"

#define SOURCE "pmu"
#define REMEDY "run as root, or with CAP_PERFMON and `sysctl kernel.perf_event_paranoid=2`"

/* xe lists no engines, so each that could be there is tried. */
#define XE_GTS		   2
#define XE_CLASSES	   5
#define XE_INSTANCES	   4
#define XE_WORKING_PERCENT 5

struct engine {
	int busy_fd;
	int total_fd; /* -1 if busy time is in nanoseconds */
	uint64_t busy;
	uint64_t total;
};

struct pmu {
	char path[128];
	uint64_t type;
	uint64_t cpu;
	int err; /* why there are no engines */
	VEC(struct engine) engines;
	bool has_previous;
};

/* The number that follows @key in one of the PMU's files. */
static int read_number(const struct pmu *pmu, const char *group, const char *name, const char *key,
		       uint64_t *value)
{
	char text[64];
	int err = read_text_file(text, sizeof(text), "%s/%s/%s", pmu->path, group, name);
	const char *at = err ? NULL : after_prefix(text, key);

	if (!at)
		return err ? err : -EBADMSG;
	/* Of a range or a list, take the first number. */
	text[strcspn(text, "-,")] = '\0';
	return parse_u64(at, value) ? -EBADMSG : 0;
}

static int find_pmu(struct pmu *pmu, const struct card *card)
{
	int err;

	snprintf(pmu->path, sizeof(pmu->path), "/sys/bus/event_source/devices/%s_%s", card->driver,
		 card->id);
	for (char *colon; (colon = strchr(pmu->path, ':'));)
		*colon = '_';
	if (card_has_api(card, API_I915) && card_is_integrated(card))
		snprintf(pmu->path, sizeof(pmu->path), "/sys/bus/event_source/devices/i915");
	err = read_number(pmu, ".", "type", "", &pmu->type);
	if (!err && read_number(pmu, ".", "cpumask", "", &pmu->cpu))
		pmu->cpu = 0;
	return err;
}

static int open_event(struct pmu *pmu, uint64_t config)
{
	struct perf_event_attr attr = { .type = pmu->type, .size = sizeof(attr), .config = config };
	int fd = syscall(SYS_perf_event_open, &attr, -1, (int)pmu->cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && errno != ENOENT)
		pmu->err = -errno;
	return fd;
}

static void add_engine(struct pmu *pmu, uint64_t busy_config, const uint64_t *total_config)
{
	struct engine engine = { .busy_fd = open_event(pmu, busy_config), .total_fd = -1 };

	if (engine.busy_fd < 0)
		return;
	if (total_config)
		engine.total_fd = open_event(pmu, *total_config);
	if ((total_config && engine.total_fd < 0) || !vec_append(&pmu->engines, engine)) {
		close_fd(&engine.busy_fd);
		close_fd(&engine.total_fd);
	}
}

static void open_i915_engines(struct pmu *pmu)
{
	uint64_t config;

	for_each_match(event, "*-busy", "%s/events", pmu->path)
		if (!read_number(pmu, "events", event.name, "config=", &config))
			add_engine(pmu, config, NULL);
}

static void open_xe_engines(struct pmu *pmu)
{
	static const char *const fields[] = { "event", "gt", "engine_class", "engine_instance" };
	uint64_t shifts[ARRAY_SIZE(fields)], active, total;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (read_number(pmu, "format", fields[i], "config:", &shifts[i]) || shifts[i] > 63)
			return;
	if (read_number(pmu, "events", "engine-active-ticks", "event=", &active) ||
	    read_number(pmu, "events", "engine-total-ticks", "event=", &total))
		return;
	for (uint64_t i = 0; i < XE_GTS * XE_CLASSES * XE_INSTANCES; i++) {
		uint64_t engine = i / (XE_CLASSES * XE_INSTANCES) << shifts[1] |
				  i / XE_INSTANCES % XE_CLASSES << shifts[2] |
				  i % XE_INSTANCES << shifts[3];

		add_engine(pmu, engine | active << shifts[0],
			   &(uint64_t){ engine | total << shifts[0] });
	}
}

static void close_engines(void *state)
{
	struct pmu *pmu = state;

	vec_for_each(engine, &pmu->engines) {
		close_fd(&engine->busy_fd);
		close_fd(&engine->total_fd);
	}
	vec_free(&pmu->engines);
	pmu->has_previous = false;
}

/* Returns the busiest engine's share of the time since the previous call, or an error. */
static double read_engines(struct pmu *pmu, uint64_t now_ns)
{
	double most = 0;

	vec_for_each(engine, &pmu->engines) {
		uint64_t busy, total = now_ns;

		if (read(engine->busy_fd, &busy, sizeof(busy)) != sizeof(busy) ||
		    (engine->total_fd >= 0 &&
		     read(engine->total_fd, &total, sizeof(total)) != sizeof(total)))
			return -EIO;
		if (total > engine->total && busy > engine->busy)
			most = fmax(most, 100.0 * (busy - engine->busy) / (total - engine->total));
		engine->busy = max_u64(busy, engine->busy);
		engine->total = total;
	}
	return most;
}

static void read_pmu(const struct sensor_context *context, struct drmscope_record *record)
{
	const enum drmscope_metric metric = DRMSCOPE_DRIVER_BUSY_PERCENT;
	struct pmu *pmu = context->state;
	double percent;

	if (!pmu->engines.count && (context->rescan || !pmu->err)) {
		int err = find_pmu(pmu, context->card);

		pmu->err = err ? err : -ENOENT; /* unless an event fails for another reason */
		if (!err && card_has_api(context->card, API_I915))
			open_i915_engines(pmu);
		else if (!err)
			open_xe_engines(pmu);
	}
	percent = pmu->engines.count ? read_engines(pmu, context->now_ns) : pmu->err;
	pmu->err = percent < 0 ? (int)percent : 0;

	if (pmu->err == -EACCES || pmu->err == -EPERM)
		record_absent(record, metric, DRMSCOPE_PERMISSION_DENIED,
			      "the driver's perf PMU needs root or CAP_PERFMON");
	else if (pmu->err)
		sensor_note_error(record, metric, NULL, "the driver's perf PMU", pmu->err);
	else if (pmu->has_previous)
		record_real(record, metric, SOURCE, percent);
	else
		record_absent(record, metric, DRMSCOPE_NO_PREVIOUS_READING,
			      "load takes two readings of the PMU");
	pmu->has_previous = !pmu->err;
	if (pmu->err)
		close_engines(pmu);
}

/* An open engine event may hold xe's GT awake, so they are open only while there is work. */
static void read_xe(const struct sensor_context *context, struct drmscope_record *record)
{
	const struct drmscope_value *value =
		drmscope_record_get(record, DRMSCOPE_IDLE_RESIDENCY_PERCENT);
	struct pmu *pmu = context->state;
	bool idle = value != NULL;

	for (; value && value->metric == DRMSCOPE_IDLE_RESIDENCY_PERCENT; value = value->next)
		idle &= value->reason != DRMSCOPE_VALID || value->real > 100 - XE_WORKING_PERCENT;
	if (idle && !pmu->engines.count) {
		record_absent(record, DRMSCOPE_DRIVER_BUSY_PERCENT, DRMSCOPE_NO_SUCH_READING,
			      "xe's PMU is opened only while the card works");
		return;
	}
	read_pmu(context, record);
	value = record_valid(record, DRMSCOPE_DRIVER_BUSY_PERCENT);
	if (value && value->real < 1)
		close_engines(pmu);
}

/* i915 keeps its counts in software, so reading them does not wake the card. */
const struct sensor i915_pmu_sensor = {
	.name = SOURCE,
	.remedy = REMEDY,
	.class = SENSOR_PASSIVE,
	.state_size = sizeof(struct pmu),
	.apis = API_I915,
	.serves = card_is_live,
	.read = read_pmu,
	.release = close_engines,
};

const struct sensor xe_pmu_sensor = {
	.name = SOURCE,
	.remedy = REMEDY,
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct pmu),
	.apis = API_XE,
	.serves = card_is_live,
	.read = read_xe,
	.release = close_engines,
};
