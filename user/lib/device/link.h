/* SPDX-License-Identifier: MIT */
/* A card's PCIe link to its slot. Reading a link's files may wake the card. */
#ifndef DEVICE_LINK_H
#define DEVICE_LINK_H

#include "device/card.h"

/*
 * The device at the card's end of the link: the outer port of the card's own switch, or else the
 * card. Writes its directory, and returns whether it is such a port.
 */
bool link_find_port(const struct card *card, char path[CARD_PATH_MAX]);

/* Whether the card's own files describe a link inside it, not the one to its slot. */
bool link_is_inner(const struct card *card);

/* The generation of a speed in tenths of a GT/s, or 0. */
unsigned int link_generation_of(uint64_t speed);
/* The same for a text such as "16.0 GT/s PCIe". */
unsigned int link_parse_generation(const char *text);

/* These give -ENOENT for a device that has no PCIe link. */
int link_read_generation(struct dir *port, const char *name, uint64_t *generation);
int link_read_lanes(struct dir *port, const char *name, uint64_t *lanes);

#endif
