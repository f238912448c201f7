# SPDX-License-Identifier: MIT
#
# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: each job is billed once, in full
    interval: 30s
    input_series:
      # It began and ended between two scrapes.
      - series: drmscope_slurm_job_busy_seconds_total{slurm_job="short"}
        values: _x3 2x9 stale
      - series: drmscope_slurm_job_busy_seconds_total{slurm_job="in one scrape"}
        values: _ 5 stale
      # Its series went away between two steps, or the scrapes failed.
      - series: drmscope_slurm_job_busy_seconds_total{slurm_job="returns"}
        values: 3x9 stale _x60 10x9 stale
      - series: drmscope_slurm_job_busy_seconds_total{slurm_job="exporter restarts"}
        values: 0+10x10 0+10x4 stale
    promql_expr_test:
      - expr: sum_over_time(drmscope:slurm_job_busy_seconds:increase[1d])
        eval_time: 1h
        exp_samples:
          - {labels: '{slurm_job="short"}', value: 2}
          - {labels: '{slurm_job="in one scrape"}', value: 5}
          - {labels: '{slurm_job="returns"}', value: 10}
          - {labels: '{slurm_job="exporter restarts"}', value: 140}

  - name: each counter has its rules, and a period has only its own use
    interval: 1m
    input_series:
      - {series: drmscope_namespace_busy_seconds_total, values: 500+1x20}
      - {series: drmscope_namespace_memory_byte_seconds_total, values: 500+2x20}
      - {series: drmscope_user_busy_seconds_total, values: 500+3x20}
      - {series: drmscope_user_memory_byte_seconds_total, values: 500+4x20}
      - {series: drmscope_slurm_job_busy_seconds_total, values: 500+5x20}
      - {series: drmscope_slurm_job_memory_byte_seconds_total, values: 500+6x20}
    promql_expr_test:
      - expr: sum_over_time(drmscope:namespace_busy_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 10}]
      - expr: sum_over_time(drmscope:namespace_memory_byte_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 20}]
      - expr: sum_over_time(drmscope:user_busy_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 30}]
      - expr: sum_over_time(drmscope:user_memory_byte_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 40}]
      - expr: sum_over_time(drmscope:slurm_job_busy_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 50}]
      - expr: sum_over_time(drmscope:slurm_job_memory_byte_seconds:increase[10m])
        eval_time: 15m30s
        exp_samples: [{labels: '{}', value: 60}]
