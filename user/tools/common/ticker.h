/* SPDX-License-Identifier: MIT */
/* A steady beat that ends at SIGINT, SIGTERM or SIGHUP, or when stdout's reader goes. */
#ifndef COMMON_TICKER_H
#define COMMON_TICKER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct ticker {
	uint64_t interval_ns;
	uint64_t next_ns;
};

/* From here on those signals end the beat and not the process, and SIGPIPE is ignored. */
void ticker_catch_signals(void);

/* The first beat comes one interval from now. */
void ticker_start(struct ticker *ticker, uint64_t interval_ns);

/* Sleeps until the next beat. False when it is time to stop. */
bool ticker_wait(struct ticker *ticker);

#endif
