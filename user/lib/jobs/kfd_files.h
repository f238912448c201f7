/* SPDX-License-Identifier: MIT */
/* One ROCm process on one card, from KFD's files in sysfs. */
#ifndef JOBS_KFD_FILES_H
#define JOBS_KFD_FILES_H

#include "device/topology.h"
#include "model/usage.h"

enum kfd_file {
	KFD_VRAM,
	KFD_SDMA,
	KFD_EVICTED,
	KFD_OCCUPANCY,
	KFD_FILE_COUNT
};

/* The values are summed over the card's partitions. */
struct kfd_files {
	uint32_t pid; /* the host's, in any namespace */
	enum placement queues;
	uint64_t partitions; /* as in `struct usage` */
	uint64_t values[KFD_FILE_COUNT];
	int errs[KFD_FILE_COUNT];
	double mean_occupancy; /* over the interval; that of this reading, if there is no other */
};

typedef VEC(struct kfd_files) kfd_files_list;

/* Fills in all but `pid`. It may block. */
void kfd_files_read(struct kfd_files *files, const struct card *card,
		    const struct topology *topology, bool suspended);

/* Reads only the occupancy again. 0 if that fails. It may block. */
uint64_t kfd_files_occupancy(const struct kfd_files *files, const struct card *card,
			     const struct topology *topology);

/* Whether the host's @pid has a queue on any GPU of the live system. */
bool kfd_process_has_queues(uint32_t pid);

/* A process has the files of every GPU, even of one that it never touches. */
static inline bool kfd_files_show_use(const struct kfd_files *files)
{
	return files->queues || files->values[KFD_VRAM];
}

/* Sets the figures that the files give. @failure holds a reason for as long as they are used. */
void kfd_files_fill(const struct kfd_files *files, const char *source, struct usage *usage,
		    struct unavailable *failure);

#endif
