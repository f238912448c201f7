#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Compiles our declarations of NVML and the CUDA driver against the headers of CUDA 12 and 13.
set -u

readonly cache=${DRMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drmscope}

echo 1..2
for version in 12 13; do
	test="$((version - 11)) the declarations agree with nvml.h and cuda.h of CUDA $version"
	if [[ ! -d $cache/cuda-$version ]]; then
		echo "ok $test # SKIP no micromamba has fetched NVIDIA's headers"
	elif "${CC:-cc}" -std=gnu11 -Wall -Werror -fsyntax-only \
		-Iuser/lib -isystem "$cache/cuda-$version/include" tests/nvidia/abi.c; then
		echo "ok $test"
	else
		echo "not ok $test"
	fi
done
