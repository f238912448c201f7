// SPDX-License-Identifier: GPL-2.0
/* Captures from real machines, against the values that are known to be right for them. */
#include "model/gpu_metrics.h"
#include "support/devices.h"
#include "support/harness.h"

#define MAX_COLUMNS 24

struct table {
	char *rest;
	char *names[MAX_COLUMNS];
	char *cells[MAX_COLUMNS];
};

static bool split_line(struct table *table, char **cells)
{
	char *line = strsep(&table->rest, "\n");

	for (int i = 0; i < MAX_COLUMNS; i++)
		cells[i] = strsep(&line, "\t");
	return cells[1];
}

static bool table_open(struct table *table, const char *name)
{
	const char *path = capture_path(name);

	table->rest = path ? (char *)must("cat '%s'", path) : NULL;
	return split_line(table, table->names);
}

static bool next_row(struct table *table)
{
	return split_line(table, table->cells);
}

static char *cell(const struct table *table, const char *name)
{
	for (int i = 0; i < MAX_COLUMNS && table->names[i]; i++)
		if (streq(table->names[i], name))
			return table->cells[i];
	give_up("there is no column %s", name);
}

static const char *unpack(const char *group, const char *name)
{
	const char *root = scratch_dir();

	must("tar -xzf '%s' -C %s", capture_path(formatted("%s/%s.tar.gz", group, name)), root);
	return root;
}

#define OPEN_OR_SKIP(table, name)     \
	if (!table_open(table, name)) \
	SKIP(return, "no captures of real hardware; set DRMSCOPE_CAPTURES")

static void expect_cell(struct __test_metadata *_metadata, const char *expected,
			json_object *object, const char *pointer)
{
	bool absent = streq(expected, "-");
	bool right = absent ? is_null(object, pointer) :
			      fabs(number_at(object, pointer) - strtod(expected, NULL)) < 0.0005;

	EXPECT_TRUE(right)
	TH_LOG("%s of %s is '%s', not %s", pointer, text_at(object, "/name"),
	       text_at(object, pointer), expected);
}

static int expect_temperatures(struct __test_metadata *_metadata, char *list, json_object *device)
{
	int count = 0;

	for (char *item; (item = strsep(&list, ",")) && !streq(item, "-"); count++) {
		const char *label = strsep(&item, "=");

		expect_cell(_metadata, item, device, formatted("/temperatures_celsius/%s", label));
	}
	return count;
}

TEST(each_machine_gives_its_expected_values_and_so_does_its_capture)
{
	static const char *const figures[][2] = {
		{ "busy_percent", "/busy_percent" },
		{ "vram_used_bytes", "/memory_used_bytes" },
		{ "vram_total_bytes", "/memory_total_bytes" },
		{ "power_w", "/power_watts" },
		{ "power_cap_w", "/power_cap_watts" },
	};
	struct table table;
	int machines = 0;

	OPEN_OR_SKIP(&table, "machines/expected.tsv");
	for (; next_row(&table); machines++) {
		const char *root = unpack("machines", cell(&table, "machine")),
			   *copy = recapture(root);
		json_object *device = stat_device(root),
			    *info = at(inquire("info", root), "/devices/0");
		bool has_table = !streq(cell(&table, "gpu_metrics_version"), "-");
		int sensors;

		EXPECT_STREQ(cell(&table, "card"), text_at(device, "/card"));
		EXPECT_STREQ(cell(&table, "pci_address"), text_at(device, "/id"));
		EXPECT_STREQ(cell(&table, "driver"), text_at(device, "/driver"));
		EXPECT_STREQ(cell(&table, "pci_id"),
			     formatted("%04x:%04x",
				       (int)number_at(property_of(info, "vendor_id"), "/value"),
				       (int)number_at(property_of(info, "product_id"), "/value")));
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
			expect_cell(_metadata, cell(&table, figures[i][0]), device, figures[i][1]);
		/* That column has only the sysfs file, and gpu_metrics stands in for a missing one.
		 */
		if (!streq(text_at(device, "/sources/memory_busy_percent"), "gpu_metrics"))
			expect_cell(_metadata, cell(&table, "memory_busy_percent"), device,
				    "/memory_busy_percent");
		sensors = expect_temperatures(_metadata, cell(&table, "temps_c"), device);
		expect_temperatures(_metadata, cell(&table, "gpu_metrics_temps_c"), device);
		if (sensors && !has_table)
			EXPECT_EQ(sensors,
				  json_object_object_length(at(device, "/temperatures_celsius")));
		if (!streq(cell(&table, "energy_uj"), "-"))
			EXPECT_STREQ("no_previous_reading", reason_of(device, "power_watts"));

		EXPECT_STREQ(text_at(device, ""), text_at(stat_device(copy), ""));
		EXPECT_STREQ(text_at(info, ""), text_at(inquire("info", copy), "/devices/0"));
	}
	EXPECT_LE(18, machines);
}

/* Our name for each field of the expected values. */
static const struct {
	const char *name;
	enum gpu_metrics_field field;
} fields[] = {
	{ "temperature_edge", GM_TEMP_EDGE },
	{ "temperature_gfx", GM_TEMP_EDGE },
	{ "temperature_hotspot", GM_TEMP_HOTSPOT },
	{ "temperature_mem", GM_TEMP_MEM },
	{ "temperature_vrgfx", GM_TEMP_VR_GFX },
	{ "temperature_vrsoc", GM_TEMP_VR_SOC },
	{ "temperature_vrmem", GM_TEMP_VR_MEM },
	{ "temperature_soc", GM_TEMP_SOC },
	{ "temperature_skin", GM_TEMP_SKIN },
	{ "temperature_core[0]", GM_TEMP_CORE },
	{ "average_gfx_activity", GM_GFX_ACTIVITY },
	{ "average_umc_activity", GM_UMC_ACTIVITY },
	{ "average_mm_activity", GM_MM_ACTIVITY },
	{ "average_vcn_activity", GM_MM_ACTIVITY },
	{ "average_socket_power", GM_SOCKET_POWER },
	{ "average_apu_power", GM_APU_POWER },
	{ "average_cpu_power", GM_CPU_POWER },
	{ "average_all_core_power", GM_CPU_POWER },
	{ "average_soc_power", GM_SOC_POWER },
	{ "average_gfx_power", GM_GFX_POWER },
	{ "energy_accumulator", GM_ENERGY },
	{ "average_gfxclk_frequency", GM_GFXCLK },
	{ "current_gfxclk", GM_GFXCLK },
	{ "current_socclk", GM_SOCCLK },
	{ "current_uclk", GM_UCLK },
	{ "current_fan_speed", GM_FAN_RPM },
	{ "voltage_soc", GM_VOLTAGE_SOC },
	{ "voltage_gfx", GM_VOLTAGE_GFX },
	{ "voltage_mem", GM_VOLTAGE_MEM },
	{ "throttle_status", GM_THROTTLE_STATUS },
	{ "indep_throttle_status", GM_THROTTLE_REASONS },
};

static enum gpu_metrics_field field_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (streq(fields[i].name, name))
			return fields[i].field;
	give_up("the field %s is new", name);
}

static uint64_t in_our_units(const struct table *table)
{
	uint64_t raw = strtoull(cell(table, "raw"), NULL, 0);
	const char *unit = cell(table, "unit");

	/* A card that is running is not at 0 degrees, and the unit of these counters is not known.
	 */
	if (streq(unit, "unsupported") || streq(unit, "counter") || (strstr(unit, "degC") && !raw))
		return GPU_METRICS_ABSENT;
	if (streq(unit, "degC") || streq(unit, "%"))
		return raw * 100;
	return streq(unit, "W") ? raw * 1000 : raw;
}

TEST(each_field_of_each_gpu_metrics_table_is_decoded)
{
	struct table table;
	int checked = 0;

	OPEN_OR_SKIP(&table, "gpu_metrics/expected.tsv");
	while (next_row(&table)) {
		FILE *file = fopen(capture_path(formatted("gpu_metrics/%s", cell(&table, "file"))),
				   "re");
		const char *name = cell(&table, "field");
		uint8_t bytes[GPU_METRICS_BYTES];
		struct gpu_metrics metrics;
		uint64_t expected;
		int err;

		ASSERT_NE(NULL, file);
		err = gpu_metrics_parse(bytes, fread(bytes, 1, sizeof(bytes), file), &metrics);
		fclose(file);
		if (streq(cell(&table, "upstream_expects"), "rejected")) {
			EXPECT_EQ(-EBADMSG, err);
			continue;
		}
		ASSERT_EQ(0, err);
		EXPECT_STREQ(cell(&table, "version"),
			     formatted("%d.%d", metrics.format, metrics.revision));
		expected = in_our_units(&table);

		/* A clock is the current one, or the average where there is no current one. */
		if (streq(name, "average_gfxclk_frequency") && metrics.format < 3 &&
		    memcmp(bytes + (metrics.format == 1 ? 54 : 76), "\xff\xff", 2) != 0)
			continue;
		if (after_prefix(name, "current_") && expected == GPU_METRICS_ABSENT) {
			EXPECT_NE(UINT16_MAX, metrics.fields[field_named(name)]);
			continue;
		}
		EXPECT_EQ(expected, metrics.fields[field_named(name)])
		TH_LOG("%s of %s", name, cell(&table, "file"));
		checked++;
	}
	EXPECT_LE(110, checked);
}

TEST(a_cold_card_that_blames_its_hotspot_is_not_throttled)
{
	if (!capture_path("machines/amd-rx7600s.tar.gz"))
		SKIP(return, "no captures of real hardware; set DRMSCOPE_CAPTURES");
	EXPECT_STREQ("false",
		     text_at(stat_device(unpack("machines", "amd-rx7600s")), "/throttled"));
}

TEST(each_kfd_node_is_a_partition_of_one_listed_card)
{
	static const char *const members[][2] = {
		{ "node", "/kfd_node" },
		{ "gpu_id", "/gpu_id" },
		{ "render_minor", "/render_minor" },
		{ "simd_count", "/simds" },
		{ "memory_bytes", "/memory_bytes" },
		{ "used_memory_bytes", "/memory_used_bytes" },
	};
	const char *current = "";
	json_object *list = NULL;
	int rows = 0, listed = 0;
	struct table table;

	OPEN_OR_SKIP(&table, "kfd/expected.tsv");
	for (; next_row(&table); rows++) {
		json_object *card, *partition;

		if (!streq(current, cell(&table, "topology"))) {
			const char *root = unpack("kfd", current = cell(&table, "topology"));

			list = inquire("list", root);
			EXPECT_STREQ(text_at(list, ""),
				     text_at(inquire("list", recapture(root)), ""));
			EXPECT_EQ(streq(current, "vega10") ? 1 : 8, length_at(list, "/devices"));
			for (int i = 0; i < length_at(list, "/devices"); i++)
				listed += length_at(list, formatted("/devices/%d/partitions", i));
		}
		card = find(list, "/devices", "id", cell(&table, "pci_address"));
		partition = find(card, "/partitions", "index", cell(&table, "partition"));
		ASSERT_NE(NULL, partition) TH_LOG("node %s of %s", cell(&table, "node"), current);
		EXPECT_STREQ(cell(&table, "pci_id"),
			     formatted("%04x:%04x", (int)number_at(card, "/vendor_id"),
				       (int)number_at(card, "/product_id")));
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			expect_cell(_metadata, cell(&table, members[i][0]), partition,
				    members[i][1]);
	}
	EXPECT_LE(104, rows);
	EXPECT_EQ(rows, listed);
}

TEST_HARNESS_MAIN
