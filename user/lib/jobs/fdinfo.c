// SPDX-License-Identifier: MIT
/*
 * Each process's memory and engine times, from the fdinfo of its DRM clients. To print that the
 * driver takes the locks of the client's memory, which a hung job can hold for seconds.
 */
#include <errno.h>

#include "base/clock.h"
#include "device/amdgpu_info.h"
#include "jobs/fdinfo_delta.h"
#include "jobs/job_source.h"
#include "proc/clients.h"
#include "proc/drm_debugfs.h"

/* A client may turn up again in a process that inherited it, and must not be counted twice. */
#define REMEMBER_NS (60 * NS_PER_SEC)

/* Several processes may have one client's file. The one with the highest rank gets its figures. */
enum {
	RANK_HAS_FILE = 1 << 0,
	RANK_WAS_OWNER = 1 << 1,
	RANK_SUBMITS = 1 << 2,
};

struct reading {
	struct client_file file;
	int err; /* -EAGAIN if it has not been read */
	bool has_user_queues;
	struct fdinfo info;
};

struct client {
	uint64_t id;
	struct fdinfo_counters counters;
	uint32_t owner;
	unsigned int rank; /* of the owner, in the current reading */
	const struct reading *reading;
};

struct fdinfo_card {
	struct card_clients found;
	VEC(struct reading) readings;
	VEC(struct client) clients;
	struct fdinfo_clock clock;
	struct unavailable failure;
	bool has_debugfs;
	bool skipped;	    /* `readings` are old, because reading would keep the card awake */
	bool driver_counts; /* some client has had a busy time */
	bool out_of_memory;
	uint64_t fetched_ns;
};

static int discover(struct job_source *source, uint64_t now_ns)
{
	struct client_scan *scan = source->state;
	int err = 0;

	scan->cards.count = 0;
	vec_for_each(item, &source->cards) {
		const struct card_usage *traced = (*item)->status->traced;
		struct fdinfo_card *state = (*item)->state;

		state->found.card = &(*item)->card;
		state->found.traced = traced;
		if (!vec_append(&scan->cards, &state->found))
			return -ENOMEM;
		for (const struct usage_row *row = traced ? traced->rows[TABLE_PROCESSES] : NULL;
		     row; row = row->next)
			if (row->owner.kind == TENANT_NAMED && !row->owner.outside &&
			    !vec_append(&scan->submitters, row->owner.id))
				return -ENOMEM;
	}
	if (source->cards.count)
		err = client_scan_run(scan, source->env->view, amdgpu_info_owns, now_ns);
	vec_for_each(item, &source->cards)
		(*item)->usage.needs_reading |= ((struct fdinfo_card *)(*item)->state)->found.grew;
	return err;
}

static bool is_idle(struct job_source *source, uint64_t now_ns)
{
	bool idle = !discover(source, now_ns);

	vec_for_each(card, &source->cards) {
		const struct fdinfo_card *state = (*card)->state;

		idle &= !state->found.files.count && !state->readings.count;
	}
	return idle;
}

/* Makes `readings` follow the open files. Both are in order of pid and descriptor. */
static bool follow_files(struct fdinfo_card *state)
{
	size_t count = state->found.files.count, kept = 0;

	vec_for_each(reading, &state->readings)
		if (state->skipped &&
		    client_file_find(&state->found, reading->file.pid, reading->file.node.fd))
			state->readings.items[kept++] = *reading;
	if (!vec_extend(&state->readings, count))
		return false;
	state->readings.count = count;
	while (count--) {
		const struct client_file *file = &state->found.files.items[count];
		struct reading *reading = &state->readings.items[count];
		const struct reading *old = kept ? &state->readings.items[kept - 1] : NULL;

		if (old && old->file.pid == file->pid && old->file.node.fd == file->node.fd)
			*reading = state->readings.items[--kept];
		else
			reading->err = -EAGAIN;
		reading->file = *file;
	}
	return true;
}

static bool prepare(struct job_card *card)
{
	struct fdinfo_card *state = card->state;

	state->skipped = card->card.traits.reads_wake_card && card_is_live(&card->card) &&
			 !card->status->may_wake;
	state->has_debugfs = state->found.has_debugfs;
	state->out_of_memory = !follow_files(state);
	if (state->skipped || state->out_of_memory)
		return false;
	state->found.grew = false;
	state->fetched_ns = monotonic_ns();
	return state->readings.count;
}

static void fetch(struct job_card *job_card)
{
	struct fdinfo_card *state = job_card->state;
	const struct card *card = &job_card->card;

	state->fetched_ns = monotonic_ns();
	vec_for_each(reading, &state->readings) {
		reading->err = fdinfo_read(card->root, reading->file.pid, reading->file.node.fd,
					   &reading->info);
		reading->has_user_queues =
			!reading->err && state->has_debugfs && card->traits.has_user_queues &&
			debugfs_has_user_queues(card->root, reading->info.client_id);
	}
}

static struct client *get_client(struct fdinfo_card *state, uint64_t id)
{
	struct client *client;

	vec_for_each(known, &state->clients)
		if (known->id == id)
			return known;
	client = vec_push(&state->clients);
	if (client)
		*client = (struct client){ .id = id };
	return client;
}

static int choose_owner(struct fdinfo_card *state, const struct reading *reading)
{
	struct client *client = get_client(state, reading->info.client_id);
	unsigned int rank = RANK_HAS_FILE;

	if (!client)
		return -ENOMEM;
	rank |= client->owner == reading->file.pid ? RANK_WAS_OWNER : 0;
	rank |= reading->file.submits ? RANK_SUBMITS : 0;
	if (rank > client->rank) {
		client->rank = rank;
		client->reading = reading;
	}
	return 0;
}

static void set_memory(struct usage *usage, const struct fdinfo_memory *memory)
{
	static const struct unavailable no_memory = {
		DRMSCOPE_DRIVER_HAS_NO_COUNTER, "the driver puts no memory figures in fdinfo"
	};
	static const struct unavailable no_region = { DRMSCOPE_NO_SUCH_READING,
						      "the card has no memory of this kind" };
	bool any = memory->known[REGION_VIDEO] || memory->known[REGION_SYSTEM];

	for (enum region region = 0; region < REGION_COUNT; region++)
		usage->figures[FIGURE_VIDEO_MEMORY + region] =
			memory->known[region] ? figure_u64(FDINFO_SOURCE, memory->bytes[region]) :
						figure_absent(any ? &no_region : &no_memory);
}

static const struct unavailable *explain_failure(struct job_card *card, int err)
{
	static const struct unavailable unread = { DRMSCOPE_QUERY_FAILED,
						   "its fdinfo has not been read yet" };
	struct fdinfo_card *state = card->state;

	if (err == -EAGAIN)
		return card->status->power.suspended ? &card_sleeps : &unread;
	if (err == -EACCES)
		return &proc_files_denied;
	unavailable_set(&state->failure, DRMSCOPE_QUERY_FAILED, "reading its fdinfo: %s",
			strerror(-err));
	return &state->failure;
}

static enum client_age age_of(const struct job_card *card, const struct reading *reading)
{
	const struct fdinfo_card *state = card->state;

	/* A capture has no start, so its totals are the clients' own. */
	if (!card_is_live(&card->card))
		return OPENED_SOMETIME;
	if (!state->clock.interval_ns)
		return OPENED_BEFORE_START;
	return reading->file.recent ? OPENED_IN_INTERVAL : OPENED_SOMETIME;
}

/* @counters is NULL for a file that could not be read, or whose driver gives no client id. */
static void add_row(struct job_card *card, const struct reading *reading,
		    struct fdinfo_counters *counters)
{
	const struct job_env *env = card->source->env;
	struct usage_row *row = usage_add_process(&card->usage, env->arena, reading->file.pid);
	struct fdinfo_card *state = card->state;
	const struct fdinfo *info = counters ? &reading->info : &(struct fdinfo){ 0 };

	if (!row)
		return;
	/* In a pid namespace KFD's pids mean nothing, and an open /dev/kfd is the only sign. */
	row->usage.may_bypass = reading->file.has_kfd && !pid_view_is_host(&env->view->pids);
	if (reading->err) {
		usage_fill(&row->usage, TIME_FIGURES | MEMORY_FIGURES,
			   figure_absent(explain_failure(card, reading->err)));
		return;
	}
	row->usage.bypasses = reading->has_user_queues;
	set_memory(&row->usage, &info->memory);
	if (!counters || !state->skipped) {
		fdinfo_delta(&state->clock, counters ? counters : &(struct fdinfo_counters){ 0 },
			     info, age_of(card, reading), &row->usage);
	} else if (state->driver_counts) {
		/* Files are skipped only while the last reading shows no work. */
		row->usage.accuracy = ACCURACY_LOWER_BOUND;
		usage_fill(&row->usage, FIGURE_RANGE(FIGURE_BUSY_NS, FIGURE_BUSY_PERCENT),
			   figure_u64(FDINFO_SOURCE, 0));
	}
}

static int add_rows(struct job_card *card)
{
	struct fdinfo_card *state = card->state;

	vec_for_each(reading, &state->readings) {
		if (reading->err == -ENOENT || reading->err == -ESRCH)
			continue; /* it has been closed */
		if (reading->err || !reading->info.has_client_id)
			add_row(card, reading, NULL);
		else if (choose_owner(state, reading))
			return -ENOMEM;
	}
	vec_for_each(client, &state->clients) {
		if (!client->rank)
			continue;
		client->rank = 0;
		client->owner = client->reading->file.pid;
		add_row(card, client->reading, &client->counters);
	}
	for (size_t i = state->clients.count; i--;)
		if (state->clock.read_ns > state->clients.items[i].counters.read_ns + REMEMBER_NS)
			vec_remove(&state->clients, i);
	return 0;
}

/* The busiest engine's load, over all clients that can be read, is the least that the card has. */
static void sum_up_card(struct job_card *card)
{
	static const struct unavailable hidden = {
		DRMSCOPE_PERMISSION_DENIED,
		"none of the processes that we may read has the card open; root sees all"
	};
	const struct usage_row *rows = card->usage.rows[TABLE_PROCESSES];
	struct fdinfo_card *state = card->state;
	struct card_usage *usage = &card->usage;
	bool has_rate = false, no_client;
	struct usage sum = { 0 };

	usage->needs_reading = false;
	for (const struct usage_row *row = rows; row; row = row->next) {
		struct figure percent = row->usage.figures[FIGURE_BUSY_PERCENT];

		usage_add(&sum, &row->usage);
		has_rate |= percent.source != NULL;
		/* A clock of cycles that has restarted is no reason to keep the card awake. */
		usage->needs_reading |=
			percent.why == &needs_two_readings &&
			(row->usage.figures[FIGURE_BUSY_NS].source || !state->driver_counts);
	}
	state->driver_counts |= sum.figures[FIGURE_BUSY_NS].source != NULL;
	no_client = !sum.accuracy && card_is_live(&card->card) &&
		    (state->driver_counts || card->card.traits.fdinfo_counts_all_work);

	usage->accuracy = ACCURACY_LOWER_BOUND;
	usage->active = sum.gained_ns;
	usage->has_queues = sum.bypasses;
	usage->gained_ns = usage_busy_percent(&sum) / 100 * state->clock.interval_ns;
	if (no_client && !card->source->env->view->sees_all)
		usage->busy_percent = figure_absent(&hidden);
	else if (no_client || has_rate)
		usage->busy_percent =
			figure_percent(FDINFO_SOURCE, usage->gained_ns, state->clock.interval_ns);
	else
		usage->busy_percent =
			figure_absent(sum.figures[FIGURE_BUSY_PERCENT].why == &needs_two_readings ?
					      &needs_two_readings :
					      NULL);
}

static int read_card(struct job_card *card)
{
	static const struct unavailable closed = { DRMSCOPE_NO_SUCH_READING,
						   "it has no file of this card open" };
	struct fdinfo_card *state = card->state;
	struct fdinfo_clock *clock = &state->clock;

	if (!state->skipped) {
		if (clock->read_ns && card_is_live(&card->card))
			clock->interval_ns = state->fetched_ns - clock->read_ns;
		clock->read_ns = state->fetched_ns;
	}
	if (state->out_of_memory || add_rows(card))
		return -ENOMEM;
	sum_up_card(card);
	card->usage.reads_proc = true;
	usage_fill(&card->usage.unlisted, MEMORY_FIGURES, figure_u64(FDINFO_SOURCE, 0));
	usage_fill(&card->usage.unlisted, 1U << FIGURE_BUSY_PERCENT, figure_absent(&closed));
	return 0;
}

/* NVIDIA's DRM nodes have no counters. */
static bool serves(const struct card *card)
{
	return card->node[0] && !card->traits.nvml_lists_processes;
}

static void release(void *scan)
{
	client_scan_free(scan);
}

static void release_card(void *card_state)
{
	struct fdinfo_card *state = card_state;

	card_clients_free(&state->found);
	vec_free(&state->readings);
	vec_free(&state->clients);
}

const struct job_source_ops fdinfo_source = {
	.name = FDINFO_SOURCE,
	.serves = serves,
	.state_size = sizeof(struct client_scan),
	.card_state_size = sizeof(struct fdinfo_card),
	.release = release,
	.release_card = release_card,
	.discover = discover,
	.prepare = prepare,
	.fetch = fetch,
	.read = read_card,
	.is_idle = is_idle,
};
