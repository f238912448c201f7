// SPDX-License-Identifier: MIT
#include "session/nvidia_cards.h"

#include <inttypes.h>

#include "base/nvidia_counter.h"
#include "session/members.h"

/* Of the hardware's counter. */
#define REFRESH_NS (100 * NS_PER_MS)
/* The counter of an idle H200 showed 0.007 % of the time. */
#define IDLE_SHARE    0.0005
#define LEAST_WORK_NS (500 * NS_PER_US)

#define as_time(ns) quantity_format(GPU_TIME, ns).text

/* A process that NVML has listed. */
struct card_user {
	const char *instance;
	const char *name;
	uint32_t pid; /* 0 if it has none in our namespace */
	enum process_side
		side; /* may be unknown in a container, where NVML can give the host's pids */
	unsigned int sightings;
	bool is_listed; /* in the latest snapshot */
};

static const char *PRINTF_LIKE(2, 3) say(struct nvidia_cards *cards, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = arena_vprintf(&cards->arena, format, args);
	va_end(args);
	return text;
}

void nvidia_cards_free(struct nvidia_cards *cards)
{
	vec_for_each(card, &cards->cards)
		vec_free(&card->users);
	vec_free(&cards->cards);
	arena_free(&cards->arena);
}

static void add_user(struct nvidia_cards *cards, struct nvidia_card *card,
		     const struct drmscope_record *process, pid_t reaper)
{
	const char *instance = text_or(process, DRMSCOPE_INSTANCE, "");
	struct card_user *user = NULL;

	vec_for_each(known, &card->users)
		if (streq(known->instance, instance))
			user = known;
	if (!user) {
		user = vec_add(&card->users);
		user->instance = arena_strdup(&cards->arena, instance);
		user->name =
			arena_strdup(&cards->arena, text_or(process, DRMSCOPE_NAME, "unknown"));
		user->pid = u64_or(process, DRMSCOPE_PID, 0);
	}
	user->sightings++;
	user->is_listed = true;
	if (user->side == SIDE_UNKNOWN)
		user->side = side_of_pid(user->pid, reaper);
}

/*
 * A process that has left the card stays in the report. Its memory is 0, or query_failed if the
 * driver is late with the list. That of a listed process may be unknown.
 */
static bool is_on_card(const struct drmscope_record *process)
{
	const struct drmscope_value *memory =
		drmscope_record_get(process, DRMSCOPE_MEMORY_USED_BYTES);

	return streq(text_or(process, DRMSCOPE_KIND, ""), "process") &&
	       !is_true(process, DRMSCOPE_EXITED) &&
	       u64_or(process, DRMSCOPE_MEMORY_USED_BYTES,
		      !memory || memory->reason != DRMSCOPE_QUERY_FAILED);
}

static void add_users(struct nvidia_cards *cards, struct nvidia_card *card,
		      const struct drmscope_record *device, pid_t reaper)
{
	const struct drmscope_value *count =
		drmscope_record_get(device, DRMSCOPE_DRIVER_PROCESS_COUNT);

	if (count && count->reason != DRMSCOPE_VALID && !card->is_suspended && !card->why_no_users)
		card->why_no_users = arena_strdup(&cards->arena, count->detail);
	vec_for_each(user, &card->users)
		user->is_listed = false;
	for_each_record(process, device, DRMSCOPE_SCOPE_PROCESS)
		if (is_on_card(process))
			add_user(cards, card, process, reaper);
}

static void add_counter(struct nvidia_cards *cards, struct nvidia_card *card,
			const struct drmscope_record *device, double interval_ns, bool in_run)
{
	/* The total leaves out the time of a failed reading, or of one that was not taken. */
	static const struct figure interrupted = {
		.reason = DRMSCOPE_NO_PREVIOUS_READING,
		.detail =
			"it failed for part of the run, or was left unread so that the card could sleep",
	};
	bool is_sampled = !streq(text_or(device, DRMSCOPE_BUSY_ACCURACY, ""), "exact");
	const struct drmscope_value *busy = drmscope_record_get(device, DRMSCOPE_BUSY_NS);
	uint64_t total_ns = u64_or(device, DRMSCOPE_BUSY_NS, card->total_ns);

	/* Over so long an interval, the library cannot tell how many refreshes there were. */
	if (interval_ns > 9 * REFRESH_NS)
		card->doubt_ns += sub_u64(total_ns, card->total_ns) * (REFRESH_NS / interval_ns);
	card->total_ns = total_ns;
	card->is_suspended = streq(text_or(device, DRMSCOPE_STATE, ""), "suspended");
	if (busy && busy->reason == DRMSCOPE_VALID) {
		bool is_unbroken =
			figure_is_valid(&card->counted) &&
			(card->is_suspended || (valid_value(device, DRMSCOPE_BUSY_PERCENT) &&
						(card->is_sampled || !is_sampled)));

		card->counted = in_run && !is_unbroken ?
					interrupted :
					figure_of(sub_u64(total_ns, card->before_ns));
		card->is_sampled = is_sampled;
	} else if (busy && busy->reason != card->counted.reason) {
		card->counted =
			(struct figure){ .reason = busy->reason,
					 .detail = arena_strdup(&cards->arena, busy->detail) };
	}
}

static void begin_run(struct nvidia_card *card)
{
	card->before_ns = card->total_ns;
	card->counted.value = card->doubt_ns = 0;
	card->busy_before = card->busy_after;
	card->users.count = 0;
	card->why_no_users = NULL;
}

struct nvidia_card *nvidia_cards_find(const struct nvidia_cards *cards,
				      const struct drmscope_record *device)
{
	vec_for_each(card, &cards->cards)
		if (streq(card->id, text_or(device, DRMSCOPE_ID, "")))
			return card;
	return NULL;
}

void nvidia_cards_add(struct nvidia_cards *cards, const struct drmscope *monitor,
		      const struct drmscope_record *report, pid_t reaper)
{
	if (!reaper)
		cards->began_ns = monotonic_ns();
	for_each_record(device, report, DRMSCOPE_SCOPE_DEVICE) {
		struct nvidia_card *card = nvidia_cards_find(cards, device);
		const char *id = text_or(device, DRMSCOPE_ID, "");

		if (!card && !drmscope_runs_cuda(monitor, id))
			continue;
		if (!card) {
			card = vec_add(&cards->cards);
			card->id = arena_strdup(&cards->arena, id);
		}
		card->has_answered = valid_value(device, DRMSCOPE_SENSOR_AGE_NS);
		add_counter(cards, card, device, number_or_zero(report, DRMSCOPE_INTERVAL_NS),
			    reaper != 0);
		if (!reaper)
			begin_run(card);
		add_users(cards, card, device, reaper);
	}
	need_memory(!cards->arena.failed);
}

bool nvidia_cards_are_starting(const struct nvidia_cards *cards)
{
	vec_for_each(card, &cards->cards)
		if (!card->has_answered && !card->is_suspended)
			return true;
	return false;
}

uint64_t nvidia_cards_lag_ns(const struct nvidia_cards *cards)
{
	uint64_t lag_ns = 0;

	vec_for_each(card, &cards->cards)
		if (!card->is_suspended && (figure_is_valid(&card->counted) ||
					    card->counted.reason == DRMSCOPE_NO_PREVIOUS_READING))
			lag_ns =
				max_u64(lag_ns, card->is_sampled ? SAMPLES_LAG_NS : COUNTER_LAG_NS);
	return lag_ns;
}

void nvidia_cards_mark(struct nvidia_cards *cards)
{
	vec_for_each(card, &cards->cards)
		card->marked_ns = card->total_ns;
}

/*
 * In a container, NVML may not list the processes outside it, but the card's counter still shows
 * their work.
 */
void nvidia_cards_check_idle(struct nvidia_cards *cards)
{
	vec_for_each(card, &cards->cards)
		card->busy_after = sub_u64(card->total_ns, card->marked_ns) >= LEAST_WORK_NS;
}

const struct drmscope_record *nvidia_card_jobs(const struct nvidia_card *card,
					       const struct drmscope_record *traced)
{
	for_each_record(device, traced, DRMSCOPE_SCOPE_DEVICE)
		if (streq(text_or(device, DRMSCOPE_ID, ""), card->id))
			return device;
	return NULL;
}

static bool started_cuda(const struct drmscope_record *traced, uint32_t pid)
{
	for_each_record(process, traced, DRMSCOPE_SCOPE_PROCESS)
		if (u64_or(process, DRMSCOPE_PID, 0) == pid)
			return true;
	return false;
}

static size_t count_cuda_processes(const struct drmscope_record *traced)
{
	size_t count = 0;

	for_each_record(process, traced, DRMSCOPE_SCOPE_PROCESS)
		count++;
	return count;
}

/* How many of the command's processes may be listed under a pid that is not ours. */
static size_t count_unmatched(const struct nvidia_cards *cards,
			      const struct drmscope_record *traced)
{
	vec_for_each(card, &cards->cards)
		vec_for_each(user, &card->users)
			if (user->side == SIDE_COMMAND)
				return 0;
	return max_u64(count_cuda_processes(traced), 1);
}

/*
 * A process that was listed only once may have been the command's, and have exited before it was
 * looked up.
 */
static size_t count_strangers(const struct nvidia_card *card, const struct drmscope_record *traced)
{
	size_t count = 0;

	vec_for_each(user, &card->users)
		count += user->side == SIDE_UNKNOWN && !user->is_listed && user->sightings > 1 &&
			 !started_cuda(traced, user->pid);
	return count;
}

const char *nvidia_card_why_shared(struct nvidia_cards *cards, const struct nvidia_card *card,
				   const struct drmscope_record *traced)
{
	bool outlasted = false;

	vec_for_each(user, &card->users) {
		if (user->side == SIDE_COMMAND || started_cuda(traced, user->pid))
			continue;
		if (user->side == SIDE_NEIGHBOUR && !user->pid)
			return say(cards, "a process outside this pid namespace also had %s open",
				   card->id);
		if (user->side == SIDE_NEIGHBOUR)
			return say(cards, "%s (pid %" PRIu32 ") also had %s open", user->name,
				   user->pid, card->id);
		outlasted |= user->is_listed;
	}
	if (outlasted || count_strangers(card, traced) > count_unmatched(cards, traced))
		return say(cards, "a process that is not known to be the command's had %s open",
			   card->id);
	if (card->busy_before || card->busy_after)
		return say(cards, "%s was also busy while the command was not running", card->id);
	if (card->why_no_users)
		return say(cards, "the other users of %s are unknown: %s", card->id,
			   card->why_no_users);
	return NULL;
}

static double idle_ns(const struct nvidia_cards *cards)
{
	return IDLE_SHARE * (monotonic_ns() - cards->began_ns);
}

bool nvidia_card_worked(const struct nvidia_cards *cards, const struct nvidia_card *card)
{
	return figure_is_valid(&card->counted) && card->counted.value > idle_ns(cards);
}

bool nvidia_card_was_used(struct nvidia_cards *cards, const struct nvidia_card *card,
			  const struct drmscope_record *traced)
{
	vec_for_each(user, &card->users)
		if (user->side == SIDE_COMMAND || started_cuda(traced, user->pid) ||
		    (user->side == SIDE_UNKNOWN && !user->is_listed))
			return true;
	return nvidia_card_jobs(card, traced) ||
	       (nvidia_card_worked(cards, card) && !nvidia_card_why_shared(cards, card, traced));
}

/*
 * How far the card's counter may differ from complete records. Unlike them, it includes a few
 * milliseconds for each context that is set up, and the gaps between kernels that follow each other
 * closely.
 */
static double tolerance_ns(const struct nvidia_cards *cards, const struct nvidia_card *card,
			   const struct drmscope_record *traced)
{
	const struct drmscope_record *jobs = nvidia_card_jobs(card, traced);

	return idle_ns(cards) + card->doubt_ns + 2e3 * number_or_zero(jobs, DRMSCOPE_JOBS) +
	       (card->is_sampled ? 0.25 : 0.05) * number_or_zero(jobs, DRMSCOPE_BUSY_NS) +
	       (card->is_sampled ? 210e6 : 10e6) * count_cuda_processes(traced);
}

const char *nvidia_card_why_upper_bound(struct nvidia_cards *cards, const struct nvidia_card *card,
					const struct drmscope_record *traced)
{
	const char *why = nvidia_card_why_shared(cards, card, traced);
	uint64_t compute_ns = 0;

	/* The counter does not see the copy engines. */
	drmscope_record_u64(nvidia_card_jobs(card, traced), DRMSCOPE_ENGINES_NS, "compute",
			    &compute_ns);
	if (!why && figure_is_valid(&card->counted) && !card->is_sampled &&
	    compute_ns > card->counted.value + tolerance_ns(cards, card, traced))
		return say(cards, "the counter of %s shows only %s", card->id,
			   as_time(card->counted.value));
	return why;
}

static const char *why_card_incomplete(struct nvidia_cards *cards, const struct nvidia_card *card,
				       const struct drmscope_record *traced)
{
	double recorded_ns = number_or_zero(nvidia_card_jobs(card, traced), DRMSCOPE_BUSY_NS);
	size_t unmatched = count_unmatched(cards, traced);
	/* With the host's pids, a process too many may be the command's own, and untraced. */
	bool may_be_ours = !nvidia_card_why_shared(cards, card, traced) ||
			   (unmatched && count_strangers(card, traced) > unmatched);

	if (figure_is_valid(&card->counted) && !nvidia_card_worked(cards, card))
		return NULL;
	vec_for_each(user, &card->users)
		if (user->side == SIDE_COMMAND && !started_cuda(traced, user->pid))
			return say(cards,
				   "%s (pid %" PRIu32 ") used %s untraced, as a Vulkan or OpenGL "
				   "program does",
				   user->name, user->pid, card->id);
	if (!count_cuda_processes(traced) && nvidia_card_was_used(cards, card, traced))
		return say(cards, "%s was used untraced, as by a Vulkan or OpenGL program",
			   card->id);
	if (figure_is_valid(&card->counted) && may_be_ours &&
	    card->counted.value > recorded_ns + tolerance_ns(cards, card, traced))
		return say(cards, "the counter of %s shows %s of work, but the traced jobs only %s",
			   card->id, as_time(card->counted.value), as_time(recorded_ns));
	return NULL;
}

const char *nvidia_cards_why_incomplete(struct nvidia_cards *cards,
					const struct drmscope_record *traced)
{
	const struct drmscope_value *jobs = drmscope_record_get(traced, DRMSCOPE_JOBS);
	const char *why =
		jobs ? arena_strdup(&cards->arena, jobs->detail) : cards->why_not_injected;

	vec_for_each(card, &cards->cards)
		why = why ? why : why_card_incomplete(cards, card, traced);
	return why;
}
