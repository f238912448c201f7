/* SPDX-License-Identifier: MIT */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "cli/cli.h"
#include "record/settings.h"

/* Records from start to end, and returns the exit status, having said what went wrong. */
int recorder_run(struct cli *cli, const struct record_settings *settings);

#endif
