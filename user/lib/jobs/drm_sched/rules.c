// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/rules.h"

#include "base/util.h"

#define ANY "" /* a name that only one driver uses needs no driver beside it */
#define XE  (RING_PER_QUEUE | RING_KERNEL_ID_ZERO)

const struct ring_rule sched_rules[] = {
	/* amdgpu */
	{ ANY, "gfx_low", 0, ENGINE_GRAPHICS, RING_SHARES_ENGINE },
	{ ANY, "gfx_high", 0, ENGINE_GRAPHICS, RING_SHARES_ENGINE },
	{ ANY, "gfx", 0, ENGINE_GRAPHICS, 0 },
	{ ANY, "comp_", 0, ENGINE_COMPUTE, 0 },
	{ ANY, "sdma", 0, ENGINE_COPY, 0 },
	{ ANY, "page", 0, ENGINE_COPY, 0 },
	{ ANY, "uvd_enc", 0, ENGINE_ENCODE, 0 },
	{ ANY, "vce", 0, ENGINE_ENCODE, 0 },
	{ ANY, "vcn_enc", 0, ENGINE_ENCODE, 0 },
	{ ANY, "uvd", 0, ENGINE_DECODE, 0 },
	{ ANY, "vcn_dec", 0, ENGINE_DECODE, 0 },
	{ ANY, "vcn_unified", 0, ENGINE_VIDEO, 0 },
	{ ANY, "jpeg_dec", 0, ENGINE_DECODE, 0 },
	{ ANY, "vpe", 0, ENGINE_OTHER, 0 },

	/* xe. Its TLB invalidations borrow a copy queue's name, and differ only in their depth. */
	{ "xe", "bcs", 16, ENGINE_OTHER, RING_NO_GPU },
	{ ANY, "rcs", 0, ENGINE_GRAPHICS, XE },
	{ ANY, "ccs", 0, ENGINE_COMPUTE, XE },
	{ ANY, "bcs", 0, ENGINE_COPY, XE },
	{ ANY, "vcs", 0, ENGINE_VIDEO, XE },
	{ ANY, "vecs", 0, ENGINE_OTHER, XE },
	{ ANY, "gsccs", 0, ENGINE_OTHER, XE },

	/* msm's rings are priority levels of one engine. */
	{ ANY, "msm-vm-bind", 0, ENGINE_OTHER, RING_NO_GPU },
	{ ANY, "ring", 0, ENGINE_GRAPHICS, RING_SHARES_ENGINE },

	{ ANY, "v3d_bin", 0, ENGINE_GRAPHICS, 0 },
	{ ANY, "v3d_render", 0, ENGINE_GRAPHICS, 0 },
	{ ANY, "v3d_csd", 0, ENGINE_COMPUTE, 0 },
	{ ANY, "v3d_tfu", 0, ENGINE_COPY, 0 },
	{ ANY, "v3d_cache_clean", 0, ENGINE_OTHER, RING_NO_GPU },
	{ ANY, "v3d_cpu", 0, ENGINE_OTHER, RING_NO_GPU },

	/* A core's name does not tell 2D, 3D and NPU apart. */
	{ "etnaviv", ANY, 0, ENGINE_OTHER, RING_OF_CORE },

	{ "lima", "gp", 0, ENGINE_GRAPHICS, 0 },
	{ "lima", "pp", 0, ENGINE_GRAPHICS, 0 },

	/* panfrost, which long gave all its job slots one name */
	{ ANY, "pan_js", 0, ENGINE_GRAPHICS, RING_SAME_NAMES },
	{ ANY, "fragment", 0, ENGINE_GRAPHICS, 0 },
	{ ANY, "vertex-tiler", 0, ENGINE_GRAPHICS, 0 },
	{ ANY, "compute-only", 0, ENGINE_COMPUTE, 0 },

	/* One kind of queue serves every kind of work. nouveau's VM-bind queues have depth 1. */
	{ ANY, "panthor-vm-bind", 0, ENGINE_OTHER, RING_NO_GPU },
	{ ANY, "panthor-queue", 0, ENGINE_GRAPHICS, RING_PER_QUEUE },
	{ ANY, "asahi_sched", 0, ENGINE_GRAPHICS, RING_PER_QUEUE },
	{ ANY, "pvr-queue", 0, ENGINE_GRAPHICS, RING_PER_QUEUE },
	{ ANY, "nouveau_sched", 1, ENGINE_OTHER, RING_NO_GPU },
	{ ANY, "nouveau_sched", 0, ENGINE_GRAPHICS, RING_PER_QUEUE },

	/* Neural processors */
	{ ANY, "amdxdna_js", 0, ENGINE_COMPUTE, RING_PER_QUEUE },
	{ "rocket", ANY, 0, ENGINE_COMPUTE, RING_OF_CORE },
	{ "ethosu", ANY, 0, ENGINE_COMPUTE, 0 },

	{ "amdgpu", ANY, 0, ENGINE_OTHER, 0 },
	{ ANY, ANY, 0, ENGINE_OTHER, RING_SAME_NAMES },
};

const size_t sched_rule_count = ARRAY_SIZE(sched_rules);

_Static_assert(ARRAY_SIZE(sched_rules) <= MAX_RULES, "the BPF side has no room for the rules");
