/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a command in a private tmux server. Both are killed when the test ends. */
#ifndef TESTS_SCREEN_H
#define TESTS_SCREEN_H

#include "support/command.h"

struct screen {
	const char *dir;
	const char *tmux;
	const char *text; /* as it was last seen */
};

/*
 * Runs @command in a UTF-8 locale; `env` can change that. When it has ended, the terminal gets a
 * line "status N, modes kept" or "status N, modes changed".
 */
struct screen screen_open(int width, int height, const char *command);
pid_t screen_pid(const struct screen *screen);

/* @keys are the arguments of tmux's send-keys. */
void screen_press(const struct screen *screen, const char *keys);
void screen_resize(const struct screen *screen, int width, int height);
/* The value of one of tmux's formats. */
const char *screen_query(const struct screen *screen, const char *format);
/* The text with its escape sequences for colours and attributes. */
const char *screen_styled(const struct screen *screen);

/* Whether an extended regular expression matches, in which ^ and $ go by lines. */
bool text_matches(const char *text, const char *pattern);

/* These wait for a pattern to match, or not to; if that takes too long they log the screen. */
bool screen_shows(struct screen *screen, const char *pattern);
bool screen_lacks(struct screen *screen, const char *pattern);

#endif
