/* SPDX-License-Identifier: MIT */
/* The files that the exporter reads and writes. Functions that return int give 0 or -errno. */
#ifndef CMD_SERVE_FILES_H
#define CMD_SERVE_FILES_H

#include <stdbool.h>
#include <stddef.h>

/* Reads a token, key or certificate, without white space at its end. The caller frees *@text. */
int secret_read(const char *path, char **text);

/* Replaces the file in one step. Everybody may read it, as node_exporter's user must. */
int textfile_write(const char *path, const char *bytes, size_t length);

/* Whether the file's directory belongs to another user. */
bool textfile_is_foreign(const char *path);

#endif
