# SPDX-License-Identifier: MIT
#
# promtool test rules alerts_test.yml. In each case `bad` must fire and `good` must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a job that stays is stuck, and a run of long jobs is not
    interval: 1m
    input_series:
      - {series: 'drmscope_ring_running_for_seconds{device="bad",ring="gfx"}', values: 0+60x5}
      - {series: 'drmscope_ring_running_for_seconds{device="good",ring="gfx"}', values: 30x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: GpuJobStuck, exp_alerts: []}
      - eval_time: 2m
        alertname: GpuJobStuck
        exp_alerts:
          - exp_labels: {severity: critical, device: bad, ring: gfx}
            exp_annotations: {summary: One job has held gfx of bad for over a minute.}

  - name: a timeout is a reset for ten minutes, and another error is none
    interval: 1m
    input_series:
      - series: drmscope_ring_errors_by_cause_total{device="bad",ring="gfx",cause="timeout"}
        values: 0 0 1x20
      - series: drmscope_ring_errors_by_cause_total{device="good",ring="gfx",cause="other"}
        values: 0+1x20
    alert_rule_test:
      - eval_time: 3m
        alertname: GpuReset
        exp_alerts:
          - exp_labels: {severity: warning, device: bad, ring: gfx}
            exp_annotations: {summary: Jobs on gfx of bad were ended by a reset.}
      - {eval_time: 15m, alertname: GpuReset, exp_alerts: []}

  - name: the first Xid error of a code fires, and an old one does not
    interval: 1m
    input_series:
      - {series: 'drmscope_xid_errors_total{device="bad",code="79"}', values: _x15 1x10}
      - {series: 'drmscope_xid_errors_total{device="good",code="13"}', values: 2x25}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpuXidError
        exp_alerts:
          - exp_labels: {severity: warning, device: bad, code: "79"}
            exp_annotations: {summary: NVIDIA's driver reported Xid 79 on bad.}

  - name: a row that waits for a reset
    interval: 1m
    input_series:
      - {series: 'drmscope_row_remapping_pending{device="bad"}', values: 1x2}
      - {series: 'drmscope_row_remapping_failed{device="bad"}', values: 0x2}
      - {series: 'drmscope_row_remapping_pending{device="good"}', values: 0x2}
      - {series: 'drmscope_row_remapping_failed{device="good"}', values: 0x2}
    alert_rule_test:
      - eval_time: 1m
        alertname: GpuRowRemapping
        exp_alerts:
          - exp_labels: {severity: warning, device: bad}
            exp_annotations: {summary: bad has a faulty row of memory that has not been replaced.}

  - name: throttling must last
    interval: 1m
    input_series:
      - {series: 'drmscope_throttled{device="bad"}', values: 1x20}
      - {series: 'drmscope_throttled{device="good"}', values: 1x4 0x15}
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuThrottled, exp_alerts: []}
      - eval_time: 20m
        alertname: GpuThrottled
        exp_alerts:
          - exp_labels: {severity: warning, device: bad}
            exp_annotations: {summary: A limit holds down the clocks of bad most of the time.}

  - name: a tenant that gets its share, or asks for little, is not starved
    interval: 1m
    input_series:
      - {series: 'drmscope_cgroup_wait_others_seconds_total{cgroup="/bad"}', values: 0+55x20}
      - {series: 'drmscope_cgroup_busy_seconds_total{cgroup="/bad",engine="copy"}', values: 0+1x20}
      - {series: 'drmscope_cgroup_wait_others_seconds_total{cgroup="/good"}', values: 0+35x20}
      - {series: 'drmscope_cgroup_busy_seconds_total{cgroup="/good"}', values: 0+25x20}
      - {series: 'drmscope_cgroup_wait_others_seconds_total{cgroup="/light"}', values: 0+2x20}
      - {series: 'drmscope_cgroup_busy_seconds_total{cgroup="/light"}', values: 0+0.1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpuTenantStarved
        exp_alerts:
          - exp_labels: {severity: warning, cgroup: /bad}
            exp_annotations: {summary: /bad waits for others ten times as long as it runs.}

  - name: a job that never gets a turn is told of, and a long queue that moves is not
    interval: 1m
    input_series:
      # One tenant keeps a job running and one behind it. The other's job stays queued.
      - {series: 'drmscope_ring_queued{device="bad",ring="gfx"}', values: 0x9 1x25}
      - {series: 'drmscope_ring_running{device="bad",ring="gfx"}', values: 2x35}
      - {series: 'drmscope_ring_wait_seconds_total{device="bad",ring="gfx"}', values: 0+60x35}
      - {series: 'drmscope_ring_queued{device="good",ring="gfx"}', values: 8x35}
      - {series: 'drmscope_ring_running{device="good",ring="gfx"}', values: 2x35}
      - {series: 'drmscope_ring_wait_seconds_total{device="good",ring="gfx"}', values: 0+540x35}
      # Firmware takes many jobs at once, and none of them waits.
      - {series: 'drmscope_ring_queued{device="firmware",ring="gfx"}', values: 0x35}
      - {series: 'drmscope_ring_running{device="firmware",ring="gfx"}', values: 6x35}
      - {series: 'drmscope_ring_wait_seconds_total{device="firmware",ring="gfx"}', values: 0x35}
    alert_rule_test:
      - {eval_time: 25m, alertname: GpuJobsPassedOver, exp_alerts: []}
      - eval_time: 35m
        alertname: GpuJobsPassedOver
        exp_alerts:
          - exp_labels: {severity: warning, device: bad, ring: gfx}
            exp_annotations: {summary: Jobs stay queued on gfx of bad and get no turn.}

  - name: much memory with little work is idle, unless the work cannot be timed
    interval: 5m
    input_series:
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/bad"}', values: 2147483648x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/bad",value="exact"}', values: 1x15}
      - {series: 'drmscope_cgroup_busy_seconds_total{device="d",cgroup="/bad"}', values: 0+1x15}
      # This one has never had a job, so it has no series of busy time.
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/cuda"}', values: 1073741824x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/cuda",value="estimated"}', values: 1x15}
      - {series: 'drmscope_cgroup_bypasses_scheduler_info{device="d",cgroup="/cuda"}', values: 1x15}
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/busy"}', values: 2147483648x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/busy",value="exact"}', values: 1x15}
      - {series: 'drmscope_cgroup_busy_seconds_total{device="d",cgroup="/busy"}', values: 0+30x15}
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/small"}', values: 1000000x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/small",value="exact"}', values: 1x15}
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/untimed"}', values: 2147483648x15}
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/bypass"}', values: 2147483648x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/bypass",value="lower_bound"}', values: 1x15}
      - {series: 'drmscope_cgroup_bypasses_scheduler_info{device="d",cgroup="/bypass"}', values: 1x15}
      - {series: 'drmscope_cgroup_memory_used_bytes{device="d",cgroup="/late"}', values: 2147483648x15}
      - {series: 'drmscope_cgroup_busy_accuracy_info{device="d",cgroup="/late",value="lower_bound"}', values: 1x15}
      - {series: 'drmscope_cgroup_jobs_total{device="d",cgroup="/late"}', values: 7x15}
    alert_rule_test:
      - {eval_time: 55m, alertname: GpuMemoryHeldIdle, exp_alerts: []}
      - eval_time: 70m
        alertname: GpuMemoryHeldIdle
        exp_alerts:
          - exp_labels: {severity: info, device: d, cgroup: /bad}
            exp_annotations: {summary: "/bad holds 2GiB of d, and has hardly used the card for an hour."}
          - exp_labels: {severity: info, device: d, cgroup: /cuda}
            exp_annotations: {summary: "/cuda holds 1GiB of d, and has hardly used the card for an hour."}

  - name: many new losses fire, with or without a device; old ones, one, or one in a million do not
    interval: 1m
    input_series:
      - {series: 'drmscope_lost_events_total{device="bad"}', values: 0 0 30x5}
      - {series: 'drmscope_device_jobs_total{device="bad"}', values: 0+1000x7}
      - {series: 'drmscope_lost_events_total{device="old"}', values: 700x7}
      - {series: 'drmscope_device_jobs_total{device="old"}', values: 0+10x7}
      - {series: 'drmscope_lost_events_total{device="one"}', values: 0 0 1x5}
      - {series: 'drmscope_device_jobs_total{device="one"}', values: 0+10x7}
      - {series: 'drmscope_lost_events_total{device="rare"}', values: 0 0 30x5}
      - {series: 'drmscope_device_jobs_total{device="rare"}', values: 0+6000000x7}
      - {series: drmscope_unplaced_lost_events_total, values: 0 0 30x5}
      - {series: 'drmscope_unplaced_lost_events_total{instance="one"}', values: 0 0 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: GpuEventsLost
        exp_alerts:
          - exp_labels: {severity: warning, device: bad}
            exp_annotations: &lost
              summary: Some GPU jobs were not counted in full, so busy time may be too low.
          - exp_labels: {severity: warning}
            exp_annotations: *lost
