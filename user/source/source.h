/* SPDX-License-Identifier: MIT */
/* A source reads one interface of one card into that card's record. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "base/dir.h"
#include "device/card.h"
#include "model/record.h"

/* What reading costs the card, which decides when and on which thread it is done. */
enum source_class {
	SOURCE_PASSIVE, /* safe while the card sleeps, and never blocks */
	SOURCE_SENSOR,	/* wakes the card or keeps it awake, and may block */
	SOURCE_SLOW,	/* the same, but takes a second or so, and is never waited for */
	SOURCE_CLASS_COUNT
};

struct source_context {
	const struct card *card;
	struct dir *device; /* the bus device's directory */
	void *state;	    /* the source's own, zeroed at first */
	uint64_t now_ns;
};

/* The sources of one class are read in turn, never two at once. */
struct source {
	enum source_class class;
	size_t state_size;
	bool (*serves)(const struct card *card); /* NULL: every card */
	void (*read)(const struct source_context *context, struct drmscope_record *record);
	void (*release)(void *state); /* may be NULL */
};

/* In order of precedence, and ended by NULL. */
extern const struct source *const sources[];

extern const struct source amdgpu_load_source;
extern const struct source amdgpu_memory_source;
extern const struct source hwmon_source;

/* A file that holds one number. */
struct source_file {
	const char *name;
	enum drmscope_metric metric;
	double per_unit; /* the file's units in one of the metric's; unused for whole numbers */
};

/* Records the file's number, or why there is none. @label is NULL but for a family's member. */
void source_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		      const struct source_file *file, const char *label);

/* Records the reason for @err, which a function of base/dir.h returned for the file @name. */
void source_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err);

bool source_is_amdgpu(const struct card *card);

#endif
