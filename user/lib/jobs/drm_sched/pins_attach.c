// SPDX-License-Identifier: MIT
/*
 * Making and removing the pins, in a directory that other tools may use too.
 *
 * A new set is pinned in lock/new. Once it is complete and counting, that directory is renamed to
 * lock/ready, and each pin is renamed over the old one. So wherever attach is killed, one set has
 * all the totals: the next attach or detach discards lock/new, and finishes moving lock/ready.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "jobs/drm_sched/pins.h"
#include "layout.h"

/* A directory that only its owner can open, so that no reader can hold up attach or detach. */
#define LOCK  "lock"
#define NEW   LOCK "/new"
#define READY LOCK "/ready"

/* After the pins comes a directory for each watch slot, on which its reader holds flock(). */
#define ENTRY_COUNT (OBJECT_COUNT + WATCH_SLOTS)

struct pin_dir {
	const char *path;
	const struct log *log;
	int lock_fd;
	bool made_lock;
	bool is_ours; /* attach made the directory; the sticky bit of `lock` records that */
	bool has_our_pins;
	bool ours[ENTRY_COUNT];
	struct pin_path foreign; /* something of another's that has one of our names, or "" */
};

static struct pin_path entry_path(const char *dir, int entry)
{
	char claim[32];

	snprintf(claim, sizeof(claim), "claim%d", entry - OBJECT_COUNT);
	return pin_path(dir, entry < OBJECT_COUNT ? object_names[entry] : claim);
}

static bool is_our_map(int fd, const char *name)
{
	struct bpf_map_info map = { 0 };
	__u32 size = sizeof(map);

	return !bpf_obj_get_info_by_fd(fd, &map, &size) && streq(map.name, name) &&
	       (map.type == BPF_MAP_TYPE_RINGBUF ||
		((map.map_flags & BPF_F_MMAPABLE) && map.btf_value_type_id));
}

/* Only CAP_SYS_ADMIN may look at a link's program. Without it, the link's type has to do. */
static bool is_our_link(int fd)
{
	struct bpf_prog_info program = { 0 };
	struct bpf_link_info link = { 0 };
	__u32 size = sizeof(link);
	int program_fd;

	if (bpf_obj_get_info_by_fd(fd, &link, &size))
		return false;
	program_fd = bpf_prog_get_fd_by_id(link.prog_id);
	if (program_fd < 0)
		return link.type == BPF_LINK_TYPE_ITER || link.type == BPF_LINK_TYPE_TRACING ||
		       link.type == BPF_LINK_TYPE_RAW_TRACEPOINT ||
		       link.type == BPF_LINK_TYPE_PERF_EVENT;
	size = sizeof(program);
	bpf_obj_get_info_by_fd(program_fd, &program, &size);
	close(program_fd);
	return after_prefix(program.name, "drmscope_");
}

/* Returns 1 if the pin looks like the @object that we would pin there, 0 if not, or -errno. */
static int looks_like_ours(const char *path, enum object object)
{
	char fd_path[32], type[32] = "";
	int result, fd = bpf_obj_get(path);

	if (fd < 0)
		return fd;
	/* The kernel tells a map from a link in no other way. */
	snprintf(fd_path, sizeof(fd_path), "/proc/self/fd/%d", fd);
	if (readlink(fd_path, type, sizeof(type) - 1) < 0)
		result = -errno;
	else if (object < ALL_MAPS)
		result = has_suffix(type, "map") && is_our_map(fd, object_names[object]);
	else
		result = has_suffix(type, "link") && is_our_link(fd);
	close(fd);
	return result;
}

/* Other tools may well have a map called `state`, so nothing is ours unless one of the links is. */
static int find_our_pins(struct pin_dir *dir)
{
	struct stat status;

	for (int entry = 0; entry < ENTRY_COUNT; entry++) {
		struct pin_path path = entry_path(dir->path, entry);
		int ours = 0;

		if (lstat(path.text, &status))
			continue;
		if (entry >= OBJECT_COUNT)
			ours = S_ISDIR(status.st_mode);
		else if (S_ISREG(status.st_mode))
			ours = looks_like_ours(path.text, entry);
		if (ours < 0)
			return ours;
		dir->ours[entry] = ours;
		dir->has_our_pins |= ours && entry >= ALL_MAPS && entry < OBJECT_COUNT;
	}
	for (int entry = 0; entry < ENTRY_COUNT; entry++) {
		dir->ours[entry] &= dir->has_our_pins;
		if (!dir->ours[entry] && !lstat(entry_path(dir->path, entry).text, &status))
			dir->foreign = entry_path(dir->path, entry);
	}
	return 0;
}

/* Links go last, so that what an interruption leaves is still known to be ours. */
static int remove_pins(const char *dir, const bool *only)
{
	static const int ranges[][2] = {
		{ MAP_STATE, MAP_STATE + 1 },
		{ OBJECT_COUNT, ENTRY_COUNT },
		{ 0, OBJECT_COUNT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		for (int entry = ranges[i][0]; entry < ranges[i][1]; entry++)
			if ((!only || only[entry]) && remove(entry_path(dir, entry).text) &&
			    errno != ENOENT)
				return -errno;
	return 0;
}

static int move_entry(const char *from, const char *to, int entry)
{
	return rename(entry_path(from, entry).text, entry_path(to, entry).text) && errno != ENOENT ?
		       -errno :
		       0;
}

/* Discards lock/new and moves lock/ready into place, if they are there. */
static int finish_change(const struct pin_dir *dir)
{
	struct pin_path new = pin_path(dir->path, NEW), ready = pin_path(dir->path, READY);
	int err = remove_pins(new.text, NULL);

	for (int entry = 0; entry < ENTRY_COUNT && !err; entry++)
		if (entry != MAP_STATE)
			err = move_entry(ready.text, dir->path, entry);
	if (!err)
		err = move_entry(ready.text, dir->path, MAP_STATE);
	rmdir(new.text);
	rmdir(ready.text);
	return err;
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

/* Makes the directory if need be. -EAGAIN if a detach has removed it meanwhile. */
static int try_lock(struct pin_dir *dir)
{
	struct pin_path lock = pin_path(dir->path, LOCK);
	bool made_dir = !mkdir(dir->path, 0700);
	struct stat status;

	if (!made_dir && errno != EEXIST)
		return -errno;
	dir->made_lock = !mkdir(lock.text, 0700);
	if (!dir->made_lock && errno != EEXIST)
		return errno == ENOENT && lstat(dir->path, &status) ? -EAGAIN : -errno;
	close_fd(&dir->lock_fd);
	dir->lock_fd = open(lock.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir->lock_fd < 0 || fstat(dir->lock_fd, &status))
		return errno == ENOENT ? -EAGAIN : -errno;
	/* We move pins out of it, so it must not be one that another user has put there. */
	if (status.st_uid != geteuid())
		return -EEXIST;
	if ((made_dir && fchmod(dir->lock_fd, S_ISVTX | 0700)) || flock(dir->lock_fd, LOCK_EX) ||
	    fstat(dir->lock_fd, &status))
		return -errno;
	dir->is_ours = status.st_mode & S_ISVTX;
	return status.st_nlink ? 0 : -EAGAIN;
}

static int change_failed(const struct pin_dir *dir, int err)
{
	if (err == -EEXIST)
		return log_error(dir->log, err, "%s/" LOCK " belongs to another user", dir->path);
	return log_error(dir->log, err, "cannot change %s: %s%s", dir->path, strerror(-err),
			 err == -EACCES || err == -EPERM ? "; this needs root" : "");
}

static int open_dir(struct pin_dir *dir)
{
	int err = check_bpffs(dir->path, dir->log);

	if (err)
		return err;
	do
		err = try_lock(dir);
	while (err == -EAGAIN);
	if (!err)
		err = finish_change(dir);
	if (!err)
		err = find_our_pins(dir);
	/* The first release did not record that it had made the directory. */
	if (!err && streq(dir->path, DRMSCOPE_PIN_DIR) && pins_layout(dir->path) == RELEASED_LAYOUT)
		dir->is_ours = !fchmod(dir->lock_fd, S_ISVTX | 0700);
	return err ? change_failed(dir, err) : 0;
}

/* With @tidy, also removes the directories that we made, if they are empty. */
static void close_dir(struct pin_dir *dir, bool tidy)
{
	if (tidy && (dir->made_lock || dir->is_ours || dir->has_our_pins))
		rmdir(pin_path(dir->path, LOCK).text);
	if (tidy && dir->is_ours)
		rmdir(dir->path);
	close_fd(&dir->lock_fd);
}

static int give(const char *path, gid_t group, mode_t mode)
{
	return chown(path, -1, group) || chmod(path, mode) ? -errno : 0;
}

/* The group may read the counts and use the watch slots, but not open the hooks' links. */
static int give_pins(const char *dir, gid_t group)
{
	int err = 0;

	for (int entry = 0; entry < LINK_QUEUE && !err; entry++)
		err = give(entry_path(dir, entry).text, group,
			   entry >= MAP_WATCHES && entry < ALL_MAPS ? 0660 : 0640);
	for (int entry = OBJECT_COUNT; entry < ENTRY_COUNT && !err; entry++)
		err = give(entry_path(dir, entry).text, group, 0750);
	return err;
}

static int open_to_group(const struct pin_dir *dir, gid_t group)
{
	struct pin_path closed;
	int err = give_pins(dir->path, group);

	if (!err && dir->is_ours)
		err = give(dir->path, group, 0750);
	if (err)
		return log_error(dir->log, err, "opening %s to group %u: %s", dir->path, group,
				 strerror(-err));
	if (pins_find_closed_dir(dir->path, group, &closed))
		log_message(dir->log, DRMSCOPE_LOG_ADVICE,
			    "the group cannot enter %s until you run `chmod o+x %s`", closed.text,
			    closed.text);
	return 0;
}

static int pin_new_set(const struct pin_dir *dir, const struct objects *objects)
{
	struct pin_path new = pin_path(dir->path, NEW);
	int64_t group = pins_group(dir->path);
	int err = mkdir(new.text, 0700) ? -errno : 0;

	for (int entry = 0; entry < ENTRY_COUNT && !err; entry++) {
		struct pin_path path = entry_path(new.text, entry);

		if (entry >= OBJECT_COUNT)
			err = mkdir(path.text, 0700) ? -errno : 0;
		else if (objects->fds[entry] >= 0)
			err = bpf_obj_pin(objects->fds[entry], path.text);
		else /* an optional hook, of which the old set may have one */
			unlink(entry_path(dir->path, entry).text);
	}
	if (!err && group >= 0)
		err = give_pins(new.text, group);
	if (!err && rename(new.text, pin_path(dir->path, READY).text))
		err = -errno;
	return err;
}

static int attach_locked(struct pin_dir *dir, bool replace)
{
	bool migrates = !replace && pins_layout(dir->path) == RELEASED_LAYOUT;
	struct objects objects;
	struct unavailable why;
	int finished, err;

	if (dir->foreign.text[0])
		return log_error(dir->log, -EEXIST,
				 "%s is not drmscope's; remove it, or choose another --pin-dir",
				 dir->foreign.text);
	err = pins_open(dir->path, &objects, &why);
	objects_close(&objects);
	if (!replace && !err)
		return -EALREADY;
	if (!replace && !migrates && err != -ENOENT && err != -ENOLINK)
		return log_error(dir->log, err, "%s%s", why.detail,
				 err == -EPROTO ? "; --replace discards them and their counts" :
						  "");

	if (migrates)
		err = pins_migrate(dir->path, &objects, dir->log);
	else if ((err = objects_load(&objects, true, dir->log, &why)))
		return log_error(dir->log, err, "%s", why.detail);
	if (err)
		return err;
	err = pin_new_set(dir, &objects);
	objects_close(&objects);
	finished = finish_change(dir);
	err = err ? err : finished;
	if (!err && migrates)
		log_message(dir->log, DRMSCOPE_LOG_ADVICE,
			    "upgraded the pins of release 0.1.0, and kept their totals");
	return err ? log_error(dir->log, err, "pinning in %s: %s", dir->path, strerror(-err)) : 0;
}

int pins_attach(const char *path, int64_t group, bool replace, const struct log *log)
{
	struct pin_dir dir = { .path = path, .log = log, .lock_fd = -1 };
	int err = open_dir(&dir);
	bool attached;

	if (!err)
		err = attach_locked(&dir, replace);
	attached = !err || err == -EALREADY;
	if (attached && group >= 0) {
		int refused = open_to_group(&dir, group);

		err = refused ? refused : err;
	}
	close_dir(&dir, !attached && (dir.made_lock || !pins_identity(path)));
	return err;
}

int pins_detach(const char *path, const struct log *log)
{
	struct pin_dir dir = { .path = path, .log = log, .lock_fd = -1 };
	int err;

	if (access(path, F_OK))
		return errno == ENOENT ? -ENOENT : change_failed(&dir, -errno);
	err = open_dir(&dir);
	if (!err && (err = remove_pins(path, dir.ours)))
		change_failed(&dir, err);
	close_dir(&dir, !err || dir.made_lock);
	return err || dir.has_our_pins ? err : -ENOENT;
}
