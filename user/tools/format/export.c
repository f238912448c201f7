// SPDX-License-Identifier: MIT
#include "format/export.h"

struct exporting {
	result_writer write;
	const struct measure_result *result;
};

static int fill(FILE *out, const void *context)
{
	const struct exporting *exporting = context;

	exporting->write(out, exporting->result);
	return 0;
}

int export_write(const char *path, result_writer write, const struct measure_result *result)
{
	return output_file_save(path, fill, &(struct exporting){ write, result });
}
