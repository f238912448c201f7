// SPDX-License-Identifier: GPL-2.0
/* The programs that probe KFD, on Debian's own amdgpu. With no card, it refuses every queue. */
#include "support/harness.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "support/lab.h"

#define GPU_ID 4711

/* The start of the ioctl's argument. Debian 12 has <linux/kfd_ioctl.h>, but not what it includes.
 */
struct queue_request {
	uint64_t addresses[4];
	uint32_t ring_size, gpu_id;
};

#define CREATE_QUEUE _IOWR('K', 2, struct queue_request)

/* False if KFD refuses to be opened without a card, as that of Linux 7.3 does. */
static bool ask_for_queue(pid_t *pid)
{
	int status;

	*pid = fork();
	if (!*pid) {
		int fd = open("/dev/kfd", O_RDWR);

		ioctl(fd, CREATE_QUEUE, &(struct queue_request){ .gpu_id = GPU_ID });
		_exit(fd < 0);
	}
	return waitpid(*pid, &status, 0) == *pid && !status;
}

static json_object *first_user(void)
{
	return at(parse_json(must("bpftool -j map lookup pinned " PINS "/kfd_users key 0 0 0 0")),
		  "/formatted/value");
}

TEST(the_probes_attach_read_their_arguments_and_let_the_driver_go)
{
	pid_t pid;

	must("real-driver amdgpu && drmscope attach");
	EXPECT_STREQ(
		"link_kfd_destroy\nlink_kfd_end\nlink_kfd_evict\nlink_kfd_queue\nlink_kfd_restore\n",
		must("cd " PINS " && ls link_kfd*"));

	if (ask_for_queue(&pid)) {
		for (int tries = 0; tries < 100 && !number_at(first_user(), "/ended_ns"); tries++)
			sleep_ms(200);
		EXPECT_NUMBER(pid, number_at(first_user(), "/process/pid"));
		EXPECT_NUMBER(GPU_ID, number_at(first_user(), "/gpu_id"));
		EXPECT_GT(number_at(first_user(), "/ended_ns"),
			  number_at(first_user(), "/since_ns"));
	} else {
		EXPECT_STREQ("new", getenv("LAB_KERNEL") ?: "");
	}
	must("for try in $(seq 100); do busybox rmmod amdgpu && exit; sleep 0.2; done; false");
	must("drmscope detach");
	EXPECT_NE(0, access(PINS, F_OK));
}

TEST_HARNESS_MAIN
