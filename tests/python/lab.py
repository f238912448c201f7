# SPDX-License-Identifier: GPL-2.0
"""The package on the lab's simulated cards, against their true counts."""

import fcntl
import glob
import json
import os
import struct
import subprocess
import threading
import time

import drmscope
from tap import MS, absent, in_child, main, near, raises, run_under, shell, under

CARD0, CARD1 = "0000:00:10.0", "0000:00:11.0"
PINS = "/sys/fs/bpf/drmscope"

# From tests/lab/simgpu/simgpu_uapi.h.
GFX, COMPUTE, COPY = range(3)
HANG, FAIL, BYPASS = 1, 4, 16
SUBMIT, WAIT, STATS = 0x40106490, 0x6491, 0x80186492


class Card:
    def __init__(self, address=CARD0):
        # The ioctls must never reach a real GPU.
        assert os.path.exists("/sys/module/simgpu")
        (node,) = glob.glob(f"/sys/bus/pci/devices/{address}/drm/renderD*")
        self.fd = os.open(f"/dev/dri/{os.path.basename(node)}", os.O_RDWR)

    def submit(self, count, ms, ring=GFX, flags=0):
        for _ in range(count):
            fcntl.ioctl(self.fd, SUBMIT, struct.pack("QII", ms * MS, ring, flags))
        return self

    def wait(self):
        fcntl.ioctl(self.fd, WAIT)
        return self

    def busy_ns(self):
        return struct.unpack("QQQ", fcntl.ioctl(self.fd, STATS, bytes(24)))[1]


def load_cards(parameters=""):
    shell(f"[ ! -e {PINS} ] || drmscope detach; simgpu load {parameters}")


def become_user(attach):
    if attach:
        shell("drmscope attach --group 1000 && chmod o+x /sys/fs/bpf")
    shell("chmod 666 /dev/dri/renderD*")
    drmscope.library_version()
    os.setgroups([])
    os.setgid(1000)
    os.setuid(1000)
    # Changing user gave our files in /proc to root. This is PR_SET_DUMPABLE.
    drmscope._library.library().prctl(4, 1, 0, 0, 0)


def train():
    """No job has ended by the end of its phase, and the first two are from before the region."""
    card, other = Card(), Card(CARD1)
    with drmscope.measure():
        pass
    card.submit(2, 100)
    with drmscope.measure() as cost:
        with drmscope.phase("forward"):
            card.submit(5, 10)
            with drmscope.phase("upload"):
                other.submit(2, 7, COPY)
            card.submit(1, 10)
        card.submit(1, 3, flags=FAIL)
        with drmscope.phase("backward"):
            card.submit(3, 20)
    assert (cost.jobs, cost.errors, cost.busy_accuracy) == (12, 1, "exact"), cost
    near(137 * MS, cost.gpu_time_ns, MS)
    near(14 * MS, cost.engines_ns["copy"], MS / 5)
    assert {card: part.jobs for card, part in cost.devices.items()} == {CARD0: 10, CARD1: 2}
    assert list(cost.phases) == ["forward", "upload", "backward"]
    for phase, jobs, ms in zip(cost.phases.values(), (6, 2, 3), (60, 14, 60)):
        assert phase.jobs == jobs, phase
        near(ms * MS, phase.gpu_time_ns, MS / 2)
    assert cost.wait_time_ns > 200 * MS > cost.wall_time_ns, cost


def test_a_job_counts_where_it_was_queued_and_a_childs_does_not():
    child = subprocess.Popen("gpuload --quiet --count 0 --ring compute".split())
    try:
        train()
    finally:
        child.terminate()
        child.wait()


@under("unshare --pid --fork --mount-proc --time --monotonic 5000")
def test_it_works_in_pid_and_time_namespaces():
    train()


def test_run_sees_the_same_phases():
    run_under("drmscope run --export-json /tmp/run.json --", train)
    with open("/tmp/run.json") as file:
        (run,) = json.load(file)["runs"]
    jobs = {phase["name"]: phase["jobs"] for phase in run["phases"]}
    assert (run["jobs"], jobs) == (14, {"forward": 6, "upload": 2, "backward": 3}), run


def test_a_member_of_the_group_needs_no_privilege_and_workers_hold_no_slot():
    become_user(attach=True)
    end, ends_workers = os.pipe()
    for _ in range(5):
        with drmscope.measure():
            if not os.fork():
                os.close(ends_workers)
                os.read(end, 1)
                os._exit(0)
    train()
    os.close(ends_workers)
    for _ in range(5):
        os.wait()


def test_with_no_slot_left_the_totals_remain():
    def nest(depth):
        with drmscope.measure() as cost:
            if depth:
                return [cost, *nest(depth - 1)]
            with drmscope.phase("step"):
                card.submit(4, 10)
            return [cost]

    become_user(attach=True)
    card = Card().submit(1, 300)
    *outer, inner = nest(4)
    assert [cost.phases["step"].jobs for cost in outer] == [4] * 4
    assert inner.jobs == 4, inner
    near(40 * MS, inner.gpu_time_ns, MS)
    absent(inner.phases["step"], "gpu_time_ns", "query_failed", "slots are in use")


def check_totals(reason):
    """The card is opened only in the region."""
    with drmscope.measure() as cost, drmscope.phase("step"):
        card = Card().submit(5, 10).wait()
    near(card.busy_ns(), cost.gpu_time_ns, MS)
    absent(cost, "jobs", reason)
    absent(cost.phases["step"], "gpu_time_ns", reason)
    with drmscope.measure() as cost:
        card.submit(1, 5).wait()
    near(5 * MS, cost.gpu_time_ns, MS / 2)
    return cost


def test_with_no_privilege_the_time_comes_from_fdinfo():
    become_user(attach=False)
    cost = check_totals("permission_denied")
    assert (cost.busy_accuracy, cost.sources["gpu_time_ns"]) == ("lower_bound", "fdinfo")


def test_i915_has_totals_but_no_jobs():
    load_cards("driver=i915")
    cost = check_totals("no_such_reading")
    assert (cost.busy_accuracy, cost.sources["gpu_time_ns"]) == ("exact", "intel")


def test_on_xe_only_the_phases_are_upper_bounds():
    load_cards("driver=xe")
    with drmscope.measure() as cost, drmscope.phase("step"):
        card = Card().submit(5, 10).wait()
    near(card.busy_ns(), cost.gpu_time_ns, MS / 20)
    assert (cost.busy_accuracy, cost.sources["gpu_time_ns"]) == ("exact", "intel")
    assert cost.phases["step"].busy_accuracy == "upper_bound"
    with drmscope.measure() as cost:
        pass
    assert cost.gpu_time_ns == 0, cost
    card.submit(1, 300)
    with drmscope.measure() as cost:
        card.submit(5, 10)
    near(50 * MS, cost.gpu_time_ns, MS)
    assert (cost.jobs, cost.busy_accuracy) == (5, "exact"), cost


def test_rocm_work_is_an_estimate():
    card = Card()
    with drmscope.measure() as cost, drmscope.phase("step"):
        card.submit(1, 1).submit(20, 100, COMPUTE, BYPASS).wait()
    near(2000 * MS, cost.gpu_time_ns, 200 * MS)
    assert cost.busy_accuracy == "estimated"
    absent(cost, "jobs", "no_such_reading", "bypasses")
    absent(cost.phases["step"], "gpu_time_ns", "no_such_reading", "bypasses")


def test_the_end_waits_for_its_own_jobs_while_a_thread_queues_more():
    def flood():
        while not stop.is_set():
            other.submit(1, 1, COPY).wait()

    card, other, stop = Card(), Card(), threading.Event()
    thread = threading.Thread(target=flood)
    with drmscope.measure() as cost:
        thread.start()
        card.submit(1, 700)
    stop.set()
    thread.join()
    near(700 * MS, cost.engines_ns["graphics"], MS)
    assert cost.engines_ns.get("copy", 0) < cost.wall_time_ns + 2 * MS, cost


def test_a_region_outlasts_the_lease_of_its_watch():
    card = Card()
    with drmscope.measure() as cost:
        time.sleep(35)
        with drmscope.phase("late"):
            card.submit(1, 5)
    assert cost.phases["late"].jobs == 1, cost


def test_a_job_that_never_ends_or_a_detach_gives_no_figure():
    load_cards("timeout_ms=17000")
    card = Card()
    shell("drmscope attach")
    with drmscope.measure() as cost:
        card.submit(1, 1, flags=HANG)
    absent(cost, "gpu_time_ns", "query_failed", "outstanding")
    card.wait()
    with drmscope.measure() as cost:
        card.submit(1, 1).wait()
        shell("drmscope detach")
    absent(cost, "gpu_time_ns", "query_failed", "detached")


def test_an_exception_keeps_the_cost_and_limits_are_refused():
    card, monitor = Card(), drmscope.Monitor([CARD0])
    with raises(drmscope.Error, "256 phases"), drmscope.measure(monitor) as cost:
        card.submit(2, 1)
        Card(CARD1).submit(1, 1).wait()
        with raises(ValueError, "in use"):
            monitor.snapshot()
        for number in range(257):
            with drmscope.phase(f"step {number}"):
                pass
    assert (cost.jobs, len(cost.phases), cost.phases["step 0"].gpu_time_ns) == (2, 256, 0), cost
    with raises(KeyboardInterrupt), drmscope.measure(monitor):
        raise KeyboardInterrupt
    assert monitor.snapshot().devices[0].jobs == 2


def test_a_snapshot_lists_this_process_and_a_child_measures_itself():
    def measure_child():
        with drmscope.measure() as own:
            card.submit(3, 1)
        assert own.jobs == 3 and len(drmscope.snapshot().devices) == 2, own

    card = Card()
    drmscope.snapshot()
    with drmscope.measure() as cost:
        card.submit(2, 5).wait()
        device = drmscope.snapshot().devices[0]
        assert in_child(measure_child)
    assert cost.jobs == 2, cost
    assert 20 <= device.power_watts <= 220
    assert [(ring.name, ring.jobs) for ring in device.rings] == [("gfx_0.0.0", 2)]
    assert [(process.pid, process.jobs) for process in device.processes] == [(os.getpid(), 2)]


def test_with_no_card_there_is_no_zero():
    shell("simgpu unload")
    with drmscope.measure() as cost:
        pass
    absent(cost, "gpu_time_ns", "no_card")


main(globals(), set_up=load_cards)
