// SPDX-License-Identifier: MIT
/* Every property of a card. */
#include <inttypes.h>

#include "base/text.h"
#include "base/util.h"
#include "format/output.h"

static const char *const type_names[] = {
	[DRMSCOPE_PROPERTY_BOOL] = "bool",
	[DRMSCOPE_PROPERTY_U32] = "u32",
	[DRMSCOPE_PROPERTY_U64] = "u64",
	[DRMSCOPE_PROPERTY_FLOAT] = "float",
	[DRMSCOPE_PROPERTY_STRING] = "string",
	[DRMSCOPE_PROPERTY_U32_RANGE] = "u32_range",
	[DRMSCOPE_PROPERTY_U64_RANGE] = "u64_range",
	[DRMSCOPE_PROPERTY_BYTES] = "bytes",
};

/* These numbers are customarily written in hexadecimal. */
static bool is_hexadecimal(const char *name)
{
	return after_prefix(name, "firmware.") || after_prefix(name, "subsystem_") ||
	       streq(name, "vendor_id") || streq(name, "product_id") || streq(name, "revision");
}

void property_write_text(FILE *out, const struct drmscope_property *property)
{
	char safe[2048];

	if (property->reason != DRMSCOPE_VALID) {
		fputs("unknown", out);
		return;
	}
	switch (property->type) {
	case DRMSCOPE_PROPERTY_BOOL:
		fputs(property->u64 ? "true" : "false", out);
		break;
	case DRMSCOPE_PROPERTY_FLOAT:
		fprintf(out, "%g", property->real);
		break;
	case DRMSCOPE_PROPERTY_STRING:
		fputs(text_escape(safe, sizeof(safe), property->text), out);
		break;
	case DRMSCOPE_PROPERTY_U32_RANGE:
	case DRMSCOPE_PROPERTY_U64_RANGE:
		fprintf(out, "%" PRIu64 " to %" PRIu64, property->u64, property->most);
		break;
	case DRMSCOPE_PROPERTY_BYTES:
		for (size_t i = 0; i < property->size; i++)
			fprintf(out, "%02x", property->bytes[i]);
		break;
	default:
		fprintf(out, is_hexadecimal(property->name) ? "0x%04" PRIx64 : "%" PRIu64,
			property->u64);
	}
}

void property_write_json(struct json_writer *json, const char *key,
			 const struct drmscope_property *property)
{
	char text[32];

	json_key(json, key);
	if (property->reason != DRMSCOPE_VALID) {
		json_literal(json, "null");
		return;
	}
	switch (property->type) {
	case DRMSCOPE_PROPERTY_BOOL:
		json_literal(json, property->u64 ? "true" : "false");
		break;
	case DRMSCOPE_PROPERTY_FLOAT:
		snprintf(text, sizeof(text), "%g", property->real);
		json_literal(json, text);
		break;
	case DRMSCOPE_PROPERTY_STRING:
		json_string(json, property->text);
		break;
	case DRMSCOPE_PROPERTY_U32_RANGE:
	case DRMSCOPE_PROPERTY_U64_RANGE:
		json_open(json, '{');
		json_put_u64(json, "min", property->u64);
		json_put_u64(json, "max", property->most);
		json_close(json, '}');
		break;
	case DRMSCOPE_PROPERTY_BYTES:
		json_open(json, '[');
		for (size_t i = 0; i < property->size; i++)
			json_put_u64(json, NULL, property->bytes[i]);
		json_close(json, ']');
		break;
	default:
		json_put_u64(json, NULL, property->u64);
	}
}

void info_write_text(FILE *out, struct drmscope_device *const *devices, size_t count)
{
	const struct drmscope_property *property;
	char safe[2048];

	for (size_t i = 0; i < count; i++) {
		if (i)
			putc('\n', out);
		for (size_t n = 0; (property = drmscope_device_property(devices[i], n)); n++) {
			fprintf(out, "%-30s %-9s ", text_escape(safe, sizeof(safe), property->name),
				type_names[property->type]);
			property_write_text(out, property);
			if (property->detail)
				fprintf(out, " (%s)",
					text_escape(safe, sizeof(safe), property->detail));
			putc('\n', out);
		}
	}
}

static void write_property(struct json_writer *json, const struct drmscope_property *property)
{
	json_open(json, '{');
	json_put_text(json, "name", property->name);
	json_put_text(json, "type", type_names[property->type]);
	property_write_json(json, "value", property);
	if (property->reason != DRMSCOPE_VALID) {
		json_put_text(json, "reason", drmscope_reason_name(property->reason));
		json_put_text(json, "detail", property->detail);
	}
	json_close(json, '}');
}

void info_write_json(FILE *out, struct drmscope_device *const *devices, size_t count)
{
	const struct drmscope_property *property;
	struct json_writer json = { .out = out };

	json_open(&json, '{');
	json_put_u64(&json, "schema", 1);
	json_put_open(&json, "devices", '[');
	for (size_t i = 0; i < count; i++) {
		json_open(&json, '{');
		property_write_json(&json, "id", drmscope_device_find_property(devices[i], "id"));
		json_put_open(&json, "properties", '[');
		for (size_t n = 0; (property = drmscope_device_property(devices[i], n)); n++)
			write_property(&json, property);
		json_close(&json, ']');
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
	putc('\n', out);
}
