// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"
#include "format/perfetto_packets.h"

static char *format_property(char text[PACKET_TEXT_BYTES], const struct drmscope_property *property)
{
	if (property->type == DRMSCOPE_PROPERTY_STRING)
		return text_escape(text, PACKET_TEXT_BYTES, property->text);
	text[0] = '\0';
	if (property->type != DRMSCOPE_PROPERTY_BYTES)
		snprintf(text, PACKET_TEXT_BYTES, "%" PRIu64 "-%" PRIu64, property->u64,
			 property->most);
	else
		for (size_t i = 0; i < property->size && 2 * i + 2 < PACKET_TEXT_BYTES; i++)
			snprintf(text + 2 * i, 3, "%02x", property->bytes[i]);
	return text;
}

static Perfetto__DebugAnnotation *annotate(struct arena *arena,
					   const struct drmscope_property *property)
{
	Perfetto__DebugAnnotation *argument = arena_alloc(arena, sizeof(*argument));
	char text[PACKET_TEXT_BYTES];

	if (!argument)
		return NULL;
	perfetto__debug_annotation__init(argument);
	argument->name =
		(char *)arena_strdup(arena, text_escape(text, sizeof(text), property->name));
	switch (property->type) {
	case DRMSCOPE_PROPERTY_BOOL:
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_BOOL_VALUE;
		argument->bool_value = property->u64 != 0;
		break;
	case DRMSCOPE_PROPERTY_U32:
	case DRMSCOPE_PROPERTY_U64:
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_UINT_VALUE;
		argument->uint_value = property->u64;
		break;
	case DRMSCOPE_PROPERTY_FLOAT:
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_DOUBLE_VALUE;
		argument->double_value = property->real;
		break;
	default:
		argument->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_STRING_VALUE;
		argument->string_value =
			(char *)arena_strdup(arena, format_property(text, property));
	}
	return argument;
}

void packets_add_properties(struct packets *packets, uint64_t time_ns, uint64_t track_uuid,
			    const struct drmscope_device *device)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	VEC(Perfetto__DebugAnnotation *) list = { 0 };
	const struct drmscope_property *property;
	struct arena arena = { 0 };

	for (size_t i = 0; (property = drmscope_device_property(device, i)); i++)
		if (property->reason == DRMSCOPE_VALID &&
		    !vec_append(&list, annotate(&arena, property)))
			packets->failed = true;
	packets->failed |= arena.failed;

	event.type = PERFETTO__TRACK_EVENT__TYPE__INSTANT;
	event.track_uuid = track_uuid;
	event.name = "properties";
	event.n_debug_annotations = list.count;
	event.debug_annotations = list.items;
	if (!packets->failed)
		packets_add_event(packets, time_ns, &event);
	vec_free(&list);
	arena_free(&arena);
}
