/* SPDX-License-Identifier: GPL-2.0 */
/* An HTTP client for servers on the loopback address, and helpers to read metrics. */
#ifndef TESTS_SCRAPE_H
#define TESTS_SCRAPE_H

#include <time.h>

#include "support/command.h"
#include "support/json.h"

struct server {
	struct child child;
	int port;
};

struct answer {
	int status; /* 0 if the server closed the connection without a response */
	const char *head;
	const char *body;
};

/* Starts a `drmscope serve` command line on a free port, and waits until it answers. */
struct server serve(const char *format, ...) PRINTF_LIKE(1, 2);

/* A connected socket, or -1. */
int dial(int port);
/* Sends @request as it is, and reads until the server closes the connection. */
struct answer exchange(int port, const char *request);
struct answer get(int port, const char *path);
/* The body of /metrics, which must be there. */
const char *scrape(const struct server *server);

/* The sum of the samples of @name whose labels contain @labels; NaN if there is none. */
double sample(const char *page, const char *name, const char *labels);
int count_series(const char *page);

/*
 * Starts a Prometheus with our recording rules that scrapes @target, and waits until it has.
 * Returns its port.
 */
int start_prometheus(int target, const char *interval);
/* The result of a query, which must be valid, as of @when. */
json_object *promql(int port, const char *query, time_t when);
/* The sum of that result's values; NaN if it has none. */
double promql_sum(int port, const char *query, time_t when);
/* The queries of docs/howto-fleet.md and then docs/servers.md, from 0; NULL past the last. */
const char *documented_query(int index);

#endif
