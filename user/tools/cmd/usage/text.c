// SPDX-License-Identifier: MIT
/* The table, and the report of one job. Names are untrusted, and are escaped. */
#include <limits.h>

#include "base/text.h"
#include "cmd/usage/usage.h"
#include "common/format.h"

#define ESCAPED_BYTES (4 * PATH_MAX)
#define PLOT_LINES    4

struct table {
	FILE *out; /* NULL while the widths are measured */
	int figure_widths[COLUMN_COUNT], attribute_widths[ATTRIBUTE_COUNT];
};

static void put_escaped(FILE *out, const char *text)
{
	char escaped[ESCAPED_BYTES];

	fputs(text_escape(escaped, sizeof(escaped), text), out);
}

static void put_note(FILE *out, const char *note)
{
	put_escaped(out, note);
	putc('\n', out);
}

/* With no @sum, the headings. */
static void put_line(struct table *table, const struct usage_result *result,
		     const struct usage_sum *sum)
{
	char escaped[ESCAPED_BYTES];

	for_each_attribute(i, result, heading) {
		int *width = &table->attribute_widths[i];

		text_escape(escaped, sizeof(escaped),
			    sum ? attribute_text(sum, i) : attribute_names[i].heading);
		if (table->out)
			fprintf(table->out, "%s%*s", escaped, *width - (int)text_width(escaped),
				"");
		else
			*width = max_u64(*width, text_width(escaped) + 2);
	}
	for (enum usage_column i = 0; i < COLUMN_COUNT; i++) {
		struct cell cell = sum ? figure_cell(sum, i) : (struct cell){ "" };
		const char *text = sum ? cell.text : column_headings[i];
		int *width = &table->figure_widths[i];

		if (table->out)
			fprintf(table->out, "%*s%s", *width, text,
				i + 1 < COLUMN_COUNT ? "  " : "\n");
		else
			*width = max_u64(*width, strlen(text));
	}
}

static void put_lines(struct table *table, const struct usage_result *result)
{
	put_line(table, result, NULL);
	for (size_t i = 0; i < result->row_count; i++)
		put_line(table, result, result->rows[i]);
}

void usage_write_table(FILE *out, const struct usage_result *result)
{
	const char *title = result->is_idle_list ? "Cards held and hardly used" : "GPU use";
	struct table table = { 0 };

	if (!result->row_count)
		title = result->is_idle_list ? "No idle holder of a card is recorded" :
					       "No GPU use is recorded";
	fprintf(out, "%s from %s to %s%s\n", title, time_cell(result->since_ns).text,
		time_cell(result->until_ns).text, result->row_count ? "\n" : ".");
	if (result->row_count) {
		put_lines(&table, result);
		table.out = out;
		put_lines(&table, result);
		putc('\n', out);
	}
	usage_each_note(out, result, put_note);
}

/* In ASCII, since an epilog has no locale and its output goes to a file or a mail. */
static void put_plot(FILE *out, const struct usage_chart *chart, double cards)
{
	for (int line = PLOT_LINES - 1; line >= 0; line--) {
		fprintf(out, "  %3d%% |", 100 * (line + 1) / PLOT_LINES);
		for (size_t step = 0; step < chart->steps; step++) {
			double load = chart->busy_ns[0][step] / chart->step_ns / cards;
			double filled = load * PLOT_LINES - line;

			putc(filled > 0.75 ? '#' :
			     filled > 0.25 ? ':' :
			     filled > 0	   ? '.' :
					     ' ',
			     out);
		}
		fputs("|\n", out);
	}
	fprintf(out, "        Each column is %s.\n", duration_cell(chart->step_ns).text);
}

void usage_write_job(FILE *out, const struct usage_result *result, const struct query *users)
{
	const struct usage_sum *job = result->rows[0];
	const struct query *query = result->query;
	size_t cards = usage_sum_cards(job);
	char buffer[FORMAT_BYTES];

	fputs("Job ", out);
	put_escaped(out, attribute_text(job, ATTRIBUTE_SLURM_JOB));
	vec_for_each(user, &users->sums.all) {
		fputs(user == users->sums.all.items ? " of " : ", ", out);
		put_escaped(out, attribute_text(*user, ATTRIBUTE_USER));
	}
	fprintf(out, ", on %zu card%s from %s to %s\n\n", cards, plural(cards),
		time_cell(query->first_ns).text, time_cell(query->last_ns).text);
	fprintf(out, "  GPU time     %s in %s GPU jobs\n", figure_cell(job, COLUMN_BUSY).text,
		figure_cell(job, COLUMN_JOBS).text);
	fprintf(out, "  Efficiency   %s of the %s for which it held the card%s\n",
		figure_cell(job, COLUMN_USED).text, figure_cell(job, COLUMN_HELD).text,
		plural(cards));
	fprintf(out, "  Peak memory  %s on one card; %s in all\n",
		format_figure(buffer, DRMSCOPE_MEMORY_USED_BYTES, job->figures[USE_PEAK_BYTES]),
		figure_cell(job, COLUMN_MEMORY).text);
	fprintf(out, "  Energy       %s\n", figure_cell(job, COLUMN_ENERGY).text);
	fprintf(out, "  Waiting      %s, of which %s behind others\n\n",
		figure_cell(job, COLUMN_WAIT).text, figure_cell(job, COLUMN_WAIT_OTHERS).text);
	if (!isnan(job->figures[USE_BUSY_NS])) {
		put_plot(out, &result->chart, cards);
		putc('\n', out);
	}
	usage_each_note(out, result, put_note);
}
