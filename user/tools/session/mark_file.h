/* SPDX-License-Identifier: MIT */
/* The file to which drmscope_mark() appends. */
#ifndef SESSION_MARK_FILE_H
#define SESSION_MARK_FILE_H

#include <sys/types.h>

#include "base/mark.h"

struct mark_file {
	char path[64]; /* empty if it is not open */
	int fd;
	off_t offset;
};

/* Also names it in the environment, so call it before there are threads. Returns 0 or -errno. */
int mark_file_open(struct mark_file *marks);
void mark_file_close(struct mark_file *marks);
/* False if there is no further mark yet. */
bool mark_file_read(struct mark_file *marks, struct mark_record *record);

#endif
