// SPDX-License-Identifier: GPL-2.0
/* As much of the CUDA driver as describes a card. It knows only the stand-in's H200. */
#include <cuda.h>

#include "nvidia/stand_in.h"

#define ORDINAL 7

CUresult cuInit(unsigned int flags)
{
	COSTS(0);
	return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *address)
{
	*device = ORDINAL;
	return streq(address, "0000:e1:00.0") ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
		[CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
		[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
		[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
		[CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,
	};

	*value = values[attribute];
	return device == ORDINAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
