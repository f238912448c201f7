# SPDX-License-Identifier: MIT
"""The part of drmscope.h that the package uses."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

SONAME = "libdrmscope.so.0"
# `make install` fills this in, since the dynamic linker need not search where the library goes.
LIBDIR = "@libdir@"

VALID = 1
TYPE_U64, TYPE_REAL, TYPE_TEXT, TYPE_BOOL, TYPE_TIME = range(5)
SCOPE_REPORT, SCOPE_DEVICE, SCOPE_RING, SCOPE_PROCESS, SCOPE_CGROUP, SCOPE_PARTITION = range(6)
LOG_ERROR, LOG_ADVICE, LOG_DEBUG = range(3)
NO_BLOCKS = 1 << 0

LogFunction = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)


class Error(OSError):
    """libdrmscope could not be loaded, or one of its calls failed with `errno`."""


class MetricInfo(ctypes.Structure):
    _fields_ = [
        ("key", c_char_p),
        ("scopes", c_uint32),
        ("type", c_int),
        ("unit", c_int),
        ("kind", c_int),
        ("help", c_char_p),
        ("family", c_char_p),
    ]


class Value(ctypes.Structure):
    _fields_ = [
        ("next", c_void_p),
        ("metric", c_int),
        ("reason", c_int),
        ("label", c_char_p),
        ("source", c_char_p),
        ("detail", c_char_p),
        ("u64", c_uint64),
        ("real", c_double),
        ("text", c_char_p),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("sysroot", c_char_p),
        ("pin_dir", c_char_p),
        ("cgroup_root", c_char_p),
        ("log", LogFunction),
        ("log_context", c_void_p),
        ("block_rate_hz", c_uint32),
        ("flags", c_uint32),
    ]


# The type of each function's result, and then those of its arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "drmscope_version": (c_char_p,),
    "drmscope_reason_name": (c_char_p, c_int),
    "drmscope_metric_info": (POINTER(MetricInfo), c_int),
    "drmscope_record_values": (c_void_p, c_void_p),
    "drmscope_record_first": (c_void_p, c_void_p, c_int),
    "drmscope_record_next": (c_void_p, c_void_p),
    "drmscope_open": (c_int, POINTER(Options), POINTER(c_void_p)),
    "drmscope_close": (None, c_void_p),
    "drmscope_select_device": (c_int, c_void_p, c_char_p),
    "drmscope_snapshot": (c_int, c_void_p, POINTER(c_void_p)),
    "drmscope_mark": (c_int, c_char_p),
    "drmscope_region_begin": (c_int, c_void_p, POINTER(c_void_p)),
    "drmscope_region_mark": (c_int, c_void_p, c_char_p),
    "drmscope_region_end": (c_int, c_void_p, POINTER(c_void_p)),
    "drmscope_region_phase": (c_void_p, c_void_p, c_size_t),
    "drmscope_region_close": (None, c_void_p),
}


@functools.cache
def library() -> ctypes.CDLL:
    installed = os.path.join(LIBDIR, SONAME)
    is_installed = os.path.isabs(installed) and os.path.exists(installed)
    try:
        loaded = ctypes.CDLL(installed if is_installed else SONAME)
        for name, (result, *arguments) in PROTOTYPES.items():
            function = getattr(loaded, name)
            function.restype = result
            function.argtypes = arguments
    except (OSError, AttributeError) as cause:
        raise Error(f"this package needs libdrmscope 0.2.0 or later: {cause}") from None
    return loaded


def library_version() -> str:
    """The version of the libdrmscope that is in use."""
    return decode(library().drmscope_version())


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character")
    return encoded


def check(result: int, action: str, cause: str = "") -> None:
    if result < 0:
        raise Error(-result, f"{action}: {cause or os.strerror(-result)}")
