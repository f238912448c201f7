/* SPDX-License-Identifier: MIT */
/* Writing an outcome to a file, which is then either whole or as it was. */
#ifndef RUN_EXPORT_H
#define RUN_EXPORT_H

#include "output/outcome.h"

/* Whether export_write() can be expected to work, so that nobody finds out after an hour's runs. */
int export_check(const char *path);
int export_write(const char *path, outcome_writer write, const struct outcome *outcome);

/* Whether two paths, which need not exist, name the same regular file. */
bool export_is_same(const char *a, const char *b);

#endif
