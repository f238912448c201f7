// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "common/format.h"
#include "format/why.h"

#define BAR_WIDTH 60
/* A smaller part gets no section of details. */
#define NOTABLE_PERCENT 1

const struct part_style part_styles[PART_COUNT] = {
	[PART_RUNNING] = { "running_ns", "running", '#' },
	[PART_BEHIND] = { "behind_others_ns", "behind others", '=' },
	[PART_BLOCKED] = { "blocked_ns", "blocked", 'x' },
	[PART_STARVED] = { "starved_ns", "starved", '.' },
};

static const char *const activities[ACTIVITY_COUNT] = {
	[ACTIVITY_ON_CPU] = "on a CPU",
	[ACTIVITY_CPU_WAIT] = "waiting for a CPU",
	[ACTIVITY_IO] = "in I/O",
	[ACTIVITY_ASLEEP] = "asleep",
};

/* Returned by value, so that one call of printf() can take several. */
struct words {
	char text[WHY_TEXT_BYTES / 2];
};

static struct words PRINTF_LIKE(1, 2) words_of(const char *format, ...)
{
	struct words words;
	va_list args;

	va_start(args, format);
	vsnprintf(words.text, sizeof(words.text), format, args);
	va_end(args);
	return words;
}

/* In a sentence, a space comes before the unit. */
static struct words figure(enum drmscope_metric metric, double number)
{
	char buffer[FORMAT_BYTES];
	const char *text = format_figure(buffer, metric, number);
	int digits = strspn(text, "0123456789.-");

	return words_of("%.*s%s%s", digits, text, text[digits] ? " " : "", text + digits);
}

static struct words duration(uint64_t ns)
{
	return figure(DRMSCOPE_BUSY_NS, ns);
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

uint64_t job_time_to_realtime_ns(uint64_t time_ns)
{
	uint64_t offset_ns = time_namespace_offset_ns("monotonic");

	return time_ns + offset_ns + clock_ns(CLOCK_REALTIME) - monotonic_ns();
}

static struct words time_of_day(uint64_t time_ns)
{
	uint64_t realtime_ns = job_time_to_realtime_ns(time_ns);
	char buffer[FORMAT_BYTES];

	return words_of("%s.%03" PRIu64, format_local_time(buffer, realtime_ns, "%T"),
			realtime_ns % NS_PER_SEC / NS_PER_MS);
}

const char *user_name(uint32_t uid)
{
	const struct passwd *user = uid == UID_UNKNOWN ? NULL : getpwuid(uid);

	return user ? user->pw_name : NULL;
}

static struct words owner_words(const struct owner *owner, bool with_user)
{
	const char *user = with_user ? user_name(owner->uid) : NULL;

	if (!owner->pid && owner->uid != UID_UNKNOWN)
		return words_of("%s (in another pid namespace)", owner->name);
	if (!owner->pid)
		return words_of("[%s]", *owner->name ? owner->name : "unknown");
	if (user)
		return words_of("%s (pid %u, user %s)", owner->name, owner->pid, user);
	if (with_user && owner->uid != UID_UNKNOWN)
		return words_of("%s (pid %u, uid %u)", owner->name, owner->pid, owner->uid);
	return words_of("%s (pid %u)", owner->name, owner->pid);
}

const char *why_owner_text(char text[WHY_TEXT_BYTES], const struct owner *owner)
{
	snprintf(text, WHY_TEXT_BYTES, "%s", owner_words(owner, false).text);
	return text;
}

static struct words producer_words(const struct owner *producer, bool with_user)
{
	return *producer->name ? words_of("a job of %s", owner_words(producer, with_user).text) :
				 words_of("a fence of no known job");
}

static struct words ring_words(const struct wait_log *log, uint16_t index)
{
	const struct ring_history *ring = log->rings.items[index];

	vec_for_each(other, &log->rings)
		if (!streq((*other)->device, ring->device))
			return words_of("%s of %s", ring->name, ring->device);
	return words_of("%s", ring->name);
}

const char *why_wait_text(char text[WHY_TEXT_BYTES], const struct wait_log *log,
			  const struct wait *wait)
{
	struct words cause = words_of("with no other job seen on it");

	if (wait->cause == WAIT_DEPENDENCY)
		cause = words_of("for %s", producer_words(&wait->producer, false).text);
	else if (wait->cause == WAIT_OTHERS)
		cause = words_of("behind %s", owner_words(&wait->holder, false).text);
	else if (wait->cause == WAIT_OWN_JOBS)
		cause = words_of("behind its own jobs");
	snprintf(text, WHY_TEXT_BYTES, "%.20s at %.20s on %.160s, %s", duration(wait->wait_ns).text,
		 time_of_day(wait->queued_ns).text, ring_words(log, wait->ring).text, cause.text);
	return text;
}

/* Names the first culprit, and says so if others have a tenth of the time or more. */
static const char *mostly(const struct culprits *list, uint64_t total_ns)
{
	return 10 * list->items->ns < 9 * total_ns ? "mostly " : "";
}

static struct words behind_words(const struct why_report *report)
{
	const struct culprits *holders = &report->totals->holders;

	return words_of("waiting %sbehind %s on %s", mostly(holders, report->parts[PART_BEHIND].ns),
			owner_words(&holders->items->owner, report->names_users).text,
			ring_words(report->waits, holders->items->ring).text);
}

static struct words blocked_words(const struct why_report *report)
{
	const struct culprits *producers = &report->totals->producers;
	uint64_t blocked_ns = report->parts[PART_BLOCKED].ns;

	if (report->evicted_ns)
		return words_of("with its queues evicted from the card");
	if (!producers->count || 2 * producers->items->ns < blocked_ns)
		return words_of("blocked, with jobs queued but none executing");
	return words_of("blocked, waiting %sfor %s", mostly(producers, blocked_ns),
			producer_words(&producers->items->owner, report->names_users).text);
}

static const char *qualifier(const struct why_report *report, enum part part)
{
	if (streq(report->accuracy, "estimated"))
		return "about ";
	return part == PART_RUNNING && streq(report->accuracy, "upper_bound") ? "at most " : "";
}

const char *why_finding_text(char text[WHY_TEXT_BYTES], const struct why_report *report)
{
	enum part part =
		report->finding < FINDING_THROTTLED ? (enum part)report->finding : PART_RUNNING;
	const struct words subject = owner_words(&report->subject, false);
	uint64_t ns = report->parts[part].ns;
	struct words how;

	switch (report->finding) {
	case FINDING_NEIGHBOUR:
		how = behind_words(report);
		break;
	case FINDING_BLOCKED:
		how = blocked_words(report);
		break;
	case FINDING_STARVED:
		how = words_of("giving the GPU nothing to do");
		break;
	case FINDING_THROTTLED:
		how = words_of("running, and the card was throttled for %.0f %% of that",
			       percent(report->throttled.ns, ns));
		break;
	case FINDING_GPU_BOUND:
		how = words_of("running on the GPU, so its own jobs set its pace%s",
			       streq(report->accuracy, "upper_bound") ?
				       ", unless it took turns with another process" :
				       "");
		break;
	default:
		how = words_of("running on the GPU; what held it up in the rest cannot be told");
	}
	if (report->parts[part].reason != DRMSCOPE_VALID)
		snprintf(text, WHY_TEXT_BYTES, "Where the time of %s went cannot be told.",
			 subject.text);
	else
		snprintf(text, WHY_TEXT_BYTES, "%.128s spent %s%.0f %% of %.20s %s.", subject.text,
			 qualifier(report, part), percent(ns, report->wall_ns),
			 duration(report->wall_ns).text, how.text);
	return text;
}

static void PRINTF_LIKE(2, 3) put_line(FILE *out, const char *format, ...)
{
	char line[2 * WHY_TEXT_BYTES], safe[4 * sizeof(line)];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(out, "%s\n", text_escape(safe, sizeof(safe), line));
}

static const char *thread_kind(const struct why_report *report)
{
	return report->threads.are_submitters ? "submitting" : "main";
}

static void put_throttling(FILE *out, const struct why_report *report, const char *indent)
{
	double clock_hz = report->throttling.clock_hz, max_hz = report->throttling.max_clock_hz;

	put_line(out, "%s%s was held back by %s%s%s.", indent, report->throttling.card,
		 *report->throttling.causes ? report->throttling.causes :
					      "a limit that it does not name",
		 isnan(clock_hz) ?
			 "" :
			 words_of(", at %s", figure(DRMSCOPE_CLOCKS_HERTZ, clock_hz).text).text,
		 isnan(clock_hz + max_hz) ? "" :
					    words_of(" against its highest %s",
						     figure(DRMSCOPE_CLOCKS_HERTZ, max_hz).text)
						    .text);
}

static void put_evidence(FILE *out, const struct why_report *report)
{
	const struct wait *wait = report->waits->longest;
	const double *shares = report->threads.shares;
	uint64_t behind_ns = report->parts[PART_BEHIND].ns;
	enum activity main = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (shares[activity] > shares[main])
			main = activity;
	if ((report->finding == FINDING_NEIGHBOUR || report->finding == FINDING_BLOCKED) &&
	    wait->wait_ns)
		put_line(out, "Its longest wait was %s, at %s.", duration(wait->wait_ns).text,
			 time_of_day(wait->queued_ns).text);
	else if (report->finding == FINDING_STARVED && report->threads.samples)
		put_line(out, "For about %.0f %% of that time its %s threads were %s.",
			 100 * shares[main], thread_kind(report), activities[main]);
	else if (report->finding == FINDING_THROTTLED)
		put_throttling(out, report, "");
	/* A program that keeps a frame rate is starved by design, and stutters for another cause.
	 */
	if (report->finding != FINDING_NEIGHBOUR && behind_ns && 10 * behind_ns >= report->wall_ns)
		put_line(out, "It also spent %.0f %% %s.", percent(behind_ns, report->wall_ns),
			 behind_words(report).text);
}

void why_bar_widths(const struct why_report *report, int width, int widths[PART_COUNT])
{
	uint64_t sum_ns = 0;
	int drawn = 0;

	for (enum part part = 0; part < PART_COUNT; part++) {
		sum_ns += report->parts[part].ns;
		widths[part] =
			lround(fmin(percent(sum_ns, report->wall_ns), 100) * width / 100) - drawn;
		/* Rounding must not give a whole cell to almost nothing. */
		if (percent(report->parts[part].ns, report->wall_ns) * width < 50)
			widths[part] = 0;
		drawn += widths[part];
	}
}

static void put_parts(FILE *out, const struct why_report *report)
{
	const struct why_figure *throttled = &report->throttled;
	int widths[PART_COUNT], drawn = 0;

	why_bar_widths(report, BAR_WIDTH, widths);
	fputs("\n[", out);
	for (enum part part = 0; part < PART_COUNT; part++)
		for (int i = 0; i < widths[part]; i++, drawn++)
			putc(part_styles[part].symbol, out);
	fprintf(out, "%*s]\n", BAR_WIDTH - drawn, "");
	for (enum part part = 0; part < PART_COUNT; part++) {
		const struct why_figure *figure = &report->parts[part];

		fprintf(out, "  %c %-14s", part_styles[part].symbol, part_styles[part].name);
		if (figure->reason == DRMSCOPE_VALID)
			put_line(out, "%5.1f %%  %8s", percent(figure->ns, report->wall_ns),
				 duration(figure->ns).text);
		else
			put_line(out, "unknown: %s", figure->detail);
	}
	fprintf(out, "    %-14s", "throttled");
	if (throttled->reason == DRMSCOPE_VALID)
		put_line(out, "%5.1f %% of the running time",
			 percent(throttled->ns, report->parts[PART_RUNNING].ns));
	else
		put_line(out, "unknown: %s", throttled->detail);
}

static bool is_notable(const struct why_report *report, enum part part)
{
	return percent(report->parts[part].ns, report->wall_ns) >= NOTABLE_PERCENT;
}

const char *why_culprit_text(char text[WHY_TEXT_BYTES], const struct why_report *report,
			     enum part part, size_t index)
{
	const struct culprits *list =
		part == PART_BEHIND ? &report->totals->holders : &report->totals->producers;
	const struct culprit *culprit = &list->items[index];

	if (index >= list->count)
		return NULL;
	snprintf(text, WHY_TEXT_BYTES, "%5.1f %%  %s %s on %.160s",
		 percent(culprit->ns, report->wall_ns), part == PART_BEHIND ? "behind" : "for",
		 (part == PART_BEHIND ? owner_words : producer_words)(&culprit->owner,
								      report->names_users)
			 .text,
		 ring_words(report->waits, culprit->ring).text);
	return text;
}

static void put_culprits(FILE *out, const struct why_report *report, enum part part,
			 const char *heading)
{
	char text[WHY_TEXT_BYTES];

	for (size_t i = 0; i < LONGEST_KEPT && why_culprit_text(text, report, part, i); i++) {
		fputs(i ? "" : heading, out);
		put_line(out, "  %s", text);
	}
}

static void put_starved(FILE *out, const struct why_report *report)
{
	const struct period *gaps = report->totals->longest_gaps;

	if (report->threads.samples)
		fprintf(out, "\nWhile it was starved, its %s threads were (%" PRIu64 " sample%s)\n",
			thread_kind(report), report->threads.samples,
			plural(report->threads.samples));
	for (enum activity activity = 0; report->threads.samples && activity < ACTIVITY_COUNT;
	     activity++)
		put_line(out, "  %3.0f %%  %s", 100 * report->threads.shares[activity],
			 activities[activity]);
	if (gaps->until_ns)
		fputs("\nLongest gaps with no job\n", out);
	for (const struct period *gap = gaps; gap < gaps + LONGEST_KEPT && gap->until_ns; gap++)
		put_line(out, "  %s at %s", duration(gap->until_ns - gap->from_ns).text,
			 time_of_day(gap->from_ns).text);
}

void why_write_text(FILE *out, const struct why_report *report)
{
	const struct wait *waits = report->waits->longest;
	char text[WHY_TEXT_BYTES];

	put_line(out, "%s", why_finding_text(text, report));
	put_evidence(out, report);
	put_parts(out, report);
	put_culprits(out, report, PART_BEHIND, "\nWaiting for the ring\n");
	put_culprits(out, report, PART_BLOCKED, "\nWaiting on a dependency\n");
	for (int i = 0; i < LONGEST_KEPT && waits[i].wait_ns &&
			(waits[i].cause != WAIT_IDLE_RING || is_notable(report, PART_BLOCKED));
	     i++) {
		fputs(i ? "" : "\nLongest waits\n", out);
		put_line(out, "  %s", why_wait_text(text, report->waits, &waits[i]));
	}
	if (report->has_gaps && is_notable(report, PART_STARVED))
		put_starved(out, report);
	if (report->throttling.card && report->finding != FINDING_THROTTLED) {
		fputs("\nThrottled\n", out);
		put_throttling(out, report, "  ");
	}
	for (int i = 0; i < LONGEST_KEPT && report->kernels[i].name; i++) {
		const struct why_kernel *kernel = &report->kernels[i];

		fputs(i ? "" : "\nCostliest kernels\n", out);
		put_line(out, "  %8s  %7" PRIu64 " x  %.200s", duration(kernel->gpu_time_ns).text,
			 kernel->jobs, kernel->name);
	}
	for (int i = 0; i < WHY_MAX_NOTES && report->notes[i]; i++) {
		fputs(i ? "" : "\n", out);
		put_line(out, "Note: %s.", report->notes[i]);
	}
}
