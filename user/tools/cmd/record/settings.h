/* SPDX-License-Identifier: MIT */
/* What the options of `record` have asked for. */
#ifndef CMD_RECORD_SETTINGS_H
#define CMD_RECORD_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct record_settings {
	const char *path;
	const char *html_path; /* NULL for no page */
	char *const *argv;     /* NULL for no command */
	uint64_t duration_ns;  /* 0 for no end */
	uint64_t interval_ns;
	uint64_t hang_ns;
	uint64_t buffer_bytes;
	bool counters_only;
	/* The flight recorder: */
	uint64_t last_ns; /* 0 to write everything */
	uint64_t most_incidents;
	bool overwrite;
};

#endif
