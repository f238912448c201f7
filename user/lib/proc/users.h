/* SPDX-License-Identifier: MIT */
/* User names. A name service such as LDAP can block for a long time, so a thread asks it. */
#ifndef PROC_USERS_H
#define PROC_USERS_H

#include "model/record.h"

struct users;

/* With a sysroot as @root, names come from its etc/passwd. NULL if memory has run out. */
struct users *users_new(const char *root);
void users_free(struct users *users);

/* Asks for the name of @uid at the next users_look_up(), unless it is known. */
void users_want(struct users *users, uint32_t uid, uint64_t now_ns);

/* Waits for the answers until @deadline_ns at most. Late ones are taken by a later call. */
void users_look_up(struct users *users, uint64_t deadline_ns);

/* Writes DRMSCOPE_USER: the name, or the reason why there is none. */
void users_record(const struct users *users, uint32_t uid, struct drmscope_record *record);

#endif
