// SPDX-License-Identifier: MIT
/* Opening a card for its properties. */
#include <errno.h>
#include <sys/stat.h>

#include "device/describe.h"
#include "monitor/monitor.h"

int drmscope_device_open_index(const struct drmscope *monitor, size_t index,
			       struct drmscope_device **device)
{
	if (index >= monitor->cards.count)
		return -ENODEV;
	return describe_card(&monitor->cards.items[index], index, device);
}

int drmscope_device_open(const struct drmscope *monitor, const char *name,
			 struct drmscope_device **device)
{
	size_t index = 0;

	while (index < monitor->cards.count &&
	       !card_matches(&monitor->cards.items[index], index, name))
		index++;
	return drmscope_device_open_index(monitor, index, device);
}

int drmscope_device_open_fd(const struct drmscope *monitor, int fd, struct drmscope_device **device)
{
	struct stat node;
	size_t index = 0;

	if (fstat(fd, &node))
		return -errno;
	if (!S_ISCHR(node.st_mode))
		return -ENODEV;
	while (index < monitor->cards.count &&
	       !card_has_node(&monitor->cards.items[index], node.st_rdev))
		index++;
	return drmscope_device_open_index(monitor, index, device);
}
