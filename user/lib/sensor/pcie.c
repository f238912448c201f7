// SPDX-License-Identifier: MIT
/* The PCIe link between a card and its slot, and the traffic on it. */
#include <errno.h>

#include "base/number.h"
#include "device/describe.h"
#include "model/clock_table.h"
#include "sensor/sensor.h"

#define SOURCE "sysfs"

#define FIRST_NAVI_TARGET 100100

struct link {
	bool has_switch;
	bool is_inner; /* the port shows a link inside the card */
};

/* Where the card's switch is hidden, as in a virtual machine, the firmware knows the real link. */
static bool read_link_table(const struct sensor_context *context, struct drmscope_record *record)
{
	const char *speed;
	char text[512];
	uint64_t lanes;

	if (!card_has_api(context->card, API_AMDGPU) ||
	    dir_read_text(context->device, "pp_dpm_pcie", text, sizeof(text)))
		return false;
	speed = clock_table_current_link(text, &lanes);
	if (!speed || !link_parse_generation(speed))
		return false;
	record_u64(record, DRMSCOPE_PCIE_GENERATION, SOURCE, link_parse_generation(speed));
	record_u64(record, DRMSCOPE_PCIE_LANES, SOURCE, lanes);
	return true;
}

static void read_port(struct dir *port, const char *name, enum drmscope_metric metric,
		      int (*read_file)(struct dir *port, const char *name, uint64_t *value),
		      struct drmscope_record *record)
{
	uint64_t value;
	int err = read_file(port, name, &value);

	if (err)
		sensor_note_error(record, metric, NULL, name, err);
	else
		record_u64(record, metric, SOURCE, value);
}

static void find_port(struct sensor_context *context)
{
	const struct card *card = context->card;
	struct link *link = context->state;
	char path[CARD_PATH_MAX];

	link->has_switch = link_find_port(card, path);
	context->dir = card_open_dir(card, path);
	/* Like Arc, a discrete Navi card shows the link inside it, which is always at full speed.
	 */
	link->is_inner = link_is_inner(card) ||
			 (card_has_api(card, API_AMDGPU) &&
			  amd_target_of(card->device_id) >= FIRST_NAVI_TARGET &&
			  dir_has(context->device, "pp_dpm_pcie") && !card_is_integrated(card));
}

static void read_link(const struct sensor_context *context, struct drmscope_record *record)
{
	const struct link *link = context->state;

	if (!link->has_switch && (read_link_table(context, record) || link->is_inner))
		return;
	read_port(context->dir, "current_link_speed", DRMSCOPE_PCIE_GENERATION,
		  link_read_generation, record);
	read_port(context->dir, "current_link_width", DRMSCOPE_PCIE_LANES, link_read_lanes, record);
}

static bool is_on_pci(const struct card *card)
{
	return card->is_pci && card->traits.kind != CARD_VIRTUAL;
}

const struct sensor pcie_link_sensor = {
	.name = "pcie_link",
	.class = SENSOR_WAKING,
	.state_size = sizeof(struct link),
	.serves = is_on_pci,
	.find = find_port,
	.read = read_link,
};

struct traffic {
	uint64_t began_ns;
	int err; /* -EINPROGRESS before the first read */
	uint64_t bytes[2];
};

/* Packets received and sent in a second, and the most that one can carry. */
static int read_packets(struct dir *device, uint64_t bytes[2])
{
	uint64_t numbers[3];
	char text[80];
	const char *at = text;
	int err = dir_read_text(device, "pcie_bw", text, sizeof(text));

	if (err == -ENODATA)
		return -EOPNOTSUPP; /* on Navi the file exists but is empty */
	for (size_t i = 0; i < ARRAY_SIZE(numbers) && !err; i++) {
		at += strspn(at, " ");
		err = scan_u64(&at, 10, &numbers[i]) ? -EBADMSG : 0;
	}
	if (err || *at)
		return err ? err : -EBADMSG;
	if (numbers[0] >> 40 || numbers[1] >> 40 || numbers[2] < 128 || numbers[2] > 4096)
		return -ERANGE;
	bytes[0] = numbers[0] * numbers[2];
	bytes[1] = numbers[1] * numbers[2];
	return 0;
}

static void read_traffic(const struct sensor_context *context, struct drmscope_record *record)
{
	const enum drmscope_metric metric = DRMSCOPE_PCIE_BYTES_PER_SECOND;
	struct traffic *traffic = context->state;

	if (!traffic->began_ns) {
		traffic->began_ns = context->now_ns;
		traffic->err = dir_has(context->device, "pcie_bw") ? -EINPROGRESS : -ENOENT;
	}
	/* A short command never starts the read, which would delay its exit by a second. */
	if (context->now_ns - traffic->began_ns >= SENSOR_SLOW_PERIOD_NS ||
	    !card_is_live(context->card))
		traffic->err = read_packets(context->device, traffic->bytes);

	if (traffic->err == -EINPROGRESS) {
		record_absent(record, metric, DRMSCOPE_NO_PREVIOUS_READING,
			      "pcie_bw is slow, and is first read after a few seconds");
	} else if (traffic->err) {
		sensor_note_error(record, metric, NULL, "pcie_bw", traffic->err);
	} else {
		record_member_u64(record, metric, "received", SOURCE, traffic->bytes[0]);
		record_member_u64(record, metric, "sent", SOURCE, traffic->bytes[1]);
	}
}

const struct sensor pcie_bw_sensor = {
	.name = "pcie_bw",
	.class = SENSOR_SLOW,
	.state_size = sizeof(struct traffic),
	.apis = API_AMDGPU,
	.read = read_traffic,
};
