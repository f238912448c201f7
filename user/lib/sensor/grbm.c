// SPDX-License-Identifier: MIT
#include "sensor/grbm.h"

#include <errno.h>

#include "base/clock.h"
#include "base/thread.h"
#include "device/amdgpu_info.h"

#define SOURCE "grbm"

#define GRBM_STATUS  0x2004
#define GRBM_STATUS2 0x2002
#define GUI_ACTIVE   (1U << 31)

/* After this long with no job, the node is closed. */
#define IDLE_AFTER_NS (300 * NS_PER_MS)
#define OPEN_RETRY_NS (500 * NS_PER_MS)
/* Free sampling stops by itself on an idle card, since the next report may be minutes away. */
#define FREE_TIMEOUT_NS (10 * NS_PER_SEC)

/* The kernel cannot wake us when a job starts, so poll: less often, the longer the card is idle. */
#define MIN_POLL_NS (100 * NS_PER_MS)
#define MAX_POLL_NS (500 * NS_PER_MS)

/*
 * amdgpu keeps the graphics core out of GFXOFF for 100 ms after a register read. A burst therefore
 * holds it for at most 150 ms, which is 3 % of the mean pause and under 4 % of the shortest.
 */
#define BURST_NS       (50 * NS_PER_MS)
#define BURST_PAUSE_NS (5 * NS_PER_SEC)
#define BURST_IDLE_NS  (2 * NS_PER_SEC) /* after this long with no job, there are no bursts */
/* After this long, the thread sleeps until a report has a job in it. */
#define BURST_SLEEP_NS (10 * NS_PER_SEC)
/* Most intervals have no burst, so reports use the latest bursts, until those are this old. */
#define HISTORY_NS	(60 * NS_PER_SEC)
#define HISTORY_SAMPLES 32

struct samples {
	uint32_t count;
	uint32_t busy[GRBM_SAMPLE_BITS]; /* how many had each bit set */
};

struct grbm {
	struct thread thread;
	struct card card;
	uint64_t period_ns;
	bool sparse;

	/* Shared, under the thread's lock. */
	enum grbm_mode mode;
	grbm_probe_fn probe;
	void *probe_context;
	enum grbm_generation generation;
	struct samples samples; /* since the last report */
	int read_err;		/* likewise */
	int open_err;		/* of the latest attempt */
	bool polling;		/* the card is idle */
	uint64_t active_ns;	/* when free sampling was last requested, or saw the card busy */

	/* Used only by the thread that asks for reports. */
	struct samples history[2]; /* the newer first */
	uint64_t history_ns;	   /* when it last grew */

	/* Used only by the sampler's thread. */
	struct dir *device;
	int fd;
	unsigned short seed[3];
	uint64_t stamp;
	uint64_t work_seen_ns;
	uint64_t open_after_ns;
	uint64_t burst_ns; /* the start of the current or next burst */
	bool burst_has_read;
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

/* The next three drop the lock while they are in the driver, which blocks during a reset. */

static void open_node(struct grbm *grbm)
{
	struct drm_amdgpu_info_device info = { 0 };
	int err;

	pthread_mutex_unlock(&grbm->thread.lock);
	grbm->fd = amdgpu_info_open(&grbm->card);
	err = grbm->fd < 0 ? grbm->fd : amdgpu_info_device(grbm->fd, &info);
	if (err) {
		close_fd(&grbm->fd);
		grbm->open_after_ns = monotonic_ns() + OPEN_RETRY_NS;
	}
	pthread_mutex_lock(&grbm->thread.lock);

	grbm->open_err = err;
	if (grbm->generation == GRBM_UNKNOWN)
		grbm->generation = grbm_generation_of_family(info.family, info.external_rev);
}

static void close_node(struct grbm *grbm)
{
	pthread_mutex_unlock(&grbm->thread.lock);
	close_fd(&grbm->fd);
	pthread_mutex_lock(&grbm->thread.lock);
}

static int read_registers(struct grbm *grbm, uint64_t *sample)
{
	uint32_t status = 0, status2 = 0;
	int err;

	/* Two calls, because the register between these two is not on the driver's allow-list. */
	pthread_mutex_unlock(&grbm->thread.lock);
	err = amdgpu_info_register(grbm->fd, GRBM_STATUS, &status);
	if (!err)
		err = amdgpu_info_register(grbm->fd, GRBM_STATUS2, &status2);
	pthread_mutex_lock(&grbm->thread.lock);

	if (!err && (status == UINT32_MAX || status2 == UINT32_MAX))
		return -EIO; /* a device that does not answer reads as all ones */
	*sample = (uint64_t)status2 << 32 | status;
	return err;
}

static bool has_timed_out(const struct grbm *grbm, uint64_t now_ns)
{
	return grbm->mode == GRBM_FREE && now_ns > grbm->active_ns + FREE_TIMEOUT_NS;
}

static bool has_work(struct grbm *grbm, uint64_t now_ns)
{
	struct grbm_work work = { .stamp = grbm->stamp };

	if (grbm->mode == GRBM_DURING_JOBS)
		work = grbm->probe(grbm->probe_context);
	else if (grbm->mode == GRBM_FREE)
		work.running = !has_timed_out(grbm, now_ns) &&
			       (grbm->fd >= 0 || !power_read(grbm->device).suspended);
	if (work.running || work.stamp != grbm->stamp)
		grbm->work_seen_ns = now_ns;
	grbm->stamp = work.stamp;
	return work.running;
}

static void take_sample(struct grbm *grbm, uint64_t now_ns)
{
	uint64_t stamp = grbm->stamp, sample;
	int err;

	if (grbm->fd < 0 && now_ns >= grbm->open_after_ns)
		open_node(grbm);
	if (grbm->fd < 0)
		return;
	grbm->burst_has_read = true;
	err = read_registers(grbm, &sample);
	if (err) {
		grbm->read_err = err;
		if (err == -ENODEV)
			close_node(grbm);
		return;
	}
	/* If the job ended meanwhile, the sample may show the idle time after it. */
	if (!has_work(grbm, now_ns) || grbm->stamp != stamp)
		return;
	if (sample & GUI_ACTIVE)
		grbm->active_ns = now_ns;
	grbm->samples.count++;
	for (; sample; sample &= sample - 1)
		grbm->samples.busy[__builtin_ctzll(sample)]++;
}

/* Varies @ns by up to @spread of itself. A fixed period would see the same part of each frame. */
static uint64_t jitter(struct grbm *grbm, uint64_t ns, double spread)
{
	return ns * (1 + spread * (2 * erand48(grbm->seed) - 1));
}

static bool in_burst(const struct grbm *grbm, uint64_t now_ns)
{
	return now_ns >= grbm->burst_ns && now_ns < grbm->burst_ns + BURST_NS;
}

static uint64_t continuous_wait_ns(struct grbm *grbm, uint64_t idle_ns)
{
	uint64_t poll_ns = min_u64(max_u64(idle_ns / 20, MIN_POLL_NS), MAX_POLL_NS);

	grbm->polling = idle_ns > IDLE_AFTER_NS;
	return jitter(grbm, grbm->polling ? poll_ns : grbm->period_ns, 0.5);
}

/* Bursts start by the clock and not with a job, or they would favour the first part of jobs. */
static uint64_t sparse_wait_ns(struct grbm *grbm, uint64_t idle_ns, uint64_t now_ns)
{
	grbm->polling = grbm->mode == GRBM_DURING_JOBS && idle_ns > BURST_SLEEP_NS;
	if (grbm->polling)
		return THREAD_NO_DEADLINE - now_ns;
	if (in_burst(grbm, now_ns) && idle_ns < BURST_IDLE_NS)
		return jitter(grbm, grbm->period_ns, 0.5);
	if (now_ns >= grbm->burst_ns) {
		/* A burst that met no job has cost the card nothing. */
		uint64_t pause_ns = grbm->burst_has_read ? BURST_PAUSE_NS : MAX_POLL_NS;

		grbm->burst_ns = now_ns + jitter(grbm, pause_ns, 0.2);
		grbm->burst_has_read = false;
	}
	/* While the node is open, keep checking whether to close it. */
	return min_u64(grbm->burst_ns - now_ns, grbm->fd < 0 ? UINT64_MAX : IDLE_AFTER_NS);
}

/* Returns when to be called next. */
static uint64_t tick(struct grbm *grbm, uint64_t now_ns)
{
	uint64_t idle_ns;

	if (has_work(grbm, now_ns) && (!grbm->sparse || in_burst(grbm, now_ns)))
		take_sample(grbm, now_ns);
	idle_ns = now_ns - grbm->work_seen_ns;
	if (grbm->fd >= 0 && (grbm->mode == GRBM_OFF || idle_ns > IDLE_AFTER_NS))
		close_node(grbm);
	if (grbm->mode == GRBM_OFF)
		return THREAD_NO_DEADLINE;
	return now_ns + (grbm->sparse ? sparse_wait_ns(grbm, idle_ns, now_ns) :
					continuous_wait_ns(grbm, idle_ns));
}

static void run(void *context)
{
	struct grbm *grbm = context;

	while (!grbm->thread.stopping) {
		uint64_t now_ns = monotonic_ns(), next_ns = tick(grbm, now_ns);

		if (next_ns - now_ns < THREAD_MAX_SLEEP_NS)
			thread_sleep(&grbm->thread, next_ns);
		else if (!grbm->thread.stopping)
			thread_wait(&grbm->thread, next_ns);
	}
	close_node(grbm);
}

static void release(void *context)
{
	struct grbm *grbm = context;

	dir_close(grbm->device);
	free(grbm);
}

struct grbm *grbm_new(const struct card *card, unsigned int rate_hz, bool sparse)
{
	struct grbm *grbm = calloc(1, sizeof(*grbm));
	uint64_t now_ns = monotonic_ns();
	int err;

	if (!grbm)
		return NULL;
	grbm->card = *card;
	grbm->period_ns = NS_PER_SEC / rate_hz;
	grbm->sparse = sparse;
	grbm->fd = -1;
	grbm->work_seen_ns = now_ns - BURST_IDLE_NS;
	grbm->device = dir_open("%s", card->path);
	grbm->generation = discovered_generation(grbm->device);
	memcpy(grbm->seed, &now_ns, sizeof(grbm->seed));

	/* By this name the BPF programs know the copy jobs that opening the node causes. */
	/* The BPF programs know this name, and book the jobs that the thread causes to the kernel.
	 */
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
		/* Samples of the time in jobs cannot be mixed with samples of all the time. */
		grbm->samples = grbm->history[0] = grbm->history[1] = (struct samples){ 0 };
		pthread_cond_broadcast(&grbm->thread.changed);
	}
	grbm->active_ns = monotonic_ns();
	grbm->mode = mode;
	grbm->probe = probe;
	grbm->probe_context = context;
	pthread_mutex_unlock(&grbm->thread.lock);
}

static void add_samples(struct samples *sum, const struct samples *more)
{
	sum->count += more->count;
	for (size_t bit = 0; bit < GRBM_SAMPLE_BITS; bit++)
		sum->busy[bit] += more->busy[bit];
}

/* Adds the new @samples to the history, and replaces them with all of it. */
static void include_history(struct grbm *grbm, struct samples *samples, uint64_t now_ns)
{
	struct samples *history = grbm->history;

	if (now_ns > grbm->history_ns + HISTORY_NS)
		history[0] = history[1] = (struct samples){ 0 };
	if (samples->count) {
		if (history[0].count >= HISTORY_SAMPLES) {
			history[1] = history[0];
			history[0] = (struct samples){ 0 };
		}
		add_samples(&history[0], samples);
		grbm->history_ns = now_ns;
	}
	*samples = history[0];
	add_samples(samples, &history[1]);
}

static void explain_no_samples(const struct grbm *grbm, bool is_sampling, int err,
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
			      is_sampling ? "no sample fell within a job; raise the block rate" :
					    "registers are read only while the card has work");
}

static const struct drmscope_value unsampled_copies = {
	.metric = DRMSCOPE_BLOCKS_PERCENT,
	.reason = DRMSCOPE_NO_SUCH_READING,
	.label = "sdma",
	.detail = "registers are not read during copies; see the copy rings for their exact time",
};

void grbm_report(struct grbm *grbm, double job_percent, bool copied, struct drmscope_record *record)
{
	/* With no job at all, every block is known to have been idle without a sample. */
	double covered = grbm->mode == GRBM_DURING_JOBS ? job_percent : 100;
	uint64_t now_ns = monotonic_ns();
	enum grbm_generation generation;
	struct samples samples;
	bool timed_out;
	int err;

	pthread_mutex_lock(&grbm->thread.lock);
	generation = grbm->generation;
	timed_out = has_timed_out(grbm, now_ns);
	err = grbm->open_err ? grbm->open_err : grbm->read_err;
	samples = grbm->samples;
	grbm->samples = (struct samples){ 0 };
	grbm->read_err = 0;
	if (grbm->polling && job_percent > 0)
		pthread_cond_broadcast(&grbm->thread.changed);
	pthread_mutex_unlock(&grbm->thread.lock);

	if (grbm->sparse && covered > 0 && !err)
		include_history(grbm, &samples, now_ns);
	record_u64(record, DRMSCOPE_BLOCK_SAMPLES, SOURCE, samples.count);
	if (timed_out || (!samples.count && covered > 0)) {
		explain_no_samples(grbm, !timed_out && grbm->mode != GRBM_OFF, err, record);
		return;
	}
	for (const struct grbm_block *block = grbm_blocks; block->key; block++) {
		if (!(block->generations & 1U << generation))
			continue;
		if (copied && grbm->mode == GRBM_DURING_JOBS && streq(block->key, "sdma"))
			record_put(record, &unsampled_copies);
		else
			record_member_real(record, DRMSCOPE_BLOCKS_PERCENT, block->key, SOURCE,
					   covered * samples.busy[block->bit] /
						   max_u64(samples.count, 1));
	}
}
