# SPDX-License-Identifier: MIT
"""How busy each GPU is, and what a region of this process cost, from libdrmscope.

    print(drmscope.snapshot().devices[0].power_watts)
    with drmscope.measure() as cost:
        with drmscope.phase("forward"):
            step()
    print(cost.gpu_time_ns, cost.phases["forward"].gpu_time_ns)

A figure that is not known is None, and its record's `unavailable` says why. Failures raise Error.
"""

from ._library import Error, library_version
from ._monitor import Monitor, snapshot
from ._record import Record, Unavailable
from ._region import Cost, measure, phase
from ._report import Cgroup, Device, Partition, Process, Report, Ring

__all__ = [
    "Cgroup",
    "Cost",
    "Device",
    "Error",
    "Monitor",
    "Partition",
    "Process",
    "Record",
    "Report",
    "Ring",
    "Unavailable",
    "library_version",
    "measure",
    "phase",
    "snapshot",
]
