#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The instructions that it takes to start the program, beside those of true(1). It needs no guest.
set -euo pipefail
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash

LAB_KERNEL=host

instructions()
{
	valgrind --tool=callgrind --callgrind-out-file=/dev/null "$@" 2>&1 |
		sed -n 's/.*Collected : //p' | grep .
}

ours=$(instructions build/drmscope --version)
least=$(instructions true)
target "drmscope --version" "$ours instructions, true's $least (at most 3 M)" "$ours <= 3e6"
