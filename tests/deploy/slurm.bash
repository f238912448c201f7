# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Debian's Slurm, on one node, beside the units.

configure_slurm()
{
	cat >/etc/slurm/slurm.conf <<-EOF
		ClusterName=lab
		SlurmctldHost=lab
		SlurmUser=slurm
		SlurmctldPidFile=/run/slurmctld.pid
		SlurmdPidFile=/run/slurmd.pid
		StateSaveLocation=/var/lib/slurm/slurmctld
		SlurmdSpoolDir=/var/lib/slurm/slurmd
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup
		Epilog=/etc/slurm/epilog
		MessageTimeout=100
		ReturnToService=2
		NodeName=lab
		PartitionName=gpu Nodes=lab Default=YES
	EOF
	echo CgroupPlugin=cgroup/v2 >/etc/slurm/cgroup.conf
	cat >/etc/slurm/epilog <<-'EOF'
		#!/bin/sh
		sleep 2
		/usr/bin/drmscope usage --job "$SLURM_JOB_ID" >/tmp/report 2>&1
		mv /tmp/report "/tmp/report-$SLURM_JOB_ID"
	EOF
	chmod +x /etc/slurm/epilog
}

# check_job USER SECONDS
check_job()
{
	local id

	as "$1" srun --immediate=200 sh -c \
		"echo \$SLURM_JOB_ID && exec gpuload --job 1s --count $2 --vram 1G" >/tmp/load
	read -r id </tmp/load
	eventually test -e "/tmp/report-$id"
	cat "/tmp/report-$id"
	grep "^Job $id of $1," "/tmp/report-$id"
	grep "GPU time .* in $2 GPU jobs" "/tmp/report-$id"
	is_billed slurm_job "$id"
	scrape
	near "$(seconds_in /tmp/load)" "$(metric slurm_job_busy_seconds_total "slurm_job=\"$id\"")"
	near "$(seconds_in /tmp/load)" "$(metric user_busy_seconds_total "user=\"$1\"")"
	above 1e9 "$(metric slurm_job_memory_byte_seconds_total "slurm_job=\"$id\"")"
}

# The exporter has just been started, so these jobs are all that its users' counters hold.
bills_slurm_jobs()
{
	eventually scrape
	check_job ana 3
	check_job ben 5
}
