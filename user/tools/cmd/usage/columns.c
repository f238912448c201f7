// SPDX-License-Identifier: MIT
/* The figures of a sum as text for people, and the notes that go with them. */
#include "cmd/usage/usage.h"
#include "common/format.h"

#define GIB	    1073741824.0
#define LISTED_GAPS 5

const char *const column_headings[] = { "GPU TIME", "HELD", "USED",   "MEMORY",
					"ENERGY",   "WAIT", "OTHERS", "JOBS" };

const struct attribute_name attribute_names[] = {
	[ATTRIBUTE_HOST] = { "host", "HOST" },
	[ATTRIBUTE_DEVICE] = { "device", "DEVICE" },
	[ATTRIBUTE_UID] = { "uid", NULL },
	[ATTRIBUTE_USER] = { "user", "USER" },
	[ATTRIBUTE_SLURM_JOB] = { "slurm_job", "JOB" },
	[ATTRIBUTE_NAMESPACE] = { "namespace", "NAMESPACE" },
	[ATTRIBUTE_POD] = { "pod", "POD" },
	[ATTRIBUTE_UNIT] = { "unit", "UNIT" },
	[ATTRIBUTE_PID] = { "pid", "PID" },
	[ATTRIBUTE_NAME] = { "name", "NAME" },
	[ATTRIBUTE_PATH] = { "path", "CGROUP" },
	[ATTRIBUTE_INSTANCE] = { "instance", NULL },
};

static struct cell PRINTF_LIKE(1, 2) cell_printf(const char *format, ...)
{
	struct cell cell;
	va_list args;

	va_start(args, format);
	vsnprintf(cell.text, sizeof(cell.text), format, args);
	va_end(args);
	return cell;
}

double used_percent(const struct usage_sum *sum)
{
	double percent = 100 * sum->figures[USE_BUSY_NS] / sum->figures[USE_HELD_NS];

	return isfinite(percent) ? fmin(percent, 100) : NAN;
}

struct cell duration_cell(double ns)
{
	double seconds = rint(ns / NS_PER_SEC), minutes = rint(ns / NS_PER_MINUTE);

	if (!ns)
		return cell_printf("0");
	if (ns < NS_PER_SEC)
		return cell_printf("%.*fms", ns < 10 * NS_PER_MS ? 2 : 0, ns / NS_PER_MS);
	if (seconds < 60)
		return cell_printf("%.2fs", ns / NS_PER_SEC);
	if (seconds < 3600)
		return cell_printf("%.0fm%02.0fs", floor(seconds / 60), fmod(seconds, 60));
	return cell_printf("%.0fh%02.0fm", floor(minutes / 60), fmod(minutes, 60));
}

struct cell time_cell(uint64_t ns)
{
	char buffer[FORMAT_BYTES];

	return cell_printf("%s", format_local_time(buffer, ns, "%F %T %Z"));
}

/* Three significant digits, or all those before the point. */
static struct cell amount_cell(const char *mark, double amount, const char *unit)
{
	int places = !amount || amount >= 99.95 ? 0 :
		     amount >= 9.995		? 1 :
		     amount >= 0.9995		? 2 :
						  3;

	return cell_printf("%s%.*f%s", mark, places, amount, unit);
}

struct cell figure_cell(const struct usage_sum *sum, enum usage_column column)
{
	static const enum use uses[] = {
		USE_BUSY_NS,	 USE_HELD_NS, USE_BUSY_NS,	  USE_BYTE_SECONDS,
		USE_MICROJOULES, USE_WAIT_NS, USE_WAIT_OTHERS_NS, USE_JOBS,
	};
	double figure = column == COLUMN_USED ? used_percent(sum) : sum->figures[uses[column]];
	const char *mark =
		uses[column] == USE_BUSY_NS ? accuracy_mark(usage_sum_accuracy(sum)) : "";

	if (isnan(figure))
		return cell_printf("-");
	switch (column) {
	case COLUMN_USED:
		return cell_printf("%s%.1f%%", mark, figure);
	case COLUMN_MEMORY:
		return amount_cell("", figure / GIB / 3600, "GiBh");
	case COLUMN_ENERGY:
		figure /= 3600e6;
		return figure < 1000 ? amount_cell("~", figure, "Wh") :
				       amount_cell("~", figure / 1000, "kWh");
	case COLUMN_JOBS:
		return cell_printf("%.0f", figure);
	default:
		return cell_printf("%s%s", mark, duration_cell(figure).text);
	}
}

const char *attribute_text(const struct usage_sum *sum, enum attribute attribute)
{
	const char *value = usage_sum_value(sum, attribute);

	if (!value && attribute == ATTRIBUTE_USER)
		value = usage_sum_value(sum, ATTRIBUTE_UID);
	return value ?: "-";
}

static bool has_marks(const struct usage_result *result)
{
	for (size_t i = 0; i < result->row_count; i++)
		if (*accuracy_mark(usage_sum_accuracy(result->rows[i])) ||
		    result->rows[i]->figures[USE_MICROJOULES] >= 0)
			return true;
	return false;
}

static bool has_host_twice(const struct query *query)
{
	vec_for_each(file, &query->files)
		for (const struct query_file *earlier = query->files.items; earlier < file;
		     earlier++)
			if (streq(earlier->host, file->host))
				return true;
	return false;
}

void usage_each_note(FILE *out, const struct usage_result *result,
		     void (*write)(FILE *out, const char *note))
{
	const struct query *query = result->query;
	double unlisted_ns = 0;
	char note[512];

	if (has_marks(result))
		write(out,
		      "~ is sampled or estimated, > is at least, < is at most, and - is not known.");
	if (result->since_ns < query->since_ns || result->until_ns > query->until_ns)
		write(out, "The period is wider than you asked for, as minutes are counted whole.");
	if (query->has_divided_row)
		write(out, "At an end of the period only the sum for an hour, a day or a gap is "
			   "known, and a share of that is counted.");
	if (has_host_twice(query))
		write(out, "Two of the files are from one host. What is in both is counted twice.");
	if (query->unattributed_ns) {
		snprintf(note, sizeof(note),
			 "The cards were busy for at least %s more, and it is not known for whom.",
			 duration_cell(query->unattributed_ns).text);
		write(out, note);
	}
	for (size_t i = 0; i < query->gaps.count; i++) {
		const struct history_gap *gap = &query->gaps.items[i];
		bool with_host = query->files.count > 1;
		bool is_unwritten =
			result->recent_write_ns && gap->since_ns >= result->recent_write_ns;

		if (i >= LISTED_GAPS) {
			unlisted_ns += gap->until_ns - gap->since_ns;
			continue;
		}
		snprintf(note, sizeof(note), "Nothing %s%s%s from %s to %s.",
			 is_unwritten ? "has been written yet of the time" : "was recording",
			 with_host ? " on " : "", with_host ? gap->host : "",
			 time_cell(gap->since_ns).text, time_cell(gap->until_ns).text);
		write(out, note);
	}
	if (unlisted_ns) {
		snprintf(note, sizeof(note), "Further gaps add up to %s; --json lists them all.",
			 duration_cell(unlisted_ns).text);
		write(out, note);
	}
}
