#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Traces of the simulated cards, as protoc decodes them and, where it is at hand, as Perfetto's own
# trace processor reads them. $PERFETTO_QUERY TRACE SQL... must print each query's one text column.
# shellcheck disable=SC2016 # the conditions are awk's
set -euo pipefail

query=${PERFETTO_QUERY:-../shared/tools/perfetto-query}
mkdir -p build/lab/out
dir=$(mktemp -d build/lab/out/record.XXXXXX)
trap 'rm -rf "$dir"' EXIT
count=0
card='GPU [0] 0000:00:10.0 AMD Radeon RX 6800 XT'

# check FUNCTION: its name is the test's, and any command that fails in it fails the test.
check()
{
	local status

	set +e
	(set -e && "$1") &>"$dir/log"
	status=$?
	set -e
	((!status)) || sed 's/^/# /' "$dir/log"
	echo "$( ((!status)) || echo 'not ')ok $((++count)) $1"
}

same()
{
	[[ $1 == "$2" ]] || { echo "expected '$1', and saw '$2'" && false; }
}

holds()
{
	(($1)) || { echo "not so: $1" && false; }
}

# said NAME TEXT
said()
{
	grep -F -- "$2" "$dir/$1.err" || { cat "$dir/$1.err" && false; }
}

# Makes a trace the one that `rows` and `total` look at.
decode()
{
	protoc -Iuser/tools/format --decode perfetto.Trace perfetto.proto <"$dir/$1.pftrace" |
		awk -f tests/record/slices.awk >"$dir/rows"
}

# total EXPRESSION CONDITION
total()
{
	awk -F'\t' -v card="$card" '{ track = $1; parent = $2; name = $3; duration = $5; category = $6
		count = $7; from = $8 }'"$2 { sum += $1 }"'END { printf "%.0f\n", sum }' "$dir/rows"
}

rows()
{
	total 1 "$1"
}

gfx='track == "gfx_0.0.0"'

# is_the_modules RING JOBS BUSY_NS: our clock is read a little apart from the module's.
is_the_modules()
{
	local jobs busy_ns

	read -r jobs busy_ns < <(jq -r ".rings[\"$1\"] | [.jobs, .busy_ns] | @tsv" "$dir/mixed.json")
	same "$jobs" "$2"
	holds "$jobs > 0 && $3 > $busy_ns * 999 / 1000 && $3 < $busy_ns * 1001 / 1000"
}

each_job_is_one_slice_of_its_ring()
{
	said mixed 'wrote 505 jobs'
	said mixed 'status 0'
	decode mixed
	for ring in gfx_0.0.0 sdma0; do
		is_the_modules $ring "$(rows "track == \"$ring\" && parent == card")" \
			"$(total duration "track == \"$ring\"")"
	done
}

slices_are_named_after_their_owners()
{
	decode mixed
	same 400 "$(rows 'name == "alpha"')"
	same 100 "$(rows 'name == "b\\\\xff\\\\x1b[m"')"
	same 2 "$(rows 'name == "kernel"')"
}

each_job_has_a_wait_that_flows_to_it()
{
	decode mixed
	same 200 "$(rows 'parent == "alpha" && name == "wait for sdma0"')"
	same 505 "$(rows 'parent == card && from != "" && from == name')"
}

failed_jobs_are_marked()
{
	decode mixed
	same 3 "$(rows 'category == "failed"')"
	same 3 "$(rows 'category == "failed" && name == "broken"')"
	same 3 "$(rows 'track == card && name == "failed job"')"
}

counters_have_samples_unless_the_card_lacks_them()
{
	decode mixed
	for name in 'GFX Busy' 'UMC Busy' Temperature 'Current Power' 'Memory Usage' \
		'Clock graphics' 'Block graphics_pipe'; do
		holds "$(rows "track == \"GPU [0] $name (S)\"") > 0"
	done
	same 0 "$(rows 'track ~ /MM Busy|GPU \[1\]/')"
}

the_page_has_the_processes()
{
	grep -q alpha "$dir/mixed.html"
}

jobs_that_outlive_the_command_are_recorded()
{
	decode unwaited
	same 20 "$(rows "$gfx && duration > 0")"
}

jobs_of_queues_that_share_a_ring_may_overlap()
{
	decode queues
	same 30 "$(rows 'track == "rcs" && name == "long" && duration >= 7e6')"
	same 100 "$(rows 'track == "rcs" && name == "short" && duration >= 1e6')"
}

a_slow_sensor_or_disk_costs_no_job()
{
	said slow_sensor 'wrote 6000 jobs'
	said slow_disk_3000 'wrote 3000 jobs'
}

# accounts_for NAME JOBS
accounts_for()
{
	local dropped

	decode "$1"
	dropped=$(total count 'name == "dropped jobs"')
	holds "$dropped > 0"
	same "$2" $(($(rows "$gfx") + dropped))
	said "$1" " $dropped dropped"
}

drops_are_counted_marked_and_reported()
{
	accounts_for stopped 3000
	said stopped 'status 0'
	accounts_for slow_disk_17000 17000
}

a_killed_recorder_leaves_a_trace()
{
	said killed 'status 137'
	decode killed
	holds "$(rows "$gfx") > 0"
}

a_full_disk_leaves_a_trace_and_spares_the_command()
{
	said full 'No space left on device'
	said full 'status 125'
	decode full
	holds "$(rows "$gfx") > 100"
	said full "wrote $(rows "$gfx") jobs"
	[[ -e $dir/went_on ]]
}

each_incident_gets_a_file_of_its_own_up_to_the_limit()
{
	same earlier "$(cat "$dir/flight.pftrace")"
	decode flight.1
	same 10 "$(rows "$gfx")"
	decode flight.2
	same 11 "$(rows "$gfx")"
	same 1 "$(rows 'category == "failed"')"
	said flight 'saw 12 jobs and wrote 2 files'
	said flight 'status 0'
}

the_flight_recorder_forgets()
{
	said forgetful 'saw 10 jobs'
	decode forgetful
	same 0 "$(rows "$gfx")"
	holds "$(rows 'track ~ /Temperature/') > 0"
}

a_hung_job_is_an_incident()
{
	said hung 'a job hung: wrote'
	decode hung
	same 1 "$(rows "$gfx"' && name == "stuck" && duration == -1 && category == "hung"')"
	same 1 "$(rows 'name == "hung job"')"
}

every_long_job_and_long_wait_is_caught()
{
	said stutter 'a job of thumbnailer has held gfx_0.0.0 of 0000:00:10.0 for 60.0ms'
	said stutter 'a job hung: wrote'
	decode stutter.1
	same 11 "$(rows 'name == "hung job"')"
	same "$(rows 'name ~ /^wait for/ && duration > 40e6')" "$(rows 'name == "long wait"')"
	holds "$(rows 'name == "long wait"') > 5"
	said waited 'a job waited too long: wrote'
}

# has_arguments NAME TEXT: whether the texts of some arguments in a row are these.
has_arguments()
{
	protoc -Iuser/tools/format --decode perfetto.Trace perfetto.proto <"$dir/$1.pftrace" |
		sed -n 's/.*string_value: "\(.*\)"/\1/p' | paste -sd' ' | grep -F "$2" >/dev/null
}

a_wait_names_who_was_in_the_way_and_the_worst_come_last()
{
	has_arguments stutter.1 'others thumbnailer'
	has_arguments waited 'dependency producer'
	grep -A1 'the longest waits' "$dir/stutter.err" |
		grep 'game (pid .* on gfx_0.0.0, behind thumbnailer (pid'
	grep '<li>game (pid .* behind thumbnailer' "$dir/stutter.html"
	said waited 'for a job of producer'
}

a_pid_is_followed_into_a_default_file_and_idle_blocks_come_on_request()
{
	said default 'wrote 3 jobs of'
	grep -E 'pftrace \([1-9][0-9.]*(Ki)?B\)' "$dir/default.err"
	said default 'followed (pid'
	same earlier "$(cat "$dir/drmscope.pftrace")"
	decode default
	holds "$(rows 'track ~ /Block command_processor_compute/') > 0"
	decode mixed
	same 0 "$(rows 'track ~ /Block command_processor_compute/')"
}

a_job_that_is_still_running_has_a_slice_with_no_end()
{
	decode unfinished
	same 1 "$(rows "$gfx"' && name == "stuck" && duration == -1 && category == "unfinished"')"
}

work_that_bypasses_the_scheduler_has_counters_and_a_note()
{
	said bypass 'bypasses the scheduler'
	decode bypass
	holds "$(rows 'track ~ /GFX Busy/ && duration > 50') > 0"
	holds "$(rows 'name == "work bypasses the scheduler"') > 0"
	said unscheduled 'has counters but no jobs in the trace: i915'
	said unscheduled 'status 0'
	decode unscheduled
	holds "$(rows 'track ~ /GFX Busy/ && duration > 50') > 0"
	same 1 "$(rows 'name == "no jobs are recorded"')"
}

# page_row NAME KEY
page_row()
{
	grep "id=\"$2\"" "$dir/$1.html"
}

the_page_does_not_show_unseen_work_as_none()
{
	page_row bypass gpu_time_ns | grep 'bypasses the scheduler'
	page_row counters jobs | grep 'counters-only was given'
}

counters_can_be_had_without_jobs()
{
	said counters 'status 0'
	decode counters
	same 0 "$(rows "$gfx && duration >= 0")"
	holds "$(rows 'track ~ /GFX Busy/ && duration > 50') > 0"
	same 1 "$(rows 'name == "no jobs are recorded"')"
}

# no_samples_between MARK MARK: each is there once, and the temperature has samples only around them.
no_samples_between()
{
	local from to temperature='track ~ /Temperature/'

	same '1 1' "$(rows "name == \"$1\"") $(rows "name == \"$2\"")"
	from=$(total '$4' "name == \"$1\"") to=$(total '$4' "name == \"$2\"")
	holds "$from < $to"
	same 0 "$(rows "$temperature && \$4 >= $from && \$4 < $to")"
	holds "$(rows "$temperature && \$4 >= $to") > 0"
}

a_sleep_is_marked_and_has_no_samples()
{
	decode sleepy
	no_samples_between suspended resumed
}

a_card_that_is_bound_again_keeps_its_tracks()
{
	said rebound 'status 0'
	decode rebound
	no_samples_between removed returned
	same 5 "$(rows "$gfx"' && parent == card && name == "before"')"
	same 7 "$(rows "$gfx"' && parent == card && name == "after"')"
}

lost_events_are_marked_and_reported()
{
	local lost

	decode overflowing
	lost=$(total count 'name == "lost events"')
	holds "0 < $lost && $lost <= $(jq .lost_events "$dir/overflowing.json")"
	said overflowing " $lost event"
	grep 'lost events' "$dir/overflowing.html"
}

the_recording_outlives_the_pins()
{
	said detached 'status 0'
	decode detached
	same 2 "$(rows 'name == "jobs may be missing"')"
	same 5 "$(rows 'name == "second"')"
	same 7 "$(rows 'name == "third"')"
}

a_user_who_may_not_see_jobs_is_told_so()
{
	said denied 'needs root'
	said denied 'status 125'
}

# ask NAME SQL...: also fails if the processor has met with any error.
ask()
{
	"$query" "$dir/$1.pftrace" "${@:2}" \
		"select 'ERROR ' || name from stats where severity != 'info' and value > 0" |
		grep . >"$dir/answers"
	! grep ERROR "$dir/answers" >&2 && cat "$dir/answers"
}

on_ring()
{
	echo "select count(*) || ' ' || sum(dur) from slice join track on track.id = track_id
		join track card on card.id = track.parent_id where track.name = '$1' and $2"
}

perfetto_counts_what_the_module_counts()
{
	local answers

	answers=$(ask mixed "$(on_ring gfx_0.0.0 "card.name = '$card'")" "$(on_ring sdma0 1)" \
		"select '' || count(*) from flow join slice wait on wait.id = slice_out
			join slice job on job.id = slice_in where wait.ts + wait.dur = job.ts" \
		"select extract_arg(arg_set_id, 'debug.driver') from slice where name = 'properties'" \
		"select '' || count(*) from clock_snapshot where clock_name = 'BOOTTIME'")
	readarray -t answers <<<"$answers"
	is_the_modules gfx_0.0.0 "${answers[0]% *}" "${answers[0]#* }"
	is_the_modules sdma0 "${answers[1]% *}" "${answers[1]#* }"
	same '505 amdgpu 1' "${answers[*]:2}"
}

perfetto_keeps_overlapping_jobs_apart()
{
	decode queues
	same "130 $(total duration 'track == "rcs"')" "$(ask queues "$(on_ring rcs 'depth = 0')")"
}

perfetto_opens_incidents_and_traces_that_end_within_a_packet()
{
	same '1 -1' "$(ask hung "$(on_ring gfx_0.0.0 1)")"
	head -c -3 "$dir/unwaited.pftrace" >"$dir/torn.pftrace"
	[[ $(ask torn "$(on_ring gfx_0.0.0 1)") == '20 '* ]]
}

scripts/lab --no-build --icount tests/record/guest "$dir" >&2

for test in each_job_is_one_slice_of_its_ring slices_are_named_after_their_owners \
	each_job_has_a_wait_that_flows_to_it failed_jobs_are_marked \
	counters_have_samples_unless_the_card_lacks_them the_page_has_the_processes \
	jobs_that_outlive_the_command_are_recorded jobs_of_queues_that_share_a_ring_may_overlap \
	a_slow_sensor_or_disk_costs_no_job drops_are_counted_marked_and_reported \
	a_killed_recorder_leaves_a_trace a_full_disk_leaves_a_trace_and_spares_the_command \
	each_incident_gets_a_file_of_its_own_up_to_the_limit the_flight_recorder_forgets \
	every_long_job_and_long_wait_is_caught a_wait_names_who_was_in_the_way_and_the_worst_come_last \
	a_pid_is_followed_into_a_default_file_and_idle_blocks_come_on_request \
	a_hung_job_is_an_incident a_job_that_is_still_running_has_a_slice_with_no_end \
	work_that_bypasses_the_scheduler_has_counters_and_a_note \
	the_page_does_not_show_unseen_work_as_none counters_can_be_had_without_jobs \
	a_sleep_is_marked_and_has_no_samples a_card_that_is_bound_again_keeps_its_tracks \
	lost_events_are_marked_and_reported the_recording_outlives_the_pins \
	a_user_who_may_not_see_jobs_is_told_so; do
	check $test
done

: >"$dir/empty.pftrace"
probe=$(timeout 120 "$query" "$dir/empty.pftrace" "select 'works'" 2>/dev/null) || true
for test in perfetto_counts_what_the_module_counts perfetto_keeps_overlapping_jobs_apart \
	perfetto_opens_incidents_and_traces_that_end_within_a_packet; do
	if [[ $probe == works ]]; then
		check $test
	else
		echo "ok $((++count)) $test # SKIP no trace processor runs as $query"
	fi
done
echo "1..$count"
