// SPDX-License-Identifier: MIT
#include "format/prometheus.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/decimal.h"
#include "base/text.h"
#include "common/file.h"
#include "common/message.h"

void prom_reserve(struct prom_text *text, size_t length)
{
	text->capacity = max_u64(length + 1, text->capacity);
	text->bytes = need_memory(realloc(text->bytes, text->capacity));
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

static void append_quoted(struct prom_text *text, const char *value)
{
	append_char(text, '"');
	while (*value) {
		size_t run = 0, length;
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

void prom_number(struct prom_text *text, double value)
{
	char buffer[DECIMAL_BYTES];

	if (isfinite(value))
		prom_append(text, decimal_shortest(buffer, value, 0, 9));
	else
		prom_append(text, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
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

void prom_sample(struct prom_page *page, const char *labels, const char *member, double value)
{
	const struct prom_family *family = page->family;
	struct prom_text *text = &page->text;

	if (family->type == PROM_INFO && !value)
		return;
	if (!page->name_length)
		write_header(page);
	append_bytes(text, family->name, page->name_length);
	if (member && family->type == PROM_HISTOGRAM)
		prom_append(text, member);
	if (*labels) {
		append_char(text, '{');
		prom_append(text, labels);
		if (member && family->member)
			append_label(text, false, family->member, member);
		append_char(text, '}');
	}
	append_char(text, ' ');
	prom_number(text, family->type == PROM_INFO ? 1 : value * family->scale);
	append_char(text, '\n');
}
