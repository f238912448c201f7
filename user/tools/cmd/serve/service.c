// SPDX-License-Identifier: MIT
#include "cmd/serve/service.h"

#include <errno.h>

#include "common/cli.h"
#include "common/loop.h"

/* The rates in the first textfile need two readings that are some time apart. */
#define FIRST_WRITE_NS (250 * NS_PER_MS)

/* While the cards are idle, they are still read this often. */
#define IDLE_READING_NS (30 * NS_PER_SEC)

/*
 * Allows one event for each interval, on average. An event may come up to @early intervals before
 * it is due, and the next one is then due that much later.
 */
static bool rate_limit_allows(struct rate_limit *limit, uint64_t now_ns, unsigned int early)
{
	if (now_ns + early * limit->interval_ns < limit->due_ns)
		return false;
	/* If the process was stopped for a while, do not try to catch up. */
	if (limit->due_ns + limit->interval_ns <= now_ns)
		limit->due_ns = now_ns;
	limit->due_ns += limit->interval_ns;
	return true;
}

void service_init(struct service *service, struct drmscope *monitor,
		  const struct service_options *options)
{
	*service = (struct service){
		.monitor = monitor,
		.textfile = options->textfile,
		.readings = { .interval_ns = options->read_interval_ns },
		.writes = { .interval_ns = options->write_interval_ns,
			    .due_ns = options->textfile ? 0 : LOOP_NO_DEADLINE },
	};
	exporter_init(&service->exporter, &options->exporter);
}

void service_free(struct service *service)
{
	http_stop(service->http);
	exporter_free(&service->exporter);
}

static void take_reading(struct service *service)
{
	const struct drmscope_record *report;
	int err;

	http_drop_page(service->http);
	err = drmscope_snapshot(service->monitor, &report);
	if (err)
		cli_say("taking a snapshot: %s", strerror(-err));
	if (!err && service->history.path)
		history_recorder_update(&service->history, report,
					clock_ns(CLOCK_REALTIME) - monotonic_ns());
	if (!err && (service->http || service->textfile))
		exporter_update(&service->exporter, report, service->now_ns);
	cli_trim_heap();
	service->read_ns = service->now_ns;
	service->has_failed = err;
}

static void read_if_due(struct service *service)
{
	if (service->has_failed || !rate_limit_allows(&service->readings, service->now_ns, 0))
		return;
	if (service->now_ns - service->read_ns >= IDLE_READING_NS ||
	    history_recorder_wants_report(&service->history, clock_ns(CLOCK_REALTIME)) ||
	    !drmscope_skip_idle(service->monitor))
		take_reading(service);
}

/* So that its figures are fresh, a scrape takes the next reading early. */
static bool before_scrape(void *context)
{
	struct service *service = context;

	if (!service->has_failed &&
	    rate_limit_allows(&service->readings, service->now_ns, MAX_EARLY_READINGS))
		take_reading(service);
	return !service->has_failed;
}

static struct prom_text make_page(void *context)
{
	struct service *service = context;

	return exporter_page(&service->exporter, service->monitor);
}

bool service_listen(struct service *service, struct http_options *options)
{
	const struct http_handler handler = { before_scrape, make_page, service };

	service->http = http_start(options, &handler);
	return service->http;
}

static void write_textfile(struct service *service)
{
	struct prom_text page = make_page(service);
	int err = prom_save(&page, service->textfile);

	prom_free(&page);
	if (err && err != service->textfile_err)
		cli_say("writing %s: %s", service->textfile,
			err == -ENOTSUP ? "it is not a regular file" : strerror(-err));
	service->textfile_err = err;
	service->has_written |= !err;
	/* If the first write fails, the path is wrong. A later failure may be a full disk. */
	service->has_failed = !service->has_written;
}

uint64_t service_step(struct service *service, uint64_t now_ns)
{
	uint64_t http_due_ns = LOOP_NO_DEADLINE;

	service->now_ns = now_ns;
	if (rate_limit_allows(&service->writes, now_ns, 0) && before_scrape(service)) {
		write_textfile(service);
		if (!service->writes.interval_ns)
			return 0;
	}
	if (service->http)
		http_due_ns = http_run(service->http, now_ns);
	read_if_due(service);
	if (service->has_failed)
		return 0;
	return min_u64(http_due_ns, min_u64(service->readings.due_ns, service->writes.due_ns));
}

bool service_run(struct service *service)
{
	struct pollfd http = { .fd = service->http ? http_fd(service->http) : -1,
			       .events = POLLIN };
	uint64_t due_ns;
	struct loop loop;
	int err = loop_init(&loop);

	if (err) {
		cli_say("catching signals: %s", strerror(-err));
		return false;
	}
	loop_catch_stop_signals(&loop);
	service->now_ns = monotonic_ns();
	read_if_due(service);
	if (service->textfile)
		service->writes.due_ns = monotonic_ns() + FIRST_WRITE_NS;
	do
		due_ns = service_step(service, monotonic_ns());
	while (due_ns && !loop_wait(&loop, &http, 1, due_ns));
	/* The history ends with all that was counted up to now. */
	if (service->history.path && !service->has_failed) {
		service->now_ns = monotonic_ns();
		take_reading(service);
	}
	loop_close(&loop);
	return !service->has_failed;
}
