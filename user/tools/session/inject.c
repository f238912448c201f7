// SPDX-License-Identifier: MIT
/* Finding the library for CUDA processes, and adding it to the session's watch. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "session/session.h"

#define LIBRARY "lib/drmscope/libdrmscope-inject.so"

/* It is below the program's directory in a build tree, and beside that once it is installed. */
static char *find_library(void)
{
	static const char *const places[] = { LIBRARY, "../" LIBRARY };
	char *program = realpath("/proc/self/exe", NULL), *library = NULL, path[PATH_MAX];

	for (size_t i = 0; program && !library && i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%.*s%s", (int)(basename(program) - program), program,
			 places[i]);
		library = realpath(path, NULL);
	}
	free(program);
	return library;
}

/* Returns NULL, or why it did not. */
static const char *inject(struct session *session)
{
	unsigned int flags = session->options.queue_times ? DRMSCOPE_INJECT_QUEUE_TIMES : 0;
	char *library;
	int err;

	if (session->options.no_inject)
		return "--no-inject was given";
	library = find_library();
	if (!library)
		return LIBRARY " is not installed with this drmscope";
	err = drmscope_watch_inject(session->monitor, library, flags, &session->watch);
	free(library);
	if (err == -EEXIST)
		return "CUDA_INJECTION64_PATH is already set, for another tool";
	return err ? strerror(-err) : NULL;
}

const char *session_inject(struct session *session)
{
	const char *refusal = NULL;

	if (!session->nvidia.cards.count || !session->options.has_command)
		return NULL;
	if (session_failed(session)) {
		refusal = arena_strdup(&session->nvidia.arena, session->error);
		session->error[0] = '\0';
		session_close_watch(session);
	}
	session->nvidia.why_not_injected = inject(session);
	session->is_injected = !session->nvidia.why_not_injected;
	return refusal;
}
