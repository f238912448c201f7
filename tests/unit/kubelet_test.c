// SPDX-License-Identifier: GPL-2.0
/* Pods' names from the kubelet's log directories. */
#include "proc/kubelet.h"

#include <sys/inotify.h>

#include "proc/cgroup.h"
#include "support/harness.h"
#include "support/tree.h"

#define POD_UID "%08d-0000-0000-0000-000000000000"
#define PODS	300

static struct cgroup_name *container_name(const char *root, int pod, const char *id)
{
	struct cgroup_view view;

	cgroup_view_init(&view, root, NULL, "");
	return kept(cgroup_name_new(&view, 1, formatted("/kubepods/pod" POD_UID "/%s", pod, id)));
}

/* NAMESPACE/POD/CONTAINER */
static const char *names_of(const struct cgroup_name *name)
{
	struct arena arena = { 0 };
	struct drmscope_record *record = record_new(&arena);
	const struct drmscope_value *space, *pod;
	const char *names;

	cgroup_name_record(name, record);
	space = record_valid(record, DRMSCOPE_NAMESPACE);
	pod = record_valid(record, DRMSCOPE_POD);
	names = formatted("%s/%s/%s", space ? space->text : "", pod ? pod->text : "",
			  record_valid(record, DRMSCOPE_CONTAINER)->text);
	arena_free(&arena);
	return names;
}

static const char *id_of(int number)
{
	return formatted("%012d%052d", number, 0);
}

static int opens_of_the_directory(int watch)
{
	struct inotify_event events[PODS];
	ssize_t got = read(watch, events, sizeof(events));
	int opens = 0;

	for (ssize_t i = 0; i < got / (ssize_t)sizeof(*events); i++)
		opens += !!(events[i].mask & IN_OPEN);
	return opens;
}

TEST(many_new_pods_take_one_pass_and_none_later)
{
	const char *root = scratch_dir();
	struct kubelet_query *queries = NULL;
	struct cgroup_name *names[PODS];
	int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	for (int i = 0; i < PODS; i++) {
		put_file(root, formatted("var/log/pods/ml_job%d_" POD_UID, i, i), "");
		put_file(root, formatted("var/log/containers/job%d_ml_c%d-%s.log", i, i, id_of(i)),
			 "");
	}
	/* The closes keep equal events from being merged. */
	ASSERT_LE(0,
		  inotify_add_watch(watch, formatted("%s/var/log/pods", root), IN_OPEN | IN_CLOSE));
	for (int i = 0; i < PODS; i++) {
		names[i] = container_name(root, i, id_of(i));
		cgroup_name_add_query(names[i], &queries);
	}
	kubelet_answer(root, queries);
	EXPECT_EQ(1, opens_of_the_directory(watch));

	queries = NULL;
	for (int i = 0; i < PODS; i++) {
		EXPECT_STREQ(formatted("ml/job%d/c%d", i, i), names_of(names[i]));
		cgroup_name_add_query(names[i], &queries);
	}
	kubelet_answer(root, queries);
	EXPECT_EQ(0, opens_of_the_directory(watch));
	close(watch);
}

TEST(each_container_gets_what_its_own_entries_say)
{
	const struct {
		int pod;
		const char *id;
		const char *names;
	} cases[] = {
		{ 1, id_of(1), "ml/train/main" },
		{ 1, id_of(1), "ml/train/main" }, /* on a second card */
		{ 1, id_of(2), "ml/train/side-car" },
		{ 1, formatted("%012d%052d", 1, 1), "ml/train/000000000001" },
		{ 2, id_of(3), "web/link-only/cut" },
		{ 3, id_of(4), "//000000000004" },
	};
	struct cgroup_name *names[ARRAY_SIZE(cases)];
	struct kubelet_query *queries = NULL;
	const char *root = scratch_dir();

	put_file(root, formatted("var/log/pods/ml_train_" POD_UID, 1), "");
	put_file(root, "var/log/pods/no_pod_", "");
	put_file(root, formatted("var/log/containers/train_ml_main-%s.log", id_of(1)), "");
	put_file(root, formatted("var/log/containers/train_ml_side-car-%s.log", id_of(2)), "");
	put_file(root, formatted("var/log/containers/link-only_web_cut-%.20s.log", id_of(3)), "");
	put_file(root, "var/log/containers/too_short_id-0000.log", "");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		names[i] = container_name(root, cases[i].pod, cases[i].id);
		cgroup_name_add_query(names[i], &queries);
	}
	kubelet_answer(root, queries);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i].names, names_of(names[i]));
}

TEST_HARNESS_MAIN
