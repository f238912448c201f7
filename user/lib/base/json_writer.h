/* SPDX-License-Identifier: MIT */
/* Writes JSON straight to a stream, so that a report needs no tree and no allocation. */
#ifndef BASE_JSON_WRITER_H
#define BASE_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_writer {
	FILE *out;
	bool needs_comma;
	char *buffer; /* optional; saves a call of stdio for each token, and needs json_flush() */
	bool indents; /* gives each member and item a line of its own */
	bool after_key;
	int depth;
	size_t buffer_size;
	size_t used;
};

void json_flush(struct json_writer *json);

/* @bracket is '{' or '[', and then '}' or ']'. */
void json_open(struct json_writer *json, char bracket);
void json_close(struct json_writer *json, char bracket);
void json_key(struct json_writer *json, const char *key);
/* Any bytes. One that is not UTF-8 becomes U+FFFD. */
void json_string(struct json_writer *json, const char *text);
/* A number, true, false or null that is already text. */
void json_literal(struct json_writer *json, const char *text);

/* These write a key, unless it is NULL, and then a value or a bracket. A NULL @text is null. */
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_u64(struct json_writer *json, const char *key, uint64_t number);
void json_put_open(struct json_writer *json, const char *key, char bracket);

#endif
