// SPDX-License-Identifier: MIT
#include "cmd/serve/gains.h"

#include "format/prometheus.h"

#define KEY_PART_BYTES 256
/* Less than the minute for which reports list an ended tenant, and more than a report takes. */
#define LISTED_FOR_SECONDS 30

/* In the order in which they are visited. */
enum tenant_state {
	TENANT_LIVE,
	TENANT_ENDED,
	TENANT_OTHER,
};

struct instance {
	struct series seen; /* its highest totals, and when a report last listed it */
	bool has_ended;
};

static enum tenant_state state_of(const struct drmscope_record *tenant)
{
	if (streq(text_or(tenant, DRMSCOPE_KIND, ""), "other"))
		return TENANT_OTHER;
	if (is_true(tenant, DRMSCOPE_EXITED) || is_true(tenant, DRMSCOPE_REMOVED))
		return TENANT_ENDED;
	return TENANT_LIVE;
}

static bool is_time(enum drmscope_metric metric)
{
	return metric == DRMSCOPE_BUSY_NS || metric == DRMSCOPE_ENGINES_NS;
}

static void subtract_seen(struct gain *gain, total_list *seen)
{
	/* An eviction takes a ROCm tenant's jobs and their time, but leaves it its estimate. */
	bool keeps_time =
		is_estimated(gain->tenant) && number_or_zero(gain->tenant, DRMSCOPE_JOBS) <
						      total_value(seen, DRMSCOPE_JOBS, NULL);
	/*
	 * The totals of a tenant that was evicted start again from zero. Where jobs are counted,
	 * use their number to detect that, since busy time can also fall when it is corrected.
	 */
	enum drmscope_metric reset_sign =
		valid_value(gain->tenant, DRMSCOPE_JOBS) ? DRMSCOPE_JOBS : DRMSCOPE_BUSY_NS;

	if (keeps_time ||
	    number_or(gain->tenant, reset_sign, INFINITY) < total_value(seen, reset_sign, NULL))
		seen->count = 0;
	for_each_value(value, gain->tenant) {
		struct total *highest;
		double growth;

		if (drmscope_metric_info(value->metric)->kind != DRMSCOPE_COUNTER ||
		    isnan(number_in(value)))
			continue;
		highest = total_get(seen, value->metric, value->label);
		growth = fmax(number_in(value) - highest->value, 0);
		highest->value += growth;
		if (keeps_time && is_time(value->metric))
			growth = 0;
		total_get(&gain->counters, value->metric, highest->label)->value = growth;
	}
}

bool has_run_times(const struct drmscope_record *tenant)
{
	const struct drmscope_value *busy = valid_value(tenant, DRMSCOPE_BUSY_NS);

	return busy && streq(busy->source ?: "", "intel");
}

double gains_card_total(const struct gain *gain, const struct total *counter)
{
	double sum = 0;

	/*
	 * i915 has no rings, and xe's have only an upper bound. But a first report lists every
	 * tenant in the kernel's table, so the sum of the tenants is right until one is evicted
	 * unseen.
	 */
	if (is_time(counter->metric) && has_run_times(gain->tenant))
		return total_value(gain->card_sums, counter->metric, counter->label);
	for_each_record(ring, gain->device, DRMSCOPE_SCOPE_RING) {
		if (counter->metric != DRMSCOPE_ENGINES_NS)
			sum += number_or_zero(ring, counter->metric);
		else if (streq(text_or(ring, DRMSCOPE_ENGINE, ""), counter->label))
			sum += number_or_zero(ring, DRMSCOPE_BUSY_NS);
	}
	return sum;
}

/*
 * When the kernel evicts a tenant, it adds the tenant's whole totals to `other`. Most of that has
 * already been reported under the tenant's name. So `other` gains only the card's totals minus what
 * has been reported for all tenants.
 */
static void balance_with_card(struct gain *gain, struct series *given)
{
	gain->card_sums = &given->totals;
	vec_for_each(counter, &gain->counters) {
		struct total *sum = total_get(&given->totals, counter->metric, counter->label);

		if (gain->is_other && counter->value && !gain->is_baseline)
			counter->value =
				fmin(counter->value,
				     fmax(gains_card_total(gain, counter) - sum->value, 0));
		sum->value += counter->value;
	}
}

/*
 * When `attach` has migrated the pins, a report lists again the tenants that ended long ago. They
 * have been forgotten here, but their totals were passed on while the reports first listed them.
 */
static bool ended_long_ago(const struct gains *gains, const struct drmscope_record *tenant)
{
	return !gains->gain.is_baseline && state_of(tenant) == TENANT_ENDED &&
	       number_or_zero(tenant, DRMSCOPE_IDLE_NS) / NS_PER_SEC >
		       gains->interval_seconds + LISTED_FOR_SECONDS;
}

/* Fills in gains->gain. Returns false if there is nothing to pass on. */
static bool measure(struct gains *gains, const struct drmscope_record *device,
		    const struct drmscope_record *tenant, enum tenant_state state)
{
	const char *id = text_or(device, DRMSCOPE_ID, "");
	size_t known = gains->instances.all.count;
	struct gain *gain = &gains->gain;
	char key[2 * KEY_PART_BYTES];
	struct instance *instance;

	copy_text(key, KEY_PART_BYTES, id);
	copy_text(stpcpy(strchr(key, '\0'), " "), KEY_PART_BYTES,
		  text_or(tenant, DRMSCOPE_INSTANCE, ""));
	if (ended_long_ago(gains, tenant) && !series_find(&gains->instances, key))
		return false;
	instance = series_get(&gains->instances, key, sizeof(*instance));
	instance->seen.active_ns = gain->now_ns;
	instance->has_ended = state == TENANT_ENDED;

	gain->device = device;
	gain->tenant = tenant;
	gain->is_new = gains->instances.all.count > known;
	gain->has_ended = state == TENANT_ENDED;
	gain->is_other = state == TENANT_OTHER;
	/* i915 has no jobs, so only the card shows that its tenants are counted in the kernel. */
	gain->is_in_maps =
		valid_value(tenant, DRMSCOPE_JOBS) ||
		(!valid_value(device, DRMSCOPE_JOBS) && valid_value(device, DRMSCOPE_LOST_EVENTS));
	gain->counters.count = 0;
	subtract_seen(gain, &instance->seen.totals);
	/* Other time is in no ring's total, and is never evicted. */
	if (gain->is_in_maps)
		balance_with_card(gain, series_get(&gains->devices, id, sizeof(struct series)));
	/* The memory that it holds now counts for all the time since the previous report. */
	if (valid_value(tenant, DRMSCOPE_MEMORY_USED_BYTES))
		total_get(&gain->counters, PROM_BYTE_SECONDS, NULL)->value =
			number_or_zero(tenant, DRMSCOPE_MEMORY_USED_BYTES) *
			gains->interval_seconds;
	return true;
}

static void forget_unlisted(struct gains *gains)
{
	size_t remembered = 0;

	for (size_t i = gains->instances.all.count; i--;) {
		const struct instance *instance = gains->instances.all.items[i];
		uint64_t unlisted_ns = gains->gain.now_ns - instance->seen.active_ns;

		if (unlisted_ns && (instance->has_ended || unlisted_ns > REMEMBER_NS ||
				    ++remembered > MAX_REMEMBERED))
			series_remove(&gains->instances, i);
	}
}

void gains_update(struct gains *gains, const struct drmscope_record *report,
		  enum drmscope_scope scope, uint64_t now_ns,
		  void (*visit)(void *context, const struct gain *gain), void *context)
{
	uint64_t counting_since = u64_or(report, DRMSCOPE_COUNTING_SINCE, 0);

	gains->gain.is_baseline = counting_since != gains->counting_since;
	if (gains->gain.is_baseline)
		gains_free(gains);
	gains->counting_since = counting_since;
	gains->interval_seconds = number_or_zero(report, DRMSCOPE_INTERVAL_NS) / NS_PER_SEC;
	gains->gain.scope = scope;
	gains->gain.now_ns = now_ns;
	for (enum tenant_state state = TENANT_LIVE; state <= TENANT_OTHER; state++) {
		for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
			for_each_record(tenant, device, scope) {
				if (state_of(tenant) == state &&
				    measure(gains, device, tenant, state))
					visit(context, &gains->gain);
			}
		}
	}
	forget_unlisted(gains);
}

void gains_free(struct gains *gains)
{
	series_table_free(&gains->instances);
	series_table_free(&gains->devices);
	vec_free(&gains->gain.counters);
}
