// SPDX-License-Identifier: MIT
#include "proc/fdinfo.h"

#include <stdio.h>

#include "base/dir.h"
#include "base/number.h"

#define MAX_TEXT_BYTES 16384

enum field {
	FIELD_CLIENT_ID,
	FIELD_CAPACITY,
	FIELD_BUSY_NS,
	FIELD_CYCLES,
	FIELD_TOTAL_CYCLES,
	/* Measures of memory, best first. A driver may print several, which overlap. */
	FIELD_RESIDENT,
	FIELD_OLD_RESIDENT,
	FIELD_ALLOCATED,
	FIELD_COUNT
};

/* The first row that matches counts, so a longer prefix comes before its own beginning. */
static const struct key {
	const char *prefix;
	enum field field;
} keys[] = {
	{ "drm-client-id", FIELD_CLIENT_ID },
	{ "drm-engine-capacity-", FIELD_CAPACITY },
	{ "drm-engine-", FIELD_BUSY_NS },
	{ "drm-cycles-", FIELD_CYCLES },
	{ "drm-total-cycles-", FIELD_TOTAL_CYCLES },
	{ "drm-resident-", FIELD_RESIDENT },
	{ "drm-memory-", FIELD_OLD_RESIDENT },
	{ "drm-total-", FIELD_ALLOCATED },
};

/* amdgpu's keys in Linux 5.14 to 5.18. Later it still prints pasid, but before the client's id. */
static const char *const old_keys[][2] = {
	{ "pdev", "drm-pdev" },
	{ "pasid", "drm-client-id" },
	{ "vram mem", "drm-memory-vram" },
	{ "gtt mem", "drm-memory-gtt" },
};

/* Without their instance numbers. amdgpu's `cpu` is left out, since the GPU cannot reach it. */
static const struct {
	const char *name;
	enum region region;
} regions[] = {
	{ "vram", REGION_VIDEO },   { "local", REGION_VIDEO },
	{ "memory", REGION_VIDEO }, /* all that a SoC's GPU has */
	{ "gtt", REGION_SYSTEM },   { "system", REGION_SYSTEM },
};

struct parser {
	struct fdinfo *info;
	struct fdinfo_memory measures[FIELD_COUNT];
};

static bool parse_quantity(const char *text, enum field field, uint64_t *value)
{
	static const struct {
		const char *name;
		uint64_t bytes;
	} units[] = { { "", 1 },
		      { "KiB", 1 << 10 },
		      { "kB", 1 << 10 },
		      { "MiB", 1 << 20 },
		      { "GiB", 1 << 30 } };

	if (scan_u64(&text, 10, value) || *value > INT64_MAX)
		return false;
	text += strspn(text, " \t");
	if (field < FIELD_RESIDENT)
		return streq(text, field == FIELD_BUSY_NS ? "ns" : "");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (streq(text, units[i].name))
			return !__builtin_mul_overflow(*value, units[i].bytes, value);
	return false;
}

static void add_memory(struct fdinfo_memory *memory, const char *name, uint64_t bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		const char *instance = after_prefix(name, regions[i].name);
		enum region region = regions[i].region;

		if (instance && !instance[strspn(instance, "0123456789")] &&
		    bytes <= INT64_MAX - memory->bytes[region]) {
			memory->bytes[region] += bytes;
			memory->known[region] = true;
		}
	}
}

static struct fdinfo_engine *engine_named(struct fdinfo *info, const char *name)
{
	struct fdinfo_engine *engine = info->engines;

	for (; engine < info->engines + info->engine_count; engine++)
		if (streq(engine->name, name))
			return engine;
	if (info->engine_count == FDINFO_ENGINES || !*name || strlen(name) >= sizeof(engine->name))
		return NULL;
	info->engine_count++;
	copy_text(engine->name, sizeof(engine->name), name);
	engine->capacity = 1;
	return engine;
}

static void set_engine(struct fdinfo_engine *engine, enum field field, uint64_t value)
{
	if (!engine)
		return;
	switch (field) {
	case FIELD_CAPACITY:
		engine->capacity = max_u64(value, 1);
		break;
	case FIELD_BUSY_NS:
		engine->busy_ns = value;
		engine->has_ns = true;
		break;
	case FIELD_CYCLES:
		engine->cycles = value;
		engine->has_cycles = true;
		break;
	default:
		engine->total_cycles = value;
	}
}

static void parse_number(struct parser *parser, const char *key, const char *text)
{
	const struct key *row = keys;
	const char *name;
	uint64_t value;

	while (!(name = after_prefix(key, row->prefix)))
		if (++row == keys + ARRAY_SIZE(keys))
			return;
	if (!parse_quantity(text, row->field, &value))
		return;
	if (row->field >= FIELD_RESIDENT) {
		add_memory(&parser->measures[row->field], name, value);
	} else if (row->field != FIELD_CLIENT_ID) {
		set_engine(engine_named(parser->info, name), row->field, value);
	} else if (!*name) {
		parser->info->client_id = value;
		parser->info->has_client_id = true;
	}
}

static void parse_line(struct parser *parser, char *line)
{
	const char *key = strsep(&line, ":");
	struct fdinfo *info = parser->info;

	for (size_t i = 0; i < ARRAY_SIZE(old_keys) && !info->driver[0]; i++)
		if (streq(key, old_keys[i][0]))
			key = old_keys[i][1];
	if (!line || !after_prefix(key, "drm-"))
		return;
	line += strspn(line, " \t");
	if (streq(key, "drm-driver"))
		copy_text(info->driver, sizeof(info->driver), line);
	else if (streq(key, "drm-pdev"))
		copy_text(info->pdev, sizeof(info->pdev), line);
	else
		parse_number(parser, key, line);
}

void fdinfo_parse(char *text, struct fdinfo *info)
{
	struct parser parser = { .info = info };

	*info = (struct fdinfo){ 0 };
	for (char *line = strsep(&text, "\n"); text; line = strsep(&text, "\n"))
		parse_line(&parser, line);

	for (enum region region = 0; region < REGION_COUNT; region++) {
		for (enum field field = FIELD_RESIDENT;
		     field < FIELD_COUNT && !info->memory.known[region]; field++) {
			info->memory.known[region] = parser.measures[field].known[region];
			info->memory.bytes[region] = parser.measures[field].bytes[region];
		}
	}
}

int fdinfo_read(const char *root, uint32_t pid, int fd, struct fdinfo *info)
{
	char text[MAX_TEXT_BYTES];
	ssize_t length =
		read_file_bytes(text, sizeof(text) - 1, "%s/proc/%u/fdinfo/%d", root, pid, fd);

	if (length < 0)
		return length;
	text[length] = '\0';
	fdinfo_parse(text, info);
	return 0;
}

enum engine fdinfo_engine_kind(const char *name)
{
	static const struct {
		const char *name;
		enum engine engine;
	} engines[] = {
		/* amdgpu */
		{ "gfx", ENGINE_GRAPHICS },
		{ "compute", ENGINE_COMPUTE },
		{ "dma", ENGINE_COPY },
		{ "dec", ENGINE_DECODE },
		{ "jpeg", ENGINE_DECODE },
		{ "enc", ENGINE_ENCODE },
		{ "enc_1", ENGINE_ENCODE },
		/* i915 */
		{ "render", ENGINE_GRAPHICS },
		{ "copy", ENGINE_COPY },
		{ "video", ENGINE_VIDEO },
		/* xe */
		{ "rcs", ENGINE_GRAPHICS },
		{ "ccs", ENGINE_COMPUTE },
		{ "bcs", ENGINE_COPY },
		{ "vcs", ENGINE_VIDEO },
		/* panfrost, panthor, msm and v3d */
		{ "fragment", ENGINE_GRAPHICS },
		{ "vertex-tiler", ENGINE_GRAPHICS },
		{ "panthor", ENGINE_GRAPHICS },
		{ "gpu", ENGINE_GRAPHICS },
		{ "bin", ENGINE_GRAPHICS },
		{ "csd", ENGINE_COMPUTE },
		{ "tfu", ENGINE_COPY },
		/* amdxdna */
		{ "npu-amdxdna", ENGINE_COMPUTE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (streq(name, engines[i].name))
			return engines[i].engine;
	return ENGINE_OTHER;
}
