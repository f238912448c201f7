// SPDX-License-Identifier: MIT
#include "format/prometheus.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

#define DECIMALS      9
#define DECIMAL_STEPS 1000000000

bool prom_reserve(struct prom_text *text, size_t length)
{
	char *grown = realloc(text->bytes, max_u64(length + 1, text->capacity));

	if (!grown) {
		text->failed = true;
		return false;
	}
	grown[text->length] = '\0';
	text->bytes = grown;
	text->capacity = max_u64(length + 1, text->capacity);
	return true;
}

static inline void append_bytes(struct prom_text *text, const char *bytes, size_t length)
{
	if (text->length + length >= text->capacity &&
	    !prom_reserve(text, 2 * (text->length + length)))
		return;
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

void prom_truncate(struct prom_text *text, size_t length)
{
	if (length < text->length)
		text->bytes[text->length = length] = '\0';
}

const char *prom_string(const struct prom_text *text)
{
	return text->bytes ? text->bytes : "";
}

void prom_free(struct prom_text *text)
{
	free(text->bytes);
	*text = (struct prom_text){ 0 };
}

/* The length of the character at @value if it may stand as it is between quotes, else 0. */
static size_t plain_length(const char *value)
{
	uint32_t code = (unsigned char)*value;
	size_t length;

	if (code < 0x7f)
		return code >= ' ' && code != '"' && code != '\\';
	length = utf8_decode(value, &code);
	return length && !text_is_control(code) ? length : 0;
}

/* How much of the start of @value is plain ASCII, in whole steps. A pod's path is 200 bytes. */
static size_t plain_steps(const char *value, size_t length)
{
	signed char step __attribute__((vector_size(16)));
	size_t run = 0;

	for (; run + sizeof(step) <= length; run += sizeof(step)) {
		uint64_t odd[2];

		memcpy(&step, value + run, sizeof(step));
		step = (step < ' ') | (step == 0x7f) | (step == '"') | (step == '\\');
		memcpy(odd, &step, sizeof(odd));
		if (odd[0] | odd[1])
			break;
	}
	return run;
}

static void append_quoted(struct prom_text *text, const char *value)
{
	const char *end = value + strlen(value);

	append_char(text, '"');
	while (*value) {
		size_t run = plain_steps(value, end - value), length;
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

void prom_identity(struct prom_text *labels, const char *name, const struct drmscope_record *record,
		   enum drmscope_metric metric)
{
	const struct drmscope_value *value = drmscope_record_get(record, metric);
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);
	char number[24];

	if (!value || value->reason != DRMSCOPE_VALID)
		return;
	if (!name)
		name = info->key;
	if (info->type == DRMSCOPE_TYPE_TEXT) {
		prom_label(labels, name, value->text);
	} else if (info->type == DRMSCOPE_TYPE_BOOL) {
		prom_label(labels, name, value->u64 ? "true" : NULL);
	} else {
		snprintf(number, sizeof(number), "%" PRIu64, value->u64);
		prom_label(labels, name, number);
	}
}

/* printf() takes ten times as long over a double, and a page is mostly numbers. */
void prom_number(struct prom_text *text, double value)
{
	char buffer[40], *end = buffer + sizeof(buffer), *at = end;
	uint64_t whole, fraction;
	int decimals = DECIMALS;

	if (!(fabs(value) < 0x1p63)) {
		snprintf(buffer, sizeof(buffer), "%.17g", value);
		prom_append(text, isnan(value) ? "NaN" : buffer);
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
	page->introduced = false;
}

static void introduce(struct prom_page *page)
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
	page->introduced = true;
}

static inline void begin_line(struct prom_page *page)
{
	if (!page->introduced)
		introduce(page);
	append_bytes(&page->text, page->family->name, page->name_length);
}

static inline void end_line(struct prom_text *text, double value)
{
	append_char(text, ' ');
	prom_number(text, value);
	append_char(text, '\n');
}

void prom_part(struct prom_page *page, const char *suffix, const struct prom_text *labels,
	       const struct prom_text *more, double value)
{
	struct prom_text *text = &page->text;

	begin_line(page);
	prom_append(text, suffix);
	append_char(text, '{');
	append_bytes(text, prom_string(labels), labels->length);
	if (more) {
		append_char(text, ',');
		append_bytes(text, prom_string(more), more->length);
	}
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
