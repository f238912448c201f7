#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What the monitor itself costs at one report a second: instructions, memory and time to start.
# PARTS chooses among the functions at the end.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab 6.12 --icount env PARTS="${PARTS-}"

settle_s=10
window_s=30
as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)
frames=(gpuload --job 4ms --period 16666667ns --count 0 --quiet)

# Waits with a builtin, since the guest's clock leaps whenever a program starts.
[[ -p /tmp/never ]] || mkfifo /tmp/never
exec {never}<>/tmp/never
pause()
{
	read -r -t "$1" -u "$never" _ || true
}

stop()
{
	kill "$@"
	wait "$@" || true
}

# Starts $1 processes of the unprivileged user's, each with 16 open files.
add_crowd()
{
	local leader

	read -r leader < <(exec setsid "${as_user[@]}" crowd "$1")
	crowds+=("-$leader")
}

# The lab is very slow to end so many processes itself.
crowds=()
trap '((${#crowds[@]} == 0)) || { kill -KILL -- "${crowds[@]}"; pause 20; }' EXIT

# Sets cpu_ns to the user and kernel time of all of a process's threads.
read_cpu()
{
	local task ns

	cpu_ns=0
	for task in "/proc/$1/task/"*; do
		read -r ns _ <"$task/schedstat"
		cpu_ns=$((cpu_ns + ns))
	done
}

# observe PID: sets `rate` to its instructions a second once it has settled, and
# `anonymous_kb` to its memory after that.
observe()
{
	local before key value

	pause "$settle_s"
	read_cpu "$1"
	before=$cpu_ns
	pause "$window_s"
	read_cpu "$1"
	rate=$(((cpu_ns - before) / window_s))
	while read -r key value _; do
		[[ $key != RssAnon: ]] || anonymous_kb=$value
	done <"/proc/$1/status"
}

# observe_writer COMMAND...: for one that writes a line a second, and has started once it does.
observe_writer()
{
	: >/tmp/output
	"$@" >>/tmp/output 2>/dev/null &
	until [[ -s /tmp/output ]]; do
		kill -0 $!
		pause 1
	done
	observe $!
	stop $!
}

observe_nvtop()
{
	tmux -L cost new-session -d -x 150 -y 50 'exec nvtop --delay 10'
	until tmux -L cost capture-pane -p | grep -q 'PID.*GPU'; do pause 1; done
	observe "$(tmux -L cost display-message -p '#{pane_pid}')"
	tmux -L cost kill-server
}

# nvtop waits out the second that each card's pcie_bw takes, and so draws only every third second.
# With a plain file in its place it makes one report a second.
observe_nvtop_each_second()
{
	local file files=(/sys/class/drm/card?/device/pcie_bw)

	echo 0 0 256 >/tmp/pcie_bw
	for file in "${files[@]}"; do
		mount --bind /tmp/pcie_bw "$file"
	done
	observe_nvtop
	umount --lazy "${files[@]}"
}

millions()
{
	calc "\"\($1 / 1e6 | round(2)) M\""
}

# share NAME OURS PEER THEIRS LIMIT
share()
{
	target "$1" "$(millions "$2") a second, $(calc "$2 / $4 | round(4)") of $3's $(millions "$4") (at most $5)" \
		"$2 <= $4 * $5"
}

memory()
{
	target "anonymous memory, $1" "$anonymous_kb KiB (at most 3 MB)" "$anonymous_kb * 1024 <= 3e6"
}

idle()
{
	local ours

	fresh_cards 10000
	observe_writer drmscope stat --json
	ours=$rate
	memory "two idle cards, over pins"
	observe_nvtop_each_second
	share "two idle cards" "$ours" nvtop "$rate" 0.1
	observe_nvtop
	figure "  nvtop when pcie_bw holds it up" "$(millions "$rate") a second"
}

blocks()
{
	local load ours

	fresh_cards 10000
	"${frames[@]}" &
	load=$!
	observe_writer drmscope stat --json -d 0
	ours=$rate
	memory "under load, over pins"
	observe_writer stdbuf -oL radeontop -p /dev/dri/renderD128 -d -
	share "one card under load, blocks on" "$ours" radeontop "$rate" 0.7

	drmscope detach 2>/dev/null
	observe_writer drmscope stat --json
	memory "under load, with its own programs"
	stop $load
}

# Sets `start_ns` to the instructions that `stat` takes until its first report has a job in it.
# The wall clock cannot tell, since it leaps while the guest waits for the host's files.
time_start()
{
	local line

	coproc stat { exec drmscope stat --json -i 20ms; }
	until [[ ${line-} == *'"jobs":'[1-9]* ]]; do
		read -r line <&"${stat[0]}"
	done
	# shellcheck disable=SC2154
	read_cpu "$stat_PID"
	start_ns=$cpu_ns
	stop "$stat_PID"
}

start()
{
	local load

	fresh_cards 10000
	"${frames[@]}" &
	load=$!
	time_start
	figure "from start to a report with a job, over pins" "$(millions "$start_ns") instructions"
	drmscope detach 2>/dev/null
	time_start
	figure "the same with its own programs" "$(millions "$start_ns") instructions"
	stop $load
}

# Sets `traced` and `fallback` to the cost of both ways of finding clients, and `peer` to nvtop's.
observe_clients()
{
	local load

	fresh_cards 10000
	"${as_user[@]}" "${frames[@]}" &
	load=$!
	observe_writer drmscope stat --json --block-rate 0
	traced=$rate
	settle_s=2 window_s=6 observe_nvtop_each_second
	peer=$rate
	stop $load

	simgpu load driver=i915
	"${as_user[@]}" "${frames[@]}" &
	load=$!
	observe_writer "${as_user[@]}" drmscope stat --json --block-rate 0
	fallback=$rate
	stop $load
}

crowded()
{
	local few_traced few_fallback

	ulimit -u unlimited
	add_crowd 1000
	observe_clients
	share "under load, blocks off, beside 1,000 processes" "$traced" nvtop "$peer" 0.02
	few_traced=$traced few_fallback=$fallback
	add_crowd 9000
	observe_clients
	share "the same beside 10,000" "$traced" nvtop "$peer" 0.02
	target "growth from 1,000 to 10,000" \
		"$(millions "$few_traced"), then $(millions "$traced") (at most +10 %)" \
		"$traced <= $few_traced * 1.1"
	figure "the same from fdinfo, without privilege" \
		"$(millions "$few_fallback"), then $(millions "$fallback")"
}

for part in ${PARTS:-idle blocks start crowded}; do
	$part
done
