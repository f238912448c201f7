// SPDX-License-Identifier: MIT
#include "cmd/serve/service.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "cmd/serve/files.h"
#include "common/cli.h"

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

static int open_signals(void)
{
	struct sigaction hangup;
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&stops, SIGHUP);
	signal(SIGPIPE, SIG_IGN);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	return signalfd(-1, &stops, SFD_CLOEXEC);
}

/* False when it is time to stop. */
static bool wait_for_work(const struct service *service, int signals)
{
	struct pollfd fds[] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = service->http ? http_fd(service->http) : -1, .events = POLLIN },
	};
	uint64_t wait_ns =
		sub_u64(min_u64(service->readings.due_ns, service->writes.due_ns), monotonic_ns());
	struct timespec timeout;

	if (service->http)
		wait_ns = min_u64(wait_ns, http_timeout_ns(service->http));
	timeout = to_timespec(wait_ns);
	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	return !fds[0].revents;
}

bool service_run(struct service *service)
{
	int signals = open_signals();

	if (signals < 0) {
		service->say("waiting for signals: %s", strerror(errno));
		return false;
	}
	floors_load(&service->exporter.floors, service->state_file);
	take_reading(service, false);
	service->writes.due_ns = service->textfile ? monotonic_ns() + FIRST_WRITE_NS : UINT64_MAX;
	while (!service->err && wait_for_work(service, signals)) {
		if (pace_take(&service->writes, monotonic_ns(), false) && !write_textfile(service))
			break;
		if (service->http)
			http_run(service->http);
		take_reading(service, false);
	}
	close(signals);
	if (service->err)
		service->say("taking a snapshot: %s", strerror(-service->err));
	return !service->err && (service->written || !service->textfile_err);
}
