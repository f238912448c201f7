// SPDX-License-Identifier: GPL-2.0
/* This compiles only if device/nvidia_abi.h agrees with NVIDIA's headers. */
#include <stddef.h>

#ifdef HAVE_NVIDIA_HEADERS

#include <cuda.h>
#include <nvml.h>

/* Each prototype is checked with their type in place of ours, and each such pair by itself. */
#define NV_TYPE(ours, theirs) theirs
#include "device/nvidia_abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_NVML(name)	   SAME(NV_##name, NVML_##name)
#define SAME_CUDA(name)	   SAME(NV_##name, CU_DEVICE_##name)
#define SAME_MEMBER(ours, member, theirs, their_member)                                \
	SAME(offsetof(struct ours, member), offsetof(theirs, their_member));           \
	SAME(sizeof(((struct ours *)0)->member), sizeof(((theirs *)0)->their_member)); \
	SAME(sizeof(struct ours), sizeof(theirs))

#define SAME_PROTOTYPE(result, symbol, ...)                                                        \
	_Static_assert(__builtin_types_compatible_p(__typeof__(&symbol), result (*)(__VA_ARGS__)), \
		       #symbol);
#define NVML_PROTOTYPE(name, symbol, ...) SAME_PROTOTYPE(nvmlReturn_t, symbol, __VA_ARGS__)
#define CUDA_PROTOTYPE(name, symbol, ...) SAME_PROTOTYPE(CUresult, symbol, __VA_ARGS__)
NVML_FUNCTIONS(NVML_PROTOTYPE)
CUDA_FUNCTIONS(CUDA_PROTOTYPE)

SAME(sizeof(void *), sizeof(nvmlDevice_t));
SAME(sizeof(int), sizeof(nvmlReturn_t));
SAME(sizeof(int), sizeof(nvmlMemoryErrorType_t));
SAME(sizeof(int), sizeof(nvmlEccCounterType_t));
SAME(sizeof(int), sizeof(nvmlTemperatureSensors_t));
SAME(sizeof(int), sizeof(nvmlTemperatureThresholds_t));
SAME(sizeof(int), sizeof(nvmlClockType_t));
SAME(sizeof(int), sizeof(nvmlPcieUtilCounter_t));
SAME(sizeof(int), sizeof(nvmlPstates_t));
SAME(sizeof(int), sizeof(CUresult));
SAME(sizeof(int), sizeof(CUdevice_attribute));

SAME_NVML(SUCCESS);
SAME_NVML(ERROR_NOT_SUPPORTED);
SAME_NVML(ERROR_NO_PERMISSION);
SAME_NVML(ERROR_NOT_FOUND);
SAME_NVML(ERROR_INSUFFICIENT_SIZE);
SAME_NVML(ERROR_FUNCTION_NOT_FOUND);
SAME_NVML(ERROR_OPERATING_SYSTEM);
SAME_NVML(TEMPERATURE_GPU);
SAME_NVML(TEMPERATURE_THRESHOLD_SHUTDOWN);
SAME_NVML(TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME_NVML(CLOCK_GRAPHICS);
SAME_NVML(CLOCK_SM);
SAME_NVML(CLOCK_MEM);
SAME_NVML(CLOCK_VIDEO);
SAME_NVML(PCIE_UTIL_TX_BYTES);
SAME_NVML(PCIE_UTIL_RX_BYTES);
SAME_NVML(MEMORY_ERROR_TYPE_CORRECTED);
SAME_NVML(MEMORY_ERROR_TYPE_UNCORRECTED);
SAME_NVML(VOLATILE_ECC);
SAME_NVML(PSTATE_UNKNOWN);
SAME(NV_MEMORY_V2, nvmlMemory_v2);
SAME(NV_TEMPERATURE_V1, nvmlTemperature_v1);
SAME(NV_TEXT_BYTES, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(NV_REASON_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
SAME(NV_REASON_HW_SLOWDOWN, nvmlClocksThrottleReasonHwSlowdown);
SAME(NV_REASON_SYNC_BOOST, nvmlClocksEventReasonSyncBoost);
SAME(NV_REASON_SW_THERMAL, nvmlClocksEventReasonSwThermalSlowdown);
SAME(NV_REASON_HW_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(NV_REASON_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME_CUDA(ATTRIBUTE_WARP_SIZE);
SAME_CUDA(ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_CUDA(ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
SAME_CUDA(ATTRIBUTE_INTEGRATED);
SAME_CUDA(ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_CUDA(ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_CUDA(ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);

SAME_MEMBER(nv_pci, domain, nvmlPciInfo_t, domain);
SAME_MEMBER(nv_pci, bus, nvmlPciInfo_t, bus);
SAME_MEMBER(nv_pci, device, nvmlPciInfo_t, device);
SAME_MEMBER(nv_pci, pci_id, nvmlPciInfo_t, pciDeviceId);
SAME_MEMBER(nv_utilization, gpu, nvmlUtilization_t, gpu);
SAME_MEMBER(nv_utilization, memory, nvmlUtilization_t, memory);
SAME_MEMBER(nv_memory, total, nvmlMemory_t, total);
SAME_MEMBER(nv_memory, used, nvmlMemory_t, used);
SAME_MEMBER(nv_memory_v2, version, nvmlMemory_v2_t, version);
SAME_MEMBER(nv_memory_v2, total, nvmlMemory_v2_t, total);
SAME_MEMBER(nv_memory_v2, used, nvmlMemory_v2_t, used);
SAME_MEMBER(nv_temperature, version, nvmlTemperature_t, version);
SAME_MEMBER(nv_temperature, sensor, nvmlTemperature_t, sensorType);
SAME_MEMBER(nv_temperature, celsius, nvmlTemperature_t, temperature);
SAME_MEMBER(nv_process, pid, nvmlProcessInfo_t, pid);
SAME_MEMBER(nv_process, memory, nvmlProcessInfo_t, usedGpuMemory);
SAME_MEMBER(nv_sample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(nv_sample, time_us, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(nv_sample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_MEMBER(nv_sample, encoder, nvmlProcessUtilizationSample_t, encUtil);
SAME_MEMBER(nv_sample, decoder, nvmlProcessUtilizationSample_t, decUtil);

#endif
