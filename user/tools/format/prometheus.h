/* SPDX-License-Identifier: MIT */
/* Prometheus's text format, and the names that our metrics have in it. */
#ifndef FORMAT_PROMETHEUS_H
#define FORMAT_PROMETHEUS_H

#include "base/util.h"
#include "drmscope.h"

#define PROM_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PROM_NAME_BYTES	  96

/* A growing string. A zeroed one is empty. If memory runs out, the program exits. */
struct prom_text {
	char *bytes;
	size_t length;
	size_t capacity;
};

void prom_reserve(struct prom_text *text, size_t length);
void prom_append(struct prom_text *text, const char *string);
void prom_set(struct prom_text *text, const char *string);
/* Appends a number, exact to nine decimal places. */
void prom_number(struct prom_text *text, double value);
/* Replaces a file atomically. All may read it, as node_exporter must. Returns 0 or -errno. */
int prom_save(const struct prom_text *text, const char *path);
void prom_free(struct prom_text *text);

/* Appends a label, unless @value is NULL or empty. Bytes that are not text become \xNN. */
void prom_label(struct prom_text *labels, const char *name, const char *value);
/* Sets @labels to the device's label and one more, and returns them. */
const char *prom_device_labels(struct prom_text *labels, const struct drmscope_record *device,
			       const char *name, const char *value);
/* Sets @labels to those that all series of a ring or tenant have, and returns them. */
const char *prom_record_labels(struct prom_text *labels, const struct drmscope_record *device,
			       const struct drmscope_record *record, enum drmscope_scope scope);
/* Appends the labels that only the record's info series has, and returns them all. */
const char *prom_add_info(struct prom_text *labels, const struct drmscope_record *record,
			  enum drmscope_scope scope);

enum prom_type {
	PROM_GAUGE,
	PROM_COUNTER,
	PROM_HISTOGRAM,
	PROM_INFO, /* a gauge that is 1 or has no series */
};

struct prom_family {
	char name[PROM_NAME_BYTES];
	enum prom_type type;
	const char *help;
	const char *member; /* the label that tells a metric's members apart, or NULL */
	double scale;	    /* from the metric's unit to the family's */
	bool often_absent;  /* so often that the reason gets no series */
};

/* A family that is not in the table of metrics. */
#define PROM_FAMILY(family_name, family_type, family_help) \
	(&(const struct prom_family){                      \
		.name = family_name, .type = family_type, .help = family_help, .scale = 1 })

/*
 * A counter that no report has: a tenant's video memory multiplied by the time for which it was
 * held. Its number comes just before those of the library's metrics.
 */
#define PROM_BYTE_SECONDS ((enum drmscope_metric)(-1))

/* Like drmscope_metric_info() and for_each_metric(), but with PROM_BYTE_SECONDS. */
const struct drmscope_metric_info *prom_metric_info(enum drmscope_metric metric);
#define for_each_exported_metric(metric) \
	for (enum drmscope_metric metric = PROM_BYTE_SECONDS; prom_metric_info(metric); metric++)

/*
 * Describes the family of @metric in records of @scope. @prefix, unless NULL, replaces the scope's
 * own, such as "ring_". False if the metric is a label, does not apply, or is a sum of other
 * series.
 */
bool prom_family_of(enum drmscope_metric metric, enum drmscope_scope scope, const char *prefix,
		    struct prom_family *family);

/* The counter of seconds that a device's percent adds up to, if it has one. */
const struct prom_family *prom_integral_of(enum drmscope_metric metric);

/* The response to one scrape. A family's HELP and TYPE lines are written with its first sample. */
struct prom_page {
	struct prom_text text;
	const struct prom_family *family;
	size_t name_length; /* of the family; 0 before its first sample */
};

/* @family is borrowed until the next call. */
void prom_begin(struct prom_page *page, const struct prom_family *family);
/*
 * @member is the value of the family's own label, or NULL. For a histogram it is "_bucket", "_sum"
 * or "_count". @value is in the metric's unit.
 */
void prom_sample(struct prom_page *page, const char *labels, const char *member, double value);

#endif
