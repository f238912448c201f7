/* SPDX-License-Identifier: MIT */
/* Trying each source once, and saying what would mend it. */
#ifndef MONITOR_DOCTOR_H
#define MONITOR_DOCTOR_H

#include "monitor/monitor.h"

struct checker {
	const struct drmscope *monitor;
	drmscope_check_fn visit;
	void *context;
	const char *device; /* the card being checked, or NULL */
};

/* Reports one source. Its status follows from @reason, and from whether there is a @remedy. */
void check_report(const struct checker *checker, const char *source, enum drmscope_reason reason,
		  const char *remedy, const char *format, ...) PRINTF_LIKE(5, 6);

/* The sources that all cards share. */
void check_system(const struct checker *checker);

#endif
