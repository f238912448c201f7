// SPDX-License-Identifier: GPL-2.0
#include "support/json.h"

#include <math.h>

#include "support/command.h"

json_object *parse_json(const char *text)
{
	json_tokener *tokener = json_tokener_new();
	json_object *object;

	if (!text)
		give_up("the output ended where JSON was expected");
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	object = json_tokener_parse_ex(tokener, text, strcspn(text, "\n"));
	if (!object)
		give_up("%s in: %.2000s", json_tokener_error_desc(json_tokener_get_error(tokener)),
			text);
	json_tokener_free(tokener);
	return kept(object);
}

json_object *at(json_object *object, const char *pointer)
{
	json_object *found;

	return json_pointer_get(object, pointer, &found) ? NULL : found;
}

bool is_null(json_object *object, const char *pointer)
{
	json_object *found;

	return !json_pointer_get(object, pointer, &found) && !found;
}

double number_at(json_object *object, const char *pointer)
{
	json_object *found = at(object, pointer);
	json_type type = json_object_get_type(found);

	return type == json_type_int || type == json_type_double ? json_object_get_double(found) :
								   NAN;
}

const char *text_at(json_object *object, const char *pointer)
{
	json_object *found = at(object, pointer);

	return found ? json_object_get_string(found) : is_null(object, pointer) ? "null" : "";
}

int length_at(json_object *object, const char *pointer)
{
	json_object *found = at(object, pointer);

	if (json_object_is_type(found, json_type_object))
		return json_object_object_length(found);
	return json_object_is_type(found, json_type_array) ? (int)json_object_array_length(found) :
							     -1;
}

json_object *find(json_object *object, const char *pointer, const char *key, const char *text)
{
	json_object *list = at(object, pointer);

	for (int i = 0, length = length_at(list, ""); i < length; i++) {
		json_object *item = json_object_array_get_idx(list, i);
		const char *value = json_object_get_string(json_object_object_get(item, key));

		if (value && streq(value, text))
			return item;
	}
	return NULL;
}

double sum(json_object *object, const char *pointer, const char *key)
{
	json_object *list = at(object, pointer);
	double total = list ? 0 : NAN;

	for (int i = 0, length = length_at(list, ""); i < length; i++)
		total += json_object_get_double(
			json_object_object_get(json_object_array_get_idx(list, i), key));
	return total;
}
