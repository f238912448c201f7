// SPDX-License-Identifier: MIT
/* Places each reading in time, and decides when to write. */
#include "cmd/serve/recorder.h"

#include "common/format.h"
#include "common/message.h"

/* Readings are at most 30 s apart, unless the process was stopped. */
#define MAX_PERIOD_NS NS_PER_MINUTE
/* If the two clocks move apart by more, the wall clock was set, or the machine was suspended. */
#define CLOCK_STEP_NS NS_PER_SEC
/* With the pins of 0.1.0, each reader may work `counting_since` out from its two clocks. */
#define COUNTING_SINCE_ERROR_NS (100 * NS_PER_MS)
/* A clock that has just been set may be years ahead. No row counts as old until it has lasted. */
#define CLOCK_SETTLED_NS (15 * NS_PER_MINUTE)

/* The end of a process is written at once, but on average no more often than this. */
#define EARLY_WRITE_NS	  (2 * NS_PER_MINUTE)
#define EARLY_WRITE_BURST 10

/* While writing fails, rows stay in memory for a day, unless they take too much of it. */
#define MAX_FAILED_WRITES   (24 * 60)
#define MAX_UNWRITTEN_BYTES (64 << 20)

static void report_failure(struct history_recorder *recorder)
{
	if (!streq(recorder->reported, recorder->db.error))
		cli_say("cannot record to %s: %s", recorder->path, recorder->db.error);
	copy_text(recorder->reported, sizeof(recorder->reported), recorder->db.error);
}

/* Drops all that is not written. Opening the file again is then like a restart. */
static void close_file(struct history_recorder *recorder)
{
	db_close(&recorder->db);
	recorded_tenants_free(&recorder->tenants);
	recorded_cards_free(&recorder->cards);
	vec_free(&recorder->recordings);
	recorder->has_reading = false;
	recorder->failed_writes = 0;
}

static bool open_file(struct history_recorder *recorder)
{
	struct database *db = &recorder->db;

	if (store_open(db, recorder->path, true)) {
		recorder->position = store_get_position(db);
		recorded_tenants_load(&recorder->tenants, db);
	}
	if (db_ok(db))
		return true;
	report_failure(recorder);
	close_file(recorder);
	return false;
}

bool history_recorder_open(struct history_recorder *recorder, const char *path,
			   const struct store_limits *limits)
{
	*recorder = (struct history_recorder){ .path = path, .limits = *limits };
	return open_file(recorder);
}

/* @last is the previous reading's position, which at first is an earlier recorder's. */
static enum first_totals judge_totals(const struct store_position *last,
				      const struct store_position *now)
{
	bool may_be_same_boot = now->monotonic_ns >= last->monotonic_ns;

	if (distance_ns(now->counting_since, last->counting_since) <= COUNTING_SINCE_ERROR_NS)
		return TOTALS_RESUME;
	return may_be_same_boot && now->counting_since < last->time_ns ? TOTALS_SKIP :
									 TOTALS_RECORD;
}

/* The length of a period comes from the monotonic clock wherever the wall clock has jumped. */
static struct recorded_reading place_reading(struct history_recorder *recorder,
					     const struct drmscope_record *report,
					     uint64_t clock_offset_ns)
{
	const struct store_position last = recorder->position;
	struct store_position *now = &recorder->position;
	struct recorded_reading reading = { .report = report };
	uint64_t since_ns = last.time_ns;

	now->counting_since = u64_or(report, DRMSCOPE_COUNTING_SINCE, 0);
	now->time_ns = u64_or(report, DRMSCOPE_TIME, 0);
	now->monotonic_ns = now->time_ns - clock_offset_ns;
	reading.monotonic_ns = now->monotonic_ns;
	reading.elapsed_ns = sub_u64(now->monotonic_ns, last.monotonic_ns);
	reading.first_totals = judge_totals(&last, now);

	if (!recorder->has_reading && reading.first_totals != TOTALS_RESUME)
		since_ns = last.time_ns < now->time_ns ?
				   max_u64(last.time_ns, now->counting_since) :
				   now->counting_since;
	else if (distance_ns(now->time_ns, last.time_ns + reading.elapsed_ns) > CLOCK_STEP_NS)
		since_ns = sub_u64(now->time_ns, reading.elapsed_ns);
	reading.period = (struct period){ min_u64(since_ns, now->time_ns - 1), now->time_ns };
	reading.is_gap =
		!recorder->has_reading || now->time_ns - reading.period.since_ns > MAX_PERIOD_NS;
	now->steps_back += reading.period.since_ns < last.time_ns;
	reading.steps_back = now->steps_back;
	recorder->has_reading = true;
	return reading;
}

/* Returns whether the reading continues the current recording. */
static bool extend_recording(struct history_recorder *recorder,
			     const struct recorded_reading *reading)
{
	struct period period = reading->period;

	if (reading->is_gap) {
		period.since_ns = period.until_ns;
	} else if (recorder->recordings.items[recorder->recordings.count - 1].until_ns ==
		   period.since_ns) {
		recorder->recordings.items[recorder->recordings.count - 1].until_ns =
			period.until_ns;
		return true;
	}
	need_memory(vec_append(&recorder->recordings, period));
	return false;
}

static void compact_after(struct history_recorder *recorder, uint64_t delay_ns)
{
	recorder->compaction_due_ns = recorder->position.monotonic_ns +
				      min_u64(delay_ns, recorder->limits.keep_ns / 8 ?: UINT64_MAX);
}

static void compact(struct history_recorder *recorder)
{
	uint64_t removed_ns =
		store_compact(&recorder->db, &recorder->limits, recorder->position.time_ns);
	char text[FORMAT_BYTES];

	compact_after(recorder, NS_PER_HOUR);
	if (removed_ns && !recorder->warned_of_size)
		cli_say("%s has reached --history-size, and has lost the time before %s",
			recorder->path, format_local_time(text, removed_ns, "%F %R"));
	recorder->warned_of_size |= removed_ns;
}

static bool write_rows(struct history_recorder *recorder)
{
	uint64_t now_ns = recorder->position.time_ns;
	struct database *db = &recorder->db;
	bool committed;

	db->error[0] = '\0';
	store_begin(db);
	vec_for_each(recording, &recorder->recordings)
		store_put_recording(db, recording->since_ns, recording->until_ns);
	recorded_cards_write(&recorder->cards, db);
	recorded_tenants_write(&recorder->tenants, db, now_ns);
	committed = store_commit(db, &recorder->position);
	recorded_cards_written(&recorder->cards, committed, now_ns);
	recorded_tenants_written(&recorder->tenants, committed, now_ns);
	if (committed) {
		recorder->recordings.items[0] =
			recorder->recordings.items[recorder->recordings.count - 1];
		recorder->recordings.count = 1;
	}
	if (committed && recorder->position.monotonic_ns >= recorder->compaction_due_ns)
		compact(recorder);

	if (!db_ok(db)) {
		report_failure(recorder);
	} else if (*recorder->reported) {
		cli_say("recording to %s again", recorder->path);
		*recorder->reported = '\0';
	}
	return committed;
}

static bool may_write_early(struct history_recorder *recorder)
{
	uint64_t now_ns = recorder->position.monotonic_ns;

	if (!db_ok(&recorder->db))
		return false;
	/* Its epilog is about to ask. */
	if (recorder->tenants.slurm_job_ended)
		return true;
	if (!recorder->tenants.process_ended ||
	    now_ns + EARLY_WRITE_BURST * EARLY_WRITE_NS < recorder->early_write_due_ns)
		return false;
	recorder->early_write_due_ns =
		max_u64(recorder->early_write_due_ns, now_ns) + EARLY_WRITE_NS;
	return true;
}

/* Checking a damaged file takes long, so wait for someone to move it away. */
static bool reopen(struct history_recorder *recorder)
{
	return (!recorder->db.is_damaged || access(recorder->path, F_OK)) && open_file(recorder);
}

/* Returns whether it has begun a new recording. */
static bool add_reading(struct history_recorder *recorder, const struct drmscope_record *report,
			uint64_t clock_offset_ns)
{
	struct recorded_reading reading = place_reading(recorder, report, clock_offset_ns);
	bool continues = extend_recording(recorder, &reading);

	if (!continues)
		compact_after(recorder, CLOCK_SETTLED_NS);
	recorded_cards_update(&recorder->cards, &reading);
	recorded_tenants_update(&recorder->tenants, &recorder->cards, &reading);
	return !continues;
}

/* The old file has all up to @report, so an empty new one takes over its position and totals. */
static void change_file(struct history_recorder *recorder, const struct drmscope_record *report,
			uint64_t clock_offset_ns)
{
	struct store_position reached = recorder->position;
	struct recorded_tenants tenants = recorder->tenants;

	cli_say("%s has been moved or removed; opening it again", recorder->path);
	db_checkpoint(&recorder->db);
	recorded_tenants_leave_file(&tenants);
	recorder->tenants = (struct recorded_tenants){ 0 };
	close_file(recorder);
	if (open_file(recorder) && !recorder->position.time_ns) {
		recorded_tenants_free(&recorder->tenants);
		recorder->tenants = tenants;
		recorder->position = reached;
	} else {
		recorded_tenants_free(&tenants);
	}
	if (!recorder->db.handle)
		return;
	add_reading(recorder, report, clock_offset_ns);
	write_rows(recorder);
}

void history_recorder_update(struct history_recorder *recorder,
			     const struct drmscope_record *report, uint64_t clock_offset_ns)
{
	uint64_t minute = u64_or(report, DRMSCOPE_TIME, 0) / NS_PER_MINUTE;
	bool is_due = minute != recorder->minute;

	recorder->minute = minute;
	if (!recorder->db.handle && !(is_due && reopen(recorder)))
		return;
	is_due |= add_reading(recorder, report, clock_offset_ns);
	if (!is_due && !may_write_early(recorder))
		return;
	recorder->failed_writes = write_rows(recorder) ? 0 : recorder->failed_writes + 1;
	if (recorder->db.is_damaged || recorder->failed_writes > MAX_FAILED_WRITES ||
	    (recorder->failed_writes &&
	     recorder->tenants.rows.unwritten_bytes > MAX_UNWRITTEN_BYTES))
		close_file(recorder);
	else if (!recorder->failed_writes && db_has_moved(&recorder->db))
		change_file(recorder, report, clock_offset_ns);
}

/* After a process has ended, only another reading can show that its Slurm job has too. */
bool history_recorder_wants_report(const struct history_recorder *recorder, uint64_t realtime_ns)
{
	return recorder->path &&
	       (realtime_ns / NS_PER_MINUTE != recorder->minute || recorder->tenants.process_ended);
}

bool history_recorder_close(struct history_recorder *recorder)
{
	bool written;

	if (!recorder->db.handle)
		return true;
	written = !recorder->has_reading || write_rows(recorder);
	/* At closing, SQLite does this only if the file has not moved and nobody is reading. */
	db_checkpoint(&recorder->db);
	close_file(recorder);
	return written;
}
