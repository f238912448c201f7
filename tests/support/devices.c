// SPDX-License-Identifier: GPL-2.0
#include "support/devices.h"

#include <libgen.h>
#include <stdlib.h>

#include "support/command.h"
#include "support/tree.h"

static const char *sysroot_option(const char *root)
{
	return root ? formatted("--sysroot '%s'", root) : "";
}

json_object *inquire(const char *command, const char *root)
{
	return parse_json(must("drmscope %s --json %s", command, sysroot_option(root)));
}

json_object *stat_device(const char *root)
{
	return at(inquire("stat -n 1 -i 10ms", root), "/devices/0");
}

const char *reason_of(json_object *device, const char *key)
{
	return text_at(device, formatted("/unavailable/%s/reason", key));
}

json_object *property_of(json_object *device, const char *name)
{
	return find(device, "/properties", "name", name);
}

const char *property_value(json_object *device, const char *name)
{
	return text_at(property_of(device, name), "/value");
}

const char *recapture(const char *root)
{
	const char *dir = scratch_dir();

	must("drmscope capture %s -o %s.tar.gz && tar -xzf %s.tar.gz -C %s", sysroot_option(root),
	     dir, dir, dir);
	return dir;
}

const char *stand_in_dir(void)
{
	return formatted("%s/../nvidia", dirname(kept(realpath("/proc/self/exe", NULL))));
}
