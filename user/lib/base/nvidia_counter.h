/* SPDX-License-Identifier: MIT */
/* How long work takes to show in an NVIDIA card's own counter of busy time. */
#ifndef BASE_NVIDIA_COUNTER_H
#define BASE_NVIDIA_COUNTER_H

#include "base/clock.h"

/* The hardware's counter is refreshed every 100 ms, and NVML takes a sample every 200 ms. */
#define COUNTER_LAG_NS (250 * NS_PER_MS)
#define SAMPLES_LAG_NS (440 * NS_PER_MS)

#endif
