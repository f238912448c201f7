// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/intel_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#define FIRST_LINK LINK_I915_END

/* In the order of their links, which is last event first. */
static const struct hook {
	const char *program;
	const char *target; /* a function or a tracepoint */
	unsigned int driver;
	bool is_optional;
} hooks[] = {
	{ "drmscope_i915_end", "i915_context_free", STATE_I915, false },
	{ "drmscope_i915_run", "lrc_update_runtime", STATE_I915, false },
	{ "drmscope_i915_get", "intel_context_get_total_runtime_ns", STATE_I915, true },
	{ "drmscope_i915_add", "i915_request_add", STATE_I915, false },
	{ "drmscope_xe_end", "xe_exec_queue_fini", STATE_XE, false },
	{ "drmscope_xe_run", "xe_exec_queue_update_run_ticks", STATE_XE, false },
	{ "drmscope_xe_get", "xe_exec_queue_update_run_ticks", STATE_XE, false },
	{ "drmscope_xe_new", "xe_exec_queue_create", STATE_XE, true },
};

_Static_assert(FIRST_LINK + ARRAY_SIZE(hooks) == LINK_XE_QUEUE + 1, "each hook needs a link");

unsigned int intel_driver_of(const struct card *card)
{
	if (card_has_api(card, API_I915))
		return STATE_I915;
	return card_has_api(card, API_XE) ? STATE_XE : 0;
}

unsigned int intel_drivers_in_use(void)
{
	unsigned int drivers = 0;
	card_list cards = { 0 };

	/* This saves the scan on most machines. */
	if (access("/sys/bus/pci/drivers/i915", F_OK) && access("/sys/bus/pci/drivers/xe", F_OK))
		return 0;
	if (!card_scan("", &cards))
		vec_for_each(card, &cards)
			drivers |= intel_driver_of(card);
	vec_free(&cards);
	return drivers;
}

static struct bpf_program *program_of(struct bpf_object *object, const struct hook *hook)
{
	return bpf_object__find_program_by_name(object, hook->program);
}

unsigned int intel_hooks_choose(unsigned int drivers, struct bpf_object *object,
				const struct log *log)
{
	bool found[ARRAY_SIZE(hooks)] = { false };

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		const struct hook *hook = &hooks[i];
		int err;

		if (!(drivers & hook->driver))
			continue;
		err = bpf_program__set_attach_target(program_of(object, hook), 0, hook->target);
		found[i] = !err;
		if (err)
			log_message(log, DRMSCOPE_LOG_DEBUG, "looking for %s: %s", hook->target,
				    strerror(-err));
		if (err && !hook->is_optional)
			drivers &= ~hook->driver;
	}
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		bpf_program__set_autoload(program_of(object, &hooks[i]),
					  found[i] && (drivers & hooks[i].driver));
	bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "open_queues"), drivers);
	bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "xe_totals"),
				drivers & STATE_XE);
	return drivers;
}

int intel_hooks_link(struct bpf_object *object, struct objects *objects)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		const struct bpf_program *program = program_of(object, &hooks[i]);
		int link;

		if (!bpf_program__autoload(program))
			continue;
		link = bpf_raw_tracepoint_open(NULL, bpf_program__fd(program));
		if (link < 0)
			return link;
		objects->fds[FIRST_LINK + i] = link;
	}
	return 0;
}
