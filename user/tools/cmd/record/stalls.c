// SPDX-License-Identifier: MIT
/* Explains each job's wait, and reports jobs that ran or waited for too long. */
#include "cmd/record/record.h"
#include "common/format.h"
#include "session/explainer.h"

/* Later ones are only marked in the trace. */
#define MAX_MESSAGES 20
#define SHOWN_WAITS  3

static bool may_say(struct builder *builder)
{
	uint64_t count = builder->hung_jobs + builder->long_waits;

	if (count == MAX_MESSAGES + 1)
		cli_say("further hung jobs and long waits are only marked in the trace");
	return count <= MAX_MESSAGES;
}

static const char *wait_text(char text[STALL_TEXT_BYTES], const struct builder *builder,
			     const struct wait *wait)
{
	char owner[WHY_TEXT_BYTES], rest[WHY_TEXT_BYTES];

	snprintf(text, STALL_TEXT_BYTES, "%s waited %s", why_owner_text(owner, &wait->owner),
		 why_wait_text(rest, &builder->waits, wait));
	return text;
}

void stalls_check_hang(struct builder *builder, struct track *ring, const struct trace_event *job,
		       uint64_t started_ns, uint64_t now_ns)
{
	uint64_t hang_ns = builder->options->hang_ns, held_ns = sub_u64(now_ns, started_ns);
	uint64_t apart_ns = llabs((int64_t)(started_ns - ring->hung_since_ns));
	char length[FORMAT_BYTES];

	/* A job is seen while it runs and again at its end, with nearly the same start. */
	if (held_ns < hang_ns || apart_ns < hang_ns / 2)
		return;
	ring->hung_since_ns = started_ns;
	event_buffer_mark_job(&builder->buffer, *job, now_ns, "hung job");
	builder->hung_jobs++;
	if (may_say(builder))
		cli_say("a job of %s has held %s of %s for %s", job->owner.name, ring->label,
			ring->card_id, format_figure(length, DRMSCOPE_BUSY_NS, held_ns));
}

void stalls_add_job(struct builder *builder, struct track *ring, const struct drmscope_job *job,
		    struct trace_event *event)
{
	const struct record_options *options = builder->options;
	bool matters = job->watched || !(options->argv || options->pid);
	const struct owner *culprit;
	struct timed_job timed;
	char text[STALL_TEXT_BYTES];
	struct wait wait;

	if (timed_job_from(&timed, job, &builder->waits))
		exit_out_of_memory();
	timed.owner.pid = job->pid; /* a trace has the host's pids */
	wait = wait_log_explain(&builder->waits, &timed, timed.done_ns);
	wait_log_add(&builder->waits, &timed);
	culprit = wait.cause == WAIT_DEPENDENCY ? &wait.producer : &wait.holder;
	if (wait.cause != WAIT_IDLE_RING) {
		event->job.wait_cause = wait_cause_names[wait.cause];
		event->job.behind.pid = culprit->pid;
		copy_text(event->job.behind.name, TRACE_NAME_BYTES, culprit->name);
	}
	if (matters)
		wait_log_rank(&builder->waits, &wait);
	stalls_check_hang(builder, ring, event, job->started_ns, job->done_ns);
	if (!matters || !options->wait_over_ns || wait.wait_ns <= options->wait_over_ns)
		return;
	event_buffer_mark_job(&builder->buffer, *event, job->started_ns, "long wait");
	builder->long_waits++;
	if (may_say(builder))
		cli_say("%s", wait_text(text, builder, &wait));
}

const char *stalls_longest_text(char text[STALL_TEXT_BYTES], const struct builder *builder,
				size_t place)
{
	if (place >= LONGEST_KEPT || !builder->waits.longest[place].wait_ns)
		return NULL;
	return wait_text(text, builder, &builder->waits.longest[place]);
}

void stalls_say_longest(const struct builder *builder)
{
	char text[STALL_TEXT_BYTES];

	for (size_t place = 0; place < SHOWN_WAITS && stalls_longest_text(text, builder, place);
	     place++) {
		if (!place)
			cli_say("the longest waits:");
		cli_say("  %s", text);
	}
}
