/* SPDX-License-Identifier: MIT */
/* The formats of cards' properties. A failed write shows in the stream's error flag. */
#ifndef FORMAT_PROPERTIES_H
#define FORMAT_PROPERTIES_H

#include <stdio.h>

#include "drmscope.h"

typedef void (*devices_write_fn)(FILE *out, struct drmscope_device *const *devices, size_t count);

void list_write_text(FILE *out, struct drmscope_device *const *devices, size_t count);
void list_write_json(FILE *out, struct drmscope_device *const *devices, size_t count);
void info_write_text(FILE *out, struct drmscope_device *const *devices, size_t count);
void info_write_json(FILE *out, struct drmscope_device *const *devices, size_t count);

struct json_writer;

/* The value for the eye, escaped; "unknown" if there is none. */
void property_write_text(FILE *out, const struct drmscope_property *property);
/* The value, or null. A range is an object with "min" and "max", and bytes are a list. */
void property_write_json(struct json_writer *json, const struct drmscope_property *property);
/* The members "reason" and "detail". */
void property_write_absence(struct json_writer *json, const struct drmscope_property *property);

/* @key is NULL for an item of a list. */
void json_write_count(struct json_writer *json, const char *key, uint64_t count);

#endif
