// SPDX-License-Identifier: MIT
/* What sort of device a card is, and so why its figures may be absent. */
#include "base/dir.h"
#include "device/card.h"

void card_explain_unavailable(const struct card *card, struct unavailable *why)
{
	switch (card->traits.kind) {
	case CARD_VIRTUAL:
		unavailable_set(why, DRMSCOPE_NO_CARD, "%s is a software or virtual device",
				card->driver);
		break;
	case CARD_OTHER_VENDOR:
		unavailable_set(why, DRMSCOPE_NO_COUNTER_FOR_CARD, "no source serves cards by %s",
				card->vendor);
		break;
	case CARD_NO_COUNTERS:
		unavailable_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counters",
				card->driver);
		break;
	default:
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING,
				"%s offers no such figure for this card", card->driver);
	}
}

bool card_shows_no_load(const struct card *card)
{
	return card->traits.kind != CARD_SCHEDULED && card->traits.kind != CARD_COUNTED;
}

void card_explain_no_load(const struct card *card, struct unavailable *why)
{
	if (card->traits.kind == CARD_SENSORS_ONLY)
		unavailable_set(why, DRMSCOPE_DRIVER_HAS_NO_COUNTER, "%s keeps no counter of load",
				card->driver);
	else
		card_explain_unavailable(card, why);
}

static int has_northbridge_rail(int dir_fd, const struct dirent64 *hwmon, void *context)
{
	const struct card *card = context;
	char label[32];

	(void)dir_fd;
	return !read_text_file(label, sizeof(label), "%s/hwmon/%s/in1_label", card->path,
			       hwmon->d_name) &&
	       streq(label, "vddnb");
}

bool card_is_integrated(const struct card *card)
{
	if (!card->is_pci)
		return card->traits.kind != CARD_VIRTUAL;
	if (card_has_api(card, API_INTEL))
		return streq(card->id, "0000:00:02.0");
	return each_entry(has_northbridge_rail, (void *)card, "%s/hwmon", card->path) > 0;
}
