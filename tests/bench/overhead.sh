#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Instructions that tracing adds to each job, beside ftrace and bpftrace on the same events.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.1 6.12 new}" --icount

tracing=/sys/kernel/tracing

# one_tenant JOBS
one_tenant()
{
	gpuload --job 1us --batch 1000 --count "$1"
}

# two_tenants JOBS: two processes in two cgroups, which both have jobs outstanding on the ring.
two_tenants()
{
	gpuload --job 1us --batch 500 --count $(($1 / 2)) --processes 2 --parallel 2 --cgroups
}

# From the first start to the last end. With no pipeline, since whatever else runs would be counted.
elapsed_ns()
{
	local lines first=$((1 << 62)) last=0 start end

	lines=$("$@")
	while [[ $lines =~ \"started_ns\":([0-9]+),\"elapsed_ns\":([0-9]+)(.*) ]]; do
		start=${BASH_REMATCH[1]} end=$((BASH_REMATCH[1] + BASH_REMATCH[2])) lines=${BASH_REMATCH[3]}
		first=$((start < first ? start : first)) last=$((end > last ? end : last))
	done
	echo $((last - first))
}

# The CPU is never idle under this load, and an instruction takes a nanosecond. The median of three.
instructions_per_job()
{
	local load=${1:-one_tenant}

	for _ in 1 2 3; do
		echo $((($(elapsed_ns "$load" 21000) - $(elapsed_ns "$load" 1000)) / 20000))
	done | sort -n | sed -n 2p
}

# beside_ftrace NAME OURS FTRACE SHARE
beside_ftrace()
{
	target "$1: at most $4 of ftrace" "$2 beside $3: $(calc "$2 / $3 | round(2)")" "$2 <= $4 * $3"
}

# The same sum as ours for one ring, with none of the owners, waits, histograms or healing.
bpftrace_script()
{
	if [[ -d $tracing/events/gpu_scheduler/drm_run_job ]]; then
		set -- drm_sched_job drm_run_job drm_sched_process_job 'args->fence'
	else
		set -- drm_sched_job_queue drm_sched_job_run drm_sched_job_done \
			'args->fence_context, args->fence_seqno'
	fi
	cat <<-EOF
		tracepoint:gpu_scheduler:$1 { @queued[str(args->name)] = count(); }
		tracepoint:gpu_scheduler:$2 { @run[$4] = nsecs; @ring[$4] = str(args->name); }
		tracepoint:gpu_scheduler:$3 /@run[$4]/ {
			\$ring = @ring[$4]; \$start = @run[$4]; \$last = @last[\$ring]; \$now = nsecs;
			@busy[\$ring] = sum(\$now - (\$last > \$start ? \$last : \$start));
			@jobs[\$ring] = count(); @last[\$ring] = \$now;
			delete(@run[$4]); delete(@ring[$4]);
		}
	EOF
}

with_bpftrace()
{
	local tracer

	BPFTRACE_STRLEN=16 bpftrace -e "$(bpftrace_script)" >/tmp/bpftrace.out 2>&1 &
	tracer=$!
	until (($(bpftool perf show | wc -l) == 3)); do
		kill -0 "$tracer" || { cat /tmp/bpftrace.out >&2 && return 1; }
		sleep 1
	done
	instructions_per_job
	kill -INT "$tracer"
	wait "$tracer"
	grep -q '^@busy' /tmp/bpftrace.out
}

untraced=$(instructions_per_job) untraced_two=$(instructions_per_job two_tenants)

echo 1 >$tracing/events/gpu_scheduler/enable
ftrace=$(($(instructions_per_job) - untraced))
ftrace_two=$(($(instructions_per_job two_tenants) - untraced_two))
echo 0 >$tracing/events/gpu_scheduler/enable

drmscope attach 2>/dev/null
figure "instructions a job, untraced" "$untraced"
beside_ftrace "added to a job" $(($(instructions_per_job) - untraced)) $ftrace 0.5

echo 1 >/proc/sys/kernel/bpf_stats_enabled
one_tenant 5000 >/dev/null
echo 0 >/proc/sys/kernel/bpf_stats_enabled
figure "  by program, with the kernel's timing of each" "$(bpftool -j prog show |
	jq -r '[.[] | select(.run_cnt > 0) | "\(.name) \(.run_time_ns / .run_cnt | round)"] | join(", ")')"

beside_ftrace "  with two tenants" $(($(instructions_per_job two_tenants) - untraced_two)) \
	$ftrace_two 0.6
gpuload --job 1us --processes 100000 --churn
beside_ftrace "  with two, after 100,000 others" \
	$(($(instructions_per_job two_tenants) - untraced_two)) $ftrace_two 0.6
drmscope detach

if script=$(with_bpftrace); then
	figure "  added by a bpftrace script" "$((script - untraced))"
else
	figure "  added by a bpftrace script" "not measured: bpftrace failed"
fi

simgpu load --no-btf
untraced=$(instructions_per_job)
drmscope attach 2>/dev/null
figure "  added when the scheduler has no BTF" "$(($(instructions_per_job) - untraced))"
