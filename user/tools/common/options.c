// SPDX-License-Identifier: MIT
#include "common/options.h"

#include <argp.h>
#include <assert.h>
#include <inttypes.h>

#include "base/number.h"

#define MAX_OPTIONS    64
#define FIRST_LONG_KEY 0x100
#define COMMON_GROUP   1

/* The rows of all tables, each beside its form for argp. A heading has no row. */
struct parser {
	const struct cli_option *rows[MAX_OPTIONS];
	struct argp_option options[MAX_OPTIONS + 1];
	size_t count;
	const char *hidden;
};

uint64_t option_number(const char *name, const char *text, uint64_t least, uint64_t most)
{
	uint64_t number;

	if (parse_u64(text, &number) || number < least || number > most)
		cli_usage_error("--%s takes a whole number from %" PRIu64 " to %" PRIu64
				", not '%s'",
				name, least, most, text);
	return number;
}

uint64_t option_duration_ns(const char *name, const char *text, uint64_t least_ns)
{
	uint64_t ns;
	int err = parse_duration_ns(text, &ns);

	if (err == -ERANGE)
		cli_usage_error("--%s: '%s' is too long a time", name, text);
	if (err)
		cli_usage_error("--%s takes a duration such as 250ms, 1.5s or 2m, not '%s'", name,
				text);
	if (ns < least_ns)
		cli_usage_error("--%s must be at least %gms, not '%s'", name, least_ns / 1e6, text);
	/* Adding it to the current time must not overflow. */
	return min_u64(ns, INT64_MAX);
}

static error_t set_option(const struct cli_option *row, const char *value)
{
	if (row->path && !*value)
		cli_usage_error("--%s takes a path, not an empty string", row->name);
	if (row->flag)
		*row->flag = true;
	else if (row->text || row->path)
		*(row->text ? row->text : row->path) = value;
	else if (row->number)
		*row->number = option_number(row->name, value, row->least, row->most);
	else if (row->ns)
		*row->ns = option_duration_ns(row->name, value, row->least);
	else if (row->call)
		row->call(row->context, value);
	else if (!vec_append(row->list, value))
		return ENOMEM;
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	const struct parser *parser = state->input;

	/* getopt says what is wrong with an option. This keeps argp from adding two more lines. */
	state->err_stream = NULL;
	for (size_t i = 0; i < parser->count; i++)
		if (parser->rows[i] && parser->options[i].key == key)
			return set_option(parser->rows[i], value);
	return ARGP_ERR_UNKNOWN;
}

/* Returns the number of the heading's group. argp sorts by group, and then by name. */
static int add_heading(struct parser *parser, const char *title)
{
	for (size_t i = 0; i < parser->count; i++)
		if (!parser->rows[i] && streq(parser->options[i].doc, title))
			return parser->options[i].group;
	parser->options[parser->count] =
		(struct argp_option){ .doc = title, .group = COMMON_GROUP + 1 + parser->count };
	return parser->options[parser->count++].group;
}

static void add_option(struct parser *parser, const struct cli_option *row, int group)
{
	char word[64];

	snprintf(word, sizeof(word), "--%s ", row->name);
	parser->options[parser->count] = (struct argp_option){
		.name = row->name,
		.key = row->key ? row->key : FIRST_LONG_KEY + (int)parser->count,
		.arg = row->argument,
		.flags = parser->hidden && strstr(parser->hidden, word) ? OPTION_HIDDEN : 0,
		.doc = row->help,
		.group = group,
	};
	parser->rows[parser->count++] = row;
}

static void add_rows(struct parser *parser, const struct cli_option *row, int group)
{
	for (; row && row->name; row++) {
		assert(parser->count < MAX_OPTIONS);
		if (*row->name)
			add_option(parser, row, group);
		else if (row->help)
			group = add_heading(parser, row->help);
		else
			add_rows(parser, row->table, group);
	}
}

char **options_parse(const struct cli_syntax *syntax, int argc, char **argv)
{
	struct parser parser = { .hidden = syntax->hidden };
	const struct argp argp = { .options = syntax->options ? parser.options : NULL,
				   .parser = parse_option,
				   .args_doc = syntax->usage,
				   .doc = syntax->doc };
	char name[64], *command = argv[0];
	int own = 1, next;

	while (own < argc && !(syntax->takes_command && streq(argv[own], "--")))
		own++;
	add_rows(&parser, syntax->options, COMMON_GROUP);
	snprintf(name, sizeof(name), "drmscope %s", command);
	argv[0] = name;
	if (argp_parse(&argp, own, argv, 0, &next, &parser))
		exit(EXIT_USAGE);
	argv[0] = command;
	if (syntax->takes_command && next < own)
		cli_usage_error("put -- before the command, as in `%s -- %s`", name, argv[next]);
	if (next + (int)syntax->max_arguments < own)
		cli_usage_error("%s takes no argument '%s'; see `%s --help`", command,
				argv[next + syntax->max_arguments], name);
	if (syntax->takes_command)
		return own < argc ? argv + own + 1 : NULL;
	return argv + next;
}
