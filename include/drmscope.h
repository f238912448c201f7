/* SPDX-License-Identifier: MIT */
/*
 * libdrmscope: how busy each GPU is, who used it and who waited.
 *
 * Open a monitor, then take a snapshot whenever you want figures. A snapshot is a tree of
 * records (the report, its devices, their rings, processes and cgroups), and a record is a list
 * of values. A value is a figure with its source, or the reason why there is none.
 *
 * Functions that return int give 0 or a negative errno. The library never prints or exits. A
 * monitor and all that it lends out belong to one thread at a time; monitors are independent.
 */
#ifndef DRMSCOPE_H
#define DRMSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DRMSCOPE_VERSION "0.1.0"
#define DRMSCOPE_PIN_DIR "/sys/fs/bpf/drmscope"

/* Enumerations and structures grow only at the end. */

enum drmscope_reason {
	DRMSCOPE_NO_SUCH_READING, /* first, so that zeroed memory is not a value */
	DRMSCOPE_VALID,
	DRMSCOPE_NOT_BUILT_IN,
	DRMSCOPE_DRIVER_HAS_NO_COUNTER,
	DRMSCOPE_NO_CARD,
	DRMSCOPE_NO_COUNTER_FOR_CARD,
	DRMSCOPE_ADDRESS_NOT_REPORTED,
	DRMSCOPE_LIBRARY_NOT_FOUND,
	DRMSCOPE_NO_PREVIOUS_READING,
	DRMSCOPE_QUERY_FAILED,
	DRMSCOPE_PERMISSION_DENIED,
	DRMSCOPE_SUSPENDED,
};

/** drmscope_reason_name() - The reason as the JSON report spells it, or NULL if unknown. */
const char *drmscope_reason_name(enum drmscope_reason reason);

/* What a record describes. */
enum drmscope_scope {
	DRMSCOPE_SCOPE_REPORT,
	DRMSCOPE_SCOPE_DEVICE,
	DRMSCOPE_SCOPE_RING,
	DRMSCOPE_SCOPE_PROCESS,
	DRMSCOPE_SCOPE_CGROUP,
};

/* Each is named after its key in the JSON report; drmscope_metric_info() describes it. */
enum drmscope_metric {
	DRMSCOPE_TIME,
	DRMSCOPE_INTERVAL_NS,
	DRMSCOPE_COUNTING_SINCE,
	DRMSCOPE_ID,
	DRMSCOPE_CARD,
	DRMSCOPE_DRIVER,
	DRMSCOPE_KIND,
	DRMSCOPE_PID,
	DRMSCOPE_NAME,
	DRMSCOPE_CGROUP,
	DRMSCOPE_PATH,
	DRMSCOPE_ENGINE,
	DRMSCOPE_STATE,
	DRMSCOPE_EXITED,
	DRMSCOPE_REMOVED,
	DRMSCOPE_OUTSIDE_NAMESPACE,
	DRMSCOPE_BYPASSES_SCHEDULER,
	DRMSCOPE_UNIT,
	DRMSCOPE_RUNTIME,
	DRMSCOPE_CONTAINER_ID,
	DRMSCOPE_CONTAINER,
	DRMSCOPE_POD_UID,
	DRMSCOPE_POD,
	DRMSCOPE_NAMESPACE,
	DRMSCOPE_SLURM_JOB,
	DRMSCOPE_LOST_EVENTS,
	DRMSCOPE_BUSY_PERCENT,
	DRMSCOPE_BUSY_NS,
	DRMSCOPE_BUSY_ACCURACY,
	DRMSCOPE_ENGINES_NS,
	DRMSCOPE_COPY_NS,
	DRMSCOPE_COMPUTE_UNITS_OCCUPIED,
	DRMSCOPE_JOBS,
	DRMSCOPE_ERRORS,
	DRMSCOPE_ERRORS_BY_CAUSE,
	DRMSCOPE_QUEUED,
	DRMSCOPE_RUNNING,
	DRMSCOPE_RUNNING_FOR_NS,
	DRMSCOPE_OWNER_PID,
	DRMSCOPE_OWNER_NAME,
	DRMSCOPE_WAIT_NS,
	DRMSCOPE_WAIT_OTHERS_NS,
	DRMSCOPE_JOB_P50_NS,
	DRMSCOPE_JOB_P99_NS,
	DRMSCOPE_JOB_MAX_NS,
	DRMSCOPE_WAIT_P50_NS,
	DRMSCOPE_WAIT_P99_NS,
	DRMSCOPE_WAIT_MAX_NS,
	DRMSCOPE_DRIVER_BUSY_PERCENT,
	DRMSCOPE_UNATTRIBUTED_PERCENT,
	DRMSCOPE_MEMORY_BUSY_PERCENT,
	DRMSCOPE_MEDIA_BUSY_PERCENT,
	DRMSCOPE_IDLE_RESIDENCY_PERCENT,
	DRMSCOPE_GFXOFF_STATE,
	DRMSCOPE_MEMORY_USED_BYTES,
	DRMSCOPE_MEMORY_TOTAL_BYTES,
	DRMSCOPE_VISIBLE_MEMORY_USED_BYTES,
	DRMSCOPE_VISIBLE_MEMORY_TOTAL_BYTES,
	DRMSCOPE_GTT_USED_BYTES,
	DRMSCOPE_GTT_TOTAL_BYTES,
	DRMSCOPE_MEMORY_BYTES_PER_SECOND,
	DRMSCOPE_ECC_CORRECTED_ERRORS,
	DRMSCOPE_ECC_UNCORRECTED_ERRORS,
	DRMSCOPE_TEMPERATURE_CELSIUS,
	DRMSCOPE_TEMPERATURES_CELSIUS,
	DRMSCOPE_CRITICAL_TEMPERATURES_CELSIUS,
	DRMSCOPE_EMERGENCY_TEMPERATURES_CELSIUS,
	DRMSCOPE_FANS_RPM,
	DRMSCOPE_FAN_PERCENT,
	DRMSCOPE_POWER_WATTS,
	DRMSCOPE_POWER_CAP_WATTS,
	DRMSCOPE_RAIL_POWERS_WATTS,
	DRMSCOPE_VOLTAGES_VOLTS,
	DRMSCOPE_ENERGY_JOULES,
	DRMSCOPE_ESTIMATED_ENERGY_JOULES,
	DRMSCOPE_CLOCKS_HERTZ,
	DRMSCOPE_CPU_CLOCKS_HERTZ,
	DRMSCOPE_PERFORMANCE_LEVEL,
	DRMSCOPE_THROTTLED,
	DRMSCOPE_THROTTLE_REASONS,
	DRMSCOPE_PCIE_GENERATION,
	DRMSCOPE_PCIE_LANES,
	DRMSCOPE_PCIE_BYTES_PER_SECOND,
	DRMSCOPE_SENSOR_AGE_NS,
	DRMSCOPE_BLOCK_SAMPLES,
	DRMSCOPE_BLOCKS_PERCENT,
};

/* Which member of a value holds the figure. */
enum drmscope_type {
	DRMSCOPE_TYPE_U64,
	DRMSCOPE_TYPE_REAL,
	DRMSCOPE_TYPE_TEXT,
	DRMSCOPE_TYPE_BOOL, /* in u64 */
	DRMSCOPE_TYPE_TIME, /* in u64: nanoseconds since 1970 */
};

enum drmscope_unit {
	DRMSCOPE_UNIT_NONE,
	DRMSCOPE_UNIT_PERCENT,
	DRMSCOPE_UNIT_NS,
	DRMSCOPE_UNIT_BYTES,
	DRMSCOPE_UNIT_CELSIUS,
	DRMSCOPE_UNIT_WATTS,
	DRMSCOPE_UNIT_JOULES,
	DRMSCOPE_UNIT_VOLTS,
	DRMSCOPE_UNIT_HERTZ,
	DRMSCOPE_UNIT_RPM,
	DRMSCOPE_UNIT_BYTES_PER_SECOND,
};

enum drmscope_metric_kind {
	DRMSCOPE_IDENTITY, /* says what the record is about */
	DRMSCOPE_GAUGE,
	DRMSCOPE_COUNTER,
};

/**
 * struct drmscope_metric_info - A row of the table of metrics.
 * @key:    its name in JSON and CSV
 * @scopes: a bit, 1 << scope, for each kind of record that can have it
 * @type:   how its values are stored
 * @unit:   their unit
 * @kind:   whether it identifies, measures or accumulates
 * @help:   one sentence on what it means
 * @family: what its labels tell apart, such as "sensor"; NULL if it has a single value
 */
struct drmscope_metric_info {
	const char *key;
	unsigned int scopes;
	enum drmscope_type type;
	enum drmscope_unit unit;
	enum drmscope_metric_kind kind;
	const char *help;
	const char *family;
};

/** drmscope_metric_info() - Describe a metric. They count up from 0; NULL past the last. */
const struct drmscope_metric_info *drmscope_metric_info(enum drmscope_metric metric);

/**
 * struct drmscope_value - A figure, or the reason why there is none.
 * @next:   the record's next value; a family's members are neighbours
 * @metric: what was measured
 * @reason: DRMSCOPE_VALID, or why the figure is absent
 * @label:  the member of a family; NULL for a single value, or a family that is absent or empty
 * @source: where a figure came from; NULL for one that is absent or that identifies
 * @detail: a sentence on why a figure is absent; NULL for a valid one
 * @u64:    the figure, for the types U64, BOOL and TIME
 * @real:   the figure, for the type REAL
 * @text:   the figure, for the type TEXT. Names are untrusted bytes, and need not be UTF-8.
 */
struct drmscope_value {
	const struct drmscope_value *next;
	enum drmscope_metric metric;
	enum drmscope_reason reason;
	const char *label;
	const char *source;
	const char *detail;
	uint64_t u64;
	double real;
	const char *text;
};

struct drmscope_record;

/** drmscope_record_values() - A record's first value. They are in the order of their metrics. */
const struct drmscope_value *drmscope_record_values(const struct drmscope_record *record);

/** drmscope_record_get() - A metric's first value, or NULL if it does not apply to the record. */
const struct drmscope_value *drmscope_record_get(const struct drmscope_record *record,
						 enum drmscope_metric metric);

/** drmscope_record_first() - A report's first device, or a device's first ring and so on. */
const struct drmscope_record *drmscope_record_first(const struct drmscope_record *parent,
						    enum drmscope_scope scope);

/** drmscope_record_next() - The next record of the same parent and scope, or NULL. */
const struct drmscope_record *drmscope_record_next(const struct drmscope_record *record);

enum drmscope_log_level {
	DRMSCOPE_LOG_ERROR,  /* why the current call fails */
	DRMSCOPE_LOG_ADVICE, /* what is missing and what would give it; said once */
	DRMSCOPE_LOG_DEBUG,
};

/* Receives one message, without a final newline, on the thread that called the library. */
typedef void (*drmscope_log_fn)(void *context, enum drmscope_log_level level, const char *message);

#define DRMSCOPE_NO_BLOCKS (1U << 0) /* never sample registers */

/**
 * struct drmscope_options - How to open a monitor. Zero means the default; strings are copied.
 * @size:          sizeof(struct drmscope_options), as the caller compiled it
 * @sysroot:       read sys/ and proc/ below this directory, open no device and load no BPF
 * @pin_dir:       where the pinned state is; DRMSCOPE_PIN_DIR by default
 * @cgroup_root:   the host's cgroup tree; cgroups then have the host's paths in any namespace
 * @log:           where messages go; nowhere by default
 * @log_context:   passed to @log
 * @block_rate_hz: register samples a second while there is work; 100 by default
 * @flags:         DRMSCOPE_NO_BLOCKS
 */
struct drmscope_options {
	size_t size;
	const char *sysroot;
	const char *pin_dir;
	const char *cgroup_root;
	drmscope_log_fn log;
	void *log_context;
	uint32_t block_rate_hz;
	uint32_t flags;
};

struct drmscope;

/**
 * drmscope_open() - Find the cards. Counting starts with the first snapshot.
 * @options: may be NULL
 * @monitor: receives the monitor, to be given to drmscope_close()
 *
 * A machine with no card is no error, since one may appear later.
 */
int drmscope_open(const struct drmscope_options *options, struct drmscope **monitor);

/** drmscope_close() - Free a monitor and all that it lent out. Accepts NULL. */
void drmscope_close(struct drmscope *monitor);

/** drmscope_device_count() - How many cards there were when the monitor last looked. */
size_t drmscope_device_count(const struct drmscope *monitor);

/**
 * drmscope_select_device() - Limit snapshots to a card. Each call adds one.
 * @monitor: the monitor
 * @name:    an index, "card1", "renderD129", a node's path or a PCI address
 *
 * Return: 0, -ENODEV if no card has that name, or -ENOMEM.
 */
int drmscope_select_device(struct drmscope *monitor, const char *name);

/** drmscope_select_pid() - List only this process, and its cgroup. Each call adds one. */
int drmscope_select_pid(struct drmscope *monitor, int pid);

/** drmscope_select_cgroup() - List only this subtree, and its processes. Each call adds one. */
int drmscope_select_cgroup(struct drmscope *monitor, const char *path);

/**
 * drmscope_snapshot() - Read everything. Rates cover the time since the previous call.
 * @monitor: the monitor
 * @report:  receives the report's record, which is valid until the next call
 *
 * A figure that cannot be read is no error: its value has the reason.
 *
 * Return: 0 or -ENOMEM.
 */
int drmscope_snapshot(struct drmscope *monitor, const struct drmscope_record **report);

#define DRMSCOPE_ATTACH_REPLACE (1U << 0) /* discard whatever is pinned, and start again */

/**
 * drmscope_attach() - Pin the counting in the kernel, where it goes on with no process.
 * @options: its @pin_dir and @log are used; may be NULL
 * @group:   the id of a group that may read the counts, or -1
 * @flags:   DRMSCOPE_ATTACH_REPLACE
 *
 * Return: 0; -EALREADY if it was pinned before, which is left counting; -EPROTO if pins of another
 * layout are in the way; or another negative errno.
 */
int drmscope_attach(const struct drmscope_options *options, int64_t group, unsigned int flags);

/** drmscope_detach() - Remove the pinned state. Return: 0, -ENOENT if there is none, or -errno. */
int drmscope_detach(const struct drmscope_options *options);

#ifdef __cplusplus
}
#endif

#endif
