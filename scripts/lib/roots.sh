# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Other Debian systems than the host, for the tests of building and installing.

# shellcheck source=scripts/lib/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"
# shellcheck source=scripts/lib/packages.sh
. "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

build_tools="base-files bash coreutils dash diffutils findutils grep sed"

# make_root RELEASE OPTION...: into the current directory. Unpacking a tar stream makes the caller
# the owner of the files, whichever ids mmdebstrap has used.
make_root()
{
	local release=$1 settings

	shift
	# Use the proxy settings of the host's apt.
	mapfile -t settings < <(apt-config dump | sed -n 's/^Acquire::\(http\|Check-\)/--aptopt=&/p')
	debian_sources "$release" | sed 's/arch=amd64 //; /-backports /d' |
		mmdebstrap --quiet --format=tar --aptopt='Acquire::Retries "3"' "${settings[@]}" \
			"$@" "$release" - - |
		tar -x --no-same-owner --exclude='./dev/?*'
}

fetch_arm64_root()
{
	say "fetching the arm64 libraries"
	make_root bookworm --variant=extract --architectures=arm64 \
		--include="$(packages_of debian build | grep -e '-dev$' | xargs)"
	# Absolute links would lead the linker to the host's libraries.
	find . -type l -lname '/*' -printf '%l\0%p\0' |
		while IFS= read -rd '' target && IFS= read -rd '' link; do
			ln -sfnr ".$target" "$link"
		done
}

fetch_build_root()
{
	say "fetching $1's compilers and libraries"
	make_root "$1" --variant=extract \
		--include="$build_tools $(packages_of debian build | xargs)"
}

# A root's name has a checksum of its package list, so it is made again when the list changes.
build_list=$({ echo "$build_tools" && packages_of debian build; } | cksum | cut -d ' ' -f 1)

# Sets $root to Debian 12's arm64 libraries and their headers.
need_arm64_root()
{
	root=$cache/roots/arm64-$build_list
	cache_fill "${root#"$cache"/}" fetch_arm64_root
}

# need_build_root RELEASE: sets $root to that release's build tools, unpacked but not configured.
need_build_root()
{
	root=$cache/roots/$1-$build_list
	cache_fill "${root#"$cache"/}" fetch_build_root "$1"
}
