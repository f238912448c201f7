// SPDX-License-Identifier: MIT
#include "jobs/job_source.h"

const struct job_source_ops *const all_job_sources[MAX_SOURCES + 1] = {
	&drm_sched_source, &fdinfo_source, &intel_source, &kfd_source, &nvml_source,
};
