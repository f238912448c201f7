/* SPDX-License-Identifier: MIT */
/* The lines below the table of devices: blocks, stuck jobs, caveats, and why a figure is absent. */
#ifndef FORMAT_NOTES_H
#define FORMAT_NOTES_H

#include <stdio.h>

#include "drmscope.h"

void notes_write(FILE *out, const struct drmscope_record *report);

#endif
