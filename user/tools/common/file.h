/* SPDX-License-Identifier: MIT */
/* Writes a file under a temporary name, and renames it when it is published. */
#ifndef COMMON_FILE_H
#define COMMON_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct output_file {
	int fd;
	bool is_stream;		  /* a pipe or a device, which is written directly */
	char name[PATH_MAX];	  /* the final name */
	char temporary[PATH_MAX]; /* empty once the file is published */
};

/* "-" is stdout. */
bool output_file_is_stream(const char *path);
/* Checks, before a long measurement, that @path can be written. Returns 0 or -errno. */
int output_file_check(const char *path);
/* Returns true if @err is 0. Otherwise prints that @path cannot be written. */
bool output_file_succeeded(const char *path, int err);
/* The two above in one. A NULL @path succeeds. */
bool output_file_can_write(const char *path);
/* Whether two paths, which need not exist, name the same regular file. */
bool output_file_is_same(const char *a, const char *b);

/* May block, as on a FIFO with no reader. Close @file even if this fails. */
int output_file_open(struct output_file *file, const char *path);
/* The same for a directory that others may write to: a link there is replaced, not followed. */
int output_file_open_shared(struct output_file *file, const char *path);
/* Sets @written to how much was written, also when it fails. */
int output_file_write(struct output_file *file, const uint8_t *bytes, size_t size, size_t *written);
void output_file_cut(struct output_file *file, uint64_t size);
int output_file_sync(struct output_file *file);

/* Renames the file. Without @replace it gets the first free name of NAME.EXT, NAME.1.EXT, ... */
int output_file_publish(struct output_file *file, bool replace);
/* Removes a file that was not published. */
void output_file_close(struct output_file *file);

/* Opens, fills, syncs and publishes a file. On failure an earlier file is left unchanged. */
int output_file_save(const char *path, int (*fill)(FILE *out, const void *context),
		     const void *context);

#endif
