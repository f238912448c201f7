// SPDX-License-Identifier: MIT
#include <errno.h>

#include "jobs/drm_sched/pins.h"
#include "monitor/options.h"

int drmscope_attach(const struct drmscope_options *options, int64_t group, unsigned int flags)
{
	struct drmscope_options taken;
	struct log log;
	int err = options_take(&taken, &log, options);

	if (err)
		return err;
	if ((flags & ~DRMSCOPE_ATTACH_REPLACE) || group < -1 || group >= UINT32_MAX)
		return log_error(&log, -EINVAL, "the group or the flags are not valid");
	return pins_attach(taken.pin_dir, group, flags & DRMSCOPE_ATTACH_REPLACE, &log);
}

int drmscope_detach(const struct drmscope_options *options)
{
	struct drmscope_options taken;
	struct log log;
	int err = options_take(&taken, &log, options);

	return err ? err : pins_detach(taken.pin_dir, &log);
}
