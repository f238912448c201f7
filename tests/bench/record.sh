#!/bin/bash
# SPDX-License-Identifier: MIT
#
# `record` under a flood of jobs and a storm of processes, and its cost beside trace-cmd's.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.12}" --icount

few=5000 many=55000 flood=150000 storm=9000

# The CPU's time that was not idle. An instruction takes a nanosecond.
instructions()
{
	local up idle

	read -r up idle </proc/uptime
	echo $(((10#${up/./} - 10#${idle/./}) * 10000000))
}

# cost JOBS [RECORDER...]: from the recorder's start until its file is whole.
cost()
{
	local before

	rm -f /tmp/trace
	before=$(instructions)
	"${@:2}" gpuload --quiet --job 1us --batch 100 --count "$1" &>/tmp/log ||
		{ cat /tmp/log >&2 && false; }
	echo $(($(instructions) - before))
}

# Two lengths, so that what starting costs drops out.
cost_per_job()
{
	local short long

	cost 1 "$@" >/dev/null
	short=$(cost $few "$@") && long=$(cost $many "$@") && echo $(((long - short) / (many - few)))
}

anonymous_kb()
{
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

untraced=$(cost_per_job)
ftrace=$(($(cost_per_job trace-cmd record -b 16384 -e gpu_scheduler -o /tmp/trace) - untraced))
fresh_cards 10000
ours=$(($(cost_per_job drmscope record -o /tmp/trace --) - untraced))

# The one CPU is the card too. A deep ring makes that cheap enough to leave room for this rate.
simgpu load depth=64
load=$(drmscope record -o /tmp/trace -- \
	gpuload --job 1us --batch 100 --period 2ms --count $flood 2>/tmp/log)
[[ $(</tmp/log) =~ wrote\ ([0-9]+)\ jobs.*\ ([0-9]+)\ dropped ]]
written=${BASH_REMATCH[1]} dropped=${BASH_REMATCH[2]}
rate=$(calc "$load | .jobs / .elapsed_ns * 1e9 | round")
bytes=$(calc "$(stat -c %s /tmp/trace) / $written | round(1)")

target "record at 50,000 jobs a second: no drop" "$dropped of $flood dropped at $rate a second" \
	"$dropped == 0 and $written == $flood and $rate >= 49500"
target "record: at most 160 bytes a job" "$bytes" "$bytes <= 160"
target "record: a job costs no more than with trace-cmd record" \
	"$(calc "$ours / $ftrace | round(2)") ($ours instructions beside $ftrace)" "$ours <= $ftrace"

# The first storm fills the kernel's table of processes, and so every table of ours.
rm /tmp/trace
drmscope record -o /tmp/trace 2>/dev/null &
until [[ -e /tmp/trace ]]; do sleep 0.1; done
for round in 1 2; do
	gpuload --quiet --job 1us --processes "$storm" --parallel 4
	figure "record: anonymous memory after $((round * storm)) processes" "$(anonymous_kb $!) kB"
done
kill $!
wait $!
