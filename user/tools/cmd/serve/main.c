// SPDX-License-Identifier: MIT
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#include "base/clock.h"
#include "cmd/serve/files.h"
#include "cmd/serve/listener.h"
#include "cmd/serve/privileges.h"
#include "cmd/serve/service.h"
#include "common/cli.h"

#define DEFAULT_ADDRESS	    "127.0.0.1:9867"
#define DEFAULT_STATE_DIR   "/run/drmscope"
#define DEFAULT_WRITE_NS    (15 * NS_PER_SEC)
#define DEFAULT_RETAIN_NS   (300 * NS_PER_SEC)
#define DEFAULT_MAX_TENANTS 1024
#define LEAST_INTERVAL_NS   (10 * NS_PER_MS)
#define LONGEST_READING_NS  (30 * NS_PER_SEC)
#define LARGE_BLOCK_BYTES   (128 * 1024)

struct secret {
	const char *path;
	char *text;
};

struct serve_command {
	struct cli cli;
	struct service service;
	struct exporter_options exporter;
	struct http_options http;
	const char *listen;
	union address address;
	const char *state_dir;
	char state_file[PATH_MAX];
	struct secret token, certificate, key;
};

static void parse_options(struct serve_command *serve, int argc, char **argv)
{
	struct service *service = &serve->service;
	struct exporter_options *exporter = &serve->exporter;
	const struct cli_option options[] = {
		OPT_TEXT(0, "listen", "ADDR:PORT", &serve->listen,
			 "Where to listen (" DEFAULT_ADDRESS ")"),
		OPT_PATH(
			0, "textfile", "FILE", &service->textfile,
			"Write the metrics here for node_exporter: once, unless -i or --listen is given"),
		OPT_DURATION('i', "interval", &service->writes.interval_ns, LEAST_INTERVAL_NS,
			     "Time between writes of the textfile (15s with --listen)"),
		OPT_DURATION(0, "read-interval", &service->readings.interval_ns, LEAST_INTERVAL_NS,
			     "Time between readings of the hardware (1s)"),
		OPT_FLAG(0, "processes", &exporter->processes,
			 "Export series for each process too"),
		OPT_NUMBER(
			0, "max-tenants", "COUNT", &exporter->max_tenants, 1, 1000000,
			"How many cgroups, and how many processes, get series of their own (1024)"),
		OPT_DURATION(0, "retain", &exporter->retention_ns, 0,
			     "How long series stay after a tenant ends (5m)"),
		OPT_PATH(0, "state-dir", "DIR", &serve->state_dir,
			 "Where sampled busy time is saved for a restart (" DEFAULT_STATE_DIR ")"),
		OPT_TEXT(0, "token-file", "FILE", &serve->token.path,
			 "Require this bearer token for /metrics"),
		OPT_TEXT(0, "tls-cert", "FILE", &serve->certificate.path,
			 "Use HTTPS, with this PEM certificate chain"),
		OPT_TEXT(0, "tls-key", "FILE", &serve->key.path, "Its PEM private key"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Export metrics to Prometheus, at /metrics or through a file.",
		.options = options,
	};

	cli_parse(&serve->cli, CLI_SAMPLING, &syntax, argc, argv);
	if (!serve->cli.options.block_rate_hz && !serve->cli.options.flags)
		serve->cli.options.flags = DRMSCOPE_SPARSE_BLOCKS;
}

/* Two exporters do not sample alike, so each has a file, named after where its page goes. */
static void name_state_file(struct serve_command *serve)
{
	char name[NAME_MAX / 2];

	copy_text(name, sizeof(name), serve->listen ? serve->listen : serve->service.textfile);
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '-';
	if (snprintf(serve->state_file, sizeof(serve->state_file), "%s/serve-%s.state",
		     serve->state_dir, name) >= (int)sizeof(serve->state_file))
		cli_usage_error("--state-dir takes the path of a directory");
	serve->service.state_file = serve->state_file;
}

static void settle_options(struct serve_command *serve)
{
	struct service *service = &serve->service;

	if (!service->textfile && !serve->listen)
		serve->listen = DEFAULT_ADDRESS;
	if (serve->listen && !address_parse(serve->listen, &serve->address))
		cli_usage_error(
			"--listen takes a numeric address and a port, such as " DEFAULT_ADDRESS
			", [::1]:9867 or :9867, not '%s'",
			serve->listen);
	if (service->writes.interval_ns && !service->textfile)
		cli_usage_error(
			"--interval is for --textfile; for the hardware, see --read-interval");
	if (service->readings.interval_ns > LONGEST_READING_NS)
		cli_usage_error("--read-interval must be at most 30s");
	if (!serve->certificate.path != !serve->key.path)
		cli_usage_error("--tls-cert and --tls-key go together");
	if (!serve->listen && (serve->token.path || serve->key.path))
		cli_usage_error("a token and TLS are for --listen, not for --textfile");

	if (service->textfile && serve->listen && !service->writes.interval_ns)
		service->writes.interval_ns = DEFAULT_WRITE_NS;
	if (service->writes.interval_ns)
		service->readings.interval_ns =
			min_u64(service->readings.interval_ns, service->writes.interval_ns);
}

static bool load_secret(struct secret *secret)
{
	int err = secret->path ? secret_read(secret->path, &secret->text) : 0;

	if (err)
		cli_say("reading %s: %s", secret->path, strerror(-err));
	else if (secret->path && !*secret->text)
		cli_say("%s is empty", secret->path);
	else
		return true;
	return false;
}

static bool start_server(struct serve_command *serve)
{
	char why[256];
	int listener;

	if (!load_secret(&serve->token) || !load_secret(&serve->certificate) ||
	    !load_secret(&serve->key))
		return false;
	if (serve->token.text && strpbrk(serve->token.text, " \t\r\n")) {
		cli_say("%s must hold one token, with no white space in it", serve->token.path);
		return false;
	}
	listener = listener_open(&serve->address);
	if (listener < 0) {
		cli_say("cannot listen on %s: %s", serve->listen, strerror(-listener));
		return false;
	}
	serve->http = (struct http_options){
		.token = serve->token.text,
		.certificate = serve->certificate.text,
		.key = serve->key.text,
		.before_scrape = service_prepare_page,
		.context = &serve->service,
	};
	serve->service.http = http_start(listener, &serve->http, why, sizeof(why));
	if (!serve->service.http && serve->key.path)
		cli_say("cannot serve with the certificate %s and the key %s: %s",
			serve->certificate.path, serve->key.path, why);
	else if (!serve->service.http)
		cli_say("cannot serve: %s", why);
	return serve->service.http;
}

static uint64_t needed_capabilities(const struct service *service)
{
	uint64_t needed = drmscope_useful_capabilities(service->monitor);

	if (service->textfile && textfile_is_foreign(service->textfile))
		needed |= CAPABILITY(CAP_DAC_OVERRIDE);
	return needed;
}

static int serve_monitor(struct serve_command *serve)
{
	struct service *service = &serve->service;
	char address[ADDRESS_TEXT_BYTES];
	int err;

	/* Clients wait in the socket's queue until the loop runs, by when privileges have gone. */
	if (serve->listen && !start_server(serve))
		return EXIT_FAILURE;
	drmscope_start_counting(service->monitor);
	cli_trim_heap();
	err = privileges_drop(needed_capabilities(service));
	if (err)
		return cli_failed(&serve->cli, "dropping capabilities", err);
	if (serve->listen)
		cli_say("serving %s://%s/metrics", serve->key.path ? "https" : "http",
			address_format(&serve->address, address));
	return service_run(service) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve_main(int argc, char **argv)
{
	struct serve_command serve = {
		.service = { .readings.interval_ns = NS_PER_SEC, .say = cli_say },
		.exporter = { .max_tenants = DEFAULT_MAX_TENANTS,
			      .retention_ns = DEFAULT_RETAIN_NS },
		.state_dir = DEFAULT_STATE_DIR,
	};
	int status;

	parse_options(&serve, argc, argv);
	cli_refuse_huge_pages();
	settle_options(&serve);
	name_state_file(&serve);
	/* Left to itself, glibc raises this until pages come from the heap, and stay there. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	status = cli_open_monitor(&serve.cli, &serve.service.monitor);
	if (status)
		return status;

	exporter_init(&serve.service.exporter, &serve.exporter);
	status = serve_monitor(&serve);
	http_stop(serve.service.http);
	exporter_free(&serve.service.exporter);
	drmscope_close(serve.service.monitor);
	free(serve.token.text);
	free(serve.certificate.text);
	free(serve.key.text);
	return status;
}
