// SPDX-License-Identifier: MIT
/*
 * What a tenant gains goes to its own series, or to `other` if there is no room for those.
 * Instances with the same labels, such as the runs of a service, share one series.
 */
#include "cmd/serve/exporter.h"
#include "common/message.h"

struct tenant {
	struct series series;
	struct series *other; /* of its device */
	bool shown;	      /* it has series of its own */
	bool listed;	      /* in the latest report */
	bool has_ended;	      /* all its instances had, when it was last listed */
	bool has_user;	      /* in its info series */
	bool is_service;
};

void tenant_series_init(struct tenant_series *set, enum drmscope_scope scope,
			const struct exporter_options *options)
{
	*set = (struct tenant_series){ .scope = scope, .options = options };
}

void tenant_series_free(struct tenant_series *set)
{
	series_table_free(&set->tenants);
	series_table_free(&set->others);
	prom_free(&set->labels);
}

static struct series *other_of(struct tenant_series *set, const struct drmscope_record *device)
{
	prom_device_labels(&set->labels, device,
			   set->scope == DRMSCOPE_SCOPE_CGROUP ? "cgroup" : "name", "other");
	return series_get(&set->others, set->labels.bytes, sizeof(struct series));
}

/* Whether it may run again under the same name. systemd-run makes up a new name each time. */
static bool is_service(const struct drmscope_record *record)
{
	const char *unit = text_or(record, DRMSCOPE_UNIT, "");

	return has_suffix(unit, ".service") && !after_prefix(unit, "run-") &&
	       !valid_value(record, DRMSCOPE_POD_UID);
}

static struct tenant *tenant_of(struct tenant_series *set, const struct gain *gain)
{
	const char *labels =
		prom_record_labels(&set->labels, gain->device, gain->tenant, set->scope);
	struct tenant *tenant = series_get(&set->tenants, labels, sizeof(*tenant));

	/* A slow name service gives the user's name only in a later report. */
	if (!tenant->other || (!tenant->has_user && valid_value(gain->tenant, DRMSCOPE_USER))) {
		free(tenant->series.info);
		tenant->series.info =
			need_memory(strdup(prom_add_info(&set->labels, gain->tenant, set->scope)));
		tenant->has_user = valid_value(gain->tenant, DRMSCOPE_USER);
	}
	if (!tenant->other) {
		tenant->other = other_of(set, gain->device);
		tenant->is_service = is_service(gain->tenant);
		tenant->series.active_ns = gain->now_ns;
	}
	return tenant;
}

static bool has_room_for(const struct tenant_series *set, const struct gain *gain)
{
	size_t limit = set->options->max_tenants;

	if (!gain->has_ended)
		return set->shown < limit;
	/*
	 * The first report lists every ended tenant that is still in the kernel's table. Do not let
	 * those take all the room.
	 */
	return gain->is_new && set->shown < (gain->is_baseline ? limit / 2 : limit);
}

static struct total *add(struct series *series, const struct total *counter, double amount)
{
	struct total *total = total_get(&series->totals, counter->metric, counter->label);

	total->value += amount;
	return total;
}

static void add_counters(struct tenant_series *set, struct tenant *tenant, const struct gain *gain)
{
	/*
	 * A restart of counting resets only the totals in the BPF maps. The other totals have
	 * already been exported.
	 */
	bool is_repeated = set->restarted && !gain->is_in_maps;

	vec_for_each(counter, &gain->counters) {
		if (gain->is_baseline) {
			/* An earlier exporter may have exported it, so it never goes to `other`. */
			double baseline = is_repeated ? 0 : counter->value;

			add(&tenant->series, counter, baseline)->exported += baseline;
		} else if (tenant->shown || counter->value) {
			add(tenant->shown ? &tenant->series : tenant->other, counter,
			    counter->value);
		}
		if (counter->value)
			tenant->series.active_ns = gain->now_ns;
	}
}

/*
 * A numeric gauge is exported only until the tenant ends. A text, such as its accuracy, and the
 * flag `bypasses_scheduler` describe its counters, so they are exported for as long as those are.
 */
static void add_gauges(struct tenant *tenant, const struct gain *gain, bool is_first)
{
	total_list *totals = &tenant->series.totals;

	if (is_true(gain->tenant, DRMSCOPE_BYPASSES_SCHEDULER))
		total_get(tenant->shown ? totals : &tenant->other->totals,
			  DRMSCOPE_BYPASSES_SCHEDULER, NULL)
			->value = 1;
	for_each_value(value, gain->tenant) {
		const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);
		double number = number_in(value);

		if (!tenant->shown || info->kind != DRMSCOPE_GAUGE ||
		    value->reason != DRMSCOPE_VALID)
			continue;
		if (info->type == DRMSCOPE_TYPE_TEXT && is_first) {
			/* An info series whose value is 0 is not exported. */
			vec_for_each(word, totals)
				if (word->metric == value->metric)
					word->value = 0;
			total_get(totals, value->metric, value->text)->value = 1;
		} else if (!isnan(number) && !gain->has_ended) {
			struct total *gauge = total_get(totals, value->metric, value->label);

			gauge->value = value->metric == DRMSCOPE_IDLE_NS && !is_first ?
					       fmin(gauge->value, number) :
					       gauge->value + number;
		}
	}
}

void tenant_series_add(struct tenant_series *set, const struct gain *gain)
{
	struct tenant *tenant;

	if (gain->is_other) {
		vec_for_each(counter, &gain->counters)
			if (counter->value && !gain->is_baseline)
				add(other_of(set, gain->device), counter, counter->value);
		return;
	}
	tenant = tenant_of(set, gain);
	if (!tenant->shown && has_room_for(set, gain)) {
		tenant->shown = true;
		set->shown++;
	}
	if (!gain->has_ended)
		tenant->series.active_ns = gain->now_ns;
	add_counters(set, tenant, gain);
	add_gauges(tenant, gain, !tenant->listed);
	/* Live instances come first. */
	if (!tenant->listed)
		tenant->has_ended = gain->has_ended;
	tenant->listed = true;
}

static void remove_numeric_gauges(total_list *totals)
{
	for (size_t i = totals->count; i--;) {
		const struct drmscope_metric_info *info = prom_metric_info(totals->items[i].metric);

		if (info->kind == DRMSCOPE_GAUGE && info->type != DRMSCOPE_TYPE_TEXT)
			vec_remove(totals, i);
	}
}

/* Stops exporting a tenant. What it has gained since the last scrape goes to `other`. */
static void hide(struct tenant_series *set, struct tenant *tenant)
{
	vec_for_each(total, &tenant->series.totals) {
		if (prom_metric_info(total->metric)->kind != DRMSCOPE_COUNTER ||
		    total->value <= total->exported)
			continue;
		add(tenant->other, total, total->value - total->exported);
		total->value = total->exported;
	}
	tenant->shown = false;
	set->shown--;
}

/*
 * Keep the totals of a tenant that may return. The kernel keeps the totals of each run of a
 * service, and a restarted exporter starts from their sum. If our series were lower, that restart
 * would look like an increase.
 */
void tenant_series_expire(struct tenant_series *set, uint64_t now_ns)
{
	size_t services = 0, idle = 0;

	set->hidden = 0;
	for (size_t i = set->tenants.all.count; i--;) {
		struct tenant *tenant = set->tenants.all.items[i];
		uint64_t inactive_ns = now_ns - tenant->series.active_ns;

		set->hidden += !tenant->shown && !inactive_ns;
		if (tenant->shown && inactive_ns > set->options->retention_ns)
			hide(set, tenant);
		if (tenant->shown || tenant->listed)
			continue;
		if (tenant->is_service ? ++services > MAX_REMEMBERED :
					 tenant->has_ended || inactive_ns > REMEMBER_NS ||
						 ++idle > MAX_REMEMBERED)
			series_remove(&set->tenants, i);
	}
}

void tenant_series_begin(struct tenant_series *set)
{
	series_for_each(struct tenant, tenant, &set->tenants) {
		if (tenant->listed)
			remove_numeric_gauges(&tenant->series.totals);
		tenant->listed = false;
	}
}

void tenant_series_restart(struct tenant_series *set)
{
	series_for_each(struct tenant, tenant, &set->tenants)
		if (tenant->shown)
			hide(set, tenant);
	series_table_free(&set->tenants);
	set->restarted = true;
}

void totals_write(struct prom_page *page, struct series *series, const char *labels,
		  enum drmscope_metric metric)
{
	vec_for_each(total, &series->totals) {
		if (total->metric == metric) {
			prom_sample(page, labels, total->label, total->value);
			total->exported = total->value;
		}
	}
}

void tenant_series_write(struct tenant_series *set, struct prom_page *page,
			 const struct prom_family *info)
{
	struct prom_family family;

	prom_begin(page, info);
	series_for_each(struct tenant, tenant, &set->tenants)
		if (tenant->shown)
			prom_sample(page, tenant->series.info, NULL, 1);
	for_each_exported_metric(metric) {
		if (!prom_family_of(metric, set->scope, NULL, &family))
			continue;
		prom_begin(page, &family);
		series_for_each(struct tenant, tenant, &set->tenants)
			if (tenant->shown)
				totals_write(page, &tenant->series, tenant->series.labels, metric);
		series_for_each(struct series, other, &set->others)
			totals_write(page, other, other->labels, metric);
	}
}
