// SPDX-License-Identifier: MIT
/* Counting the driver's Xid errors by their code. Those from before we listened are lost. */
#include <stdio.h>

#include "jobs/nvml/source.h"

#define MAX_CODES	       256
#define MAX_EVENTS_PER_READING 4096

/* Asking for any kind of event that the card lacks would register none. */
static int listen_for_xids(struct nvml_xids *xids, const struct nvml *nvml)
{
	unsigned long long supported = 0;
	int code = NVML_CALL(nvml, event_types, nvml->device, &supported);

	if (code || !(supported & NV_EVENT_XID))
		return code ?: NV_ERROR_NOT_SUPPORTED;
	code = NVML_CALL(nvml, create_events, &xids->events);
	if (code)
		xids->events = NULL;
	return code ?: NVML_CALL(nvml, register_events, nvml->device, NV_EVENT_XID, xids->events);
}

static void count_xid(struct nvml_xids *xids, unsigned long long code)
{
	struct xid_count *found = NULL;

	vec_for_each(known, &xids->counts)
		if (known->code == code)
			found = known;
	if (!found && xids->counts.count < MAX_CODES)
		found = vec_push(&xids->counts);
	if (found)
		*found = (struct xid_count){ code, found->count + 1 };
}

static int take_events(struct nvml_xids *xids, const struct nvml *nvml)
{
	int code = NV_SUCCESS;

	for (int i = 0; !code && i < MAX_EVENTS_PER_READING; i++) {
		struct nv_event event = { 0 };

		code = NVML_CALL(nvml, wait_for_event, xids->events, &event, 0);
		if (!code && event.type == NV_EVENT_XID)
			count_xid(xids, event.data);
	}
	return code == NV_ERROR_TIMEOUT ? NV_SUCCESS : code;
}

void nvml_xids_read(struct nvml_xids *xids, const struct nvml *nvml, struct drmscope_record *record)
{
	int code;

	if (!card_is_live(nvml->card)) {
		record_absent(record, DRMSCOPE_XID_ERRORS, DRMSCOPE_NO_PREVIOUS_READING,
			      "errors are counted as they happen, and a capture is one instant");
		return;
	}
	if (!xids->events && !xids->code)
		xids->code = listen_for_xids(xids, nvml);
	code = xids->code ?: take_events(xids, nvml);

	/* A card that an error has taken off the bus still shows that error. */
	vec_for_each(xid, &xids->counts) {
		char label[24];

		snprintf(label, sizeof(label), "%llu", xid->code);
		record_member_u64(record, DRMSCOPE_XID_ERRORS, label, NVML_SOURCE, xid->count);
	}
	if (nvml_got(nvml, code, DRMSCOPE_XID_ERRORS, record))
		record_empty_family(record, DRMSCOPE_XID_ERRORS, NVML_SOURCE);
}

void nvml_xids_close(struct nvml_xids *xids, const struct nvml *nvml)
{
	if (xids->events)
		NVML_CALL(nvml, free_events, xids->events);
	xids->events = NULL;
	xids->code = NV_SUCCESS;
}
