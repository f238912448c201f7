// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/worker.h"
#include "cmd/top/model.h"
#include "common/cli.h"

struct snapshots {
	struct worker worker; /* first, so that the callbacks can cast */
	struct drmscope *monitor;
	int done_fd;
	int err;
	struct drmscope_record *report;
	uint64_t boottime_ns;
	struct inspection inspection;
	struct inspector inspector;
};

static void take_snapshot(struct worker *worker)
{
	struct snapshots *snapshots = (struct snapshots *)worker;
	const struct drmscope_record *report;

	snapshots->err = drmscope_snapshot(snapshots->monitor, &report);
	snapshots->boottime_ns = clock_ns(CLOCK_BOOTTIME);
	if (!snapshots->err)
		snapshots->err = drmscope_record_copy(report, &snapshots->report);
	if (!snapshots->err)
		inspector_update(&snapshots->inspector, &snapshots->inspection, snapshots->monitor,
				 report);
	cli_trim_heap();
	eventfd_write(snapshots->done_fd, 1);
}

static void release(struct worker *worker)
{
	struct snapshots *snapshots = (struct snapshots *)worker;

	inspector_free(&snapshots->inspector);
	drmscope_close(snapshots->monitor);
	drmscope_record_free(snapshots->report);
	close_fd(&snapshots->done_fd);
	free(snapshots);
}

int snapshots_open(struct drmscope *monitor, struct snapshots **opened)
{
	struct snapshots *snapshots = calloc(1, sizeof(*snapshots));

	if (!snapshots) {
		drmscope_close(monitor);
		return -ENOMEM;
	}
	snapshots->monitor = monitor;
	worker_init(&snapshots->worker, "top-snapshots", take_snapshot, release);
	snapshots->done_fd = eventfd(0, EFD_CLOEXEC);
	*opened = snapshots;
	return snapshots->done_fd < 0 ? -errno : 0;
}

void snapshots_close(struct snapshots *snapshots)
{
	if (snapshots)
		worker_stop(&snapshots->worker);
}

void snapshots_request(struct snapshots *snapshots, const struct inspection *inspection)
{
	snapshots->inspection = *inspection;
	worker_request(&snapshots->worker);
}

int snapshots_fd(const struct snapshots *snapshots)
{
	return snapshots->done_fd;
}

int snapshots_take(struct snapshots *snapshots, struct model *model)
{
	struct drmscope_record *report;
	eventfd_t count;

	eventfd_read(snapshots->done_fd, &count);
	worker_wait(&snapshots->worker, THREAD_NO_DEADLINE);
	report = snapshots->report;
	snapshots->report = NULL;
	model->boottime_ns = snapshots->boottime_ns;
	if (model->details.pid || snapshots->inspector.details.pid)
		model->details = snapshots->inspector.details;
	return snapshots->err ? snapshots->err : model_advance(model, model->number + 1, report);
}
