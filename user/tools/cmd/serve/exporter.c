// SPDX-License-Identifier: MIT
#include "cmd/serve/exporter.h"

#include <errno.h>

#include "cmd/serve/labels.h"

void exporter_init(struct exporter *exporter, const struct exporter_options *options)
{
	struct billing billing = {
		.scope = DRMSCOPE_SCOPE_CGROUP,
		.max_shown = options->max_tenants,
		.retention_ns = options->retention_ns,
	};

	*exporter = (struct exporter){
		.with_processes = options->processes,
		.cgroups = billing,
		.processes = billing,
	};
	exporter->processes.scope = DRMSCOPE_SCOPE_PROCESS;
}

void exporter_free(struct exporter *exporter)
{
	billing_free(&exporter->cgroups);
	billing_free(&exporter->processes);
	book_free(&exporter->integrals);
	floors_free(&exporter->floors);
	histograms_free(&exporter->histograms);
	prom_free(&exporter->labels);
}

static int integrate(struct exporter *exporter, const struct drmscope_record *device,
		     double interval_ns)
{
	struct account *account =
		book_open(&exporter->integrals, labels_with(&exporter->labels, device, NULL, NULL));

	if (!account || exporter->labels.failed)
		return -ENOMEM;
	for_each_value(value, device) {
		/* This block has a figure only while there are no copies, so its sum would be 0. */
		if (!prom_integral_of(value->metric) || !is_figure(value) ||
		    (value->label && streq(value->label, "sdma")))
			continue;
		if (!tally_add(&account->totals, value->metric, value->label,
			       value->real / 100 * interval_ns))
			return -ENOMEM;
	}
	return 0;
}

int exporter_update(struct exporter *exporter, const struct drmscope_record *report,
		    uint64_t now_ns)
{
	uint64_t since = drmscope_record_get(report, DRMSCOPE_COUNTING_SINCE)->u64;
	int err;

	if (since != exporter->counting_since) {
		billing_restart(&exporter->cgroups);
		billing_restart(&exporter->processes);
		histograms_free(&exporter->histograms);
	}
	exporter->counting_since = since;
	exporter->report = report;
	exporter->readings++;

	err = floors_update(&exporter->floors, report);
	if (!err)
		err = billing_update(&exporter->cgroups, report, now_ns);
	if (!err && exporter->with_processes)
		err = billing_update(&exporter->processes, report, now_ns);
	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE)
		if (!err)
			err = integrate(exporter, device, figure_in(report, DRMSCOPE_INTERVAL_NS));
	return err;
}
