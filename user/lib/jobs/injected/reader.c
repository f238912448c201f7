// SPDX-License-Identifier: MIT
#include "jobs/injected/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>

#include "base/clock.h"

/* CUPTI maps the GPU's clock onto ours. A time further outside the run than this is another
 * clock's. */
#define CLOCK_SLACK_NS	(2 * NS_PER_SEC)
#define MAX_LABELS	65536
#define MAX_LABEL_BYTES (64 << 20)
#define MAX_OPEN_RANGES 1024
#define MAX_ALLOCATION	(UINT64_C(1) << 48)

#define read_once(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* What became of a record. A negative errno is the fourth outcome. */
enum {
	TAKEN,
	REJECTED,
	TOO_EARLY, /* its device has not been described yet */
};

/* One pass over a ring. */
struct pass {
	struct reader *reader;
	struct cuda_process *process;
	uint64_t now_ns;
	uint64_t written;
	bool is_last; /* no device is still going to be described */

	/* The name of the last job's stream, which is nearly always the next one's too. */
	uint32_t stream;
	char ring_name[64];
};

static const struct label other_label = { 0, "other" };

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct label *)a)->text, ((const struct label *)b)->text);
}

/* The one label with this text, or NULL if memory ran out. */
static const struct label *find_label(struct reader *reader, const char *text)
{
	struct label **found =
		tfind(&(struct label){ .text = text }, &reader->label_tree, compare_labels);
	struct label *label;

	if (found)
		return *found;
	if (reader->label_count == MAX_LABELS || reader->label_bytes >= MAX_LABEL_BYTES)
		return &other_label;
	label = arena_alloc(&reader->labels, sizeof(*label));
	if (!label)
		return NULL;
	*label = (struct label){ ++reader->label_count, arena_strdup(&reader->labels, text) };
	reader->label_bytes += strlen(text);
	if (reader->labels.failed || !tsearch(label, &reader->label_tree, compare_labels))
		return NULL;
	return label;
}

static struct wire_record next_record(struct cuda_process *process)
{
	return *(volatile struct wire_record *)&process->ring
			->records[process->read++ % WIRE_RECORDS];
}

static int take_name(struct pass *pass, const struct wire_record *record)
{
	char text[WIRE_NAME_BYTES + sizeof(*record)];
	struct cuda_process *process = pass->process;
	const struct label *label;

	if (record->name >= WIRE_NAMES || record->bytes > WIRE_NAME_BYTES ||
	    wire_text_records(record->bytes) > pass->written - process->read)
		return REJECTED;
	for (size_t at = 0; at < record->bytes; at += sizeof(*record)) {
		const struct wire_record part = next_record(process);

		memcpy(text + at, &part, sizeof(part));
	}
	text[record->bytes] = '\0';
	label = find_label(pass->reader, text);
	if (!label || !vec_extend(&process->names, record->name + 1U))
		return -ENOMEM;
	process->names.items[record->name] = label;
	return TAKEN;
}

static const struct label *label_of(const struct pass *pass, const struct wire_record *record)
{
	const struct cuda_process *process = pass->process;

	if (process->is_own)
		return &other_label;
	return record->name < process->names.count ? process->names.items[record->name] : NULL;
}

/* This also refuses the 0 of a job that CUPTI could not time. */
static bool is_during_run(const struct pass *pass, uint64_t time_ns)
{
	return time_ns > sub_u64(pass->reader->began_ns, CLOCK_SLACK_NS) &&
	       time_ns <= pass->now_ns + CLOCK_SLACK_NS;
}

static struct cuda_card *card_by_uuid(struct reader *reader, const uint8_t *bytes)
{
	char uuid[sizeof(reader->cards.items->uuid)], *end = stpcpy(uuid, "GPU");

	for (size_t i = 0; i < WIRE_UUID_BYTES; i++)
		end += sprintf(end, !i || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
			       read_once(bytes[i]));
	vec_for_each(card, &reader->cards)
		if (streq(card->uuid, uuid))
			return card;
	return NULL;
}

/* Finds the card of @record, and the process's usage of it. */
static int find_usage(struct pass *pass, const struct wire_record *record, struct cuda_card **card,
		      struct cuda_usage **usage)
{
	struct cuda_process *process = pass->process;
	struct reader *reader = pass->reader;
	struct cuda_card **known;

	if (record->device >= WIRE_DEVICES)
		return REJECTED;
	known = &process->devices[record->device];
	if (!*known && reader->cards.count == 1)
		*known = reader->cards.items;
	if (!*known && !read_once(process->ring->devices[record->device].known))
		return pass->is_last ? REJECTED : TOO_EARLY;
	if (!*known)
		*known = card_by_uuid(reader, process->ring->devices[record->device].uuid);
	if (!*known)
		return REJECTED;
	if (!vec_extend(&process->usage, reader->cards.count))
		return -ENOMEM;
	*card = *known;
	*usage = &process->usage.items[*known - reader->cards.items];
	return TAKEN;
}

static enum cuda_engine engine_of(const struct wire_record *job)
{
	return job->kind == WIRE_KERNEL ? CUDA_COMPUTE : CUDA_COPY;
}

static bool add_job(struct cuda_usage *usage, const struct wire_record *job)
{
	usage->jobs++;
	if (job->queued_ns) {
		usage->wait_ns += job->start_ns - job->queued_ns;
		usage->has_waits = true;
	}
	return coverage_add(&usage->engines[engine_of(job)], job->start_ns, job->end_ns);
}

static void deliver_job(struct pass *pass, const struct cuda_job *sent)
{
	const struct wire_record *record = &sent->record;
	const struct cuda_process *process = pass->process;
	struct reader *reader = pass->reader;
	const struct drmscope_job job = {
		.device = sent->card->id,
		.ring = pass->ring_name,
		.engine = cuda_engine_name(engine_of(record)),
		.name = process->name,
		.context = record->context,
		.seqno = ++reader->last_seqno,
		.queued_ns = record->queued_ns ? record->queued_ns - reader->clock_offset_ns : 0,
		.run_ns = record->start_ns - reader->clock_offset_ns,
		.started_ns = record->start_ns - reader->clock_offset_ns,
		.done_ns = record->end_ns - reader->clock_offset_ns,
		.pid = process->pid,
		.watched = true,
		.local_pid = process->pid,
		.uid = DRMSCOPE_NO_UID,
		.overlaps = true,
		.label = sent->label->text,
		.label_index = sent->label->index,
	};

	if (!pass->ring_name[0] || pass->stream != record->stream)
		snprintf(pass->ring_name, sizeof(pass->ring_name),
			 "stream %" PRIu32 " (%s %" PRIu32 ")", record->stream, process->name,
			 process->pid);
	pass->stream = record->stream;
	reader->receive_job(reader->job_context, &job);
}

static int take_job(struct pass *pass, struct wire_record *job)
{
	const struct label *label = label_of(pass, job);
	struct cuda_usage *usage;
	struct cuda_card *card;
	int result;

	if (!label || !is_during_run(pass, job->start_ns) || !is_during_run(pass, job->end_ns) ||
	    job->end_ns < job->start_ns)
		return REJECTED;
	/* One time is the CPU's and the other the GPU's, so they can be slightly out of order. */
	job->queued_ns =
		is_during_run(pass, job->queued_ns) ? min_u64(job->queued_ns, job->start_ns) : 0;
	result = find_usage(pass, job, &card, &usage);
	if (result != TAKEN || !card->watched)
		return result;
	return vec_append(&pass->reader->jobs, ((struct cuda_job){ *job, label, card })) ? TAKEN :
											   -ENOMEM;
}

static int earliest_job_first(const void *a, const void *b)
{
	const struct cuda_job *first = a, *second = b;

	return (first->record.start_ns > second->record.start_ns) -
	       (first->record.start_ns < second->record.start_ns);
}

/* CUPTI's records come in no order, and a trace would need a lane for each step back. */
static int count_jobs(struct pass *pass)
{
	struct reader *reader = pass->reader;

	if (reader->jobs.count)
		qsort(reader->jobs.items, reader->jobs.count, sizeof(struct cuda_job),
		      earliest_job_first);
	vec_for_each(job, &reader->jobs) {
		if (!add_job(&pass->process->usage.items[job->card - reader->cards.items],
			     &job->record) ||
		    !add_job(&job->card->usage, &job->record))
			return -ENOMEM;
		if (reader->receive_job)
			deliver_job(pass, job);
	}
	return 0;
}

static int take_memory(struct pass *pass, const struct wire_record *record)
{
	int64_t bytes = record->kind == WIRE_ALLOCATION ? record->bytes : -record->bytes;
	struct cuda_usage *usage;
	struct cuda_card *card;
	int result;

	if (record->bytes > MAX_ALLOCATION)
		return REJECTED;
	result = find_usage(pass, record, &card, &usage);
	/* A pool of memory need not belong to any device, and no job is lost with it. */
	if (result != TAKEN)
		return result == REJECTED ? TAKEN : result;
	if (!peak_add(&usage->memory, record->start_ns, bytes) ||
	    !peak_add(&card->usage.memory, record->start_ns, bytes))
		return -ENOMEM;
	return TAKEN;
}

static void deliver_range(const struct reader *reader, const struct cuda_process *process,
			  const struct open_range *open, uint64_t end_ns)
{
	const struct drmscope_range range = {
		.label = open->label->text,
		.label_index = open->label->index,
		.name = process->name,
		.begin_ns = open->begin_ns - reader->clock_offset_ns,
		.end_ns = end_ns ? max_u64(end_ns, open->begin_ns) - reader->clock_offset_ns : 0,
		.pid = process->pid,
	};

	if (reader->receive_range)
		reader->receive_range(reader->range_context, &range);
}

static int begin_range(struct pass *pass, const struct wire_record *record)
{
	const struct open_range range = { record->range, record->start_ns, label_of(pass, record) };
	struct cuda_process *process = pass->process;

	if (!range.label || !is_during_run(pass, range.begin_ns))
		return REJECTED;
	if (process->ranges.count == MAX_OPEN_RANGES)
		return TAKEN;
	if (!vec_append(&process->ranges, range))
		return -ENOMEM;
	deliver_range(pass->reader, process, &range, 0);
	return TAKEN;
}

static int end_range(struct pass *pass, const struct wire_record *record)
{
	struct cuda_process *process = pass->process;

	if (!is_during_run(pass, record->start_ns))
		return REJECTED;
	for (size_t i = 0; i < process->ranges.count; i++) {
		if (process->ranges.items[i].id == record->range) {
			deliver_range(pass->reader, process, &process->ranges.items[i],
				      record->start_ns);
			vec_remove(&process->ranges, i);
			break;
		}
	}
	return TAKEN;
}

static int take_record(struct pass *pass)
{
	struct wire_record record = next_record(pass->process);

	switch (record.kind) {
	case WIRE_NAME:
		return take_name(pass, &record);
	case WIRE_KERNEL:
	case WIRE_COPY:
		return take_job(pass, &record);
	case WIRE_ALLOCATION:
	case WIRE_RELEASE:
		return take_memory(pass, &record);
	case WIRE_RANGE_BEGIN:
		return begin_range(pass, &record);
	case WIRE_RANGE_END:
		return end_range(pass, &record);
	default:
		return REJECTED;
	}
}

static int read_ring(struct pass *pass)
{
	struct cuda_process *process = pass->process;
	struct wire_ring *ring = process->ring;

	/* The state comes first, so that all records of a process that has finished are in view. */
	process->state = read_once(ring->state);
	process->cupti_error = read_once(ring->cupti_error);
	process->lost = max_u64(process->lost, read_once(ring->lost));
	pass->written = read_once(ring->written);
	pass->is_last |= process->state == WIRE_FINISHED;
	if (pass->written - process->read > WIRE_RECORDS) {
		process->rejected++;
		return 0;
	}
	/* Waiting any longer for a device would cost the records of the others. */
	pass->is_last |= pass->written - process->read > WIRE_RECORDS / 2;
	pass->reader->jobs.count = 0;
	while (process->read != pass->written) {
		int result = take_record(pass);

		if (result < 0)
			return result;
		if (result == TOO_EARLY) {
			process->read--;
			break;
		}
		process->rejected += result == REJECTED;
	}
	if (!process->is_own)
		__atomic_store_n(&ring->read, process->read, __ATOMIC_RELEASE);
	return count_jobs(pass);
}

int reader_read(struct reader *reader, struct cuda_process *process, uint64_t now_ns)
{
	return read_ring(&(struct pass){ .reader = reader, .process = process, .now_ns = now_ns });
}

int reader_finish(struct reader *reader, struct cuda_process *process, uint64_t now_ns)
{
	struct pass pass = {
		.reader = reader, .process = process, .now_ns = now_ns, .is_last = true
	};
	uint64_t ended_ns = read_once(process->ring->finished_ns);
	int err = read_ring(&pass);

	if (!is_during_run(&pass, ended_ns))
		ended_ns = now_ns;
	vec_for_each(range, &process->ranges)
		deliver_range(reader, process, range, ended_ns);
	for (size_t i = 0; i < process->usage.count; i++) {
		struct cuda_usage *usage = &process->usage.items[i];
		int64_t held_bytes = peak_shrink(&usage->memory);

		if (held_bytes > 0 &&
		    !peak_add(&reader->cards.items[i].usage.memory, ended_ns, -held_bytes))
			err = -ENOMEM;
		for (enum cuda_engine engine = 0; engine < CUDA_ENGINES; engine++)
			coverage_shrink(&usage->engines[engine]);
	}
	vec_free(&process->names);
	vec_free(&process->ranges);
	return err;
}

static void clear_usage(struct cuda_usage *usage)
{
	for (enum cuda_engine engine = 0; engine < CUDA_ENGINES; engine++)
		vec_free(&usage->engines[engine].spans);
	vec_free(&usage->memory.changes);
	*usage = (struct cuda_usage){ 0 };
}

void reader_restart(struct reader *reader, uint64_t now_ns)
{
	vec_for_each(process, &reader->processes) {
		vec_for_each(usage, &process->usage)
			clear_usage(usage);
		vec_free(&process->usage);
		vec_free(&process->names);
		vec_free(&process->ranges);
	}
	vec_free(&reader->processes);
	vec_for_each(card, &reader->cards)
		clear_usage(&card->usage);
	reader->began_ns = now_ns;
}

/* The arena holds the labels. */
static void keep_label(void *label)
{
	(void)label;
}

void reader_free(struct reader *reader)
{
	reader_restart(reader, 0);
	vec_free(&reader->cards);
	vec_free(&reader->jobs);
	tdestroy(reader->label_tree, keep_label);
	arena_free(&reader->labels);
}
