// SPDX-License-Identifier: MIT
/* JSON and CSV. */
#include <inttypes.h>

#include "base/decimal.h"
#include "cmd/usage/usage.h"
#include "format/output.h"

#define SCHEMA 1

static const struct field {
	const char *key;
	enum use use; /* USE_COUNT for the share that was used */
	const char *why_absent;
} fields[] = {
	{ "busy_ns", USE_BUSY_NS, "no source counted its time" },
	{ "jobs", USE_JOBS, "no source counted its jobs" },
	{ "errors", USE_ERRORS, "no source counted its jobs" },
	{ "wait_ns", USE_WAIT_NS, "no source timed its waits" },
	{ "wait_others_ns", USE_WAIT_OTHERS_NS, "no source could tell whom it waited for" },
	{ "held_ns", USE_HELD_NS, "none of its processes was recorded" },
	{ "used_percent", USE_COUNT, "that needs a busy time and a time held" },
	{ "memory_byte_seconds", USE_BYTE_SECONDS, "no reading saw its memory" },
	{ "estimated_energy_joules", USE_MICROJOULES, "no reading gave it a share of the energy" },
};

static const char *number_text(char *buffer, double number, bool is_whole)
{
	if (!isfinite(number))
		return NULL;
	return is_whole && number >= 0 && number < 0x1p64 ? decimal_u64(buffer, number) :
							    decimal_real(buffer, number);
}

/* NULL if the figure is not known. */
static const char *field_text(char *buffer, const struct usage_sum *sum, const struct field *field)
{
	if (field->use == USE_COUNT)
		return number_text(buffer, used_percent(sum), false);
	if (field->use == USE_MICROJOULES)
		return number_text(buffer, sum->figures[field->use] / 1e6, false);
	return number_text(buffer, sum->figures[field->use], true);
}

static void put_number(struct json_writer *json, const char *key, const char *text)
{
	json_key(json, key);
	json_literal(json, text ?: "null");
}

static void put_period(struct json_writer *json, uint64_t since_ns, uint64_t until_ns)
{
	char buffer[DECIMAL_BYTES];

	json_put_text(json, "since", decimal_time(buffer, since_ns));
	json_put_text(json, "until", decimal_time(buffer, until_ns));
}

static void put_row(struct json_writer *json, const struct usage_result *result,
		    const struct usage_sum *sum)
{
	char buffer[DECIMAL_BYTES];

	json_open(json, '{');
	for_each_attribute(i, result, key) {
		const char *value = usage_sum_value(sum, i);

		if (value && (i == ATTRIBUTE_UID || i == ATTRIBUTE_PID))
			json_put_u64(json, attribute_names[i].key, strtoull(value, NULL, 10));
		else
			json_put_text(json, attribute_names[i].key, value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_number(json, fields[i].key, field_text(buffer, sum, &fields[i]));
	json_put_text(json, "busy_accuracy", usage_sum_accuracy(sum));
	if (result->query->wants_peak)
		put_number(json, "memory_peak_bytes",
			   number_text(buffer, sum->figures[USE_PEAK_BYTES], true));
	json_put_open(json, "engines_ns", '{');
	for (enum use use = USE_ENGINE_NS; use < USE_JOBS; use++)
		if (sum->figures[use] > 0)
			put_number(json, use_engines[use - USE_ENGINE_NS],
				   number_text(buffer, sum->figures[use], true));
	json_close(json, '}');
	json_put_open(json, "unavailable", '{');
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (field_text(buffer, sum, &fields[i]))
			continue;
		json_put_open(json, fields[i].key, '{');
		json_put_text(json, "reason", drmscope_reason_name(DRMSCOPE_NO_SUCH_READING));
		json_put_text(json, "detail", fields[i].why_absent);
		json_close(json, '}');
	}
	json_close(json, '}');
	json_close(json, '}');
}

void usage_write_json(FILE *out, const struct usage_result *result)
{
	struct json_writer json = { .out = out };

	json_open(&json, '{');
	json_put_u64(&json, "schema", SCHEMA);
	put_period(&json, result->since_ns, result->until_ns);
	json_put_open(&json, "rows", '[');
	for (size_t i = 0; i < result->row_count; i++)
		put_row(&json, result, result->rows[i]);
	json_close(&json, ']');
	json_put_open(&json, "gaps", '[');
	vec_for_each(gap, &result->query->gaps) {
		json_open(&json, '{');
		put_period(&json, gap->since_ns, gap->until_ns);
		if (result->query->files.count > 1)
			json_put_text(&json, "host", gap->host);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	if (result->query->unattributed_ns)
		json_put_u64(&json, "unattributed_ns", result->query->unattributed_ns);
	json_close(&json, '}');
	putc('\n', out);
}

static void put_cell(FILE *out, const char *text)
{
	fputs(text ?: "", out);
	putc(',', out);
}

void usage_write_csv(FILE *out, const struct usage_result *result)
{
	char buffer[DECIMAL_BYTES], until[DECIMAL_BYTES], period[3 * DECIMAL_BYTES];
	uint64_t gaps_ns = 0;

	vec_for_each(gap, &result->query->gaps)
		gaps_ns += gap->until_ns - gap->since_ns;
	snprintf(period, sizeof(period), "%s,%s,%" PRIu64 "\n",
		 decimal_time(buffer, result->since_ns), decimal_time(until, result->until_ns),
		 gaps_ns);
	for_each_attribute(i, result, key)
		put_cell(out, attribute_names[i].key);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_cell(out, fields[i].key);
	fputs("busy_accuracy,since,until,gaps_ns\n", out);
	for (size_t row = 0; row < result->row_count; row++) {
		const struct usage_sum *sum = result->rows[row];

		for_each_attribute(i, result, key)
			csv_write_name(out, usage_sum_value(sum, i) ?: "");
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			put_cell(out, field_text(buffer, sum, &fields[i]));
		put_cell(out, usage_sum_accuracy(sum));
		fputs(period, out);
	}
}
