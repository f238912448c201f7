#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Busy time against the simulated cards' own counts, and each second's figures beside radeontop's.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.1 6.12 new}" --icount

frames=(--job 4ms --period 16666667ns)

verdict()
{
	target "$1: within 0.05 %" \
		"$(calc "$2 | \"\(.error | round(3)) %, \(.miscounted) jobs miscounted, \(.lost) lost\"")" \
		"$2 | .error <= 0.05 and .miscounted == 0 and .lost == 0"
}

# compare NAME ARGUMENT...: runs gpuload, and finds the worst error of the device and its rings.
compare()
{
	local name=$1 result

	shift
	report >/tmp/before && truth >>/tmp/before
	gpuload --quiet "$@"
	report >/tmp/after && truth >>/tmp/after
	result=$(jq -sc '
		def ours: .devices[0] | {device: {busy_ns, jobs: 0}} + (.rings | INDEX(.name));
		def true_counts: {device: {busy_ns, jobs: 0}} + .rings;
		def gain($before; $key): . as $after | map_values(null) | with_entries(
			.value = $after[.key][$key] - ($before[.key][$key] // 0));
		(.[0] | ours) as $a | (.[1] | true_counts) as $b | (.[2] | ours) as $c | (.[3] | true_counts) as $d |
		($c | gain($a; "busy_ns")) as $seen |
		{error: [$d | gain($b; "busy_ns") | to_entries[] | select(.value > 0) |
			 (($seen[.key] - .value) / .value * 100 | fabs)] | max,
		 miscounted: ((($c | gain($a; "jobs") | add) - ($d | gain($b; "jobs") | add)) | fabs),
		 lost: .[2].lost_events}' /tmp/before /tmp/after)
	verdict "$name" "$result"
}

# The ring never rests from before the attachment until the load ends, so its true time is the
# span from `since_ns` to the moment when the card's own count stops.
attached_under_load()
{
	local before after since_ns ours result

	drmscope detach
	gpuload --quiet --job 100ms --batch 1200 --count 1200 &
	sleep 1
	before=$(truth)
	drmscope attach 2>/dev/null
	wait $!
	after=$(truth)
	since_ns=$(jq -n input.since_ns $pins/totals)
	ours=$(report)
	result=$(calc "($after.busy_ns - $before.busy_ns - ($since_ns - $before.now_ns)) as \$truth |
		$ours | {error: error(.devices[0].busy_ns; \$truth), lost: .lost_events,
			 miscounted: (.devices[0].jobs - (\$truth / 1e8 | ceil) | fabs)} | tojson")
	verdict "attached under load" "$result"
}

each_second()
{
	local load ours theirs

	gpuload --quiet "${frames[@]}" --count 0 &
	load=$!
	radeontop -p /dev/dri/renderD128 -d /tmp/radeontop -i 1 -l 22 >/dev/null &
	drmscope stat --json -n 20 -d 0 >/tmp/seconds
	wait $!
	kill $load
	wait $load || true

	ours=$(jq -sc '[.[].devices[0].busy_percent] | [min, max]' /tmp/seconds)
	target "each second's busy_percent at 24 %: within 0.5" "$ours" "$ours | .[0] >= 23.5 and .[1] <= 24.5"
	ours=$(jq -sc '[.[].devices[0].blocks_percent.graphics_pipe] | [min, max]' /tmp/seconds)
	theirs=$(grep -o 'gpu [0-9.]*' /tmp/radeontop | tail -n 20 | cut -c5- | jq -sc '[min, max]')
	target "each second's graphics_pipe: within 2" "$ours beside radeontop's $theirs" \
		"$ours | .[0] >= 22 and .[1] <= 26"
}

fresh_cards 10000
compare "60 Hz frames" "${frames[@]}" --count 300
compare "deep batches" --job 1ms --batch 500 --count 2000
compare "overlapping rings" --ring gfx --ring compute --ring copy --job 7ms --period 11ms --count 200
compare "one long job" --job 5s
each_second
attached_under_load
