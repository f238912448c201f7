// SPDX-License-Identifier: MIT
/*
 * Does all that the library's threading rules allow, for ThreadSanitizer to judge: monitors side by
 * side, each passed from thread to thread, and each report read by several threads at once.
 *
 * threads [SYSROOT] prints how many figures were read, and how many job events arrived.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "drmscope.h"

#define MONITORS 2
#define READERS	 2
#define ROUNDS	 8

struct user {
	struct drmscope_options options;
	struct drmscope *monitor;
	struct drmscope_device *device;
	struct drmscope_watch *watch;
	const struct drmscope_record *report;
	_Atomic unsigned long figures;
	unsigned long jobs;
};

static void must(int err, const char *what)
{
	if (!err)
		return;
	fprintf(stderr, "%s: error %d\n", what, err);
	_exit(EXIT_FAILURE);
}

/* Thread i is given @users[i * @stride]. */
static void in_threads(int count, void *(*run)(void *), struct user *users, size_t stride)
{
	pthread_t threads[MONITORS + READERS];

	for (int i = 0; i < count; i++)
		must(pthread_create(&threads[i], NULL, run, users + i * stride), "a thread");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void count_job(void *context, const struct drmscope_job *job)
{
	((struct user *)context)->jobs += job->done_ns >= job->started_ns;
}

static void *take_snapshot(void *context)
{
	struct user *user = context;

	must(drmscope_snapshot(user->monitor, &user->report), "a snapshot");
	if (user->watch)
		must(drmscope_watch_poll(user->watch, count_job, user), "polling");
	return NULL;
}

static void *read_figures(void *context)
{
	const struct drmscope_property *property;
	struct user *user = context;

	for (enum drmscope_metric metric = 0; drmscope_metric_info(metric); metric++)
		user->figures += drmscope_device_read(user->device, user->report, metric)->reason ==
				 DRMSCOPE_VALID;
	for (size_t i = 0; (property = drmscope_device_property(user->device, i)); i++)
		user->figures += property->reason == DRMSCOPE_VALID;
	return NULL;
}

static void *use_monitor(void *context)
{
	struct user *user = context;

	must(drmscope_open(&user->options, &user->monitor), "opening");
	must(drmscope_device_open_index(user->monitor, 0, &user->device), "the first card");
	if (!user->options.sysroot) {
		must(drmscope_watch_open(user->monitor, &user->watch), "a watch");
		must(drmscope_watch_begin(user->watch), "beginning to watch");
	}
	for (int round = 0; round < ROUNDS; round++) {
		in_threads(1, take_snapshot, user, 0);
		in_threads(READERS, read_figures, user, 0);
		usleep(100000);
	}
	drmscope_watch_close(user->watch);
	drmscope_close(user->monitor);
	drmscope_device_close(user->device);
	return NULL;
}

int main(int argc, char **argv)
{
	struct user users[MONITORS] = { 0 };

	for (int i = 0; i < MONITORS; i++) {
		users[i].options.size = sizeof(users[i].options);
		users[i].options.sysroot = argc > 1 ? argv[1] : NULL;
	}
	in_threads(MONITORS, use_monitor, users, 1);
	for (int i = 0; i < MONITORS; i++)
		printf("{\"figures\": %lu, \"jobs\": %lu}\n", users[i].figures, users[i].jobs);
	return EXIT_SUCCESS;
}
