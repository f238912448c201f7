// SPDX-License-Identifier: MIT
/* Gathering a recording, which has no result, into the form of a single run. */
#include "cmd/record/page.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "common/values.h"
#include "format/export.h"
#include "format/html_parts.h"
#include "session/sensor_stats.h"
#include "stats/histogram.h"
#include "stats/timeline.h"

#define MAX_PROCESSES 256

struct process {
	char name[16];
	const char *device;
	uint32_t pid;
	uint64_t jobs;
	uint64_t busy_ns;
};

struct card {
	const char *id;
	uint64_t busy_ns;
};

struct html_recording {
	struct measure_result result;
	struct timeline timeline;
	struct sensor_stats sensing;
	bool has_begun;
	struct figure tracing;	 /* valid once a card's jobs have been countable */
	const char *why_omitted; /* NULL unless the jobs are */
	uint64_t errors;
	uint64_t wait_ns;
	struct histogram jobs;
	struct histogram waits;
	VEC(struct card) cards;
	struct process processes[MAX_PROCESSES];
	size_t process_count;
	bool has_folded;
};

struct html_recording *html_recording_new(char *const *argv)
{
	struct html_recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return NULL;
	series_describe(&recording->result.series, argv);
	recording->result.timeline = &recording->timeline;
	recording->sensing.series = &recording->result.series;
	return recording;
}

void html_recording_free(struct html_recording *recording)
{
	if (!recording)
		return;
	vec_free(&recording->cards);
	histogram_clear(&recording->jobs);
	histogram_clear(&recording->waits);
	sensor_stats_free(&recording->sensing);
	timeline_free(&recording->timeline);
	result_free(&recording->result);
	free(recording);
}

void html_recording_add_note(struct html_recording *recording, const char *note)
{
	if (recording)
		series_add_new_word(&recording->result.series, &recording->result.notes, note);
}

void html_recording_omit_jobs(struct html_recording *recording, const char *why)
{
	if (recording)
		recording->why_omitted = why;
}

static void note_tracing(struct html_recording *recording, const struct drmscope_record *report)
{
	struct figure *tracing = &recording->tracing;

	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);

		if (jobs && jobs->reason == DRMSCOPE_VALID)
			*tracing = figure_of(0);
		else if (jobs && !figure_is_valid(tracing) && !tracing->detail)
			tracing->detail =
				arena_strdup(&recording->result.series.arena, jobs->detail);
	}
}

void html_recording_add_report(struct html_recording *recording,
			       const struct drmscope_record *report)
{
	bool first = recording && !recording->has_begun;

	if (!recording)
		return;
	recording->has_begun = true;
	note_tracing(recording, report);
	if (sensor_stats_add(&recording->sensing, report, first ? SENSE_BEFORE : SENSE_DURING) ||
	    (first ? timeline_prepare : timeline_add)(&recording->timeline, report))
		recording->result.series.arena.failed = true;
}

static struct card *card_named(struct html_recording *recording, const char *id)
{
	struct card *added;

	vec_for_each(card, &recording->cards)
		if (streq(card->id, id))
			return card;
	added = vec_push(&recording->cards);
	if (added)
		added->id = arena_strdup(&recording->result.series.arena, id);
	else
		recording->result.series.arena.failed = true;
	return added;
}

static int busiest_first(const void *a, const void *b)
{
	const struct process *first = a, *second = b;

	return (first->busy_ns < second->busy_ns) - (first->busy_ns > second->busy_ns);
}

static void sort_processes(struct html_recording *recording)
{
	qsort(recording->processes, recording->process_count, sizeof(struct process),
	      busiest_first);
}

static struct process *process_of(struct html_recording *recording, const struct card *card,
				  const struct drmscope_job *job)
{
	struct process *process = recording->processes;

	for (; process < recording->processes + recording->process_count; process++)
		if (process->pid == job->pid && process->device == card->id &&
		    !strncmp(process->name, job->name, sizeof(process->name) - 1))
			return process;
	/* Half goes at once, so that a newcomer has time to earn its place. */
	if (recording->process_count == MAX_PROCESSES) {
		sort_processes(recording);
		recording->process_count /= 2;
		recording->has_folded = true;
	}
	process = &recording->processes[recording->process_count++];
	*process = (struct process){ .device = card->id, .pid = job->pid };
	copy_text(process->name, sizeof(process->name), job->name);
	return process;
}

void html_recording_add_job(struct html_recording *recording, const struct drmscope_job *job)
{
	struct card *card = recording ? card_named(recording, job->device) : NULL;
	uint64_t busy_ns = sub_u64(job->done_ns, job->started_ns);
	uint64_t wait_ns = sub_u64(job->started_ns, job->queued_ns);
	struct process *process;

	if (!card)
		return;
	if (!histogram_add(&recording->jobs, busy_ns) || !histogram_add(&recording->waits, wait_ns))
		recording->result.series.arena.failed = true;
	recording->errors += job->failed;
	recording->wait_ns += wait_ns;
	card->busy_ns += busy_ns;
	process = process_of(recording, card, job);
	process->busy_ns += busy_ns;
	process->jobs++;
}

static void add_job_figures(struct html_recording *recording, struct figure *figures)
{
	struct series *series = &recording->result.series;

	if (recording->why_omitted && figure_is_valid(&recording->tracing))
		recording->tracing = (struct figure){ .detail = recording->why_omitted };
	if (!recording->jobs.count && !figure_is_valid(&recording->tracing)) {
		for (enum quantity quantity = GPU_TIME; quantity <= WAIT_P99; quantity++)
			figures[quantity] = recording->tracing;
		return;
	}
	figures[GPU_TIME] = figure_of(0);
	vec_for_each(card, &recording->cards)
		figures[GPU_TIME].value += card->busy_ns;
	figures[JOBS] = figure_of(recording->jobs.count);
	figures[ERRORS] = figure_of(recording->errors);
	figures[WAIT_TIME] = figure_of(recording->wait_ns);
	series_clear_job_times(series);
	series_add_job_times(series, &recording->jobs, &recording->waits, figures);
}

/* Every card is part of a recording, whether or not it had work. */
static bool add_cards(struct html_recording *recording, struct run *run)
{
	struct figure *busy = &run->figures[BUSY];

	*busy = (struct figure){ .detail = "no card's busy time could be read" };
	vec_for_each(sensed, &recording->timeline.cards) {
		const struct point all = time_series_summary(
			timeline_series(&recording->timeline, sensed->id, DRMSCOPE_BUSY_PERCENT));

		if (all.weight_ns)
			*busy = figure_of(fmax(busy->value, all.mean));
		card_named(recording, sensed->id);
	}
	vec_for_each(card, &recording->cards) {
		const struct run_card used = { .id = card->id, .gpu_time_ns = card->busy_ns };

		if (!vec_append(&run->cards, used))
			return false;
	}
	return true;
}

static bool add_processes(struct html_recording *recording, struct run *run)
{
	sort_processes(recording);
	for (size_t i = 0; i < recording->process_count; i++) {
		const struct process *process = &recording->processes[i];
		const struct run_process listed = {
			.name = process->name,
			.device = process->device,
			.pid = process->pid,
			.jobs = process->jobs,
			.gpu_time_ns = process->busy_ns,
		};

		if (!vec_append(&run->processes, listed))
			return false;
	}
	return true;
}

static void write_page(FILE *out, const struct measure_result *result)
{
	html_write_page(out, result, "record", "every process of the machine");
}

/* The notes on what is missing last only for this page, since a later one has other counts. */
static int export_page(struct html_recording *recording, struct run *run, const char *path,
		       uint64_t dropped_jobs)
{
	struct measure_result *result = &recording->result;
	size_t lasting_notes = result->notes.count;
	int err;

	if (dropped_jobs)
		result_note(result,
			    "%" PRIu64 " jobs were dropped, and of the figures only busy has them",
			    dropped_jobs);
	if (run->bypass && figure_is_valid(&run->figures[JOBS])) {
		result_note(
			result,
			"work on %s bypasses the scheduler, and of the figures only busy has it",
			run->bypass);
		if (!recording->jobs.count)
			run->figures[GPU_TIME] =
				(struct figure){ .detail = "the work bypasses the scheduler" };
	}
	if (recording->has_folded)
		html_recording_add_note(recording,
					"there were too many processes to keep apart, so some of a "
					"listed one's early jobs may be under \"other\"");
	err = result->series.arena.failed ? -ENOMEM : export_write(path, write_page, result);
	result->notes.count = lasting_notes;
	return err;
}

int html_recording_write(struct html_recording *recording, const char *path, uint64_t dropped_jobs)
{
	struct series *series = &recording->result.series;
	struct run *run = vec_push(&series->runs);
	int err = -ENOMEM;

	if (!run)
		return err;
	run->status = STATUS_UNKNOWN;
	add_job_figures(recording, run->figures);
	run->figures[WALL_TIME] = figure_of(recording->timeline.length_ns);
	run->figures[OTHERS_GPU_TIME].detail = "a recording counts every process";
	if (add_cards(recording, run) && add_processes(recording, run)) {
		sensor_stats_report(&recording->sensing, run);
		err = export_page(recording, run, path, dropped_jobs);
	}
	run_free(run);
	vec_free(&series->runs);
	return err;
}
