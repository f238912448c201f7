// SPDX-License-Identifier: MIT
#include "history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/dlopen.h"
#include "common/message.h"

#define SQLITE_SONAME "libsqlite3.so.0"
#define FILE_MODE     0640
/* With a write-ahead log, one waits only while another process recovers that log after a crash. */
#define BUSY_TIMEOUT_MS 2000

/* clang-format off */
#define SQLITE_FUNCTIONS(F) \
	F(sqlite3_bind_double) F(sqlite3_bind_int64) F(sqlite3_bind_null) F(sqlite3_bind_text) \
	F(sqlite3_busy_timeout) F(sqlite3_close) F(sqlite3_column_int64) F(sqlite3_column_text) \
	F(sqlite3_column_type) F(sqlite3_column_value) F(sqlite3_db_config) F(sqlite3_errmsg) \
	F(sqlite3_exec) F(sqlite3_file_control) F(sqlite3_finalize) F(sqlite3_last_insert_rowid) \
	F(sqlite3_open_v2) F(sqlite3_prepare_v2) F(sqlite3_reset) F(sqlite3_step) \
	F(sqlite3_value_double) F(sqlite3_value_type)
/* clang-format on */

static struct {
	SQLITE_FUNCTIONS(DL_MEMBER)
} lib;
static const char *const lib_names[] = { SQLITE_FUNCTIONS(DL_NAME) NULL };

bool db_fail(struct database *db, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (db_ok(db))
		vsnprintf(db->error, sizeof(db->error), format, args);
	va_end(args);
	return false;
}

static bool check(struct database *db, int code)
{
	int err = errno;

	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return true;
	db->is_damaged |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
	if (db->is_damaged)
		return db_fail(db, "it is damaged, or is not a history (%s)",
			       lib.sqlite3_errmsg(db->handle));
	if (code == SQLITE_FULL)
		return db_fail(db, "the disk is full");
	/* sqlite3_system_errno() gives 0 after a commit that has failed. */
	if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
		return db_fail(db, "%s: %s", lib.sqlite3_errmsg(db->handle), strerror(err));
	return db_fail(db, "%s", lib.sqlite3_errmsg(db->handle));
}

/* SQLite gives its -wal and -shm files the mode of this one. */
static bool create_and_lock(struct database *db)
{
	db->lock_fd = open(db->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	if (db->lock_fd >= 0)
		fchmod(db->lock_fd, FILE_MODE); /* whatever the umask is */
	else if (errno == EEXIST)
		db->lock_fd = open(db->path, O_RDWR | O_CLOEXEC);
	if (db->lock_fd >= 0 && !flock(db->lock_fd, LOCK_EX | LOCK_NB))
		return true;
	return db_fail(db, "%s",
		       errno == EWOULDBLOCK ? "another drmscope is recording to it" :
					      strerror(errno));
}

/*
 * A reader needs the -wal file, which a copy lacks, and may not be allowed to create one. Our
 * writer never removes it, so a file without one has no writer, and can be read with no locking.
 */
static bool open_handle(struct database *db, bool writer)
{
	char path[PATH_MAX + sizeof("-wal")], uri[3 * PATH_MAX + 32];
	char *end = stpcpy(uri, "file:");

	if (!realpath(db->path, path) || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return db_fail(db, "%s", strerror(errno));
	for (const char *byte = path; *byte; byte++)
		end += sprintf(end, "%%%02x", *byte & 0xff);
	stpcpy(strchr(path, '\0'), "-wal");
	if (!writer && access(path, F_OK))
		stpcpy(end, "?immutable=1");
	return check(db,
		     lib.sqlite3_open_v2(uri, &db->handle,
					 (writer ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
						 SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
					 NULL));
}

bool db_open(struct database *db, const char *path, bool writer)
{
	const char *missing = dl_load(SQLITE_SONAME, lib_names, &lib);
	struct stat status;

	*db = (struct database){ .path = path, .lock_fd = -1 };
	if (missing)
		return db_fail(db, "a history needs libsqlite3: %s", missing);
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return db_fail(db, "it is not a regular file");
	if ((writer && !create_and_lock(db)) || !open_handle(db, writer))
		return false;
	lib.sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
	lib.sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	db_script(db, "PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY");
	return db_ok(db);
}

void db_allow_writes(struct database *db)
{
	int keep_log = 1;

	lib.sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	lib.sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log);
}

bool db_has_moved(const struct database *db)
{
	struct stat named, opened;

	if (stat(db->path, &named))
		return errno == ENOENT;
	return !fstat(db->lock_fd, &opened) &&
	       (named.st_dev != opened.st_dev || named.st_ino != opened.st_ino);
}

void db_close(struct database *db)
{
	vec_for_each(cached, &db->statements)
		lib.sqlite3_finalize(cached->statement);
	vec_free(&db->statements);
	if (db->handle)
		lib.sqlite3_close(db->handle);
	db->handle = NULL;
	/* Last, because closing any descriptor of a file drops SQLite's locks on it. */
	close_fd(&db->lock_fd);
}

void db_script(struct database *db, const char *sql)
{
	if (db_ok(db))
		check(db, lib.sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

bool db_end_transaction(struct database *db)
{
	vec_for_each(cached, &db->statements)
		lib.sqlite3_reset(cached->statement);
	db_run(db, "COMMIT", "");
	if (!db_ok(db) && db->handle)
		lib.sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
	return db_ok(db);
}

static sqlite3_stmt *prepare(struct database *db, const char *sql)
{
	struct cached_statement new = { sql, NULL };

	vec_for_each(cached, &db->statements) {
		if (cached->sql == sql) {
			lib.sqlite3_reset(cached->statement);
			return cached->statement;
		}
	}
	if (check(db, lib.sqlite3_prepare_v2(db->handle, sql, -1, &new.statement, NULL)))
		need_memory(vec_append(&db->statements, new));
	return new.statement;
}

static void bind_number(sqlite3_stmt *query, int index, double number)
{
	if (isnan(number))
		lib.sqlite3_bind_null(query, index);
	else if (fabs(number) < 0x1p63)
		lib.sqlite3_bind_int64(query, index, llrint(number));
	else
		lib.sqlite3_bind_double(query, index, number);
}

static sqlite3_stmt *bind(struct database *db, const char *sql, const char *types, va_list args)
{
	sqlite3_stmt *query = db_ok(db) ? prepare(db, sql) : NULL;

	for (int index = 1; query && *types; types++) {
		if (*types == 'i') {
			lib.sqlite3_bind_int64(query, index++, va_arg(args, uint64_t));
		} else if (*types == 't') {
			lib.sqlite3_bind_text(query, index++, va_arg(args, const char *), -1,
					      SQLITE_STATIC);
		} else if (*types == 'n') {
			bind_number(query, index++, va_arg(args, double));
		} else {
			const double *numbers = va_arg(args, const double *);

			for (int count = va_arg(args, int); count; count--)
				bind_number(query, index++, *numbers++);
		}
	}
	return query;
}

sqlite3_stmt *db_query(struct database *db, const char *sql, const char *types, ...)
{
	sqlite3_stmt *query;
	va_list args;

	va_start(args, types);
	query = bind(db, sql, types, args);
	va_end(args);
	return query;
}

uint64_t db_run(struct database *db, const char *sql, const char *types, ...)
{
	va_list args;

	va_start(args, types);
	db_next(db, bind(db, sql, types, args));
	va_end(args);
	return db_ok(db) ? lib.sqlite3_last_insert_rowid(db->handle) : 0;
}

uint64_t db_u64(struct database *db, uint64_t fallback, const char *sql, const char *types, ...)
{
	sqlite3_stmt *query;
	va_list args;

	va_start(args, types);
	query = bind(db, sql, types, args);
	va_end(args);
	if (!db_next(db, query))
		return fallback;
	if (lib.sqlite3_column_type(query, 0) != SQLITE_NULL)
		fallback = db_column_u64(query, 0);
	lib.sqlite3_reset(query);
	return fallback;
}

bool db_next(struct database *db, sqlite3_stmt *query)
{
	int code = db_ok(db) ? lib.sqlite3_step(query) : SQLITE_DONE;

	return check(db, code) && code == SQLITE_ROW;
}

uint64_t db_column_u64(sqlite3_stmt *query, int column)
{
	sqlite3_int64 number = lib.sqlite3_column_int64(query, column);

	return number > 0 ? number : 0;
}

double db_column_number(sqlite3_stmt *query, int column)
{
	sqlite3_value *value = lib.sqlite3_column_value(query, column);

	return lib.sqlite3_value_type(value) == SQLITE_NULL ? NAN : lib.sqlite3_value_double(value);
}

const char *db_column_text(sqlite3_stmt *query, int column)
{
	return (const char *)lib.sqlite3_column_text(query, column);
}
