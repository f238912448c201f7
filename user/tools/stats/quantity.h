/* SPDX-License-Identifier: MIT */
/* The quantities that a run yields, and how they are spelled. */
#ifndef STATS_QUANTITY_H
#define STATS_QUANTITY_H

#include "drmscope.h"

enum quantity {
	GPU_TIME,
	WALL_TIME,
	JOBS,
	ERRORS,
	BUSY,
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
	/* These describe the conditions, and cannot be gated. */
	OTHERS_GPU_TIME,
	CLOCK_MEAN,
	QUANTITY_COUNT
};

#define GATED_QUANTITIES OTHERS_GPU_TIME

#define MORE_IS_BETTER (1U << 0)
#define FOLLOWS_CLOCK  (1U << 1)
/* A budget holds for each run, not for their median. */
#define IN_EVERY_RUN (1U << 2)

struct quantity_info {
	const char *name;
	const char *key; /* in JSON */
	enum drmscope_unit unit;
	unsigned int flags;
};

extern const struct quantity_info quantities[QUANTITY_COUNT];

/* It is returned by value, so that several can be the arguments of one printf(). */
struct short_text {
	char text[256];
};

/* The gated quantity that the first @length bytes of @name stand for, or -1. */
int quantity_find(const char *name, size_t length);
struct short_text quantity_names(void);

/* Reads a number with its unit, such as "250ms", into the unit of the quantity's key. */
bool quantity_parse(enum quantity quantity, const char *text, double *value);
/* The units that it accepts, as the end of a sentence. */
struct short_text quantity_forms(enum quantity quantity);
/* The unit of its key. */
const char *quantity_unit(enum quantity quantity);

/* For the eye: four digits and a unit. */
struct short_text quantity_format(enum quantity quantity, double value);
/* For programs: a number in the unit of its key, or "null" for one that is not finite. */
struct short_text number_format(double value);

#endif
