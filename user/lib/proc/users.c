// SPDX-License-Identifier: MIT
#include "proc/users.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/vec.h"
#include "base/worker.h"

/* A user may have been added since, or the name service may have been down. */
#define RETRY_NS    (300 * NS_PER_SEC)
#define ENTRY_BYTES 16384

struct user {
	uint32_t uid;
	int err; /* 0, -ENOENT for no such user, -EAGAIN before the first answer, or a failure */
	bool wanted;
	uint64_t asked_ns;
	char name[LOGIN_NAME_MAX];
};

struct users {
	struct worker worker; /* first, so that its address is that of this structure */
	VEC(struct user) known;
	VEC(struct user) queries;   /* the worker's while it runs */
	char passwd_path[PATH_MAX]; /* empty on the live system */
};

static int find_in_file(const char *path, uint32_t uid, struct passwd *entry, char *buffer,
			struct passwd **found)
{
	FILE *file = fopen(path, "re");

	while (file && !fgetpwent_r(file, entry, buffer, ENTRY_BYTES, found) &&
	       entry->pw_uid != uid)
		;
	return file ? fclose(file) : 0;
}

static void look_up(struct worker *worker)
{
	struct users *users = (struct users *)worker;

	vec_for_each(user, &users->queries) {
		struct passwd entry, *found = NULL;
		char buffer[ENTRY_BYTES];
		int err = users->passwd_path[0] ?
				  find_in_file(users->passwd_path, user->uid, &entry, buffer,
					       &found) :
				  getpwuid_r(user->uid, &entry, buffer, sizeof(buffer), &found);

		if (found)
			copy_text(user->name, sizeof(user->name), found->pw_name);
		user->err = found ? 0 : err > 0 ? -err : -ENOENT;
	}
}

static void release(struct worker *worker)
{
	struct users *users = (struct users *)worker;

	vec_free(&users->known);
	vec_free(&users->queries);
	free(users);
}

struct users *users_new(const char *root)
{
	struct users *users = calloc(1, sizeof(*users));

	if (!users)
		return NULL;
	worker_init(&users->worker, root[0] ? NULL : "drmscope-users", look_up, release);
	if (root[0])
		snprintf(users->passwd_path, sizeof(users->passwd_path), "%s/etc/passwd", root);
	return users;
}

void users_free(struct users *users)
{
	if (users)
		worker_stop(&users->worker);
}

static struct user *find_user(const struct users *users, uint32_t uid)
{
	vec_for_each(user, &users->known)
		if (user->uid == uid)
			return user;
	return NULL;
}

void users_want(struct users *users, uint32_t uid, uint64_t now_ns)
{
	struct user *user = find_user(users, uid);

	if (user && (!user->err || now_ns - user->asked_ns < RETRY_NS))
		return;
	if (!user && (user = vec_push(&users->known)))
		*user = (struct user){ .uid = uid, .err = -EAGAIN };
	if (user) {
		user->wanted = true;
		user->asked_ns = now_ns;
	}
}

/* Returns whether the worker is idle. */
static bool take_answers(struct users *users, uint64_t deadline_ns)
{
	if (users->queries.count && !worker_wait(&users->worker, deadline_ns))
		return false;
	vec_for_each(answer, &users->queries)
		*find_user(users, answer->uid) = *answer;
	users->queries.count = 0;
	return true;
}

void users_look_up(struct users *users, uint64_t deadline_ns)
{
	if (!take_answers(users, 0))
		return;
	vec_for_each(user, &users->known) {
		bool wanted = user->wanted;

		user->wanted = false;
		if (wanted && !vec_append(&users->queries, *user))
			user->wanted = true;
	}
	if (users->queries.count)
		worker_request(&users->worker);
	take_answers(users, deadline_ns);
}

void users_record(const struct users *users, uint32_t uid, struct drmscope_record *record)
{
	const struct user *user = find_user(users, uid);
	int err = user ? user->err : -EAGAIN;

	if (!err)
		record_text(record, DRMSCOPE_USER, NULL, user->name);
	else if (err == -ENOENT)
		record_absent(record, DRMSCOPE_USER, DRMSCOPE_NO_SUCH_READING,
			      "no user has this id");
	else if (err == -EAGAIN)
		record_absent(record, DRMSCOPE_USER, DRMSCOPE_QUERY_FAILED,
			      "the name service has not answered yet");
	else
		record_absent(record, DRMSCOPE_USER, DRMSCOPE_QUERY_FAILED,
			      "asking the name service: %s", strerror(-err));
}
