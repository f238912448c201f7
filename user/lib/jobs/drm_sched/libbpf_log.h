/* SPDX-License-Identifier: MIT */
#ifndef JOBS_DRM_SCHED_LIBBPF_LOG_H
#define JOBS_DRM_SCHED_LIBBPF_LOG_H

#include "base/log.h"

/*
 * Between these two calls, what libbpf prints on the calling thread goes to @log, or nowhere if
 * that is NULL. What it prints on other threads still goes to the host program's callback.
 */
void libbpf_log_begin(const struct log *log);
void libbpf_log_end(void);

#endif
