#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Real time for a job, with the BPF programs compiled for this machine, beside release 0.1.0's. The
# lab counts an atomic operation as one instruction, and this does not. It needs the git history.
set -euo pipefail
# shellcheck source=tests/bench/measure.bash
. tests/bench/measure.bash

LAB_KERNEL=host
release=fd817ca1fb63cffc5ffebe4486e4234b268848e4 work=$PWD/build/native
harness=${DRMSCOPE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drmscope}/harness
read -ra json_flags < <(pkg-config --cflags json-c)

# compile NAME RULES_FILE OPTION...
compile()
{
	"${CC:-cc}" -O2 -D_GNU_SOURCE "-D__TARGET_ARCH_$(uname -m | sed s/_64//)" -pthread -w \
		-fno-strict-aliasing -isystem "$harness" "${json_flags[@]}" "${@:3}" \
		tests/bench/native_job.c "$2" build/tests/support/command.o build/libdrmscope.a -o "$work/$1"
}

# The least of five runs: nanoseconds a job, and jobs lost.
least()
{
	for _ in 1 2 3 4 5; do "$work/$1" "$2"; done | sort -n | sed -n 1p
}

make -s build/tests/support/command.o build/libdrmscope.a
rm -rf "$work" && mkdir -p "$work"
git archive $release bpf include user tests/native tests/support | tar -x -C "$work"
sed -i 's/^static struct {$/static __thread struct {/' "$work/tests/native/bpf/bpf_helpers.h"
compile old "$work/user/sched/rules.c" -I"$work"/{include,user,tests,tests/native} -iquote "$work/bpf"
compile new user/lib/jobs/drm_sched/rules.c -I{include,user/lib,tests,tests/bpf,tests/bpf/native} -iquote bpf

for threads in 1 2; do
	read -r old old_lost < <(least old $threads)
	read -r new new_lost < <(least new $threads)
	target "ns a job on $threads thread(s): no more than 0.1.0" \
		"$new beside $old; $new_lost jobs lost beside $old_lost" "$new <= $old and $new_lost == 0"
done
