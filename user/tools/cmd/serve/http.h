/* SPDX-License-Identifier: MIT */
/* The HTTP server. It has no thread and never blocks: its owner's loop drives it. */
#ifndef CMD_SERVE_HTTP_H
#define CMD_SERVE_HTTP_H

#include "format/prometheus.h"

#define HTTP_MAX_CONNECTIONS 64
#define HTTP_IDLE_SECONDS    10
#define HTTP_REQUEST_SECONDS 30 /* for a whole request and its answer */
#define HTTP_REQUEST_BYTES   16384

struct http;

/* All of it is borrowed for as long as the server lives. */
struct http_options {
	const char *token;	 /* NULL if /metrics is open to all */
	const char *certificate; /* PEM; NULL for plain HTTP */
	const char *key;
	/* Called for each scrape. It may replace the page. */
	void (*before_scrape)(void *context);
	void *context;
};

/* Takes over the listening socket. NULL on failure, with the cause in @why. */
struct http *http_start(int listener, const struct http_options *options, char *why, size_t size);
void http_stop(struct http *http);

/* Takes over @page, which answers scrapes from now on; clients keep the one they have begun. */
void http_set_page(struct http *http, struct prom_text *page);
void http_drop_page(struct http *http);
bool http_has_page(const struct http *http);

/* Call http_run() when the descriptor is readable, and at the latest after the timeout. */
int http_fd(const struct http *http);
uint64_t http_timeout_ns(const struct http *http);
void http_run(struct http *http);

#endif
