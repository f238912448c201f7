/* SPDX-License-Identifier: MIT */
/* A trace on its way to a name. What had that name stays until the trace is published. */
#ifndef RECORD_TRACE_FILE_H
#define RECORD_TRACE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct trace_file {
	int fd;
	bool is_stream;		  /* a pipe or the like, which is written as it is */
	char name[PATH_MAX];	  /* the one that it has, or is to get */
	char temporary[PATH_MAX]; /* empty once it has no other */
};

/* "-" is stdout. */
bool trace_file_is_stream(const char *path);

/* May block, as on a FIFO with no reader. @file is to be closed even if this fails. */
int trace_file_open(struct trace_file *file, const char *path);
/* Sets @written to how much was written, also when it fails. */
int trace_file_write(struct trace_file *file, const uint8_t *bytes, size_t size, size_t *written);
void trace_file_cut(struct trace_file *file, uint64_t size);
int trace_file_sync(struct trace_file *file);

/* Unless it may @replace, it takes the first of NAME.EXT, NAME.1.EXT and so on that is free. */
int trace_file_publish(struct trace_file *file, bool replace);
/* Removes a file that was not published. */
void trace_file_close(struct trace_file *file);

#endif
