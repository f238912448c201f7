// SPDX-License-Identifier: MIT
#include "monitor/tracing.h"

#include <errno.h>

#include "jobs/drm_sched/pins.h"

void tracing_close(struct tracing *tracing, const gpu_list *gpus)
{
	vec_for_each(gpu, gpus)
		gpu_forget_counter(*gpu);
	counter_close(tracing->counter);
	tracing->counter = NULL;
	ring_history_free(&tracing->rings);
	tenant_history_free(&tracing->tenants);
}

static void try_to_open(struct tracing *tracing)
{
	uint64_t pin_identity = pins_identity(tracing->pin_dir);

	if (tracing->tried && pin_identity == tracing->pin_identity)
		return;
	tracing->tried = true;
	tracing->pin_identity = pin_identity;
	if (counter_open(tracing->pin_dir, tracing->log, &tracing->absent, &tracing->counter))
		return;

	tracing->fresh = true;
	tracing->rivals = schedulers_are_rivals();
}

void tracing_read(struct tracing *tracing, const gpu_list *gpus)
{
	tracing->fresh = false;
	if (tracing->root[0]) {
		unavailable_set(&tracing->absent, DRMSCOPE_NO_SUCH_READING,
				"a capture has no scheduler events");
		return;
	}
	/* The second round is for pins that have been detached or replaced under us. */
	for (int round = 0; round < 2; round++) {
		int err;

		if (!tracing->counter)
			try_to_open(tracing);
		if (!tracing->counter)
			return;
		vec_for_each(gpu, gpus)
			unseen_read_fences(&(*gpu)->unseen, &(*gpu)->card);
		err = counter_read_rings(tracing->counter, &tracing->counts);
		if (!err)
			return;
		tracing_close(tracing, gpus);
		tracing->tried = false;
		unavailable_set(&tracing->absent, DRMSCOPE_QUERY_FAILED, "reading the counts: %s",
				strerror(-err));
	}
}

static void advise_once(struct tracing *tracing, const struct unavailable *why)
{
	if (!tracing->advised && !tracing->root[0])
		log_message(tracing->log, DRMSCOPE_LOG_ADVICE,
			    "no exact busy time, rings or waits: %s", why->detail);
	tracing->advised = true;
}

/* With no event of a card, is it idle? False, and @why, if its work would not have been seen. */
static bool silence_means_idle(struct tracing *tracing, const struct card *card,
			       struct unavailable *why)
{
	if (card->traits.kind != CARD_SCHEDULED)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"%s sends no work through the DRM scheduler", card->driver);
	else if (!tracing->counter)
		*why = tracing->absent;
	else if (tracing->rivals)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"gpu_sched and amd_sched are both loaded; only one can be traced");
	else if (tracing->counts.state.lost_events)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"some jobs' devices could not be told, or there are more than %d",
				MAX_DEVICES);
	else
		return true;
	advise_once(tracing, why);
	return false;
}

static struct tenant_context context_of(const struct tracing *tracing, const struct moment *moment)
{
	return (struct tenant_context){
		.counts = &tracing->counts,
		.moment = moment,
		.pids = &tracing->view->pids,
		.cgroups = &tracing->view->cgroups,
		.gpus = tracing->gpus,
	};
}

/* This comes first, so that the tenants are read at nearly the same moment as the rings. */
static int read_tenants(struct tracing *tracing, const gpu_list *gpus)
{
	uint64_t devices = 0;

	memset(tracing->gpus, 0, sizeof(tracing->gpus));
	vec_for_each(gpu, gpus) {
		int slot = device_slot_of(&tracing->counts, &(*gpu)->card);

		if (slot >= 0) {
			tracing->gpus[slot] = *gpu;
			devices |= UINT64_C(1) << slot;
		}
	}
	return tenant_history_read(&tracing->tenants, tracing->counter, &tracing->counts, devices);
}

int tracing_report_rings(struct tracing *tracing, const gpu_list *gpus, const struct moment *moment,
			 pid_list *submitters)
{
	struct tenant_context context = context_of(tracing, moment);
	int err = tracing->counter ? read_tenants(tracing, gpus) : 0;

	for (size_t i = 0; i < gpus->count && !err; i++) {
		struct gpu *gpu = gpus->items[i];
		int slot = tracing->counter ? device_slot_of(&tracing->counts, &gpu->card) : -1;

		if (slot < 0 && !silence_means_idle(tracing, &gpu->card, &gpu->work.untraced))
			continue;
		gpu->work.counter = tracing->counter;
		err = rings_report(&tracing->rings, &tracing->counts, slot, context.pids, moment,
				   gpu);
		unseen_amend_rings(gpu, &tracing->counts, slot, moment);
	}
	if (err || !tracing->counter)
		return err;
	return tenants_list_submitters(&tracing->tenants, &context, submitters);
}

int tracing_report_tenants(struct tracing *tracing, const struct moment *moment)
{
	struct tenant_context context = context_of(tracing, moment);

	return tracing->counter ? tenants_report(&tracing->tenants, &context) : 0;
}

void tracing_report_losses(const struct tracing *tracing, struct drmscope_record *report)
{
	uint64_t lost = 0;

	/* With no counting there is none to lose from; each device says that it is not traced. */
	if (tracing->counter) {
		lost = tracing->counts.state.lost_events;
		record_u64(report, DRMSCOPE_UNPLACED_LOST_EVENTS, SCHEDULER, lost);
		for (size_t slot = 0; slot < tracing->counts.device_count; slot++)
			lost += tracing->counts.devices[slot].lost_events;
	}
	record_u64(report, DRMSCOPE_LOST_EVENTS, SCHEDULER, lost);
}
