#!/bin/bash
# SPDX-License-Identifier: MIT
#
# How often the gate is right, and how exact and how steady the GPU time is that it judges.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
if [[ -z ${LAB_KERNEL-} ]]; then
	make -s build/bench/gate_trials >&2
	build/bench/gate_trials
fi
in_lab "${KERNELS:-6.12}" --icount

accuracy()
{
	local seen_ns seen_jobs true_ns true_jobs

	drmscope run --export-json /tmp/run.json -- sh -c 'gpuload --job 4ms --count 200 &
		gpuload --job 500us --ring gfx --ring copy --count 20 --processes 10; wait' \
		>/tmp/truth.json 2>/dev/null
	read -r seen_ns seen_jobs < <(jq -r '.runs[0] | "\(.gpu_time_ns) \(.jobs)"' /tmp/run.json)
	read -r true_ns true_jobs < <(jq -rs '"\(map(.busy_ns) | add) \(map(.jobs) | add)"' \
		/tmp/truth.json)
	target "gpu_time of a tree beside a neighbour" \
		"off by $(calc "error($seen_ns; $true_ns) | round(3)") %, $seen_jobs of $true_jobs jobs" \
		"error($seen_ns; $true_ns) <= 0.5 and $seen_jobs == $true_jobs"
}

# spread KEY: the runs' standard deviation, in percent of their mean.
spread()
{
	jq "[.runs[].$1] | (add / length) as \$mean |
		(map(. - \$mean | . * .) | add / (length - 1) | sqrt) / \$mean * 100" /tmp/runs.json
}

# gpuload's own elapsed time stands for the wall time: the lab's clock can leap across an exec, and
# that would flatter us.
steadiness()
{
	local gpu wall hog

	sh -c 'while :; do :; done' &
	hog=$!
	drmscope gate --save /tmp/runs.json --runs 20 -- gpuload --job 2ms --count 50 \
		>/tmp/truth.json 2>/dev/null
	kill -KILL "$hog"
	wait "$hog" 2>/dev/null || true
	gpu=$(spread gpu_time_ns)
	jq -s '{runs: .}' /tmp/truth.json >/tmp/runs.json
	wall=$(spread elapsed_ns)
	target "spread of gpu_time, with a hog and a neighbour" \
		"$(calc "$gpu | round(4)") % beside $(calc "$wall | round(2)") % for wall time" \
		"$gpu <= $wall / 10"
}

drmscope attach
gpuload --quiet --job 3ms --batch 5 --period 47ms --count 0 &
neighbour=$!
accuracy
steadiness
kill "$neighbour"
wait
