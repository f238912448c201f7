// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* As much of AMDGPU_INFO as libdrm, radeontop and nvtop need, for a Navi 21. */
#include <drm/amdgpu_drm.h>
#include <linux/pci.h>
#include <linux/uaccess.h>
#include <linux/units.h>

#include "simgpu.h"

#define GRBM_STATUS2   0x2002
#define GRBM_STATUS    0x2004
#define GB_ADDR_CONFIG 0x263e

/* An idle chip does not read as zero: these are FIFO levels and "clean" flags. */
#define GRBM_STATUS_IDLE  0x3028
#define GRBM_STATUS2_IDLE 0x0008

#define GFX	BIT(SIMGPU_RING_GFX)
#define COMPUTE (BIT(SIMGPU_RING_COMPUTE) | BIT(SIMGPU_ENGINE_BYPASS))
#define COPY	BIT(SIMGPU_RING_COPY)

/* A block is busy for the first part of each job on one of its engines. The bits are GFX10.3's. */
static const struct block {
	u32 reg;
	u8 bit;
	u8 engines;
	u8 percent;
} blocks[] = {
	{ GRBM_STATUS, 31, GFX | COMPUTE, 100 }, /* GUI_ACTIVE */
	{ GRBM_STATUS, 30, GFX, 40 },		 /* CB */
	{ GRBM_STATUS, 29, GFX | COMPUTE, 100 }, /* CP */
	{ GRBM_STATUS, 26, GFX, 25 },		 /* DB */
	{ GRBM_STATUS, 25, GFX, 10 },		 /* PA */
	{ GRBM_STATUS, 22, GFX | COMPUTE, 75 },	 /* SPI */
	{ GRBM_STATUS, 14, GFX | COMPUTE, 50 },	 /* TA */
	{ GRBM_STATUS2, 30, GFX, 100 },		 /* CPG */
	{ GRBM_STATUS2, 29, COMPUTE, 100 },	 /* CPC */
	{ GRBM_STATUS2, 27, GFX | COMPUTE, 50 }, /* TCP */
	{ GRBM_STATUS2, 21, COPY, 100 },	 /* SDMA */
};

static const struct info_sensor {
	u32 type;
	enum simgpu_sensor sensor;
	u32 divisor;
} info_sensors[] = {
	{ AMDGPU_INFO_SENSOR_GFX_SCLK, SIMGPU_SCLK_HZ, MEGA },
	{ AMDGPU_INFO_SENSOR_GFX_MCLK, SIMGPU_MCLK_HZ, MEGA },
	{ AMDGPU_INFO_SENSOR_GPU_TEMP, SIMGPU_EDGE_MILLIC, 1 },
	{ AMDGPU_INFO_SENSOR_GPU_LOAD, SIMGPU_BUSY_PERCENT, 1 },
	{ AMDGPU_INFO_SENSOR_GPU_AVG_POWER, SIMGPU_POWER_UW, MEGA },
	{ AMDGPU_INFO_SENSOR_VDDGFX, SIMGPU_VDDGFX_MV, 1 },
};

static int reply(const struct drm_amdgpu_info *info, const void *data, size_t size)
{
	size = min_t(size_t, size, info->return_size);
	return copy_to_user(u64_to_user_ptr(info->return_pointer), data, size) ? -EFAULT : 0;
}

static int reply_u32(const struct drm_amdgpu_info *info, u32 value)
{
	return reply(info, &value, sizeof(value));
}

static int reply_u64(const struct drm_amdgpu_info *info, u64 value)
{
	return reply(info, &value, sizeof(value));
}

/* amdgpu disallows GFXOFF for each register read, and allows it again 100 ms after the last. */
static void hold_off_gfxoff(struct simgpu_card *card)
{
	u64 now_ns, until_ns;

	spin_lock_irq(&card->lock);
	now_ns = ktime_get_ns();
	until_ns = now_ns + 100 * NSEC_PER_MSEC;
	card->gfxoff_held_ns += until_ns - max(now_ns, card->gfxoff_allowed_ns);
	card->gfxoff_allowed_ns = until_ns;
	spin_unlock_irq(&card->lock);
}

static u32 busy_blocks(struct simgpu_card *card, u32 reg)
{
	u32 value = 0;

	atomic64_inc(&card->register_reads);
	for (int i = 0; i < SIMGPU_ENGINE_COUNT; i++) {
		int progress = simgpu_engine_progress(&card->engines[i]);

		if (progress < 0)
			continue;
		for (const struct block *b = blocks; b < blocks + ARRAY_SIZE(blocks); b++) {
			if (b->reg == reg && b->engines & BIT(i) && progress < b->percent)
				value |= BIT(b->bit);
		}
	}
	return value;
}

/* No two of these are adjacent, and amdgpu fails a whole read for one register off its list. */
static int query_register(struct simgpu_card *card, const struct drm_amdgpu_info *info)
{
	if (info->read_mmr_reg.count != 1)
		return -EFAULT;

	hold_off_gfxoff(card);
	switch (info->read_mmr_reg.dword_offset) {
	case GRBM_STATUS:
		return reply_u32(info, GRBM_STATUS_IDLE | busy_blocks(card, GRBM_STATUS));
	case GRBM_STATUS2:
		return reply_u32(info, GRBM_STATUS2_IDLE | busy_blocks(card, GRBM_STATUS2));
	case GB_ADDR_CONFIG:
		return reply_u32(info, 0x444);
	default:
		return -EFAULT;
	}
}

static int query_device(struct simgpu_card *card, const struct drm_amdgpu_info *info)
{
	const struct drm_amdgpu_info_device device = {
		.device_id = simgpu_model->device,
		.external_rev = 0x28,
		.pci_rev = to_pci_dev(card->drm.dev)->revision,
		.family = AMDGPU_FAMILY_NV,
		.num_shader_engines = 4,
		.num_shader_arrays_per_engine = 2,
		.gpu_counter_freq = 100 * KILO,
		.max_engine_clock = 2500 * KILO,
		.max_memory_clock = 1000 * KILO,
		.cu_active_number = SIMGPU_COMPUTE_UNITS,
		.num_rb_pipes = 16,
		.num_hw_gfx_contexts = 8,
		.virtual_address_offset = SZ_2M,
		.virtual_address_max = BIT_ULL(47),
		.virtual_address_alignment = SZ_4K,
		.gart_page_size = SZ_4K,
		.vram_type = AMDGPU_VRAM_TYPE_GDDR6,
		.vram_bit_width = 256,
		.wave_front_size = 32,
	};

	return reply(info, &device, sizeof(device));
}

static int query_hw_ip(const struct drm_amdgpu_info *info)
{
	struct drm_amdgpu_info_hw_ip ip = { .available_rings = 1 };

	switch (info->query_hw_ip.type) {
	case AMDGPU_HW_IP_GFX:
	case AMDGPU_HW_IP_COMPUTE:
		ip.hw_ip_version_major = 10;
		ip.hw_ip_version_minor = 3;
		break;
	case AMDGPU_HW_IP_DMA:
		ip.hw_ip_version_major = 5;
		ip.hw_ip_version_minor = 2;
		break;
	case AMDGPU_HW_IP_VCN_DEC:
		ip.hw_ip_version_major = 3;
		break;
	default:
		ip.available_rings = 0;
	}
	return reply(info, &ip, sizeof(ip));
}

static struct drm_amdgpu_heap_info heap(u64 total, u64 used)
{
	return (struct drm_amdgpu_heap_info){
		.total_heap_size = total,
		.usable_heap_size = total,
		.heap_usage = used,
		.max_allocation = total / 4 * 3,
	};
}

static int query_memory(struct simgpu_card *card, const struct drm_amdgpu_info *info)
{
	const struct drm_amdgpu_memory_info memory = {
		.vram = heap(SIMGPU_VRAM_BYTES, simgpu_used_bytes(card, SIMGPU_VRAM)),
		.cpu_accessible_vram = heap(SIMGPU_VISIBLE_VRAM_BYTES,
					    simgpu_used_bytes(card, SIMGPU_VISIBLE_VRAM)),
		.gtt = heap(SIMGPU_GTT_BYTES, simgpu_used_bytes(card, SIMGPU_GTT)),
	};

	return reply(info, &memory, sizeof(memory));
}

static int query_sensor(struct simgpu_card *card, const struct drm_amdgpu_info *info)
{
	for (int i = 0; i < ARRAY_SIZE(info_sensors); i++) {
		const struct info_sensor *s = &info_sensors[i];

		if (s->type == info->sensor_info.type)
			return reply_u32(info, simgpu_sensor_read(card, s->sensor) / s->divisor);
	}
	return -EINVAL;
}

int simgpu_amdgpu_info_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	static const struct drm_amdgpu_info_vram_gtt sizes = {
		.vram_size = SIMGPU_VRAM_BYTES,
		.vram_cpu_accessible_size = SIMGPU_VISIBLE_VRAM_BYTES,
		.gtt_size = SIMGPU_GTT_BYTES,
	};
	const struct drm_amdgpu_info *info = data;
	struct simgpu_card *card = to_card(drm);

	if (simgpu_model->driver != SIMGPU_AMDGPU)
		return -EINVAL;

	switch (info->query) {
	case AMDGPU_INFO_ACCEL_WORKING:
		return reply_u32(info, true);
	case AMDGPU_INFO_DEV_INFO:
		return query_device(card, info);
	case AMDGPU_INFO_HW_IP_INFO:
		return query_hw_ip(info);
	case AMDGPU_INFO_READ_MMR_REG:
		return query_register(card, info);
	case AMDGPU_INFO_MEMORY:
		return query_memory(card, info);
	case AMDGPU_INFO_VRAM_GTT:
		return reply(info, &sizes, sizeof(sizes));
	case AMDGPU_INFO_VRAM_USAGE:
		return reply_u64(info, simgpu_used_bytes(card, SIMGPU_VRAM));
	case AMDGPU_INFO_VIS_VRAM_USAGE:
		return reply_u64(info, simgpu_used_bytes(card, SIMGPU_VISIBLE_VRAM));
	case AMDGPU_INFO_GTT_USAGE:
		return reply_u64(info, simgpu_used_bytes(card, SIMGPU_GTT));
	case AMDGPU_INFO_SENSOR:
		return query_sensor(card, info);
	default:
		return -EINVAL;
	}
}
