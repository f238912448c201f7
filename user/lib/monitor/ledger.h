/* SPDX-License-Identifier: MIT */
/* From the fdinfo counters of one card's clients to busy time. No I/O. */
#ifndef MONITOR_LEDGER_H
#define MONITOR_LEDGER_H

#include "base/vec.h"
#include "proc/fdinfo.h"

/* How much is known of busy time. Of several parts, the least known one decides. */
enum knowledge {
	KNOWN_NOTHING, /* there is no part */
	KNOWN_RATE,
	KNOWN_TOTAL,
	KNOWN_CYCLES, /* of a clock whose speed takes a second reading to tell */
	KNOWN_NO_COUNTER,
};

/* The busy time of a client, a process, a cgroup or a card. */
struct usage {
	uint64_t engines_ns[ENGINE_COUNT];
	bool counted; /* those mean something */

	/* Between the last two readings. */
	enum knowledge knowledge;
	uint64_t gained_ns;
	uint64_t shares_ns[FDINFO_ENGINES]; /* by the driver's engine, over its capacity */
};

struct client {
	uint64_t id;
	uint64_t read_ns;
	struct client_counter {
		uint64_t highest;
		uint64_t total_cycles;
		uint64_t owed_cycles;
	} counters[FDINFO_ENGINES];

	/* For choosing one of the processes that share it. */
	uint32_t owner;
	size_t file;
	unsigned int claim;
};

/* What to make of the time that a client already has when it is first read. */
enum arrival {
	ARRIVED_BEFORE_START, /* it is no part of our totals */
	ARRIVED_SOMETIME,
	ARRIVED_IN_INTERVAL,
};

/* A zeroed one is ready for use. */
struct ledger {
	char engines[FDINFO_ENGINES][NAME_BYTES]; /* the driver's names, as they turn up */
	VEC(struct client) clients;
};

/* Finds the client or adds it. NULL if memory has run out. */
struct client *ledger_client(struct ledger *ledger, uint64_t id);

/* Sets @gain to what @client has used since it was last read. */
void ledger_read(struct ledger *ledger, struct client *client, const struct fdinfo *info,
		 uint64_t now_ns, enum arrival arrival, struct usage *gain);
void ledger_forget_closed(struct ledger *ledger, uint64_t now_ns);

void usage_begin_interval(struct usage *usage);
void usage_add(struct usage *usage, const struct usage *gain);
uint64_t usage_busiest_ns(const struct usage *usage);

#endif
