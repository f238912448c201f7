/* SPDX-License-Identifier: MIT */
/* The table of a run's metrics, and parsing and formatting their values. */
#ifndef STATS_QUANTITY_H
#define STATS_QUANTITY_H

#include "drmscope.h"

enum quantity {
	GPU_TIME,
	WALL_TIME,
	CPU_TIME,
	JOBS,
	ERRORS,
	BUSY,
	ANY_BUSY,
	WAIT_TIME,
	JOB_P50,
	JOB_P99,
	JOB_MAX,
	WAIT_P50,
	WAIT_P99,
	ENERGY,
	POWER_PEAK,
	TEMPERATURE_PEAK,
	MEMORY_PEAK,
	PROCESS_MEMORY_PEAK,
	/* These describe the conditions, and cannot be gated. */
	OTHERS_GPU_TIME,
	CLOCK_MEAN,
	QUANTITY_COUNT
};

#define GATED_QUANTITIES OTHERS_GPU_TIME

/* How the gate judges a quantity: */
#define MORE_IS_BETTER (1U << 0)
#define FOLLOWS_CLOCK  (1U << 1) /* it changes with the GPU's clock */
#define IN_EVERY_RUN   (1U << 2) /* a budget applies to each run, not to their median */
#define FOLLOWS_POWER  (1U << 3) /* sampling the blocks raises it */
/* Where it comes from: */
#define SUM_OF_JOBS  (1U << 4) /* the sum of `metric` over the watched processes */
#define PERCENTILE   (1U << 5) /* the times of single jobs */
#define SUM_OF_PEAKS (1U << 6) /* each card's highest reading of `metric`, added up */
#define HIGHEST_PEAK (1U << 7) /* the highest reading of `metric` on any card */
/* Where the web page shows it, besides the table of figures: */
#define HEADLINE   (1U << 8)
#define RUN_COLUMN (1U << 9)
/* On NVIDIA's cards, it is measured only with --queue-times: */
#define NEEDS_QUEUE_TIMES (1U << 10)
/* Only the readings taken while the command had the card open count: */
#define WHILE_OPEN (1U << 11)

struct quantity_info {
	const char *name;
	const char *key; /* in JSON */
	const char *help;
	enum drmscope_unit unit;
	unsigned int flags;
	enum drmscope_metric metric;
};

/* The quantities that have any of the flags in @mask. */
#define for_each_quantity(quantity, mask)                                       \
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) \
		if (quantities[quantity].flags & (mask))

extern const struct quantity_info quantities[QUANTITY_COUNT];

/* Returned by value, so that one printf() can take several. */
struct short_text {
	char text[256];
};

/* The gated quantity that the first @length bytes of @name stand for, or -1. */
int quantity_find(const char *name, size_t length);
struct short_text quantity_names(void);

/* Reads a number with its unit, such as "250ms", into the unit of the quantity's key. */
bool quantity_parse(enum quantity quantity, const char *text, double *value);
/* What quantity_parse() accepts, for an error message. */
struct short_text quantity_forms(enum quantity quantity);
/* The unit of its key. */
const char *quantity_unit(enum quantity quantity);

/* For people: four digits and a unit. */
struct short_text quantity_format(enum quantity quantity, double value);
/* For programs: a number in the unit of its key, or "null" for one that is not finite. */
struct short_text number_format(double value);

#endif
