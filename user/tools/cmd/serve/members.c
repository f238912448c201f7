// SPDX-License-Identifier: MIT
/*
 * Records of one name are known by their totals, which never fall. Swapping two that both go on
 * does no harm, since only the sum of their gains counts. What matters is which one has left.
 */
#include "cmd/serve/members.h"

#include "base/util.h"

/* How well a record fits a member, the best first. */
enum fit {
	FIT_UNCHANGED,
	FIT_GROWN,
	FIT_GROWN_AFTER_END, /* jobs can outlive their owner */
	FIT_CORRECTED,	     /* its time has fallen but its jobs have not */
	FIT_NONE,
};

bool tenant_has_ended(const struct drmscope_record *record)
{
	return figure_in(record, DRMSCOPE_REMOVED) || figure_in(record, DRMSCOPE_EXITED);
}

static enum fit fit_of(const struct member *member, const struct drmscope_record *record)
{
	static const enum drmscope_metric marks[] = { DRMSCOPE_BUSY_NS, DRMSCOPE_JOBS };
	bool grown = false, corrected = false;

	if (member->record || (member->ended && !tenant_has_ended(record)))
		return FIT_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const struct drmscope_value *value = drmscope_record_get(record, marks[i]);
		double seen = tally_get(&member->seen, marks[i], NULL);

		if (!value || !is_figure(value))
			continue;
		if (figure_of(value) < seen && marks[i] == DRMSCOPE_JOBS)
			return FIT_NONE;
		corrected |= figure_of(value) < seen;
		grown |= figure_of(value) > seen;
	}
	if (corrected) {
		const struct drmscope_value *jobs = drmscope_record_get(record, DRMSCOPE_JOBS);

		return jobs && is_figure(jobs) ? FIT_CORRECTED : FIT_NONE;
	}
	if (!grown)
		return FIT_UNCHANGED;
	return member->ended ? FIT_GROWN_AFTER_END : FIT_GROWN;
}

static bool place(struct account *account, const struct drmscope_record *record, enum fit fit)
{
	vec_for_each(member, &account->members) {
		if (fit_of(member, record) == fit) {
			member->record = record;
			return true;
		}
	}
	return false;
}

bool members_match(struct account *account)
{
	bool any_listed = account->records.count, ok = true;

	vec_for_each(member, &account->members)
		member->record = NULL;
	for (enum fit fit = 0; fit < FIT_NONE; fit++)
		for (size_t i = account->records.count; i--;)
			if (place(account, account->records.items[i], fit))
				vec_remove(&account->records, i);
	vec_for_each(record, &account->records)
		ok &= vec_append(&account->members, (struct member){ .record = *record });
	account->records.count = 0;

	/* One whose end cannot be seen drops out of the list when idle, and may come back. */
	for (size_t i = account->members.count; i--;) {
		struct member *member = &account->members.items[i];

		if (member->record) {
			member->ended = tenant_has_ended(member->record);
		} else if (member->ended || any_listed) {
			tally_free(&member->seen);
			vec_remove(&account->members, i);
		}
	}
	return ok;
}
