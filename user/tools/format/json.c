// SPDX-License-Identifier: MIT
#include "base/json_writer.h"
#include "base/util.h"
#include "common/format.h"
#include "format/output.h"

#define SCHEMA "1"

static const struct {
	enum drmscope_scope scope;
	const char *key;
} lists[] = {
	{ DRMSCOPE_SCOPE_RING, "rings" },
	{ DRMSCOPE_SCOPE_PROCESS, "processes" },
	{ DRMSCOPE_SCOPE_CGROUP, "cgroups" },
};

static const char *key_of(const struct drmscope_value *value)
{
	return drmscope_metric_info(value->metric)->key;
}

static void write_scalar(struct json_writer *json, const struct drmscope_value *value)
{
	enum drmscope_type type = drmscope_metric_info(value->metric)->type;
	char buffer[FORMAT_BYTES];

	if (value->reason != DRMSCOPE_VALID)
		json_literal(json, "null");
	else if (type == DRMSCOPE_TYPE_TEXT || type == DRMSCOPE_TYPE_TIME)
		json_string(json, format_exact(buffer, value));
	else
		json_literal(json, format_exact(buffer, value));
}

/* Writes one metric, and returns the next one's first value. */
static const struct drmscope_value *write_metric(struct json_writer *json,
						 const struct drmscope_value *value)
{
	enum drmscope_metric metric = value->metric;

	json_key(json, key_of(value));
	if (!drmscope_metric_info(metric)->family ||
	    (!value->label && value->reason != DRMSCOPE_VALID)) {
		write_scalar(json, value);
		return value->next;
	}
	json_open(json, '{');
	for (; value && value->metric == metric; value = value->next) {
		if (value->label && value->reason == DRMSCOPE_VALID) {
			json_key(json, value->label);
			write_scalar(json, value);
		}
	}
	json_close(json, '}');
	return value;
}

static void write_values(struct json_writer *json, const struct drmscope_record *record)
{
	for (const struct drmscope_value *value = drmscope_record_values(record); value;)
		value = write_metric(json, value);
}

static void write_sources(struct json_writer *json, const struct drmscope_record *record)
{
	const struct drmscope_value *written = NULL;

	json_key(json, "sources");
	json_open(json, '{');
	for (const struct drmscope_value *value = drmscope_record_values(record); value;
	     value = value->next) {
		if (!value->source || (written && written->metric == value->metric))
			continue;
		json_key(json, key_of(value));
		json_string(json, value->source);
		written = value;
	}
	json_close(json, '}');
}

static void write_unavailable(struct json_writer *json, const struct drmscope_record *record)
{
	json_key(json, "unavailable");
	json_open(json, '{');
	for (const struct drmscope_value *value = drmscope_record_values(record); value;
	     value = value->next) {
		char member[128];

		if (value->reason == DRMSCOPE_VALID)
			continue;
		if (value->label)
			snprintf(member, sizeof(member), "%s.%s", key_of(value), value->label);
		json_key(json, value->label ? member : key_of(value));
		json_open(json, '{');
		json_key(json, "reason");
		json_string(json, drmscope_reason_name(value->reason));
		json_key(json, "detail");
		json_string(json, value->detail);
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void write_list(struct json_writer *json, const char *key,
		       const struct drmscope_record *record)
{
	json_key(json, key);
	json_open(json, '[');
	for (; record; record = drmscope_record_next(record)) {
		json_open(json, '{');
		write_values(json, record);
		write_unavailable(json, record);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_write_report(FILE *out, const struct drmscope_record *report)
{
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	struct json_writer json = { .out = out };

	json_open(&json, '{');
	json_key(&json, "schema");
	json_literal(&json, SCHEMA);
	write_values(&json, report);
	json_key(&json, "devices");
	json_open(&json, '[');
	for (; device; device = drmscope_record_next(device)) {
		json_open(&json, '{');
		write_values(&json, device);
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
			write_list(&json, lists[i].key,
				   drmscope_record_first(device, lists[i].scope));
		write_sources(&json, device);
		write_unavailable(&json, device);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	putc('\n', out);
}
