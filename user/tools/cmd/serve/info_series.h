/* SPDX-License-Identifier: MIT */
/* The info series that say where a family's figures come from, or why it has none. */
#ifndef CMD_SERVE_INFO_SERIES_H
#define CMD_SERVE_INFO_SERIES_H

#include "cmd/serve/exporter.h"

void remarks_write(const struct exporter *exporter, struct prom_page *page);

#endif
