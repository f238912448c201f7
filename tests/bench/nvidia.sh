#!/bin/bash
# SPDX-License-Identifier: MIT
#
# How exact a measured command is on a real NVIDIA card, and what tracing it costs. The card must
# have no other user. The truth is the time that tests/bench/spin.c counts by the GPU's own clock.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
LAB_KERNEL=host
readonly spin=build/bench/spin

command -v jq >/dev/null || { echo "this needs jq" >&2; exit 1; }
make -s all "$spin" >&2
if ! "$spin" 1 1 >/dev/null; then
	figure "NVIDIA" "not measured: this machine has no card that runs CUDA"
	exit
fi
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# within NAME PERCENT SEEN TRUE
within()
{
	target "$1" "off by $(calc "error($3; $4) | round(3)") %" "error($3; $4) <= $2"
}

# accuracy NAME PERCENT OPTION SPIN-ARGUMENT...
accuracy()
{
	local truth

	truth=$(drmscope run ${3:+"$3"} --export-json "$scratch/run.json" -- "$spin" "${@:4}" \
		2>/dev/null | jq .busy_ns)
	within "$1" "$2" "$(jq '.runs[0].gpu_time_ns // 0' "$scratch/run.json")" "$truth"
}

# verdict NAME MICROSECONDS STATUS
verdict()
{
	local status=0

	drmscope gate --runs 6 --baseline-command "$spin 50 2400 4000" -- "$spin" 50 "$2" 4000 \
		&>/dev/null || status=$?
	target "$1" "exit status $status" "$status == $3"
}

busy_seconds()
{
	sleep 2
	awk '/^drmscope_device_busy_seconds_total/ { sum += $NF } END { printf "%.6f", sum }' \
		"$scratch/metrics.prom"
}

served_minute()
{
	local server before truth

	drmscope serve --textfile "$scratch/metrics.prom" -i 1s 2>/dev/null &
	server=$!
	before=$(busy_seconds)
	truth=$("$spin" 6000 2400 10000 | jq '.busy_ns / 1e9')
	within "busy seconds over a minute, from serve" 0.5 "$(busy_seconds) - $before" "$truth"
	kill "$server"
	wait "$server" || true
}

# median KEY COMMAND...: of five runs of a command that prints JSON.
median()
{
	for _ in 1 2 3 4 5; do
		"${@:2}" 2>/dev/null
	done | jq -s "map(.$1) | sort | .[2]"
}

# launch_cost NAME LIMIT_NS OPTION...
launch_cost()
{
	local added

	added=$(($(median launch_ns drmscope run "${@:3}" -- "$spin" 100000 0) -
		$(median launch_ns "$spin" 100000 0)))
	target "$1" "$added ns" "$added <= $2"
}

training_step()
{
	local name="added to a GPU-bound PyTorch step" bare traced

	if ! python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null; then
		figure "$name" "not measured: PyTorch for CUDA is not installed"
		return
	fi
	bare=$(median step_ns python3 -c "$TRAINING")
	traced=$(median step_ns drmscope run -- python3 -c "$TRAINING")
	target "$name" "$(calc "($traced / $bare - 1) * 100 | round(2)") %" "$traced <= $bare * 1.01"
}

readonly TRAINING='
import time, torch
model = torch.nn.Sequential(*[torch.nn.Linear(4096, 4096) for _ in range(8)]).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
batch = torch.randn(4096, 4096, device="cuda")
for steps in 10, 50:
    began = time.monotonic_ns()
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    torch.cuda.synchronize()
print("{\"step_ns\": %d}" % ((time.monotonic_ns() - began) // steps))
'

accuracy "run, 200 kernels of 2.4 ms" 0.1 "" 200 2400 10000
accuracy "run, one kernel of 50 ms" 0.1 "" 1 50000
accuracy "run, four overlapping streams" 0.3 "" 100 5000 10000 4
accuracy "run --no-inject, half a second of work" 2 --no-inject 200 2400 10000
verdict "gate, six runs a side, unchanged" 2400 0
verdict "gate, six runs a side, 5 % slower" 2520 1
served_minute
# CUPTI by itself added 0.9 and 2.3 microseconds on an H200.
launch_cost "added to a kernel launch" 1080
launch_cost "added to a kernel launch, with queue times" 2760 --queue-times
training_step
