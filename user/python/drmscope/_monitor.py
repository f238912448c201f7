# SPDX-License-Identifier: MIT
"""Monitors and their snapshots."""

from __future__ import annotations

import contextlib
import ctypes
import logging
import os
import threading
import weakref
from collections.abc import Iterable, Iterator

from . import _library as c
from ._record import AnyRecord, children, read_record
from ._report import Cgroup, Device, Partition, Process, Report, Ring

logger = logging.getLogger("drmscope")


def read_list(kind: type[AnyRecord], parent: int) -> list[AnyRecord]:
    return [read_record(kind, handle) for handle in children(parent, kind._scope)]


def read_partition(handle: int) -> Partition:
    partition = read_record(Partition, handle)
    partition.processes = read_list(Process, handle)
    return partition


def read_device(handle: int) -> Device:
    device = read_record(Device, handle)
    device.rings = read_list(Ring, handle)
    device.processes = read_list(Process, handle)
    device.cgroups = read_list(Cgroup, handle)
    device.partitions = [read_partition(child) for child in children(handle, c.SCOPE_PARTITION)]
    return device


def close_monitor(handle: ctypes.c_void_p, pid: int, options: c.Options) -> None:
    """`options` is here to keep the log callback alive. A child of fork() lacks the threads."""
    if os.getpid() == pid:
        c.library().drmscope_close(handle)


class Monitor:
    """The cards, and the previous readings that rates need. Threads may share one.

    `devices` limits it to some cards, each an index, a name such as "card1" or a PCI address.
    `blocks` turns on the sampling of amdgpu's registers, which costs power. The paths are those of
    the options --sysroot, --pin-dir and --cgroup-root.
    """

    def __init__(
        self,
        devices: Iterable[int | str] = (),
        *,
        blocks: bool = False,
        sysroot: str | os.PathLike[str] | None = None,
        pin_dir: str | os.PathLike[str] | None = None,
        cgroup_root: str | os.PathLike[str] | None = None,
    ) -> None:
        errors: list[str] = []

        def log(context: object, level: int, message: bytes) -> None:
            if level == c.LOG_ERROR:
                errors.append(c.decode(message))
            else:
                is_advice = level == c.LOG_ADVICE
                logger.log(logging.INFO if is_advice else logging.DEBUG, "%s", c.decode(message))

        options = c.Options(
            size=ctypes.sizeof(c.Options),
            sysroot=None if sysroot is None else c.encode(sysroot),
            pin_dir=None if pin_dir is None else c.encode(pin_dir),
            cgroup_root=None if cgroup_root is None else c.encode(cgroup_root),
            log=c.LogFunction(log),
            flags=0 if blocks else c.NO_BLOCKS,
        )
        self._errors = errors
        self._lock = threading.RLock()
        self._pid = os.getpid()
        self._is_measuring = False
        self._handle = ctypes.c_void_p()
        self._check(c.library().drmscope_open(options, self._handle), "opening a monitor")
        self._close = weakref.finalize(self, close_monitor, self._handle, self._pid, options)
        # At exit another thread may still be using it.
        self._close.atexit = False
        for device in [devices] if isinstance(devices, str) else devices:
            result = c.library().drmscope_select_device(self._handle, c.encode(str(device)))
            self._check(result, f"selecting the card {device!r}")

    def _check(self, result: int, action: str) -> None:
        cause = self._errors[-1] if self._errors else ""
        self._errors.clear()
        c.check(result, action, cause)

    @contextlib.contextmanager
    def _use(self) -> Iterator[ctypes.c_void_p]:
        if self._pid != os.getpid():
            raise ValueError("the monitor belongs to the parent of this process")
        with self._lock:
            if not self._close.alive:
                raise ValueError("the monitor is closed")
            if self._is_measuring:
                raise ValueError("the monitor is in use by measure()")
            yield self._handle

    def snapshot(self) -> Report:
        """Reads everything. Rates cover the time since the previous call, so at first are None."""
        handle = ctypes.c_void_p()
        with self._use() as monitor:
            self._check(c.library().drmscope_snapshot(monitor, handle), "taking a snapshot")
            report = read_record(Report, handle.value)
            report.devices = [read_device(card) for card in children(handle.value, c.SCOPE_DEVICE)]
        return report

    def close(self) -> None:
        """Frees the monitor. Its reports stay valid."""
        if self._close.alive and self._pid == os.getpid():
            with self._use():
                self._close()

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


shared_monitors: dict[int, Monitor] = {}  # by pid, since a child of fork() needs its own


def snapshot() -> Report:
    """Monitor.snapshot(), of a monitor that the first call opens."""
    pid = os.getpid()
    return (shared_monitors.get(pid) or shared_monitors.setdefault(pid, Monitor())).snapshot()
