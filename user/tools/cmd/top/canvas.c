// SPDX-License-Identifier: MIT
#include "cmd/top/canvas.h"

#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/text.h"

#define ESCAPE_WIDTH 4 /* \xNN */

static const wchar_t unicode_glyphs[GLYPH_COUNT + 1] = L"─■▒×··_z…▲▼▁▂▃▄▅▆▇█";
static const unsigned char ascii_glyphs[GLYPH_COUNT + 1] = "-|?x. _z~^v...:::##";

struct area area_take(struct area *area, int lines)
{
	struct area top = *area;

	top.height = clamp_int(lines, 0, area->height);
	area->y += top.height;
	area->height -= top.height;
	return top;
}

struct pen canvas_pen(const struct canvas *canvas, struct area area, int line)
{
	struct pen pen = { .at = canvas->cells, .end = canvas->cells, .canvas = canvas };
	int y = area.y + line;

	if (line >= 0 && line < area.height && y >= 0 && y < canvas->height && area.x >= 0 &&
	    area.x < canvas->width) {
		pen.at += y * canvas->width + area.x;
		pen.end = pen.at + clamp_int(area.width, 0, canvas->width - area.x);
	}
	return pen;
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->at += clamp_int(width, 0, pen_room(pen));
	part.end = pen->at;
	return part;
}

struct pen pen_take_right(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->end -= clamp_int(width, 0, pen_room(pen));
	part.at = pen->end;
	return part;
}

static struct cell cell_of(const struct pen *pen, unsigned int style, uint32_t code)
{
	return (struct cell){ .code = code, .style = pen->style ? pen->style : style };
}

static struct cell glyph_cell(const struct pen *pen, unsigned int style, enum glyph glyph)
{
	return cell_of(pen, style,
		       pen->canvas->unicode ? (uint32_t)unicode_glyphs[glyph] :
					      ascii_glyphs[glyph]);
}

static void put(struct pen *pen, unsigned int style, uint32_t code)
{
	*pen->at++ = cell_of(pen, style, code);
}

static bool is_plain(unsigned char byte)
{
	return byte >= ' ' && byte <= '~';
}

/* Writes the printable ASCII at the start of @text, which is nearly always all of it. */
static const char *put_plain(struct pen *pen, unsigned int style, const char *text)
{
	struct cell cell = cell_of(pen, style, 0), *at = pen->at, *end = pen->end;

	for (; at < end && is_plain(*text); text++) {
		cell.code = (unsigned char)*text;
		*at++ = cell;
	}
	pen->at = at;
	return text;
}

/* Reads one character and returns its width. For a byte that must be escaped, returns -1. */
static int next_character(const struct pen *pen, const char **text, uint32_t *code)
{
	unsigned char byte = **text;
	size_t length;
	int width;

	if (is_plain(byte)) {
		*code = byte;
		++*text;
		return 1;
	}
	length = pen->canvas->unicode ? utf8_decode(*text, code) : 0;
	if (length && !text_is_control(*code) && (width = wcwidth(*code)) >= 0) {
		*text += length;
		return width;
	}
	*code = byte;
	++*text;
	return -1;
}

int pen_measure(const struct pen *pen, const char *text)
{
	int total = 0;

	for (; is_plain(*text); text++)
		total++;
	while (*text) {
		uint32_t code;
		int width = next_character(pen, &text, &code);

		total += width < 0 ? ESCAPE_WIDTH : width;
	}
	return total;
}

/* Writes an ellipsis. If the line is full, it replaces the @last character. */
static void put_more(struct pen *pen, unsigned int style, struct cell *last)
{
	if (!pen_room(pen) && last) {
		pen->at = last;
		pen_fill(pen, last->style);
	}
	pen_glyphs(pen, style, GLYPH_MORE, 1);
	pen->at = pen->end;
}

void pen_text(struct pen *pen, unsigned int style, const char *text)
{
	const char *rest = put_plain(pen, style, text);
	struct cell *last = rest > text ? pen->at - 1 : NULL;

	for (text = rest; *text;) {
		uint32_t code;
		int width = next_character(pen, &text, &code);

		if ((width < 0 ? ESCAPE_WIDTH : width) > pen_room(pen)) {
			put_more(pen, style, last);
			return;
		}
		if (width < 0) {
			put(pen, style, '\\');
			put(pen, style, 'x');
			put(pen, style, "0123456789abcdef"[code >> 4]);
			last = pen->at;
			put(pen, style, "0123456789abcdef"[code & 15]);
		} else if (width) {
			last = pen->at;
			put(pen, style, code);
			if (width > 1)
				*pen->at++ = (struct cell){ .covered = true };
		} else if (last && !last->mark) {
			last->mark = code;
		}
	}
}

void pen_printf(struct pen *pen, unsigned int style, const char *format, ...)
{
	char text[512];
	va_list args;

	if (!pen_room(pen))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, style, text);
}

void pen_right(struct pen *pen, unsigned int style, const char *text)
{
	struct pen part = pen_take_right(pen, pen_measure(pen, text));

	pen_text(&part, style, text);
}

void pen_glyphs(struct pen *pen, unsigned int style, enum glyph glyph, int count)
{
	const struct cell cell = glyph_cell(pen, style, glyph);
	struct cell *at = pen->at, *end = at + clamp_int(count, 0, pen_room(pen));

	while (at < end)
		*at++ = cell;
	pen->at = at;
}

void pen_bar(struct pen *pen, unsigned int style, int eighths)
{
	const struct cell full = glyph_cell(pen, style, GLYPH_COUNT - 1);
	struct cell *cells = pen->canvas->cells;
	int width = pen->canvas->width, at = pen->at - cells;

	if (!pen_room(pen))
		return;
	for (; eighths >= 8 && at >= 0; eighths -= 8, at -= width)
		cells[at] = full;
	if (eighths > 0 && at >= 0)
		cells[at] = glyph_cell(pen, style, GLYPH_EIGHTH + eighths - 1);
	pen->at++;
}

void pen_fill(const struct pen *pen, unsigned int style)
{
	for (struct cell *cell = pen->at; cell < pen->end; cell++)
		*cell = (struct cell){ .style = style };
}
