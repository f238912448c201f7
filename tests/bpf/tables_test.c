// SPDX-License-Identifier: GPL-2.0
/* How the BPF programs discover rings and tenants, and what they do at their limits. */
#include "native/world.h"

TEST(rings_are_classified_for_every_driver)
{
	static const struct {
		const char *driver, *name;
		__u32 credits;
		int engine; /* -1: no GPU work */
		const char *shown;
	} cases[] = {
		{ "amdgpu", "gfx_0.1.0", 2, ENGINE_GRAPHICS, NULL },
		{ "amdgpu", "comp_0.1.0.0", 2, ENGINE_COMPUTE, NULL },
		{ "amdgpu", "page0", 2, ENGINE_COPY, NULL },
		{ "amdgpu", "uvd_enc_0.0", 2, ENGINE_ENCODE, NULL },
		{ "amdgpu", "uvd_0", 2, ENGINE_DECODE, NULL },
		{ "amdgpu", "vce1", 2, ENGINE_ENCODE, NULL },
		{ "amdgpu", "vcn_unified_0", 2, ENGINE_VIDEO, NULL },
		{ "amdgpu", "jpeg_dec_0.1", 2, ENGINE_DECODE, NULL },
		{ "amdgpu", "vpe", 2, ENGINE_OTHER, NULL },
		{ "xe", "ccs17", 55, ENGINE_COMPUTE, "ccs" },
		{ "xe", "bcs3", 55, ENGINE_COPY, "bcs" },
		{ "xe", "bcs3", 16, -1, NULL },
		{ "xe", "vcs9", 55, ENGINE_VIDEO, "vcs" },
		{ "xe", "vecs9", 55, ENGINE_OTHER, "vecs" },
		{ "msm_dpu", "ring2", 8, ENGINE_GRAPHICS, NULL },
		{ "msm_dpu", "msm-vm-bind", 1, -1, NULL },
		{ "v3d", "v3d_csd", 1, ENGINE_COMPUTE, NULL },
		{ "v3d", "v3d_tfu", 1, ENGINE_COPY, NULL },
		{ "v3d", "v3d_cpu", 1, -1, NULL },
		{ "v3d", "v3d_cache_clean", 1, -1, NULL },
		{ "lima", "pp", 1, ENGINE_GRAPHICS, NULL },
		{ "panfrost", "compute-only", 2, ENGINE_COMPUTE, NULL },
		{ "panthor", "panthor-queue-4-1-0", 64, ENGINE_GRAPHICS, "panthor-queue" },
		{ "panthor", "panthor-vm-bind", 1, -1, NULL },
		{ "powervr", "pvr-queue", 64, ENGINE_GRAPHICS, NULL },
		{ "nouveau", "nouveau_sched", 1023, ENGINE_GRAPHICS, NULL },
		{ "nouveau", "nouveau_sched", 1, -1, NULL },
		{ "amdxdna", "amdxdna_js", 4, ENGINE_COMPUTE, NULL },
		{ "unheard_of", "queue", 4, ENGINE_OTHER, NULL },
	};
	struct fake_task *task = new_task(100, 10);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fake_sched *sched =
			new_sched(cases[i].driver, cases[i].driver, cases[i].name);
		const struct ring_counts *ring = ring_at(table_at(state, 0)->rings_used);

		sched->sched.credit_limit = cases[i].credits;
		fire_done(submit(sched, task, i * MS), (i + 1) * MS);
		EXPECT_EQ(cases[i].engine, ring->jobs ? ring->engine : -1)
		TH_LOG("%s", cases[i].name);
		if (ring->jobs)
			EXPECT_STREQ(cases[i].shown ? cases[i].shown : cases[i].name, ring->name);
	}
	EXPECT_EQ(0, leftovers());
	EXPECT_EQ(0, table_at(state, 0)->lost_events);
}

TEST(priorities_of_one_engine_are_marked)
{
	static const char *const names[] = { "gfx_low", "gfx_high", "ring0", "gfx_0.0.0" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		submit(new_ring(names[i]), new_task(100, 10), 0);
		EXPECT_EQ(i < 3 ? RING_SHARES_ENGINE : 0, ring_at(i)->flags);
	}
}

TEST(ring_keeps_its_slot_through_a_rebind_unless_names_repeat)
{
	struct fake_task *task = new_task(100, 10);

	for (__u64 i = 0; i < 2; i++) {
		fire_done(submit(new_ring("gfx"), task, i * MS), (i + 1) * MS);
		fire_done(submit(new_sched("panfrost", "ff9a0000.gpu", "pan_js"), task, i * MS),
			  (i + 1) * MS);
	}
	EXPECT_EQ(2, ring_at(0)->jobs);
	EXPECT_EQ(3, table_at(state, 0)->rings_used);
}

TEST(cores_of_etnaviv_are_one_device)
{
	struct fake_task *task = new_task(100, 10);

	submit(new_sched("etnaviv-gpu", "130000.gpu", "130000.gpu"), task, 0);
	submit(new_sched("etnaviv-gpu", "134000.gpu", "134000.gpu"), task, 0);
	EXPECT_STREQ("etnaviv", device_at(0)->name);
	EXPECT_EQ(1, table_at(state, 0)->devices_used);
	EXPECT_EQ(2, ring_at(0)->running + ring_at(1)->running);
}

TEST(device_and_ring_past_the_limits_are_losses)
{
	struct fake_task *task = new_task(100, 10);

	for (int i = 0; i < MAX_RINGS; i++)
		submit(new_sched("amdgpu", formatted("d%d", i % MAX_DEVICES),
				 formatted("gfx%d", i)),
		       task, 0);
	EXPECT_EQ(1, ring_at(MAX_RINGS - 1)->running);
	EXPECT_EQ(0, device_at(0)->lost_events + table_at(state, 0)->lost_events);
	fire_queue(new_job(new_sched("amdgpu", "d0", "sdma0"), task), 0);
	fire_queue(new_job(new_sched("amdgpu", "one more", "gfx"), task), 0);
	EXPECT_EQ(1, device_at(0)->lost_events);
	EXPECT_EQ(1, table_at(state, 0)->lost_events);
}

TEST(table_holds_32768_jobs_and_counts_what_it_cannot)
{
	struct fake_sched *gfx = new_ring("gfx");
	struct fake_task *task = new_task(100, 10);
	int queued = 0;

	for (; queued < 32768; queued++)
		fire_queue(new_job(gfx, task), 0);
	EXPECT_EQ(0, device_at(0)->lost_events);
	for (; queued < 40000; queued++)
		fire_queue(new_job(gfx, task), 0);
	EXPECT_GT(device_at(0)->lost_events, 0);
	EXPECT_EQ(40000, ring_at(0)->queued + device_at(0)->lost_events);
}

TEST(job_that_finds_the_table_full_is_one_loss)
{
	struct fake_sched *gfx = new_ring("gfx");
	struct fake_task *task = new_task(100, 10);
	struct fake_job *refused;

	do {
		refused = new_job(gfx, task);
		fire_queue(refused, 0);
	} while (!device_at(0)->lost_events);
	fire_run(refused, 1 * MS);
	fire_done(refused, 2 * MS);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST(job_of_a_ring_with_no_slot_is_one_loss)
{
	struct fake_task *task = new_task(100, 10);
	struct fake_sched *nameless = new_sched("amdgpu", "", "gfx");

	for (__u64 i = 0; i < 3; i++)
		fire_done(submit(nameless, task, i * MS), (i + 1) * MS);
	EXPECT_EQ(3, table_at(state, 0)->lost_events);
	EXPECT_EQ(0, leftovers());
}

TEST(full_tables_fold_idle_tenants_and_totals_still_add_up)
{
	struct fake_sched *gfx = new_ring("gfx");
	struct fake_task *holder = new_task(1, 2), *regular = new_task(2, 3);
	struct fake_job *held = new_job(new_ring("sdma0"), holder);
	__u64 now_ns = 0;

	fire_queue(held, 0);
	for (int i = 0; i < MAX_PROCESSES + 1000; i++, now_ns += MS) {
		fire_done(submit(gfx, i % 100 ? new_task(1000 + i % 50, 100 + i) : regular, now_ns),
			  now_ns + MS);
		if (i == MAX_PROCESSES - 1)
			EXPECT_EQ(0, fixed_process(TENANT_OTHER)->jobs);
	}
	EXPECT_GT(fixed_process(TENANT_OTHER)->jobs, 0);
	EXPECT_EQ(92, process_of(regular)->jobs);
	EXPECT_EQ(1, process_of(holder)->outstanding);
	EXPECT_EQ(now_ns, total_busy_ns(TABLE_PROCESSES));
	EXPECT_EQ(now_ns, total_busy_ns(TABLE_CGROUPS));
	EXPECT_EQ(0, device_at(0)->lost_events);
}

TEST(tenant_with_no_room_is_unknown_and_a_loss)
{
	struct fake_sched *gfx = new_ring("gfx");

	for (int i = 0; i < MAX_PROCESSES; i++)
		fire_queue(new_job(gfx, new_task(1000 + i, 100 + i % MAX_CGROUPS)), 0);
	EXPECT_EQ(0, device_at(0)->lost_events);
	fire_queue(new_job(gfx, new_task(1, 100)), 0);
	EXPECT_EQ(1, fixed_process(TENANT_UNKNOWN)->outstanding);
	EXPECT_EQ(1, device_at(0)->lost_events);
}

TEST(kernel_jobs_are_told_by_thread_or_by_client_id)
{
	struct fake_task *worker = new_task(5, 1), *user = new_task(100, 10);
	struct fake_job *eviction = new_job(new_ring("sdma0"), user);
	struct fake_job *migration = new_job(new_sched("xe", "0000:03:00.0", "bcs0"), user);

	worker->task.flags = PF_KTHREAD;
	eviction->s_fence.drm_client_id = -3ULL;
	migration->s_fence.drm_client_id = 0;
	fire_queue(new_job(new_ring("sdma0"), worker), 0);
	fire_queue(eviction, 0);
	fire_queue(migration, 0);
	EXPECT_EQ(3, fixed_process(TENANT_KERNEL)->outstanding);
}

TEST(without_btf_client_id_0_counts_once_a_real_id_has_been_seen)
{
	/* A fence's `sched`, `owner` and client id, and what follows them. */
	__u64 of_kernel[4] = { 0 }, of_client[4] = { 0, 0, 7 };

	offsets.sched = 0;
	EXPECT_EQ(NO_CLIENT_ID, untyped_client_id((__u64)of_kernel));
	EXPECT_EQ(7, untyped_client_id((__u64)of_client));
	EXPECT_EQ(0, untyped_client_id((__u64)of_kernel));
}

TEST(copy_jobs_of_the_register_sampler_are_the_kernels)
{
	struct fake_task *sampler = new_task(100, 10);

	strcpy(sampler->task.comm, SAMPLER_THREAD_NAME);
	fire_done(submit(new_ring("sdma0"), sampler, 0), 1 * MS);
	EXPECT_EQ(1, fixed_process(TENANT_KERNEL)->jobs);
	/* Nobody can hide real work under that name. */
	fire_done(submit(new_ring("gfx"), sampler, 1 * MS), 2 * MS);
	EXPECT_EQ(1, process_of(sampler)->jobs);
}

TEST(process_that_moves_is_charged_to_its_new_cgroup)
{
	struct fake_task *task = new_task(100, 10);
	struct fake_sched *gfx = new_ring("gfx");

	fire_done(submit(gfx, task, 0), 1 * MS);
	task->node.id = task->cgroup.self.serial_nr = 11;
	fire_done(submit(gfx, task, 1 * MS), 4 * MS);
	EXPECT_EQ(3 * MS, cgroup_of(task)->busy_ns);
	EXPECT_EQ(4 * MS, process_of(task)->busy_ns);
}

TEST(process_has_its_real_uid)
{
	struct fake_task *task = new_task(100, 10);

	task->cred.uid.val = 1234;
	submit(new_ring("gfx"), task, 0);
	EXPECT_EQ(1234, process_of(task)->uid);
}

TEST(cgroup_path_keeps_its_end_when_it_is_too_long)
{
	struct fake_task *chain[4];
	struct cgroup_path path;

	for (int i = 0; i < 4; i++) {
		chain[i] = new_task(1, 10 + i);
		chain[i]->node.name = formatted("%060d", i);
		if (i)
			chain[i]->cgroup.self.parent = &chain[i - 1]->cgroup.self;
	}
	format_cgroup_path(&path, (__u64)chain[0]->cgroup.self.parent->cgroup);
	EXPECT_STREQ("/", path.text);
	format_cgroup_path(&path, (__u64)&chain[2]->cgroup);
	EXPECT_STREQ(formatted("/%060d/%060d/%060d", 0, 1, 2), path.text);
	format_cgroup_path(&path, (__u64)&chain[3]->cgroup);
	EXPECT_STREQ(formatted("%060d/%060d/%060d", 1, 2, 3), path.text);
	chain[3]->node.name = formatted("%0250d", 3);
	format_cgroup_path(&path, (__u64)&chain[3]->cgroup);
	EXPECT_STREQ("", path.text);
}

TEST(every_time_falls_in_the_bucket_that_spans_it)
{
	for (__u64 ns = 0; ns < 100 * NS_PER_SEC; ns += 1 + ns / 37) {
		__u32 bucket = histogram_bucket(ns);

		ASSERT_LT(bucket, HISTOGRAM_BUCKETS);
		ASSERT_LE(histogram_floor_ns(bucket), ns);
		ASSERT_TRUE(bucket == HISTOGRAM_BUCKETS - 1 || ns < histogram_floor_ns(bucket + 1));
	}
}

TEST_HARNESS_MAIN
