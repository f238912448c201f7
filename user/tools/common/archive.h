/* SPDX-License-Identifier: MIT */
/* Captures as .tar.gz files, through libarchive. A function that fails prints why. */
#ifndef COMMON_ARCHIVE_H
#define COMMON_ARCHIVE_H

#include "drmscope.h"

bool capture_save(const struct drmscope *monitor, const char *path);
/*
 * Unpacks a capture into a temporary directory, which is removed at exit, and returns that or NULL.
 * Only directories, files and links that stay inside are unpacked.
 */
const char *capture_unpack(const char *path);

#endif
