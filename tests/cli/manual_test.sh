#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The manual, its pages and the completions keep up with the program.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash

mapfile -t commands < <(drmscope --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')

options_of()
{
	drmscope "$1" --usage | grep -oP '(?<=\[)--[a-z-]+'
}

all_options()
{
	local command

	for command in "${commands[@]}"; do
		options_of "$command"
	done | sort -u
}

page_has_every_command_and_option()
{
	diff <(printf '%s\n' "${commands[@]}" | sort) \
		<(sed -n 's/^## //p' docs/man/drmscope.1.scd | tr -s ', ' '\n' | sort)
	diff <(all_options) \
		<(grep -oP '(?<=\*)--[a-z-]+(?=\*)' docs/man/drmscope.1.scd | grep -vx -- --version | sort -u)
}

manual_has_every_option()
{
	local option

	for option in $(all_options | grep -vx -e --help -e --usage); do
		grep -qE -- "$option([^a-z-]|\$)" docs/*.md || die "no page has $option"
	done
}

# The name that a heading has in a link.
anchors_of()
{
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

links_lead_somewhere()
{
	local page link target

	for page in README.md docs/*.md; do
		while read -r link; do
			target=$(dirname "$page")/${link%#*}
			[[ $link != \#* ]] || target=$page
			[[ -e $target ]] || die "$page: there is no $link"
			[[ $link != *\#* ]] || grep -qxF -- "${link#*\#}" <(anchors_of "$target") ||
				die "$page: there is no heading $link"
		done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
	done
}

# completes SHELL TYPED EXPECTED: presses Tab after TYPED, in a real terminal.
completes()
{
	local tmux=(tmux -S "$scratch/tmux$RANDOM" -f /dev/null) screen try

	HOME=$scratch "${tmux[@]}" new-session -d -x 200 -c "$scratch" "$1"
	for ((try = 0; try < 600; try++)); do
		screen=$("${tmux[@]}" capture-pane -p)
		[[ $screen != *"ready> $3"* ]] || break
		[[ $screen != 'ready>' || -v typed ]] || {
			local typed=yes
			"${tmux[@]}" send-keys -l "$2"$'\t'
		}
		sleep 0.1
	done
	"${tmux[@]}" kill-server
	[[ $screen == *"ready> $3"* ]] || die "expected '$3' in: $screen"
}

completion_works()
{
	completes "$1" 'drmscope doc' 'drmscope doctor'
	completes "$1" 'drmscope stat --block-' 'drmscope stat --block-rate'
	completes "$1" 'drmscope gate --baseline sav' 'drmscope gate --baseline saved.json'
	completes "$1" 'drmscope capture -o sav' 'drmscope capture -o saved.json'
	completes "$1" 'drmscope gate --scope=tr' 'drmscope gate --scope=tree'
	completes "$1" 'drmscope gate --max gpu' 'drmscope gate --max gpu_time'
	completes "$1" 'drmscope run -- drmsco' 'drmscope run -- drmscope'
}

mkdir "$scratch/functions"
touch "$scratch/saved.json"
cp scripts/completions/drmscope.zsh "$scratch/functions/_drmscope"
cat >"$scratch/.zshrc" <<-EOF
	fpath=(~/functions \$fpath) PATH=${PATH@Q} PS1='ready> '
	autoload compinit && compinit -u
EOF
cat >"$scratch/.bashrc" <<-EOF
	. /usr/share/bash-completion/bash_completion
	. ${PWD@Q}/scripts/completions/drmscope.bash
	PATH=${PATH@Q} PS1='ready> '
	clear
EOF

check "the manual page has every command and option, and no other" page_has_every_command_and_option
check "the manual has every option" manual_has_every_option
check "every link leads somewhere" links_lead_somewhere
check "bash completes commands, options and values" completion_works 'exec bash'
check "zsh completes commands, options and values" completion_works 'exec zsh'
