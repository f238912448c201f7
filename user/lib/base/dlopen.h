/* SPDX-License-Identifier: MIT */
/*
 * Loading a library only in the command that uses it. List its functions once:
 *
 *	#define ZLIB_FUNCTIONS(F) F(inflate) F(inflateEnd)
 *	static struct { ZLIB_FUNCTIONS(DL_MEMBER) } zlib;
 *	static const char *const names[] = { ZLIB_FUNCTIONS(DL_NAME) NULL };
 *
 * and after dl_load("libz.so.1", names, &zlib), call zlib.inflate().
 */
#ifndef BASE_DLOPEN_H
#define BASE_DLOPEN_H

#define DL_MEMBER(function) __typeof__(function) *function;
#define DL_NAME(function)   #function,

/*
 * Fills @functions with a pointer for each of @names. The library is never unloaded.
 * Returns NULL, or the loader's message, which names the library or the function that is missing.
 */
const char *dl_load(const char *soname, const char *const *names, void *functions);

#endif
