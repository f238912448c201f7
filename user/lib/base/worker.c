// SPDX-License-Identifier: MIT
#include "base/worker.h"

static void run(void *context)
{
	struct worker *worker = context;
	struct thread *thread = &worker->thread;

	while (!thread->stopping) {
		if (!worker->reading) {
			thread_wait(thread, THREAD_NO_DEADLINE);
			continue;
		}
		pthread_mutex_unlock(&thread->lock);
		worker->read(worker);
		pthread_mutex_lock(&thread->lock);
		worker->reading = worker->overdue = false;
		/* Woken with the lock held, the owner would only block again. */
		pthread_mutex_unlock(&thread->lock);
		pthread_cond_broadcast(&thread->changed);
		pthread_mutex_lock(&thread->lock);
	}
}

static void release_worker(void *context)
{
	struct worker *worker = context;

	worker->release(worker);
}

void worker_init(struct worker *worker, const char *name, void (*read)(struct worker *worker),
		 void (*release)(struct worker *worker))
{
	*worker = (struct worker){ .name = name, .read = read, .release = release };
}

void worker_request(struct worker *worker)
{
	if (worker->name && !worker->started)
		worker->started =
			!thread_start(&worker->thread, worker->name, run, release_worker, worker);
	/* If no thread can be started, read here: a late report is better than none. */
	if (!worker->started) {
		worker->read(worker);
		return;
	}
	pthread_mutex_lock(&worker->thread.lock);
	worker->reading = true;
	pthread_mutex_unlock(&worker->thread.lock);
	pthread_cond_broadcast(&worker->thread.changed);
}

bool worker_wait(struct worker *worker, uint64_t deadline_ns)
{
	bool reading;

	if (!worker->started)
		return true;
	pthread_mutex_lock(&worker->thread.lock);
	while (worker->reading && deadline_ns && !worker->overdue)
		if (!thread_wait(&worker->thread, deadline_ns))
			worker->overdue = worker->reading;
	reading = worker->reading;
	pthread_mutex_unlock(&worker->thread.lock);
	return !reading;
}

void worker_stop(struct worker *worker)
{
	if (worker->started)
		thread_stop(&worker->thread);
	else
		worker->release(worker);
}
