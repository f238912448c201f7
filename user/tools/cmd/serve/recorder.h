/* SPDX-License-Identifier: MIT */
/*
 * Records each reading in the history. Rows are built in memory and written once a minute, in one
 * transaction with the totals that they account for. So whenever the recorder is stopped, the next
 * one can subtract those totals from the kernel's, and records each job exactly once.
 */
#ifndef CMD_SERVE_RECORDER_H
#define CMD_SERVE_RECORDER_H

#include "cmd/serve/gains.h"
#include "history/store.h"

/* The time between two readings, by the wall clock. */
struct period {
	uint64_t since_ns, until_ns;
};

/*
 * What to do with the totals that a reading finds. A counting is one run of the BPF programs, from
 * its `counting_since` on.
 */
enum first_totals {
	TOTALS_RESUME, /* the history has this counting up to `position` */
	TOTALS_RECORD, /* it began after all that the history has */
	TOTALS_SKIP,   /* it was running while another one was recorded */
};

struct recorded_rows {
	VEC(struct tenant_rows *) tenants;
	size_t unwritten_bytes; /* roughly */
};

struct recorded_tenants {
	struct gains processes, cgroups;
	struct series_table totals; /* of each tenant, as far as they are in rows */
	struct recorded_rows rows;
	bool counting_changed;		     /* so the file's totals are of no use */
	bool process_ended, slurm_job_ended; /* since the last write */
};

/* One reading, as the recorder's parts need it. */
struct recorded_reading {
	const struct drmscope_record *report;
	struct period period;
	uint64_t monotonic_ns;
	uint64_t elapsed_ns; /* since the reading before, by the monotonic clock */
	uint64_t steps_back;
	bool is_gap; /* nothing was recording during the period */
	enum first_totals first_totals;
};

struct history_recorder {
	const char *path; /* NULL if there is no history */
	struct store_limits limits;
	struct database db;
	char reported[sizeof(((struct database *)NULL)->error)]; /* the last failure's message */
	bool warned_of_size;

	struct store_position position;
	bool has_reading; /* since the file was opened */
	unsigned int failed_writes;
	uint64_t minute; /* of the last attempt to write */
	uint64_t early_write_due_ns, compaction_due_ns;
	VEC(struct period) recordings;
	struct recorded_tenants tenants;
	struct series_table cards;
};

/* recorder.c. Failures are printed, and each is tried again once a minute. */
bool history_recorder_open(struct history_recorder *recorder, const char *path,
			   const struct store_limits *limits);
/* Call it with every report. @clock_offset_ns is CLOCK_REALTIME minus CLOCK_MONOTONIC. */
void history_recorder_update(struct history_recorder *recorder,
			     const struct drmscope_record *report, uint64_t clock_offset_ns);
/* Whether it needs a report even if the cards are idle, because rows may be due for writing. */
bool history_recorder_wants_report(const struct history_recorder *recorder, uint64_t realtime_ns);
/* Writes what is left. Returns false if that fails. */
bool history_recorder_close(struct history_recorder *recorder);

/*
 * recorder_tenants.c, recorder_cards.c and recorder_rows.c. After a transaction with _write(), call
 * _written() with whether it was committed.
 */
void recorded_tenants_load(struct recorded_tenants *tenants, struct database *db);
void recorded_tenants_update(struct recorded_tenants *tenants, struct series_table *cards,
			     const struct recorded_reading *reading);
void recorded_tenants_write(struct recorded_tenants *tenants, struct database *db, uint64_t now_ns);
void recorded_tenants_written(struct recorded_tenants *tenants, bool committed, uint64_t now_ns);
/* Once all is written: keeps only the totals, to be written to an empty file. */
void recorded_tenants_leave_file(struct recorded_tenants *tenants);
void recorded_tenants_free(struct recorded_tenants *tenants);

struct recorded_card {
	struct series series; /* its key is the address */
	struct stored_card stored;
	uint64_t id; /* in the file; 0 if `stored` has to be written */
	double latest[SAMPLE_FIGURES];
	VEC(struct card_sample) samples;
	double known_ns[SAMPLE_FIGURES]; /* for how long the last sample has had each figure */
};

void recorded_cards_update(struct series_table *cards, const struct recorded_reading *reading);
void recorded_cards_write(struct series_table *cards, struct database *db);
void recorded_cards_written(struct series_table *cards, bool committed, uint64_t now_ns);
void recorded_cards_free(struct series_table *cards);

/* Leaves *@rows as they are if they are still right for @tenant, and otherwise begins new ones. */
void tenant_rows_open(struct recorded_rows *all, struct tenant_rows **rows,
		      const struct drmscope_record *tenant, const char *accuracy,
		      const struct recorded_card *card, uint64_t steps_back);
/* Divides @span among the minutes that it touches, or among days if it is longer than a minute. */
void tenant_rows_add(struct recorded_rows *all, struct tenant_rows *rows,
		     const struct usage_span *span);
/* Sets *@rows to NULL. They are freed once they are written. */
void tenant_rows_close(struct tenant_rows **rows);
void recorded_rows_write(struct recorded_rows *all, struct database *db, uint64_t now_ns);
void recorded_rows_written(struct recorded_rows *all, bool committed, uint64_t now_ns);
void recorded_rows_free(struct recorded_rows *all);

#endif
