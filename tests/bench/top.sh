#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What `top` costs beside nvtop, with and without processes that have nothing to do with the GPU.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab 6.12 --icount

export LC_ALL=C.UTF-8
settle=2 seconds=20
top=(drmscope top --block-rate 0)
nvtop=(nvtop --delay 10)

# Starts $1 processes, each with 16 open files. The lab is very slow to end so many itself.
crowd()
{
	# shellcheck disable=SC2016
	read -r leader < <(exec setsid bash -c '
		for ((fd = 3; fd < 16; fd++)); do eval "exec $fd</dev/null"; done
		for ((i = 0; i < $1; i++)); do kill -STOP $BASHPID & done
		echo $$; wait' - "$1")
	trap 'kill -KILL -- "-$leader"; sleep 5' EXIT
}

# Sets `all` and `first` to the CPU time of a process and of its first thread, and `now` to the time.
read_clocks()
{
	local task ns

	all=0 now=${EPOCHREALTIME/./}
	for task in "/proc/$1/task/"*; do
		read -r ns _ <"$task/schedstat"
		all=$((all + ns))
	done
	read -r first _ <"/proc/$1/schedstat"
}

# cost COLUMNS LINES COMMAND...: sets `total` to its instructions a second, once it has settled, and
# `drawing` to those of its first thread. Only builtins run meanwhile, since the guest's clock leaps
# whenever a program starts.
cost()
{
	local pid before

	pid=$(tmux new-session -d -P -F '#{pane_pid}' -x "$1" -y "$2" -- env "${@:3}")
	until tmux capture-pane -p | grep -q PID; do sleep 1; done
	read -r -t "$settle" <>/tmp/silence || true
	read_clocks "$pid"
	before=("$all" "$first" "$now")
	read -r -t "$seconds" <>/tmp/silence || true
	read_clocks "$pid"
	total=$(((all - before[0]) * 1000000 / (now - before[2])))
	drawing=$(((first - before[1]) * 1000000 / (now - before[2])))
	tmux kill-session
}

# nvtop waits out the second that each card's pcie_bw takes, and so draws only every third second.
# With a plain file in its place it makes one report a second, as top does.
cost_of_nvtop_each_second()
{
	local file files=(/sys/class/drm/card?/device/pcie_bw)

	echo 0 0 256 >/tmp/pcie_bw
	for file in "${files[@]}"; do
		mount --bind /tmp/pcie_bw "$file"
	done
	cost "$1" "$2" "${nvtop[@]}"
	umount --lazy "${files[@]}"
}

# compare NAME COLUMNS LINES [FRACTION]
compare()
{
	local peer held_up text

	cost "$2" "$3" "${nvtop[@]}"
	held_up=$total
	cost_of_nvtop_each_second "$2" "$3"
	peer=$total
	# Plots cost most once they have filled.
	settle=50 cost "$2" "$3" "${top[@]}"
	text="$total instructions a second, nvtop $peer"
	if (($# > 3)); then
		target "top, $1, $2x$3" "$text (at most 1/$4)" "$total * $4 <= $peer"
	else
		figure "top, $1, $2x$3" "$text"
	fi
	figure "  of that, drawing; snapshots" "$drawing; $((total - drawing))"
	figure "  nvtop when pcie_bw holds it up" "$held_up"
}

mkfifo /tmp/silence
tmux start-server \; set-option -g exit-empty off
fresh_cards 10000
compare idle 80 24 2
compare idle 200 60 2
gpuload --job 5ms --period 100ms --count 0 --quiet &
compare "one process at work" 200 60
kill $! && wait $!
crowd 1000
seconds=10
compare "1,000 other processes" 80 24 20
