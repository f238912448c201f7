/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot from the library, as parsed JSON. */
#ifndef TESTS_SNAPSHOT_H
#define TESTS_SNAPSHOT_H

#include "drmscope.h"
#include "support/harness.h"

static inline json_object *snapshot(struct drmscope *monitor)
{
	const struct drmscope_record *report;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out || drmscope_snapshot(monitor, &report))
		give_up("no snapshot");
	drmscope_report_write_json(report, out);
	fclose(out);
	return parse_json(kept(text));
}

#endif
