// SPDX-License-Identifier: MIT
/* The mean and the peak of each card's figures, for every ten seconds. */
#include "cmd/serve/recorder.h"
#include "common/message.h"

#define SAMPLE_NS (10 * NS_PER_SEC)

static struct card_sample *sample_at(struct recorded_card *card, uint64_t ns)
{
	struct card_sample *sample;

	if (card->samples.count && ns % SAMPLE_NS) {
		sample = &card->samples.items[card->samples.count - 1];
		if (sample->until_ns == ns)
			return sample;
	}
	sample = vec_add(&card->samples);
	sample->since_ns = ns;
	for (int i = 0; i < SAMPLE_FIGURES; i++) {
		sample->means[i] = sample->peaks[i] = NAN;
		card->known_ns[i] = 0;
	}
	return sample;
}

/* Takes the card's latest figures to hold for that time. */
static void add_latest(struct recorded_card *card, uint64_t since_ns, uint64_t until_ns)
{
	while (since_ns < until_ns) {
		struct card_sample *sample = sample_at(card, since_ns);
		double length_ns;

		sample->until_ns = min_u64(until_ns, since_ns - since_ns % SAMPLE_NS + SAMPLE_NS);
		length_ns = sample->until_ns - since_ns;
		since_ns = sample->until_ns;
		for (int i = 0; i < SAMPLE_FIGURES; i++) {
			double value = card->latest[i];
			double mean = card->known_ns[i] ? sample->means[i] : value;

			if (isnan(value))
				continue;
			card->known_ns[i] += length_ns;
			sample->means[i] = mean + (value - mean) * length_ns / card->known_ns[i];
			sample->peaks[i] = fmax(sample->peaks[i], value);
		}
	}
}

static void set_text(struct recorded_card *card, char *text, size_t size, const char *new)
{
	if (strncmp(text, new, size - 1) != 0) {
		copy_text(text, size, new);
		card->id = 0;
	}
}

static void describe(struct recorded_card *card, const struct drmscope_record *device)
{
	double total_bytes = number_or(device, DRMSCOPE_MEMORY_TOTAL_BYTES, NAN);
	struct stored_card *stored = &card->stored;

	if (!*stored->address)
		stored->memory_total_bytes = NAN;
	set_text(card, stored->address, sizeof(stored->address), card->series.labels);
	set_text(card, stored->node, sizeof(stored->node), text_or(device, DRMSCOPE_CARD, ""));
	set_text(card, stored->driver, sizeof(stored->driver),
		 text_or(device, DRMSCOPE_DRIVER, ""));
	set_text(card, stored->name, sizeof(stored->name), text_or(device, DRMSCOPE_NAME, ""));
	if (!isnan(total_bytes) && total_bytes != stored->memory_total_bytes) {
		stored->memory_total_bytes = total_bytes;
		card->id = 0;
	}
}

void recorded_cards_update(struct series_table *cards, const struct recorded_reading *reading)
{
	const struct period *period = &reading->period;
	uint64_t interval_ns = u64_or(reading->report, DRMSCOPE_INTERVAL_NS, UINT64_MAX);
	uint64_t idle_until_ns = sub_u64(period->until_ns, interval_ns);

	/* The report's interval leaves out the time for which an idle machine was not read. */
	if (idle_until_ns < period->since_ns + NS_PER_MS)
		idle_until_ns = period->since_ns;
	for_each_record(device, reading->report, DRMSCOPE_SCOPE_DEVICE) {
		struct recorded_card *card =
			series_get(cards, text_or(device, DRMSCOPE_ID, ""), sizeof(*card));

		if (!reading->is_gap && *card->stored.address)
			add_latest(card, period->since_ns, idle_until_ns);
		describe(card, device);
		for (int i = 0; i < SAMPLE_FIGURES; i++)
			card->latest[i] = number_or(device, sample_figures[i].metric, NAN) *
					  sample_figures[i].scale;
		if (!reading->is_gap)
			add_latest(card, idle_until_ns, period->until_ns);
	}
}

void recorded_cards_write(struct series_table *cards, struct database *db)
{
	size_t most = 0;

	series_for_each(struct recorded_card, card, cards) {
		if (!card->id)
			card->id = store_put_card(db, &card->stored);
		most = max_u64(most, card->samples.count);
	}
	/* In order of time, so that each goes at the end of the table. */
	for (size_t i = 0; i < most; i++)
		series_for_each(struct recorded_card, card, cards)
			if (i < card->samples.count)
				store_put_sample(db, card->id, &card->samples.items[i]);
}

void recorded_cards_written(struct series_table *cards, bool committed, uint64_t now_ns)
{
	series_for_each(struct recorded_card, card, cards) {
		size_t count = card->samples.count;

		if (!committed) {
			card->id = 0;
			continue;
		}
		card->samples.count = 0;
		/* The next reading may add to the last one. */
		if (count && card->samples.items[count - 1].until_ns == now_ns &&
		    now_ns % SAMPLE_NS)
			card->samples.items[card->samples.count++] = card->samples.items[count - 1];
	}
}

void recorded_cards_free(struct series_table *cards)
{
	series_for_each(struct recorded_card, card, cards)
		vec_free(&card->samples);
	series_table_free(cards);
}
