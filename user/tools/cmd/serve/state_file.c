// SPDX-License-Identifier: MIT
/* The file has a line for each device: counting_since, the busy time in nanoseconds, and its id. */
#include "cmd/serve/state_file.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/dir.h"
#include "cmd/serve/files.h"
#include "cmd/serve/tally.h"
#include "format/prometheus.h"

#define MAX_FILE_BYTES 8192

static struct floor *find_floor(const struct floors *floors, const char *id)
{
	vec_for_each(floor, &floors->devices)
		if (streq(floor->device, id))
			return floor;
	return NULL;
}

static struct floor *add_floor(struct floors *floors, const char *id)
{
	struct floor *floor = vec_push(&floors->devices);

	if (floor)
		copy_text(floor->device, sizeof(floor->device), id);
	return floor;
}

static bool take_number(char **text, uint64_t *number)
{
	size_t digits = strspn(*text, "0123456789");

	*number = strtoull(*text, text, 10);
	return digits && *number < INT64_MAX && *(*text)++ == ' ';
}

void floors_load(struct floors *floors, const char *path)
{
	char text[MAX_FILE_BYTES], *rest = text, *line;

	if (read_text_file(text, sizeof(text), "%s", path))
		return;
	while ((line = strsep(&rest, "\n"))) {
		struct floor *floor;
		uint64_t reached_ns;

		if (!take_number(&line, &floors->counting_since) ||
		    !take_number(&line, &reached_ns) || !(floor = add_floor(floors, line))) {
			floors_free(floors);
			return;
		}
		floor->reached_ns = reached_ns;
	}
}

static int write_in_directory(const char *path, const struct prom_text *text)
{
	int err = textfile_write(path, text->bytes, text->length);
	char copy[PATH_MAX];

	if (err != -ENOENT)
		return err;
	copy_text(copy, sizeof(copy), path);
	return mkdir(dirname(copy), 0755) ? -errno :
					    textfile_write(path, text->bytes, text->length);
}

int floors_save(struct floors *floors, const char *path)
{
	struct prom_text text = { 0 };
	int err;

	if (!floors->changed)
		return 0;
	vec_for_each(floor, &floors->devices) {
		char line[sizeof(floor->device) + 48];

		snprintf(line, sizeof(line), "%" PRIu64 " %" PRIu64 " %s\n", floors->counting_since,
			 floor->reached_ns, floor->device);
		prom_append(&text, line);
	}
	err = text.failed ? -ENOMEM : write_in_directory(path, &text);
	prom_free(&text);
	floors->changed = err;
	return err;
}

void floors_free(struct floors *floors)
{
	vec_free(&floors->devices);
	floors->changed = false;
}

static bool is_traced(const struct drmscope_record *device)
{
	return is_from(drmscope_record_get(device, DRMSCOPE_JOBS), "scheduler");
}

static int follow_device(struct floors *floors, const struct drmscope_record *device)
{
	const struct drmscope_value *busy = drmscope_record_get(device, DRMSCOPE_BUSY_NS);
	const char *id = text_in(device, DRMSCOPE_ID);
	struct floor *floor = find_floor(floors, id);

	/* With no part that is the scheduler's, the total starts from zero: an ordinary reset. */
	if (!is_traced(device) || !busy || !is_figure(busy))
		return 0;
	if (!floor && is_from(busy, "scheduler"))
		return 0;
	if (!floor && !(floor = add_floor(floors, id)))
		return -ENOMEM;

	floor->carried_ns = max_u64(floor->carried_ns, sub_u64(floor->reached_ns, busy->u64));
	floors->changed |= floor->reached_ns != busy->u64 + floor->carried_ns;
	floor->reached_ns = busy->u64 + floor->carried_ns;
	return 0;
}

int floors_update(struct floors *floors, const struct drmscope_record *report)
{
	uint64_t since = drmscope_record_get(report, DRMSCOPE_COUNTING_SINCE)->u64;

	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE) {
		/* After `detach` a total goes on, with what it carries. New pins start it again. */
		if (is_traced(device) && since != floors->counting_since) {
			floors_free(floors);
			floors->counting_since = since;
		}
		if (follow_device(floors, device))
			return -ENOMEM;
	}
	return 0;
}

uint64_t floors_carried_ns(const struct floors *floors, const struct drmscope_record *device)
{
	const struct floor *floor = find_floor(floors, text_in(device, DRMSCOPE_ID));

	return floor ? floor->carried_ns : 0;
}
