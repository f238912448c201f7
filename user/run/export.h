/* SPDX-License-Identifier: MIT */
/* Writing an outcome to a file, which is then either whole or as it was. */
#ifndef RUN_EXPORT_H
#define RUN_EXPORT_H

#include "output/file.h"
#include "output/outcome.h"

int export_write(const char *path, outcome_writer write, const struct outcome *outcome);

#endif
