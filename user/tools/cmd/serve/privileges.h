/* SPDX-License-Identifier: MIT */
#ifndef CMD_SERVE_PRIVILEGES_H
#define CMD_SERVE_PRIVILEGES_H

#include <linux/capability.h>
#include <stdint.h>

#define CAPABILITY(name) (UINT64_C(1) << (name))

/*
 * Gives up for good all capabilities but those in @kept. It acts on the calling thread and on those
 * that it starts later, so there must be no other yet. Returns 0 or -errno.
 */
int privileges_drop(uint64_t kept);

#endif
