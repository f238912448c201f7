/* SPDX-License-Identifier: MIT */
/* The jobs of a command's CUDA processes, as the injected library sends them. */
#ifndef JOBS_INJECTED_INJECTED_H
#define JOBS_INJECTED_INJECTED_H

#include "jobs/injected/reader.h"

struct connection;

struct injection {
	struct reader reader;
	int listener;
	char key[WIRE_KEY_BYTES + 1];
	VEC(struct connection) connections;
	int turned_away;   /* an errno if a process could not be served */
	uint64_t ended_ns; /* when the command ended; 0 until then */

	char *settings[4]; /* each is NAME=VALUE, or NULL */
	VEC(char *) environment;
};

/* Takes and returns what drmscope_watch_inject() does. The caller then adds the reader's cards. */
int injection_new(const char *library, unsigned int flags, struct injection **opened);
/* The processes run on. Accepts NULL. */
void injection_free(struct injection *injection);

/* Starts from zero, with a new `environment`, and stops listening to earlier processes. */
int injection_begin(struct injection *injection);
/* Takes what has been sent. Returns 0 or -ENOMEM. */
int injection_poll(struct injection *injection, drmscope_job_fn receive, void *context);
/* Says that the command has ended. */
void injection_end(struct injection *injection);
/* How many processes were still being traced at the last poll, and are worth waiting for. */
uint64_t injection_pending(const struct injection *injection);

/* Adds to @record what drmscope_watch_inject() describes. */
void injection_report(struct injection *injection, struct drmscope_record *record);

#endif
