// SPDX-License-Identifier: MIT
#include "cmd/serve/http.h"

#ifdef HAVE_LIBMICROHTTPD

#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/dlopen.h"

#define MHD_SONAME "libmicrohttpd.so.12"
/* clang-format off */
#define MHD_FUNCTIONS(F) \
	F(MHD_add_response_header) F(MHD_create_response_from_buffer) F(MHD_destroy_response) \
	F(MHD_get_connection_info) F(MHD_get_daemon_info) F(MHD_get_timeout) \
	F(MHD_lookup_connection_value) F(MHD_queue_response) F(MHD_run) F(MHD_start_daemon) \
	F(MHD_stop_daemon)
/* clang-format on */

static struct {
	MHD_FUNCTIONS(DL_MEMBER)
} lib;
static const char *const lib_names[] = { MHD_FUNCTIONS(DL_NAME) NULL };

/* Connections that have been shut down to make room count until the library has noticed. */
#define SPARE_CONNECTIONS 16

static const char index_page[] = "<!DOCTYPE html>\n"
				 "<html lang=\"en\"><title>drmscope</title>\n"
				 "<h1>drmscope " DRMSCOPE_VERSION "</h1>\n"
				 "<p><a href=\"metrics\">Metrics</a> for Prometheus\n"
				 "<p><a href=\"healthz\">Health</a>\n"
				 "</html>\n";

struct client {
	struct MHD_Connection *connection; /* NULL in a free entry */
	uint64_t since_ns;		   /* when it connected, or was last answered in full */
};

struct http {
	struct MHD_Daemon *daemon;
	struct MHD_Response *page;
	const struct http_options *options;
	struct client clients[HTTP_MAX_CONNECTIONS];
	char complaint[160]; /* the library's first */
};

static struct client *client_of(struct http *http, const struct MHD_Connection *connection)
{
	for (size_t i = 0; i < ARRAY_SIZE(http->clients); i++)
		if (http->clients[i].connection == connection)
			return &http->clients[i];
	return NULL;
}

static void hang_up(struct client *client)
{
	shutdown(lib.MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd,
		 SHUT_RDWR);
	client->connection = NULL;
}

/* Were newcomers turned away, a few slow clients could keep Prometheus out. */
static struct client *make_room(struct http *http)
{
	struct client *victim = http->clients;

	for (struct client *client = victim; client < http->clients + HTTP_MAX_CONNECTIONS;
	     client++)
		if (client->since_ns < victim->since_ns)
			victim = client;
	hang_up(victim);
	return victim;
}

static void follow_connection(void *context, struct MHD_Connection *connection, void **unused,
			      enum MHD_ConnectionNotificationCode event)
{
	struct http *http = context;
	struct client *client;

	(void)unused;
	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		client = client_of(http, NULL);
		*(client ? client : make_room(http)) =
			(struct client){ .connection = connection, .since_ns = monotonic_ns() };
	} else if ((client = client_of(http, connection))) {
		client->connection = NULL;
	}
}

static void follow_request(void *context, struct MHD_Connection *connection, void **unused,
			   enum MHD_RequestTerminationCode how)
{
	struct client *client = client_of(context, connection);

	(void)unused;
	if (client && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		client->since_ns = monotonic_ns();
}

/* @header is one more, or NULL. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *body, const char *header, const char *value)
{
	struct MHD_Response *response = lib.MHD_create_response_from_buffer(
		strlen(body), (void *)body, MHD_RESPMEM_PERSISTENT);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	lib.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				    body == index_page ? "text/html; charset=utf-8" : "text/plain");
	if (header)
		lib.MHD_add_response_header(response, header, value);
	result = lib.MHD_queue_response(connection, status, response);
	lib.MHD_destroy_response(response);
	return result;
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
	return lib.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Takes the same time wherever the first difference is. */
static bool is_authorized(struct MHD_Connection *connection, const char *token)
{
	const char *given = header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION);
	size_t length = strlen(token), given_length;
	volatile size_t difference;

	if (!given || strncasecmp(given, "Bearer ", strlen("Bearer ")) != 0)
		return false;
	given += strlen("Bearer ");
	given += strspn(given, " ");
	given_length = strlen(given);
	difference = given_length ^ length;
	for (size_t i = 0; i < given_length; i++)
		difference |= (unsigned char)(given[i] ^ token[i % length]);
	return !difference;
}

static enum MHD_Result answer_scrape(struct http *http, struct MHD_Connection *connection)
{
	const struct http_options *options = http->options;

	if (options->token && !is_authorized(connection, options->token))
		return reply(connection, MHD_HTTP_UNAUTHORIZED, "this needs the bearer token\n",
			     MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	options->before_scrape(options->context);
	if (!http->page)
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the reading failed\n", NULL,
			     NULL);
	return lib.MHD_queue_response(connection, MHD_HTTP_OK, http->page);
}

static bool has_body(struct MHD_Connection *connection)
{
	const char *length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);

	return (length && !streq(length, "0")) ||
	       header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **request)
{
	(void)version, (void)body, (void)body_size;
	/* An answer at the first call, which comes after the headers, closes the connection. */
	if (!streq(method, MHD_HTTP_METHOD_GET) && !streq(method, MHD_HTTP_METHOD_HEAD))
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD\n",
			     MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (has_body(connection))
		return reply(connection, MHD_HTTP_BAD_REQUEST, "a request takes no body\n", NULL,
			     NULL);
	if (!*request) {
		*request = connection;
		return MHD_YES;
	}

	if (streq(path, "/metrics"))
		return answer_scrape(context, connection);
	/* The loop that answers is the one that reads, and it ends if a reading fails. */
	if (streq(path, "/healthz"))
		return reply(connection, MHD_HTTP_OK, "ok\n", NULL, NULL);
	if (streq(path, "/"))
		return reply(connection, MHD_HTTP_OK, index_page, NULL, NULL);
	return reply(connection, MHD_HTTP_NOT_FOUND, "try /metrics\n", NULL, NULL);
}

/* Only a failure to start is worth telling. The rest would let any client fill the log. */
static void PRINTF_LIKE(2, 0) note_complaint(void *context, const char *format, va_list args)
{
	struct http *http = context;

	if (http->complaint[0])
		return;
	vsnprintf(http->complaint, sizeof(http->complaint), format, args);
	http->complaint[strcspn(http->complaint, "\n")] = '\0';
}

struct http *http_start(int listener, const struct http_options *options, char *why, size_t size)
{
	struct MHD_OptionItem settings[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, HTTP_MAX_CONNECTIONS + SPARE_CONNECTIONS, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_SECONDS, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_REQUEST_BYTES, NULL },
		{ options->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
		  (void *)options->key },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};
	const char *missing = dl_load(MHD_SONAME, lib_names, &lib);
	struct http *http;

	if (missing) {
		snprintf(why, size, "listening needs libmicrohttpd: %s", missing);
		return NULL;
	}
	http = calloc(1, sizeof(*http));
	if (!http) {
		copy_text(why, size, strerror(ENOMEM));
		return NULL;
	}
	http->options = options;
	http->daemon = lib.MHD_start_daemon(
		MHD_USE_EPOLL | MHD_USE_ERROR_LOG | (options->key ? MHD_USE_TLS : 0), 0, NULL, NULL,
		answer, http, MHD_OPTION_EXTERNAL_LOGGER, note_complaint, http,
		MHD_OPTION_NOTIFY_CONNECTION, follow_connection, http, MHD_OPTION_NOTIFY_COMPLETED,
		follow_request, http, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
	if (http->daemon)
		return http;
	copy_text(why, size, http->complaint[0] ? http->complaint : "libmicrohttpd gave no reason");
	free(http);
	return NULL;
}

void http_stop(struct http *http)
{
	if (!http)
		return;
	lib.MHD_stop_daemon(http->daemon);
	http_drop_page(http);
	free(http);
}

void http_set_page(struct http *http, struct prom_text *page)
{
	http_drop_page(http);
	http->page = lib.MHD_create_response_from_buffer(page->length, page->bytes,
							 MHD_RESPMEM_MUST_FREE);
	if (http->page) {
		lib.MHD_add_response_header(http->page, MHD_HTTP_HEADER_CONTENT_TYPE,
					    PROM_CONTENT_TYPE);
		page->bytes = NULL;
	}
	prom_free(page);
}

void http_drop_page(struct http *http)
{
	if (http->page)
		lib.MHD_destroy_response(http->page);
	http->page = NULL;
}

bool http_has_page(const struct http *http)
{
	return http->page;
}

int http_fd(const struct http *http)
{
	return lib.MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t http_timeout_ns(const struct http *http)
{
	MHD_UNSIGNED_LONG_LONG ms;

	return lib.MHD_get_timeout(http->daemon, &ms) == MHD_YES ? ms * NS_PER_MS : UINT64_MAX;
}

void http_run(struct http *http)
{
	uint64_t now_ns = monotonic_ns();

	/* A byte now and then is enough to escape the library's own timeout. */
	for (struct client *client = http->clients; client < http->clients + HTTP_MAX_CONNECTIONS;
	     client++)
		if (client->connection &&
		    now_ns > client->since_ns + HTTP_REQUEST_SECONDS * NS_PER_SEC)
			hang_up(client);
	lib.MHD_run(http->daemon);
}

#else

struct http *http_start(int listener, const struct http_options *options, char *why, size_t size)
{
	(void)listener, (void)options;
	copy_text(why, size,
		  "this drmscope was built without libmicrohttpd; --textfile needs none");
	return NULL;
}

/* With no server to be had, these are only for the linker. */

void http_stop(struct http *http)
{
	(void)http;
}

void http_set_page(struct http *http, struct prom_text *page)
{
	(void)http, (void)page;
}

void http_drop_page(struct http *http)
{
	(void)http;
}

bool http_has_page(const struct http *http)
{
	return http;
}

int http_fd(const struct http *http)
{
	(void)http;
	return -1;
}

uint64_t http_timeout_ns(const struct http *http)
{
	(void)http;
	return UINT64_MAX;
}

void http_run(struct http *http)
{
	(void)http;
}

#endif
