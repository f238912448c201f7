/* SPDX-License-Identifier: MIT */
/* A history as a list of reports, one for each sample of the cards, for `top` to step through. */
#ifndef HISTORY_REPORTS_H
#define HISTORY_REPORTS_H

#include "history/store.h"

struct history_step {
	uint64_t since_ns, until_ns;
};

struct history_reports {
	struct database db;
	VEC(struct history_step) steps; /* in order of time */
};

/* After a failure of these two, `db.error` has the cause. Close it even if opening fails. */
bool history_reports_open(struct history_reports *history, const char *path);
/* Returns a report for the caller to free. Leaving the tenants out is much quicker. */
struct drmscope_record *history_reports_read(struct history_reports *history, size_t step,
					     bool with_tenants);
void history_reports_close(struct history_reports *history);

#endif
