// SPDX-License-Identifier: MIT
/* Maps events to Perfetto's tracks and slices. A track's descriptor is written at first use. */
#include "format/output.h"
#include "format/perfetto_packets.h"

/* Processes are in a set-associative cache. An evicted one is described again if it returns. */
#define OWNER_SETS 251
#define OWNER_WAYS 4
/* Labels are cached too, by their address. */
#define LABEL_SLOTS 4093
#define WAITS_NAME  "GPU waits"
#define NO_END	    UINT64_MAX
#define EVENT(kind, uuid, ...)                                                 \
	(&(Perfetto__TrackEvent){ MESSAGE(track_event),                        \
				  .type = PERFETTO__TRACK_EVENT__TYPE__##kind, \
				  .track_uuid = (uuid), __VA_ARGS__ })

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
	struct label_state {
		const char *text;
		uint64_t name;
	} labels[LABEL_SLOTS];
};

struct perfetto *perfetto_new(const struct trace_clocks *clocks, uint64_t start_ns)
{
	struct perfetto *trace = need_memory(calloc(1, sizeof(*trace)));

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
	vec_free(&trace->packets.arguments);
	arena_free(&trace->packets.arena);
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

static void add_property(struct packets *packets, const struct drmscope_property *property)
{
	char text[PACKET_TEXT_BYTES] = "";
	Perfetto__DebugAnnotation *argument;
	FILE *out;

	if (property->type == DRMSCOPE_PROPERTY_U32 || property->type == DRMSCOPE_PROPERTY_U64) {
		packets_number_argument(packets, property->name, property->u64);
	} else if (property->type == DRMSCOPE_PROPERTY_BOOL) {
		argument = packets_argument(packets, property->name);
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_BOOL_VALUE;
		argument->bool_value = property->u64 != 0;
	} else if (property->type == DRMSCOPE_PROPERTY_FLOAT) {
		argument = packets_argument(packets, property->name);
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE;
		argument->double_value = property->real;
	} else {
		out = need_memory(fmemopen(text, sizeof(text) - 1, "w"));
		property_write_text(out, property);
		fclose(out);
		packets_text_argument(packets, property->name, text);
	}
}

/* An instant whose arguments are the known properties of a card. */
static void add_properties(struct perfetto *trace, uint64_t uuid,
			   const struct drmscope_device *card)
{
	const struct drmscope_property *property;

	for (size_t i = 0; (property = drmscope_device_property(card, i)); i++)
		if (property->reason == DRMSCOPE_VALID)
			add_property(&trace->packets, property);
	packets_add_event(&trace->packets, trace->start_ns,
			  EVENT(INSTANT, uuid, .name = "properties"));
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
		add_properties(trace, state->group.first_uuid, track->properties);
	if (track->kind == TRACK_RING) {
		snprintf(name, sizeof(name), "wait for %s", track->name);
		state->wait_name = packets_add_name(&trace->packets, name);
	}
	return state;
}

static struct track_state *find_track(struct perfetto *trace, const struct trace_track *track)
{
	const struct trace_track *card = track->card;

	if (track->index < trace->tracks.count &&
	    trace->tracks.items[track->index].group.first_uuid)
		return &trace->tracks.items[track->index];
	need_memory(vec_extend(&trace->tracks, max_u64(track->index, card ? card->index : 0) + 1));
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

static uint64_t name_of_label(struct perfetto *trace, const char *text)
{
	struct label_state *label = &trace->labels[(uintptr_t)text % LABEL_SLOTS];

	if (label->text != text)
		*label = (struct label_state){ text, packets_add_name(&trace->packets, text) };
	return label->name;
}

static uint64_t take_lane(struct packets *packets, struct group *group, uint64_t start_ns,
			  uint64_t end_ns)
{
	struct lane *lane = lanes_take(&group->lanes, start_ns, end_ns);

	if (!lane->uuid && group->lanes.count == 1)
		lane->uuid = group->first_uuid;
	else if (!lane->uuid)
		lane->uuid = packets_add_track(packets, group->parent_uuid, group->name, NULL);
	return lane->uuid;
}

static struct slice place_slice(struct perfetto *trace, struct group *group, uint64_t name,
				uint64_t start_ns, uint64_t end_ns)
{
	struct slice slice = { group->first_uuid, name, start_ns, end_ns, .flow = 0 };

	/* A job that the driver skips ends while an older one runs, and needs no lane. */
	if (start_ns < end_ns)
		slice.track_uuid = take_lane(&trace->packets, group, start_ns, end_ns);
	return slice;
}

static void add_job(struct perfetto *trace, struct track_state *ring,
		    const struct trace_event *event)
{
	struct owner_state *owner = find_owner(trace, &event->owner);
	uint64_t started_ns = event->job.started_ns;
	const char *label = event->job.label;
	uint64_t flow = 0;
	struct slice slice;

	if (event->job.queued_ns || !label) {
		slice = place_slice(trace, &owner->waits, ring->wait_name,
				    min_u64(event->job.queued_ns, started_ns), started_ns);
		slice.flow = flow = ++trace->last_flow;
		slice.waiter = event->job.wait_cause ? event : NULL;
		packets_add_slice(&trace->packets, &slice, NULL);
	}
	slice = place_slice(trace, &ring->group, label ? name_of_label(trace, label) : owner->name,
			    started_ns, event->time_ns);
	slice.flow = flow;
	packets_add_slice(&trace->packets, &slice, event);
}

static void add_range(struct perfetto *trace, struct group *group, const struct trace_event *event)
{
	const struct slice slice = place_slice(trace, group, name_of_label(trace, event->job.label),
					       event->job.started_ns, event->time_ns);

	packets_add_slice(&trace->packets, &slice, NULL);
}

static void add_running(struct packets *packets, struct group *ring,
			const struct trace_event *event)
{
	uint64_t uuid = take_lane(packets, ring, event->time_ns, NO_END);

	if (event->owner.pid)
		packets_number_argument(packets, "pid", event->owner.pid);
	packets_number_argument(packets, "running", event->running.running);
	packets_number_argument(packets, "queued", event->running.queued);
	packets_add_event(packets, event->time_ns,
			  EVENT(SLICE_BEGIN, uuid, .name = packets_text(packets, event->owner.name),
				.categories = event->running.hung ? "hung" : "unfinished"));
}

static void add_mark(struct packets *packets, uint64_t uuid, const struct trace_event *event)
{
	if (event->owner.pid)
		packets_number_argument(packets, "pid", event->owner.pid);
	packets_text_argument(packets, "process", event->owner.name);
	packets_text_argument(packets, "detail", event->mark.detail);
	if (event->mark.count)
		packets_number_argument(packets, "count", event->mark.count);
	packets_add_event(packets, event->time_ns,
			  EVENT(INSTANT, uuid, .name = (char *)event->mark.name));
}

void perfetto_add(struct perfetto *trace, const struct trace_event *event)
{
	struct track_state *track = find_track(trace, event->track);
	uint64_t uuid = track->group.first_uuid;

	if (event->kind == EVENT_JOB)
		add_job(trace, track, event);
	else if (event->kind == EVENT_RUNNING)
		add_running(&trace->packets, &track->group, event);
	else if (event->kind == EVENT_RANGE)
		add_range(trace, &track->group, event);
	else if (event->kind == EVENT_MARK)
		add_mark(&trace->packets, uuid, event);
	else if (event->kind == EVENT_SAMPLE)
		packets_add_event(&trace->packets, event->time_ns,
				  EVENT(COUNTER, uuid, .has_double_counter_value = true,
					.double_counter_value = event->sample));
}

void perfetto_add_clocks(struct perfetto *trace, const struct trace_clocks *clocks)
{
	packets_add_clocks(&trace->packets, clocks);
}

size_t perfetto_size(const struct perfetto *trace)
{
	return trace->packets.size;
}

const uint8_t *perfetto_take(struct perfetto *trace, size_t *size)
{
	*size = trace->packets.size;
	trace->packets.size = 0;
	return trace->packets.bytes;
}
