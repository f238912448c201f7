// SPDX-License-Identifier: MIT
#include "cmd/top/tenants.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"

#define NAME_BYTES    (PATH_MAX + 256)
#define SLACK_PERCENT 1

static const char *const engines[ENGINE_COUNT] = { "graphics", "compute", "copy", "decode",
						   "encode",   "video",	  "other" };

struct update {
	struct tenants *tenants;
	size_t known;	/* the tenants of earlier reports, which come first */
	double span_ns; /* since the previous report; NAN if there is none */
	const struct node *card;
};

/* FNV-1a, over the text and its NUL. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	while (*text++);
	return hash;
}

static int pid_of(const struct node *node, enum drmscope_metric metric)
{
	double pid = node_number(node, metric);

	return pid <= INT_MAX ? (int)pid : 0;
}

static const char *name_of(char *buffer, const struct node *node, enum drmscope_scope scope)
{
	const char *kind = node_text(node, DRMSCOPE_KIND), *path = node_text(node, DRMSCOPE_PATH);
	const char *pod = node_text(node, DRMSCOPE_POD), *job = node_text(node, DRMSCOPE_SLURM_JOB);
	const char *container = node_text(node, DRMSCOPE_CONTAINER);

	if (*kind && !streq(kind, "process") && !streq(kind, "cgroup"))
		snprintf(buffer, NAME_BYTES, "[%s]", kind);
	else if (scope == DRMSCOPE_SCOPE_PROCESS)
		return node_text(node, DRMSCOPE_NAME);
	else if (*pod)
		snprintf(buffer, NAME_BYTES, "%s/%s/%s  %s", node_text(node, DRMSCOPE_NAMESPACE),
			 pod, container, path);
	else if (*container)
		snprintf(buffer, NAME_BYTES, "%s %s  %s", node_text(node, DRMSCOPE_RUNTIME),
			 container, path);
	else if (*job)
		snprintf(buffer, NAME_BYTES, "job %s  %s", job, path);
	else
		return path;
	return buffer;
}

static int by_key(const void *left, const void *right)
{
	const struct tenant *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

/* A total falls when a charge is corrected. Unlike fmax(), this keeps a NAN. */
static double growth(double now, double before)
{
	return now < before ? 0 : now - before;
}

/* An engine can have several rings, and their times add up. */
static double engine_percent(const struct tenant *now, const struct tenant_totals *before,
			     int engine, double span_ns)
{
	double gain_ns = growth(now->totals.engines_ns[engine], before->engines_ns[engine]);

	return gain_ns > span_ns ? 100 : 100 * gain_ns / span_ns;
}

static double busiest_percent(const struct tenant *now, const struct tenant_totals *before,
			      double span_ns)
{
	double most = NAN;

	for (int engine = 0; engine < ENGINE_COUNT; engine++)
		most = fmax(most, engine_percent(now, before, engine, span_ns));
	return most;
}

/* How far the growth since @before is from the busy share in the report; NAN if not known. */
static double misfit(const struct tenant *now, const struct tenant_totals *before, double span_ns)
{
	double busy = now->figures[FIELD_BUSY];

	return fabs(busiest_percent(now, before, span_ns) - (busy > 100 ? 100 : busy));
}

/*
 * A pid is reused, and a process of another namespace has only its name, so several tenants can
 * have one key. None revives, or loses jobs.
 */
static struct tenant *find_earlier(const struct update *update, const struct tenant *now)
{
	struct tenant *first = update->tenants->all.items, *found = NULL, *old;
	double least = NAN;

	old = update->known ? bsearch(now, first, update->known, sizeof(*now), by_key) : NULL;
	if (!old)
		return NULL;
	while (old > first && old[-1].key == now->key)
		old--;
	for (; old < first + update->known && old->key == now->key && least != 0; old++) {
		double points;

		if (old->listed || old->totals.jobs > now->totals.jobs ||
		    (old->presence == TENANT_ENDED && now->presence != TENANT_ENDED))
			continue;
		points = misfit(now, &old->totals, update->span_ns);
		if (!found || points < least ||
		    (!(points > least) && old->totals.jobs > found->totals.jobs)) {
			found = old;
			least = points;
		}
	}
	return found;
}

static bool holds_stuck_ring(const struct node *card, int pid)
{
	for_each_child(ring, card, DRMSCOPE_SCOPE_RING) {
		if (ring_is_stuck(ring) && pid_of(ring, DRMSCOPE_OWNER_PID) == pid)
			return true;
	}
	return false;
}

static void read_totals(struct tenant_totals *totals, const struct node *node)
{
	const struct drmscope_value *family = node->values[DRMSCOPE_ENGINES_NS];

	for (int i = 0; i < ENGINE_COUNT; i++)
		totals->engines_ns[i] = family && family->reason == DRMSCOPE_VALID ? 0 : NAN;
	for_each_member(member, node, DRMSCOPE_ENGINES_NS) {
		int i = 0;

		while (i < ENGINE_COUNT - 1 && !streq(engines[i], member->label))
			i++;
		totals->engines_ns[i] += value_number(member);
	}
	totals->wait_ns = node_number(node, DRMSCOPE_WAIT_NS);
	totals->wait_others_ns = node_number(node, DRMSCOPE_WAIT_OTHERS_NS);
	totals->jobs = node_number(node, DRMSCOPE_JOBS);
}

static void read_tenant(struct tenant *tenant, const struct node *node, const struct node *card)
{
	double *figures = tenant->figures;

	tenant->pid = pid_of(node, DRMSCOPE_PID);
	if (node_flag(node, DRMSCOPE_EXITED) || node_flag(node, DRMSCOPE_REMOVED))
		tenant->presence = TENANT_ENDED;
	tenant->stuck = tenant->pid && holds_stuck_ring(card, tenant->pid);
	tenant->bypasses = node_flag(node, DRMSCOPE_BYPASSES_SCHEDULER);
	tenant->foreign = node_flag(node, DRMSCOPE_OUTSIDE_NAMESPACE);
	tenant->pid_is_hosts = streq(node_text(card, DRMSCOPE_DRIVER), "nvidia");
	copy_text(tenant->card, sizeof(tenant->card), card_number(card));
	read_totals(&tenant->totals, node);

	for (int field = 0; field < FIELD_COUNT; field++)
		figures[field] = NAN;
	figures[FIELD_PID] = tenant->pid ? (double)tenant->pid : NAN;
	figures[FIELD_BUSY] = node_number(node, DRMSCOPE_BUSY_PERCENT);
	figures[FIELD_MEMORY] = node_number(node, DRMSCOPE_MEMORY_USED_BYTES);
	figures[FIELD_GTT] = node_number(node, DRMSCOPE_GTT_USED_BYTES);
	figures[FIELD_ERRORS] = node_number(node, DRMSCOPE_ERRORS);
	figures[FIELD_TIME] = node_number(node, DRMSCOPE_BUSY_NS);
	figures[FIELD_ENERGY] = node_number(node, DRMSCOPE_ESTIMATED_ENERGY_JOULES);
}

static void work_out_engines(struct tenant *tenant, const struct tenant_totals *before,
			     double span_ns)
{
	double busy = tenant->figures[FIELD_BUSY];

	/* Without a figure for the whole, as for ROCm, the engines' would be only a part. */
	if (isnan(busy))
		return;
	/* While fdinfo blocks, reports repeat the share and the totals. Then the totals leap. */
	if (busy > 0 && busiest_percent(tenant, before, span_ns) == 0)
		return;
	for (int engine = 0; engine < ENGINE_COUNT; engine++) {
		double share = engine_percent(tenant, before, engine, span_ns);

		tenant->figures[FIELD_ENGINE + engine] = share > busy ? busy : share;
	}
}

static void work_out_rates(struct tenant *tenant, const struct tenant *earlier, double span_ns)
{
	static const struct tenant_totals nothing;
	const struct tenant_totals *now = &tenant->totals;
	const struct tenant_totals *before = earlier ? &earlier->totals : &nothing;
	double *figures = tenant->figures, jobs = growth(now->jobs, before->jobs);

	if (isnan(span_ns))
		return;
	/* One that the previous report lacked may have a past, as when its card has come back. */
	if ((!earlier || earlier->presence == TENANT_LEFT) &&
	    !(misfit(tenant, before, span_ns) <= SLACK_PERCENT))
		return;
	work_out_engines(tenant, before, span_ns);
	figures[FIELD_JOB_RATE] = jobs * NS_PER_SEC / span_ns;
	if (jobs > 0) {
		figures[FIELD_WAIT] = growth(now->wait_ns, before->wait_ns) / jobs;
		figures[FIELD_WAIT_OTHERS] =
			growth(now->wait_others_ns, before->wait_others_ns) / jobs;
	}
}

static void free_tenant(struct tenant *tenant)
{
	free(tenant->name);
	free(tenant->owner);
}

static int take_tenant(struct update *update, const struct node *node, enum drmscope_scope scope)
{
	struct tenant now = { .scope = scope, .listed = true }, *tenant;
	char buffer[NAME_BYTES];
	const char *name = name_of(buffer, node, scope);
	bool active;

	read_tenant(&now, node, update->card);
	now.key = hash_text(scope, node_text(update->card, DRMSCOPE_ID));
	now.key = now.pid ? now.key + now.pid : hash_text(now.key, name);
	tenant = find_earlier(update, &now);
	/* What is folded into "other" belongs to no interval. */
	if (!streq(node_text(node, DRMSCOPE_KIND), "other"))
		work_out_rates(&now, tenant, update->span_ns);

	/* The counts also hold those that ended long before we came, which never show. */
	active = now.figures[FIELD_BUSY] > 0 || now.figures[FIELD_JOB_RATE] > 0 || now.stuck;
	if (now.presence == TENANT_ENDED && !active)
		now.quiet_reports = tenant ? tenant->quiet_reports + 1 : LINGER_REPORTS + 1;

	if (tenant && streq(tenant->name, name)) {
		now.name = tenant->name;
		now.owner = tenant->owner;
		now.owner_asked = tenant->owner_asked;
	} else {
		/* A new name means an exec, and so another command line. */
		now.name = strdup(name);
		if (!now.name || (!tenant && !(tenant = vec_push(&update->tenants->all)))) {
			free(now.name);
			return -ENOMEM;
		}
		free_tenant(tenant);
	}
	*tenant = now;
	return 0;
}

/* Lets a tenant linger that the report no longer lists. False once its time is up. */
static bool linger(struct tenant *tenant)
{
	if (tenant->presence == TENANT_PRESENT)
		tenant->presence = TENANT_LEFT;
	tenant->stuck = false;
	for (int field = FIELD_BUSY; field <= FIELD_JOB_RATE; field++)
		tenant->figures[field] = NAN;
	tenant->quiet_reports++;
	return tenant_is_shown(tenant);
}

static double span_since(uint64_t before_ns, uint64_t now_ns, const struct frame *frame)
{
	double interval_ns = node_number(&frame->report, DRMSCOPE_INTERVAL_NS);

	if (!before_ns || !(interval_ns > 0))
		return NAN;
	/* The interval is exact, but a file may lack the reports in between. */
	if (!frame->boottime_ns && now_ns > before_ns + 1.5 * interval_ns + NS_PER_MS)
		return now_ns - before_ns;
	return interval_ns;
}

static uint64_t time_of(const struct frame *frame, enum drmscope_metric metric)
{
	const struct drmscope_value *time = frame->report.values[metric];

	return time ? time->u64 : 0;
}

int tenants_update(struct tenants *tenants, const struct frame *frame)
{
	uint64_t now_ns = time_of(frame, DRMSCOPE_TIME);
	uint64_t since_ns = time_of(frame, DRMSCOPE_COUNTING_SINCE);
	struct update update = { .tenants = tenants };
	size_t kept = 0;
	bool grown;

	/* The counts have begun again, and their totals say nothing of the earlier ones. */
	if (since_ns != tenants->since_ns)
		tenants_clear(tenants);
	update.known = tenants->all.count;
	update.span_ns = span_since(tenants->time_ns, now_ns, frame);
	tenants->time_ns = now_ns;
	tenants->since_ns = since_ns;
	for_each_child(card, &frame->report, DRMSCOPE_SCOPE_DEVICE) {
		update.card = card;
		for (int scope = DRMSCOPE_SCOPE_PROCESS; scope <= DRMSCOPE_SCOPE_CGROUP; scope++) {
			for_each_child(node, card, scope) {
				if (take_tenant(&update, node, scope))
					return -ENOMEM;
			}
		}
	}
	grown = tenants->all.count > update.known;
	vec_for_each(tenant, &tenants->all) {
		if (tenant->listed || linger(tenant)) {
			tenant->listed = false;
			tenants->all.items[kept++] = *tenant;
		} else {
			free_tenant(tenant);
		}
	}
	tenants->all.count = kept;
	if (grown && kept)
		qsort(tenants->all.items, kept, sizeof(*tenants->all.items), by_key);
	return 0;
}

void tenants_clear(struct tenants *tenants)
{
	vec_for_each(tenant, &tenants->all)
		free_tenant(tenant);
	vec_free(&tenants->all);
	tenants->time_ns = 0;
}

void tenants_ask_owner(struct tenants *tenants, const struct tenant *tenant, struct owners *owners,
		       uint64_t seen_ns)
{
	if (!owners || !tenant->pid || tenant->owner_asked || tenant->presence != TENANT_PRESENT)
		return;
	/* One answer serves the process's rows for all cards. */
	vec_for_each(other, &tenants->all)
		if (other->pid == tenant->pid && other->presence == TENANT_PRESENT)
			other->owner_asked = true;
	owners_ask(owners, tenant->pid, tenant->pid_is_hosts, seen_ns);
}

void tenants_set_owner(struct tenants *tenants, const struct owner *owner)
{
	vec_for_each(tenant, &tenants->all) {
		if (tenant->pid != owner->pid || !tenant->owner_asked || tenant->owner ||
		    tenant->presence != TENANT_PRESENT)
			continue;
		tenant->owner = malloc(sizeof(*owner));
		if (tenant->owner)
			*tenant->owner = *owner;
	}
}
