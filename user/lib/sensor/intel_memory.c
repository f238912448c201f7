// SPDX-License-Identifier: MIT
/* The VRAM of a discrete Intel card, from what its allocators print in debugfs. */
#include <errno.h>

#include "base/number.h"
#include "sensor/sensor.h"

/* The figures come first. A list of free blocks follows, which is not needed. */
#define TEXT_BYTES 4096

struct memory {
	uint64_t total, used;
};

static void find_files(struct sensor_context *context)
{
	static const struct sensor_file text = { .name = "" };
	static const char names[] = "{i915_gem_objects,tile*/vram_mm,vram*_mm}";
	const struct card *card = context->card;
	const char *const dirs[] = { card->id, after_prefix(card->node, "card") };
	struct dir *debugfs = card_open_debugfs(card);

	*(int *)context->state = debugfs ? 0 : -errno;
	dir_close(debugfs);
	for (size_t i = 0; i < ARRAY_SIZE(dirs) && dirs[i] && !context->files.count; i++)
		for_each_match(file, names, "%s/" DEBUGFS_DIR "/%s", card->root, dirs[i])
			sensor_add_file(context, &file, &text, "");
}

/* Moves *@text past the next @key and the number after it. Sizes are far below 2^56. */
static bool scan_after(const char **text, const char *key, uint64_t *value)
{
	const char *at = strstr(*text, key);

	*text = at ? at + strlen(key) : "";
	return !scan_u64(text, 10, value) && !(*value >> 56);
}

/* One file for each tile, in bytes. */
static int add_xe_tile(const char *text, struct memory *memory)
{
	uint64_t size, usage;

	if (!scan_after(&text, " size: ", &size) || !scan_after(&text, " usage: ", &usage))
		return -EBADMSG;
	memory->total += size;
	memory->used += usage;
	return 0;
}

/* One file for all regions. Its `size` is in pages on some kernels, so use the lines in MiB. */
static int add_i915_regions(const char *text, struct memory *memory)
{
	uint64_t total, free;

	while ((text = strstr(text, "\nlocal"))) {
		if (!scan_after(&text, ", total: ", &total) ||
		    !scan_after(&text, ", free: ", &free) || free > total || total >> 32)
			return -EBADMSG;
		memory->total += total << 20;
		memory->used += (total - free) << 20;
	}
	return 0;
}

static void read_memory(const struct sensor_context *context, struct drmscope_record *record)
{
	int err = *(int *)context->state;
	struct memory memory = { 0 };
	const char *name = "debugfs";

	vec_for_each(file, &context->files) {
		char text[TEXT_BYTES + 1] = "";
		ssize_t got = dir_read_bytes(context->dir, file->name, text, TEXT_BYTES);

		name = file->name;
		if (got < 0)
			err = got;
		else
			err = card_has_api(context->card, API_XE) ? add_xe_tile(text, &memory) :
								    add_i915_regions(text, &memory);
		if (err)
			break;
	}
	if (err) {
		sensor_note_error(record, DRMSCOPE_MEMORY_USED_BYTES, NULL, name, err);
		sensor_note_error(record, DRMSCOPE_MEMORY_TOTAL_BYTES, NULL, name, err);
	} else if (memory.total) {
		sensor_record_memory(record, "debugfs", memory.used, memory.total);
	}
}

static bool is_discrete(const struct card *card)
{
	return !card_is_integrated(card);
}

const struct sensor intel_memory_sensor = {
	.name = "intel_memory",
	.class = SENSOR_WAKING,
	.state_size = sizeof(int),
	.apis = API_INTEL,
	.serves = is_discrete,
	.find = find_files,
	.read = read_memory,
};
