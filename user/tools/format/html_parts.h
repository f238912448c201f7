/* SPDX-License-Identifier: MIT */
/* The parts of the web page, which has no script and fetches nothing. */
#ifndef FORMAT_HTML_PARTS_H
#define FORMAT_HTML_PARTS_H

#include "format/result.h"

extern const char html_style[];

/* All that comes before the header, and all from the end of <main> on. */
void html_begin(FILE *out, const char *title);
void html_end(FILE *out);

/* Each writes a section, or nothing if the result has nothing for it. */
void html_write_checks(FILE *out, const struct measure_result *result);
void html_write_changes(FILE *out, const struct measure_result *result);
void html_write_phases(FILE *out, const struct measure_result *result);
void html_write_headlines(FILE *out, const struct measure_result *result);
void html_write_timeline(FILE *out, const struct measure_result *result);
void html_write_histograms(FILE *out, const struct measure_result *result);
void html_write_processes(FILE *out, const struct measure_result *result);
void html_write_kernels(FILE *out, const struct measure_result *result);
void html_write_figures(FILE *out, const struct measure_result *result);
void html_write_runs(FILE *out, const struct measure_result *result);

/* Writes the untrusted @text, escaped for HTML or XML, between two pieces of markup. */
void html_wrap(FILE *out, const char *before, const char *text, const char *after);
/* A rounded figure, with its exact value in an attribute; a dash for NaN. */
void html_figure(FILE *out, enum quantity quantity, double value);
void html_cell(FILE *out, enum quantity quantity, double value);
/* The reason why a figure is unavailable. */
void html_unavailable(FILE *out, const char *why);
/* An item of a legend, in the colour of @class. */
void html_key(FILE *out, const char *class, const char *label);

/*
 * A chart. Positions are percentages of its box, so that it fits any width while its text and dots
 * keep their size.
 */
struct plot {
	FILE *out;
	double low, high; /* the ends of the vertical axis */
};

/* Draws a vertical axis that takes in @low and @high. @label is for screen readers. */
struct plot plot_begin(FILE *out, const char *label, enum quantity quantity, double low,
		       double high);
double plot_y(const struct plot *plot, double value);
void plot_rule(const struct plot *plot, const char *class, double value);
void plot_x_label(const struct plot *plot, double x, const char *text);
void plot_end(const struct plot *plot);

/* The least of 1, 2 and 5 times a power of ten that is at least @least. */
double round_step(double least);

#endif
