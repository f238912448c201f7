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
#include "support/scrape.h"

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

/* Every total in a report, and when counting began. */
static const char *totals_in_report(const char *user)
{
	return must("%s drmscope stat --json -n 1 -i 20ms | jq -c '[.counting_since, .lost_events,"
		    " (.devices[] | .busy_ns, .jobs, .errors, .rings, .processes, .cgroups)]"
		    " | del(.. | .idle_ns?, .first_job_age_ns?, .estimated_energy_joules?)'",
		    user);
}

static const char *histograms_in_page(void)
{
	return must("drmscope serve --textfile /tmp/page.prom && "
		    "grep '^drmscope_job_.*_seconds_' /tmp/page.prom");
}

TEST(attach_keeps_every_total_and_the_group)
{
	const char *totals, *histograms;
	struct result result;

	lab_reset("");
	attach_release();
	must("chmod o+x /sys/fs/bpf; cd " PINS "; chgrp " LAB_GROUP " . *; chmod 750 . claim*;"
	     "chmod 640 devices rings histograms processes cgroups state poll summary jobs totals;"
	     "chmod 660 watch*");
	must(IN_CGROUP(
		"billed") "gpuload --name one --ring gfx --ring copy --job 3ms --count 5;"
			  "gpuload --card 1 --name two --count 2 --fail; gpuload --kernel --count 3");
	totals = totals_in_report("");
	histograms = histograms_in_page();
	EXPECT_CONTAINS(totals, "\"path\":\"/billed\"");
	EXPECT_CONTAINS(totals, "\"copy\":15");
	EXPECT_CONTAINS(run(AS_USER "drmscope stat -n 1 -i 20ms").err, "`drmscope attach`");
	EXPECT_CONTAINS(run("drmscope doctor").out, "`drmscope attach`");
	result = run(AS_USER "drmscope gate --max jobs=9 -- true");
	EXPECT_EQ(4, result.status);
	EXPECT_CONTAINS(result.err, "`drmscope attach`");

	EXPECT_CONTAINS(run("drmscope attach").err, "kept their totals");
	EXPECT_STREQ(totals, totals_in_report(""));
	EXPECT_STREQ(histograms, histograms_in_page());
	EXPECT_CONTAINS(run("drmscope attach").err, "already attached");

	must(IN_CGROUP("billed") AS_USER "drmscope run -- gpuload --count 4");
	EXPECT_NUMBER(
		14, number_at(find(device_in(lab_report(""), CARD0), "/cgroups", "path", "/billed"),
			      "/jobs"));
	must("drmscope detach");
	EXPECT_NE(0, access(PINS, F_OK));
}

TEST(a_history_has_each_job_once_across_a_restart_and_the_migration)
{
	static const char command[] = "drmscope serve --history /tmp/upgrade.db";
	struct server server;
	struct child load;
	double jobs = 9;

	lab_reset("");
	attach_release();
	server = serve(command);
	load = start("exec gpuload --job 2ms --period 1s --count 0");
	must("gpuload --count 2; sleep 130");
	finish(&server.child, SIGKILL);
	must("gpuload --count 3");
	server = serve(command);
	must("sleep 130; drmscope attach; gpuload --count 4; sleep 5");
	jobs += number_at(parse_json(finish(&load, SIGTERM).out), "/jobs");
	finish(&server.child, SIGTERM);
	for (const char *const *key = (const char *[]){ "process", "cgroup", NULL }; *key; key++) {
		json_object *usage = parse_json(
			must("drmscope usage --json --history /tmp/upgrade.db --by %s", *key));

		EXPECT_NUMBER(jobs, sum(usage, "/rows", "jobs"));
	}
}

static void expect_tenant(const char *name, struct child *load)
{
	json_object *truth = parse_json(finish(load, SIGTERM).out);
	json_object *device = device_in(lab_report(""), CARD0);
	json_object *tenants[] = { find(device, "/processes", "name", name),
				   find(device, "/cgroups", "path", formatted("/%s", name)) };

	for (size_t i = 0; i < ARRAY_SIZE(tenants); i++) {
		if (number_at(truth, "/jobs") != number_at(tenants[i], "/jobs") ||
		    fabs(number_at(tenants[i], "/busy_ns") / number_at(truth, "/busy_ns") - 1) >
			    5e-4)
			give_up("%s should be %s", text_at(tenants[i], ""), text_at(truth, ""));
	}
}

TEST(jobs_that_go_on_during_the_migration_count_once_and_for_their_owners)
{
	json_object *card, *truth, *ring;
	struct child first, second;

	lab_reset("");
	attach_release();
	first = start(IN_CGROUP("first") "exec gpuload --name first --job 7ms --batch 6 --count 0");
	second = start(IN_CGROUP("second") "exec gpuload --name second --ring gfx --ring copy"
					   " --job 5ms --period 60ms --count 0");
	while (number_at(lab_truth(CARD0), "/rings/sdma0/jobs") < 3)
		sleep_ms(50);
	EXPECT_EQ(NULL, strstr(run("drmscope attach").err, "outlasted"));
	sleep_ms(200);
	kill(second.pid, SIGTERM);
	expect_tenant("first", &first);
	expect_tenant("second", &second);

	card = device_in(lab_report(""), CARD0);
	truth = lab_truth(CARD0);
	ring = find(card, "/rings", "name", GFX);
	EXPECT_NUMBER(number_at(truth, "/rings/" GFX "/jobs"), number_at(ring, "/jobs"));
	EXPECT_WITHIN_PERCENT(number_at(truth, "/rings/" GFX "/busy_ns"),
			      number_at(ring, "/busy_ns"), 0.05);
	EXPECT_WITHIN_PERCENT(number_at(truth, "/busy_ns"), number_at(card, "/busy_ns"), 0.05);
	EXPECT_NUMBER(sum(card, "/rings", "jobs"), number_at(card, "/jobs"));
	EXPECT_NUMBER(sum(card, "/rings", "jobs"), sum(card, "/processes", "jobs"));
	EXPECT_NUMBER(0, number_at(card, "/lost_events"));
}

TEST(a_job_that_outlasts_the_migration_keeps_all_its_time)
{
	json_object *card;
	struct child load;

	lab_reset("timeout_ms=0");
	attach_release();
	lab_steady_clock();
	load = start("exec gpuload --name long --job 200s --count 1");
	while (number_at(lab_truth(CARD0), "/busy_ns") < 1e9)
		sleep_ms(200);
	EXPECT_CONTAINS(run("drmscope attach").err, "outlasted");
	finish(&load, 0);

	card = device_in(lab_report(""), CARD0);
	EXPECT_WITHIN_PERCENT(200e9, number_at(card, "/busy_ns"), 0.01);
	EXPECT_WITHIN_PERCENT(200e9, sum(card, "/rings", "busy_ns"), 0.01);
	EXPECT_WITHIN_PERCENT(200e9, sum(card, "/processes", "busy_ns"), 0.01);
	EXPECT_WITHIN_PERCENT(200e9, sum(card, "/cgroups", "busy_ns"), 0.01);
	EXPECT_NUMBER(1, number_at(card, "/jobs"));
}

TEST_HARNESS_MAIN
