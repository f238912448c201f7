/* SPDX-License-Identifier: MIT */
/* Parsing JSON with json-c. It is loaded on first use, so libdrmscope does not link it. */
#ifndef BASE_JSON_READER_H
#define BASE_JSON_READER_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/dlopen.h"

#define JSON_C_FUNCTIONS(F)           \
	F(json_object_array_get_idx)  \
	F(json_object_array_length)   \
	F(json_object_get_boolean)    \
	F(json_object_get_double)     \
	F(json_object_get_object)     \
	F(json_object_get_string)     \
	F(json_object_get_uint64)     \
	F(json_object_is_type)        \
	F(json_object_object_get_ex)  \
	F(json_object_put)            \
	F(json_tokener_error_desc)    \
	F(json_tokener_free)          \
	F(json_tokener_get_error)     \
	F(json_tokener_get_parse_end) \
	F(json_tokener_new)           \
	F(json_tokener_parse_ex)

/* May be called once json_parse() has succeeded. */
extern struct json_c {
	JSON_C_FUNCTIONS(DL_MEMBER)
} json_c;

/*
 * Parses text that holds one JSON object, nested at most 32 deep. Free *@root with
 * json_c.json_object_put(). Returns 0; or -EBADMSG, -ENOMEM or -ELIBACC (json-c is not installed),
 * with a phrase such as "it is cut off" in @problem.
 */
int json_parse(const char *text, size_t length, json_object **root, char *problem, size_t size);

/* Visits the members of an object, if @json is one. Use lh_entry_k() and lh_entry_v() on them. */
#define json_for_each(entry, json) \
	for (struct lh_entry *entry = json_first_entry(json); entry; entry = entry->next)

/* Each of these gives NULL, 0 or false if @json is NULL or has another type. */
json_object *json_get(json_object *json, const char *key);
struct lh_entry *json_first_entry(json_object *json);
size_t json_array_length(json_object *json);
const char *json_as_text(json_object *json);
bool json_as_u64(json_object *json, uint64_t *value);
bool json_as_real(json_object *json, double *value);

#endif
