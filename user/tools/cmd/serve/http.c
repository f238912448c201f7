// SPDX-License-Identifier: MIT
#include "cmd/serve/http.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/dlopen.h"
#include "common/message.h"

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

#define MAX_SECRET_BYTES 65536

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
	struct http_handler handler;
	char *token, *certificate, *key;
	struct client clients[HTTP_MAX_CONNECTIONS];
	size_t max_clients;
	uint64_t now_ns; /* plus 1 for each new connection, so that no two are equally old */
	char error[160]; /* the first that libmicrohttpd has logged */
};

#define for_each_client(client, http)                 \
	for (struct client *client = (http)->clients; \
	     client < (http)->clients + (http)->max_clients; client++)

static struct client *client_of(struct http *http, const struct MHD_Connection *connection)
{
	for_each_client(client, http)
		if (client->connection == connection)
			return client;
	return NULL;
}

static void disconnect(struct client *client)
{
	shutdown(lib.MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			 ->connect_fd,
		 SHUT_RDWR);
	client->connection = NULL;
}

/* If new connections were refused instead, a few slow clients could keep Prometheus out. */
static struct client *disconnect_oldest(struct http *http)
{
	struct client *oldest = http->clients;

	for_each_client(client, http)
		if (client->since_ns < oldest->since_ns)
			oldest = client;
	disconnect(oldest);
	return oldest;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
			  enum MHD_ConnectionNotificationCode event)
{
	struct http *http = context;
	struct client *client;

	(void)unused;
	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		client = client_of(http, NULL);
		*(client ? client : disconnect_oldest(http)) =
			(struct client){ .connection = connection, .since_ns = ++http->now_ns };
	} else if ((client = client_of(http, connection))) {
		client->connection = NULL;
	}
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **unused,
			   enum MHD_RequestTerminationCode how)
{
	struct http *http = context;
	struct client *client = client_of(http, connection);

	(void)unused;
	if (client && how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		client->since_ns = http->now_ns;
}

/* @header is the name of an extra header, or NULL. */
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
	if (http->token && !is_authorized(connection, http->token))
		return reply(connection, MHD_HTTP_UNAUTHORIZED, "this needs the bearer token\n",
			     MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	if (!http->handler.before_scrape(http->handler.context))
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the reading failed\n", NULL,
			     NULL);
	if (!http->page) {
		struct prom_text page = http->handler.make_page(http->handler.context);

		http->page = need_memory(lib.MHD_create_response_from_buffer(
			page.length, page.bytes, MHD_RESPMEM_MUST_FREE));
		lib.MHD_add_response_header(http->page, MHD_HTTP_HEADER_CONTENT_TYPE,
					    PROM_CONTENT_TYPE);
	}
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
	/* We are called twice for a request. An answer at the first call closes the connection. */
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
	/*
	 * The loop that answers also takes the readings, and ends if one fails. So any answer means
	 * that they succeed.
	 */
	if (streq(path, "/healthz"))
		return reply(connection, MHD_HTTP_OK, "ok\n", NULL, NULL);
	if (streq(path, "/"))
		return reply(connection, MHD_HTTP_OK, index_page, NULL, NULL);
	return reply(connection, MHD_HTTP_NOT_FOUND, "try /metrics\n", NULL, NULL);
}

/* Only an error at the start is ever printed. Otherwise any client could fill the log. */
static void PRINTF_LIKE(2, 0) save_error(void *context, const char *format, va_list args)
{
	struct http *http = context;

	if (http->error[0])
		return;
	vsnprintf(http->error, sizeof(http->error), format, args);
	http->error[strcspn(http->error, "\n")] = '\0';
}

/* Reads a token, key or certificate, without white space at its end. It may come from a pipe. */
static bool read_secret(const char *path, char **text)
{
	char buffer[MAX_SECRET_BYTES];
	size_t length = 0;
	FILE *file;
	int err;

	if (!path)
		return true;
	file = fopen(path, "re");
	if (file)
		length = fread(buffer, 1, sizeof(buffer), file);
	err = !file || ferror(file) ? errno : length == sizeof(buffer) ? EFBIG : 0;
	if (file)
		fclose(file);
	while (length && isspace((unsigned char)buffer[length - 1]))
		length--;
	*text = need_memory(strndup(buffer, length));
	if (err)
		cli_say("reading %s: %s", path, strerror(err));
	else if (!**text)
		cli_say("%s is empty", path);
	return !err && **text;
}

static bool read_secrets(struct http *http, const struct http_options *options)
{
	if (!read_secret(options->token_file, &http->token))
		return false;
	/* No client would send the byte order mark that some editors put first. */
	if (http->token &&
	    (strpbrk(http->token, " \t\r\n") || after_prefix(http->token, "\xef\xbb\xbf"))) {
		cli_say("%s must hold one token, with no white space or byte order mark",
			options->token_file);
		return false;
	}
	return read_secret(options->certificate_file, &http->certificate) &&
	       read_secret(options->key_file, &http->key);
}

static bool start_daemon(struct http *http, struct http_options *options)
{
	unsigned int flags = MHD_USE_EPOLL | MHD_USE_ERROR_LOG | (http->key ? MHD_USE_TLS : 0) |
			     (options->address.any.sa_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
	socklen_t size = sizeof(options->address);
	char address[ADDRESS_TEXT_BYTES];
	struct MHD_OptionItem settings[] = {
		{ MHD_OPTION_SOCK_ADDR, 0, &options->address },
		/* A connection that we have shut down counts until libmicrohttpd has noticed. */
		{ MHD_OPTION_CONNECTION_LIMIT, http->max_clients + http->max_clients / 4, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_SECONDS, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_REQUEST_BYTES, NULL },
		{ http->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, http->key },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	http->daemon = lib.MHD_start_daemon(flags, ntohs(options->address.v4.sin_port), NULL, NULL,
					    answer, http, MHD_OPTION_EXTERNAL_LOGGER, save_error,
					    http, MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
					    MHD_OPTION_NOTIFY_COMPLETED, on_request_end, http,
					    MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
	address_format(&options->address, address);
	if (http->daemon)
		getsockname(
			lib.MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd,
			&options->address.any, &size);
	else if (http->key)
		cli_say("cannot listen on %s with the certificate %s and the key %s: %s", address,
			options->certificate_file, options->key_file, http->error);
	else
		cli_say("cannot listen on %s: %s", address, http->error);
	return http->daemon;
}

struct http *http_start(struct http_options *options, const struct http_handler *handler)
{
	const char *missing = dl_load(MHD_SONAME, lib_names, &lib);
	struct http *http = need_memory(calloc(1, sizeof(*http)));
	struct rlimit files;

	http->handler = *handler;
	/* Clients must not use up the descriptors that a reading needs. */
	getrlimit(RLIMIT_NOFILE, &files);
	http->max_clients = min_u64(HTTP_MAX_CONNECTIONS, max_u64(files.rlim_cur / 8, 4));
	if (missing)
		cli_say("listening needs libmicrohttpd: %s", missing);
	else if (read_secrets(http, options) && start_daemon(http, options))
		return http;
	http_stop(http);
	return NULL;
}

void http_stop(struct http *http)
{
	if (!http)
		return;
	if (http->daemon)
		lib.MHD_stop_daemon(http->daemon);
	http_drop_page(http);
	free(http->token);
	free(http->certificate);
	free(http->key);
	free(http);
}

void http_drop_page(struct http *http)
{
	if (http && http->page) {
		lib.MHD_destroy_response(http->page);
		http->page = NULL;
	}
}

int http_fd(const struct http *http)
{
	return lib.MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

uint64_t http_run(struct http *http, uint64_t now_ns)
{
	MHD_UNSIGNED_LONG_LONG ms;

	http->now_ns = now_ns;
	/* libmicrohttpd's own timeout does not catch a client that sends a byte now and then. */
	for_each_client(client, http)
		if (client->connection &&
		    now_ns > client->since_ns + HTTP_REQUEST_SECONDS * NS_PER_SEC)
			disconnect(client);
	lib.MHD_run(http->daemon);
	return lib.MHD_get_timeout(http->daemon, &ms) == MHD_YES ? now_ns + ms * NS_PER_MS :
								   UINT64_MAX;
}
