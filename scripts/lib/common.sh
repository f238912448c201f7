# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Messages for the scripts. They go to stderr, because stdout belongs to the command being run.

# Debian keeps depmod and bpftool where an ordinary user's PATH does not look.
[[ :$PATH: == *:/usr/sbin:* ]] || PATH=$PATH:/usr/sbin:/sbin

say()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die()
{
	say "$@"
	exit 1
}
