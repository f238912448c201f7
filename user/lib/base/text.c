// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

size_t utf8_decode(const char *text, uint32_t *code_point)
{
	static const uint32_t shortest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t code = bytes[0];
	size_t length;

	if (code < 0x80) {
		*code_point = code;
		return 1;
	}
	if (code < 0xc0 || code > 0xf4)
		return 0;
	length = 2 + (code >= 0xe0) + (code >= 0xf0);
	code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < shortest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*code_point = code;
	return length;
}

const char *name_as_saved(struct arena *arena, const char *name)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char *copy = arena_alloc(arena, strlen(replacement) * strlen(name) + 1), *end = copy;

	while (copy && *name) {
		uint32_t code;
		size_t length = utf8_decode(name, &code);

		end = length ? mempcpy(end, name, length) : stpcpy(end, replacement);
		name += max_u64(length, 1);
	}
	return copy ?: "";
}

bool text_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *text_escape(char *buffer, size_t size, const char *text)
{
	size_t used = 0;

	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (length && !text_is_control(code)) {
			if (used + length >= size)
				break;
			memcpy(buffer + used, text, length);
			used += length;
			text += length;
		} else {
			if (used + strlen("\\xNN") >= size)
				break;
			used += snprintf(buffer + used, size - used, "\\x%02x", *text++ & 0xff);
		}
	}
	buffer[used] = '\0';
	return buffer;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text) {
		uint32_t code = '?';
		size_t length = utf8_decode(text, &code);
		int columns = wcwidth((wchar_t)code);

		width += columns < 0 ? 1 : columns;
		text += length ? length : 1;
	}
	return width;
}

uint32_t text_hash(const char *text)
{
	size_t length = strlen(text);
	uint64_t hash = 0, word;

	for (size_t at = 0; at < length; at += sizeof(word)) {
		word = 0;
		if (length - at >= sizeof(word))
			memcpy(&word, text + at, sizeof(word));
		else
			memcpy(&word, text + at, length - at);
		hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return hash >> 32;
}
