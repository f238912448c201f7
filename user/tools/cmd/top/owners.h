/* SPDX-License-Identifier: MIT */
/*
 * Who runs a process, and with what command line. A thread finds out, since a user's name may come
 * over the network, and reading a command line waits for a process that is stuck in a driver.
 */
#ifndef CMD_TOP_OWNERS_H
#define CMD_TOP_OWNERS_H

#include <stdbool.h>
#include <stdint.h>

struct owner {
	int pid;
	uint64_t start_ticks; /* tells it from a later process with its pid */
	char user[33];
	char command[512]; /* empty if it has none */
};

struct owners;

/* @wake_fd is an eventfd that is written when there are answers. @sysroot may be NULL. */
int owners_start(const char *sysroot, int wake_fd, struct owners **started);
void owners_stop(struct owners *owners);

/*
 * Asks about the process that had @pid at @seen_ns by CLOCK_BOOTTIME. There is no answer if it has
 * gone, or if @pid_is_hosts and the host's pids are not ours.
 */
void owners_ask(struct owners *owners, int pid, bool pid_is_hosts, uint64_t seen_ns);
bool owners_take_answer(struct owners *owners, struct owner *owner);

/* Signals that very process, and never an heir to its pid. Returns 0, -ESRCH or -errno. */
int owner_signal(const struct owner *owner, int signal);

#endif
