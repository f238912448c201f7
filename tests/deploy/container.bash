# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # guest and common.bash set the variables
#
# The DaemonSet's containers, under containerd. $work has the arguments of `ctr run` for each, in
# attach.arguments and serve.arguments.

pod_uid=01234567-0000-4000-8000-000000000000
pod_cgroup=/sys/fs/cgroup/kubepods/besteffort/pod$pod_uid/$(printf %064x 1)

# run_container NAME [OPTION...]
run_container()
{
	local arguments

	mapfile -t arguments <"$work/$1.arguments"
	ctr run "${@:2}" "${arguments[@]}"
}

# in_pod_network COMMAND...
in_pod_network()
{
	nsenter --net --target "$(</sys/fs/cgroup/daemonset/serve/cgroup.procs)" "$@"
}

start_pod()
{
	run_container attach --rm
	run_container serve --detach --log-uri file:///tmp/serve.log
	eventually scrape in_pod_network
}

# load_in_tenant_pod ARGUMENT...
load_in_tenant_pod()
(
	echo 0 >"$pod_cgroup/cgroup.procs"
	as ana gpuload "$@"
)

runs_as_a_pod()
{
	rm -rf /run/drmscope
	mkdir -p /run/drmscope /var/log/containers "/var/log/pods/team-a_train_$pod_uid" "$pod_cgroup"
	systemctl start containerd
	start_pod

	load_in_tenant_pod --job 1s --count 3 >/tmp/load
	scrape in_pod_network
	near "$(seconds_in /tmp/load)" \
		"$(metric cgroup_busy_seconds_total 'pod="train",namespace="team-a"')"
	near "$(seconds_in /tmp/load)" "$(metric namespace_busy_seconds_total team-a)"

	# containerd's AppArmor profile would hide this process, which has none.
	start_load ben --vram 1G --linger 300s
	eventually has_metric user_memory_byte_seconds_total "uid=\"$(id -u ben)\"" in_pod_network
	stop_load
}

bills_hidden_rocm()
{
	local before

	[[ -e /sys/fs/bpf/drmscope/link_kfd_queue ]]
	grep 'Operation not permitted' <(ctr tasks exec --exec-id cat serve \
		/bin/cat /sys/class/kfd/kfd/topology/nodes/1/properties 2>&1)
	scrape in_pod_network
	before=$(card_seconds)
	load_in_tenant_pod --bypass --job 500ms --batch 4 --count 32 >/tmp/load
	scrape in_pod_network
	near "$(seconds_in /tmp/load)" "$(awk "BEGIN { print $(card_seconds) - $before }")" 25
	near "$(seconds_in /tmp/load)" \
		"$(metric namespace_busy_seconds_total 'namespace="team-a",engine="compute"')" 25
	metric namespace_busy_accuracy_info 'namespace="team-a",value="estimated"'
}

replaces_the_pod()
{
	local before

	sleep 3 # for the last of the sampled time
	scrape in_pod_network
	before=$(card_seconds)
	ctr tasks delete --force serve
	ctr containers delete serve
	start_pod
	near "$before" "$(card_seconds)" 0
}
