#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The CPU time of ten reports of stat on an NVIDIA card, beside that of `nvidia-smi dmon`. Without a
# card it is modelled: stat's own time, plus what each of its calls to NVML took on an H200.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
LAB_KERNEL=host
readonly spin=build/bench/spin stand_in=build/nvidia/libnvidia-ml.so.1
readonly DMON_ON_H200_MS=90

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# cpu_ms COMMAND...
cpu_ms()
{
	local TIMEFORMAT='(%3U + %3S) * 1000'

	calc "$({ time "$@" &>/dev/null; } 2>&1) | round(1)"
}

# compare NAME LIMIT STAT_MS DMON_MS
compare()
{
	target "$1" "$3 ms, $(calc "$3 / $4 | round(2)") of dmon's $4" "$3 <= $2 * $4"
}

# measure NAME LIMIT PROCESSES
measure()
{
	local i loads=()

	for ((i = 0; i < $3; i++)); do
		"$spin" 2500 2400 10000 >/dev/null &
		loads+=($!)
	done
	sleep 2
	compare "stat, $1" "$2" "$(cpu_ms drmscope stat -n 10 -d "$card")" \
		"$(cpu_ms nvidia-smi dmon -c 10 -i 0)"
	wait "${loads[@]}"
}

# model NAME LIMIT LOADS
model()
{
	local stat=(env LD_LIBRARY_PATH="${stand_in%/*}" STAND_IN_LOADS="$3") own calls

	own=$(cpu_ms "${stat[@]}" drmscope stat -n 10 -d 0000:e1:00.0)
	: >"$scratch/log"
	"${stat[@]}" STAND_IN_LOG="$scratch/log" drmscope stat -n 10 -d 0000:e1:00.0 >/dev/null
	# The stand-in's cards are not in sysfs, so NVML is started once more, to find them.
	calls=$(awk 'found { us += $2 } $1 == "nvmlShutdown" { found = 1 } END { print us / 1000 }' \
		"$scratch/log")
	compare "stat, $1 (modelled)" "$2" "$(calc "$own + $calls | round(1)")" $DMON_ON_H200_MS
}

if card=$(nvidia-smi -i 0 --query-gpu=pci.bus_id --format=csv,noheader 2>/dev/null); then
	make -s all "$spin" >&2
	measure "an idle card" 0.5 0
	measure "one process" 1 1
	measure "two processes" 1 2
elif make -s all "$stand_in" >&2; then
	model "an idle card" 0.5 ""
	model "one process" 1 "$$:24"
	model "two processes" 1 "$$:24 $PPID:24"
else
	figure "stat on NVIDIA" "not measured: there is no card, and no header for the stand-in"
fi
