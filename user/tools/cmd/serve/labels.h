/* SPDX-License-Identifier: MIT */
/* Which of a record's identities are labels of all its series. */
#ifndef CMD_SERVE_LABELS_H
#define CMD_SERVE_LABELS_H

#include "format/prometheus.h"

/* Replaces @labels. @record is @device or one of its children, and @scope says which. */
const char *labels_of(struct prom_text *labels, const struct drmscope_record *device,
		      const struct drmscope_record *record, enum drmscope_scope scope);

/* Adds the record's other identities, which only its info series has. */
const char *labels_add_info(struct prom_text *labels, const struct drmscope_record *record,
			    enum drmscope_scope scope);

/* Replaces @labels with the device's and one more. */
const char *labels_with(struct prom_text *labels, const struct drmscope_record *device,
			const char *name, const char *value);

#endif
