// SPDX-License-Identifier: MIT
/* The page's frame: what was measured, the verdict, and the order of the sections. */
#include "common/format.h"
#include "format/html_parts.h"

/* A second defence, in case a name is ever left unescaped. img-src allows the empty icon. */
#define POLICY                                                                            \
	"default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; " \
	"form-action 'none'"

static const char *const scopes[SCOPE_KINDS] = {
	[SCOPE_TREE] = "the command's process tree",
	[SCOPE_CGROUP] = "the command's cgroup",
	[SCOPE_DEVICE] = "the whole device, as an estimate",
};

static void put_list(FILE *out, const char *id, const char *title, const word_list *items)
{
	if (!items->count)
		return;
	fprintf(out, "<section id=\"%s\">\n<h2>%s</h2>\n<ul>\n", id, title);
	vec_for_each(item, items)
		html_wrap(out, "<li>", *item, "</li>\n");
	fputs("</ul>\n</section>\n", out);
}

static void put_waits(FILE *out, const struct measure_result *result)
{
	put_list(out, "longest_waits", "Longest waits", &result->longest_waits);
}

static const result_writer sections[] = {
	html_write_headlines,
	html_write_checks,
	html_write_changes,
	html_write_phases,
	put_waits,
	html_write_timeline,
	html_write_histograms,
	html_write_processes,
	html_write_kernels,
	html_write_figures,
	html_write_runs,
};

/* The quotes show where an argument begins and ends. */
static void put_command(FILE *out, const struct series *series)
{
	vec_for_each(word, &series->command) {
		const char *quote = **word && !strchr(*word, ' ') ? "" :
				    strchr(*word, '\'')		  ? "&quot;" :
								    "&#39;";

		if (word != series->command.items)
			putc(' ', out);
		html_wrap(out, quote, *word, quote);
	}
}

void html_begin(FILE *out, const char *title)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<link rel=\"icon\" href=\"data:,\">\n<title>",
	      out);
	html_wrap(out, "", title, "</title>\n");
	fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", html_style);
}

void html_end(FILE *out)
{
	fputs("</main>\n<footer>drmscope " DRMSCOPE_VERSION "</footer>\n</body>\n</html>\n", out);
}

static void put_fact(FILE *out, const char *label, const char *text)
{
	if (!text)
		return;
	fprintf(out, "<div><dt>%s</dt>", label);
	html_wrap(out, "<dd>", text, "</dd></div>\n");
}

static void put_header(FILE *out, const struct measure_result *result, const char *subcommand)
{
	const struct series *series = &result->series;
	const struct drmscope_value time = { .metric = DRMSCOPE_TIME, .u64 = series->time_ns };
	char buffer[FORMAT_BYTES];

	fprintf(out, "<header>\n<p><small>drmscope %s</small></p>\n<h1>", subcommand);
	put_command(out, series);
	fprintf(out, "%s</h1>\n<dl>\n", series->command.count ? "" : "GPU activity");
	put_fact(out, "Started", series->time_ns ? format_exact(buffer, &time) : NULL);
	put_fact(out, "Kernel", series->kernel);
	put_fact(out, "Counted",
		 result->is_recording ? "every process of the machine" : scopes[series->scope]);
	if (result->verdict)
		put_fact(out, "Runs", number_format(series->runs.count).text);
	else if (series->runs.count && series->runs.items->status != STATUS_UNKNOWN)
		put_fact(out, "Exit status", number_format(series->runs.items->status).text);
	if (result->baseline.command.count) {
		fprintf(out, "<div><dt>Baseline, %zu runs</dt><dd><code>",
			result->baseline.runs.count);
		put_command(out, &result->baseline);
		fputs("</code></dd></div>\n", out);
	}
	fputs("</dl>\n</header>\n", out);
}

static void put_verdict(FILE *out, const struct measure_result *result)
{
	const char *name = verdict_names[result->verdict];

	fprintf(out, "<section id=\"verdict\" class=\"%s\">\n<h2>", name);
	for (; *name; name++)
		putc(*name == '_' ? ' ' : *name, out);
	html_wrap(out, "</h2>\n<p>",
		  result->verdict == VERDICT_PASS && result->checks.count > 1 ?
			  "every check holds" :
			  result->reason,
		  "</p>\n</section>\n");
}

void result_write_html(FILE *out, const struct measure_result *result)
{
	const char *subcommand = result->is_recording ? "record" : result->verdict ? "gate" : "run";
	char title[2 * sizeof(struct short_text)];

	snprintf(title, sizeof(title), "%s%sdrmscope %s %s",
		 result->verdict ? verdict_names[result->verdict] : "", result->verdict ? ": " : "",
		 subcommand, series_title(&result->series).text);
	html_begin(out, title);
	put_header(out, result, subcommand);
	fputs("<main>\n", out);
	if (result->verdict)
		put_verdict(out, result);
	put_list(out, "notes", "Notes", &result->notes);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		sections[i](out, result);
	html_end(out);
}
