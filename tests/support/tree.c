// SPDX-License-Identifier: GPL-2.0
#include "support/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/command.h"

const char *scratch_dir(void)
{
	const char *parent = getenv("TMPDIR");
	char *path = (char *)formatted("%s/drmscope-XXXXXX", parent ? parent : "/tmp");

	if (!mkdtemp(path))
		give_up("making %s: %s", path, strerror(errno));
	return path;
}

static const char *with_parents(const char *dir, const char *name)
{
	char *path = (char *)formatted("%s/%s", dir, name);

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	return path;
}

void put_bytes(const char *dir, const char *name, const void *bytes, size_t size)
{
	FILE *file = fopen(with_parents(dir, name), "we");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		give_up("writing %s/%s: %s", dir, name, strerror(errno));
}

void put_file(const char *dir, const char *name, const char *text)
{
	put_bytes(dir, name, text, strlen(text));
}

void put_files(const char *dir, const char *files)
{
	char *rest = (char *)formatted("%s", files);

	for (char *text; (text = strsep(&rest, ";")) && *text;) {
		const char *name = strsep(&text, "=");

		put_file(dir, name, formatted("%s\n", text));
	}
}

void put_link(const char *dir, const char *name, const char *target)
{
	if (symlink(target, with_parents(dir, name)))
		give_up("linking %s/%s: %s", dir, name, strerror(errno));
}

const char *add_card(const char *root, int minor, const char *address, const char *driver,
		     const char *pci_id)
{
	const char *below = formatted("devices/%s/%s", pci_id ? "pci0000:00" : "platform", address);
	const char *nodes[] = { formatted("card%d", minor), formatted("renderD%d", 128 + minor) };
	const char *device = formatted("%s/sys/%s", root, below);

	put_file(device, "uevent",
		 pci_id ? formatted("DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=%s\nPCI_SLOT_NAME=%s\n",
				    driver, pci_id, address) :
			  formatted("DRIVER=%s\n", driver));
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		put_link(device, formatted("drm/%s/device", nodes[i]),
			 formatted("../../../%s", address));
		put_link(root, formatted("sys/class/drm/%s", nodes[i]),
			 formatted("../../%s/drm/%s", below, nodes[i]));
	}
	return device;
}

const char *capture_path(const char *name)
{
	const char *dir = getenv("DRMSCOPE_CAPTURES");
	const char *path = formatted("%s/%s", dir ? dir : "../shared/hardware", name);

	return access(path, R_OK) ? NULL : path;
}
