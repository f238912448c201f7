// SPDX-License-Identifier: MIT
/* The library makes records only from JSON, so each report goes through that. */
#include "history/reports.h"

#include "base/decimal.h"
#include "base/json_writer.h"
#include "common/message.h"

/* The part of a row that lies before a time. */
#define PART_BEFORE(time) "max(0, min(1, 1.0 * (" time " - since_ns) / (until_ns - since_ns)))"
#define OVERLAPS	  "since_ns >= ?3 AND since_ns < ?2 AND until_ns > ?1"
#define AS_TOTAL(name)	  ", sum(" #name " * " PART_BEFORE("?2") ")"
#define AS_GAIN(name)	  "total(" #name " * (" PART_BEFORE("?2") " - " PART_BEFORE("?1") "))"

enum tenant_column {
	COLUMN_PID,
	COLUMN_UID,
	COLUMN_FIRST_TEXT,
	COLUMN_BUSY_PERCENT = COLUMN_FIRST_TEXT + 9,
	COLUMN_MEMORY,
	COLUMN_TOTALS,
};

/* Those of a process and those of a cgroup. The library ignores the ones that do not apply. */
static const char *const text_keys[COLUMN_BUSY_PERCENT - COLUMN_FIRST_TEXT] = {
	"instance", "name",	 "user", "busy_accuracy", "path",
	"unit",	    "slurm_job", "pod",	 "namespace",
};

/* A tenant's totals are those of its day. Its load is that of its row, so a minute's at best. */
/* clang-format off */
static const char tenants_sql[] =
	"SELECT pid, uid, 't' || tenant, tenants.name, users.name, accuracy, path, unit, slurm_job, pod,"
	" namespace, sums.* FROM (SELECT iif(count(busy_ns), 100 * max("
	AS_GAIN(graphics_ns) ", " AS_GAIN(compute_ns) ", " AS_GAIN(copy_ns) ", " AS_GAIN(decode_ns) ", "
	AS_GAIN(encode_ns) ", " AS_GAIN(video_ns) ", " AS_GAIN(other_ns) ") / (?2 - ?1), NULL),"
	" max(iif(until_ns > ?1, 1e9 * memory_byte_seconds / held_ns, NULL))"
	SUMMED_COLUMNS(AS_TOTAL) ", tenant FROM usage WHERE since_ns >= ?3 AND since_ns < ?2 AND tenant IN"
	" (SELECT tenant FROM usage WHERE " OVERLAPS " AND (held_ns IS NOT NULL) = ?5"
	" AND (SELECT card FROM tenants WHERE id = tenant) = ?4) GROUP BY tenant) AS sums"
	" JOIN tenants ON tenants.id = tenant LEFT JOIN users USING (uid)"
	" LEFT JOIN cgroups ON cgroups.id = cgroup";

static const char cards_sql[] =
	"SELECT address, node, driver, name, card, memory_total_bytes" SAMPLE_COLUMNS(AS_COLUMN)
	" FROM (SELECT * FROM samples" SAMPLES_WITHIN ") JOIN cards ON cards.id = card"
	" GROUP BY address ORDER BY address";
/* clang-format on */

bool history_reports_open(struct history_reports *history, const char *path)
{
	struct database *db = &history->db;
	sqlite3_stmt *row;

	store_open(db, path, false);
	row = db_query(db, "SELECT since_ns, until_ns FROM samples WHERE length_ms > 0 ORDER BY id",
		       "");
	while (db_next(db, row)) {
		struct history_step step = { db_column_u64(row, 0), db_column_u64(row, 1) };
		size_t count = history->steps.count;

		/* The other cards' samples of a step end with it. */
		if (!count || step.until_ns > history->steps.items[count - 1].until_ns)
			need_memory(vec_append(&history->steps, step));
	}
	return history->steps.count ? db_ok(db) : db_fail(db, "it has no readings yet");
}

void history_reports_close(struct history_reports *history)
{
	db_close(&history->db);
	vec_free(&history->steps);
}

static void put_number(struct json_writer *json, enum drmscope_metric metric, const char *label,
		       double number)
{
	const struct drmscope_metric_info *info = drmscope_metric_info(metric);
	char buffer[DECIMAL_BYTES];

	json_key(json, label ?: info->key);
	if (!(fabs(number) < 0x1p63))
		json_literal(json, "null");
	else if (info->type == DRMSCOPE_TYPE_BOOL)
		json_literal(json, number > 0 ? "true" : "false");
	else if (info->type == DRMSCOPE_TYPE_REAL)
		json_literal(json, decimal_real(buffer, number));
	else
		json_literal(json, decimal_u64(buffer, rint(fmax(number, 0))));
}

static void put_text(struct json_writer *json, const char *key, const char *text)
{
	if (text)
		json_put_text(json, key, text);
}

static void put_tenant(struct json_writer *json, sqlite3_stmt *row)
{
	double totals[USE_HELD_NS];

	for (enum use use = 0; use < USE_HELD_NS; use++)
		totals[use] = db_column_number(row, COLUMN_TOTALS + use);
	json_open(json, '{');
	for (size_t i = 0; i < ARRAY_SIZE(text_keys); i++)
		put_text(json, text_keys[i], db_column_text(row, COLUMN_FIRST_TEXT + i));
	put_number(json, DRMSCOPE_PID, NULL, db_column_number(row, COLUMN_PID));
	put_number(json, DRMSCOPE_UID, NULL, db_column_number(row, COLUMN_UID));
	put_number(json, DRMSCOPE_BUSY_PERCENT, NULL, db_column_number(row, COLUMN_BUSY_PERCENT));
	put_number(json, DRMSCOPE_MEMORY_USED_BYTES, NULL, db_column_number(row, COLUMN_MEMORY));
	put_number(json, DRMSCOPE_BUSY_NS, NULL, totals[USE_BUSY_NS]);
	put_number(json, DRMSCOPE_JOBS, NULL, totals[USE_JOBS]);
	put_number(json, DRMSCOPE_ERRORS, NULL, totals[USE_ERRORS]);
	put_number(json, DRMSCOPE_WAIT_NS, NULL, totals[USE_WAIT_NS]);
	put_number(json, DRMSCOPE_WAIT_OTHERS_NS, NULL, totals[USE_WAIT_OTHERS_NS]);
	put_number(json, DRMSCOPE_ESTIMATED_ENERGY_JOULES, NULL, totals[USE_MICROJOULES] / 1e6);
	json_put_open(json, "engines_ns", '{');
	for (enum use use = USE_ENGINE_NS; use < USE_JOBS; use++)
		if (totals[use] > 0)
			put_number(json, DRMSCOPE_ENGINES_NS, use_engines[use - USE_ENGINE_NS],
				   totals[use]);
	json_close(json, '}');
	json_close(json, '}');
}

static void put_tenants(struct json_writer *json, struct database *db,
			const struct history_step *step, uint64_t card, bool processes)
{
	sqlite3_stmt *row = db_query(db, tenants_sql, "iiiii", step->since_ns, step->until_ns,
				     calendar_day(step->since_ns), card, (uint64_t)processes);

	json_put_open(json, processes ? "processes" : "cgroups", '[');
	while (db_next(db, row))
		put_tenant(json, row);
	json_close(json, ']');
}

static void put_report(struct json_writer *json, struct database *db,
		       const struct history_step *step, bool with_tenants)
{
	static const char *const keys[] = { "id", "card", "driver", "name" };
	enum {
		CARD = ARRAY_SIZE(keys),
		MEMORY_TOTAL,
		FIGURES
	};
	sqlite3_stmt *row = db_query(db, cards_sql, "ii", step->since_ns, step->until_ns);
	char buffer[DECIMAL_BYTES];

	json_open(json, '{');
	json_put_u64(json, "schema", 1);
	json_put_text(json, "time", decimal_time(buffer, step->until_ns));
	json_put_u64(json, "interval_ns", step->until_ns - step->since_ns);
	json_put_open(json, "devices", '[');
	while (db_next(db, row)) {
		json_open(json, '{');
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			put_text(json, keys[i], db_column_text(row, i));
		put_number(json, DRMSCOPE_MEMORY_TOTAL_BYTES, NULL,
			   db_column_number(row, MEMORY_TOTAL));
		for (int i = 0; i < SAMPLE_FIGURES; i++)
			put_number(json, sample_figures[i].metric, NULL,
				   db_column_number(row, FIGURES + i) / sample_figures[i].scale);
		for (int processes = 0; with_tenants && processes < 2; processes++)
			put_tenants(json, db, step, db_column_u64(row, CARD), processes);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

struct drmscope_record *history_reports_read(struct history_reports *history, size_t step,
					     bool with_tenants)
{
	struct drmscope_record *report = NULL;
	char *text = NULL, message[160];
	size_t length;
	FILE *out = need_memory(open_memstream(&text, &length));

	put_report(&(struct json_writer){ .out = out }, &history->db, &history->steps.items[step],
		   with_tenants);
	need_memory(!fclose(out));
	if (db_ok(&history->db) &&
	    drmscope_report_read_json(text, length, &report, message, sizeof(message)))
		db_fail(&history->db, "%s", message);
	free(text);
	return report;
}
