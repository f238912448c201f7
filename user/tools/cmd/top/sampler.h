/* SPDX-License-Identifier: MIT */
/* Takes snapshots on a thread of its own, so that keys never wait for a driver. */
#ifndef CMD_TOP_SAMPLER_H
#define CMD_TOP_SAMPLER_H

#include "cmd/top/frame.h"

struct sampler;

/* On success it owns @monitor. @wake_fd is an eventfd that is written when a frame is ready. */
int sampler_start(struct drmscope *monitor, uint64_t interval_ns, int wake_fd,
		  struct sampler **started);
void sampler_stop(struct sampler *sampler);

void sampler_set_pace(struct sampler *sampler, uint64_t interval_ns, bool paused);

/* Exchanges @frame for the next. Returns 0, -EAGAIN if none is ready, or the snapshot's error. */
int sampler_take(struct sampler *sampler, struct frame *frame);

#endif
