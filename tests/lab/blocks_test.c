// SPDX-License-Identifier: GPL-2.0
/* What sampling the registers does to the card, and to a program that embeds the library. */
#include <amdgpu.h>
#include <fcntl.h>
#include <signal.h>

#include "base/dlopen.h"
#include "device/amdgpu_info.h"
#include "drmscope.h"
#include "sensor/grbm.h"
#include "support/harness.h"
#include "support/scrape.h"
#include "support/watch.h"

#define NODE	  "/dev/dri/renderD128"
#define LOAD	  "exec gpuload --count 0 --quiet "
#define HALF_LOAD LOAD "--job 5ms --period 10ms"

#define LIBDRM_FUNCTIONS(F) F(amdgpu_device_initialize) F(amdgpu_device_get_fd)

/* The scheduler's programs take long to load, so these tests leave their pins to the next. */
static void replace_cards(const char *arguments)
{
	must("busybox killall -q -KILL gpuload drmscope; simgpu load %s && drmscope attach",
	     arguments);
}

static double truth(const char *key)
{
	return number_at(lab_truth(CARD0), key);
}

/* The share of the time since @before in which register reads kept the chip out of GFXOFF. */
static double held_percent(json_object *before)
{
	json_object *after = lab_truth(CARD0);

	return 100 * (number_at(after, "/gfxoff_held_ns") - number_at(before, "/gfxoff_held_ns")) /
	       (number_at(after, "/now_ns") - number_at(before, "/now_ns"));
}

TEST(the_host_program_keeps_a_writable_file_of_its_own)
{
	static const char *const names[] = { LIBDRM_FUNCTIONS(DL_NAME) NULL };
	struct {
		LIBDRM_FUNCTIONS(DL_MEMBER)
	} libdrm;
	const struct drmscope_record *report;
	struct drmscope *monitor;
	amdgpu_device_handle gpu;
	uint32_t major, minor;
	int samplers = 0, fd;

	replace_cards("");
	start(HALF_LOAD);
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	for (int i = 0; !truth("/register_reads"); i++) {
		ASSERT_GT(WATCH_PATIENCE, i);
		ASSERT_EQ(0, drmscope_snapshot(monitor, &report));
		sleep_ms(200);
	}

	ASSERT_EQ(NULL, dl_load("libdrm_amdgpu.so.1", names, &libdrm));
	ASSERT_EQ(0, libdrm.amdgpu_device_initialize(open(NODE, O_RDWR), &major, &minor, &gpu));
	fd = libdrm.amdgpu_device_get_fd(gpu);
	EXPECT_EQ(O_RDWR, fcntl(fd, F_GETFL) & O_ACCMODE);

	EXPECT_FALSE(amdgpu_info_owns(fd));
	EXPECT_FALSE(amdgpu_info_owns(open(NODE, O_RDONLY)));
	for (fd = 3; fd < 1024; fd++)
		samplers += amdgpu_info_owns(fd);
	EXPECT_EQ(1, samplers);
}

TEST(the_copy_job_that_opening_the_node_causes_does_not_make_drmscope_a_user)
{
	json_object *report;
	struct child stat;

	replace_cards("copy_on_open=1");
	start(HALF_LOAD);
	stat = lab_watch("-i 200ms");
	AWAIT(&stat, report, number_at(report, "/devices/0/block_samples") > 0);
	report = lab_fresh_report(&stat);
	EXPECT_TRUE(truth("/rings/sdma0/jobs") >= 2);
	EXPECT_NE(NULL, process_named(report, CARD0, "gpuload"));
	EXPECT_EQ(NULL, process_named(report, CARD0, "drmscope"));
}

FIXTURE(light_load){};

FIXTURE_VARIANT(light_load)
{
	const char *jobs; /* which keep the card 5 % busy */
};

FIXTURE_VARIANT_ADD(light_load, frames){ "--job 1ms --period 20ms" };
FIXTURE_VARIANT_ADD(light_load, seldom){ "--job 50ms --period 1s" };

FIXTURE_SETUP(light_load)
{
	replace_cards("");
	start(LOAD "%s", variant->jobs);
}

FIXTURE_TEARDOWN(light_load)
{
}

static double block_seconds(const char *page, const char *block)
{
	return sample(page, "drmscope_block_busy_seconds_total", formatted("block=\"%s\"", block));
}

TEST_F_TIMEOUT(light_load, serve_lets_the_chip_into_gfxoff_and_still_counts_blocks, 36000)
{
	struct server server = serve("drmscope serve -d 0");
	const char *first, *last;
	json_object *before;
	double busy;

	for (int i = 0; !(block_seconds(first = scrape(&server), "graphics_pipe") > 0); i++) {
		ASSERT_GT(WATCH_PATIENCE, i);
		sleep_ms(1000);
	}
	before = lab_truth(CARD0);
	sleep_ms(400000);
	last = scrape(&server);
	EXPECT_BETWEEN(0.1, 5, held_percent(before));

	/* The simulated texture pipe is busy in the first half of each job. */
	busy = sample(last, "drmscope_device_busy_seconds_total", "") -
	       sample(first, "drmscope_device_busy_seconds_total", "");
	EXPECT_WITHIN_PERCENT(
		busy, block_seconds(last, "graphics_pipe") - block_seconds(first, "graphics_pipe"),
		3);
	EXPECT_WITHIN_PERCENT(
		busy / 2,
		block_seconds(last, "texture_pipe") - block_seconds(first, "texture_pipe"), 35);
	TH_LOG("held %.1f %%; texture_pipe %.2f of the busy time", held_percent(before),
	       (block_seconds(last, "texture_pipe") - block_seconds(first, "texture_pipe")) / busy);
}

TEST(a_block_rate_that_is_given_makes_serve_sample_all_the_time)
{
	json_object *before;

	replace_cards("");
	start(LOAD "--job 1ms --period 20ms");
	serve("drmscope serve -d 0 --block-rate 100");
	sleep_ms(5000);
	before = lab_truth(CARD0);
	sleep_ms(30000);
	EXPECT_BETWEEN(25, 60, held_percent(before));
	TH_LOG("held %.1f %%", held_percent(before));
}

TEST_HARNESS_MAIN
