/* SPDX-License-Identifier: MIT */
/* What the exporter remembers between readings, and the page that it makes of that. */
#ifndef CMD_SERVE_EXPORTER_H
#define CMD_SERVE_EXPORTER_H

#include "cmd/serve/histograms.h"
#include "cmd/serve/state_file.h"
#include "cmd/serve/tenant_series.h"

struct exporter_options {
	uint64_t max_tenants;
	uint64_t retention_ns;
	bool processes;
};

struct exporter {
	bool with_processes;
	const struct drmscope_record *report; /* the latest; borrowed */
	uint64_t counting_since;
	uint64_t readings;
	size_t page_length; /* of the latest, which the next will be near */
	struct billing cgroups;
	struct billing processes;
	struct book integrals; /* for each device, the time that its percents add up to */
	struct floors floors;
	struct histograms histograms;
	struct prom_text labels;
};

void exporter_init(struct exporter *exporter, const struct exporter_options *options);
void exporter_free(struct exporter *exporter);

/* Must be given every snapshot. Returns 0, or -ENOMEM, after which it can only be freed. */
int exporter_update(struct exporter *exporter, const struct drmscope_record *report,
		    uint64_t now_ns);

/*
 * Makes the page of the latest snapshot, which the caller frees. @monitor took that snapshot; with
 * NULL the page has no histograms. Returns 0 or -ENOMEM.
 */
int exporter_write(struct exporter *exporter, const struct drmscope *monitor,
		   struct prom_text *text);

#endif
