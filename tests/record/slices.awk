# SPDX-License-Identifier: MIT
#
# Turns what `protoc --decode` prints for a trace into a line for each slice, with these fields
# between tabs: the track, its parent, the slice's name, its start, its duration (-1 if it does not
# end), its category, its argument `count`, and the track that its flow came from. A counter's sample
# has its value for a duration. Fails on slices that overlap on one track.

function value() { sub(/^ *[a-z_]+: /, ""); gsub(/^"|"$/, ""); return $0 }

function row(track, name, start, duration, rest) {
	if (!(track in track_names))
		faults++
	printf "%s\t%s\t%s\t%s\t%s\t%s\n", track_names[track], track_names[parents[track]], name, start,
		duration, rest
}

function take_event(    track, name, rest) {
	track = f["track_event.track_uuid"]
	name = "track_event.name" in f ? f["track_event.name"] : names[f["track_event.name_iid"]]
	if ("track_event.flow_ids" in f)
		flows[f["track_event.flow_ids"]] = track_names[parents[track]]
	rest = f["track_event.categories"] "\t" count "\t" flows[f["track_event.terminating_flow_ids"]]
	if (f["track_event.type"] == "COUNTER") {
		row(track, "", f["timestamp"], f["track_event.double_counter_value"], rest)
	} else if (f["track_event.type"] == "INSTANT") {
		row(track, name, f["timestamp"], 0, rest)
	} else if (f["track_event.type"] == "SLICE_BEGIN") {
		faults += track in starts || f["timestamp"] + 0 < ends[track]
		starts[track] = f["timestamp"]
		open_names[track] = name
		open_rests[track] = rest
	} else {
		faults += !(track in starts)
		ends[track] = f["timestamp"] + 0
		row(track, open_names[track], starts[track], sprintf("%.0f", ends[track] - starts[track]),
		    open_rests[track])
		delete starts[track]
	}
}

/^packet/ { split("", f); count = "" }
/^  [a-z_]+ \{/ { message = $1 "." }
/^  \}/ { message = "" }
/^    [a-z_]+ \{/ { part = $1 "." }
/^    \}/ {
	if (part == "event_names.")
		names[f[message part "iid"]] = f[message part "name"]
	if (part == "debug_annotations." && f[message part "name"] == "count")
		count = f[message part "uint_value"]
	part = ""
}
/^ *[a-z_]+: / { key = message part substr($1, 1, length($1) - 1); f[key] = value(); next }
/^ *[0-9]+[: ]/ { faults++ }
/^\}/ {
	if ("track_descriptor.uuid" in f) {
		track = f["track_descriptor.uuid"]
		track_names[track] = f["track_descriptor.name"] f["track_descriptor.process.process_name"]
		parents[track] = f["track_descriptor.parent_uuid"]
	} else if ("track_event.type" in f) {
		take_event()
	}
}
END {
	for (track in starts)
		row(track, open_names[track], starts[track], -1, open_rests[track])
	exit faults > 0
}
