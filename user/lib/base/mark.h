/* SPDX-License-Identifier: MIT */
/*
 * How a mark gets from a measured program to drmscope. The environment names a file, and the
 * program appends a record to it. Unlike a pipe or a socket, a file never makes the program wait.
 */
#ifndef BASE_MARK_H
#define BASE_MARK_H

#include "drmscope.h"

/* Paths between colons: one for each measurement that the program is inside. */
#define MARK_FILES_VARIABLE "DRMSCOPE_MARK_FILES"

/* The library and the program may be of different releases, so this never changes. */
struct mark_record {
	uint64_t time_ns;		  /* by the kernel's CLOCK_MONOTONIC */
	char name[DRMSCOPE_MARK_MAX + 1]; /* empty for no phase */
};

#endif
