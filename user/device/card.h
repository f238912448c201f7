/* SPDX-License-Identifier: MIT */
/* Finding cards and telling them apart. Nothing here wakes one. */
#ifndef DEVICE_CARD_H
#define DEVICE_CARD_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "model/record.h"

#define PCI_VENDOR_AMD	  0x1002
#define PCI_VENDOR_INTEL  0x8086
#define PCI_VENDOR_NVIDIA 0x10de

#define CARD_PATH_MAX 1024

/* Plain data, so that a thread can keep a copy. */
struct card {
	char id[64];	 /* the PCI address, or the platform device's name */
	char node[32];	 /* "card1" */
	char render[32]; /* "renderD129", or empty */
	char driver[32];
	char name[128];
	char root[CARD_PATH_MAX]; /* the sysroot; empty on the live system */
	char path[CARD_PATH_MAX]; /* the bus device's directory, below the root */
	uint64_t instance;	  /* changes when the driver is bound anew */
	bool is_pci;
	uint16_t vendor_id;
	uint16_t device_id;
	uint8_t revision;
};

typedef VEC(struct card) card_list;

/* Replaces @cards with those below @root, in order of address. Names are left empty. */
int card_scan(const char *root, card_list *cards);

/* A value that changes whenever card_scan() would give another result, at a fraction of its cost.
 */
uint64_t card_fingerprint(const char *root);

/* Whether @name, as the user typed it, means @card, which is number @index in order of address. */
bool card_matches(const struct card *card, size_t index, const char *name);

/* Looks the product's name up in the id lists, which is slow enough to do only once. */
void card_find_name(struct card *card);

/* Why a figure that no source has spoken of is absent on this card. */
void card_explain_absence(const struct card *card, struct absence *why);

static inline bool card_is_live(const struct card *card)
{
	return !card->root[0];
}

#endif
