// SPDX-License-Identifier: MIT
/* A monitor's life, and its list of cards. */
#include "monitor/monitor.h"

#include <errno.h>
#include <sys/stat.h>

#include "monitor/options.h"

/* What a card that has gone had reached, for when it returns. */
struct legacy {
	char id[sizeof(((struct card *)NULL)->id)];
	double joules;
	const char *energy_sensor;
	struct busy busy;
};

static struct legacy *find_legacy(struct drmscope *monitor, const char *id)
{
	vec_for_each(legacy, &monitor->legacies)
		if (streq(legacy->id, id))
			return legacy;
	return NULL;
}

static int leave_legacy(struct drmscope *monitor, const struct gpu *gpu)
{
	struct legacy *legacy = find_legacy(monitor, gpu->card.id);

	if (!legacy)
		legacy = vec_push(&monitor->legacies);
	if (!legacy)
		return -ENOMEM;
	copy_text(legacy->id, sizeof(legacy->id), gpu->card.id);
	legacy->joules = gpu->joules;
	legacy->energy_sensor = gpu->energy_sensor;
	legacy->busy = gpu->busy;
	return 0;
}

static struct gpu *make_gpu(struct drmscope *monitor, struct card *card)
{
	const struct legacy *legacy = find_legacy(monitor, card->id);
	struct gpu *gpu;

	card->earlier_joules = legacy ? legacy->joules : 0;
	gpu = gpu_new(card, monitor->block_rate_hz, monitor->flags & DRMSCOPE_SPARSE_BLOCKS);
	if (!gpu || !legacy)
		return gpu;
	gpu->joules = gpu->counter_joules = legacy->joules;
	gpu->energy_sensor = legacy->energy_sensor;
	gpu->busy = legacy->busy;
	gpu->busy.fdinfo_ns = 0; /* its clients have gone with it */
	if (!monitor->tracing.counter)
		busy_lose_scheduler(&gpu->busy);
	return gpu;
}

static int scan_cards(struct drmscope *monitor)
{
	int err;

	monitor->fingerprint = card_fingerprint(monitor->root);
	monitor->gpus_stale = true;
	monitor->tracing.tried = false; /* a new card's driver may have brought the scheduler */
	err = card_scan(monitor->root, &monitor->cards);
	return err ? log_error(&monitor->log, err, "reading %s/sys/class/drm: %s", monitor->root,
			       strerror(-err)) :
		     0;
}

/* Takes the card's gpu out of @gpus if it is there, and otherwise makes one. */
static struct gpu *take_gpu(struct drmscope *monitor, struct card *card)
{
	for (size_t i = 0; i < monitor->gpus.count; i++) {
		struct gpu *gpu = monitor->gpus.items[i];

		if (gpu->card.instance == card->instance && streq(gpu->card.path, card->path)) {
			vec_remove(&monitor->gpus, i);
			return gpu;
		}
	}
	return make_gpu(monitor, card);
}

static void free_gpus(gpu_list *gpus)
{
	vec_for_each(gpu, gpus)
		gpu_free(*gpu);
	vec_free(gpus);
}

static int match_gpus(struct drmscope *monitor)
{
	gpu_list gpus = { 0 };
	int err = 0;

	vec_for_each(gpu, &monitor->gpus)
		if (leave_legacy(monitor, *gpu))
			return -ENOMEM;
	vec_for_each(card, &monitor->cards) {
		struct gpu *gpu;

		if (!selection_has_device(&monitor->selection, card->id))
			continue;
		gpu = take_gpu(monitor, card);
		if (!gpu || !vec_append(&gpus, gpu)) {
			gpu_free(gpu);
			err = -ENOMEM;
		}
	}
	free_gpus(&monitor->gpus);
	monitor->gpus = gpus;
	monitor->gpus_stale = err;
	return err;
}

int monitor_follow_cards(struct drmscope *monitor)
{
	int err = card_fingerprint(monitor->root) == monitor->fingerprint ? 0 : scan_cards(monitor);

	return err || !monitor->gpus_stale ? err : match_gpus(monitor);
}

void monitor_read_counts(struct drmscope *monitor)
{
	struct tracing *tracing = &monitor->tracing;
	struct proc_view *view = &monitor->view;

	tracing_read(tracing, &monitor->gpus);
	/* Only the kernel side can tell where the root of our cgroup namespace is. */
	if (view->root && !(tracing->fresh && tracing->counter))
		return;
	view->root = monitor->root;
	pid_view_init(&view->pids);
	view->sees_all = pid_view_is_host(&view->pids) && !procfs_is_denied("", 1);
	cgroup_view_init(&view->cgroups, monitor->root, tracing->cgroup_root,
			 tracing->counter ? counter_namespace_root(tracing->counter) : "");
}

static int check_directory(const struct log *log, const char *what, const char *path)
{
	struct stat status;
	int err = 0;

	if (path && stat(path, &status))
		err = -errno;
	else if (path && !S_ISDIR(status.st_mode))
		err = -ENOTDIR;
	return err ? log_error(log, err, "cannot use %s as the %s: %s", path, what,
			       strerror(-err)) :
		     0;
}

static int configure(struct drmscope *monitor, const struct drmscope_options *given)
{
	struct drmscope_options options;
	int err = options_take(&options, &monitor->log, given);

	if (!err)
		err = check_directory(&monitor->log, "sysroot", options.sysroot);
	if (!err)
		err = check_directory(&monitor->log, "cgroup root", options.cgroup_root);
	if (err)
		return err;
	options_check_pin_dir(&options, &monitor->log);
	monitor->root = arena_strdup(&monitor->settings, options.sysroot ? options.sysroot : "");
	monitor->block_rate_hz = options.block_rate_hz;
	monitor->flags = options.flags;
	monitor->tracing.root = monitor->root;
	monitor->tracing.pin_dir = arena_strdup(&monitor->settings, options.pin_dir);
	monitor->tracing.cgroup_root = arena_strdup(&monitor->settings, options.cgroup_root);
	monitor->tracing.log = &monitor->log;
	monitor->tracing.view = &monitor->view;
	return monitor->settings.failed ? -ENOMEM : 0;
}

int drmscope_open(const struct drmscope_options *options, struct drmscope **monitor)
{
	struct drmscope *opened = calloc(1, sizeof(*opened));
	int err = opened ? configure(opened, options) : -ENOMEM;

	if (!err)
		err = scan_cards(opened);
	if (err) {
		drmscope_close(opened);
		return err;
	}
	*monitor = opened;
	return 0;
}

void drmscope_close(struct drmscope *monitor)
{
	if (!monitor)
		return;
	tracing_close(&monitor->tracing, &monitor->gpus);
	discovery_free(&monitor->discovery);
	free_gpus(&monitor->gpus);
	vec_free(&monitor->legacies);
	vec_free(&monitor->cards);
	selection_free(&monitor->selection);
	arena_free(&monitor->snapshot);
	arena_free(&monitor->settings);
	free(monitor);
}

size_t drmscope_device_count(const struct drmscope *monitor)
{
	return monitor->cards.count;
}

bool drmscope_device_selected(const struct drmscope *monitor, size_t index)
{
	return index < monitor->cards.count &&
	       selection_has_device(&monitor->selection, monitor->cards.items[index].id);
}

int drmscope_select_device(struct drmscope *monitor, const char *name)
{
	int err = -ENODEV;

	/* An address without its domain may mean several. */
	for (size_t i = 0; i < monitor->cards.count && err != -ENOMEM; i++)
		if (card_matches(&monitor->cards.items[i], i, name))
			err = selection_add_device(&monitor->selection, monitor->cards.items[i].id);
	monitor->gpus_stale = true;
	return err;
}

int drmscope_select_pid(struct drmscope *monitor, int pid)
{
	return pid > 0 ? selection_add_pid(&monitor->selection, pid) : -EINVAL;
}

int drmscope_select_cgroup(struct drmscope *monitor, const char *path)
{
	return selection_add_cgroup(&monitor->selection, path);
}
