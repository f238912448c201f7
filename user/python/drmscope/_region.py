# SPDX-License-Identifier: MIT
"""Measuring a region of this process, and marking its phases."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import itertools
import os
import threading
from collections.abc import Iterator

from . import _library as c
from ._monitor import Monitor
from ._record import Record, children, read_figures

# The library's keys, and the names that `drmscope run` has for them.
COST_NAMES = {
    "interval_ns": "wall_time_ns",
    "busy_ns": "gpu_time_ns",
    "busy_accuracy": "busy_accuracy",
    "engines_ns": "engines_ns",
    "jobs": "jobs",
    "errors": "errors",
    "wait_ns": "wait_time_ns",
}
MARK_ERRORS = {
    -errno.ENAMETOOLONG: "a name may have at most 255 bytes",
    -errno.E2BIG: "a region may have at most 256 phases",
}


class Cost(Record):
    """The GPU work of a region, or of one of its phases or cards; set when the region ends."""

    wall_time_ns: int
    gpu_time_ns: int | None
    busy_accuracy: str | None
    engines_ns: dict[str, int] | None
    jobs: int | None
    errors: int | None
    wait_time_ns: int | None
    devices: dict[str, Cost]
    phases: dict[str, Cost]


def read_cost(cost: Cost, handle: int | None) -> Cost:
    read_figures(cost, handle, COST_NAMES)
    cost.devices = read_costs(children(handle, c.SCOPE_DEVICE), "id")
    cost.phases = {}
    return cost


def read_costs(handles: Iterator[int], key: str) -> dict[str, Cost]:
    costs = {}
    for handle in handles:
        identity = Record()
        read_figures(identity, handle, {key: key})
        costs[getattr(identity, key)] = read_cost(Cost(), handle)
    return costs


class State:
    """What is open in this process. A phase is the process's, whichever thread began it."""

    def __init__(self) -> None:
        self.phases: dict[object, str] = {}  # the innermost is the last
        self.forget_parent()

    def forget_parent(self) -> None:
        self.lock = threading.RLock()
        self.regions: list[ctypes.c_void_p] = []
        # Opening a monitor may load BPF programs, so the next region uses the same one.
        self.spare_monitor: Monitor | None = None

    def mark(self, regions: list[ctypes.c_void_p], *, of_command: bool) -> None:
        name = next(reversed(self.phases.values()), "")
        results = [c.library().drmscope_region_mark(region, c.encode(name)) for region in regions]
        if of_command:
            results.append(c.library().drmscope_mark(c.encode(name)))
        for result in results:
            c.check(result, f"marking the phase {name!r}", MARK_ERRORS.get(result, ""))


state = State()
os.register_at_fork(after_in_child=state.forget_parent)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """Puts the jobs that are queued in a `with` block, or a decorated function, in a phase.

    It applies to measure(), and to `drmscope run`, `gate` and `record`. Without those it does
    nothing. A phase inside another interrupts that one.
    """
    entry = object()
    try:
        with state.lock:
            state.phases[entry] = name
            state.mark(state.regions, of_command=True)
        yield
    finally:
        with state.lock:
            state.phases.pop(entry, None)
            state.mark(state.regions, of_command=True)


@contextlib.contextmanager
def default_monitor() -> Iterator[Monitor]:
    with state.lock:
        monitor, state.spare_monitor = state.spare_monitor, None
    monitor = monitor or Monitor()
    yield monitor
    if monitor._pid == os.getpid():
        state.spare_monitor = monitor


@contextlib.contextmanager
def open_region(monitor: Monitor) -> Iterator[ctypes.c_void_p]:
    region = ctypes.c_void_p()
    try:
        with monitor._use() as handle:
            monitor._check(c.library().drmscope_region_begin(handle, region), "beginning a region")
            monitor._is_measuring = True
        yield region
    finally:
        if region:
            c.library().drmscope_region_close(region)
            monitor._is_measuring = False


@contextlib.contextmanager
def receive_marks(region: ctypes.c_void_p) -> Iterator[None]:
    regions = state.regions
    try:
        with state.lock:
            regions.append(region)
            state.mark([region], of_command=False)
        yield
    finally:
        with state.lock:
            regions.remove(region)


def end_region(monitor: Monitor, region: ctypes.c_void_p, cost: Cost) -> None:
    handle = ctypes.c_void_p()
    monitor._check(c.library().drmscope_region_end(region, handle), "ending a region")
    read_cost(cost, handle.value)
    phases = (c.library().drmscope_region_phase(region, index) for index in itertools.count())
    cost.phases = read_costs(itertools.takewhile(bool, phases), "name")


@contextlib.contextmanager
def measure(monitor: Monitor | None = None) -> Iterator[Cost]:
    """Measures the GPU work of this process in a `with` block, and waits for it at the end.

    It measures all cards, or those of `monitor`, which cannot take snapshots meanwhile. The cost is
    set even if the block raises an exception, unless that is KeyboardInterrupt or SystemExit.
    """
    cost = Cost()
    with contextlib.nullcontext(monitor) if monitor else default_monitor() as used:
        with open_region(used) as region:
            try:
                with receive_marks(region):
                    yield cost
            except Exception:
                end_region(used, region, cost)
                raise
            end_region(used, region, cost)
