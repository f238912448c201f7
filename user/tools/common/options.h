/* SPDX-License-Identifier: MIT */
/* A command's options, as a table. Each row has an option's name, its help and where it goes. */
#ifndef COMMON_OPTIONS_H
#define COMMON_OPTIONS_H

#include "base/vec.h"
#include "common/message.h"

struct cli_option {
	char key; /* its short form, or 0 */
	const char *name;
	const char *argument; /* what the help calls its value; NULL if it takes none */
	const char *help;
	/* One of these is set: */
	bool *flag;
	const char **text;
	const char **path;
	word_list *list;
	uint64_t *number;
	uint64_t *ns;
	void (*call)(void *context, const char *value);
	const struct cli_option *table;

	uint64_t least, most;
	void *context;
};

/* clang-format off */
#define OPT_FLAG(key, name, to, help)		{ key, name, NULL, help, .flag = (to) }
#define OPT_TEXT(key, name, argument, to, help)	{ key, name, argument, help, .text = (to) }
/* A text that must not be empty. */
#define OPT_PATH(key, name, argument, to, help)	{ key, name, argument, help, .path = (to) }
/* A text that may be given several times. */
#define OPT_LIST(key, name, argument, to, help)	{ key, name, argument, help, .list = (to) }
#define OPT_NUMBER(key, name, argument, to, min, max, help) \
	{ key, name, argument, help, .number = (to), .least = (min), .most = (max) }
#define OPT_DURATION(key, name, to, min_ns, help) \
	{ key, name, "DURATION", help, .ns = (to), .least = (min_ns) }
/* @function gets @pointer and the value. It reports a bad one with cli_usage_error(). */
#define OPT_CALL(key, name, argument, function, pointer, help) \
	{ key, name, argument, help, .call = (function), .context = (pointer) }
/* In the help, the following rows of this table go below @title, with any others of that title. */
#define OPT_HEADING(title)			{ .name = "", .help = (title) }
/* The rows of another table, which may be NULL. */
#define OPT_TABLE(rows)				{ .name = "", .table = (rows) }
#define OPT_END					{ 0 }
/* clang-format on */

struct cli_syntax {
	const char *usage; /* what follows the options in the help's first line; may be NULL */
	const char *doc;   /* any text after a \v goes below the options */
	const struct cli_option *options;
	const char *hidden;   /* options that are accepted but do not apply, each as "--name " */
	size_t max_arguments; /* that are not options */
	bool takes_command;   /* after "--" */
};

/*
 * Parses a command's arguments, or prints one line and exits with EXIT_USAGE. Returns those that
 * are not options. With `takes_command` it returns those after "--", or NULL if there is no "--".
 */
char **options_parse(const struct cli_syntax *syntax, int argc, char **argv);

/* These parse the value of the option --@name, or exit as cli_usage_error() does. */
uint64_t option_number(const char *name, const char *text, uint64_t least, uint64_t most);
uint64_t option_duration_ns(const char *name, const char *text, uint64_t least_ns);

#endif
