# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# What the benchmarks of the counting share. Each starts on the host, and runs itself in the lab.

# shellcheck disable=SC2034 # for the scripts that source this
card0=0000:00:10.0 pins=/sys/fs/bpf/drmscope

# in_lab "KERNEL..." OPTION...: on the host, runs this script in each guest and exits.
in_lab()
{
	local kernel kernels=$1

	shift
	[[ -z ${LAB_KERNEL-} ]] || return 0
	for kernel in $kernels; do
		scripts/lab --no-build --timeout 3600 --kernel "$kernel" "$@" "$0" || exit
	done
	exit 0
}

# calc EXPRESSION: jq's arithmetic, with error(seen; true) in percent and round(places).
calc()
{
	jq -nr "def error(seen; truth): (seen - truth) / truth * 100 | fabs;
		def round(places): . * pow(10; places) | round / pow(10; places); $1"
}

# target NAME FIGURE CONDITION
target()
{
	printf '%-5s %-52s %-58s %s\n' "$LAB_KERNEL" "$1" "$2" "$(calc "if $3 then \"met\" else \"MISSED\" end")"
}

# figure NAME FIGURE: one that has no target.
figure()
{
	printf '%-5s %-52s %s\n' "$LAB_KERNEL" "$1" "$2"
}

# fresh_cards TIMEOUT_MS: new cards, and counts that start with theirs.
fresh_cards()
{
	drmscope detach 2>/dev/null
	simgpu load timeout_ms="$1"
	drmscope attach 2>/dev/null
}

truth()
{
	cat "/sys/kernel/debug/simgpu/$card0"
}

report()
{
	drmscope stat --json -n 1 -i 10ms --block-rate 0
}
