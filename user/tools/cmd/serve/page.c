// SPDX-License-Identifier: MIT
/* The page of metrics. Each family must be in one piece, so families are the outer loop. */
#include <errno.h>

#include "base/arena.h"
#include "cmd/serve/exporter.h"
#include "cmd/serve/info_series.h"
#include "cmd/serve/labels.h"

/* A device or a ring. */
struct row {
	const struct drmscope_record *record;
	const char *labels;
	double carried_ns; /* busy time that an earlier exporter had added to the scheduler's */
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
	struct row row = { .record = record, .labels = arena_strdup(&writer->arena, labels) };

	if (scope == DRMSCOPE_SCOPE_DEVICE)
		row.carried_ns = floors_carried_ns(&writer->exporter->floors, device);
	writer->page.text.failed |= !vec_append(rows, row);
}

/* Makes @labels the start of the writer's own, for more to be added. */
static struct prom_text *extend(struct writer *writer, const char *labels)
{
	prom_truncate(&writer->labels, 0);
	prom_append(&writer->labels, labels);
	return &writer->labels;
}

static void write_single(struct writer *writer, const struct prom_family *family, double value)
{
	prom_begin(&writer->page, family);
	prom_sample(&writer->page, "", NULL, value);
}

/* One of the report's own figures. If it is absent there is no series. */
static void write_of_report(struct writer *writer, enum drmscope_metric metric, const char *subject)
{
	const struct drmscope_value *value = drmscope_record_get(writer->exporter->report, metric);
	struct prom_family family;

	if (value && is_figure(value) &&
	    prom_family_of(metric, DRMSCOPE_SCOPE_REPORT, subject, &family))
		write_single(writer, &family, figure_of(value));
}

static void write_exporter(struct writer *writer)
{
	const struct exporter *exporter = writer->exporter;
	const struct drmscope_record *report = exporter->report;

	prom_begin(&writer->page,
		   PROM_FAMILY("drmscope_build_info", PROM_INFO, "The exporter's version."));
	prom_sample(&writer->page, "version=\"" DRMSCOPE_VERSION "\"", NULL, 1);
	write_single(writer,
		     PROM_FAMILY("drmscope_counting_since_timestamp_seconds", PROM_GAUGE,
				 "When the scheduler's totals were zero."),
		     exporter->counting_since / 1e9);
	write_single(writer,
		     PROM_FAMILY("drmscope_reading_timestamp_seconds", PROM_GAUGE,
				 "When these figures were read."),
		     figure_in(report, DRMSCOPE_TIME) / 1e9);
	write_of_report(writer, DRMSCOPE_INTERVAL_NS, NULL);
	write_single(writer,
		     PROM_FAMILY("drmscope_readings_total", PROM_COUNTER, "Readings taken."),
		     exporter->readings);
	write_single(
		writer,
		PROM_FAMILY(
			"drmscope_hidden_tenants", PROM_GAUGE,
			"Tenants that count as other, because there is no room for their series."),
		exporter->cgroups.hidden + exporter->processes.hidden);
	write_of_report(writer, DRMSCOPE_UNPLACED_LOST_EVENTS, "");
}

static void write_identities(struct writer *writer, const row_list *rows, enum drmscope_scope scope)
{
	vec_for_each(row, rows) {
		const char *labels =
			labels_add_info(extend(writer, row->labels), row->record, scope);

		prom_sample(&writer->page, labels, NULL, !streq(labels, row->labels));
	}
}

static void write_devices_and_owners(struct writer *writer)
{
	prom_begin(&writer->page,
		   PROM_FAMILY("drmscope_device_info", PROM_INFO, "What each card is."));
	write_identities(writer, &writer->devices, DRMSCOPE_SCOPE_DEVICE);
	prom_begin(&writer->page, PROM_FAMILY("drmscope_device_suspended", PROM_GAUGE,
					      "Whether the card sleeps."));
	vec_for_each(device, &writer->devices)
		prom_sample(&writer->page, device->labels, NULL,
			    streq(text_in(device->record, DRMSCOPE_STATE), "suspended"));
	prom_begin(&writer->page, PROM_FAMILY("drmscope_ring_owner_info", PROM_INFO,
					      "The process whose job holds the ring."));
	if (writer->exporter->with_processes)
		write_identities(writer, &writer->rings, DRMSCOPE_SCOPE_RING);
}

static void write_values(struct prom_page *page, const struct row *row, enum drmscope_metric metric)
{
	for (const struct drmscope_value *value = drmscope_record_get(row->record, metric);
	     value && value->metric == metric; value = value->next) {
		if (is_figure(value))
			prom_sample(page, row->labels, value->label,
				    figure_of(value) +
					    (metric == DRMSCOPE_BUSY_NS ? row->carried_ns : 0));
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

static void write_billing(struct writer *writer, struct billing *billing,
			  const struct prom_family *info)
{
	struct prom_page *page = &writer->page;
	struct prom_family family;

	prom_begin(page, info);
	vec_for_each(account, &billing->tenants.accounts) {
		if (!(*account)->shown)
			continue;
		prom_append(extend(writer, (*account)->labels), (*account)->info);
		prom_sample(page, prom_string(&writer->labels), NULL, 1);
	}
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
	write_billing(writer, &exporter->cgroups,
		      PROM_FAMILY("drmscope_cgroup_info", PROM_INFO, "What each cgroup is."));
	if (exporter->with_processes)
		write_billing(
			writer, &exporter->processes,
			PROM_FAMILY("drmscope_process_info", PROM_INFO, "What each process is."));
	remarks_write(exporter, &writer->page);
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
