/* SPDX-License-Identifier: GPL-2.0 */
/* Short processes of several users in the lab's guest, across a recorder that is killed. */
#ifndef TESTS_HISTORY_USERS_H
#define TESTS_HISTORY_USERS_H

/*
 * Each user runs three rounds of @processes: before the recorder is killed, while there is none,
 * and after the next has started. Returns the largest error of a user's time in @history, in
 * percent.
 */
double error_across_kill(const char *history, int users, const int processes[3]);

#endif
