// SPDX-License-Identifier: MIT
#include "monitor/options.h"

#include <errno.h>
#include <stdlib.h>

#include "jobs/drm_sched/pins.h"

#define DEFAULT_BLOCK_RATE_HZ 100
#define DEFAULT_BURST_RATE_HZ 1000
#define MAX_BLOCK_RATE_HZ     100000

#define KNOWN_FLAGS                                                         \
	(DRMSCOPE_NO_BLOCKS | DRMSCOPE_SPARSE_BLOCKS | DRMSCOPE_BPF_KILLS | \
	 DRMSCOPE_MEASURES_COMMAND)

static const char default_pin_dir[] = DRMSCOPE_PIN_DIR;

const char *drmscope_version(void)
{
	return DRMSCOPE_VERSION;
}

int options_take(struct drmscope_options *options, struct log *log,
		 const struct drmscope_options *given)
{
	size_t size = given ? given->size : 0;

	memset(options, 0, sizeof(*options));
	if (given)
		memcpy(options, given, min_u64(size, sizeof(*options)));
	*log = (struct log){ .write = options->log, .context = options->log_context };

	for (size_t i = sizeof(*options); i < size; i++)
		if (((const char *)given)[i])
			return log_error(log, -EINVAL, "an option is set that libdrmscope %s lacks",
					 DRMSCOPE_VERSION);
	if ((given && size < sizeof(given->size)) || (options->flags & ~KNOWN_FLAGS))
		return log_error(log, -EINVAL, "the options' size or flags are not valid");
	if (options->block_rate_hz > MAX_BLOCK_RATE_HZ)
		return log_error(log, -EINVAL, "the block rate is at most %d Hz",
				 MAX_BLOCK_RATE_HZ);

	if (!options->pin_dir)
		options->pin_dir = secure_getenv("DRMSCOPE_PIN_DIR");
	if (!options->pin_dir || !options->pin_dir[0])
		options->pin_dir = default_pin_dir;
	if (options->flags & DRMSCOPE_NO_BLOCKS)
		options->block_rate_hz = 0;
	else if (!options->block_rate_hz)
		options->block_rate_hz = options->flags & DRMSCOPE_SPARSE_BLOCKS ?
						 DEFAULT_BURST_RATE_HZ :
						 DEFAULT_BLOCK_RATE_HZ;
	return 0;
}

void options_check_pin_dir(const struct drmscope_options *options, const struct log *log)
{
	if (options->pin_dir != default_pin_dir && !options->sysroot &&
	    access(pin_path(options->pin_dir, object_names[ITER_TOTALS]).text, F_OK) &&
	    errno != EACCES)
		log_message(log, DRMSCOPE_LOG_ADVICE,
			    "nothing is pinned in %s, so there are no counts from before now",
			    options->pin_dir);
}
