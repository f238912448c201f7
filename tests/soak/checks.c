// SPDX-License-Identifier: GPL-2.0
/* What the commands have written: counters that never fall, and traces that open. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "soak.h"

static void follow(json_object *seen, const char *name, double value)
{
	json_object *before = json_object_object_get(seen, name);

	if (isnan(value))
		return;
	if (before && value < json_object_get_double(before))
		give_up("%s fell from %.15g to %.15g", name, json_object_get_double(before), value);
	json_object_object_add(seen, name, json_object_new_double(value));
}

/* A tenant that has been retired, or folded, starts from zero if it returns. */
static bool is_lasting_counter(const char *series)
{
	const char *name = kept(strndup(series, strcspn(series, "{")));

	return !strstr(series, "cgroup=") &&
	       (has_suffix(name, "_total") || has_suffix(name, "_bucket") ||
		has_suffix(name, "_sum") || has_suffix(name, "_count"));
}

void check_scrape(json_object *seen, const char *page)
{
	char *rest = kept(strdup(page));

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *value = strrchr(line, ' ');

		if (!value || *line == '#')
			continue;
		*value++ = '\0';
		if (is_lasting_counter(line))
			follow(seen, line, strtod(value, NULL));
	}
	if (!json_object_object_length(seen))
		give_up("a scrape had no counter: %s", page);
}

static void follow_counters(json_object *seen, const char *owner, json_object *record)
{
	static const char *const keys[] = { "/busy_ns", "/jobs", "/errors", "/wait_ns",
					    "/lost_events" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		follow(seen, formatted("%s%s", owner, keys[i]), number_at(record, keys[i]));
}

static void follow_device(json_object *seen, const char *file, json_object *device)
{
	const char *id = text_at(device, "/id");

	follow_counters(seen, id, device);
	follow(seen, formatted("%s energy in %s", id, file), number_at(device, "/energy_joules"));
	for (int i = 0; i < length_at(device, "/rings"); i++) {
		json_object *ring = at(device, formatted("/rings/%d", i));

		follow_counters(seen, formatted("%s %s", id, text_at(ring, "/name")), ring);
	}
}

void check_reports(json_object *seen, const char *file)
{
	FILE *stream = fopen(file, "re");
	char *line = NULL;
	size_t size = 0;
	int count = 0;

	/* A kill may have cut the last line. */
	for (; stream && getline(&line, &size, stream) > 0 && has_suffix(line, "\n"); count++) {
		json_object *report = json_tokener_parse(line);

		/* An hour is far beyond any stall, and far short of the clock's step. */
		if (!(number_at(report, "/interval_ns") < 3600 * NS_PER_SEC))
			give_up("%s has a report with no sane interval: %s", file, line);
		follow_counters(seen, "the report", report);
		for (int i = 0; i < length_at(report, "/devices"); i++)
			follow_device(seen, file, at(report, formatted("/devices/%d", i)));
		json_object_put(report);
	}
	if (!count)
		give_up("%s has no report", file);
	free(line);
	fclose(stream);
}

void check_trace(const char *file)
{
	must("protoc --decode_raw <%s >/tmp/decoded && grep -q '\"" GFX "\"' /tmp/decoded", file);
}
