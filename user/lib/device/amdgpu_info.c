// SPDX-License-Identifier: MIT
#include "device/amdgpu_info.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define ALL_INSTANCES 0xffffffff

/*
 * O_APPEND does nothing on a read-only file, so no other code asks for both. That marks our files
 * from the moment they are opened, with no list to share between threads and monitors.
 */
#define OPEN_FLAGS (O_RDONLY | O_APPEND)

int amdgpu_info_open(const struct card *card)
{
	struct stat node;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/dev/dri/%s", card->render);
	if (stat(path, &node))
		return -errno;
	/* A container may have another card's node under this name. */
	if (!card_has_node(card, node.st_rdev))
		return -ENOENT;
	fd = open(path, OPEN_FLAGS | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool amdgpu_info_owns(int fd)
{
	return (fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == OPEN_FLAGS;
}

static int query(int fd, struct drm_amdgpu_info *request, void *result, size_t size)
{
	request->return_pointer = (uintptr_t)result;
	request->return_size = size;
	return TEMP_FAILURE_RETRY(ioctl(fd, DRM_IOCTL_AMDGPU_INFO, request)) ? -errno : 0;
}

int amdgpu_info_device(int fd, struct drm_amdgpu_info_device *info)
{
	struct drm_amdgpu_info request = { .query = AMDGPU_INFO_DEV_INFO };

	return query(fd, &request, info, sizeof(*info));
}

int amdgpu_info_register(int fd, uint32_t dword_offset, uint32_t *value)
{
	struct drm_amdgpu_info request = {
		.query = AMDGPU_INFO_READ_MMR_REG,
		.read_mmr_reg = { dword_offset, .count = 1, .instance = ALL_INSTANCES },
	};

	return query(fd, &request, value, sizeof(*value));
}
