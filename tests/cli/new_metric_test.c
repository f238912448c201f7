// SPDX-License-Identifier: GPL-2.0
/* One new row in the table of metrics reaches every format. See tests/metric/new_metric.c. */
#include "support/harness.h"

#include "support/screen.h"

FIXTURE(machine)
{
	const char *root;
	const char *program;
	const char *stat;
};

FIXTURE_SETUP(machine)
{
	const char *process;

	self->root = scratch_dir();
	self->program = must("printf %%s $(dirname $(readlink /proc/%d/exe))/drmscope-new-metric",
			     getpid());
	self->stat = formatted("%s stat -n 1 -i 1ms --sysroot %s", self->program, self->root);
	add_card(self->root, 0, "0000:03:00.0", "amdgpu", "1002:73BF");
	process = formatted("%s/proc/100", self->root);
	put_file(process, "comm", "render\n");
	put_file(process, "cgroup", "0::/job\n");
	put_file(process, "fdinfo/3",
		 "drm-driver:\tamdgpu\ndrm-pdev:\t0000:03:00.0\ndrm-client-id:\t1\n"
		 "drm-memory-vram:\t1024 KiB\n");
	must("mkdir %s/fd && ln -s /dev/dri/renderD128 %s/fd/3", process, process);
}

FIXTURE_TEARDOWN(machine)
{
}

TEST_F(machine, json)
{
	json_object *device = at(parse_json(must("%s --json", self->stat)), "/devices/0");

	EXPECT_NUMBER(7001, number_at(device, "/novel_widgets"));
	EXPECT_STREQ("test", text_at(device, "/sources/novel_widgets"));
	EXPECT_NUMBER(7002, number_at(device, "/rings/0/novel_widgets"));
	EXPECT_NUMBER(7003, number_at(device, "/processes/0/novel_widgets"));
	EXPECT_NUMBER(7004, number_at(device, "/cgroups/0/novel_widgets"));
}

TEST_F(machine, csv)
{
	static const char *const rows[] = { "", "--rings", "--processes", "--cgroups" };

	for (int i = 0; i < 4; i++) {
		const char *csv = must("%s --csv %s", self->stat, rows[i]);

		EXPECT_CONTAINS(csv, ",novel_widgets,unavailable\n");
		EXPECT_TRUE(text_matches(csv, formatted(",%d,[^,]*$", 7001 + i)));
	}
}

TEST_F(machine, prometheus)
{
	const char *page = must(
		"cd %s && %s serve --processes --textfile page.prom --sysroot . && cat page.prom",
		self->root, self->program);

	EXPECT_TRUE(text_matches(page, "^drmscope_device_novel_widgets\\{.*\\} 7001$"));
	EXPECT_TRUE(text_matches(page, "^drmscope_ring_novel_widgets\\{.*\\} 7002$"));
	EXPECT_TRUE(text_matches(page, "^drmscope_process_novel_widgets\\{.*\\} 7003$"));
	EXPECT_TRUE(text_matches(page, "^drmscope_cgroup_novel_widgets\\{.*\\} 7004$"));
}

TEST_F(machine, top_live_and_in_replay)
{
	put_file(self->root, "night", must("%s --json", self->stat));
	for (int replay = 0; replay < 2; replay++) {
		struct screen screen = screen_open(
			120, 200,
			formatted(replay ? "%s top --replay %s/night" : "%s top --sysroot %s",
				  self->program, self->root));

		ASSERT_TRUE(screen_shows(&screen, "render"));
		screen_press(&screen, "5");
		ASSERT_TRUE(screen_shows(&screen, "^novel_widgets +7001 +test"));
		ASSERT_TRUE(screen_shows(&screen, "^novel_widgets +7002"));
		ASSERT_TRUE(screen_shows(&screen, "^novel_widgets +7003"));
		screen_press(&screen, "c");
		ASSERT_TRUE(screen_shows(&screen, "^novel_widgets +7004"));
	}
}

TEST_HARNESS_MAIN
