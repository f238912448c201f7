// SPDX-License-Identifier: MIT
#include "cmd/serve/tenant_series.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "cmd/serve/labels.h"
#include "cmd/serve/members.h"

/* Longer than the day over which the chargeback query looks for a series' previous value. */
#define LONG_MEMORY_NS (25 * 3600 * NS_PER_SEC)
/* Idle tenants that may come back and are remembered for that, and likewise ended services. */
#define MAX_DORMANT 2048
/* A reading may find no new sample of NVML's. Those that follow then cover its time too. */
#define MAX_SAMPLE_LAG_NS NS_PER_SEC

/* No namespace of Kubernetes has a parenthesis in its name. */
#define UNKNOWN_NAMESPACE "(unknown)"
#define OTHER_NAMESPACES  "(other)"

static struct cell *add(struct billing *billing, struct tally *tally,
			const struct drmscope_value *like, double amount)
{
	struct cell *cell = tally_add(tally, like->metric, like->label, amount);

	billing->failed |= !cell;
	return cell;
}

/* Brings @seen up to @value, and returns by how much. */
static double advance(struct billing *billing, struct tally *seen,
		      const struct drmscope_value *value)
{
	double gain = fmax(figure_of(value) - tally_get(seen, value->metric, value->label), 0);

	if (gain)
		add(billing, seen, value, gain);
	return gain;
}

static bool is_counter(const struct drmscope_value *value)
{
	return is_figure(value) && drmscope_metric_info(value->metric)->kind == DRMSCOPE_COUNTER;
}

static bool is_folded(const struct drmscope_record *record)
{
	return streq(text_in(record, DRMSCOPE_KIND), "other");
}

static struct account *open_account(struct billing *billing, struct book *book)
{
	struct account *account = book_open(book, prom_string(&billing->labels));

	billing->failed |= !account;
	return account;
}

static struct account *other_of(struct billing *billing, const struct drmscope_record *device)
{
	labels_with(&billing->labels, device,
		    billing->scope == DRMSCOPE_SCOPE_CGROUP ? "cgroup" : "name", "other");
	return open_account(billing, &billing->others);
}

static struct account *namespace_of(struct billing *billing, const struct drmscope_record *device,
				    const struct drmscope_record *record)
{
	const char *name = text_in(record, DRMSCOPE_NAMESPACE), *labels;

	if (!*name && !*text_in(record, DRMSCOPE_POD_UID))
		return NULL;
	labels = labels_with(&billing->labels, device, "namespace",
			     *name ? name : UNKNOWN_NAMESPACE);
	if (billing->namespaces.accounts.count >= billing->max_shown &&
	    !book_find(&billing->namespaces, labels))
		labels_with(&billing->labels, device, "namespace", OTHER_NAMESPACES);
	return open_account(billing, &billing->namespaces);
}

/* systemd-run makes up a new name each time. */
static bool may_recur(const struct drmscope_record *record)
{
	const char *unit = text_in(record, DRMSCOPE_UNIT);

	return has_suffix(unit, ".service") && !after_prefix(unit, "run-") &&
	       !*text_in(record, DRMSCOPE_POD_UID);
}

static void file_record(struct billing *billing, const struct drmscope_record *device,
			const struct drmscope_record *record)
{
	struct account *account;

	labels_of(&billing->labels, device, record, billing->scope);
	account = open_account(billing, &billing->tenants);
	if (!account)
		return;
	if (!account->info) {
		const char *all = labels_add_info(&billing->labels, record, billing->scope);

		account->info = strdup(all + strlen(account->labels));
		account->other = other_of(billing, device);
		account->namespace = namespace_of(billing, device, record);
		account->alive_ns = billing->now_ns;
		account->recurs = may_recur(record);
	}
	billing->failed |= !account->info || !vec_append(&account->records, record);
}

static bool lists(const struct account *account, bool ended)
{
	vec_for_each(record, &account->records)
		if (tenant_has_ended(*record) == ended)
			return true;
	return false;
}

static bool is_overdue(const struct billing *billing, const struct account *account, uint64_t ns)
{
	return billing->now_ns - account->alive_ns > ns;
}

static void admit(struct billing *billing, bool ended, size_t limit)
{
	vec_for_each(item, &billing->tenants.accounts) {
		struct account *account = *item;

		/* One that has ended has its chance when it is first seen. */
		if (account->shown || billing->shown >= limit ||
		    (ended && account->members.count) || !lists(account, ended))
			continue;
		account->shown = true;
		billing->shown++;
	}
}

static void credit(struct billing *billing, struct account *account,
		   const struct drmscope_value *value, double gain)
{
	double news = billing->started ? gain : 0;
	struct cell *own;

	if (gain && is_from(value, "scheduler"))
		add(billing, &account->other->seen, value, gain);
	/* It is the sum of the engines' times, and has no series. */
	if (value->metric == DRMSCOPE_BUSY_NS)
		return;
	if (account->namespace)
		add(billing, &account->namespace->totals, value, news);
	if (!account->shown && news) {
		add(billing, &account->other->totals, value, news);
	} else if (account->shown || gain) {
		own = add(billing, &account->totals, value, gain);
		if (own)
			own->exported += gain - news;
	}
}

/* The load is that of the busiest engine, and does not say which that was. */
static void credit_load(struct billing *billing, struct account *account, struct member *member,
			const struct drmscope_value *load)
{
	static const struct drmscope_value busy = { .metric = DRMSCOPE_ENGINES_NS,
						    .label = "other" };
	uint64_t span_ns = billing->interval_ns;

	if (member->sampled_ns)
		span_ns =
			min_u64(billing->now_ns - member->sampled_ns, span_ns + MAX_SAMPLE_LAG_NS);
	member->sampled_ns = billing->now_ns;
	credit(billing, account, &busy, billing->started ? load->real / 100 * span_ns : 0);
}

static void settle_member(struct billing *billing, struct account *account, struct member *member)
{
	const struct drmscope_value *load = sampled_load(member->record);
	/* Only the scheduler's totals start again. The others have been on a page before. */
	bool is_history =
		billing->restarted &&
		!is_from(drmscope_record_get(member->record, DRMSCOPE_BUSY_NS), "scheduler");
	bool alive = !member->ended;

	if (load)
		credit_load(billing, account, member, load);
	for_each_value(value, member->record) {
		const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);

		if (is_counter(value)) {
			double gain = advance(billing, &member->seen, value);

			credit(billing, account, value, is_history ? 0 : gain);
			alive |= gain > 0;
		} else if (value->metric == DRMSCOPE_BYPASSES_SCHEDULER && value->u64) {
			/* It says that the totals fall short, so it stays as long as they do. */
			add(billing, account->shown ? &account->totals : &account->other->totals,
			    value, 1);
		} else if (is_figure(value) && info->kind == DRMSCOPE_GAUGE && account->shown &&
			   !member->ended) {
			add(billing, &account->gauges, value, figure_of(value));
		}
	}
	if (alive)
		account->alive_ns = billing->now_ns;
}

/* Takes away its series. What no page has shown of them is not to go missing. */
static void retire(struct billing *billing, struct account *account)
{
	vec_for_each(cell, &account->totals.cells) {
		if (cell->value > cell->exported &&
		    drmscope_metric_info(cell->metric)->kind == DRMSCOPE_COUNTER)
			billing->failed |= !tally_add(&account->other->totals, cell->metric,
						      cell->label, cell->value - cell->exported);
		cell->value = cell->exported;
	}
	account->shown = false;
	billing->shown--;
}

/* Returns whether the reading lists it. */
static bool settle(struct billing *billing, struct account *account)
{
	bool listed = account->records.count;

	billing->failed |= !members_match(account);
	tally_clear(&account->gauges);
	vec_for_each(member, &account->members)
		if (member->record)
			settle_member(billing, account, member);
	if (!account->gauges.cells.count)
		tally_free(&account->gauges);
	if (!listed)
		vec_free(&account->records);
	if (account->namespace)
		account->namespace->alive_ns = billing->now_ns;
	billing->hidden += !account->shown && account->alive_ns == billing->now_ns;
	if (account->shown && is_overdue(billing, account, billing->retention_ns))
		retire(billing, account);
	return listed;
}

/*
 * The kernel side keeps each run of a service, so a later exporter will start from their sum. This
 * one's series must have reached the same, however long the service rested between its runs.
 */
static bool may_return(const struct billing *billing, const struct account *account)
{
	return account->recurs ||
	       (account->members.count && !is_overdue(billing, account, LONG_MEMORY_NS));
}

static void settle_all(struct billing *billing)
{
	size_t idle = 0, services = 0;

	billing->hidden = 0;
	for (size_t i = billing->tenants.accounts.count; i--;) {
		struct account *account = billing->tenants.accounts.items[i];

		if (settle(billing, account) || account->shown)
			continue;
		if (!may_return(billing, account) ||
		    (account->recurs ? ++services : ++idle) > MAX_DORMANT)
			book_close(&billing->tenants, i);
	}
	for (size_t i = billing->namespaces.accounts.count; i--;)
		if (is_overdue(billing, billing->namespaces.accounts.items[i], LONG_MEMORY_NS))
			book_close(&billing->namespaces, i);
}

/* What the device's rings have counted of a tenant's figure. */
static double ring_total(const struct drmscope_record *device, const struct drmscope_value *value)
{
	double total = 0;

	for_each_child(ring, device, DRMSCOPE_SCOPE_RING) {
		if (value->metric != DRMSCOPE_ENGINES_NS)
			total += figure_in(ring, value->metric);
		else if (streq(text_in(ring, DRMSCOPE_ENGINE), value->label))
			total += figure_in(ring, DRMSCOPE_BUSY_NS);
	}
	return total;
}

/*
 * The kernel side folds a tenant's whole totals, most of which we have seen under its name. Only
 * what the rings have counted and no reading has shown is new.
 */
static void settle_folded(struct billing *billing, const struct drmscope_record *device,
			  const struct drmscope_record *record)
{
	struct account *other = other_of(billing, device);

	for_each_value(value, record) {
		double gain =
			other && is_counter(value) ? advance(billing, &other->folded, value) : 0;

		if (gain && billing->started) {
			gain = fmin(gain,
				    ring_total(device, value) -
					    tally_get(&other->seen, value->metric, value->label));
			if (gain > 0)
				add(billing, &other->totals, value, gain);
		}
		if (gain > 0)
			add(billing, &other->seen, value, gain);
	}
}

int billing_update(struct billing *billing, const struct drmscope_record *report, uint64_t now_ns)
{
	billing->now_ns = now_ns;
	billing->interval_ns = figure_in(report, DRMSCOPE_INTERVAL_NS);
	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_child(record, device, billing->scope)
			if (!is_folded(record))
				file_record(billing, device, record);
	if (billing->failed || billing->labels.failed)
		return -ENOMEM;

	/* The first reading lists all the dead that the kernel side still has. */
	admit(billing, false, billing->max_shown);
	admit(billing, true, billing->started ? billing->max_shown : billing->max_shown / 2);
	settle_all(billing);
	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_child(record, device, billing->scope)
			if (is_folded(record))
				settle_folded(billing, device, record);
	billing->started = true;
	billing->restarted = false;
	return billing->failed ? -ENOMEM : 0;
}

void billing_restart(struct billing *billing)
{
	vec_for_each(account, &billing->tenants.accounts)
		if ((*account)->shown)
			retire(billing, *account);
	book_free(&billing->tenants);
	vec_for_each(other, &billing->others.accounts) {
		tally_free(&(*other)->seen);
		tally_free(&(*other)->folded);
	}
	billing->restarted = billing->started;
	billing->started = false;
}

void billing_free(struct billing *billing)
{
	book_free(&billing->tenants);
	book_free(&billing->others);
	book_free(&billing->namespaces);
	prom_free(&billing->labels);
}
