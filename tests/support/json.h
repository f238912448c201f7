/* SPDX-License-Identifier: GPL-2.0 */
/* Reading values from JSON. A @pointer is RFC 6901's, such as "/devices/0/busy_ns". */
#ifndef TESTS_JSON_H
#define TESTS_JSON_H

#include <json.h>
#include <stdbool.h>

/* The first line of @text, which must be strict JSON in UTF-8. */
json_object *parse_json(const char *text);

/* NULL if the value is null or missing. */
json_object *at(json_object *object, const char *pointer);
bool is_null(json_object *object, const char *pointer); /* there, and null */
/* NaN if the value is not a number. */
double number_at(json_object *object, const char *pointer);
/* Anything as text: "true", "12", "null", and "" if it is missing. */
const char *text_at(json_object *object, const char *pointer);
int length_at(json_object *object, const char *pointer);

/* The first item of the list at @pointer whose member @key reads as @text, or NULL. */
json_object *find(json_object *object, const char *pointer, const char *key, const char *text);
/* The sum of a member over the items of a list. */
double sum(json_object *object, const char *pointer, const char *key);

#endif
