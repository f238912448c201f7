// SPDX-License-Identifier: MIT
#include "monitor/tenants.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/text.h"

static struct tenant **bucket_of(struct tenants *tenants, enum tenant_table table, uint64_t id)
{
	return &tenants->buckets[table][id % TENANT_BUCKETS];
}

static void link_tenant(struct tenants *tenants, enum tenant_table table, struct tenant *tenant)
{
	struct tenant **bucket = bucket_of(tenants, table, tenant->id);

	tenant->next_in_bucket = *bucket;
	*bucket = tenant;
}

static void unlink_tenant(struct tenants *tenants, enum tenant_table table, struct tenant *tenant)
{
	struct tenant **link = bucket_of(tenants, table, tenant->id);

	while (*link != tenant)
		link = &(*link)->next_in_bucket;
	*link = tenant->next_in_bucket;
}

static struct tenant *add_tenant(struct tenants *tenants, enum tenant_table table,
				 enum tenant_kind kind, uint64_t id)
{
	struct tenant *tenant = malloc(sizeof(*tenant));

	if (!tenant || !vec_append(&tenants->tables[table], tenant)) {
		free(tenant);
		return NULL;
	}
	*tenant = (struct tenant){ .kind = kind, .id = id, .uid = UNKNOWN_UID };
	link_tenant(tenants, table, tenant);
	return tenant;
}

static void free_tenant(struct tenants *tenants, enum tenant_table table, struct tenant *tenant)
{
	unlink_tenant(tenants, table, tenant);
	for (size_t source = 0; source < MAX_SOURCES; source++)
		free(tenant->usage[source]);
	free(tenant->watched);
	free(tenant->path);
	free(tenant);
}

void tenants_release(struct tenants *tenants)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		vec_for_each(tenant, &tenants->tables[table])
			free_tenant(tenants, table, *tenant);
		vec_free(&tenants->tables[table]);
	}
}

/* The newest that matches. Without a start time any matches, and one that lives is preferred. */
static struct tenant *find_tenant(struct tenants *tenants, const struct proc_view *view,
				  enum tenant_table table, const struct owner *owner)
{
	uint64_t ticks = owner->start_ns ? pid_view_ticks(&view->pids, owner->start_ns) : 0;
	struct tenant *tenant = *bucket_of(tenants, table, owner->id), *ended = NULL;

	for (; tenant; tenant = tenant->next_in_bucket) {
		if (tenant->id != owner->id || tenant->kind != owner->kind ||
		    tenant->outside != owner->outside)
			continue;
		if (!owner->start_ns && tenant->presence == ENDED)
			ended = ended ?: tenant;
		else if (!owner->start_ns || tenant->start_ns == owner->start_ns ||
			 (!tenant->start_ns &&
			  (tenant->start_ticks == ticks || tenant->presence == HIDDEN)))
			return tenant;
	}
	return ended;
}

struct tenant *tenants_find_cgroup(struct tenants *tenants, uint64_t id)
{
	const struct owner owner = { .kind = TENANT_NAMED, .id = id };

	return id ? find_tenant(tenants, NULL, TABLE_CGROUPS, &owner) : NULL;
}

/* Takes over @path. Without a mounted cgroup tree, /proc gives a cgroup's path but not its id. */
static struct tenant *get_cgroup(struct tenants *tenants, const struct proc_view *view,
				 struct cgroup_name *path)
{
	uint64_t id = path ? cgroup_name_id(path) : 0;
	struct tenant *cgroup = tenants_find_cgroup(tenants, id);

	if (!path)
		return NULL;
	if (!cgroup && (!id || tenants->has_cgroup_without_id))
		vec_for_each(item, &tenants->tables[TABLE_CGROUPS])
			if ((*item)->path && !(id && (*item)->id) && (*item)->presence != ENDED &&
			    streq(cgroup_name_path((*item)->path), cgroup_name_path(path)))
				cgroup = *item;
	/* The kernel side's rows refer to a cgroup by its id. */
	if (cgroup && !cgroup->id && id) {
		unlink_tenant(tenants, TABLE_CGROUPS, cgroup);
		cgroup->id = id;
		link_tenant(tenants, TABLE_CGROUPS, cgroup);
		free(cgroup->path);
		cgroup->path = path;
		return cgroup;
	}
	if (cgroup || !(cgroup = add_tenant(tenants, TABLE_CGROUPS, TENANT_NAMED, id))) {
		free(path);
		return cgroup;
	}
	cgroup->path = path;
	tenants->has_cgroup_without_id |= !id;
	if (id)
		snprintf(cgroup->instance, sizeof(cgroup->instance), "c%" PRIu64 "-%s", id,
			 view->boot_id);
	else
		snprintf(cgroup->instance, sizeof(cgroup->instance), "h%08" PRIx32 "-%s",
			 text_hash(cgroup_name_path(path)), view->boot_id);
	return cgroup;
}

static bool proc_shows(const struct proc_view *view, const struct tenant *process)
{
	return !process->outside && (view->root[0] || view->pids.proc_is_ours);
}

/* The kernel side gives the name, user and cgroup of a process that it counts, /proc the others'.
 */
static void read_identity(struct tenants *tenants, const struct proc_view *view,
			  struct tenant *process, const struct process_identity *identity)
{
	char path[PATH_MAX];

	/* It is mostly at exec that the user changes, and then so does the name. */
	if (process->start_ns ? process->uid == UNKNOWN_UID && !process->listed :
				!process->has_name || !streq(process->name, identity->name))
		procfs_uid(view->root, process->id, &process->uid);
	if (process->start_ns)
		return;
	copy_text(process->name, sizeof(process->name), identity->name);
	process->has_name = true;
	if (!procfs_cgroup(view->root, process->id, path, sizeof(path)) &&
	    !(process->cgroup && cgroup_name_is(&view->cgroups, process->cgroup->path, path)))
		process->cgroup =
			get_cgroup(tenants, view, cgroup_name_from_proc(&view->cgroups, path));
}

void tenants_check_process(struct tenants *tenants, const struct proc_view *view,
			   struct tenant *process)
{
	struct process_identity identity;

	if (process->kind != TENANT_NAMED || process->presence != PRESENT)
		return;
	if (!proc_shows(view, process) || procfs_identify(view->root, process->id, &identity)) {
		/* /proc may hide other users' processes. Signal 0 only tests for the pid. */
		if (view->root[0] || (kill(process->id, 0) && errno == ESRCH))
			process->presence = ENDED;
	} else if (identity.ended || identity.start_ticks != process->start_ticks) {
		process->presence = ENDED;
	} else {
		read_identity(tenants, view, process, &identity);
	}
}

static const struct unavailable *why_unreadable(const struct proc_view *view,
						const struct tenant *process)
{
	static const struct unavailable no_entry = { DRMSCOPE_NO_SUCH_READING,
						     "/proc has no entry for it" };
	static const struct unavailable not_captured = { DRMSCOPE_NO_SUCH_READING,
							 "the capture lacks its fdinfo" };

	if (process->presence != PRESENT || !proc_shows(view, process))
		return &no_entry;
	if (view->root[0])
		return &not_captured;
	return procfs_is_denied(process->id) ? &proc_files_denied : NULL;
}

/* Pid, start time and boot tell a process from every other, and are the same for every reader. */
static void name_instance(const struct proc_view *view, struct tenant *process)
{
	uint64_t start = process->start_ticks;

	/* Two processes can have one pid within a clock tick. */
	for (const struct tenant *other = process->next_in_bucket; other;
	     other = other->next_in_bucket)
		if (other->id == process->id && other->start_ticks == process->start_ticks)
			start = process->start_ns;
	if (!start && !view->root[0])
		start = clock_ns(CLOCK_BOOTTIME);
	snprintf(process->instance, sizeof(process->instance), "%c%" PRIu64 "-%" PRIu64 "-%s",
		 process->outside ? 'o' : 'p', process->id, start, view->boot_id);
}

static struct tenant *add_process(struct tenants *tenants, const struct proc_view *view,
				  const struct owner *owner, uint64_t start_ticks, bool visible)
{
	struct tenant *process = add_tenant(tenants, TABLE_PROCESSES, TENANT_NAMED, owner->id);

	if (!process)
		return NULL;
	process->outside = owner->outside;
	process->start_ns = owner->start_ns;
	process->start_ticks = start_ticks;
	process->presence = visible ? PRESENT : HIDDEN;
	if (owner->name)
		proc_view_map_uid(view, owner->uid, &process->uid);
	name_instance(view, process);
	tenants_check_process(tenants, view, process);
	process->unreadable = why_unreadable(view, process);
	return process;
}

/* For a row that has a pid and no start time. */
static struct tenant *get_listed_process(struct tenants *tenants, const struct proc_view *view,
					 const struct owner *owner)
{
	struct tenant *known = find_tenant(tenants, view, TABLE_PROCESSES, owner);
	struct process_identity identity = { 0 };
	bool visible;

	if (known && known->presence != ENDED)
		return known;
	visible = proc_shows(view, &(struct tenant){ .outside = owner->outside }) &&
		  !procfs_identify(view->root, owner->id, &identity);
	/* It has ended since the source saw it. */
	if (known && (!visible || identity.start_ticks == known->start_ticks))
		return known;
	/* The kernel side gives pids of our namespace, so we can test whether they still exist. */
	return add_process(tenants, view, owner, identity.start_ticks,
			   visible || (owner->name && !owner->outside));
}

static struct tenant *get_counted_process(struct tenants *tenants, const struct proc_view *view,
					  const struct owner *owner)
{
	struct tenant *process = owner->start_ns ?
					 find_tenant(tenants, view, TABLE_PROCESSES, owner) :
					 get_listed_process(tenants, view, owner);

	if (!process)
		process =
			add_process(tenants, view, owner,
				    pid_view_ticks(&view->pids, owner->start_ns), !owner->outside);
	if (!process)
		return NULL;
	process->start_ns = owner->start_ns;
	copy_text(process->name, sizeof(process->name), owner->name);
	process->has_name = true;
	proc_view_map_uid(view, owner->uid, &process->uid);
	process->cgroup = tenants_find_cgroup(tenants, owner->cgroup_id) ?: process->cgroup;
	return process;
}

static struct tenant *get_tenant(struct tenants *tenants, const struct proc_view *view,
				 enum tenant_table table, const struct owner *owner)
{
	static const struct unavailable not_single = { DRMSCOPE_NO_SUCH_READING,
						       "this is no single process or cgroup" };
	struct tenant *tenant;

	if (owner->kind == TENANT_NAMED && table == TABLE_PROCESSES)
		return owner->name ? get_counted_process(tenants, view, owner) :
				     get_listed_process(tenants, view, owner);
	tenant = find_tenant(tenants, view, table, owner);
	if (tenant)
		return tenant;
	if (owner->kind == TENANT_NAMED)
		return get_cgroup(tenants, view,
				  cgroup_name_new(&view->cgroups, owner->id, owner->name));
	tenant = add_tenant(tenants, table, owner->kind, 0);
	if (tenant) {
		copy_text(tenant->instance, sizeof(tenant->instance),
			  tenant_kind_name(table, owner->kind));
		tenant->unreadable = &not_single;
	}
	return tenant;
}

void tenants_begin(struct tenants *tenants, const struct proc_view *view)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		/* Checking a process may add a cgroup, but never another process. */
		vec_for_each(item, &tenants->tables[table]) {
			for (size_t source = 0; (*item)->listed && source < MAX_SOURCES; source++)
				if ((*item)->usage[source])
					usage_begin_interval((*item)->usage[source]);
			if (table == TABLE_PROCESSES)
				tenants_check_process(tenants, view, *item);
		}
	}
}

static void forget_usage(struct tenant *tenant, size_t source)
{
	free(tenant->usage[source]);
	tenant->usage[source] = NULL;
	tenant->counted = false;
	/* Its totals start again from zero, and its energy is one of them. */
	tenant->joules = 0;
	/* From now on /proc gives its name and its cgroup. */
	if (tenant->presence == PRESENT)
		tenant->start_ns = 0;
}

void tenants_forget_source(struct tenants *tenants, size_t source)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		vec_for_each(tenant, &tenants->tables[table])
			if ((*tenant)->usage[source])
				forget_usage(*tenant, source);
}

void tenants_clear_list(struct tenants *tenants, size_t source)
{
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++)
		vec_for_each(tenant, &tenants->tables[table])
			if ((*tenant)->usage[source] && (*tenant)->usage[source]->listed)
				usage_clear_list((*tenant)->usage[source]);
}

static int take_row(struct tenants *tenants, enum tenant_table table, struct tenant *tenant,
		    size_t source, const struct usage_row *row, uint64_t interval_ns)
{
	struct usage **usage = &tenant->usage[source];
	bool is_new = !*usage;

	if (is_new && !(*usage = calloc(1, sizeof(**usage))))
		return -ENOMEM;
	if (row->type == ROW_GAINS) {
		usage_add(*usage, &row->usage);
	} else {
		/* Its earlier time must not seem to be this interval's. */
		if (is_new && row->type == ROW_RESUMED)
			**usage = row->usage;
		if (tenants->observe && tenants->observe(tenants, table, tenant, *usage, row))
			return -ENOMEM;
		usage_update(*usage, &row->usage, interval_ns);
		tenant->counted = true;
	}
	tenant->reports_since_gone = 0;
	return 0;
}

static int add_row(struct tenants *tenants, const struct proc_view *view, enum tenant_table table,
		   size_t source, const struct usage_row *row, uint64_t interval_ns)
{
	struct tenant *tenant;
	int err;

	if (row->type == ROW_FOLDED) {
		tenant = find_tenant(tenants, view, table, &row->owner);
		if (tenant)
			forget_usage(tenant, source);
		return 0;
	}
	if (row->only_if_known && !find_tenant(tenants, view, table, &row->owner))
		return 0;
	tenant = get_tenant(tenants, view, table, &row->owner);
	err = tenant ? take_row(tenants, table, tenant, source, row, interval_ns) : -ENOMEM;
	if (!err && row->type == ROW_GAINS && tenant->cgroup)
		err = take_row(tenants, TABLE_CGROUPS, tenant->cgroup, source, row, interval_ns);
	return err;
}

int tenants_add_rows(struct tenants *tenants, const struct proc_view *view, size_t source,
		     const struct card_usage *rows, uint64_t interval_ns)
{
	/* A process's row refers to its cgroup. A folded tenant may be back in an earlier slot. */
	static const enum tenant_table order[] = { TABLE_CGROUPS, TABLE_PROCESSES };
	int err = 0;

	tenants_clear_list(tenants, source);
	for (int folded = 1; folded >= 0; folded--)
		for (size_t i = 0; i < ARRAY_SIZE(order); i++)
			for (const struct usage_row *row = rows->rows[order[i]]; row && !err;
			     row = row->next)
				if ((row->type == ROW_FOLDED) == folded)
					err = add_row(tenants, view, order[i], source, row,
						      interval_ns);
	return err;
}

static void check_cgroup(const struct proc_view *view, struct tenant *cgroup)
{
	int removed = cgroup_name_removed(&view->cgroups, cgroup->path);

	if (!removed || (cgroup->has_members && (removed < 0 || !cgroup->id)))
		cgroup->presence = PRESENT;
	else if (removed < 0)
		cgroup->presence = HIDDEN;
	else
		cgroup->presence = cgroup_name_is_whole(cgroup->path) ? ENDED : MISSING;
}

/* Where the card is @traced, the times that other sources give are not shown. */
static bool is_listed(const struct proc_view *view, struct tenant *tenant, bool traced,
		      uint64_t now_ns)
{
	bool in_use = tenant->has_members || tenant->watched, has_totals = tenant->counted, lingers;
	uint64_t last_work_ns = tenant->share.last_work_ns;

	for (size_t source = 0; source < MAX_SOURCES; source++) {
		const struct usage *usage = tenant->usage[source];

		if (!usage)
			continue;
		in_use |= usage->listed || usage->working;
		has_totals |= !traced && usage_busy_ns(usage);
		last_work_ns = max_u64(last_work_ns, usage->last_work_ns);
	}
	if (!in_use && !has_totals && !tenant->share.has_total)
		return false;
	lingers = in_use || tenant->reports_since_gone < LINGER_REPORTS ||
		  (last_work_ns && now_ns <= last_work_ns + LINGER_NS);
	if (tenant->path && tenant->presence != ENDED && lingers)
		check_cgroup(view, tenant);
	if (tenant->presence == PRESENT)
		return true;
	tenant->reports_since_gone += tenant->reports_since_gone < LINGER_REPORTS;
	return lingers;
}

void tenants_choose(struct tenants *tenants, const struct proc_view *view, bool traced,
		    uint64_t now_ns)
{
	struct kubelet_query *queries = NULL;

	vec_for_each(cgroup, &tenants->tables[TABLE_CGROUPS])
		(*cgroup)->referenced = (*cgroup)->has_members = false;
	for (enum tenant_table table = 0; table < TABLE_COUNT; table++) {
		size_t kept = 0;

		vec_for_each(item, &tenants->tables[table]) {
			struct tenant *tenant = *item;

			tenant->listed = is_listed(view, tenant, traced, now_ns);
			/* One that is hidden may still be working, and keeps its energy for then.
			 */
			if (!tenant->listed && !tenant->referenced &&
			    (tenant->presence == ENDED || !tenant->counted)) {
				free_tenant(tenants, table, tenant);
				continue;
			}
			tenants->tables[table].items[kept++] = tenant;
			if (tenant->path)
				cgroup_name_add_query(tenant->path, &queries);
			if (tenant->cgroup) {
				tenant->cgroup->referenced = true;
				tenant->cgroup->has_members |= tenant->presence == PRESENT;
			}
		}
		tenants->tables[table].count = kept;
	}
	kubelet_answer(view->root, queries);
}
