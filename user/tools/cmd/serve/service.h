/* SPDX-License-Identifier: MIT */
/* The exporter's one loop: readings, scrapes and the textfile. */
#ifndef CMD_SERVE_SERVICE_H
#define CMD_SERVE_SERVICE_H

#include "cmd/serve/exporter.h"
#include "cmd/serve/http.h"
#include "cmd/serve/rate_limit.h"

/* Zero it, then set the first block and initialize the exporter. */
struct service {
	struct drmscope *monitor;
	struct http *http;	/* NULL if it does not listen */
	const char *textfile;	/* NULL if there is none */
	const char *state_file; /* for the floors */
	struct pace readings;
	struct pace writes; /* an interval of 0 is one write, and then the end */
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);

	struct exporter exporter;
	int err;
	int textfile_err; /* of the latest write */
	int state_err;	  /* likewise */
	bool written;
};

/* For the server's before_scrape, with the service as @context. */
void service_prepare_page(void *context);

/* Runs until SIGINT, SIGTERM or SIGHUP. False after a failure, of which it has told. */
bool service_run(struct service *service);

#endif
