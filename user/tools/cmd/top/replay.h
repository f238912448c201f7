/* SPDX-License-Identifier: MIT */
/*
 * Stepping through a file of `stat --json`. Only the place of each line is kept in memory.
 * Functions that return int give 0, or a negative errno after saying what is wrong.
 */
#ifndef CMD_TOP_REPLAY_H
#define CMD_TOP_REPLAY_H

#include "cmd/top/model.h"

struct replay;

/* Puts the first report into @model, which must outlive the replay, as must @path. */
int replay_open(const char *path, struct model *model, struct replay **opened);
void replay_close(struct replay *replay);

size_t replay_lines(const struct replay *replay);
size_t replay_bad_lines(const struct replay *replay);

/* Moves by so many lines, and on past bad ones. It stops at either end. */
int replay_move(struct replay *replay, long lines);

/* Work that can wait until no key does: filling the plots, and then checking the other lines. */
bool replay_has_chores(const struct replay *replay);
/* Does a few milliseconds of it, and sets *@changed if that shows. */
int replay_do_chores(struct replay *replay, bool *changed);

#endif
