// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/pins.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "layout.h"

/* A directory that only its owner can open, so that no reader can hold up attach or detach. */
#define LOCK_NAME "lock"

struct pin_path {
	char text[PATH_MAX];
};

static struct pin_path pin_path(const char *dir, const char *name)
{
	struct pin_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", dir, name);
	return path;
}

static int open_map(const char *dir, enum object map)
{
	struct pin_path path = pin_path(dir, object_names[map]);
	struct bpf_obj_get_opts read_only;
	int fd = bpf_obj_get(path.text);

	if (fd != -EACCES)
		return fd;
	memset(&read_only, 0, sizeof(read_only));
	read_only.sz = sizeof(read_only);
	read_only.file_flags = BPF_F_RDONLY;
	return bpf_obj_get_opts(path.text, &read_only);
}

/* The layout that the map `state` declares, or 0 if it is no such map. */
static __u32 layout_of(int fd)
{
	struct bpf_map_info info = { 0 };
	__u32 size = sizeof(info), key = 0, value[1024] = { 0 };

	if (bpf_obj_get_info_by_fd(fd, &info, &size) || info.type != BPF_MAP_TYPE_ARRAY ||
	    info.value_size > sizeof(value) || bpf_map_lookup_elem(fd, &key, value))
		return 0;
	return value[0] == LAYOUT_VERSION && info.value_size != sizeof(struct state) ? 0 : value[0];
}

/* The outermost directory above @dir that bars those who are neither its owner nor in @group. */
static bool find_barrier(const char *dir, gid_t group, struct pin_path *barrier)
{
	struct pin_path path;
	struct stat status;

	copy_text(path.text, sizeof(path.text), dir);
	barrier->text[0] = '\0';
	for (char *slash; (slash = strrchr(path.text, '/')) && slash != path.text;) {
		*slash = '\0';
		if (!stat(path.text, &status) &&
		    !(status.st_mode & (status.st_gid == group ? S_IXGRP : S_IXOTH)))
			*barrier = path;
	}
	return barrier->text[0];
}

static void explain_refusal(const char *dir, int err, struct unavailable *why)
{
	struct pin_path barrier;

	if (err == -ENOENT || err == -ENOTDIR)
		unavailable_set(why, DRMSCOPE_NO_SUCH_READING, "nothing is pinned in %s", dir);
	else if (err == -EACCES && find_barrier(dir, getegid(), &barrier))
		unavailable_set(why, DRMSCOPE_PERMISSION_DENIED,
				"pins below %s are out of reach until root runs `chmod o+x %s`",
				barrier.text, barrier.text);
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

/* Pins that someone has removed by hand leave maps that no longer count. */
static bool is_whole(const char *dir)
{
	for (enum object object = 0; object < LINK_KILL; object++)
		if (access(pin_path(dir, object_names[object]).text, F_OK))
			return false;
	return true;
}

int pins_open(const char *dir, struct objects *objects, struct unavailable *why)
{
	int fd = access(pin_path(dir, object_names[MAP_STATE]).text, F_OK) ?
			 -errno :
			 open_map(dir, MAP_STATE);
	__u32 layout = fd < 0 ? 0 : layout_of(fd);

	objects_init(objects);
	if (fd >= 0 && layout != LAYOUT_VERSION) {
		close(fd);
		unavailable_set(
			why, DRMSCOPE_QUERY_FAILED,
			"the pins in %s have layout %u and this drmscope has layout %u; "
			"`drmscope attach --replace` replaces them and discards their counts",
			dir, layout, LAYOUT_VERSION);
		return -EPROTO;
	}
	if ((fd >= 0 || fd == -EPERM) && !is_whole(dir)) {
		close_fd(&fd);
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"some pins are missing from %s; `drmscope attach` mends that", dir);
		return -ENOLINK;
	}
	for (int map = MAP_STATE; fd >= 0; fd = open_map(dir, --map)) {
		objects->fds[map] = fd;
		if (!map)
			return 0;
	}
	objects_close(objects);
	explain_refusal(dir, fd, why);
	return fd == -ENOTDIR ? -ENOENT : fd;
}

ino_t pins_identity(const char *dir)
{
	struct stat status;

	return stat(pin_path(dir, object_names[MAP_STATE]).text, &status) ? 0 : status.st_ino;
}

static int check_bpffs(const char *dir, const struct log *log)
{
	struct pin_path parent;
	struct statfs fs;
	int err;

	copy_text(parent.text, sizeof(parent.text), dir);
	err = statfs(dir, &fs) && statfs(dirname(parent.text), &fs) ? -errno : 0;
	if (err)
		return log_error(log, err, "cannot pin in %s: %s", dir, strerror(-err));
	if (fs.f_type != BPF_FS_MAGIC)
		return log_error(
			log, -ENOTSUP,
			"%s is not on a BPF file system; mount one with `mount -t bpf bpf DIR`",
			dir);
	return 0;
}

/* Returns the lock's descriptor, having made the directory if need be. */
static int lock_dir(const char *dir)
{
	struct pin_path path = pin_path(dir, LOCK_NAME);
	struct stat status = { 0 };

	for (;;) {
		int fd, err;

		if (mkdir(dir, 0700) && errno != EEXIST)
			return -errno;
		if (mkdir(path.text, 0700) && errno != EEXIST && errno != ENOENT)
			return -errno;
		fd = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		err = fd < 0 || flock(fd, LOCK_EX) || fstat(fd, &status) ? -errno : 0;
		/* A detach may have removed the directory while we waited. */
		if (!err && status.st_nlink)
			return fd;
		close_fd(&fd);
		if (err && err != -ENOENT)
			return err;
	}
}

/* Each watch slot has a directory, on which the reader that claims it holds flock(). */
static struct pin_path claim_path(const char *dir, int slot)
{
	char name[32];

	snprintf(name, sizeof(name), "claim%d", slot);
	return pin_path(dir, name);
}

/* Goes by name, since the directory may hold what is not ours. Returns how many pins there were. */
static int remove_pins(const char *dir)
{
	int removed = !unlink(pin_path(dir, object_names[MAP_STATE]).text);

	for (enum object object = 0; object < OBJECT_COUNT; object++) {
		if (!unlink(pin_path(dir, object_names[object]).text))
			removed++;
		else if (errno != ENOENT)
			return -errno;
	}
	for (int slot = 0; slot < WATCH_SLOTS; slot++)
		rmdir(claim_path(dir, slot).text);
	return removed;
}

static void remove_dir(const char *dir)
{
	rmdir(pin_path(dir, LOCK_NAME).text);
	rmdir(dir);
}

static int pin_all(const char *dir, const struct objects *objects)
{
	for (int slot = 0; slot < WATCH_SLOTS; slot++)
		if (mkdir(claim_path(dir, slot).text, 0700))
			return -errno;
	for (enum object object = 0; object < OBJECT_COUNT; object++)
		if (object != MAP_STATE && objects->fds[object] >= 0 &&
		    bpf_obj_pin(objects->fds[object], pin_path(dir, object_names[object]).text))
			return -errno;
	return bpf_obj_pin(objects->fds[MAP_STATE], pin_path(dir, object_names[MAP_STATE]).text);
}

static int give(const char *path, gid_t group, mode_t mode)
{
	return chown(path, -1, group) || chmod(path, mode) ? -errno : 0;
}

/* The group may read the counts and use the watch slots. The links, which could be detached, stay
 * closed. */
static int open_to_group(const char *dir, gid_t group, const struct log *log)
{
	struct pin_path barrier;
	int err = 0;

	for (enum object object = 0; object < LINK_QUEUE && !err; object++)
		err = give(pin_path(dir, object_names[object]).text, group,
			   object >= MAP_WATCHES && object < ALL_MAPS ? 0660 : 0640);
	for (int slot = 0; slot < WATCH_SLOTS && !err; slot++)
		err = give(claim_path(dir, slot).text, group, 0750);
	if (!err)
		err = give(dir, group, 0750);
	if (err)
		return log_error(log, err, "opening %s to group %u: %s", dir, group,
				 strerror(-err));
	if (find_barrier(dir, group, &barrier))
		log_message(
			log, DRMSCOPE_LOG_ADVICE,
			"the group cannot enter %s (systemd mounts /sys/fs/bpf with mode 0700): run "
			"`chmod o+x %s`, or mount another BPF file system and use --pin-dir",
			barrier.text, barrier.text);
	return 0;
}

static int attach_locked(const char *dir, bool replace, const struct log *log)
{
	struct objects objects;
	struct unavailable why;
	int err = pins_open(dir, &objects, &why);

	objects_close(&objects);
	if (!replace && !err)
		return -EALREADY;
	if (!replace && err && err != -ENOENT && err != -ENOLINK)
		return log_error(log, err, "%s", why.detail);

	/* What is there goes only once there is something to put in its place. */
	err = objects_load(&objects, true, log, &why);
	if (err)
		return log_error(log, err, "%s", why.detail);
	err = remove_pins(dir);
	if (err >= 0)
		err = pin_all(dir, &objects);
	objects_close(&objects);
	if (!err)
		return 0;
	remove_pins(dir);
	return log_error(log, err, "pinning in %s: %s", dir, strerror(-err));
}

static int lock_failed(const char *dir, int err, const struct log *log)
{
	return log_error(log, err, "cannot change %s: %s%s", dir, strerror(-err),
			 err == -EACCES || err == -EPERM ? "; this needs root" : "");
}

int pins_attach(const char *dir, int64_t group, bool replace, const struct log *log)
{
	int lock, err = check_bpffs(dir, log);

	if (err)
		return err;
	lock = lock_dir(dir);
	if (lock < 0)
		return lock_failed(dir, lock, log);

	err = attach_locked(dir, replace, log);
	if (err && err != -EALREADY) {
		remove_dir(dir); /* if it is empty */
	} else if (group >= 0) {
		int refused = open_to_group(dir, group, log);

		err = refused ? refused : err;
	}
	close(lock);
	return err;
}

int pins_detach(const char *dir, const struct log *log)
{
	int lock, removed;

	if (access(dir, F_OK))
		return errno == ENOENT ? -ENOENT : lock_failed(dir, -errno, log);
	removed = check_bpffs(dir, log);
	if (removed)
		return removed;
	lock = lock_dir(dir);
	if (lock < 0)
		return lock_failed(dir, lock, log);

	removed = remove_pins(dir);
	if (removed >= 0)
		remove_dir(dir);
	close(lock);
	if (removed < 0)
		return lock_failed(dir, removed, log);
	return removed ? 0 : -ENOENT;
}
