/* SPDX-License-Identifier: MIT */
/* A line on stderr that is redrawn in place, and messages that do not run into it. */
#ifndef CMD_RECORD_PROGRESS_H
#define CMD_RECORD_PROGRESS_H

#include "base/util.h"

/* A zeroed one draws no line. */
struct progress {
	bool wanted;
	bool drawn;
	uint64_t next_ns;
};

/* Whether it is time to draw, and we are in the foreground of a terminal. */
bool progress_is_due(struct progress *progress);
void progress_draw(struct progress *progress, const char *line);
void progress_clear(struct progress *progress);

void progress_say(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
