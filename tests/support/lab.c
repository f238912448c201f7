// SPDX-License-Identifier: GPL-2.0
#include "support/lab.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/dir.h"

void lab_reset(const char *arguments)
{
	must("busybox killall -q -KILL gpuload drmscope; drmscope detach && simgpu load %s",
	     arguments);
}

static void *tick(void *unused)
{
	for (;;)
		sleep_ms(20);
	return unused;
}

void lab_steady_clock(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, tick, NULL))
		give_up("cannot start a thread");
}

void deny_bpf(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_bpf, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(filter), filter }))
		give_up("installing a seccomp filter: %s", strerror(errno));
}

json_object *lab_truth(const char *card)
{
	char text[4096];

	if (read_text_file(text, sizeof(text), "/sys/kernel/debug/simgpu/%s", card))
		give_up("there is no simulated card %s", card);
	return parse_json(text);
}

struct child lab_watch(const char *arguments)
{
	struct child stat = start("exec drmscope stat --json %s", arguments);

	if (!next_line(&stat))
		give_up("stat ended: %s", finish(&stat, 0).err);
	return stat;
}

static bool has_line_waiting(FILE *stream)
{
	struct pollfd pipe = { .fd = fileno(stream), .events = POLLIN };

	return stream->_IO_read_ptr < stream->_IO_read_end || poll(&pipe, 1, 0) > 0;
}

json_object *lab_fresh_report(struct child *stat)
{
	while (has_line_waiting(stat->out) && next_line(stat))
		;
	next_line(stat); /* this one may have been under way */
	return parse_json(next_line(stat));
}

json_object *lab_report(const char *arguments)
{
	return parse_json(must("drmscope stat --json -n 1 -i 20ms %s", arguments));
}

json_object *device_in(json_object *report, const char *card)
{
	return find(report, "/devices", "id", card);
}

json_object *ring_in(json_object *report, const char *card, const char *ring)
{
	return find(device_in(report, card), "/rings", "name", ring);
}
