// SPDX-License-Identifier: MIT
/* What each card is, and whether it is supported. */
#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "base/util.h"
#include "format/output.h"

/* The JSON has all of these properties. The text has a line for each one with a label. */
static const struct {
	const char *name;
	const char *label;
} shown[] = {
	{ "index", NULL },
	{ "id", NULL },
	{ "name", NULL },
	{ "support", NULL },
	{ "support_reason", "Reason" },
	{ "driver", "Driver" },
	{ "card", "DRM Node" },
	{ "render_node", NULL },
	{ "state", "State" },
	{ "compute_capability", "Compute Capability" },
	{ "pci_address", "PCI Address" },
	{ "pci_domain_id", NULL },
	{ "pci_bus_id", "PCI Bus ID" },
	{ "pci_device_id", "PCI Device ID" },
	{ "vendor_id", "Vendor ID" },
	{ "product_id", "Product ID" },
	{ "watchdog", "Watchdog" },
	{ "watchdog_timeout_ms", NULL },
	{ "fp32_fp64_ratio", "FP32/FP64 Performance Ratio" },
};

static const struct drmscope_property *get(const struct drmscope_device *device, const char *name)
{
	return drmscope_device_find_property(device, name);
}

static size_t count_supported(struct drmscope_device *const *devices, size_t count)
{
	size_t supported = 0;

	for (size_t i = 0; i < count; i++)
		supported += streq(get(devices[i], "support")->text, "supported");
	return supported;
}

/* For a property such as "partition.3.simds", sets *@number and returns "simds". */
static const char *partition_member(const struct drmscope_property *property, uint64_t *number)
{
	const char *rest = after_prefix(property->name, "partition.");

	return rest && !scan_u64(&rest, 10, number) ? rest + 1 : NULL;
}

static void write_watchdog(FILE *out, const struct drmscope_device *device)
{
	const struct drmscope_property *timeout = get(device, "watchdog_timeout_ms");

	if (!get(device, "watchdog")->u64)
		fputs("Disabled", out);
	else if (timeout->reason == DRMSCOPE_VALID)
		fprintf(out, "Enabled (%" PRIu64 " ms)", timeout->u64);
	else
		fputs("Enabled (timeout unknown)", out);
}

static void write_partitions(FILE *out, const struct drmscope_device *device)
{
	const struct drmscope_property *property;
	uint64_t number;

	for (size_t i = 0; (property = drmscope_device_property(device, i)); i++) {
		const char *member = partition_member(property, &number);

		if (member && streq(member, "render_minor")) {
			fprintf(out, "    Partition %" PRIu64 ": %s", number,
				property->reason == DRMSCOPE_VALID ? "renderD" : "node ");
			property_write_text(out, property);
		} else if (member && streq(member, "name")) {
			fprintf(out, "    Partition %" PRIu64 ": ", number);
			property_write_text(out, property);
		} else if (member && streq(member, "compute_units")) {
			fputs(", ", out);
			property_write_text(out, property);
			fputs(" compute units\n", out);
		}
	}
}

static void write_device(FILE *out, const struct drmscope_device *device)
{
	char safe[2048];

	fprintf(out, "\nDevice %" PRIu64 ": ", get(device, "index")->u64);
	property_write_text(out, get(device, "name"));
	fputs(" [", out);
	for (const char *letter = get(device, "support")->text; *letter; letter++)
		putc(toupper((unsigned char)*letter), out);
	fputs("]\n", out);

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		const struct drmscope_property *property = get(device, shown[i].name);

		if (!shown[i].label)
			continue;
		fprintf(out, "    %s: ", shown[i].label);
		if (streq(property->name, "watchdog") && property->reason == DRMSCOPE_VALID)
			write_watchdog(out, device);
		else
			property_write_text(out, property);
		if (property->detail)
			fprintf(out, " (%s)", text_escape(safe, sizeof(safe), property->detail));
		putc('\n', out);
	}
	if (get(device, "partition_count")->u64 > 1)
		write_partitions(out, device);
}

void list_write_text(FILE *out, struct drmscope_device *const *devices, size_t count)
{
	fprintf(out, "Found %zu devices\n", count);
	for (size_t i = 0; i < count; i++)
		write_device(out, devices[i]);
	fprintf(out, "\n%zu/%zu devices are supported\n", count_supported(devices, count), count);
}

static void write_json_partitions(struct json_writer *json, const struct drmscope_device *device)
{
	const struct drmscope_property *property;
	uint64_t number, previous = 0;
	bool is_open = false;

	json_put_open(json, "partitions", '[');
	for (size_t i = 0; (property = drmscope_device_property(device, i)); i++) {
		const char *member = partition_member(property, &number);

		if (!member)
			continue;
		if (!is_open || number != previous) {
			if (is_open)
				json_close(json, '}');
			json_open(json, '{');
			json_put_u64(json, "index", number);
			is_open = true;
			previous = number;
		}
		property_write_json(json, member, property);
	}
	if (is_open)
		json_close(json, '}');
	json_close(json, ']');
}

static void write_json_device(struct json_writer *json, const struct drmscope_device *device)
{
	json_open(json, '{');
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		property_write_json(json, shown[i].name, get(device, shown[i].name));
	write_json_partitions(json, device);
	json_put_open(json, "unavailable", '{');
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		const struct drmscope_property *property = get(device, shown[i].name);

		if (property->reason == DRMSCOPE_VALID)
			continue;
		json_put_open(json, property->name, '{');
		json_put_text(json, "reason", drmscope_reason_name(property->reason));
		json_put_text(json, "detail", property->detail);
		json_close(json, '}');
	}
	json_close(json, '}');
	json_close(json, '}');
}

void list_write_json(FILE *out, struct drmscope_device *const *devices, size_t count)
{
	struct json_writer json = { .out = out };

	json_open(&json, '{');
	json_put_u64(&json, "schema", 1);
	json_put_u64(&json, "supported", count_supported(devices, count));
	json_put_open(&json, "devices", '[');
	for (size_t i = 0; i < count; i++)
		write_json_device(&json, devices[i]);
	json_close(&json, ']');
	json_close(&json, '}');
	putc('\n', out);
}
