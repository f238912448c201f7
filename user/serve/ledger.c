// SPDX-License-Identifier: MIT
#include "serve/ledger.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "serve/labels.h"
#include "serve/members.h"

/* Longer than the day over which the chargeback query looks for a series' previous value. */
#define LONG_MEMORY_NS (25 * 3600 * NS_PER_SEC)
/* Idle tenants that may come back with their old totals, and are remembered for that. */
#define MAX_DORMANT 2048

/* No namespace of Kubernetes has a parenthesis in its name. */
#define UNKNOWN_NAMESPACE "(unknown)"
#define OTHER_NAMESPACES  "(other)"

static struct cell *add(struct ledger *ledger, struct tally *tally,
			const struct drmscope_value *like, double amount)
{
	struct cell *cell = tally_add(tally, like->metric, like->label, amount);

	ledger->failed |= !cell;
	return cell;
}

/* Brings @seen up to @value, and returns by how much. */
static double advance(struct ledger *ledger, struct tally *seen, const struct drmscope_value *value)
{
	double gain = fmax(figure_of(value) - tally_get(seen, value->metric, value->label), 0);

	add(ledger, seen, value, gain);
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

static struct account *open_account(struct ledger *ledger, struct book *book)
{
	struct account *account = book_open(book, prom_string(&ledger->labels));

	ledger->failed |= !account;
	return account;
}

static struct account *other_of(struct ledger *ledger, const struct drmscope_record *device)
{
	labels_with(&ledger->labels, device,
		    ledger->scope == DRMSCOPE_SCOPE_CGROUP ? "cgroup" : "name", "other");
	return open_account(ledger, &ledger->others);
}

static struct account *namespace_of(struct ledger *ledger, const struct drmscope_record *device,
				    const struct drmscope_record *record)
{
	const char *name = text_in(record, DRMSCOPE_NAMESPACE), *labels;

	if (!*name && !*text_in(record, DRMSCOPE_POD_UID))
		return NULL;
	labels =
		labels_with(&ledger->labels, device, "namespace", *name ? name : UNKNOWN_NAMESPACE);
	if (ledger->namespaces.accounts.count >= ledger->max_shown &&
	    !book_find(&ledger->namespaces, labels))
		labels_with(&ledger->labels, device, "namespace", OTHER_NAMESPACES);
	return open_account(ledger, &ledger->namespaces);
}

static void file_record(struct ledger *ledger, const struct drmscope_record *device,
			const struct drmscope_record *record)
{
	struct account *account;

	labels_of(&ledger->labels, device, record, ledger->scope);
	account = open_account(ledger, &ledger->tenants);
	if (!account)
		return;
	if (!account->info) {
		account->info = strdup(labels_add_info(&ledger->labels, record, ledger->scope));
		account->other = other_of(ledger, device);
		account->namespace = namespace_of(ledger, device, record);
		account->alive_ns = ledger->now_ns;
	}
	ledger->failed |= !account->info || !vec_append(&account->records, record);
}

static bool lists(const struct account *account, bool ended)
{
	vec_for_each(record, &account->records)
		if (tenant_has_ended(*record) == ended)
			return true;
	return false;
}

static bool is_overdue(const struct ledger *ledger, const struct account *account, uint64_t ns)
{
	return ledger->now_ns - account->alive_ns > ns;
}

static void admit(struct ledger *ledger, bool ended, size_t limit)
{
	vec_for_each(item, &ledger->tenants.accounts) {
		struct account *account = *item;

		/* One that has ended has its chance when it is first seen. */
		if (account->shown || ledger->shown >= limit || (ended && account->members.count) ||
		    !lists(account, ended))
			continue;
		account->shown = true;
		ledger->shown++;
	}
}

static void credit(struct ledger *ledger, struct account *account,
		   const struct drmscope_value *value, double gain)
{
	double news = ledger->started ? gain : 0;
	struct cell *own;

	if (value->source && streq(value->source, "scheduler"))
		add(ledger, &account->other->seen, value, gain);
	if (account->namespace)
		add(ledger, &account->namespace->totals, value, news);
	if (!account->shown && news) {
		add(ledger, &account->other->totals, value, news);
	} else if (account->shown || gain) {
		own = add(ledger, &account->totals, value, gain);
		if (own)
			own->exported += gain - news;
	}
}

static void settle_member(struct ledger *ledger, struct account *account, struct member *member)
{
	bool alive = !member->ended;

	for_each_value(value, member->record)
	{
		const struct drmscope_metric_info *info = drmscope_metric_info(value->metric);

		if (is_counter(value)) {
			double gain = advance(ledger, &member->seen, value);

			credit(ledger, account, value, gain);
			alive |= gain > 0;
		} else if (value->metric == DRMSCOPE_BYPASSES_SCHEDULER && value->u64) {
			/* It says that the totals fall short, so it stays as long as they do. */
			add(ledger, account->shown ? &account->totals : &account->other->totals,
			    value, 1);
		} else if (is_figure(value) && info->kind == DRMSCOPE_GAUGE && account->shown &&
			   !member->ended) {
			add(ledger, &account->gauges, value, figure_of(value));
		}
	}
	if (alive)
		account->alive_ns = ledger->now_ns;
}

/* Takes away its series. What no page has shown of them is not to go missing. */
static void retire(struct ledger *ledger, struct account *account)
{
	vec_for_each(cell, &account->totals.cells) {
		if (cell->value > cell->exported &&
		    drmscope_metric_info(cell->metric)->kind == DRMSCOPE_COUNTER)
			ledger->failed |= !tally_add(&account->other->totals, cell->metric,
						     cell->label, cell->value - cell->exported);
		cell->value = cell->exported;
	}
	account->shown = false;
	ledger->shown--;
}

/* Returns whether the reading lists it. */
static bool settle(struct ledger *ledger, struct account *account)
{
	bool listed = account->records.count;

	ledger->failed |= !members_match(account);
	tally_free(&account->gauges);
	vec_for_each(member, &account->members)
		if (member->record)
			settle_member(ledger, account, member);
	if (account->namespace)
		account->namespace->alive_ns = ledger->now_ns;
	ledger->hidden += !account->shown && account->alive_ns == ledger->now_ns;
	if (account->shown && is_overdue(ledger, account, ledger->retention_ns))
		retire(ledger, account);
	return listed;
}

static void settle_all(struct ledger *ledger)
{
	size_t dormant = 0;

	ledger->hidden = 0;
	for (size_t i = ledger->tenants.accounts.count; i--;) {
		struct account *account = ledger->tenants.accounts.items[i];

		if (settle(ledger, account) || account->shown)
			continue;
		if (!account->members.count || ++dormant > MAX_DORMANT ||
		    is_overdue(ledger, account, LONG_MEMORY_NS))
			book_close(&ledger->tenants, i);
	}
	for (size_t i = ledger->namespaces.accounts.count; i--;)
		if (is_overdue(ledger, ledger->namespaces.accounts.items[i], LONG_MEMORY_NS))
			book_close(&ledger->namespaces, i);
}

/* What the device's rings have counted of a tenant's figure. */
static double ring_total(const struct drmscope_record *device, const struct drmscope_value *value)
{
	double total = 0;

	for_each_child(ring, device, DRMSCOPE_SCOPE_RING)
	{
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
static void settle_folded(struct ledger *ledger, const struct drmscope_record *device,
			  const struct drmscope_record *record)
{
	struct account *other = other_of(ledger, device);

	for_each_value(value, record)
	{
		double gain =
			other && is_counter(value) ? advance(ledger, &other->folded, value) : 0;

		if (gain && ledger->started) {
			gain = fmin(gain,
				    ring_total(device, value) -
					    tally_get(&other->seen, value->metric, value->label));
			if (gain > 0)
				add(ledger, &other->totals, value, gain);
		}
		if (gain > 0)
			add(ledger, &other->seen, value, gain);
	}
}

int ledger_update(struct ledger *ledger, const struct drmscope_record *report, uint64_t now_ns)
{
	ledger->now_ns = now_ns;
	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_child(record, device, ledger->scope) if (!is_folded(record))
			file_record(ledger, device, record);
	if (ledger->failed || ledger->labels.failed)
		return -ENOMEM;

	/* The first reading lists all the dead that the kernel side still has. */
	admit(ledger, false, ledger->max_shown);
	admit(ledger, true, ledger->started ? ledger->max_shown : ledger->max_shown / 2);
	settle_all(ledger);
	for_each_child(device, report, DRMSCOPE_SCOPE_DEVICE)
		for_each_child(record, device, ledger->scope) if (is_folded(record))
			settle_folded(ledger, device, record);
	ledger->started = true;
	return ledger->failed ? -ENOMEM : 0;
}

void ledger_restart(struct ledger *ledger)
{
	vec_for_each(account, &ledger->tenants.accounts)
		if ((*account)->shown)
			retire(ledger, *account);
	book_free(&ledger->tenants);
	vec_for_each(other, &ledger->others.accounts) {
		tally_free(&(*other)->seen);
		tally_free(&(*other)->folded);
	}
	ledger->started = false;
}

void ledger_free(struct ledger *ledger)
{
	book_free(&ledger->tenants);
	book_free(&ledger->others);
	book_free(&ledger->namespaces);
	prom_free(&ledger->labels);
}
