# SPDX-License-Identifier: MIT
"""The records of a snapshot. `make update-abi` writes this file from the table of metrics."""

from __future__ import annotations

import datetime

from . import _library as c
from ._record import Record


class Report(Record):
    _scope = c.SCOPE_REPORT

    time: datetime.datetime | None
    interval_ns: int | None
    counting_since: datetime.datetime | None
    lost_events: int | None
    unplaced_lost_events: int | None
    devices: list[Device]


class Device(Record):
    _scope = c.SCOPE_DEVICE

    id: str | None
    card: str | None
    driver: str | None
    name: str | None
    state: str | None
    bypasses_scheduler: bool | None
    lost_events: int | None
    busy_percent: float | None
    busy_ns: int | None
    busy_accuracy: str | None
    jobs: int | None
    errors: int | None
    queued: int | None
    running: int | None
    driver_busy_percent: float | None
    unattributed_percent: float | None
    memory_busy_percent: float | None
    media_busy_percent: float | None
    idle_residency_percent: dict[str, float] | None
    gfxoff_state: str | None
    memory_used_bytes: int | None
    memory_total_bytes: int | None
    visible_memory_used_bytes: int | None
    visible_memory_total_bytes: int | None
    gtt_used_bytes: int | None
    gtt_total_bytes: int | None
    memory_bytes_per_second: dict[str, int] | None
    ecc_corrected_errors: int | None
    ecc_uncorrected_errors: int | None
    temperature_celsius: float | None
    temperatures_celsius: dict[str, float] | None
    critical_temperatures_celsius: dict[str, float] | None
    emergency_temperatures_celsius: dict[str, float] | None
    fans_rpm: dict[str, int] | None
    fan_percent: float | None
    power_watts: float | None
    power_cap_watts: float | None
    rail_powers_watts: dict[str, float] | None
    voltages_volts: dict[str, float] | None
    energy_joules: float | None
    clocks_hertz: dict[str, int] | None
    cpu_clocks_hertz: dict[str, int] | None
    performance_level: str | None
    throttled: bool | None
    throttle_reasons: dict[str, bool] | None
    pcie_generation: int | None
    pcie_lanes: int | None
    pcie_bytes_per_second: dict[str, int] | None
    sensor_age_ns: int | None
    block_samples: int | None
    blocks_percent: dict[str, float] | None
    uuid: str | None
    activities_percent: dict[str, float] | None
    nvlink_bytes_per_second: dict[str, int] | None
    throttled_ns: dict[str, int] | None
    remapped_rows: dict[str, int] | None
    row_remapping_pending: bool | None
    row_remapping_failed: bool | None
    xid_errors: dict[str, int] | None
    driver_process_count: int | None
    power_includes_cpu: bool | None
    rings: list[Ring]
    processes: list[Process]
    cgroups: list[Cgroup]
    partitions: list[Partition]


class Ring(Record):
    _scope = c.SCOPE_RING

    name: str | None
    engine: str | None
    busy_percent: float | None
    busy_ns: int | None
    busy_accuracy: str | None
    jobs: int | None
    errors: int | None
    errors_by_cause: dict[str, int] | None
    queued: int | None
    running: int | None
    running_for_ns: int | None
    owner_pid: int | None
    owner_name: str | None
    wait_ns: int | None
    job_p50_ns: int | None
    job_p99_ns: int | None
    job_max_ns: int | None
    wait_p50_ns: int | None
    wait_p99_ns: int | None
    wait_max_ns: int | None


class Process(Record):
    _scope = c.SCOPE_PROCESS

    kind: str | None
    pid: int | None
    name: str | None
    cgroup: str | None
    exited: bool | None
    outside_namespace: bool | None
    bypasses_scheduler: bool | None
    busy_percent: float | None
    busy_ns: int | None
    busy_accuracy: str | None
    engines_ns: dict[str, int] | None
    copy_ns: int | None
    compute_units_occupied: int | None
    jobs: int | None
    errors: int | None
    wait_ns: int | None
    wait_others_ns: int | None
    memory_used_bytes: int | None
    gtt_used_bytes: int | None
    estimated_energy_joules: float | None
    instance: str | None
    uid: int | None
    user: str | None
    idle_ns: int | None
    partition: int | None
    has_card_open: bool | None
    first_job_age_ns: int | None
    evictions: int | None
    evictions_by_cause: dict[str, int] | None
    evicted_ns: int | None


class Cgroup(Record):
    _scope = c.SCOPE_CGROUP

    kind: str | None
    path: str | None
    removed: bool | None
    outside_namespace: bool | None
    bypasses_scheduler: bool | None
    unit: str | None
    runtime: str | None
    container_id: str | None
    container: str | None
    pod_uid: str | None
    pod: str | None
    namespace: str | None
    slurm_job: str | None
    busy_percent: float | None
    busy_ns: int | None
    busy_accuracy: str | None
    engines_ns: dict[str, int] | None
    jobs: int | None
    errors: int | None
    wait_ns: int | None
    wait_others_ns: int | None
    memory_used_bytes: int | None
    gtt_used_bytes: int | None
    estimated_energy_joules: float | None
    instance: str | None
    idle_ns: int | None
    first_job_age_ns: int | None


class Partition(Record):
    _scope = c.SCOPE_PARTITION

    name: str | None
    busy_percent: float | None
    memory_used_bytes: int | None
    memory_total_bytes: int | None
    uuid: str | None
    partition: int | None
    gpu_instance: int | None
    activities_percent: dict[str, float] | None
    processes: list[Process]
