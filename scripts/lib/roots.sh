# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Other Debian systems than the host, for the tests of building and installing.

# shellcheck source=scripts/lib/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"
# shellcheck source=scripts/lib/packages.sh
. "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

build_tools="base-files bash coreutils dash diffutils findutils grep sed"

host_release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# root_as_tar RELEASE OPTION...: writes a new system to stdout. The options are mmdebstrap's.
root_as_tar()
{
	local release=$1 settings

	shift
	# Use the proxy settings of the host's apt.
	mapfile -t settings < <(apt-config dump | sed -n 's/^Acquire::\(http\|Check-\)/--aptopt=&/p')
	debian_sources "$release" | sed 's/arch=amd64 //; /-backports /d' |
		mmdebstrap --quiet --format=tar --aptopt='Acquire::Retries "3"' "${settings[@]}" \
			"$@" "$release" - -
}

# make_root RELEASE OPTION...: into the current directory. Unpacking a tar stream makes the caller
# the owner of the files, whichever ids mmdebstrap has used.
make_root()
{
	root_as_tar "$@" | tar -x --no-same-owner --exclude='./dev/?*'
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

# The libraries are those that drmscope's packages, this release's and the last, depend on or
# recommend.
server_packages="systemd-sysv udev dbus curl jq slurmctld slurmd slurm-client containerd apparmor
	libarchive13 libbpf1 libdrm-amdgpu1 libjson-c5 libmicrohttpd12 libncursesw6 libpci3
	libprotobuf-c1 libsqlite3-0"

fetch_server_disk()
{
	say "fetching a server with systemd, Slurm and containerd"
	root_as_tar "$host_release" --variant=essential --include="$server_packages" >root.tar
	genext2fs --block-size 4096 --size-in-blocks 400000 --number-of-inodes 60000 \
		--allow-holes --tarball root.tar disk
	rm root.tar
}

# Sets $disk to the image of a file system, which "scripts/lab --systemd" can boot.
need_server_disk()
{
	local entry

	entry=roots/server-$host_release-$(cksum <<<"$server_packages" | cut -d ' ' -f 1)
	cache_fill "$entry" fetch_server_disk
	# shellcheck disable=SC2034
	disk=$cache/$entry/disk
}

fetch_base_image()
{
	say "fetching a Debian with only apt"
	root_as_tar "$host_release" --variant=apt >root.tar
}

# Sets $base_tar to what Debian's container image holds.
need_base_image()
{
	cache_fill "roots/base-$host_release" fetch_base_image
	# shellcheck disable=SC2034
	base_tar=$cache/roots/base-$host_release/root.tar
}
