// SPDX-License-Identifier: GPL-2.0
/*
 * Appends the metric novel_widgets to the table, and gives it a value in every snapshot: 7001 for
 * a device, 7002 for a ring, 7003 for a process and 7004 for a cgroup. The linker puts these
 * functions in place of the library's, and no other code knows of the metric.
 */
#include "model/record.h"

const struct drmscope_metric_info *
real_metric_info(enum drmscope_metric metric) __asm__("__real_drmscope_metric_info");
const struct drmscope_metric_info *
metric_info(enum drmscope_metric metric) __asm__("__wrap_drmscope_metric_info");
int real_snapshot(struct drmscope *monitor,
		  const struct drmscope_record **report) __asm__("__real_drmscope_snapshot");
int snapshot(struct drmscope *monitor,
	     const struct drmscope_record **report) __asm__("__wrap_drmscope_snapshot");

const struct drmscope_metric_info *metric_info(enum drmscope_metric metric)
{
	static const struct drmscope_metric_info novel = {
		.key = "novel_widgets",
		.scopes = 1U << DRMSCOPE_SCOPE_DEVICE | 1U << DRMSCOPE_SCOPE_RING |
			  1U << DRMSCOPE_SCOPE_PROCESS | 1U << DRMSCOPE_SCOPE_CGROUP,
		.type = DRMSCOPE_TYPE_U64,
		.kind = DRMSCOPE_GAUGE,
		.help = "A metric that a test has added.",
	};
	const struct drmscope_metric_info *info = real_metric_info(metric);

	return !info && real_metric_info(metric - 1) ? &novel : info;
}

int snapshot(struct drmscope *monitor, const struct drmscope_record **report)
{
	int err = real_snapshot(monitor, report);
	struct drmscope_record *device;
	enum drmscope_metric novel;

	if (err || (err = drmscope_metric_find("novel_widgets", &novel)))
		return err;
	device = (*report)->first[DRMSCOPE_SCOPE_DEVICE];
	record_u64(device, novel, "test", 7001);
	/* A sysroot has no rings. */
	record_text(record_add_child(device, DRMSCOPE_SCOPE_RING), DRMSCOPE_NAME, NULL, "gfx");
	for (int scope = DRMSCOPE_SCOPE_RING; scope <= DRMSCOPE_SCOPE_CGROUP; scope++)
		record_u64(device->first[scope], novel, "test", 7000 + scope);
	return 0;
}
