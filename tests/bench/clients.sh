#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Whether the cost of a report grows with processes that have nothing to do with the GPU.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab 6.12 --icount

reports=32
as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)

# Starts $1 processes of the unprivileged user's, each with 16 open files.
crowd()
{
	local count=$1 leader

	# shellcheck disable=SC2016
	read -r leader < <(exec setsid "${as_user[@]}" bash -c '
		for ((fd = 3; fd < 16; fd++)); do eval "exec $fd</dev/null"; done
		for ((i = 0; i < $1; i++)); do kill -STOP $BASHPID & done
		echo $$; wait' - "$count")
	crowds+=("-$leader")
}

# The lab is very slow to end so many processes itself.
crowds=()
trap 'kill -KILL -- "${crowds[@]}"; sleep 5' EXIT

cpu_ns()
{
	local task ns

	cpu=0
	for task in "/proc/$1/task/"*; do
		read -r ns _ <"$task/schedstat"
		cpu=$((cpu + ns))
	done
}

# Prints the instructions that `stat` takes for a report, once it has settled. Only builtins run
# meanwhile, since the guest's clock leaps whenever a program starts.
cost()
{
	local before i

	coproc stat { exec "$@" drmscope stat --csv --block-rate 0 2>/dev/null; }
	for ((i = 0; i < 10 + reports; i++)); do
		read -r _ <&"${stat[0]}"
		# shellcheck disable=SC2154
		[ "$i" -ne 9 ] || { cpu_ns "$stat_PID" && before=$cpu; }
	done
	cpu_ns "$stat_PID"
	kill "$stat_PID"
	echo $(((cpu - before) / reports))
}

# Measures both ways of finding clients, with one process at work.
measure()
{
	simgpu load
	"${as_user[@]}" gpuload --job 5ms --period 100ms --count 0 --quiet &
	traced=$(cost)
	kill $! && wait $!

	simgpu load driver=i915
	"${as_user[@]}" gpuload --job 5ms --period 100ms --count 0 --quiet &
	fallback=$(cost "${as_user[@]}")
	kill $! && wait $!
}

growth()
{
	target "$1" "$2, then $3 instructions (at most +10 %)" "$3 <= $2 * 1.1"
}

fresh_cards 10000
measure
traced_alone=$traced
figure "a report from fdinfo, no other processes" "$fallback instructions"
crowd 250
measure
fallback_few=$fallback
crowd 750
measure
growth "a report as root, 0 and 1,000 other processes" "$traced_alone" "$traced"
growth "a report from fdinfo, 250 and 1,000 others" "$fallback_few" "$fallback"
