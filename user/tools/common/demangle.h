/* SPDX-License-Identifier: MIT */
/*
 * Turning C++ symbols into names. A short symbol can stand for gigabytes of text, so the C++
 * runtime does that in a helper process, which has a limit on its time.
 */
#ifndef COMMON_DEMANGLE_H
#define COMMON_DEMANGLE_H

#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

/* A zeroed one is ready for use. */
struct demangler {
	pid_t helper; /* 0 while there is none */
	int socket;
	unsigned int failures;
	struct arena arena;
	VEC(const char *) names;
};

/*
 * The name for @symbol, or a copy of @symbol if it has none. It lasts until demangler_free().
 * @index is a small number that only this symbol has.
 */
const char *demangle(struct demangler *demangler, const char *symbol, size_t index);
void demangler_free(struct demangler *demangler);

#endif
