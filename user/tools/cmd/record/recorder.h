/* SPDX-License-Identifier: MIT */
#ifndef CMD_RECORD_RECORDER_H
#define CMD_RECORD_RECORDER_H

#include "cmd/record/settings.h"
#include "common/cli.h"

/* Records from start to end, and returns the exit status, having said what went wrong. */
int recorder_run(struct cli *cli, const struct record_settings *settings);

#endif
