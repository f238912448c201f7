// SPDX-License-Identifier: GPL-2.0
/* `drmscope top` on the simulated cards, under load. */
#include "support/harness.h"

#include <signal.h>

#include "support/lab.h"
#include "support/screen.h"

#define SHOWS(pattern) ASSERT_TRUE(screen_shows(&screen, pattern))
#define LOAD	       "gpuload --quiet --job 20ms --period 100ms --count 0"

TEST(load_is_shown_and_a_process_is_signalled_only_after_a_yes)
{
	struct child load, hang;
	struct screen screen;

	lab_reset("timeout_ms=0");
	must("drmscope attach");
	load = start("exec " LOAD " --vram 1G");
	screen = screen_open(160, 40, "drmscope top -d 0 --block-rate 20");
	SHOWS(formatted("^ +%d root +[1-9][0-9].[0-9]%% .* [1-9][0-9]%% 1.00GiB .* gpuload --quiet",
			load.pid));
	SHOWS("^" GFX " +[1-9][0-9]% .* graphics pipe +[1-9][0-9]%");

	screen_press(&screen, "F9 Tab");
	SHOWS(formatted("Send SIGKILL to %d \\(gpuload\\)\\?", load.pid));
	screen_press(&screen, "n");
	SHOWS("No signal was sent");
	screen_press(&screen, "F9 y");
	SHOWS(formatted("Sent SIGTERM to %d", load.pid));
	EXPECT_EQ(0, finish(&load, 0).status);
	screen_press(&screen, "d 5s Enter");
	SHOWS("\\(exited\\) gpuload");
	screen_press(&screen, "F9");
	SHOWS("No signal can be sent: it has exited");

	screen_press(&screen, "d 1s Enter");
	start("exec " LOAD " --bypass --name rocm");
	SHOWS("~[0-9.]+% .*\\(direct\\) rocm");
	hang = start("exec gpuload --name hog --ring copy --hang");
	SHOWS("STUCK [0-9.]+s: hog on sdma0");
	SHOWS(formatted("^ +%d .* STUCK hog", hang.pid));
}

TEST(enter_shows_who_is_in_a_processs_way_and_80_columns_keep_the_tail)
{
	struct screen screen;
	struct child hog;

	lab_reset("timeout_ms=0");
	must("drmscope attach");
	hog = start("exec gpuload --quiet --name hog --job 200ms --period 250ms --count 0");
	start("exec gpuload --quiet --name game --job 5ms --period 16ms --count 0");
	screen = screen_open(80, 24, "drmscope top -d 0");
	SHOWS("^RING .* WAIT99 .* JOB99");
	EXPECT_EQ(NULL, strstr(screen.text, "BLOCK"));
	screen_press(&screen, "/ game Enter");
	SHOWS("Processes 1 matching");
	screen_press(&screen, "Enter");
	SHOWS(formatted("waiting behind hog \\(pid %d\\)", hog.pid));
	SHOWS("CPU [0-9.]+% +host memory [0-9.]+[KM]iB");
	SHOWS("behind others [5-9][0-9]%");
	SHOWS("^Longest wait +[0-9]{3}ms +Longest job");
	SHOWS("In its way .*\n *[0-9.]+ %  behind hog");
	screen_press(&screen, "q");
	SHOWS("Processes 1 matching");
}

TEST(a_process_of_another_namespace_is_not_signalled)
{
	struct screen screen;

	start("exec " LOAD " --card 1 --name outsider");
	screen = screen_open(100, 24, "unshare --pid --fork --mount-proc drmscope top -d 1");
	SHOWS("^ +- root .* outsider");
	screen_press(&screen, "F9");
	SHOWS("No signal can be sent: it is in another pid namespace");
}

/* A key that waited for the sensor would find its figure there. */
TEST(keys_are_answered_while_a_sensor_blocks_and_advice_waits_for_the_end)
{
	struct screen screen;

	must("echo 120000 >/sys/module/simgpu/parameters/sensor_delay_ms");
	screen = screen_open(100, 24, AS_USER "drmscope top -d 1");
	SHOWS("CAP_BPF|root");
	screen_press(&screen, "?");
	SHOWS("^drmscope .*\n─ Keys");
	screen_press(&screen, "q");
	SHOWS("Power - ");
	must("echo 0 >/sys/module/simgpu/parameters/sensor_delay_ms");
	screen_press(&screen, "q");
	SHOWS("^drmscope: ");
}

TEST_HARNESS_MAIN
