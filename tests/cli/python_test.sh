#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The Python package, on a sysroot.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash
# shellcheck source=tests/python/python.bash
. tests/python/python.bash

small_sysroot "$scratch/root"
trap 'rm -rf "$scratch"' EXIT
SYSROOT=$scratch/root "${python[@]}" tests/python/host.py
