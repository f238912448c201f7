// SPDX-License-Identifier: MIT
/* What is wrong with a card, or odd about its figures. Words say it, so that colour need not. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "cmd/top/draw.h"

#define OLD_SENSORS_NS (2 * NS_PER_SEC)
#define ALERT_BYTES    160

static bool say_asleep(char *text, const struct node *card)
{
	snprintf(text, ALERT_BYTES, "ASLEEP");
	return card_sleeps(card);
}

static bool say_stuck(char *text, const struct node *card)
{
	const struct node *ring = card_stuck_ring(card);
	char age[FORMAT_BYTES];
	const char *owner;

	if (!ring)
		return false;
	owner = node_text(ring, DRMSCOPE_OWNER_NAME);
	snprintf(text, ALERT_BYTES, "STUCK %s: %s on %s",
		 spell(age, DRMSCOPE_RUNNING_FOR_NS, node_number(ring, DRMSCOPE_RUNNING_FOR_NS)),
		 *owner ? owner : "a job", node_text(ring, DRMSCOPE_NAME));
	return true;
}

static bool say_count(char *text, const char *what, double count)
{
	char buffer[FORMAT_BYTES];

	if (!(count > 0))
		return false;
	snprintf(text, ALERT_BYTES, "%s%s", spell_whole(buffer, count, ""), what);
	return true;
}

static bool say_ecc(char *text, const struct node *card)
{
	return say_count(text, " uncorrected ECC",
			 node_number(card, DRMSCOPE_ECC_UNCORRECTED_ERRORS));
}

static bool say_throttled(char *text, const struct node *card)
{
	char separator = ':';

	if (!node_flag(card, DRMSCOPE_THROTTLED))
		return false;
	snprintf(text, ALERT_BYTES, "THROTTLED");
	for_each_member(reason, card, DRMSCOPE_THROTTLE_REASONS) {
		size_t used = strlen(text);

		if (!reason->u64)
			continue;
		snprintf(text + used, ALERT_BYTES - used, "%c %s", separator, reason->label);
		separator = ',';
	}
	return true;
}

static bool say_unattributed(char *text, const struct node *card)
{
	return say_count(text, "% unattributed", card_unattributed_percent(card));
}

static bool say_lost(char *text, const struct node *card)
{
	return say_count(text, " events lost", node_number(card, DRMSCOPE_LOST_EVENTS));
}

static bool say_old(char *text, const struct node *card)
{
	double age_ns = node_number(card, DRMSCOPE_SENSOR_AGE_NS);
	char age[FORMAT_BYTES];

	if (!(age_ns >= OLD_SENSORS_NS))
		return false;
	snprintf(text, ALERT_BYTES, "sensors %s old", spell(age, DRMSCOPE_SENSOR_AGE_NS, age_ns));
	return true;
}

static bool say_inexact(char *text, const struct node *card)
{
	const char *accuracy = node_text(card, DRMSCOPE_BUSY_ACCURACY);

	if (!has_suffix(accuracy, "_bound"))
		return false;
	snprintf(text, ALERT_BYTES, "busy is at %s", *accuracy == 'u' ? "most this" : "least this");
	return true;
}

/* The gravest come first. */
static const struct alert {
	bool (*say)(char *text, const struct node *card);
	const char *word;
	unsigned int style;
} alerts[] = {
	{ say_stuck, "STUCK", STYLE_ALARM },
	{ say_asleep, "ASLEEP", STYLE_ASLEEP },
	{ say_ecc, "ECC", STYLE_RED | STYLE_BOLD },
	{ say_throttled, "THROTL", STYLE_WARNING },
	{ say_unattributed, "UNATTR", STYLE_MAGENTA | STYLE_BOLD },
	{ say_lost, "LOST", STYLE_YELLOW },
	{ say_old, "OLD", STYLE_YELLOW },
	{ say_inexact, NULL, STYLE_DIM },
};

void put_alerts(struct pen *pen, const struct node *card)
{
	char text[ALERT_BYTES];
	bool first = true;

	for (size_t i = 0; i < ARRAY_SIZE(alerts); i++) {
		const char *shown = text;
		struct pen part;

		if (!alerts[i].say(text, card))
			continue;
		if (!first && pen_measure(pen, text) + 2 > pen_room(pen))
			shown = alerts[i].word;
		if (!shown || (!first && pen_measure(pen, shown) + 2 > pen_room(pen)))
			continue;
		part = pen_take_right(pen, pen_measure(pen, shown) + 2);
		pen_take(&part, 1);
		pen_text(&part, alerts[i].style, shown);
		first = false;
	}
}

void put_status(struct pen *pen, const struct node *card)
{
	char text[ALERT_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(alerts); i++) {
		if (alerts[i].word && alerts[i].say(text, card)) {
			pen_text(pen, alerts[i].style,
				 pen_measure(pen, text) <= pen_room(pen) ? text : alerts[i].word);
			return;
		}
	}
}
