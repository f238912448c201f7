// SPDX-License-Identifier: MIT
#include "sensor/grbm.h"

#define ONLY(generation)  (1U << GRBM_##generation)
#define SPAN(first, last) ((ONLY(last) << 1) - ONLY(first))
#define FROM(first)	  SPAN(first, GFX12_1)
#define GCN		  SPAN(GFX6, GFX9_4_3)
#define ALL		  (ONLY(UNKNOWN) | FROM(GFX6))
#define STATUS2(bit)	  (32 + (bit))

const struct grbm_block grbm_blocks[] = {
	{ "graphics_pipe", 31, ALL },
	{ "color_block", 30, ALL },
	{ "command_processor", 29, ALL },
	{ "command_processor_coherency", 28, ALL },
	{ "any_block", 27, FROM(GFX11) },
	{ "depth_block", 26, ALL },
	{ "primitive_assembly", 25, ALL },
	{ "scan_converter", 24, ALL },
	{ "barycentric_interpolator", 23, ALL },
	{ "shader_processor_interpolator", 22, ALL },
	{ "work_distributor", 21, GCN },
	{ "geometry_engine", 21, FROM(GFX10_1) },
	{ "shader_export", 20, ALL },
	{ "input_assembly", 19, GCN },
	{ "input_assembly_without_dma", 18, GCN },
	{ "vertex_grouper_tessellator", 17, GCN },
	{ "work_distributor_without_dma", 16, GCN },
	{ "geometry_engine_without_dma", 16, FROM(GFX10_1) },
	{ "global_data_share", 15, SPAN(GFX6, GFX11_5) },
	{ "texture_pipe", 14, ALL },
	{ "runlist_controller", STATUS2(8), ONLY(GFX6) },
	{ "runlist_controller", STATUS2(24), SPAN(GFX7, GFX10_1) },
	{ "runlist_controller", STATUS2(26), FROM(GFX10_3) },
	{ "texture_cache", STATUS2(9), ONLY(GFX6) },
	{ "texture_cache", STATUS2(25), SPAN(GFX7, GFX9_4_3) },
	{ "texture_cache_per_pipe", STATUS2(25), ONLY(GFX10_1) },
	{ "texture_cache_per_pipe", STATUS2(27), FROM(GFX10_3) },
	{ "texture_cache_resident", STATUS2(26), SPAN(GFX8, GFX9_4_3) },
	{ "unified_translation_cache_level_2", STATUS2(15), FROM(GFX9) },
	{ "efficiency_arbiter", STATUS2(16), SPAN(GFX9, GFX12) },
	{ "render_backend_memory_interface", STATUS2(17), SPAN(GFX9, GFX11_5) },
	{ "efficiency_arbiter_link", STATUS2(20), SPAN(GFX9, GFX12) },
	{ "cane", STATUS2(21), ONLY(GFX9_4_3) },
	{ "cane", STATUS2(16), ONLY(GFX12_1) },
	{ "cane_link", STATUS2(22), ONLY(GFX9_4_3) },
	{ "cane_link", STATUS2(20), ONLY(GFX12_1) },
	{ "sdma", STATUS2(21), FROM(GFX10_1) },
	{ "command_processor_fetcher", STATUS2(28), ALL },
	{ "command_processor_compute", STATUS2(29), ALL },
	{ "command_processor_graphics", STATUS2(30), ALL },
	{ "command_processor_axi_port", STATUS2(31),
	  SPAN(GFX9, GFX11_5) & ~(ONLY(GFX9_4_2) | ONLY(GFX11)) },
	{ NULL, 0, 0 },
};

enum grbm_generation grbm_generation_of_version(uint64_t major, uint64_t minor, uint64_t revision)
{
	switch (major) {
	case 9:
		if (minor < 4 || (minor == 4 && revision < 2))
			return GRBM_GFX9;
		return minor == 4 && revision == 2 ? GRBM_GFX9_4_2 : GRBM_GFX9_4_3;
	case 10:
		return minor < 3 ? GRBM_GFX10_1 : GRBM_GFX10_3;
	case 11:
		return minor < 5 ? GRBM_GFX11 : GRBM_GFX11_5;
	case 12:
		return minor < 1 ? GRBM_GFX12 : GRBM_GFX12_1;
	default:
		return GRBM_UNKNOWN;
	}
}

enum grbm_generation grbm_generation_of_family(uint32_t family, uint32_t external_rev)
{
	/* Indexed by AMDGPU_FAMILY_*. Older headers lack the newest of those constants. */
	static const uint8_t families[] = {
		[110] = GRBM_GFX6,    [120] = GRBM_GFX7,    [125] = GRBM_GFX7,
		[130] = GRBM_GFX8,    [135] = GRBM_GFX8,    [141] = GRBM_GFX9,
		[142] = GRBM_GFX9,    [143] = GRBM_GFX10_1, [144] = GRBM_GFX10_3,
		[145] = GRBM_GFX11,   [146] = GRBM_GFX10_3, [148] = GRBM_GFX11,
		[149] = GRBM_GFX10_3, [150] = GRBM_GFX11_5, [151] = GRBM_GFX10_3,
		[152] = GRBM_GFX12,   [154] = GRBM_GFX11_5,
	};

	/* Navi 2x shares its family with Navi 1x and Cyan Skillfish. */
	if (family == 143 && external_rev >= 0x28 && external_rev < 0x50)
		return GRBM_GFX10_3;
	return family < ARRAY_SIZE(families) ? families[family] : GRBM_UNKNOWN;
}
