/* SPDX-License-Identifier: GPL-2.0 */
/* The stand-ins for libcuda and libcupti, in tests/cuda. */
#ifndef TESTS_CUDA_H
#define TESTS_CUDA_H

#include "support/nvidia.h"

static inline const char *cuda_dir(int version)
{
	return formatted("%s/../cuda/%d", stand_in_dir(), version);
}

/* Makes `program` and the libraries of this CUDA version the ones that commands find. */
#define CUDA_OR_SKIP(version)                                                                    \
	do {                                                                                     \
		NVML_OR_SKIP("");                                                                \
		setenv("PATH", formatted("%s:%s", cuda_dir(version), getenv("PATH")), 1);        \
		setenv("LD_LIBRARY_PATH", formatted("%s:%s", cuda_dir(version), stand_in_dir()), \
		       1);                                                                       \
	} while (0)

#endif
