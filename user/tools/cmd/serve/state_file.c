// SPDX-License-Identifier: MIT
/*
 * A device's busy time may be the pinned total plus sampled time, which is lost when the process
 * ends. Prometheus would take the drop for a counter reset, and count the whole pinned total again.
 * So the total of such a device is saved, and the next exporter starts no lower.
 *
 * The file has one line for each device: counting_since, the busy time in nanoseconds, and the id.
 */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/dir.h"
#include "base/number.h"
#include "cmd/serve/exporter.h"
#include "common/message.h"

#define MAX_FILE_BYTES 8192

struct saved_device {
	struct series series; /* its key is the device's id */
	uint64_t busy_ns;
	uint64_t offset_ns; /* the part of @busy_ns that the library's total lacks */
};

static bool scan_field(const char **text, uint64_t *number)
{
	return !scan_u64(text, 10, number) && *number < INT64_MAX && *(*text)++ == ' ';
}

void state_file_load(struct state_file *state, const char *path)
{
	char text[MAX_FILE_BYTES], *rest = text;
	const char *line;

	if (read_text_file(text, sizeof(text), "%s", path))
		return;
	while ((line = strsep(&rest, "\n"))) {
		struct saved_device *saved;
		uint64_t busy_ns;

		if (!scan_field(&line, &state->counting_since) || !scan_field(&line, &busy_ns)) {
			series_table_free(&state->devices);
			return;
		}
		saved = series_get(&state->devices, line, sizeof(*saved));
		saved->busy_ns = busy_ns;
	}
}

void state_file_save(struct state_file *state, const char *path)
{
	struct prom_text text = { 0 };
	char buffer[PATH_MAX];
	int err;

	if (!state->changed)
		return;
	series_for_each(struct saved_device, saved, &state->devices) {
		snprintf(buffer, sizeof(buffer), "%" PRIu64 " %" PRIu64 " %s\n",
			 state->counting_since, saved->busy_ns, saved->series.labels);
		prom_append(&text, buffer);
	}
	copy_text(buffer, sizeof(buffer), path);
	err = mkdir(dirname(buffer), 0755) && errno != EEXIST ? -errno : prom_save(&text, path);
	prom_free(&text);
	if (err && err != state->err)
		cli_say("writing %s: %s; a device's busy time will drop at a restart (see --state-dir)",
			path, strerror(-err));
	state->changed = err;
	state->err = err;
}

void state_file_update(struct state_file *state, const struct drmscope_record *device,
		       uint64_t counting_since)
{
	const char *accuracy = text_or(device, DRMSCOPE_BUSY_ACCURACY, "exact");
	const struct drmscope_value *busy = valid_value(device, DRMSCOPE_BUSY_NS);
	const char *id = text_or(device, DRMSCOPE_ID, "");
	struct saved_device *saved;

	/* If no events are counted, nothing is pinned, and a restart is an ordinary reset. */
	if (!busy || !valid_value(device, DRMSCOPE_LOST_EVENTS))
		return;
	if (counting_since != state->counting_since) {
		series_table_free(&state->devices);
		state->counting_since = counting_since;
	}
	if ((streq(accuracy, "exact") || streq(accuracy, "upper_bound")) &&
	    !series_find(&state->devices, id))
		return;
	saved = series_get(&state->devices, id, sizeof(*saved));
	saved->offset_ns = max_u64(saved->offset_ns, sub_u64(saved->busy_ns, busy->u64));
	state->changed |= saved->busy_ns != busy->u64 + saved->offset_ns;
	saved->busy_ns = busy->u64 + saved->offset_ns;
}

uint64_t state_file_offset_ns(const struct state_file *state, const struct drmscope_record *device)
{
	const struct saved_device *saved =
		series_find(&state->devices, text_or(device, DRMSCOPE_ID, ""));

	return saved ? saved->offset_ns : 0;
}
