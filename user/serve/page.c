// SPDX-License-Identifier: MIT
/* The page of metrics. Each family must be in one piece, so families are the outer loop. */
#include <errno.h>

#include "base/arena.h"
#include "serve/exporter.h"
#include "serve/labels.h"

#define FIXED(family_name, family_type, family_help) \
	(&(const struct prom_family){                \
		.name = family_name, .type = family_type, .help = family_help, .scale = 1 })

/* A device or a ring. */
struct row {
	const struct drmscope_record *record;
	const char *labels;
};

typedef VEC(struct row) row_list;

struct writer {
	struct exporter *exporter;
	struct prom_page page;
	struct prom_text labels;
	struct arena arena;
	row_list devices;
	row_list rings;
};

static void add_row(struct writer *writer, row_list *rows, const struct drmscope_record *device,
		    const struct drmscope_record *record, enum drmscope_scope scope)
{
	const char *labels = labels_of(&writer->labels, device, record, scope);
	struct row row = { record, arena_strdup(&writer->arena, labels) };

	writer->page.text.failed |= !vec_append(rows, row);
}

/* Makes the row's labels the start of the writer's own, for more to be added. */
static struct prom_text *extend(struct writer *writer, const struct row *row)
{
	prom_truncate(&writer->labels, 0);
	prom_append(&writer->labels, row->labels);
	return &writer->labels;
}

static void write_single(struct writer *writer, const struct prom_family *family, double value)
{
	prom_begin(&writer->page, family);
	prom_sample(&writer->page, "", NULL, value);
}

static void write_exporter(struct writer *writer)
{
	const struct exporter *exporter = writer->exporter;
	const struct drmscope_record *report = exporter->report;
	double lost = figure_in(report, DRMSCOPE_LOST_EVENTS);

	prom_begin(&writer->page,
		   FIXED("drmscope_build_info", PROM_INFO, "The exporter's version."));
	prom_sample(&writer->page, "version=\"" DRMSCOPE_VERSION "\"", NULL, 1);
	write_single(writer,
		     FIXED("drmscope_counting_since_timestamp_seconds", PROM_GAUGE,
			   "When the scheduler's totals were zero."),
		     exporter->counting_since / 1e9);
	write_single(writer,
		     FIXED("drmscope_reading_timestamp_seconds", PROM_GAUGE,
			   "When these figures were read."),
		     figure_in(report, DRMSCOPE_TIME) / 1e9);
	write_single(writer,
		     FIXED("drmscope_reading_interval_seconds", PROM_GAUGE,
			   "The time that ratios and percentiles cover."),
		     figure_in(report, DRMSCOPE_INTERVAL_NS) / 1e9);
	write_single(writer, FIXED("drmscope_readings_total", PROM_COUNTER, "Readings taken."),
		     exporter->readings);
	write_single(
		writer,
		FIXED("drmscope_hidden_tenants", PROM_GAUGE,
		      "Tenants that count as other, because there is no room for their series."),
		exporter->cgroups.hidden + exporter->processes.hidden);
	vec_for_each(device, &writer->devices)
		lost -= figure_in(device->record, DRMSCOPE_LOST_EVENTS);
	write_single(writer,
		     FIXED("drmscope_unplaced_lost_events_total", PROM_COUNTER,
			   "Lost scheduler events that belong to no device on this page."),
		     lost > 0 ? lost : 0);
}

static void write_identities(struct writer *writer, const row_list *rows, enum drmscope_scope scope)
{
	vec_for_each(row, rows) {
		const char *labels = labels_add_info(extend(writer, row), row->record, scope);

		prom_sample(&writer->page, labels, NULL, !streq(labels, row->labels));
	}
}

static void write_devices_and_owners(struct writer *writer)
{
	prom_begin(&writer->page, FIXED("drmscope_device_info", PROM_INFO, "What each card is."));
	write_identities(writer, &writer->devices, DRMSCOPE_SCOPE_DEVICE);
	prom_begin(&writer->page,
		   FIXED("drmscope_device_suspended", PROM_GAUGE, "Whether the card sleeps."));
	vec_for_each(device, &writer->devices)
		prom_sample(&writer->page, device->labels, NULL,
			    streq(text_in(device->record, DRMSCOPE_STATE), "suspended"));
	prom_begin(&writer->page, FIXED("drmscope_ring_owner_info", PROM_INFO,
					"The process whose job holds the ring."));
	if (writer->exporter->with_processes)
		write_identities(writer, &writer->rings, DRMSCOPE_SCOPE_RING);
}

static void write_values(struct prom_page *page, const struct row *row, enum drmscope_metric metric)
{
	for (const struct drmscope_value *value = drmscope_record_get(row->record, metric);
	     value && value->metric == metric; value = value->next) {
		if (is_figure(value))
			prom_sample(page, row->labels, value->label, figure_of(value));
		else if (value->reason == DRMSCOPE_VALID && value->text && *value->text)
			prom_sample(page, row->labels, value->text, 1);
	}
}

static void write_rows(struct writer *writer, const row_list *rows, enum drmscope_scope scope)
{
	struct prom_family family;

	for_each_metric(metric) {
		if (!prom_family_of(metric, scope, NULL, &family))
			continue;
		prom_begin(&writer->page, &family);
		vec_for_each(row, rows)
			write_values(&writer->page, row, metric);
	}
}

static void write_cells(struct prom_page *page, const char *labels, struct tally *tally,
			enum drmscope_metric metric)
{
	vec_for_each(cell, &tally->cells) {
		if (cell->metric != metric)
			continue;
		prom_sample(page, labels, cell->label, cell->value);
		cell->exported = cell->value;
	}
}

static void write_book(struct prom_page *page, const struct book *book, enum drmscope_metric metric)
{
	vec_for_each(account, &book->accounts)
		write_cells(page, (*account)->labels, &(*account)->totals, metric);
}

static void write_integrals(struct writer *writer)
{
	for_each_metric(metric) {
		if (!prom_integral_of(metric))
			continue;
		prom_begin(&writer->page, prom_integral_of(metric));
		vec_for_each(device, &writer->devices) {
			struct account *account =
				book_find(&writer->exporter->integrals, device->labels);

			write_cells(&writer->page, device->labels, &account->totals, metric);
		}
	}
}

static void write_billing(struct prom_page *page, struct billing *billing,
			  const struct prom_family *info)
{
	struct prom_family family;

	prom_begin(page, info);
	vec_for_each(account, &billing->tenants.accounts)
		prom_sample(page, (*account)->info, NULL, (*account)->shown);
	for_each_metric(metric) {
		if (!prom_family_of(metric, billing->scope, NULL, &family))
			continue;
		prom_begin(page, &family);
		vec_for_each(account, &billing->tenants.accounts) {
			if (!(*account)->shown)
				continue;
			write_cells(page, (*account)->labels, &(*account)->totals, metric);
			write_cells(page, (*account)->labels, &(*account)->gauges, metric);
		}
		write_book(page, &billing->others, metric);

		prom_family_of(metric, billing->scope, "namespace_", &family);
		prom_begin(page, &family);
		write_book(page, &billing->namespaces, metric);
	}
}

/* An info series that says something of the family @subject on one device. */
static void write_remark(struct writer *writer, const struct row *device, const char *subject,
			 const char *label, const char *remark)
{
	prom_label(extend(writer, device), "metric", subject);
	prom_label(&writer->labels, label, remark);
	prom_sample(&writer->page, prom_string(&writer->labels), NULL, 1);
}

static void write_sources(struct writer *writer)
{
	struct prom_family family;

	prom_begin(&writer->page,
		   FIXED("drmscope_source_info", PROM_INFO, "Where a device's figure comes from."));
	for_each_metric(metric) {
		if (!prom_family_of(metric, DRMSCOPE_SCOPE_DEVICE, NULL, &family))
			continue;
		vec_for_each(device, &writer->devices) {
			const struct drmscope_value *value =
				drmscope_record_get(device->record, metric);

			if (value && value->source)
				write_remark(writer, device, family.name, "source", value->source);
		}
	}
}

/* A bit for the reason why @record lacks @metric, if it does. */
static uint32_t reason_bit(const struct drmscope_record *record, enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);

	return value && value->reason != DRMSCOPE_VALID ? 1U << value->reason : 0;
}

static uint32_t reasons_of(const struct drmscope_record *device, enum drmscope_scope scope,
			   enum drmscope_metric metric)
{
	uint32_t reasons = 0;

	if (scope == DRMSCOPE_SCOPE_DEVICE)
		return reason_bit(device, metric);
	for_each_child(child, device, scope)
		reasons |= reason_bit(child, metric);
	return reasons;
}

static void write_reasons(struct writer *writer, const struct row *device, const char *subject,
			  uint32_t reasons)
{
	for (; reasons; reasons &= reasons - 1)
		write_remark(writer, device, subject, "reason",
			     drmscope_reason_name(__builtin_ctz(reasons)));
}

static bool has_integral(const struct writer *writer, const struct row *device,
			 enum drmscope_metric metric)
{
	vec_for_each(cell, &book_find(&writer->exporter->integrals, device->labels)->totals.cells)
		if (cell->metric == metric)
			return true;
	return false;
}

/* Rings and tenants are many, so a reason is given once for all those of a device. */
static void write_absences(struct writer *writer, enum drmscope_scope scope)
{
	struct prom_family family;

	for_each_metric(metric) {
		const struct prom_family *integral = prom_integral_of(metric);

		if (!prom_family_of(metric, scope, NULL, &family) || family.often_absent)
			continue;
		vec_for_each(device, &writer->devices) {
			uint32_t reasons = reasons_of(device->record, scope, metric);

			write_reasons(writer, device, family.name, reasons);
			if (integral && !has_integral(writer, device, metric))
				write_reasons(writer, device, integral->name, reasons);
		}
	}
}

static void write_page(struct writer *writer, const struct drmscope *monitor)
{
	struct exporter *exporter = writer->exporter;

	write_exporter(writer);
	write_devices_and_owners(writer);
	write_rows(writer, &writer->devices, DRMSCOPE_SCOPE_DEVICE);
	write_integrals(writer);
	write_rows(writer, &writer->rings, DRMSCOPE_SCOPE_RING);
	if (monitor)
		histograms_write(&exporter->histograms, monitor, &writer->page);
	write_billing(&writer->page, &exporter->cgroups,
		      FIXED("drmscope_cgroup_info", PROM_INFO, "What each cgroup is."));
	if (exporter->with_processes)
		write_billing(&writer->page, &exporter->processes,
			      FIXED("drmscope_process_info", PROM_INFO, "What each process is."));
	write_sources(writer);

	prom_begin(&writer->page,
		   FIXED("drmscope_unavailable_info", PROM_INFO, "Why a figure has no series."));
	write_absences(writer, DRMSCOPE_SCOPE_DEVICE);
	write_absences(writer, DRMSCOPE_SCOPE_RING);
	write_absences(writer, DRMSCOPE_SCOPE_CGROUP);
	if (exporter->with_processes)
		write_absences(writer, DRMSCOPE_SCOPE_PROCESS);
}

int exporter_write(struct exporter *exporter, const struct drmscope *monitor,
		   struct prom_text *text)
{
	struct writer writer = { .exporter = exporter };
	bool failed;

	for_each_child(device, exporter->report, DRMSCOPE_SCOPE_DEVICE) {
		add_row(&writer, &writer.devices, device, device, DRMSCOPE_SCOPE_DEVICE);
		for_each_child(ring, device, DRMSCOPE_SCOPE_RING)
			add_row(&writer, &writer.rings, device, ring, DRMSCOPE_SCOPE_RING);
	}
	prom_reserve(&writer.page.text, exporter->page_length + exporter->page_length / 16);
	if (!writer.arena.failed && !writer.labels.failed)
		write_page(&writer, monitor);
	exporter->page_length = writer.page.text.length;

	failed = writer.page.text.failed || writer.arena.failed || writer.labels.failed;
	if (failed)
		prom_free(&writer.page.text);
	*text = writer.page.text;
	prom_free(&writer.labels);
	arena_free(&writer.arena);
	vec_free(&writer.devices);
	vec_free(&writer.rings);
	return failed ? -ENOMEM : 0;
}
