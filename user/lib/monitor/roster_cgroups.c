// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "monitor/holder_figures.h"
#include "monitor/roster.h"

/* What the live processes of one cgroup add up to. */
struct cgroup_sum {
	const char *path;
	uint64_t bytes[REGION_COUNT];
	const struct drmscope_value *unknown[REGION_COUNT]; /* a member's figure that is absent */
	const char *source;				    /* of the memory */
	const char *vendor; /* the library that gave its members' load, or NULL */
	double vendors_percent;
	bool bypasses;
	bool recorded; /* the scheduler has given it a record */
};

struct roster {
	struct gpu *gpu;
	const struct proc_view *view;
	const struct moment *moment;
	struct cgroup_sum **sums; /* an open-addressed table, at most half full */
	size_t size;
};

static struct cgroup_sum **place_of(const struct roster *roster, const char *path)
{
	size_t at = text_hash(path) % roster->size;

	while (roster->sums[at] && !streq(roster->sums[at]->path, path))
		at = (at + 1) % roster->size;
	return &roster->sums[at];
}

/* The sum of the live cgroup that @record is of, if that has members. */
static struct cgroup_sum *sum_of(const struct roster *roster, const struct drmscope_record *record)
{
	const struct drmscope_value *path = record_valid(record, DRMSCOPE_PATH);

	return path && !record_u64_or_zero(record, DRMSCOPE_REMOVED) ?
		       *place_of(roster, path->text) :
		       NULL;
}

static struct cgroup_sum *get_sum(const struct roster *roster, const char *path)
{
	struct cgroup_sum **place = place_of(roster, path);

	if (!*place && (*place = arena_alloc(roster->gpu->record->arena, sizeof(**place))))
		**place = (struct cgroup_sum){ .path = path, .source = FDINFO };
	return *place;
}

static void add_to_sum(const struct roster *roster, const struct drmscope_record *process)
{
	const struct drmscope_value *path = record_valid(process, DRMSCOPE_CGROUP);
	const struct drmscope_value *percent = record_valid(process, DRMSCOPE_BUSY_PERCENT);
	struct cgroup_sum *sum;

	if (!path || record_u64_or_zero(process, DRMSCOPE_EXITED))
		return;
	sum = get_sum(roster, path->text);
	if (!sum)
		return;
	if (percent && !streq(percent->source, SCHEDULER) && !streq(percent->source, FDINFO)) {
		sum->vendors_percent += percent->real;
		sum->vendor = percent->source;
	}
	sum->bypasses |= record_u64_or_zero(process, DRMSCOPE_BYPASSES_SCHEDULER);
	for (enum region region = 0; region < REGION_COUNT; region++) {
		const struct drmscope_value *value =
			drmscope_record_get(process, region_metrics[region]);

		if (value && value->reason == DRMSCOPE_VALID) {
			sum->bytes[region] += value->u64;
			sum->source = value->source;
		} else {
			sum->unknown[region] = value;
		}
	}
}

static void add_cgroup(const struct roster *roster, struct holder_cgroup *cgroup)
{
	struct cgroup_sum *sum = *place_of(roster, cgroup_name_path(cgroup->name));
	struct gpu *gpu = roster->gpu;
	struct drmscope_record *record;

	if (gpu->work.counter ? !sum || sum->recorded : !sum && !cgroup->usage.counted)
		return;
	record = record_add_child(gpu->record, DRMSCOPE_SCOPE_CGROUP);
	record_text(record, DRMSCOPE_KIND, NULL, "cgroup");
	cgroup_name_record(cgroup->name, record);
	record_u64(record, DRMSCOPE_REMOVED, NULL,
		   !sum && cgroup_name_removed(&roster->view->cgroups, cgroup->name) > 0);
	if (gpu->work.counter)
		figures_of_no_jobs(gpu, roster->moment, record);
	else if (!roster_is_vendors(gpu))
		figures_of_usage(gpu, &cgroup->usage, &cgroup->joules, record);
}

static void complete_cgroup(const struct roster *roster, struct drmscope_record *record)
{
	const struct drmscope_value *kind = record_valid(record, DRMSCOPE_KIND);
	const struct cgroup_sum *sum = sum_of(roster, record);

	if (!kind || !streq(kind->text, "cgroup")) {
		figures_no_memory(record, DRMSCOPE_NO_SUCH_READING, "this is no single cgroup");
		return;
	}
	for (enum region region = 0; region < REGION_COUNT; region++) {
		if (sum && sum->unknown[region])
			record_absent(record, region_metrics[region], sum->unknown[region]->reason,
				      "for one of its processes, %s", sum->unknown[region]->detail);
		else
			record_u64(record, region_metrics[region], sum ? sum->source : FDINFO,
				   sum ? sum->bytes[region] : 0);
	}
	if (sum && sum->vendor) {
		record_real(record, DRMSCOPE_BUSY_PERCENT, sum->vendor, sum->vendors_percent);
		record_u64(record, DRMSCOPE_BYPASSES_SCHEDULER, NULL, true);
	}
	if (sum && sum->bypasses)
		figures_of_bypass(record);
}

/* False if memory has run out, which the arena remembers. */
static bool sum_up(struct roster *roster)
{
	struct drmscope_record *device = roster->gpu->record, *record;
	struct drmscope_record *processes = record_children(device, DRMSCOPE_SCOPE_PROCESS);

	roster->size = 1;
	for (record = processes; record; record = record->next)
		roster->size += 2;
	roster->sums = device ? arena_alloc(device->arena, roster->size * sizeof(void *)) : NULL;
	if (!roster->sums)
		return false;
	for (record = processes; record; record = record->next)
		add_to_sum(roster, record);
	for (record = record_children(device, DRMSCOPE_SCOPE_CGROUP); record;
	     record = record->next) {
		struct cgroup_sum *sum = sum_of(roster, record);

		if (sum)
			sum->recorded = true;
	}
	return true;
}

void roster_add_cgroups(struct gpu *gpu, const struct proc_view *view, const struct moment *moment)
{
	struct roster roster = { .gpu = gpu, .view = view, .moment = moment };
	struct kubelet_query *queries = NULL;
	struct drmscope_record *record;

	if (!sum_up(&roster))
		return;
	vec_for_each(cgroup, &gpu->holders.cgroups)
		cgroup_name_add_query((*cgroup)->name, &queries);
	kubelet_answer(view->cgroups.root, queries);
	vec_for_each(cgroup, &gpu->holders.cgroups)
		add_cgroup(&roster, *cgroup);
	for (record = record_children(gpu->record, DRMSCOPE_SCOPE_CGROUP); record;
	     record = record->next) {
		complete_cgroup(&roster, record);
		figures_complete(gpu, record);
	}
}
