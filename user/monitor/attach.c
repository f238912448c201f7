// SPDX-License-Identifier: MIT
#include <errno.h>

#include "monitor/options.h"
#include "sched/pins.h"

int drmscope_attach(const struct drmscope_options *given, int64_t group, unsigned int flags)
{
	struct drmscope_options options;
	struct log log;
	int err = options_take(&options, &log, given);

	if (err)
		return err;
	if ((flags & ~DRMSCOPE_ATTACH_REPLACE) || group < -1 || group >= UINT32_MAX)
		return log_error(&log, -EINVAL, "the group or the flags are not valid");
	return pins_attach(options.pin_dir, group, flags & DRMSCOPE_ATTACH_REPLACE, &log);
}

int drmscope_detach(const struct drmscope_options *given)
{
	struct drmscope_options options;
	struct log log;
	int err = options_take(&options, &log, given);

	return err ? err : pins_detach(options.pin_dir, &log);
}
