// SPDX-License-Identifier: MIT
/* The table of metrics, which drives every output. */
#include "base/util.h"
#include "drmscope.h"

#define REPORT	(1U << DRMSCOPE_SCOPE_REPORT)
#define DEVICE	(1U << DRMSCOPE_SCOPE_DEVICE)
#define RING	(1U << DRMSCOPE_SCOPE_RING)
#define PROCESS (1U << DRMSCOPE_SCOPE_PROCESS)
#define CGROUP	(1U << DRMSCOPE_SCOPE_CGROUP)
#define TENANT	(PROCESS | CGROUP)

#define FAMILY(id, key, scopes, type, unit, kind, family, help)                                    \
	[DRMSCOPE_##                                                                               \
		id] = { key,  scopes, DRMSCOPE_TYPE_##type, DRMSCOPE_UNIT_##unit, DRMSCOPE_##kind, \
			help, family }
#define METRIC(id, key, scopes, type, unit, kind, help)                                            \
	[DRMSCOPE_##                                                                               \
		id] = { key,  scopes, DRMSCOPE_TYPE_##type, DRMSCOPE_UNIT_##unit, DRMSCOPE_##kind, \
			help, NULL }

static const struct drmscope_metric_info metrics[] = {
	METRIC(TIME, "time", REPORT, TIME, NONE, IDENTITY, "When the snapshot was taken."),
	METRIC(INTERVAL_NS, "interval_ns", REPORT, U64, NS, GAUGE, "The time that rates cover."),
	METRIC(COUNTING_SINCE, "counting_since", REPORT, TIME, NONE, IDENTITY,
	       "When the totals were zero."),
	METRIC(ID, "id", DEVICE, TEXT, NONE, IDENTITY,
	       "The PCI address, or the platform device's name."),
	METRIC(CARD, "card", DEVICE, TEXT, NONE, IDENTITY, "The primary DRM node."),
	METRIC(DRIVER, "driver", DEVICE, TEXT, NONE, IDENTITY, "The kernel driver."),
	METRIC(KIND, "kind", TENANT, TEXT, NONE, IDENTITY,
	       "One of process, cgroup, kernel, other (folded) and unknown (not seen queued)."),
	METRIC(PID, "pid", PROCESS, U64, NONE, IDENTITY,
	       "The process id, in the reader's namespace."),
	METRIC(NAME, "name", DEVICE | RING | PROCESS, TEXT, NONE, IDENTITY,
	       "The product, ring or command name."),
	METRIC(CGROUP, "cgroup", PROCESS, TEXT, NONE, IDENTITY,
	       "The cgroup from which the process last queued a job."),
	METRIC(PATH, "path", CGROUP, TEXT, NONE, IDENTITY, "The cgroup v2 path."),
	METRIC(ENGINE, "engine", RING, TEXT, NONE, IDENTITY,
	       "One of graphics, compute, copy, decode, encode, video and other."),
	METRIC(STATE, "state", DEVICE, TEXT, NONE, IDENTITY, "Either active or suspended."),
	METRIC(EXITED, "exited", PROCESS, BOOL, NONE, IDENTITY, "Whether the process has ended."),
	METRIC(REMOVED, "removed", CGROUP, BOOL, NONE, IDENTITY,
	       "Whether the cgroup has been removed."),
	METRIC(OUTSIDE_NAMESPACE, "outside_namespace", TENANT, BOOL, NONE, IDENTITY,
	       "Whether it is outside the reader's pid or cgroup namespace."),
	METRIC(UNIT, "unit", CGROUP, TEXT, NONE, IDENTITY, "The systemd service or scope."),
	METRIC(RUNTIME, "runtime", CGROUP, TEXT, NONE, IDENTITY,
	       "One of docker, podman and kubernetes."),
	METRIC(CONTAINER_ID, "container_id", CGROUP, TEXT, NONE, IDENTITY,
	       "The container's full id."),
	METRIC(CONTAINER, "container", CGROUP, TEXT, NONE, IDENTITY,
	       "The container's name in its pod, or else its short id."),
	METRIC(POD_UID, "pod_uid", CGROUP, TEXT, NONE, IDENTITY, "The Kubernetes pod's uid."),
	METRIC(POD, "pod", CGROUP, TEXT, NONE, IDENTITY, "The Kubernetes pod's name."),
	METRIC(NAMESPACE, "namespace", CGROUP, TEXT, NONE, IDENTITY,
	       "The Kubernetes pod's namespace."),
	METRIC(SLURM_JOB, "slurm_job", CGROUP, TEXT, NONE, IDENTITY, "The Slurm job's id."),
	METRIC(LOST_EVENTS, "lost_events", REPORT | DEVICE, U64, NONE, COUNTER,
	       "Scheduler events that could not be counted in full."),
	METRIC(BUSY_PERCENT, "busy_percent", DEVICE | RING | TENANT, REAL, PERCENT, GAUGE,
	       "The busy share of the interval; for a tenant, that of its busiest engine."),
	METRIC(BUSY_NS, "busy_ns", DEVICE | RING | TENANT, U64, NS, COUNTER,
	       "Busy time: the union of a device's rings, or the sum over a tenant's."),
	METRIC(BUSY_ACCURACY, "busy_accuracy", DEVICE | RING, TEXT, NONE, GAUGE,
	       "One of exact, upper_bound, lower_bound and sampled."),
	FAMILY(ENGINES_NS, "engines_ns", TENANT, U64, NS, COUNTER, "engine",
	       "Busy time by engine."),
	METRIC(JOBS, "jobs", DEVICE | RING | TENANT, U64, NONE, COUNTER,
	       "Jobs that have ended, failed ones included."),
	METRIC(ERRORS, "errors", DEVICE | RING | TENANT, U64, NONE, COUNTER,
	       "Jobs that ended with an error."),
	FAMILY(ERRORS_BY_CAUSE, "errors_by_cause", RING, U64, NONE, COUNTER, "cause",
	       "Failed jobs by cause: timeout, canceled, fault or other."),
	METRIC(QUEUED, "queued", DEVICE | RING, U64, NONE, GAUGE,
	       "Jobs not yet handed to the driver."),
	METRIC(RUNNING, "running", DEVICE | RING, U64, NONE, GAUGE,
	       "Jobs handed to the driver and not yet done."),
	METRIC(RUNNING_FOR_NS, "running_for_ns", RING, U64, NS, GAUGE,
	       "How long the oldest running job has held the ring; 0 on an idle ring."),
	METRIC(OWNER_PID, "owner_pid", RING, U64, NONE, IDENTITY,
	       "The process whose job holds the ring."),
	METRIC(OWNER_NAME, "owner_name", RING, TEXT, NONE, IDENTITY, "That process's name."),
	METRIC(WAIT_NS, "wait_ns", RING | TENANT, U64, NS, COUNTER,
	       "Time from queueing to start, summed over the jobs that have ended."),
	METRIC(WAIT_OTHERS_NS, "wait_others_ns", TENANT, U64, NS, COUNTER,
	       "The part of the wait during which the ring ran another tenant's jobs."),
	METRIC(JOB_P50_NS, "job_p50_ns", RING, U64, NS, GAUGE,
	       "The median busy time of the interval's jobs."),
	METRIC(JOB_P99_NS, "job_p99_ns", RING, U64, NS, GAUGE,
	       "Their 99th percentile of busy time."),
	METRIC(JOB_MAX_NS, "job_max_ns", RING, U64, NS, GAUGE, "Their longest busy time."),
	METRIC(WAIT_P50_NS, "wait_p50_ns", RING, U64, NS, GAUGE,
	       "The median wait of the interval's jobs."),
	METRIC(WAIT_P99_NS, "wait_p99_ns", RING, U64, NS, GAUGE, "Their 99th percentile of wait."),
	METRIC(WAIT_MAX_NS, "wait_max_ns", RING, U64, NS, GAUGE, "Their longest wait."),
	METRIC(DRIVER_BUSY_PERCENT, "driver_busy_percent", DEVICE, REAL, PERCENT, GAUGE,
	       "The driver's own figure for load."),
	METRIC(UNATTRIBUTED_PERCENT, "unattributed_percent", DEVICE, REAL, PERCENT, GAUGE,
	       "The part of the driver's figure that no job explains."),
	METRIC(MEMORY_BUSY_PERCENT, "memory_busy_percent", DEVICE, REAL, PERCENT, GAUGE,
	       "The memory controller's load."),
	METRIC(MEDIA_BUSY_PERCENT, "media_busy_percent", DEVICE, REAL, PERCENT, GAUGE,
	       "The video engine's load."),
	METRIC(MEMORY_USED_BYTES, "memory_used_bytes", DEVICE | TENANT, U64, BYTES, GAUGE,
	       "Video memory in use."),
	METRIC(MEMORY_TOTAL_BYTES, "memory_total_bytes", DEVICE, U64, BYTES, GAUGE,
	       "The size of video memory."),
	METRIC(GTT_USED_BYTES, "gtt_used_bytes", DEVICE | TENANT, U64, BYTES, GAUGE,
	       "System memory in use by the GPU."),
	METRIC(GTT_TOTAL_BYTES, "gtt_total_bytes", DEVICE, U64, BYTES, GAUGE,
	       "System memory that the GPU may use."),
	METRIC(TEMPERATURE_CELSIUS, "temperature_celsius", DEVICE, REAL, CELSIUS, GAUGE,
	       "The card's main temperature."),
	FAMILY(TEMPERATURES_CELSIUS, "temperatures_celsius", DEVICE, REAL, CELSIUS, GAUGE, "sensor",
	       "Every temperature, by sensor."),
	METRIC(POWER_WATTS, "power_watts", DEVICE, REAL, WATTS, GAUGE,
	       "Power drawn; on an APU it includes the CPU."),
	METRIC(POWER_CAP_WATTS, "power_cap_watts", DEVICE, REAL, WATTS, GAUGE,
	       "The limit on power."),
	METRIC(ENERGY_JOULES, "energy_joules", DEVICE, REAL, JOULES, COUNTER,
	       "Energy used since this reader started."),
	METRIC(ESTIMATED_ENERGY_JOULES, "estimated_energy_joules", TENANT, REAL, JOULES, COUNTER,
	       "The device's energy, shared out by busy time."),
	METRIC(SENSOR_AGE_NS, "sensor_age_ns", DEVICE, U64, NS, GAUGE,
	       "How old the sensors' values are; 0 if they were read for this report."),
	METRIC(BLOCK_SAMPLES, "block_samples", DEVICE, U64, NONE, GAUGE,
	       "Register samples taken in the interval."),
	FAMILY(BLOCKS_PERCENT, "blocks_percent", DEVICE, REAL, PERCENT, GAUGE, "block",
	       "Each hardware block's busy share of the interval."),
};

const struct drmscope_metric_info *drmscope_metric_info(enum drmscope_metric metric)
{
	return (size_t)metric < ARRAY_SIZE(metrics) ? &metrics[metric] : NULL;
}

const char *drmscope_reason_name(enum drmscope_reason reason)
{
	static const char *const names[] = {
		[DRMSCOPE_NO_SUCH_READING] = "no_such_reading",
		[DRMSCOPE_VALID] = "valid",
		[DRMSCOPE_NOT_BUILT_IN] = "not_built_in",
		[DRMSCOPE_DRIVER_HAS_NO_COUNTER] = "driver_has_no_counter",
		[DRMSCOPE_NO_CARD] = "no_card",
		[DRMSCOPE_NO_COUNTER_FOR_CARD] = "no_counter_for_card",
		[DRMSCOPE_ADDRESS_NOT_REPORTED] = "address_not_reported",
		[DRMSCOPE_LIBRARY_NOT_FOUND] = "library_not_found",
		[DRMSCOPE_NO_PREVIOUS_READING] = "no_previous_reading",
		[DRMSCOPE_QUERY_FAILED] = "query_failed",
		[DRMSCOPE_PERMISSION_DENIED] = "permission_denied",
		[DRMSCOPE_SUSPENDED] = "suspended",
	};

	return (size_t)reason < ARRAY_SIZE(names) ? names[reason] : NULL;
}
