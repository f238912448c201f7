// SPDX-License-Identifier: MIT
/* Opening the pins, and explaining why they cannot be opened. */
#include "jobs/drm_sched/pins.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "layout.h"

struct pin_path pin_path(const char *dir, const char *name)
{
	struct pin_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", dir, name);
	return path;
}

int pins_open_map(const char *dir, const char *name)
{
	struct pin_path path = pin_path(dir, name);
	struct bpf_obj_get_opts read_only;
	int fd = access(path.text, F_OK) ? -errno : bpf_obj_get(path.text);

	if (fd != -EACCES)
		return fd;
	memset(&read_only, 0, sizeof(read_only));
	read_only.sz = sizeof(read_only);
	read_only.file_flags = BPF_F_RDONLY;
	return bpf_obj_get_opts(path.text, &read_only);
}

/* It is the first word of `state` in every layout. */
int pins_layout(const char *dir)
{
	struct bpf_map_info info = { 0 };
	__u32 size = sizeof(info), key = 0, value[1024] = { 0 };
	int fd = pins_open_map(dir, object_names[MAP_STATE]);

	if (fd < 0)
		return fd == -ENOTDIR ? -ENOENT : fd;
	if (!bpf_obj_get_info_by_fd(fd, &info, &size) && info.type == BPF_MAP_TYPE_ARRAY &&
	    info.value_size <= sizeof(value))
		bpf_map_lookup_elem(fd, &key, value);
	close(fd);
	return value[0] & INT_MAX;
}

bool pins_find_closed_dir(const char *dir, gid_t group, struct pin_path *closed)
{
	struct pin_path path = pin_path(dir, "");
	struct stat status;

	closed->text[0] = '\0';
	for (char *slash; (slash = strrchr(path.text, '/')) && slash != path.text;) {
		*slash = '\0';
		if (!stat(path.text, &status) &&
		    !(status.st_mode & (status.st_gid == group ? S_IXGRP : S_IXOTH)))
			*closed = path;
	}
	return closed->text[0];
}

static void explain_failure(const char *dir, int err, struct unavailable *why)
{
	struct pin_path closed;

	if (err == -ENOENT)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING, "nothing is pinned in %s", dir);
	else if (err == -ENOLINK)
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"some pins are missing from %s; `drmscope attach` pins a new set",
				dir);
	else if (err == -EACCES && access(dir, F_OK) &&
		 pins_find_closed_dir(dir, getegid(), &closed))
		unavailable_set(why, DRMSCOPE_PERMISSION_DENIED,
				"pins below %s are out of reach until root runs `chmod o+x %s`",
				closed.text, closed.text);
	else if (err == -EACCES)
		unavailable_set(why, DRMSCOPE_PERMISSION_DENIED,
				"the pins in %s are not open to this user's groups", dir);
	else if (err == -EPERM)
		unavailable_set(why, DRMSCOPE_PERMISSION_DENIED,
				"bpf() is denied here, so of %s only the iterators can be read",
				dir);
	else
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "opening the pins in %s: %s", dir,
				strerror(-err));
}

static bool has_pin(const char *dir, enum object object)
{
	return !access(pin_path(dir, object_names[object]).text, F_OK);
}

static bool is_new_since_0_1_0(enum object object)
{
	return object == MAP_KFD_USERS || object == ITER_OUTSTANDING;
}

/* If someone has removed a link by hand, the maps no longer count. */
static bool has_all_pins(const char *dir)
{
	bool only_i915 = !has_pin(dir, LINK_QUEUE) && has_pin(dir, LINK_I915_REQUEST);

	for (enum object object = 0; object < (only_i915 ? LINK_QUEUE : LINK_KILL); object++)
		if (!is_new_since_0_1_0(object) && !has_pin(dir, object))
			return false;
	return true;
}

int pins_open(const char *dir, struct objects *objects, struct unavailable *why)
{
	int layout = pins_layout(dir), err = layout < 0 ? layout : 0;

	objects_init(objects);
	if (!err && layout == RELEASED_LAYOUT) {
		unavailable_set(why, DRMSCOPE_QUERY_FAILED, "the pins in %s are " RELEASED_ADVICE,
				dir);
		return -EPROTO;
	}
	if (!err && layout != LAYOUT_VERSION) {
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"the pins in %s have layout %d and this drmscope has layout %d",
				dir, layout, LAYOUT_VERSION);
		return -EPROTO;
	}
	if ((!err || err == -EPERM) && !has_all_pins(dir))
		err = -ENOLINK;
	for (int map = 0; map < COUNT_MAPS && !err; map++) {
		objects->fds[map] = pins_open_map(dir, object_names[map]);
		err = objects->fds[map] < 0 ? objects->fds[map] : 0;
	}
	if (err) {
		objects_close(objects);
		explain_failure(dir, err, why);
	}
	return err;
}

ino_t pins_identity(const char *dir)
{
	struct stat status;

	return stat(pin_path(dir, object_names[MAP_STATE]).text, &status) ? 0 : status.st_ino;
}

int64_t pins_group(const char *dir)
{
	struct stat status;

	if (stat(pin_path(dir, object_names[MAP_WATCHES]).text, &status) ||
	    !(status.st_mode & S_IWGRP))
		return -1;
	return status.st_gid;
}
