#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Runs the commands in the "console" blocks of docs/howto-*.md. Each must succeed, and print the
# lines that its page shows, with any numbers. What they printed stays in build/lab/out/howto.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

dir=build/lab/out/howto
pages=(docs/howto-*.md)

# extract PAGE DIR: writes each command to DIR/NN.command, and the lines below it to DIR/NN.shown.
extract()
{
	mkdir -p "$2"
	awk -v dir="$2" '
		/^```/ { inside = $0 == "```console"; next }
		!inside { next }
		sub(/^\$ /, "") {
			name = sprintf("%s/%02d", dir, ++count)
			printf "" >(name ".shown")
			is_command = 1
		}
		{
			print >(name (is_command ? ".command" : ".shown"))
			is_command = is_command && /[\\|]$/
		}' "$1"
}

# Leaves out what differs between runs: numbers with their units of time, bars and alignment.
without_numbers()
{
	sed -E 's/[0-9][0-9.]* ?([num]?s\b|[mh])?//g; s/[ #=:.]//g; /^$/d' "$1"
}

# printed_as_shown DIR. A page may leave lines out.
printed_as_shown()
{
	local file step

	for file in "$1"/*.command; do
		step=${file%.command}
		cat "$file" "$step.printed"
		[[ $(<"$step.status") == 0 ]]
		none diff --minimal --unchanged-line-format= --new-line-format= \
			--old-line-format='not printed: %L' \
			<(without_numbers "$step.shown") <(without_numbers "$step.printed")
	done
}

folder_of()
{
	echo "$dir/$(basename "${1#docs/howto-}" .md)"
}

rm -rf "$dir"
for page in "${pages[@]}"; do
	extract "$page" "$(folder_of "$page")"
done
scripts/lab --no-build --icount tests/howto/guest "$dir"/* >&2
for page in "${pages[@]}"; do
	check "the commands of $page print what it shows" printed_as_shown "$(folder_of "$page")"
done
