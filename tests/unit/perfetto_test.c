// SPDX-License-Identifier: GPL-2.0
/* The encoder, with what no simulated card would give it. */
#include "support/harness.h"

#include <perfetto.pb-c.h>

#include "format/perfetto_packets.h"

#define YEAR_NS (NS_PER_SEC * 3600 * 24 * 365)

/* The sanitizer's own; gcc has no header for it. */
size_t __sanitizer_get_current_allocated_bytes(void);

static const struct trace_track card = { .kind = TRACK_CARD, .name = "card" };
static const struct trace_track ring = { 1, TRACK_RING, &card, "ring", NULL, NULL };

static struct trace_event job(uint32_t pid, uint64_t queued_ns, uint64_t started_ns,
			      uint64_t done_ns)
{
	return (struct trace_event){ .kind = EVENT_JOB,
				     .owner = { pid, "render" },
				     .track = &ring,
				     .time_ns = done_ns,
				     .job = { .queued_ns = queued_ns,
					      .started_ns = started_ns,
					      .context = 1 << 20,
					      .seqno = 1 << 27 } };
}

static size_t discard(struct perfetto *trace)
{
	size_t size;

	perfetto_take(trace, &size);
	return size;
}

static uint64_t next_random(uint64_t *state, uint64_t bound)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (*state >> 33) % bound;
}

FIXTURE(encoder)
{
	struct perfetto *trace;
};

FIXTURE_SETUP(encoder)
{
	self->trace = perfetto_new(&(struct trace_clocks){ 1, 2, 3, 4 }, 0);
	ASSERT_NE(NULL, self->trace);
}

FIXTURE_TEARDOWN(encoder)
{
	perfetto_free(self->trace);
}

TEST_F(encoder, jobs_in_any_order_keep_their_lengths_and_never_overlap_on_a_track)
{
	uint64_t state = 1, expected_ns = 0, seen_ns = 0, *latest_ns;
	Perfetto__Trace *decoded;
	const uint8_t *bytes;
	size_t size;

	for (uint64_t i = 0; i < 5000; i++) {
		uint64_t queued_ns = 100 * i + next_random(&state, 3000);
		uint64_t started_ns = queued_ns + next_random(&state, 500);
		uint64_t done_ns = started_ns + next_random(&state, i % 50 ? 300 : 30000);
		struct trace_event event = job(1 + i % 3, queued_ns, started_ns, done_ns);

		perfetto_add(self->trace, &event);
		expected_ns += done_ns - queued_ns;
	}
	bytes = perfetto_take(self->trace, &size);
	decoded = perfetto__trace__unpack(NULL, size, bytes);
	ASSERT_NE(NULL, decoded);
	latest_ns = kept(calloc(decoded->n_packet, sizeof(*latest_ns)));
	for (size_t i = 0; i < decoded->n_packet; i++) {
		const Perfetto__TrackEvent *event = decoded->packet[i]->track_event;
		uint64_t time_ns = decoded->packet[i]->timestamp;

		if (!event || event->type == PERFETTO__TRACK_EVENT__TYPE__INSTANT)
			continue;
		ASSERT_LT(event->track_uuid, 200);
		ASSERT_GE(time_ns, latest_ns[event->track_uuid]);
		if (event->type == PERFETTO__TRACK_EVENT__TYPE__SLICE_END)
			seen_ns += time_ns - latest_ns[event->track_uuid];
		latest_ns[event->track_uuid] = time_ns;
	}
	EXPECT_EQ(expected_ns, seen_ns);
	perfetto__trace__free_unpacked(decoded, NULL);
}

/* The arguments of each job in @trace, as "pid context seqno [error]" on a line. */
static const char *arguments_of_jobs(const Perfetto__Trace *trace)
{
	const char *text = "";

	for (size_t i = 0; i < trace->n_packet; i++) {
		const Perfetto__TrackEvent *event = trace->packet[i]->track_event;

		if (!event || !event->has_terminating_flow_ids)
			continue;
		for (size_t n = 0; n < event->n_debug_annotations; n++) {
			const Perfetto__DebugAnnotation *argument = event->debug_annotations[n];

			if (argument->value_case == PERFETTO__DEBUG_ANNOTATION__VALUE_STRING_VALUE)
				text = formatted("%s%s ", text, argument->string_value);
			else
				text = formatted("%s%.0f ", text, (double)argument->uint_value);
		}
		text = formatted("%s\n", text);
	}
	return text;
}

TEST_F(encoder, each_job_has_its_own_arguments)
{
	struct trace_event events[] = { job(7, 1, 2, 3), job(7, 4, 5, 6), job(0, 7, 8, 8),
					job(UINT32_MAX, 1, 9, UINT64_MAX - 1) };
	Perfetto__Trace *decoded;
	const uint8_t *bytes;
	size_t size;

	events[1].job.context = 0;
	events[3].job.context = events[3].job.seqno = UINT32_MAX;
	events[3].job.error = "canceled";
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		perfetto_add(self->trace, &events[i]);
	bytes = perfetto_take(self->trace, &size);
	decoded = perfetto__trace__unpack(NULL, size, bytes);
	ASSERT_NE(NULL, decoded);
	EXPECT_STREQ("7 1048576 134217728 \n7 0 134217728 \n1048576 134217728 \n"
		     "4294967295 4294967295 4294967295 canceled \n",
		     arguments_of_jobs(decoded));
	perfetto__trace__free_unpacked(decoded, NULL);
}

TEST(the_largest_slice_still_decodes)
{
	const struct slice slice = { UINT64_MAX, UINT64_MAX, UINT64_MAX - 1,
				     UINT64_MAX, UINT64_MAX, NULL };
	struct trace_event event = job(UINT32_MAX, 0, 0, 0);
	struct packets packets = { 0 };
	Perfetto__Trace *decoded;

	event.job.context = event.job.seqno = UINT32_MAX;
	event.job.error = formatted("%0200d", 0);
	packets_add_slice(&packets, &slice, &event);
	decoded = perfetto__trace__unpack(NULL, packets.size, kept(packets.bytes));
	ASSERT_NE(NULL, decoded);
	ASSERT_EQ(2, decoded->n_packet);
	EXPECT_EQ(UINT64_MAX, decoded->packet[0]->track_event->name_iid);
	EXPECT_STREQ("failed", decoded->packet[0]->track_event->categories);
	EXPECT_EQ(UINT64_MAX, decoded->packet[1]->timestamp);
	perfetto__trace__free_unpacked(decoded, NULL);
}

TEST_F(encoder, a_storm_of_processes_takes_no_more_memory)
{
	size_t early = 0;

	for (uint32_t pid = 1; pid <= 50000; pid++) {
		struct trace_event event = job(pid, 10ULL * pid, 10ULL * pid + 1, 10ULL * pid + 9);

		perfetto_add(self->trace, &event);
		discard(self->trace);
		if (pid == 5000)
			early = __sanitizer_get_current_allocated_bytes();
	}
	EXPECT_LE(__sanitizer_get_current_allocated_bytes(), early + 4096);
}

TEST_F(encoder, a_job_takes_at_most_160_bytes_after_a_year_of_uptime)
{
	size_t size = 0;

	for (uint64_t i = 0; i < 10000; i++) {
		uint64_t started_ns = YEAR_NS + 1000 * i;
		struct trace_event event =
			job(4000000, started_ns - 200000, started_ns, started_ns + 900);

		perfetto_add(self->trace, &event);
		size += discard(self->trace);
	}
	EXPECT_LE(size / 10000, 160);
}

TEST(short_slices_leave_a_lane_for_the_long_ones)
{
	lane_list lanes = { 0 };

	for (uint64_t ns = 0; ns < 10000; ns++) {
		lanes_take(&lanes, ns, ns + 1);
		if (ns % 100 == 99)
			lanes_take(&lanes, ns - 99, ns + 1);
	}
	EXPECT_LE(lanes.count, 3);
	vec_free(&lanes);
}

TEST(lanes_are_bounded_and_a_busy_one_is_never_given_out)
{
	lane_list lanes = { 0 };

	for (uint64_t ns = 1; ns <= 6000; ns++) {
		struct lane *lane = lanes_take(&lanes, 0, ns % 2 ? ns : 10000 - ns);

		ASSERT_EQ(0, lane->uuid);
		lane->uuid = ns;
	}
	EXPECT_EQ(4096, lanes.count);
	vec_free(&lanes);
}

TEST_HARNESS_MAIN
