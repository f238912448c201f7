/* SPDX-License-Identifier: MIT */
/* A thread that encodes and writes one trace, so that a slow disk holds up nothing else. */
#ifndef CMD_RECORD_WRITER_H
#define CMD_RECORD_WRITER_H

#include <limits.h>

#include "cmd/record/batch.h"

struct writer_settings {
	const char *path;
	uint64_t start_ns;
	size_t most_batches; /* that may wait */
	bool replace;	     /* a file that has the name already */
	bool when_whole;     /* it takes its name at the end, not at writer_commit() */
};

enum writer_stage {
	WRITER_OPENING,
	WRITER_WRITING,
	WRITER_DONE, /* after writer_end(), or with an error */
};

struct writer_status {
	enum writer_stage stage;
	int err;
	bool published;
	uint64_t jobs; /* that the file has */
	uint64_t bytes;
};

struct writer;

/* The path is copied. */
int writer_start(const struct writer_settings *settings, struct writer **started);
/* Gives up whatever is not yet written, and never waits for the disk. Accepts NULL. */
void writer_free(struct writer *writer);

/* Takes @batch, unless too many are waiting and it is not @urgent. */
bool writer_push(struct writer *writer, struct batch *batch, bool urgent);
/* The recording has begun well, and so may take the file's name. Otherwise it is thrown away. */
void writer_commit(struct writer *writer);
/* No more batches will come. */
void writer_end(struct writer *writer);

/* Waits until @stage has been reached or the monotonic @deadline_ns has passed. */
struct writer_status writer_await(struct writer *writer, enum writer_stage stage,
				  uint64_t deadline_ns);
/* Once it is done: the name that the file got. */
const char *writer_file_name(const struct writer *writer);

#endif
