// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: counts the allocations of all threads, libc's own too, in the file $ALLOCATIONS.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *ptr, size_t size) __asm__("__libc_realloc");

static uint64_t *allocations;

__attribute__((constructor)) static void map_count(void)
{
	const char *path = getenv("ALLOCATIONS");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	allocations = mmap(NULL, sizeof(*allocations), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (allocations == MAP_FAILED)
		abort();
	close(fd);
}

static void *counted(void *memory)
{
	if (allocations)
		__atomic_add_fetch(allocations, 1, __ATOMIC_RELAXED);
	return memory;
}

void *malloc(size_t size)
{
	return counted(libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return counted(libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	return counted(libc_realloc(ptr, size));
}
