#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What the library promises to those who link it.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

shared=build/lib/libdrmscope.so static=build/lib/libdrmscope.a
small_sysroot "$scratch/root"

declared()
{
	cpp -P include/drmscope.h | grep -oP '(?<!\(\*)\bdrmscope_\w+(?=\()' | sort -u
}

# defined NM_ARGUMENT...: the global names, without their versions.
defined()
{
	nm --extern-only --defined-only "$@" | awk 'NF == 3 && $2 != "A" { print $3 }' |
		sed 's/@.*//' | sort
}

exports_the_header()
{
	diff <(declared) <(defined --dynamic $shared)
	diff <(declared) <(defined $static)
	objdump -p $shared | grep 'SONAME *libdrmscope\.so\.0$'
}

# Growth fails too, so that it gets recorded and is protected from then on.
has_the_recorded_abi()
{
	grep -q "name='drmscope_value' size-in-bits" build/lib/libdrmscope.abi
	abidiff --harmless tests/library/libdrmscope.abi build/lib/libdrmscope.abi
}

links_only_its_own_dependencies()
{
	none grep -Ev '^(libbpf|libpci|libc|libm|ld-linux[^.]*)\.so' \
		<(objdump -p $shared | awk '$1 == "NEEDED" { print $2 }')
}

neither_prints_nor_exits()
{
	none grep -E ' (_*(v?printf|assert_fail)(_chk)?|puts|putchar|perror|std(out|err)|exit|abort|v?(err|warn)x?|syslog)$' \
		<(nm --undefined-only $static)
}

starts_no_process()
{
	none grep -E ' (v?fork|_Fork|clone|posix_spawnp?|popen|system)$' <(nm --undefined-only $static)
}

leaves_the_heap_to_its_host()
{
	none grep -E ' (malloc_trim|mallopt)$' <(nm --undefined-only $static)
}

# Tables of pointers are in .data.rel.ro, and libpci's and libbpf's callbacks get their context
# from variables of the calling thread. The table of json-c's functions is filled once.
has_no_global_state()
{
	none grep -Ev ' (libbpf_print|json_c|json_c_error|json_c_once)$' \
		<(objdump -t $static | grep -E ' O (\.bss|\.data|\.data\.rel|\.data\.rel\.local)\s')
}

compiles_as_c99_and_cxx()
{
	local compiler example

	for compiler in 'gcc -std=c99' 'clang -std=c99' 'g++ -xc++ -std=c++11' 'clang++ -xc++ -std=c++20'; do
		for example in docs/examples/*.c; do
			$compiler -pedantic -Wall -Wextra -Werror -Iinclude "$example" -Lbuild/lib \
				-ldrmscope -o "$scratch/example"
		done
	done
}

walks_a_capture()
{
	build/examples/walk "$scratch/root" >"$scratch/walk"
	grep -x 'id: 0000:03:00.0' "$scratch/walk"
	grep -x '  busy_percent = 37' "$scratch/walk"
	grep -x '  temperature_celsius = 61.5' "$scratch/walk"
	grep -x '  power_watts = (no_such_reading)' "$scratch/walk"
}

manual_quotes_its_example()
{
	local quoted

	# shellcheck disable=SC2016 # these are Markdown's backquotes
	quoted=$(sed -n '/^```c$/,/^```$/ { /^```/!p }' docs/library.md)
	[[ $quoted && $(<docs/examples/busy.c) == *"$quoted"* ]]
}

manual_page_has_every_function()
{
	diff <(declared) <(grep -oP '(?<=\*)drmscope_\w+(?=\*\(\))' docs/man/libdrmscope.3.scd | sort -u)
}

# Debian 12's ThreadSanitizer cannot cope with the address randomisation of recent kernels.
has_no_race()
{
	setarch --addr-no-randomize build/threads/threads "$scratch/root" >"$scratch/threads"
	jq -se 'length == 2 and all(.figures > 0)' "$scratch/threads"
}

check "both libraries export what the header declares, and no more" exports_the_header
check "the ABI is the recorded one" has_the_recorded_abi
check "it starts no process" starts_no_process
check "it links only libbpf and libpci" links_only_its_own_dependencies
check "it neither prints nor exits" neither_prints_nor_exits
check "it leaves the heap to its host" leaves_the_heap_to_its_host
check "it has no global state" has_no_global_state
check "the examples build as C99 and as C++" compiles_as_c99_and_cxx
check "an example walks a capture" walks_a_capture
check "the manual quotes the example that is run" manual_quotes_its_example
check "the manual page has every function" manual_page_has_every_function
check "what the threading rules allow has no race" has_no_race
