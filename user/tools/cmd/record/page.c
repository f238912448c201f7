// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cmd/record/record.h"
#include "common/values.h"
#include "format/result.h"

void page_free(struct page *page)
{
	job_totals_free(&page->jobs);
	sensor_stats_free(&page->sensors);
	timeline_free(&page->timeline);
	result_free(&page->result);
}

static void observe_job(void *context, const struct drmscope_job *job)
{
	struct page *page = context;

	if (job->label)
		job_totals_add_times(&page->jobs, job);
	else
		job_totals_add(&page->jobs, job);
}

void page_add_cuda(struct page *page, struct nvidia_cards *cards,
		   const struct drmscope_record *totals)
{
	vec_for_each(card, &cards->cards) {
		const struct drmscope_record *jobs = nvidia_card_jobs(card, totals);
		const char *why = nvidia_card_why_upper_bound(cards, card, totals);

		if (!jobs)
			continue;
		job_totals_add_device(&page->jobs, jobs);
		if (why)
			result_note(&page->result, "GPU time is an upper bound, because %s", why);
	}
}

static void observe_snapshot(void *context, const struct session_snapshot *snapshot)
{
	struct page *page = context;

	for_each_record(device, snapshot->report, DRMSCOPE_SCOPE_DEVICE) {
		const struct drmscope_value *jobs = drmscope_record_get(device, DRMSCOPE_JOBS);

		if (jobs && jobs->reason == DRMSCOPE_VALID)
			page->tracing = figure_of(0);
		else if (jobs && !figure_is_valid(&page->tracing) && !page->tracing.detail)
			page->tracing.detail =
				arena_strdup(&page->result.series.arena, jobs->detail);
	}
	sensor_stats_add(&page->sensors, snapshot);
}

void page_init(struct page *page, struct session *session, char *const *argv)
{
	struct series *series = &page->result.series;

	*page = (struct page){ .result = { .is_recording = true, .timeline = &page->timeline } };
	series_describe(series, argv);
	job_totals_init(&page->jobs, series, vec_add(&series->runs));
	sensor_stats_init(&page->sensors, series, &page->timeline);
	session_observe(session, &(struct session_observer){ .context = page,
							     .job = observe_job,
							     .snapshot = observe_snapshot });
}

/*
 * Every card is part of a recording, whether or not it had work. The cards' own busy times also
 * have the work that no job shows.
 */
static void add_cards(struct page *page, struct run *run)
{
	struct figure *busy = &run->figures[ANY_BUSY];

	*busy = (struct figure){ .detail = "no card's busy time could be read" };
	vec_for_each(card, &page->timeline.cards) {
		const struct point all = time_series_summary(
			timeline_series(&page->timeline, card->id, DRMSCOPE_BUSY_PERCENT));

		if (all.weight_ns)
			*busy = figure_of(fmax(busy->value, all.mean));
		series_add_card(&page->result.series, run, card->id);
	}
	sensor_stats_report(&page->sensors, run);
}

bool page_save(struct page *page, const char *path, const struct builder *builder)
{
	uint64_t dropped_jobs = session_dropped_jobs(builder->session);
	const char *why_no_jobs = builder->why_no_watch;
	struct measure_result *result = &page->result;
	struct run *run = page->jobs.run;
	const char *bypassed = NULL;
	char text[STALL_TEXT_BYTES];
	bool has_jobs = run->figures[JOBS].value > 0;

	job_totals_finish(&page->jobs);
	run->status = STATUS_UNKNOWN;
	run->figures[WALL_TIME] = figure_of(page->timeline.length_ns);
	vec_for_each(card, &page->sensors.cards)
		if (card->bypassed || (card->untraced && card->busy_ns.value))
			bypassed = card->card.id;
	run->figures[CPU_TIME] = run->figures[OTHERS_GPU_TIME] =
		(struct figure){ .detail = "a recording counts every process" };
	if (!figure_is_valid(&page->tracing))
		why_no_jobs = figure_detail(&page->tracing);
	if (builder->gaps)
		result_note(result, "jobs may be missing, since the recording had a gap");
	if (builder->lost_events)
		result_note(result, "the kernel lost events, so jobs may be missing");
	if (dropped_jobs)
		result_note(result,
			    "%" PRIu64 " job%s dropped, and only any_busy includes that work",
			    dropped_jobs, dropped_jobs == 1 ? " was" : "s were");
	if (why_no_jobs && !has_jobs) {
		run_set_unavailable(run, SUM_OF_JOBS | PERCENTILE, DRMSCOPE_NO_SUCH_READING,
				    why_no_jobs);
	} else if (bypassed) {
		result_note(result,
			    "work on %s bypasses the scheduler, and only any_busy includes it",
			    bypassed);
		if (!has_jobs)
			run->figures[GPU_TIME] =
				(struct figure){ .detail = "the work bypasses the scheduler" };
	}
	run_set_busy(run);
	add_cards(page, run);
	if (page->jobs.has_forgotten)
		result_note(result,
			    "there were too many processes to keep all apart, so some early jobs "
			    "of a listed process may be under \"other\"");
	for (size_t place = 0; stalls_longest_text(text, builder, place); place++)
		*vec_add(&result->longest_waits) = arena_strdup(&result->series.arena, text);
	need_memory(!result->series.arena.failed);
	return result_save(path, FORMAT_HTML, result);
}
