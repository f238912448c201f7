# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Debian's kernels, unpacked in the cache. They are never installed.

# shellcheck source=scripts/lib/cache.sh
. "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

# kernel_packages SUITE PACKAGE...: the versioned kernel packages that these depend on.
kernel_packages()
{
	local suite=$1 name

	debian_depends "$@" | awk '/^linux-[a-z]+-[0-9]/ && !/-unsigned$/' | sort -u |
		while read -r name; do
			echo "$name"
			kernel_packages "$suite" "$name"
		done
}

# The tools of a trixie kernel's kbuild need trixie's C library. Its objtool and modpost only
# dispatch to a program named after their own path, and run as they are.
wrap_kbuild_tools()
{
	local home=$1 tool

	find usr/lib/linux-kbuild-* -type f -executable ! -name objtool ! -name modpost \
		! -name '*.so' >tools
	while read -r tool; do
		[[ $(head -c 4 "$tool" | tr -d '\0') == $'\x7fELF' ]] || continue
		mv "$tool" "$tool.elf"
		trixie_wrapper "$home/$tool.elf" >"$tool"
		chmod +x "$tool"
	done <tools
	rm tools
}

# QEMU boots an ELF kernel directly, which saves the emulated CPU seconds of decompression.
# The fields are setup_sects and payload_offset and _length of the x86 boot protocol.
extract_vmlinux()
{
	local image=$1 sectors offset length

	read -r sectors < <(od -An -tu1 -j $((0x1f1)) -N1 "$image")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
	# The payload's last four bytes are its size.
	dd if="$image" of=payload bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	xz -dc <payload >vmlinux 2>/dev/null || zstd -dc <payload >vmlinux
	rm payload
}

# extract_modules RELEASE DIR MODULE...: with their dependencies, listed in load order in DIR/order.
extract_modules()
{
	local release=$1 dir=$2 path name

	shift 2
	mkdir -p "$dir"
	modprobe -d . -S "$release" -C /dev/null --show-depends -a "$@" |
		sed -n 's|^insmod .*/\(lib/modules/[^ ]*\).*|\1|p' | awk '!seen[$0]++' |
		while read -r path; do
			name=$(basename "$path" .xz)
			xz -dcf "$path" >"$dir/$name"
			echo "$name"
		done >"$dir/order"
}

# fetch_kernel NAME SUITE FLAVOUR
fetch_kernel()
{
	local home=$cache/kernels/$1 suite=$2 packages release

	say "fetching kernel $1"
	debian_update "${suite%-backports}"
	mapfile -t packages < <(kernel_packages "$suite" linux-{image,headers}-"$3" | sort -u)
	((${#packages[@]})) || die "$suite has no package linux-image-$3"
	debian_unpack "$suite" "${packages[@]}"

	# Older packages have /lib and /boot, newer ones only /usr/lib.
	[[ -d lib ]] || ln -s usr/lib lib
	release=$(basename lib/modules/*)
	echo "$release" >release
	extract_vmlinux "$(find . -type f -name 'vmlinuz*' -print -quit)"

	depmod -b . "$release"
	extract_modules "$release" boot-modules virtio_pci virtio_console 9pnet_virtio 9p drm
	mkdir modules
	xz -dcf "$(find lib/modules/ -name 'gpu-sched.ko*')" >modules/gpu-sched.ko
	objcopy --remove-section=.BTF modules/gpu-sched.ko modules/gpu-sched-no-btf.ko
	rm -r "lib/modules/$release/kernel"

	ln -s "usr/src/linux-headers-$release" headers
	sed -i "s|/usr/src/|$home/usr/src/|g" headers/Makefile
	[[ $suite != trixie* ]] || wrap_kbuild_tools "$home"
}

# need_kernel 6.1|6.12|new: $cache/kernels/NAME, holding vmlinux, headers and a few modules.
need_kernel()
{
	[[ $cache != *[[:space:]:]* ]] ||
		die "kbuild cannot work in '$cache'; set DRMSCOPE_CACHE to a path without spaces or colons"

	case $1 in
	6.1) cache_fill kernels/6.1 fetch_kernel 6.1 bookworm amd64 ;;
	6.12) cache_fill kernels/6.12 fetch_kernel 6.12 bookworm 6.12-amd64 ;;
	new)
		need_trixie_libraries
		cache_fill kernels/new fetch_kernel new trixie-backports amd64
		;;
	*) die "no kernel is named '$1'; there are 6.1, 6.12 and new" ;;
	esac
}

# fetch_modules KERNEL MODULE...: a folder for each of these modules that the kernel has.
fetch_modules()
{
	local suite=bookworm release packages module

	[[ $1 != new ]] || suite=trixie-backports
	release=$(<"$cache/kernels/$1/release")
	say "fetching modules of kernel $release: ${*:2}"
	debian_update "${suite%-backports}"
	debian_in "$suite" apt-cache show "linux-image-$release" &>/dev/null ||
		die "the mirror no longer has kernel $release; remove $cache/kernels/$1"
	mapfile -t packages < <(kernel_packages "$suite" "linux-image-$release")
	debian_unpack "$suite" "linux-image-$release" "${packages[@]}"
	[[ -d lib ]] || ln -s usr/lib lib
	depmod -b . "$release"
	for module in "${@:2}"; do
		[[ -z $(find lib/modules/ -name "$module.ko*") ]] ||
			extract_modules "$release" "$module" "$module"
	done
	rm -rf boot etc lib usr
}

# need_drivers KERNEL: sets $drivers to a directory with a folder of modules for each of Debian's
# amdgpu, i915 and xe that the kernel has. Call need_kernel first.
need_drivers()
{
	drivers=$cache/drivers/$(<"$cache/kernels/$1/release")
	cache_fill "${drivers#"$cache"/}" fetch_modules "$1" amdgpu i915 xe
}

# need_disk_modules KERNEL: sets $disk_modules likewise, for a root file system on a disk.
need_disk_modules()
{
	disk_modules=$cache/disk-modules/$(<"$cache/kernels/$1/release")
	cache_fill "${disk_modules#"$cache"/}" fetch_modules "$1" virtio_blk ext4
}

build_simgpu()
{
	local kernel=$1 sources=$2

	say "building the simulated GPU for kernel $(<"$kernel/release")"
	cp "$sources"/* .
	# The host's compiler and pahole may be older than the kernel's. Flags meant for the
	# project's own build must not reach kbuild.
	env -i PATH="$PATH" make -s -j"$(nproc)" -C "$kernel/headers" M="$PWD" CC=gcc \
		CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT= CONFIG_DEBUG_INFO_BTF_MODULES= \
		CONFIG_PAHOLE_VERSION=0 PAHOLE=false modules
	# Only the parts that pose as i915, xe and KFD need BTF.
	ld -r i915.o xe.o kfd.o -o typed.o
	pahole --btf_base "$kernel/vmlinux" --skip_encoding_btf_vars --btf_encode_detached btf typed.o
	objcopy --strip-debug simgpu.ko
	objcopy --add-section .BTF=btf simgpu.ko simgpu-btf.ko
	find . -mindepth 1 ! -name 'simgpu*.ko' -delete
}

# need_simgpu KERNEL SOURCES: sets $simgpu_ko to the module built from the directory SOURCES.
# simgpu-btf.ko, beside it, is the same module with BTF.
need_simgpu()
{
	local kernel=$cache/kernels/$1 hash

	hash=$(cat "$kernel/release" "$2"/* | sha256sum)
	cache_fill "simgpu/$1-${hash:0:16}" build_simgpu "$kernel" "$2"
	# shellcheck disable=SC2034
	simgpu_ko=$cache/simgpu/$1-${hash:0:16}/simgpu.ko
}
