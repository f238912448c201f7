// SPDX-License-Identifier: MIT
/* Whether an APU's graphics core is powered, from debugfs. */
#include <errno.h>

#include "sensor/sensor.h"

#define FILE_NAME "amdgpu_gfxoff_status"

static void find_dir(struct sensor_context *context)
{
	int *err = context->state;

	context->dir = card_open_debugfs(context->card);
	*err = context->dir ? 0 : -errno;
}

static bool is_locked_down(const struct card *card)
{
	char modes[64];

	return !read_text_file(modes, sizeof(modes), "%s/sys/kernel/security/lockdown",
			       card->root) &&
	       !strstr(modes, "[none]");
}

static void read_state(const struct sensor_context *context, struct drmscope_record *record)
{
	static const char *const states[] = { "off", "waking", "on", "entering" };
	int *err = context->state;
	uint32_t state = 0;
	/* The file has no end, and gives the state again for every four bytes read. */
	ssize_t got = *err ? *err : dir_read_bytes(context->dir, FILE_NAME, &state, sizeof(state));

	if (got == sizeof(state) && state < ARRAY_SIZE(states))
		record_text(record, DRMSCOPE_GFXOFF_STATE, "debugfs", states[state]);
	else if (got == -EINVAL || got == -ENOENT) /* the chip has none */
		*err = -ENOENT;
	else if (got == -EPERM && is_locked_down(context->card))
		record_absent(
			record, DRMSCOPE_GFXOFF_STATE, DRMSCOPE_NO_SUCH_READING,
			"the kernel's lockdown, as under Secure Boot, forbids reading " FILE_NAME);
	else
		sensor_note_error(record, DRMSCOPE_GFXOFF_STATE, NULL, FILE_NAME,
				  got < 0 ? got : -EBADMSG);
}

const struct sensor gfxoff_sensor = {
	.name = "gfxoff",
	.class = SENSOR_WAKING,
	.state_size = sizeof(int),
	.apis = API_AMDGPU,
	.serves = card_is_integrated,
	.find = find_dir,
	.read = read_state,
};
