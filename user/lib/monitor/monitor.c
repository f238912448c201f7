// SPDX-License-Identifier: MIT
/* Opening and closing a monitor, and keeping its list of cards. */
#include "monitor/monitor.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/stat.h>

#include "monitor/options.h"

static struct gpu_history *get_history(struct drmscope *monitor, const char *id)
{
	struct gpu_history *history;

	vec_for_each(known, &monitor->histories)
		if (streq((*known)->id, id))
			return *known;
	history = calloc(1, sizeof(*history));
	if (!history || !vec_append(&monitor->histories, history)) {
		free(history);
		return NULL;
	}
	copy_text(history->id, sizeof(history->id), id);
	return history;
}

static int scan_cards(struct drmscope *monitor)
{
	int err;

	cards_have_changed(monitor->root, &monitor->fingerprint);
	monitor->gpus_stale = monitor->new_cards = true;
	err = card_scan(monitor->root, &monitor->cards);
	return err ? log_error(&monitor->log, err, "reading %s/sys/class/drm: %s", monitor->root,
			       strerror(-err)) :
		     0;
}

static bool is_bound(const struct drmscope *monitor, const struct gpu *gpu)
{
	vec_for_each(card, &monitor->cards)
		if (gpu->card.instance == card->instance && streq(gpu->card.path, card->path))
			return true;
	return false;
}

/* Takes the card's gpu out of the monitor's list if it is there, and otherwise makes one. */
static struct gpu *take_gpu(struct drmscope *monitor, const struct card *card)
{
	struct gpu_history *history;

	for (size_t i = 0; i < monitor->gpus.count; i++) {
		struct gpu *gpu = monitor->gpus.items[i];

		if (streq(gpu->card.path, card->path)) {
			vec_remove(&monitor->gpus, i);
			return gpu;
		}
	}
	history = get_history(monitor, card->id);
	return history ? gpu_new(card, history, monitor->sources, &monitor->options) : NULL;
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

	for (size_t i = monitor->gpus.count; i--;) {
		if (!is_bound(monitor, monitor->gpus.items[i])) {
			gpu_free(monitor->gpus.items[i]);
			vec_remove(&monitor->gpus, i);
		}
	}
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
	int err =
		cards_have_changed(monitor->root, &monitor->fingerprint) ? scan_cards(monitor) : 0;

	return err || !monitor->gpus_stale ? err : match_gpus(monitor);
}

/* Only the kernel side can tell where the root of our cgroup namespace is. */
void monitor_follow_cgroup_root(struct drmscope *monitor)
{
	for_each_source(source, monitor) {
		if (!source->cgroup_namespace_root ||
		    source->generation == monitor->view_generation)
			continue;
		monitor->view_generation = source->generation;
		cgroup_view_init(&monitor->view.cgroups, monitor->root,
				 monitor->options.cgroup_root, source->cgroup_namespace_root);
	}
}

void *monitor_source_state(const struct drmscope *monitor, const struct job_source_ops *ops)
{
	const struct job_source *source = monitor->sources;

	while (source->ops != ops)
		source++;
	return source->state;
}

void drmscope_start_counting(struct drmscope *monitor)
{
	if (!monitor->view.root) {
		proc_view_init(&monitor->view, monitor->root);
		cgroup_view_init(&monitor->view.cgroups, monitor->root,
				 monitor->options.cgroup_root, "");
	}
	for_each_source(source, monitor)
		if (source->ops->start)
			source->ops->start(source, monitor->new_cards);
	monitor->new_cards = false;
	monitor_follow_cgroup_root(monitor);
}

uint64_t drmscope_useful_capabilities(const struct drmscope *monitor)
{
	/* For other users' fdinfo, and the kubelet's directories. */
	uint64_t useful = 1ULL << CAP_SYS_PTRACE | 1ULL << CAP_DAC_READ_SEARCH;

	/* Intel's perf events are opened and closed as work comes and goes. */
	vec_for_each(card, &monitor->cards)
		if (card->traits.has_pmu)
			useful |= 1ULL << CAP_PERFMON;
	return useful;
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
	struct drmscope_options *options = &monitor->options;
	int err = options_take(options, &monitor->log, given);

	if (!err)
		err = check_directory(&monitor->log, "sysroot", options->sysroot);
	if (!err)
		err = check_directory(&monitor->log, "cgroup root", options->cgroup_root);
	if (err)
		return err;
	options_check_pin_dir(options, &monitor->log);
	options->sysroot = arena_strdup(&monitor->settings, options->sysroot);
	options->pin_dir = arena_strdup(&monitor->settings, options->pin_dir);
	options->cgroup_root = arena_strdup(&monitor->settings, options->cgroup_root);
	monitor->root = options->sysroot ?: "";
	monitor->users = users_new(monitor->root);
	monitor->env = (struct job_env){
		.log = &monitor->log,
		.pin_dir = options->pin_dir,
		.view = &monitor->view,
		.scheduler = &monitor->sources[0],
		.arena = &monitor->snapshot,
	};
	for (size_t i = 0; all_job_sources[i] && !err; i++)
		err = job_source_init(&monitor->sources[i], all_job_sources[i], &monitor->env);
	return monitor->settings.failed || !monitor->users ? -ENOMEM : err;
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
	free_gpus(&monitor->gpus);
	for_each_source(source, monitor)
		job_source_release(source);
	vec_for_each(history, &monitor->histories) {
		tenants_release(&(*history)->tenants);
		free(*history);
	}
	vec_free(&monitor->histories);
	users_free(monitor->users);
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
