// SPDX-License-Identifier: MIT
#include "model/gpu_metrics.h"

#include <errno.h>

#include "base/util.h"

#define HEADER_BYTES 4
#define DEGREES	     100 /* what a field in whole units is multiplied by */
#define PERCENT	     100
#define WATTS	     1000

/*
 * Consecutive fields, in the revisions from @first to @last. Each has @count values of @width
 * bytes, one for each engine or die. The first row that gives a field a value is used.
 */
struct place {
	uint8_t first, last;
	uint8_t first_field, last_field;
	uint16_t offset;
	uint8_t width;
	uint8_t count;
	uint16_t scale;
};

#define ONE(field) field, field

// clang-format off
#define MI300(first, last, energy, link, bandwidth, clocks) \
	{ first, last, ONE(GM_ENERGY), energy, 8, 1, 1 }, \
	{ first, last, GM_PCIE_LANES, GM_PCIE_SPEED, link, 2, 1, 1 }, \
	{ first, last, ONE(GM_PCIE_BANDWIDTH), bandwidth, 8, 1, 1 }, \
	{ first, last, ONE(GM_GFXCLK), clocks, 2, 8, 1 }, \
	{ first, last, ONE(GM_SOCCLK), (clocks) + 16, 2, 4, 1 }, \
	{ first, last, GM_VCLK, GM_DCLK, (clocks) + 24, 2, 4, 1 }, \
	{ first, last, ONE(GM_UCLK), (clocks) + 40, 2, 1, 1 }

/* The offsets are those of 2.1 and later; 2.0 has the same fields further on. */
#define APU(first, last, sensors, rest) \
	{ first, last, ONE(GM_TEMP_EDGE), (sensors) + 4, 2, 1, 1 }, \
	{ first, last, ONE(GM_TEMP_SOC), (sensors) + 6, 2, 1, 1 }, \
	{ first, last, GM_TEMP_CORE, GM_TEMP_CORE + 7, (sensors) + 8, 2, 1, 1 }, \
	{ first, last, ONE(GM_GFX_ACTIVITY), (sensors) + 28, 2, 1, 1 }, \
	{ first, last, ONE(GM_MM_ACTIVITY), (sensors) + 30, 2, 1, 1 }, \
	{ first, last, GM_SOCKET_POWER, GM_GFX_POWER, (rest) + 40, 2, 1, 1 }, \
	{ first, last, GM_GFXCLK, GM_FCLK, (rest) + 76, 2, 1, 1 }, \
	{ first, last, GM_GFXCLK, GM_VCLK, (rest) + 64, 2, 1, 1 }, \
	{ first, last, GM_CORE_CLOCK, GM_CORE_CLOCK + 7, (rest) + 88, 2, 1, 1 }, \
	{ first, last, ONE(GM_THROTTLE_STATUS), (rest) + 108, 4, 1, 1 }
// clang-format on

static const struct place card_places[] = {
	{ 0, 0, GM_TEMP_EDGE, GM_TEMP_VR_MEM, 16, 2, 1, DEGREES },
	{ 0, 0, GM_GFX_ACTIVITY, GM_MM_ACTIVITY, 28, 2, 1, PERCENT },
	{ 0, 0, ONE(GM_SOCKET_POWER), 34, 2, 1, WATTS },
	{ 0, 0, GM_PCIE_LANES, GM_PCIE_SPEED, 74, 1, 1, 1 },

	{ 1, 3, GM_TEMP_EDGE, GM_TEMP_VR_MEM, 4, 2, 1, DEGREES },
	{ 1, 3, GM_GFX_ACTIVITY, GM_MM_ACTIVITY, 16, 2, 1, PERCENT },
	{ 1, 3, ONE(GM_SOCKET_POWER), 22, 2, 1, WATTS },
	{ 1, 3, GM_PCIE_LANES, GM_PCIE_SPEED, 74, 2, 1, 1 },

	{ 0, 3, GM_GFXCLK, GM_UCLK, 54, 2, 1, 1 },
	{ 0, 3, GM_VCLK, GM_DCLK, 60, 2, 1, 1 },
	{ 0, 3, GM_GFXCLK, GM_UCLK, 40, 2, 1, 1 },
	{ 0, 3, ONE(GM_THROTTLE_STATUS), 68, 4, 1, 1 },
	{ 0, 3, ONE(GM_FAN_RPM), 72, 2, 1, 1 },
	{ 3, 3, GM_VOLTAGE_SOC, GM_VOLTAGE_MEM, 104, 2, 1, 1 },
	{ 3, 3, ONE(GM_THROTTLE_REASONS), 112, 8, 1, 1 },

	/* MI300. Its throttle_status is always 0, so it is not read. */
	{ 4, 8, GM_TEMP_HOTSPOT, GM_TEMP_MEM, 4, 2, 1, DEGREES },
	{ 4, 8, ONE(GM_TEMP_VR_SOC), 8, 2, 1, DEGREES },
	{ 4, 8, ONE(GM_SOCKET_POWER), 10, 2, 1, WATTS },
	{ 4, 8, GM_GFX_ACTIVITY, GM_UMC_ACTIVITY, 12, 2, 1, PERCENT },
	{ 4, 5, ONE(GM_MM_ACTIVITY), 16, 2, 4, PERCENT },
	MI300(4, 4, 24, 48, 72, 240),
	MI300(5, 5, 88, 112, 136, 312),
	MI300(6, 6, 16, 60, 88, 264),
	MI300(7, 8, 24, 68, 96, 296),
	{ 4, 4, ONE(GM_TIME_NS), 32, 8, 1, 1 },
	{ 4, 4, ONE(GM_GFX_ACTIVITY_SUM), 56, 4, 1, 1 },
	{ 5, 5, ONE(GM_TIME_NS), 96, 8, 1, 1 },
	{ 5, 5, ONE(GM_GFX_ACTIVITY_SUM), 120, 4, 1, 1 },
	{ 6, 6, ONE(GM_ACCUMULATIONS), 32, 4, 1, 1 },
	{ 6, 6, ONE(GM_GFX_ACTIVITY_SUM), 68, 4, 1, 1 },
	{ 7, 8, ONE(GM_ACCUMULATIONS), 40, 4, 1, 1 },
	{ 7, 8, ONE(GM_GFX_ACTIVITY_SUM), 76, 4, 1, 1 },
	{ 6, 6, GM_HIT_PROCHOT, GM_HIT_PPT, 36, 4, 1, 1 },
	{ 6, 6, GM_HIT_TEMP_SOCKET, GM_HIT_TEMP_MEM, 44, 4, 1, 1 },
	{ 7, 8, GM_HIT_PROCHOT, GM_HIT_PPT, 44, 4, 1, 1 },
	{ 7, 8, GM_HIT_TEMP_SOCKET, GM_HIT_TEMP_MEM, 52, 4, 1, 1 },
};

static const struct place apu_places[] = {
	APU(0, 0, 12, 4),
	APU(1, 4, 0, 0),
	{ 2, 4, ONE(GM_THROTTLE_REASONS), 120, 8, 1, 1 },
};

static const struct place strix_places[] = {
	{ 0, 0, ONE(GM_TEMP_EDGE), 4, 2, 1, 1 },
	{ 0, 0, ONE(GM_TEMP_SOC), 6, 2, 1, 1 },
	{ 0, 0, GM_TEMP_CORE, GM_TEMP_CORE + 15, 8, 2, 1, 1 },
	{ 0, 0, ONE(GM_TEMP_SKIN), 40, 2, 1, 1 },
	{ 0, 0, ONE(GM_GFX_ACTIVITY), 42, 2, 1, 1 },
	{ 0, 0, ONE(GM_MM_ACTIVITY), 44, 2, 1, 1 },
	{ 0, 0, GM_DRAM_READS, GM_DRAM_WRITES, 94, 2, 1, 1 },
	{ 0, 0, ONE(GM_SOCKET_POWER), 112, 4, 1, 1 },
	{ 0, 0, ONE(GM_APU_POWER), 120, 4, 1, 1 },
	{ 0, 0, ONE(GM_GFX_POWER), 124, 4, 1, 1 },
	{ 0, 0, ONE(GM_CPU_POWER), 132, 4, 1, 1 },
	{ 0, 0, GM_GFXCLK, GM_SOCCLK, 174, 2, 1, 1 },
	{ 0, 0, GM_FCLK, GM_VCLK, 182, 2, 1, 1 },
	{ 0, 0, ONE(GM_UCLK), 186, 2, 1, 1 },
	{ 0, 0, GM_CORE_CLOCK, GM_CORE_CLOCK + 15, 190, 2, 1, 1 },
	{ 0, 0, ONE(GM_HIT_PROCHOT), 228, 4, 1, 1 },
	{ 0, 0, GM_HIT_SPL, GM_HIT_SPPT, 232, 4, 1, 1 },
	{ 0, 0, GM_HIT_TEMP_CORE, GM_HIT_TEMP_SOC, 244, 4, 1, 1 },
};

/* By format. */
static const struct {
	const struct place *places;
	size_t count;
	uint8_t last_revision;
} layouts[] = {
	[1] = { card_places, ARRAY_SIZE(card_places), 8 },
	[2] = { apu_places, ARRAY_SIZE(apu_places), 4 },
	[3] = { strix_places, ARRAY_SIZE(strix_places), 0 },
};

/* Version 1.9 tags each field. By id; a scale of 0 marks one that is not read. */
static const struct {
	uint8_t field;
	uint16_t scale;
} tagged[] = {
	[0] = { GM_TEMP_HOTSPOT, DEGREES },
	[1] = { GM_TEMP_MEM, DEGREES },
	[2] = { GM_TEMP_VR_SOC, DEGREES },
	[3] = { GM_SOCKET_POWER, WATTS },
	[4] = { GM_GFX_ACTIVITY, PERCENT },
	[5] = { GM_UMC_ACTIVITY, PERCENT },
	[7] = { GM_ENERGY, 1 },
	[9] = { GM_ACCUMULATIONS, 1 },
	[10] = { GM_HIT_PROCHOT, 1 },
	[11] = { GM_HIT_PPT, 1 },
	[12] = { GM_HIT_TEMP_SOCKET, 1 },
	[13] = { GM_HIT_TEMP_VR, 1 },
	[14] = { GM_HIT_TEMP_MEM, 1 },
	[16] = { GM_PCIE_LANES, 1 },
	[17] = { GM_PCIE_SPEED, 1 },
	[20] = { GM_GFX_ACTIVITY_SUM, 1 },
	[23] = { GM_PCIE_BANDWIDTH, 1 },
	[33] = { GM_GFXCLK, 1 },
	[34] = { GM_SOCCLK, 1 },
	[35] = { GM_VCLK, 1 },
	[36] = { GM_DCLK, 1 },
	[37] = { GM_UCLK, 1 },
	[42] = { GM_MM_ACTIVITY, PERCENT },
};

struct table {
	const uint8_t *bytes;
	size_t size;
	uint64_t *fields;
};

/* Absent beyond the table's end, and where it is still all ones, as the driver first fills it. */
static uint64_t load(const struct table *table, size_t offset, size_t width)
{
	bool all_ones = true;
	uint64_t value = 0;

	if (offset + width > table->size)
		return GPU_METRICS_ABSENT;
	for (size_t i = width; i--;) {
		value = value << 8 | table->bytes[offset + i];
		all_ones &= table->bytes[offset + i] == UINT8_MAX;
	}
	return all_ones ? GPU_METRICS_ABSENT : value;
}

static void take(const struct table *table, unsigned int field, size_t offset, size_t width,
		 size_t count, unsigned int scale)
{
	uint64_t *slot = &table->fields[field];

	if (*slot != GPU_METRICS_ABSENT)
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = load(table, offset + i * width, width);

		if (value != GPU_METRICS_ABSENT && !__builtin_mul_overflow(value, scale, &value))
			*slot = *slot == GPU_METRICS_ABSENT ? value : max_u64(*slot, value);
	}
}

static void take_place(const struct table *table, const struct place *at)
{
	for (size_t field = at->first_field; field <= at->last_field; field++)
		take(table, field, at->offset + (field - at->first_field) * at->width * at->count,
		     at->width, at->count, at->scale);
}

static void take_tagged(const struct table *table)
{
	uint64_t records = load(table, 4, 4);

	for (size_t offset = 8; records-- && offset + 8 <= table->size;) {
		uint64_t tag = load(table, offset, 8);
		size_t count = tag & 0x3ff, id = tag >> 10 & 0x3ff, type = tag >> 20 & 0xf;
		size_t width = (size_t)1 << type / 2;

		if (type > 7)
			return; /* its width is unknown, and so is where the next one starts */
		offset += 8;
		if (id < ARRAY_SIZE(tagged) && tagged[id].scale)
			take(table, tagged[id].field, offset, width, count, tagged[id].scale);
		offset += count * width;
	}
}

static void scale_if_at_most(uint64_t *field, uint64_t most, unsigned int scale)
{
	if (*field <= most)
		*field *= scale;
}

/* An APU's units depend on its firmware, which the table does not name. */
static void fix_apu_units(struct gpu_metrics *metrics)
{
	uint64_t *fields = metrics->fields;
	/* Renoir shares 2.2 with Van Gogh, and leaves the graphics rail out. */
	bool is_van_gogh = metrics->format == 2 &&
			   (metrics->revision > 2 ||
			    (metrics->revision == 2 && fields[GM_GFX_POWER] != GPU_METRICS_ABSENT));

	if (is_van_gogh || metrics->format == 3)
		scale_if_at_most(&fields[GM_GFX_ACTIVITY], 100, PERCENT);
	if (is_van_gogh)
		scale_if_at_most(&fields[GM_MM_ACTIVITY], 100, PERCENT);
	/* Some of Renoir's firmware gives watts, and no APU draws as little as 200 mW. */
	if (metrics->format == 2)
		scale_if_at_most(&fields[GM_SOCKET_POWER], 200, WATTS);
}

static void drop_zeros(uint64_t *fields, unsigned int first, unsigned int count)
{
	for (unsigned int field = first; field < first + count; field++)
		if (!fields[field])
			fields[field] = GPU_METRICS_ABSENT;
}

int gpu_metrics_parse(const uint8_t *bytes, size_t size, struct gpu_metrics *metrics)
{
	struct table table = { .bytes = bytes, .size = size, .fields = metrics->fields };
	uint8_t format, revision;

	memset(metrics, 0xff, sizeof(*metrics));
	if (size <= HEADER_BYTES)
		return size ? -EBADMSG : -ENODATA;
	table.size = min_u64(size, load(&table, 0, 2));
	format = metrics->format = bytes[2];
	revision = metrics->revision = bytes[3];
	if (table.size <= HEADER_BYTES || !format)
		return -EBADMSG;

	if (format == 1 && revision == 9) {
		take_tagged(&table);
	} else if (format >= ARRAY_SIZE(layouts) || revision > layouts[format].last_revision) {
		return -EPROTONOSUPPORT;
	} else {
		for (size_t i = 0; i < layouts[format].count; i++) {
			const struct place *at = &layouts[format].places[i];

			if (revision >= at->first && revision <= at->last)
				take_place(&table, at);
		}
	}
	fix_apu_units(metrics);

	/* Firmware also marks with 0 the sensors and cores that a chip lacks. */
	drop_zeros(metrics->fields, GM_TEMP_EDGE, GM_GFX_ACTIVITY - GM_TEMP_EDGE);
	drop_zeros(metrics->fields, GM_CORE_CLOCK, GPU_METRICS_CORES);
	drop_zeros(metrics->fields, GM_SOCKET_POWER, 1);
	drop_zeros(metrics->fields, GM_ENERGY, 1);
	drop_zeros(metrics->fields, GM_PCIE_LANES, 2);
	return 0;
}
