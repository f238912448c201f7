/* SPDX-License-Identifier: (MIT OR GPL-2.0) */
/* Writing down a cgroup's path, so that it has a name even if it is removed before anyone looks. */
#ifndef BPF_CGROUP_PATH_H
#define BPF_CGROUP_PATH_H

#include "maps.bpf.h"

#define MAX_CGROUP_DEPTH 32

/* Copies byte @index of a part, whose byte 0 is the slash. False once the part is complete. */
__noinline int put_byte(struct cgroup_path *path, __u64 name, int start, int index)
{
	char byte = '/', *place;

	if (!path)
		return false;
	if (index)
		bpf_probe_read_kernel(&byte, 1, (const char *)name + index - 1);
	place = element_at(path->text, (__u32)(start + index), PATH_BYTES - 1);
	if (place && byte)
		*place = byte;
	return byte;
}

/* Writes the slash and the name from @start on, as far as they fit, and returns their length. */
__noinline int put_part(struct cgroup_path *path, __u64 cgroup, int start)
{
	__u64 name = (__u64)BPF_CORE_READ((struct cgroup *)cgroup, kn, name);
	int length = 0;

	while (length < PATH_BYTES && put_byte(path, name, start, length))
		length++;
	return length;
}

/* The stack has no room to read a name into. */
static __always_inline int part_length(struct cgroup_path *path, __u64 cgroup)
{
	return put_part(path, cgroup, PATH_BYTES);
}

/* NULL above the root. kernfs has a parent too, but under a name that has changed. */
__noinline __u64 cgroup_parent(__u64 cgroup)
{
	return (__u64)BPF_CORE_READ((struct cgroup *)cgroup, self.parent, cgroup);
}

/* The length of as many of the path's last parts as fit, less 1 if those are not all of them. */
__noinline int path_length(struct cgroup_path *path, __u64 cgroup)
{
	int length = 0;

	for (int depth = 0; depth < MAX_CGROUP_DEPTH; depth++) {
		__u64 parent = cgroup_parent(cgroup);
		__u32 longer;

		if (!parent)
			return length;
		longer = length + part_length(path, cgroup);
		if (longer >= PATH_BYTES)
			break;
		length = longer;
		cgroup = parent;
	}
	return length - 1;
}

/* Writes from the end backwards. A path that was cut short loses its first slash, as a sign of
 * that. */
__noinline int format_cgroup_path(struct cgroup_path *path, __u64 cgroup)
{
	int end = path_length(path, cgroup);

	if (!path)
		return 0;
	__builtin_memset(path, 0, sizeof(*path));
	if (!end)
		path->text[0] = '/';
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && end > 0; depth++) {
		end -= part_length(path, cgroup);
		put_part(path, cgroup, end);
		cgroup = cgroup_parent(cgroup);
	}
	return 0;
}

#endif
