// SPDX-License-Identifier: MIT
/* Warnings about a card. Each is spelled out, so that none depends on colour. */
#include <stdarg.h>

#include "base/clock.h"
#include "cmd/top/top.h"

#define OLD_SENSORS_NS (2 * NS_PER_SEC)
#define MAX_ALERTS     8
#define ALERT_BYTES    160

struct alert {
	char text[ALERT_BYTES];
	const char *word; /* shown if the text does not fit; may be NULL */
	unsigned int style;
};

static void PRINTF_LIKE(4, 5) set_alert(struct alert *alert, const char *word, unsigned int style,
					const char *format, ...)
{
	va_list args;

	alert->word = word;
	alert->style = style;
	va_start(args, format);
	vsnprintf(alert->text, sizeof(alert->text), format, args);
	va_end(args);
}

static void set_throttled(struct alert *alert, const struct drmscope_record *device)
{
	char separator = ':';

	set_alert(alert, "THROTL", STYLE_WARNING, "THROTTLED");
	for_each_member(reason, device, DRMSCOPE_THROTTLE_REASONS) {
		size_t used = strlen(alert->text);

		if (!reason->u64)
			continue;
		snprintf(alert->text + used, ALERT_BYTES - used, "%c %s", separator, reason->label);
		separator = ',';
	}
}

/* Lists the card's alerts, the most serious first, and returns their number. */
static int list_alerts(struct alert alerts[MAX_ALERTS], const struct drmscope_record *device)
{
	const struct drmscope_record *ring = card_stuck_ring(device);
	const char *accuracy = text_or(device, DRMSCOPE_BUSY_ACCURACY, "");
	double ecc_errors = figure_of(device, DRMSCOPE_ECC_UNCORRECTED_ERRORS);
	double unattributed = card_unattributed_percent(device);
	double lost = figure_of(device, DRMSCOPE_LOST_EVENTS);
	double age_ns = figure_of(device, DRMSCOPE_SENSOR_AGE_NS);
	struct alert *next = alerts;
	char buffer[FORMAT_BYTES];

	if (ring)
		set_alert(next++, "STUCK", STYLE_ALARM, "STUCK %s: %s on %s",
			  format_short(buffer, valid_value(ring, DRMSCOPE_RUNNING_FOR_NS)),
			  text_or(ring, DRMSCOPE_OWNER_NAME, "a job"),
			  text_or(ring, DRMSCOPE_NAME, ""));
	if (card_is_suspended(device))
		set_alert(next++, "ASLEEP", STYLE_ASLEEP, "ASLEEP");
	if (ecc_errors > 0)
		set_alert(next++, "ECC", STYLE_RED | STYLE_BOLD, "%.0f uncorrected ECC",
			  ecc_errors);
	if (is_true(device, DRMSCOPE_THROTTLED))
		set_throttled(next++, device);
	if (unattributed)
		set_alert(next++, "UNATTR", STYLE_MAGENTA | STYLE_BOLD, "%.0f%% unattributed",
			  unattributed);
	if (lost > 0)
		set_alert(next++, "LOST", STYLE_YELLOW, "%.0f events lost", lost);
	if (age_ns >= OLD_SENSORS_NS)
		set_alert(next++, "OLD", STYLE_YELLOW, "sensors %s old",
			  format_figure(buffer, DRMSCOPE_SENSOR_AGE_NS, age_ns));
	if (has_suffix(accuracy, "_bound"))
		set_alert(next++, NULL, STYLE_DIM, "busy is at %s this",
			  streq(accuracy, "upper_bound") ? "most" : "least");
	return next - alerts;
}

void put_alerts(struct pen *pen, const struct drmscope_record *device)
{
	struct alert alerts[MAX_ALERTS];
	int count = list_alerts(alerts, device);

	for (int i = 0; i < count; i++) {
		const char *text = alerts[i].text;
		struct pen part;

		if (i && pen_measure(pen, text) + 2 > pen_room(pen))
			text = alerts[i].word;
		if (!text || (i && pen_measure(pen, text) + 2 > pen_room(pen)))
			continue;
		part = pen_take_right(pen, pen_measure(pen, text) + 2);
		pen_take(&part, 1);
		pen_text(&part, alerts[i].style, text);
	}
}

void put_worst_alert(struct pen *pen, const struct drmscope_record *device)
{
	struct alert alerts[MAX_ALERTS];

	if (list_alerts(alerts, device) && alerts->word)
		pen_text(pen, alerts->style,
			 pen_measure(pen, alerts->text) <= pen_room(pen) ? alerts->text :
									   alerts->word);
}
