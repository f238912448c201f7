// SPDX-License-Identifier: MIT
/* The response to a scrape. A family's samples must be adjacent, so families are the outer loop. */
#include "cmd/serve/exporter.h"

static void write_single(struct prom_page *page, const struct prom_family *family, double value)
{
	prom_begin(page, family);
	if (!isnan(value))
		prom_sample(page, "", NULL, value);
}

static void write_report_figure(struct prom_page *page, const struct drmscope_record *report,
				enum drmscope_metric metric, const char *prefix)
{
	struct prom_family family;

	prom_family_of(metric, DRMSCOPE_SCOPE_REPORT, prefix, &family);
	write_single(page, &family, number_or(report, metric, NAN));
}

static void write_exporter(struct prom_page *page, const struct exporter *exporter)
{
	prom_begin(page, PROM_FAMILY("drmscope_build_info", PROM_INFO, "The exporter's version."));
	prom_sample(page, "version=\"" DRMSCOPE_VERSION "\"", NULL, 1);
	write_single(page,
		     PROM_FAMILY("drmscope_counting_since_timestamp_seconds", PROM_GAUGE,
				 "When the scheduler's totals were zero."),
		     exporter->counting_since / 1e9);
	write_single(page,
		     PROM_FAMILY("drmscope_reading_timestamp_seconds", PROM_GAUGE,
				 "When these figures were read."),
		     number_or(exporter->report, DRMSCOPE_TIME, NAN) / 1e9);
	write_report_figure(page, exporter->report, DRMSCOPE_INTERVAL_NS, NULL);
	write_single(page, PROM_FAMILY("drmscope_readings_total", PROM_COUNTER, "Readings taken."),
		     exporter->readings);
	write_single(page,
		     PROM_FAMILY("drmscope_hidden_tenants", PROM_GAUGE,
				 "Tenants beyond --max-tenants, which are counted as other."),
		     exporter->cgroups.hidden + exporter->processes.hidden);
	write_report_figure(page, exporter->report, DRMSCOPE_UNPLACED_LOST_EVENTS, "");
}

/* Writes a series for each record that has identities beyond its usual labels. */
static void write_identities(struct prom_page *page, struct prom_text *labels,
			     const struct series_table *table, enum drmscope_scope scope)
{
	series_for_each(struct series, series, table) {
		prom_set(labels, series->labels);
		if (!streq(prom_add_info(labels, series->record, scope), series->labels))
			prom_sample(page, labels->bytes, NULL, 1);
	}
}

static void write_values(struct prom_page *page, const struct series *series,
			 enum drmscope_metric metric, double offset)
{
	for (const struct drmscope_value *value = drmscope_record_get(series->record, metric);
	     value && value->metric == metric; value = value->next) {
		double number = number_in(value);

		if (!isnan(number))
			prom_sample(page, series->labels, value->label, number + offset);
		else if (value->reason == DRMSCOPE_VALID && value->text && *value->text)
			prom_sample(page, series->labels, value->text, 1);
	}
}

static void write_devices(struct prom_page *page, struct exporter *exporter)
{
	const struct series_table *devices = &exporter->devices;
	struct prom_family family;

	prom_begin(page, PROM_FAMILY("drmscope_device_info", PROM_INFO, "What each card is."));
	write_identities(page, &exporter->labels, devices, DRMSCOPE_SCOPE_DEVICE);
	prom_begin(page, PROM_FAMILY("drmscope_device_suspended", PROM_GAUGE,
				     "Whether the card is runtime-suspended."));
	series_for_each(struct series, device, devices)
		if (device->record)
			prom_sample(
				page, device->labels, NULL,
				streq(text_or(device->record, DRMSCOPE_STATE, ""), "suspended"));
	for_each_metric(metric) {
		if (!prom_family_of(metric, DRMSCOPE_SCOPE_DEVICE, NULL, &family))
			continue;
		prom_begin(page, &family);
		series_for_each(struct series, device, devices)
			write_values(
				page, device, metric,
				metric == DRMSCOPE_BUSY_NS ?
					state_file_offset_ns(&exporter->state, device->record) :
					0);
		prom_begin(page, prom_integral_of(metric));
		series_for_each(struct series, device, devices)
			if (device->record)
				totals_write(page, device, device->labels, metric);
	}
}

/* Rings or partitions. Their identities go in the family @info, unless that is NULL. */
static void write_parts(struct prom_page *page, struct exporter *exporter,
			enum drmscope_scope scope, const struct prom_family *info)
{
	struct series_table parts = { 0 };
	struct prom_family family;

	for_each_record(device, exporter->report, DRMSCOPE_SCOPE_DEVICE) {
		for_each_record(record, device, scope) {
			struct series *part;

			prom_record_labels(&exporter->labels, device, record, scope);
			part = series_get(&parts, exporter->labels.bytes, sizeof(*part));
			part->record = record;
		}
	}
	if (info) {
		prom_begin(page, info);
		write_identities(page, &exporter->labels, &parts, scope);
	}
	for_each_metric(metric) {
		if (!prom_family_of(metric, scope, NULL, &family))
			continue;
		prom_begin(page, &family);
		series_for_each(struct series, part, &parts)
			write_values(page, part, metric, 0);
	}
	series_table_free(&parts);
}

struct prom_text exporter_page(struct exporter *exporter, const struct drmscope *monitor)
{
	const struct prom_family *owners =
		PROM_FAMILY("drmscope_ring_owner_info", PROM_INFO,
			    "The process whose job is running on the ring.");
	struct prom_page page = { 0 };

	/* Save first, so that no scrape ever gets a higher total than the file has. */
	state_file_save(&exporter->state, exporter->options.state_file);
	prom_reserve(&page.text, exporter->page_length + exporter->page_length / 16);
	write_exporter(&page, exporter);
	write_devices(&page, exporter);
	write_parts(&page, exporter, DRMSCOPE_SCOPE_PARTITION,
		    PROM_FAMILY("drmscope_partition_info", PROM_INFO, "What each partition is."));
	write_parts(&page, exporter, DRMSCOPE_SCOPE_RING,
		    exporter->options.processes ? owners : NULL);
	if (monitor)
		histograms_write(exporter, monitor, &page);
	tenant_series_write(&exporter->cgroups, &page,
			    PROM_FAMILY("drmscope_cgroup_info", PROM_INFO, "What each cgroup is."));
	tenant_series_write(
		&exporter->processes, &page,
		PROM_FAMILY("drmscope_process_info", PROM_INFO, "Each process's user and cgroup."));
	sum_series_write(&exporter->sums, &page);
	info_series_write(exporter, &page);
	exporter->page_length = page.text.length;
	return page.text;
}
