// SPDX-License-Identifier: GPL-2.0
/*
 * The input is the start of a ring: its header, as far as the table of devices, and then records.
 * It is read twice as two processes' rings, with the records lying across the ring's end.
 */
#include "base/clock.h"
#include "jobs/injected/injected.h"

#define HEADER_BYTES offsetof(struct wire_ring, devices)
/* So that a few bytes make a valid time. */
#define NOW_NS NS_PER_SEC
#define START  (WIRE_RECORDS - 3)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct wire_ring ring;

static void check_job(void *context, const struct drmscope_job *job)
{
	if (job->done_ns < job->started_ns || job->queued_ns > job->started_ns ||
	    strlen(job->label) > WIRE_NAME_BYTES || !strlen(job->ring) || !strlen(job->device))
		abort();
	*(uint64_t *)context += job->done_ns - job->started_ns;
}

static void check_range(void *context, const struct drmscope_range *range)
{
	(void)context;
	if ((range->end_ns && range->end_ns < range->begin_ns) ||
	    strlen(range->label) > WIRE_NAME_BYTES)
		abort();
}

static void fill_ring(const uint8_t *data, size_t size)
{
	size_t count = (size - HEADER_BYTES) / sizeof(struct wire_record);

	memcpy(&ring, data, HEADER_BYTES);
	for (size_t i = 0; i < count; i++)
		memcpy(&ring.records[(START + i) % WIRE_RECORDS],
		       data + HEADER_BYTES + i * sizeof(struct wire_record),
		       sizeof(struct wire_record));
	/* A valid position past the input would only spend time on earlier inputs' records. */
	if (ring.written - START <= WIRE_RECORDS || !(ring.written & 1))
		ring.written = START + count;
	/* The first has the first card's UUID, the second an unknown one, and the rest none yet. */
	ring.devices[0].known = ring.devices[1].known = ring.devices[1].uuid[0] = 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct cuda_card cards[] = {
		{ .id = "a", .uuid = "GPU-00000000-0000-0000-0000-000000000000", .watched = true },
		{ .id = "b", .watched = true },
	};
	uint64_t sum_ns = 0, busy_ns = 0;
	struct injection injection = { .reader = { .receive_job = check_job,
						   .job_context = &sum_ns,
						   .receive_range = check_range } };
	struct reader *reader = &injection.reader;
	struct drmscope_record *report;
	struct arena arena = { 0 };

	if (size < HEADER_BYTES)
		return 0;
	fill_ring(data, size);
	for (size_t i = 0; i < 2; i++)
		if (!vec_append(&reader->cards, cards[i]) ||
		    !vec_append(&reader->processes,
				((struct cuda_process){ .ring = &ring, .read = START })))
			abort();
	vec_for_each(process, &reader->processes)
		if (reader_read(reader, process, NOW_NS) || reader_finish(reader, process, NOW_NS))
			abort();
	report = record_new(&arena);
	injection_report(&injection, report);
	if (report->first[DRMSCOPE_SCOPE_DEVICE])
		drmscope_record_u64(report->first[DRMSCOPE_SCOPE_DEVICE], DRMSCOPE_BUSY_NS, NULL,
				    &busy_ns);
	/* The second process repeats the first one's jobs, which adds nothing to the card's time.
	 */
	if (busy_ns > sum_ns / 2)
		abort();
	arena_free(&arena);
	reader_free(reader);
	return 0;
}
