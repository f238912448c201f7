# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # guest and common.bash set the variables
#
# The package and its units, under Debian's systemd.

units=(drmscope-attach drmscope-serve)

load_driver()
{
	$busybox insmod "$DRMSCOPE_CACHE/kernels/$LAB_KERNEL/boot-modules/drm.ko"
	simgpu load
	# Give the nodes the group and mode that udev chooses.
	udevadm trigger --settle --action add --subsystem-match drm
	[[ $(stat -c '%G %a' /dev/dri/renderD128) == 'render 660' ]]
}

counts_exactly()
{
	has_metric device_busy_accuracy_info 'device="0000:00:10.0",value="exact"'
}

boots_before_the_driver()
{
	dpkg --install "$work/new.deb"
	systemctl enable "${units[@]}"
	configure_slurm
	systemctl start multi-user.target
	none grep -w drm /proc/devices
	none journalctl --quiet --grep 'ordering cycle'

	load_driver
	eventually counts_exactly
	as ana gpuload --job 1s --count 2 >/tmp/load
	scrape
	near "$(seconds_in /tmp/load)" "$(metric user_busy_seconds_total 'user="ana"')"
	systemctl is-active "${units[@]}"
}

reads_the_card()
{
	start_load ben --job 100ms --count 0 --vram 1G
	eventually has_metric block_busy_seconds_total 'block="color_block"'
	eventually has_metric user_memory_byte_seconds_total 'user="ben"'
	stop_load

	start_load ben --card 1 --bypass --job 100ms --count 0
	eventually has_metric user_busy_seconds_total 'user="ben",engine="compute"'
	metric user_busy_accuracy_info 'user="ben",value="estimated"'
	stop_load
}

# open_as_the_unit FILE: prints the error of opening it under the unit's device rules.
open_as_the_unit()
(
	echo 0 >/sys/fs/cgroup/system.slice/drmscope-serve.service/cgroup.procs
	{ : <"$1"; } 2>&1
)

# NVIDIA's driver is not loaded when the unit starts. The stand-in for nvidia-smi makes a node, as
# the real one does for root.
reaches_nvidia()
{
	printf '#!/bin/sh\nmknod -m 666 /dev/nvidiactl c 195 255\n' >/usr/bin/nvidia-smi
	chmod +x /usr/bin/nvidia-smi
	systemctl restart drmscope-serve
	grep 'No such device or address' <(open_as_the_unit /dev/nvidiactl)
	grep 'Operation not permitted' <(open_as_the_unit /dev/vda)
	rm /usr/bin/nvidia-smi /dev/nvidiactl
}

# The driver is loaded before the units start here.
upgrades()
{
	local before

	dpkg --purge drmscope
	rm -rf /var/lib/drmscope
	dpkg --install "$work/released.deb"
	systemctl enable --now "${units[@]}"
	eventually counts_exactly
	as ana gpuload --job 1s --count 2 >/tmp/load
	scrape
	metric build_info 'version="0.1.0"'
	before=$(card_seconds)
	near "$(seconds_in /tmp/load)" "$before" 1

	dpkg --install "$work/new.deb"
	eventually has_metric build_info "version=\"$(dpkg-query -W -f '${Version}' drmscope)\""
	near "$before" "$(card_seconds)" 0

	systemctl reload drmscope-attach
	journalctl --quiet --unit drmscope-attach --grep 'kept their totals'
	[[ -e /sys/fs/bpf/drmscope/link_kfd_queue ]]
	as ben gpuload --job 1s --count 3 >/tmp/load
	scrape
	near "$(awk "BEGIN { print $before + $(seconds_in /tmp/load) }")" "$(card_seconds)"
}

# billed KEY VALUE: the seconds that ana finds in the history for one user or job.
billed()
{
	as ana drmscope usage --by user,job --json |
		jq -e --arg key "$1" --arg value "$2" \
			'[.rows[] | select(.[$key] == $value).busy_ns / 1e9] | add'
}

# is_billed KEY VALUE: whether that is the time of the latest load.
is_billed()
{
	near "$(seconds_in /tmp/load)" "$(billed "$1" "$2")"
}

shows_usage_to_the_group()
{
	usermod --append --groups drmscope ana
	eventually is_billed user ben
	grep -i 'permission denied' <(as ben drmscope usage 2>&1)

	systemctl stop drmscope-serve
	is_billed user ben
	systemctl start drmscope-serve
}

is_removed()
{
	dpkg --purge drmscope
	none grep -x active <(systemctl is-active "${units[@]}")
	[[ ! -e /sys/fs/bpf/drmscope && -s /var/lib/drmscope/history.db ]]
}
