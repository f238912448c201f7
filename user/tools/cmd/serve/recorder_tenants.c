// SPDX-License-Identifier: MIT
/* Works out what each process and cgroup has used that the history does not have yet. */
#include "cmd/serve/recorder.h"
#include "common/message.h"

/*
 * A tenant's totals leave the file when it has ended and reports no longer list it, which is at
 * least a minute after its last job. So a tenant with no totals has never been recorded if its last
 * job came less than this long before the previous reading, or later.
 */
#define FORGOTTEN_AFTER_NS (30 * NS_PER_SEC)
/* Up to this many totals are kept however old they are, in case a tenant returns. */
#define KEPT_TOTALS 4096
/* In place of an instance, for the sum over all of a card's tenants. */
#define ALL_TENANTS "all"

struct tenant_totals {
	struct series series; /* its key has the scope, the card and the instance */
	double totals[USE_PINNED_COUNT];
	bool known, changed; /* of the totals */
	bool has_ended;
	bool has_card_open;
	double memory_bytes; /* when it last had the card open */
	uint64_t late_ns;    /* for how long its run time has been waiting for a job to end */
	struct tenant_rows *rows;
};

struct update {
	struct recorded_tenants *tenants;
	struct series_table *cards;
	const struct recorded_reading *reading;
};

/* The library's counter for a figure up to USE_MICROJOULES. */
static struct total counter_of(enum use use)
{
	static const enum drmscope_metric metrics[] = {
		[USE_BUSY_NS] = DRMSCOPE_BUSY_NS,
		[USE_JOBS] = DRMSCOPE_JOBS,
		[USE_ERRORS] = DRMSCOPE_ERRORS,
		[USE_WAIT_NS] = DRMSCOPE_WAIT_NS,
		[USE_WAIT_OTHERS_NS] = DRMSCOPE_WAIT_OTHERS_NS,
		[USE_MICROJOULES] = DRMSCOPE_ESTIMATED_ENERGY_JOULES,
	};

	if (use < USE_ENGINE_NS || use >= USE_JOBS)
		return (struct total){ .metric = metrics[use] };
	return (struct total){ .metric = DRMSCOPE_ENGINES_NS,
			       .label = use_engines[use - USE_ENGINE_NS] };
}

/* USE_COUNT for a counter that the history does not keep. */
static enum use use_of(const struct total *counter)
{
	for (enum use use = 0; use <= USE_MICROJOULES; use++) {
		struct total kept = counter_of(use);

		if (kept.metric == counter->metric && streq(kept.label ?: "", counter->label ?: ""))
			return use;
	}
	return USE_COUNT;
}

static void read_gain(const struct gain *gain, double *figures)
{
	use_set_unknown(figures);
	vec_for_each(counter, &gain->counters) {
		enum use use = use_of(counter);

		if (use < USE_COUNT)
			figures[use] = counter->value * (use == USE_MICROJOULES ? 1e6 : 1);
	}
	if (isnan(figures[USE_BUSY_NS]))
		return;
	if (!valid_value(gain->tenant, DRMSCOPE_ENGINES_NS))
		figures[USE_OTHER_ENGINE_NS] = figures[USE_BUSY_NS];
	for (enum use use = USE_ENGINE_NS; use < USE_JOBS; use++)
		use_add(figures, use, 0);
}

static struct tenant_totals *totals_of(const struct update *update, const struct gain *gain,
				       const char *instance)
{
	struct tenant_totals *tenant;
	char key[256];

	copy_text(stpcpy(key, gain->scope == DRMSCOPE_SCOPE_PROCESS ? "p " : "c "), sizeof(key) / 4,
		  text_or(gain->device, DRMSCOPE_ID, ""));
	copy_text(stpcpy(strchr(key, '\0'), " "), sizeof(key) / 2, instance);
	tenant = series_get(&update->tenants->totals, key, sizeof(*tenant));
	tenant->series.active_ns = update->reading->period.until_ns;
	return tenant;
}

/*
 * For a tenant that is new to us and has no totals. Not only a first reading has such tenants:
 * after an upgrade of the pins, the library lists all that the kernel's table still holds.
 */
static bool was_never_recorded(const struct recorded_reading *reading, const struct gain *gain)
{
	/* An estimate is the library's own total, and goes on when the counting changes. */
	bool has_old_estimate =
		valid_value(reading->report, DRMSCOPE_INTERVAL_NS) && is_estimated(gain->tenant);
	double idle_ns = number_or(gain->tenant, DRMSCOPE_IDLE_NS, gain->has_ended ? INFINITY : 0);

	if (reading->first_totals != TOTALS_RESUME)
		return reading->first_totals == TOTALS_RECORD && !has_old_estimate;
	return gain->is_other || idle_ns < reading->elapsed_ns + FORGOTTEN_AFTER_NS;
}

/* The totals of a ROCm tenant include an estimate, which each recorder begins at zero. */
static void forget_estimate(struct tenant_totals *tenant, const double *figures)
{
	for (enum use use = USE_ENGINE_NS; use < USE_OTHER_ENGINE_NS; use++) {
		double gone_ns = fmax(tenant->totals[use] - figures[use], 0);

		tenant->totals[use] -= gone_ns;
		tenant->totals[USE_BUSY_NS] -= gone_ns;
		tenant->changed |= gone_ns > 0;
	}
}

/* Reduces @figures to what no row has yet, and brings the tenant's totals up to date. */
static void subtract_recorded(const struct update *update, const struct gain *gain,
			      struct tenant_totals *tenant, double *figures)
{
	bool resumes = update->reading->first_totals == TOTALS_RESUME;
	bool skip = gain->is_new && !tenant->known && !was_never_recorded(update->reading, gain);
	struct tenant_totals *all = NULL;
	enum use sign = valid_value(gain->tenant, DRMSCOPE_JOBS) ? USE_JOBS : USE_BUSY_NS;

	/* If the kernel's table has evicted the tenant, it has started again from zero. */
	if (number_or(gain->tenant, counter_of(sign).metric, INFINITY) < tenant->totals[sign])
		memset(tenant->totals, 0, sizeof(tenant->totals));
	if (gain->is_new && valid_value(gain->tenant, DRMSCOPE_ENGINES_NS))
		forget_estimate(tenant, figures);
	for (enum use use = 0; use < USE_PINNED_COUNT; use++) {
		double *figure = &figures[use];

		if (gain->is_new && *figure > 0)
			*figure = fmax(*figure - tenant->totals[use], 0);
		if (!(*figure > 0))
			continue;
		all = all ?: totals_of(update, gain, ALL_TENANTS);
		/* Most of what the evicted tenants bring to `other` is in their own rows. */
		if (gain->is_other) {
			struct total counter = counter_of(use);

			*figure =
				fmin(*figure,
				     fmax(gains_card_total(gain, &counter) - all->totals[use], 0));
		}
		tenant->totals[use] += *figure;
		all->totals[use] += skip && resumes ? 0 : *figure;
		tenant->known = tenant->changed = all->known = all->changed = true;
		if (skip)
			*figure = 0;
	}
	/* An upgrade of the pins can reveal the engines of time that is recorded already. */
	for (enum use use = USE_ENGINE_NS; use < USE_JOBS; use++)
		figures[use] = fmin(figures[use], figures[USE_BUSY_NS]);
}

static bool has_gained(const double *figures)
{
	for (enum use use = 0; use <= USE_MICROJOULES; use++)
		if (figures[use] > 0)
			return true;
	return false;
}

/* The time that lies the metric's value before the reading, but within @span; else @unknown_ns. */
static uint64_t time_of(const struct drmscope_record *record, enum drmscope_metric metric,
			const struct usage_span *span, uint64_t unknown_ns)
{
	const struct drmscope_value *ago = valid_value(record, metric);

	return ago ? max_u64(sub_u64(span->until_ns, ago->u64), span->since_ns) : unknown_ns;
}

/*
 * Narrows @span to the part in which the tenant is known to have had the card: from the previous
 * reading or its first job, to this reading or its last job. Returns false if there is none.
 */
static bool narrow(struct usage_span *span, const struct drmscope_record *record, bool was_open,
		   bool is_open)
{
	uint64_t first_ns = time_of(record, DRMSCOPE_FIRST_JOB_AGE_NS, span, span->since_ns);
	uint64_t last_ns = time_of(record, DRMSCOPE_IDLE_NS, span, span->until_ns);

	if (!has_gained(span->figures))
		return was_open && is_open;
	if (!is_open)
		span->until_ns = max_u64(last_ns, span->since_ns + 1);
	if (!was_open)
		span->since_ns = min_u64(first_ns, span->until_ns - 1);
	return true;
}

static void set_holding(struct usage_span *span, const struct gain *gain, double memory_bytes)
{
	bool is_process = streq(text_or(gain->tenant, DRMSCOPE_KIND, ""), "process");

	span->figures[USE_HELD_NS] = is_process ? span->until_ns - span->since_ns : 0;
	span->figures[USE_BYTE_SECONDS] = memory_bytes * span->figures[USE_HELD_NS] / NS_PER_SEC;
	span->figures[USE_PEAK_BYTES] = memory_bytes;
}

/* On xe a job may add its time only when it ends. Until then, a report has a lower bound. */
static bool is_late(const struct drmscope_record *tenant)
{
	return streq(text_or(tenant, DRMSCOPE_BUSY_ACCURACY, ""), "lower_bound") &&
	       has_run_times(tenant) && valid_value(tenant, DRMSCOPE_JOBS) &&
	       valid_value(tenant, DRMSCOPE_BUSY_PERCENT);
}

static void open_rows(const struct update *update, const struct gain *gain,
		      struct tenant_totals *tenant)
{
	const char *accuracy = text_or_null(gain->tenant, DRMSCOPE_BUSY_ACCURACY);

	/* One such reading must not make a month's sum a lower bound. */
	if (tenant->late_ns && tenant->late_ns <= NS_PER_MINUTE)
		accuracy = "exact";
	tenant_rows_open(&update->tenants->rows, &tenant->rows, gain->tenant, accuracy,
			 series_find(update->cards, text_or(gain->device, DRMSCOPE_ID, "")),
			 update->reading->steps_back);
}

static void record_gain(void *context, const struct gain *gain)
{
	const struct update *update = context;
	const struct period *period = &update->reading->period;
	struct tenant_totals *tenant =
		totals_of(update, gain, text_or(gain->tenant, DRMSCOPE_INSTANCE, ""));
	struct usage_span span = { .since_ns = period->since_ns, .until_ns = period->until_ns };
	bool is_open = is_true(gain->tenant, DRMSCOPE_HAS_CARD_OPEN);

	read_gain(gain, span.figures);
	/* Totals that are not pinned began with this reading, or are in rows already. */
	if (gain->is_baseline) {
		span.figures[USE_MICROJOULES] = NAN;
		if (!gain->is_in_maps)
			use_set_unknown(span.figures);
	}
	if (gain->is_in_maps)
		subtract_recorded(update, gain, tenant, span.figures);
	tenant->late_ns =
		is_late(gain->tenant) ? tenant->late_ns + period->until_ns - period->since_ns : 0;

	if (is_open || !tenant->has_card_open)
		tenant->memory_bytes =
			is_open && !update->reading->is_gap ?
				number_or(gain->tenant, DRMSCOPE_MEMORY_USED_BYTES, NAN) :
				NAN;
	if (narrow(&span, gain->tenant, tenant->has_card_open, is_open)) {
		if (gain->scope == DRMSCOPE_SCOPE_PROCESS)
			set_holding(&span, gain, tenant->memory_bytes);
		open_rows(update, gain, tenant);
		tenant_rows_add(&update->tenants->rows, tenant->rows, &span);
		/* What comes after a gap must not share a row with it. */
		if (update->reading->is_gap)
			tenant_rows_close(&tenant->rows);
	} else if (gain->scope == DRMSCOPE_SCOPE_CGROUP && (gain->is_new || tenant->rows)) {
		/* Only a cgroup's own record says which unit, job or pod its processes are in. */
		open_rows(update, gain, tenant);
	}

	if (gain->has_ended && !tenant->has_ended && tenant->rows) {
		update->tenants->process_ended |= gain->scope == DRMSCOPE_SCOPE_PROCESS;
		update->tenants->slurm_job_ended |= !!valid_value(gain->tenant, DRMSCOPE_SLURM_JOB);
	}
	tenant->has_ended = gain->has_ended;
	tenant->has_card_open = is_open;
}

static void load_totals(void *context, const char *key, const double *totals)
{
	struct recorded_tenants *tenants = context;
	struct tenant_totals *tenant = series_get(&tenants->totals, key, sizeof(*tenant));

	memcpy(tenant->totals, totals, sizeof(tenant->totals));
	tenant->known = true;
}

void recorded_tenants_load(struct recorded_tenants *tenants, struct database *db)
{
	store_each_totals(db, load_totals, tenants);
}

void recorded_tenants_update(struct recorded_tenants *tenants, struct series_table *cards,
			     const struct recorded_reading *reading)
{
	struct update update = { tenants, cards, reading };

	if (reading->first_totals != TOTALS_RESUME) {
		series_for_each(struct tenant_totals, tenant, &tenants->totals) {
			memset(tenant->totals, 0, sizeof(tenant->totals));
			tenant->known = tenant->changed = false;
		}
		tenants->counting_changed = true;
	}
	gains_update(&tenants->cgroups, reading->report, DRMSCOPE_SCOPE_CGROUP,
		     reading->monotonic_ns, record_gain, &update);
	gains_update(&tenants->processes, reading->report, DRMSCOPE_SCOPE_PROCESS,
		     reading->monotonic_ns, record_gain, &update);
}

static bool is_forgotten(const struct recorded_tenants *tenants, const struct tenant_totals *tenant,
			 uint64_t now_ns)
{
	if (tenant->series.active_ns == now_ns)
		return false;
	if (tenant->has_ended || !tenant->known)
		return true;
	return tenants->totals.all.count > KEPT_TOTALS &&
	       tenant->series.active_ns + REMEMBER_NS < now_ns &&
	       !has_suffix(tenant->series.labels, " " ALL_TENANTS);
}

void recorded_tenants_write(struct recorded_tenants *tenants, struct database *db, uint64_t now_ns)
{
	recorded_rows_write(&tenants->rows, db, now_ns);
	if (tenants->counting_changed)
		store_clear_totals(db);
	series_for_each(struct tenant_totals, tenant, &tenants->totals) {
		if (tenant->known && is_forgotten(tenants, tenant, now_ns))
			store_put_totals(db, tenant->series.labels, NULL);
		else if (tenant->changed)
			store_put_totals(db, tenant->series.labels, tenant->totals);
	}
}

void recorded_tenants_written(struct recorded_tenants *tenants, bool committed, uint64_t now_ns)
{
	for (size_t i = tenants->totals.all.count; committed && i--;) {
		struct tenant_totals *tenant = tenants->totals.all.items[i];

		tenant->changed = false;
		if (tenant->has_ended || tenant->series.active_ns != now_ns)
			tenant_rows_close(&tenant->rows);
		if (is_forgotten(tenants, tenant, now_ns))
			series_remove(&tenants->totals, i);
	}
	recorded_rows_written(&tenants->rows, committed, now_ns);
	if (committed)
		tenants->counting_changed = tenants->process_ended = tenants->slurm_job_ended =
			false;
}

void recorded_tenants_leave_file(struct recorded_tenants *tenants)
{
	series_for_each(struct tenant_totals, tenant, &tenants->totals) {
		tenant->rows = NULL;
		tenant->changed = tenant->known;
	}
	recorded_rows_free(&tenants->rows);
}

void recorded_tenants_free(struct recorded_tenants *tenants)
{
	recorded_rows_free(&tenants->rows);
	series_table_free(&tenants->totals);
	gains_free(&tenants->processes);
	gains_free(&tenants->cgroups);
	*tenants = (struct recorded_tenants){ 0 };
}
