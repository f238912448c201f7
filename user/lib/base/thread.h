/* SPDX-License-Identifier: MIT */
/*
 * A thread that calls into a driver, and so may block for as long as a reset takes. Stopping it
 * waits only briefly. If it is still blocked then, it is detached and frees its state itself.
 */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

#define THREAD_NO_DEADLINE  UINT64_MAX
#define THREAD_MAX_SLEEP_NS (20 * NS_PER_MS)

struct thread {
	pthread_mutex_t lock; /* guards all that the thread and its owner share */
	pthread_cond_t changed;
	bool stopping;
	/* private: */
	pthread_t id;
	const char *name;
	bool finished;
	bool abandoned;
	void (*run)(void *context);
	void (*release)(void *context);
	void *context;
};

/*
 * Calls @run with the lock held and all signals blocked. It drops the lock around whatever may
 * block, and returns once it sees `stopping`. @release then frees @context, @thread included; it
 * is not called if starting fails.
 */
int thread_start(struct thread *thread, const char *name, void (*run)(void *context),
		 void (*release)(void *context), void *context);
void thread_stop(struct thread *thread);

/* With the lock held, waits for `changed`. False once the monotonic @deadline_ns has passed. */
bool thread_wait(struct thread *thread, uint64_t deadline_ns);
/* Drops the lock and sleeps. It costs less than waiting but cannot be woken, so keep it short. */
void thread_sleep(struct thread *thread, uint64_t deadline_ns);

#endif
