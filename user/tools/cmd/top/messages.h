/* SPDX-License-Identifier: MIT */
/*
 * Holds back all that is written to stderr while the screen is ours, whichever library or thread
 * writes it, and prints it when the screen has been given back.
 */
#ifndef CMD_TOP_MESSAGES_H
#define CMD_TOP_MESSAGES_H

#include <stdbool.h>
#include <stddef.h>

/* If that cannot be done, they go to stderr as before. */
void messages_hold(void);
/* This is async-signal-safe, and does nothing unless they are held. */
void messages_release(void);

/* Looks for new ones, and says whether there were any. */
bool messages_poll(void);

/* The latest few, from the oldest on. */
size_t messages_count(void);
const char *messages_at(size_t index);

#endif
