// SPDX-License-Identifier: GPL-2.0
/* attach and detach, and who may do what with the pinned state. */
#include "support/harness.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "drmscope.h"
#include "layout.h"
#include "support/lab.h"

static double gfx_jobs(const char *arguments)
{
	return number_at(ring_in(lab_report(arguments), CARD0, GFX), "/jobs");
}

/* The kernel frees a program a moment after its last reference has gone. */
static int programs_settle_at(int expected)
{
	int count = -1;

	for (int tries = 0; tries < 50 && count != expected; tries++) {
		sleep_ms(200);
		count = count_lines(run("bpftool prog show | grep 'name drmscope_done'").out);
	}
	return count;
}

TEST(counting_goes_on_with_no_process_until_detach)
{
	struct child first, second;

	lab_reset("");
	first = start("drmscope attach");
	second = start("drmscope attach");
	EXPECT_EQ(0, finish(&first, 0).status + finish(&second, 0).status);
	must("gpuload --count 7");
	EXPECT_CONTAINS(run("drmscope attach").err, "already attached");
	EXPECT_NUMBER(7, gfx_jobs(""));
	EXPECT_EQ(1, programs_settle_at(1));

	must("drmscope detach");
	EXPECT_NE(0, access(PINS, F_OK));
	EXPECT_EQ(0, programs_settle_at(0));
	EXPECT_EQ(0, run("drmscope detach").status);
}

TEST(half_made_pins_are_mended_and_a_reader_follows)
{
	struct child stat;

	lab_reset("");
	must("drmscope attach; gpuload --count 7");
	stat = lab_watch("-i 200ms");
	must("rm " PINS "/link_run");
	EXPECT_CONTAINS(run("drmscope stat -n 1 -i 20ms").err, "pins are missing");
	EXPECT_CONTAINS(run("drmscope attach").err, "drmscope: attached");
	must("gpuload --count 3");
	EXPECT_NUMBER(3, number_at(ring_in(lab_fresh_report(&stat), CARD0, GFX), "/jobs"));
	finish(&stat, SIGINT);

	must("rm " PINS "/state " PINS
	     "/link_done; drmscope attach; gpuload --count 2"); /* as if killed */
	EXPECT_NUMBER(2, gfx_jobs(""));
	EXPECT_EQ(1, programs_settle_at(1));
}

TEST(pins_of_another_layout_are_read_and_left_alone)
{
	struct result result;
	struct state state;
	__u32 key = 0;
	int fd;

	lab_reset("");
	must("drmscope attach; gpuload --count 1");
	fd = bpf_obj_get(PINS "/state");
	ASSERT_EQ(0, bpf_map_lookup_elem(fd, &key, &state));
	state.layout = 99;
	ASSERT_EQ(0, bpf_map_update_elem(fd, &key, &state, BPF_ANY));

	result = run("drmscope stat --json -n 1 -i 20ms");
	EXPECT_STREQ("scheduler",
		     text_at(parse_json(result.out), "/devices/0/sources/busy_percent"));
	EXPECT_NUMBER(1, number_at(parse_json(result.out), "/devices/0/jobs"));
	result = run("drmscope attach");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "layout 99");
	EXPECT_CONTAINS(result.err, "--replace");
	must("drmscope attach --replace; gpuload --count 4");
	EXPECT_NUMBER(4, gfx_jobs(""));
}

TEST(user_without_privilege_gets_sysfs_and_one_piece_of_advice)
{
	struct result result;
	json_object *device;

	lab_reset("");
	result = run(AS_USER "drmscope stat --json -n 3 -i 20ms");
	device = device_in(parse_json(result.out), CARD0);
	EXPECT_EQ(0, result.status);
	EXPECT_EQ(1, count_lines(result.err));
	EXPECT_CONTAINS(result.err, "CAP_BPF");
	EXPECT_STREQ("sysfs", text_at(device, "/sources/busy_percent"));
	EXPECT_STREQ("permission_denied", text_at(device, "/unavailable/jobs/reason"));
	EXPECT_NUMBER(40, number_at(device, "/temperature_celsius"));
	EXPECT_CONTAINS(run(AS_USER "drmscope attach").err, "needs root");
}

TEST(cap_bpf_and_cap_perfmon_are_enough)
{
	const char *out = must(
		AS_USER
		"--inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon drmscope stat --json -n 1 -i 20ms");

	EXPECT_STREQ("scheduler", text_at(parse_json(out), "/devices/0/sources/busy_percent"));
}

TEST(group_reads_the_counts_and_cannot_alter_them)
{
	const char *stat = AS_USER "drmscope stat --json -n 1 -i 20ms";

	lab_reset("");
	EXPECT_CONTAINS(run("chmod 700 /sys/fs/bpf; drmscope attach --group " LAB_GROUP).err,
			"chmod o+x /sys/fs/bpf");
	EXPECT_CONTAINS(run("%s", stat).err, "chmod o+x /sys/fs/bpf");
	must("chmod 711 /sys/fs/bpf; gpuload --name shared --count 5");
	EXPECT_NUMBER(5, number_at(find(device_in(parse_json(must("%s", stat)), CARD0),
					"/processes", "name", "shared"),
				   "/jobs"));
	EXPECT_CONTAINS(must(AS_USER "cat " PINS "/summary"), "shared");
	EXPECT_NE(0, run("setpriv --reuid 1001 --regid 1001 --clear-groups cat " PINS "/summary")
			     .status);
	EXPECT_EQ(1, run(AS_USER "drmscope detach").status);

	ASSERT_EQ(0, setgid(1000) || setuid(1000));
	EXPECT_EQ(-EACCES, bpf_obj_get(PINS "/rings"));
	EXPECT_EQ(-EACCES, bpf_obj_get(PINS "/link_done"));
	EXPECT_GE(bpf_obj_get(PINS "/watches"), 0);
}

TEST(pins_can_live_on_another_bpf_file_system)
{
	lab_reset("");
	EXPECT_CONTAINS(run("drmscope attach --pin-dir /tmp/pins").err, "not on a BPF file system");
	must("mkdir /run/pins && mount -t bpf bpf /run/pins && drmscope attach --pin-dir /run/pins && gpuload --count 6");
	EXPECT_NUMBER(6, gfx_jobs("--pin-dir /run/pins"));
	must("drmscope detach --pin-dir /run/pins");
	EXPECT_NE(0, access("/run/pins/rings", F_OK));
}

TEST(replace_counts_from_zero_and_keeps_the_group)
{
	lab_reset("");
	must("drmscope attach --group " LAB_GROUP "; chmod o+x /sys/fs/bpf; gpuload --count 5");
	must("drmscope attach --replace; gpuload --count 2");
	EXPECT_NUMBER(2, number_at(parse_json(must(AS_USER "drmscope stat --json -n 1 -i 20ms")),
				   "/devices/0/jobs"));
	EXPECT_EQ(0, run(AS_USER "drmscope run -- true").status);
}

static void pin_foreign_map(const char *dir, const char *name)
{
	must("bpftool map create %s/%s type array key 4 value 4 entries 1 name %s", dir, name,
	     name);
}

TEST(other_tools_pins_are_left_alone)
{
	const char *before, *list = "ls -i /run/shared; stat -c '%a %g' /run/shared";
	struct result result;

	lab_reset("");
	must("mkdir /run/shared && mount -t bpf bpf /run/shared && mkdir /run/shared/claim0");
	pin_foreign_map("/run/shared", "jobs");
	pin_foreign_map("/run/shared", "state");
	pin_foreign_map("/run/shared", "other_tool");
	before = must("%s", list);
	EXPECT_CONTAINS(run("drmscope detach --pin-dir /run/shared").err, "nothing is attached");
	result = run("drmscope attach --replace --pin-dir /run/shared");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "is not drmscope's");
	EXPECT_STREQ(before, must("%s", list));

	must("cd /run/shared && rm -r jobs state claim0");
	must("drmscope attach --pin-dir /run/shared --group " LAB_GROUP);
	EXPECT_STREQ("1777 0\n", must("stat -c '%%a %%g' /run/shared"));
	EXPECT_CONTAINS(must(AS_USER "cat /run/shared/summary"), "DEVICE");
	must("rm /run/shared/rings");
	pin_foreign_map("/run/shared", "rings");
	must("drmscope detach --pin-dir /run/shared");
	EXPECT_STREQ("other_tool\nrings\n", must("ls /run/shared | grep -v debug"));
}

TEST(only_a_directory_that_attach_made_is_changed_or_removed)
{
	lab_reset("");
	must("mkdir -m 700 " PINS);
	EXPECT_CONTAINS(run("drmscope attach --group " LAB_GROUP).err, "chmod o+x");
	must("drmscope detach");
	EXPECT_STREQ("700 0\n", must("stat -c '%%a %%g' " PINS " && rmdir " PINS));

	must("drmscope attach && drmscope attach --group " LAB_GROUP);
	EXPECT_STREQ("750 " LAB_GROUP "\n", must("stat -c '%%a %%g' " PINS));
}

TEST(the_environment_names_the_directory_and_an_empty_one_is_reported)
{
	const char *stat = "drmscope stat --json -n 1 -i 20ms";

	lab_reset("");
	EXPECT_STREQ("", run("%s", stat).err);
	setenv("DRMSCOPE_PIN_DIR", "/sys/fs/bpf/elsewhere", true);
	EXPECT_CONTAINS(run("%s", stat).err, "nothing is pinned in /sys/fs/bpf/elsewhere");
	EXPECT_CONTAINS(run("drmscope attach").err, "attached in /sys/fs/bpf/elsewhere");
	must("gpuload --count 6");
	EXPECT_NUMBER(6, gfx_jobs(""));
	EXPECT_STREQ("", run("%s", stat).err);
	EXPECT_CONTAINS(run("%s --pin-dir " PINS, stat).err, "nothing is pinned in " PINS);
	must("drmscope detach");
	EXPECT_NE(0, access("/sys/fs/bpf/elsewhere", F_OK));
}

/* A command for a member of the group that fills the whole map `watches` with zeros. */
static const char *clear_watches(void)
{
	return formatted(AS_USER "bpftool map update pinned " PINS
				 "/watches key 0 0 0 0 value $(yes 0 | head -n %zu)",
			 sizeof(struct watches));
}

TEST(the_group_cannot_change_what_root_measures)
{
	struct result result;

	lab_reset("");
	must("drmscope attach --group " LAB_GROUP "; chmod o+x /sys/fs/bpf");
	result = run(
		"drmscope gate --max jobs=5 -- sh -ec 'gpuload --count 1; %s; gpuload --count 9'",
		clear_watches());
	EXPECT_EQ(1, result.status) TH_LOG("%s%s", result.out, result.err);
}

static int ignore_event(void *context, void *data, size_t size)
{
	return 0;
}

/* Does to slot 0 the @way-th thing that a member could do to it. False if there are no more. */
static bool tamper(int way, struct watches *watches)
{
	struct ring_buffer *events;

	switch (way) {
	case 0:
		watches->slots[0].root_pid = 0;
		return true;
	case 1:
		watches->slots[0].expires_ns -= 1;
		return true;
	case 2:
		watches->until_ns = 0;
		return true;
	case 3:
		watches->serial--;
		return true;
	case 4:
		must("gpuload --count 2");
		events = ring_buffer__new(bpf_obj_get(PINS "/watch0"), ignore_event, NULL, NULL);
		return ring_buffer__consume(events) == 2;
	default:
		return false;
	}
}

TEST(a_member_sees_what_another_has_done_to_its_watch)
{
	struct drmscope_watch *watch;
	struct drmscope *monitor;
	struct watches *watches;
	int way = 0;

	lab_reset("");
	must("drmscope attach --group " LAB_GROUP "; chmod o+x /sys/fs/bpf");
	EXPECT_EQ(4, run(AS_USER "drmscope gate --max jobs=5 -- sh -c '%s; gpuload --count 9'",
			 clear_watches() + strlen(AS_USER))
			     .status);

	ASSERT_EQ(0, setgid(1000) || setuid(1000));
	watches = mmap(NULL, sizeof(*watches), PROT_READ | PROT_WRITE, MAP_SHARED,
		       bpf_obj_get(PINS "/watches"), 0);
	ASSERT_EQ(0, drmscope_open(NULL, &monitor));
	for (bool more = true; more; way += more) {
		ASSERT_EQ(0, drmscope_watch_open(monitor, &watch));
		ASSERT_EQ(0, drmscope_watch_begin(watch) || drmscope_watch_become_root(watch));
		EXPECT_EQ(0, drmscope_watch_poll(watch, NULL, NULL));
		more = tamper(way, watches);
		EXPECT_EQ(more ? -EBADMSG : 0, drmscope_watch_poll(watch, NULL, NULL))
		TH_LOG("way %d", way);
		drmscope_watch_close(watch);
	}
	EXPECT_EQ(5, way);
	drmscope_close(monitor);
}

/* The command of the manual's example that has this comment above it. */
static const char *recipe(const char *title)
{
	return must(
		"sed -n '/^# %s$/,/^```/p' docs/bpftool.md | sed '$d' >/tmp/recipe && sh -e /tmp/recipe",
		title);
}

TEST(recipes_of_the_manual_work)
{
	struct child stat, hang;

	lab_reset("timeout_ms=0");
	must("drmscope attach; echo 1 >/proc/sys/kernel/bpf_stats_enabled; mkdir /sys/fs/cgroup/tenant;"
	     "gpuload --count 3; echo $$ >/sys/fs/cgroup/tenant/cgroup.procs; gpuload --job 10ms --count 9");
	EXPECT_STREQ("/tenant", text_at(parse_json(recipe("The busiest tenant")), "/path"));
	EXPECT_GT(number_at(parse_json(recipe("Our own cost")), "/ns_per_event"), 0);

	stat = lab_watch("-i 100ms");
	hang = start("exec gpuload --name stuck --job 3000s");
	while (!(number_at(ring_in(parse_json(next_line(&stat)), CARD0, GFX), "/running_for_ns") >
		 2e9))
		;
	finish(&stat, SIGINT);
	EXPECT_NUMBER(hang.pid, number_at(parse_json(recipe("Rings that have a job, and for whom")),
					  "/owner_pid"));
	EXPECT_CONTAINS(recipe("The jobs that have run for over a second"), " stuck\n");
	EXPECT_CONTAINS(must("drmscope stat -n 1 -i 20ms"), ": stuck on " GFX);
	must("echo 0 >/proc/sys/kernel/bpf_stats_enabled; echo " CARD0
	     " >/sys/bus/pci/drivers/amdgpu/unbind");
	finish(&hang, SIGKILL);
}

TEST(maps_take_at_most_8_mb)
{
	lab_reset("");
	must("drmscope attach");
	ASSERT_EQ(1, programs_settle_at(1));
	EXPECT_BETWEEN(6e6, 8e6, sum(parse_json(must("bpftool -j map show")), "", "bytes_memlock"));
}

TEST_HARNESS_MAIN
