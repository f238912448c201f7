#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A short run of each fuzzer, with a fixed seed and a fixed number of inputs.
set -u

readonly RUNS=50000
sources=(tests/fuzz/*_fuzz.c)
log=$(mktemp) || exit
trap 'rm -f "$log"' EXIT

make -s fuzz-programs || exit
echo "1..${#sources[@]}"
for i in "${!sources[@]}"; do
	name=$(basename "${sources[i]}" _fuzz.c)
	options=(-seed=1 -runs="$RUNS" -len_control=0 -max_len=1024 -artifact_prefix="build/fuzz/$name.")
	[ ! -e "tests/fuzz/$name.dict" ] || options+=(-dict="tests/fuzz/$name.dict")
	if "build/fuzz/${name}_fuzz" "${options[@]}" >"$log" 2>&1; then
		echo "ok $((i + 1)) $name survives $RUNS inputs"
	else
		tail -n 40 "$log" | sed 's/^/# /'
		echo "not ok $((i + 1)) $name survives $RUNS inputs"
	fi
done
