// SPDX-License-Identifier: MIT
#include "format/export.h"

struct exporting {
	outcome_writer write;
	const struct outcome *outcome;
};

static int fill(FILE *out, const void *context)
{
	const struct exporting *exporting = context;

	exporting->write(out, exporting->outcome);
	return 0;
}

int export_write(const char *path, outcome_writer write, const struct outcome *outcome)
{
	return output_file_save(path, fill, &(struct exporting){ write, outcome });
}
