/* SPDX-License-Identifier: MIT */
/*
 * What the exporter remembers between readings, and how it writes its "page": the body of the
 * response to a scrape, or the contents of the textfile.
 */
#ifndef CMD_SERVE_EXPORTER_H
#define CMD_SERVE_EXPORTER_H

#include "cmd/serve/gains.h"
#include "format/prometheus.h"

#define JOB_HISTOGRAM  "drmscope_job_duration_seconds"
#define WAIT_HISTOGRAM "drmscope_job_wait_seconds"

struct exporter_options {
	uint64_t max_tenants;  /* that have series of their own; also limits each kind of sum */
	uint64_t retention_ns; /* how long those series stay after a tenant's end */
	bool processes;
	const char *state_file;
};

/* The series of all cgroups, or of all processes. */
struct tenant_series {
	const struct exporter_options *options;
	enum drmscope_scope scope;
	struct series_table tenants;
	struct series_table others; /* one for each device */
	size_t shown;		    /* tenants that have series of their own */
	size_t hidden;		    /* active tenants for which there is no room */
	bool restarted;		    /* the counting has started again since our first reading */
	struct prom_text labels;
};

/* Namespaces, Slurm jobs and users. */
#define SUM_KIND_COUNT 3

struct sum_series {
	const struct exporter_options *options;
	struct series_table sums[SUM_KIND_COUNT];
	size_t shown[SUM_KIND_COUNT];
	struct prom_text labels;
};

struct state_file {
	struct series_table devices; /* by id */
	uint64_t counting_since;     /* of the pinned totals that they build on */
	bool changed;		     /* since the file was written */
	int err;		     /* of the latest write */
};

struct wide_histogram {
	uint64_t counts[DRMSCOPE_HISTOGRAM_BUCKETS];
};

typedef VEC(struct wide_histogram) histogram_list;

struct exporter {
	struct exporter_options options;
	const struct drmscope_record *report; /* the latest; borrowed */
	uint64_t counting_since;
	uint64_t readings;
	size_t page_length;	     /* of the latest page, to size the next */
	struct series_table devices; /* their totals are percents summed into time */
	struct gains cgroup_gains;
	struct gains process_gains;
	struct tenant_series cgroups;
	struct tenant_series processes;
	struct sum_series sums;
	struct state_file state;
	histogram_list histograms; /* two for each ring: its jobs, then its waits */
	struct prom_text labels;   /* scratch space */
};

/* exporter.c. It reads the state file. @exporter must not be moved afterwards. */
void exporter_init(struct exporter *exporter, const struct exporter_options *options);
void exporter_free(struct exporter *exporter);
/* Call it with every report. */
void exporter_update(struct exporter *exporter, const struct drmscope_record *report,
		     uint64_t now_ns);

/*
 * page.c. Returns the page of the latest report, which the caller frees. @monitor is the one that
 * took that report; with NULL, the page has no histograms.
 */
struct prom_text exporter_page(struct exporter *exporter, const struct drmscope *monitor);

/* tenant_series.c */
void tenant_series_init(struct tenant_series *set, enum drmscope_scope scope,
			const struct exporter_options *options);
void tenant_series_free(struct tenant_series *set);
/* For each report: begin, add the gain of each of its tenants, and expire. */
void tenant_series_begin(struct tenant_series *set);
void tenant_series_add(struct tenant_series *set, const struct gain *gain);
void tenant_series_expire(struct tenant_series *set, uint64_t now_ns);
/* For when `counting_since` has changed. The totals of `other` go on. */
void tenant_series_restart(struct tenant_series *set);
/* Writes the totals of one metric, and marks them as exported. */
void totals_write(struct prom_page *page, struct series *series, const char *labels,
		  enum drmscope_metric metric);
void tenant_series_write(struct tenant_series *set, struct prom_page *page,
			 const struct prom_family *info);

/* sum_series.c. For each report: add the gain of each of its tenants, and expire. */
void sum_series_add(struct sum_series *set, const struct gain *gain);
void sum_series_expire(struct sum_series *set, uint64_t now_ns);
void sum_series_write(struct sum_series *set, struct prom_page *page);
void sum_series_free(struct sum_series *set);

/* state_file.c. A file that is missing or damaged is ignored. */
void state_file_load(struct state_file *state, const char *path);
void state_file_update(struct state_file *state, const struct drmscope_record *device,
		       uint64_t counting_since);
/* Writes the file if its contents have changed, and warns if that fails. */
void state_file_save(struct state_file *state, const char *path);
/* How much to add to the busy time in a device's record. */
uint64_t state_file_offset_ns(const struct state_file *state, const struct drmscope_record *device);

/* histograms.c */
void histograms_write(struct exporter *exporter, const struct drmscope *monitor,
		      struct prom_page *page);
/*
 * Updates the 64-bit counts of @wide from 32-bit ones, which may have wrapped once since the last
 * call.
 */
void histogram_widen(struct wide_histogram *wide, const struct drmscope_histogram *histogram);

/* info_series.c */
void info_series_write(struct exporter *exporter, struct prom_page *page);

#endif
