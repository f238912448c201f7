// SPDX-License-Identifier: GPL-2.0
/* User names from a name service that answers only when the test lets it. */
#include <pwd.h>
#include <semaphore.h>

#include "proc/users.h"
#include "support/harness.h"

static sem_t answers;

/* Replaces the C library's. Only uid 1000 has a name. */
int getpwuid_r(uid_t uid, struct passwd *resultbuf, char *buffer, size_t buflen,
	       struct passwd **result)
{
	sem_wait(&answers);
	copy_text(buffer, buflen, "ana");
	resultbuf->pw_name = buffer;
	*result = uid == 1000 ? resultbuf : NULL;
	return 0;
}

static const struct drmscope_value *name_of(struct users *users, struct arena *arena, uint32_t uid)
{
	struct drmscope_record *record = record_new(arena);

	users_record(users, uid, record);
	return drmscope_record_get(record, DRMSCOPE_USER);
}

TEST(a_slow_name_service_holds_up_nothing_and_its_answer_is_used_later)
{
	struct users *users = users_new("");
	struct arena arena = { 0 };

	sem_init(&answers, 0, 0);
	users_want(users, 1000, 1);
	users_want(users, 4242, 1);
	users_look_up(users, monotonic_ns() + NS_PER_MS);
	EXPECT_EQ(DRMSCOPE_QUERY_FAILED, name_of(users, &arena, 1000)->reason);

	sem_post(&answers);
	sem_post(&answers);
	while (name_of(users, &arena, 1000)->reason == DRMSCOPE_QUERY_FAILED) {
		usleep(1000);
		users_look_up(users, 0);
	}
	EXPECT_STREQ("ana", name_of(users, &arena, 1000)->text);
	EXPECT_EQ(DRMSCOPE_NO_SUCH_READING, name_of(users, &arena, 4242)->reason);
	users_free(users);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
