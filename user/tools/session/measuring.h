/* SPDX-License-Identifier: MIT */
/* What `run` and `gate` share: their options, and choosing how to measure. */
#ifndef SESSION_MEASURING_H
#define SESSION_MEASURING_H

#include "common/cli.h"
#include "session/session.h"
#include "stats/verdict.h"

struct measuring {
	struct cli cli;
	char **argv; /* the command */
	enum scope scope;
	bool scope_given;
	word_list cgroups;
	const char *user;
	const char *json_path;
	const char *html_path;

	struct meter meter;
	word_list card_ids;	    /* of those that -d chose */
	VEC(struct run_card) cards; /* all that may be used */
	char library_error[1024];
	struct timeline timeline;
	struct measure_result result;
};

/* A child for the command's parser. Its input is a zeroed struct measuring. */
extern const struct argp measuring_argp;

/* As cli_parse(), but the options end at "--", and the command follows. */
void measuring_parse(const struct argp *argp, int argc, char **argv, void *input,
		     struct measuring *measuring);

/* Gets ready to run. Returns NULL, or why nothing can be measured. */
const char *measuring_open(struct measuring *measuring);
void measuring_close(struct measuring *measuring);

/* Describes @series as the runs of @argv under the present conditions. */
void measuring_describe(const struct measuring *measuring, struct series *series,
			char *const *argv);

/* The error in @ending as a sentence, or NULL if it has none. */
const char *measuring_explain(struct measuring *measuring, const char *program,
			      const struct exit_info *ending);

#endif
