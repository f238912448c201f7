// SPDX-License-Identifier: MIT
/*
 * Only the offset of each line is kept in memory, and a line is parsed again when it is needed.
 * The steps of a history are numbered like lines.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cmd/top/model.h"
#include "common/message.h"
#include "history/reports.h"

#define MAX_REPORTED_LINES 20
#define SCAN_BYTES	   (256 << 10) /* parsed by one call of replay_scan() */
#define LINE_COST_BYTES	   256	       /* added for each line, however short */
#define STEP_COST_BYTES	   (8 << 10)
#define BYTE_ORDER_MARK	   "\xef\xbb\xbf"
#define WHITE_SPACE	   " \t\r\n"

enum line_state {
	LINE_UNREAD,
	LINE_GOOD,
	LINE_SKIPPED
};

struct line {
	uint64_t end : 62; /* the offset after its newline */
	uint64_t state : 2;
};

struct replay {
	const char *path;
	int fd;
	struct model *model;
	struct history_reports history; /* has no steps if the file has lines */
	VEC(struct line) lines;		/* by number from 1; item 0 has the offset 0 */
	VEC(char) text;
	struct drmscope_record *loaded; /* the last line that was parsed */
	size_t parsed_bytes;
	size_t checked; /* all lines up to this one have been read */
	size_t bad_lines;
	bool warned_of_schema;
	bool opening; /* no report has been found yet, so the file may be something else */
	char first_problem[200];
};

static int fail(const struct replay *replay, int err)
{
	cli_say("%s: %s", replay->path, strerror(-err));
	return err;
}

size_t replay_lines(const struct replay *replay)
{
	return replay->lines.count - 1;
}

bool replay_is_history(const struct replay *replay)
{
	return replay->history.steps.count;
}

size_t replay_bad_lines(const struct replay *replay)
{
	return replay->bad_lines;
}

static int check_encoding(const struct replay *replay)
{
	static const struct {
		const char *magic;
		const char *problem;
	} formats[] = {
		{ "\xff\xfe", "is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`" },
		{ "\xfe\xff", "is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`" },
		{ "\x1f\x8b", "is compressed; unpack it with gunzip" },
		{ "\x28\xb5\x2f\xfd", "is compressed; unpack it with unzstd" },
		{ "\xfd\x37zXZ", "is compressed; unpack it with unxz" },
		{ "{\n", "has a report on several lines; join them with `jq -c .`" },
		{ "{\r\n", "has a report on several lines; join them with `jq -c .`" },
		{ "[\n", "is a list; put its reports on lines with `jq -c '.[]'`" },
		{ "[{", "is a list; put its reports on lines with `jq -c '.[]'`" },
	};
	char start[8] = "";

	if (pread(replay->fd, start, sizeof(start) - 1, 0) < 0)
		return fail(replay, -errno);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (after_prefix(start, formats[i].magic)) {
			cli_say("%s %s", replay->path, formats[i].problem);
			return -EBADMSG;
		}
	}
	return 0;
}

static bool end_line(struct replay *replay, uint64_t end)
{
	return vec_append(&replay->lines, (struct line){ .end = end });
}

static int find_lines(struct replay *replay)
{
	char block[1 << 16];
	uint64_t offset = 0;
	ssize_t length;

	if (!end_line(replay, 0))
		return fail(replay, -ENOMEM);
	for (; (length = read(replay->fd, block, sizeof(block))) > 0; offset += length)
		for (char *at = block; (at = memchr(at, '\n', block + length - at));)
			if (!end_line(replay, offset + (++at - block)))
				return fail(replay, -ENOMEM);
	if (length < 0)
		return fail(replay, -errno);
	if (offset > replay->lines.items[replay_lines(replay)].end && !end_line(replay, offset))
		return fail(replay, -ENOMEM);
	return 0;
}

static void report_bad_line(struct replay *replay, size_t number, const char *problem)
{
	if (replay->opening) {
		if (!*replay->first_problem)
			snprintf(replay->first_problem, sizeof(replay->first_problem),
				 "line %zu: %s", number, problem);
		return;
	}
	if (++replay->bad_lines <= MAX_REPORTED_LINES)
		cli_say("skipped line %zu%s of %s: %s", number,
			number == replay_lines(replay) ? ", the last" : "", replay->path, problem);
	else if (replay->bad_lines == MAX_REPORTED_LINES + 1)
		cli_say("%s has more bad lines, which are skipped too", replay->path);
}

/* Returns 0, -ENODATA for a blank line, or another error. @message is as the library sets it. */
static int parse_line(struct replay *replay, size_t number, char *message, size_t size)
{
	uint64_t start = replay->lines.items[number - 1].end;
	ssize_t length = replay->lines.items[number].end - start;
	char *text, *end;

	drmscope_record_free(replay->loaded);
	replay->loaded = NULL;
	replay->parsed_bytes += length + LINE_COST_BYTES;
	if (length > DRMSCOPE_JSON_MAX_BYTES) {
		snprintf(message, size, "it is longer than %d MiB", DRMSCOPE_JSON_MAX_BYTES >> 20);
		return -EBADMSG;
	}
	if (!vec_extend(&replay->text, length + 1))
		return -ENOMEM;
	text = replay->text.items;
	length = pread(replay->fd, text, length, start);
	if (length < 0)
		return -errno;
	for (end = text + length; end > text && end[-1] && strchr(WHITE_SPACE, end[-1]);)
		end--;
	*end = '\0';
	/* Concatenated files can have a byte order mark at the start of any line. */
	if (after_prefix(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	if (text == end)
		return -ENODATA;
	return drmscope_report_read_json(text, end - text, &replay->loaded, message, size);
}

static int load_step(struct replay *replay, size_t number, bool with_tenants)
{
	drmscope_record_free(replay->loaded);
	replay->loaded = history_reports_read(&replay->history, number - 1, with_tenants);
	replay->parsed_bytes += STEP_COST_BYTES;
	if (replay->loaded)
		return 1;
	cli_say("cannot read %s: %s", replay->path, replay->history.db.error);
	return -EIO;
}

/* Parses a line into `loaded`. Returns 1, 0 if the line is not a report, or an error. */
static int load(struct replay *replay, size_t number)
{
	struct line *line = &replay->lines.items[number];
	char message[160] = "";
	int err;

	if (line->state == LINE_SKIPPED)
		return 0;
	if (replay_is_history(replay))
		return load_step(replay, number, true);
	err = parse_line(replay, number, message, sizeof(message));
	if (err == -EBADMSG) {
		report_bad_line(replay, number, message);
	} else if (err && err != -ENODATA) {
		cli_say("%s: %s", replay->path, *message ? message : strerror(-err));
		return err;
	} else if (*message && !replay->warned_of_schema) {
		cli_say("%s: %s", replay->path, message);
		replay->warned_of_schema = true;
	}
	if (!replay->opening)
		line->state = err ? LINE_SKIPPED : LINE_GOOD;
	return !err;
}

/* Hands the loaded report to the model. */
static int show(struct replay *replay, size_t number)
{
	int err = model_advance(replay->model, number, replay->loaded);

	replay->loaded = NULL;
	return err ? fail(replay, err) : 0;
}

/* Loads the first report from line *@number up to, but not including, line @stop. Returns as
 * load(). */
static int find_report(struct replay *replay, size_t *number, size_t stop, int step)
{
	for (; *number != stop; *number += step) {
		int found = load(replay, *number);

		if (found)
			return found;
	}
	return 0;
}

/* Rates and exited tenants depend on the preceding reports, so those are replayed first. */
static int jump(struct replay *replay, size_t target)
{
	model_restart(replay->model);
	for (size_t number = max_u64(1, sub_u64(target, LINGER_REPORTS + 1)); number <= target;
	     number++) {
		int err = load(replay, number);

		if (err > 0)
			err = show(replay, number);
		if (err)
			return err;
	}
	return 0;
}

int replay_move(struct replay *replay, long lines)
{
	size_t here = replay->model->number, last = replay_lines(replay);
	size_t aim = lines > 0 ? min_u64(here + lines, last) : max_u64(sub_u64(here, -lines), 1);
	size_t target = aim;
	int step = lines > 0 ? 1 : -1, found;

	if (aim == here)
		return 0;
	found = find_report(replay, &target, lines > 0 ? last + 1 : 0, step);
	if (!found) {
		target = aim;
		found = find_report(replay, &target, here, -step);
	}
	if (found <= 0)
		return found;
	return lines == 1 ? show(replay, target) : jump(replay, target);
}

/* The time of the first report from line @number on; UINT64_MAX if there is none. */
static uint64_t time_from(struct replay *replay, size_t number)
{
	if (replay_is_history(replay))
		return replay->history.steps.items[number - 1].until_ns - 1;
	if (find_report(replay, &number, replay_lines(replay) + 1, 1) <= 0)
		return UINT64_MAX;
	return u64_or(replay->loaded, DRMSCOPE_TIME, 0);
}

const char *replay_find_time(struct replay *replay, const char *text, size_t *line, bool *is_near)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), ns, found_ns, interval_ns;
	size_t low = 1, high = replay_lines(replay);
	const char *problem;

	/* A time of day is the last such time in the file. */
	if (find_report(replay, &high, 0, -1) > 0 && isdigit((unsigned char)*text))
		now_ns = u64_or(replay->loaded, DRMSCOPE_TIME, 0);
	problem = calendar_parse(text, now_ns, 0, &ns);
	while (!problem && low < high) {
		size_t middle = (low + high) / 2;

		if (time_from(replay, middle) < ns)
			low = middle + 1;
		else
			high = middle;
	}
	*line = low;
	if (problem || find_report(replay, line, replay_lines(replay) + 1, 1) <= 0)
		return problem ?: "the file cannot be read there";
	found_ns = u64_or(replay->loaded, DRMSCOPE_TIME, 0);
	interval_ns = u64_or(replay->loaded, DRMSCOPE_INTERVAL_NS, 0);
	*is_near = distance_ns(found_ns, ns) <= max_u64(interval_ns, NS_PER_MINUTE);
	return NULL;
}

/* The latest line that the plots lack, or 0. */
static size_t unplotted_line(const struct replay *replay)
{
	const struct model *model = replay->model;

	for (size_t number = model->number; number > sub_u64(model->number, TIMELINE_REPORTS);
	     number--)
		if (replay->lines.items[number].state != LINE_SKIPPED &&
		    !timeline_has(&model->timeline, number))
			return number;
	return 0;
}

bool replay_is_scanning(const struct replay *replay)
{
	return replay->checked < replay_lines(replay) || unplotted_line(replay);
}

static int check_line(struct replay *replay, size_t number)
{
	int err = replay->lines.items[number].state == LINE_UNREAD ? load(replay, number) : 0;

	return err < 0 ? err : 0;
}

int replay_scan(struct replay *replay, bool *changed)
{
	size_t limit = replay->parsed_bytes + SCAN_BYTES, bad_lines = replay->bad_lines;
	int err = 0;

	while (!err && replay_is_scanning(replay) && replay->parsed_bytes < limit) {
		size_t number = unplotted_line(replay);

		if (!number) {
			err = check_line(replay, ++replay->checked);
		} else if ((err = replay_is_history(replay) ? load_step(replay, number, false) :
							      load(replay, number)) > 0) {
			err = timeline_put(&replay->model->timeline, number, replay->loaded);
			err = err ? fail(replay, err) : 0;
			*changed = true;
		}
	}
	*changed |= replay->bad_lines != bad_lines;
	return err;
}

static int show_first_report(struct replay *replay)
{
	size_t number = 1;
	int found;

	replay->opening = true;
	found = find_report(replay, &number, replay_lines(replay) + 1, 1);
	replay->opening = false;
	if (found)
		return found < 0 ? found : show(replay, number);
	cli_say("%s has no report of `drmscope stat --json`: %s", replay->path,
		*replay->first_problem ? replay->first_problem : "it is empty");
	return -EBADMSG;
}

static int open_file(struct replay *replay)
{
	struct stat status;

	replay->fd = open(replay->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (replay->fd < 0 || fstat(replay->fd, &status))
		return fail(replay, -errno);
	if (S_ISREG(status.st_mode))
		return 0;
	cli_say("%s is not a regular file, which a replay needs in order to seek", replay->path);
	return -ESPIPE;
}

static int open_lines(struct replay *replay)
{
	int err;

	if ((err = open_file(replay)) || (err = check_encoding(replay)) ||
	    (err = find_lines(replay)) || (err = show_first_report(replay)))
		return err;
	return check_line(replay, replay_lines(replay));
}

static int open_history(struct replay *replay)
{
	if (!history_reports_open(&replay->history, replay->path)) {
		cli_say("cannot read %s: %s", replay->path, replay->history.db.error);
		return -EIO;
	}
	replay->checked = replay->history.steps.count;
	if (!vec_extend(&replay->lines, replay->checked + 1))
		return fail(replay, -ENOMEM);
	return jump(replay, replay->checked);
}

int replay_open(const char *path, bool is_history, struct model *model, struct replay **opened)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int err;

	if (!replay) {
		cli_say("%s", strerror(ENOMEM));
		return -ENOMEM;
	}
	replay->path = path;
	replay->model = model;
	replay->fd = -1;
	err = is_history ? open_history(replay) : open_lines(replay);
	if (err) {
		replay_close(replay);
		return err;
	}
	*opened = replay;
	return 0;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	close_fd(&replay->fd);
	if (replay->history.db.path)
		history_reports_close(&replay->history);
	drmscope_record_free(replay->loaded);
	vec_free(&replay->text);
	vec_free(&replay->lines);
	free(replay);
}
