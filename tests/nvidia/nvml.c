// SPDX-License-Identifier: GPL-2.0
/* The stand-in's cards: what they are, their sensors, fields and events. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "nvidia/stand_in.h"

#define FIRST_BUS	0xe1
#define MILLIWATTS	120653
#define TOTAL_BYTES	150754820096ULL
#define SLICE_BYTES	(16896 * MIB)
#define SLICES		7
#define EVENT_TYPES	65439
#define SLOWDOWN_IN_13	NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN
#define SLOWDOWN_IN_129 251

static struct nvmlDevice_st cards[] = { { .card = 0 }, { .card = 1 } };
/* By index, with a gap. */
static struct nvmlDevice_st instances[SLICES] = {
	[0] = { .gpu_instance = 1, .slices = 3 },
	[2] = { .gpu_instance = 5, .slices = 2 },
};
static atomic_int users;

struct nvmlEventSet_st {
	nvmlDevice_t device;
	size_t delivered;
};

static nvmlReturn_t supported(nvmlDevice_t device)
{
	return is_h200(device) || !trap("bare") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

static nvmlReturn_t give_text(char *buffer, unsigned int size, const char *text)
{
	return (unsigned int)snprintf(buffer, size, "%s", text) < size ?
		       NVML_SUCCESS :
		       NVML_ERROR_INSUFFICIENT_SIZE;
}

#define NUMBER(function, cost_us, value)                                 \
	nvmlReturn_t function(nvmlDevice_t device, unsigned int *answer) \
	{                                                                \
		COSTS(cost_us);                                          \
		*answer = value;                                         \
		return supported(device);                                \
	}

NUMBER(nvmlDeviceGetPowerUsage, 4,
       trap("power_reads_low")	? MILLIWATTS / 10 * 9 :
       trap("power_reads_high") ? MILLIWATTS / 10 * 12 :
				  MILLIWATTS)
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, GUESS(10), 700000)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, 1, 5)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, 29, 16)
NUMBER(nvmlDeviceGetMemoryBusWidth, GUESS(10), 6016)
NUMBER(nvmlDeviceGetGpuInstanceId, GUESS(10), device->gpu_instance)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, GUESS(90), is_h200(device) && trap("mig") ? SLICES : 0)

const char *nvmlErrorString(nvmlReturn_t code)
{
	return code == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Some error";
}

/* Only the first of several users has to wait for it. */
nvmlReturn_t nvmlInit_v2(void)
{
	if (trap("slow_start"))
		sleep(2);
	COSTS(users++ ? GUESS(10) : 16100);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
	COSTS(GUESS(10));
	users--;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char *version, unsigned int size)
{
	return give_text(version, size,
			 trap("r535") ? "12.535.54.03" :
			 trap("r575") ? "12.575.57.08" :
					"13.580.178.04");
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int size)
{
	return give_text(version, size, "580.178.04");
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = ARRAY_SIZE(cards);
	return NVML_SUCCESS;
}

/* Not in order of address. */
nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
	*device = &cards[ARRAY_SIZE(cards) - 1 - index];
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *address, nvmlDevice_t *device)
{
	if (!streq(address, "0000:e1:00.0") && !streq(address, "0000:e2:00.0"))
		return NVML_ERROR_NOT_FOUND;
	*device = &cards[streq(address, "0000:e2:00.0")];
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned int index,
						 nvmlDevice_t *instance)
{
	if (!is_h200(device) || index >= SLICES)
		return NVML_ERROR_INVALID_ARGUMENT;
	*instance = &instances[index];
	return instances[index].slices ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
	*attributes = (nvmlDeviceAttributes_t){ .multiprocessorCount = 16 * device->slices,
						.gpuInstanceSliceCount = device->slices,
						.computeInstanceSliceCount = device->slices };
	return device->slices ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
	*pci = (nvmlPciInfo_t){ .bus = FIRST_BUS + device->card,
				.pciDeviceId = is_h200(device) ? 0x233510de : 0x20b010de };
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int size)
{
	if (device->slices)
		snprintf(name, size, "NVIDIA H200 MIG %ug", device->slices);
	else
		give_text(name, size, is_h200(device) ? "NVIDIA H200" : "NVIDIA A100");
	return NVML_SUCCESS;
}

/* Its bytes count up from 0xa0 for the first card, and from 0xb0 for the second. */
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int size)
{
	if (size < NVML_DEVICE_UUID_V2_BUFFER_SIZE)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	uuid = stpcpy(uuid, device->slices ? "MIG" : "GPU");
	for (unsigned int i = 0; i < 16; i++)
		uuid += sprintf(
			uuid, "%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
			device->slices ? device->gpu_instance : 0xa0 + 0x10 * device->card + i);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
	*major = is_h200(device) ? 9 : 8;
	*minor = 0;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
					 unsigned int *kib)
{
	const struct timespec measuring = to_timespec(20 * NS_PER_MS);

	COSTS(560);
	nanosleep(&measuring, NULL);
	*kib = counter == NVML_PCIE_UTIL_RX_BYTES ? 5000000 : 600;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned int *percent,
					     unsigned int *period_us)
{
	COSTS(2 + 2); /* with the encoder's */
	*percent = 9;
	*period_us = 100000;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
	COSTS(11);
	memory->total = device->slices ? device->slices * SLICE_BYTES : TOTAL_BYTES;
	memory->used = device->slices ? device->slices * MIB : 1199439872;
	memory->free = memory->total - memory->used;
	return is_h200(device) && trap("mig") && !device->slices ? NVML_ERROR_NO_PERMISSION :
								   NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
	nvmlMemory_t older;
	nvmlReturn_t code = nvmlDeviceGetMemoryInfo(device, &older);

	if (memory->version != nvmlMemory_v2)
		return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
	memory->total = older.total;
	memory->used = device->slices ? older.used : 554500096;
	return code ?: supported(device);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
					 nvmlEccCounterType_t since, unsigned long long *count)
{
	COSTS(5);
	*count = 0;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
				      unsigned int *celsius)
{
	COSTS(10);
	*celsius = sensor == NVML_TEMPERATURE_GPU ? 41 : 0;
	return supported(device) ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device,
					       nvmlTemperatureThresholds_t type,
					       unsigned int *celsius)
{
	COSTS(165);
	*celsius = type == NVML_TEMPERATURE_THRESHOLD_SHUTDOWN ? 95 : 89;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int *milliwatts)
{
	COSTS(2);
	*milliwatts = 700000;
	return supported(device) ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned int *least,
							  unsigned int *most)
{
	*least = 200000;
	*most = 700000;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
						 unsigned long long *millijoules)
{
	COSTS(4253);
	*millijoules = 9896665 + now_ns() / NS_PER_MS * MILLIWATTS / 1000;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *mhz)
{
	COSTS(3);
	*mhz = type == NVML_CLOCK_MEM ? 3201 : type == NVML_CLOCK_VIDEO ? 1545 : 1980;
	return supported(device);
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *state)
{
	COSTS(1);
	*state = NVML_PSTATE_0;
	return supported(device);
}

/* It has only the name from before R535. */
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
						       unsigned long long *reasons)
{
	COSTS(2);
	*reasons = trap("throttled") ? nvmlClocksEventReasonSwPowerCap |
					       nvmlClocksEventReasonSwThermalSlowdown :
				       nvmlClocksEventReasonGpuIdle;
	return NVML_SUCCESS;
}

/* The upper half of a value of 32 bits is not cleared. */
static void give_field(nvmlFieldValue_t *field, unsigned int cost_us, bool is_wide, uint64_t value)
{
	note("field", cost_us);
	field->nvmlReturn = NVML_SUCCESS;
	field->valueType =
		is_wide ? NVML_VALUE_TYPE_UNSIGNED_LONG_LONG : NVML_VALUE_TYPE_UNSIGNED_INT;
	field->value.ullVal = is_wide ? value : ~0ULL;
	if (!is_wide)
		field->value.uiVal = value;
}

static void answer_field(nvmlDevice_t device, nvmlFieldValue_t *field)
{
	unsigned int id = field->fieldId,
		     slowdown = trap("r575") ? SLOWDOWN_IN_129 : SLOWDOWN_IN_13;
	bool is_nvlink = id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ||
			 id == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX;
	bool is_pcie =
		id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES || id == NVML_FI_DEV_PCIE_COUNT_RX_BYTES;

	if (id == NVML_FI_DEV_MEMORY_TEMP)
		give_field(field, 92, false, 40);
	else if (id == NVML_FI_DEV_POWER_INSTANT)
		give_field(field, 22, false, MILLIWATTS);
	else if (id == NVML_FI_DEV_PERF_POLICY_POWER)
		give_field(field, 285, true, trap("throttled") ? now_ns() / 2 : 0);
	else if (id == NVML_FI_DEV_PERF_POLICY_SYNC_BOOST)
		give_field(field, GUESS(285), true, 0);
	else if (id == NVML_FI_DEV_PERF_POLICY_THERMAL)
		give_field(field, 2037, true, 7 * NS_PER_SEC);
	else if (id - slowdown < 3 && !trap("r535")) /* 1, 2 and 3 s */
		give_field(field, GUESS(285), true, (id - slowdown + 1) * NS_PER_SEC);
	else if (id - SLOWDOWN_IN_129 < 3 || id - SLOWDOWN_IN_13 < 3) /* some other field */
		give_field(field, GUESS(10), false, 12345);
	else if (id >= NVML_FI_DEV_REMAPPED_COR &&
		 id <= NVML_FI_DEV_REMAPPED_FAILURE) /* 3, 2, 1 and 0 */
		give_field(field, GUESS(10), false,
			   trap("faulty") ? NVML_FI_DEV_REMAPPED_FAILURE - id : 0);
	else if (is_pcie && !trap("r535")) /* 1 GB/s are sent, and 20 GB/s received */
		give_field(field, 215, false,
			   now_ns() * (id == NVML_FI_DEV_PCIE_COUNT_TX_BYTES ? 1 : 20));
	else if (is_nvlink && !is_h200(device) &&
		 field->scopeId == UINT_MAX) /* a KiB each microsecond, and two */
		give_field(field, GUESS(200), true,
			   now_ns() / NS_PER_US * (id - NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX + 1));
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
	for (int i = 0; i < count; i++) {
		fields[i].nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
		if (!supported(device))
			answer_field(device, &fields[i]);
	}
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *types)
{
	*types = supported(device) ? 0 : EVENT_TYPES;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
	*set = calloc(1, sizeof(**set));
	return *set ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
	free(set);
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
				      nvmlEventSet_t set)
{
	if (supported(device) || (types & ~(unsigned long long)EVENT_TYPES))
		return NVML_ERROR_NOT_SUPPORTED;
	set->device = types & nvmlEventTypeXidCriticalError ? device : NULL;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event,
				 unsigned int timeout_ms)
{
	static const unsigned int xids[] = { 13, 79, 13 };

	COSTS(GUESS(10));
	if (!set->device || !trap("faulty") || set->delivered == ARRAY_SIZE(xids))
		return NVML_ERROR_TIMEOUT;
	*event = (nvmlEventData_t){ set->device, nvmlEventTypeXidCriticalError,
				    xids[set->delivered++], ~0U, ~0U };
	return NVML_SUCCESS;
}
