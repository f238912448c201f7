/* SPDX-License-Identifier: GPL-2.0 */
/* Using the stand-in for NVML, which tests/nvidia/stand_in.h describes. */
#ifndef TESTS_NVIDIA_H
#define TESTS_NVIDIA_H

#include "support/devices.h"
#include "support/harness.h"

#define H200 "0000:e1:00.0"
#define A100 "0000:e2:00.0"

/* Makes it the NVML that commands find, with the given STAND_IN_TRAPS and a log. */
#define NVML_OR_SKIP(traps)                                                          \
	do {                                                                         \
		if (access(formatted("%s/libnvidia-ml.so.1", stand_in_dir()), F_OK)) \
			SKIP(return, "no micromamba has fetched NVIDIA's headers");  \
		if (!access("/sys/bus/pci/drivers/nvidia", F_OK))                    \
			SKIP(return, "this machine has NVIDIA's own driver");        \
		setenv("LD_LIBRARY_PATH", stand_in_dir(), 1);                        \
		setenv("STAND_IN_LOG", formatted("%s/log", scratch_dir()), 1);       \
		setenv("STAND_IN_TRAPS", traps, 1);                                  \
	} while (0)

/* How many calls the log has of the functions whose names start with @prefix. */
static inline int calls_of(const char *prefix)
{
	return count_lines(run("grep ^%s \"$STAND_IN_LOG\"", prefix).out);
}

#endif
