// SPDX-License-Identifier: MIT
#include "stats/series.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"

const char *const scope_names[SCOPE_KINDS] = { "tree", "cgroup", "device" };
const char *const run_accuracy_names[RUN_ACCURACIES] = { "exact", "upper_bound", "estimated" };

void series_describe(struct series *series, char *const *argv)
{
	struct utsname system;

	for (; argv && *argv; argv++)
		series_add_word(series, &series->command, *argv);
	series->time_ns = clock_ns(CLOCK_REALTIME);
	if (!uname(&system))
		series->kernel = arena_strdup(&series->arena, system.release);
}

void run_free(struct run *run)
{
	vec_for_each(phase, &run->phases)
		run_free(phase);
	vec_free(&run->phases);
	vec_free(&run->names_ns);
	vec_free(&run->cards);
	vec_free(&run->processes);
	vec_free(&run->kernels);
	vec_free(&run->engines_ns);
	vec_free(&run->blocks_percent);
	vec_free(&run->throttling);
}

void series_drop_run(struct series *series)
{
	run_free(&series->runs.items[--series->runs.count]);
}

void series_free(struct series *series)
{
	while (series->runs.count)
		series_drop_run(series);
	vec_free(&series->runs);
	vec_free(&series->command);
	vec_free(&series->skipped);
	series_clear_job_times(series);
	arena_free(&series->arena);
}

const char *series_printf(struct series *series, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = arena_vprintf(&series->arena, format, args);
	va_end(args);
	return text;
}

void series_add_word(struct series *series, word_list *words, const char *word)
{
	*vec_add(words) = arena_strdup(&series->arena, word);
}

void series_add_new_word(struct series *series, word_list *words, const char *word)
{
	if (!words_have(words, word))
		series_add_word(series, words, word);
}

double share_named(const share_list *shares, const char *name)
{
	vec_for_each(share, shares)
		if (streq(share->name, name))
			return share->value;
	return 0;
}

void series_add_share(struct series *series, share_list *shares, const char *name, double value)
{
	struct share share;
	size_t at = 0;

	while (at < shares->count && !streq(shares->items[at].name, name))
		at++;
	if (at == shares->count)
		vec_add(shares)->name = arena_strdup(&series->arena, name);
	share = shares->items[at];
	share.value += value;
	for (; at && shares->items[at - 1].value < share.value; at--)
		shares->items[at] = shares->items[at - 1];
	shares->items[at] = share;
}

const char *series_join(struct series *series, const word_list *words, const char *separator)
{
	size_t size = 1;
	char *text, *end;

	vec_for_each(word, words)
		size += strlen(*word) + strlen(separator);
	end = text = need_memory(arena_alloc(&series->arena, size));
	vec_for_each(word, words)
		end = stpcpy(stpcpy(end, word == words->items ? "" : separator), *word);
	return text;
}

struct run_card *series_add_card(struct series *series, struct run *run, const char *id)
{
	struct run_card *added;

	vec_for_each(card, &run->cards)
		if (streq(card->id, id))
			return card;
	added = vec_add(&run->cards);
	added->id = arena_strdup(&series->arena, id);
	return added;
}

void run_set_unavailable(struct run *run, unsigned int flags, enum drmscope_reason reason,
			 const char *detail)
{
	for_each_quantity(quantity, flags)
		run->figures[quantity] = (struct figure){ .reason = reason, .detail = detail };
}

void series_clear_job_times(struct series *series)
{
	histogram_clear(&series->job_times);
	histogram_clear(&series->waits);
}

enum run_accuracy series_accuracy(const struct series *series)
{
	enum run_accuracy worst = series->scope == SCOPE_DEVICE ? RUN_ESTIMATED : RUN_EXACT;

	vec_for_each(run, &series->runs)
		worst = max_u64(worst, run->accuracy);
	return worst;
}

const struct run_card *series_card(const struct series *series, const char *id)
{
	vec_for_each(run, &series->runs)
		vec_for_each(card, &run->cards)
			if (streq(card->id, id))
				return card;
	return NULL;
}

const char *figure_detail(const struct figure *figure)
{
	return figure->detail ? figure->detail : "it was not measured";
}
