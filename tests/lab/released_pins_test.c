// SPDX-License-Identifier: GPL-2.0
/* Pins that the BPF programs of release 0.1.0 have filled: reading them, and migrating them. */
#include "support/harness.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <signal.h>

#include "base/clock.h"
#include "jobs/drm_sched/rules.h"
#include "support/lab.h"

#define IN_CGROUP(path) \
	"mkdir -p /sys/fs/cgroup/" path "; echo $$ >/sys/fs/cgroup/" path "/cgroup.procs; "

static void set_constant(struct bpf_object *object, const char *name, const void *value,
			 size_t size)
{
	const struct btf *btf = bpf_object__btf(object);
	const struct btf_type *section = btf__type_by_id(btf, btf__find_by_name(btf, ".rodata"));
	size_t section_size;
	char *data = (char *)bpf_map__initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						    &section_size);

	for (int i = 0; i < btf_vlen(section); i++)
		if ((int)btf_var_secinfos(section)[i].type == btf__find_by_name(btf, name))
			memcpy(data + btf_var_secinfos(section)[i].offset, value, size);
}

static void pin(int fd, const char *name)
{
	if (fd < 0 || bpf_obj_pin(fd, formatted(PINS "/%s", name)))
		give_up("cannot pin %s", name);
}

/* Does what that release's `attach` did, with its BPF object, on a kernel before 6.17. */
static void attach_release(void)
{
	static const char *const maps[] = { "devices", "rings",	 "histograms", "processes",
					    "cgroups", "state",	 "watches",    "watch0",
					    "watch1",  "watch2", "watch3" };
	static const struct {
		const char *pin, *program, *tracepoint, *walked_map;
	} links[] = {
		{ "poll", "drmscope_poll", .walked_map = "devices" },
		{ "summary", "drmscope_sum", .walked_map = "processes" },
		{ "jobs", "drmscope_jobs", .walked_map = "processes" },
		{ "totals", "drmscope_totals", .walked_map = "processes" },
		{ "link_done", "drmscope_done", .tracepoint = "drm_sched_process_job" },
		{ "link_run", "drmscope_run", .tracepoint = "drm_run_job" },
		{ "link_queue", "drmscope_queue", .tracepoint = "drm_sched_job" },
	};
	/* Layout 1 with typed programs, and when counting began. */
	__u64 state[6] = { 1 | 1ULL << 32, monotonic_ns(), clock_ns(CLOCK_REALTIME) };
	__u32 rule_count = sched_rule_count, key = 0;
	struct bpf_program *programs[ARRAY_SIZE(links)];
	struct bpf_object *object;

	must("zcat tests/compat/0.1.0/sched.bpf.o.gz >/tmp/sched.bpf.o && mkdir -m 700 " PINS
	     " && cd " PINS " && mkdir -m 700 lock claim0 claim1 claim2 claim3");
	object = bpf_object__open("/tmp/sched.bpf.o");
	set_constant(object, "ring_rules", sched_rules, rule_count * sizeof(*sched_rules));
	set_constant(object, "ring_rule_count", &rule_count, sizeof(rule_count));
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		programs[i] = bpf_object__find_program_by_name(object, links[i].program);
		bpf_program__set_autoload(programs[i], true);
		if (links[i].tracepoint)
			bpf_program__set_attach_target(programs[i], 0, links[i].tracepoint);
	}
	if (bpf_object__load(object) ||
	    bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "state"), &key, state, 0))
		give_up("cannot load the released programs");

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		pin(bpf_object__find_map_fd_by_name(object, maps[i]), maps[i]);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		union bpf_iter_link_info walked = { 0 };
		LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &walked,
			    .link_info_len = sizeof(walked));
		struct bpf_link *link;

		if (links[i].walked_map)
			walked.map.map_fd =
				bpf_object__find_map_fd_by_name(object, links[i].walked_map);
		link = links[i].walked_map ? bpf_program__attach_iter(programs[i], &options) :
					     bpf_program__attach(programs[i]);
		pin(link ? bpf_link__fd(link) : -1, links[i].pin);
		bpf_link__destroy(link);
	}
	bpf_object__close(object);
}

static const char *reason_of(json_object *record, const char *key)
{
	return text_at(record, formatted("/unavailable/%s/detail", key));
}

TEST(without_bpf_they_give_their_sums_and_the_reason_for_the_rest)
{
	json_object *report, *process, *ring;
	struct result gate;
	struct child load;

	lab_reset("");
	attach_release();
	load = start(
		IN_CGROUP("old") "exec gpuload --name stays --job 10ms --count 5 --linger 600s");
	while (number_at(lab_truth(CARD0), "/rings/" GFX "/jobs") < 5)
		sleep_ms(50);
	deny_bpf();

	report = lab_report("");
	ring = ring_in(report, CARD0, GFX);
	process = find(device_in(report, CARD0), "/processes", "name", "stays");
	EXPECT_NUMBER(5, number_at(ring, "/jobs"));
	EXPECT_CONTAINS(reason_of(ring, "errors_by_cause"), "drmscope attach");
	EXPECT_CONTAINS(reason_of(ring, "job_p50_ns"), "drmscope attach");
	EXPECT_NUMBER(number_at(ring, "/busy_ns"), number_at(process, "/busy_ns"));
	EXPECT_CONTAINS(reason_of(process, "engines_ns"), "drmscope attach");
	EXPECT_STREQ("false", text_at(process, "/exited"));
	EXPECT_STREQ("/old", text_at(process, "/cgroup"));
	EXPECT_NUMBER(0, number_at(process, "/uid"));
	EXPECT_CONTAINS(must("drmscope serve --textfile /tmp/page.prom && cat /tmp/page.prom"),
			"drmscope_ring_jobs_total");

	gate = run(IN_CGROUP("old") "drmscope gate --max jobs=6 -- gpuload --count 7");
	EXPECT_EQ(1, gate.status);
	EXPECT_CONTAINS(formatted("%s%s", gate.out, gate.err), "jobs is 7");
	finish(&load, SIGKILL);
}

TEST_HARNESS_MAIN
