// SPDX-License-Identifier: MIT
/* Prints the next ten jobs of any card as they end. */
#include <drmscope.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static void print_message(void *context, enum drmscope_log_level level, const char *message)
{
	if (level != DRMSCOPE_LOG_DEBUG)
		fprintf((FILE *)context, "jobs: %s\n", message);
}

static void print_job(void *context, const struct drmscope_job *job)
{
	int *left = (int *)context;

	if (*left <= 0)
		return;
	--*left;
	printf("%s %s: pid %" PRIu32 " waited %" PRIu64 " us and ran %" PRIu64 " us\n", job->device,
	       job->ring, job->pid, (job->started_ns - job->queued_ns) / 1000,
	       (job->done_ns - job->started_ns) / 1000);
}

int main(void)
{
	struct drmscope_watch *watch = NULL;
	struct drmscope *monitor = NULL;
	struct drmscope_options options;
	int left = 10, err;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.log = print_message;
	options.log_context = stderr;
	err = drmscope_open(&options, &monitor);
	if (!err)
		err = drmscope_watch_open(monitor, &watch);
	if (!err)
		err = drmscope_watch_begin(watch);

	while (!err && left) {
		struct pollfd jobs = { drmscope_watch_fd(watch), POLLIN, 0 };

		poll(&jobs, 1, 100);
		err = drmscope_watch_poll(watch, print_job, &left);
	}
	if (err)
		fprintf(stderr, "jobs: %s\n", strerror(-err));
	drmscope_watch_close(watch);
	drmscope_close(monitor);
	return err != 0;
}
