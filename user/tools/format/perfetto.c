// SPDX-License-Identifier: MIT
/* Maps events to Perfetto's tracks and slices. A track's descriptor is written at first use. */
#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "base/util.h"
#include "format/perfetto_packets.h"

/* Processes are kept in a set-associative cache. An evicted one is described again if it returns.
 */
#define OWNER_SETS 251
#define OWNER_WAYS 4
#define WAITS_NAME "GPU waits"
#define NO_END	   UINT64_MAX

/* Tracks of one name and parent. */
struct group {
	uint64_t parent_uuid;
	const char *name;
	uint64_t first_uuid; /* 0 until the group has been described */
	lane_list lanes;
};

struct track_state {
	struct group group;
	uint64_t wait_name; /* of a ring: what its waits are called */
};

struct owner_state {
	struct trace_owner owner;
	uint64_t last_use; /* 0 in a free entry */
	uint64_t name;
	struct group waits;
};

struct perfetto {
	struct packets packets;
	uint64_t start_ns;
	uint64_t last_flow;
	uint64_t uses;
	VEC(struct track_state) tracks;
	struct owner_state owners[OWNER_SETS][OWNER_WAYS];
};

struct perfetto *perfetto_new(const struct trace_clocks *clocks, uint64_t start_ns)
{
	struct perfetto *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	trace->start_ns = start_ns;
	packets_begin(&trace->packets, clocks);
	return trace;
}

void perfetto_free(struct perfetto *trace)
{
	if (!trace)
		return;
	vec_for_each(track, &trace->tracks)
		vec_free(&track->group.lanes);
	vec_free(&trace->tracks);
	for (size_t set = 0; set < OWNER_SETS; set++)
		for (size_t way = 0; way < OWNER_WAYS; way++)
			vec_free(&trace->owners[set][way].waits.lanes);
	free(trace->packets.bytes);
	free(trace);
}

static void open_group(struct packets *packets, struct group *group, uint64_t parent_uuid,
		       const char *name, const char *unit)
{
	group->parent_uuid = parent_uuid;
	group->name = name;
	group->first_uuid = packets_add_track(packets, parent_uuid, name, unit);
	group->lanes.count = 0;
}

static struct track_state *describe_track(struct perfetto *trace, const struct trace_track *track,
					  uint64_t parent_uuid)
{
	struct track_state *state = &trace->tracks.items[track->index];
	char name[PACKET_TEXT_BYTES];

	if (state->group.first_uuid)
		return state;
	open_group(&trace->packets, &state->group, parent_uuid, track->name, track->unit);
	if (track->properties)
		packets_add_properties(&trace->packets, trace->start_ns, state->group.first_uuid,
				       track->properties);
	if (track->kind == TRACK_RING) {
		snprintf(name, sizeof(name), "wait for %s", track->name);
		state->wait_name = packets_add_name(&trace->packets, name);
	}
	return state;
}

static struct track_state *find_track(struct perfetto *trace, const struct trace_track *track)
{
	const struct trace_track *card = track->card;

	if (!vec_extend(&trace->tracks, max_u64(track->index, card ? card->index : 0) + 1))
		return NULL;
	return describe_track(trace, track,
			      card ? describe_track(trace, card, 0)->group.first_uuid : 0);
}

static struct owner_state *find_owner(struct perfetto *trace, const struct trace_owner *owner)
{
	struct owner_state *set = trace->owners[owner->pid % OWNER_SETS], *oldest = set;
	struct packets *packets = &trace->packets;
	uint64_t uuid;

	for (struct owner_state *state = set; state < set + OWNER_WAYS; state++) {
		if (state->last_use && state->owner.pid == owner->pid &&
		    streq(state->owner.name, owner->name)) {
			state->last_use = ++trace->uses;
			return state;
		}
		if (state->last_use < oldest->last_use)
			oldest = state;
	}
	oldest->owner = *owner;
	oldest->last_use = ++trace->uses;
	oldest->name = packets_add_name(packets, owner->name);
	uuid = owner->pid ? packets_add_process(packets, owner->pid, owner->name) :
			    packets_add_track(packets, 0, owner->name, NULL);
	vec_free(&oldest->waits.lanes);
	open_group(packets, &oldest->waits, uuid, WAITS_NAME, NULL);
	return oldest;
}

static uint64_t take_lane(struct packets *packets, struct group *group, uint64_t start_ns,
			  uint64_t end_ns)
{
	struct lane *lane = lanes_take(&group->lanes, start_ns, end_ns);

	if (!lane) {
		packets->failed = true;
		return 0;
	}
	if (!lane->uuid && group->lanes.count == 1)
		lane->uuid = group->first_uuid;
	else if (!lane->uuid)
		lane->uuid = packets_add_track(packets, group->parent_uuid, group->name, NULL);
	return lane->uuid;
}

static struct slice place_slice(struct perfetto *trace, struct group *group, uint64_t name,
				uint64_t start_ns, uint64_t end_ns)
{
	struct slice slice = { group->first_uuid, name, start_ns, end_ns, trace->last_flow };

	/* A job that the driver skips ends while an older one runs, and needs no lane. */
	if (start_ns < end_ns)
		slice.track_uuid = take_lane(&trace->packets, group, start_ns, end_ns);
	return slice;
}

static void set_arguments(Perfetto__TrackEvent *event, struct arguments *arguments)
{
	event->n_debug_annotations = arguments->count;
	event->debug_annotations = arguments->list;
}

static void begin_arguments(struct arguments *arguments, const struct trace_owner *owner)
{
	arguments->count = 0;
	if (owner->pid)
		arguments_add_number(arguments, ARGUMENT_PID, owner->pid);
}

static void add_job(struct perfetto *trace, struct track_state *ring,
		    const struct trace_event *event)
{
	struct owner_state *owner = find_owner(trace, &event->owner);
	uint64_t started_ns = event->job.started_ns;
	struct slice slice;

	trace->last_flow++;
	slice = place_slice(trace, &owner->waits, ring->wait_name,
			    min_u64(event->job.queued_ns, started_ns), started_ns);
	packets_add_slice(&trace->packets, &slice, NULL);
	slice = place_slice(trace, &ring->group, owner->name, started_ns, event->time_ns);
	packets_add_slice(&trace->packets, &slice, event);
}

static void add_running(struct perfetto *trace, struct track_state *ring,
			const struct trace_event *event)
{
	Perfetto__TrackEvent job = PERFETTO__TRACK_EVENT__INIT;
	char name[PACKET_TEXT_BYTES];
	struct arguments arguments;

	job.type = PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN;
	job.track_uuid = take_lane(&trace->packets, &ring->group, event->time_ns, NO_END);
	job.name = text_escape(name, sizeof(name), event->owner.name);
	job.categories = event->running.hung ? "hung" : "unfinished";
	begin_arguments(&arguments, &event->owner);
	arguments_add_number(&arguments, ARGUMENT_RUNNING, event->running.running);
	arguments_add_number(&arguments, ARGUMENT_QUEUED, event->running.queued);
	set_arguments(&job, &arguments);
	packets_add_event(&trace->packets, event->time_ns, &job);
}

static void add_sample(struct perfetto *trace, struct track_state *counter,
		       const struct trace_event *event)
{
	Perfetto__TrackEvent sample = PERFETTO__TRACK_EVENT__INIT;

	sample.type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
	sample.track_uuid = counter->group.first_uuid;
	sample.has_double_counter_value = true;
	sample.double_counter_value = event->sample;
	packets_add_event(&trace->packets, event->time_ns, &sample);
}

static void add_mark(struct perfetto *trace, struct track_state *track,
		     const struct trace_event *event)
{
	char detail[PACKET_TEXT_BYTES], process[PACKET_TEXT_BYTES];
	Perfetto__TrackEvent mark = PERFETTO__TRACK_EVENT__INIT;
	struct arguments arguments;

	mark.type = PERFETTO__TRACK_EVENT__TYPE__INSTANT;
	mark.track_uuid = track->group.first_uuid;
	mark.name = (char *)event->mark.name;
	begin_arguments(&arguments, &event->owner);
	if (event->owner.name[0])
		arguments_add_text(&arguments, ARGUMENT_PROCESS,
				   text_escape(process, sizeof(process), event->owner.name));
	if (event->mark.detail)
		arguments_add_text(&arguments, ARGUMENT_DETAIL,
				   text_escape(detail, sizeof(detail), event->mark.detail));
	if (event->mark.count)
		arguments_add_number(&arguments, ARGUMENT_COUNT, event->mark.count);
	set_arguments(&mark, &arguments);
	packets_add_event(&trace->packets, event->time_ns, &mark);
}

void perfetto_add(struct perfetto *trace, const struct trace_event *event)
{
	static void (*const adders[])(struct perfetto *, struct track_state *,
				      const struct trace_event *) = {
		[EVENT_JOB] = add_job,
		[EVENT_RUNNING] = add_running,
		[EVENT_SAMPLE] = add_sample,
		[EVENT_MARK] = add_mark,
	};
	struct track_state *track = find_track(trace, event->track);

	if (!track)
		trace->packets.failed = true;
	else if (adders[event->kind])
		adders[event->kind](trace, track, event);
}

void perfetto_add_clocks(struct perfetto *trace, const struct trace_clocks *clocks)
{
	packets_add_clocks(&trace->packets, clocks);
}

size_t perfetto_size(const struct perfetto *trace)
{
	return trace->packets.size;
}

int perfetto_take(struct perfetto *trace, const uint8_t **bytes, size_t *size)
{
	*bytes = trace->packets.bytes;
	*size = trace->packets.size;
	trace->packets.size = 0;
	return trace->packets.failed ? -ENOMEM : 0;
}
