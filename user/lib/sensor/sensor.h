/* SPDX-License-Identifier: MIT */
/* A source reads one interface of one card into that card's record. */
#ifndef SENSOR_SENSOR_H
#define SENSOR_SENSOR_H

#include "base/clock.h"
#include "base/dir.h"
#include "device/card.h"
#include "model/record.h"

/* What reading costs the card, which decides when and on which thread it is done. */
enum sensor_class {
	SENSOR_PASSIVE, /* safe while the card sleeps, and never blocks */
	SENSOR_WAKING,	/* wakes the card or keeps it awake, and may block */
	SENSOR_SLOW,	/* the same, but takes a second or so, and is never waited for */
	SENSOR_CLASS_COUNT
};

/*
 * Slow sources are read no more often than this. A process cannot end while one of its threads is
 * in such a read, so it should be in one only part of the time.
 */
#define SENSOR_SLOW_PERIOD_NS (3 * NS_PER_SEC)

struct sensor_context {
	const struct card *card;
	struct dir *device; /* the bus device's directory */
	void *state;	    /* the source's own, zeroed at first */
	uint64_t now_ns;
};

/* The sources of one class are read in turn, never two at once. */
struct sensor {
	const char *name; /* of the interface, for doctor; NULL if it has nothing to check */
	const char *
		remedy; /* for a lack of permission or of a library; NULL if root is the only one */
	enum sensor_class class;
	size_t state_size;
	enum driver_api apis;			 /* the card must have one of these; 0: any card */
	bool (*serves)(const struct card *card); /* a further condition; may be NULL */
	void (*read)(const struct sensor_context *context, struct drmscope_record *record);
	void (*release)(void *state); /* may be NULL */
};

static inline bool sensor_serves(const struct sensor *source, const struct card *card)
{
	return (!source->apis || card_has_api(card, source->apis)) &&
	       (!source->serves || source->serves(card));
}

/* In order of precedence, and ended by NULL. */
extern const struct sensor *const all_sensors[];

extern const struct sensor amdgpu_load_sensor;
extern const struct sensor amdgpu_memory_sensor;
extern const struct sensor clock_table_sensor;
extern const struct sensor cpufreq_sensor;
extern const struct sensor devfreq_sensor;
extern const struct sensor ecc_sensor;
extern const struct sensor gfxoff_sensor;
extern const struct sensor gpu_metrics_sensor;
extern const struct sensor hwmon_sensor;
extern const struct sensor i915_pmu_sensor;
extern const struct sensor intel_gt_sensor;
extern const struct sensor nvml_sensor;
extern const struct sensor nvml_traffic_sensor;
extern const struct sensor pcie_bw_sensor;
extern const struct sensor pcie_link_sensor;
extern const struct sensor rapl_sensor;
extern const struct sensor thermal_sensor;
extern const struct sensor topology_sensor;
extern const struct sensor xe_pmu_sensor;

/*
 * Whether to look for files that were missing, on this the next of *@readings. A driver may add
 * them just after its node, and hardly ever later, so the looks get rarer and rarer.
 */
bool sensor_should_look(const struct sensor_context *context, uint64_t *readings);

/* A file that holds one number. */
struct sensor_file {
	const char *name;
	enum drmscope_metric metric;
	double per_unit; /* the file's units in one of the metric's */
};

/*
 * Records the file's number, or why there is none, unless the record has the figure already.
 * @label is NULL but for a family's member. Returns 0 or the error of the read.
 */
int sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		     const struct sensor_file *file, const char *label);

/* Reads a table of files, but for those with a bit in *@missing, which it sets as it finds out. */
void sensor_read_files(struct drmscope_record *record, const char *source, struct dir *dir,
		       const struct sensor_file *files, size_t count, uint32_t *missing);

/* Records the reason for @err, which a function of base/dir.h returned for the file @name. */
void sensor_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err);

/* The same, but a file that the card lacks is left to the card's own reason. */
void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err);

/* Whether @err says that the card has no such reading, so that asking again is of no use. */
bool sensor_lacks(int err);

#endif
