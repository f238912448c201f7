// SPDX-License-Identifier: MIT
#include "model/amend.h"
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
};

struct roster {
	struct gpu *gpu;
	const struct proc_view *view;
	const struct moment *moment;
	VEC(struct cgroup_sum) sums;
};

static struct cgroup_sum *sum_of(const struct roster *roster, const char *path)
{
	vec_for_each(sum, &roster->sums)
		if (streq(sum->path, path))
			return sum;
	return NULL;
}

static void add_to_sum(struct roster *roster, const struct drmscope_record *process)
{
	const struct drmscope_value *path = record_valid(process, DRMSCOPE_CGROUP);
	const struct drmscope_value *percent = record_valid(process, DRMSCOPE_BUSY_PERCENT);
	struct cgroup_sum *sum;

	if (!path || record_u64_or_zero(process, DRMSCOPE_EXITED))
		return;
	sum = sum_of(roster, path->text);
	if (!sum && (sum = vec_push(&roster->sums)))
		*sum = (struct cgroup_sum){ .path = path->text, .source = FDINFO };
	if (!sum) {
		roster->gpu->holders.failed = true;
		return;
	}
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

static bool has_cgroup_record(const struct roster *roster, const char *path)
{
	const struct drmscope_record *record =
		record_children(roster->gpu->record, DRMSCOPE_SCOPE_CGROUP);

	for (; record; record = record->next) {
		const struct drmscope_value *own = record_valid(record, DRMSCOPE_PATH);

		if (own && streq(own->text, path) && !record_u64_or_zero(record, DRMSCOPE_REMOVED))
			return true;
	}
	return false;
}

static void add_cgroup(const struct roster *roster, struct holder_cgroup *cgroup)
{
	const char *path = cgroup_name_path(cgroup->name);
	bool has_members = sum_of(roster, path);
	struct gpu *gpu = roster->gpu;
	struct drmscope_record *record;

	if (gpu->work.counter ? !has_members || has_cgroup_record(roster, path) :
				!has_members && !cgroup->usage.counted)
		return;
	record = record_add_child(gpu->record, DRMSCOPE_SCOPE_CGROUP);
	record_text(record, DRMSCOPE_KIND, NULL, "cgroup");
	cgroup_name_record(cgroup->name, record);
	record_u64(record, DRMSCOPE_REMOVED, NULL,
		   !has_members && cgroup_name_removed(&roster->view->cgroups, cgroup->name) > 0);
	if (gpu->work.counter)
		figures_of_no_jobs(gpu, roster->moment, record);
	else if (!roster_is_vendors(gpu))
		figures_of_usage(gpu, &cgroup->usage, &cgroup->joules, record);
}

static void complete_cgroup(const struct roster *roster, struct drmscope_record *record)
{
	const struct drmscope_value *kind = record_valid(record, DRMSCOPE_KIND);
	const struct drmscope_value *path = record_valid(record, DRMSCOPE_PATH);
	const struct cgroup_sum *sum = NULL;

	if (!kind || !path || !streq(kind->text, "cgroup")) {
		figures_no_memory(record, DRMSCOPE_NO_SUCH_READING, "this is no single cgroup");
		return;
	}
	if (!record_u64_or_zero(record, DRMSCOPE_REMOVED))
		sum = sum_of(roster, path->text);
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

void roster_add_cgroups(struct gpu *gpu, const struct proc_view *view, const struct moment *moment)
{
	struct roster roster = { .gpu = gpu, .view = view, .moment = moment };
	struct drmscope_record *record;

	for (record = record_children(gpu->record, DRMSCOPE_SCOPE_PROCESS); record;
	     record = record->next)
		add_to_sum(&roster, record);
	vec_for_each(cgroup, &gpu->holders.cgroups)
		add_cgroup(&roster, *cgroup);
	for (record = record_children(gpu->record, DRMSCOPE_SCOPE_CGROUP); record;
	     record = record->next) {
		complete_cgroup(&roster, record);
		figures_complete(gpu, record);
	}
	vec_free(&roster.sums);
}
