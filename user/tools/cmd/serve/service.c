// SPDX-License-Identifier: MIT
#include "cmd/serve/service.h"

#include <errno.h>

#include "base/clock.h"
#include "cmd/serve/files.h"
#include "common/cli.h"
#include "common/loop.h"

/* The first file's rates need two readings, some way apart. */
#define FIRST_WRITE_NS (250 * NS_PER_MS)

static void take_reading(struct service *service, bool for_scrape)
{
	const struct drmscope_record *report;
	uint64_t now_ns = monotonic_ns();

	if (service->err || !pace_take(&service->readings, now_ns, for_scrape))
		return;
	if (service->http)
		http_drop_page(service->http);
	service->err = drmscope_snapshot(service->monitor, &report);
	if (!service->err)
		service->err = exporter_update(&service->exporter, report, now_ns);
	cli_trim_heap();
}

/* The floors are saved first, so that no page is ever ahead of them. */
static int make_page(struct service *service, struct prom_text *page)
{
	int err = floors_save(&service->exporter.floors, service->state_file);

	if (err && err != service->state_err)
		service->say("writing %s: %s; a restart will lower a busy time (see --state-dir)",
			     service->state_file, strerror(-err));
	service->state_err = err;
	return exporter_write(&service->exporter, service->monitor, page);
}

void service_prepare_page(void *context)
{
	struct service *service = context;
	struct prom_text page;

	take_reading(service, true);
	if (!service->err && !http_has_page(service->http) && !make_page(service, &page))
		http_set_page(service->http, &page);
}

/* A first write that fails is a mistake in the options. A later one may be a full disk. */
static bool write_textfile(struct service *service)
{
	struct prom_text page;
	int err;

	take_reading(service, true);
	if (service->err)
		return false;
	err = make_page(service, &page);
	if (!err)
		err = textfile_write(service->textfile, page.bytes, page.length);
	prom_free(&page);
	if (err && err != service->textfile_err)
		service->say("writing %s: %s", service->textfile,
			     err == -ENOTSUP ? "it is no regular file" : strerror(-err));
	service->textfile_err = err;
	service->written |= !err;
	return service->written && service->writes.interval_ns;
}

/* False when it is time to stop. */
static bool wait_for_work(const struct service *service, struct loop *loop)
{
	struct pollfd http = { .fd = service->http ? http_fd(service->http) : -1,
			       .events = POLLIN };
	uint64_t deadline_ns = min_u64(service->readings.due_ns, service->writes.due_ns);

	if (service->http && http_timeout_ns(service->http) != UINT64_MAX)
		deadline_ns = min_u64(deadline_ns, monotonic_ns() + http_timeout_ns(service->http));
	return !loop_wait(loop, &http, 1, deadline_ns);
}

bool service_run(struct service *service)
{
	struct loop loop;
	int err = loop_init(&loop);

	if (err) {
		service->say("catching signals: %s", strerror(-err));
		return false;
	}
	loop_catch_stop_signals(&loop);
	floors_load(&service->exporter.floors, service->state_file);
	take_reading(service, false);
	service->writes.due_ns = service->textfile ? monotonic_ns() + FIRST_WRITE_NS : UINT64_MAX;
	while (!service->err && wait_for_work(service, &loop)) {
		if (pace_take(&service->writes, monotonic_ns(), false) && !write_textfile(service))
			break;
		if (service->http)
			http_run(service->http);
		take_reading(service, false);
	}
	loop_close(&loop);
	if (service->err)
		service->say("taking a snapshot: %s", strerror(-service->err));
	return !service->err && (service->written || !service->textfile_err);
}
