/* SPDX-License-Identifier: MIT */
/* A series is the measured runs of one command. Its arena owns all their texts. */
#ifndef STATS_SERIES_H
#define STATS_SERIES_H

#include "base/arena.h"
#include "base/phases.h"
#include "base/text.h"
#include "stats/quantity.h"
#include "stats/statistics.h"

#define MAX_RUNS	   1000
#define MAX_THROTTLING	   32 /* causes that are listed */
#define STATUS_UNKNOWN	   (-1)
#define PROCESS_NAME_BYTES 80

enum scope {
	SCOPE_TREE,
	SCOPE_CGROUP,
	SCOPE_DEVICE,
	SCOPE_KINDS
};

extern const char *const scope_names[SCOPE_KINDS];

struct figure {
	enum drmscope_reason reason;
	double value;
	const char *detail; /* why it is absent; may be NULL */
	bool sampled;	    /* it rests on periodic readings, and may have missed a brief peak */
};

/* One of several named amounts, such as an engine's time. */
struct share {
	const char *name;
	double value;
};

typedef VEC(struct share) share_list;

/* A card that a run used. Any text but the id may be NULL. */
struct run_card {
	const char *id;
	const char *name;
	const char *driver;
	const char *performance_level;
	double gpu_time_ns;
	double others_ns;	    /* the time of the jobs of other processes */
	uint64_t memory_peak_bytes; /* of the command's CUDA allocations; 0 if unknown */
};

struct run_process {
	char name[PROCESS_NAME_BYTES];
	const char *device;
	uint64_t pid;	  /* 0 if it is outside our namespace */
	double uid;	  /* NaN if unknown */
	const char *user; /* NULL if unknown */
	double jobs;	  /* NaN if unknown */
	double gpu_time_ns;
	uint64_t memory_peak_bytes; /* of its CUDA allocations; 0 if unknown */
	bool bypasses;		    /* it had queues that bypass the scheduler */
};

/* All launches of one CUDA kernel. Their time is a sum, even where they overlap. */
struct run_kernel {
	const char *name; /* owned by the session */
	uint64_t jobs;
	double gpu_time_ns;
};

/* Of a run's GPU time, from the best to the worst. */
enum run_accuracy {
	RUN_EXACT,
	RUN_UPPER_BOUND,
	RUN_ESTIMATED,
	RUN_ACCURACIES
};

extern const char *const run_accuracy_names[RUN_ACCURACIES];

/* A run, or one phase of it. A phase has only its name, figures, engines and cards. */
struct run {
	const char *phase;	/* NULL for a whole run */
	bool skipped;		/* this phase is left out of its run's figures */
	VEC(struct run) phases; /* in the order of their first marks */
	struct figure figures[QUANTITY_COUNT];
	int status; /* as a shell gives it */
	uint64_t lost_events;
	enum run_accuracy accuracy;
	bool traced;		 /* CUPTI ran in one of its processes, which slows each launch */
	bool has_unread_process; /* one had a card open only between two readings of the memory */
	VEC(struct run_card) cards;
	VEC(struct run_process) processes; /* the busiest first, as in the next three */
	VEC(struct run_kernel) kernels;
	share_list engines_ns;
	share_list blocks_percent;
	word_list throttling; /* the causes that were seen */
	share_list names_ns;  /* the processes' time by their names; may be empty */
	double any_busy_ns;
	/* Signs of work that was not counted, for run_why_incomplete(): */
	uint64_t others_resets;	    /* of its cards, after jobs of other processes hung */
	uint64_t xid_errors;	    /* that NVIDIA's driver reported on its cards */
	const char *survivor;	    /* a process that outlived the command and had a card open */
	const char *missing_cgroup; /* one that was to be counted, and never existed */
	const char *uncounted;	    /* describes any other sign */
};

/* Whether the GRBM registers were read. That raises the power of a card. */
enum block_sampling {
	BLOCKS_UNKNOWN,
	BLOCKS_NOT_SAMPLED,
	BLOCKS_SAMPLED /* in any run */
};

/* A zeroed one is empty. If memory for a text runs out, the arena records it. */
struct series {
	struct arena arena;
	word_list command;
	enum scope scope;
	enum block_sampling blocks;
	word_list skipped; /* the phases that are left out of every run */
	const char *kernel;
	uint64_t time_ns; /* since 1970 */
	VEC(struct run) runs;
	/* Of the runs that have percentiles. A baseline's file does not keep them. */
	struct histogram job_times, waits;
};

/* Sets the command, which may be NULL, and the current time and kernel version. */
void series_describe(struct series *series, char *const *argv);
void series_free(struct series *series);
void run_free(struct run *run);
/* Removes the last run, of which there must be one. */
void series_drop_run(struct series *series);
/* Finds or adds a card of @run. */
struct run_card *series_add_card(struct series *series, struct run *run, const char *id);
/* Sets the reason of each figure whose quantity has one of @flags. @detail is not copied. */
void run_set_unavailable(struct run *run, unsigned int flags, enum drmscope_reason reason,
			 const char *detail);

/* NULL if the run did not have that phase. */
struct run *run_phase(const struct run *run, const char *name);
/* Whether any of its runs had that phase. */
bool series_has_phase(const struct series *series, const char *name);
/* Takes the jobs and the wall time of @phase out of the sums of @run, and marks it as skipped. */
void run_subtract_phase(struct run *run, struct run *phase);
/* Leaves a phase out of runs that are complete. Figures that are not sums become unavailable. */
void series_skip_phase(struct series *series, const char *name);
/* Sets `busy` and `any_busy` from the other figures. */
void run_set_busy(struct run *run);

const char *series_printf(struct series *series, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends a copy of @word. */
void series_add_word(struct series *series, word_list *words, const char *word);
/* The same, unless it is there already. */
void series_add_new_word(struct series *series, word_list *words, const char *word);
/* Adds @value to the share of that name, keeping the largest first. */
void series_add_share(struct series *series, share_list *shares, const char *name, double value);
/* 0 if there is no such share. */
double share_named(const share_list *shares, const char *name);
const char *series_join(struct series *series, const word_list *words, const char *separator);

void series_clear_job_times(struct series *series);

/* The worst of its runs. */
enum run_accuracy series_accuracy(const struct series *series);

/* The card of this id as the first run to use it saw it, or NULL. */
const struct run_card *series_card(const struct series *series, const char *id);

/* One figure of each run of a series. */
struct sample {
	const char *why_absent; /* if any run lacks the figure; the count is then 0 */
	bool sampled;		/* as for a figure */
	size_t count;
	double values[MAX_RUNS];
	struct moments moments;
	struct interval spread; /* the least, the median and the greatest; or NaN */
};

void series_sample(const struct series *series, enum quantity quantity, struct sample *sample);

/* The part of a run that a metric such as gpu_time.copy@upload is about. */
struct run_part {
	const char *engine; /* NULL for all */
	const char *phase;  /* NULL for the whole run */
	bool optional;	    /* a run without the phase has sums of 0, rather than none */
};

void series_sample_part(const struct series *series, enum quantity quantity,
			const struct run_part *part, struct sample *sample);
/* What a reader must be told beside the figure, such as " (sampled)"; or "". */
const char *sample_remark(const struct series *series, enum quantity quantity,
			  const struct sample *sample);

static inline struct figure figure_of(double value)
{
	return (struct figure){ .reason = DRMSCOPE_VALID, .value = value };
}

static inline bool figure_is_valid(const struct figure *figure)
{
	return figure->reason == DRMSCOPE_VALID;
}

/* Why it is absent. */
const char *figure_detail(const struct figure *figure);

#endif
