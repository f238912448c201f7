// SPDX-License-Identifier: MIT
/* The current level in amdgpu's clock tables, for the clocks that no other source has given. */
#include "model/clock_table.h"

#include <errno.h>

#include "sensor/sensor.h"

static const char *const tables[][2] = {
	{ "pp_dpm_sclk", "graphics" }, { "pp_dpm_mclk", "memory" }, { "pp_dpm_socclk", "soc" },
	{ "pp_dpm_fclk", "fabric" },   { "pp_dpm_vclk", "video" },  { "pp_dpm_dclk", "decode" },
};

static void read_tables(const struct sensor_context *context, struct drmscope_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const char *file = tables[i][0], *label = tables[i][1];
		struct clock_table table;
		char text[1024];
		int err;

		if (record_valid_member(record, DRMSCOPE_CLOCKS_HERTZ, label))
			continue;
		err = dir_read_text(context->device, file, text, sizeof(text));
		if (!err && !clock_table_parse(text, &table))
			err = -EBADMSG;
		/* A clock that the chip lacks may have an empty table. */
		if (err && err != -ENODATA)
			sensor_note_error(record, DRMSCOPE_CLOCKS_HERTZ, label, file, err);
		else if (!err && table.has_current)
			record_member_u64(record, DRMSCOPE_CLOCKS_HERTZ, label, "sysfs",
					  table.current_mhz * UINT64_C(1000000));
	}
}

const struct sensor clock_table_sensor = {
	.name = "clock_tables",
	.class = SENSOR_WAKING,
	.apis = API_AMDGPU,
	.read = read_tables,
};
