// SPDX-License-Identifier: MIT
#include "jobs/drm_sched/kfd_probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/dir.h"
#include "device/card.h"
#include "layout.h"

/* A slot of `kfd_users` takes 0.5 KB, so only a machine with more cards gets all the slots. */
#define FEW_CARDS 2
#define FEW_SLOTS 128

/* In the order of their links. That is last event first, so that no queue's end goes unseen. */
static const struct {
	const char *program;
	const char *function;
} hooks[KFD_PROBE_COUNT] = {
	{ "drmscope_kfd_end", "kfd_process_dequeue_from_all_devices" },
	{ "drmscope_kfd_del", "pqm_destroy_queue" },
	{ "drmscope_kfd_on", "kfd_process_restore_queues" },
	{ "drmscope_kfd_off", "kfd_process_evict_queues" },
	{ "drmscope_kfd_new", "kfd_ioctl_create_queue" },
	/* That one is static, so link-time optimisation may rename it. This one needs BTF. */
	{ "drmscope_kfd_pqm", "pqm_create_queue" },
};

/* Each load of amdgpu makes this directory anew, with another number. 0 if there is none. */
static uint64_t kfd_inode(void)
{
	struct stat status;

	return stat("/sys/class/kfd", &status) ? 0 : status.st_ino;
}

bool kfd_is_probed(const struct state *state)
{
	return state->kfd_inode && state->kfd_inode == kfd_inode();
}

/* libbpf can do this too, but it disables a probe when we close it, even one that is pinned. */
static int open_kprobe(const char *function)
{
#if defined(__x86_64__) || defined(__aarch64__)
	struct perf_event_attr attr = { .size = sizeof(attr), .kprobe_func = (uintptr_t)function };
	uint64_t type;
	int fd, err = read_u64_file(&type, "/sys/bus/event_source/devices/kprobe/type");

	if (err)
		return err;
	attr.type = type;
	fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
#else
	/* The programs do not know in which registers this architecture passes arguments. */
	(void)function;
	return -ENOTSUP;
#endif
}

static size_t count_cards(void)
{
	card_list cards = { 0 };
	size_t count = 0;

	if (!card_scan("", &cards))
		vec_for_each(card, &cards)
			count += card->traits.has_kfd;
	vec_free(&cards);
	return count;
}

static bool is_open(const struct kfd_probes *probes, enum object link)
{
	return probes->fds[link - LINK_KFD_END] >= 0;
}

static bool are_enough(const struct kfd_probes *probes)
{
	return (is_open(probes, LINK_KFD_QUEUE) || is_open(probes, LINK_KFD_CREATE)) &&
	       (is_open(probes, LINK_KFD_END) || is_open(probes, LINK_KFD_DESTROY)) &&
	       is_open(probes, LINK_KFD_EVICT) && is_open(probes, LINK_KFD_RESTORE);
}

void kfd_probes_open(struct kfd_probes *probes, const struct log *log)
{
	probes->kfd_inode = kfd_inode();
	probes->user_slots =
		probes->kfd_inode && count_cards() > FEW_CARDS ? MAX_KFD_USERS : FEW_SLOTS;
	for (size_t i = 0; i < KFD_PROBE_COUNT; i++) {
		probes->fds[i] = -1;
		if (!probes->kfd_inode ||
		    (LINK_KFD_END + i == LINK_KFD_CREATE && is_open(probes, LINK_KFD_QUEUE)))
			continue;
		probes->fds[i] = open_kprobe(hooks[i].function);
		if (probes->fds[i] < 0)
			log_message(log, DRMSCOPE_LOG_DEBUG, "probing %s: %s", hooks[i].function,
				    strerror(-probes->fds[i]));
	}
	if (!are_enough(probes))
		probes->kfd_inode = 0;
}

void kfd_probes_close(struct kfd_probes *probes)
{
	for (size_t i = 0; i < KFD_PROBE_COUNT; i++)
		close_fd(&probes->fds[i]);
}

void kfd_probes_choose(struct kfd_probes *probes, struct bpf_object *object, bool typed)
{
	if (!typed && is_open(probes, LINK_KFD_CREATE))
		probes->kfd_inode = 0;
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "kfd_users"),
				 probes->user_slots);
	for (size_t i = 0; i < KFD_PROBE_COUNT && probes->kfd_inode; i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, hooks[i].program),
			probes->fds[i] >= 0);
}

int kfd_probes_link(const struct kfd_probes *probes, struct bpf_object *object,
		    struct objects *objects)
{
	for (size_t i = 0; i < KFD_PROBE_COUNT && probes->kfd_inode; i++) {
		const struct bpf_program *program =
			bpf_object__find_program_by_name(object, hooks[i].program);
		int fd;

		if (probes->fds[i] < 0)
			continue;
		fd = bpf_link_create(bpf_program__fd(program), probes->fds[i], BPF_PERF_EVENT,
				     NULL);
		if (fd < 0)
			return fd;
		objects->fds[LINK_KFD_END + i] = fd;
	}
	return 0;
}
