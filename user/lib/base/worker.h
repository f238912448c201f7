/* SPDX-License-Identifier: MIT */
/*
 * A reading that may block, taken on a thread so that its owner need not wait for long. What the
 * reading touches is the worker's from worker_request() until worker_wait() returns true, and
 * otherwise the owner's.
 */
#ifndef BASE_WORKER_H
#define BASE_WORKER_H

#include "base/thread.h"

struct worker {
	const char *name;
	void (*read)(struct worker *worker);
	void (*release)(struct worker *worker);
	struct thread thread;
	bool started;
	bool reading;
	bool overdue; /* a wait for this reading has timed out, so do not wait again */
};

/* @name is the thread's, or NULL to read without a thread. @release frees what holds the worker. */
void worker_init(struct worker *worker, const char *name, void (*read)(struct worker *worker),
		 void (*release)(struct worker *worker));

/* Starts a reading; none may be under way. The thread is made when it is first needed. */
void worker_request(struct worker *worker);

/* Whether no reading is under way, after waiting until @deadline_ns. With 0 it only asks. */
bool worker_wait(struct worker *worker, uint64_t deadline_ns);

/* Releases the worker, now or when its reading returns. */
void worker_stop(struct worker *worker);

#endif
