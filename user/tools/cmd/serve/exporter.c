// SPDX-License-Identifier: MIT
#include "cmd/serve/exporter.h"

void exporter_init(struct exporter *exporter, const struct exporter_options *options)
{
	*exporter = (struct exporter){ .options = *options, .sums.options = &exporter->options };
	tenant_series_init(&exporter->cgroups, DRMSCOPE_SCOPE_CGROUP, &exporter->options);
	tenant_series_init(&exporter->processes, DRMSCOPE_SCOPE_PROCESS, &exporter->options);
	state_file_load(&exporter->state, options->state_file);
}

void exporter_free(struct exporter *exporter)
{
	gains_free(&exporter->cgroup_gains);
	gains_free(&exporter->process_gains);
	sum_series_free(&exporter->sums);
	tenant_series_free(&exporter->cgroups);
	tenant_series_free(&exporter->processes);
	series_table_free(&exporter->devices);
	series_table_free(&exporter->state.devices);
	vec_free(&exporter->histograms);
	prom_free(&exporter->labels);
}

static void update_device(struct exporter *exporter, const struct drmscope_record *device)
{
	const char *labels = prom_device_labels(&exporter->labels, device, NULL, NULL);
	struct series *series = series_get(&exporter->devices, labels, sizeof(*series));
	double interval_ns = number_or_zero(exporter->report, DRMSCOPE_INTERVAL_NS);

	series->record = device;
	for_each_value(value, device) {
		/* sdma has a figure only while there are no copies, so its sum would be 0. */
		if (prom_integral_of(value->metric) && !isnan(number_in(value)) &&
		    !(value->label && streq(value->label, "sdma")))
			total_get(&series->totals, value->metric, value->label)->value +=
				value->real / 100 * interval_ns;
	}
	state_file_update(&exporter->state, device, exporter->counting_since);
}

static void add_gain(void *context, const struct gain *gain)
{
	struct exporter *exporter = context;

	sum_series_add(&exporter->sums, gain);
	if (gain->scope == DRMSCOPE_SCOPE_CGROUP)
		tenant_series_add(&exporter->cgroups, gain);
	else if (exporter->options.processes)
		tenant_series_add(&exporter->processes, gain);
}

static void update_tenants(struct exporter *exporter, uint64_t now_ns)
{
	tenant_series_begin(&exporter->cgroups);
	tenant_series_begin(&exporter->processes);
	gains_update(&exporter->cgroup_gains, exporter->report, DRMSCOPE_SCOPE_CGROUP, now_ns,
		     add_gain, exporter);
	gains_update(&exporter->process_gains, exporter->report, DRMSCOPE_SCOPE_PROCESS, now_ns,
		     add_gain, exporter);
	tenant_series_expire(&exporter->cgroups, now_ns);
	tenant_series_expire(&exporter->processes, now_ns);
	sum_series_expire(&exporter->sums, now_ns);
}

void exporter_update(struct exporter *exporter, const struct drmscope_record *report,
		     uint64_t now_ns)
{
	uint64_t counting_since = u64_or(report, DRMSCOPE_COUNTING_SINCE, 0);

	if (exporter->readings++ && counting_since != exporter->counting_since) {
		tenant_series_restart(&exporter->cgroups);
		tenant_series_restart(&exporter->processes);
		vec_free(&exporter->histograms);
	}
	exporter->counting_since = counting_since;
	exporter->report = report;

	/* A card that has been removed keeps its totals, but has no record and no series. */
	series_for_each(struct series, device, &exporter->devices)
		device->record = NULL;
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE)
		update_device(exporter, device);
	update_tenants(exporter, now_ns);
}
