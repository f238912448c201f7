/* SPDX-License-Identifier: MIT */
#ifndef MONITOR_OPTIONS_H
#define MONITOR_OPTIONS_H

#include "base/log.h"

/*
 * Copies a caller's options, which may be NULL or of another release's size, and fills in the
 * defaults. -EINVAL if they ask for something that this release does not know.
 */
int options_take(struct drmscope_options *options, struct log *log,
		 const struct drmscope_options *given);

/* Says so if a directory of pins was named and has none, as after a typing mistake. */
void options_check_pin_dir(const struct drmscope_options *options, const struct log *log);

#endif
