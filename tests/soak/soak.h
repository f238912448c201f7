/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the soak test. Whatever finds something wrong aborts the test with a message. */
#ifndef TESTS_SOAK_H
#define TESTS_SOAK_H

#include "support/lab.h"
#include "support/scrape.h"

#define SOAK_DIR "/tmp/soak"
#define DISK	 SOAK_DIR "/disk" /* small, and filled now and then */
#define TEXTFILE DISK "/gpu.prom"

enum daemon_name {
	STAT,
	STAT_OWN,
	TOP,
	SERVE,
	SERVE_TEXTFILE,
	RECORD,
	RECORD_LAST,
	RUN,
	DAEMON_COUNT
};

struct footprint {
	long files;
	long threads;
	long anonymous_kb;
};

/* The commands that run all the while. */
struct daemons {
	struct server all[DAEMON_COUNT]; /* only SERVE has a port */
	int generation;			 /* is in the names of their files */
	json_object *scraped;		 /* the latest value of each counter that SERVE has shown */
};

void daemons_start(struct daemons *daemons);
/* With SIGTERM each must end as it is meant to. With SIGKILL their files must still open. */
void daemons_stop(struct daemons *daemons, int signal);
/* None has ended, and no counter of the exporter's has fallen. */
void daemons_check(struct daemons *daemons);
const char *daemon_title(enum daemon_name name);
/* The least of several looks, since a reading in progress holds files. */
struct footprint daemon_footprint(const struct daemons *daemons, enum daemon_name name);
/* Where a daemon writes. */
const char *daemon_file(const struct daemons *daemons, enum daemon_name name);

/* Runs a shell condition until it holds. */
void await(const char *what, const char *format, ...) PRINTF_LIKE(2, 3);

/* Goes through each fault once. */
void faults_round(struct daemons *daemons);

void check_scrape(json_object *seen, const char *page);
/* Takes the saved output of `stat --json`; @seen carries the counters on to the next such file. */
void check_reports(json_object *seen, const char *file);
void check_trace(const char *file);

#endif
