// SPDX-License-Identifier: MIT
#include "monitor/doctor.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "device/power.h"

void check_report(const struct checker *checker, const char *source, enum drmscope_reason reason,
		  const char *remedy, const char *format, ...)
{
	char detail[1024];
	struct drmscope_check check = {
		.source = source,
		.device = checker->device,
		.status = remedy ? DRMSCOPE_CHECK_FAILS : DRMSCOPE_CHECK_NOT_OFFERED,
		.reason = reason,
		.detail = detail,
		.remedy = remedy,
	};
	va_list args;

	if (reason == DRMSCOPE_VALID)
		check.status = DRMSCOPE_CHECK_WORKS;
	else if (reason == DRMSCOPE_SUSPENDED)
		check.status = DRMSCOPE_CHECK_SKIPPED;
	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	checker->visit(checker->context, &check);
}

static const char *remedy_for(const struct sensor *source, enum drmscope_reason reason)
{
	switch (reason) {
	case DRMSCOPE_PERMISSION_DENIED:
	case DRMSCOPE_LIBRARY_NOT_FOUND:
		return source->remedy ? source->remedy : "run as root";
	case DRMSCOPE_QUERY_FAILED:
		return "look in `dmesg` for the driver's errors; if it persists, report it with "
		       "the file that `drmscope capture -o FILE` writes";
	case DRMSCOPE_NOT_BUILT_IN:
		return "use a newer drmscope, or report it with the file that "
		       "`drmscope capture -o FILE` writes";
	default:
		return NULL;
	}
}

/* A rate's first reading shows that its source works. */
static void judge(const struct checker *checker, const struct sensor *source,
		  const struct drmscope_record *record)
{
	const struct drmscope_value *value = drmscope_record_values(record), *given = NULL;
	const struct drmscope_value *absent = NULL;
	char keys[768] = "";
	size_t used = 0;

	for (; value; value = value->next) {
		if (value->reason != DRMSCOPE_VALID &&
		    value->reason != DRMSCOPE_NO_PREVIOUS_READING) {
			if (!absent || absent->reason == DRMSCOPE_NO_SUCH_READING)
				absent = value;
		} else if ((!given || given->metric != value->metric) && used < sizeof(keys)) {
			used += snprintf(keys + used, sizeof(keys) - used, "%s%s",
					 given ? ", " : "",
					 drmscope_metric_info(value->metric)->key);
			given = value;
		}
	}
	if (given && absent && remedy_for(source, absent->reason))
		check_report(checker, source->name, DRMSCOPE_VALID, NULL, "gives %s; but %s", keys,
			     absent->detail);
	else if (given)
		check_report(checker, source->name, DRMSCOPE_VALID, NULL, "gives %s", keys);
	else if (absent)
		check_report(checker, source->name, absent->reason,
			     remedy_for(source, absent->reason), "%s", absent->detail);
	else
		check_report(checker, source->name, DRMSCOPE_NO_SUCH_READING, NULL,
			     "the card does not have it");
}

static int check_sensor(const struct checker *checker, const struct sensor *source,
			struct sensor_context context)
{
	struct arena arena = { 0 };
	struct drmscope_record *record = record_new(&arena);
	int err;

	context.state = calloc(1, max_u64(source->state_size, 1));
	if (context.state) {
		source->read(&context, record);
		if (source->release)
			source->release(context.state);
	}
	err = context.state && !arena.failed ? 0 : -ENOMEM;
	if (!err)
		judge(checker, source, record);
	free(context.state);
	arena_free(&arena);
	return err;
}

static void check_load(const struct checker *checker, const struct card *card)
{
	struct unavailable why;

	if (card->traits.kind == CARD_SCHEDULED) {
		check_report(checker, "jobs", DRMSCOPE_VALID, NULL,
			     "%s sends them through the DRM scheduler", card->driver);
	} else if (card_shows_no_load(card)) {
		card_explain_no_load(card, &why);
		check_report(checker, "jobs", why.reason, NULL, "%s", why.detail);
	} else {
		check_report(checker, "jobs", DRMSCOPE_NO_SUCH_READING, NULL,
			     "%s sends no work through the DRM scheduler", card->driver);
	}
}

/* The node is not opened, since that wakes the card. */
static void check_registers(const struct checker *checker, const struct card *card)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/dri/%s", card->render);
	if (!access(path, R_OK | W_OK))
		check_report(checker, "grbm", DRMSCOPE_VALID, NULL,
			     "%s may be opened, for blocks_percent", path);
	else if (errno == ENOENT)
		check_report(checker, "grbm", DRMSCOPE_QUERY_FAILED,
			     "in a container, pass the node in: `--device /dev/dri`",
			     "%s does not exist", path);
	else
		check_report(checker, "grbm", DRMSCOPE_PERMISSION_DENIED,
			     "join the node's group, `usermod -aG render USER`, and log in again",
			     "%s may not be opened", path);
}

static int check_card(struct checker checker, struct card card)
{
	struct sensor_context context = {
		.card = &card,
		.device = dir_open("%s", card.path),
		.now_ns = monotonic_ns(),
	};
	int err = 0;

	card_find_name(&card);
	checker.device = card.id;
	check_load(&checker, &card);
	if (card.traits.has_grbm && card_is_live(&card) && card.render[0])
		check_registers(&checker, &card);
	for (const struct sensor *const *source = all_sensors; *source && !err; source++) {
		if (!(*source)->name || !sensor_serves(*source, &card))
			continue;
		if ((*source)->class != SENSOR_PASSIVE && power_read(context.device).suspended)
			check_report(&checker, (*source)->name, DRMSCOPE_SUSPENDED, NULL,
				     "the card sleeps, and reading would wake it");
		else
			err = check_sensor(&checker, *source, context);
	}
	dir_close(context.device);
	return err;
}

int drmscope_check_sources(const struct drmscope *monitor, drmscope_check_fn visit, void *context)
{
	const struct checker checker = { .monitor = monitor, .visit = visit, .context = context };
	int err = 0;

	check_system(&checker);
	for (size_t i = 0; i < monitor->cards.count && !err; i++)
		if (drmscope_device_selected(monitor, i))
			err = check_card(checker, monitor->cards.items[i]);
	return err;
}
