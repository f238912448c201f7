// SPDX-License-Identifier: MIT
/* `drmscope usage`: who used the GPUs in a period, from the history that `serve` keeps. */
#include <errno.h>

#include "cmd/usage/usage.h"
#include "common/cli.h"
#include "common/file.h"

/*
 * A recorder writes at the first reading of each minute, and its readings may be 30 s apart. If it
 * wrote this recently, it is taken to be running.
 */
#define RECENT_WRITE_NS (95 * NS_PER_SEC)
#define BY_USER		(ATTRIBUTE_BIT(UID) | ATTRIBUTE_BIT(USER))

struct usage_command {
	struct query query;
	word_list paths;
	const char *since, *until, *html;
	bool idle, json, csv;
	uint64_t recent_write_ns; /* 0 if there has been none */
};

static const struct {
	const char *name;
	unsigned int attributes;
} keys[] = {
	{ "user", BY_USER },
	{ "process", ATTRIBUTE_BIT(PID) | ATTRIBUTE_BIT(NAME) | ATTRIBUTE_BIT(INSTANCE) },
	{ "cgroup", ATTRIBUTE_BIT(PATH) },
	{ "unit", ATTRIBUTE_BIT(UNIT) },
	{ "job", ATTRIBUTE_BIT(SLURM_JOB) },
	{ "pod", ATTRIBUTE_BIT(POD) | ATTRIBUTE_BIT(NAMESPACE) },
	{ "namespace", ATTRIBUTE_BIT(NAMESPACE) },
	{ "device", ATTRIBUTE_BIT(DEVICE) },
	{ "host", ATTRIBUTE_BIT(HOST) },
};

#define KEY_NAMES "user, process, cgroup, unit, job, pod, namespace, device or host"

static void add_keys(void *attributes, const char *text)
{
	do {
		size_t length = strcspn(text, ","), i = 0;

		while (strlen(keys[i].name) != length || strncmp(keys[i].name, text, length) != 0)
			if (++i == ARRAY_SIZE(keys))
				cli_usage_error("--by takes " KEY_NAMES ", not '%.*s'", (int)length,
						text);
		*(unsigned int *)attributes |= keys[i].attributes;
		text += length;
	} while (*text++);
}

static void parse_options(struct usage_command *usage, int argc, char **argv)
{
	struct query *query = &usage->query;
	const struct cli_option options[] = {
		OPT_LIST(
			0, "history", "FILE", &usage->paths,
			"The file of `serve --history`; repeat it to sum several hosts (" HISTORY_DEFAULT_FILE
			")"),
		OPT_TEXT(0, "since", "TIME", &usage->since,
			 "The period's start (that of the history)"),
		OPT_TEXT(0, "until", "TIME", &usage->until, "The period's end (now)"),
		OPT_CALL(0, "by", "KEY,...", add_keys, &query->attributes,
			 "A row for each " KEY_NAMES " (user)"),
		OPT_FLAG(0, "idle", &usage->idle, "List those who held a card and hardly used it"),
		OPT_HEADING("Filters:"),
		OPT_TEXT(0, "user", "USER", &query->filters[ATTRIBUTE_USER],
			 "Only this name or uid"),
		OPT_TEXT(0, "job", "ID", &query->filters[ATTRIBUTE_SLURM_JOB],
			 "Only this Slurm job; without --by, print a report on it"),
		OPT_TEXT(0, "pod", "NAME", &query->filters[ATTRIBUTE_POD],
			 "Only pods of this name"),
		OPT_LIST('d', "device", "DEVICE", &query->devices,
			 "Only this card; may be repeated"),
		OPT_HEADING("Output:"),
		OPT_FLAG(0, "json", &usage->json, "Print JSON"),
		OPT_FLAG(0, "csv", &usage->csv, "Print CSV"),
		OPT_PATH(0, "export-html", "FILE", &usage->html,
			 "Also write a web page, with a chart over time"),
		OPT_END,
	};

	options_parse(
		&(struct cli_syntax){
			.doc = "Show who used the GPUs in a period.\v"
			       "A TIME is 2026-01-05, '2026-01-05 21:00', 21:00, yesterday, -12h or RFC 3339, "
			       "and is local unless it has a zone.\n\nExamples:\n"
			       "  drmscope usage --since 21:00 --until 06:00\n"
			       "  drmscope usage --since -7d --idle --by user,process",
			.options = options },
		argc, argv);
	if (usage->json && usage->csv)
		cli_usage_error("--json and --csv cannot be combined");
	if (!usage->paths.count)
		need_memory(vec_append(&usage->paths, HISTORY_DEFAULT_FILE));
	vec_for_each(path, &usage->paths)
		if (usage->html && output_file_is_same(usage->html, *path))
			cli_usage_error("--export-html would overwrite the history");
}

static uint64_t parse_time(const char *option, const char *text, uint64_t now_ns, uint64_t after_ns)
{
	uint64_t ns = 0;
	const char *problem = text ? calendar_parse(text, now_ns, after_ns, &ns) : NULL;

	if (problem)
		cli_usage_error("%s takes a time, not '%s': %s", option, text, problem);
	return ns;
}

static bool add_file(struct query *query, const char *path)
{
	if (!streq(path, HISTORY_DEFAULT_FILE) || !access(path, R_OK))
		return query_add_file(query, path);
	cli_say("cannot read %s: %s; %s", path, strerror(errno),
		errno == ENOENT ? "`systemctl enable --now drmscope-serve` starts recording it" :
				  "root and the members of the group drmscope may");
	return false;
}

static bool open_period(struct usage_command *usage)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), first_ns, last_ns;
	struct query *query = &usage->query;

	query->since_ns = parse_time("--since", usage->since, now_ns, 0);
	query->until_ns = parse_time("--until", usage->until, now_ns, query->since_ns);
	if (usage->until && query->until_ns < query->since_ns)
		cli_usage_error("--until is before --since");
	vec_for_each(path, &usage->paths)
		if (!add_file(query, *path))
			return false;

	query_get_extent(query, &first_ns, &last_ns);
	usage->recent_write_ns = last_ns + RECENT_WRITE_NS > now_ns ? last_ns : 0;
	if (!usage->until)
		query->until_ns = usage->recent_write_ns > query->since_ns ?
					  last_ns :
					  max_u64(now_ns, query->since_ns);
	if (!usage->since)
		query->since_ns = min_u64(first_ns, query->until_ns);
	return true;
}

/* Work that could not be seen may have filled the time. */
static double idle_share(const struct usage_sum *sum)
{
	return 1 - (sum->figures[USE_BUSY_NS] + sum->unmeasured_ns) / sum->figures[USE_HELD_NS];
}

static double unused(const struct usage_sum *sum, enum use use)
{
	return sum->figures[use] * idle_share(sum);
}

/* The largest first, and the unknown last. */
static int compare_figures(double a, double b)
{
	return (fmax(a, -1) < fmax(b, -1)) - (fmax(a, -1) > fmax(b, -1));
}

static int by_busy_time(const void *left, const void *right)
{
	const struct usage_sum *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_figures(a->figures[USE_BUSY_NS], b->figures[USE_BUSY_NS]);

	order = order ?: compare_figures(a->figures[USE_HELD_NS], b->figures[USE_HELD_NS]);
	return order ?: memcmp(a->values, b->values, min_u64(a->size, b->size));
}

static int by_waste(const void *left, const void *right)
{
	const struct usage_sum *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_figures(unused(a, USE_BYTE_SECONDS), unused(b, USE_BYTE_SECONDS));

	order = order ?: compare_figures(unused(a, USE_HELD_NS), unused(b, USE_HELD_NS));
	return order ?: by_busy_time(left, right);
}

static struct usage_result choose_rows(struct query *query, bool idle)
{
	struct usage_result result = {
		.query = query,
		.since_ns = min_u64(query->since_ns, query->first_ns ?: UINT64_MAX),
		.until_ns = max_u64(query->until_ns, query->last_ns),
		.is_idle_list = idle,
		.rows = query->sums.all.items,
	};

	/* Moves the chosen ones to the front. */
	vec_for_each(item, &query->sums.all) {
		struct usage_sum *sum = *item;

		if (!idle || idle_share(sum) > 1 - IDLE_PERCENT / 100.0) {
			*item = result.rows[result.row_count];
			result.rows[result.row_count++] = sum;
		}
	}
	if (result.row_count)
		qsort(result.rows, result.row_count, sizeof(void *),
		      idle ? by_waste : by_busy_time);
	return result;
}

static void add_to_chart(void *context, const struct usage_sum *sum, const struct usage_span *row)
{
	struct usage_chart *chart = context;
	size_t layer = 0;

	while (layer < CHART_SUMS && chart->sums[layer] != sum)
		layer++;
	for (size_t step = 0; step < chart->steps && row->figures[USE_BUSY_NS] > 0; step++) {
		uint64_t from_ns = chart->since_ns + step * chart->step_ns;
		uint64_t overlap_ns = sub_u64(min_u64(row->until_ns, from_ns + chart->step_ns),
					      max_u64(row->since_ns, from_ns));

		if (overlap_ns)
			chart->busy_ns[layer][step] += row->figures[USE_BUSY_NS] * overlap_ns /
						       (row->until_ns - row->since_ns);
	}
}

/* Reads the rows again, now that it is known which sums are the largest. */
static bool fill_chart(struct query *query, struct usage_result *result)
{
	static const uint64_t units_ns[] = { NS_PER_DAY, NS_PER_HOUR, NS_PER_MINUTE, NS_PER_SEC,
					     1 };
	uint64_t length_ns = max_u64(sub_u64(result->until_ns, result->since_ns), CHART_STEPS);
	struct usage_chart *chart = &result->chart;
	const uint64_t *unit_ns = units_ns;

	while (*unit_ns > length_ns / CHART_STEPS)
		unit_ns++;
	chart->since_ns = result->since_ns;
	chart->step_ns = ((length_ns - 1) / CHART_STEPS / *unit_ns + 1) * *unit_ns;
	chart->steps = (length_ns - 1) / chart->step_ns + 1;
	chart->sum_count = min_u64(result->row_count, CHART_SUMS);
	for (size_t i = 0; i < chart->sum_count; i++)
		chart->sums[i] = result->rows[i];
	query->visit = add_to_chart;
	query->context = chart;
	return query_run(query);
}

static bool report_job(struct query *query, struct usage_result *result)
{
	struct query users = { .since_ns = query->first_ns,
			       .until_ns = query->last_ns,
			       .attributes = BY_USER };
	bool done = true;

	memcpy(users.filters, query->filters, sizeof(users.filters));
	vec_for_each(device, &query->devices)
		need_memory(vec_append(&users.devices, *device));
	vec_for_each(file, &query->files)
		done = done && query_add_file(&users, file->db.path);
	done = done && query_run(&users);
	if (done)
		usage_write_job(stdout, result, &users);
	query_free(&users);
	return done;
}

static bool report_usage(struct usage_command *usage)
{
	struct query *query = &usage->query;
	bool is_job_report = query->filters[ATTRIBUTE_SLURM_JOB] && !query->attributes &&
			     !usage->idle && !usage->json && !usage->csv;
	struct usage_result result;

	if (!query->attributes)
		query->attributes = is_job_report ? ATTRIBUTE_BIT(SLURM_JOB) : BY_USER;
	query->wants_peak = query->filters[ATTRIBUTE_SLURM_JOB];
	if (!open_period(usage) || !output_file_can_write(usage->html) || !query_run(query))
		return false;
	is_job_report &= query->sums.all.count > 0;
	if (is_job_report)
		query_narrow(query);
	result = choose_rows(query, usage->idle);
	result.recent_write_ns = usage->recent_write_ns;
	if ((usage->html || is_job_report) && !fill_chart(query, &result))
		return false;
	if (usage->html &&
	    !output_file_succeeded(usage->html,
				   output_file_save(usage->html, usage_write_html, &result)))
		return false;

	if (is_job_report)
		return report_job(query, &result);
	if (usage->json)
		usage_write_json(stdout, &result);
	else if (usage->csv)
		usage_write_csv(stdout, &result);
	else
		usage_write_table(stdout, &result);
	return true;
}

int usage_main(int argc, char **argv)
{
	struct usage_command usage = { 0 };
	bool done;

	parse_options(&usage, argc, argv);
	done = report_usage(&usage);
	query_free(&usage.query);
	vec_free(&usage.paths);
	return done && !cli_flush() ? EXIT_SUCCESS : EXIT_FAILURE;
}
