// SPDX-License-Identifier: GPL-2.0
/* The table of tenants and the merging of their rows, with a made-up /proc and a made-up clock. */
#include "monitor/merge.h"
#include "support/harness.h"

#define MIB (1 << 20)

enum {
	COUNTED,
	LISTED
};

FIXTURE(card)
{
	struct arena arena;
	struct proc_view view;
	struct card_usage sources[2];
	struct card_figures figures;
	struct tenants tenants;
	uint64_t now_ns;
};

FIXTURE_SETUP(card)
{
	proc_view_init(&self->view, scratch_dir());
	cgroup_view_init(&self->view.cgroups, self->view.root, NULL, "");
	self->figures.joules = figure_real("hwmon", 0);
}

FIXTURE_TEARDOWN(card)
{
	tenants_release(&self->tenants);
	arena_free(&self->arena);
}

static void start_process(FIXTURE_DATA(card) * self, int pid, int started_s)
{
	const char *dir = formatted("%s/proc/%d", self->view.root, pid);

	put_file(dir, "stat",
		 formatted("%d (train) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %ld 0\n", pid,
			   started_s * sysconf(_SC_CLK_TCK)));
	put_file(dir, "status", "Name:\ttrain\nUid:\t1001\t0\t0\t0\n");
	put_file(dir, "cgroup", "0::/ml\n");
}

/* As a source that counts in the kernel reports a process whose last job has just ended. */
static void add_totals(FIXTURE_DATA(card) * self, int pid, int started_s, uint64_t busy_ms)
{
	struct usage_row *row = usage_add_process(&self->sources[COUNTED], &self->arena, pid);

	row->type = ROW_TOTALS;
	row->owner.name = "render";
	row->owner.uid = 1000;
	row->owner.start_ns = started_s * NS_PER_SEC;
	row->usage.accuracy = ACCURACY_EXACT;
	row->usage.engines_ns[ENGINE_GRAPHICS] = busy_ms * NS_PER_MS;
	row->usage.last_work_ns = self->now_ns + NS_PER_SEC;
	usage_fill(&row->usage, FIGURE_RANGE(FIGURE_BUSY_NS, FIGURE_BUSY_PERCENT),
		   figure_u64("scheduler", 0));
}

/* As a source that asks the driver reports a process. */
static struct usage *add_gains(FIXTURE_DATA(card) * self, int pid, int percent)
{
	struct usage *usage = &usage_add_process(&self->sources[LISTED], &self->arena, pid)->usage;

	usage->accuracy = ACCURACY_LOWER_BOUND;
	usage->gained_ns = usage->engines_ns[ENGINE_COMPUTE] = percent * NS_PER_SEC / 100;
	usage->percents[0] = percent;
	usage_fill(usage, FIGURE_RANGE(FIGURE_BUSY_NS, FIGURE_BUSY_PERCENT),
		   figure_u64("fdinfo", 0));
	usage->figures[FIGURE_VIDEO_MEMORY] = figure_u64("fdinfo", MIB);
	return usage;
}

static void snapshot_after(FIXTURE_DATA(card) * self, uint64_t seconds)
{
	struct card_inputs in = { .sources = { &self->sources[0], &self->sources[1] } };

	in.interval_ns = seconds * NS_PER_SEC;
	in.now_ns = self->now_ns += in.interval_ns;
	tenants_begin(&self->tenants, &self->view);
	for (size_t i = 0; i < ARRAY_SIZE(self->sources); i++) {
		if (tenants_add_rows(&self->tenants, &self->view, i, &self->sources[i],
				     in.interval_ns))
			give_up("out of memory");
		self->sources[i] = (struct card_usage){ .source = "vendor",
							.fresh = true,
							.unlisted = self->sources[i].unlisted };
	}
	tenants_choose(&self->tenants, &self->view, true, self->now_ns);
	if (merge_tenants(&in, &self->figures, &self->tenants, &self->arena))
		give_up("out of memory");
}

static size_t listed_processes(FIXTURE_DATA(card) * self)
{
	size_t count = 0;

	vec_for_each(tenant, &self->tenants.tables[TABLE_PROCESSES])
		count += (*tenant)->listed;
	return count;
}

static const struct tenant *tenant_at(FIXTURE_DATA(card) * self, enum tenant_table table,
				      size_t index)
{
	if (index >= self->tenants.tables[table].count)
		give_up("there is no such tenant");
	return self->tenants.tables[table].items[index];
}

static struct figure process_figure(FIXTURE_DATA(card) * self, size_t index, enum figure_id id)
{
	return tenant_at(self, TABLE_PROCESSES, index)->merged->figures[id];
}

TEST_F(card, a_process_that_has_ended_keeps_its_user_and_stays_for_a_minute)
{
	add_totals(self, 10, 5, 300);
	snapshot_after(self, 1);
	EXPECT_EQ(ENDED, tenant_at(self, TABLE_PROCESSES, 0)->presence);
	EXPECT_EQ(1000, tenant_at(self, TABLE_PROCESSES, 0)->uid);
	EXPECT_NUMBER(30, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);

	snapshot_after(self, 30);
	snapshot_after(self, 29);
	ASSERT_EQ(1, listed_processes(self));
	EXPECT_EQ(59 * NS_PER_SEC, process_figure(self, 0, FIGURE_IDLE_NS).u64);
	EXPECT_NUMBER(0, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);
	snapshot_after(self, 2);
	EXPECT_EQ(0, self->tenants.tables[TABLE_PROCESSES].count);
}

TEST_F(card, a_slow_reader_still_sees_a_process_that_ended_long_ago)
{
	add_totals(self, 10, 5, 300);
	snapshot_after(self, 3600);
	ASSERT_EQ(1, listed_processes(self));
	EXPECT_EQ(300 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
}

TEST_F(card, an_idle_process_stays_while_it_lives)
{
	start_process(self, 10, 5);
	add_totals(self, 10, 5, 300);
	for (int i = 0; i < 5; i++)
		snapshot_after(self, 3600);
	EXPECT_EQ(1, listed_processes(self));
}

TEST_F(card, a_reused_pid_is_another_instance)
{
	const char *first;

	add_totals(self, 10, 5, 300);
	snapshot_after(self, 1);
	first = formatted("%s", tenant_at(self, TABLE_PROCESSES, 0)->instance);
	start_process(self, 10, 6);
	add_totals(self, 10, 6, 300);
	snapshot_after(self, 1);

	ASSERT_EQ(2, listed_processes(self));
	EXPECT_STREQ(first, tenant_at(self, TABLE_PROCESSES, 0)->instance);
	EXPECT_STRNE(first, tenant_at(self, TABLE_PROCESSES, 1)->instance);
	EXPECT_NUMBER(0, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);
	EXPECT_NUMBER(30, process_figure(self, 1, FIGURE_BUSY_PERCENT).real);
}

TEST_F(card, time_comes_from_the_most_accurate_source_and_memory_from_any)
{
	start_process(self, 10, 5);
	add_totals(self, 10, 5, 300);
	add_gains(self, 10, 25);
	snapshot_after(self, 1);

	ASSERT_EQ(1, listed_processes(self));
	EXPECT_EQ(ACCURACY_EXACT, tenant_at(self, TABLE_PROCESSES, 0)->merged->accuracy);
	EXPECT_EQ(300 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_EQ(MIB, process_figure(self, 0, FIGURE_VIDEO_MEMORY).u64);
}

TEST_F(card, listed_processes_are_named_from_proc_and_add_up_in_their_cgroup)
{
	const struct tenant *cgroup;

	for (int pid = 10; pid < 12; pid++) {
		start_process(self, pid, 5);
		add_gains(self, pid, 30);
	}
	snapshot_after(self, 1);

	EXPECT_STREQ("train", tenant_at(self, TABLE_PROCESSES, 1)->name);
	EXPECT_EQ(1001, tenant_at(self, TABLE_PROCESSES, 1)->uid);
	EXPECT_EQ(NULL, process_figure(self, 1, FIGURE_JOBS).source);
	cgroup = tenant_at(self, TABLE_CGROUPS, 0);
	EXPECT_STREQ("/ml", cgroup_name_path(cgroup->path));
	EXPECT_EQ(2 * MIB, cgroup->merged->figures[FIGURE_VIDEO_MEMORY].u64);
	EXPECT_NUMBER(60, cgroup->merged->figures[FIGURE_BUSY_PERCENT].real);
}

TEST_F(card, work_that_bypasses_the_scheduler_does_not_read_as_idle)
{
	start_process(self, 10, 5);
	add_gains(self, 10, 0)->bypasses = true;
	snapshot_after(self, 1);
	EXPECT_EQ(NULL, process_figure(self, 0, FIGURE_BUSY_NS).source);
	EXPECT_EQ(NULL, process_figure(self, 0, FIGURE_BUSY_PERCENT).source);
}

TEST_F(card, energy_is_shared_by_the_time_gained_in_each_interval)
{
	self->figures.tenants_joules = 100;
	add_totals(self, 10, 5, 300);
	add_totals(self, 11, 5, 100);
	snapshot_after(self, 1);
	add_totals(self, 11, 5, 150);
	snapshot_after(self, 1);
	EXPECT_NUMBER(75, process_figure(self, 0, FIGURE_ENERGY).real);
	EXPECT_NUMBER(125, process_figure(self, 1, FIGURE_ENERGY).real);
}

static struct usage *add_sharer(FIXTURE_DATA(card) * self, int pid, double weight)
{
	struct usage *usage = &usage_add_process(&self->sources[LISTED], &self->arena, pid)->usage;

	start_process(self, pid, 5);
	*usage =
		(struct usage){ .shares = true, .weight = weight, .shared_engine = ENGINE_COMPUTE };
	return usage;
}

/* A second in which the card's own counter gained @busy_ns, and the card used 90 J. */
static void share_out(FIXTURE_DATA(card) * self, uint64_t busy_ns)
{
	self->sources[LISTED].unlisted.shares = true;
	self->figures.busy_ns = figure_u64("counter", busy_ns);
	self->figures.unexplained_ns = busy_ns;
	self->figures.unexplained_percent = figure_percent("counter", busy_ns, NS_PER_SEC);
	self->figures.tenants_joules = 90;
	snapshot_after(self, 1);
}

TEST_F(card, a_sole_process_gets_all_of_the_card_s_time_and_keeps_it)
{
	add_sharer(self, 10, 0)->bypasses = true;
	share_out(self, 400 * NS_PER_MS);
	EXPECT_EQ(ACCURACY_ESTIMATED, tenant_at(self, TABLE_PROCESSES, 0)->merged->accuracy);
	EXPECT_NUMBER(40, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);
	EXPECT_NUMBER(90, process_figure(self, 0, FIGURE_ENERGY).real);
	EXPECT_NUMBER(0, self->figures.unattributed_percent.real);

	share_out(self, 100 * NS_PER_MS);
	EXPECT_EQ(400 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_NUMBER(0, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);
	EXPECT_EQ(NS_PER_SEC, process_figure(self, 0, FIGURE_IDLE_NS).u64);
	EXPECT_NUMBER(10, self->figures.unattributed_percent.real);
}

TEST_F(card, even_shares_add_up_to_the_nanosecond)
{
	for (int pid = 10; pid < 13; pid++)
		add_sharer(self, pid, 0);
	share_out(self, NS_PER_SEC);
	for (size_t i = 0; i < 3; i++)
		EXPECT_NEAR(1e9 / 3, process_figure(self, i, FIGURE_BUSY_NS).u64, 1);
	EXPECT_EQ(NS_PER_SEC,
		  tenant_at(self, TABLE_CGROUPS, 0)->merged->engines_ns[ENGINE_COMPUTE]);
}

TEST_F(card, shares_follow_the_weights_and_that_of_unlisted_users_is_unattributed)
{
	add_sharer(self, 10, 3);
	add_sharer(self, 11, 0);
	add_sharer(self, 12, 1);
	self->sources[LISTED].unlisted.weight = 2;
	share_out(self, 600 * NS_PER_MS);
	EXPECT_EQ(300 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_EQ(0, process_figure(self, 1, FIGURE_BUSY_NS).u64);
	EXPECT_EQ(100 * NS_PER_MS, process_figure(self, 2, FIGURE_BUSY_NS).u64);
	EXPECT_NEAR(20, self->figures.unattributed_percent.real, 1e-9);
	EXPECT_NEAR(45, process_figure(self, 0, FIGURE_ENERGY).real, 1e-9);
}

TEST_F(card, a_share_is_added_to_the_time_of_a_process_s_jobs)
{
	add_sharer(self, 10, 0);
	add_totals(self, 10, 5, 30);
	share_out(self, 500 * NS_PER_MS);
	EXPECT_EQ(530 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_NUMBER(50, process_figure(self, 0, FIGURE_BUSY_PERCENT).real);
}

TEST_F(card, the_trickle_of_an_idle_card_s_counter_is_not_work)
{
	add_sharer(self, 10, 0);
	share_out(self, 500 * NS_PER_MS);
	add_sharer(self, 10, 0);
	share_out(self, 70 * NS_PER_US);
	EXPECT_EQ(NS_PER_SEC, process_figure(self, 0, FIGURE_IDLE_NS).u64);
}

/* The kernel's slots are in no order of age. */
TEST_F(card, a_process_is_listed_once_if_an_earlier_owner_of_its_pid_is_found_after_it)
{
	start_process(self, 10, 6);
	add_totals(self, 10, 6, 300);
	add_totals(self, 10, 5, 100);
	add_gains(self, 10, 0);
	snapshot_after(self, 1);

	ASSERT_EQ(2, listed_processes(self));
	EXPECT_EQ(300 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_EQ(MIB, process_figure(self, 0, FIGURE_VIDEO_MEMORY).u64);
}

/* A reader that sees the other totals fall would count the old energy again. */
TEST_F(card, the_energy_of_a_folded_process_starts_from_zero)
{
	struct usage_row *row;

	start_process(self, 10, 5);
	self->figures.tenants_joules = 100;
	add_totals(self, 10, 5, 300);
	snapshot_after(self, 1);
	EXPECT_NUMBER(100, process_figure(self, 0, FIGURE_ENERGY).real);

	row = usage_add_process(&self->sources[COUNTED], &self->arena, 10);
	row->type = ROW_FOLDED;
	row->owner.start_ns = 5 * NS_PER_SEC;
	add_gains(self, 10, 0);
	snapshot_after(self, 1);
	ASSERT_EQ(1, listed_processes(self));
	EXPECT_NUMBER(0, process_figure(self, 0, FIGURE_ENERGY).real);
}

TEST_F(card, a_process_that_is_no_longer_counted_follows_proc_and_keeps_its_instance)
{
	const struct tenant *process;
	const char *instance;

	start_process(self, 10, 5);
	add_totals(self, 10, 5, 300);
	snapshot_after(self, 1);
	instance = formatted("%s", tenant_at(self, TABLE_PROCESSES, 0)->instance);

	tenants_forget_source(&self->tenants, COUNTED);
	add_gains(self, 10, 30);
	snapshot_after(self, 1);
	process = tenant_at(self, TABLE_PROCESSES, 0);
	EXPECT_STREQ("train", process->name);
	EXPECT_STREQ("/ml", process->cgroup ? cgroup_name_path(process->cgroup->path) : "");

	add_totals(self, 10, 5, 100);
	snapshot_after(self, 1);
	ASSERT_EQ(1, listed_processes(self));
	EXPECT_STREQ(instance, tenant_at(self, TABLE_PROCESSES, 0)->instance);
}

/* The pins of release 0.1.0 give no start time. */
TEST_F(card, a_counted_process_without_a_start_time_ends_and_leaves_its_pid_to_another)
{
	add_totals(self, 10, 0, 300);
	snapshot_after(self, 1);
	EXPECT_EQ(ENDED, tenant_at(self, TABLE_PROCESSES, 0)->presence);

	start_process(self, 10, 6);
	add_totals(self, 10, 0, 100);
	snapshot_after(self, 1);
	ASSERT_EQ(2, listed_processes(self));
	EXPECT_EQ(300 * NS_PER_MS, process_figure(self, 0, FIGURE_BUSY_NS).u64);
	EXPECT_EQ(100 * NS_PER_MS, process_figure(self, 1, FIGURE_BUSY_NS).u64);
}

/* This sysroot has no cgroup tree, so /proc gives a cgroup's path but not its id. */
TEST_F(card, a_cgroup_that_was_known_by_its_path_is_found_by_its_id_too)
{
	struct usage_row *row;

	start_process(self, 10, 5);
	add_gains(self, 10, 0);
	snapshot_after(self, 1);

	row = usage_add_row(&self->sources[COUNTED], &self->arena, TABLE_CGROUPS);
	row->type = ROW_TOTALS;
	row->owner = (struct owner){ .kind = TENANT_NAMED, .id = 77, .name = "/ml" };
	add_totals(self, 11, 5, 300);
	self->sources[COUNTED].last_row[TABLE_PROCESSES]->owner.cgroup_id = 77;
	add_gains(self, 10, 0);
	snapshot_after(self, 1);

	ASSERT_EQ(1, self->tenants.tables[TABLE_CGROUPS].count);
	EXPECT_TRUE(tenant_at(self, TABLE_PROCESSES, 1)->cgroup ==
		    tenant_at(self, TABLE_CGROUPS, 0));
}

TEST_HARNESS_MAIN
