/* SPDX-License-Identifier: MIT */
/* The HTTP server. It has no thread and never blocks: the caller's loop drives it. */
#ifndef CMD_SERVE_HTTP_H
#define CMD_SERVE_HTTP_H

#include <netinet/in.h>

#include "format/prometheus.h"

#define HTTP_MAX_CONNECTIONS 64
#define HTTP_IDLE_SECONDS    10
#define HTTP_REQUEST_SECONDS 30 /* for a whole request and its answer */
#define HTTP_REQUEST_BYTES   16384
#define ADDRESS_TEXT_BYTES   64

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "127.0.0.1:9867", "[::1]:9867", "localhost:9867", or ":9867" for every address. */
bool address_parse(const char *text, union address *address);
const char *address_format(const union address *address, char text[ADDRESS_TEXT_BYTES]);

struct http_options {
	union address address;	      /* a port of 0 is replaced by the one that the kernel chose */
	const char *token_file;	      /* NULL if /metrics is open to all */
	const char *certificate_file; /* NULL for plain HTTP */
	const char *key_file;
};

struct http_handler {
	bool (*before_scrape)(void *context);	      /* false: answer with an error */
	struct prom_text (*make_page)(void *context); /* its page serves until http_drop_page() */
	void *context;
};

#ifdef HAVE_LIBMICROHTTPD
/* On failure, says why and returns NULL. */
struct http *http_start(struct http_options *options, const struct http_handler *handler);
/* These two accept NULL. Clients that are receiving the dropped page still get all of it. */
void http_stop(struct http *http);
void http_drop_page(struct http *http);

/*
 * Call http_run() when this descriptor is readable, and no later than the deadline that the
 * previous call returned.
 */
int http_fd(const struct http *http);
uint64_t http_run(struct http *http, uint64_t now_ns);
#else
#define http_start(options, handler)                                                            \
	((void)(options), (void)(handler),                                                      \
	 cli_say("this drmscope was built without libmicrohttpd; --textfile works without it"), \
	 NULL)
#define http_stop(http)	       ((void)0)
#define http_drop_page(http)   ((void)0)
#define http_fd(http)	       (-1)
#define http_run(http, now_ns) UINT64_MAX
#endif

#endif
