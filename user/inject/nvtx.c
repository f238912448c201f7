// SPDX-License-Identifier: MIT
/*
 * Sending a program's outermost NVTX ranges. NVTX calls these functions directly: letting it load
 * libcupti, before CUDA has started, makes CUPTI refuse us. Ranges in a named domain are left out,
 * because libraries such as NCCL put one around each of their calls.
 */
#include "inject/inject.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

/* A pushed range is known by its thread's id, and a started one by a number above all of those. */
static uint64_t last_started_range = UINT32_MAX;

/* How many ranges a thread has pushed. Thread-local storage would need the dynamic linker. */
static pthread_key_t depth_key;
static bool has_depth_key;

static bool had_range;

__attribute__((constructor)) static void create_depth_key(void)
{
	has_depth_key = !pthread_key_create(&depth_key, NULL);
}

static uintptr_t depth(void)
{
	return (uintptr_t)pthread_getspecific(depth_key);
}

/* Returns a copy in UTF-8 if the locale has that, or NULL. */
static char *narrow(const wchar_t *wide)
{
	size_t length = wide ? wcstombs(NULL, wide, 0) : (size_t)-1;
	char *text = length == (size_t)-1 ? NULL : malloc(length + 1);

	if (text)
		wcstombs(text, wide, length + 1);
	return text;
}

static void begin(uint64_t range, const struct nvtx_attributes *attributes)
{
	const struct wire_record record = { .kind = WIRE_RANGE_BEGIN,
					    .start_ns = monotonic_ns(),
					    .range = range };
	int type = attributes ? attributes->message_type : 0;
	char *copy = type == NV_MESSAGE_TYPE_UNICODE ? narrow(attributes->message) : NULL;
	const char *name = copy;

	if (type == NV_MESSAGE_TYPE_ASCII || type == NV_MESSAGE_TYPE_REGISTERED)
		name = attributes->message;
	__atomic_store_n(&had_range, true, __ATOMIC_RELAXED);
	channel_send(record, name ? name : "unnamed range");
	free(copy);
}

bool nvtx_had_range(void)
{
	return __atomic_load_n(&had_range, __ATOMIC_RELAXED);
}

static void end(uint64_t range)
{
	const struct wire_record record = { .kind = WIRE_RANGE_END,
					    .start_ns = monotonic_ns(),
					    .range = range };

	if (range)
		channel_send(record, NULL);
}

static uint64_t start(const struct nvtx_attributes *attributes)
{
	uint64_t range = depth() ? 0 : __atomic_add_fetch(&last_started_range, 1, __ATOMIC_RELAXED);

	if (range)
		begin(range, attributes);
	return range;
}

/* These two give the program the answer that it gets with no tool. */
static int push(const struct nvtx_attributes *attributes)
{
	if (!depth())
		begin(gettid(), attributes);
	pthread_setspecific(depth_key, (void *)(depth() + 1));
	return NV_NO_PUSH_POP_TRACKING;
}

static int pop(void)
{
	if (depth() == 1)
		end(gettid());
	if (depth())
		pthread_setspecific(depth_key, (void *)(depth() - 1));
	return NV_NO_PUSH_POP_TRACKING;
}

#define MESSAGE(type, text) \
	(&(struct nvtx_attributes){ .message_type = NV_MESSAGE_TYPE_##type, .message = (text) })

static uint64_t start_text(const char *text)
{
	return start(MESSAGE(ASCII, text));
}

static uint64_t start_wide(const wchar_t *text)
{
	return start(MESSAGE(UNICODE, text));
}

static int push_text(const char *text)
{
	return push(MESSAGE(ASCII, text));
}

static int push_wide(const wchar_t *text)
{
	return push(MESSAGE(UNICODE, text));
}

/* The default domain is NULL, and all others share one handle. */
static const void *create_domain(const void *name)
{
	(void)name;
	return &depth_key;
}

static uint64_t start_in(const void *domain, const struct nvtx_attributes *attributes)
{
	return domain ? 0 : start(attributes);
}

static void end_in(const void *domain, uint64_t range)
{
	end(domain ? 0 : range);
}

static int push_in(const void *domain, const struct nvtx_attributes *attributes)
{
	return domain ? NV_NO_PUSH_POP_TRACKING : push(attributes);
}

static int pop_in(const void *domain)
{
	return domain ? NV_NO_PUSH_POP_TRACKING : pop();
}

/* A registered string's handle is a copy of it. NVTX has no call that would free it. */
static const char *register_text(const void *domain, const char *text)
{
	return domain || !text ? NULL : strdup(text);
}

static const char *register_wide(const void *domain, const wchar_t *text)
{
	return domain ? NULL : narrow(text);
}

#define HANDLER(module, name, function)                                                     \
	{                                                                                   \
		NV_CB_MODULE_##module, NV_CBID_##module##_##name, (nvtx_function)(function) \
	}

static const struct {
	int module;
	unsigned int index;
	nvtx_function function;
} handlers[] = {
	HANDLER(CORE, RangeStartEx, start),
	HANDLER(CORE, RangeStartA, start_text),
	HANDLER(CORE, RangeStartW, start_wide),
	HANDLER(CORE, RangeEnd, end),
	HANDLER(CORE, RangePushEx, push),
	HANDLER(CORE, RangePushA, push_text),
	HANDLER(CORE, RangePushW, push_wide),
	HANDLER(CORE, RangePop, pop),
	HANDLER(CORE2, DomainRangeStartEx, start_in),
	HANDLER(CORE2, DomainRangeEnd, end_in),
	HANDLER(CORE2, DomainRangePushEx, push_in),
	HANDLER(CORE2, DomainRangePop, pop_in),
	HANDLER(CORE2, DomainRegisterStringA, register_text),
	HANDLER(CORE2, DomainRegisterStringW, register_wide),
	HANDLER(CORE2, DomainCreateA, create_domain),
	HANDLER(CORE2, DomainCreateW, create_domain),
};

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
	const struct nvtx_callbacks *callbacks =
		get_export_table ? get_export_table(NV_ETID_CALLBACKS) : NULL;

	if (!callbacks || !has_depth_key)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
		nvtx_function **table;
		unsigned int count;

		if (callbacks->get_table(handlers[i].module, &table, &count) &&
		    handlers[i].index < count && table[handlers[i].index])
			*table[handlers[i].index] = handlers[i].function;
	}
	return true;
}
