// SPDX-License-Identifier: MIT
/* libbpf has one print callback for the whole process, and by default it writes to stderr. */
#include "jobs/drm_sched/libbpf_log.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
	pthread_mutex_t lock;
	unsigned int threads; /* those between begin and end */
	libbpf_print_fn_t host;
} libbpf_print = { .lock = PTHREAD_MUTEX_INITIALIZER };

static _Thread_local const struct log *thread_log;

static int PRINTF_LIKE(2, 0) print(enum libbpf_print_level level, const char *format, va_list args)
{
	libbpf_print_fn_t host;
	char *text;

	if (!thread_log) {
		pthread_mutex_lock(&libbpf_print.lock);
		host = libbpf_print.host;
		pthread_mutex_unlock(&libbpf_print.lock);
		return host ? host(level, format, args) : 0;
	}
	if (!thread_log->write || level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			log_message(thread_log, DRMSCOPE_LOG_DEBUG, "%s", line);
	free(text);
	return 0;
}

/* The host may set a new callback at any time, and the latest one is what we put back. */
static void count_threads(int change)
{
	libbpf_print_fn_t found;

	pthread_mutex_lock(&libbpf_print.lock);
	found = libbpf_set_print(print);
	if (found != print)
		libbpf_print.host = found;
	libbpf_print.threads += change;
	if (!libbpf_print.threads)
		libbpf_set_print(libbpf_print.host);
	pthread_mutex_unlock(&libbpf_print.lock);
}

void libbpf_log_begin(const struct log *log)
{
	static const struct log nowhere;

	thread_log = log ? log : &nowhere;
	count_threads(1);
}

void libbpf_log_end(void)
{
	count_threads(-1);
	thread_log = NULL;
}
