// SPDX-License-Identifier: MIT
#include "cmd/top/frame_json.h"

#include <errno.h>
#include <json.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"

struct parser {
	struct frame *frame;
	struct frame_verdict *verdict;
};

static const char *const list_keys[FRAME_SCOPES] = {
	[DRMSCOPE_SCOPE_DEVICE] = "devices",
	[DRMSCOPE_SCOPE_RING] = "rings",
	[DRMSCOPE_SCOPE_PROCESS] = "processes",
	[DRMSCOPE_SCOPE_CGROUP] = "cgroups",
};

static bool PRINTF_LIKE(2, 3) reject(struct parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(parser->verdict->problem, sizeof(parser->verdict->problem), format, args);
	va_end(args);
	return false;
}

/* NULL for a key that is missing or null, or if @object is no object. */
static json_object *member_of(json_object *object, const char *key)
{
	json_object *member;

	return json_object_object_get_ex(object, key, &member) ? member : NULL;
}

static const char *text_of(json_object *json)
{
	return json_object_is_type(json, json_type_string) ? json_object_get_string(json) : NULL;
}

static bool read_u64(json_object *json, struct drmscope_value *value)
{
	double real = json_object_get_double(json);

	/* jq and the like write a large whole number with an exponent. */
	if (json_object_is_type(json, json_type_double) && real >= 0 && real < 0x1p64)
		value->u64 = real;
	else if (json_object_is_type(json, json_type_int) && real >= 0)
		value->u64 = json_object_get_uint64(json);
	else
		return false;
	return true;
}

static bool read_real(json_object *json, struct drmscope_value *value)
{
	value->real = json_object_get_double(json);
	return isfinite(value->real) && (json_object_is_type(json, json_type_double) ||
					 json_object_is_type(json, json_type_int));
}

static bool read_text(json_object *json, struct drmscope_value *value)
{
	value->text = text_of(json);
	return value->text;
}

static bool read_bool(json_object *json, struct drmscope_value *value)
{
	value->u64 = json_object_get_boolean(json);
	return json_object_is_type(json, json_type_boolean);
}

static bool read_time(json_object *json, struct drmscope_value *value)
{
	const char *rest = text_of(json);
	struct tm parts = { 0 };
	uint64_t fraction_ns = 0, place_ns = NS_PER_SEC;
	long offset;
	time_t seconds;

	if (!rest || !(rest = strptime(rest, "%Y-%m-%dT%H:%M:%S", &parts)))
		return false;
	if (*rest == '.')
		for (rest++; *rest >= '0' && *rest <= '9'; rest++)
			fraction_ns += (*rest - '0') * (place_ns /= 10);
	rest = strptime(rest, "%z", &parts);
	offset = parts.tm_gmtoff;
	seconds = timegm(&parts) - offset;
	value->u64 = seconds * NS_PER_SEC + fraction_ns;
	return rest && !*rest && seconds >= 0;
}

static bool read_figure(struct parser *parser, struct node *node, json_object *json,
			struct drmscope_value value)
{
	static const struct {
		bool (*read)(json_object *json, struct drmscope_value *value);
		const char *expected;
	} types[] = {
		[DRMSCOPE_TYPE_U64] = { read_u64, "a whole number from 0 up" },
		[DRMSCOPE_TYPE_REAL] = { read_real, "a number" },
		[DRMSCOPE_TYPE_TEXT] = { read_text, "a string" },
		[DRMSCOPE_TYPE_BOOL] = { read_bool, "true or false" },
		[DRMSCOPE_TYPE_TIME] = { read_time, "a time such as 2026-01-05T09:30:01.000Z" },
	};
	const struct drmscope_metric_info *info = drmscope_metric_info(value.metric);

	if (!types[info->type].read(json, &value))
		return reject(parser, "\"%s\" is not %s", info->key, types[info->type].expected);
	frame_add_value(parser->frame, node, &value);
	return true;
}

static void read_absence(struct parser *parser, struct node *node, enum drmscope_metric metric,
			 json_object *absence)
{
	struct drmscope_value value = { .metric = metric,
					.detail = text_of(member_of(absence, "detail")) };
	const char *name, *given = text_of(member_of(absence, "reason"));

	if (!given)
		return;
	for (int reason = DRMSCOPE_VALID + 1; (name = drmscope_reason_name(reason)); reason++)
		if (streq(name, given))
			value.reason = reason;
	frame_add_value(parser->frame, node, &value);
}

static bool read_metric(struct parser *parser, struct node *node, json_object *record,
			enum drmscope_metric metric)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);
	struct drmscope_value value = { .metric = metric, .reason = DRMSCOPE_VALID };
	json_object *json = member_of(record, info->key);

	if (!json) {
		read_absence(parser, node, metric,
			     member_of(member_of(record, "unavailable"), info->key));
		return true;
	}
	value.source = text_of(member_of(member_of(record, "sources"), info->key));
	if (!info->family)
		return read_figure(parser, node, json, value);
	if (!json_object_is_type(json, json_type_object))
		return reject(parser, "\"%s\" is not an object", info->key);
	if (!json_object_object_length(json))
		frame_add_value(parser->frame, node, &value);
	json_object_object_foreach(json, label, member) {
		value.label = label;
		if (member && !read_figure(parser, node, member, value))
			return false;
	}
	return true;
}

/* Asking for the keys that we know passes over those that a later release may add. */
static bool read_record(struct parser *parser, struct node *node, json_object *record,
			enum drmscope_scope scope)
{
	for (int metric = 0; metric < FRAME_METRICS; metric++)
		if (drmscope_metric_info(metric)->scopes & 1U << scope &&
		    !read_metric(parser, node, record, metric))
			return false;
	return true;
}

static bool read_list(struct parser *parser, struct node *parent, json_object *record,
		      enum drmscope_scope scope)
{
	json_object *list = member_of(record, list_keys[scope]);

	if (!list && scope != DRMSCOPE_SCOPE_DEVICE)
		return true;
	if (!json_object_is_type(list, json_type_array))
		return reject(parser, "it has no list \"%s\"", list_keys[scope]);
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		struct node *node = frame_add_node(parser->frame, parent, scope);
		json_object *item = json_object_array_get_idx(list, i);

		if (!json_object_is_type(item, json_type_object))
			return reject(parser, "an item of \"%s\" is no object", list_keys[scope]);
		if (!read_record(parser, node, item, scope))
			return false;
		if (scope != DRMSCOPE_SCOPE_DEVICE)
			continue;
		if (!member_of(item, "id"))
			return reject(parser, "a device has no \"id\"");
		for (int inner = DRMSCOPE_SCOPE_RING; inner < FRAME_SCOPES; inner++)
			if (!read_list(parser, node, item, inner))
				return false;
	}
	return true;
}

static bool read_report(struct parser *parser, json_object *report)
{
	struct node *node = &parser->frame->report;

	parser->verdict->schema = json_object_get_int64(member_of(report, "schema"));
	if (parser->verdict->schema < 1)
		return reject(parser, "it has no \"schema\"");
	if (!member_of(report, "time"))
		return reject(parser, "it has no \"time\"");
	return read_record(parser, node, report, DRMSCOPE_SCOPE_REPORT) &&
	       read_list(parser, node, report, DRMSCOPE_SCOPE_DEVICE);
}

int frame_parse(struct frame *frame, const char *text, size_t length, struct frame_verdict *verdict)
{
	struct parser parser = { .frame = frame, .verdict = verdict };
	json_tokener *tokener = json_tokener_new();
	enum json_tokener_error error;
	json_object *report;
	int err = -EBADMSG;

	*verdict = (struct frame_verdict){ 0 };
	frame_reset(frame);
	if (!tokener)
		return -ENOMEM;
	report = json_tokener_parse_ex(tokener, text, length);
	error = json_tokener_get_error(tokener);
	if (text[strspn(text, " \t")] != '{') {
		reject(&parser, "it is no JSON object");
	} else if (error == json_tokener_continue || error == json_tokener_error_parse_eof) {
		/* The second is the zeros that a crash can leave where the rest was to go. */
		reject(&parser, "it is cut off");
	} else if (error != json_tokener_success) {
		reject(&parser, "it is not JSON (%s)", json_tokener_error_desc(error));
	} else if (json_tokener_get_parse_end(tokener) < length) {
		reject(&parser, "there is more after its first value");
	} else if (read_report(&parser, report)) {
		err = frame->arena.failed ? -ENOMEM : 0;
	}
	json_object_put(report);
	json_tokener_free(tokener);
	return err;
}
