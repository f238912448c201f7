// SPDX-License-Identifier: MIT
/* Rings and tenants are many, so a remark is made once for all those of a device. */
#include "cmd/serve/info_series.h"

#include "cmd/serve/labels.h"

struct writer {
	const struct exporter *exporter;
	struct prom_page *page;
	struct prom_text labels;
	const struct drmscope_record *device;
	size_t metric_count;
	uint32_t *reasons; /* for each metric, a bit for each reason why some record lacks it */
};

static void write_remark(struct writer *writer, const char *subject, const char *label,
			 const char *remark)
{
	labels_with(&writer->labels, writer->device, "metric", subject);
	prom_label(&writer->labels, label, remark);
	prom_sample(writer->page, prom_string(&writer->labels), NULL, 1);
}

static void write_source(struct writer *writer, enum drmscope_metric metric,
			 enum drmscope_scope scope, const char *source)
{
	struct prom_family family;

	if (source && prom_family_of(metric, scope, NULL, &family))
		write_remark(writer, family.name, "source", source);
}

/* The source of the tenants' busy time, which is the same for all those of a device. */
static const struct drmscope_value *tenants_time(const struct writer *writer,
						 enum drmscope_scope scope)
{
	for_each_child(tenant, writer->device, scope) {
		const struct drmscope_value *time =
			drmscope_record_get(tenant, DRMSCOPE_ENGINES_NS);

		if ((time && time->source) || (time = sampled_load(tenant)))
			return time;
	}
	return NULL;
}

static void write_tenants_source(struct writer *writer, enum drmscope_scope scope)
{
	const struct drmscope_value *time = tenants_time(writer, scope);

	write_source(writer, DRMSCOPE_ENGINES_NS, scope, time ? time->source : NULL);
}

static void write_sources(struct writer *writer)
{
	const struct drmscope_value *last = NULL;

	for_each_value(value, writer->device) {
		if (!value->source || (last && last->metric == value->metric))
			continue;
		write_source(writer, value->metric, DRMSCOPE_SCOPE_DEVICE, value->source);
		last = value;
	}
	write_tenants_source(writer, DRMSCOPE_SCOPE_CGROUP);
	if (writer->exporter->with_processes)
		write_tenants_source(writer, DRMSCOPE_SCOPE_PROCESS);
}

static uint32_t reason_bit(const struct drmscope_value *value)
{
	return value && value->reason != DRMSCOPE_VALID ? 1U << value->reason : 0;
}

static void note_reasons(struct writer *writer, const struct drmscope_record *record)
{
	/* A family is absent only as a whole, and then has one value with no label. */
	for_each_value(value, record) {
		if (value->reason == DRMSCOPE_VALID || value->label)
			continue;
		if (value->metric != DRMSCOPE_ENGINES_NS || !sampled_load(record))
			writer->reasons[value->metric] |= reason_bit(value);
	}
}

static bool is_of_jobs(enum drmscope_metric metric)
{
	return metric == DRMSCOPE_JOBS || metric == DRMSCOPE_ERRORS || metric == DRMSCOPE_WAIT_NS ||
	       metric == DRMSCOPE_WAIT_OTHERS_NS;
}

/* Why a device that has no record of @scope lacks @metric there. Having no tenant is no lack. */
static uint32_t reason_for_none(const struct writer *writer, enum drmscope_scope scope,
				enum drmscope_metric metric)
{
	uint32_t untraced = reason_bit(drmscope_record_get(writer->device, DRMSCOPE_JOBS));

	/* A ring is known from its first job on. */
	if (scope == DRMSCOPE_SCOPE_RING)
		return untraced ? untraced : 1U << DRMSCOPE_NO_SUCH_READING;
	if (!untraced || is_of_jobs(metric))
		return untraced;
	return reason_bit(drmscope_record_get(writer->device, DRMSCOPE_BUSY_PERCENT));
}

static void write_reasons(struct writer *writer, const char *subject, uint32_t reasons)
{
	for (; reasons; reasons &= reasons - 1)
		write_remark(writer, subject, "reason",
			     drmscope_reason_name(__builtin_ctz(reasons)));
}

static bool has_integral(struct writer *writer, enum drmscope_metric metric)
{
	const struct account *account =
		book_find(&writer->exporter->integrals,
			  labels_with(&writer->labels, writer->device, NULL, NULL));

	if (account)
		vec_for_each(cell, &account->totals.cells)
			if (cell->metric == metric)
				return true;
	return false;
}

static void write_absences_in(struct writer *writer, enum drmscope_scope scope)
{
	bool none = scope != DRMSCOPE_SCOPE_DEVICE && !drmscope_record_first(writer->device, scope);

	memset(writer->reasons, 0, writer->metric_count * sizeof(*writer->reasons));
	if (scope == DRMSCOPE_SCOPE_DEVICE)
		note_reasons(writer, writer->device);
	for_each_child(child, writer->device, scope)
		note_reasons(writer, child);

	for_each_metric(metric) {
		uint32_t reasons = writer->reasons[metric];
		struct prom_family family;

		if ((!reasons && !none) || !prom_family_of(metric, scope, NULL, &family) ||
		    family.often_absent || metric == DRMSCOPE_BYPASSES_SCHEDULER)
			continue;
		write_reasons(writer, family.name,
			      none ? reason_for_none(writer, scope, metric) : reasons);
		if (prom_integral_of(metric) && !has_integral(writer, metric))
			write_reasons(writer, prom_integral_of(metric)->name, reasons);
	}
	if (none && scope == DRMSCOPE_SCOPE_RING) {
		write_reasons(writer, JOB_HISTOGRAM, reason_for_none(writer, scope, DRMSCOPE_JOBS));
		write_reasons(writer, WAIT_HISTOGRAM,
			      reason_for_none(writer, scope, DRMSCOPE_JOBS));
	}
}

static void write_absences(struct writer *writer)
{
	write_absences_in(writer, DRMSCOPE_SCOPE_DEVICE);
	write_absences_in(writer, DRMSCOPE_SCOPE_RING);
	write_absences_in(writer, DRMSCOPE_SCOPE_CGROUP);
	if (writer->exporter->with_processes)
		write_absences_in(writer, DRMSCOPE_SCOPE_PROCESS);
}

static void write_family(struct writer *writer, const struct prom_family *family,
			 void (*write)(struct writer *writer))
{
	prom_begin(writer->page, family);
	for_each_child(device, writer->exporter->report, DRMSCOPE_SCOPE_DEVICE) {
		writer->device = device;
		write(writer);
	}
}

void remarks_write(const struct exporter *exporter, struct prom_page *page)
{
	struct writer writer = { .exporter = exporter, .page = page, .metric_count = 1 };

	while (drmscope_metric_info(writer.metric_count))
		writer.metric_count++;
	writer.reasons = calloc(writer.metric_count, sizeof(*writer.reasons));
	if (writer.reasons) {
		write_family(&writer,
			     PROM_FAMILY("drmscope_source_info", PROM_INFO,
					 "Where a figure comes from."),
			     write_sources);
		write_family(&writer,
			     PROM_FAMILY("drmscope_unavailable_info", PROM_INFO,
					 "Why a figure has no series."),
			     write_absences);
	}
	page->text.failed |= !writer.reasons || writer.labels.failed;
	free(writer.reasons);
	prom_free(&writer.labels);
}
