/* SPDX-License-Identifier: MIT */
/* Telling apart the tenants that share an account, from one reading to the next. */
#ifndef CMD_SERVE_MEMBERS_H
#define CMD_SERVE_MEMBERS_H

#include "cmd/serve/series_table.h"

/* Whether a process is known to have exited, or a cgroup to have been removed. */
bool tenant_has_ended(const struct drmscope_record *record);

/* Hands each of the account's records to its member, old or new. False if memory ran out. */
bool members_match(struct account *account);

#endif
