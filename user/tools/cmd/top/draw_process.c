// SPDX-License-Identifier: MIT
/* The page of one process: where its time goes, and who is in its way. */
#include "cmd/top/top.h"

#define LABEL_WIDTH 10
#define GAP	    2
/* By how much the busy share must exceed the running time before the page says so. */
#define UNSEEN_PERCENT 20

static const struct {
	unsigned int style;
	enum glyph glyph;
} looks[PART_COUNT] = {
	[PART_RUNNING] = { STYLE_GREEN, GLYPH_FILLED },
	[PART_BEHIND] = { STYLE_RED, GLYPH_UNATTRIBUTED },
	[PART_BLOCKED] = { STYLE_YELLOW, GLYPH_BLOCKED },
	[PART_STARVED] = { STYLE_DIM, GLYPH_EMPTY },
};

static void put_fact(struct pen *pen, const char *name, enum drmscope_metric metric, double number)
{
	char buffer[FORMAT_BYTES];

	pen_printf(pen, STYLE_DIM, "%s ", name);
	pen_printf(pen, STYLE_BOLD, "%s  ", format_figure(buffer, metric, number));
}

static void write_header(struct page_writer *page, const struct view *view,
			 const struct process_details *details)
{
	const struct tenant *tenant = table_inspected(view);
	char title[WHY_TEXT_BYTES];
	struct pen pen;

	snprintf(title, sizeof(title), "%u %.64s  %.400s", view->inspection.target.pid,
		 tenant ? tenant->user : "",
		 tenant && tenant_is_live(tenant) ? table_name(tenant) : "(exited)");
	page_section(page, title);
	pen = page_line(page);
	put_fact(&pen, "GPU", DRMSCOPE_BUSY_PERCENT, tenant ? tenant->figures[FIELD_BUSY] : NAN);
	put_fact(&pen, "GPU memory", DRMSCOPE_MEMORY_USED_BYTES,
		 tenant ? tenant->figures[FIELD_MEMORY] : NAN);
	put_fact(&pen, "CPU", DRMSCOPE_BUSY_PERCENT, details ? details->cpu_percent : NAN);
	put_fact(&pen, "host memory", DRMSCOPE_MEMORY_USED_BYTES,
		 details ? details->host_bytes : NAN);
}

static void write_split(struct page_writer *page, const struct why_report *report)
{
	struct pen bar = page_line(page), legend = page_line(page),
		   label = pen_take(&bar, LABEL_WIDTH);
	char buffer[FORMAT_BYTES];
	int widths[PART_COUNT];

	pen_printf(&label, STYLE_DIM, "in %s",
		   format_figure(buffer, DRMSCOPE_INTERVAL_NS, report->wall_ns));
	pen_take(&legend, LABEL_WIDTH);
	why_bar_widths(report, pen_room(&bar), widths);
	for (enum part part = 0; part < PART_COUNT; part++) {
		const struct why_figure *figure = &report->parts[part];

		pen_glyphs(&bar, looks[part].style, looks[part].glyph, widths[part]);
		pen_glyphs(&legend, looks[part].style, looks[part].glyph, 1);
		pen_printf(&legend, STYLE_PLAIN, " %s %s  ", part_styles[part].name,
			   format_whole(buffer,
					figure->reason == DRMSCOPE_VALID ?
						100.0 * figure->ns / report->wall_ns :
						NAN,
					"%"));
	}
}

static void draw_longest(const struct canvas *canvas, struct area area, const char *title,
			 unsigned int style, struct plot plot)
{
	struct pen pen = canvas_pen(canvas, area_take(&area, 1), 0);
	char buffer[FORMAT_BYTES];

	plot_raise_ceiling(&plot, area.width);
	pen_right(&pen, STYLE_BOLD,
		  format_figure(buffer, DRMSCOPE_WAIT_NS, plot_point(&plot, 0)->mean));
	pen_text(&pen, style | STYLE_BOLD, title);
	pen = canvas_pen(canvas, area, area.height - 1);
	put_plot(&pen, plot, style, area.height);
	pen = canvas_pen(canvas, area, 0);
	pen_text(&pen, STYLE_DIM, format_figure(buffer, DRMSCOPE_WAIT_NS, plot.ceiling));
}

static void write_list(struct page_writer *page, const char *title,
		       const char (*lines)[WHY_TEXT_BYTES], size_t count, size_t room)
{
	page_section(page, title);
	for (size_t i = 0; i < room; i++) {
		struct pen pen = page_line(page);

		pen_text(&pen, count ? STYLE_PLAIN : STYLE_DIM,
			 i < count ? lines[i] :
			 i	   ? "" :
				     "none");
	}
}

/* On xe, a process's busy share includes its long-running compute, which has no single jobs. */
static bool has_unseen_work(const struct tenant *tenant, const struct why_report *latest)
{
	return tenant && tenant->record && busy_is_from_counters(tenant->record) &&
	       latest->wall_ns &&
	       tenant->figures[FIELD_BUSY] >
		       100.0 * latest->parts[PART_RUNNING].ns / latest->wall_ns + UNSEEN_PERCENT;
}

void draw_process(const struct view *view, const struct canvas *canvas, struct area area)
{
	const struct process_details *details = &view->model.details;
	int list_room = clamp_int((area.height - 16) / 2, 1, LONGEST_KEPT), finding_line;
	struct page_writer page = { .canvas = canvas, .area = area };
	struct area left, right;
	struct pen pen;

	if (details->pid != view->inspection.target.pid)
		details = NULL;
	write_header(&page, view, details);
	pen = page_line(&page);
	finding_line = page.line;
	if (view->replay || (details && *details->problem)) {
		pen_text(&pen, STYLE_WARNING, "Its single jobs cannot be followed:");
		pen = page_line(&page);
		page_wrap(&page, &pen, 0, view->replay ? "this is a replay" : details->problem);
		return;
	}
	if (!details || !details->point_count) {
		pen_text(&pen, STYLE_PLAIN,
			 view->paused ? "Press p to go on." : "Following its jobs...");
		return;
	}
	page_wrap(&page, &pen, 0,
		  has_unseen_work(table_inspected(view), &details->latest) ?
			  "Some of its work has no times of single jobs, and shows as starved." :
			  details->finding);
	page.line = max_int(page.line, finding_line + 1);
	write_split(&page, &details->latest);
	write_split(&page, &details->report);

	left = (struct area){ area.x, area.y + page.line, (area.width - GAP) / 2,
			      max_int(0, area.height - page.line - 2 * (list_room + 1)) };
	right = left;
	right.x = area.x + area.width - left.width;
	draw_longest(canvas, left, "Longest wait", STYLE_RED,
		     (struct plot){ .points = details->waits, .count = details->point_count });
	draw_longest(canvas, right, "Longest job", STYLE_GREEN,
		     (struct plot){ .points = details->jobs, .count = details->point_count });
	page.line += left.height;
	write_list(&page, details->warning ? details->warning : "In its way", details->culprits,
		   details->culprit_count, list_room);
	write_list(&page, "Longest waits", details->longest_waits, details->wait_count, list_room);
}
