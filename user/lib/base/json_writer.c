// SPDX-License-Identifier: MIT
#include "base/json_writer.h"

#include <string.h>

#include "base/decimal.h"
#include "base/text.h"

#define REPLACEMENT_CHARACTER 0xfffd

void json_flush(struct json_writer *json)
{
	if (json->used)
		fwrite_unlocked(json->buffer, 1, json->used, json->out);
	json->used = 0;
}

static inline void put_bytes(struct json_writer *json, const char *bytes, size_t length)
{
	if (json->used + length < json->buffer_size) {
		memcpy(json->buffer + json->used, bytes, length);
		json->used += length;
	} else {
		json_flush(json);
		fwrite_unlocked(bytes, 1, length, json->out);
	}
}

static inline void put_char(struct json_writer *json, char c)
{
	put_bytes(json, &c, 1);
}

static void new_line(struct json_writer *json)
{
	json_flush(json);
	fprintf(json->out, "\n%*s", 2 * json->depth, "");
}

static inline void begin_value(struct json_writer *json)
{
	if (json->needs_comma)
		put_char(json, ',');
	json->needs_comma = true;
	if (!json->indents)
		return;
	if (json->after_key)
		put_char(json, ' ');
	else if (json->depth)
		new_line(json);
	json->after_key = false;
}

void json_open(struct json_writer *json, char bracket)
{
	begin_value(json);
	put_char(json, bracket);
	json->needs_comma = false;
	json->depth++;
}

void json_close(struct json_writer *json, char bracket)
{
	json->depth--;
	if (json->indents && json->needs_comma)
		new_line(json);
	put_char(json, bracket);
	json->needs_comma = true;
}

void json_key(struct json_writer *json, const char *key)
{
	if (!key)
		return;
	json_string(json, key);
	put_char(json, ':');
	json->after_key = true;
	json->needs_comma = false;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Whether all eight bytes are plain. A borrow between bytes can only come from one that is not. */
static bool is_plain_word(const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
		  ((word ^ ones * '\\') - ones)) &
		 ones * 0x80);
}

/* Most of a report needs no escaping, so this checks eight bytes at a time. */
static size_t plain_length(const char *text, size_t length)
{
	const size_t word = sizeof(uint64_t);
	size_t plain = 0;

	while (plain + word <= length && is_plain_word(text + plain))
		plain += word;
	if (length >= word && plain + word > length && is_plain_word(text + length - word))
		return length;
	while (is_plain(text[plain]))
		plain++;
	return plain;
}

/*
 * Writes one character that is not plain ASCII, and returns its length. U+FFFD is always escaped,
 * so that text which was read back is written as it was the first time.
 */
static size_t put_special(FILE *out, const char *text)
{
	uint32_t code = REPLACEMENT_CHARACTER;
	size_t length = utf8_decode(text, &code);

	if (code == '"' || code == '\\')
		fprintf(out, "\\%c", (char)code);
	else if (code == REPLACEMENT_CHARACTER || text_is_control(code))
		fprintf(out, "\\u%04x", code);
	else
		fwrite_unlocked(text, 1, length, out);
	return length ? length : 1;
}

void json_string(struct json_writer *json, const char *text)
{
	const char *end = text + strlen(text);

	begin_value(json);
	put_char(json, '"');
	while (*text) {
		size_t plain = plain_length(text, end - text);

		put_bytes(json, text, plain);
		text += plain;
		if (*text) {
			json_flush(json);
			text += put_special(json->out, text);
		}
	}
	put_char(json, '"');
}

void json_literal(struct json_writer *json, const char *text)
{
	begin_value(json);
	put_bytes(json, text, strlen(text));
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
	json_key(json, key);
	if (text)
		json_string(json, text);
	else
		json_literal(json, "null");
}

void json_put_u64(struct json_writer *json, const char *key, uint64_t number)
{
	char buffer[DECIMAL_BYTES];

	json_key(json, key);
	json_literal(json, decimal_u64(buffer, number));
}

void json_put_open(struct json_writer *json, const char *key, char bracket)
{
	json_key(json, key);
	json_open(json, bracket);
}
