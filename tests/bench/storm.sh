#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A million jobs from 20,000 processes on four CPUs that really run at once. It takes some minutes.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.12}" --cpus 4 --parallel

fresh_cards 10000
for group in a b c d; do
	mkdir /sys/fs/cgroup/$group
	(
		echo 0 >/sys/fs/cgroup/$group/cgroup.procs
		gpuload --quiet --processes 5000 --parallel 2 --ring gfx --ring compute --job 1us --batch 25 --count 25
	) &
done
wait

result=$(jq -sc --argjson truth "$(truth)" '
	def total($type; $key): map(select(.type == $type)[$key]) | add;
	{true_jobs: ([$truth.rings[].jobs] | add), jobs: total("ring"; "jobs"),
	 lost: (total("device"; "lost_events") + total("header"; "lost_events")),
	 left: (total("ring"; "queued") + total("ring"; "running")),
	 folded: (map(select(.type == "process" and .kind == "other").jobs) | add),
	 agree: ([("jobs", "busy_ns") as $key | [total("ring", "process", "cgroup"; $key)] | unique | length] == [1, 1])}
	' $pins/totals)
target "every job is counted, and the totals agree" "$result" \
	"$result | .agree and .left == 0 and .jobs == .true_jobs"
