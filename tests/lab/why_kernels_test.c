// SPDX-License-Identifier: GPL-2.0
/* The part of `why` that depends on the kernel: its tracepoints for dependencies and submitters. */
#include "support/harness.h"

#include "support/why.h"

FIXTURE(lab){};

FIXTURE_VARIANT(lab)
{
	const char *options;
};

FIXTURE_VARIANT_ADD(lab, with_btf){ "gpu_metrics=1" };
FIXTURE_VARIANT_ADD(lab, without_btf){ "--no-btf gpu_metrics=1" };

FIXTURE_SETUP(lab)
{
	lab_steady_clock();
	lab_reset(variant->options);
}

FIXTURE_TEARDOWN(lab)
{
}

TEST_F(lab, a_dependency_is_told_from_a_busy_ring_and_its_producer_is_named)
{
	struct child producer;
	struct outcome seen;

	producer = start("exec " FOREVER "--name producer --ring compute --job 40ms");
	/* With two of its jobs on the ring, the scheduler examines a dependency late. */
	start("exec " FOREVER "--name hog --job 7ms --batch 3");
	seen = explain("-- gpuload --name consumer --after compute --job 2ms --count 50");
	EXPECT_STREQ("blocked", text_at(seen.why, "/finding"));
	EXPECT_GT(1, worst_error_percent(&seen));
	EXPECT_EQ(producer.pid, number_at(seen.why, "/dependencies/0/pid"));
	EXPECT_EQ(producer.pid, number_at(seen.why, "/longest_waits/0/dependency_pid"));
	EXPECT_STREQ("hog", text_at(seen.why, "/culprits/0/name"));
	EXPECT_CONTAINS(seen.text, "for a job of producer");
	EXPECT_STREQ("submitting", text_at(seen.why, "/starved_threads/kind"));
}

TEST_HARNESS_MAIN
