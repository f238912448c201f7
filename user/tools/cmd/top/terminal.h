/* SPDX-License-Identifier: MIT */
/* The terminal, through ncurses, and the signals that concern it. A process has one. */
#ifndef CMD_TOP_TERMINAL_H
#define CMD_TOP_TERMINAL_H

#include "cmd/top/canvas.h"

#define TERMINAL_NO_KEY	     (-1)
#define TERMINAL_ESCAPE	     27
#define TERMINAL_NO_DEADLINE UINT64_MAX

enum terminal_event {
	TERMINAL_KEYS = 1,
	TERMINAL_WOKEN = 2, /* by the caller's descriptor */
	TERMINAL_STALE = 4, /* the screen has to be drawn again */
	TERMINAL_QUIT = 8,
};

/* Whether there is a terminal that will do. If not, it says why. */
bool terminal_check(void);

/* Takes the screen over, until it is closed or a signal kills us. Returns 0 or -errno. */
int terminal_open(void);
void terminal_close(void);

/* Sleeps until there are events, and returns them; or until the monotonic deadline, and 0. */
unsigned int terminal_wait(int fd, uint64_t deadline_ns);
/* A byte, one of ncurses's KEY_ codes, or TERMINAL_NO_KEY. */
int terminal_key(void);

/* A blank canvas of the screen's size, or NULL without memory; and then showing it. */
const struct canvas *terminal_begin(void);
void terminal_show(void);
/* Makes the next showing assume nothing of what is on the screen. */
void terminal_forget(void);

#endif
