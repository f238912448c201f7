/* SPDX-License-Identifier: MIT */
/*
 * What the injected library sends to drmscope.
 *
 * Each process connects to an abstract socket and sends one greeting, with a sealed memfd that
 * holds a struct wire_ring. Nothing else goes through the socket; it closes when the process ends
 * or calls exec. Times are by CLOCK_MONOTONIC.
 */
#ifndef INJECT_WIRE_H
#define INJECT_WIRE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define WIRE_VERSION 1

/* Holds the key. Anyone can list a socket's name, so only the key's first half is in that. */
#define WIRE_KEY_VARIABLE "DRMSCOPE_INJECT_KEY"
#define WIRE_KEY_BYTES	  32
/* "1" asks for the time at which each kernel was queued, which makes a launch slower. */
#define WIRE_QUEUE_TIMES_VARIABLE "DRMSCOPE_INJECT_QUEUE_TIMES"

#define WIRE_RECORDS	(1U << 20)
#define WIRE_DEVICES	64
#define WIRE_NAMES	16384
#define WIRE_NAME_BYTES 4096 /* a longer name is cut */
#define WIRE_UUID_BYTES 16

struct wire_greeting {
	uint32_t version;
	char key[WIRE_KEY_BYTES];
	char process_name[16];
};

enum wire_state {
	WIRE_NO_CUDA,	 /* the process has only used NVTX so far */
	WIRE_NO_CUPTI,	 /* no usable libcupti was found */
	WIRE_REFUSED,	 /* CUPTI answered with `cupti_error` */
	WIRE_IN_USE,	 /* another tool was using CUPTI, and was left alone */
	WIRE_TRACING,	 /* this state and those below are of a process that was traced */
	WIRE_TAKEN_OVER, /* another tool has used CUPTI while we did */
	WIRE_FINISHED,	 /* the process is exiting, and CUPTI has given up its last records */
};

enum wire_kind {
	WIRE_NAME = 1, /* gives `name` a new text, which fills the records that follow */
	WIRE_KERNEL,
	WIRE_COPY, /* or a fill */
	WIRE_ALLOCATION,
	WIRE_RELEASE,
	WIRE_RANGE_BEGIN,
	WIRE_RANGE_END,
};

struct wire_record {
	uint16_t kind;
	uint16_t name;
	uint32_t device; /* the process's own ordinal */
	uint32_t context;
	uint32_t stream;
	uint64_t start_ns; /* or the time of what has no duration */
	uint64_t end_ns;
	union {
		uint64_t queued_ns; /* 0 if unknown */
		uint64_t bytes;	    /* of memory, or of a name's text */
		uint64_t range;	    /* pairs a range's end with its beginning */
	};
};

struct wire_device {
	uint32_t known; /* set after the UUID */
	uint8_t uuid[WIRE_UUID_BYTES];
};

/* drmscope writes only `read`. The two positions count records, and never wrap. */
struct wire_ring {
	uint64_t written;
	uint64_t read;
	uint64_t lost; /* records that CUPTI dropped or could not time, or that found no room */
	uint64_t finished_ns;
	uint64_t sent_until_ns; /* every job that was launched before this time has been written */
	uint32_t state;
	uint32_t cupti_error;
	struct wire_device devices[WIRE_DEVICES];
	struct wire_record records[WIRE_RECORDS];
};

#define WIRE_LIBRARY "libdrmscope-inject.so"

/*
 * The injected library exports this, so that libdrmscope in the same process can read the ring too.
 * NULL if drmscope cannot be reached, or if @version is not the injected library's WIRE_VERSION.
 */
__attribute__((visibility("default"))) struct wire_ring *drmscope_inject_ring(uint32_t version);

/* How many records a name's text fills. */
static inline size_t wire_text_records(size_t bytes)
{
	return (bytes + sizeof(struct wire_record) - 1) / sizeof(struct wire_record);
}

/* Fills in the socket's address for @key, and returns its length. */
static inline socklen_t wire_address(struct sockaddr_un *address, const char *key)
{
	static const char prefix[] = "\0drmscope-";

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(mempcpy(address->sun_path, prefix, sizeof(prefix) - 1), key, WIRE_KEY_BYTES / 2);
	return offsetof(struct sockaddr_un, sun_path) + sizeof(prefix) - 1 + WIRE_KEY_BYTES / 2;
}

#endif
