/* SPDX-License-Identifier: MIT */
/* Reading a line of `stat --json` back into a frame. */
#ifndef CMD_TOP_FRAME_JSON_H
#define CMD_TOP_FRAME_JSON_H

#include "cmd/top/frame.h"

#define FRAME_SCHEMA 1

struct frame_verdict {
	int64_t schema;
	char problem[128];
};

/*
 * Replaces the frame's contents. @text has a NUL after its @length bytes. Returns 0 or -ENOMEM; or
 * -EBADMSG, with a problem in @verdict.
 */
int frame_parse(struct frame *frame, const char *text, size_t length,
		struct frame_verdict *verdict);

#endif
