/* SPDX-License-Identifier: MIT */
/* The DRM scheduler as a source of jobs: turns the BPF side's counts into rows. */
#ifndef JOBS_DRM_SCHED_SOURCE_H
#define JOBS_DRM_SCHED_SOURCE_H

#include "jobs/drm_sched/maps.h"
#include "jobs/job_source.h"
#include "proc/drm_debugfs.h"

#define SCHEDULER    "scheduler"
#define INTEL_SOURCE "intel"

/* Enough of a slot in a table of tenants to tell whether it has changed or changed owner. */
struct seen_slot {
	uint64_t id;	   /* as in `struct owner` */
	uint64_t start_ns; /* likewise */
	uint32_t mark;	   /* changes with its totals */
	uint16_t generation;
	uint8_t device_slot;
	bool used : 1, outside : 1, working : 1;
};

/* The `state` of the source. */
struct drm_sched {
	struct counter *counter;   /* NULL while there are no counts */
	struct unavailable absent; /* why */
	struct counts counts;
	const struct stream *stream; /* of the watch that reads this source, or NULL */
	const char *only_device;     /* if set, drm_sched_count_all() leaves out all others */
	pthread_mutex_t lock;	     /* keeps `counter` open while a sampler's thread uses it */
	bool tried; /* to open the counts, since anything changed that could give them */
	bool advised;
	bool two_schedulers;
	uint64_t pin_identity;

	/* Of the previous snapshot. */
	uint64_t read_ns;
	uint64_t interval_ns; /* from then to now; 0 if there was none */
	uint64_t rest_mark, device_mask;
	struct seen_device {
		uint64_t busy_ns, shader_busy_ns, changes;
	} devices[MAX_DEVICES];
	VEC(struct seen_ring {
		uint64_t busy_ns;
		struct ring_histograms histograms;
	})
	rings;
	VEC(struct seen_slot) slots[TABLE_COUNT];

	struct job_card *cards[MAX_DEVICES]; /* by device slot; NULL for one that is not reported */
};

/* A total that includes the time of jobs which the BPF side has not seen yet. */
struct corrected_total {
	uint64_t ns;
	uint64_t added_ns; /* the part that the BPF side does not have */
	bool running;
};

/* Jobs that were on a ring before counting began. See preexisting.c. */
struct preexisting {
	bool searched, filtered;
	VEC(struct preexisting_ring {
		char name[NAME_BYTES];
		enum engine engine;
		uint32_t last_seqno; /* of those jobs */
		bool running;
		struct corrected_total total;
	})
	rings;
	struct corrected_total device;
	fence_list fences; /* kept only to save allocating it again */
};

/* The `state` of one of its cards. */
struct drm_sched_card {
	int slot; /* in the table of devices; -1 if none of the card's jobs has been seen */
	struct unavailable untraced;
	struct preexisting preexisting;
	unsigned int inexact_engines; /* a bit for each engine whose tenants' time is a bound */
	struct tenant_counts unknown[TABLE_COUNT]; /* the tenant `unknown`, as last read */
	bool unknown_changed[TABLE_COUNT];
	unsigned int probed_slot; /* belongs to the sampler's thread */
};

extern const struct unavailable needs_new_pins;

/*
 * A watch's way to count. It adds a card for each device that has had a job, plugged in or not, and
 * fails if the counter has gone, where a monitor would look for another.
 */
int drm_sched_count_all(struct job_source *source);

/* 0 if another cgroup has taken the slot since. */
uint64_t cgroup_id_in_slot(const struct drm_sched *sched, size_t slot, uint16_t generation);

/* Some drivers give several rings one name. The second and later get a number. Returns @name. */
char *ring_name(char name[RING_NAME_BYTES], const struct counts *counts, size_t slot);

/* The process's pid in our namespace, or 0 if it is outside that. */
uint32_t local_pid(const struct pid_view *view, const struct process_counts *process);

/* All but the cgroup. */
struct owner process_owner(const struct drm_sched *sched, const struct job_env *env,
			   const struct process_counts *process);

/* Fills in the figures of a traced card and of its rings. */
int add_ring_rows(struct drm_sched *sched, struct job_card *card);

/* Adds a row for each process and cgroup of the source's cards that has changed. */
int add_tenant_rows(struct job_source *source);

/* To be called once counting has begun, and before each reading of the counts. */
void preexisting_read_fences(struct preexisting *old, const struct card *card);

/* Corrects what add_ring_rows() has filled in. */
void preexisting_correct(struct drm_sched *sched, struct job_card *card);

/* Whether such a job is on the ring, so that the oldest job that the BPF side knows still waits. */
bool preexisting_holds_ring(const struct preexisting *old, const char *name);
void preexisting_free(struct preexisting *old);

#endif
