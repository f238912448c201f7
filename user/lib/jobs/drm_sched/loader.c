// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "jobs/drm_sched/intel_hooks.h"
#include "jobs/drm_sched/kfd_probes.h"
#include "jobs/drm_sched/libbpf_log.h"
#include "jobs/drm_sched/rules.h"

#include "sched.skel.h"

const char *const object_names[OBJECT_COUNT] = {
	[MAP_DEVICES] = "devices",
	[MAP_RINGS] = "rings",
	[MAP_HISTOGRAMS] = "histograms",
	[MAP_PROCESSES] = "processes",
	[MAP_CGROUPS] = "cgroups",
	[MAP_STATE] = "state",
	[MAP_WATCHES] = "watches",
	[MAP_WATCH0] = "watch0",
	[MAP_WATCH1] = "watch1",
	[MAP_WATCH2] = "watch2",
	[MAP_WATCH3] = "watch3",
	[ITER_POLL] = "poll",
	[ITER_OUTSTANDING] = "outstanding",
	[ITER_SUMMARY] = "summary",
	[ITER_JOBS] = "jobs",
	[ITER_TOTALS] = "totals",
	[LINK_QUEUE] = "link_queue",
	[LINK_RUN] = "link_run",
	[LINK_DONE] = "link_done",
	[LINK_KILL] = "link_kill",
	[MAP_KFD_USERS] = "kfd_users",
	[LINK_KFD_END] = "link_kfd_end",
	[LINK_KFD_DESTROY] = "link_kfd_destroy",
	[LINK_KFD_RESTORE] = "link_kfd_restore",
	[LINK_KFD_EVICT] = "link_kfd_evict",
	[LINK_KFD_QUEUE] = "link_kfd_queue",
	[LINK_KFD_CREATE] = "link_kfd_create",
	[LINK_I915_END] = "link_i915_end",
	[LINK_I915_UPDATE] = "link_i915_update",
	[LINK_I915_TOTAL] = "link_i915_total",
	[LINK_I915_REQUEST] = "link_i915_request",
	[LINK_XE_END] = "link_xe_end",
	[LINK_XE_UPDATED] = "link_xe_updated",
	[LINK_XE_UPDATE] = "link_xe_update",
	[LINK_XE_QUEUE] = "link_xe_queue",
};

#define HOOK_COUNT 3 /* queue, run and done, in the order of their links */
#define KILL_HOOK  "drm_sched_entity_kill_jobs_work"

/* They were renamed in Linux 6.17. AMD's DKMS driver follows its own release, not the kernel's. */
static const char *const tracepoint_names[][HOOK_COUNT] = {
	{ "drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done" },
	{ "drm_sched_job", "drm_run_job", "drm_sched_process_job" },
};

/* The ways to attach, best first. */
static const __u32 attempts[] = { STATE_TYPED | STATE_KILL_HOOK, STATE_TYPED, 0 };

struct load {
	struct objects *objects;
	struct sched_bpf *skeleton;
	const struct log *log;
	const char *const *tracepoints; /* NULL if there is no scheduler */
	struct bpf_program *hooks[HOOK_COUNT];
	const struct seed *seed;
	struct kfd_probes kfd;
	__u32 intel_drivers; /* those to hook, as flags of `struct state` */
	__u32 flags;
	bool for_pinning;
};

void objects_init(struct objects *objects)
{
	for (int i = 0; i < OBJECT_COUNT; i++)
		objects->fds[i] = -1;
}

void objects_close(struct objects *objects)
{
	for (int i = 0; i < OBJECT_COUNT; i++)
		close_fd(&objects->fds[i]);
}

int objects_read_state(const struct objects *objects, struct state *state)
{
	return bpf_map_lookup_elem(objects->fds[MAP_STATE], &(__u32){ 0 }, state);
}

static bool has_module(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	return !access(path, F_OK);
}

bool schedulers_are_rivals(void)
{
	return has_module("amd_sched") && has_module("gpu_sched");
}

/* Attaching an empty program tells at little cost whether we may, and which names there are. */
static int find_tracepoints(const char *const **names)
{
	static const struct bpf_insn empty[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", empty,
				    ARRAY_SIZE(empty), NULL);
	int link = -ENOENT;

	if (program < 0)
		return program;
	for (size_t i = 0; i < ARRAY_SIZE(tracepoint_names) && link == -ENOENT; i++) {
		link = bpf_raw_tracepoint_open(tracepoint_names[i][0], program);
		*names = link < 0 ? NULL : tracepoint_names[i];
	}
	close(program);
	if (link < 0)
		return link;
	close(link);
	return 0;
}

static int choose_programs(struct load *load)
{
	const struct sched_bpf *s = load->skeleton;
	bool typed = load->flags & STATE_TYPED;
	int err = 0;

	load->hooks[0] = typed ? s->progs.drmscope_queue : s->progs.drmscope_uqueue;
	load->hooks[1] = typed ? s->progs.drmscope_run : s->progs.drmscope_urun;
	load->hooks[2] = typed ? s->progs.drmscope_done : s->progs.drmscope_udone;
	for (int i = 0; i < HOOK_COUNT && load->tracepoints && !err; i++) {
		bpf_program__set_autoload(load->hooks[i], true);
		if (typed)
			err = bpf_program__set_attach_target(load->hooks[i], 0,
							     load->tracepoints[i]);
	}
	if (!err && (load->flags & STATE_KILL_HOOK)) {
		if (bpf_program__set_attach_target(s->progs.drmscope_kill, 0, KILL_HOOK))
			load->flags &= ~STATE_KILL_HOOK;
		else
			bpf_program__set_autoload(s->progs.drmscope_kill, true);
	}
	kfd_probes_choose(&load->kfd, s->obj, typed);
	load->intel_drivers = intel_hooks_choose(load->intel_drivers, s->obj, load->log);
	if (!load->tracepoints && !load->intel_drivers)
		return -ESRCH;
	bpf_program__set_autoload(s->progs.drmscope_index, load->seed);
	bpf_program__set_autoload(s->progs.drmscope_sum, load->for_pinning);
	bpf_program__set_autoload(s->progs.drmscope_jobs, load->for_pinning);
	bpf_program__set_autoload(s->progs.drmscope_totals, load->for_pinning);
	return err;
}

static int keep(struct load *load, enum object object, int fd)
{
	load->objects->fds[object] = fd < 0 ? -1 : fd;
	return fd < 0 ? -errno : 0;
}

static int keep_maps(struct load *load)
{
	int err = 0;

	for (enum object map = 0; map < ALL_MAPS && !err; map++) {
		int fd = bpf_object__find_map_fd_by_name(load->skeleton->obj, object_names[map]);

		err = keep(load, map, fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
	}
	return err;
}

static int link_iterator(struct load *load, enum object object, const struct bpf_program *program,
			 enum object walked)
{
	union bpf_iter_link_info info = { .map.map_fd = load->objects->fds[walked] };
	struct bpf_link_create_opts options;

	/* libbpf insists that the padding be zero too. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.iter_info = &info;
	options.iter_info_len = sizeof(info);
	return keep(load, object,
		    bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, &options));
}

static int link_iterators(struct load *load)
{
	const struct sched_bpf *s = load->skeleton;
	int err = link_iterator(load, ITER_POLL, s->progs.drmscope_poll, MAP_DEVICES);

	if (!err)
		err = link_iterator(load, ITER_OUTSTANDING, s->progs.drmscope_pending, MAP_RINGS);
	if (err || !load->for_pinning)
		return err;
	err = link_iterator(load, ITER_SUMMARY, s->progs.drmscope_sum, MAP_PROCESSES);
	if (!err)
		err = link_iterator(load, ITER_JOBS, s->progs.drmscope_jobs, MAP_PROCESSES);
	if (!err)
		err = link_iterator(load, ITER_TOTALS, s->progs.drmscope_totals, MAP_PROCESSES);
	return err;
}

/* Fills the maps, and has the programs build their own indexes of what is now in them. */
static int apply_seed(const struct load *load, struct state *state)
{
	int err = load->seed->fill(load->objects, state, load->seed->context);
	struct bpf_test_run_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	return err ? err :
		     bpf_prog_test_run_opts(bpf_program__fd(load->skeleton->progs.drmscope_index),
					    &options);
}

/* Last event first, so that no job is seen to begin whose end would go unseen. */
static int link_hooks(struct load *load)
{
	struct state state = { 0 };
	int err = load->seed ? apply_seed(load, &state) : 0;
	__u32 key = 0;

	if (err)
		return err;
	if ((load->flags & STATE_KILL_HOOK) &&
	    keep(load, LINK_KILL,
		 bpf_raw_tracepoint_open(NULL,
					 bpf_program__fd(load->skeleton->progs.drmscope_kill))))
		load->flags &= ~STATE_KILL_HOOK;

	state.layout = LAYOUT_VERSION;
	state.flags = load->flags | load->intel_drivers;
	state.kfd_inode = load->kfd.kfd_inode;
	state.kfd_user_slots = load->kfd.user_slots;
	state.attached_ns = monotonic_ns() - time_namespace_offset_ns("monotonic");
	if (!state.since_ns) {
		state.since_ns = state.attached_ns;
		state.since_realtime_ns = clock_ns(CLOCK_REALTIME);
	}
	err = bpf_map_update_elem(load->objects->fds[MAP_STATE], &key, &state, BPF_ANY);

	for (int i = HOOK_COUNT - 1; i >= 0 && load->tracepoints && !err; i--)
		err = keep(load, LINK_QUEUE + i,
			   bpf_raw_tracepoint_open(load->flags & STATE_TYPED ? NULL :
									       load->tracepoints[i],
						   bpf_program__fd(load->hooks[i])));
	err = err ?: intel_hooks_link(load->skeleton->obj, load->objects);
	return err ?: kfd_probes_link(&load->kfd, load->skeleton->obj, load->objects);
}

static int try_load(struct load *load)
{
	int err;

	load->skeleton = sched_bpf__open();
	if (!load->skeleton)
		return -errno;
	memcpy((void *)load->skeleton->rodata->ring_rules, sched_rules,
	       sched_rule_count * sizeof(*sched_rules));
	load->skeleton->rodata->ring_rule_count = sched_rule_count;

	err = choose_programs(load);
	if (!err)
		err = sched_bpf__load(load->skeleton);
	if (!err)
		err = keep_maps(load);
	if (!err)
		err = link_iterators(load);
	if (!err)
		err = link_hooks(load);
	sched_bpf__destroy(load->skeleton);
	if (err)
		objects_close(load->objects);
	return err;
}

static int load_best(struct load *load)
{
	/* The kernel's BTF does not describe AMD's scheduler, which has the same tracepoints. */
	bool may_be_typed = load->tracepoints && !schedulers_are_rivals();
	int err = -ENOENT;

	kfd_probes_open(&load->kfd, load->log);
	libbpf_log_begin(load->log);
	for (size_t i = 0; i < ARRAY_SIZE(attempts) && err; i++) {
		load->flags = attempts[i] | (load->tracepoints ? 0 : STATE_NO_SCHEDULER);
		if ((load->flags & STATE_TYPED) && !may_be_typed)
			continue;
		err = try_load(load);
		/* Without BTF, or the right to read it, no typed attempt can succeed. */
		may_be_typed = err != -ESRCH && err != -EPERM;
		/* An Intel driver's types may have changed. Jobs can be counted all the same. */
		if (err && may_be_typed && load->tracepoints && load->intel_drivers) {
			load->intel_drivers = 0;
			err = try_load(load);
		}
		log_message(load->log, DRMSCOPE_LOG_DEBUG, "attaching %s programs to %s: %s",
			    load->flags & STATE_TYPED ? "typed" : "untyped",
			    load->tracepoints ? load->tracepoints[0] : "no scheduler",
			    strerror(-err));
	}
	libbpf_log_end();
	kfd_probes_close(&load->kfd);
	return err;
}

static int load_or_explain(struct load *load, const struct log *log, struct unavailable *why)
{
	int err = find_tracepoints(&load->tracepoints);

	load->log = log;
	load->intel_drivers = !err || err == -ENOENT ? intel_drivers_in_use() : 0;
	if (load->intel_drivers)
		err = 0;
	objects_init(load->objects);
	if (err == -EPERM || err == -EACCES) {
		unavailable_set(why, DRMSCOPE_PERMISSION_DENIED,
				"tracing the GPU scheduler needs root, or CAP_BPF and CAP_PERFMON, "
				"or that root has run `drmscope attach --group GROUP`");
	} else if (err == -ENOENT) {
		unavailable_set(
			why, DRMSCOPE_NO_SUCH_READING,
			"no driver that uses the DRM scheduler (module gpu_sched) is loaded");
	} else if (err) {
		unavailable_set(
			why, DRMSCOPE_QUERY_FAILED,
			"the kernel runs no BPF tracing program (%s); it needs CONFIG_BPF_EVENTS",
			strerror(-err));
	} else if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		err = -errno;
		unavailable_set(
			why, DRMSCOPE_QUERY_FAILED,
			"the kernel has no /sys/kernel/btf/vmlinux; it needs CONFIG_DEBUG_INFO_BTF");
	} else if ((err = load_best(load)) == -ESRCH && !load->tracepoints) {
		unavailable_set(
			why, DRMSCOPE_NO_SUCH_READING,
			"no driver that uses the DRM scheduler is loaded, and i915 cannot be "
			"hooked without its BTF, which takes CAP_SYS_ADMIN to read");
	} else if (err) {
		unavailable_set(why, DRMSCOPE_QUERY_FAILED,
				"the kernel refused the BPF programs (%s); --verbose shows why",
				strerror(-err));
	}
	return err;
}

int objects_load(struct objects *objects, bool for_pinning, const struct log *log,
		 struct unavailable *why)
{
	struct load load = { .objects = objects, .for_pinning = for_pinning };

	return load_or_explain(&load, log, why);
}

int objects_load_seeded(struct objects *objects, const struct seed *seed, const struct log *log,
			struct unavailable *why)
{
	struct load load = { .objects = objects, .seed = seed, .for_pinning = true };

	return load_or_explain(&load, log, why);
}
