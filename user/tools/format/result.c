// SPDX-License-Identifier: MIT
#include "format/result.h"

#include "common/file.h"

static const result_writer writers[FORMAT_COUNT] = {
	[FORMAT_JSON] = result_write_json,	 [FORMAT_HTML] = result_write_html,
	[FORMAT_JUNIT] = result_write_junit,	 [FORMAT_MARKDOWN] = result_write_markdown,
	[FORMAT_BENCHER] = result_write_bencher, [FORMAT_GITHUB] = result_write_github,
};

struct saving {
	enum result_format format;
	const struct measure_result *result;
};

static int fill(FILE *out, const void *context)
{
	const struct saving *saving = context;

	writers[saving->format](out, saving->result);
	return 0;
}

bool result_save(const char *path, enum result_format format, const struct measure_result *result)
{
	const struct saving saving = { format, result };

	return !path || output_file_succeeded(path, output_file_save(path, fill, &saving));
}
