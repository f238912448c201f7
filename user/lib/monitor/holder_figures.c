// SPDX-License-Identifier: MIT
#include "monitor/holder_figures.h"

#include <errno.h>

#include "monitor/rings.h"

#define KFD "kfd"

const enum drmscope_metric region_metrics[REGION_COUNT] = {
	[REGION_VIDEO] = DRMSCOPE_MEMORY_USED_BYTES,
	[REGION_SYSTEM] = DRMSCOPE_GTT_USED_BYTES,
};

/* These lists end with DRMSCOPE_TIME, which no tenant has. */
static const enum drmscope_metric time_metrics[] = {
	DRMSCOPE_BUSY_PERCENT, DRMSCOPE_BUSY_NS,
	DRMSCOPE_ENGINES_NS,   DRMSCOPE_ESTIMATED_ENERGY_JOULES,
	DRMSCOPE_TIME,
};

static const enum drmscope_metric job_metrics[] = {
	DRMSCOPE_JOBS, DRMSCOPE_ERRORS, DRMSCOPE_WAIT_NS, DRMSCOPE_WAIT_OTHERS_NS, DRMSCOPE_TIME,
};

static void explain(struct drmscope_record *record, const enum drmscope_metric *metrics,
		    enum drmscope_reason reason, const char *detail)
{
	for (; *metrics != DRMSCOPE_TIME; metrics++)
		if (!drmscope_record_get(record, *metrics))
			record_absent(record, *metrics, reason, "%s", detail);
}

void figures_no_memory(struct drmscope_record *record, enum drmscope_reason reason,
		       const char *detail)
{
	for (enum region region = 0; region < REGION_COUNT; region++)
		record_absent(record, region_metrics[region], reason, "%s", detail);
}

void figures_zero_memory(struct drmscope_record *record)
{
	for (enum region region = 0; region < REGION_COUNT; region++)
		record_u64(record, region_metrics[region], FDINFO, 0);
}

static void explain_unread(const struct gpu *gpu, int err, struct drmscope_record *record)
{
	for (enum region region = 0; region < REGION_COUNT; region++) {
		if (err != -EAGAIN)
			sensor_failed(record, region_metrics[region], NULL, "its fdinfo", err);
		else if (gpu->power.suspended)
			record_absent(record, region_metrics[region], DRMSCOPE_SUSPENDED,
				      "the card sleeps, and reading would wake it");
		else
			record_absent(record, region_metrics[region], DRMSCOPE_QUERY_FAILED,
				      "its fdinfo has not been read yet");
	}
}

void figures_of_memory(const struct gpu *gpu, const struct holder *holder,
		       struct drmscope_record *record)
{
	const struct footprint *memory = &holder->memory;
	const struct rocm_usage *rocm = &holder->rocm;

	/* ROCm allocates through a render node's address space, so the two figures overlap. */
	if (rocm->uses_card && !rocm->errs[ROCM_VRAM_BYTES] &&
	    rocm->figures[ROCM_VRAM_BYTES] >= memory->bytes[REGION_VIDEO])
		record_u64(record, DRMSCOPE_MEMORY_USED_BYTES, KFD, rocm->figures[ROCM_VRAM_BYTES]);
	if (!holder->nodes.count)
		return;
	if (holder->err) {
		explain_unread(gpu, holder->err, record);
	} else if (!holder->owns_client) {
		figures_zero_memory(record); /* another process is charged for what they share */
	} else if (!memory->known[REGION_VIDEO] && !memory->known[REGION_SYSTEM]) {
		figures_no_memory(record, DRMSCOPE_DRIVER_HAS_NO_COUNTER,
				  "the driver puts no memory figures in fdinfo");
	} else {
		for (enum region region = 0; region < REGION_COUNT; region++)
			if (memory->known[region])
				record_u64(record, region_metrics[region], FDINFO,
					   memory->bytes[region]);
		figures_no_memory(record, DRMSCOPE_NO_SUCH_READING,
				  "the card has no memory of this kind");
	}
}

void figures_of_rocm(const struct rocm_usage *usage, struct drmscope_record *record)
{
	static const struct {
		enum rocm_figure figure;
		enum drmscope_metric metric;
		uint64_t scale;
		const char *file;
	} rows[] = {
		{ ROCM_COPY_US, DRMSCOPE_COPY_NS, NS_PER_US, "KFD's sdma file" },
		{ ROCM_COMPUTE_UNITS, DRMSCOPE_COMPUTE_UNITS_OCCUPIED, 1, "KFD's cu_occupancy" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		int err = usage->errs[rows[i].figure];

		if (!err)
			record_u64(record, rows[i].metric, KFD,
				   usage->figures[rows[i].figure] * rows[i].scale);
		else if (err == -EAGAIN)
			record_absent(record, rows[i].metric, DRMSCOPE_SUSPENDED,
				      "the card sleeps, and reading would wake it");
		else
			sensor_failed(record, rows[i].metric, NULL, rows[i].file, err);
	}
}

static void record_energy(const struct gpu *gpu, double joules, struct drmscope_record *record)
{
	const struct drmscope_value *energy =
		drmscope_record_get(gpu->record, DRMSCOPE_ENERGY_JOULES);

	if (energy && energy->reason == DRMSCOPE_VALID)
		record_real(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES, energy->source, joules);
	else
		record_absent(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES,
			      energy ? energy->reason : DRMSCOPE_NO_SUCH_READING,
			      "the card's energy is not known");
}

static void record_totals(const struct usage *usage, struct drmscope_record *record)
{
	uint64_t busy_ns = 0;

	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		busy_ns += usage->engines_ns[engine];
		if (usage->engines_ns[engine])
			record_member_u64(record, DRMSCOPE_ENGINES_NS, engine_name(engine), FDINFO,
					  usage->engines_ns[engine]);
	}
	if (!busy_ns)
		record_empty_family(record, DRMSCOPE_ENGINES_NS, FDINFO);
	record_u64(record, DRMSCOPE_BUSY_NS, FDINFO, busy_ns);
}

void figures_of_usage(const struct gpu *gpu, const struct usage *usage, double *joules,
		      struct drmscope_record *record)
{
	const struct holders *holders = &gpu->holders;

	if (holders->fresh && usage->gained_ns && gpu->gained_joules > 0)
		*joules += gpu->gained_joules * usage->gained_ns / holders->usage.gained_ns;
	if (usage->counted) {
		record_totals(usage, record);
		record_energy(gpu, *joules, record);
	}

	if (usage->knowledge == KNOWN_RATE && holders->interval_ns)
		record_real(record, DRMSCOPE_BUSY_PERCENT, FDINFO,
			    100.0 * usage_busiest_ns(usage) / holders->interval_ns);
	else if (usage->knowledge == KNOWN_NO_COUNTER)
		explain(record, time_metrics, DRMSCOPE_DRIVER_HAS_NO_COUNTER,
			"the driver puts no engine times in fdinfo");
	else if (usage->knowledge != KNOWN_NOTHING)
		explain(record, time_metrics, DRMSCOPE_NO_PREVIOUS_READING,
			"this takes two readings");
	else
		explain(record, time_metrics, DRMSCOPE_NO_SUCH_READING,
			"no file of this card that it has open could be read");
}

void figures_of_no_jobs(const struct gpu *gpu, const struct moment *moment,
			struct drmscope_record *record)
{
	if (moment->interval_ns)
		record_real(record, DRMSCOPE_BUSY_PERCENT, SCHEDULER, 0);
	else
		record_absent(record, DRMSCOPE_BUSY_PERCENT, DRMSCOPE_NO_PREVIOUS_READING,
			      "this takes two readings");
	record_u64(record, DRMSCOPE_BUSY_NS, SCHEDULER, 0);
	record_empty_family(record, DRMSCOPE_ENGINES_NS, SCHEDULER);
	record_energy(gpu, 0, record);
	for (const enum drmscope_metric *metric = job_metrics; *metric != DRMSCOPE_TIME; metric++)
		record_u64(record, *metric, SCHEDULER, 0);
}

void figures_of_bypass(struct drmscope_record *record)
{
	static const char detail[] =
		"it has work that bypasses the scheduler, such as ROCm or user-mode queues";

	/* What it did send through the scheduler is part of the rings' totals, and stays. */
	if (!record_u64_or_zero(record, DRMSCOPE_BUSY_NS) &&
	    !record_u64_or_zero(record, DRMSCOPE_JOBS)) {
		for (size_t i = 0; time_metrics[i] != DRMSCOPE_TIME; i++)
			record_retract(record, time_metrics[i]);
		for (size_t i = 0; job_metrics[i] != DRMSCOPE_TIME; i++)
			record_retract(record, job_metrics[i]);
	}
	record_retract(record, DRMSCOPE_BUSY_PERCENT);
	record_retract(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES);
	explain(record, time_metrics, DRMSCOPE_NO_SUCH_READING, detail);
	explain(record, job_metrics, DRMSCOPE_NO_SUCH_READING, detail);
	record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, true);
}

void figures_complete(const struct gpu *gpu, struct drmscope_record *record)
{
	const struct unavailable *why = &gpu->work.untraced;

	explain(record, time_metrics, DRMSCOPE_NO_SUCH_READING, "no source counts its time");
	explain(record, job_metrics, why->reason,
		gpu->work.counter ? "no source counts its jobs" : why->detail);
	figures_no_memory(record, DRMSCOPE_NO_SUCH_READING, "no source gives this memory");
	record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, false);
}
