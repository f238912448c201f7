// SPDX-License-Identifier: MIT
#include "sensor/grbm.h"

#include <amdgpu.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/dir.h"
#include "base/thread.h"
#include "device/power.h"
#include "sensor/grbm_blocks.h"

#define SOURCE "grbm"

#define GRBM_STATUS   0x2004
#define GRBM_STATUS2  0x2002
#define GUI_ACTIVE    (1U << 31)
#define ALL_INSTANCES 0xffffffff

/* After this long with no job the node is closed, and the probe is asked less often. */
#define IDLE_AFTER_NS (300 * NS_PER_MS)
/* Whoever asked for free sampling may not look again for minutes, and the card must not wait. */
#define FREE_IDLE_NS (10 * NS_PER_SEC)
/*
 * The kernel cannot wake a reader when a job starts. So an idle card is looked at less often the
 * longer it has been idle, and at once when a report finds that it has had work.
 */
#define IDLE_POLL_NS	 (100 * NS_PER_MS)
#define MAX_IDLE_POLL_NS (500 * NS_PER_MS)
#define IDLE_POLL_SHARE	 20

struct tally {
	uint32_t samples;
	uint32_t set[GRBM_SAMPLE_BITS];
	int err; /* of the latest failure */
};

struct grbm {
	struct thread thread;
	struct card card;
	uint64_t period_ns;

	/* Shared, under the thread's lock. */
	enum grbm_mode mode;
	grbm_probe_fn probe;
	void *probe_context;
	enum grbm_generation generation;
	struct tally tally;
	bool dozing;
	int open_err;	    /* outlasts a report, since opening is not tried again at once */
	uint64_t active_ns; /* when free sampling was last asked for, or last saw a block at work */

	/* The thread's own. */
	struct dir *device;
	amdgpu_device_handle gpu;
	unsigned short seed[3];
	uint64_t stamp;
	uint64_t work_seen_ns;
	uint64_t retry_ns;
};

static enum grbm_generation discovered_generation(struct dir *device)
{
	uint64_t major, minor, revision;

	if (dir_read_u64(device, "ip_discovery/die/0/GC/0/major", &major) ||
	    dir_read_u64(device, "ip_discovery/die/0/GC/0/minor", &minor) ||
	    dir_read_u64(device, "ip_discovery/die/0/GC/0/revision", &revision))
		return GRBM_UNKNOWN;
	return grbm_generation_of_version(major, minor, revision);
}

static int open_gpu(struct grbm *grbm, struct amdgpu_gpu_info *info)
{
	uint32_t major, minor;
	char path[64];
	int fd, err;

	snprintf(path, sizeof(path), "/dev/dri/%s", grbm->card.render);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = amdgpu_device_initialize(fd, &major, &minor, &grbm->gpu);
	close(fd); /* libdrm keeps a duplicate */
	if (err) {
		grbm->gpu = NULL;
		return err;
	}
	return amdgpu_query_gpu_info(grbm->gpu, info);
}

/* These three are entered with the lock held, and drop it while they are in the driver. */

static void connect_gpu(struct grbm *grbm)
{
	struct amdgpu_gpu_info info = { 0 };
	int err;

	pthread_mutex_unlock(&grbm->thread.lock);
	err = open_gpu(grbm, &info);
	pthread_mutex_lock(&grbm->thread.lock);

	grbm->open_err = err;
	if (err) {
		grbm->retry_ns = monotonic_ns() + NS_PER_SEC / 2;
	} else if (grbm->generation == GRBM_UNKNOWN) {
		grbm->generation =
			grbm_generation_of_family(info.family_id, info.chip_external_rev);
	}
}

static void disconnect_gpu(struct grbm *grbm)
{
	if (!grbm->gpu)
		return;
	pthread_mutex_unlock(&grbm->thread.lock);
	amdgpu_device_deinitialize(grbm->gpu);
	grbm->gpu = NULL;
	pthread_mutex_lock(&grbm->thread.lock);
}

static int read_registers(struct grbm *grbm, uint64_t *sample)
{
	uint32_t status = 0, status2 = 0;
	int err;

	/* Two calls, because the register between these two is not on the driver's allow-list. */
	pthread_mutex_unlock(&grbm->thread.lock);
	err = amdgpu_read_mm_registers(grbm->gpu, GRBM_STATUS, 1, ALL_INSTANCES, 0, &status);
	if (!err)
		err = amdgpu_read_mm_registers(grbm->gpu, GRBM_STATUS2, 1, ALL_INSTANCES, 0,
					       &status2);
	pthread_mutex_lock(&grbm->thread.lock);

	if (!err && (status == UINT32_MAX || status2 == UINT32_MAX))
		return -EIO; /* a device that does not answer reads as all ones */
	*sample = (uint64_t)status2 << 32 | status;
	return err;
}

static bool has_lapsed(const struct grbm *grbm, uint64_t now_ns)
{
	return grbm->mode == GRBM_FREE && now_ns > grbm->active_ns + FREE_IDLE_NS;
}

static bool has_work(struct grbm *grbm, uint64_t now_ns)
{
	struct grbm_work work = { .stamp = grbm->stamp };

	if (grbm->mode == GRBM_DURING_JOBS)
		work = grbm->probe(grbm->probe_context);
	else if (grbm->mode == GRBM_FREE)
		work.running = !has_lapsed(grbm, now_ns) &&
			       (grbm->gpu || !power_read(grbm->device).suspended);
	if (work.running || work.stamp != grbm->stamp)
		grbm->work_seen_ns = now_ns;
	grbm->stamp = work.stamp;
	return work.running;
}

static void take_sample(struct grbm *grbm, uint64_t now_ns)
{
	uint64_t stamp = grbm->stamp, sample;
	int err = read_registers(grbm, &sample);

	if (err) {
		grbm->tally.err = err;
		if (err == -ENODEV)
			disconnect_gpu(grbm);
		return;
	}
	/* If the job ended meanwhile, the sample may show the idle time after it. */
	if (!has_work(grbm, now_ns) || grbm->stamp != stamp)
		return;
	if (sample & GUI_ACTIVE)
		grbm->active_ns = now_ns;
	grbm->tally.samples++;
	for (; sample; sample &= sample - 1)
		grbm->tally.set[__builtin_ctzll(sample)]++;
}

static uint64_t idle_poll_ns(const struct grbm *grbm, uint64_t now_ns)
{
	uint64_t idle_ns = now_ns - grbm->work_seen_ns;

	return min_u64(max_u64(idle_ns / IDLE_POLL_SHARE, IDLE_POLL_NS), MAX_IDLE_POLL_NS);
}

/* Returns when to be called next. */
static uint64_t tick(struct grbm *grbm, uint64_t now_ns)
{
	uint64_t wait_ns = grbm->period_ns;

	grbm->dozing = false;
	if (has_work(grbm, now_ns)) {
		if (grbm->gpu)
			take_sample(grbm, now_ns);
		else if (now_ns >= grbm->retry_ns)
			connect_gpu(grbm);
	} else if (grbm->mode == GRBM_OFF || now_ns - grbm->work_seen_ns > IDLE_AFTER_NS) {
		disconnect_gpu(grbm);
		if (grbm->mode == GRBM_OFF)
			return THREAD_NO_DEADLINE;
		grbm->dozing = true;
		wait_ns = idle_poll_ns(grbm, now_ns);
	}
	/* A fixed period would lock on to the frame rate, and see one part of each frame. */
	return now_ns + (uint64_t)(wait_ns * (0.5 + erand48(grbm->seed)));
}

static void run(void *context)
{
	struct grbm *grbm = context;

	while (!grbm->thread.stopping) {
		uint64_t next_ns = tick(grbm, monotonic_ns());

		if (!grbm->thread.stopping)
			thread_wait(&grbm->thread, next_ns);
	}
	disconnect_gpu(grbm);
}

static void release(void *context)
{
	struct grbm *grbm = context;

	dir_close(grbm->device);
	free(grbm);
}

struct grbm *grbm_new(const struct card *card, unsigned int rate_hz)
{
	struct grbm *grbm = calloc(1, sizeof(*grbm));
	uint64_t now_ns = monotonic_ns();
	int err;

	if (!grbm)
		return NULL;
	grbm->card = *card;
	grbm->period_ns = NS_PER_SEC / rate_hz;
	grbm->work_seen_ns = now_ns - IDLE_AFTER_NS;
	grbm->device = dir_open("%s", card->path);
	grbm->generation = discovered_generation(grbm->device);
	memcpy(grbm->seed, &now_ns, sizeof(grbm->seed));

	err = thread_start(&grbm->thread, "drmscope-grbm", run, release, grbm);
	if (err) {
		release(grbm);
		errno = -err;
		return NULL;
	}
	return grbm;
}

void grbm_free(struct grbm *grbm)
{
	if (!grbm)
		return;
	grbm_set_mode(grbm, GRBM_OFF, NULL, NULL);
	thread_stop(&grbm->thread);
}

void grbm_set_mode(struct grbm *grbm, enum grbm_mode mode, grbm_probe_fn probe, void *context)
{
	pthread_mutex_lock(&grbm->thread.lock);
	if (mode != grbm->mode) {
		/* The two modes' samples are shares of different times. */
		grbm->tally = (struct tally){ 0 };
		pthread_cond_broadcast(&grbm->thread.changed);
	}
	grbm->active_ns = monotonic_ns();
	grbm->mode = mode;
	grbm->probe = probe;
	grbm->probe_context = context;
	pthread_mutex_unlock(&grbm->thread.lock);
}

static void explain_no_samples(const struct grbm *grbm, enum grbm_mode mode, int err,
			       struct drmscope_record *record)
{
	if (err == -EACCES || err == -EPERM)
		record_absent(record, DRMSCOPE_BLOCKS_PERCENT, DRMSCOPE_PERMISSION_DENIED,
			      "this needs access to /dev/dri/%s, which the render group has",
			      grbm->card.render);
	else if (err)
		record_absent(record, DRMSCOPE_BLOCKS_PERCENT, DRMSCOPE_QUERY_FAILED,
			      "reading registers through /dev/dri/%s: %s", grbm->card.render,
			      strerror(-err));
	else
		record_absent(record, DRMSCOPE_BLOCKS_PERCENT, DRMSCOPE_NO_SUCH_READING,
			      mode == GRBM_OFF ?
				      "registers are read only while the card shows work" :
				      "no sample fell within a job; raise the block rate");
}

static const struct drmscope_value unsampled_copies = {
	.metric = DRMSCOPE_BLOCKS_PERCENT,
	.reason = DRMSCOPE_NO_SUCH_READING,
	.label = "sdma",
	.detail = "registers are not read during copies; the copy rings have their exact time",
};

void grbm_report(struct grbm *grbm, double job_percent, bool copied, struct drmscope_record *record)
{
	enum grbm_generation generation;
	enum grbm_mode mode;
	struct tally tally;
	double covered;
	bool lapsed;

	pthread_mutex_lock(&grbm->thread.lock);
	generation = grbm->generation;
	mode = grbm->mode;
	lapsed = has_lapsed(grbm, monotonic_ns());
	tally = grbm->tally;
	if (grbm->open_err)
		tally.err = grbm->open_err;
	grbm->tally = (struct tally){ 0 };
	if (grbm->dozing && job_percent > 0)
		pthread_cond_broadcast(&grbm->thread.changed);
	pthread_mutex_unlock(&grbm->thread.lock);

	/* With no job at all, every block is known to have been idle without a sample. */
	covered = mode == GRBM_DURING_JOBS ? job_percent : 100;
	record_u64(record, DRMSCOPE_BLOCK_SAMPLES, SOURCE, tally.samples);
	if (lapsed || (!tally.samples && covered > 0)) {
		explain_no_samples(grbm, lapsed ? GRBM_OFF : mode, tally.err, record);
		return;
	}
	for (const struct grbm_block *block = grbm_blocks; block->key; block++) {
		if (!(block->generations & 1U << generation))
			continue;
		if (copied && mode == GRBM_DURING_JOBS && streq(block->key, "sdma"))
			record_put(record, &unsampled_copies);
		else
			record_member_real(record, DRMSCOPE_BLOCKS_PERCENT, block->key, SOURCE,
					   tally.samples ?
						   covered * tally.set[block->bit] / tally.samples :
						   0);
	}
}
