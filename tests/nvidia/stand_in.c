// SPDX-License-Identifier: GPL-2.0
/*
 * A stand-in for NVML and the CUDA driver, with two cards. The second supports next to nothing.
 * Each start and stop is noted in the file $STAND_IN_LOG, and $STAND_IN_ERROR makes starting fail.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "device/nvidia_abi.h"

#define CARDS		 2
#define FIRST_BUS	 0xe1
#define COMPUTE_CLIENTS	 40 /* more than a first guess has room for */
#define FIRST_CLIENT	 4100000
#define MIB		 (1ULL << 20)
#define INVALID_ARGUMENT 2
#define GPU_IS_LOST	 15

static int cards[CARDS];

static void note(const char *what)
{
	const char *path = getenv("STAND_IN_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (log) {
		fprintf(log, "%s\n", what);
		fclose(log);
	}
}

static int supported(nv_device card)
{
	return card == cards ? NV_SUCCESS : NV_ERROR_NOT_SUPPORTED;
}

static int answer(nv_device card, unsigned int *result, unsigned int value)
{
	*result = value;
	return supported(card);
}

const char *nvmlErrorString(int code)
{
	return code == GPU_IS_LOST ? "GPU is lost" : "Some error";
}

int nvmlInit_v2(void)
{
	const char *error = getenv("STAND_IN_ERROR");

	note("init");
	return error ? (int)strtol(error, NULL, 10) : NV_SUCCESS;
}

int nvmlShutdown(void)
{
	note("shutdown");
	return NV_SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	return answer(cards, count, CARDS);
}

/* Not in order of address. */
int nvmlDeviceGetHandleByIndex_v2(unsigned int index, nv_device *card)
{
	*card = &cards[CARDS - 1 - index];
	return NV_SUCCESS;
}

static int index_of(const char *address)
{
	return streq(address, "0000:e1:00.0") ? 0 : streq(address, "0000:e2:00.0") ? 1 : -1;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, nv_device *card)
{
	if (index_of(address) < 0)
		return NV_ERROR_NOT_FOUND;
	*card = &cards[index_of(address)];
	return NV_SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(nv_device card, struct nv_pci *pci)
{
	*pci = (struct nv_pci){ .bus = FIRST_BUS + ((int *)card - cards), .pci_id = 0x233010de };
	return NV_SUCCESS;
}

int nvmlDeviceGetName(nv_device card, char *name, unsigned int size)
{
	snprintf(name, size, "Stand-in %d", (int)((int *)card - cards));
	return NV_SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(nv_device card, int *major, int *minor)
{
	*major = 9;
	*minor = 0;
	return supported(card);
}

int nvmlDeviceGetPcieThroughput(nv_device card, int counter, unsigned int *rate)
{
	return answer(card, rate, counter == NV_PCIE_UTIL_RX_BYTES ? 5000000 : 300);
}

int nvmlDeviceGetUtilizationRates(nv_device card, struct nv_utilization *load)
{
	*load = (struct nv_utilization){ .gpu = 63, .memory = 21 };
	return supported(card);
}

int nvmlDeviceGetDecoderUtilization(nv_device card, unsigned int *percent, unsigned int *period_us)
{
	*period_us = 167000;
	return answer(card, percent, 9);
}

int nvmlDeviceGetMemoryInfo(nv_device card, struct nv_memory *memory)
{
	(void)card;
	*memory = (struct nv_memory){ .total = 8192 * MIB, .used = 1500 * MIB };
	return NV_SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(nv_device card, struct nv_memory_v2 *memory)
{
	if (memory->version != NV_MEMORY_V2)
		return INVALID_ARGUMENT;
	memory->total = 8192 * MIB;
	memory->used = 1000 * MIB;
	return supported(card);
}

int nvmlDeviceGetTemperature(nv_device card, int sensor, unsigned int *celsius)
{
	return answer(card, celsius, sensor ? 0 : 58) ? GPU_IS_LOST : NV_SUCCESS;
}

int nvmlDeviceGetPowerUsage(nv_device card, unsigned int *milliwatts)
{
	return answer(card, milliwatts, 123456);
}

int nvmlDeviceGetEnforcedPowerLimit(nv_device card, unsigned int *milliwatts)
{
	return answer(card, milliwatts, 700000) ? NV_ERROR_NO_PERMISSION : NV_SUCCESS;
}

int nvmlDeviceGetPowerManagementLimitConstraints(nv_device card, unsigned int *least,
						 unsigned int *most)
{
	*least = 200000;
	return answer(card, most, 700000);
}

/* Five joules for each reading, on top of what was used before anyone looked. */
int nvmlDeviceGetTotalEnergyConsumption(nv_device card, unsigned long long *millijoules)
{
	static unsigned long long total = 987654321;

	if (card == cards)
		*millijoules = total += 5000;
	return supported(card);
}

int nvmlDeviceGetClockInfo(nv_device card, int type, unsigned int *mhz)
{
	return answer(card, mhz, type == NV_CLOCK_MEM ? 2619 : 1980);
}

/* Only the older name, as in drivers before 535. Bit 0 says that the card is idle. */
int nvmlDeviceGetCurrentClocksThrottleReasons(nv_device card, unsigned long long *reasons)
{
	*reasons = card == cards ? NV_REASON_POWER_CAP | NV_REASON_SW_THERMAL : 1;
	return NV_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(nv_device card, unsigned int *count,
					    struct nv_process *processes)
{
	unsigned int room = *count;

	*count = card == cards ? COMPUTE_CLIENTS : 0;
	if (room < *count)
		return NV_ERROR_INSUFFICIENT_SIZE;
	for (unsigned int i = 0; i < *count; i++)
		processes[i] =
			(struct nv_process){ .pid = i ? FIRST_CLIENT + i : (unsigned int)getppid(),
					     .memory = i == 1 ? ~0ULL : 300 * MIB };
	return NV_SUCCESS;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(nv_device card, unsigned int *count,
					     struct nv_process *processes)
{
	processes[0] = (struct nv_process){ .pid = getppid(), .memory = 300 * MIB };
	return answer(card, count, 1);
}

int nvmlDeviceGetProcessUtilization(nv_device card, struct nv_sample *samples, unsigned int *count,
				    unsigned long long since_us)
{
	*count = 2;
	if (!samples)
		return NV_ERROR_INSUFFICIENT_SIZE;
	samples[0] = (struct nv_sample){ .pid = getppid(), .time_us = since_us + 1, .sm = 50 };
	samples[1] = (struct nv_sample){ .pid = getppid(), .time_us = since_us + 2, .sm = 70 };
	return supported(card);
}

int cuInit(unsigned int flags)
{
	note("cuInit");
	return flags;
}

int cuDeviceGetByPCIBusId(int *device, const char *address)
{
	*device = 7;
	return index_of(address) ? 101 : 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	static const int values[] = {
		[NV_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
		[NV_ATTRIBUTE_KERNEL_EXEC_TIMEOUT] = 0,
		[NV_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,
	};

	*value = values[attribute];
	return device != 7;
}
