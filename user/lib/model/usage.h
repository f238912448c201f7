/* SPDX-License-Identifier: MIT */
/* What a source of jobs reports about a card, its rings and its tenants (processes and cgroups). */
#ifndef MODEL_USAGE_H
#define MODEL_USAGE_H

#include "model/percentile.h"
#include "model/record.h"
#include "usage_types.h"

#define MAX_SOURCES	6
#define RING_NAME_BYTES (NAME_BYTES + 16)
#define UNKNOWN_UID	UINT32_MAX

/* A source may tell apart more engines than there are kinds, and numbers them as it likes. */
#define SOURCE_ENGINES 16

/* An idle H200's counter reads 0.007 %. So small a load is counted, but is not called work. */
#define LEAST_WORK_PERCENT 0.05

/* Of busy time. After ACCURACY_NONE they are in order, the best first. */
enum accuracy {
	ACCURACY_NONE,
	ACCURACY_EXACT,
	ACCURACY_UPPER_BOUND,
	ACCURACY_LOWER_BOUND,
	ACCURACY_SAMPLED,
	ACCURACY_ESTIMATED,
};

/* A value with its source, or the reason why there is none. With neither, it is unset. */
struct figure {
	const char *source;
	const struct unavailable *why;
	union {
		uint64_t u64;
		double real;
	};
};

/* A tenant's figures. */
enum figure_id {
	FIGURE_BUSY_NS,	     /* the sum of `engines_ns` */
	FIGURE_BUSY_PERCENT, /* the highest of `percents` */
	FIGURE_ENERGY,
	FIGURE_JOBS,
	FIGURE_ERRORS,
	FIGURE_WAIT_NS,
	FIGURE_WAIT_OTHERS_NS,
	FIGURE_VIDEO_MEMORY,
	FIGURE_SYSTEM_MEMORY,
	FIGURE_IDLE_NS,
	FIGURE_FIRST_JOB_AGE_NS,
	FIGURE_COPY_NS,
	FIGURE_COMPUTE_UNITS,
	FIGURE_EVICTIONS, /* the sum of `evictions` */
	FIGURE_EVICTED_NS,
	FIGURE_COUNT
};

/* Sets of them, as masks. */
#define FIGURE_RANGE(first, last) ((2U << (last)) - (1U << (first)))
#define TIME_FIGURES		  FIGURE_RANGE(FIGURE_BUSY_NS, FIGURE_ENERGY)
#define JOB_FIGURES		  FIGURE_RANGE(FIGURE_JOBS, FIGURE_WAIT_OTHERS_NS)
#define MEMORY_FIGURES		  FIGURE_RANGE(FIGURE_VIDEO_MEMORY, FIGURE_SYSTEM_MEMORY)

/* One tenant's use of one card. */
struct usage {
	enum accuracy accuracy; /* ACCURACY_NONE if the source does not measure time */
	bool listed;		/* the source's latest list has the tenant */
	bool working;		/* it has a job queued or running */
	bool bypasses;		/* it has work that the scheduler does not see */
	bool may_bypass;	/* the same, provided that the card has queues of that kind */
	uint32_t outstanding;	/* its jobs that are queued or running, if the source counts jobs */
	bool has_run_times; /* its time comes from the hardware's counter for each of its queues */
	bool needs_fdinfo;  /* which stand still until its fdinfo is read or they end */
	uint32_t open_queues; /* of a process: those that have yet to give their last figure */
	uint64_t partitions;  /* a bit for the number of each partition that the process uses */
	struct figure figures[FIGURE_COUNT];
	uint64_t engines_ns[ENGINE_COUNT];
	const struct unavailable *no_engines; /* why only the sum of those is known, or NULL */
	uint64_t last_work_ns;		      /* by our monotonic clock; 0 if none has been seen */
	uint64_t first_work_ns;		      /* likewise; only from a source that counts jobs */
	uint64_t gained_ns;		      /* busy time in the interval, over all engines */
	double percents[SOURCE_ENGINES];      /* each engine's busy share of the interval */
	uint32_t evictions[EVICTION_CAUSES];

	/*
	 * A process whose time cannot be measured `shares` the part of the card's time that no
	 * source explains: in proportion to `weight`, or evenly if all weights are 0. In a card's
	 * `unlisted`, `shares` says that the card's processes would, and `weight` is that of users
	 * with no row.
	 */
	bool shares;
	double weight;
	enum engine shared_engine; /* that its share is counted under */
};

/* Whose use a row describes. A source that lists processes need only fill in `kind` and `id`. */
struct owner {
	enum tenant_kind kind;
	uint64_t id;	   /* the pid, or the inode number of the cgroup */
	bool outside;	   /* of our pid namespace, so that `id` is its pid on the host */
	uint64_t start_ns; /* of a process, by the kernel's CLOCK_BOOTTIME; 0 if not known */
	const char *name;  /* a process's command name, or a cgroup's path on the host */
	uint32_t uid;	   /* in the initial user namespace; set whenever `name` is */
	uint64_t cgroup_id;
	bool in_tree; /* it descends from the root of the watch that reads the source */
};

enum row_type {
	ROW_GAINS,   /* since the source's last list; several rows of one process are added up */
	ROW_TOTALS,  /* since counting began; given only when they have changed */
	ROW_RESUMED, /* the same, but the monitor may have forgotten the previous totals */
	ROW_FOLDED,  /* the source has added the totals to the tenant `other` */
};

struct usage_row {
	struct usage_row *next;
	enum row_type type;
	/* It may be of another card, so take it only if another source has seen the process here.
	 */
	bool only_if_known;
	struct owner owner;
	struct usage usage;
};

/* The distribution of a ring's job times, or of its waits. */
struct ring_times {
	const __u32 *buckets; /* since counting began; NULL if the ring has no histogram */
	uint64_t sum_ns;
	bool any; /* job ended in the interval, so that `interval` is set */
	struct percentiles interval;
};

struct ring_row {
	struct ring_row *next;
	char name[RING_NAME_BYTES];
	size_t index;
	enum engine engine;
	enum accuracy accuracy;
	uint64_t busy_ns, gained_ns;
	uint64_t jobs, errors, causes[CAUSE_COUNT];
	uint64_t queued, running, running_for_ns;
	const char *owner_name; /* of the running job; NULL if there is none */
	uint32_t owner_pid;
	struct ring_times job, wait;
	const struct unavailable
		*no_details; /* why causes and single jobs are not known, or NULL */
	const struct drmscope_record *record; /* once it has been written */
};

/* What the sampler of registers needs to know of graphics and compute jobs. */
struct shader_usage {
	uint64_t gained_ns;
	bool copied;	    /* a copy ring was busy too */
	bool untracked_job; /* one may be running that the source's `probe` cannot see */
};

/* All that one source has to say of one card. */
struct card_usage {
	const char *source;
	bool fresh;	    /* it was read for this snapshot */
	bool active;	    /* the card had work in the interval, or has some now */
	bool needs_reading; /* only another reading can tell whether it has */
	bool has_queues;    /* that bypass the scheduler */
	bool has_run_times; /* its rows have all of the tenants' time, with or without jobs */

	/* The driver's figure for load as a mean over the interval, if the source has taken one. */
	struct figure mean_percent;

	/* The card's load, if the source measures that. */
	enum accuracy accuracy;
	struct figure busy_percent;
	uint64_t gained_ns;
	const char *counter; /* the name of the card's own counter, if these come from that */
	const struct drmscope_record *readings; /* other figures that came with them, or NULL */

	/* From a source that counts jobs. If it cannot on this card, `untraced` says why. */
	bool traced;
	const struct unavailable *untraced;
	uint64_t busy_ns, jobs, errors, queued, running, lost_events;
	struct shader_usage shaders;

	/* These lists last for one snapshot. */
	struct ring_row *rings;
	struct usage_row *rows[TABLE_COUNT], *last_row[TABLE_COUNT];

	struct usage unlisted; /* the figures of a tenant that has no row */
	bool reads_proc;       /* so it cannot list a process whose files in /proc are hidden */
};

extern const struct unavailable needs_two_readings, card_sleeps;

/* As reports spell them. NULL for ACCURACY_NONE and for CAUSE_NONE. */
const char *accuracy_name(enum accuracy accuracy);
const char *cause_name(enum cause cause);
const char *engine_name(enum engine engine);
const char *tenant_kind_name(enum tenant_table table, enum tenant_kind kind);

static inline struct figure figure_u64(const char *source, uint64_t value)
{
	return (struct figure){ .source = source, .u64 = value };
}

static inline struct figure figure_real(const char *source, double value)
{
	return (struct figure){ .source = source, .real = value };
}

/* @why must stay valid until the source next gives rows. */
static inline struct figure figure_absent(const struct unavailable *why)
{
	return (struct figure){ .why = why };
}

static inline bool figure_is_set(struct figure figure)
{
	return figure.source || figure.why;
}

/* The share of the interval that @gained_ns is; absent if there has been no interval yet. */
struct figure figure_percent(const char *source, uint64_t gained_ns, uint64_t interval_ns);

/* Adds a whole number to @sum. If any part is absent, so is the sum. */
void figure_add(struct figure *sum, struct figure part);

/* Gives @figure to each member of the set @mask that is still unset. */
void usage_fill(struct usage *usage, unsigned int mask, struct figure figure);

/* Adds a row of gains to @sum. */
void usage_add(struct usage *sum, const struct usage *part);

/* Clears the last interval's gain. A source's list keeps its percents until the next list comes. */
void usage_begin_interval(struct usage *usage);

/* Clears all but the total time, before the next list's rows are added. */
void usage_clear_list(struct usage *usage);

/* Replaces @usage with newer @totals, and works out what it gained in the interval. */
void usage_update(struct usage *usage, const struct usage *totals, uint64_t interval_ns);

/* Adds to @sum the time and the jobs by which a tenant's totals have changed. */
void usage_add_change(struct usage *sum, const struct usage *before, const struct usage *after);

/* The same for its evictions. */
void usage_add_evictions(struct usage *sum, const struct usage *before, const struct usage *after);

uint64_t usage_busy_ns(const struct usage *usage);
double usage_busy_percent(const struct usage *usage);

/* Appends a zeroed row. NULL if memory has run out, which the arena remembers. */
struct usage_row *usage_add_row(struct card_usage *card, struct arena *arena,
				enum tenant_table table);

/* The same for the gains of the process @pid. */
struct usage_row *usage_add_process(struct card_usage *card, struct arena *arena, uint32_t pid);

#endif
