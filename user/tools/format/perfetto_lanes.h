/* SPDX-License-Identifier: MIT */
/*
 * The slices of one Perfetto track must nest, and jobs and waits merely overlap. So they are dealt
 * out to lanes: sibling tracks of one name, which the viewer draws as one.
 */
#ifndef FORMAT_PERFETTO_LANES_H
#define FORMAT_PERFETTO_LANES_H

#include <stdint.h>

#include "base/vec.h"

struct lane {
	uint64_t end_ns; /* of its last slice */
	uint64_t uuid;
};

/* In order of their ends. */
typedef VEC(struct lane) lane_list;

/*
 * Gives a slice the lane that it fits most tightly, which lasts until the next call. A new lane's
 * uuid is 0, for the caller to set. NULL if memory ran out.
 */
struct lane *lanes_take(lane_list *lanes, uint64_t start_ns, uint64_t end_ns);

#endif
