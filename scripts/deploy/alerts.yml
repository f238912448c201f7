# SPDX-License-Identifier: MIT
groups:
  - name: drmscope
    rules:
      - alert: GpuJobStuck
        expr: drmscope_ring_running_for_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: One job has held {{ $labels.ring }} of {{ $labels.device }} for over a minute.

      - alert: GpuReset
        expr: |
          sum by (instance, device, ring) (
            increase(drmscope_ring_errors_by_cause_total{cause=~"timeout|canceled"}[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs on {{ $labels.ring }} of {{ $labels.device }} were ended by a reset.

      # A code has no series until its first error, which increase() would therefore miss.
      - alert: GpuXidError
        expr: |
          increase(drmscope_xid_errors_total[10m]) > 0
            or (drmscope_xid_errors_total unless drmscope_xid_errors_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: NVIDIA's driver reported Xid {{ $labels.code }} on {{ $labels.device }}.

      - alert: GpuRowRemapping
        expr: drmscope_row_remapping_pending + drmscope_row_remapping_failed > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} has a faulty row of memory that has not been replaced."

      # A card at its power limit is working as designed, so alert only if the limit lasts.
      - alert: GpuThrottled
        expr: avg_over_time(drmscope_throttled[10m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A limit holds down the clocks of {{ $labels.device }} most of the time.

      - alert: GpuTenantStarved
        expr: |
          sum by (instance, device, cgroup) (rate(drmscope_cgroup_wait_others_seconds_total[5m]))
            > 0.5
          > 10 * sum by (instance, device, cgroup) (rate(drmscope_cgroup_busy_seconds_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} waits for others ten times as long as it runs."

      # A wait is counted when its job ends, so the rule above misses a job that never starts.
      # The rate of waits is the mean number of waiting jobs that did start (Little's law). If
      # more than that wait at every moment, the rest stay in the queue.
      - alert: GpuJobsPassedOver
        expr: |
          min_over_time((drmscope_ring_queued + clamp_min(drmscope_ring_running - 1, 0))[10m:30s])
              - rate(drmscope_ring_wait_seconds_total[10m]) > 0.5
            and min_over_time(drmscope_ring_queued[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Jobs stay queued on {{ $labels.ring }} of {{ $labels.device }} and get no turn.

      # A cgroup whose work cannot be timed is not idle. If its work bypasses the scheduler, its time
      # is known only where it is an estimate or a sample. Where jobs are counted, a lower bound
      # means that the time of some work is missing.
      - alert: GpuMemoryHeldIdle
        expr: |
          drmscope_cgroup_memory_used_bytes >= 2^30
            and on (instance, device, cgroup) (
              drmscope_cgroup_busy_accuracy_info{value=~"estimated|sampled"}
                or drmscope_cgroup_busy_accuracy_info
                  unless on (instance, device, cgroup) drmscope_cgroup_bypasses_scheduler_info)
            unless on (instance, device, cgroup) (
              drmscope_cgroup_busy_accuracy_info{value="lower_bound"}
                and on (instance, device, cgroup) drmscope_cgroup_jobs_total)
            unless on (instance, device, cgroup)
              sum by (instance, device, cgroup) (rate(drmscope_cgroup_busy_seconds_total[10m])) > 0.01
        for: 1h
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.cgroup }} holds {{ $value | humanize1024 }}B of {{ $labels.device }},
            and has hardly used the card for an hour.

      # A preemptible kernel misses an event now and then, which changes no bill.
      - alert: GpuEventsLost
        expr: |
          increase(drmscope_lost_events_total[15m])
              > 10
              > increase(drmscope_device_jobs_total[15m]) / 1000
            or increase(drmscope_unplaced_lost_events_total[15m]) > 10
        labels: {severity: warning}
        annotations:
          summary: Some GPU jobs were not counted in full, so busy time may be too low.
