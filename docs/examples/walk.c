// SPDX-License-Identifier: MIT
/* Prints the properties of each card, then all of a snapshot. An argument names a sysroot. */
#include <drmscope.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void print_properties(const struct drmscope_device *card)
{
	const struct drmscope_property *property;

	for (size_t i = 0; (property = drmscope_device_property(card, i)); i++) {
		if (property->reason != DRMSCOPE_VALID)
			continue;
		if (property->type == DRMSCOPE_PROPERTY_STRING)
			printf("%s: %s\n", property->name, property->text);
		else if (property->type == DRMSCOPE_PROPERTY_U32 ||
			 property->type == DRMSCOPE_PROPERTY_U64)
			printf("%s: %" PRIu64 "\n", property->name, property->u64);
	}
}

/* Any process can choose its name, so only printable bytes may reach a terminal. */
static void print_text(const char *text)
{
	for (; *text; text++)
		putchar(*text >= ' ' && *text <= '~' ? *text : '?');
}

static void print_record(const struct drmscope_record *record, const char *indent)
{
	for (const struct drmscope_value *value = drmscope_record_values(record); value;
	     value = value->next) {
		const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);

		printf("%s%s%s%s = ", indent, info->key, value->label ? "." : "",
		       value->label ? value->label : "");
		if (value->reason != DRMSCOPE_VALID)
			printf("(%s)", drmscope_reason_name(value->reason));
		else if (info->family && !value->label)
			printf("(none)");
		else if (info->type == DRMSCOPE_TYPE_TEXT)
			print_text(value->text);
		else if (info->type == DRMSCOPE_TYPE_REAL)
			printf("%g", value->real);
		else
			printf("%" PRIu64, value->u64);
		putchar('\n');
	}
}

static void print_children(const struct drmscope_record *device, enum drmscope_scope scope,
			   const char *title)
{
	for (const struct drmscope_record *child = drmscope_record_first(device, scope); child;
	     child = drmscope_record_next(child)) {
		printf("  %s\n", title);
		print_record(child, "    ");
	}
}

static void print_card(const struct drmscope_device *card, const struct drmscope_record *report)
{
	const struct drmscope_record *device = drmscope_device_record(card, report);

	print_properties(card);
	print_record(device, "  ");
	print_children(device, DRMSCOPE_SCOPE_RING, "ring");
	print_children(device, DRMSCOPE_SCOPE_PROCESS, "process");
	print_children(device, DRMSCOPE_SCOPE_CGROUP, "cgroup");
}

int main(int argc, char **argv)
{
	const struct drmscope_record *report;
	struct drmscope *monitor = NULL;
	struct drmscope_options options;
	int err;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.sysroot = argc > 1 ? argv[1] : NULL;
	err = drmscope_open(&options, &monitor);

	/* A rate takes two snapshots. */
	for (int i = 0; i < 2 && !err; i++) {
		sleep(i);
		err = drmscope_snapshot(monitor, &report);
	}
	for (size_t i = 0; !err && i < drmscope_device_count(monitor); i++) {
		struct drmscope_device *card = NULL;

		err = drmscope_device_open_index(monitor, i, &card);
		if (!err)
			print_card(card, report);
		drmscope_device_close(card);
	}
	if (err)
		fprintf(stderr, "walk: %s\n", strerror(-err));
	drmscope_close(monitor);
	return err != 0;
}
