/* SPDX-License-Identifier: MIT */
/*
 * amdgpu's AMDGPU_INFO ioctl, on a file of our own. Opening the file and each query wake the card.
 *
 * libdrm_amdgpu is not used, because it keeps one file for each card in a process: whoever came
 * first. A program that embeds this library could be handed our read-only one.
 */
#ifndef DEVICE_AMDGPU_INFO_H
#define DEVICE_AMDGPU_INFO_H

#include <amdgpu_drm.h>

#include "device/card.h"

/* Opens the card's render node. Returns the descriptor, or a negative errno like the rest. */
int amdgpu_info_open(const struct card *card);
/* Whether @fd, a DRM node that this process has open, came from amdgpu_info_open(). */
bool amdgpu_info_owns(int fd);

int amdgpu_info_device(int fd, struct drm_amdgpu_info_device *info);
int amdgpu_info_register(int fd, uint32_t dword_offset, uint32_t *value);

#endif
