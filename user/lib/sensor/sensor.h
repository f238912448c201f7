/* SPDX-License-Identifier: MIT */
/* A sensor reads one interface of one card into that card's record. */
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
 * The least time between two readings of slow sensors. A process cannot exit while one of its
 * threads is in such a read, so they must not follow each other without a break.
 */
#define SENSOR_SLOW_PERIOD_NS (3 * NS_PER_SEC)

struct sensor_context {
	const struct card *card;
	struct dir *device; /* the bus device's directory */
	void *state;	    /* the sensor's own, zeroed at first */
	uint64_t now_ns;
	bool rescan; /* look again for what was missing: at the 1st, 2nd, 4th, 8th... reading */
};

/* The sensors of one class are read in turn, never two at once. */
struct sensor {
	const char *name;   /* of the interface, for doctor; NULL if it has nothing to check */
	const char *remedy; /* for a missing permission or library; NULL means "run as root" */
	enum sensor_class class;
	size_t state_size;
	enum driver_api apis;			 /* the card must have one of these; 0: any card */
	bool (*serves)(const struct card *card); /* a further condition; may be NULL */
	void (*read)(const struct sensor_context *context, struct drmscope_record *record);
	void (*release)(void *state); /* may be NULL */
};

static inline bool sensor_serves(const struct sensor *sensor, const struct card *card)
{
	return (!sensor->apis || card_has_api(card, sensor->apis)) &&
	       (!sensor->serves || sensor->serves(card));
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

/* Files in a capture may be edited at any time, so only a live card's misses are cached. */
static inline struct dir *sensor_dir(const struct card *card, const char *path)
{
	return dir_cache_misses(dir_open("%s", path), card_is_live(card));
}

/* A file that holds one number. */
struct sensor_file {
	const char *name;
	enum drmscope_metric metric;
	double per_unit; /* the file's units in one of the metric's */
};

/*
 * Records the file's number, or why there is none, unless the record has the figure already.
 * @label names a family's member, or is NULL. Returns 0 or the error of the read.
 */
int sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		     const struct sensor_file *file, const char *label);

void sensor_read_files(struct drmscope_record *record, const char *source, struct dir *dir,
		       const struct sensor_file *files, size_t count);

struct labelled_file {
	char name[56];
	char label[32];
};

/* Files that are found by listing a directory. It is a sensor's state, or the first member of it.
 */
struct file_set {
	char path[CARD_PATH_MAX + 32];
	struct dir *dir;
	VEC(struct labelled_file) files;
};

/* Returns the sensor's set. If that is empty, a rescan calls @add for each entry in @subdir. */
struct file_set *file_set_find(const struct sensor_context *context, const char *base,
			       const char *subdir, int (*add)(const char *entry, void *set));
/* Adds the file whose name is @entry followed by @suffix, if it exists. */
int file_set_add(struct file_set *set, const char *entry, const char *suffix, const char *label);
/* Records each file's number as a member of the family @metric. */
void file_set_read(struct file_set *set, struct drmscope_record *record, const char *source,
		   enum drmscope_metric metric, double per_unit);
void file_set_release(void *state);

/* Records the reason for @err, which a function of base/dir.h returned for the file @name. */
void sensor_failed(struct drmscope_record *record, enum drmscope_metric metric, const char *label,
		   const char *name, int err);

/* The same, but records nothing for a file that the card lacks. */
void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err);

/* Whether @err says that the card has no such reading, as opposed to a failure. */
bool sensor_lacks(int err);

#endif
