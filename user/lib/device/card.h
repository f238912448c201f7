/* SPDX-License-Identifier: MIT */
/* Finding cards, telling them apart, and finding their parts. */
#ifndef DEVICE_CARD_H
#define DEVICE_CARD_H

#include <limits.h>

#include "base/dir.h"
#include "base/vec.h"
#include "device/drivers.h"
#include "model/record.h"

#define DRM_MAJOR   226
#define ACCEL_MAJOR 261

#define CARD_PATH_MAX	    1024
#define SCHEDULER_USERS_DIR "sys/module/gpu_sched/holders"
#define DEBUGFS_DIR	    "sys/kernel/debug/dri"

/* Plain data, so that a thread can keep a copy. */
struct card {
	char id[64];	 /* the PCI address, or the platform device's name */
	char node[32];	 /* "card1", "accel0", or empty */
	char render[32]; /* "renderD129", or empty */
	char driver[32];
	char name[128];
	char vendor[64];
	char root[CARD_PATH_MAX];	     /* the sysroot; empty on the live system */
	char path[CARD_PATH_MAX];	     /* the bus device's directory, below the root */
	char display_path[CARD_PATH_MAX];    /* the device that has its nodes, if that is another */
	uint64_t instance;		     /* changes when the driver is bound again */
	double earlier_joules;		     /* the energy counted before the card was last bound */
	const struct answer_log *answer_log; /* NULL unless a capture is being taken */
	struct driver_traits traits;
	bool is_pci;
	bool measures_command; /* its monitor has DRMSCOPE_MEASURES_COMMAND */
	bool is_npu;
	uint16_t vendor_id;
	uint16_t device_id;
	uint8_t revision;
};

typedef VEC(struct card) card_list;

/*
 * Replaces @cards with those below @root, in order of address; but NPUs, and GPUs that only the
 * platform bus shows, come last. Names may be left empty.
 */
int card_scan(const char *root, card_list *cards);

struct card_fingerprint {
	uint64_t uevents; /* how many the kernel had sent */
	uint64_t hash;
};

/* Whether card_scan() would give another result than at the previous call with @last. Cheap. */
bool cards_have_changed(const char *root, struct card_fingerprint *last);

/* Whether @name, as the user typed it, means @card, which is number @index in that order. */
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

/* Whether the thermal zone of this @type is the card's. Only the names can show that. */
bool card_has_zone(const struct card *card, const char *type);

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

/* power.c: runtime power management, and when sensors may be read without keeping a card awake. */

struct power_state {
	bool suspended;
	bool may_sleep;
	uint64_t delay_ns; /* how long it idles before it sleeps */
};

/* Safe at any time. A card with no runtime power management counts as always awake. */
struct power_state power_read(struct dir *device);
bool power_is_suspended(const char *device_path);

/* Whether to read a card that is awake, and has had no work and no read of ours for @quiet_ns. */
bool power_allows_reading(const struct power_state *state, uint64_t quiet_ns, uint64_t now_ns);

/* link.c: a card's PCIe link to its slot. Reading a link's files may wake the card. */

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

/* intel_gt.c: the files of each GT of i915 and xe, a group of engines with a clock of its own. */

#define MAX_GTS 4

struct gt_files {
	const char *actual_mhz;
	const char *least_mhz;
	const char *most_mhz;
	const char *idle_ms;
	const char *throttled;
	const char *reason_prefix;
};

struct gt {
	struct dir *dir;
	const struct gt_files *files;
};

/* Opens the card's GTs, the one that renders first, and returns how many there are. */
size_t gts_open(const struct card *card, struct gt gts[MAX_GTS]);
void gts_close(struct gt *gts, size_t count);

#endif
