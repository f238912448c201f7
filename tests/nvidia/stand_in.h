/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stand-in for NVML, built against NVIDIA's header. It has two cards: at 0000:e1:00.0 an H200,
 * which gives the answers recorded on a real one, and at 0000:e2:00.0 an older card with NVLink and
 * no GPM.
 *
 * STAND_IN_LOADS    "PID:PERCENT ..." are the processes on each card, with their steady loads. A
 *                   negative pid is one that the lists leave out. By default the parent has 24 %.
 * STAND_IN_KERNELS  in its place, a file of lines "CARD PID START_NS END_NS". Pids are listed while
 *                   they live.
 * STAND_IN_TRAPS    words that turn on faults and variations; see the uses of trap()
 * STAND_IN_LOG      a file that gets each call's name, and its cost on the H200 in microseconds
 * STAND_IN_NOW_NS   replaces the clock
 */
#ifndef TESTS_NVIDIA_STAND_IN_H
#define TESTS_NVIDIA_STAND_IN_H

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "base/clock.h"
#include "base/util.h"

#define MIB	      (1ULL << 20)
#define MAX_PROCESSES 64

struct nvmlDevice_st {
	int card;
	unsigned int gpu_instance; /* 0 unless it is a MIG instance */
	unsigned int slices;
};

static inline bool is_h200(nvmlDevice_t device)
{
	return device->card == 0;
}

bool trap(const char *word);
uint64_t now_ns(void);

/* Logs a call. The cost of one that was not timed on the H200 is a guess, and says so. */
void note(const char *function, unsigned int cost_us);
#define COSTS(us) note(__func__, us)
#define GUESS(us) (us)

/* The pids that have worked on the card, negative for those that are not listed. */
size_t list_users(int card, int pids[MAX_PROCESSES]);

/* How long the process @pid, or with 0 any process, kept the card busy between two times. */
double busy_ns(int card, int pid, uint64_t from_ns, uint64_t to_ns);

/* Under MIG the first process runs on the GPU instance 1, and the others on the instance 5. */
bool runs_on(nvmlDevice_t device, size_t index);

#endif
