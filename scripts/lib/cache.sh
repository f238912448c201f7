# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# A cache of the downloads that the tests need. An entry that exists is complete and is
# never changed, so a warm cache needs neither a lock nor the network.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=scripts/lib/debian.sh
. "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

cache=$(realpath -m "${DRMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drmscope}")

# cache_fill ENTRY COMMAND...: unless $cache/ENTRY exists, run COMMAND in an empty directory and
# rename that directory to it. Do not call it as a condition, where bash would ignore "set -e".
cache_fill()
{
	local entry=$cache/$1

	shift
	[[ ! -d $entry ]] || return 0
	mkdir -p "${entry%/*}"
	(
		set -euo pipefail
		flock 9
		[[ ! -d $entry ]] || exit 0
		rm -rf "$entry.partial"
		mkdir "$entry.partial"
		cd "$entry.partial"
		"$@" >&2
		mv -T "$entry.partial" "$entry"
	) 9>"$entry.lock"
}

fetch_harness()
{
	local from=linux-source-6.1/tools/testing/selftests

	say "fetching the Kselftest harness"
	debian_update bookworm
	debian_unpack bookworm linux-source-6.1
	tar -xf usr/src/linux-source-6.1.tar.xz --no-same-owner --strip-components=4 \
		"$from/kselftest.h" "$from/kselftest_harness.h"
	rm -r usr
}

# $cache/harness/kselftest_harness.h, which is GPL-2.0-only and so stays out of the repository.
need_harness()
{
	cache_fill harness fetch_harness
}

fetch_trixie_libraries()
{
	say "fetching trixie's C library"
	debian_update trixie
	debian_unpack trixie libc6 libelf1t64 zlib1g libzstd1
}

# Programs from trixie need a newer C library than Debian 12 has.
need_trixie_libraries()
{
	cache_fill trixie fetch_trixie_libraries
}

# trixie_wrapper PROGRAM [LIBRARY_DIR]: print a script that runs PROGRAM through trixie's loader.
trixie_wrapper()
{
	local libraries=$cache/trixie/usr/lib/x86_64-linux-gnu

	printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' \
		"$libraries/ld-linux-x86-64.so.2" "$libraries${2:+:$2}" "$1"
}

# fetch_cuda VERSION: NVIDIA's headers, and its libcupti.
fetch_cuda()
{
	say "fetching the headers of CUDA $1"
	micromamba create -q -y -p "$PWD/env" --override-channels -c conda-forge --no-deps \
		cuda-{cupti,cupti-dev,nvml-dev,nvtx-dev,cudart-dev_linux-64,crt-dev_linux-64}="$1"
	cp -rL env/targets/*/include env/targets/*/lib/libcupti.so."${1%.*}" .
	rm -r env
}

# $cache/cuda-12 and $cache/cuda-13. Without them, the tests that need them are skipped.
need_cuda()
{
	[[ $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null || return 0
	cache_fill cuda-12 fetch_cuda 12.9
	# The libcupti of 13.2 overflows its stack where there is no driver.
	cache_fill cuda-13 fetch_cuda 13.1
}

fetch_nvtop()
{
	say "fetching nvtop"
	debian_update trixie
	# It loads libdrm at run time, so that is not among its dependencies.
	debian_unpack trixie nvtop libncursesw6 libtinfo6 libsystemd0 libudev1 libcap2 \
		libdrm2 libdrm-amdgpu1
	trixie_wrapper "$cache/nvtop/usr/bin/nvtop" "$cache/nvtop/usr/lib/x86_64-linux-gnu" >run
	chmod +x run
}

# $cache/bin/nvtop, which Debian 12 does not have.
need_nvtop()
{
	need_trixie_libraries
	cache_fill nvtop fetch_nvtop
	mkdir -p "$cache/bin"
	[[ -e $cache/bin/nvtop ]] || ln -sf ../nvtop/run "$cache/bin/nvtop"
}
