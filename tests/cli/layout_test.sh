#!/bin/bash
# SPDX-License-Identifier: MIT
#
# scripts/check-layout, on a small tree that is right and then has one fault at a time.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

readonly check_layout=$PWD/scripts/check-layout

# add FILE LINE: appends to a file below user/, and compiles it if it is a source.
add()
{
	mkdir -p {user,build/user}/"${1%/*}"
	echo "$2" >>"user/$1"
	[[ $1 != *.c ]] || cc -w -Iuser/lib -Iuser/tools -c "user/$1" -o "build/user/${1%.c}.o"
}

enter_good_tree()
{
	cd "$(mktemp -d -p "$scratch")"
	add lib/base/low.h '#pragma once'
	add lib/model/high.h '#include "base/low.h"'
	add lib/model/one.c 'int two(void); int one(void) { return two(); }'
	add lib/model/two.c 'int two(void) { return 2; }'
	add lib/device/drivers.c $'struct { const char *name; int traits; } drivers[] = {\n\t{ "amdgpu", 1 },\n};'
	add tools/cmd/stat.h '#include "base/low.h"'
}

accepts()
{
	enter_good_tree
	"$check_layout"
}

# refuses MESSAGE FILE LINE [FILE LINE]
refuses()
{
	local output

	enter_good_tree
	add "$2" "$3"
	(($# == 3)) || add "$4" "$5"
	if output=$("$check_layout" 2>&1); then
		die "the tree was accepted"
	fi
	grep -F "$1" <<<"$output"
}

check "a tree in order is accepted" accepts
check "an include of a later folder is refused" \
	refuses 'model comes after base' lib/base/other.h '#include "model/high.h"'
check "the program may not include the library's private headers" \
	refuses 'only include/ and lib/base' tools/cmd/stat.h '#include "model/high.h"'
check "the injected library may not include the library's headers" \
	refuses 'may use nothing else' inject/any.h '#include "base/low.h"'
check "an unknown folder is refused" \
	refuses 'misc is not a known folder' lib/misc/any.h '#include "base/low.h"'
check "a cycle of includes is refused" \
	refuses base/other.h lib/base/other.h '#include "base/low.h"' \
	lib/base/low.h '#include "base/other.h"'
check "a cycle of calls is refused" \
	refuses model/two.c lib/model/two.c 'int one(void); int back(void) { return one(); }'
check "a comparison with a driver's name is refused" \
	refuses "compares a driver's name" lib/model/high.h '#define IS_AMD(d) streq(d, "amdgpu")'
