// SPDX-License-Identifier: MIT
/* Whether an APU's graphics core is powered, from debugfs. */
#include <errno.h>

#include "sensor/sensor.h"

#define FILE_NAME "amdgpu_gfxoff_status"

struct gfxoff {
	struct dir *dir;
	int err;
};

/* Older kernels name the directory only by the minor's number. */
static int open_dir(struct gfxoff *gfxoff, const struct card *card)
{
	const char *minor = after_prefix(card->node, "card");

	if (!gfxoff->dir)
		gfxoff->dir = dir_open("%s/sys/kernel/debug/dri/%s", card->root, card->id);
	if (!gfxoff->dir && minor)
		gfxoff->dir = dir_open("%s/sys/kernel/debug/dri/%s", card->root, minor);
	return gfxoff->dir ? 0 : -errno;
}

static void read_state(const struct sensor_context *context, struct drmscope_record *record)
{
	static const char *const states[] = { "off", "waking", "on", "entering" };
	struct gfxoff *gfxoff = context->state;
	uint32_t state = 0;
	ssize_t got;

	if (context->rescan)
		gfxoff->err = open_dir(gfxoff, context->card);
	/* The file has no end, and gives the state again for every four bytes read. */
	got = gfxoff->err ? gfxoff->err :
			    dir_read_bytes(gfxoff->dir, FILE_NAME, &state, sizeof(state));
	if (got == sizeof(state) && state < ARRAY_SIZE(states))
		record_text(record, DRMSCOPE_GFXOFF_STATE, "debugfs", states[state]);
	else if (got == -EINVAL || got == -ENOENT) /* the chip has none, or lockdown hides it */
		gfxoff->err = -ENOENT;
	else
		sensor_note_error(record, DRMSCOPE_GFXOFF_STATE, NULL, FILE_NAME,
				  got < 0 ? got : -EBADMSG);
}

static void release(void *state)
{
	dir_close(((struct gfxoff *)state)->dir);
}

const struct sensor gfxoff_sensor = {
	.name = "gfxoff",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct gfxoff),
	.apis = API_AMDGPU,
	.serves = card_is_integrated,
	.read = read_state,
	.release = release,
};
