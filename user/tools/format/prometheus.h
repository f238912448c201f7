/* SPDX-License-Identifier: MIT */
/* Prometheus's text format, and the names that our metrics have in it. */
#ifndef FORMAT_PROMETHEUS_H
#define FORMAT_PROMETHEUS_H

#include "base/util.h"
#include "drmscope.h"

#define PROM_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PROM_NAME_BYTES	  96

/* A growing string. A zeroed one is empty. Writers need not check: it remembers a failure. */
struct prom_text {
	char *bytes;
	size_t length;
	size_t capacity;
	bool failed;
};

void prom_append(struct prom_text *text, const char *string);
/* Makes room for a text of this length. */
bool prom_reserve(struct prom_text *text, size_t length);
void prom_truncate(struct prom_text *text, size_t length);
const char *prom_string(const struct prom_text *text);
void prom_free(struct prom_text *text);

/* Adds to a list of labels, unless @value is NULL or empty. Bytes that are no text become \xNN. */
void prom_label(struct prom_text *labels, const char *name, const char *value);
/* The same for an identity of @record, of any type. A NULL @name stands for its key. */
void prom_identity(struct prom_text *labels, const char *name, const struct drmscope_record *record,
		   enum drmscope_metric metric);
/* Exact to nine decimal places. */
void prom_number(struct prom_text *text, double value);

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
	bool often_absent;  /* as a matter of course, so that no reason is worth a series */
};

/* A family that is no row of the table of metrics. */
#define PROM_FAMILY(family_name, family_type, family_help) \
	(&(const struct prom_family){                      \
		.name = family_name, .type = family_type, .help = family_help, .scale = 1 })

/*
 * Names @metric as it is in records of @scope. @subject, unless NULL, replaces the scope's own
 * word. False if it has no family there: it identifies, does not apply or is the sum of another.
 */
bool prom_family_of(enum drmscope_metric metric, enum drmscope_scope scope, const char *subject,
		    struct prom_family *family);

/* The counter of seconds that a device's percent adds up to, if it has one. */
const struct prom_family *prom_integral_of(enum drmscope_metric metric);

/* A page. A family's samples must follow each other; one with no sample leaves no trace. */
struct prom_page {
	struct prom_text text;
	const struct prom_family *family;
	size_t name_length; /* the family's, once it has been introduced */
	bool introduced;
};

/* @family is borrowed until the next call. */
void prom_begin(struct prom_page *page, const struct prom_family *family);
/* @member is the value of the family's own label, or NULL. @value is in the metric's unit. */
void prom_sample(struct prom_page *page, const char *labels, const char *member, double value);
/* A histogram's "_bucket", "_sum" or "_count", in the family's unit. @more may be NULL. */
void prom_part(struct prom_page *page, const char *suffix, const struct prom_text *labels,
	       const struct prom_text *more, double value);

#endif
