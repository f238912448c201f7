# SPDX-License-Identifier: MIT
"""Prints the package's _report.py, from the table of metrics of the library that it loads."""

from drmscope import _library as c
from drmscope._record import metrics

HEAD = '''\
# SPDX-License-Identifier: MIT
"""The records of a snapshot. `make update-abi` writes this file from the table of metrics."""

from __future__ import annotations

import datetime

from . import _library as c
from ._record import Record'''

TYPES = {
    c.TYPE_U64: "int",
    c.TYPE_REAL: "float",
    c.TYPE_TEXT: "str",
    c.TYPE_BOOL: "bool",
    c.TYPE_TIME: "datetime.datetime",
}
LISTS = {
    "Report": {"devices": "Device"},
    "Device": {
        "rings": "Ring",
        "processes": "Process",
        "cgroups": "Cgroup",
        "partitions": "Partition",
    },
    "Ring": {},
    "Process": {},
    "Cgroup": {},
    "Partition": {"processes": "Process"},
}

print(HEAD)
for kind, lists in LISTS.items():
    scope = f"SCOPE_{kind.upper()}"
    print(f"\n\nclass {kind}(Record):\n    _scope = c.{scope}\n")
    for metric in metrics():
        if metric.scopes & 1 << getattr(c, scope):
            type_name = f"dict[str, {TYPES[metric.type]}]" if metric.family else TYPES[metric.type]
            print(f"    {metric.key.decode()}: {type_name} | None")
    for name, member in lists.items():
        print(f"    {name}: list[{member}]")
