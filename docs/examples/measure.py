# SPDX-License-Identifier: MIT
"""Prints a card's power, and what a step of this program cost on the GPU."""

from collections.abc import Callable

import drmscope


def profile(step: Callable[[], object]) -> None:
    print(drmscope.snapshot().devices[0].power_watts)
    with drmscope.measure() as cost:
        with drmscope.phase("forward"):
            step()
    print(cost.gpu_time_ns, cost.phases["forward"].gpu_time_ns)
    if cost.jobs is None:
        print("the jobs were not counted:", cost.unavailable["jobs"].detail)
