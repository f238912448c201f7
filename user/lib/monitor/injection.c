// SPDX-License-Identifier: MIT
#include "monitor/injection.h"

#include <errno.h>

#include "device/nvidia.h"

static bool runs_cuda(const struct card *card)
{
	return card->traits.nvml_lists_processes && card_is_live(card);
}

bool drmscope_runs_cuda(const struct drmscope *monitor, const char *id)
{
	vec_for_each(card, &monitor->cards)
		if (streq(card->id, id))
			return runs_cuda(card);
	return false;
}

static void read_uuid(const struct card *card, struct cuda_card *to)
{
	struct nv_text uuid = { 0 };
	struct unavailable unused;
	struct nvml nvml;

	if (!nvml_open(&nvml, card, &unused))
		return;
	nvml_get_uuid(&nvml, &uuid);
	copy_text(to->uuid, sizeof(to->uuid), uuid.bytes);
	nvml_close(&nvml);
}

int injection_add_cards(struct reader *reader, const struct drmscope *monitor)
{
	size_t count = 0;

	vec_for_each(card, &monitor->cards)
		count += runs_cuda(card);
	vec_for_each(card, &monitor->cards) {
		struct cuda_card added = { .watched = selection_has_device(&monitor->selection,
									   card->id) };

		if (!runs_cuda(card))
			continue;
		copy_text(added.id, sizeof(added.id), card->id);
		/* An only card needs no UUID, and may be a laptop's that asking would wake. */
		if (count > 1)
			read_uuid(card, &added);
		if (!vec_append(&reader->cards, added))
			return -ENOMEM;
	}
	return count ? 0 : -ENOTSUP;
}
