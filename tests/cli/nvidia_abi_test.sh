#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Compiles our declarations of NVML and the CUDA driver against NVIDIA's own headers, which come
# from $NVIDIA_INCLUDE or else from conda-forge.
set -u

readonly NAME="the declarations agree with nvml.h and cuda.h"
readonly prefix=${DRMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drmscope}/nvidia-headers

skip()
{
	echo "ok 1 $NAME # SKIP $1"
	exit
}

find_headers()
{
	local header

	for header in "$prefix"/targets/*/include/nvml.h; do
		[ -e "$header" ] && [ -e "${header%/*}/cuda.h" ] && include=${header%/*} && return
	done
	false
}

echo 1..1
include=${NVIDIA_INCLUDE-}
if [ -z "$include" ] && ! find_headers; then
	command -v micromamba >/dev/null || skip "no micromamba to fetch them; set NVIDIA_INCLUDE"
	[ "$(uname -m)" = x86_64 ] || skip "they are fetched only for x86-64; set NVIDIA_INCLUDE"
	timeout 120 micromamba create -q -y -p "$prefix" --override-channels -c conda-forge \
		--no-deps 'cuda-nvml-dev>=13' 'cuda-cudart-dev_linux-64>=13' >&2
	find_headers || skip "conda-forge did not give cuda-nvml-dev"
fi

if "${CC:-cc}" -std=gnu11 -Wall -Werror -Wno-deprecated-declarations -fsyntax-only \
	-DHAVE_NVIDIA_HEADERS -Iuser/lib -isystem "$include" tests/nvidia/abi.c; then
	echo "ok 1 $NAME"
else
	echo "not ok 1 $NAME"
fi
