/* SPDX-License-Identifier: MIT */
/*
 * As much of NVML and of the CUDA driver as is used here. The libraries are loaded at run time, so
 * their headers are not needed; a test checks this file against them.
 */
#ifndef DEVICE_NVIDIA_ABI_H
#define DEVICE_NVIDIA_ABI_H

/* The test defines these as the vendor's own types. */
#ifndef NV_TYPE
#define NV_TYPE(ours, theirs) ours
#endif

enum {
	NV_SUCCESS = 0,
	NV_ERROR_NOT_SUPPORTED = 3,
	NV_ERROR_NO_PERMISSION = 4,
	NV_ERROR_NOT_FOUND = 6,
	NV_ERROR_INSUFFICIENT_SIZE = 7,
	NV_ERROR_TIMEOUT = 10,
	NV_ERROR_FUNCTION_NOT_FOUND = 13,
	NV_ERROR_OPERATING_SYSTEM = 17,
	NV_ERROR_MEMORY = 20,
	NV_ERROR_NO_DATA = 21,

	NV_TEMPERATURE_GPU = 0,
	NV_TEMPERATURE_THRESHOLD_SHUTDOWN = 0,
	NV_TEMPERATURE_THRESHOLD_SLOWDOWN = 1,
	NV_CLOCK_GRAPHICS = 0,
	NV_CLOCK_SM = 1,
	NV_CLOCK_MEM = 2,
	NV_CLOCK_VIDEO = 3,
	NV_MEMORY_ERROR_TYPE_CORRECTED = 0,
	NV_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
	NV_VOLATILE_ECC = 0,
	NV_PCIE_UTIL_TX_BYTES = 0,
	NV_PCIE_UTIL_RX_BYTES = 1,
	NV_PSTATE_UNKNOWN = 32,
	NV_MEMORY_V2 = 0x02000028,
	NV_TEMPERATURE_V1 = 0x0100000c,
	NV_TEXT_BYTES = 96,
	NV_GPU_UTILIZATION_SAMPLES = 1,
	NV_EVENT_XID = 0x8,

	NV_VALUE_TYPE_DOUBLE = 0,
	NV_VALUE_TYPE_UNSIGNED_INT = 1,
	NV_VALUE_TYPE_SIGNED_INT = 5,
	NV_VALUE_TYPE_UNSIGNED_SHORT = 6,

	/* The ids of fields */
	NV_FI_DEV_PERF_POLICY_POWER = 74,
	NV_FI_DEV_PERF_POLICY_THERMAL = 75,
	NV_FI_DEV_PERF_POLICY_SYNC_BOOST = 76,
	NV_FI_DEV_MEMORY_TEMP = 82,
	NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
	NV_FI_DEV_REMAPPED_COR = 142,
	NV_FI_DEV_REMAPPED_UNC = 143,
	NV_FI_DEV_REMAPPED_PENDING = 144,
	NV_FI_DEV_REMAPPED_FAILURE = 145,
	NV_FI_DEV_POWER_INSTANT = 186,
	NV_FI_DEV_PCIE_COUNT_TX_BYTES = 197,
	NV_FI_SLOWDOWN = 269, /* for heat by software; then by hardware, and for the power brake */
	NV_FI_SLOWDOWN_IN_12_9 = 251,
	NV_ALL_LINKS = -1,

	NV_GPM_SUPPORT_VERSION = 1,
	NV_GPM_METRICS_GET_VERSION = 1,
	NV_GPM_METRIC_GRAPHICS_UTIL = 1,
	NV_GPM_METRIC_SM_UTIL = 2,
	NV_GPM_METRIC_SM_OCCUPANCY = 3,
	NV_GPM_METRIC_INTEGER_UTIL = 4,
	NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
	NV_GPM_METRIC_DRAM_BW_UTIL = 10,
	NV_GPM_METRIC_FP64_UTIL = 11,
	NV_GPM_METRIC_FP32_UTIL = 12,
	NV_GPM_METRIC_FP16_UTIL = 13,
	NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
	NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
	NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
	NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC = 61,

	/* Bits of the reasons for which clocks are held down */
	NV_REASON_POWER_CAP = 0x4,
	NV_REASON_HW_SLOWDOWN = 0x8,
	NV_REASON_SYNC_BOOST = 0x10,
	NV_REASON_SW_THERMAL = 0x20,
	NV_REASON_HW_THERMAL = 0x40,
	NV_REASON_POWER_BRAKE = 0x80,

	/* CUDA's attributes of a device */
	NV_ATTRIBUTE_WARP_SIZE = 10,
	NV_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
	NV_ATTRIBUTE_KERNEL_EXEC_TIMEOUT = 17,
	NV_ATTRIBUTE_INTEGRATED = 18,
	NV_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
	NV_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
	NV_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 87,
};

struct nv_pci {
	char legacy_bus_id[16];
	unsigned int domain, bus, device;
	unsigned int pci_id; /* the product's id above the vendor's */
	unsigned int subsystem_id;
	char bus_id[32];
};

struct nv_utilization {
	unsigned int gpu, memory;
};

struct nv_memory {
	unsigned long long total, free, used;
};

struct nv_memory_v2 {
	unsigned int version;
	unsigned long long total, reserved, free, used;
};

struct nv_temperature {
	unsigned int version;
	int sensor;
	int celsius;
};

struct nv_process {
	unsigned int pid;
	unsigned long long memory; /* all ones if unknown */
	unsigned int gpu_instance, compute_instance;
};

struct nv_process_sample {
	unsigned int pid;
	unsigned long long time_us;
	unsigned int sm, memory, encoder, decoder;
};

typedef NV_TYPE(void *, nvmlDevice_t) nv_device;
typedef NV_TYPE(void *, nvmlGpmSample_t) nv_gpm_sample;
typedef NV_TYPE(void *, nvmlEventSet_t) nv_event_set;

union nv_value {
	double real;
	int i32;
	unsigned short u16;
	unsigned int u32;
	unsigned long long u64;
};

/* A value of the given type as a whole number. One that is negative or too large gives 0. */
static inline unsigned long long nv_value_u64(int type, union nv_value value)
{
	switch (type) {
	case NV_VALUE_TYPE_DOUBLE:
		return value.real > 0 && value.real < 1e19 ? (unsigned long long)value.real : 0;
	case NV_VALUE_TYPE_UNSIGNED_INT:
		return value.u32;
	case NV_VALUE_TYPE_SIGNED_INT:
		return value.i32 > 0 ? value.i32 : 0;
	case NV_VALUE_TYPE_UNSIGNED_SHORT:
		return value.u16;
	default:
		return value.u64;
	}
}

struct nv_sample {
	unsigned long long time_us;
	union nv_value value;
};

struct nv_field {
	unsigned int id, scope;
	long long time_us, latency_us;
	int type, code;
	union nv_value value;
};

struct nv_event {
	nv_device device;
	unsigned long long type, data;
	unsigned int gpu_instance, compute_instance;
};

struct nv_attributes {
	unsigned int multiprocessors, shared_engines[5];
	unsigned int gpu_slices, compute_slices;
	unsigned long long memory_mib;
};

struct nv_gpm_support {
	unsigned int version, is_supported;
};

struct nv_gpm_metric {
	unsigned int id;
	int code;
	double value;
	char *names[3];
};

struct nv_gpm_request {
	unsigned int version, count;
	nv_gpm_sample earlier, later;
	/* NVML's array has grown from 98 entries to 333 with no change of version, so leave room.
	 */
	struct nv_gpm_metric metrics[1024];
};

/* Our name, the symbol, and the parameters. Each returns a code. */
#define NVML_FUNCTIONS(F)                                                                          \
	F(init, nvmlInit_v2, void)                                                                 \
	F(shutdown, nvmlShutdown, void)                                                            \
	F(driver_version, nvmlSystemGetDriverVersion, char *, unsigned int)                        \
	F(version, nvmlSystemGetNVMLVersion, char *, unsigned int)                                 \
	F(count, nvmlDeviceGetCount_v2, unsigned int *)                                            \
	F(by_index, nvmlDeviceGetHandleByIndex_v2, unsigned int, nv_device *)                      \
	F(by_address, nvmlDeviceGetHandleByPciBusId_v2, const char *, nv_device *)                 \
	F(pci, nvmlDeviceGetPciInfo_v3, nv_device, NV_TYPE(struct nv_pci, nvmlPciInfo_t) *)        \
	F(name, nvmlDeviceGetName, nv_device, char *, unsigned int)                                \
	F(uuid, nvmlDeviceGetUUID, nv_device, char *, unsigned int)                                \
	F(vbios, nvmlDeviceGetVbiosVersion, nv_device, char *, unsigned int)                       \
	F(capability, nvmlDeviceGetCudaComputeCapability, nv_device, int *, int *)                 \
	F(utilization, nvmlDeviceGetUtilizationRates, nv_device,                                   \
	  NV_TYPE(struct nv_utilization, nvmlUtilization_t) *)                                     \
	F(encoder, nvmlDeviceGetEncoderUtilization, nv_device, unsigned int *, unsigned int *)     \
	F(decoder, nvmlDeviceGetDecoderUtilization, nv_device, unsigned int *, unsigned int *)     \
	F(memory, nvmlDeviceGetMemoryInfo, nv_device, NV_TYPE(struct nv_memory, nvmlMemory_t) *)   \
	F(memory_v2, nvmlDeviceGetMemoryInfo_v2, nv_device,                                        \
	  NV_TYPE(struct nv_memory_v2, nvmlMemory_v2_t) *)                                         \
	F(bus_width, nvmlDeviceGetMemoryBusWidth, nv_device, unsigned int *)                       \
	F(ecc, nvmlDeviceGetTotalEccErrors, nv_device, NV_TYPE(int, nvmlMemoryErrorType_t),        \
	  NV_TYPE(int, nvmlEccCounterType_t), unsigned long long *)                                \
	F(temperature, nvmlDeviceGetTemperature, nv_device,                                        \
	  NV_TYPE(int, nvmlTemperatureSensors_t), unsigned int *)                                  \
	F(temperature_v, nvmlDeviceGetTemperatureV, nv_device,                                     \
	  NV_TYPE(struct nv_temperature, nvmlTemperature_t) *)                                     \
	F(threshold, nvmlDeviceGetTemperatureThreshold, nv_device,                                 \
	  NV_TYPE(int, nvmlTemperatureThresholds_t), unsigned int *)                               \
	F(fan, nvmlDeviceGetFanSpeed, nv_device, unsigned int *)                                   \
	F(power, nvmlDeviceGetPowerUsage, nv_device, unsigned int *)                               \
	F(power_limit, nvmlDeviceGetEnforcedPowerLimit, nv_device, unsigned int *)                 \
	F(power_range, nvmlDeviceGetPowerManagementLimitConstraints, nv_device, unsigned int *,    \
	  unsigned int *)                                                                          \
	F(default_power_limit, nvmlDeviceGetPowerManagementDefaultLimit, nv_device,                \
	  unsigned int *)                                                                          \
	F(energy, nvmlDeviceGetTotalEnergyConsumption, nv_device, unsigned long long *)            \
	F(clock, nvmlDeviceGetClockInfo, nv_device, NV_TYPE(int, nvmlClockType_t), unsigned int *) \
	F(max_clock, nvmlDeviceGetMaxClockInfo, nv_device, NV_TYPE(int, nvmlClockType_t),          \
	  unsigned int *)                                                                          \
	F(state, nvmlDeviceGetPerformanceState, nv_device, NV_TYPE(unsigned int, nvmlPstates_t) *) \
	F(reasons, nvmlDeviceGetCurrentClocksEventReasons, nv_device, unsigned long long *)        \
	F(old_reasons, nvmlDeviceGetCurrentClocksThrottleReasons, nv_device, unsigned long long *) \
	F(link_generation, nvmlDeviceGetCurrPcieLinkGeneration, nv_device, unsigned int *)         \
	F(link_width, nvmlDeviceGetCurrPcieLinkWidth, nv_device, unsigned int *)                   \
	F(throughput, nvmlDeviceGetPcieThroughput, nv_device, NV_TYPE(int, nvmlPcieUtilCounter_t), \
	  unsigned int *)                                                                          \
	F(max_link_generation, nvmlDeviceGetMaxPcieLinkGeneration, nv_device, unsigned int *)      \
	F(max_link_width, nvmlDeviceGetMaxPcieLinkWidth, nv_device, unsigned int *)                \
	F(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3, nv_device, unsigned int *,   \
	  NV_TYPE(struct nv_process, nvmlProcessInfo_t) *)                                         \
	F(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3, nv_device, unsigned int *, \
	  NV_TYPE(struct nv_process, nvmlProcessInfo_t) *)                                         \
	F(old_compute_processes, nvmlDeviceGetComputeRunningProcesses_v2, nv_device,               \
	  unsigned int *, NV_TYPE(struct nv_process, nvmlProcessInfo_v2_t) *)                      \
	F(old_graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v2, nv_device,             \
	  unsigned int *, NV_TYPE(struct nv_process, nvmlProcessInfo_v2_t) *)                      \
	F(samples, nvmlDeviceGetSamples, nv_device, NV_TYPE(int, nvmlSamplingType_t),              \
	  unsigned long long, NV_TYPE(int, nvmlValueType_t) *, unsigned int *,                     \
	  NV_TYPE(struct nv_sample, nvmlSample_t) *)                                               \
	F(fields, nvmlDeviceGetFieldValues, nv_device, int,                                        \
	  NV_TYPE(struct nv_field, nvmlFieldValue_t) *)                                            \
	F(gpm_support, nvmlGpmQueryDeviceSupport, nv_device,                                       \
	  NV_TYPE(struct nv_gpm_support, nvmlGpmSupport_t) *)                                      \
	F(gpm_allocate, nvmlGpmSampleAlloc, nv_gpm_sample *)                                       \
	F(gpm_free, nvmlGpmSampleFree, nv_gpm_sample)                                              \
	F(gpm_sample, nvmlGpmSampleGet, nv_device, nv_gpm_sample)                                  \
	F(gpm_mig_sample, nvmlGpmMigSampleGet, nv_device, unsigned int, nv_gpm_sample)             \
	F(gpm_metrics, nvmlGpmMetricsGet, NV_TYPE(struct nv_gpm_request, nvmlGpmMetricsGet_t) *)   \
	F(instance_limit, nvmlDeviceGetMaxMigDeviceCount, nv_device, unsigned int *)               \
	F(instance, nvmlDeviceGetMigDeviceHandleByIndex, nv_device, unsigned int, nv_device *)     \
	F(gpu_instance, nvmlDeviceGetGpuInstanceId, nv_device, unsigned int *)                     \
	F(attributes, nvmlDeviceGetAttributes_v2, nv_device,                                       \
	  NV_TYPE(struct nv_attributes, nvmlDeviceAttributes_t) *)                                 \
	F(event_types, nvmlDeviceGetSupportedEventTypes, nv_device, unsigned long long *)          \
	F(create_events, nvmlEventSetCreate, nv_event_set *)                                       \
	F(register_events, nvmlDeviceRegisterEvents, nv_device, unsigned long long, nv_event_set)  \
	F(wait_for_event, nvmlEventSetWait_v2, nv_event_set,                                       \
	  NV_TYPE(struct nv_event, nvmlEventData_t) *, unsigned int)                               \
	F(free_events, nvmlEventSetFree, nv_event_set)                                             \
	F(process_samples, nvmlDeviceGetProcessUtilization, nv_device,                             \
	  NV_TYPE(struct nv_process_sample, nvmlProcessUtilizationSample_t) *, unsigned int *,     \
	  unsigned long long)

#define CUDA_FUNCTIONS(F)                                         \
	F(init, cuInit, unsigned int)                             \
	F(by_address, cuDeviceGetByPCIBusId, int *, const char *) \
	F(attribute, cuDeviceGetAttribute, int *, NV_TYPE(int, CUdevice_attribute), int)

#endif
