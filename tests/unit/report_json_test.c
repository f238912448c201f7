// SPDX-License-Identifier: GPL-2.0
/* Writing a report as JSON, reading it back and copying it. */
#include "support/harness.h"

#include "common/values.h"
#include "model/record.h"

#define RANDOM_REPORTS 100

static const char *json_of(const struct drmscope_record *report)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out || drmscope_report_write_json(report, out) || fclose(out))
		give_up("the report cannot be written");
	return kept(text);
}

static struct drmscope_record *report_of(const char *json)
{
	struct drmscope_record *report;
	char message[200];

	if (drmscope_report_read_json(json, strlen(json), &report, message, sizeof(message)))
		give_up("%s: %s", message, json);
	return kept(report);
}

/* xorshift64, with a fixed seed. */
static uint64_t random_bits(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

static unsigned int random_below(unsigned int limit)
{
	return random_bits() % limit;
}

static const char *random_text(char text[64])
{
	static const char *const pieces[] = {
		"gfx",
		".",
		"\"",
		"\\",
		"\n",
		"\033",
		"\x7f",
		"\xff",
		"\xc3",
		"\xc3\xa9",
		"\xef\xbf\xbd",
		"\xed\xa0\x80",
		"/",
		"\xf0\x9f\x98\x80",
	};
	char *end = text;

	*end = '\0';
	for (int count = random_below(8); count > 0; count--)
		end = stpcpy(end, pieces[random_below(ARRAY_SIZE(pieces))]);
	return text;
}

static void add_random_value(struct drmscope_record *record, enum drmscope_metric metric,
			     const char *label, bool valid)
{
	struct drmscope_value value = { .metric = metric, .label = label };
	enum drmscope_type type = drmscope_metric_info(metric)->type;
	char text[64];

	if (!valid) {
		value.reason = DRMSCOPE_VALID + 1 + random_below(DRMSCOPE_SUSPENDED - 1);
		value.detail = random_text(text);
		record_append(record, &value);
		return;
	}
	value.reason = DRMSCOPE_VALID;
	value.source = random_below(2) ? "hwmon" : "scheduler";
	if (type == DRMSCOPE_TYPE_TEXT)
		value.text = random_text(text);
	else if (type == DRMSCOPE_TYPE_REAL)
		value.real = ldexp((int32_t)random_bits(), 8 - (int)random_below(48));
	else if (type == DRMSCOPE_TYPE_BOOL)
		value.u64 = random_below(2);
	else
		value.u64 = random_bits() >> (random_below(63) + (type == DRMSCOPE_TYPE_TIME));
	record_append(record, &value);
}

static void fill_randomly(struct drmscope_record *record, enum drmscope_scope scope)
{
	for_each_metric(metric) {
		const struct drmscope_metric_info *info = drmscope_metric_info(metric);
		bool required = metric == DRMSCOPE_TIME || metric == DRMSCOPE_ID;
		int members = info->family ? random_below(4) : 0;
		char text[64], label[80];

		if (!(info->scopes & 1U << scope) || (!required && !random_below(4)))
			continue;
		if (!members)
			add_random_value(record, metric, NULL, required || random_below(4));
		for (int i = 0; i < members; i++) {
			snprintf(label, sizeof(label), "%d%s", i, random_text(text));
			add_random_value(record, metric, label, random_below(4));
		}
	}
	for (enum drmscope_scope inner = scope + 1; inner < SCOPE_COUNT; inner++)
		if (scope == (inner == DRMSCOPE_SCOPE_DEVICE ? DRMSCOPE_SCOPE_REPORT :
							       DRMSCOPE_SCOPE_DEVICE))
			for (int count = random_below(3); count > 0; count--)
				fill_randomly(record_add_child(record, inner), inner);
}

TEST(any_report_gives_the_same_text_after_reading_back_and_after_copying)
{
	for (int i = 0; i < RANDOM_REPORTS; i++) {
		struct drmscope_record *report = record_new_owned(), *copy;
		const char *json;

		fill_randomly(report, DRMSCOPE_SCOPE_REPORT);
		json = json_of(report);
		ASSERT_EQ(0, drmscope_record_copy(report, &copy));
		drmscope_record_free(report);
		ASSERT_STREQ(json, json_of(kept(copy)));
		ASSERT_STREQ(json, json_of(report_of(json)));
	}
}

TEST(released_reports_read_back_whole)
{
	struct child reports = start("exec cat tests/compat/0.1.0/reports.jsonl");
	/* A list that a report lacks is written as an empty one. */
	struct child expected = start(
		"exec sed 's/,\"sources\":/,\"partitions\":[]&/g' tests/compat/0.1.0/reports.jsonl");
	int count = 0;

	for (const char *line; (line = next_line(&reports)); count++)
		EXPECT_STREQ(formatted("%s\n", next_line(&expected)), json_of(report_of(line)));
	EXPECT_LT(1, count);
}

TEST(values_come_back_with_their_types_sources_and_reasons)
{
	const struct drmscope_record *report = report_of(
		"{\"schema\":1,\"time\":\"1970-01-01T01:00:02.5+01:00\",\"devices\":[{\"id\":\"a\","
		"\"jobs\":18446744073709551614,\"busy_ns\":2e9,\"power_watts\":null,"
		"\"fans_rpm\":{\"fan1\":900},\"sources\":{\"fans_rpm\":\"hwmon\"},\"unavailable\":{"
		"\"power_watts\":{\"reason\":\"suspended\",\"detail\":\"asleep\"},"
		"\"fans_rpm.fan2\":{\"reason\":\"query_failed\",\"detail\":\"EIO\"}}}]}");
	const struct drmscope_record *device = drmscope_record_first(report, DRMSCOPE_SCOPE_DEVICE);
	const struct drmscope_value *fan = drmscope_record_get(device, DRMSCOPE_FANS_RPM);

	EXPECT_EQ(2500000000, u64_or(report, DRMSCOPE_TIME, 0));
	EXPECT_EQ(UINT64_MAX - 1, u64_or(device, DRMSCOPE_JOBS, 0));
	EXPECT_EQ(2000000000, u64_or(device, DRMSCOPE_BUSY_NS, 0));
	EXPECT_EQ(DRMSCOPE_SUSPENDED, drmscope_record_get(device, DRMSCOPE_POWER_WATTS)->reason);
	EXPECT_EQ(900, fan->u64);
	EXPECT_STREQ("hwmon", fan->source);
	EXPECT_STREQ("fan2", fan->next->label);
	EXPECT_STREQ("EIO", fan->next->detail);
}

TEST(what_is_not_a_report_is_refused_with_its_cause)
{
#define START "{\"schema\":1,\"time\":\"2026-01-05T09:30:01Z\","
	static const char *const cases[][2] = {
		{ "", "it is not a JSON object" },
		{ START, "it is cut off" },
		{ START "\"devices\":[]} 1", "there is more after" },
		{ START "\"runs\":[]}", "it has no list \"devices\"" },
		{ START "\"devices\":7}", "\"devices\" is not a list" },
		{ START "\"devices\":[7]}", "is not an object" },
		{ START "\"devices\":[{}]}", "a device has no \"id\"" },
		{ START "\"devices\":[{\"id\":\"a\",\"jobs\":-1}]}", "\"jobs\" is not a whole" },
		{ START "\"devices\":[{\"id\":\"a\",\"fans_rpm\":1}]}", "is not an object" },
		{ "{\"schema\":1,\"time\":\"noon\",\"devices\":[]}", "\"time\" is not a time" },
	};
	struct drmscope_record *report;
	char message[200];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EBADMSG, drmscope_report_read_json(cases[i][0], strlen(cases[i][0]),
							      &report, message, sizeof(message)));
		EXPECT_EQ(NULL, report);
		EXPECT_CONTAINS(message, cases[i][1]);
	}
	EXPECT_EQ(-EBADMSG,
		  drmscope_report_read_json("", DRMSCOPE_JSON_MAX_BYTES + 1, &report, NULL, 0));
}

TEST_HARNESS_MAIN
