/* SPDX-License-Identifier: MIT */
/*
 * Loading and calling NVIDIA's libraries. Any call into them may wake a card. Under a sysroot they
 * are not loaded, and the answers come from the capture.
 */
#ifndef DEVICE_NVIDIA_H
#define DEVICE_NVIDIA_H

#include "device/card.h"
#include "device/nvidia_abi.h"

#define NVML_LIBRARY   "libnvidia-ml.so.1"
#define CUDA_LIBRARY   "libcuda.so.1"
#define NVIDIA_ANSWERS "nvml" /* a capture's directory for them */

#define NVML_SOURCE "nvml" /* as `sources` in a report gives it */

#define NV_POINTER(name, symbol, ...) int (*name)(__VA_ARGS__);
#define NV_SYMBOL(name, symbol, ...)  const char *name;

/* A function that an older driver lacks is NULL. A zeroed one is closed. */
struct nvml {
	const struct card *card; /* borrowed; NULL if it is closed */
	void *library;
	bool initialised;
	nv_device device;
	unsigned int part; /* 0 for the whole card, or a MIG instance's index plus 1 */
	const char *(*error_string)(int code);
	NVML_FUNCTIONS(NV_POINTER)
};

struct cuda {
	const struct card *card;
	void *library;
	int device;
	CUDA_FUNCTIONS(NV_POINTER)
};

extern const struct nvml_symbols {
	NVML_FUNCTIONS(NV_SYMBOL)
} nvml_symbols;

/* Where a capture collects the answers. */
struct answer_log {
	void (*add)(void *context, const char *path, const void *bytes, size_t size);
	void *context;
};

struct nvidia_question {
	const char *function;
	unsigned int part;
	unsigned int selector; /* tells apart the calls of one function */
};

/*
 * For a live card, returns @code, which is that of a call that wrote to @answer. For a captured
 * one, fills in @answer and returns the stored code. Either way a capture that is being taken gets
 * both.
 */
int nvidia_answer(const struct card *card, struct nvidia_question question, void *answer,
		  size_t size, int code);

/* A call that no capture holds, because it says nothing of one instant or identifies the card. */
#define NVML_CALL(nvml, function, ...) \
	((nvml)->function ? (nvml)->function(__VA_ARGS__) : NV_ERROR_FUNCTION_NOT_FOUND)

#define NVML_QUESTION(nvml, function, selector) \
	((struct nvidia_question){ nvml_symbols.function, (nvml)->part, selector })

/* A call with the arguments that follow, all of whose results go into *@answer. */
#define NVML_ASK(nvml, function, selector, answer, ...)                              \
	nvidia_answer((nvml)->card, NVML_QUESTION(nvml, function, selector), answer, \
		      sizeof(*(answer)), NVML_CALL(nvml, function, __VA_ARGS__))

/* The usual forms: function(device, answer) and function(device, selector, answer). */
#define NVML_GET(nvml, function, answer) NVML_ASK(nvml, function, 0, answer, (nvml)->device, answer)
#define NVML_GET_OF(nvml, function, selector, answer) \
	NVML_ASK(nvml, function, selector, answer, (nvml)->device, selector, answer)

/* It ends in a NUL whatever a library or a capture writes to `bytes`. Start with a zeroed one. */
struct nv_text {
	char bytes[NV_TEXT_BYTES];
	char end;
};

#define NVML_GET_TEXT(nvml, function, text) \
	NVML_ASK(nvml, function, 0, &(text)->bytes, (nvml)->device, (text)->bytes, NV_TEXT_BYTES)

/* Whether the library could be asked about this card at all, which takes no call into it. */
bool nvml_can_serve(const struct card *card, struct unavailable *why);

/* On failure @why has the cause, and there is nothing to close. */
bool nvml_open(struct nvml *nvml, const struct card *card, struct unavailable *why);
void nvml_close(struct nvml *nvml);
void nvml_explain(const struct nvml *nvml, int code, struct unavailable *why);

/* Whether the call that gave @code succeeded. If not, @metric gets the reason. */
bool nvml_got(const struct nvml *nvml, int code, enum drmscope_metric metric,
	      struct drmscope_record *record);

/* Leaves @uuid empty if there is none. A capture has none. */
void nvml_get_uuid(const struct nvml *nvml, struct nv_text *uuid);

/* The memory in use and in all, of a card or of a MIG instance. */
void nvml_record_memory(const struct nvml *nvml, struct drmscope_record *record);

/* Whether the card has the hardware counters of GPM, as those from Hopper on do. */
bool nvml_has_gpm(const struct nvml *nvml);

/* MIG instances have indexes below this, with gaps. 0 if MIG is off. */
unsigned int nvml_instance_limit(const struct nvml *nvml);

/* Makes @instance stand for one MIG instance, for as long as @nvml is open. It is not to be closed.
 */
bool nvml_get_instance(const struct nvml *nvml, unsigned int index, struct nvml *instance);

bool cuda_open(struct cuda *cuda, const struct card *card, struct unavailable *why);
void cuda_close(struct cuda *cuda);
bool cuda_get_attribute(const struct cuda *cuda, int attribute, int *value);

/* Whether any NVIDIA card on the bus is suspended, whatever its driver. */
bool nvidia_any_asleep(void);

/* Adds the cards that NVML knows and sysfs does not show, as in some sandboxes. */
int nvidia_find_cards(card_list *cards);

#endif
