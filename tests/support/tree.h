/* SPDX-License-Identifier: GPL-2.0 */
/* Building sysroots. */
#ifndef TESTS_TREE_H
#define TESTS_TREE_H

#include <stddef.h>

/* A new empty directory below $TMPDIR, which the test runner removes. */
const char *scratch_dir(void);

/* Writes @dir/@name, making the directories on the way. */
void put_bytes(const char *dir, const char *name, const void *bytes, size_t size);
void put_file(const char *dir, const char *name, const char *text);
/* @files is "name=text" items, each ended by a semicolon. Each file gets a newline. */
void put_files(const char *dir, const char *files);
void put_link(const char *dir, const char *name, const char *target);

/*
 * Adds card@minor and its render node to the sysroot @root, and returns its device's directory.
 * @pci_id is such as "1002:73BF", or NULL for a platform device.
 */
const char *add_card(const char *root, int minor, const char *address, const char *driver,
		     const char *pci_id);

/* The path of a public capture, such as "machines/expected.tsv", or NULL if it is missing. */
const char *capture_path(const char *name);

#endif
