// SPDX-License-Identifier: GPL-2.0
#include "support/scrape.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/dir.h"
#include "support/tree.h"

#define POLL_MS	  50
#define MAX_POLLS 6000

/* Waits for a child to say on stderr at which port it listens, right after @words. */
static int announced_port(struct child *child, const char *words)
{
	for (int poll = 0; poll < MAX_POLLS; poll++) {
		bool ended = waitpid(child->pid, NULL, WNOHANG);
		char log[16384] = "";
		const char *found;

		if (pread(fileno(child->err), log, sizeof(log) - 1, 0) < 0 || ended)
			give_up("the server ended: %s", log);
		found = strstr(log, words);
		if (found && strchr(found, '\n'))
			return (int)strtol(found + strlen(words), NULL, 10);
		sleep_ms(POLL_MS);
	}
	give_up("the server never said '%s'", words);
}

struct server serve(const char *format, ...)
{
	struct server server;
	char *command;
	va_list args;

	va_start(args, format);
	if (vasprintf(&command, format, args) < 0)
		give_up("out of memory");
	va_end(args);
	server.child = start("exec %s --listen 127.0.0.1:0", (const char *)kept(command));
	server.port = announced_port(&server.child, "://127.0.0.1:");
	get(server.port, "/healthz");
	return server;
}

int dial(int port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)))
		close_fd(&fd);
	return fd;
}

struct answer exchange(int port, const char *request)
{
	struct answer answer = { .head = "", .body = "" };
	int fd = dial(port);
	char *text = NULL, *end;
	size_t size = 0;
	FILE *stream;

	if (fd < 0 || !(stream = fdopen(fd, "r")))
		give_up("nothing listens at port %d", port);
	send(fd, request, strlen(request), MSG_NOSIGNAL);
	if (getdelim(&text, &size, '\0', stream) > 0 && (end = strstr(text, "\r\n\r\n"))) {
		*end = '\0';
		answer.status = (int)strtol(text + strlen("HTTP/1.1"), NULL, 10);
		answer.head = text;
		answer.body = end + strlen("\r\n\r\n");
	}
	kept(text);
	fclose(stream);
	return answer;
}

struct answer get(int port, const char *path)
{
	return exchange(port, formatted("GET %s HTTP/1.0\r\n\r\n", path));
}

const char *scrape(const struct server *server)
{
	struct answer answer = get(server->port, "/metrics");

	if (answer.status != 200)
		give_up("a scrape gave status %d", answer.status);
	return answer.body;
}

double sample(const char *page, const char *name, const char *labels)
{
	double total = NAN;

	for (const char *line = page, *end; (end = strchr(line, '\n')); line = end + 1) {
		const char *rest = after_prefix(line, name);

		if (rest && (*rest == '{' || *rest == ' ') &&
		    memmem(rest, end - rest, labels, strlen(labels)))
			total = (isnan(total) ? 0 : total) +
				strtod(memrchr(rest, ' ', end - rest), NULL);
	}
	return total;
}

int count_series(const char *page)
{
	int count = 0;

	for (const char *line = page, *end; (end = strchr(line, '\n')); line = end + 1)
		count += *line != '#';
	return count;
}

/* Prometheus does not know its own port if it is given 0, but its web server says. */
int start_prometheus(int target, const char *interval)
{
	const char *dir = scratch_dir();
	struct child child;
	int port;

	put_file(dir, "prometheus.yml",
		 formatted("rule_files: [rules.yml]\n"
			   "scrape_configs:\n"
			   "  - job_name: drmscope\n"
			   "    scrape_interval: %s\n"
			   "    static_configs: [{targets: ['127.0.0.1:%d']}]\n",
			   interval, target));
	must("cp scripts/deploy/rules.yml %s", dir);
	child = start("exec prometheus --config.file %s/prometheus.yml --storage.tsdb.path %s/data "
		      "--web.listen-address 127.0.0.1:0",
		      dir, dir);
	port = announced_port(&child, "msg=\"Listening on\" address=127.0.0.1:");
	for (int poll = 0; poll < MAX_POLLS / 10; poll++) {
		if (get(port, "/-/ready").status == 200 && promql_sum(port, "up", time(NULL)) == 1)
			return port;
		sleep_ms(10 * POLL_MS);
	}
	give_up("Prometheus never scraped");
}

json_object *promql(int port, const char *query, time_t when)
{
	char encoded[8192], *end = encoded;
	struct answer answer;

	for (const char *at = query; *at && end < encoded + sizeof(encoded) - 4; at++)
		end += sprintf(end, isalnum((unsigned char)*at) ? "%c" : "%%%02x", *at & 0xff);
	answer = get(port, formatted("/api/v1/query?time=%lld&query=%s", (long long)when, encoded));
	if (answer.status != 200)
		give_up("%s: %s", query, answer.body);
	return at(parse_json(answer.body), "/data/result");
}

double promql_sum(int port, const char *query, time_t when)
{
	json_object *result = promql(port, query, when);
	size_t count = json_object_array_length(result);
	double total = count ? 0 : NAN;

	for (size_t i = 0; i < count; i++)
		total += strtod(text_at(json_object_array_get_idx(result, i), "/value/1"), NULL);
	return total;
}

const char *documented_query(int index)
{
	static const char fence[] = "```promql\n";
	static char manual[65536];
	const char *query = manual;

	if (!*manual)
		copy_text(manual, sizeof(manual), must("cat docs/howto-fleet.md docs/servers.md"));
	for (; query && index >= 0; index--)
		if ((query = strstr(query, fence)))
			query += strlen(fence);
	return query ? formatted("%.*s", (int)strcspn(query, "`"), query) : NULL;
}
