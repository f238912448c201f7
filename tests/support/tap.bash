# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Helpers for the tests that are scripts. $scratch is a temporary directory for their use.

# shellcheck source=scripts/lib/common.sh
. scripts/lib/common.sh

scratch=$(mktemp -d)
count=0
trap 'rm -rf "$scratch"; echo "1..$count"' EXIT

# check NAME COMMAND...: runs one test under "set -e", so that any command in it that fails is a
# failure. It must not be called as a condition, where bash ignores "set -e".
check()
{
	local status

	echo "# RUN $1"
	set +e
	(
		set -e
		"${@:2}"
	) &>"$scratch/log"
	status=$?
	set -e
	if ((status == 0)); then
		echo "ok $((++count)) $1"
	else
		sed 's/^/# /' "$scratch/log"
		echo "not ok $((++count)) $1"
	fi
}

skip()
{
	echo "ok $((++count)) $1 # SKIP $2"
}

# none COMMAND...: succeeds if the command prints nothing, as a grep that finds nothing does.
none()
{
	local output

	output=$("$@" 2>&1) || true
	[[ -z $output ]] || { echo "$output" && false; }
}

# small_sysroot DIR: one amdgpu card that is 37 % busy at 61.5 degrees.
small_sysroot()
{
	local card=$1/sys/devices/pci0000:00/0000:03:00.0

	mkdir -p "$card"/{drm/card0,hwmon/hwmon0} "$1"/{proc,sys/class/drm}
	printf 'DRIVER=amdgpu\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:03:00.0\n' >"$card/uevent"
	echo 37 >"$card/gpu_busy_percent"
	echo 61500 >"$card/hwmon/hwmon0/temp1_input"
	ln -sr "$card" "$card/drm/card0/device"
	ln -sr "$card/drm/card0" "$1/sys/class/drm"
}
