// SPDX-License-Identifier: MIT
/* A handle on one card: opening it, and finding its figures in a report. */
#include <errno.h>
#include <sys/stat.h>

#include "device/describe.h"
#include "monitor/monitor.h"

static void explain_absences(struct drmscope_device *device)
{
	const struct drmscope_metric_info *info;

	device->absent = record_new(&device->arena);
	for (enum drmscope_metric metric = 0; (info = drmscope_metric_info(metric)); metric++)
		record_absent(device->absent, metric, DRMSCOPE_NO_SUCH_READING, "%s",
			      info->scopes & 1U << DRMSCOPE_SCOPE_DEVICE ?
				      "the card has gone, or is not selected" :
				      "this is no figure of a card");
}

int drmscope_device_open_index(const struct drmscope *monitor, size_t index,
			       struct drmscope_device **device)
{
	struct drmscope_device *opened;
	int err;

	if (index >= monitor->cards.count)
		return -ENODEV;
	err = describe_card(&monitor->cards.items[index], index, &opened);
	if (err)
		return err;
	explain_absences(opened);
	if (opened->arena.failed) {
		drmscope_device_close(opened);
		return -ENOMEM;
	}
	*device = opened;
	return 0;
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

const struct drmscope_record *drmscope_device_record(const struct drmscope_device *device,
						     const struct drmscope_record *report)
{
	const struct drmscope_record *record = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	const char *id = device->properties.items[PROP_ID].text;

	while (record && !streq(drmscope_record_get(record, DRMSCOPE_ID)->text, id))
		record = drmscope_record_next(record);
	return record;
}

const struct drmscope_value *drmscope_device_read(const struct drmscope_device *device,
						  const struct drmscope_record *report,
						  enum drmscope_metric metric)
{
	static const struct drmscope_value unknown = {
		.reason = DRMSCOPE_NOT_BUILT_IN,
		.detail = "libdrmscope " DRMSCOPE_VERSION " has no such metric",
	};
	const struct drmscope_value *value =
		drmscope_record_get(drmscope_device_record(device, report), metric);

	if (!value)
		value = drmscope_record_get(device->absent, metric);
	return value ? value : &unknown;
}
