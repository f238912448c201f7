/* SPDX-License-Identifier: MIT */
/*
 * libdrmscope: how busy each GPU is, who used it and who waited.
 *
 * Open a monitor, then take a snapshot whenever you want figures. A snapshot is a tree of
 * records (the report, its devices, their rings, partitions, processes and cgroups), and a record
 * is a list of values. A value is a figure with its source, or the reason why there is none.
 *
 * Functions that return int give 0 or a negative errno. The library never prints or exits.
 *
 * Threads: a monitor and its watches belong to one thread at a time, which need not be the one
 * that opened it. Monitors are independent of each other. Any number of threads may read a report
 * or a device's properties at once, for as long as those are valid. The library's own threads block
 * all signals and never call the program's callbacks. They do not survive fork(), so a child opens
 * its own monitor. A callback must not call into the monitor that called it, nor into its watches.
 *
 * The "pins" are the files in the BPF file system by which drmscope_attach() keeps the BPF programs
 * and their totals in the kernel. A "watch" receives an event for each job that ends. A "family" is
 * a metric that has several labelled values, such as the temperatures.
 */
#ifndef DRMSCOPE_H
#define DRMSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

#define DRMSCOPE_VERSION "0.2.0"
#define DRMSCOPE_PIN_DIR "/sys/fs/bpf/drmscope"

/*
 * Enumerations and structures grow only at the end, so be ready for values that this header lacks.
 * The caller allocates only struct drmscope_options, which has a member for its size.
 */

/** drmscope_version() - DRMSCOPE_VERSION of the library that is running. */
const char *drmscope_version(void);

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
	DRMSCOPE_SCOPE_PARTITION, /* a part of a device; below it are the processes that use it */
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
	DRMSCOPE_UNPLACED_LOST_EVENTS,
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
	DRMSCOPE_INSTANCE,
	DRMSCOPE_UID,
	DRMSCOPE_USER,
	DRMSCOPE_IDLE_NS,
	DRMSCOPE_UUID,
	DRMSCOPE_PARTITION,
	DRMSCOPE_GPU_INSTANCE,
	DRMSCOPE_ACTIVITIES_PERCENT,
	DRMSCOPE_NVLINK_BYTES_PER_SECOND,
	DRMSCOPE_THROTTLED_NS,
	DRMSCOPE_REMAPPED_ROWS,
	DRMSCOPE_ROW_REMAPPING_PENDING,
	DRMSCOPE_ROW_REMAPPING_FAILED,
	DRMSCOPE_XID_ERRORS,
	DRMSCOPE_DRIVER_PROCESS_COUNT,
	DRMSCOPE_POWER_INCLUDES_CPU,
	DRMSCOPE_HAS_CARD_OPEN,
	DRMSCOPE_FIRST_JOB_AGE_NS,
	DRMSCOPE_EVICTIONS,
	DRMSCOPE_EVICTIONS_BY_CAUSE,
	DRMSCOPE_EVICTED_NS,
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
 * @family: what its labels name, such as "sensor"; NULL if it has a single value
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

/** drmscope_metric_find() - Look a metric up by its key. Return: 0 or -ENOENT. */
int drmscope_metric_find(const char *key, enum drmscope_metric *metric);

/**
 * struct drmscope_value - A figure, or the reason why there is none.
 * @next:   the record's next value; a family's members are consecutive
 * @metric: what was measured
 * @reason: DRMSCOPE_VALID, or why the figure is absent
 * @label:  the member of a family; NULL for a single value, or a family that is absent or empty
 * @source: where a figure came from; NULL if it is absent, or of the kind DRMSCOPE_IDENTITY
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

/**
 * drmscope_record_u64() - Read a figure of the type U64 or TIME.
 * @record: the record
 * @metric: the metric
 * @label:  the member of a family; NULL for a metric that has a single value
 * @value:  receives the figure, and is left unchanged on failure
 *
 * Return: 0; -EINVAL if the metric has another type, or @label does not suit it; or -ENODATA if the
 * record has no such figure, in which case drmscope_record_get() gives the reason if there is one.
 */
int drmscope_record_u64(const struct drmscope_record *record, enum drmscope_metric metric,
			const char *label, uint64_t *value);

/** drmscope_record_real() - The same for the type REAL. */
int drmscope_record_real(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, double *value);

/** drmscope_record_bool() - The same for the type BOOL. */
int drmscope_record_bool(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, bool *value);

/** drmscope_record_text() - The same for the type TEXT. The text belongs to the record. */
int drmscope_record_text(const struct drmscope_record *record, enum drmscope_metric metric,
			 const char *label, const char **value);

/**
 * drmscope_record_copy() - Copy a record and all records below it, to keep them.
 * @record: a report, or any record in one
 * @copy:   receives the copy, to be given to drmscope_record_free(); it needs no monitor
 *
 * Return: 0 or -ENOMEM.
 */
int drmscope_record_copy(const struct drmscope_record *record, struct drmscope_record **copy);

/** drmscope_record_free() - Free a record that the caller owns. Accepts NULL. */
void drmscope_record_free(struct drmscope_record *record);

/**
 * drmscope_report_write_json() - Write a report as one line, as `drmscope stat --json` does.
 * @report: the report
 * @out:    the stream, which is not flushed
 *
 * It allocates nothing. Each byte of a name that is not UTF-8 is written as U+FFFD.
 *
 * Return: 0, or -EIO if the stream's error flag is set.
 */
int drmscope_report_write_json(const struct drmscope_record *report, FILE *out);

#define DRMSCOPE_JSON_MAX_BYTES (64 << 20)

/**
 * drmscope_report_read_json() - Read back a line that drmscope_report_write_json() wrote.
 * @text:    the line, which need not end in a NUL
 * @length:  its length, at most DRMSCOPE_JSON_MAX_BYTES
 * @report:  receives the report, to be given to drmscope_record_free(); NULL on failure
 * @message: receives the cause of a failure, such as "it is cut off". On success it is empty, or
 *           warns that a later release wrote the report in a newer schema.
 * @size:    the size of @message, which may be 0
 *
 * Unknown keys are skipped. The JSON has sources only for a device's own figures, so in the other
 * records they are NULL. The first call loads json-c.
 *
 * Return: 0; -EBADMSG if @text is not a report or is too long; -ELIBACC if json-c is not installed;
 * or -ENOMEM.
 */
int drmscope_report_read_json(const char *text, size_t length, struct drmscope_record **report,
			      char *message, size_t size);

enum drmscope_log_level {
	DRMSCOPE_LOG_ERROR,  /* why the current call fails */
	DRMSCOPE_LOG_ADVICE, /* what is missing and how to get it; each is logged once */
	DRMSCOPE_LOG_DEBUG,
};

/* Receives one message, without a final newline, on the thread that called the library. */
typedef void (*drmscope_log_fn)(void *context, enum drmscope_log_level level, const char *message);

/* Never sample amdgpu's registers, which give the activity of its hardware blocks. */
#define DRMSCOPE_NO_BLOCKS (1U << 0)
/* Sample them in short bursts, which keep the chip out of GFXOFF for under 4 % of the time. */
#define DRMSCOPE_SPARSE_BLOCKS (1U << 1)
/* A seccomp filter kills callers of bpf(), so drmscope_check_sources() must not try that call. */
#define DRMSCOPE_BPF_KILLS (1U << 2)
/* A command is being measured: read NVIDIA's cards whenever they are awake, which keeps them so. */
#define DRMSCOPE_MEASURES_COMMAND (1U << 3)

/**
 * struct drmscope_options - How to open a monitor. Zero means the default; strings are copied.
 * @size:          sizeof(struct drmscope_options), as the caller compiled it
 * @sysroot:       read sys/ and proc/ below this directory, open no device and load no BPF
 * @pin_dir:       where the pins are; by default $DRMSCOPE_PIN_DIR, or else DRMSCOPE_PIN_DIR
 * @cgroup_root:   the host's cgroup tree; cgroups then have the host's paths in any namespace
 * @log:           where messages go; nowhere by default
 * @log_context:   passed to @log
 * @block_rate_hz: register samples a second while there is work; 100 by default, or 1000 within
 *                 the bursts of DRMSCOPE_SPARSE_BLOCKS
 * @flags:         DRMSCOPE_NO_BLOCKS, DRMSCOPE_SPARSE_BLOCKS, DRMSCOPE_BPF_KILLS and
 *                 DRMSCOPE_MEASURES_COMMAND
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

/** drmscope_close() - Free a monitor and its latest report. Accepts NULL. */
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
 * Return: 0, or a negative errno such as -ENOMEM or -EMFILE. The previous report is freed even on
 * failure.
 */
int drmscope_snapshot(struct drmscope *monitor, const struct drmscope_record **report);

/**
 * drmscope_skip_idle() - Check cheaply whether a snapshot would find any work.
 * @monitor: the monitor
 *
 * If the latest snapshot showed no work, and since then no job has run and no process has a card
 * open, this counts the time up to now as idle, at the power that was last read. The next report's
 * interval then begins here. The latest report stays valid. Sensors are not read, and a card that
 * has been added is not noticed until it has work.
 *
 * Return: true if it has done so; false if there may be work, or if only a snapshot can tell.
 */
bool drmscope_skip_idle(struct drmscope *monitor);

/** drmscope_device_selected() - Whether snapshots cover the card with this index. */
bool drmscope_device_selected(const struct drmscope *monitor, size_t index);

/* Which members of a property hold its value. */
enum drmscope_property_type {
	DRMSCOPE_PROPERTY_BOOL,	     /* u64 */
	DRMSCOPE_PROPERTY_U32,	     /* u64 */
	DRMSCOPE_PROPERTY_U64,	     /* u64 */
	DRMSCOPE_PROPERTY_FLOAT,     /* real */
	DRMSCOPE_PROPERTY_STRING,    /* text */
	DRMSCOPE_PROPERTY_U32_RANGE, /* from u64 to most */
	DRMSCOPE_PROPERTY_U64_RANGE, /* from u64 to most */
	DRMSCOPE_PROPERTY_BYTES,     /* bytes and size */
};

/**
 * struct drmscope_property - A fact about a card, such as its model, that is not a measurement.
 * @name:   such as "compute_units" or "firmware.smc"
 * @type:   which of the members below hold the value
 * @reason: DRMSCOPE_VALID, or why the value is unknown
 * @detail: a sentence on why it is unknown; NULL for a valid one
 * @u64:    a whole number, or the lower end of a range
 * @most:   the upper end of a range
 * @real:   a float
 * @text:   a string
 * @bytes:  a byte array
 * @size:   its length
 */
struct drmscope_property {
	const char *name;
	enum drmscope_property_type type;
	enum drmscope_reason reason;
	const char *detail;
	uint64_t u64;
	uint64_t most;
	double real;
	const char *text;
	const uint8_t *bytes;
	size_t size;
};

/*
 * One card, with its properties as they were when the handle was opened. It keeps no device file
 * open, and may outlive the monitor.
 */
struct drmscope_device;

/**
 * drmscope_device_open() - Read a card's properties, without waking it.
 * @monitor: the monitor
 * @name:    as for drmscope_select_device(); of several cards that match, the first
 * @device:  receives the handle, to be given to drmscope_device_close()
 *
 * Return: 0, -ENODEV if no card has that name, or -ENOMEM.
 */
int drmscope_device_open(const struct drmscope *monitor, const char *name,
			 struct drmscope_device **device);

/** drmscope_device_open_index() - The same by index, from 0 in order of address. */
int drmscope_device_open_index(const struct drmscope *monitor, size_t index,
			       struct drmscope_device **device);

/** drmscope_device_open_fd() - The same by an open DRM node, which stays the caller's. */
int drmscope_device_open_fd(const struct drmscope *monitor, int fd,
			    struct drmscope_device **device);

/** drmscope_device_close() - Free a handle and its properties. Accepts NULL. */
void drmscope_device_close(struct drmscope_device *device);

/** drmscope_device_property() - A property by index. They count up from 0; NULL past the last. */
const struct drmscope_property *drmscope_device_property(const struct drmscope_device *device,
							 size_t index);

/** drmscope_device_find_property() - A property by name, or NULL if there is none so named. */
const struct drmscope_property *drmscope_device_find_property(const struct drmscope_device *device,
							      const char *name);

/** drmscope_device_record() - The card's record in @report, or NULL if the report lacks it. */
const struct drmscope_record *drmscope_device_record(const struct drmscope_device *device,
						     const struct drmscope_record *report);

/**
 * drmscope_device_read() - One of a card's figures in a snapshot.
 * @device: the card
 * @report: from drmscope_snapshot()
 * @metric: such as DRMSCOPE_BUSY_PERCENT, DRMSCOPE_TEMPERATURE_CELSIUS or DRMSCOPE_POWER_WATTS
 *
 * Return: the figure, or the reason why there is none. It is never NULL, even if the card has been
 * removed, and is valid while both @device and @report are. For a family it is the first member.
 */
const struct drmscope_value *drmscope_device_read(const struct drmscope_device *device,
						  const struct drmscope_record *report,
						  enum drmscope_metric metric);

enum drmscope_check_status {
	DRMSCOPE_CHECK_WORKS,
	DRMSCOPE_CHECK_FAILS,
	DRMSCOPE_CHECK_NOT_OFFERED, /* the card or machine lacks this source, which is no fault */
	DRMSCOPE_CHECK_SKIPPED,	    /* the card is suspended, or the monitor reads a sysroot */
};

/**
 * struct drmscope_check - Whether one source works for this user on this machine.
 * @source: its name
 * @device: the card's id, or NULL for a source that all cards share
 * @status: the verdict
 * @reason: DRMSCOPE_VALID, or the reason that its figures would have
 * @detail: a sentence on what it gives, or on why it does not
 * @remedy: what would make it work; NULL if it does, or if nothing would
 */
struct drmscope_check {
	const char *source;
	const char *device;
	enum drmscope_check_status status;
	enum drmscope_reason reason;
	const char *detail;
	const char *remedy;
};

/* @check lasts only for the call. */
typedef void (*drmscope_check_fn)(void *context, const struct drmscope_check *check);

/**
 * drmscope_check_sources() - Try each source, the shared ones first, without waking a card.
 * @monitor: the monitor, whose selected cards are checked
 * @visit:   called for each source
 * @context: passed to @visit
 *
 * It calls bpf(), unless the monitor was opened with DRMSCOPE_BPF_KILLS.
 *
 * Return: 0 or -ENOMEM.
 */
int drmscope_check_sources(const struct drmscope *monitor, drmscope_check_fn visit, void *context);

/**
 * struct drmscope_capture_entry - A file or a symbolic link of a capture.
 * @path:   relative to the capture's root
 * @target: for a link, where it points, which is inside the capture; otherwise NULL
 * @bytes:  a file's contents
 * @size:   their length
 */
struct drmscope_capture_entry {
	const char *path;
	const char *target;
	const void *bytes;
	size_t size;
};

/* @entry lasts only for the call. A result other than 0 ends the capture. */
typedef int (*drmscope_capture_fn)(void *context, const struct drmscope_capture_entry *entry);

/**
 * drmscope_capture() - Read the files that describe the selected cards, for use as a sysroot.
 * @monitor: the monitor
 * @visit:   called once for each path
 * @context: passed to @visit
 *
 * Serial numbers are left out, and so is whatever would wake a card.
 *
 * Return: 0, -ENOMEM, or what @visit returned.
 */
int drmscope_capture(const struct drmscope *monitor, drmscope_capture_fn visit, void *context);

#define DRMSCOPE_NO_UID UINT32_MAX

/**
 * struct drmscope_job - A job that has ended. Times are by the kernel's CLOCK_MONOTONIC.
 * @device:     the id of its card
 * @ring:       the name of its ring
 * @engine:     the kind of that ring
 * @name:       the name of its process, as untrusted bytes; if @pid is 0, "kernel" or "unknown"
 * @context:    of its fence, modulo 2^32 or a higher power of two
 * @seqno:      of its fence, likewise
 * @queued_ns:  when it was submitted
 * @started_ns: when it started on the ring: after @run_ns, and after the previous job ended
 * @done_ns:    when it ended
 * @pid:        of its process, in the initial namespace; 0 if it belongs to no process
 * @failed:     it ended with an error
 * @watched:    it counts towards drmscope_watch_report()
 * @error:      why it failed, as a label of DRMSCOPE_ERRORS_BY_CAUSE, or NULL; a static string
 * @run_ns:     when the scheduler handed it to the driver; between @queued_ns and @started_ns
 * @label:      what a CUDA job ran, such as a kernel's mangled name, as untrusted bytes that are
 *              valid until drmscope_watch_close(); NULL for a job of the scheduler
 * @label_index: a small number that identifies @label within this watch
 * @ready_ns:   when its dependencies were met; @queued_ns unless the watch follows dependencies
 * @dependency: the context of the fence that it waited for last, or 0. If that is a fence of
 *              another job, it is that job's @context, or one less for the fence of its start.
 * @local_pid:  its process's pid in the caller's namespace; 0 if it has none there
 * @uid:        its process's user, or DRMSCOPE_NO_UID
 * @overlaps:   its ring runs several jobs at once, so it may have executed for only part of the
 *              time from @started_ns to @done_ns
 *
 * For a CUDA job (see drmscope_watch_inject()), @ring names its stream and process, @context is the
 * CUDA context, @seqno counts the jobs, @queued_ns is 0 unless it is known, and @pid is in the
 * caller's namespace.
 */
struct drmscope_job {
	const char *device;
	const char *ring;
	const char *engine;
	const char *name;
	uint64_t context;
	uint64_t seqno;
	uint64_t queued_ns;
	uint64_t started_ns;
	uint64_t done_ns;
	uint32_t pid;
	bool failed;
	bool watched;
	const char *error;
	uint64_t run_ns;
	const char *label;
	uint32_t label_index;
	uint64_t ready_ns;
	uint64_t dependency;
	uint32_t local_pid;
	uint32_t uid;
	bool overlaps;
};

/* Receives one job, which is valid during the call. */
typedef void (*drmscope_job_fn)(void *context, const struct drmscope_job *job);

struct drmscope_watch;

/**
 * drmscope_watch_open() - Start receiving an event for each job that ends on a monitor's cards.
 * @monitor: must outlive the watch
 * @opened:  receives the watch, to be given to drmscope_watch_close()
 *
 * Return: 0; -EBUSY if all the ring buffers of the pinned programs are in use and the caller may
 * not load its own programs; -ENOTSUP if single jobs cannot be followed; or another negative errno.
 * The log has the reason.
 */
int drmscope_watch_open(struct drmscope *monitor, struct drmscope_watch **opened);

/**
 * drmscope_watch_open_totals() - Open a watch that only reads totals, and so needs no bpf().
 * @monitor: must outlive the watch
 * @opened:  receives the watch, to be given to drmscope_watch_close()
 *
 * It counts the cgroups that are added to it; add "/" for all of them. It cannot follow a tree of
 * processes, it receives no jobs, and its descriptor is -1.
 *
 * Return: 0; -ENOTSUP if the monitor has no counts; or another negative errno.
 */
int drmscope_watch_open_totals(struct drmscope *monitor, struct drmscope_watch **opened);

/** drmscope_watch_close() - Free a watch, and release its ring buffer. Accepts NULL. */
void drmscope_watch_close(struct drmscope_watch *watch);

/** drmscope_watch_add_cgroup() - Also watch a subtree of cgroups; NULL is the caller's own. */
int drmscope_watch_add_cgroup(struct drmscope_watch *watch, const char *path);

/** drmscope_watch_begin() - Reset the totals, and forget the process tree. May be repeated. */
int drmscope_watch_begin(struct drmscope_watch *watch);

/**
 * drmscope_watch_become_root() - Watch the processes that the caller goes on to start.
 * @watch: the watch
 *
 * Call it once after each drmscope_watch_begin(), in a child of fork(); it is async-signal-safe.
 * Orphans stay in the tree only if that child is a subreaper.
 */
int drmscope_watch_become_root(struct drmscope_watch *watch);

/**
 * drmscope_watch_set_root() - Watch a running process and its descendants.
 * @watch: the watch
 * @pid:   the process
 *
 * Call it after drmscope_watch_begin(), in place of drmscope_watch_become_root(). Each process is
 * counted from the next job that it queues.
 *
 * Return: 0; -ENOTSUP if the watch has no stream or the caller is in a pid namespace; or -ENOMEM.
 */
int drmscope_watch_set_root(struct drmscope_watch *watch, uint32_t pid);

/** drmscope_watch_fd() - A descriptor that polls as readable when many jobs wait to be taken. */
int drmscope_watch_fd(const struct drmscope_watch *watch);

/**
 * drmscope_watch_poll() - Take the jobs that have ended, and bring the totals up to date.
 * @watch:   the watch
 * @receive: is called for each job, watched or not; may be NULL
 * @context: passed to @receive
 *
 * Call it a few times a second, and whenever drmscope_watch_fd() is readable.
 *
 * Return: 0; -ESTALE if the BPF programs were detached; -ETIME if the watch expired because it was
 * not polled for too long; -EBADMSG if another member of the pins' group has overwritten its
 * settings in the kernel; or another negative errno. The totals are then incomplete.
 */
int drmscope_watch_poll(struct drmscope_watch *watch, drmscope_job_fn receive, void *context);

/**
 * drmscope_watch_outstanding() - List the scheduler's jobs that have not ended.
 * @watch:   the watch
 * @receive: is called for each job, watched or not; first for those that have started
 * @context: passed to @receive
 *
 * A time that is still to come is 0, except for `ready_ns`, which is then UINT64_MAX. A job that
 * ends during the call may be left out, and comes with the next poll. The call reads the kernel's
 * whole table of jobs, so it costs more than a poll.
 *
 * Return: 0 or a negative errno.
 */
int drmscope_watch_outstanding(struct drmscope_watch *watch, drmscope_job_fn receive,
			       void *context);

/**
 * drmscope_watch_follow_dependencies() - Give later jobs their `ready_ns` and `dependency`.
 * @watch: the watch
 *
 * This attaches more BPF programs until the watch is closed, so it needs root even where the counts
 * are pinned. A further call only says whether every dependency has been seen so far.
 *
 * Return: 0; -EPERM; -ENOTSUP if the watch has no jobs of the scheduler; -ENOBUFS if dependencies
 * came faster than they were read; or another negative errno.
 */
int drmscope_watch_follow_dependencies(struct drmscope_watch *watch);

/**
 * drmscope_watch_is_submitter() - Whether a thread has queued a job since the first such call.
 * @watch: the watch, which must follow dependencies
 * @tid:   the thread; in a pid namespace the answer is always false
 */
bool drmscope_watch_is_submitter(struct drmscope_watch *watch, uint32_t tid);

/** drmscope_watch_end() - From now on, count only the jobs outstanding at the last poll. */
void drmscope_watch_end(struct drmscope_watch *watch);

/** drmscope_watch_pending() - How many watched jobs were outstanding at the last poll. */
uint64_t drmscope_watch_pending(const struct drmscope_watch *watch);

/** drmscope_watch_dropped() - How many events the buffer had no room for. Totals include them. */
uint64_t drmscope_watch_dropped(const struct drmscope_watch *watch);

/**
 * drmscope_watch_report() - The totals from drmscope_watch_begin() to the last poll.
 * @watch:  the watch
 * @report: receives a record that is valid until the next call
 *
 * The report has a device, with its id and lost events, for each card that the watched processes
 * used. Each device has a record for each watched process, and one of kind "other" with the time of
 * all other processes. DRMSCOPE_EXITED is given only for the descendants of the process that called
 * drmscope_watch_become_root(). Where bpf() is denied and the pins are those of release 0.1.0,
 * there is a record for each watched cgroup instead of its processes.
 *
 * A watched process that has had ROCm queues on a card, however briefly, has
 * DRMSCOPE_BYPASSES_SCHEDULER set, and its evictions since the watch began. In the record "other",
 * DRMSCOPE_BYPASSES_SCHEDULER says whether any other process has had such queues there. That value
 * is absent if none was seen but one may have been missed.
 */
int drmscope_watch_report(struct drmscope_watch *watch, const struct drmscope_record **report);

/**
 * struct drmscope_range - One of a CUDA program's outermost NVTX ranges.
 * @label:    its name, as untrusted bytes that are valid until drmscope_watch_close()
 * @label_index: as for a job
 * @name:     the name of its process, as untrusted bytes
 * @begin_ns: when it began, by the same clock as the times of jobs
 * @end_ns:   when it ended, or 0 if it has only begun
 * @pid:      of its process, in the caller's namespace
 */
struct drmscope_range {
	const char *label;
	uint32_t label_index;
	const char *name;
	uint64_t begin_ns;
	uint64_t end_ns;
	uint32_t pid;
};

/* Is called when a range begins, and again when it ends. @range is valid during the call. */
typedef void (*drmscope_range_fn)(void *context, const struct drmscope_range *range);

/* Also take the time at which each kernel was queued, which makes each launch slower. */
#define DRMSCOPE_INJECT_QUEUE_TIMES (1U << 0)

/** drmscope_runs_cuda() - Whether the card with this id is one that CUDA programs run on. */
bool drmscope_runs_cuda(const struct drmscope *monitor, const char *id);

/**
 * drmscope_watch_inject() - Make a watch follow CUDA's kernels, copies and fills as jobs.
 * @monitor: must outlive the watch
 * @library: the absolute path of libdrmscope-inject.so
 * @flags:   DRMSCOPE_INJECT_QUEUE_TIMES
 * @watch:   points to an open watch, or to NULL to receive a new one that follows only CUDA
 *
 * NVIDIA's driver shows no jobs to the kernel. They come from @library, which CUDA loads into each
 * process that is started with drmscope_watch_environment(). This needs no privilege. Such jobs
 * arrive late and in batches, and they overlap.
 *
 * In drmscope_watch_report(), an NVIDIA card has totals of its own. Its time on an engine, like a
 * process's, is the union of the jobs, and DRMSCOPE_MEMORY_USED_BYTES is the peak of the
 * allocations. The report itself has a process for each one that started CUDA, with DRMSCOPE_JOBS
 * if it was traced. If any job may be missing, the report's own DRMSCOPE_JOBS is absent and says
 * why.
 *
 * Return: 0; -ENOTSUP if no card runs CUDA; -EEXIST if CUDA_INJECTION64_PATH has another tool's
 * value, or this was already called for the watch; or -ENOMEM.
 */
int drmscope_watch_inject(struct drmscope *monitor, const char *library, unsigned int flags,
			  struct drmscope_watch **watch);

/**
 * drmscope_watch_environment() - The environment for a watched command, as for execve().
 * @watch: the watch
 *
 * Return: the caller's own, with any settings for injection. It is valid from one
 * drmscope_watch_begin() to the next, unless the caller changes its own environment.
 */
char *const *drmscope_watch_environment(const struct drmscope_watch *watch);

/** drmscope_watch_on_range() - Make drmscope_watch_poll() pass NVTX ranges to @receive. */
void drmscope_watch_on_range(struct drmscope_watch *watch, drmscope_range_fn receive,
			     void *context);

/* The most bytes in the name of a phase. */
#define DRMSCOPE_MARK_MAX 255

/**
 * drmscope_mark() - Begin a phase of the command that `drmscope run`, `gate` or `record` measures.
 * @name: the phase's name; NULL or "" ends the current phase without beginning another
 *
 * The jobs that any process of the command queues from now until the next mark belong to the phase.
 * It needs no monitor, never waits for drmscope, and may be called from any thread. Outside a
 * measurement it does nothing.
 *
 * Return: 0; -ENAMETOOLONG; or another negative errno if the mark could not be stored.
 */
int drmscope_mark(const char *name);

/* A stretch of the calling process's life, whose GPU work is added up. */
struct drmscope_region;

/**
 * drmscope_region_begin() - Start measuring the GPU work of the calling process.
 * @monitor: its selected cards are measured. It must have no open watch, and the caller must leave
 *           it alone until drmscope_region_end() or drmscope_region_close(): a thread of the region
 *           uses it.
 * @begun:   receives the region, to be given to drmscope_region_close()
 *
 * All threads of the process count, and no child does. Work from before the call is kept out. To
 * that end it may wait for that work, synchronise the calling thread's CUDA context, and wait up to
 * half a second for a card's own counter.
 *
 * Return: 0; -ENOTSUP if the monitor reads a sysroot; or another negative errno.
 */
int drmscope_region_begin(struct drmscope *monitor, struct drmscope_region **begun);

/**
 * drmscope_region_mark() - Begin a phase of a region.
 * @region: the region, which must not have ended
 * @name:   as for drmscope_mark(), which this does not call
 *
 * Any thread may call it. If CUDA's kernels are traced without the times at which they were queued,
 * it synchronises the calling thread's CUDA context, so that each kernel starts in its own phase.
 *
 * Return: 0; -ENAMETOOLONG; -E2BIG if the region already has 256 other phases; -EINVAL if it has
 * ended or belongs to the parent of this process; or -ENOMEM.
 */
int drmscope_region_mark(struct drmscope_region *region, const char *name);

/**
 * drmscope_region_end() - Wait for the region's work, and add it up.
 * @region: the region
 * @cost:   receives a record that is valid until drmscope_region_close()
 *
 * It synchronises the calling thread's CUDA context, and then waits up to 15 s for jobs.
 *
 * The record has DRMSCOPE_INTERVAL_NS, which is the wall time, and DRMSCOPE_BUSY_NS, _ENGINES_NS,
 * _BUSY_ACCURACY, _JOBS, _ERRORS and _WAIT_NS, each with a figure or a reason. Below it is a device
 * for each card that the process has used, with DRMSCOPE_ID and the same figures.
 *
 * Return: 0; -EINVAL as for drmscope_region_mark(); or the error of a snapshot that failed.
 */
int drmscope_region_end(struct drmscope_region *region, const struct drmscope_record **cost);

/**
 * drmscope_region_phase() - The cost of one phase of a region that has ended.
 * @region: the region
 * @index:  counts up from 0, in the order in which the names were first marked
 *
 * Return: a record like the region's own, with DRMSCOPE_NAME; or NULL past the last.
 */
const struct drmscope_record *drmscope_region_phase(const struct drmscope_region *region,
						    size_t index);

/**
 * drmscope_region_close() - Free a region, ended or not. Accepts NULL.
 *
 * In a child of the process that began the region it does nothing.
 */
void drmscope_region_close(struct drmscope_region *region);

#define DRMSCOPE_HISTOGRAM_BUCKETS 80

/**
 * struct drmscope_histogram - How a time is distributed over a ring's jobs that have ended.
 * @sum_ns: the sum of the times
 * @counts: the jobs in each bucket, modulo 2^32
 */
struct drmscope_histogram {
	uint64_t sum_ns;
	uint32_t counts[DRMSCOPE_HISTOGRAM_BUCKETS];
};

/**
 * struct drmscope_ring_histograms - A ring's histograms, since the report's counting_since.
 * @device: its device's record in the latest snapshot
 * @ring:   the ring's record in that snapshot
 * @index:  a small number that identifies the ring for as long as counting_since stays the same
 * @job:    the jobs' busy times
 * @wait:   their waits
 */
struct drmscope_ring_histograms {
	const struct drmscope_record *device;
	const struct drmscope_record *ring;
	size_t index;
	const struct drmscope_histogram *job;
	const struct drmscope_histogram *wait;
};

/**
 * drmscope_histogram_limit_ns() - The exclusive upper bound of a bucket.
 *
 * There are four buckets for each power of two. The last has no limit, and gives UINT64_MAX.
 */
uint64_t drmscope_histogram_limit_ns(unsigned int bucket);

/* @histograms is valid during the call. */
typedef int (*drmscope_histograms_fn)(void *context,
				      const struct drmscope_ring_histograms *histograms);

/**
 * drmscope_each_histogram() - Visit the rings of the latest snapshot, which must have succeeded.
 * @monitor: the monitor
 * @visit:   called for each ring until it returns other than 0
 * @context: passed to @visit
 *
 * The buckets may include jobs that have ended since the snapshot.
 *
 * Return: what @visit last returned, or 0.
 */
int drmscope_each_histogram(const struct drmscope *monitor, drmscope_histograms_fn visit,
			    void *context);

/**
 * drmscope_start_counting() - Open the pins, or load the BPF programs, before the first snapshot.
 *
 * This starts no thread. Capabilities belong to threads, so between this call and the first
 * snapshot is where a process can drop them for good. If there are no counts, snapshots say why.
 */
void drmscope_start_counting(struct drmscope *monitor);

/**
 * drmscope_useful_capabilities() - The capabilities that snapshots use once counting has started.
 *
 * Return: a bit, 1 << CAP_..., for each capability without which some figure of the present cards
 * may be permission_denied.
 */
uint64_t drmscope_useful_capabilities(const struct drmscope *monitor);

#define DRMSCOPE_ATTACH_REPLACE (1U << 0) /* discard the pinned totals, but keep the group */

/**
 * drmscope_attach() - Load and pin the BPF programs, so that they count with no process running.
 * @options: its @pin_dir and @log are used; may be NULL
 * @group:   the id of a group that may read the counts, or -1
 * @flags:   DRMSCOPE_ATTACH_REPLACE
 *
 * Pins of release 0.1.0 are migrated with their totals and their group. That waits up to 10 s for
 * the jobs that are outstanding.
 *
 * Return: 0; -EALREADY if they are already pinned, and keep counting; -EPROTO if the directory has
 * pins of an unknown layout; -EEXIST if another tool's pin has one of our names; or another
 * negative errno.
 */
int drmscope_attach(const struct drmscope_options *options, int64_t group, unsigned int flags);

/** drmscope_detach() - Remove the pins. Return: 0, -ENOENT if there are none, or -errno. */
int drmscope_detach(const struct drmscope_options *options);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
