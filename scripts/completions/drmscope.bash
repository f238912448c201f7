# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for bash. Commands and options are taken from --help, so they cannot go stale.

# _drmscope_offer WORDS [COMPGEN_OPTION...]
_drmscope_offer()
{
	mapfile -t COMPREPLY < <(compgen -W "$1" "${@:2}" -- "$cur")
}

# _drmscope_value PLACEHOLDER: completes an option's value by what --help calls it.
_drmscope_value()
{
	local nodes=(/dev/dri/{card,renderD}[0-9]*)

	case $1 in
	FILE) _filedir ;;
	DIR) _filedir -d ;;
	DEVICE) [[ ! -e ${nodes[0]} ]] || _drmscope_offer "${nodes[*]##*/}" ;;
	PID) _pids ;;
	SCOPE) _drmscope_offer "tree cgroup device" ;;
	*\|*) _drmscope_offer "${1//|/ }" ;;
	NAME) if [[ $prev == --user ]]; then _drmscope_offer "" -u; else _drmscope_offer "" -g; fi ;;
	METRIC*)
		_drmscope_offer "gpu_time wall_time cpu_time jobs errors busy any_busy process_memory_peak
			job_p50 job_p99 job_max wait_p50
			wait_p99 energy power_peak temperature_peak memory_peak"
		compopt -o nospace
		;;
	esac
}

_drmscope()
{
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split options placeholder i

	_init_completion -s || return
	if ((cword == 1)); then
		_drmscope_offer "--help --version $("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	# A line for each option, such as "-d --device=DEVICE".
	options=$("$1" "${words[1]}" --help 2>/dev/null |
		sed -n 's/^  \(-.\)\?,\? \{1,4\}\(--[^ ]*\).*/\1 \2/p')
	placeholder=$(awk -F '[ =]' -v option="$prev" '$1 == option || $2 == option { print $3 }' \
		<<<"$options")
	if [[ $placeholder ]]; then
		_drmscope_value "$placeholder"
	else
		_drmscope_offer "$(awk -F '[ =]' '{ print $2 }' <<<"$options")"
	fi
}

complete -F _drmscope drmscope
