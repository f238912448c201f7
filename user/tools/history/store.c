// SPDX-License-Identifier: MIT
#include "history/store.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "common/values.h"

#define SCHEMA_VERSION 1
#define APPLICATION_ID 0x64726d73 /* "drms" */

#define QUOTE(text)	      #text
#define NUMBER_TEXT(macro)    QUOTE(macro)
#define AS_INTEGER(name)      ", " #name " INTEGER"
#define AS_PEAK_INTEGER(name) ", peak_" #name " INTEGER"
#define AS_PARAMETER(name)    ", ?"

const char *const use_engines[] = { "graphics", "compute", "copy", "decode",
				    "encode",	"video",   "other" };

const struct sample_figure sample_figures[] = {
	{ DRMSCOPE_BUSY_PERCENT, 100 }, { DRMSCOPE_MEMORY_USED_BYTES, 1.0 / (1 << 20) },
	{ DRMSCOPE_POWER_WATTS, 10 },	{ DRMSCOPE_TEMPERATURE_CELSIUS, 10 },
	{ DRMSCOPE_THROTTLED, 10000 },
};

/* clang-format off */
static const char schema[] =
	"PRAGMA application_id = " NUMBER_TEXT(APPLICATION_ID) ";"
	"PRAGMA user_version = " NUMBER_TEXT(SCHEMA_VERSION) ";"
	"CREATE TABLE recorder (host TEXT, counting_since INTEGER, time_ns INTEGER,"
	" monotonic_ns INTEGER, steps_back INTEGER, hours_until_ns INTEGER, days_until_ns INTEGER);"
	"INSERT INTO recorder VALUES (NULL, 0, 0, 0, 0, 0, 0);"
	"CREATE TABLE recordings (id INTEGER PRIMARY KEY, since_ns INTEGER, until_ns INTEGER);"
	"CREATE TABLE cards (id INTEGER PRIMARY KEY, address TEXT UNIQUE, node TEXT, driver TEXT,"
	" name TEXT, memory_total_bytes INTEGER);"
	"CREATE TABLE users (uid INTEGER PRIMARY KEY, name TEXT);"
	"CREATE TABLE cgroups (id INTEGER PRIMARY KEY, day_ns INTEGER, path TEXT UNIQUE, unit TEXT,"
	" slurm_job TEXT, pod TEXT, namespace TEXT);"
	"CREATE TABLE tenants (id INTEGER PRIMARY KEY, day_ns INTEGER, steps_back INTEGER,"
	" card INTEGER, cgroup INTEGER, instance TEXT, pid INTEGER, name TEXT, uid INTEGER,"
	" accuracy TEXT, bypasses_scheduler INTEGER);"
	"CREATE TABLE usage (since_ns INTEGER, tenant INTEGER, until_ns INTEGER"
	USE_COLUMNS(AS_INTEGER) ", PRIMARY KEY (since_ns, tenant)) WITHOUT ROWID;"
	"CREATE TABLE samples (id INTEGER PRIMARY KEY, length_ms INTEGER, covered_ms INTEGER"
	SAMPLE_COLUMNS(AS_INTEGER) SAMPLE_COLUMNS(AS_PEAK_INTEGER) ", card INTEGER AS (id % 1024),"
	" since_ns INTEGER AS (id / 1024 * 1000000),"
	" until_ns INTEGER AS ((id / 1024 + length_ms) * 1000000));"
	"CREATE TABLE totals (key TEXT PRIMARY KEY" PINNED_COLUMNS(AS_INTEGER) ") WITHOUT ROWID";
/* clang-format on */

/* To write less: a commit writes whole pages, and secure_delete would write each freed one. */
static const char writer_settings[] =
	"PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
	"PRAGMA journal_size_limit = 2000000;"
	"PRAGMA secure_delete = OFF; PRAGMA cache_size = -512";

struct usage_span usage_span_part(const struct usage_span *span, uint64_t since_ns,
				  uint64_t until_ns)
{
	double length_ns = span->until_ns - span->since_ns;
	double before = (since_ns - span->since_ns) / length_ns;
	double after = (until_ns - span->since_ns) / length_ns;
	struct usage_span part = *span;

	part.since_ns = since_ns;
	part.until_ns = until_ns;
	for (enum use use = 0; use < USE_PEAK_BYTES; use++)
		part.figures[use] =
			rint(span->figures[use] * after) - rint(span->figures[use] * before);
	return part;
}

static bool start_writing(struct database *db, bool is_empty)
{
	struct utsname system;

	if (!db_u64(db, 0, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", "")) {
		db->is_damaged |= db_ok(db);
		return db_fail(db, "it is damaged");
	}
	db_allow_writes(db);
	db_script(db, writer_settings);
	store_begin(db);
	if (is_empty)
		db_script(db, schema);
	uname(&system);
	db_run(db, "UPDATE recorder SET host = ?", "t", system.nodename);
	db_end_transaction(db);
	db_checkpoint(db);
	return db_ok(db);
}

bool store_open(struct database *db, const char *path, bool writer)
{
	uint64_t version;

	if (!db_open(db, path, writer))
		return false;
	version = db_u64(db, 0, "PRAGMA user_version", "");
	if (!version && !db_u64(db, 1, "SELECT count(*) FROM sqlite_master", ""))
		return writer ? start_writing(db, true) : db_fail(db, "it is empty");
	if (db_u64(db, 0, "PRAGMA application_id", "") != APPLICATION_ID || !version)
		return db_fail(db, "it is a database of another program");
	if (version > SCHEMA_VERSION)
		return db_fail(db,
			       "it has schema version %" PRIu64
			       ", from a newer drmscope; this one knows version %d",
			       version, SCHEMA_VERSION);
	return writer ? start_writing(db, false) : db_ok(db);
}

struct store_position store_get_position(struct database *db)
{
	sqlite3_stmt *row = db_query(
		db, "SELECT counting_since, time_ns, monotonic_ns, steps_back FROM recorder", "");
	struct store_position position = { 0 };

	while (db_next(db, row))
		position = (struct store_position){ db_column_u64(row, 0), db_column_u64(row, 1),
						    db_column_u64(row, 2), db_column_u64(row, 3) };
	return position;
}

void store_each_totals(struct database *db,
		       void (*visit)(void *context, const char *key, const double *totals),
		       void *context)
{
	sqlite3_stmt *row = db_query(db, "SELECT * FROM totals", "");
	double totals[USE_PINNED_COUNT];

	while (db_next(db, row)) {
		for (int i = 0; i < USE_PINNED_COUNT; i++)
			totals[i] = db_column_u64(row, 1 + i);
		visit(context, db_column_text(row, 0) ?: "", totals);
	}
}

void store_begin(struct database *db)
{
	db_run(db, "BEGIN IMMEDIATE", "");
}

bool store_commit(struct database *db, const struct store_position *position)
{
	db_run(db,
	       "UPDATE recorder SET counting_since = ?1, time_ns = ?2, monotonic_ns = ?3, steps_back = ?4,"
	       " hours_until_ns = min(hours_until_ns, ?2), days_until_ns = min(days_until_ns, ?2)",
	       "iiii", position->counting_since, position->time_ns, position->monotonic_ns,
	       position->steps_back);
	return db_end_transaction(db);
}

/* The id stays the time of the start, even after store_compact() has cut off the beginning. */
void store_put_recording(struct database *db, uint64_t since_ns, uint64_t until_ns)
{
	db_run(db,
	       "INSERT INTO recordings VALUES (?1, ?1, ?2) ON CONFLICT (id) DO UPDATE SET until_ns = ?2",
	       "ii", since_ns, until_ns);
}

void store_put_sample(struct database *db, uint64_t card, const struct card_sample *sample)
{
	/* clang-format off */
	static const char sql[] = "REPLACE INTO samples VALUES (" SAMPLE_ID_AT("?1") " + ?2, ?3, ?3"
		SAMPLE_COLUMNS(AS_PARAMETER) SAMPLE_COLUMNS(AS_PARAMETER) ")";
	/* clang-format on */
	uint64_t length_ms = sample->until_ns / NS_PER_MS - sample->since_ns / NS_PER_MS;

	if (length_ms)
		db_run(db, sql, "iiiNN", sample->since_ns, card, length_ms, sample->means,
		       SAMPLE_FIGURES, sample->peaks, SAMPLE_FIGURES);
}

void store_put_usage(struct database *db, uint64_t tenant, const struct usage_span *span)
{
	db_run(db, "REPLACE INTO usage VALUES (?, ?, ?" USE_COLUMNS(AS_PARAMETER) ")", "iiiN",
	       span->since_ns, tenant, span->until_ns, span->figures, USE_COUNT);
}

uint64_t store_put_card(struct database *db, const struct stored_card *card)
{
	db_run(db,
	       "INSERT INTO cards VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT (address) DO UPDATE"
	       " SET node = ?2, driver = ?3, name = ?4,"
	       " memory_total_bytes = coalesce(?5, memory_total_bytes)",
	       "ttttn", card->address, *card->node ? card->node : NULL, card->driver, card->name,
	       card->memory_total_bytes);
	return db_u64(db, 0, "SELECT id FROM cards WHERE address = ?", "t", card->address);
}

/* A process's record has only the path, and a pod's name may be known only later. */
static void put_cgroup(struct database *db, const struct drmscope_record *tenant, const char *path,
		       uint64_t day_ns)
{
	db_run(db,
	       "INSERT INTO cgroups VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (path) DO UPDATE"
	       " SET day_ns = max(?1, day_ns), unit = coalesce(?3, unit),"
	       " slurm_job = coalesce(?4, slurm_job), pod = coalesce(?5, pod),"
	       " namespace = coalesce(?6, namespace)",
	       "ittttt", day_ns, path, text_or_null(tenant, DRMSCOPE_UNIT),
	       text_or_null(tenant, DRMSCOPE_SLURM_JOB), text_or_null(tenant, DRMSCOPE_POD),
	       text_or_null(tenant, DRMSCOPE_NAMESPACE));
}

uint64_t store_add_tenant(struct database *db, const struct drmscope_record *tenant,
			  const char *accuracy, uint64_t card, uint64_t day_ns, uint64_t steps_back)
{
	const char *path = text_or(tenant, DRMSCOPE_PATH, text_or_null(tenant, DRMSCOPE_CGROUP));
	const char *user = text_or_null(tenant, DRMSCOPE_USER);
	double uid = number_or(tenant, DRMSCOPE_UID, NAN);

	if (path)
		put_cgroup(db, tenant, path, day_ns);
	if (user && !isnan(uid))
		db_run(db, "REPLACE INTO users VALUES (?, ?)", "nt", uid, user);
	return db_run(db,
		      "INSERT INTO tenants VALUES (NULL, ?, ?, ?,"
		      " (SELECT id FROM cgroups WHERE path = ?), ?, ?, ?, ?, ?, ?)",
		      "iiittntnti", day_ns, steps_back, card, path,
		      text_or_null(tenant, DRMSCOPE_INSTANCE), number_or(tenant, DRMSCOPE_PID, NAN),
		      text_or_null(tenant, DRMSCOPE_NAME), uid, accuracy,
		      (uint64_t)is_true(tenant, DRMSCOPE_BYPASSES_SCHEDULER));
}

void store_put_totals(struct database *db, const char *key, const double *totals)
{
	if (totals)
		db_run(db, "REPLACE INTO totals VALUES (?" PINNED_COLUMNS(AS_PARAMETER) ")", "tN",
		       key, totals, USE_PINNED_COUNT);
	else
		db_run(db, "DELETE FROM totals WHERE key = ?", "t", key);
}

void store_clear_totals(struct database *db)
{
	db_run(db, "DELETE FROM totals", "");
}
