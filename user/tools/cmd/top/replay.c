// SPDX-License-Identifier: MIT
#include "cmd/top/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cmd/top/frame_json.h"
#include "common/cli.h"

#define MAX_LINE_BYTES	(64 << 20)
#define MAX_NAMED_LINES 20
#define CHORE_NS	(20 * NS_PER_MS)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITE_SPACE	" \t\r\n"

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
	VEC(struct line) lines; /* by number; that of 0 is only where the first starts */
	VEC(char) text;
	struct frame scratch;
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

size_t replay_bad_lines(const struct replay *replay)
{
	return replay->bad_lines;
}

static int check_encoding(const struct replay *replay)
{
	static const struct {
		const char *magic;
		const char *problem;
	} foreign[] = {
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
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++) {
		if (after_prefix(start, foreign[i].magic)) {
			cli_say("%s %s", replay->path, foreign[i].problem);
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

static void name_bad_line(struct replay *replay, size_t number, const char *problem)
{
	if (replay->opening) {
		if (!*replay->first_problem)
			snprintf(replay->first_problem, sizeof(replay->first_problem),
				 "line %zu: %s", number, problem);
		return;
	}
	if (++replay->bad_lines <= MAX_NAMED_LINES)
		cli_say("skipped line %zu%s of %s: %s", number,
			number == replay_lines(replay) ? ", the last" : "", replay->path, problem);
	else if (replay->bad_lines == MAX_NAMED_LINES + 1)
		cli_say("%s has more bad lines, which are skipped too", replay->path);
}

/* Returns as frame_parse() does, with no problem for a blank line; or another error of reading. */
static int parse_line(struct replay *replay, size_t number, struct frame_verdict *verdict)
{
	uint64_t start = replay->lines.items[number - 1].end;
	ssize_t length = replay->lines.items[number].end - start;
	char *text, *end;

	if (length > MAX_LINE_BYTES) {
		snprintf(verdict->problem, sizeof(verdict->problem), "it is longer than %d MiB",
			 MAX_LINE_BYTES >> 20);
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
	/* Files that were joined have a mark at the start of each. */
	if (after_prefix(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	return text == end ? -EBADMSG : frame_parse(&replay->scratch, text, end - text, verdict);
}

/* Reads a line into the scratch frame. Returns 1, 0 if it has no report, or an error. */
static int load(struct replay *replay, size_t number)
{
	struct line *line = &replay->lines.items[number];
	struct frame_verdict verdict = { 0 };
	int err;

	if (line->state == LINE_SKIPPED)
		return 0;
	err = parse_line(replay, number, &verdict);
	if (err && err != -EBADMSG)
		return fail(replay, err);
	if (verdict.schema > FRAME_SCHEMA && !replay->warned_of_schema) {
		cli_say("schema %" PRId64
			" of %s is newer than this drmscope's, %d: figures may be missing",
			verdict.schema, replay->path, FRAME_SCHEMA);
		replay->warned_of_schema = true;
	}
	if (*verdict.problem)
		name_bad_line(replay, number, verdict.problem);
	if (!replay->opening)
		line->state = err ? LINE_SKIPPED : LINE_GOOD;
	return !err;
}

/* Makes the scratch frame the model's. */
static int show(struct replay *replay, size_t number)
{
	struct frame spent = replay->model->frame;
	int err;

	replay->model->frame = replay->scratch;
	replay->scratch = spent;
	err = model_advance(replay->model, number);
	return err ? fail(replay, err) : 0;
}

/* Loads the first report from line *@number on, short of line @stop. Returns as load() does. */
static int find_report(struct replay *replay, size_t *number, size_t stop, int step)
{
	for (; *number != stop; *number += step) {
		int found = load(replay, *number);

		if (found)
			return found;
	}
	return 0;
}

/* Rates and lingering come from the reports just before, so those are gone through again. */
static int jump(struct replay *replay, size_t target)
{
	tenants_clear(&replay->model->tenants);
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
	size_t here = replay->model->report, last = replay_lines(replay);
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

/* The latest line that the plots lack, or 0. */
static size_t unplotted_line(const struct replay *replay)
{
	const struct model *model = replay->model;

	for (size_t number = model->report; number > sub_u64(model->report, HISTORY_REPORTS);
	     number--)
		if (replay->lines.items[number].state != LINE_SKIPPED &&
		    !history_has(&model->history, number))
			return number;
	return 0;
}

bool replay_has_chores(const struct replay *replay)
{
	return replay->checked < replay_lines(replay) || unplotted_line(replay);
}

static int check_line(struct replay *replay, size_t number)
{
	int err = replay->lines.items[number].state == LINE_UNREAD ? load(replay, number) : 0;

	return err < 0 ? err : 0;
}

int replay_do_chores(struct replay *replay, bool *changed)
{
	uint64_t deadline_ns = monotonic_ns() + CHORE_NS;
	size_t bad_lines = replay->bad_lines;
	int err = 0;

	while (!err && replay_has_chores(replay) && monotonic_ns() < deadline_ns) {
		size_t number = unplotted_line(replay);

		if (!number) {
			err = check_line(replay, ++replay->checked);
		} else if ((err = load(replay, number)) > 0) {
			err = history_add(&replay->model->history, number, &replay->scratch);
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
	cli_say("%s is not a regular file, which a replay needs to go back in", replay->path);
	return -ESPIPE;
}

int replay_open(const char *path, struct model *model, struct replay **opened)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int err;

	if (!replay) {
		cli_say("%s", strerror(ENOMEM));
		return -ENOMEM;
	}
	replay->path = path;
	replay->model = model;
	if ((err = open_file(replay)) || (err = check_encoding(replay)) ||
	    (err = find_lines(replay)) || (err = show_first_report(replay)) ||
	    (err = check_line(replay, replay_lines(replay)))) {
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
	frame_free(&replay->scratch);
	vec_free(&replay->text);
	vec_free(&replay->lines);
	free(replay);
}
