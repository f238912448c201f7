#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Time by process and cgroup, waits, and recovery from a hang and a kill.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.12}" --icount

short_processes()
{
	local group result seen

	fresh_cards 10000
	LC_ALL=C.UTF-8 tmux new-session -d -x 150 -y 50 'nvtop --no-plot --delay 10'
	until tmux capture-pane -p | grep -q 'PID.*GPU'; do sleep 1; done
	while sleep 1; do tmux capture-pane -p; done >/tmp/nvtop &
	for group in a b; do
		mkdir /sys/fs/cgroup/$group
		(
			echo 0 >/sys/fs/cgroup/$group/cgroup.procs
			gpuload --name short --processes 50 --job 10ms --count 5 >/tmp/$group
		)
	done
	sleep 2
	kill $!
	wait $! || true
	tmux kill-server
	report >/tmp/report
	result=$(jq -c --slurpfile a /tmp/a --slurpfile b /tmp/b '
		def error(seen; truth): (seen - truth) / truth * 100 | fabs;
		.devices[0] | (.processes | INDEX(.pid)) as $process | (.cgroups | INDEX(.path)) as $cgroup |
		{process: [($a + $b)[] | error($process["\(.pid)"].busy_ns; .busy_ns)] | max,
		 cgroup: [error($cgroup["/a"].busy_ns; [$a[].busy_ns] | add),
			  error($cgroup["/b"].busy_ns; [$b[].busy_ns] | add)] | max}' /tmp/report)
	target "100 processes of 50 ms: each within 1 %" \
		"$(calc "$result | \"worst process \(.process | round(3)) %, cgroup \(.cgroup | round(3)) %\"")" \
		"$result | .process <= 1 and .cgroup <= 1"
	# Each of its screens covers a second, so a percent is a hundredth of a GPU-second.
	seen=$(awk '/gpuload/ && match($0, /[0-9]+%/) { sum += substr($0, RSTART, RLENGTH) } END { print sum + 0 }' /tmp/nvtop)
	figure "  of their 5 GPU-seconds, nvtop attributed" \
		"$(calc "$seen / 100") s, in $(grep -c 'PID.*GPU' /tmp/nvtop) screens, $(grep -c gpuload /tmp/nvtop) rows"
}

waits()
{
	local victim backlog others_ns

	fresh_cards 10000
	# The second process queues its job just after the first, on the same CPU.
	victim=$(gpuload --name victim --processes 2 --parallel 2 --job 400ms | tail -n 1)
	backlog=$(gpuload --name backlog --job 4ms --batch 100 --count 100)
	report >/tmp/report
	others_ns=$(jq ".devices[0].processes[] | select(.pid == $victim.pid).wait_others_ns" /tmp/report)
	target "behind another's 400 ms job: within 2 %" \
		"$(calc "\"\($others_ns / 1e6 | round(2)) ms of a true \($victim.wait_ns / 1e6 | round(2))\"")" \
		"error($others_ns; $victim.wait_ns) <= 2"
	others_ns=$(jq '.devices[0].processes[] | select(.name == "backlog").wait_others_ns' /tmp/report)
	target "behind its own backlog: zero" \
		"$others_ns ns of a wait of $(calc "$backlog.wait_ns / 1e9 | round(1)") s" "$others_ns == 0"
}

# recovered NAME
recovered()
{
	local result

	sleep 0.5
	result=$(calc "$(report).devices[0] | {error: error(.rings[0].busy_ns; $(truth).busy_ns),
		left: (.queued + .running + .busy_percent)} | tojson")
	target "$1: idle, within 1 %" "$(calc "$result | \"\(.error | round(3)) %, \(.left) left\"")" \
		"$result | .error <= 1 and .left == 0"
}

short_processes
waits

fresh_cards 2000
gpuload --quiet --hang --batch 2 --count 2 2>/dev/null || true
recovered "after a hang and a reset"

fresh_cards 10000
gpuload --quiet --job 100ms --batch 500 --count 500 &
until (($(wc -l <$pins/jobs) > 400)); do sleep 0.1; done
kill -KILL $!
wait $! 2>/dev/null || true
recovered "after a kill with 500 jobs queued"
