#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Which shared libraries the program loads, and what it says when one cannot be loaded.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

small_sysroot "$scratch/root"
# The dynamic loader stops at the first file of the right name, so these hide the real libraries.
mkdir "$scratch/lib"
touch "$scratch"/lib/{libarchive.so.13,libmicrohttpd.so.12,libsqlite3.so.0}

without_libraries()
{
	LD_LIBRARY_PATH=$scratch/lib timeout 20 build/drmscope "$@" --sysroot "$scratch/root"
}

links_few_libraries()
{
	ldd build/drmscope | tee "$scratch/ldd"
	(($(wc -l <"$scratch/ldd") <= 16))
}

# fails_naming LIBRARY ARGUMENT...
fails_naming()
{
	local status=0

	without_libraries "${@:2}" 2>"$scratch/err" || status=$?
	cat "$scratch/err"
	((status == 1 && $(wc -l <"$scratch/err") == 1))
	grep "needs $1: .*$1\.so" "$scratch/err"
}

capture_names_libarchive()
{
	fails_naming libarchive capture -o "$scratch/capture.tar.gz"
	[[ ! -e $scratch/capture.tar.gz ]]
}

the_rest_needs_none()
{
	grep -F 37.0% <(without_libraries stat -n 1 -i 1ms)
	without_libraries serve --textfile "$scratch/gpu.prom"
	grep ^drmscope_device_info "$scratch/gpu.prom"
}

check "ldd prints at most 16 lines" links_few_libraries
check "capture names libarchive if it cannot be loaded" capture_names_libarchive
check "serve names libmicrohttpd if it cannot be loaded" \
	fails_naming libmicrohttpd serve --listen 127.0.0.1:0
check "serve --history names libsqlite3 if it cannot be loaded" \
	fails_naming libsqlite3 serve --listen none --history "$scratch/history.db"
check "stat and serve --textfile need none of them" the_rest_needs_none
