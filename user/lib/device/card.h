/* SPDX-License-Identifier: MIT */
/* Finding cards and telling them apart. Nothing here wakes one. */
#ifndef DEVICE_CARD_H
#define DEVICE_CARD_H

#include <limits.h>

#include "base/dir.h"
#include "base/vec.h"
#include "device/drivers.h"
#include "model/record.h"

#define CARD_PATH_MAX 1024
#define DEBUGFS_DIR   "sys/kernel/debug/dri"

/* Plain data, so that a thread can keep a copy. */
struct card {
	char id[64];	 /* the PCI address, or the platform device's name */
	char node[32];	 /* "card1", or empty */
	char render[32]; /* "renderD129", or empty */
	char driver[32];
	char name[128];
	char vendor[64];
	char root[CARD_PATH_MAX];	     /* the sysroot; empty on the live system */
	char path[CARD_PATH_MAX];	     /* the bus device's directory, below the root */
	uint64_t instance;		     /* changes when the driver is bound again */
	double earlier_joules;		     /* the energy counted before the card was last bound */
	const struct answer_log *answer_log; /* NULL unless a capture is being taken */
	struct driver_traits traits;
	bool is_pci;
	uint16_t vendor_id;
	uint16_t device_id;
	uint8_t revision;
};

typedef VEC(struct card) card_list;

/* Replaces @cards with those below @root, in order of address. Names may be left empty. */
int card_scan(const char *root, card_list *cards);

/* A cheap value that changes whenever card_scan() would give a different result. */
uint64_t card_fingerprint(const char *root);

/* Whether @name, as the user typed it, means @card, which is number @index in order of address. */
bool card_matches(const struct card *card, size_t index, const char *name);

/* Whether the character device @number is one of the card's nodes. */
bool card_has_node(const struct card *card, dev_t number);

/* Looks up the product's and the vendor's names in the id lists. It is slow, so call it once. */
void card_find_name(struct card *card);

/* The reason for a figure to which no source has given a value or a reason. */
void card_explain_unavailable(const struct card *card, struct unavailable *why);

/* Whether no source can give this card's load, and why. */
bool card_shows_no_load(const struct card *card);
void card_explain_no_load(const struct card *card, struct unavailable *why);

/* Whether it shares a package with the CPU, as far as its files show. */
bool card_is_integrated(const struct card *card);

/* Reads a parameter of the driver's module. */
int card_read_parameter(const struct card *card, const char *name, char *text, size_t size);
/* NULL, with errno set, on failure. */
struct dir *card_open_debugfs(const struct card *card);

/* Packs [domain:]bus:device.function into one number, with the bus in bits 8 to 15. */
bool pci_address_parse(const char *text, uint64_t *address);

/* Adds the card whose bus device is at @path, or gives NULL. @driver is used if sysfs has none. */
struct card *card_add(card_list *cards, const char *root, const char *path, const char *driver);
/* The same for the PCI card at @address, but returns it as it is if @cards has it already. */
struct card *card_add_by_address(card_list *cards, const char *root, uint64_t address,
				 const char *driver);

/* Whether the card's driver has one of @apis. */
static inline bool card_has_api(const struct card *card, enum driver_api apis)
{
	return card->traits.api & apis;
}

static inline bool card_is_live(const struct card *card)
{
	return !card->root[0];
}

/* Files in a capture may be edited at any time, so only a live card's misses are cached. */
static inline struct dir *card_open_dir(const struct card *card, const char *path)
{
	return dir_cache_misses(dir_open("%s", path), card_is_live(card));
}

#endif
