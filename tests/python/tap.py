# SPDX-License-Identifier: GPL-2.0
"""Runs a script's test_* functions, each in a process of its own, and prints TAP."""

import contextlib
import functools
import os
import subprocess
import sys
import traceback

MS = 1_000_000


def shell(command):
    return subprocess.run(
        command, shell=True, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@contextlib.contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def near(expected, seen, tolerance):
    assert seen is not None and abs(seen - expected) <= tolerance, f"{seen} is not {expected}"


def absent(record, name, reason, text=""):
    assert getattr(record, name) is None, record
    why = record.unavailable[name]
    assert why.reason == reason and text in why.detail, why


def in_child(function):
    """Whether it returned."""
    pid = os.fork()
    if pid:
        return os.waitpid(pid, 0)[1] == 0
    try:
        function()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run_under(prefix, function):
    """Starts this script again behind a command such as `drmscope run --`, to call the function."""
    return shell(f"{prefix} {sys.executable} {sys.argv[0]} --call {function.__name__}")


def under(prefix):
    def decorate(function):
        return functools.wraps(function)(lambda: run_under(prefix, function))

    return decorate


def main(names, set_up=lambda: None):
    """The arguments name the tests to run; by default all."""
    sys.stdout.reconfigure(line_buffering=True)
    if sys.argv[1:2] == ["--call"]:
        function = names[sys.argv[2]]
        getattr(function, "__wrapped__", function)()
        return
    tests = sys.argv[1:] or [name for name in names if name.startswith("test_")]
    print(f"1..{len(tests)}")
    for number, name in enumerate(tests, 1):
        print(f"# RUN {name}")
        passed = in_child(lambda: (set_up(), names[name]()))
        print(f"{'ok' if passed else 'not ok'} {number} {name}")
