# SPDX-License-Identifier: MIT
"""Copying the library's records into Python objects. Its table of metrics drives this."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, TypeVar

from . import _library as c

EPOCH = datetime.datetime.fromtimestamp(0, datetime.timezone.utc)

AnyRecord = TypeVar("AnyRecord", bound="Record")


class Unavailable(NamedTuple):
    """Why a figure is None: a reason such as "permission_denied", and a sentence."""

    reason: str
    detail: str


DOES_NOT_APPLY = Unavailable("no_such_reading", "it does not apply to this record")


class Record:
    """Figures as attributes. `sources` gives their origin, and `unavailable` why one is None.

    A figure with several members, such as the temperatures, is a dictionary. A member that is not
    known is left out of it, and is in `unavailable` as "figure.member".
    """

    _scope: ClassVar[int]
    sources: dict[str, str]
    unavailable: dict[str, Unavailable]

    def __repr__(self) -> str:
        known = (
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if value is not None and name not in ("sources", "unavailable")
        )
        return f"{type(self).__name__}({', '.join(known)})"


@functools.cache
def metrics() -> list[c.MetricInfo]:
    rows: list[c.MetricInfo] = []
    while row := c.library().drmscope_metric_info(len(rows)):
        rows.append(row.contents)
    return rows


@functools.cache
def keys_of(scope: int) -> dict[str, str]:
    return {c.decode(row.key): c.decode(row.key) for row in metrics() if row.scopes & 1 << scope}


def children(handle: int | None, scope: int) -> Iterator[int]:
    child = c.library().drmscope_record_first(handle, scope)
    while child:
        yield child
        child = c.library().drmscope_record_next(child)


def values(handle: int | None) -> Iterator[c.Value]:
    address = c.library().drmscope_record_values(handle)
    while address:
        value = c.Value.from_address(address)
        yield value
        address = value.next


def figure_of(value: c.Value) -> Any:
    stored_as = metrics()[value.metric].type
    if stored_as == c.TYPE_REAL:
        return value.real
    if stored_as == c.TYPE_TEXT:
        return c.decode(value.text)
    if stored_as == c.TYPE_BOOL:
        return bool(value.u64)
    if stored_as == c.TYPE_TIME:
        return EPOCH + datetime.timedelta(microseconds=value.u64 // 1000)
    return value.u64


def read_figures(record: Record, handle: int | None, names: dict[str, str]) -> None:
    """Sets an attribute for each of `names`, which maps the keys of metrics to attributes."""
    figures: dict[str, Any] = dict.fromkeys(names.values())
    record.sources = {}
    record.unavailable = dict.fromkeys(figures, DOES_NOT_APPLY)
    for value in values(handle):
        metric = metrics()[value.metric]
        name = names.get(c.decode(metric.key))
        if not name:
            continue
        record.unavailable.pop(name, None)
        if metric.family and figures[name] is None and (value.label or value.reason == c.VALID):
            figures[name] = {}
        if value.reason != c.VALID:
            reason = c.decode(c.library().drmscope_reason_name(value.reason))
            key = f"{name}.{c.decode(value.label)}" if value.label else name
            record.unavailable[key] = Unavailable(reason, c.decode(value.detail or b""))
        elif value.label:
            figures[name][c.decode(value.label)] = figure_of(value)
        elif not metric.family:
            figures[name] = figure_of(value)
        if value.source:
            record.sources.setdefault(name, c.decode(value.source))
    vars(record).update(figures)


def read_record(kind: type[AnyRecord], handle: int | None) -> AnyRecord:
    record = kind()
    read_figures(record, handle, keys_of(kind._scope))
    return record
