/* SPDX-License-Identifier: MIT */
/* The exporter's loop: it takes readings, answers scrapes and writes the textfile. */
#ifndef CMD_SERVE_SERVICE_H
#define CMD_SERVE_SERVICE_H

#include "cmd/serve/exporter.h"
#include "cmd/serve/http.h"
#include "cmd/serve/recorder.h"

/* How many readings the scrapes may take ahead of their time. */
#define MAX_EARLY_READINGS 3

struct service_options {
	struct exporter_options exporter;
	const char *textfile;	    /* NULL if there is none */
	uint64_t write_interval_ns; /* 0: write the textfile once, and end */
	uint64_t read_interval_ns;
};

struct rate_limit {
	uint64_t interval_ns;
	uint64_t due_ns;
};

struct service {
	struct drmscope *monitor;
	struct exporter exporter;
	struct history_recorder history;
	struct http *http; /* NULL unless it listens */
	const char *textfile;
	struct rate_limit readings;
	struct rate_limit writes;
	uint64_t now_ns;
	uint64_t read_ns; /* of the latest reading */
	int textfile_err; /* of the latest write */
	bool has_written;
	bool has_failed;
};

void service_init(struct service *service, struct drmscope *monitor,
		  const struct service_options *options);
/* Starts the HTTP server. These functions say why they fail. */
bool service_listen(struct service *service, struct http_options *options);
/* Does all that is due at @now_ns. Returns when to call it again, or 0 if the service has ended. */
uint64_t service_step(struct service *service, uint64_t now_ns);
/* Calls service_step() by the real clock, until it ends or SIGINT, SIGTERM or SIGHUP arrives. */
bool service_run(struct service *service);
void service_free(struct service *service);

/*
 * Gives up all capabilities for good, except those with a bit in @kept. This acts on the calling
 * thread and those that it starts later, so there must be no other yet. Returns 0 or -errno.
 */
int privileges_drop(uint64_t kept);

#endif
