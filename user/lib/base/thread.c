// SPDX-License-Identifier: MIT
#include "base/thread.h"

#include <errno.h>
#include <signal.h>

#define STACK_BYTES   (256 * 1024)
#define STOP_GRACE_NS (100 * NS_PER_MS)

static void *thread_main(void *argument)
{
	struct thread *thread = argument;
	bool abandoned;

	/* The thread names itself, so that it has the name before it does anything. */
	pthread_setname_np(pthread_self(), thread->name);
	pthread_mutex_lock(&thread->lock);
	thread->run(thread->context);
	thread->finished = true;
	abandoned = thread->abandoned;
	pthread_cond_broadcast(&thread->changed);
	pthread_mutex_unlock(&thread->lock);

	if (abandoned)
		thread->release(thread->context);
	return NULL;
}

int thread_start(struct thread *thread, const char *name, void (*run)(void *context),
		 void (*release)(void *context), void *context)
{
	pthread_attr_t attr;
	sigset_t all, saved;
	int err;

	*thread = (struct thread){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.name = name,
		.run = run,
		.release = release,
		.context = context,
	};
	err = pthread_attr_init(&attr);
	if (err)
		return -err;
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	err = pthread_create(&thread->id, &attr, thread_main, thread);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attr);
	return -err;
}

bool thread_wait(struct thread *thread, uint64_t deadline_ns)
{
	struct timespec deadline = to_timespec(deadline_ns);

	if (deadline_ns == THREAD_NO_DEADLINE)
		return !pthread_cond_wait(&thread->changed, &thread->lock);
	return pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC,
				      &deadline) != ETIMEDOUT;
}

void thread_sleep(struct thread *thread, uint64_t deadline_ns)
{
	struct timespec deadline = to_timespec(deadline_ns);

	pthread_mutex_unlock(&thread->lock);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	pthread_mutex_lock(&thread->lock);
}

void thread_stop(struct thread *thread)
{
	uint64_t deadline_ns = monotonic_ns() + STOP_GRACE_NS;
	pthread_t id = thread->id;
	bool finished;

	pthread_mutex_lock(&thread->lock);
	thread->stopping = true;
	pthread_cond_broadcast(&thread->changed);
	while (!thread->finished && thread_wait(thread, deadline_ns))
		;
	finished = thread->finished;
	thread->abandoned = !finished;
	pthread_mutex_unlock(&thread->lock);

	if (finished) {
		pthread_join(id, NULL);
		thread->release(thread->context);
	} else {
		pthread_detach(id);
	}
}
