#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The Python package, and through it the library's regions, on the simulated cards.
set -euo pipefail

# shellcheck source=tests/python/python.bash
. tests/python/python.bash

scripts/lab --no-build --icount "${python[@]}" tests/python/lab.py "$@"
