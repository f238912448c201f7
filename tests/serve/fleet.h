/* SPDX-License-Identifier: GPL-2.0 */
/* A machine larger than the simulated one: cards in a made-up /sys, and counts written to pins. */
#ifndef TESTS_FLEET_H
#define TESTS_FLEET_H

#define FLEET_PINS "/tmp/bpf/drmscope"

/* Attaches, and replaces /sys for the caller and its children. Nothing may use the GPUs after. */
void fleet_create(int cards, int rings_each);
/* Spreads this many cgroups over the cards. */
void fleet_set_cgroups(int count);

#endif
