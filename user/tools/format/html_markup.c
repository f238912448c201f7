// SPDX-License-Identifier: MIT
/* The page's small pieces: text, figures, and the frame of a chart. */
#include <math.h>

#include "base/text.h"
#include "format/html_parts.h"

#define MOST_TICKS 4

/* It is valid XML too, which cannot express a control character, U+FFFE or U+FFFF. */
static void html_text(FILE *out, const char *text)
{
	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (!length || text_is_control(code) || code == 0xfffe || code == 0xffff) {
			fprintf(out, "\\x%02x", *text++ & 0xff);
		} else if (strchr("&<>\"'", *text)) {
			fprintf(out, "&#%d;", *text++);
		} else {
			fwrite(text, 1, length, out);
			text += length;
		}
	}
}

void html_wrap(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	html_text(out, text ? text : "");
	fputs(after, out);
}

void html_figure(FILE *out, enum quantity quantity, double value)
{
	if (isnan(value))
		fputs("<span class=\"absent\">&ndash;</span>", out);
	else
		fprintf(out, "<data value=\"%s\">%s</data>", number_format(value).text,
			quantity_format(quantity, value).text);
}

void html_cell(FILE *out, enum quantity quantity, double value)
{
	fputs("<td>", out);
	html_figure(out, quantity, value);
	fputs("</td>", out);
}

void html_unavailable(FILE *out, const char *why)
{
	html_wrap(out, "<span class=\"absent\">&ndash; ", why, "</span>");
}

void html_key(FILE *out, const char *class, const char *label)
{
	fprintf(out, " <span class=\"key\"><i class=\"%s\"></i>%s</span>", class, label);
}

double round_step(double least)
{
	double power = pow(10, floor(log10(least))), lead = least / power;

	return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

static double tick_step(enum quantity quantity, double range)
{
	double least = range > 0 ? range / MOST_TICKS : 1;

	if (quantities[quantity].unit == DRMSCOPE_UNIT_BYTES)
		return exp2(ceil(log2(least)));
	return round_step(quantities[quantity].unit == DRMSCOPE_UNIT_NONE ? fmax(least, 1) : least);
}

struct plot plot_begin(FILE *out, const char *label, enum quantity quantity, double low,
		       double high)
{
	double step = tick_step(quantity, high - low), first = floor(low / step);
	/* The upper bound also covers a range so small that the division overflows. */
	int ticks = fmin(fmax(ceil(high / step) - first, 1), 2 * MOST_TICKS);
	const struct plot plot = { out, first * step, (first + ticks) * step };

	fprintf(out, "<svg class=\"plot\" role=\"img\" aria-label=\"%s\">\n", label);
	for (int i = 0; i <= ticks; i++) {
		double value = (first + i) * step;

		plot_rule(&plot, "grid", value);
		fprintf(out, "<text class=\"y\" x=\"-8\" y=\"%.2f%%\">%s</text>\n",
			plot_y(&plot, value), quantity_format(quantity, value).text);
	}
	return plot;
}

double plot_y(const struct plot *plot, double value)
{
	return 100 * (plot->high - value) / (plot->high - plot->low);
}

void plot_rule(const struct plot *plot, const char *class, double value)
{
	double y = plot_y(plot, value);

	fprintf(plot->out, "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>", class,
		y, y);
}

void plot_x_label(const struct plot *plot, double x, const char *text)
{
	fprintf(plot->out,
		"<line class=\"tick\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"100%%\" y2=\"104%%\"/>"
		"<text class=\"x\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>\n",
		x, x, x, text);
}

void plot_end(const struct plot *plot)
{
	fputs("</svg>\n", plot->out);
}
