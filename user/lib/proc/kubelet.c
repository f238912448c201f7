// SPDX-License-Identifier: MIT
#include "proc/kubelet.h"

#include "base/dir.h"
#include "base/text.h"

#define BUCKETS 256

/* By the id's start alone, which is all that some entries have. */
static struct kubelet_query **bucket_of(struct kubelet_query **buckets, const char *id)
{
	char start[SHORT_ID_LENGTH + 1];

	copy_text(start, sizeof(start), id);
	return &buckets[text_hash(start) % BUCKETS];
}

static void copy_between(char *name, size_t size, const char *start, const char *end)
{
	copy_text(name, min_u64(end - start + 1, size), start);
}

/* The kubelet keeps each pod's logs in NAMESPACE_NAME_UID, and no name has an underscore. */
static int match_pod(int dir_fd, const struct dirent64 *entry, void *buckets)
{
	const char *name = entry->d_name, *first = strchr(name, '_'), *last = strrchr(name, '_');

	(void)dir_fd;
	if (first == last)
		return 0;
	for (struct kubelet_query *query = *bucket_of(buckets, last + 1); query;
	     query = query->next_in_bucket) {
		if (!streq(last + 1, query->owner->pod_uid))
			continue;
		copy_between(query->pod_namespace, sizeof(query->pod_namespace), name, first);
		copy_between(query->pod, sizeof(query->pod), first + 1, last);
	}
	return 0;
}

/* It links each container's as POD_NAMESPACE_CONTAINER-ID.log, and cuts an id that is too long. */
static int match_container(int dir_fd, const struct dirent64 *entry, void *buckets)
{
	const char *name = entry->d_name, *first = strchr(name, '_'), *last = strrchr(name, '_');
	const char *dash = strrchr(name, '-');
	size_t id_length;

	(void)dir_fd;
	if (first == last || !dash || dash < last || !has_suffix(dash, ".log"))
		return 0;
	id_length = strcspn(dash + 1, ".");
	if (id_length < SHORT_ID_LENGTH)
		return 0;
	for (struct kubelet_query *query = *bucket_of(buckets, dash + 1); query;
	     query = query->next_in_bucket) {
		if (strncmp(dash + 1, query->owner->container_id, id_length) != 0)
			continue;
		copy_between(query->container, sizeof(query->container), last + 1, dash);
		if (query->pod[0])
			continue;
		copy_between(query->pod, sizeof(query->pod), name, first);
		copy_between(query->pod_namespace, sizeof(query->pod_namespace), first + 1, last);
	}
	return 0;
}

static void scan(const char *root, struct kubelet_query *queries, bool containers)
{
	struct kubelet_query *buckets[BUCKETS] = { 0 };
	bool wanted = false;

	for (struct kubelet_query *query = queries; query; query = query->next) {
		const char *id = containers ? query->owner->container_id : query->owner->pod_uid;
		struct kubelet_query **bucket = bucket_of(buckets, id);

		if (!*id)
			continue;
		query->next_in_bucket = *bucket;
		*bucket = query;
		wanted = true;
	}
	if (wanted)
		each_entry(containers ? match_container : match_pod, buckets, "%s/var/log/%s", root,
			   containers ? "containers" : "pods");
}

void kubelet_answer(const char *root, struct kubelet_query *queries)
{
	if (!queries)
		return;
	scan(root, queries, false);
	scan(root, queries, true);
}
