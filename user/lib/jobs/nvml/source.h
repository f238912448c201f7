/* SPDX-License-Identifier: MIT */
/* The parts of the source for cards under NVIDIA's own driver. They run on the card's thread. */
#ifndef JOBS_NVML_SOURCE_H
#define JOBS_NVML_SOURCE_H

#include "base/clock.h"
#include "jobs/nvml/gpm.h"
#include "model/usage.h"

/* A card's busy time since the last reading. */
struct nvml_load {
	const char *source; /* NULL if NVML has only its percent of the last moment */
	enum accuracy accuracy;
	bool has_percent;
	double percent;
	uint64_t gained_ns;
};

/* processes.c */

struct nvml_process {
	uint32_t pid;
	uint64_t memory_bytes; /* all ones if NVML does not know */
	uint64_t partitions;
	bool computes;
	bool listed;
	bool is_foreign;  /* we had no such pid when it was first listed */
	uint64_t gone_ns; /* when a list first lacked it, or 0 */
	double weight;
};

/* A zeroed one is empty. */
struct nvml_processes {
	VEC(struct nvml_process) all;
	double others_weight; /* of work that is none of theirs */

	/* private: */
	VEC(char) list;
	VEC(struct nv_process_sample) samples;
	unsigned long long newest_us;
	uint64_t asked_ns, weighed_ns;
};

/* A new list is read in three steps. The second is for the card, or for each of its instances. */
void nvml_processes_begin(struct nvml_processes *processes);
int nvml_processes_add(struct nvml_processes *processes, const struct nvml *nvml);
/*
 * Returns how many were listed. If the list @is_whole, those that it lacks have gone, and stay in
 * `all` a moment longer for their last share.
 */
size_t nvml_processes_end(struct nvml_processes *processes, uint64_t now_ns, bool is_whole);

/* Sets the weights from NVML's samples of each process. With several processes it is slow. */
void nvml_processes_weigh(struct nvml_processes *processes, const struct nvml *nvml,
			  uint64_t now_ns, uint64_t interval_ns);
void nvml_processes_free(struct nvml_processes *processes);

/* samples.c */

/* A zeroed one has seen no sample. */
struct nvml_samples {
	unsigned long long newest_us;
	uint64_t seen_ns; /* when that was new */
	bool has_percent;
	double percent;
};

/* Adds up the driver's buffer of utilisation samples. Leaves @load alone if there is none. */
void nvml_samples_read(struct nvml_samples *samples, const struct nvml *nvml, uint64_t now_ns,
		       struct nvml_load *load);

/* mig.c */

struct nvml_instance {
	struct nv_text uuid;
	struct gpm *gpm; /* NULL if there is none */
	double weight;	 /* the percent of the whole card that it kept busy */
};

/* A zeroed one has no instances. */
struct nvml_mig {
	VEC(struct nvml_instance) instances; /* by index */

	/* Of the last reading. */
	size_t count;
	int list_code;		  /* the first error from a list of processes */
	int gpm_code;		  /* and from GPM */
	struct gpm_reading total; /* of the whole card, unless there is such an error */
};

/* Records each MIG instance as a partition, and adds its processes to the list that is being read.
 */
void nvml_mig_read(struct nvml_mig *mig, const struct nvml *nvml, bool with_gpm,
		   struct nvml_processes *processes, struct drmscope_record *record);
/* Divides each instance's load evenly among its processes, since NVML has no samples of them. */
void nvml_mig_weigh(const struct nvml_mig *mig, struct nvml_processes *processes);
void nvml_mig_close(struct nvml_mig *mig);

/* xid.c */

struct xid_count {
	unsigned long long code;
	uint64_t count;
};

/* A zeroed one has no errors, and is not listening. */
struct nvml_xids {
	nv_event_set events;
	int code; /* why it cannot listen */
	VEC(struct xid_count) counts;
};

/* Starts to listen for Xid errors if need be, and records the counts so far. */
void nvml_xids_read(struct nvml_xids *xids, const struct nvml *nvml,
		    struct drmscope_record *record);
/* Stops listening, and keeps the counts. */
void nvml_xids_close(struct nvml_xids *xids, const struct nvml *nvml);

#endif
