// SPDX-License-Identifier: MIT
#include "format/prometheus.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "common/file.h"
#include "common/message.h"

#define DECIMALS      9
#define DECIMAL_STEPS 1000000000

void prom_reserve(struct prom_text *text, size_t length)
{
	char *grown;

	text->capacity = max_u64(length + 1, text->capacity);
	grown = realloc(text->bytes, text->capacity);
	exit_unless_allocated(grown);
	text->bytes = grown;
}

static inline void append_bytes(struct prom_text *text, const char *bytes, size_t length)
{
	if (text->length + length >= text->capacity)
		prom_reserve(text, 2 * (text->length + length));
	memcpy(text->bytes + text->length, bytes, length);
	text->length += length;
	text->bytes[text->length] = '\0';
}

static inline void append_char(struct prom_text *text, char byte)
{
	append_bytes(text, &byte, 1);
}

void prom_append(struct prom_text *text, const char *string)
{
	append_bytes(text, string, strlen(string));
}

void prom_set(struct prom_text *text, const char *string)
{
	text->length = 0;
	prom_append(text, string);
}

int prom_save(const struct prom_text *text, const char *path)
{
	struct output_file file;
	size_t written;
	int err = output_file_open_shared(&file, path);

	if (!err)
		err = output_file_write(&file, (const uint8_t *)text->bytes, text->length,
					&written);
	if (!err)
		err = fchmod(file.fd, 0644) ? -errno : output_file_publish(&file, true);
	output_file_close(&file);
	return err;
}

void prom_free(struct prom_text *text)
{
	free(text->bytes);
	*text = (struct prom_text){ 0 };
}

/* The length of the character at @value if it needs no escaping, else 0. */
static size_t plain_length(const char *value)
{
	uint32_t code = (unsigned char)*value;
	size_t length;

	if (code < 0x7f)
		return code >= ' ' && code != '"' && code != '\\';
	length = utf8_decode(value, &code);
	return length && !text_is_control(code) ? length : 0;
}

/* Skips ASCII that needs no escaping, 16 bytes at a time, since a pod's path is 200 bytes long. */
static size_t plain_prefix(const char *value, size_t length)
{
	signed char step __attribute__((vector_size(16)));
	size_t run = 0;

	for (; run + sizeof(step) <= length; run += sizeof(step)) {
		uint64_t special[2];

		memcpy(&step, value + run, sizeof(step));
		step = (step < ' ') | (step == 0x7f) | (step == '"') | (step == '\\');
		memcpy(special, &step, sizeof(special));
		if (special[0] | special[1])
			break;
	}
	return run;
}

static void append_quoted(struct prom_text *text, const char *value)
{
	const char *end = value + strlen(value);

	append_char(text, '"');
	while (*value) {
		size_t run = plain_prefix(value, end - value), length;
		char escape[8];

		while ((length = plain_length(value + run)))
			run += length;
		append_bytes(text, value, run);
		value += run;
		if (!*value)
			break;
		if (*value == '"' || *value == '\\')
			snprintf(escape, sizeof(escape), "\\%c", *value);
		else
			snprintf(escape, sizeof(escape), "\\\\x%02x", *value & 0xff);
		prom_append(text, escape);
		value++;
	}
	append_char(text, '"');
}

static void append_label(struct prom_text *text, bool first, const char *name, const char *value)
{
	if (!first)
		append_char(text, ',');
	prom_append(text, name);
	append_char(text, '=');
	append_quoted(text, value);
}

void prom_label(struct prom_text *labels, const char *name, const char *value)
{
	if (value && *value)
		append_label(labels, !labels->length, name, value);
}

/* printf() takes ten times as long for a double, and a page is mostly numbers. */
void prom_number(struct prom_text *text, double value)
{
	char buffer[40], *end = buffer + sizeof(buffer), *at = end;
	uint64_t whole, fraction;
	int decimals = DECIMALS;

	if (!(fabs(value) < 0x1p63)) {
		snprintf(buffer, sizeof(buffer), "%.17g", value);
		prom_append(text, isnan(value) ? "NaN" : value == INFINITY ? "+Inf" : buffer);
		return;
	}
	whole = (uint64_t)fabs(value);
	fraction = fabs(value) > whole ? llround((fabs(value) - whole) * DECIMAL_STEPS) : 0;
	whole += fraction / DECIMAL_STEPS;
	fraction %= DECIMAL_STEPS;
	if (fraction) {
		for (; fraction % 10 == 0; decimals--)
			fraction /= 10;
		for (; decimals; decimals--, fraction /= 10)
			*--at = '0' + fraction % 10;
		*--at = '.';
	}
	do
		*--at = '0' + whole % 10;
	while (whole /= 10);
	if (value < 0)
		*--at = '-';
	append_bytes(text, at, end - at);
}

void prom_begin(struct prom_page *page, const struct prom_family *family)
{
	page->family = family;
	page->name_length = 0;
}

static void write_header(struct prom_page *page)
{
	static const char *const types[] = {
		[PROM_GAUGE] = "gauge",
		[PROM_COUNTER] = "counter",
		[PROM_HISTOGRAM] = "histogram",
		[PROM_INFO] = "gauge",
	};
	const struct prom_family *family = page->family;
	const char *const words[] = {
		"# HELP ", family->name,	" ",  family->help, "\n# TYPE ", family->name,
		" ",	   types[family->type], "\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		prom_append(&page->text, words[i]);
	page->name_length = strlen(family->name);
}

static inline void begin_line(struct prom_page *page)
{
	if (!page->name_length)
		write_header(page);
	append_bytes(&page->text, page->family->name, page->name_length);
}

static inline void end_line(struct prom_text *text, double value)
{
	append_char(text, ' ');
	prom_number(text, value);
	append_char(text, '\n');
}

void prom_histogram_sample(struct prom_page *page, const char *suffix,
			   const struct prom_text *labels, const struct prom_text *limit,
			   double value)
{
	struct prom_text *text = &page->text;

	begin_line(page);
	prom_append(text, suffix);
	append_char(text, '{');
	append_bytes(text, labels->bytes, labels->length);
	if (limit)
		append_bytes(text, limit->bytes, limit->length);
	append_char(text, '}');
	end_line(text, value);
}

void prom_sample(struct prom_page *page, const char *labels, const char *member, double value)
{
	const struct prom_family *family = page->family;
	struct prom_text *text = &page->text;

	if (family->type == PROM_INFO && !value)
		return;
	if (!family->member)
		member = NULL;
	begin_line(page);
	if (*labels || member) {
		append_char(text, '{');
		prom_append(text, labels);
		if (member)
			append_label(text, !*labels, family->member, member);
		append_char(text, '}');
	}
	end_line(text, family->type == PROM_INFO ? 1 : value * family->scale);
}
