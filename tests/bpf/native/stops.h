/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a test stop an event part of the way through, as an interrupt, preemption or the host of a
 * virtual CPU would. It is included before world.h, and the test defines the two functions.
 */
#ifndef NATIVE_STOPS_H
#define NATIVE_STOPS_H

#include <linux/types.h>

/* Called at each map lookup, read of kernel memory and round of a loop, and around each atomic. */
static void native_stop_point(void);
static __u64 bpf_ktime_get_ns(void);

#define BETWEEN_STOP_POINTS(operation)                                  \
	({                                                              \
		__auto_type result_ = (native_stop_point(), operation); \
		native_stop_point();                                    \
		result_;                                                \
	})

#define __sync_fetch_and_add(...)     BETWEEN_STOP_POINTS(__sync_fetch_and_add(__VA_ARGS__))
#define __sync_lock_test_and_set(...) BETWEEN_STOP_POINTS(__sync_lock_test_and_set(__VA_ARGS__))
#define __sync_val_compare_and_swap(...) \
	BETWEEN_STOP_POINTS(__sync_val_compare_and_swap(__VA_ARGS__))

#endif
