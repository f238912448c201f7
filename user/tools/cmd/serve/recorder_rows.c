// SPDX-License-Identifier: MIT
/* The rows of the table `usage` that are being built, one for each tenant and minute. */
#include "cmd/serve/recorder.h"
#include "common/message.h"

#define RECORD_BYTES 3000 /* roughly */

struct tenant_id {
	uint64_t id; /* 0 if the file lacks the tenant */
	uint64_t day_ns;
};

/* The rows of a tenant, for as long as its name, user, cgroup and so on stay the same. */
struct tenant_rows {
	struct drmscope_record *record;
	char accuracy[16]; /* empty if it has none */
	const struct recorded_card *card;
	uint64_t steps_back;
	struct tenant_id committed, current;
	VEC(struct usage_span) spans;
	bool changed; /* since the last write */
	bool closed;
};

static bool differs(const struct drmscope_record *old, const struct drmscope_record *new,
		    enum drmscope_metric metric)
{
	const struct drmscope_value *now = valid_value(new, metric), *before;

	/* What is no longer known of a tenant that has ended still holds. */
	if (!now)
		return false;
	before = valid_value(old, metric);
	return !before || (now->text ? !streq(now->text, before->text) : now->u64 != before->u64);
}

void tenant_rows_close(struct tenant_rows **rows)
{
	if (*rows)
		(*rows)->closed = true;
	*rows = NULL;
}

void tenant_rows_open(struct recorded_rows *all, struct tenant_rows **rows,
		      const struct drmscope_record *tenant, const char *accuracy,
		      const struct recorded_card *card, uint64_t steps_back)
{
	static const enum drmscope_metric attributes[] = {
		DRMSCOPE_NAME,
		DRMSCOPE_CGROUP,
		DRMSCOPE_UID,
		DRMSCOPE_USER,
		DRMSCOPE_BYPASSES_SCHEDULER,
		DRMSCOPE_POD,
	};
	bool same = *rows && (*rows)->steps_back == steps_back &&
		    (!accuracy || streq(accuracy, (*rows)->accuracy));
	struct tenant_rows *new;

	for (size_t i = 0; same && i < ARRAY_SIZE(attributes); i++)
		same = !differs((*rows)->record, tenant, attributes[i]);
	if (same)
		return;
	tenant_rows_close(rows);
	new = *rows = need_memory(malloc(sizeof(*new)));
	*new = (struct tenant_rows){ .card = card, .steps_back = steps_back, .changed = true };
	copy_text(new->accuracy, sizeof(new->accuracy), accuracy ?: "");
	need_memory(vec_append(&all->tenants, new) && !drmscope_record_copy(tenant, &new->record));
	all->unwritten_bytes += RECORD_BYTES;
}

void tenant_rows_add(struct recorded_rows *all, struct tenant_rows *rows,
		     const struct usage_span *span)
{
	bool is_long = span->until_ns - span->since_ns > NS_PER_MINUTE;

	for (uint64_t from_ns = span->since_ns; from_ns < span->until_ns;) {
		uint64_t minute_ns = from_ns - from_ns % NS_PER_MINUTE;
		uint64_t end_ns = is_long ? calendar_next_day(from_ns) : minute_ns + NS_PER_MINUTE;
		struct usage_span part =
			usage_span_part(span, from_ns, min_u64(span->until_ns, end_ns));
		struct usage_span *last =
			rows->spans.count ? &rows->spans.items[rows->spans.count - 1] : NULL;

		if (last && last->since_ns >= minute_ns && !is_long) {
			last->until_ns = part.until_ns;
			for (enum use use = 0; use < USE_COUNT; use++)
				use_add(last->figures, use, part.figures[use]);
		} else {
			need_memory(vec_append(&rows->spans, part));
			all->unwritten_bytes += sizeof(part);
		}
		from_ns = part.until_ns;
	}
	rows->changed = true;
}

/* The table `tenants` has it once for each day, so that it is removed with that day's usage. */
static uint64_t tenant_id(struct tenant_rows *rows, struct database *db, uint64_t day_ns)
{
	if (!rows->current.id || rows->current.day_ns != day_ns) {
		rows->current.id =
			store_add_tenant(db, rows->record, *rows->accuracy ? rows->accuracy : NULL,
					 rows->card->id, day_ns, rows->steps_back);
		rows->current.day_ns = day_ns;
	}
	return rows->current.id;
}

static void write_tenant(struct tenant_rows *rows, struct database *db, uint64_t today_ns,
			 uint64_t now_ns)
{
	if (!rows->spans.count)
		tenant_id(rows, db, today_ns);
	vec_for_each(span, &rows->spans) {
		uint64_t last_ns = span->until_ns - 1;
		bool is_today = last_ns >= today_ns && last_ns <= now_ns;

		store_put_usage(
			db, tenant_id(rows, db, is_today ? today_ns : calendar_day(last_ns)), span);
	}
}

void recorded_rows_write(struct recorded_rows *all, struct database *db, uint64_t now_ns)
{
	uint64_t today_ns = calendar_day(now_ns);

	vec_for_each(rows, &all->tenants)
		if ((*rows)->changed)
			write_tenant(*rows, db, today_ns, now_ns);
}

static void free_tenant(struct tenant_rows *rows)
{
	drmscope_record_free(rows->record);
	vec_free(&rows->spans);
	free(rows);
}

/* The row of the current minute stays, since it will be added to. */
static void drop_written(struct tenant_rows *rows, uint64_t now_ns)
{
	size_t count = rows->spans.count;

	rows->committed = rows->current;
	rows->changed = false;
	rows->spans.count = 0;
	if (count && rows->spans.items[count - 1].since_ns >= now_ns - now_ns % NS_PER_MINUTE)
		rows->spans.items[rows->spans.count++] = rows->spans.items[count - 1];
}

void recorded_rows_written(struct recorded_rows *all, bool committed, uint64_t now_ns)
{
	size_t kept = 0;

	if (!committed) {
		vec_for_each(rows, &all->tenants)
			(*rows)->current = (*rows)->committed;
		return;
	}
	vec_for_each(rows, &all->tenants) {
		if ((*rows)->closed) {
			free_tenant(*rows);
		} else {
			drop_written(*rows, now_ns);
			all->tenants.items[kept++] = *rows;
		}
	}
	all->tenants.count = kept;
	all->unwritten_bytes = 0;
}

void recorded_rows_free(struct recorded_rows *all)
{
	vec_for_each(rows, &all->tenants)
		free_tenant(*rows);
	vec_free(&all->tenants);
}
