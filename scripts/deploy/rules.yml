# SPDX-License-Identifier: MIT
#
# Recording rules for chargeback. Each `:increase` series is what a counter has gained since the
# previous evaluation, so sum_over_time() of it is the use in any period. Unlike with increase(), a
# series that is new, or was reset, counts from zero, and nothing is extrapolated.
#
# Each `:last` series is the counter as an evaluation saw it. Comparing with that, and not with an
# older scrape, loses nothing if a scrape is stored late or an evaluation is missed. The rules look
# back 26 hours because the exporter remembers a job for 25.
groups:
  - name: drmscope-chargeback
    interval: 1m
    rules:
      - record: drmscope:namespace_busy_seconds:last
        expr: last_over_time(drmscope_namespace_busy_seconds_total[5m])
      - record: drmscope:namespace_busy_seconds:increase
        expr: |
          drmscope:namespace_busy_seconds:last
            - last_over_time(drmscope:namespace_busy_seconds:last[26h] offset 1s) >= 0
          or drmscope:namespace_busy_seconds:last

      - record: drmscope:namespace_memory_byte_seconds:last
        expr: last_over_time(drmscope_namespace_memory_byte_seconds_total[5m])
      - record: drmscope:namespace_memory_byte_seconds:increase
        expr: |
          drmscope:namespace_memory_byte_seconds:last
            - last_over_time(drmscope:namespace_memory_byte_seconds:last[26h] offset 1s) >= 0
          or drmscope:namespace_memory_byte_seconds:last

      - record: drmscope:user_busy_seconds:last
        expr: last_over_time(drmscope_user_busy_seconds_total[5m])
      - record: drmscope:user_busy_seconds:increase
        expr: |
          drmscope:user_busy_seconds:last
            - last_over_time(drmscope:user_busy_seconds:last[26h] offset 1s) >= 0
          or drmscope:user_busy_seconds:last

      - record: drmscope:user_memory_byte_seconds:last
        expr: last_over_time(drmscope_user_memory_byte_seconds_total[5m])
      - record: drmscope:user_memory_byte_seconds:increase
        expr: |
          drmscope:user_memory_byte_seconds:last
            - last_over_time(drmscope:user_memory_byte_seconds:last[26h] offset 1s) >= 0
          or drmscope:user_memory_byte_seconds:last

      - record: drmscope:slurm_job_busy_seconds:last
        expr: last_over_time(drmscope_slurm_job_busy_seconds_total[5m])
      - record: drmscope:slurm_job_busy_seconds:increase
        expr: |
          drmscope:slurm_job_busy_seconds:last
            - last_over_time(drmscope:slurm_job_busy_seconds:last[26h] offset 1s) >= 0
          or drmscope:slurm_job_busy_seconds:last

      - record: drmscope:slurm_job_memory_byte_seconds:last
        expr: last_over_time(drmscope_slurm_job_memory_byte_seconds_total[5m])
      - record: drmscope:slurm_job_memory_byte_seconds:increase
        expr: |
          drmscope:slurm_job_memory_byte_seconds:last
            - last_over_time(drmscope:slurm_job_memory_byte_seconds:last[26h] offset 1s) >= 0
          or drmscope:slurm_job_memory_byte_seconds:last
