/* SPDX-License-Identifier: MIT */
/* Writing an outcome to a file, which is then either whole or as it was. */
#ifndef FORMAT_EXPORT_H
#define FORMAT_EXPORT_H

#include "common/file.h"
#include "format/outcome.h"

int export_write(const char *path, outcome_writer write, const struct outcome *outcome);

#endif
