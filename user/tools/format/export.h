/* SPDX-License-Identifier: MIT */
/* Writing a result to a file, which is then either whole or as it was. */
#ifndef FORMAT_EXPORT_H
#define FORMAT_EXPORT_H

#include "common/file.h"
#include "format/result.h"

int export_write(const char *path, result_writer write, const struct measure_result *result);

#endif
