# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Shared by the scripts of this folder.

# Joins the lines that begin with the same name, and sorts them.
merge()
{
	awk -F'\t' '{
		line[$1] = $1 in line ? line[$1] : ""
		for (i = 2; i <= NF; i++)
			if (!seen[$1, $i]++)
				line[$1] = line[$1] "\t" $i
	} END { for (name in line) print name line[name] }' | LC_ALL=C sort
}

# status_of COMMAND...: prints the command and its exit status.
status_of()
{
	local status=0

	"$@" &>/dev/null || status=$?
	printf '%s\t%d\n' "$*" $status
}

# In the lab: pins the BPF programs, and starts loads that give most keys a value. Card 0 has a
# Kubernetes pod and a failed Slurm job. Card 1 has scheduled jobs and ROCm work.
start_loads()
{
	local pod=00000001_0000_4000_8000_000000000000 container
	local slice=/sys/fs/cgroup/kubepods.slice/kubepods-pod$pod.slice

	printf -v container %064x 1
	mount -t tmpfs logs /var/log
	mkdir -p "/var/log/pods/team_trainer_${pod//_/-}" /var/log/containers
	ln -s ../pods "/var/log/containers/trainer_team_main-$container.log"

	drmscope attach >&2
	in_cgroup /sys/fs/cgroup/system.slice/slurmstepd.scope/job_7/step_0 \
		gpuload --quiet --name failing --fail &
	wait $! || true
	gpuload --quiet --card 1 --name upload --ring copy --job 250ms
	in_cgroup "$slice/cri-containerd-$container.scope" \
		gpuload --quiet --name render --job 10ms --period 40ms --count 0 --vram 64M &
	in_cgroup /sys/fs/cgroup/system.slice/solver.service \
		gpuload --quiet --name solver --ring compute --job 10ms --batch 1000 --count 0 &
	gpuload --quiet --card 1 --name rocm --bypass --job 100ms --count 0 &
	until [[ $(grep -cE 'render|solver' /sys/fs/bpf/drmscope/summary) -ge 3 &&
		-d /sys/class/kfd/kfd/proc/$! ]]; do
		sleep 0.1
	done
	sleep 1 # the sensors follow the load with a delay
}

# in_cgroup DIR COMMAND...: replaces the shell, so call it in the background.
in_cgroup()
{
	mkdir -p "$1"
	echo 0 >"$1/cgroup.procs"
	exec "${@:2}"
}

stop_loads()
{
	# shellcheck disable=SC2046 # one word for each pid
	kill $(jobs -rp)
	wait
}
