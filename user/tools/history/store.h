/* SPDX-License-Identifier: MIT */
/*
 * The history's file: its schema, and writing to it. docs/history.md describes the tables. Times
 * are nanoseconds since 1970. Writes go in a transaction, from store_begin() to store_commit().
 */
#ifndef HISTORY_STORE_H
#define HISTORY_STORE_H

#include <math.h>

#include "common/calendar.h"
#include "drmscope.h"
#include "history/database.h"

#define HISTORY_DEFAULT_DIR  "/var/lib/drmscope"
#define HISTORY_DEFAULT_FILE HISTORY_DEFAULT_DIR "/history.db"

/* What a tenant has used. A figure is a whole number in a double, or NAN if it is not known. */
enum use {
	USE_BUSY_NS,
	USE_ENGINE_NS, /* in the order of `use_engines` */
	USE_OTHER_ENGINE_NS = USE_ENGINE_NS + 6,
	USE_JOBS,
	USE_ERRORS,
	USE_WAIT_NS,
	USE_WAIT_OTHERS_NS,
	USE_PINNED_COUNT, /* those above are totals in the kernel, and outlast the recorder */
	USE_MICROJOULES = USE_PINNED_COUNT,
	USE_HELD_NS, /* this and the rest are only in the rows of processes */
	USE_BYTE_SECONDS,
	USE_PEAK_BYTES, /* the only one that is not a sum */
	USE_COUNT
};

extern const char *const use_engines[USE_JOBS - USE_ENGINE_NS];

/* Their columns in the same order, and those of a card's figures. */
/* clang-format off */
#define PINNED_COLUMNS(F) \
	F(busy_ns) F(graphics_ns) F(compute_ns) F(copy_ns) F(decode_ns) F(encode_ns) F(video_ns) \
	F(other_ns) F(jobs) F(errors) F(wait_ns) F(wait_others_ns)
#define SUMMED_COLUMNS(F) \
	PINNED_COLUMNS(F) F(estimated_microjoules) F(held_ns) F(memory_byte_seconds)
#define USE_COLUMNS(F) SUMMED_COLUMNS(F) F(memory_peak_bytes)
#define SAMPLE_COLUMNS(F) \
	F(busy_centipercent) F(memory_mib) F(deciwatts) F(decicelsius) F(throttled_centipercent)
/* clang-format on */
#define AS_COLUMN(name) ", " #name

/*
 * Samples are most of the rows, so they are small, and their key is one number, to which SQLite
 * appends with the fewest writes: the millisecond of the start, times 1024, plus the card's id.
 * These are SQL for the lowest id at a time, and for the samples that lie wholly from ?1 to ?2.
 */
#define SAMPLE_ID_AT(ns) "(" ns " / 1000000 * 1024)"
#define SAMPLES_WITHIN \
	" WHERE id >= " SAMPLE_ID_AT("?1") " AND id < " SAMPLE_ID_AT("?2") " AND until_ns <= ?2"

/* It lies within one local day. */
struct usage_span {
	uint64_t since_ns, until_ns;
	double figures[USE_COUNT];
};

static inline bool usage_span_is_process(const struct usage_span *span)
{
	return !isnan(span->figures[USE_HELD_NS]);
}

/* The share of @span from @since_ns to @until_ns. The shares of adjacent parts add up exactly. */
struct usage_span usage_span_part(const struct usage_span *span, uint64_t since_ns,
				  uint64_t until_ns);

static inline void use_set_unknown(double *figures)
{
	for (enum use use = 0; use < USE_COUNT; use++)
		figures[use] = NAN;
}

/* Adds @part to a figure that may be unknown so far. An unknown @part changes nothing. */
static inline void use_add(double *figures, enum use use, double part)
{
	if (use == USE_PEAK_BYTES || isnan(figures[use]))
		figures[use] = fmax(figures[use], part);
	else if (!isnan(part))
		figures[use] += part;
}

#define SAMPLE_FIGURES 5

/* A card's figure, and what it is multiplied by for its column. */
extern const struct sample_figure {
	enum drmscope_metric metric;
	double scale;
} sample_figures[SAMPLE_FIGURES];

struct card_sample {
	uint64_t since_ns, until_ns;
	double means[SAMPLE_FIGURES], peaks[SAMPLE_FIGURES];
};

struct stored_card {
	char address[64], node[32], driver[32], name[128];
	double memory_total_bytes;
};

/* Where the recorder had got to. All is 0 in a new file. */
struct store_position {
	uint64_t counting_since;
	uint64_t time_ns;
	uint64_t monotonic_ns; /* of the same moment */
	uint64_t steps_back;   /* how often the clock has been set back */
};

struct store_limits {
	uint64_t keep_ns; /* 0 for no limit */
	uint64_t max_bytes;
};

/* A writer creates the schema in an empty file. Call db_close() even if this fails. */
bool store_open(struct database *db, const char *path, bool writer);

struct store_position store_get_position(struct database *db);
/* Gives each of the totals that store_put_totals() has saved. */
void store_each_totals(struct database *db,
		       void (*visit)(void *context, const char *key, const double *totals),
		       void *context);

void store_begin(struct database *db);
bool store_commit(struct database *db, const struct store_position *position);

/* Each of these replaces an earlier row that begins at the same time. */
void store_put_recording(struct database *db, uint64_t since_ns, uint64_t until_ns);
void store_put_sample(struct database *db, uint64_t card, const struct card_sample *sample);
void store_put_usage(struct database *db, uint64_t tenant, const struct usage_span *span);

/* These two return an id. A tenant's is only for rows that end on the local day @day_ns. */
uint64_t store_put_card(struct database *db, const struct stored_card *card);
uint64_t store_add_tenant(struct database *db, const struct drmscope_record *tenant,
			  const char *accuracy, uint64_t card, uint64_t day_ns,
			  uint64_t steps_back);

/* Saves the USE_PINNED_COUNT totals up to which a tenant has been recorded. NULL removes them. */
void store_put_totals(struct database *db, const char *key, const double *totals);
void store_clear_totals(struct database *db);

/*
 * compact.c: merges old rows, and removes those beyond the limits, in a transaction of its own.
 * Returns the time before which it removed rows for the sake of the size limit, or 0.
 */
uint64_t store_compact(struct database *db, const struct store_limits *limits, uint64_t now_ns);
/* Without the free pages. Those are used again, so the file stops growing, but does not shrink. */
uint64_t store_used_bytes(struct database *db);

#endif
