// SPDX-License-Identifier: MIT
/*
 * Finding libcupti. Two copies in one process would both hook the driver, and the copy that is
 * loaded first also answers the program's later request. So the program's own comes first.
 */
#include "inject/inject.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#define NOT_LOADED (-2)

/* The newest first. One that is too new for the driver fails, and the next is tried. */
static const char *const sonames[] = { "libcupti.so.13", "libcupti.so.12" };

/* From the directory of libcudart. */
static const char *const near_cudart[] = {
	"/",				 /* conda, Debian, and pip for CUDA 13 */
	"/../../cuda_cupti/lib/",	 /* pip for CUDA 12 */
	"/../extras/CUPTI/lib64/",	 /* a toolkit's lib64 */
	"/../../../extras/CUPTI/lib64/", /* a toolkit's targets/ARCH/lib */
};

/* From the root of a toolkit. */
static const char *const in_toolkit[] = { "/lib64/", "/extras/CUPTI/lib64/" };

struct search {
	const char *prefix;
	char path[PATH_MAX];
};

static int match_object(struct dl_phdr_info *object, size_t size, void *context)
{
	const char *name = strrchr(object->dlpi_name, '/');
	struct search *search = context;

	(void)size;
	if (!name || strncmp(name + 1, search->prefix, strlen(search->prefix)))
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name);
	return 1;
}

/* Finds the path of a loaded library whose file's name starts with the prefix. */
static bool is_loaded(struct search *search)
{
	return dl_iterate_phdr(match_object, search);
}

/* The same for its directory. */
static bool find_directory(struct search *search)
{
	if (!is_loaded(search))
		return false;
	*strrchr(search->path, '/') = '\0';
	return true;
}

static void ignore_call(void *data, int domain, uint32_t id, const void *details)
{
	(void)data, (void)domain, (void)id, (void)details;
}

#define LOOK_UP(name, symbol, ...) cupti->name = (int (*)(__VA_ARGS__))dlsym(library, #symbol);
#define IS_MISSING(name, ...)	   !cupti->name ||

static int try_library(struct cupti *cupti, const char *path, int flags)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
	cupti_subscriber subscriber;
	uint32_t version;
	int code;

	if (!library)
		return NOT_LOADED;
	CUPTI_REQUIRED_FUNCTIONS(LOOK_UP)
	CUPTI_OPTIONAL_FUNCTIONS(LOOK_UP)
	if (CUPTI_REQUIRED_FUNCTIONS(IS_MISSING) false)
		return CUPTI_NOT_FOUND;
	if (cupti->version && !cupti->version(&version) &&
	    (version < NV_CUPTI_FIRST_VERSION || version > NV_CUPTI_LAST_VERSION))
		return CUPTI_NOT_FOUND;

	/* Only one tool can subscribe. Keeping the subscription would lock out a later profiler. */
	code = cupti->subscribe(&subscriber, ignore_call, NULL);
	return code ? code : cupti->unsubscribe(subscriber);
}

static bool is_final(int code)
{
	return !code || code == NV_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

/* Unless @code is final, tries each soname in the directory. Returns the first error. */
static int try_directory(struct cupti *cupti, int code, const char *base, const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(sonames) && !is_final(code); i++) {
		char path[PATH_MAX];
		int answer;

		if (snprintf(path, sizeof(path), "%s%s%s", base, directory, sonames[i]) >= PATH_MAX)
			continue;
		answer = try_library(cupti, path, 0);
		if (is_final(answer) || (answer > 0 && code == CUPTI_NOT_FOUND))
			code = answer;
	}
	return code;
}

/* The dynamic linker would prefer the system's newer soname to the user's choice. */
static int try_library_path(struct cupti *cupti, int code)
{
	const char *path = secure_getenv("LD_LIBRARY_PATH");
	char *copy = path ? strdup(path) : NULL, *rest = copy, *directory;

	while ((directory = strsep(&rest, ":")))
		if (*directory)
			code = try_directory(cupti, code, directory, "/");
	free(copy);
	return code;
}

static int use_loaded_copy(struct cupti *cupti)
{
	struct search search = { .prefix = "libcupti" };
	int code = NOT_LOADED;

	for (size_t i = 0; i < ARRAY_SIZE(sonames) && code == NOT_LOADED; i++)
		code = try_library(cupti, sonames[i], RTLD_NOLOAD);
	/* Some Python packages rename it. */
	if (code == NOT_LOADED && is_loaded(&search))
		code = try_library(cupti, search.path, RTLD_NOLOAD);
	return code;
}

int find_cupti(struct cupti *cupti)
{
	const char *toolkits[] = { secure_getenv("CUDA_HOME"), "/usr/local/cuda" };
	struct search cudart = { .prefix = "libcudart" }, driver = { .prefix = "libcuda.so" };
	int code = use_loaded_copy(cupti);

	if (code != NOT_LOADED)
		return code;
	code = CUPTI_NOT_FOUND;
	if (find_directory(&cudart))
		for (size_t i = 0; i < ARRAY_SIZE(near_cudart); i++)
			code = try_directory(cupti, code, cudart.path, near_cudart[i]);
	code = try_library_path(cupti, code);
	code = try_directory(cupti, code, "", "");
	if (find_directory(&driver))
		code = try_directory(cupti, code, driver.path, "/");
	for (size_t i = 0; i < ARRAY_SIZE(toolkits); i++)
		for (size_t j = 0; toolkits[i] && j < ARRAY_SIZE(in_toolkit); j++)
			code = try_directory(cupti, code, toolkits[i], in_toolkit[j]);
	return code;
}
