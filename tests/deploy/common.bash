# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# What the tests of deploying share. They run in the guest, where ana and ben are ordinary users.

busybox=/run/lab/busybox
# The lab's PATH begins with the checkout's own drmscope.
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PWD/tests/lab/guest/bin

prepare_machine()
{
	install build/lab/gpuload /usr/local/bin
	useradd --groups render ana
	useradd --groups render ben
	echo lab | tee /etc/hostname >/proc/sys/kernel/hostname
	echo 127.0.0.1 localhost lab >/etc/hosts
	# With only 127.0.0.1, getaddrinfo() tells Slurm that the machine has no IPv4.
	$busybox ip address add 127.0.0.2/8 dev lo
	# All of these only take time. systemd runs its generators each time that a package changes.
	rm /lib/systemd/system-generators/*
	systemctl --quiet mask --runtime --no-reload getty.target timers.target apparmor.service \
		systemd-udev-trigger.service
	rm /etc/systemd/system/multi-user.target.wants/containerd.service
}

# traced TEST: so that the log of a failure has the test's commands, and the services' messages.
traced()
{
	trap '(($? == 0)) || journalctl --no-pager --lines 30' EXIT
	set -x
	"$@"
}

# eventually COMMAND...
eventually()
{
	local - deadline=$((SECONDS + 240))

	set +x
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 3
	done
}

# as USER COMMAND...
as()
{
	setpriv --reuid "$1" --regid "$1" --init-groups env -C / "${@:2}"
}

# start_load USER ARGUMENT...: runs gpuload until stop_load.
start_load()
{
	setpriv --reuid "$1" --regid "$1" --init-groups timeout 300 gpuload "${@:2}" &
}

stop_load()
{
	kill $!
	wait
}

# scrape [WRAPPER...]: saves the exporter's metrics, for `metric`.
scrape()
{
	"$@" curl --silent --fail --max-time 120 --output /tmp/page http://127.0.0.1:9867/metrics
}

# metric NAME TEXT: the sum of the saved samples whose labels contain TEXT. Fails if there is none.
metric()
{
	awk -v name="drmscope_$1{" -v text="$2" '
		index($0, name) == 1 && index($0, text) { sum += $NF; found = 1 }
		END { if (!found) exit 1; printf "%.9f\n", sum }' /tmp/page
}

# The busy time of card 0 in the saved metrics.
card_seconds()
{
	metric device_busy_seconds_total 0000:00:10.0
}

# seconds_in FILE: the true busy time, from what gpuload has printed.
seconds_in()
{
	sed -n 's/.*"busy_ns":\([0-9]*\).*/\1e-9/p' "$1"
}

# near EXPECTED VALUE [PERCENT]: by default within 5 %. Without --icount, a busy host can delay the
# scheduler's event by tens of milliseconds after the card has ended a job of a second.
near()
{
	awk -v expected="$1" -v value="$2" -v percent="${3-5}" \
		'BEGIN { exit !(expected > 0 && (value / expected - 1) ^ 2 <= (percent / 100) ^ 2) }'
}

# above LIMIT VALUE
above()
{
	awk -v limit="$1" -v value="$2" 'BEGIN { exit !(value + 0 > limit + 0) }'
}

# has_metric NAME TEXT [WRAPPER...]: scrapes, and succeeds if there is such a sample above 0.
has_metric()
{
	scrape "${@:3}" && above 0 "$(metric "$1" "$2")"
}
