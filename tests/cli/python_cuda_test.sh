#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The Python package's regions, with the stand-ins for NVIDIA's libraries.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

if [[ ! -e build/nvidia/libnvidia-ml.so.1 ]]; then
	skip "regions on NVIDIA" "no micromamba has fetched NVIDIA's headers"
	exit
elif [[ -e /sys/bus/pci/drivers/nvidia ]]; then
	skip "regions on NVIDIA" "this machine has NVIDIA's own driver"
	exit
fi
export PATH=$PWD/build/cuda/13:$PATH LD_LIBRARY_PATH=$PWD/build/cuda/13:$PWD/build/nvidia
# shellcheck source=tests/python/python.bash
. tests/python/python.bash

trap 'rm -rf "$scratch"' EXIT
STAND_IN_KERNELS=$scratch/kernels "${python[@]}" tests/python/cuda.py "$@"
