/* SPDX-License-Identifier: MIT */
/* A sensor reads one interface of one card into that card's record. */
#ifndef SENSOR_SENSOR_H
#define SENSOR_SENSOR_H

#include "base/clock.h"
#include "device/card.h"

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

/* A file that holds one number. */
struct sensor_file {
	const char *name;
	enum drmscope_metric metric;
	double per_unit; /* the file's units in one of the metric's */
};

struct found_file {
	const struct sensor_file *kind;
	char name[56];
	char label[32];
	int64_t limit; /* of temperature, which is read only once; 0 until then */
};

/* One sensor on one card. */
struct sensor_context {
	const struct sensor *sensor;
	const struct card *card;
	struct dir *device; /* the bus device's directory */
	void *state;	    /* the sensor's own, zeroed at first */
	uint64_t now_ns;
	bool rescan;	 /* look again for what was missing: at the 1st, 2nd, 4th, 8th... reading */
	struct dir *dir; /* what the sensor's find() has opened, and the files below that */
	VEC(struct found_file) files;
};

/* The sensors of one class are read in turn, never two at once. Only `read` is required. */
struct sensor {
	const char *name;   /* of the interface, for doctor; NULL if it has nothing to check */
	const char *remedy; /* for a missing permission or library; NULL means "run as root" */
	enum sensor_class class;
	size_t state_size;
	enum driver_api apis;			 /* the card must have one of these; 0: any card */
	bool (*serves)(const struct card *card); /* a further condition */
	void (*find)(struct sensor_context *context); /* at each rescan while `files` is empty */
	void (*read)(const struct sensor_context *context, struct drmscope_record *record);
	void (*release)(void *state);
};

static inline bool sensor_serves(const struct sensor *sensor, const struct card *card)
{
	return (!sensor->apis || card_has_api(card, sensor->apis)) &&
	       (!sensor->serves || sensor->serves(card));
}

/* Takes one reading on this thread, with a state of its own. Returns 0 or -ENOMEM. */
int sensor_read_once(const struct sensor *sensor, const struct card *card,
		     struct drmscope_record *record);

/* In order of precedence, and ended by NULL. */
extern const struct sensor *const all_sensors[];

extern const struct sensor amdgpu_load_sensor;
extern const struct sensor amdgpu_memory_sensor;
extern const struct sensor amdgpu_uuid_sensor;
extern const struct sensor clock_table_sensor;
extern const struct sensor cpufreq_sensor;
extern const struct sensor devfreq_sensor;
extern const struct sensor ecc_sensor;
extern const struct sensor gfxoff_sensor;
extern const struct sensor gpu_metrics_sensor;
extern const struct sensor hwmon_sensor;
extern const struct sensor i915_pmu_sensor;
extern const struct sensor intel_gt_sensor;
extern const struct sensor intel_memory_sensor;
extern const struct sensor intel_npu_sensor;
extern const struct sensor nvml_sensor;
extern const struct sensor nvml_traffic_sensor;
extern const struct sensor partitions_sensor;
extern const struct sensor pcie_bw_sensor;
extern const struct sensor pcie_link_sensor;
extern const struct sensor rapl_sensor;
extern const struct sensor soc_load_sensor;
extern const struct sensor thermal_sensor;
extern const struct sensor topology_sensor;
extern const struct sensor xe_pmu_sensor;

/* False if memory ran out. The context must be closed either way. */
bool sensor_open(struct sensor_context *context, const struct sensor *sensor,
		 const struct card *card, struct dir *device);
void sensor_read(struct sensor_context *context, uint64_t now_ns, bool rescan,
		 struct drmscope_record *record);
void sensor_close(struct sensor_context *context);

/* For find(). Adds the file that is named @match followed by @kind's name, if there is one. */
void sensor_add_file(struct sensor_context *context, const struct match *match,
		     const struct sensor_file *kind, const char *label);
/* A read() that gives each of those files as a member of a family. */
void sensor_read_found(const struct sensor_context *context, struct drmscope_record *record);

/*
 * Records the file's number, or why there is none, unless the record has the figure already.
 * @label names a family's member, or is NULL.
 */
void sensor_read_file(struct drmscope_record *record, const char *source, struct dir *dir,
		      const struct sensor_file *file, const char *label);

/* Records VRAM's size and use. Either may be UINT64_MAX, for one that is not known. */
void sensor_record_memory(struct drmscope_record *record, const char *source, uint64_t used,
			  uint64_t total);

/* The previous reading of a file that counts time. */
struct time_counter {
	uint64_t count;
	uint64_t read_ns; /* 0 if there is none */
};

/* Records the share of the time since @previous that @file has counted. Its unit is the second. */
void sensor_read_share(const struct sensor_context *context, struct dir *dir,
		       const struct sensor_file *file, const char *label,
		       struct time_counter *previous, struct drmscope_record *record);

/*
 * Records the reason for @err, which a function of base/dir.h returned for the file @name. Records
 * nothing for a file that the card lacks.
 */
void sensor_note_error(struct drmscope_record *record, enum drmscope_metric metric,
		       const char *label, const char *name, int err);

/* energy.c: turning a card's energy counter into power, and into a total that never falls. */

/* A zeroed one is ready for use. */
struct energy_meter {
	const char *counter; /* the name of the one last read */
	uint64_t count;
	uint64_t read_ns;
	double joules;
};

struct energy_reading {
	const char *source;
	const char *counter; /* a constant; NULL if the counter could not be read */
	uint64_t count;
	double per_joule;
	uint64_t wraps_at;   /* 0 if it does not */
	uint64_t max_gap_ns; /* a longer gap between readings may hide a wrap; 0 for no limit */
};

/* Records the total, and the power unless the record has it already. */
void energy_update(struct energy_meter *meter, const struct sensor_context *context,
		   const struct energy_reading *reading, struct drmscope_record *record);

/*
 * reader.c: one card's sensors of one class, with their latest values. Those that may block are
 * read on a thread, so that a slow or resetting card delays neither the report nor another card.
 */

struct sensors;

/* NULL if memory has run out. */
struct sensors *sensors_new(const struct card *card, enum sensor_class class);
void sensors_free(struct sensors *sensors);

/* Starts a reading, unless one is still under way or the sensors are slow and were just read. */
void sensors_request(struct sensors *sensors);

/*
 * Waits until @deadline_ns at most for the reading, and returns the latest values and when they
 * were read; NULL and 0 if there are none yet. They are valid until the next request.
 */
const struct drmscope_record *sensors_collect(struct sensors *sensors, uint64_t deadline_ns,
					      uint64_t *read_ns);

/* When the last reading ended: @now_ns while one is under way, and 0 if there has been none. */
uint64_t sensors_quiet_since(struct sensors *sensors, uint64_t now_ns);

#endif
