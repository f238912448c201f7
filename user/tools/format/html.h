/* SPDX-License-Identifier: MIT */
/* A page that stands alone: it has no script, and fetches nothing. */
#ifndef FORMAT_HTML_H
#define FORMAT_HTML_H

#include "format/result.h"

/* The page of `run` or `gate`. */
void result_write_html(FILE *out, const struct measure_result *result);

#endif
