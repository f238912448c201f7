// SPDX-License-Identifier: GPL-2.0
#include "support/harness.h"

#include "base/dir.h"
#include "base/json_writer.h"
#include "base/number.h"
#include "base/subtree.h"
#include "base/text.h"
#include "model/cgroup_path.h"
#include "model/percentile.h"
#include "proc/procfs.h"
#include "sensor/grbm.h"
#include "support/command.h"
#include "support/tree.h"

TEST(durations_read_with_or_without_a_unit)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} good[] = { { "250ms", 250000000 }, { "1.5s", 1500000000 }, { "2m", 120000000000 },
		     { "3", 3000000000 },    { ".5", 500000000 },    { "10US", 10000 },
		     { "0.000000001", 1 },   { "1 s", 1000000000 } };
	static const char *const bad[] = { "", "ms", ".", "-1", "1 ", "1x", "1e3", "1,5", "nan" };
	uint64_t ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		EXPECT_EQ(0, parse_duration_ns(good[i].text, &ns));
		EXPECT_EQ(good[i].ns, ns);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, parse_duration_ns(bad[i], &ns)) TH_LOG("'%s'", bad[i]);
	}
	EXPECT_EQ(-ERANGE, parse_duration_ns("99999999999h", &ns));
	EXPECT_EQ(-ERANGE, parse_u64("18446744073709551616", &ns));
}

TEST(escaping_leaves_text_and_spells_out_the_rest)
{
	char buffer[64];

	EXPECT_STREQ("caf\xc3\xa9", text_escape(buffer, sizeof(buffer), "caf\xc3\xa9"));
	EXPECT_STREQ("\\x1b[2J\\x0a", text_escape(buffer, sizeof(buffer), "\033[2J\n"));
	EXPECT_STREQ("cut\\xe2\\x82", text_escape(buffer, sizeof(buffer), "cut\xe2\x82"));
	EXPECT_STREQ("\\xc2\\x9b", text_escape(buffer, sizeof(buffer), "\xc2\x9b"));
	EXPECT_STREQ("\\xc0\\xaf\\xed\\xa0\\x80",
		     text_escape(buffer, sizeof(buffer), "\xc0\xaf\xed\xa0\x80"));
	EXPECT_STREQ("ab", text_escape(buffer, 6, "ab\n"));
}

TEST(percentiles_cover_only_what_was_gained_even_across_a_wrap)
{
	__u32 now[HISTOGRAM_BUCKETS] = { 0 }, previous[HISTOGRAM_BUCKETS] = { 0 };
	struct percentiles times;

	now[histogram_bucket(NS_PER_SEC)] = previous[histogram_bucket(NS_PER_SEC)] = 5;
	previous[histogram_bucket(NS_PER_MS)] = UINT32_MAX - 9;
	now[histogram_bucket(NS_PER_MS)] = 187;
	now[histogram_bucket(20 * NS_PER_MS)] = 2;
	now[histogram_bucket(90 * NS_PER_MS)] = 1;
	ASSERT_TRUE(percentiles_since(now, previous, NS_PER_SEC, &times));
	EXPECT_WITHIN_PERCENT(NS_PER_MS, times.p50_ns, 12.5);
	EXPECT_WITHIN_PERCENT(20 * NS_PER_MS, times.p99_ns, 12.5);
	EXPECT_BETWEEN(90 * NS_PER_MS, 113 * NS_PER_MS, times.max_ns);
	EXPECT_FALSE(percentiles_since(now, previous, NS_PER_SEC, &times));
}

#define ID   "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID  "12345678-9abc-def0-1234-56789abcdef0"
#define UID_ "12345678_9abc_def0_1234_56789abcdef0"

TEST(cgroup_owners_are_recognised_at_any_depth)
{
	static const struct {
		const char *path, *runtime, *unit, *container, *pod, *job;
	} cases[] = {
		{ "/system.slice/render.service", "", "render.service", "", "", "" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/a\\x2db.scope", "",
		  "a\\x2db.scope", "", "", "" },
		{ "/system.slice/docker-" ID ".scope", "docker", "docker-" ID ".scope", ID, "",
		  "" },
		{ "/docker/" ID, "docker", "", ID, "", "" },
		{ "/actions_job/" ID, "docker", "", ID, "", "" },
		{ "/machine.slice/libpod-" ID ".scope/container", "podman", "libpod-" ID ".scope",
		  ID, "", "" },
		{ "/system.slice/web.service/libpod-payload-" ID, "podman", "web.service", ID, "",
		  "" },
		{ "/system.slice/nerdctl-" ID ".scope", "", "nerdctl-" ID ".scope", ID, "", "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "", "libpod-conmon-" ID ".scope", "",
		  "", "" },
		{ "/kubepods/burstable/pod" UID "/" ID, "kubernetes", "", ID, UID, "" },
		{ "/../../kubepods.slice/kubepods-pod" UID_ ".slice/crio-" ID ".scope",
		  "kubernetes", "crio-" ID ".scope", ID, UID, "" },
		{ "/system.slice/containerd.service/kubepods-besteffort-pod" UID_
		  ".slice:cri-containerd:" ID,
		  "kubernetes", "containerd.service", ID, UID, "" },
		{ "/system.slice/n1_slurmstepd.scope/job_123/step_0/user/task_0", "",
		  "n1_slurmstepd.scope", "", "", "123" },
		{ "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0", "", "slurmstepd.scope",
		  "", "", "sEKNKTV3WPV500" },
		{ "/system.slice/slurmstepd.scope/system", "", "slurmstepd.scope", "", "", "" },
		{ "/podcast/job_7", "", "", "", "", "" },
	};
	struct cgroup_owner owner;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cgroup_path_owner(cases[i].path, &owner);
		EXPECT_STREQ(cases[i].runtime, owner.runtime ? owner.runtime : "")
		TH_LOG("%s", cases[i].path);
		EXPECT_STREQ(cases[i].unit, owner.unit);
		EXPECT_STREQ(cases[i].container, owner.container_id);
		EXPECT_STREQ(cases[i].pod, owner.pod_uid);
		EXPECT_STREQ(cases[i].job, owner.slurm_job);
	}
}

static int join_line(const char *line, void *context)
{
	return fprintf(context, "%zu ", strlen(line)) < 0;
}

TEST(lines_come_whole_across_reads_and_a_long_one_in_pieces)
{
	const char *dir = scratch_dir();
	char lengths[64] = "";
	FILE *out = fmemopen(lengths, sizeof(lengths), "w");

	put_file(dir, "lines", formatted("%4000s\n%200s\n\n%5000s\nend", "", "", ""));
	EXPECT_EQ(0, each_line(join_line, out, "%s/lines", dir));
	fclose(out);
	EXPECT_STREQ("4001 201 1 4096 905 3 ", lengths);
	EXPECT_EQ(-ENOENT, each_line(join_line, NULL, "%s/none", dir));
}

TEST(matches_come_in_version_order_below_a_directory_of_any_name)
{
	const char *dir = formatted("%s/a[b]{c,d}*", scratch_dir()), *names = "";

	put_file(dir, "card10/dev", "");
	put_file(dir, "card9/dev", "");
	put_file(dir, "card8/other", "");
	put_file(dir, "accel0/dev", "");
	for_each_match(file, "{card,accel}*/dev", "%s", dir) {
		EXPECT_STREQ(formatted("%s/%s", dir, file.name), file.path);
		names = formatted("%s%s ", names, file.name);
	}
	for_each_match(file, "*", "%s/none", dir)
		names = "";
	EXPECT_STREQ("accel0/dev card9/dev card10/dev ", names);
}

TEST(pids_are_sorted_whatever_their_number)
{
	pid_list pids = { 0 };

	for (size_t count = 0; count < 70; count++) {
		uint64_t sum = 0;

		pids.count = 0;
		for (size_t i = 0; i < count; i++) {
			ASSERT_TRUE(vec_append(&pids, (i * 37 + count) % 23));
			sum += pids.items[i];
		}
		pid_list_sort(&pids);
		for (size_t i = 0; i < count; i++) {
			ASSERT_TRUE(!i || pids.items[i - 1] <= pids.items[i]);
			sum -= pids.items[i];
		}
		EXPECT_EQ(0, sum);
	}
	vec_free(&pids);
}

static const char *as_json(const char *text)
{
	char *written = NULL;
	size_t size;
	struct json_writer json = { .out = open_memstream(&written, &size) };

	json_string(&json, text);
	fclose(json.out);
	return kept(written);
}

TEST(a_byte_is_escaped_alike_at_each_place_in_a_json_string)
{
	for (int byte = 1; byte < 256; byte++) {
		const char *alone = as_json(formatted("%c", byte));

		for (int before = 0; before < 19; before++)
			ASSERT_STREQ(
				formatted("\"%*s%.*s%*s\"", before, "", (int)strlen(alone) - 2,
					  alone + 1, 18 - before, ""),
				as_json(formatted("%*s%c%*s", before, "", byte, 18 - before, "")));
	}
}

TEST(cgroup_paths_are_shown_as_a_namespace_sees_them)
{
	static const char *const cases[][3] = {
		{ "/a/b", "/", "/a/b" },       { "/", "/", "/" },
		{ "/a/b", "/a/b", "/" },       { "/a/b/c", "/a/b", "/c" },
		{ "/a/bc", "/a/b", "/../bc" }, { "/", "/a/b", "/../.." },
	};
	char shown[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		bool inside = cgroup_path_relative(shown, sizeof(shown), cases[i][0], cases[i][1]);

		EXPECT_STREQ(cases[i][2], shown);
		EXPECT_EQ(inside, subtree_has("/", shown));
		EXPECT_EQ(inside, subtree_has(cases[i][1], cases[i][0]));
	}
}

static int bit_of(enum grbm_generation generation, const char *key)
{
	for (const struct grbm_block *block = grbm_blocks; block->key; block++)
		if ((block->generations & 1U << generation) && streq(block->key, key))
			return block->bit;
	return -1;
}

TEST(grbm_bits_move_between_generations)
{
	EXPECT_EQ(32 + 8, bit_of(grbm_generation_of_family(110, 0), "runlist_controller"));
	EXPECT_EQ(32 + 25, bit_of(grbm_generation_of_family(130, 0), "texture_cache"));
	EXPECT_EQ(21, bit_of(grbm_generation_of_family(141, 0), "work_distributor"));
	EXPECT_EQ(32 + 25, bit_of(grbm_generation_of_family(143, 0x14), "texture_cache_per_pipe"));
	EXPECT_EQ(32 + 27, bit_of(grbm_generation_of_family(143, 0x28), "texture_cache_per_pipe"));
	EXPECT_EQ(32 + 24, bit_of(grbm_generation_of_family(143, 0x84), "runlist_controller"));
	EXPECT_EQ(-1, bit_of(grbm_generation_of_version(10, 3, 0), "any_block"));
	EXPECT_EQ(27, bit_of(grbm_generation_of_version(11, 0, 0), "any_block"));
	EXPECT_EQ(-1, bit_of(grbm_generation_of_family(152, 0), "global_data_share"));
	EXPECT_EQ(32 + 21, bit_of(grbm_generation_of_version(9, 4, 3), "cane"));
}

TEST(no_generation_has_a_bit_or_a_block_twice)
{
	for (const struct grbm_block *a = grbm_blocks; a->key; a++) {
		for (const struct grbm_block *b = a + 1; b->key; b++) {
			bool clash = (a->bit == b->bit || streq(a->key, b->key)) &&
				     (a->generations & b->generations);

			EXPECT_FALSE(clash) TH_LOG("%s and %s", a->key, b->key);
		}
	}
}

TEST_HARNESS_MAIN
