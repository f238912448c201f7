// SPDX-License-Identifier: MIT
/*
 * The series that say where a figure comes from, or why it is absent. A device has many rings and
 * tenants, so one series covers all of them.
 */
#include "cmd/serve/exporter.h"
#include "common/message.h"

struct info_writer {
	struct exporter *exporter;
	struct prom_page *page;
	const struct series *device;
	VEC(uint32_t) reasons; /* for each metric, a bit for each reason why some record lacks it */
};

static void write_info(struct info_writer *writer, const char *family, const char *label,
		       const char *value)
{
	struct prom_text *labels = &writer->exporter->labels;

	prom_set(labels, writer->device->labels);
	prom_label(labels, "metric", family);
	prom_label(labels, label, value);
	prom_sample(writer->page, labels->bytes, NULL, 1);
}

/* All tenants of a device have their busy time from one source. */
static const struct drmscope_value *tenant_time(const struct drmscope_record *device,
						enum drmscope_scope scope)
{
	for_each_record(tenant, device, scope) {
		const struct drmscope_value *time = valid_value(tenant, DRMSCOPE_ENGINES_NS);

		if (time)
			return time;
	}
	return NULL;
}

static void write_source(struct info_writer *writer, enum drmscope_metric metric,
			 enum drmscope_scope scope, const struct drmscope_value *value)
{
	struct prom_family family;

	if (value && value->source && prom_family_of(metric, scope, NULL, &family))
		write_info(writer, family.name, "source", value->source);
}

static void write_sources(struct info_writer *writer, enum drmscope_scope scope)
{
	const struct drmscope_record *device = writer->device->record;
	const struct drmscope_value *last = NULL;

	if (scope != DRMSCOPE_SCOPE_DEVICE) {
		write_source(writer, DRMSCOPE_ENGINES_NS, scope, tenant_time(device, scope));
		return;
	}
	for_each_value(value, device) {
		if (value->source && (!last || last->metric != value->metric)) {
			write_source(writer, value->metric, scope, value);
			last = value;
		}
	}
}

static uint32_t reason_bit(const struct drmscope_value *value)
{
	return value && value->reason != DRMSCOPE_VALID ? 1U << value->reason : 0;
}

static void collect_reasons(struct info_writer *writer, const struct drmscope_record *record)
{
	for_each_value(value, record) {
		/* One absent member does not make the whole family absent. */
		if (value->reason == DRMSCOPE_VALID || value->label)
			continue;
		need_memory(vec_extend(&writer->reasons, value->metric + 1));
		writer->reasons.items[value->metric] |= reason_bit(value);
	}
}

/*
 * The reason for the absence of @metric on a device that has no record of @scope. There is none if
 * the device simply has no tenants.
 */
static uint32_t reason_for_no_record(const struct drmscope_record *device,
				     enum drmscope_scope scope, enum drmscope_metric metric)
{
	uint32_t untraced = reason_bit(drmscope_record_get(device, DRMSCOPE_JOBS));

	/* A ring is known from its first job on. */
	if (scope == DRMSCOPE_SCOPE_RING)
		return untraced ? untraced : 1U << DRMSCOPE_NO_SUCH_READING;
	if (!untraced || metric == DRMSCOPE_JOBS || metric == DRMSCOPE_ERRORS ||
	    metric == DRMSCOPE_WAIT_NS || metric == DRMSCOPE_WAIT_OTHERS_NS)
		return untraced;
	return reason_bit(drmscope_record_get(device, DRMSCOPE_BUSY_PERCENT));
}

static void write_reason_bits(struct info_writer *writer, const char *family, uint32_t reasons)
{
	for (; reasons; reasons &= reasons - 1)
		write_info(writer, family, "reason", drmscope_reason_name(__builtin_ctz(reasons)));
}

static bool has_total(const struct series *series, enum drmscope_metric metric)
{
	vec_for_each(total, &series->totals)
		if (total->metric == metric)
			return true;
	return false;
}

static void write_reasons(struct info_writer *writer, enum drmscope_scope scope)
{
	const struct drmscope_record *device = writer->device->record;
	bool no_record = scope != DRMSCOPE_SCOPE_DEVICE && !drmscope_record_first(device, scope);

	writer->reasons.count = 0;
	if (scope == DRMSCOPE_SCOPE_DEVICE)
		collect_reasons(writer, device);
	for_each_record(record, device, scope)
		collect_reasons(writer, record);

	for_each_metric(metric) {
		uint32_t reasons =
			metric < writer->reasons.count ? writer->reasons.items[metric] : 0;
		struct prom_family family;

		if ((!reasons && !no_record) || !prom_family_of(metric, scope, NULL, &family) ||
		    family.often_absent || metric == DRMSCOPE_BYPASSES_SCHEDULER)
			continue;
		if (no_record)
			reasons = reason_for_no_record(device, scope, metric);
		write_reason_bits(writer, family.name, reasons);
		if (prom_integral_of(metric) && !has_total(writer->device, metric))
			write_reason_bits(writer, prom_integral_of(metric)->name, reasons);
		if (no_record && scope == DRMSCOPE_SCOPE_RING && metric == DRMSCOPE_JOBS) {
			write_reason_bits(writer, JOB_HISTOGRAM, reasons);
			write_reason_bits(writer, WAIT_HISTOGRAM, reasons);
		}
	}
}

static void write_family(struct info_writer *writer, const struct prom_family *family,
			 void (*write)(struct info_writer *writer, enum drmscope_scope scope))
{
	prom_begin(writer->page, family);
	series_for_each(struct series, device, &writer->exporter->devices) {
		if (!device->record)
			continue;
		writer->device = device;
		write(writer, DRMSCOPE_SCOPE_DEVICE);
		write(writer, DRMSCOPE_SCOPE_RING);
		write(writer, DRMSCOPE_SCOPE_CGROUP);
		if (writer->exporter->options.processes)
			write(writer, DRMSCOPE_SCOPE_PROCESS);
	}
}

void info_series_write(struct exporter *exporter, struct prom_page *page)
{
	struct info_writer writer = { .exporter = exporter, .page = page };

	write_family(&writer,
		     PROM_FAMILY("drmscope_source_info", PROM_INFO, "Where a figure comes from."),
		     write_sources);
	write_family(
		&writer,
		PROM_FAMILY("drmscope_unavailable_info", PROM_INFO, "Why a figure has no series."),
		write_reasons);
	vec_free(&writer.reasons);
}
