#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A probe misses each call that the compiler has inlined. A call that is still there has a relocation,
# so this looks for one in each caller, in Debian's own modules.
set -euo pipefail

# shellcheck source=tests/support/tap.bash
. tests/support/tap.bash
# shellcheck source=scripts/lib/kernel.sh
. scripts/lib/kernel.sh

# calls MODULE: prints "FUNCTION CALLER" for each call that has a relocation.
calls()
{
	{
		objdump -t -j .text "$1" | awk '$3 == "F" { print $1, "function", $NF }'
		objdump -r -j .text "$1" | awk '$2 == "R_X86_64_PLT32" { print $1, "relocation", $3 }'
	} | LC_ALL=C sort |
		awk '$2 == "function" { caller = $3; next } { sub(/[-+].*/, "", $3); print $3, caller }'
}

# called MODULE FUNCTION CALLER...: each CALLER, which is a pattern, has a call of FUNCTION.
called()
{
	local list=$scratch/${1//\//-} function=$2 caller

	grep -qrw "$function" bpf user/lib/jobs
	[[ -e $list ]] || calls "$1" >"$list"
	for caller in "${@:3}"; do
		echo "$function from $caller"
		grep -qxE "$function ($caller)" "$list"
	done
}

kfd_is_probed_at_every_call()
{
	local module=$1/amdgpu/amdgpu.ko

	called "$module" kfd_process_evict_queues kgd2kfd_quiesce_mm evict_process_worker \
		kfd_suspend_all_processes kfd_ioctl_criu
	called "$module" kfd_process_restore_queues kgd2kfd_resume_mm kfd_ioctl_criu \
		'restore_process_(worker|helper)'
	called "$module" kfd_process_dequeue_from_all_devices \
		'kfd_process_(wq_release|notifier_release_internal)'
	called "$module" pqm_create_queue kfd_ioctl_create_queue
	called "$module" pqm_destroy_queue kfd_ioctl_destroy_queue
	# This one is called only through the table of ioctls, so it has to exist under its own name.
	nm "$module" >"$scratch/symbols"
	grep -q ' t kfd_ioctl_create_queue$' "$scratch/symbols"
}

# fires MODULE TRACEPOINT CALLER: a tracepoint is a static call.
fires()
{
	grep -q "\"$2\"" -r user/lib/jobs
	objdump -dr --disassemble="$3" "$1" >"$scratch/code"
	grep -qE "R_X86_64_PLT32\s+__SCT__tp_func_$2-" "$scratch/code"
}

# i915_is_hooked_at_every_call DRIVERS KERNEL
i915_is_hooked_at_every_call()
{
	local module=$1/i915/i915.ko

	called "$module" lrc_update_runtime process_csb
	[[ $2 == 6.1 ]] ||
		called "$module" lrc_update_runtime guc_context_update_stats guc_context_unpin
	called "$module" intel_context_get_total_runtime_ns i915_drm_client_fdinfo
	fires "$module" i915_request_add i915_gem_do_execbuffer
	fires "$module" i915_context_free i915_gem_context_release_work
}

xe_is_hooked_at_every_call()
{
	local module=$1/xe/xe.ko

	called "$module" xe_exec_queue_update_run_ticks xe_exec_queue_fini \
		'xe_drm_client_fdinfo|show_run_ticks.*'
	called "$module" xe_exec_queue_fini '__guc_exec_queue_fini_async|guc_exec_queue_do_destroy'
	fires "$module" xe_exec_queue_create guc_exec_queue_init
}

for kernel in 6.1 6.12 new; do
	need_kernel $kernel
	need_drivers $kernel
	# shellcheck disable=SC2154
	check "kfd_is_probed_at_every_call on $kernel" kfd_is_probed_at_every_call "$drivers"
	check "i915_is_hooked_at_every_call on $kernel" i915_is_hooked_at_every_call "$drivers" $kernel
	[[ $kernel == 6.1 ]] ||
		check "xe_is_hooked_at_every_call on $kernel" xe_is_hooked_at_every_call "$drivers"
done
