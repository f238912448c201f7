// SPDX-License-Identifier: MIT
#include "base/json_reader.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "base/util.h"

struct json_c json_c;
static char json_c_error[256];
static pthread_once_t json_c_once = PTHREAD_ONCE_INIT;

static void load(void)
{
	static const char *const names[] = { JSON_C_FUNCTIONS(DL_NAME) NULL };
	const char *error = dl_load("libjson-c.so.5", names, &json_c);

	if (error)
		copy_text(json_c_error, sizeof(json_c_error), error);
}

static size_t line_at(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

int json_parse(const char *text, size_t length, json_object **root, char *problem, size_t size)
{
	enum json_tokener_error error;
	json_tokener *tokener;
	size_t start = 0, end;
	bool lacks_memory;

	*root = NULL;
	pthread_once(&json_c_once, load);
	if (*json_c_error) {
		snprintf(problem, size, "reading JSON needs json-c: %s", json_c_error);
		return -ELIBACC;
	}
	tokener = json_c.json_tokener_new();
	if (!tokener) {
		snprintf(problem, size, "%s", strerror(ENOMEM));
		return -ENOMEM;
	}
	errno = 0;
	*root = json_c.json_tokener_parse_ex(tokener, text, min_u64(length, INT_MAX));
	/* json-c before 0.17 has no error of its own for this. */
	lacks_memory = !*root && errno == ENOMEM;
	error = json_c.json_tokener_get_error(tokener);
	end = json_c.json_tokener_get_parse_end(tokener);
	json_c.json_tokener_free(tokener);
	if (lacks_memory) {
		snprintf(problem, size, "%s", strerror(ENOMEM));
		return -ENOMEM;
	}

	while (start < length && text[start] && strchr(" \t\r\n", text[start]))
		start++;
	if (start == length || text[start] != '{')
		snprintf(problem, size, "it is not a JSON object");
	else if (error == json_tokener_continue || error == json_tokener_error_parse_eof)
		snprintf(problem, size, "it is cut off"); /* a crash can also leave zero bytes */
	else if (error != json_tokener_success && line_at(text, end) > 1)
		snprintf(problem, size, "it is not JSON (line %zu: %s)", line_at(text, end),
			 json_c.json_tokener_error_desc(error));
	else if (error != json_tokener_success)
		snprintf(problem, size, "it is not JSON (%s)",
			 json_c.json_tokener_error_desc(error));
	else if (end < length)
		snprintf(problem, size, "there is more after its first value");
	else
		return 0;
	json_c.json_object_put(*root);
	*root = NULL;
	return -EBADMSG;
}

json_object *json_get(json_object *json, const char *key)
{
	json_object *member;

	return json_c.json_object_object_get_ex(json, key, &member) ? member : NULL;
}

struct lh_entry *json_first_entry(json_object *json)
{
	struct lh_table *table = json_c.json_object_get_object(json);

	return table ? table->head : NULL;
}

size_t json_array_length(json_object *json)
{
	if (!json_c.json_object_is_type(json, json_type_array))
		return 0;
	return json_c.json_object_array_length(json);
}

const char *json_as_text(json_object *json)
{
	if (!json_c.json_object_is_type(json, json_type_string))
		return NULL;
	return json_c.json_object_get_string(json);
}

bool json_as_real(json_object *json, double *value)
{
	if (!json_c.json_object_is_type(json, json_type_double) &&
	    !json_c.json_object_is_type(json, json_type_int))
		return false;
	*value = json_c.json_object_get_double(json);
	return isfinite(*value);
}

bool json_as_u64(json_object *json, uint64_t *value)
{
	double real;

	if (!json_as_real(json, &real) || real < 0)
		return false;
	if (json_c.json_object_is_type(json, json_type_int))
		*value = json_c.json_object_get_uint64(json);
	else if (real < 0x1p64) /* jq writes a large whole number with an exponent */
		*value = real;
	else
		return false;
	return true;
}
