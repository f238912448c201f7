# SPDX-License-Identifier: GPL-2.0
"""The package on the sysroot $SYSROOT, which has one card."""

import ctypes
import datetime
import errno
import json
import os
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import drmscope
from drmscope import _library
from tap import absent, in_child, main, raises, shell

SYSROOT = os.environ["SYSROOT"]


def test_a_snapshot_has_what_stat_prints():
    printed = json.loads(shell(f"drmscope stat --json -n 1 -i 1ms --sysroot {SYSROOT}"))
    with drmscope.Monitor(sysroot=SYSROOT, blocks=True) as monitor:
        monitor.snapshot()
        report = monitor.snapshot()
    (card,), (expected,) = report.devices, printed["devices"]
    assert (card.id, card.busy_percent, card.temperature_celsius) == ("0000:03:00.0", 37, 61.5)
    assert list(card.temperatures_celsius.values()) == [61.5]
    assert card.bypasses_scheduler is False
    for key, why in expected.pop("unavailable").items():
        assert card.unavailable[key] == (why["reason"], why["detail"]), key
    for key, value in expected.items():
        assert key == "sensor_age_ns" or getattr(card, key) == value, key
    age = datetime.datetime.now(datetime.timezone.utc) - report.time
    assert datetime.timedelta(0) <= age < datetime.timedelta(minutes=10)


def test_each_absent_figure_has_a_reason():
    report = drmscope.Monitor(sysroot=SYSROOT).snapshot()
    absent(report, "interval_ns", "no_previous_reading")
    absent(report.devices[0], "power_watts", "no_such_reading")
    for record in report, report.devices[0]:
        missing = {key for key in type(record).__annotations__ if getattr(record, key) is None}
        assert missing == set(record.unavailable)
        assert all(why.detail for why in record.unavailable.values())


def test_failures_are_exceptions_that_name_their_cause():
    with raises(drmscope.Error, "cannot use /no/such as the sysroot"):
        drmscope.Monitor(sysroot="/no/such")
    with raises(drmscope.Error, f"[Errno {errno.ENODEV}] selecting the card 'card7'"):
        drmscope.Monitor([0, "card7"], sysroot=SYSROOT)
    with raises(ValueError, "null character"):
        drmscope.Monitor(sysroot=SYSROOT + "\0/other")
    with drmscope.Monitor("03:00.0", sysroot=SYSROOT) as monitor:
        with raises(drmscope.Error, "sysroot"), drmscope.measure(monitor):
            pass
        assert len(monitor.snapshot().devices) == 1
    with raises(ValueError, "closed"):
        monitor.snapshot()
    monitor.close()


def test_a_missing_library_is_named():
    _library.SONAME = "libdrmscope-absent.so.0"
    with raises(drmscope.Error, "needs libdrmscope 0.2.0 or later: libdrmscope-absent.so.0"):
        drmscope.snapshot()


def test_threads_share_a_monitor_but_a_child_does_not():
    def refuses():
        with raises(ValueError, "parent"):
            monitor.snapshot()
        monitor.close()

    monitor = drmscope.Monitor(sysroot=SYSROOT)
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: monitor.snapshot(), range(100)))
    assert [report.devices[0].busy_percent for report in reports] == [37] * 100
    assert in_child(refuses)


def test_a_phase_marks_the_command_and_restores_the_outer_one():
    @drmscope.phase("décodé")
    def fail():
        raise KeyError

    with drmscope.phase("nobody measures this"):
        pass
    with tempfile.NamedTemporaryFile() as marks:
        os.environ["DRMSCOPE_MARK_FILES"] = marks.name
        with drmscope.phase("outer"):
            with raises(KeyError):
                fail()
            with raises(drmscope.Error, "255 bytes"), drmscope.phase("x" * 256):
                pass
        records = struct.iter_unpack("Q256s", marks.read())
    names = [name.rstrip(b"\0").decode() for _, name in records]
    assert names == ["outer", "décodé", "outer", "outer", ""]


def test_the_declarations_agree_with_the_header():
    facts = [
        f"DRMSCOPE_{name} == {value}"
        for name, value in vars(_library).items()
        if isinstance(value, int)
    ]
    for name, kind in [
        ("metric_info", _library.MetricInfo),
        ("value", _library.Value),
        ("options", _library.Options),
    ]:
        for field, field_type in kind._fields_:
            facts += [
                f"offsetof(struct drmscope_{name}, {field}) == {getattr(kind, field).offset}",
                f"sizeof(((struct drmscope_{name} *)0)->{field}) == {ctypes.sizeof(field_type)}",
            ]
    source = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    command = "cc -fsyntax-only -include include/drmscope.h -xc -".split()
    subprocess.run(command, input=source, text=True, check=True)
    with open("user/python/pyproject.toml") as project:
        assert f'\nversion = "{drmscope.library_version()}"\n' in project.read()


def test_importing_loads_no_library():
    code = "import drmscope; print(open('/proc/self/maps').read())"
    maps = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "libc" in maps and "libdrmscope" not in maps


main(globals())
