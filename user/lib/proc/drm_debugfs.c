// SPDX-License-Identifier: MIT
#include "proc/drm_debugfs.h"

#include <errno.h>

#include "base/dir.h"
#include "base/number.h"

#define DRI_DIR		"/sys/kernel/debug/dri"
#define COMMAND_COLUMNS 20

static int each_line_of(const struct card *card, const char *name, line_fn visit, void *context)
{
	const char *minor = after_prefix(card->node, "card");

	return minor ? each_line(visit, context, "%s" DRI_DIR "/%s/%s", card->root, minor, name) :
		       -ENOENT;
}

struct client_parser {
	pid_list *pids;
	size_t columns; /* of the command, that earlier lines have taken */
};

/* The command may hold spaces, digits and newlines, so only its width shows where it ends. */
static int add_client(const char *line, void *context)
{
	struct client_parser *parser = context;
	size_t rest = COMMAND_COLUMNS - parser->columns;
	uint64_t pid;

	if (strlen(line) <= rest) {
		parser->columns += strlen(line);
		return 0;
	}
	parser->columns = 0;
	line += rest + strspn(line + rest, " ");
	if (scan_u64(&line, 10, &pid) || pid > INT_MAX)
		return 0;
	return vec_append(parser->pids, pid) ? 0 : -ENOMEM;
}

int debugfs_read_clients(const struct card *card, pid_list *pids)
{
	int err;

	pids->count = 0;
	err = each_line_of(card, "clients", add_client, &(struct client_parser){ .pids = pids });
	pid_list_sort(pids);
	return err;
}

struct fence_parser {
	fence_list *rings;
	struct ring_fences ring; /* its name is empty between rings */
	bool has_signaled;
};

static bool parse_sequence(const char *line, const char *label, uint32_t *sequence)
{
	uint64_t value;

	line = after_prefix(line, label);
	line = line ? after_prefix(line + strspn(line, " "), "0x") : NULL;
	if (!line || scan_u64(&line, 16, &value) || *line != '\n')
		return false;
	*sequence = value;
	return true;
}

static int add_fence_line(const char *line, void *context)
{
	struct fence_parser *parser = context;
	struct ring_fences *ring = &parser->ring;
	const char *name = strchr(line, '(');

	if (after_prefix(line, "--- ring ") && name++) {
		copy_text(ring->name, min_u64(strcspn(name, ")") + 1, sizeof(ring->name)), name);
		parser->has_signaled = false;
	} else if (parse_sequence(line, "Last signaled fence", &ring->signaled)) {
		/* These rings carry the driver's commands to the firmware. */
		parser->has_signaled = ring->name[0] && !strstr(ring->name, "kiq") &&
				       !after_prefix(ring->name, "mes");
	} else if (parser->has_signaled && parse_sequence(line, "Last emitted", &ring->emitted)) {
		parser->has_signaled = false; /* a second such line is the trailing fence's */
		return vec_append(parser->rings, *ring) ? 0 : -ENOMEM;
	}
	return 0;
}

int debugfs_read_fences(const struct card *card, fence_list *rings)
{
	rings->count = 0;
	return each_line_of(card, "amdgpu_fence_info", add_fence_line,
			    &(struct fence_parser){ .rings = rings });
}

static int is_queue(int dir_fd, const struct dirent64 *entry, void *context)
{
	(void)dir_fd;
	(void)context;
	return after_prefix(entry->d_name, "queue") != NULL;
}

/* Each queue is a directory, queue-N or queue_N, in its client's. Only the names are read. */
bool debugfs_has_user_queues(const char *root, uint64_t client_id)
{
	return each_entry(is_queue, NULL, "%s" DRI_DIR "/client-%llu", root,
			  (unsigned long long)client_id) > 0;
}
