// SPDX-License-Identifier: MIT
#include "device/describe.h"

#include <errno.h>
#include <stdio.h>

#define PROPERTY_ROW(id, key, kind) { .name = key, .type = DRMSCOPE_PROPERTY_##kind },

static const struct drmscope_property common[PROP_COUNT] = { COMMON_PROPERTIES(PROPERTY_ROW) };

struct drmscope_device *properties_new(void)
{
	struct drmscope_device *device = calloc(1, sizeof(*device));

	if (!device || !vec_extend(&device->properties, PROP_COUNT)) {
		free(device);
		return NULL;
	}
	memcpy(device->properties.items, common, sizeof(common));
	return device;
}

int property_add(struct drmscope_device *device, enum drmscope_property_type type,
		 const char *format, ...)
{
	struct drmscope_property *property = vec_push(&device->properties);
	va_list args;

	if (!property) {
		device->arena.failed = true;
		return -1;
	}
	property->type = type;
	va_start(args, format);
	property->name = arena_vprintf(&device->arena, format, args);
	va_end(args);
	return device->properties.count - 1;
}

/* The property, unless it has a value already. */
static struct drmscope_property *if_unset(struct drmscope_device *device, int index)
{
	struct drmscope_property *property = index < 0 ? NULL : &device->properties.items[index];

	return property && property->reason != DRMSCOPE_VALID ? property : NULL;
}

static struct drmscope_property *mark_valid(struct drmscope_device *device, int index)
{
	struct drmscope_property *property = if_unset(device, index);

	if (property) {
		property->reason = DRMSCOPE_VALID;
		property->detail = NULL;
	}
	return property;
}

void property_range(struct drmscope_device *device, int index, uint64_t least, uint64_t most)
{
	struct drmscope_property *property = if_unset(device, index);
	bool is_wide = property && (property->type == DRMSCOPE_PROPERTY_U64 ||
				    property->type == DRMSCOPE_PROPERTY_U64_RANGE);

	if (!property || least > most || most >= (is_wide ? UINT64_MAX : UINT32_MAX))
		return;
	mark_valid(device, index);
	property->u64 = least;
	property->most = most;
}

void property_number(struct drmscope_device *device, int index, uint64_t value)
{
	property_range(device, index, value, value);
}

void property_real(struct drmscope_device *device, int index, double value)
{
	struct drmscope_property *property = mark_valid(device, index);

	if (property)
		property->real = value;
}

void property_text(struct drmscope_device *device, int index, const char *format, ...)
{
	struct drmscope_property *property = if_unset(device, index);
	const char *text;
	va_list args;

	if (!property)
		return;
	va_start(args, format);
	text = arena_vprintf(&device->arena, format, args);
	va_end(args);
	if (*text && mark_valid(device, index))
		property->text = text;
}

void property_bytes(struct drmscope_device *device, int index, const void *bytes, size_t size)
{
	uint8_t *copy = arena_alloc(&device->arena, size);
	struct drmscope_property *property = copy ? mark_valid(device, index) : NULL;

	if (!property)
		return;
	property->bytes = memcpy(copy, bytes, size);
	property->size = size;
}

void property_absent(struct drmscope_device *device, int index, enum drmscope_reason reason,
		     const char *detail)
{
	struct drmscope_property *property = if_unset(device, index);

	if (!property || property->detail)
		return;
	property->reason = reason;
	property->detail = arena_strdup(&device->arena, detail);
}

void property_timeout(struct drmscope_device *device, int64_t ms)
{
	property_number(device, PROP_WATCHDOG, ms > 0);
	if (ms > 0)
		property_number(device, PROP_WATCHDOG_TIMEOUT_MS, ms);
	property_absent(device, PROP_WATCHDOG_TIMEOUT_MS, DRMSCOPE_NO_SUCH_READING,
			"the watchdog is off");
}

void property_from_file(struct drmscope_device *device, int index, struct dir *dir,
			const char *name)
{
	const struct drmscope_property *property = if_unset(device, index);
	uint64_t number;
	char text[128];
	bool is_text;
	int err;

	if (!property)
		return;
	is_text = property->type == DRMSCOPE_PROPERTY_STRING;
	err = is_text ? dir_read_text(dir, name, text, sizeof(text)) :
			dir_read_u64(dir, name, &number);
	if (!err && is_text)
		property_text(device, index, "%s", text);
	else if (!err)
		property_number(device, index, number);
	if (err == -EBADMSG || err == -EFBIG || err == -ERANGE) {
		snprintf(text, sizeof(text), "%s %s", name, dir_strerror(err));
		property_absent(device, index, DRMSCOPE_QUERY_FAILED, text);
	}
}

const struct drmscope_property *drmscope_device_property(const struct drmscope_device *device,
							 size_t index)
{
	return index < device->properties.count ? &device->properties.items[index] : NULL;
}

const struct drmscope_property *drmscope_device_find_property(const struct drmscope_device *device,
							      const char *name)
{
	vec_for_each(property, &device->properties)
		if (streq(property->name, name))
			return property;
	return NULL;
}

void drmscope_device_close(struct drmscope_device *device)
{
	if (!device)
		return;
	vec_free(&device->properties);
	arena_free(&device->arena);
	free(device);
}
