# SPDX-License-Identifier: GPL-2.0
"""Regions on NVIDIA's cards, with the stand-ins for libcuda, libcupti and NVML."""

import ctypes
import json
import os
import subprocess
import time

import drmscope
from tap import MS, absent, main, near, run_under, under

H200, A100 = "0000:e1:00.0", "0000:e2:00.0"
RUN = "drmscope run --"
# The H200's counter is refreshed every 100 ms, and a late reading can be off by that much.
REFRESH_NS = 100 * MS


class Cuda:
    def __init__(self, ordinal=0):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.driver.cuInit(0)
        self.driver.cuCtxSetCurrent(ctypes.c_void_p(ordinal + 1))

    def launch(self, count, ms, stream=None):
        """Does not wait."""
        function, times = ctypes.c_void_p(), ctypes.c_void_p()
        duration_ns = ctypes.c_uint64(ms * MS)
        parameters = (ctypes.c_void_p * 2)(ctypes.addressof(duration_ns), ctypes.addressof(times))
        self.driver.cuModuleGetFunction(ctypes.byref(function), None, b"kernel")
        for _ in range(count):
            self.driver.cuLaunchKernel(
                function, *[1] * 6, 0, ctypes.c_void_p(stream), parameters, None
            )


def start_neighbour():
    """It has the first card open, and ends when its input is closed."""
    script = "program device 0 say ready sleep 60000 & read -r _; kill $!"
    neighbour = subprocess.Popen(script, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    neighbour.stdout.readline()
    return neighbour


def train(cuda):
    cuda.launch(3, 50)
    with drmscope.measure() as cost:
        with drmscope.phase("forward"):
            cuda.launch(10, 20)
        with drmscope.phase("backward"):
            cuda.launch(4, 100)
    cuda.launch(1, 30)
    cuda.driver.cuCtxSynchronize()
    return cost


def check_traced(cost):
    assert (cost.gpu_time_ns, cost.jobs, cost.busy_accuracy) == (600 * MS, 14, "exact"), cost
    assert cost.engines_ns == {"compute": 600 * MS} and list(cost.devices) == [H200], cost
    assert cost.sources["gpu_time_ns"] == "cupti"
    assert [(name, phase.gpu_time_ns, phase.jobs) for name, phase in cost.phases.items()] == [
        ("forward", 200 * MS, 10),
        ("backward", 400 * MS, 4),
    ], cost
    absent(cost, "errors", "no_such_reading", "CUPTI")


def train_traced():
    cost = train(Cuda())
    check_traced(cost)
    absent(cost, "wait_time_ns", "no_such_reading", "--queue-times")


def test_under_run_a_region_has_its_own_kernels_and_run_has_them_all():
    result = os.environ["STAND_IN_KERNELS"] + ".json"
    run_under(f"drmscope run --export-json {result} --", train_traced)
    with open(result) as file:
        (run,) = json.load(file)["runs"]
    assert run["jobs"] == 18, run
    assert [(phase["name"], phase["jobs"]) for phase in run["phases"]] == [
        ("forward", 10),
        ("backward", 4),
    ], run


@under("drmscope run --queue-times --")
def test_with_queue_times_a_phase_does_not_wait_for_its_kernels():
    cost = train(Cuda())
    check_traced(cost)
    assert cost.phases["forward"].wall_time_ns < 200 * MS and cost.wait_time_ns > 2000 * MS, cost


@under(RUN)
def test_cuda_may_start_in_the_region_and_overlapping_streams_count_once():
    with drmscope.measure() as cost:
        cuda = Cuda(1)
        cuda.launch(1, 900, stream=8)
        cuda.launch(2, 10, stream=9)
    assert (cost.gpu_time_ns, cost.jobs, list(cost.devices)) == (900 * MS, 3, [A100]), cost


@under(RUN)
def test_the_end_waits_for_a_context_that_it_cannot_synchronise():
    cuda = Cuda()
    os.environ["STAND_IN_OTHER_CONTEXT"] = "1"
    with drmscope.measure() as cost:
        cuda.launch(2, 400)
    assert (cost.gpu_time_ns, cost.busy_accuracy) == (800 * MS, "upper_bound"), cost
    assert cost.wall_time_ns < 800 * MS


@under(RUN)
def test_traced_jobs_on_a_shared_card_are_an_upper_bound():
    cuda = Cuda()
    with start_neighbour(), drmscope.measure() as cost:
        cuda.launch(2, 10)
    assert (cost.gpu_time_ns, cost.busy_accuracy) == (20 * MS, "upper_bound"), cost


@under("STAND_IN_CUPTI=dropped " + RUN)
def test_a_dropped_record_leaves_the_counter_but_spares_the_next_region():
    cuda = Cuda()
    with drmscope.measure() as cost:
        cuda.launch(5, 100)
    near(500 * MS, cost.gpu_time_ns, REFRESH_NS)
    assert cost.busy_accuracy == "estimated"
    absent(cost, "jobs", "no_such_reading", "1 records dropped")
    with drmscope.measure() as cost:
        cuda.launch(2, 5)
    assert (cost.gpu_time_ns, cost.busy_accuracy) == (10 * MS, "exact"), cost


@under("STAND_IN_CUPTI=spare " + RUN)
def test_a_buffer_that_cupti_keeps_makes_the_jobs_an_estimate():
    cuda = Cuda()
    with drmscope.measure() as cost:
        cuda.launch(4, 150)
    near(600 * MS, cost.gpu_time_ns, REFRESH_NS)
    assert cost.busy_accuracy == "estimated"


def test_without_run_the_counter_gives_an_estimate():
    cost = train(Cuda())
    near(600 * MS, cost.gpu_time_ns, REFRESH_NS)
    assert cost.busy_accuracy == "estimated" and list(cost.devices) == [H200], cost
    absent(cost, "jobs", "no_such_reading", "`drmscope run`")
    absent(cost, "engines_ns", "no_such_reading")
    absent(cost.phases["forward"], "gpu_time_ns", "no_such_reading", "phases")


def test_the_counter_of_a_shared_card_is_not_used():
    cuda = Cuda()
    with start_neighbour(), drmscope.measure() as cost:
        cuda.launch(1, 50)
    absent(cost, "gpu_time_ns", "no_such_reading", "had the card open too")


def test_the_work_of_a_neighbour_is_not_ours():
    del os.environ["STAND_IN_KERNELS"]
    os.environ["STAND_IN_LOADS"] = f"{os.getppid()}:80"
    with drmscope.measure() as cost:
        time.sleep(0.2)
    assert (cost.gpu_time_ns, cost.devices) == (0, {}), cost


def test_a_pid_of_the_host_stands_for_ours_only_on_a_single_card():
    del os.environ["STAND_IN_KERNELS"]
    os.environ["STAND_IN_LOADS"] = "4194303:100"
    with drmscope.measure() as cost:
        time.sleep(0.2)
    absent(cost, "gpu_time_ns", "no_such_reading", "container")
    with drmscope.measure(drmscope.Monitor([H200])) as cost:
        time.sleep(0.5)
    near(cost.wall_time_ns, cost.gpu_time_ns, REFRESH_NS)


main(globals(), set_up=lambda: open(os.environ["STAND_IN_KERNELS"], "w").close())
