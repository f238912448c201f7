/* SPDX-License-Identifier: MIT */
/* A file on its way to a name. What had that name stays until the file is published. */
#ifndef COMMON_FILE_H
#define COMMON_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct output_file {
	int fd;
	bool is_stream;		  /* a pipe or the like, which is written as it is */
	char name[PATH_MAX];	  /* the one that it has, or is to get */
	char temporary[PATH_MAX]; /* empty once it has no other */
};

/* "-" is stdout. */
bool output_file_is_stream(const char *path);
/* Whether writing can be expected to work, so that nobody finds out after an hour's runs. */
int output_file_check(const char *path);
/* Whether two paths, which need not exist, name the same regular file. */
bool output_file_is_same(const char *a, const char *b);

/* May block, as on a FIFO with no reader. @file is to be closed even if this fails. */
int output_file_open(struct output_file *file, const char *path);
/* The same for a directory that others may write to: a link there is replaced, not followed. */
int output_file_open_shared(struct output_file *file, const char *path);
/* Sets @written to how much was written, also when it fails. */
int output_file_write(struct output_file *file, const uint8_t *bytes, size_t size, size_t *written);
void output_file_cut(struct output_file *file, uint64_t size);
int output_file_sync(struct output_file *file);

/* Unless it may @replace, it takes the first of NAME.EXT, NAME.1.EXT and so on that is free. */
int output_file_publish(struct output_file *file, bool replace);
/* Removes a file that was not published. */
void output_file_close(struct output_file *file);

/* All of that at once, with what @fill writes. The file is then either whole or as it was. */
int output_file_save(const char *path, int (*fill)(FILE *out, const void *context),
		     const void *context);

#endif
