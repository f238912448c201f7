/* SPDX-License-Identifier: MIT */
/*
 * A thread that calls into a driver, and so may block for as long as a reset takes. Its owner never
 * waits for that: it lets go, and whichever of the two is last frees what they share.
 */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define THREAD_NO_DEADLINE UINT64_MAX

struct thread {
	pthread_mutex_t lock; /* guards all that the thread and its owner share */
	pthread_cond_t changed;
	bool stopping;
	/* private: */
	pthread_t id;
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

#endif
