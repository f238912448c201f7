// SPDX-License-Identifier: MIT
#include "base/phases.h"

#include "base/text.h"

/* Of one source. Beyond this the older half is forgotten. */
#define MAX_TRANSITIONS (1U << 18)
#define MARKS		0
#define ANY_PROCESS	UINT32_MAX

struct transition {
	uint64_t time_ns;
	size_t phase;
};

/* The marks, or the ranges of one process. */
struct phase_source {
	uint32_t pid;			    /* or MARKS */
	VEC(struct transition) transitions; /* in order of time */
	VEC(struct transition) open_ranges; /* several, if threads have one each */
};

static void free_sources(struct phase_log *log)
{
	vec_for_each(source, &log->sources) {
		vec_free(&source->transitions);
		vec_free(&source->open_ranges);
	}
	vec_free(&log->sources);
}

bool phase_log_begin(struct phase_log *log, uint64_t time_ns)
{
	free_sources(log);
	log->phases.count = log->forgotten_ns = 0;
	log->current = NO_PHASE;
	log->now_ns = time_ns;
	log->end_ns = UINT64_MAX;
	log->has_too_many = log->has_lost_jobs = false;
	return vec_append(&log->phases, (struct phase){ .name = "" });
}

void phase_log_end(struct phase_log *log, uint64_t time_ns)
{
	struct phase *last = &log->phases.items[log->current];

	last->wall_ns = sub_u64(last->wall_ns, sub_u64(log->now_ns, time_ns));
	log->end_ns = time_ns;
}

void phase_log_free(struct phase_log *log)
{
	free_sources(log);
	vec_free(&log->phases);
	arena_free(&log->arena);
}

static size_t phase_named(struct phase_log *log, const char *given)
{
	char whole[DRMSCOPE_MARK_MAX + 1];
	struct arena scratch = { 0 };
	size_t index = 0;
	const char *name;

	copy_text(whole, sizeof(whole), given);
	name = name_as_saved(&scratch, whole);
	while (index < log->phases.count && !streq(log->phases.items[index].name, name))
		index++;
	if (index == log->phases.count && index > MAX_PHASES && !words_have(&log->named, name) &&
	    !words_have(&log->skipped, name)) {
		log->has_too_many = true;
		index = NO_PHASE;
	} else if (index == log->phases.count) {
		const struct phase added = { .name = arena_strdup(&log->arena, name),
					     .skipped = words_have(&log->skipped, name) };

		if (!vec_append(&log->phases, added)) {
			log->out_of_memory = true;
			index = NO_PHASE;
		}
	}
	log->out_of_memory |= scratch.failed || log->arena.failed;
	arena_free(&scratch);
	return index;
}

/* NULL if memory ran out. */
static struct phase_source *source_of(struct phase_log *log, uint32_t pid)
{
	struct phase_source *added;

	vec_for_each(source, &log->sources)
		if (source->pid == pid)
			return source;
	added = vec_push(&log->sources);
	if (added)
		added->pid = pid;
	else
		log->out_of_memory = true;
	return added;
}

static size_t count_until(const struct phase_source *source, uint64_t time_ns)
{
	size_t low = 0, high = source->transitions.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (source->transitions.items[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_transition(struct phase_log *log, struct phase_source *source,
			   struct transition transition)
{
	struct transition *items = source->transitions.items;
	size_t at;

	if (source->transitions.count == MAX_TRANSITIONS) {
		source->transitions.count /= 2;
		memcpy(items, items + MAX_TRANSITIONS / 2, MAX_TRANSITIONS / 2 * sizeof(*items));
		log->forgotten_ns = max_u64(log->forgotten_ns, items->time_ns);
	}
	at = count_until(source, transition.time_ns);
	if (!vec_append(&source->transitions, transition)) {
		log->out_of_memory = true;
		return;
	}
	items = source->transitions.items;
	memmove(items + at + 1, items + at, (source->transitions.count - 1 - at) * sizeof(*items));
	items[at] = transition;
}

size_t phase_log_add_mark(struct phase_log *log, uint64_t time_ns, const char *name)
{
	size_t phase = phase_named(log, name);
	struct phase_source *marks = source_of(log, MARKS);

	if (marks)
		add_transition(log, marks, (struct transition){ time_ns, phase });
	return phase;
}

void phase_log_add_range(struct phase_log *log, const struct drmscope_range *range)
{
	const struct transition begin = { range->begin_ns, phase_named(log, range->label) };
	struct phase_source *source = source_of(log, range->pid);
	struct transition latest = { 0 };

	if (!source)
		return;
	if (!range->end_ns) {
		log->out_of_memory |= !vec_append(&source->open_ranges, begin);
		add_transition(log, source, begin);
		return;
	}
	for (size_t i = source->open_ranges.count; i--;) {
		const struct transition open = source->open_ranges.items[i];

		if (open.time_ns == begin.time_ns && open.phase == begin.phase)
			vec_remove(&source->open_ranges, i);
		else if (open.time_ns >= latest.time_ns)
			latest = open;
	}
	add_transition(log, source, (struct transition){ range->end_ns, latest.phase });
}

/* Also lowers @next_ns to the time of the next transition. */
static size_t phase_at(const struct phase_log *log, uint32_t pid, uint64_t time_ns,
		       uint64_t *next_ns)
{
	struct transition latest = { 0 };

	vec_for_each(source, &log->sources) {
		const struct transition *items = source->transitions.items;
		size_t count;

		if (pid != ANY_PROCESS && source->pid != MARKS && source->pid != pid)
			continue;
		count = count_until(source, time_ns);
		if (count < source->transitions.count)
			*next_ns = min_u64(*next_ns, items[count].time_ns);
		if (count && items[count - 1].phase != NO_PHASE &&
		    items[count - 1].time_ns >= latest.time_ns)
			latest = items[count - 1];
	}
	return latest.phase;
}

void phase_log_advance(struct phase_log *log, uint64_t time_ns)
{
	vec_for_each(phase, &log->phases)
		phase->recent_ns = 0;
	while (log->now_ns < time_ns) {
		uint64_t next_ns = time_ns;
		struct phase *phase;

		log->current = phase_at(log, ANY_PROCESS, log->now_ns, &next_ns);
		phase = &log->phases.items[log->current];
		phase->recent_ns += next_ns - log->now_ns;
		phase->wall_ns += sub_u64(min_u64(next_ns, log->end_ns), log->now_ns);
		log->now_ns = next_ns;
	}
}

size_t phase_log_find(struct phase_log *log, const struct drmscope_job *job)
{
	uint64_t time_ns = job->queued_ns ?: job->started_ns, next_ns = 0;

	log->has_lost_jobs |= time_ns < log->forgotten_ns;
	return phase_at(log, job->pid, time_ns, &next_ns);
}
