// SPDX-License-Identifier: GPL-2.0
/* This compiles only if device/nvidia_abi.h agrees with NVIDIA's headers. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <cuda.h>
#include <limits.h>
#include <nvml.h>
#include <stddef.h>

/* Older drivers have only the functions that newer headers deprecate. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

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
SAME(sizeof(int), sizeof(nvmlSamplingType_t));
SAME(sizeof(int), sizeof(nvmlValueType_t));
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
SAME_NVML(ERROR_TIMEOUT);
SAME_NVML(ERROR_MEMORY);
SAME_NVML(ERROR_NO_DATA);
SAME_NVML(GPU_UTILIZATION_SAMPLES);
SAME_NVML(VALUE_TYPE_DOUBLE);
SAME_NVML(VALUE_TYPE_UNSIGNED_INT);
SAME_NVML(VALUE_TYPE_SIGNED_INT);
SAME_NVML(VALUE_TYPE_UNSIGNED_SHORT);
SAME_NVML(FI_DEV_PERF_POLICY_POWER);
SAME_NVML(FI_DEV_PERF_POLICY_THERMAL);
SAME_NVML(FI_DEV_PERF_POLICY_SYNC_BOOST);
SAME_NVML(FI_DEV_MEMORY_TEMP);
SAME_NVML(FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME_NVML(FI_DEV_REMAPPED_COR);
SAME_NVML(FI_DEV_REMAPPED_UNC);
SAME_NVML(FI_DEV_REMAPPED_PENDING);
SAME_NVML(FI_DEV_REMAPPED_FAILURE);
SAME_NVML(FI_DEV_POWER_INSTANT);
SAME_NVML(FI_DEV_PCIE_COUNT_TX_BYTES);
SAME_NVML(GPM_SUPPORT_VERSION);
SAME_NVML(GPM_METRICS_GET_VERSION);
SAME_NVML(GPM_METRIC_GRAPHICS_UTIL);
SAME_NVML(GPM_METRIC_SM_UTIL);
SAME_NVML(GPM_METRIC_SM_OCCUPANCY);
SAME_NVML(GPM_METRIC_INTEGER_UTIL);
SAME_NVML(GPM_METRIC_ANY_TENSOR_UTIL);
SAME_NVML(GPM_METRIC_DRAM_BW_UTIL);
SAME_NVML(GPM_METRIC_FP64_UTIL);
SAME_NVML(GPM_METRIC_FP32_UTIL);
SAME_NVML(GPM_METRIC_FP16_UTIL);
SAME_NVML(GPM_METRIC_PCIE_TX_PER_SEC);
SAME_NVML(GPM_METRIC_PCIE_RX_PER_SEC);
SAME_NVML(GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
SAME_NVML(GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);
SAME(NV_EVENT_XID, nvmlEventTypeXidCriticalError);
SAME((unsigned int)NV_ALL_LINKS, UINT_MAX);
SAME(NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX + 1, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME(NV_FI_DEV_PCIE_COUNT_TX_BYTES + 1, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
#define SLOWDOWN (NVML_API_VERSION >= 13 ? NV_FI_SLOWDOWN : NV_FI_SLOWDOWN_IN_12_9)
SAME(SLOWDOWN, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
SAME(SLOWDOWN + 1, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
SAME(SLOWDOWN + 2, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);
SAME(NV_TEXT_BYTES, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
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
SAME_MEMBER(nv_process_sample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(nv_process_sample, time_us, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(nv_process_sample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_MEMBER(nv_process_sample, encoder, nvmlProcessUtilizationSample_t, encUtil);
SAME_MEMBER(nv_process_sample, decoder, nvmlProcessUtilizationSample_t, decUtil);
SAME_MEMBER(nv_process, memory, nvmlProcessInfo_v2_t, usedGpuMemory);
SAME_MEMBER(nv_sample, time_us, nvmlSample_t, timeStamp);
SAME_MEMBER(nv_sample, value, nvmlSample_t, sampleValue);
SAME_MEMBER(nv_field, id, nvmlFieldValue_t, fieldId);
SAME_MEMBER(nv_field, scope, nvmlFieldValue_t, scopeId);
SAME_MEMBER(nv_field, type, nvmlFieldValue_t, valueType);
SAME_MEMBER(nv_field, code, nvmlFieldValue_t, nvmlReturn);
SAME_MEMBER(nv_field, value, nvmlFieldValue_t, value);
SAME_MEMBER(nv_event, type, nvmlEventData_t, eventType);
SAME_MEMBER(nv_event, data, nvmlEventData_t, eventData);
SAME_MEMBER(nv_attributes, multiprocessors, nvmlDeviceAttributes_t, multiprocessorCount);
SAME_MEMBER(nv_attributes, compute_slices, nvmlDeviceAttributes_t, computeInstanceSliceCount);
SAME_MEMBER(nv_gpm_support, version, nvmlGpmSupport_t, version);
SAME_MEMBER(nv_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SAME_MEMBER(nv_gpm_metric, id, nvmlGpmMetric_t, metricId);
SAME_MEMBER(nv_gpm_metric, code, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(nv_gpm_metric, value, nvmlGpmMetric_t, value);

SAME(offsetof(struct nv_gpm_request, version), offsetof(nvmlGpmMetricsGet_t, version));
SAME(offsetof(struct nv_gpm_request, count), offsetof(nvmlGpmMetricsGet_t, numMetrics));
SAME(offsetof(struct nv_gpm_request, earlier), offsetof(nvmlGpmMetricsGet_t, sample1));
SAME(offsetof(struct nv_gpm_request, later), offsetof(nvmlGpmMetricsGet_t, sample2));
SAME(offsetof(struct nv_gpm_request, metrics), offsetof(nvmlGpmMetricsGet_t, metrics));
_Static_assert(sizeof(struct nv_gpm_request) >= sizeof(nvmlGpmMetricsGet_t),
	       "room for every metric");
