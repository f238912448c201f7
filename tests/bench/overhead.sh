#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Instructions that tracing adds to each job, beside ftrace and bpftrace on the same events.
set -eu
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash
in_lab "${KERNELS:-6.1 6.12 new}" --icount

tracing=/sys/kernel/tracing

# With no pipeline, since whatever else runs would be counted.
elapsed_ns()
{
	[[ $(gpuload --job 1us --batch 1000 --count "$1") =~ \"elapsed_ns\":([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

# The CPU is never idle under this load, and an instruction takes a nanosecond. The median of three.
instructions_per_job()
{
	for _ in 1 2 3; do
		echo $((($(elapsed_ns 21000) - $(elapsed_ns 1000)) / 20000))
	done | sort -n | sed -n 2p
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

untraced=$(instructions_per_job)

drmscope attach 2>/dev/null
typed=$(($(instructions_per_job) - untraced))
echo 1 >/proc/sys/kernel/bpf_stats_enabled
elapsed_ns 5000 >/dev/null
echo 0 >/proc/sys/kernel/bpf_stats_enabled
by_program=$(bpftool -j prog show |
	jq -r '[.[] | select(.run_cnt > 0) | "\(.name) \(.run_time_ns / .run_cnt | round)"] | join(", ")')
drmscope detach

echo 1 >$tracing/events/gpu_scheduler/enable
ftrace=$(($(instructions_per_job) - untraced))
echo 0 >$tracing/events/gpu_scheduler/enable

figure "instructions a job, untraced" "$untraced"
for share in 0.75 0.6; do
	target "instructions added a job: at most $share of ftrace's" \
		"$typed beside $ftrace: $(calc "$typed / $ftrace | round(2)")" "$typed <= $share * $ftrace"
done
figure "  by program, with the kernel's timing of each" "$by_program"

if script=$(with_bpftrace); then
	figure "  added by a bpftrace script" "$((script - untraced))"
else
	figure "  added by a bpftrace script" "not measured: bpftrace failed"
fi

simgpu load --no-btf
untraced=$(instructions_per_job)
drmscope attach 2>/dev/null
figure "  added when the scheduler has no BTF" "$(($(instructions_per_job) - untraced))"
