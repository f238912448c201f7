/* SPDX-License-Identifier: GPL-2.0 */
/* For the tests that run in the lab's guest. */
#ifndef TESTS_LAB_H
#define TESTS_LAB_H

#include "support/command.h"
#include "support/json.h"

#define CARD0 "0000:00:10.0"
#define CARD1 "0000:00:11.0"
#define GFX   "gfx_0.0.0"
#define PINS  "/sys/fs/bpf/drmscope"

/* Runs the rest of a command as a user with no privilege, whose group is LAB_GROUP. */
#define LAB_GROUP "1000"
#define AS_USER	  "setpriv --reuid 1000 --regid " LAB_GROUP " --clear-groups "

/* Ends all load, removes the pins, and loads fresh cards with these arguments of `simgpu load`. */
void lab_reset(const char *arguments);

/*
 * With --icount the clock jumps to the next timer whenever the guest waits for the host. This keeps
 * a timer near for the rest of the test, so that an exec does not take minutes.
 */
void lab_steady_clock(void);

/* Makes bpf() fail in this process and its children, as a container's seccomp filter does. */
void deny_bpf(void);

/* The true counts of a card, as the simulated driver keeps them. */
json_object *lab_truth(const char *card);

/* Starts `drmscope stat --json` with more @arguments, and waits for its first report. */
struct child lab_watch(const char *arguments);
/* The next report that was begun after this call. */
json_object *lab_fresh_report(struct child *stat);
/* One report, over a short interval. */
json_object *lab_report(const char *arguments);

json_object *device_in(json_object *report, const char *card);
json_object *ring_in(json_object *report, const char *card, const char *ring);

#endif
