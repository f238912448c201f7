/* SPDX-License-Identifier: MIT */
/* A thin layer over SQLite. After the first error every call does nothing, so check only once. */
#ifndef HISTORY_DATABASE_H
#define HISTORY_DATABASE_H

#include <sqlite3.h>

#include "base/util.h"
#include "base/vec.h"

struct cached_statement {
	const char *sql;
	sqlite3_stmt *statement;
};

struct database {
	const char *path;
	sqlite3 *handle;
	int lock_fd; /* of a writer; otherwise -1 */
	VEC(struct cached_statement) statements;
	char error[256]; /* empty if there has been none */
	bool is_damaged;
};

/* A writer creates the file, and is the only one. Close @db even if this fails. */
bool db_open(struct database *db, const char *path, bool writer);
void db_close(struct database *db);
/* Nothing is written to the file before this call, not even by db_close(). */
void db_allow_writes(struct database *db);
/* For a writer: whether its path no longer names the file that it has open. */
bool db_has_moved(const struct database *db);
/* Records an error, unless there is one already. Returns false. */
bool db_fail(struct database *db, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool db_ok(const struct database *db)
{
	return !db->error[0];
}

/* Runs statements that have no parameters. */
void db_script(struct database *db, const char *sql);
/* Copies what the -wal file holds into the main file, except what a reader still needs there. */
#define db_checkpoint(db) db_script(db, "PRAGMA wal_checkpoint(PASSIVE)")
/* Commits, or after an error rolls back. Returns whether it has committed. */
bool db_end_transaction(struct database *db);

/*
 * These prepare the string constant @sql once, and bind a parameter for each letter of @types:
 *
 *	i  uint64_t
 *	t  const char *, which must last while rows are read; NULL is SQL's NULL
 *	n  double, rounded to a whole number; NAN is NULL
 *	N  const double * and int, for that many of those
 *
 * db_run() returns the id of the row that was last inserted, and db_u64() the first value of the
 * first row, or @fallback if that is missing or NULL.
 */
sqlite3_stmt *db_query(struct database *db, const char *sql, const char *types, ...);
uint64_t db_run(struct database *db, const char *sql, const char *types, ...);
uint64_t db_u64(struct database *db, uint64_t fallback, const char *sql, const char *types, ...);

/* Moves to the next row of a query. */
bool db_next(struct database *db, sqlite3_stmt *query);
/* For NULL they give 0, NAN and NULL. A text lasts until the next row. */
uint64_t db_column_u64(sqlite3_stmt *query, int column);
double db_column_number(sqlite3_stmt *query, int column);
const char *db_column_text(sqlite3_stmt *query, int column);

#endif
