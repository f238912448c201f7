// SPDX-License-Identifier: MIT
/*
 * The counters that a bill is made from: the sum of what all the tenants of one namespace, Slurm
 * job or user have gained on a card, whether or not those tenants have series of their own.
 */
#include "cmd/serve/exporter.h"
#include "common/format.h"
#include "common/message.h"

/* The name of a namespace, a job or a user cannot contain a parenthesis. */
#define UNKNOWN	     "(unknown)"
#define KERNEL	     "(kernel)"
#define BEYOND_LIMIT "(other)"

struct sum {
	struct series series; /* it is exported with the labels in `info` */
	bool shown;
	bool awaits_scrape; /* a counter has grown since the last scrape */
};

struct sum_kind {
	const char *prefix; /* of its series' names */
	const char *label;
	/* The label's value for a tenant, or NULL if the tenant is in no such sum. */
	const char *(*key_of)(const struct drmscope_record *tenant, char *buffer);
	enum drmscope_scope scope;
	bool is_short_lived; /* so its series stay only for --retain, and not for REMEMBER_NS */
};

static const char *namespace_of(const struct drmscope_record *cgroup, char *buffer)
{
	(void)buffer;
	return text_or(cgroup, DRMSCOPE_NAMESPACE,
		       valid_value(cgroup, DRMSCOPE_POD_UID) ? UNKNOWN : NULL);
}

static const char *slurm_job_of(const struct drmscope_record *cgroup, char *buffer)
{
	(void)buffer;
	return text_or_null(cgroup, DRMSCOPE_SLURM_JOB);
}

static const char *uid_of(const struct drmscope_record *process, char *buffer)
{
	const struct drmscope_value *uid = valid_value(process, DRMSCOPE_UID);

	if (uid)
		return format_exact(buffer, uid);
	return streq(text_or(process, DRMSCOPE_KIND, ""), "kernel") ? KERNEL : UNKNOWN;
}

static const struct sum_kind kinds[SUM_KIND_COUNT] = {
	{ "namespace_", "namespace", namespace_of, DRMSCOPE_SCOPE_CGROUP, false },
	{ "slurm_job_", "slurm_job", slurm_job_of, DRMSCOPE_SCOPE_CGROUP, true },
	{ "user_", "uid", uid_of, DRMSCOPE_SCOPE_PROCESS, false },
};

void sum_series_free(struct sum_series *set)
{
	for (size_t kind = 0; kind < SUM_KIND_COUNT; kind++)
		series_table_free(&set->sums[kind]);
	prom_free(&set->labels);
}

/*
 * A user is called by number until the name service has answered. The name then starts new series,
 * which take over only what no scrape has returned, so that nothing is billed twice.
 */
static void set_labels(struct sum_series *set, struct sum *sum, const char *user)
{
	prom_set(&set->labels, sum->series.labels);
	prom_label(&set->labels, "user", user);
	if (sum->series.info && streq(sum->series.info, set->labels.bytes))
		return;
	free(sum->series.info);
	sum->series.info = need_memory(strdup(set->labels.bytes));
	vec_for_each(total, &sum->series.totals) {
		if (prom_metric_info(total->metric)->kind == DRMSCOPE_COUNTER)
			total->value -= total->exported;
		total->exported = 0;
	}
}

static struct sum *sum_of(struct sum_series *set, size_t kind, const struct gain *gain,
			  const char *key)
{
	const char *user = text_or_null(gain->tenant, DRMSCOPE_USER);
	struct sum *sum;

	prom_device_labels(&set->labels, gain->device, kinds[kind].label, key);
	sum = series_find(&set->sums[kind], set->labels.bytes);
	if (!(sum && sum->shown) && set->shown[kind] >= set->options->max_tenants) {
		key = BEYOND_LIMIT;
		user = NULL;
		prom_device_labels(&set->labels, gain->device, kinds[kind].label, key);
		sum = NULL;
	}
	if (!sum)
		sum = series_get(&set->sums[kind], set->labels.bytes, sizeof(*sum));
	if (user || !sum->series.info)
		set_labels(set, sum, kinds[kind].key_of == uid_of ? user ?: key : NULL);
	set->shown[kind] += !sum->shown;
	sum->shown = true;
	return sum;
}

void sum_series_add(struct sum_series *set, const struct gain *gain)
{
	const char *accuracy = text_or_null(gain->tenant, DRMSCOPE_BUSY_ACCURACY);

	for (size_t kind = 0; kind < SUM_KIND_COUNT; kind++) {
		char buffer[FORMAT_BYTES];
		const char *key;
		total_list *totals;
		struct sum *sum;

		/* The first report lists every ended job that is still in the kernel's table. */
		if (kinds[kind].scope != gain->scope ||
		    (kinds[kind].is_short_lived && gain->is_baseline && gain->has_ended))
			continue;
		key = kinds[kind].key_of(gain->tenant, buffer);
		if (!key)
			continue;
		sum = sum_of(set, kind, gain, key);
		sum->series.active_ns = gain->now_ns;
		totals = &sum->series.totals;
		vec_for_each(counter, &gain->counters) {
			/* An earlier exporter may have exported what the first report has. */
			double amount = gain->is_baseline ? 0 : counter->value;

			total_get(totals, counter->metric, counter->label)->value += amount;
			sum->awaits_scrape |= amount > 0;
		}
		if (accuracy)
			total_get(totals, DRMSCOPE_BUSY_ACCURACY, accuracy)->value = 1;
		if (is_true(gain->tenant, DRMSCOPE_BYPASSES_SCHEDULER))
			total_get(totals, DRMSCOPE_BYPASSES_SCHEDULER, NULL)->value = 1;
	}
}

/* A job that is no longer shown keeps its totals, in case a later step of it uses the card. */
void sum_series_expire(struct sum_series *set, uint64_t now_ns)
{
	for (size_t kind = 0; kind < SUM_KIND_COUNT; kind++) {
		uint64_t shown_ns =
			kinds[kind].is_short_lived ? set->options->retention_ns : REMEMBER_NS;
		size_t remembered = 0;

		set->shown[kind] = 0;
		for (size_t i = set->sums[kind].all.count; i--;) {
			struct sum *sum = set->sums[kind].all.items[i];
			uint64_t inactive_ns;

			if (sum->awaits_scrape)
				sum->series.active_ns = now_ns;
			inactive_ns = now_ns - sum->series.active_ns;
			sum->shown = inactive_ns <= shown_ns;
			set->shown[kind] += sum->shown;
			if (!sum->shown &&
			    (inactive_ns > REMEMBER_NS || ++remembered > MAX_REMEMBERED))
				series_remove(&set->sums[kind], i);
		}
	}
}

void sum_series_write(struct sum_series *set, struct prom_page *page)
{
	for (size_t kind = 0; kind < SUM_KIND_COUNT; kind++) {
		if (!set->shown[kind])
			continue;
		for_each_exported_metric(metric) {
			struct prom_family family;

			if (!prom_family_of(metric, kinds[kind].scope, kinds[kind].prefix, &family))
				continue;
			prom_begin(page, &family);
			series_for_each(struct sum, sum, &set->sums[kind])
				if (sum->shown)
					totals_write(page, &sum->series, sum->series.info, metric);
		}
		series_for_each(struct sum, sum, &set->sums[kind])
			sum->awaits_scrape = false;
	}
}
