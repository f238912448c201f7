// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include "base/number.h"
#include "device/amdgpu_info.h"
#include "device/describe.h"
#include "device/topology.h"
#include "model/clock_table.h"

#define RELEASE(major, minor) ((major) << 16 | (minor))

static void describe_chip(const struct card_query *query, const struct topology *topology)
{
	struct drmscope_device *device = query->device;
	uint64_t target = topology->count ? topology->nodes[0].target : 0;
	unsigned int major, minor, ratio;

	if (!target || target > UINT32_MAX)
		target = amd_target_of(query->card->device_id);
	if (!target)
		return;
	major = target / 10000;
	minor = target / 100 % 100;
	property_text(device, PROP_COMPUTE_CAPABILITY, "gfx%u%x%x", major, minor,
		      (unsigned int)(target % 100));
	if (major >= 10 && minor)
		property_text(device, PROP_GENERATION, "GFX%u.%u", major, minor);
	property_text(device, PROP_GENERATION, "GFX%u", major);
	ratio = amd_fp64_ratio(target, query->card->device_id);
	if (ratio)
		property_real(device, PROP_FP32_FP64_RATIO, ratio);
}

static void describe_partition(struct drmscope_device *device, const struct topology_node *node)
{
	const struct {
		const char *name;
		enum drmscope_property_type type;
		uint64_t value;
	} members[] = {
		{ "kfd_node", DRMSCOPE_PROPERTY_U32, node->number },
		{ "gpu_id", DRMSCOPE_PROPERTY_U32, node->gpu_id },
		{ "render_minor", DRMSCOPE_PROPERTY_U32, node->render_minor },
		{ "simds", DRMSCOPE_PROPERTY_U32, node->simds },
		{ "compute_units", DRMSCOPE_PROPERTY_U32, node->compute_units },
		{ "memory_bytes", DRMSCOPE_PROPERTY_U64, node->memory_bytes },
		{ "memory_used_bytes", DRMSCOPE_PROPERTY_U64, node->memory_used_bytes },
	};

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		property_number(device,
				property_add(device, members[i].type, "partition.%" PRIu64 ".%s",
					     node->partition, members[i].name),
				members[i].value);
}

static void describe_topology(struct drmscope_device *device, const struct topology *topology)
{
	if (!topology->count)
		return;
	property_number(device, PROP_PARTITION_COUNT, topology->count);
	property_number(device, PROP_COMPUTE_UNITS, TOPOLOGY_SUM(topology, compute_units));
	property_number(device, PROP_SHADER_ENGINES, TOPOLOGY_SUM(topology, shader_engines));
	property_number(device, PROP_MEMORY_BYTES, TOPOLOGY_SUM(topology, memory_bytes));
	property_number(device, PROP_WAVEFRONT_SIZE, topology->nodes[0].wavefront_size);
	if (topology->nodes[0].memory_bus_bits)
		property_number(device, PROP_MEMORY_BUS_BITS, topology->nodes[0].memory_bus_bits);
	for (size_t i = 0; i < topology->count; i++)
		describe_partition(device, &topology->nodes[i]);
}

static void describe_firmware(struct drmscope_device *device, const struct match *file)
{
	int length = strlen(file->name) - strlen("_fw_version");
	uint64_t version;

	/* Firmware that this chip does not use reads as 0. */
	if (!read_u64_file(&version, "%s", file->path) && version)
		property_number(device,
				property_add(device, DRMSCOPE_PROPERTY_U32, "firmware.%.*s", length,
					     file->name),
				version);
}

static void describe_clock(const struct card_query *query, enum property property, const char *file)
{
	struct clock_table table;
	char text[1024];

	if (!dir_read_text(query->dir, file, text, sizeof(text)) &&
	    clock_table_parse(text, &table) && table.most_mhz)
		property_range(query->device, property, table.least_mhz, table.most_mhz);
}

static void describe_from_node(const struct card_query *query)
{
	/* Indexed by AMDGPU_VRAM_TYPE_*. Older headers lack the newest of those constants. */
	static const char *const memory_types[] = { "",	     "GDDR1",  "DDR2",	 "GDDR3", "GDDR4",
						    "GDDR5", "HBM",    "DDR3",	 "DDR4",  "GDDR6",
						    "DDR5",  "LPDDR4", "LPDDR5", "HBM3E" };
	static const uint8_t no_units[sizeof(((struct drm_amdgpu_info_device *)NULL)->cu_bitmap)];
	struct drmscope_device *device = query->device;
	struct drm_amdgpu_info_device info = { 0 };
	int fd = amdgpu_info_open(query->card);
	int err = fd < 0 ? fd : amdgpu_info_device(fd, &info);
	struct unavailable why;

	close_fd(&fd);
	if (err) {
		unavailable_set(&why,
				err == -EACCES || err == -EPERM ? DRMSCOPE_PERMISSION_DENIED :
								  DRMSCOPE_QUERY_FAILED,
				"querying /dev/dri/%s: %s", query->card->render, strerror(-err));
		property_absent(device, PROP_COMPUTE_UNIT_MASK, why.reason, why.detail);
		property_absent(device, PROP_MEMORY_TYPE, why.reason, why.detail);
		return;
	}
	property_number(device, PROP_INTEGRATED, info.ids_flags & AMDGPU_IDS_FLAGS_FUSION);
	property_number(device, PROP_SHADER_ENGINES, info.num_shader_engines);
	property_number(device, PROP_COMPUTE_UNITS, info.cu_active_number);
	property_number(device, PROP_WAVEFRONT_SIZE, info.wave_front_size);
	property_number(device, PROP_MEMORY_BUS_BITS, info.vram_bit_width);
	if (memcmp(info.cu_bitmap, no_units, sizeof(no_units)) != 0)
		property_bytes(device, PROP_COMPUTE_UNIT_MASK, info.cu_bitmap,
			       sizeof(info.cu_bitmap));
	if (info.vram_type < ARRAY_SIZE(memory_types))
		property_text(device, PROP_MEMORY_TYPE, "%s", memory_types[info.vram_type]);
	/* With no clock tables, only the upper ends are known. */
	if (info.max_engine_clock)
		property_range(device, PROP_GRAPHICS_CLOCK_MHZ, 0, info.max_engine_clock / 1000);
	if (info.max_memory_clock)
		property_range(device, PROP_MEMORY_CLOCK_MHZ, 0, info.max_memory_clock / 1000);
}

/* 0 if it is not known. */
static uint64_t kernel_release(const struct card *card)
{
	uint64_t major, minor;
	char text[128];
	const char *at = text;

	if (read_text_file(text, sizeof(text), "%s/proc/sys/kernel/osrelease", card->root) ||
	    scan_u64(&at, 10, &major) || *at++ != '.' || scan_u64(&at, 10, &minor))
		return 0;
	return RELEASE(major, minor);
}

/* Some kernels cut the parameter at its first comma, and the command line still has the rest. */
static void restore_list(const struct card *card, char *list, size_t size)
{
	static const char key[] = "amdgpu.lockup_timeout=";
	const char *given, *rest;
	char line[4096];

	read_text_file(line, sizeof(line), "%s/proc/cmdline", card->root);
	given = strstr(line, key);
	if (!given)
		return;
	given += strlen(key);
	rest = after_prefix(given, list);
	if (rest && *rest == ',')
		copy_text(list, min_u64(size, strcspn(given, " ") + 1), given);
}

/* lockup_timeout is one value, or a list: graphics, compute... 0 means default, negative off. */
static void describe_amdgpu_watchdog(const struct card_query *query)
{
	const struct card *card = query->card;
	uint64_t release = kernel_release(card);
	int64_t graphics = 0, compute = 0;
	char list[128], *rest = list, recovery[16];
	int err = card_read_parameter(card, "lockup_timeout", list, sizeof(list));

	if (err && err != -ENODATA)
		return;
	restore_list(card, list, sizeof(list));
	if (!err && parse_i64(strsep(&rest, ","), &graphics))
		return;
	if (!rest && release >= RELEASE(6, 19))
		compute = graphics;
	if (!err && rest && parse_i64(strsep(&rest, ","), &compute))
		return;

	/* Without recovery a timeout is logged, and the job goes on. */
	if (!card_read_parameter(card, "gpu_recovery", recovery, sizeof(recovery)) &&
	    streq(recovery, "0"))
		graphics = compute = -1;
	if (!graphics && release)
		graphics = release >= RELEASE(6, 19) ? 2000 : 10000;
	if (!compute && release)
		compute = release >= RELEASE(6, 19) ? 2000 :
			  release >= RELEASE(6, 17) ? 10000 :
						      60000;

	if (graphics)
		property_timeout(query->device, graphics);
	else
		property_number(query->device, PROP_WATCHDOG, true);
	if (compute > 0)
		property_number(query->device, PROP_WATCHDOG_COMPUTE_TIMEOUT_MS, compute);
}

static void describe_radeon_watchdog(const struct card_query *query)
{
	char text[32];
	int64_t ms;

	if (!card_read_parameter(query->card, "lockup_timeout", text, sizeof(text)) &&
	    !parse_i64(text, &ms))
		property_timeout(query->device, ms);
}

void describe_amd(const struct card_query *query)
{
	static const struct {
		const char *file;
		enum property property;
		bool wakes;
	} files[] = {
		{ "mem_info_vram_total", PROP_MEMORY_BYTES, false },
		{ "mem_info_vis_vram_total", PROP_VISIBLE_MEMORY_BYTES, false },
		{ "mem_info_gtt_total", PROP_GTT_BYTES, false },
		{ "mem_info_vram_vendor", PROP_MEMORY_VENDOR, false },
		{ "vbios_version", PROP_VBIOS_VERSION, false },
		{ "current_compute_partition", PROP_COMPUTE_PARTITIONING, true },
		{ "current_memory_partition", PROP_MEMORY_PARTITIONING, true },
	};
	const struct card *card = query->card;
	struct topology topology;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (query->awake || !files[i].wakes)
			property_from_file(query->device, files[i].property, query->dir,
					   files[i].file);
	for_each_match(file, "*_fw_version", "%s/fw_version", card->path)
		describe_firmware(query->device, &file);
	topology_read(card, &topology);
	describe_chip(query, &topology);
	describe_topology(query->device, &topology);
	if (card_has_api(card, API_AMDGPU))
		describe_amdgpu_watchdog(query);
	else if (card_has_api(card, API_RADEON))
		describe_radeon_watchdog(query);
	if (!query->awake || !card_has_api(card, API_AMDGPU))
		return;
	describe_clock(query, PROP_GRAPHICS_CLOCK_MHZ, "pp_dpm_sclk");
	describe_clock(query, PROP_MEMORY_CLOCK_MHZ, "pp_dpm_mclk");
	if (card_is_live(card) && card->render[0])
		describe_from_node(query);
}
