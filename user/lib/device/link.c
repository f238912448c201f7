// SPDX-License-Identifier: MIT
#include "device/card.h"

#include <errno.h>

#include "base/number.h"

#define CLASS_BRIDGE 0x0604
#define MAX_LANES    32

/* Moves @path to its parent if that is a PCI bridge of @vendor's. 0 means any vendor. */
static bool step_up(char *path, uint64_t vendor)
{
	char *slash = strrchr(path, '/');
	int length = slash ? slash - path : 0;
	uint64_t class, found;

	if (!length || read_u64_file(&class, "%.*s/class", length, path) ||
	    class >> 8 != CLASS_BRIDGE || read_u64_file(&found, "%.*s/vendor", length, path) ||
	    (vendor && found != vendor))
		return false;
	*slash = '\0';
	return true;
}

bool link_find_port(const struct card *card, char path[CARD_PATH_MAX])
{
	char above[CARD_PATH_MAX];
	int steps = 0;

	copy_text(path, CARD_PATH_MAX, card->path);
	if (card->vendor_id == PCI_VENDOR_AMD) {
		while (step_up(path, PCI_VENDOR_AMD))
			steps++;
		return steps;
	}
	/* The root port may be Intel's too. A switch is two bridges with a third above them. */
	while (card_has_api(card, API_INTEL) && steps < 2 && step_up(path, PCI_VENDOR_INTEL))
		steps++;
	copy_text(above, sizeof(above), path);
	if (steps == 2 && step_up(above, 0))
		return true;
	copy_text(path, CARD_PATH_MAX, card->path);
	return false;
}

bool link_is_inner(const struct card *card)
{
	unsigned int series = card->device_id >> 8;

	return card_has_api(card, API_INTEL) &&
	       (series == 0x56 || series == 0xe2); /* Arc A and B */
}

unsigned int link_generation_of(uint64_t speed)
{
	static const uint16_t speeds[] = { 25, 50, 80, 160, 320, 640, 1280 };

	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++)
		if (speed == speeds[i])
			return i + 1;
	return 0;
}

unsigned int link_parse_generation(const char *text)
{
	uint64_t whole, tenths = 0;

	if (scan_u64(&text, 10, &whole) || whole > UINT16_MAX)
		return 0;
	if (*text == '.') {
		text++;
		if (scan_u64(&text, 10, &tenths) || tenths > 9)
			return 0;
	}
	text += *text == ' ';
	return after_prefix(text, "GT/s") ? link_generation_of(whole * 10 + tenths) : 0;
}

int link_read_generation(struct dir *port, const char *name, uint64_t *generation)
{
	char text[32];
	int err = dir_read_text(port, name, text, sizeof(text));

	if (err)
		return err;
	if (after_prefix(text, "Unknown"))
		return -ENOENT;
	*generation = link_parse_generation(text);
	return *generation ? 0 : -EBADMSG;
}

int link_read_lanes(struct dir *port, const char *name, uint64_t *lanes)
{
	int err = dir_read_u64(port, name, lanes);

	return !err && (!*lanes || *lanes > MAX_LANES) ? -ENOENT : err;
}
