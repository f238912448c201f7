// SPDX-License-Identifier: MIT
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cmd/serve/service.h"
#include "common/cli.h"
#include "common/file.h"

#define DEFAULT_ADDRESS	     "127.0.0.1:9867"
#define DEFAULT_STATE_DIR    "/run/drmscope"
#define DEFAULT_WRITE_NS     (15 * NS_PER_SEC)
#define DEFAULT_RETAIN_NS    (300 * NS_PER_SEC)
#define DEFAULT_MAX_TENANTS  1024
#define DEFAULT_HISTORY_MB   1000
#define MIN_INTERVAL_NS	     (10 * NS_PER_MS)
#define MAX_READ_INTERVAL_NS (30 * NS_PER_SEC)
#define MMAP_THRESHOLD_BYTES (128 * 1024)

struct serve_command {
	struct cli cli;
	struct service_options service;
	struct http_options http;
	const char *listen;
	const char *history;
	uint64_t keep_ns, history_mb;
	const char *state_dir;
	char state_file[PATH_MAX];
};

static void parse_options(struct serve_command *serve, int argc, char **argv)
{
	struct service_options *service = &serve->service;
	struct exporter_options *exporter = &service->exporter;
	struct http_options *http = &serve->http;
	const struct cli_option options[] = {
		OPT_TEXT(0, "listen", "ADDR:PORT", &serve->listen,
			 "Where to listen, or none (" DEFAULT_ADDRESS ")"),
		OPT_PATH(0, "history", "FILE", &serve->history,
			 "Also record who uses the cards, for `drmscope usage`"),
		OPT_DURATION(0, "keep", &serve->keep_ns, NS_PER_SEC,
			     "Remove older history, such as 400d"),
		OPT_NUMBER(0, "history-size", "MB", &serve->history_mb, 1, 1000000000,
			   "The limit on the history's size (1000)"),
		OPT_PATH(
			0, "textfile", "FILE", &service->textfile,
			"Write the metrics here for node_exporter: once, unless -i or --listen is given"),
		OPT_DURATION('i', "interval", &service->write_interval_ns, MIN_INTERVAL_NS,
			     "Time between writes of the textfile (15s with --listen)"),
		OPT_HEADING("What is exported:"),
		OPT_DURATION(0, "read-interval", &service->read_interval_ns, MIN_INTERVAL_NS,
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
		OPT_HEADING("Access:"),
		OPT_TEXT(0, "token-file", "FILE", &http->token_file,
			 "Require this bearer token for /metrics"),
		OPT_TEXT(0, "tls-cert", "FILE", &http->certificate_file,
			 "Use HTTPS, with this PEM certificate chain"),
		OPT_TEXT(0, "tls-key", "FILE", &http->key_file, "Its PEM private key"),
		OPT_END
	};
	const struct cli_syntax syntax = {
		.doc = "Export metrics to Prometheus, at /metrics or through a file, and record their history.\v"
		       "Examples:\n"
		       "  drmscope serve --listen :9867              for a scraper on any host\n"
		       "  drmscope serve --textfile gpu.prom -i 15s  for node_exporter\n"
		       "  drmscope serve --history gpu.db            also for `drmscope usage`",
		.options = options,
	};

	cli_parse(&serve->cli, CLI_SAMPLING, &syntax, argc, argv);
	if (!serve->cli.options.block_rate_hz && !serve->cli.options.flags)
		serve->cli.options.flags = DRMSCOPE_SPARSE_BLOCKS;
}

/* Each exporter takes its own samples, so each has a file, named after its address or textfile. */
static void name_state_file(struct serve_command *serve)
{
	char name[NAME_MAX / 2];

	copy_text(name, sizeof(name), serve->listen ?: serve->service.textfile ?: "none");
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '-';
	if (snprintf(serve->state_file, sizeof(serve->state_file), "%s/serve-%s.state",
		     serve->state_dir, name) >= (int)sizeof(serve->state_file))
		cli_usage_error("--state-dir takes the path of a directory");
	serve->service.exporter.state_file = serve->state_file;
}

static void check_options(struct serve_command *serve)
{
	struct service_options *service = &serve->service;

	if (!service->textfile && !serve->listen)
		serve->listen = DEFAULT_ADDRESS;
	if (serve->listen && streq(serve->listen, "none"))
		serve->listen = NULL;
	if (!serve->listen && !service->textfile && !serve->history)
		cli_usage_error("with --listen none, give --history or --textfile");
	if (!serve->history && (serve->keep_ns || serve->history_mb))
		cli_usage_error("--keep and --history-size are for --history");
	if (serve->history && service->textfile &&
	    output_file_is_same(serve->history, service->textfile))
		cli_usage_error("--textfile would overwrite the history");
	if (serve->listen && !address_parse(serve->listen, &serve->http.address))
		cli_usage_error(
			"--listen takes a numeric address and a port, such as " DEFAULT_ADDRESS
			", [::1]:9867 or :9867, not '%s'",
			serve->listen);
	if (service->textfile && (!*service->textfile || streq(service->textfile, "-")))
		cli_usage_error("--textfile takes the path of a file, not '%s'", service->textfile);
	if (service->write_interval_ns && !service->textfile)
		cli_usage_error(
			"--interval is for --textfile; for the hardware, see --read-interval");
	if (service->read_interval_ns > MAX_READ_INTERVAL_NS)
		cli_usage_error("--read-interval must be at most 30s");
	if (!serve->http.certificate_file != !serve->http.key_file)
		cli_usage_error("--tls-cert and --tls-key go together");
	if (!serve->listen && (serve->http.token_file || serve->http.key_file))
		cli_usage_error("a token and TLS are for --listen, not for --textfile");

	if (service->textfile && (serve->listen || serve->history) && !service->write_interval_ns)
		service->write_interval_ns = DEFAULT_WRITE_NS;
	if (service->write_interval_ns)
		service->read_interval_ns =
			min_u64(service->read_interval_ns, service->write_interval_ns);
}

/* The directory of a textfile often belongs to node_exporter's user. */
static bool is_in_other_users_directory(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	if (!path)
		return false;
	copy_text(copy, sizeof(copy), path);
	return !stat(dirname(copy), &status) && status.st_uid != geteuid();
}

/* A history that fails must not take the metrics with it. */
static bool open_history(const struct serve_command *serve, struct service *service)
{
	const struct store_limits limits = {
		.keep_ns = serve->keep_ns,
		.max_bytes = (serve->history_mb ?: DEFAULT_HISTORY_MB) * 1000000,
	};

	if (streq(serve->history, HISTORY_DEFAULT_FILE))
		mkdir(HISTORY_DEFAULT_DIR, 0750);
	signal(SIGXFSZ, SIG_IGN);
	return history_recorder_open(&service->history, serve->history, &limits) || serve->listen ||
	       service->textfile;
}

static int run_service(struct serve_command *serve, struct service *service)
{
	char address[ADDRESS_TEXT_BYTES];
	uint64_t capabilities;
	int err;

	/* Clients wait in the socket's queue until the loop runs, after privileges are dropped. */
	if (serve->listen && !service_listen(service, &serve->http))
		return EXIT_FAILURE;
	if (serve->history && !open_history(serve, service))
		return EXIT_FAILURE;
	drmscope_start_counting(service->monitor);
	cli_trim_heap();
	capabilities = drmscope_useful_capabilities(service->monitor);
	if (is_in_other_users_directory(service->textfile) ||
	    is_in_other_users_directory(serve->history))
		capabilities |= CAP_TO_MASK(CAP_DAC_OVERRIDE);
	err = privileges_drop(capabilities);
	if (err)
		return cli_failed(&serve->cli, "dropping capabilities", err);
	if (serve->listen)
		cli_say("serving %s://%s/metrics", serve->http.key_file ? "https" : "http",
			address_format(&serve->http.address, address));
	return service_run(service) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int serve_main(int argc, char **argv)
{
	struct serve_command serve = {
		.service.read_interval_ns = NS_PER_SEC,
		.service.exporter.max_tenants = DEFAULT_MAX_TENANTS,
		.service.exporter.retention_ns = DEFAULT_RETAIN_NS,
		.state_dir = DEFAULT_STATE_DIR,
	};
	struct drmscope *monitor;
	struct service service;
	int status;

	parse_options(&serve, argc, argv);
	check_options(&serve);
	name_state_file(&serve);
	cli_refuse_huge_pages();
	/*
	 * Fix the threshold. glibc would raise it until responses were allocated on the heap, which
	 * seldom shrinks.
	 */
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
	status = cli_open_monitor(&serve.cli, &monitor);
	if (status)
		return status;
	service_init(&service, monitor, &serve.service);
	status = run_service(&serve, &service);
	if (!history_recorder_close(&service.history))
		status = EXIT_FAILURE;
	service_free(&service);
	drmscope_close(monitor);
	return status;
}
