// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the nanoseconds of CPU time that a job's three events take when the BPF programs are
 * compiled for this machine. Each thread has a process and a ring of its own on one card.
 */
#include "native/world.h"

#include <pthread.h>

#define ROUNDS	    500000
#define DEPTH	    2
#define MAX_THREADS 2

struct cpu {
	struct fake_job *jobs[DEPTH];
	pthread_t thread;
	__u64 spent_ns;
};

static void submit_again(struct fake_job *job, __u64 at_ns)
{
	job->s_fence.finished.seqno += DEPTH;
	job->s_fence.finished.flags = job->hardware.flags = 0;
	fire_queue(job, at_ns);
	fire_run(job, at_ns);
}

static void *keep_ring_full(void *argument)
{
	struct cpu *cpu = argument;

	for (__u64 round = 1; round <= ROUNDS; round++) {
		fire_done(cpu->jobs[round % DEPTH], round * 1000);
		submit_again(cpu->jobs[round % DEPTH], round * 1000);
	}
	cpu->spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc > 1 && streq(argv[1], "2") ? 2 : 1;
	struct cpu cpus[MAX_THREADS];
	__u64 spent_ns = 0;

	for (int i = 0; i < count; i++) {
		struct fake_sched *ring = new_ring(i ? "comp_0" : "gfx");
		struct fake_task *task = new_task(100 + i, 10 + i);

		fire_done(submit(ring, task, 0), 0);
		for (int j = 1; j <= DEPTH; j++)
			cpus[i].jobs[j % DEPTH] = submit(ring, task, 0);
	}
	for (int i = 0; i < count; i++)
		if (pthread_create(&cpus[i].thread, NULL, keep_ring_full, &cpus[i]))
			give_up("cannot start a thread");
	for (int i = 0; i < count; i++) {
		pthread_join(cpus[i].thread, NULL);
		spent_ns += cpus[i].spent_ns;
	}
	printf("%llu %llu\n", spent_ns / count / ROUNDS,
	       (__u64)count * (ROUNDS + 1) - device_at(0)->jobs);
	return 0;
}
