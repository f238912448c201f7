// SPDX-License-Identifier: MIT
/* Rows are read in order of time and summed here, which needs no sorting and little memory. */
#include "history/query.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/number.h"
#include "common/message.h"

#define CACHED_TENANTS 4096
/* Less of the cards' time than this may be unexplained through rounding alone. */
#define LEAST_UNATTRIBUTED_SHARE 0.01

#define CGROUP_ATTRIBUTES                                                       \
	(ATTRIBUTE_BIT(PATH) | ATTRIBUTE_BIT(UNIT) | ATTRIBUTE_BIT(SLURM_JOB) | \
	 ATTRIBUTE_BIT(POD) | ATTRIBUTE_BIT(NAMESPACE))
#define PROCESS_ATTRIBUTES (ATTRIBUTE_BIT(UID) | ATTRIBUTE_BIT(USER) | ATTRIBUTE_BIT(PID))

/* SQL for the attribute with that number, which is looked up only if ?2 has its bit. */
#define IF_USED(number, value) ", CASE WHEN ?2 & (1 << " #number ") THEN " value " END"
#define OF_CARD(column)	       "(SELECT " #column " FROM cards WHERE id = card)"
#define OF_USER(column)	       "(SELECT " #column " FROM users WHERE uid = tenants.uid)"
#define OF_CGROUP(column)      "(SELECT " #column " FROM cgroups WHERE id = cgroup)"

struct cached_tenant {
	uint64_t id;
	struct sum_part part; /* has no sum if the filters leave the tenant out */
};

struct scan {
	struct query *query;
	struct query_file *file;
	unsigned int attributes; /* a bit for each that is grouped or filtered by */
	bool counts_cgroups;
	VEC(uint64_t) cards;	     /* the ids of those that `devices` names */
	uint64_t since_ns, until_ns; /* the query's period, widened to whole minutes */
	double busy_ns;		     /* of all rows that were added */
	struct cached_tenant cache[CACHED_TENANTS];
};

static bool succeeded(const struct query_file *file)
{
	if (!db_ok(&file->db))
		cli_say("cannot read %s: %s", file->db.path, file->db.error);
	return db_ok(&file->db);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool query_add_file(struct query *query, const char *path)
{
	struct query_file *file;
	sqlite3_stmt *row;

	vec_for_each(known, &query->files)
		if (is_same_file(known->db.path, path))
			return true;
	file = vec_add(&query->files);
	store_open(&file->db, path, false);
	/* All that follows sees the file as it is now. */
	db_script(&file->db, "BEGIN");
	row = db_query(&file->db, "SELECT host FROM recorder", "");
	while (db_next(&file->db, row))
		copy_text(file->host, sizeof(file->host), db_column_text(row, 0) ?: "");
	return succeeded(file);
}

void query_get_extent(struct query *query, uint64_t *since_ns, uint64_t *until_ns)
{
	static const char first[] = "SELECT min(ns) FROM (SELECT min(since_ns) AS ns FROM usage"
				    " UNION SELECT min(since_ns) FROM recordings)";

	*since_ns = INT64_MAX;
	*until_ns = 0;
	vec_for_each(file, &query->files) {
		*since_ns = min_u64(*since_ns, db_u64(&file->db, INT64_MAX, first, ""));
		*until_ns = max_u64(*until_ns, db_u64(&file->db, 0,
						      "SELECT max(until_ns) FROM recordings", ""));
	}
}

static bool has_value(const char *value, const char *wanted)
{
	return value && streq(value, wanted);
}

static bool passes_filters(const struct scan *scan, const char *const *values, uint64_t card)
{
	bool has_card = !scan->query->devices.count;

	for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++) {
		const char *wanted = scan->query->filters[i];

		if (wanted && !has_value(values[i], wanted) &&
		    !(i == ATTRIBUTE_USER && has_value(values[ATTRIBUTE_UID], wanted)))
			return false;
	}
	vec_for_each(id, &scan->cards)
		has_card |= *id == card;
	return has_card;
}

static const struct cached_tenant *get_tenant(struct scan *scan, uint64_t id)
{
	/* clang-format off */
	static const char sql[] =
		"SELECT NULL" IF_USED(1, OF_CARD(address)) IF_USED(2, "uid") IF_USED(3, OF_USER(name))
		IF_USED(4, OF_CGROUP(slurm_job)) IF_USED(5, OF_CGROUP(namespace))
		IF_USED(6, OF_CGROUP(pod)) IF_USED(7, OF_CGROUP(unit)) IF_USED(8, "pid")
		IF_USED(9, "name") IF_USED(10, OF_CGROUP(path)) IF_USED(11, "instance")
		", card, steps_back, accuracy, bypasses_scheduler FROM tenants WHERE id = ?1";
	/* clang-format on */
	enum {
		CARD = ATTRIBUTE_COUNT,
		STEPS_BACK,
		ACCURACY,
		BYPASSES
	};
	struct cached_tenant *tenant = &scan->cache[id % CACHED_TENANTS];
	const char *values[ATTRIBUTE_COUNT] = { [ATTRIBUTE_HOST] = scan->file->host };
	struct database *db = &scan->file->db;
	struct card_key card;
	sqlite3_stmt *row;

	if (tenant->id == id)
		return tenant;
	*tenant = (struct cached_tenant){ .id = id };
	row = db_query(db, sql, "ii", id, (uint64_t)scan->attributes);
	if (!db_next(db, row)) {
		db_fail(db, "it is damaged: a row belongs to no process or cgroup");
		return tenant;
	}
	for (enum attribute i = ATTRIBUTE_HOST + 1; i < ATTRIBUTE_COUNT; i++)
		values[i] = scan->attributes & 1U << i ? db_column_text(row, i) : NULL;
	card = (struct card_key){ scan->file, db_column_u64(row, CARD),
				  db_column_u64(row, STEPS_BACK) };
	if (passes_filters(scan, values, card.card))
		tenant->part =
			usage_sums_get(&scan->query->sums, values, scan->query->attributes, &card,
				       db_column_text(row, ACCURACY), db_column_u64(row, BYPASSES));
	return tenant;
}

static void add_row(struct scan *scan, sqlite3_stmt *columns)
{
	enum {
		TENANT = 1,
		UNTIL,
		FIGURES
	};
	struct sum_part part = get_tenant(scan, db_column_u64(columns, TENANT))->part;
	struct usage_span row = { db_column_u64(columns, 0), db_column_u64(columns, UNTIL), { 0 } };
	struct query *query = scan->query;

	if (!part.sum)
		return;
	for (enum use use = 0; use < USE_COUNT; use++)
		row.figures[use] = db_column_number(columns, FIGURES + use);
	/* Where jobs are counted, a lower bound means that the time of some work is missing. */
	part.is_unmeasured |= part.accuracy == SUM_LOWER_BOUND && !isnan(row.figures[USE_JOBS]);
	/* An idle cgroup has no row, so only its processes show that it was known to be idle. */
	if (scan->counts_cgroups && usage_span_is_process(&row))
		for (enum use use = 0; use < USE_HELD_NS; use++)
			row.figures[use] = row.figures[use] ? NAN : 0;
	if (row.since_ns < scan->since_ns || row.until_ns > scan->until_ns) {
		row = usage_span_part(&row, max_u64(row.since_ns, scan->since_ns),
				      min_u64(row.until_ns, scan->until_ns));
		part.accuracy = SUM_ESTIMATED;
		query->has_divided_row = true;
	}
	if (query->visit) {
		query->visit(query->context, part.sum, &row);
		return;
	}
	query->first_ns = min_u64(query->first_ns ?: UINT64_MAX, row.since_ns);
	query->last_ns = max_u64(query->last_ns, row.until_ns);
	scan->busy_ns += fmax(row.figures[USE_BUSY_NS], 0);
	usage_sum_add(&part, &row, query->wants_peak);
}

/* Adds the cards that @name stands for. It may be the short form of an address, "03:00.0". */
static bool find_cards(struct scan *scan, const char *name)
{
	struct database *db = &scan->file->db;
	sqlite3_stmt *row =
		db_query(db, "SELECT id, address, node FROM cards ORDER BY address", "");
	char link[PATH_MAX], device[PATH_MAX];
	const char *node = basename(name);
	size_t known = scan->cards.count;
	uint64_t wanted = UINT64_MAX;

	/* The history has no render nodes, so ask this machine. */
	if (!strncasecmp(node, "renderD", strlen("renderD"))) {
		snprintf(link, sizeof(link), "/sys/class/drm/renderD%s/device",
			 node + strlen("renderD"));
		name = realpath(link, device) ? basename(device) : name;
	}
	parse_u64(name, &wanted);
	for (uint64_t index = 0; db_next(db, row); index++) {
		const char *address = db_column_text(row, 1) ?: "", *colon = strchr(address, ':');

		if (index == wanted || !strcasecmp(name, address) ||
		    (colon && !strcasecmp(name, colon + 1)) ||
		    !strcasecmp(node, db_column_text(row, 2) ?: "/"))
			need_memory(vec_append(&scan->cards, db_column_u64(row, 0)));
	}
	return scan->cards.count > known;
}

static void add_gap(struct query *query, const struct query_file *file, uint64_t since_ns,
		    uint64_t until_ns)
{
	struct history_gap gap = { since_ns, until_ns, file->host };

	if (since_ns + NS_PER_MS <= until_ns)
		need_memory(vec_append(&query->gaps, gap));
}

static void find_gaps(struct query *query, struct query_file *file)
{
	sqlite3_stmt *row = db_query(&file->db,
				     "SELECT since_ns, until_ns FROM recordings WHERE until_ns > ?"
				     " AND since_ns < ? AND until_ns > since_ns ORDER BY since_ns",
				     "ii", query->since_ns, query->until_ns);
	uint64_t known_until_ns = query->since_ns;

	while (db_next(&file->db, row)) {
		add_gap(query, file, known_until_ns, db_column_u64(row, 0));
		known_until_ns = max_u64(known_until_ns, db_column_u64(row, 1));
	}
	add_gap(query, file, known_until_ns, query->until_ns);
}

static unsigned int filtered_attributes(const struct query *query)
{
	unsigned int bits = query->devices.count ? ATTRIBUTE_BIT(DEVICE) : 0;

	for (enum attribute i = 0; i < ATTRIBUTE_COUNT; i++)
		bits |= query->filters[i] ? 1U << i : 0;
	return bits | (bits & ATTRIBUTE_BIT(USER) ? ATTRIBUTE_BIT(UID) : 0);
}

/*
 * A cgroup's own rows are better than the sum of its processes': there, only other cgroups' jobs
 * count as others', and a process that the kernel's table has evicted is still included.
 */
static bool counts_cgroups(unsigned int attributes)
{
	return attributes & CGROUP_ATTRIBUTES && !(attributes & PROCESS_ATTRIBUTES);
}

/* A card may be busy for processes that the recorder could not see or could not time. */
static void find_unattributed(const struct scan *scan)
{
	double cards_ns = db_u64(
		&scan->file->db, 0,
		"SELECT 100 * total(busy_centipercent * covered_ms) FROM samples" SAMPLES_WITHIN,
		"ii", scan->query->since_ns, scan->query->until_ns);

	if (cards_ns - scan->busy_ns > fmax(LEAST_UNATTRIBUTED_SHARE * cards_ns, NS_PER_SEC))
		scan->query->unattributed_ns += cards_ns - scan->busy_ns;
}

/* Returns a bit for each of the query's devices that the file has. */
static uint64_t scan_file(struct query *query, struct query_file *file)
{
	struct scan *scan = need_memory(calloc(1, sizeof(*scan)));
	uint64_t devices = 0;
	sqlite3_stmt *row;

	scan->query = query;
	scan->file = file;
	scan->attributes = query->attributes | filtered_attributes(query);
	scan->counts_cgroups = counts_cgroups(scan->attributes);
	scan->since_ns = query->since_ns / NS_PER_MINUTE * NS_PER_MINUTE;
	scan->until_ns = (query->until_ns + NS_PER_MINUTE - 1) / NS_PER_MINUTE * NS_PER_MINUTE;
	for (size_t i = 0; i < query->devices.count; i++)
		devices |= (uint64_t)find_cards(scan, query->devices.items[i]) << i % 64;
	row = db_query(
		&file->db,
		"SELECT * FROM usage WHERE since_ns >= ? AND since_ns < ? AND until_ns > max(?, since_ns)"
		" AND (? OR held_ns IS NOT NULL) ORDER BY since_ns",
		"iiii", sub_u64(query->since_ns, LONGEST_DAY_NS), query->until_ns, query->since_ns,
		(uint64_t)scan->counts_cgroups);
	while (db_next(&file->db, row))
		add_row(scan, row);
	if (!query->visit)
		find_gaps(query, file);
	if (!query->visit && !filtered_attributes(query))
		find_unattributed(scan);
	vec_free(&scan->cards);
	free(scan);
	return devices;
}

bool query_run(struct query *query)
{
	uint64_t devices = 0;

	vec_for_each(file, &query->files) {
		devices |= scan_file(query, file);
		if (!succeeded(file))
			return false;
	}
	for (size_t i = 0; i < query->devices.count; i++) {
		if (!(devices >> i % 64 & 1)) {
			cli_say("the history has no card '%s'", query->devices.items[i]);
			return false;
		}
	}
	return true;
}

void query_narrow(struct query *query)
{
	query->since_ns = query->first_ns;
	query->until_ns = query->last_ns;
	query->gaps.count = 0;
	vec_for_each(file, &query->files)
		find_gaps(query, file);
}

void query_free(struct query *query)
{
	usage_sums_free(&query->sums);
	vec_for_each(file, &query->files)
		db_close(&file->db);
	vec_free(&query->files);
	vec_free(&query->gaps);
	vec_free(&query->devices);
}
