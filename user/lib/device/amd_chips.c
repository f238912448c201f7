// SPDX-License-Identifier: MIT
/* Facts about AMD's chips that the driver does not report, or only by waking the card. */
#include "device/describe.h"

/* The first row that matches. */
static const struct chip {
	uint16_t first, last;
	unsigned int target;
	const char *name;
} chips[] = {
	{ 0x6780, 0x679f, 60000, "Tahiti" },
	{ 0x6800, 0x683f, 60001, "Pitcairn or Cape Verde" },
	{ 0x6600, 0x663f, 60002, "Oland" },
	{ 0x6660, 0x666f, 60002, "Hainan" },
	{ 0x1304, 0x131d, 70000, "Kaveri" },
	{ 0x67a0, 0x67bf, 70001, "Hawaii" },
	{ 0x9830, 0x985f, 70003, "Kabini or Mullins" },
	{ 0x6640, 0x665f, 70004, "Bonaire" },
	{ 0x9870, 0x9877, 80001, "Carrizo" },
	{ 0x6900, 0x693f, 80002, "Iceland or Tonga" },
	{ 0x7300, 0x730f, 80003, "Fiji" },
	{ 0x67c0, 0x67ff, 80003, "Polaris 10 or 11" },
	{ 0x6980, 0x699f, 80003, "Polaris 12" },
	{ 0x6860, 0x687f, 90000, "Vega 10" },
	{ 0x15d8, 0x15dd, 90002, "Raven or Picasso" },
	{ 0x69a0, 0x69af, 90004, "Vega 12" },
	{ 0x66a0, 0x66af, 90006, "Vega 20" },
	{ 0x7388, 0x7390, 90008, "Instinct MI100" },
	{ 0x7408, 0x7410, 90010, "Instinct MI200 series" },
	{ 0x1636, 0x1638, 90012, "Renoir or Cezanne" },
	{ 0x164c, 0x164c, 90012, "Lucienne" },
	{ 0x15e7, 0x15e7, 90012, "Barcelo" },
	{ 0x74a0, 0x74a0, 90402, "Instinct MI300A" },
	{ 0x74a1, 0x74a1, 90402, "Instinct MI300X" },
	{ 0x74a2, 0x74a2, 90402, "Instinct MI308X" },
	{ 0x74a5, 0x74a5, 90402, "Instinct MI325X" },
	{ 0x74b5, 0x74b5, 90402, "Instinct MI300X VF" },
	{ 0x74a0, 0x74bf, 90402, "Instinct MI300 series" },
	{ 0x75a0, 0x75a0, 90500, "Instinct MI350X" },
	{ 0x75a3, 0x75a3, 90500, "Instinct MI355X" },
	{ 0x75a0, 0x75bf, 90500, "Instinct MI350 series" },
	{ 0x7310, 0x731f, 100100, "Navi 10" },
	{ 0x7360, 0x7362, 100101, "Navi 12" },
	{ 0x7340, 0x734f, 100102, "Navi 14" },
	{ 0x73a0, 0x73bf, 100300, "Navi 21" },
	{ 0x73c0, 0x73df, 100301, "Navi 22" },
	{ 0x73e0, 0x73ef, 100302, "Navi 23" },
	{ 0x73ff, 0x73ff, 100302, "Navi 23" },
	{ 0x163f, 0x163f, 100303, "Van Gogh" },
	{ 0x7420, 0x743f, 100304, "Navi 24" },
	{ 0x1681, 0x1681, 100305, "Rembrandt" },
	{ 0x164e, 0x164e, 100306, "Raphael" },
	{ 0x7448, 0x745e, 110000, "Navi 31" },
	{ 0x7470, 0x747e, 110001, "Navi 32" },
	{ 0x7480, 0x7499, 110002, "Navi 33" },
	{ 0x15bf, 0x15bf, 110003, "Phoenix" },
	{ 0x150e, 0x150e, 110500, "Strix Point" },
	{ 0x1586, 0x1586, 110501, "Strix Halo" },
	{ 0x7590, 0x7590, 120000, "Navi 44" },
	{ 0x7550, 0x7551, 120001, "Navi 48" },
};

/* The first row that matches. An id of 0 matches any card. */
static const struct {
	unsigned int first_target, last_target;
	uint16_t first_id, last_id;
	unsigned int ratio;
} ratios[] = {
	{ 60000, 60000, 0, 0, 4 },
	{ 70001, 70001, 0x67a0, 0x67a1, 2 }, /* FirePro */
	{ 70001, 70001, 0x67b0, 0x67bf, 8 }, /* Radeon */
	{ 70001, 70001, 0, 0, 0 },
	{ 80001, 80001, 0, 0, 2 },
	{ 60000, 90004, 0, 0, 16 },
	{ 90006, 90006, 0x66a1, 0x66a1, 2 }, /* MI50, MI60, Pro VII */
	{ 90006, 90006, 0x66af, 0x66af, 4 }, /* Radeon VII */
	{ 90008, 90008, 0, 0, 2 },
	{ 90010, 90010, 0, 0, 2 },
	{ 90012, 90012, 0, 0, 16 },
	{ 90402, 90402, 0, 0, 2 },
	{ 90500, 90500, 0, 0, 2 },
	{ 100100, 100399, 0, 0, 16 },
	{ 110000, 120099, 0, 0, 64 },
};

static const struct chip *find_chip(uint16_t device_id)
{
	static const struct chip unknown;

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (device_id >= chips[i].first && device_id <= chips[i].last)
			return &chips[i];
	return &unknown;
}

unsigned int amd_target_of(uint16_t device_id)
{
	return find_chip(device_id)->target;
}

const char *amd_chip_name(uint16_t device_id)
{
	return find_chip(device_id)->name;
}

unsigned int amd_fp64_ratio(unsigned int target, uint16_t device_id)
{
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (target >= ratios[i].first_target && target <= ratios[i].last_target &&
		    (!ratios[i].first_id ||
		     (device_id >= ratios[i].first_id && device_id <= ratios[i].last_id)))
			return ratios[i].ratio;
	return 0;
}
