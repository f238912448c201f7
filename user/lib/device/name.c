// SPDX-License-Identifier: MIT
/* A card's product name. */
#include <pci/pci.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/number.h"
#include "device/describe.h"

/* libdrm reads its list of names only for an open device, and opening one wakes it. */
static int match_amdgpu_id(const char *line, void *context)
{
	struct card *card = context;
	uint64_t device, revision;

	if (scan_u64(&line, 16, &device) || device != card->device_id)
		return 0;
	line += strspn(line, ", \t");
	if (scan_u64(&line, 16, &revision) || revision != card->revision)
		return 0;
	line += strspn(line, ", \t");
	snprintf(card->name, sizeof(card->name), "%.*s", (int)strcspn(line, "\n"), line);
	return 1;
}

static void PRINTF_LIKE(1, 2) ignore_message(char *format, ...)
{
	(void)format;
}

/* libpci calls this for a list that does not parse. It must not return, and by default it exits. */
static _Thread_local jmp_buf lookup_failed;

static __attribute__((noreturn)) void PRINTF_LIKE(1, 2) abort_lookup(char *format, ...)
{
	(void)format;
	longjmp(lookup_failed, 1);
}

static void look_up(struct pci_access *pci, struct card *card)
{
	char buffer[sizeof(card->name)];
	const char *name = pci_lookup_name(pci, buffer, sizeof(buffer),
					   PCI_LOOKUP_DEVICE | PCI_LOOKUP_NO_NUMBERS,
					   card->vendor_id, card->device_id);

	if (name && !card->name[0])
		copy_text(card->name, sizeof(card->name), name);
	name = pci_lookup_name(pci, buffer, sizeof(buffer),
			       PCI_LOOKUP_VENDOR | PCI_LOOKUP_NO_NUMBERS, card->vendor_id);
	if (name && !card->vendor[0])
		copy_text(card->vendor, sizeof(card->vendor), name);
}

static bool from_pci_ids(struct card *card)
{
	struct pci_access *volatile pci = pci_alloc();

	/* Names need no pci_init(), which would scan the bus. */
	pci->error = abort_lookup;
	pci->warning = pci->debug = ignore_message;
	if (!setjmp(lookup_failed))
		look_up(pci, card);
	pci_cleanup(pci);
	return card->name[0];
}

/* For a card that is newer than the id lists, as a server's often is in a container's image. */
static void from_card(struct card *card)
{
	const char *chip =
		card->vendor_id == PCI_VENDOR_AMD ? amd_chip_name(card->device_id) : NULL;

	if (!read_text_file(card->name, sizeof(card->name), "%s/product_name", card->path))
		return;
	if (chip)
		snprintf(card->name, sizeof(card->name), "AMD %s", chip);
	else
		snprintf(card->name, sizeof(card->name), "%s %04x:%04x",
			 card->is_npu ? "NPU" : "PCI device", card->vendor_id, card->device_id);
}

void card_find_name(struct card *card)
{
	copy_text(card->vendor, sizeof(card->vendor), known_vendor_name(card->vendor_id));
	if (card->name[0])
		return;
	if (!card->vendor_id) {
		copy_text(card->name, sizeof(card->driver), card->driver);
		return;
	}
	if (card->vendor_id == PCI_VENDOR_AMD)
		each_line(match_amdgpu_id, card, "%s", AMDGPU_IDS_PATH);
	if (!card->name[0] && !from_pci_ids(card))
		from_card(card);
	if (!card->vendor[0])
		snprintf(card->vendor, sizeof(card->vendor), "PCI vendor %04x", card->vendor_id);
}
