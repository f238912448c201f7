// SPDX-License-Identifier: MIT
#include "base/dlopen.h"

#include <dlfcn.h>
#include <stddef.h>

const char *dl_load(const char *soname, const char *const *names, void *functions)
{
	void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	void **pointers = functions;

	if (!library)
		return dlerror();
	for (size_t i = 0; names[i]; i++) {
		pointers[i] = dlsym(library, names[i]);
		if (!pointers[i])
			return dlerror();
	}
	return NULL;
}
