#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Other toolchains than the host's: for arm64, and that of a newer Debian, $DRMSCOPE_RELEASE. Each
# version of clang emits different BPF code, so each kernel's verifier has to check that build too.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash
# shellcheck source=scripts/lib/roots.sh
. scripts/lib/roots.sh

release=${DRMSCOPE_RELEASE:-trixie}
# The lab sees the checkout, but not the host's /tmp.
work=$PWD/build/install/toolchains
rm -rf "$work"
mkdir -p "$work"
small_sysroot "$scratch/root"

cross_builds()
{
	PKG_CONFIG_SYSROOT_DIR=$root \
		PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig \
		make -s O="$scratch/arm64" CC="aarch64-linux-gnu-gcc --sysroot=$root" CFLAGS=-O2 WERROR=1
	grep -x /usr/share/libdrm/amdgpu.ids <(strings "$scratch/arm64/drmscope")
	grep AArch64 <(readelf -h "$scratch/arm64/lib/libdrmscope.so")
}

# figures COMMAND...: all of a report but its times.
figures()
{
	"$@" stat --json -n 1 -i 1ms --sysroot "$scratch/root" |
		jq -e '.devices[0] | del(.sensor_age_ns) | select(.busy_percent == 37)'
}

reports_as_the_host_does()
{
	figures drmscope >"$scratch/host"
	figures qemu-aarch64 -L "$root" "$scratch/arm64/drmscope" >"$scratch/guest"
	diff "$scratch/host" "$scratch/guest"
}

builds_there()
{
	cp -r Makefile install.mk bpf docs include scripts tests user "$work"
	tests/release/in-root "$root" "$work" make -s CC=gcc CFLAGS=-O2 WERROR=1
}

need_arm64_root
check "it cross-builds for arm64" cross_builds
check "that build reports as the host's does" reports_as_the_host_does

need_build_root "$release"
check "it builds with $release's gcc, clang and libbpf" builds_there
for kernel in 6.1 6.12 new; do
	check "that build counts jobs on kernel $kernel" \
		scripts/lab --no-build --icount --kernel $kernel tests/release/counts-jobs \
		tests/release/in-root "$root" "$work" build/drmscope
done
rm -rf "$work"
