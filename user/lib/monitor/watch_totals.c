// SPDX-License-Identifier: MIT
#include "monitor/watch_totals.h"

#include <errno.h>

#include "base/subtree.h"
#include "monitor/emit.h"

/* Tenants that the source has folded are freed this many at a time. */
#define FOLDED_BATCH  1024
#define USERS_WAIT_NS (50 * NS_PER_MS)

struct watched {
	struct usage gained;
	uint64_t last_job; /* the count of its jobs once all that were outstanding have ended */
	bool in_tree;
};

bool watch_totals_has_cgroup(const struct watch_totals *totals, const struct tenant *cgroup)
{
	vec_for_each(top, &totals->cgroups)
		if (cgroup && cgroup->path && subtree_has(*top, cgroup_name_path(cgroup->path)))
			return true;
	return false;
}

static bool has_jobs_left(const struct watched *watched)
{
	return watched && watched->gained.outstanding &&
	       watched->gained.figures[FIGURE_JOBS].u64 < watched->last_job;
}

static uint32_t open_queues(const struct watched *watched)
{
	return watched ? watched->gained.open_queues : 0;
}

static int add_gain(struct watched_card *card, struct tenant *tenant, const struct usage *before,
		    const struct usage_row *row)
{
	struct watched *watched = tenant->watched ?: calloc(1, sizeof(*watched));
	uint64_t jobs;

	if (!watched)
		return -ENOMEM;
	tenant->watched = watched;
	watched->in_tree = row->owner.in_tree;
	if (tenant->uid != UNKNOWN_UID)
		users_want(card->totals->users, tenant->uid, monotonic_ns());
	if (row->usage.bypasses) {
		watched->gained.bypasses = true;
		usage_add_evictions(&watched->gained, before, &row->usage);
		return 0;
	}
	usage_add_change(&watched->gained, before, &row->usage);

	jobs = watched->gained.figures[FIGURE_JOBS].u64 + watched->gained.outstanding;
	if (!card->totals->ended) {
		card->jobs += jobs - watched->last_job;
		watched->last_job = jobs;
	}
	if (has_jobs_left(watched))
		card->pending += watched->gained.outstanding;
	return 0;
}

static int observe(struct tenants *tenants, enum tenant_table table, struct tenant *tenant,
		   const struct usage *before, const struct usage_row *row)
{
	struct watched_card *card = (struct watched_card *)tenants;
	const struct watch_totals *totals = card->totals;

	if (table != totals->table ||
	    (totals->ended && !has_jobs_left(tenant->watched) && !open_queues(tenant->watched)))
		return 0;
	if (row->owner.in_tree ||
	    watch_totals_has_cgroup(totals, table == TABLE_CGROUPS ? tenant : tenant->cgroup))
		return add_gain(card, tenant, before, row);
	card->others_bypass |= row->usage.bypasses;
	/* The kernel's jobs may well be on the watched processes' behalf. */
	if (tenant->kind != TENANT_KERNEL && tenant->kind != TENANT_OTHER)
		card->others_ns = sub_u64(card->others_ns + usage_busy_ns(&row->usage),
					  usage_busy_ns(before));
	return 0;
}

void watch_totals_free(struct watch_totals *totals)
{
	vec_for_each(card, &totals->cards) {
		tenants_release(&(*card)->tenants);
		free(*card);
	}
	vec_free(&totals->cards);
	text_list_free(&totals->cgroups);
}

struct watched_card *watch_totals_card(struct watch_totals *totals, const char *id)
{
	struct watched_card *card;

	vec_for_each(known, &totals->cards)
		if (streq((*known)->id, id))
			return *known;
	card = calloc(1, sizeof(*card));
	if (!card || !vec_append(&totals->cards, card)) {
		free(card);
		return NULL;
	}
	card->totals = totals;
	card->tenants.observe = observe;
	copy_text(card->id, sizeof(card->id), id);
	return card;
}

int watched_card_update(struct watched_card *card, const struct job_card *source)
{
	const struct card_usage *usage = &source->usage;

	card->source = usage->source;
	card->pending = 0;
	/* An event of no known device may have been any device's. */
	card->lost_events = usage->lost_events + source->source->unplaced_lost_events;

	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		for (const struct usage_row *row = usage->rows[table]; row; row = row->next)
			card->folded_rows += row->type == ROW_FOLDED;
	if (card->folded_rows >= FOLDED_BATCH) {
		card->folded_rows = 0;
		tenants_choose(&card->tenants, card->totals->view, true, monotonic_ns());
	}
	return tenants_add_rows(&card->tenants, card->totals->view, 0, usage, 0);
}

int watched_card_add_bypassing(struct watched_card *card, const struct card_usage *rows)
{
	card->source = card->source ?: rows->source;
	return tenants_add_rows(&card->tenants, card->totals->view, 1, rows, 0);
}

uint64_t watched_card_pending(struct watched_card *card)
{
	uint64_t pending = card->pending;

	/* The driver gives a queue's last figure in a worker, after the process's exit. */
	vec_for_each(item, &card->tenants.tables[TABLE_PROCESSES]) {
		if (!open_queues((*item)->watched))
			continue;
		tenants_check_process(&card->tenants, card->totals->view, *item);
		if ((*item)->presence == ENDED)
			pending += open_queues((*item)->watched);
	}
	return pending;
}

void watch_totals_begin(struct watch_totals *totals)
{
	totals->ended = false;
	vec_for_each(item, &totals->cards) {
		struct watched_card *card = *item;

		vec_for_each(tenant, &card->tenants.tables[totals->table]) {
			free((*tenant)->watched);
			(*tenant)->watched = NULL;
		}
		card->others_ns = card->jobs = card->pending = card->streamed = 0;
		card->lost_before = card->lost_events;
		card->others_bypass = false;
	}
}

static struct drmscope_record *emit_device(const struct watched_card *card,
					   struct drmscope_record *report)
{
	struct drmscope_record *device = record_add_child(report, DRMSCOPE_SCOPE_DEVICE);
	struct drmscope_record *others = record_add_child(device, DRMSCOPE_SCOPE_PROCESS);

	record_text(device, DRMSCOPE_ID, NULL, card->id);
	/* The stream has more than the totals if a process was folded away between two polls. */
	record_u64(device, DRMSCOPE_LOST_EVENTS, card->source,
		   card->lost_events - card->lost_before + sub_u64(card->streamed, card->jobs));
	record_text(others, DRMSCOPE_KIND, NULL, "other");
	record_u64(others, DRMSCOPE_BUSY_NS, card->source, card->others_ns);
	if (card->others_bypass || card->totals->sees_all_queues)
		record_u64(others, DRMSCOPE_BYPASSES_SCHEDULER, NULL, card->others_bypass);
	return device;
}

/* Whether the process has used its queues, or may have, in which case its time becomes absent. */
static bool may_have_run(const struct tenant *tenant, struct usage *gained)
{
	if (gained->open_queues && gained->needs_fdinfo && tenant->unreadable) {
		gained->figures[FIGURE_BUSY_NS] = figure_absent(tenant->unreadable);
		return true;
	}
	return usage_busy_ns(gained) || gained->figures[FIGURE_JOBS].u64 || gained->outstanding;
}

static void emit_watched_card(struct watched_card *card, struct drmscope_record *report)
{
	static const struct unavailable no_jobs = { DRMSCOPE_NO_SUCH_READING,
						    "its work bypasses the scheduler" };
	struct drmscope_record *device = card->streamed ? emit_device(card, report) : NULL;
	const struct watch_totals *totals = card->totals;

	/* These find out which processes have exited, and which cgroups have been removed. */
	if (totals->table == TABLE_PROCESSES)
		tenants_begin(&card->tenants, totals->view);
	else
		tenants_choose(&card->tenants, totals->view, true, monotonic_ns());
	vec_for_each(item, &card->tenants.tables[totals->table]) {
		struct tenant tenant = **item;
		struct usage gained;

		if (!tenant.watched)
			continue;
		gained = tenant.watched->gained;
		if (gained.has_run_times && !may_have_run(&tenant, &gained))
			continue;
		if (!tenant.watched->in_tree && totals->table == TABLE_PROCESSES)
			tenant.presence = NOT_FOLLOWED;
		device = device ?: emit_device(card, report);
		if (gained.bypasses) {
			gained.accuracy = ACCURACY_LOWER_BOUND;
			usage_fill(&gained, 1U << FIGURE_BUSY_NS | JOB_FIGURES,
				   figure_absent(&no_jobs));
		}
		emit_tenant(device, totals->table, &tenant, &gained, totals->users);
	}
}

void watch_totals_emit(struct watch_totals *totals, struct drmscope_record *report)
{
	users_look_up(totals->users, monotonic_ns() + USERS_WAIT_NS);
	vec_for_each(card, &totals->cards)
		emit_watched_card(*card, report);
}
