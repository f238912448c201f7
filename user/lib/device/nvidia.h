/* SPDX-License-Identifier: MIT */
/* Loading NVIDIA's libraries. Any call into them may wake a card. */
#ifndef DEVICE_NVIDIA_H
#define DEVICE_NVIDIA_H

#include "device/card.h"
#include "device/nvidia_abi.h"

#define NVML_LIBRARY "libnvidia-ml.so.1"
#define CUDA_LIBRARY "libcuda.so.1"

#define NV_POINTER(name, symbol, ...) int (*name)(__VA_ARGS__);

/* A function that an older driver lacks is NULL. A zeroed one is closed. */
struct nvml {
	void *library;
	bool initialised;
	nv_device device;
	const char *(*error_string)(int code);
	NVML_FUNCTIONS(NV_POINTER)
};

struct cuda {
	void *library;
	int device;
	CUDA_FUNCTIONS(NV_POINTER)
};

/* Calls a function of the open card. */
#define NVML_GET(nvml, function, ...)                                       \
	((nvml)->function ? (nvml)->function((nvml)->device, __VA_ARGS__) : \
			    NV_ERROR_FUNCTION_NOT_FOUND)

/* Whether the library could be asked about this card at all, which takes no call into it. */
bool nvml_can_serve(const struct card *card, struct unavailable *why);

/* On failure @why has the cause, and there is nothing to close. */
bool nvml_open(struct nvml *nvml, const struct card *card, struct unavailable *why);
void nvml_close(struct nvml *nvml);
void nvml_explain(const struct nvml *nvml, int code, struct unavailable *why);

bool cuda_open(struct cuda *cuda, const struct card *card, struct unavailable *why);
void cuda_close(struct cuda *cuda);

/* Whether any NVIDIA card on the bus is suspended, whatever its driver. */
bool nvidia_any_asleep(void);

/* Adds the cards that NVML knows and sysfs does not show, as in some sandboxes. */
int nvidia_find_cards(card_list *cards);

#endif
