// SPDX-License-Identifier: MIT
/* Writing a report as JSON, and reading it back. The table of metrics drives both. */
#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "model/record.h"

#define SCHEMA 1

/* The key of each list of records, and a bit for each kind of record that holds the list. */
static const struct {
	const char *key;
	unsigned int parents;
} lists[SCOPE_COUNT] = {
	[DRMSCOPE_SCOPE_DEVICE] = { "devices", 1U << DRMSCOPE_SCOPE_REPORT },
	[DRMSCOPE_SCOPE_RING] = { "rings", 1U << DRMSCOPE_SCOPE_DEVICE },
	[DRMSCOPE_SCOPE_PROCESS] = { "processes",
				     1U << DRMSCOPE_SCOPE_DEVICE | 1U << DRMSCOPE_SCOPE_PARTITION },
	[DRMSCOPE_SCOPE_CGROUP] = { "cgroups", 1U << DRMSCOPE_SCOPE_DEVICE },
	[DRMSCOPE_SCOPE_PARTITION] = { "partitions", 1U << DRMSCOPE_SCOPE_DEVICE },
};

static void write_scalar(struct json_writer *json, enum drmscope_type type,
			 const struct drmscope_value *value)
{
	char buffer[DECIMAL_BYTES];

	if (value->reason != DRMSCOPE_VALID)
		json_literal(json, "null");
	else if (type == DRMSCOPE_TYPE_U64)
		json_literal(json, decimal_u64(buffer, value->u64));
	else if (type == DRMSCOPE_TYPE_REAL)
		json_literal(json, decimal_real(buffer, value->real));
	else if (type == DRMSCOPE_TYPE_BOOL)
		json_literal(json, value->u64 ? "true" : "false");
	else if (type == DRMSCOPE_TYPE_TIME)
		json_string(json, decimal_time(buffer, value->u64));
	else
		json_string(json, value->text);
}

/* Writes one metric, and returns the next one's first value. */
static const struct drmscope_value *write_metric(struct json_writer *json,
						 const struct drmscope_value *value)
{
	enum drmscope_metric metric = value->metric;
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);

	json_key(json, info->key);
	if (!info->family || (!value->label && value->reason != DRMSCOPE_VALID)) {
		write_scalar(json, info->type, value);
		return value->next;
	}
	json_open(json, '{');
	for (; value && value->metric == metric; value = value->next) {
		if (value->label && value->reason == DRMSCOPE_VALID) {
			json_key(json, value->label);
			write_scalar(json, info->type, value);
		}
	}
	json_close(json, '}');
	return value;
}

static void write_sources(struct json_writer *json, const struct drmscope_value *value)
{
	json_put_open(json, "sources", '{');
	for (const struct drmscope_value *written = NULL; value; value = value->next) {
		if (!value->source || (written && written->metric == value->metric))
			continue;
		json_put_text(json, drmscope_metric_info(value->metric)->key, value->source);
		written = value;
	}
	json_close(json, '}');
}

static void write_unavailable(struct json_writer *json, const struct drmscope_value *value)
{
	json_put_open(json, "unavailable", '{');
	for (; value; value = value->next) {
		const char *key = drmscope_metric_info(value->metric)->key;
		char member[128];

		if (value->reason == DRMSCOPE_VALID)
			continue;
		if (value->label)
			snprintf(member, sizeof(member), "%s.%s", key, value->label);
		json_put_open(json, value->label ? member : key, '{');
		json_put_text(json, "reason", drmscope_reason_name(value->reason));
		json_put_text(json, "detail", value->detail);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void write_record(struct json_writer *json, const struct drmscope_record *record,
			 enum drmscope_scope scope)
{
	json_open(json, '{');
	if (scope == DRMSCOPE_SCOPE_REPORT)
		json_put_u64(json, "schema", SCHEMA);
	for (const struct drmscope_value *value = record->values; value;)
		value = write_metric(json, value);
	for (enum drmscope_scope inner = 0; inner < SCOPE_COUNT; inner++) {
		if (!(lists[inner].parents & 1U << scope))
			continue;
		json_put_open(json, lists[inner].key, '[');
		for (const struct drmscope_record *child = record->first[inner]; child;
		     child = child->next)
			write_record(json, child, inner);
		json_close(json, ']');
	}
	if (scope == DRMSCOPE_SCOPE_DEVICE)
		write_sources(json, record->values);
	if (scope != DRMSCOPE_SCOPE_REPORT)
		write_unavailable(json, record->values);
	json_close(json, '}');
}

int drmscope_report_write_json(const struct drmscope_record *report, FILE *out)
{
	char buffer[BUFSIZ];
	struct json_writer json = { .out = out, .buffer = buffer, .buffer_size = sizeof(buffer) };

	flockfile(out);
	write_record(&json, report, DRMSCOPE_SCOPE_REPORT);
	json_flush(&json);
	putc('\n', out);
	funlockfile(out);
	return ferror(out) ? -EIO : 0;
}

/* The caller's buffer for the cause of an error. */
struct message {
	char *text;
	size_t size;
};

#define reject(message, ...) (snprintf((message)->text, (message)->size, __VA_ARGS__), false)

static bool parse_time(const char *text, uint64_t *ns)
{
	uint64_t fraction_ns = 0, place_ns = NS_PER_SEC;
	struct tm parts = { 0 };
	time_t seconds;

	if (!text || !(text = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts)))
		return false;
	if (*text == '.')
		for (text++; *text >= '0' && *text <= '9'; text++)
			fraction_ns += (*text - '0') * (place_ns /= 10);
	text = strptime(text, "%z", &parts);
	seconds = -parts.tm_gmtoff; /* timegm() clears it */
	seconds += timegm(&parts);
	*ns = seconds * NS_PER_SEC + fraction_ns;
	return text && !*text && (uint64_t)seconds < UINT64_MAX / NS_PER_SEC;
}

/* Sets the figure of @value. Returns NULL, or a description of what @json should have been. */
static const char *parse_figure(json_object *json, struct drmscope_value *value)
{
	switch (drmscope_metric_info(value->metric)->type) {
	case DRMSCOPE_TYPE_U64:
		return json_as_u64(json, &value->u64) ? NULL : "a whole number from 0 up";
	case DRMSCOPE_TYPE_REAL:
		return json_as_real(json, &value->real) ? NULL : "a number";
	case DRMSCOPE_TYPE_BOOL:
		value->u64 = json_c.json_object_get_boolean(json);
		return json_c.json_object_is_type(json, json_type_boolean) ? NULL : "true or false";
	case DRMSCOPE_TYPE_TIME:
		return parse_time(json_as_text(json), &value->u64) ?
			       NULL :
			       "a time such as 2026-01-05T09:30:01.000Z";
	default:
		value->text = json_as_text(json);
		return value->text ? NULL : "a string";
	}
}

/* @entry is from "unavailable", or NULL. A reason that we do not know becomes no_such_reading. */
static void read_absent(struct drmscope_record *record, enum drmscope_metric metric,
			const char *label, json_object *entry)
{
	const char *given = json_as_text(json_get(entry, "reason")), *name;
	struct drmscope_value value = { .metric = metric, .label = label };

	for (int reason = DRMSCOPE_VALID + 1; (name = drmscope_reason_name(reason)); reason++)
		if (given && streq(name, given))
			value.reason = reason;
	value.detail = json_as_text(json_get(entry, "detail"));
	if (!value.detail)
		value.detail = "the report gives no reason";
	record_append(record, &value);
}

static bool read_figure(struct message *message, struct drmscope_record *record, json_object *json,
			struct drmscope_value value)
{
	const char *expected = parse_figure(json, &value);

	if (expected)
		return reject(message, "\"%s\" is not %s", drmscope_metric_info(value.metric)->key,
			      expected);
	record_append(record, &value);
	return true;
}

static bool read_metric(struct message *message, struct drmscope_record *record,
			json_object *object, enum drmscope_metric metric)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);
	struct drmscope_value value = { .metric = metric, .reason = DRMSCOPE_VALID };
	json_object *json, *unavailable;

	if (!json_c.json_object_object_get_ex(object, info->key, &json))
		return true;
	unavailable = json_get(object, "unavailable");
	if (!json) {
		read_absent(record, metric, NULL, json_get(unavailable, info->key));
		return true;
	}
	value.source = json_as_text(json_get(json_get(object, "sources"), info->key));
	if (!info->family)
		return read_figure(message, record, json, value);
	if (!json_c.json_object_is_type(json, json_type_object))
		return reject(message, "\"%s\" is not an object", info->key);
	json_for_each(member, json) {
		value.label = lh_entry_k(member);
		if (lh_entry_v(member) && !read_figure(message, record, lh_entry_v(member), value))
			return false;
	}
	json_for_each(entry, unavailable) {
		const char *rest = after_prefix(lh_entry_k(entry), info->key);

		if (rest && *rest == '.')
			read_absent(record, metric, rest + 1, lh_entry_v(entry));
	}
	if (!drmscope_record_get(record, metric))
		record_append(record, &(struct drmscope_value){ .metric = metric,
								.reason = DRMSCOPE_VALID,
								.source = value.source });
	return true;
}

/* It asks only for the keys that it knows, and so skips those that a later release adds. */
static bool read_record(struct message *message, struct drmscope_record *record,
			json_object *object, enum drmscope_scope scope)
{
	const struct drmscope_metric_info *info;

	if (scope == DRMSCOPE_SCOPE_DEVICE && !json_get(object, "id"))
		return reject(message, "a device has no \"id\"");
	for (enum drmscope_metric metric = 0; (info = drmscope_metric_info(metric)); metric++)
		if (info->scopes & 1U << scope && !read_metric(message, record, object, metric))
			return false;
	for (enum drmscope_scope inner = 0; inner < SCOPE_COUNT; inner++) {
		const char *key = lists[inner].key;
		json_object *list =
			lists[inner].parents & 1U << scope ? json_get(object, key) : NULL;

		if (list && !json_c.json_object_is_type(list, json_type_array))
			return reject(message, "\"%s\" is not a list", key);
		for (size_t i = 0; i < json_array_length(list); i++) {
			json_object *item = json_c.json_object_array_get_idx(list, i);

			if (!json_c.json_object_is_type(item, json_type_object))
				return reject(message, "an item of \"%s\" is not an object", key);
			if (!read_record(message, record_add_child(record, inner), item, inner))
				return false;
		}
	}
	return true;
}

static bool read_report(struct message *message, struct drmscope_record *report, json_object *root)
{
	uint64_t schema;

	if (!json_as_u64(json_get(root, "schema"), &schema) || !schema)
		return reject(message, "it has no \"schema\"");
	if (!json_get(root, "devices"))
		return reject(message, "it has no list \"devices\"");
	if (!json_get(root, "time"))
		return reject(message, "it has no \"time\"");
	if (schema > SCHEMA)
		snprintf(message->text, message->size,
			 "schema %" PRIu64
			 " is newer than this drmscope's, so figures may be missing",
			 schema);
	return read_record(message, report, root, DRMSCOPE_SCOPE_REPORT);
}

int drmscope_report_read_json(const char *text, size_t length, struct drmscope_record **report,
			      char *message, size_t size)
{
	json_object *root;
	int err;

	*report = NULL;
	if (length > DRMSCOPE_JSON_MAX_BYTES) {
		snprintf(message, size, "it is longer than %d MiB", DRMSCOPE_JSON_MAX_BYTES >> 20);
		return -EBADMSG;
	}
	err = json_parse(text, length, &root, message, size);
	if (err)
		return err;
	if (size)
		*message = '\0';
	*report = record_new_owned();
	if (!read_report(&(struct message){ message, size }, *report, root))
		err = -EBADMSG;
	json_c.json_object_put(root);
	err = record_finish_owned(report, err);
	if (err == -ENOMEM)
		snprintf(message, size, "%s", strerror(ENOMEM));
	return err;
}
