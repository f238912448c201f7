/* SPDX-License-Identifier: MIT */
/* Finding out what a card is. */
#ifndef DEVICE_DESCRIBE_H
#define DEVICE_DESCRIBE_H

#include "device/property.h"

struct subject {
	const struct card *card;
	struct dir *dir; /* the bus device's */
	bool awake;	 /* if not, nothing may be read that would wake it */
	struct drmscope_device *device;
};

/* Gives a new handle for @card, which is number @index. */
int describe_card(const struct card *card, size_t index, struct drmscope_device **described);

/* The parts of describe_card(). */
void describe_amd(const struct subject *subject);
void describe_intel(const struct subject *subject);
void describe_nvidia(const struct subject *subject);
void describe_watchdog(const struct subject *subject);

/* The gfx target as KFD numbers it, such as 100300, from the PCI id; 0 if that is not known. */
unsigned int amd_target_of(uint16_t device_id);
/* Peak FP32 throughput over FP64's; 0 if that is not known. */
unsigned int amd_fp64_ratio(unsigned int target, uint16_t device_id);

#endif
