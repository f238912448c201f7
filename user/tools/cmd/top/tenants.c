// SPDX-License-Identifier: MIT
/* Follows processes and cgroups from report to report, for rates and to keep them after exit. */
#include <errno.h>
#include <limits.h>

#include "base/clock.h"
#include "cmd/top/model.h"
#include "common/format.h"

#define TOLERANCE_PERCENT 1

static const char *const engines[ENGINE_COUNT] = { "graphics", "compute", "copy", "decode",
						   "encode",   "video",	  "other" };

struct update {
	struct model *model;
	size_t known;	/* how many tenants are from earlier reports; they come first */
	size_t added;	/* how many records have been handled */
	double span_ns; /* since the previous report; NAN if there is none */
};

/* FNV-1a, over the text and its NUL. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	while (*text++);
	return hash;
}

/*
 * Reports of release 0.1 have no instance. There the pid and the name identify a tenant, and those
 * that have both in common are matched in the order in which they are listed.
 */
static uint64_t key_of(const struct tenant *tenant, const char *name, const struct card *card)
{
	uint64_t key = hash_text(tenant->scope, text_or(card->record, DRMSCOPE_ID, ""));
	const char *instance = text_or_null(tenant->record, DRMSCOPE_INSTANCE);

	return instance ? hash_text(key, instance) : hash_text(key, name) + tenant->pid;
}

static int by_key(const void *left, const void *right)
{
	const struct tenant *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

static int by_key_and_position(const void *left, const void *right)
{
	const struct tenant *a = left, *b = right;

	return by_key(a, b) ? by_key(a, b) :
			      (a->position > b->position) - (a->position < b->position);
}

/* The first known tenant with the same key that has no record in this report yet, or NULL. */
static struct tenant *find_known(const struct update *update, const struct tenant *now)
{
	struct tenant *first = update->model->tenants.items, *known;

	known = update->known ? bsearch(now, first, update->known, sizeof(*now), by_key) : NULL;
	if (!known)
		return NULL;
	while (known > first && known[-1].key == now->key)
		known--;
	for (; known < first + update->known && known->key == now->key; known++)
		if (!known->record)
			return known;
	return NULL;
}

static int engine_index(const char *name)
{
	int i = 0;

	while (i < ENGINE_COUNT - 1 && !streq(engines[i], name))
		i++;
	return i;
}

static void read_tenant(struct tenant *tenant, const struct card *card)
{
	const struct drmscope_record *record = tenant->record;
	const struct drmscope_value *uid = valid_value(record, DRMSCOPE_UID);
	uint64_t pid = u64_or(record, DRMSCOPE_PID, 0);
	double *figures = tenant->figures;
	char number[DECIMAL_BYTES];

	tenant->pid = pid <= INT_MAX ? pid : 0;
	tenant->ended = is_true(record, DRMSCOPE_EXITED) || is_true(record, DRMSCOPE_REMOVED);
	for_each_record(ring, card->record, DRMSCOPE_SCOPE_RING)
		if (pid && ring_is_stuck(ring) && u64_or(ring, DRMSCOPE_OWNER_PID, 0) == pid)
			tenant->stuck = true;
	copy_text(tenant->card, sizeof(tenant->card), card->number);
	copy_text(tenant->user, sizeof(tenant->user),
		  text_or(record, DRMSCOPE_USER, uid ? decimal_u64(number, uid->u64) : ""));
	tenant->accuracy_mark = format_accuracy_mark(record);
	for_each_member(engine, record, DRMSCOPE_ENGINES_NS)
		if (engine->u64)
			tenant->engines_used |= 1U << engine_index(engine->label);

	for (int field = 0; field < FIELD_COUNT; field++)
		figures[field] = NAN;
	figures[FIELD_PID] = tenant->pid ? (double)tenant->pid : NAN;
	figures[FIELD_BUSY] = figure_of(record, DRMSCOPE_BUSY_PERCENT);
	figures[FIELD_MEMORY] = figure_of(record, DRMSCOPE_MEMORY_USED_BYTES);
	figures[FIELD_GTT] = figure_of(record, DRMSCOPE_GTT_USED_BYTES);
	figures[FIELD_IDLE] = figure_of(record, DRMSCOPE_IDLE_NS);
	figures[FIELD_ERRORS] = figure_of(record, DRMSCOPE_ERRORS);
	figures[FIELD_TIME] = figure_of(record, DRMSCOPE_BUSY_NS);
	figures[FIELD_ENERGY] = figure_of(record, DRMSCOPE_ESTIMATED_ENERGY_JOULES);
}

/* A total can fall, when it is corrected or restarts. A NULL @before counts as zero. */
static double growth(const struct drmscope_record *now, const struct drmscope_record *before,
		     enum drmscope_metric metric)
{
	double gain = figure_of(now, metric) - (before ? figure_of(before, metric) : 0);

	return gain < 0 ? 0 : gain;
}

/* @before is the tenant's record in the previous report, or NULL. */
static void compute_rates(struct tenant *tenant, const struct drmscope_record *before,
			  double span_ns)
{
	const struct drmscope_record *now = tenant->record;
	double *figures = tenant->figures, busy = figures[FIELD_BUSY], busiest = 0;
	double jobs = growth(now, before, DRMSCOPE_JOBS), percents[ENGINE_COUNT] = { 0 };
	bool has_engines = valid_value(now, DRMSCOPE_ENGINES_NS) &&
			   (!before || valid_value(before, DRMSCOPE_ENGINES_NS));

	for_each_member(engine, now, DRMSCOPE_ENGINES_NS) {
		double *percent = &percents[engine_index(engine->label)];
		uint64_t before_ns = 0;

		drmscope_record_u64(before, DRMSCOPE_ENGINES_NS, engine->label, &before_ns);
		*percent = fmin(100, *percent + 100.0 * sub_u64(engine->u64, before_ns) / span_ns);
		busiest = fmax(busiest, *percent);
	}
	/*
	 * A new tenant's totals may include earlier intervals. Use them for rates only if they
	 * agree with its busy percentage.
	 */
	if (!before && !(has_engines && fabs(busiest - busy) <= TOLERANCE_PERCENT))
		return;
	/*
	 * With no busy share, as for user queues, the engines would show only part of the work.
	 * With a share but no growth, fdinfo is blocked and the report repeats its last figures.
	 */
	if (has_engines && (busy == 0 || (busy > 0 && busiest > 0)))
		for (int i = 0; i < ENGINE_COUNT; i++)
			figures[FIELD_ENGINE + i] = fmin(percents[i], busy);
	figures[FIELD_JOB_RATE] = jobs * NS_PER_SEC / span_ns;
	if (jobs > 0) {
		figures[FIELD_WAIT] = growth(now, before, DRMSCOPE_WAIT_NS) / jobs;
		figures[FIELD_WAIT_OTHERS] = growth(now, before, DRMSCOPE_WAIT_OTHERS_NS) / jobs;
	}
}

static void free_tenant(struct tenant *tenant)
{
	free(tenant->name);
	free(tenant->process);
}

static int update_tenant(struct update *update, const struct card *card,
			 const struct drmscope_record *record, enum drmscope_scope scope)
{
	struct tenant now = { .scope = scope, .record = record, .position = update->added++ };
	char buffer[TENANT_NAME_BYTES];
	const char *name = tenant_name(buffer, record, true);
	struct tenant *tenant;
	bool active;

	read_tenant(&now, card);
	now.key = key_of(&now, name, card);
	tenant = find_known(update, &now);
	/* "other" grows by the whole total of each evicted tenant, so it has no rates. */
	if (!isnan(update->span_ns) && !streq(text_or(record, DRMSCOPE_KIND, ""), "other"))
		compute_rates(&now, tenant ? tenant->previous : NULL, update->span_ns);

	/* Pinned counts also list tenants that ended long before `top` began. Hide those. */
	active = now.figures[FIELD_BUSY] > 0 || now.figures[FIELD_JOB_RATE] > 0 || now.stuck;
	if (now.ended && !active)
		now.idle_reports = tenant ? tenant->idle_reports + 1 : LINGER_REPORTS + 1;

	if (tenant && streq(tenant->name, name)) {
		now.name = tenant->name;
		now.process = tenant->process;
		now.process_requested = tenant->process_requested;
	} else {
		/* A new name usually means an exec, so the command line is read again. */
		now.name = strdup(name);
		if (!now.name || (!tenant && !(tenant = vec_push(&update->model->tenants)))) {
			free(now.name);
			return -ENOMEM;
		}
		free_tenant(tenant);
	}
	*tenant = now;
	return 0;
}

/* Keeps a tenant that the report no longer lists, for LINGER_REPORTS. False after that. */
static bool linger(struct tenant *tenant)
{
	tenant->stuck = false;
	for (int field = FIELD_BUSY; field <= FIELD_IDLE; field++)
		tenant->figures[field] = NAN;
	return ++tenant->idle_reports <= LINGER_REPORTS;
}

static double span_since(const struct model *model, const struct drmscope_record *previous)
{
	double interval_ns = figure_of(model->report, DRMSCOPE_INTERVAL_NS);
	double elapsed_ns = sub_u64(u64_or(model->report, DRMSCOPE_TIME, 0),
				    u64_or(previous, DRMSCOPE_TIME, 0));

	if (!previous || !(interval_ns > 0))
		return NAN;
	/*
	 * Prefer the report's interval, which is more exact than its timestamp, unless the file
	 * lacks reports in between.
	 */
	if (!model->boottime_ns && elapsed_ns > 1.5 * interval_ns + NS_PER_MS)
		return elapsed_ns;
	return interval_ns;
}

int tenants_update(struct model *model, const struct drmscope_record *previous)
{
	struct update update = { .model = model,
				 .known = model->tenants.count,
				 .span_ns = span_since(model, previous) };
	size_t kept = 0;
	bool grown;

	vec_for_each(tenant, &model->tenants) {
		tenant->previous = tenant->record;
		tenant->record = NULL;
	}
	vec_for_each(card, &model->cards)
		for (int scope = DRMSCOPE_SCOPE_PROCESS; scope <= DRMSCOPE_SCOPE_CGROUP; scope++)
			for_each_record(record, card->record, scope)
				if (update_tenant(&update, card, record, scope))
					return -ENOMEM;
	grown = model->tenants.count > update.known;
	vec_for_each(tenant, &model->tenants) {
		if (tenant->record || linger(tenant))
			model->tenants.items[kept++] = *tenant;
		else
			free_tenant(tenant);
	}
	model->tenants.count = kept;
	if (grown && kept)
		qsort(model->tenants.items, kept, sizeof(struct tenant), by_key_and_position);
	return 0;
}

void tenants_clear(struct model *model)
{
	vec_for_each(tenant, &model->tenants)
		free_tenant(tenant);
	vec_free(&model->tenants);
}

/*
 * A process with figures from the scheduler or from fdinfo has a pid of our namespace. Without any,
 * its pid came from a vendor's library, which in a container may give the host's.
 */
bool pid_may_be_hosts(const struct drmscope_record *record)
{
	bool has_measured_time = valid_value(record, DRMSCOPE_ENGINES_NS) &&
				 !streq(text_or(record, DRMSCOPE_BUSY_ACCURACY, ""), "estimated");

	return !valid_value(record, DRMSCOPE_JOBS) && !has_measured_time &&
	       !valid_value(record, DRMSCOPE_GTT_USED_BYTES);
}

void tenants_request_process(struct model *model, const struct tenant *tenant,
			     struct process_reader *reader)
{
	if (!reader || !tenant->pid || tenant->process_requested || !tenant_is_live(tenant))
		return;
	/* A process has a row for each card, and one request serves them all. */
	vec_for_each(other, &model->tenants)
		if (other->pid == tenant->pid && tenant_is_live(other))
			other->process_requested = true;
	process_reader_request(reader, tenant->pid, pid_may_be_hosts(tenant->record),
			       model->boottime_ns);
}

void tenants_take_processes(struct model *model, struct process_reader *reader)
{
	struct process process;

	while (process_reader_take(reader, &process)) {
		vec_for_each(tenant, &model->tenants) {
			if (tenant->pid != process.pid || !tenant->process_requested ||
			    tenant->process || !tenant_is_live(tenant))
				continue;
			tenant->process = malloc(sizeof(process));
			if (tenant->process)
				*tenant->process = process;
		}
	}
}
