#compdef drmscope
# SPDX-License-Identifier: MIT
#
# Completion for zsh. Commands and options are taken from --help, so they cannot go stale.

local program=$words[1] line
local -a verbs specs nodes
local -a metrics=(gpu_time wall_time cpu_time jobs errors busy any_busy process_memory_peak
	job_p50 job_p99 job_max wait_p50 wait_p99
	energy power_peak temperature_peak memory_peak)
local -i dashes=${words[(i)--]}

if ((CURRENT == 2)); then
	for line in ${(f)"$(_call_program commands $program --help)"}; do
		[[ $line =~ '^  ([a-z]+) +(.*)' ]] && verbs+=("$match[1]:$match[2]")
	done
	_describe command verbs
	return
fi

if ((dashes < CURRENT)); then
	shift dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

nodes=(/dev/dri/(card|renderD)<->(N:t))
local -A actions=(FILE _files DIR _directories PID _pids DEVICE "($nodes)"
	SCOPE '(tree cgroup device)' 'pass|fail' '(pass fail)'
	METRIC=VALUE "{compadd -S = $metrics}" METRIC,... "{_values -s , metric $metrics}")

for line in ${(f)"$(_call_program options $program $words[2] --help 2>/dev/null)"}; do
	[[ $line =~ '^  (-[a-z])?[-?, ]{2,4}(--[a-z-]+)=?([^ ]*) *([^][]*)' ]] || continue
	local value=${match[3]:+:${match[3]//:/\\:}:${actions[$match[3]]:- }}

	specs+=("*$match[2]${match[3]:+=}[$match[4]]$value")
	[[ -z $match[1] ]] || specs+=("*$match[1]${match[3]:++}[$match[4]]$value")
done
shift words
((CURRENT--))
_arguments $specs
